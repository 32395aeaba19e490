/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* For the cases that run in user space alone. */
#ifndef USER_H
#define USER_H

#include "common/work.h"

#define FULL_ACCESS (IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS)

extern const struct test_case abi_cases[], count_cases[], fault_cases[],
	flow_shortage_cases[], halt_cases[], inline_cases[], intruder_cases[],
	junk_cases[], length_cases[], link_cases[], mixed_cases[], region_cases[],
	timestamp_cases[], user_shortage_cases[], window_cases[], xrc_cases[];
extern const struct test_case batch_cases[], domain_cases[], frame_cases[],
	growth_cases[], ring_cases[];
extern const struct test_case dmabuf_cases[], dmabuf_shortage_cases[];

/* Page-aligned anonymous memory, unmapped when the case ends. */
void *map_memory(size_t size, int extra_flags);
struct ibv_pd *create_pd(struct card *card);
/* From now on, work requests reach @buffer through the new region. */
struct ibv_mr *register_part(struct ibv_pd *pd, struct buffer *buffer,
			     struct layout part, u64 iova, unsigned int access);
struct ibv_mr *register_whole(struct ibv_pd *pd, struct buffer *buffer,
			      unsigned int access);

/* From domain.c. @td may be NULL. */
struct ibv_td *create_td(struct card *card);
struct ibv_pd *create_parent(struct card *card, struct ibv_td *td);
/* From dmabuf.c: a dma-buf's descriptor, and the same memory in this process */
int create_dmabuf(size_t size, void **memory);

/* From style.c. New QPs have the ibv_wr_*() calls; new CQs are in the card's parent domain. */
void set_extended_qps(void);
void set_cqs_in_domain(void);
void style_card(struct card *card);
struct ibv_cq *styled_cq(struct card *card, struct ibv_cq_init_attr_ex init);
struct ibv_qp *styled_qp(struct card *card, struct ibv_qp_init_attr *init);

/* One of the stock provider's own functions, from <infiniband/mlx4dv.h> */
#define PROVIDER(function) ((typeof(&(function)))provider_function(#function))
void *provider_function(const char *name);
/* Only the provider knows the card's number for a CQ. */
u32 cq_number(struct ibv_cq *cq);

/* This reaches the model of card B from outside, so it needs the lab. */
long model_counter(const char *name);

#endif
