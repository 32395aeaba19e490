/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Object numbers. */
#ifndef HERMON_RSRC_H
#define HERMON_RSRC_H

#include <linux/mutex.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "hermon_fw.h"

/* Allocation rotates through this many free indexes before it reuses one. */
#define HERMON_POOL_SLACK	128

/* The stock provider tells an XRC target's completions apart by this bit. */
#define HERMON_QPN_XRC_TARGET	BIT(23)

enum hermon_pool_id {
	HERMON_POOL_PD,
	HERMON_POOL_XRCD,
	HERMON_POOL_UAR,
	HERMON_POOL_EQ,
	HERMON_POOL_MPT,
	HERMON_POOL_CQ,
	HERMON_POOL_SRQ,
	HERMON_POOL_QP,
	HERMON_POOL_GROUP,
	HERMON_POOLS
};

/**
 * struct hermon_pool - the numbers of one kind of object
 * @lock: everything that changes, though lookups need only RCU
 * @objects: by index; a taken index with no published object is reserved
 * @range: the indexes to hand out
 * @index_mask: the bits of a number that are its index
 * @lap_mask: the bits above those that the card leaves to the driver
 * @lap: what those bits hold now
 * @cursor: where to look for a free index first
 * @used: how many indexes are taken
 * @tables: a bit for each table in which an object has an entry
 */
struct hermon_pool {
	struct mutex lock; /* see above */
	struct xarray objects;
	struct hermon_range range;
	u32 index_mask;
	u32 lap_mask;
	u32 lap;
	u32 cursor;
	u32 used;
	unsigned long tables;
};

/* A pending event of the driver's own: the card has lost something. */
#define HERMON_LOSS_EVENT (BITS_PER_LONG - 1)

/* What events and restarts can find. It is in the card during @epoch. */
struct hermon_object {
	u32 number;
	u32 epoch;
	unsigned long pending_events;
	struct work_struct deliver;
};

void hermon_pool_init(struct hermon_pool *pool, struct hermon_range range,
		      u32 number_mask, unsigned long tables);
int hermon_pools_init(struct hermon_dev *dev);
void hermon_pools_fini(struct hermon_dev *dev);

int hermon_pool_alloc(struct hermon_dev *dev, enum hermon_pool_id id,
		      u32 *number);
int hermon_pool_claim(struct hermon_dev *dev, enum hermon_pool_id id,
		      u32 number);
void hermon_pool_free(struct hermon_dev *dev, enum hermon_pool_id id,
		      u32 number);
int hermon_pool_alloc_block(struct hermon_dev *dev, enum hermon_pool_id id, u32 count,
			    u32 clear_bits, u32 *first);
void hermon_pool_free_block(struct hermon_dev *dev, enum hermon_pool_id id, u32 first,
			    u32 count);

void hermon_pool_publish(struct hermon_pool *pool, struct hermon_object *object,
			 work_func_t deliver);
void hermon_pool_unpublish(struct hermon_pool *pool,
			   struct hermon_object *object);
struct hermon_object *hermon_pool_find(struct hermon_pool *pool, u32 number);

void hermon_object_raise(struct hermon_object *object, unsigned int event);
void hermon_pool_raise_all(struct hermon_pool *pool, unsigned int event);

static inline u32 hermon_pool_capacity(const struct hermon_pool *pool)
{
	return pool->range.end - pool->range.reserved;
}

#endif
