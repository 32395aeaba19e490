// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Areas
 *
 * Coherent memory of any size, made of blocks that shrink to single pages when
 * the host has nothing larger; and the lending of such memory to firmware.
 */

#include <linux/dma-mapping.h>

#include "hermon.h"

#define HERMON_LOAN_BLOCK_LOG2	max(18, PAGE_SHIFT)
#define HERMON_MAP_BATCH	32

static size_t hermon_area_blocks(const struct hermon_area *area)
{
	return DIV_ROUND_UP(area->bytes, BIT(area->block_log2));
}

static size_t hermon_block_bytes(const struct hermon_area *area, size_t i)
{
	return min_t(size_t, BIT(area->block_log2),
		     area->bytes - (i << area->block_log2));
}

/* Takes an area in any state, even one that was never allocated. */
void hermon_area_free(struct hermon_dev *dev, struct hermon_area *area)
{
	struct hermon_block *blocks = area->blocks;

	for (size_t i = 0; i < hermon_area_blocks(area) && blocks[i].cpu; i++) {
		dma_free_coherent(dev->dma_dev, hermon_block_bytes(area, i),
				  blocks[i].cpu, blocks[i].dma);
		cond_resched();
	}
	kvfree(blocks);
	*area = (struct hermon_area){};
}

static int hermon_area_try(struct hermon_dev *dev, struct hermon_area *area,
			   size_t bytes, u8 block_log2)
{
	struct hermon_area new = { .bytes = bytes, .block_log2 = block_log2 };
	size_t count = hermon_area_blocks(&new);
	gfp_t gfp = GFP_KERNEL | __GFP_NOWARN;

	if (block_log2 > PAGE_SHIFT)
		gfp |= __GFP_NORETRY;

	new.blocks = kvcalloc(count, sizeof(*new.blocks), GFP_KERNEL);
	if (!new.blocks)
		return -ENOMEM;

	for (size_t i = 0; i < count; i++) {
		struct hermon_block *block = &new.blocks[i];

		block->cpu = dma_alloc_coherent(dev->dma_dev,
						hermon_block_bytes(&new, i),
						&block->dma, gfp);
		if (!block->cpu) {
			hermon_area_free(dev, &new);
			return -ENOMEM;
		}
		cond_resched();
	}
	*area = new;
	return 0;
}

/* In blocks of 2^@block_log2 bytes if it can, and of a page if it must */
int hermon_area_alloc(struct hermon_dev *dev, struct hermon_area *area,
		      size_t bytes, u8 block_log2)
{
	int err = hermon_area_try(dev, area, bytes, block_log2);

	if (err && block_log2 > PAGE_SHIFT)
		err = hermon_area_try(dev, area, bytes, PAGE_SHIFT);
	return err;
}

/* Describes the largest piece at @offset that is aligned to its own size. */
static size_t hermon_loan_describe(const struct hermon_area *area,
				   size_t offset, struct hermon_map_entry *entry)
{
	size_t i = offset >> area->block_log2;
	size_t within = offset - (i << area->block_log2);
	size_t bytes = rounddown_pow_of_two(hermon_block_bytes(area, i) - within);
	u64 dma = area->blocks[i].dma + within;
	u8 log2 = __ffs64(dma | offset | bytes);

	entry->bus_address_pages_log2 =
		cpu_to_be64(dma | (log2 - HERMON_PAGE_LOG2));
	return BIT(log2);
}

static int hermon_loan_map(struct hermon_dev *dev, struct hermon_loan *loan,
			   enum hermon_opcode opcode, u64 icm_address)
{
	struct hermon_map_entry entries[HERMON_MAP_BATCH] = {};
	size_t offset = loan->mapped_bytes;
	u32 count;
	int err;

	for (count = 0; count < HERMON_MAP_BATCH && offset < loan->area.bytes;
	     count++) {
		if (opcode == HERMON_OP_MAP_ICM)
			entries[count].icm_address =
				cpu_to_be64(icm_address + offset);
		offset += hermon_loan_describe(&loan->area, offset,
					       &entries[count]);
	}

	err = hermon_run(dev, opcode, .in_modifier = count,
			 .in = { entries, count * sizeof(*entries) });
	if (!err)
		loan->mapped_bytes = offset;
	return err;
}

/* @bytes is a multiple of the card's page size. */
int hermon_loan_alloc(struct hermon_dev *dev, struct hermon_loan *loan, size_t bytes)
{
	return hermon_area_alloc(dev, &loan->area, bytes, HERMON_LOAN_BLOCK_LOG2);
}

/* After a reset: firmware must not find its old contexts in there. */
void hermon_loan_renew(struct hermon_loan *loan)
{
	for (size_t i = 0; i < hermon_area_blocks(&loan->area); i++) {
		memset(loan->area.blocks[i].cpu, 0, hermon_block_bytes(&loan->area, i));
		cond_resched();
	}
	loan->mapped_bytes = 0;
}

/**
 * hermon_loan_offer() - lend memory to firmware
 * @dev: the card
 * @loan: new or renewed; needs hermon_loan_end() even after a failure
 * @opcode: MAP_FA, MAP_ICM_AUX or MAP_ICM
 * @icm_address: where it goes, for MAP_ICM
 *
 * Return: 0, or an errno.
 */
int hermon_loan_offer(struct hermon_dev *dev, struct hermon_loan *loan,
		      enum hermon_opcode opcode, u64 icm_address)
{
	int err = 0;

	while (!err && loan->mapped_bytes < loan->area.bytes)
		err = hermon_loan_map(dev, loan, opcode, icm_address);
	return err;
}

/* @opcode undoes the one that made the loan. */
void hermon_loan_end(struct hermon_dev *dev, struct hermon_loan *loan,
		     enum hermon_opcode opcode, u64 icm_address)
{
	struct hermon_cmd unmap = { .opcode = opcode };

	if (opcode == HERMON_OP_UNMAP_ICM) {
		unmap.immediate = icm_address;
		unmap.in_modifier = loan->mapped_bytes >> HERMON_PAGE_LOG2;
	}
	if (loan->mapped_bytes)
		hermon_cmd_reclaim(dev, &unmap);

	loan->mapped_bytes = 0;
	hermon_area_free(dev, &loan->area);
}
