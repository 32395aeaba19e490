// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "kernel.h"

const struct suite suites[] =
	COMMON_SUITES_AND(SUITE(consumer),
			  SUITE(fastreg),
			  SUITE(inline),
			  SUITE(kernel_shortage),
			  SUITE(masked),
			  SUITE(resize),
			  SUITE(restart));
