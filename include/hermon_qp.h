/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Queue pairs. */
#ifndef HERMON_QP_H
#define HERMON_QP_H

#include "hermon_cq.h"
#include "hermon_ether.h"
#include "hw/wqe.h"

/* The send slots that stay unused because the card reads ahead into them */
#define HERMON_HEADROOM(stride_log2) \
	((HERMON_PREFETCH_BYTES >> (stride_log2)) + 1)

#define HERMON_READ_SGES                                              \
	((HERMON_READ_WQE_BYTES - sizeof(struct hermon_control_seg) - \
	  sizeof(struct hermon_remote_seg)) /                         \
	 sizeof(struct hermon_data_seg))

/* A slot of a kernel work queue. The ring is made of pages, so this saves a lookup. */
struct hermon_request {
	u64 wr_id;
	void *wqe;
};

/**
 * struct hermon_wq - a send or a receive queue
 * @lock: posting
 * @head: requests posted since RESET
 * @tail: those that have completed; written under the CQ's lock
 * @epoch: when the card works on it; at other times posting leaves the card alone
 * @max_wrs: how many may be outstanding
 * @max_sges: scatter or gather entries in each
 * @slots: the ring's size; zero if there is no ring
 * @mask: one less, for a kernel QP
 * @offset: where the ring starts in the QP's memory
 * @stride_log2: a slot's size
 * @requests: for a kernel QP, its slots
 * @key: how its CQ knows it; see hermon_wq_key()
 * @qp: whose it is
 * @cq: where it completes
 * @node: its place in that CQ's tree
 */
struct hermon_wq {
	spinlock_t lock; /* see above */
	u32 head;
	u32 tail;
	u32 epoch;
	u32 max_wrs;
	u32 max_sges;
	u32 slots;
	u32 mask;
	u32 offset;
	u8 stride_log2;
	struct hermon_request *requests;
	u32 key;
	struct hermon_qp *qp;
	struct hermon_cq *cq;
	struct rb_node node;
};

/* Attributes that later transitions, posting or a restart depend on */
struct hermon_qp_attrs {
	enum ib_qp_state state;
	u32 qkey;
	u16 pkey_index;
	u8 port;
	u8 alt_port;
	u8 sl;
	u8 alt_sl;
	u8 access;
	u8 responder_depth;

	bool ethernet;
	u16 udp_port; /* RoCE v2's source port, by which switches tell flows apart */
	struct hermon_source source;
};

struct hermon_qp {
	struct ib_qp ibqp;
	struct ib_qp *owner; /* whom its events and sends name: itself, or QP1 */
	struct hermon_object object;
	struct hermon_wq sq;
	struct hermon_wq rq;
	struct hermon_srq *srq;
	struct hermon_queue_memory memory;
	struct hermon_qp *v2_sender; /* QP1 sends RoCE v2 through a second QP */
	u32 special_psn; /* QP0 and QP1 number their own packets */
	u32 unstamped; /* send slots whose WQE has overwritten a stamp */

	/* Worked out at creation, for posting and polling */
	void __iomem *doorbell;
	u32 doorbell_value;
	u32 headroom;
	u32 max_wqe_bytes;
	u32 max_inline; /* 0 unless a kernel caller asked for some */
	struct hermon_flame *flame; /* for such a QP, on a card with BlueFlame */
	__be32 control_flags[4]; /* by the signaled and solicited flags */
	bool datagram;

	enum hermon_transport transport;
	u32 create_flags;
	u32 pd_number;
	u32 xrcd_number;
	u32 uar_page;
	bool privileged; /* its requests may name any bus address */
	bool is_v2_sender;
	bool signal_all;
	bool no_prefetch;
	bool inline_receive;
	bool last_wqe_reported;

	struct mutex mutex; /* with the gate: what follows, and the state in the card */
	struct hermon_qp_attrs attrs;
	struct hermon_counter *counter; /* or NULL for its port's */
	struct list_head memberships; /* of multicast groups */
	bool holds_link;
};

static inline struct hermon_qp *to_hermon_qp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct hermon_qp, ibqp);
}

/* Whose rings it has. Those of a user's XRC target are the kernel's. */
static inline bool hermon_qp_is_kernel(const struct hermon_qp *qp)
{
	return !qp->memory.ring.umem;
}

/* Whether a restart hands it to the card again, receives and all */
static inline bool hermon_qp_survives(const struct hermon_qp *qp)
{
	enum ib_qp_state state = READ_ONCE(qp->attrs.state);

	return qp->datagram && hermon_qp_is_kernel(qp) && state != IB_QPS_RESET &&
	       state != IB_QPS_ERR;
}

/* The slot of request number @count */
static __always_inline struct hermon_request *hermon_wq_request(const struct hermon_wq *wq,
								u32 count)
{
	return &wq->requests[count & wq->mask];
}

static __always_inline void *hermon_wq_slot(const struct hermon_wq *wq, u32 count)
{
	return hermon_wq_request(wq, count)->wqe;
}

/* Frees a work queue's slots, up to and including request number @count. */
static __always_inline u64 hermon_wq_retire(struct hermon_wq *wq, u32 count)
{
	u64 wr_id = hermon_wq_request(wq, count)->wr_id;

	/* The slot's last use, before hermon_wq_is_full() finds it free */
	smp_store_release(&wq->tail, count + 1);
	return wr_id;
}

static inline u32 hermon_wq_key(u32 qpn, bool send)
{
	return qpn << 1 | send;
}

static inline u8 hermon_ring_shape(u32 slots, u8 stride_log2)
{
	return u8_encode_bits(ilog2(slots), HERMON_QPC_SLOTS_LOG2) |
	       u8_encode_bits(stride_log2 - HERMON_WQE_UNIT_LOG2, HERMON_QPC_STRIDE_16_LOG2);
}

static inline u8 hermon_schedule(u8 queue, u32 port_num, u8 sl)
{
	return queue | u8_encode_bits(sl, HERMON_SCHEDULE_SL) |
	       (port_num == 2 ? HERMON_SCHEDULE_PORT_2 : 0);
}

static inline u32 hermon_qp_max_wrs(const struct hermon_dev *dev)
{
	return dev->caps.qp_wqes - HERMON_HEADROOM(HERMON_CHUNK_LOG2);
}

static inline u32 hermon_qp_max_sges(const struct hermon_dev *dev)
{
	return min(dev->caps.send_sges, dev->caps.recv_sges);
}

/* The first ConnectX stepping claims long LSO headers but lacks them. */
static inline bool hermon_has_lso(const struct hermon_dev *dev)
{
	return dev->caps.lso_log2 &&
	       (dev->caps.flags & HERMON_CAP_LONG_LSO_HEADER) &&
	       be32_to_cpu(dev->node.revision) != 0xa0;
}

static __always_inline void hermon_put_scatter_entry(struct hermon_data_seg *seg,
						     struct ib_sge sge)
{
	seg->length = cpu_to_be32(sge.length);
	seg->lkey = cpu_to_be32(sge.lkey);
	seg->address = cpu_to_be64(sge.addr);
}

/* The usual call to post receives: one request, with one entry that is not empty */
static __always_inline bool hermon_is_lone_receive(const struct ib_recv_wr *wr)
{
	return likely(wr && !wr->next && wr->num_sge == 1 && wr->sg_list->length);
}

/*
 * Write a receive's scatter list into a slot with room for @room entries.
 * Empty ones are left out, because a length of zero means 2 GiB to the card.
 */
static __always_inline void hermon_put_scatter(struct hermon_data_seg *segs, u32 room,
					       const struct ib_recv_wr *wr, bool lone)
{
	u32 count = 0;

	for (u32 i = 0; i < (lone ? 1 : wr->num_sge); i++)
		if (lone || likely(wr->sg_list[i].length))
			hermon_put_scatter_entry(&segs[count++], wr->sg_list[i]);
	if (count < room)
		segs[count] = (struct hermon_data_seg){ .lkey = cpu_to_be32(HERMON_END_LKEY) };
}

/* All that it takes to tell the card of new receives */
static inline void hermon_put_receive_count(struct hermon_record *record,
					    u32 posted)
{
	dma_wmb(); /* the WQEs, then the count that makes them valid */
	WRITE_ONCE(*record->cpu, cpu_to_be32(posted & HERMON_RQ_RECORD_POSTED));
}

static __always_inline void hermon_put_gather_entry(struct hermon_data_seg *seg,
						    struct ib_sge sge)
{
	seg->lkey = cpu_to_be32(sge.lkey);
	seg->address = cpu_to_be64(sge.addr);
	dma_wmb(); /* the rest of the chunk, then its stamp's place */
	seg->length = cpu_to_be32(likely(sge.length) ? sge.length : HERMON_INLINE);
}

/*
 * Write a send's gather list. The card may read a chunk ahead at any moment,
 * and believes it once its first word is no longer the stamp. So the list is
 * written from its end, and each length after its own key and address.
 */
static __always_inline void *hermon_put_gather(struct hermon_data_seg *segs,
					       const struct ib_send_wr *wr)
{
	u32 count = wr->num_sge;

	if (likely(count == 1)) {
		hermon_put_gather_entry(segs, *wr->sg_list);
		return segs + 1;
	}

	for (u32 i = count; i--;)
		hermon_put_gather_entry(&segs[i], wr->sg_list[i]);
	return segs + count;
}

int hermon_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
		     struct ib_udata *udata);
int hermon_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata);
void hermon_qp_show_cap(const struct hermon_qp *qp, struct ib_qp_cap *cap);

int hermon_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		     struct ib_udata *udata);
int hermon_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init);
void hermon_qp_reset(struct hermon_qp *qp);
void hermon_qp_clear_rings(struct hermon_qp *qp);
int hermon_qp_command(struct hermon_qp *qp, enum ib_qp_state from,
		      const struct hermon_qp_attrs *next,
		      const struct ib_qp_attr *attr, int mask);
int hermon_qp_restore(struct hermon_object *object);

int hermon_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid);
int hermon_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid);
bool hermon_multicast_needs_ethernet(const struct hermon_qp *qp);

int hermon_qpc_encode(const struct hermon_qp *qp, enum ib_qp_state from,
		      const struct hermon_qp_attrs *next,
		      const struct ib_qp_attr *attr, int mask,
		      struct hermon_qp_context *qpc);
int hermon_qpc_decode(const struct hermon_qp *qp,
		      const struct hermon_qp_context *qpc,
		      struct ib_qp_attr *attr);

int hermon_qpc_check_link(const struct hermon_qp *qp, const struct hermon_qp_attrs *next,
			  int mask);
void hermon_qpc_put_ethernet(const struct hermon_qp *qp, enum ib_qp_state from,
			     const struct hermon_qp_attrs *next,
			     const struct ib_qp_attr *attr, int mask,
			     struct hermon_qp_context *qpc);

void hermon_sq_prepare(struct hermon_dev *dev, struct hermon_qp *qp);
void hermon_sq_clear(struct hermon_qp *qp);
int hermon_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad_wr);
int hermon_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr);

u32 hermon_inline_room(u32 header_bytes, u32 wqe_bytes);
void *hermon_copy_inline(const struct hermon_qp *qp, struct hermon_inline_seg *seg,
			 const struct ib_send_wr *wr);
void hermon_flames_map(struct hermon_dev *dev);
void hermon_flames_unmap(struct hermon_dev *dev);
struct hermon_flame *hermon_flame_for(struct hermon_dev *dev, u32 qpn);
void hermon_flame_send(struct hermon_flame *flame, const void *wqe, u32 bytes);

/* Besides its gather list: two pieces of header, and the ICRC's place */
#define HERMON_SPECIAL_WQE_BYTES 128

void *hermon_build_special(struct hermon_qp *qp,
			   struct hermon_control_seg *control,
			   const struct ib_ud_wr *wr);

#endif
