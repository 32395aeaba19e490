// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Translation entries
 *
 * The card reaches a region's or a ring's pages through a run of entries in the
 * MTT. The driver writes them straight into ICM. They are coherent memory, and
 * the command that names them comes later, so no other step is needed.
 */

#include <linux/genalloc.h>
#include <rdma/ib_umem.h>

#include "hermon.h"
#include "hermon_compat.h"

/* A gen_pool cannot hand out address 0, so entry n has address n + 1. */
#define HERMON_MTT_BIAS		1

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
	int node = dev_to_node(dev->dma_dev);

	dev->mtts = gen_pool_create(0, node);
	if (!dev->mtts)
		return -ENOMEM;

	if (gen_pool_add(dev->mtts, HERMON_MTT_BIAS, table->entries, node)) {
		gen_pool_destroy(dev->mtts);
		return -ENOMEM;
	}

	/* The first fit in an empty pool is its start: firmware's entries. */
	gen_pool_alloc(dev->mtts, table->fixed);
	return 0;
}

void hermon_mtt_fini(struct hermon_dev *dev)
{
	gen_pool_free(dev->mtts, HERMON_MTT_BIAS,
		      dev->profile.tables[HERMON_TABLE_MTT].fixed);
	gen_pool_destroy(dev->mtts);
}

static int hermon_mtt_alloc(struct hermon_dev *dev, struct hermon_mtt *mtt,
			    size_t count, genpool_algo_t placement)
{
	unsigned long address;
	int err;

	if (count > dev->profile.tables[HERMON_TABLE_MTT].entries)
		return -ENOMEM;

	address = gen_pool_alloc_algo(dev->mtts, count, placement, NULL);
	if (!address)
		return -ENOMEM;

	err = hermon_icm_get(dev, HERMON_TABLE_MTT, address - HERMON_MTT_BIAS,
			     count);
	if (err) {
		gen_pool_free(dev->mtts, address, count);
		return err;
	}

	mtt->first = address - HERMON_MTT_BIAS;
	mtt->count = count;
	return 0;
}

/* Takes an empty @mtt too. */
void hermon_mtt_free(struct hermon_dev *dev, struct hermon_mtt *mtt)
{
	if (!mtt->count)
		return;

	hermon_icm_put(dev, HERMON_TABLE_MTT, mtt->first, mtt->count);
	gen_pool_free(dev->mtts, mtt->first + HERMON_MTT_BIAS, mtt->count);
	*mtt = (struct hermon_mtt){};
}

/*
 * Entries for the card itself to write, in fast registrations. No driver is
 * known to give it anything but an aligned power of two of those.
 */
int hermon_mtt_reserve(struct hermon_dev *dev, struct hermon_mtt *mtt,
		       u32 count)
{
	return hermon_mtt_alloc(dev, mtt, roundup_pow_of_two(count),
				gen_pool_first_fit_order_align);
}

int hermon_mtt_from_area(struct hermon_dev *dev, struct hermon_mtt *mtt,
			 const struct hermon_area *area)
{
	size_t count = area->bytes >> area->block_log2;
	struct hermon_mtt_writer writer = { dev };
	int err;

	err = hermon_mtt_alloc(dev, mtt, count, gen_pool_first_fit);
	if (err)
		return err;

	mtt->page_log2 = area->block_log2;
	writer.index = mtt->first;
	for (size_t i = 0; i < count; i++)
		hermon_mtt_write(&writer, area->blocks[i].dma);
	return 0;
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
	struct hermon_mtt_writer writer = { dev };
	unsigned long page_bytes;
	struct ib_block_iter iter;
	int err;

	page_bytes = ib_umem_find_best_pgsz(umem, HERMON_MTT_PAGE_SIZES, iova);
	if (!page_bytes)
		return -EINVAL;

	err = hermon_mtt_alloc(dev, mtt, ib_umem_num_dma_blocks(umem, page_bytes),
			       gen_pool_first_fit);
	if (err)
		return err;

	mtt->page_log2 = ilog2(page_bytes);
	writer.index = mtt->first;
	rdma_umem_for_each_dma_block(umem, &iter, page_bytes)
		hermon_mtt_write(&writer, rdma_block_iter_dma_address(&iter));
	return 0;
}
