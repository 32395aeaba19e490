// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "kernel_steps.h"

const struct suite suites[] = {
	SUITE(queue),
	SUITE(transition),
	SUITE(memory),
	SUITE(offload),
	SUITE(port),
	SUITE(post),
	{}
};
