/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The steps that only a kernel consumer can take. */
#ifndef KERNEL_STEPS_H
#define KERNEL_STEPS_H

#include "both/steps.h"
#include "kernel.h"

extern const struct test_case memory_cases[], offload_cases[], port_cases[],
	post_cases[];

#endif
