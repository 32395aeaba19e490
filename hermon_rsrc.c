// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Resource pools
 *
 * One pool for each kind of object hands out its numbers, backs their contexts
 * with ICM, and finds a live object by its number.
 *
 * Handing out the lowest free number would give a new QP its predecessor's
 * stray packets, and a new region its key. Cycling through all numbers would
 * map and unmap all of ICM in turn. So a pool cycles through a window, just
 * HERMON_POOL_SLACK wider than what is in use. Where the card ignores a
 * number's high bits when it indexes, those count the laps of that window.
 */

#include "hermon.h"

void hermon_pool_init(struct hermon_pool *pool, struct hermon_range range,
		      u32 number_mask, unsigned long tables)
{
	mutex_init(&pool->lock);
	xa_init_flags(&pool->objects, XA_FLAGS_ALLOC);
	pool->range.reserved = range.reserved;
	pool->range.end = max(range.end, range.reserved);
	pool->index_mask = roundup_pow_of_two(max(range.end, 1U)) - 1;
	pool->lap_mask = number_mask & ~pool->index_mask;
	pool->lap = 0;
	pool->cursor = range.reserved;
	pool->used = 0;
	pool->tables = tables;
}

static struct hermon_range hermon_table_range(const struct hermon_dev *dev,
					      enum hermon_table_id id)
{
	const struct hermon_table_plan *table = &dev->profile.tables[id];

	return (struct hermon_range){ table->fixed, table->entries };
}

int hermon_pools_init(struct hermon_dev *dev)
{
	const struct hermon_caps *caps = &dev->caps;
	struct hermon_pool *pools = dev->pools;
	/* UARs are counted in the host's pages, which is how users map them. */
	const struct hermon_range uars = {
		DIV_ROUND_UP(HERMON_EQ_UAR_PAGES * HERMON_PAGE_BYTES, PAGE_SIZE),
		caps->uar_bytes / PAGE_SIZE,
	};
	/* Plain SRQs and their QPs are in domain 0. */
	const struct hermon_range xrcds = { max(caps->xrcds.reserved, 1U),
					    caps->xrcds.end };

	hermon_pool_init(&pools[HERMON_POOL_PD], caps->pds, 0, 0);
	hermon_pool_init(&pools[HERMON_POOL_XRCD], xrcds, 0, 0);
	hermon_pool_init(&pools[HERMON_POOL_UAR], uars, 0, 0);
	hermon_pool_init(&pools[HERMON_POOL_EQ], caps->eqs, 0, 0);
	hermon_pool_init(&pools[HERMON_POOL_MPT],
			 hermon_table_range(dev, HERMON_TABLE_DMPT), U32_MAX,
			 BIT(HERMON_TABLE_DMPT));
	hermon_pool_init(&pools[HERMON_POOL_CQ],
			 hermon_table_range(dev, HERMON_TABLE_CQC), 0,
			 BIT(HERMON_TABLE_CQC) | BIT(HERMON_TABLE_CQ_CMPT));
	hermon_pool_init(&pools[HERMON_POOL_SRQ],
			 hermon_table_range(dev, HERMON_TABLE_SRQC), 0,
			 BIT(HERMON_TABLE_SRQC) | BIT(HERMON_TABLE_SRQ_CMPT));
	hermon_pool_init(&pools[HERMON_POOL_QP],
			 hermon_table_range(dev, HERMON_TABLE_QPC),
			 HERMON_QPN_XRC_TARGET - 1,
			 GENMASK(HERMON_TABLE_RDMARC, HERMON_TABLE_QPC) |
			 BIT(HERMON_TABLE_QP_CMPT));
	hermon_pool_init(&pools[HERMON_POOL_GROUP],
			 hermon_table_range(dev, HERMON_TABLE_MCG), 0,
			 BIT(HERMON_TABLE_MCG));
	return 0;
}

void hermon_pools_fini(struct hermon_dev *dev)
{
	for (int id = 0; id < HERMON_POOLS; id++) {
		WARN_ONCE(dev->pools[id].used, "pool %d leaks %u numbers\n", id,
			  dev->pools[id].used);
		xa_destroy(&dev->pools[id].objects);
	}
}

static int hermon_pool_take_between(struct hermon_pool *pool, u32 first,
				    u32 end, u32 *index)
{
	if (first >= end)
		return -EBUSY;

	return xa_alloc(&pool->objects, index, NULL, XA_LIMIT(first, end - 1),
			GFP_NOIO);
}

static u32 hermon_pool_window_end(const struct hermon_pool *pool)
{
	return min(pool->range.end,
		   pool->range.reserved + READ_ONCE(pool->used) + HERMON_POOL_SLACK);
}

static int hermon_pool_take(struct hermon_pool *pool, u32 *number)
{
	const struct hermon_range *range = &pool->range;
	u32 index;
	int err;

	guard(mutex)(&pool->lock);
	err = hermon_pool_take_between(pool, pool->cursor, hermon_pool_window_end(pool), &index);
	if (err == -EBUSY) {
		pool->lap = (pool->lap + pool->index_mask + 1) & pool->lap_mask;
		pool->cursor = range->reserved;
		err = hermon_pool_take_between(pool, pool->cursor, range->end,
					       &index);
	}
	if (err)
		return -ENOMEM;

	pool->cursor = index + 1;
	pool->used++;
	*number = pool->lap | index;
	return 0;
}

static void hermon_pool_give_back(struct hermon_pool *pool, u32 index)
{
	guard(mutex)(&pool->lock);
	xa_erase(&pool->objects, index);
	pool->used--;
}

static void hermon_pool_put_tables(struct hermon_dev *dev, const struct hermon_pool *pool,
				   unsigned long tables, u32 index)
{
	unsigned int id;

	for_each_set_bit(id, &tables, HERMON_TABLES)
		hermon_icm_put(dev, id, index, 1, hermon_pool_window_end(pool));
}

/* Backs an index that was just taken, or else gives it back. */
static int hermon_pool_back(struct hermon_dev *dev, struct hermon_pool *pool,
			    u32 index)
{
	unsigned int id;

	for_each_set_bit(id, &pool->tables, HERMON_TABLES) {
		int err = hermon_icm_get(dev, id, index, 1);

		if (err) {
			hermon_pool_put_tables(dev, pool, pool->tables & (BIT(id) - 1), index);
			hermon_pool_give_back(pool, index);
			return err;
		}
	}
	return 0;
}

/**
 * hermon_pool_alloc() - take a number, with its contexts backed
 * @dev: the card
 * @id: the kind of object
 * @number: set to the number
 *
 * Context: Sleeps. Outside the gate.
 * Return: 0; -ENOMEM if numbers or memory have run out; or a command's errno.
 */
int hermon_pool_alloc(struct hermon_dev *dev, enum hermon_pool_id id,
		      u32 *number)
{
	struct hermon_pool *pool = &dev->pools[id];

	return hermon_pool_take(pool, number) ?:
	       hermon_pool_back(dev, pool, *number & pool->index_mask);
}

/* The same for a reserved number. Returns -EBUSY if it is taken. */
int hermon_pool_claim(struct hermon_dev *dev, enum hermon_pool_id id,
		      u32 number)
{
	struct hermon_pool *pool = &dev->pools[id];
	int err;

	mutex_lock(&pool->lock);
	err = xa_insert(&pool->objects, number, NULL, GFP_NOIO);
	pool->used += !err;
	mutex_unlock(&pool->lock);

	return err ?: hermon_pool_back(dev, pool, number);
}

/* The card must have let go of the object. */
void hermon_pool_free(struct hermon_dev *dev, enum hermon_pool_id id,
		      u32 number)
{
	struct hermon_pool *pool = &dev->pools[id];
	u32 index = number & pool->index_mask;

	hermon_pool_put_tables(dev, pool, pool->tables, index);
	hermon_pool_give_back(pool, index);
}

static bool hermon_pool_block_is_free(struct hermon_pool *pool, u32 first, u32 count)
{
	XA_STATE(state, &pool->objects, first);

	/* Unlike xa_find(), this sees an index that is only reserved. */
	guard(rcu)();
	return !xas_find(&state, first + count - 1);
}

static int hermon_pool_take_block(struct hermon_pool *pool, u32 count, u32 clear_bits,
				  u32 *first)
{
	guard(mutex)(&pool->lock);
	*first = ALIGN(pool->range.reserved, count);
	while (*first + count <= pool->range.end &&
	       ((*first & clear_bits) || !hermon_pool_block_is_free(pool, *first, count)))
		*first += count;
	if (*first + count > pool->range.end)
		return -ENOMEM;

	for (u32 i = 0; i < count; i++) {
		if (!xa_insert(&pool->objects, *first + i, NULL, GFP_NOIO))
			continue;
		while (i--)
			xa_erase(&pool->objects, *first + i);
		return -ENOMEM;
	}
	pool->used += count;
	return 0;
}

/**
 * hermon_pool_alloc_block() - take the lowest numbers that fit a pattern
 * @dev: the card
 * @id: the kind of object
 * @count: how many in a row; a power of two, to which they are aligned
 * @clear_bits: bits that the first must not have
 * @first: set to the first
 *
 * Return: as for hermon_pool_alloc().
 */
int hermon_pool_alloc_block(struct hermon_dev *dev, enum hermon_pool_id id, u32 count,
			    u32 clear_bits, u32 *first)
{
	struct hermon_pool *pool = &dev->pools[id];
	int err = hermon_pool_take_block(pool, count, clear_bits, first);

	for (u32 i = 0; i < count && !err; i++) {
		err = hermon_pool_back(dev, pool, *first + i);
		if (!err)
			continue;

		hermon_pool_free_block(dev, id, *first, i);
		while (++i < count)
			hermon_pool_give_back(pool, *first + i);
	}
	return err;
}

void hermon_pool_free_block(struct hermon_dev *dev, enum hermon_pool_id id, u32 first,
			    u32 count)
{
	while (count--)
		hermon_pool_free(dev, id, first + count);
}

/* The index is reserved already, so neither of these allocates or fails. */
void hermon_pool_publish(struct hermon_pool *pool, struct hermon_object *object,
			 work_func_t deliver)
{
	INIT_WORK(&object->deliver, deliver);

	guard(mutex)(&pool->lock);
	xa_store(&pool->objects, object->number & pool->index_mask, object, 0);
}

void hermon_pool_unpublish(struct hermon_pool *pool,
			   struct hermon_object *object)
{
	guard(mutex)(&pool->lock);
	xa_store(&pool->objects, object->number & pool->index_mask, NULL, 0);
}

/**
 * hermon_pool_find() - find a live object
 * @pool: its kind
 * @number: any value; all of its bits must match
 *
 * Context: An interrupt handler of this card. hermon_irq_retire() waits for
 * those, so the object lives until the handler returns.
 * Return: the object, or NULL.
 */
struct hermon_object *hermon_pool_find(struct hermon_pool *pool, u32 number)
{
	struct hermon_object *object;

	object = xa_load(&pool->objects, number & pool->index_mask);
	return object && object->number == number ? object : NULL;
}

/*
 * Has @event, an enum ib_event_type, delivered where its handler may sleep.
 * That takes no memory, so no event is lost; repeats may merge.
 */
void hermon_object_raise(struct hermon_object *object, unsigned int event)
{
	set_bit(event, &object->pending_events);
	queue_work(hermon_wq, &object->deliver);
}

/* Takes a pool that has not been set up too. */
void hermon_pool_raise_all(struct hermon_pool *pool, unsigned int event)
{
	struct hermon_object *object;
	unsigned long index;

	if (!READ_ONCE(pool->used))
		return;

	guard(mutex)(&pool->lock);
	xa_for_each(&pool->objects, index, object)
		hermon_object_raise(object, event);
}
