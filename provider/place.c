// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The tables in which polling finds a queue by its number. The driver can give a
 * number out again before its last owner has purged its completions. Then the new
 * owner waits for that one alone: no lock is held over a call to the driver.
 */
#include <sys/mman.h>

#include "provider.h"

static size_t table_bytes(const struct hermon_context *context)
{
	return (context->number_mask + 1UL) * sizeof(struct hermon_place);
}

/* Only the pages that hold a queue's place ever take memory. */
int hermon_places_open(struct hermon_context *context, u32 numbers)
{
	void *tables;

	context->number_mask = numbers - 1;
	tables = mmap(NULL, 2 * table_bytes(context), PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (tables == MAP_FAILED)
		return errno;

	madvise(tables, 2 * table_bytes(context), MADV_NOHUGEPAGE);
	context->qps = tables;
	context->xrc_srqs = tables + table_bytes(context);
	return 0;
}

void hermon_places_close(struct hermon_context *context)
{
	if (context->qps)
		munmap(context->qps, 2 * table_bytes(context));
}

void hermon_place_take(struct hermon_context *context, struct hermon_place *place, void *queue)
{
	pthread_mutex_lock(&context->mutex);
	while (place->leaving)
		pthread_cond_wait(&context->place_settled, &context->mutex);
	place->queue = queue;
	pthread_mutex_unlock(&context->mutex);
}

/* Before the driver is asked to destroy the queue */
void hermon_place_begin_leaving(struct hermon_context *context, struct hermon_place *place)
{
	pthread_mutex_lock(&context->mutex);
	place->leaving = true;
	pthread_mutex_unlock(&context->mutex);
}

/* Once its completions are gone, or the driver has refused */
void hermon_place_end_leaving(struct hermon_context *context, struct hermon_place *place,
			      bool gone)
{
	pthread_mutex_lock(&context->mutex);
	if (gone)
		place->queue = NULL;
	place->leaving = false;
	pthread_cond_broadcast(&context->place_settled);
	pthread_mutex_unlock(&context->mutex);
}
