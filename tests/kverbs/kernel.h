/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* For the cases that run in the kernel alone. */
#ifndef KERNEL_H
#define KERNEL_H

#include "common/work.h"

extern const struct test_case consumer_cases[], fastreg_cases[],
	masked_cases[], resize_cases[], restart_cases[];

/* For requests that struct work cannot describe. */
struct ib_wc execute_wr(struct end *end, struct ib_send_wr *wr);

#endif
