// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Queue memory
 *
 * A queue is a ring of entries and a doorbell record. The kernel's are
 * allocated here, a page at a time so that fragmentation cannot fail them. A
 * user's are pinned. The freeing functions take memory in any state.
 */

#include <linux/dmapool.h>
#include <linux/highmem.h>
#include <rdma/ib_umem.h>

#include "hermon_uctx.h"

/* Providers pack the records of many queues into one page, pinned once. */
struct hermon_record_page {
	struct hermon_ucontext *context;
	struct ib_umem *umem;
	u32 users;
};

void hermon_ring_free(struct hermon_dev *dev, struct hermon_ring *ring)
{
	hermon_mtt_free(dev, &ring->mtt);
	hermon_area_free(dev, &ring->area);
	ib_umem_release(ring->umem);
	ring->umem = NULL;
}

int hermon_ring_alloc(struct hermon_dev *dev, struct hermon_ring *ring,
		      size_t bytes)
{
	int err;

	err = hermon_area_alloc(dev, &ring->area, PAGE_ALIGN(bytes), PAGE_SHIFT) ?:
	      hermon_mtt_for_area(dev, &ring->mtt, &ring->area);
	if (err)
		hermon_ring_free(dev, ring);
	return err;
}

static struct ib_umem *hermon_pin(struct hermon_dev *dev, u64 address,
				  size_t bytes)
{
	if (address != (unsigned long)address)
		return ERR_PTR(-EFAULT);
	return ib_umem_get(&dev->ibdev, address, bytes, IB_ACCESS_LOCAL_WRITE);
}

int hermon_ring_pin(struct hermon_dev *dev, struct hermon_ring *ring,
		    u64 address, size_t bytes)
{
	struct ib_umem *umem;
	int err;

	if (!PAGE_ALIGNED(address))
		return -EINVAL;

	umem = hermon_pin(dev, address, bytes);
	if (IS_ERR(umem))
		return PTR_ERR(umem);

	ring->umem = umem;
	err = hermon_mtt_from_umem(dev, &ring->mtt, umem, 0);
	if (err)
		hermon_ring_free(dev, ring);
	return err;
}

static void hermon_umem_fill(struct ib_umem *umem, u8 value)
{
	size_t left = umem->length;
	struct sg_page_iter iter;

	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0) {
		size_t bytes = min_t(size_t, left, PAGE_SIZE);

		memset_page(sg_page_iter_page(&iter), 0, value, bytes);
		left -= bytes;
		cond_resched();
	}
}

void hermon_ring_fill(struct hermon_ring *ring, u8 value)
{
	if (ring->umem)
		hermon_umem_fill(ring->umem, value);

	for (size_t at = 0; at < ring->area.bytes; at += PAGE_SIZE) {
		memset(hermon_ring_at(ring, at), value, PAGE_SIZE);
		cond_resched();
	}
}

/* These two are for a user's ring, and slow. */
void hermon_ring_read(const struct hermon_ring *ring, u32 offset, void *data,
		      size_t bytes)
{
	struct sg_table *pages = &ring->umem->sgt_append.sgt;

	sg_pcopy_to_buffer(pages->sgl, pages->orig_nents, data, bytes, offset);
}

void hermon_ring_write(struct hermon_ring *ring, u32 offset, const void *data,
		       size_t bytes)
{
	struct sg_table *pages = &ring->umem->sgt_append.sgt;

	sg_pcopy_from_buffer(pages->sgl, pages->orig_nents, data, bytes, offset);
}

/*
 * Inside the gate, just before a handover. A user's entries were written when
 * its ring was pinned: if a restart has cleared them, the ring is lost anyway.
 */
void hermon_ring_translate(struct hermon_dev *dev, const struct hermon_ring *ring)
{
	if (!ring->umem)
		hermon_mtt_write_area(dev, &ring->mtt, &ring->area);
}

struct hermon_ring_context hermon_ring_context(const struct hermon_ring *ring)
{
	u64 offset = hermon_mtt_offset(&ring->mtt);

	return (struct hermon_ring_context){
		.page_log2 = ring->mtt.page_log2 - HERMON_PAGE_LOG2,
		.mtt_high = upper_32_bits(offset),
		.mtt_low = cpu_to_be32(lower_32_bits(offset)),
	};
}

/* A cache line each, since queues on different CPUs write theirs at once. */
int hermon_records_init(struct hermon_dev *dev)
{
	dev->records = dma_pool_create("hermon_record", dev->dma_dev,
				       SMP_CACHE_BYTES, SMP_CACHE_BYTES, 0);
	return dev->records ? 0 : -ENOMEM;
}

void hermon_records_fini(struct hermon_dev *dev)
{
	dma_pool_destroy(dev->records);
}

static struct hermon_record_page *
hermon_record_page_create(struct hermon_dev *dev,
			  struct hermon_ucontext *context, u64 address)
{
	struct hermon_record_page *page;
	int err;

	page = kzalloc(sizeof(*page), GFP_KERNEL);
	if (!page)
		return ERR_PTR(-ENOMEM);
	page->context = context;

	page->umem = hermon_pin(dev, address, PAGE_SIZE);
	err = PTR_ERR_OR_ZERO(page->umem);
	if (err)
		goto free_page;

	err = xa_insert(&context->record_pages, address >> PAGE_SHIFT, page,
			GFP_KERNEL);
	if (err)
		goto unpin;
	return page;

unpin:
	ib_umem_release(page->umem);
free_page:
	kfree(page);
	return ERR_PTR(err);
}

static int hermon_record_pin(struct hermon_dev *dev,
			     struct hermon_record *record,
			     const struct hermon_queue_place *place,
			     size_t bytes)
{
	u64 start = ALIGN_DOWN(place->record_address, PAGE_SIZE);
	struct hermon_ucontext *context = place->context;
	struct hermon_record_page *page;

	if (!IS_ALIGNED(place->record_address, bytes))
		return -EINVAL;

	guard(mutex)(&context->record_lock);
	page = xa_load(&context->record_pages, start >> PAGE_SHIFT) ?:
	       hermon_record_page_create(dev, context, start);
	if (IS_ERR(page))
		return PTR_ERR(page);

	page->users++;
	record->page = page;
	record->dma = sg_dma_address(page->umem->sgt_append.sgt.sgl) +
		      (place->record_address - start);
	return 0;
}

static void hermon_record_unpin(struct hermon_record_page *page)
{
	struct hermon_ucontext *context = page->context;

	guard(mutex)(&context->record_lock);
	if (--page->users)
		return;

	xa_erase(&context->record_pages, page->umem->address >> PAGE_SHIFT);
	ib_umem_release(page->umem);
	kfree(page);
}

/* A word of a user's record */
__be32 hermon_record_read(const struct hermon_record *record, u32 word)
{
	__be32 value = 0;

	ib_umem_copy_from(&value, record->page->umem,
			  offset_in_page(record->dma) + word * sizeof(value),
			  sizeof(value));
	return value;
}

static int hermon_record_alloc(struct hermon_dev *dev,
			       struct hermon_record *record)
{
	record->cpu = dma_pool_zalloc(dev->records, GFP_KERNEL, &record->dma);
	return record->cpu ? 0 : -ENOMEM;
}

/**
 * hermon_queue_memory_get() - allocate or pin a queue's memory
 * @dev: the card
 * @memory: zeroed; set to the memory
 * @place: where a user has it, or all zeros for the kernel
 * @ring_bytes: the ring's size
 * @record_bytes: the doorbell record's size and alignment; 0 for none
 *
 * Return: 0, or an errno with nothing held.
 */
int hermon_queue_memory_get(struct hermon_dev *dev,
			    struct hermon_queue_memory *memory,
			    const struct hermon_queue_place *place,
			    size_t ring_bytes, size_t record_bytes)
{
	struct hermon_record *record = &memory->record;
	struct hermon_ring *ring = &memory->ring;
	int err;

	err = place->context ?
		      hermon_ring_pin(dev, ring, place->ring_address, ring_bytes) :
		      hermon_ring_alloc(dev, ring, ring_bytes);
	if (err || !record_bytes)
		return err;

	err = place->context ?
		      hermon_record_pin(dev, record, place, record_bytes) :
		      hermon_record_alloc(dev, record);
	if (err)
		hermon_ring_free(dev, ring);
	return err;
}

void hermon_queue_memory_put(struct hermon_dev *dev,
			     struct hermon_queue_memory *memory)
{
	struct hermon_record *record = &memory->record;

	if (record->page)
		hermon_record_unpin(record->page);
	if (record->cpu)
		dma_pool_free(dev->records, record->cpu, record->dma);
	hermon_ring_free(dev, &memory->ring);
}
