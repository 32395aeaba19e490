// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "user.h"

const struct suite suites[] =
	COMMON_SUITES_AND(SUITE(abi),
			  SUITE(batch),
			  SUITE(count),
			  SUITE(dmabuf),
			  SUITE(dmabuf_shortage),
			  SUITE(domain),
			  SUITE(fault),
			  SUITE(flow_shortage),
			  SUITE(frame),
			  SUITE(growth),
			  SUITE(halt),
			  SUITE(inline),
			  SUITE(intruder),
			  SUITE(junk),
			  SUITE(length),
			  SUITE(link),
			  SUITE(mixed),
			  SUITE(region),
			  SUITE(ring),
			  SUITE(timestamp),
			  SUITE(user_shortage),
			  SUITE(window),
			  SUITE(xrc));
