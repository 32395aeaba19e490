// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "../both/steps.h"
#include "user.h"

extern const struct test_case extra_cases[];

const struct suite suites[] = {
	SUITE(queue),
	SUITE(transition),
	SUITE(region),
	SUITE(extra),
	{}
};
