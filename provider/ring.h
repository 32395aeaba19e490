/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A queue's memory, and the rings in it. */
#ifndef HERMON_RING_H
#define HERMON_RING_H

#include "provider.h"

/* What a parent domain's allocator is told that the memory is for */
enum hermon_resource {
	HERMON_RESOURCE_QP = 1,
	HERMON_RESOURCE_CQ,
	HERMON_RESOURCE_SRQ,
};

/*
 * One zeroed allocation for each queue. Its rings are carved first, from the
 * start of a page, and the arrays that only the provider reads come after them.
 */
struct hermon_block {
	void *start;
	size_t bytes;
	size_t carved;
	struct ibv_pd *pd; /* or NULL */
	enum hermon_resource resource;
	bool borrowed; /* from that domain's allocator */
};

/*
 * Its users keep a running count. The low bits of that name a slot, and the next
 * bit is the epoch, which turns over at each wrap. So a count still means the
 * same in a ring of another size.
 */
struct hermon_ring {
	void *start;
	u32 mask;
	u32 stride;
	u32 epoch_bit; /* also the number of slots */
};

/* A doorbell record has a cache line to itself, since threads write theirs at once. */
union hermon_record {
	_Atomic __be32 words[HERMON_CACHE_LINE / sizeof(__be32)];
	union hermon_record *next;
};

/* Not yet placed in a block */
static inline struct hermon_ring hermon_ring(u32 slots, u32 stride)
{
	return (struct hermon_ring){ .mask = slots - 1, .stride = stride, .epoch_bit = slots };
}

static inline size_t hermon_ring_bytes(const struct hermon_ring *ring)
{
	return (size_t)ring->epoch_bit * ring->stride;
}

SPECIALISED void *hermon_slot(const struct hermon_ring *ring, u32 count)
{
	return ring->start + (count & ring->mask) * ring->stride;
}

SPECIALISED bool hermon_epoch(const struct hermon_ring *ring, u32 count)
{
	return count & ring->epoch_bit;
}

/* The least power of two that is at least @value, which may be 0 */
static inline u32 hermon_power_of_two(u32 value)
{
	return value <= 1 ? 1 : 2U << (31 - __builtin_clz(value - 1));
}

int hermon_block_alloc(struct hermon_context *context, struct hermon_block *block,
		       struct ibv_pd *pd, enum hermon_resource resource, size_t bytes);
void *hermon_carve(struct hermon_block *block, size_t bytes);
void hermon_block_free(struct hermon_block *block);

int hermon_record_alloc(struct hermon_context *context, union hermon_record **record);
void hermon_record_free(struct hermon_context *context, union hermon_record *record);
void hermon_records_close(struct hermon_context *context);

#endif
