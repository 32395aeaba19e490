// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Translation entries
 *
 * The card reaches a region's or a ring's pages through a run of entries in the
 * MTT. The driver writes them straight into ICM. They are coherent memory, and
 * the command that names them comes later, so no other step is needed. A restart
 * clears them.
 */

#include <linux/bitmap.h>
#include <rdma/ib_umem.h>

#include "hermon.h"

#define HERMON_MTT_PAGE_SIZES	GENMASK(31, HERMON_PAGE_LOG2)

struct hermon_mtt_writer {
	struct hermon_dev *dev;
	__be64 *entry;
	u32 index;
};

static void hermon_mtt_write(struct hermon_mtt_writer *writer, u64 dma)
{
	if (unlikely(!offset_in_page(writer->entry)))
		writer->entry = hermon_icm_entry(writer->dev, HERMON_TABLE_MTT,
						 writer->index);
	*writer->entry++ = cpu_to_be64(dma | HERMON_MTT_PRESENT);
	writer->index++;
}

int hermon_mtt_init(struct hermon_dev *dev)
{
	const struct hermon_table_plan *table =
		&dev->profile.tables[HERMON_TABLE_MTT];
	struct hermon_mtts *mtts = &dev->mtts;

	mutex_init(&mtts->lock);
	mtts->entries = table->entries;
	mtts->first_free = table->fixed;
	mtts->taken = kvcalloc(BITS_TO_LONGS(table->entries), sizeof(long),
			       GFP_KERNEL);
	return mtts->taken ? 0 : -ENOMEM;
}

void hermon_mtt_fini(struct hermon_dev *dev)
{
	kvfree(dev->mtts.taken);
}

/* The lowest run that fits, which keeps the backed part of the table small */
static int hermon_mtts_take(struct hermon_mtts *mtts, size_t count, u32 align,
			    u32 *first)
{
	unsigned long found;

	if (count > mtts->entries)
		return -ENOMEM;

	guard(mutex)(&mtts->lock);
	found = bitmap_find_next_zero_area(mtts->taken, mtts->entries,
					   mtts->first_free, count, align - 1);
	if (found >= mtts->entries)
		return -ENOMEM;

	bitmap_set(mtts->taken, found, count);
	mtts->first_free =
		find_next_zero_bit(mtts->taken, mtts->entries, mtts->first_free);
	*first = found;
	return 0;
}

static void hermon_mtts_give_back(struct hermon_mtts *mtts, u32 first, u32 count)
{
	guard(mutex)(&mtts->lock);
	bitmap_clear(mtts->taken, first, count);
	mtts->first_free = min(mtts->first_free, first);
}

static int hermon_mtt_alloc(struct hermon_dev *dev, struct hermon_mtt *mtt,
			    size_t count, u32 align)
{
	u32 first;
	int err;

	err = hermon_mtts_take(&dev->mtts, count, align, &first);
	if (err)
		return err;

	err = hermon_icm_get(dev, HERMON_TABLE_MTT, first, count);
	if (err) {
		hermon_mtts_give_back(&dev->mtts, first, count);
		return err;
	}

	mtt->first = first;
	mtt->count = count;
	return 0;
}

/* Takes an empty @mtt too. */
void hermon_mtt_free(struct hermon_dev *dev, struct hermon_mtt *mtt)
{
	if (!mtt->count)
		return;

	hermon_icm_put(dev, HERMON_TABLE_MTT, mtt->first, mtt->count, 0);
	hermon_mtts_give_back(&dev->mtts, mtt->first, mtt->count);
	*mtt = (struct hermon_mtt){};
}

/*
 * Entries for the card itself to write, in fast registrations. No driver is
 * known to give it anything but an aligned power of two of those.
 */
int hermon_mtt_reserve(struct hermon_dev *dev, struct hermon_mtt *mtt,
		       u32 count)
{
	count = roundup_pow_of_two(count);
	return hermon_mtt_alloc(dev, mtt, count, count);
}

/* Leaves the entries to hermon_mtt_write_area(). */
int hermon_mtt_for_area(struct hermon_dev *dev, struct hermon_mtt *mtt,
			const struct hermon_area *area)
{
	mtt->page_log2 = area->block_log2;
	return hermon_mtt_alloc(dev, mtt, area->bytes >> area->block_log2, 1);
}

void hermon_mtt_write_area(struct hermon_dev *dev, const struct hermon_mtt *mtt,
			   const struct hermon_area *area)
{
	struct hermon_mtt_writer writer = { dev, .index = mtt->first };

	for (size_t i = 0; i < mtt->count; i++)
		hermon_mtt_write(&writer, area->blocks[i].dma);
}

static void hermon_mtt_write_umem(struct hermon_dev *dev, const struct hermon_mtt *mtt,
				  struct ib_umem *umem)
{
	struct hermon_mtt_writer writer = { dev, .index = mtt->first };
	const struct sg_table *runs = &umem->sgt_append.sgt;
	unsigned long page_bytes = BIT(mtt->page_log2);
	struct ib_block_iter iter;
	u64 dma;

	if (runs->nents > 1) {
		rdma_umem_for_each_dma_block(umem, &iter, page_bytes)
			hermon_mtt_write(&writer, rdma_block_iter_dma_address(&iter));
		return;
	}

	/* An IOMMU makes one run of most regions, and that needs no costly iterator. */
	dma = round_down((u64)sg_dma_address(runs->sgl) + ib_umem_offset(umem), page_bytes);
	for (u32 left = mtt->count; left; left--, dma += page_bytes)
		hermon_mtt_write(&writer, dma);
}

/**
 * hermon_mtt_from_umem() - describe pinned memory in as few entries as will do
 * @dev: the card
 * @mtt: set to the entries
 * @umem: the memory
 * @iova: the address by which the card will know its first byte
 *
 * Return: 0; -EINVAL if @iova and the memory lie differently in a 4 KiB page;
 * or another errno.
 */
int hermon_mtt_from_umem(struct hermon_dev *dev, struct hermon_mtt *mtt,
			 struct ib_umem *umem, u64 iova)
{
	unsigned long page_bytes;
	int err;

	page_bytes = ib_umem_find_best_pgsz(umem, HERMON_MTT_PAGE_SIZES, iova);
	if (!page_bytes)
		return -EINVAL;

	err = hermon_mtt_alloc(dev, mtt, ib_umem_num_dma_blocks(umem, page_bytes), 1);
	if (err)
		return err;

	mtt->page_log2 = ilog2(page_bytes);
	hermon_mtt_write_umem(dev, mtt, umem);
	return 0;
}
