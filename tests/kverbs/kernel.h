/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* For the cases that run in the kernel alone. */
#ifndef KERNEL_H
#define KERNEL_H

#include "common/work.h"

extern const struct test_case consumer_cases[], fastreg_cases[], inline_cases[],
	kernel_shortage_cases[], masked_cases[], resize_cases[], restart_cases[];

int dealloc_pd(void *pd);
/* As the core makes a PD's global key, but with any rights. NULL sets errno. */
struct ib_mr *get_dma_region(struct ib_pd *pd, int access);
int dereg_dma_region(void *object);
/* The key of such a region, which lasts until the case ends. */
u32 create_dma_key(struct ib_pd *pd, int access);

/* For requests that struct work cannot describe. */
struct ib_wc execute_wr(struct end *end, struct ib_send_wr *wr);

/* As inline data asks */
void send_from_kernel_addresses(struct end *end);

#endif
