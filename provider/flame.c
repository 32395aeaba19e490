// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Who writes to which BlueFlame register. QPs take turns at the lower half of
 * the page, under each register's lock. Each of the upper half can belong to one
 * thread domain.
 */
#include <sys/mman.h>

#include "provider.h"

#define FLAME_PAGE 1

/* A card without BlueFlame, or a host that cannot map it, leaves the doorbell. */
int hermon_flames_open(struct hermon_context *context, u32 register_bytes)
{
	u32 count;

	if (register_bytes < 2 * HERMON_CHUNK_BYTES)
		return 0;
	context->flame_page = hermon_map_page(context, FLAME_PAGE, PROT_WRITE);
	if (!context->flame_page)
		return 0;

	count = min_t(u32, HERMON_PAGE_BYTES / register_bytes, HERMON_FLAMES);
	context->flames = aligned_alloc(HERMON_CACHE_LINE, count * sizeof(*context->flames));
	if (!context->flames)
		return ENOMEM;

	for (u32 i = 0; i < count; i++)
		context->flames[i] = (struct hermon_flame){
			.half = (uintptr_t)context->flame_page + i * register_bytes,
			.half_bytes = register_bytes / 2,
		};
	context->flame_count = count;
	return 0;
}

void hermon_flames_close(struct hermon_context *context)
{
	free(context->flames);
	if (context->flame_page)
		munmap(context->flame_page, context->page_bytes);
}

static u32 shared_count(const struct hermon_context *context)
{
	return (context->flame_count + 1) / 2;
}

/* NULL if there is no BlueFlame */
struct hermon_flame *hermon_flame_share(struct hermon_context *context)
{
	u32 turn;

	if (!context->flame_count)
		return NULL;

	pthread_mutex_lock(&context->mutex);
	turn = context->next_flame++;
	pthread_mutex_unlock(&context->mutex);
	return &context->flames[turn % shared_count(context)];
}

/* A register for the caller alone, while they last, and else a shared one */
struct hermon_flame *hermon_flame_claim(struct hermon_context *context)
{
	struct hermon_flame *flame = NULL;

	pthread_mutex_lock(&context->mutex);
	for (u32 i = shared_count(context); i < context->flame_count && !flame; i++) {
		if (!context->flames[i].exclusive) {
			flame = &context->flames[i];
			flame->exclusive = true;
		}
	}
	pthread_mutex_unlock(&context->mutex);
	return flame ?: hermon_flame_share(context);
}

void hermon_flame_release(struct hermon_context *context, struct hermon_flame *flame)
{
	pthread_mutex_lock(&context->mutex);
	if (flame && flame->exclusive)
		flame->exclusive = false;
	pthread_mutex_unlock(&context->mutex);
}
