/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Host memory for the card's own use. */
#ifndef HERMON_ICM_H
#define HERMON_ICM_H

#include <linux/mutex.h>
#include <linux/xarray.h>

#include "hermon_fw.h"
#include "hw/cmd.h"

struct hermon_block {
	void *cpu;
	dma_addr_t dma;
};

/* Zeroed, coherent memory in blocks of one size; the last may be shorter. */
struct hermon_area {
	struct hermon_block *blocks;
	size_t bytes;
	u8 block_log2;
};

/* An area that the card holds, or holds the start of */
struct hermon_loan {
	struct hermon_area area;
	size_t mapped_bytes;
};

struct hermon_chunk {
	struct hermon_loan loan;
	u32 index;
	u32 users;
};

struct hermon_table {
	struct mutex lock; /* adding and removing chunks */
	struct xarray chunks; /* whose own lock covers their users */
	const struct hermon_table_plan *plan;
	u8 chunk_log2;
};

int hermon_area_alloc(struct hermon_dev *dev, struct hermon_area *area,
		      size_t bytes, u8 block_log2);
void hermon_area_free(struct hermon_dev *dev, struct hermon_area *area);

static inline void *hermon_area_at(const struct hermon_area *area,
				   size_t offset)
{
	return area->blocks[offset >> area->block_log2].cpu +
	       (offset & (BIT(area->block_log2) - 1));
}

int hermon_loan_alloc(struct hermon_dev *dev, struct hermon_loan *loan, size_t bytes);
void hermon_loan_renew(struct hermon_loan *loan);
int hermon_loan_offer(struct hermon_dev *dev, struct hermon_loan *loan,
		      enum hermon_opcode opcode, u64 icm_address);
void hermon_loan_end(struct hermon_dev *dev, struct hermon_loan *loan,
		     enum hermon_opcode opcode, u64 icm_address);

void hermon_icm_init_tables(struct hermon_dev *dev);
int hermon_icm_start(struct hermon_dev *dev);
int hermon_icm_restart(struct hermon_dev *dev);
int hermon_icm_restore(struct hermon_dev *dev);
void hermon_icm_stop(struct hermon_dev *dev);
int hermon_icm_get(struct hermon_dev *dev, enum hermon_table_id id, u32 first,
		   u32 count);
void hermon_icm_put(struct hermon_dev *dev, enum hermon_table_id id, u32 first,
		    u32 count, u32 wanted);
void *hermon_icm_entry(struct hermon_dev *dev, enum hermon_table_id id,
		       u32 index);

#endif
