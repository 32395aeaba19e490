/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Shared receive queues. */
#ifndef HERMON_SRQ_H
#define HERMON_SRQ_H

#include "hermon.h"
#include "hw/wqe.h"

/* A kernel caller that asks for fewer receives still gets this many. */
#define HERMON_SRQ_MIN_WRS 4

struct hermon_srq_slot {
	u64 wr_id;
	struct hermon_srq_wqe *wqe;
	u16 next;
	bool posted;
};

/**
 * struct hermon_srq - a shared receive queue
 * @ibsrq: the core's part
 * @object: its number and events
 * @lock: what follows, and the links in the ring
 * @free_head: the slot that the next receive takes
 * @free_tail: the last free slot, which is never taken
 * @posted: receives posted since creation, as the card counts them
 * @completed: and those that have completed
 * @max_wrs: how many may be outstanding; a resize changes only this
 * @max_sges: scatter entries in each
 * @slot_count: the ring's size
 * @stride_log2: a slot's size
 * @slots: for a kernel SRQ, the driver's view of each slot
 * @memory: its ring and its doorbell record
 * @unseen_count: stands in for that record while a restart hands the SRQ over
 * @mutex: serialises changes
 * @limit: what the card is armed with, and forgets in a reset; 0 once it fired
 */
struct hermon_srq {
	struct ib_srq ibsrq;
	struct hermon_object object;

	spinlock_t lock; /* see above */
	u32 free_head;
	u32 free_tail;
	u32 posted;
	u32 completed;
	u32 max_wrs;
	u32 max_sges;
	u32 slot_count;
	u8 stride_log2;
	struct hermon_srq_slot *slots;
	struct hermon_queue_memory memory;
	__be32 unseen_count;

	struct mutex mutex; /* see above */
	u16 limit;
};

static inline struct hermon_srq *to_hermon_srq(struct ib_srq *ibsrq)
{
	return container_of(ibsrq, struct hermon_srq, ibsrq);
}

/* A slot's header takes the place of one scatter entry. */
static inline u32 hermon_srq_max_sges(const struct hermon_dev *dev)
{
	return dev->caps.recv_sges - 1;
}

int hermon_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init,
		      struct ib_udata *udata);
int hermon_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata);
int hermon_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr,
		      enum ib_srq_attr_mask mask, struct ib_udata *udata);
int hermon_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr);
int hermon_srq_restore(struct hermon_object *object);

int hermon_srq_init_slots(struct hermon_srq *srq);
void hermon_srq_rewind(struct hermon_srq *srq);
int hermon_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad_wr);
bool hermon_srq_complete(struct hermon_srq *srq, u32 index, u64 *wr_id);

#endif
