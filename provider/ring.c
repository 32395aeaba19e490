// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory that the card reaches: blocks for rings, and pages of doorbell records. */
#include <sys/mman.h>

#include "ring.h"

/* Whole pages of its own, so that keeping them from a child takes nothing else from it */
static void *map_pages(size_t bytes)
{
	void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (start == MAP_FAILED)
		return NULL;
	if (!ibv_dontfork_range(start, bytes))
		return start;
	munmap(start, bytes);
	return NULL;
}

static void unmap_pages(void *start, size_t bytes)
{
	ibv_dofork_range(start, bytes);
	munmap(start, bytes);
}

static u64 resource_type(const struct hermon_block *block)
{
	return (u64)RDMA_DRIVER_MLX4 << 32 | block->resource;
}

/* The block keeps @pd, which may be NULL, from being deallocated. */
int hermon_block_alloc(struct hermon_context *context, struct hermon_block *block,
		       struct ibv_pd *pd, enum hermon_resource resource, size_t bytes)
{
	const struct ibv_parent_domain_init_attr *parent = pd ? &to_pd(pd)->parent : NULL;
	void *start = IBV_ALLOCATOR_USE_DEFAULT;

	*block = (struct hermon_block){
		.bytes = align(bytes, context->page_bytes),
		.pd = parent && parent->pd ? pd : NULL,
		.resource = resource,
	};
	if (parent && parent->alloc)
		start = parent->alloc(pd, parent->pd_context, block->bytes, context->page_bytes,
				      resource_type(block));

	block->borrowed = start != IBV_ALLOCATOR_USE_DEFAULT;
	block->start = block->borrowed ? start : map_pages(block->bytes);
	if (!block->start)
		return ENOMEM;

	if (block->pd)
		to_pd(pd)->users++;
	return 0;
}

void *hermon_carve(struct hermon_block *block, size_t bytes)
{
	void *piece = block->start + block->carved;

	block->carved += bytes;
	assert(block->carved <= block->bytes);
	return piece;
}

/* Takes a block that was never allocated, too. */
void hermon_block_free(struct hermon_block *block)
{
	struct hermon_pd *pd;

	if (!block->start)
		return;
	if (!block->borrowed)
		unmap_pages(block->start, block->bytes);
	if (!block->pd)
		return;

	pd = to_pd(block->pd);
	if (block->borrowed)
		pd->parent.free(block->pd, pd->parent.pd_context, block->start,
				resource_type(block));
	pd->users--;
}

static void push(union hermon_record **list, union hermon_record *record)
{
	record->next = *list;
	*list = record;
}

/* A page's first record links it to the others, until the context closes. */
static void add_record_page(struct hermon_context *context)
{
	union hermon_record *page = map_pages(context->page_bytes);

	if (!page)
		return;

	push(&context->record_pages, page);
	for (size_t i = 1; i < context->page_bytes / sizeof(*page); i++)
		push(&context->free_records, &page[i]);
}

int hermon_record_alloc(struct hermon_context *context, union hermon_record **record)
{
	pthread_mutex_lock(&context->mutex);
	if (!context->free_records)
		add_record_page(context);
	*record = context->free_records;
	if (*record) {
		context->free_records = (*record)->next;
		memset(*record, 0, sizeof(**record));
	}
	pthread_mutex_unlock(&context->mutex);
	return *record ? 0 : ENOMEM;
}

/* Takes NULL too. */
void hermon_record_free(struct hermon_context *context, union hermon_record *record)
{
	if (!record)
		return;

	pthread_mutex_lock(&context->mutex);
	push(&context->free_records, record);
	pthread_mutex_unlock(&context->mutex);
}

void hermon_records_close(struct hermon_context *context)
{
	while (context->record_pages) {
		union hermon_record *page = context->record_pages;

		context->record_pages = page->next;
		unmap_pages(page, context->page_bytes);
	}
}
