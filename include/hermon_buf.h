/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Memory that queues and regions are made of, the kernel's or a user's. */
#ifndef HERMON_BUF_H
#define HERMON_BUF_H

#include <linux/mm.h>
#include <rdma/ib_verbs.h>

#include "hermon_icm.h"
#include "hw/context.h"

struct hermon_ucontext;

/* Which translation entries are in use: all below @first_free, and more */
struct hermon_mtts {
	struct mutex lock; /* @taken and @first_free */
	unsigned long *taken;
	u32 first_free;
	u32 entries;
};

/* A run of translation entries */
struct hermon_mtt {
	u32 first;
	u32 count;
	u8 page_log2;
};

/* A queue's entries: @area for the kernel's queues, @umem for a user's */
struct hermon_ring {
	struct hermon_area area;
	struct ib_umem *umem;
	struct hermon_mtt mtt;
};

/* A doorbell record: @cpu for the kernel's queues, @page for a user's */
struct hermon_record {
	__be32 *cpu;
	struct hermon_record_page *page;
	dma_addr_t dma;
};

/* All the memory of a CQ, an SRQ or a QP */
struct hermon_queue_memory {
	struct hermon_ring ring;
	struct hermon_record record;
};

/* Where a user keeps that memory. The kernel's queues have no @context. */
struct hermon_queue_place {
	struct hermon_ucontext *context;
	u64 ring_address;
	u64 record_address;
};

int hermon_mtt_init(struct hermon_dev *dev);
void hermon_mtt_fini(struct hermon_dev *dev);
int hermon_mtt_reserve(struct hermon_dev *dev, struct hermon_mtt *mtt,
		       u32 count);
int hermon_mtt_for_area(struct hermon_dev *dev, struct hermon_mtt *mtt,
			const struct hermon_area *area);
void hermon_mtt_write_area(struct hermon_dev *dev, const struct hermon_mtt *mtt,
			   const struct hermon_area *area);
int hermon_mtt_from_umem(struct hermon_dev *dev, struct hermon_mtt *mtt,
			 struct ib_umem *umem, u64 iova);
void hermon_mtt_free(struct hermon_dev *dev, struct hermon_mtt *mtt);

static inline u64 hermon_mtt_offset(const struct hermon_mtt *mtt)
{
	return (u64)mtt->first * sizeof(__be64);
}

int hermon_ring_alloc(struct hermon_dev *dev, struct hermon_ring *ring,
		      size_t bytes);
int hermon_ring_pin(struct hermon_dev *dev, struct hermon_ring *ring,
		    u64 address, size_t bytes);
void hermon_ring_free(struct hermon_dev *dev, struct hermon_ring *ring);
void hermon_ring_fill(struct hermon_ring *ring, u8 value);
void hermon_ring_read(const struct hermon_ring *ring, u32 offset, void *data,
		      size_t bytes);
void hermon_ring_write(struct hermon_ring *ring, u32 offset, const void *data,
		       size_t bytes);
void hermon_ring_translate(struct hermon_dev *dev, const struct hermon_ring *ring);
struct hermon_ring_context hermon_ring_context(const struct hermon_ring *ring);

/* No entry crosses a page, since all strides are powers of two. */
static inline void *hermon_ring_at(const struct hermon_ring *ring, u32 offset)
{
	return ring->area.blocks[offset >> PAGE_SHIFT].cpu +
	       offset_in_page(offset);
}

int hermon_records_init(struct hermon_dev *dev);
void hermon_records_fini(struct hermon_dev *dev);
__be32 hermon_record_read(const struct hermon_record *record, u32 word);

int hermon_queue_memory_get(struct hermon_dev *dev,
			    struct hermon_queue_memory *memory,
			    const struct hermon_queue_place *place,
			    size_t ring_bytes, size_t record_bytes);
void hermon_queue_memory_put(struct hermon_dev *dev,
			     struct hermon_queue_memory *memory);

#endif
