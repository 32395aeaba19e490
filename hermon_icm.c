// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: ICM
 *
 * The card keeps its contexts in tables in a virtual space, ICM, and the host
 * backs the parts in use, a chunk at a time. An idle chunk stays while the next
 * objects may fall in it, and so does one more. So objects that come and go cost
 * no commands.
 *
 * Using a chunk that is there takes only the array's spinlock, and never waits
 * for another chunk's command.
 */

#include "hermon.h"

#define HERMON_ICM_CHUNK_LOG2		max(16, PAGE_SHIFT)

/* A region can take many entries at once. */
#define HERMON_MTT_CHUNK_BYTES_LOG2	max(18, PAGE_SHIFT)

/* More than any card asks for: a map of 512 GiB would need it. */
#define HERMON_MAX_AUX_PAGES		(SZ_1G / HERMON_PAGE_BYTES)

#define HERMON_CHUNK_IDLE		XA_MARK_0

static u32 hermon_chunk_of(const struct hermon_table *table, u32 entry)
{
	return entry >> (table->chunk_log2 - table->plan->entry_log2);
}

static u64 hermon_chunk_address(const struct hermon_table *table, u32 index)
{
	return table->plan->base + ((u64)index << table->chunk_log2);
}

static int hermon_chunk_offer(struct hermon_dev *dev, struct hermon_table *table,
			      struct hermon_chunk *chunk)
{
	return hermon_loan_offer(dev, &chunk->loan, HERMON_OP_MAP_ICM,
				 hermon_chunk_address(table, chunk->index));
}

/* Inside the gate, for a chunk that has left the array */
static void hermon_chunk_free(struct hermon_dev *dev, struct hermon_table *table,
			      struct hermon_chunk *chunk)
{
	hermon_loan_end(dev, &chunk->loan, HERMON_OP_UNMAP_ICM,
			hermon_chunk_address(table, chunk->index));
	kfree(chunk);
}

static void hermon_chunk_destroy(struct hermon_dev *dev, struct hermon_table *table,
				 struct hermon_chunk *chunk)
{
	xa_erase(&table->chunks, chunk->index);
	hermon_chunk_free(dev, table, chunk);
}

static int hermon_chunk_create(struct hermon_dev *dev,
			       struct hermon_table *table, u32 index)
{
	size_t bytes = min(table->plan->bytes, BIT_ULL(table->chunk_log2));
	struct hermon_chunk *chunk;
	int err;

	chunk = kzalloc(sizeof(*chunk), GFP_KERNEL);
	if (!chunk)
		return -ENOMEM;
	chunk->index = index;
	chunk->users = 1;

	err = xa_reserve(&table->chunks, index, GFP_KERNEL) ?:
	      hermon_loan_alloc(dev, &chunk->loan, bytes);

	guard(hermon_gate)(dev);
	err = err ?: hermon_chunk_offer(dev, table, chunk);
	if (err)
		hermon_chunk_destroy(dev, table, chunk);
	else
		xa_store(&table->chunks, index, chunk, 0);
	return err;
}

static bool hermon_chunk_try_get(struct hermon_table *table, u32 index)
{
	struct hermon_chunk *chunk;

	guard(spinlock)(&table->chunks.xa_lock);
	chunk = xa_load(&table->chunks, index);
	if (chunk && !chunk->users++)
		__xa_clear_mark(&table->chunks, index, HERMON_CHUNK_IDLE);
	return chunk;
}

static int hermon_chunk_get(struct hermon_dev *dev, struct hermon_table *table,
			    u32 index)
{
	if (hermon_chunk_try_get(table, index))
		return 0;

	guard(mutex)(&table->lock);
	return hermon_chunk_try_get(table, index) ? 0 : hermon_chunk_create(dev, table, index);
}

static void hermon_chunk_put(struct hermon_table *table, u32 index)
{
	struct hermon_chunk *chunk;

	guard(spinlock)(&table->chunks.xa_lock);
	chunk = xa_load(&table->chunks, index);
	if (!--chunk->users)
		__xa_set_mark(&table->chunks, index, HERMON_CHUNK_IDLE);
}

/* The second idle chunk of those wholly past the first @wanted entries, or NULL */
static struct hermon_chunk *hermon_table_surplus(struct hermon_table *table, u32 wanted)
{
	unsigned long index = wanted ? hermon_chunk_of(table, wanted - 1) + 1 : 0;

	if (!xa_marked(&table->chunks, HERMON_CHUNK_IDLE) ||
	    !xa_find(&table->chunks, &index, ULONG_MAX, HERMON_CHUNK_IDLE))
		return NULL;
	return xa_find_after(&table->chunks, &index, ULONG_MAX, HERMON_CHUNK_IDLE);
}

static void hermon_table_shed_one(struct hermon_dev *dev, struct hermon_table *table, u32 wanted)
{
	struct hermon_chunk *chunk;

	guard(mutex)(&table->lock);
	guard(hermon_gate)(dev);
	scoped_guard(spinlock, &table->chunks.xa_lock) {
		chunk = hermon_table_surplus(table, wanted);
		if (chunk)
			__xa_erase(&table->chunks, chunk->index);
	}
	if (chunk)
		hermon_chunk_free(dev, table, chunk);
}

static void hermon_table_put(struct hermon_dev *dev, struct hermon_table *table, u32 start,
			     u32 end, u32 wanted)
{
	for (u32 index = start; index < end; index++)
		hermon_chunk_put(table, index);
	while (hermon_table_surplus(table, wanted))
		hermon_table_shed_one(dev, table, wanted);
}

/**
 * hermon_icm_get() - back entries of a table until hermon_icm_put()
 * @dev: the card
 * @id: the table
 * @first: the first entry
 * @count: how many; at least one
 *
 * Context: Sleeps.
 * Return: 0, or an errno with nothing held.
 */
int hermon_icm_get(struct hermon_dev *dev, enum hermon_table_id id, u32 first,
		   u32 count)
{
	struct hermon_table *table = &dev->tables[id];
	u32 last = hermon_chunk_of(table, first + count - 1);
	u32 start = hermon_chunk_of(table, first);

	might_lock(&table->lock);
	for (u32 index = start; index <= last; index++) {
		int err = hermon_chunk_get(dev, table, index);

		if (err) {
			hermon_table_put(dev, table, start, index, first);
			return err;
		}
	}
	return 0;
}

/* The table's first @wanted entries are those that its next objects will get. */
void hermon_icm_put(struct hermon_dev *dev, enum hermon_table_id id, u32 first,
		    u32 count, u32 wanted)
{
	struct hermon_table *table = &dev->tables[id];

	might_lock(&table->lock);
	hermon_table_put(dev, table, hermon_chunk_of(table, first),
			 hermon_chunk_of(table, first + count - 1) + 1, wanted);
}

/* An entry that the caller holds. Its neighbours follow, to the page's end. */
void *hermon_icm_entry(struct hermon_dev *dev, enum hermon_table_id id,
		       u32 index)
{
	struct hermon_table *table = &dev->tables[id];
	u64 offset = (u64)index << table->plan->entry_log2;
	struct hermon_chunk *chunk;

	chunk = xa_load(&table->chunks, hermon_chunk_of(table, index));
	return hermon_area_at(&chunk->loan.area,
			      offset & (BIT(table->chunk_log2) - 1));
}

void hermon_icm_init_tables(struct hermon_dev *dev)
{
	for (int id = 0; id < HERMON_TABLES; id++) {
		struct hermon_table *table = &dev->tables[id];

		mutex_init(&table->lock);
		xa_init(&table->chunks);
		table->plan = &dev->profile.tables[id];
		table->chunk_log2 = id == HERMON_TABLE_MTT ?
					    HERMON_MTT_CHUNK_BYTES_LOG2 :
					    HERMON_ICM_CHUNK_LOG2;
	}
}

/* Sets @aux_bytes to what the card needs for its own translation of ICM. */
static int hermon_icm_set_size(struct hermon_dev *dev, size_t *aux_bytes)
{
	struct hermon_cmd set_size = {
		.opcode = HERMON_OP_SET_ICM_SIZE,
		.immediate = dev->profile.icm_bytes,
	};
	int err;

	err = hermon_cmd_run(dev, &set_size);
	if (err)
		return err;

	if (set_size.result > HERMON_MAX_AUX_PAGES) {
		hermon_err(dev, "firmware asks for %llu auxiliary pages\n",
			   set_size.result);
		return -ENODEV;
	}
	*aux_bytes = set_size.result << HERMON_PAGE_LOG2;
	return 0;
}

void hermon_icm_stop(struct hermon_dev *dev)
{
	for (int id = 0; id < HERMON_TABLES; id++) {
		struct hermon_table *table = &dev->tables[id];
		struct hermon_chunk *chunk;
		unsigned long index;

		xa_for_each(&table->chunks, index, chunk) {
			guard(hermon_gate)(dev);
			hermon_chunk_destroy(dev, table, chunk);
		}
	}
	hermon_loan_end(dev, &dev->aux_area, HERMON_OP_UNMAP_ICM_AUX, 0);
}

int hermon_icm_start(struct hermon_dev *dev)
{
	size_t aux_bytes;
	int err;

	hermon_icm_init_tables(dev);
	err = hermon_icm_set_size(dev, &aux_bytes) ?:
	      hermon_loan_alloc(dev, &dev->aux_area, aux_bytes) ?:
	      hermon_loan_offer(dev, &dev->aux_area, HERMON_OP_MAP_ICM_AUX, 0);
	for (int id = 0; id < HERMON_TABLES && !err; id++)
		err = hermon_icm_get(dev, id, 0, dev->profile.tables[id].fixed);

	if (err)
		hermon_icm_stop(dev);
	return err;
}

/* Lends again the chunks that hold fixed entries, or else all the others. */
static int hermon_icm_renew(struct hermon_dev *dev, bool fixed)
{
	for (int id = 0; id < HERMON_TABLES; id++) {
		struct hermon_table *table = &dev->tables[id];
		u32 last_fixed = hermon_chunk_of(table, table->plan->fixed - 1);
		struct hermon_chunk *chunk;
		unsigned long index;
		int err;

		xa_for_each(&table->chunks, index, chunk) {
			if (fixed ? index > last_fixed : index <= last_fixed)
				continue;

			hermon_loan_renew(&chunk->loan);
			err = hermon_chunk_offer(dev, table, chunk);
			if (err)
				return err;
		}
	}
	return 0;
}

int hermon_icm_restart(struct hermon_dev *dev)
{
	size_t aux_bytes;
	int err;

	err = hermon_icm_set_size(dev, &aux_bytes);
	if (err)
		return err;
	if (aux_bytes != dev->aux_area.area.bytes)
		return HERMON_FIRMWARE_CHANGED;

	hermon_loan_renew(&dev->aux_area);
	return hermon_loan_offer(dev, &dev->aux_area, HERMON_OP_MAP_ICM_AUX, 0) ?:
	       hermon_icm_renew(dev, true);
}

/* After INIT_HCA, as when they were first lent */
int hermon_icm_restore(struct hermon_dev *dev)
{
	return hermon_icm_renew(dev, false);
}
