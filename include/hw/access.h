/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* ACCESS_REG: firmware's management registers. */
#ifndef HERMON_HW_ACCESS_H
#define HERMON_HW_ACCESS_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/types.h>

/* Each part of a request starts with its type, and its length in words. */
#define HERMON_ACCESS_PART(type, bytes)	((type) << 11 | (bytes) / 4)
#define HERMON_ACCESS_OPERATION		1
#define HERMON_ACCESS_CONTENT		6

#define HERMON_ACCESS_STATUS		GENMASK(6, 0)
#define HERMON_ACCESS_BUSY		1
#define HERMON_ACCESS_QUERY		1
#define HERMON_ACCESS_CLASS_REGISTER	1

struct hermon_access_operation {
	__be16 part;
	u8 status;
	u8 reserved_03;
	__be16 register_id;
	u8 method;
	u8 class;
	u8 reserved_08[8];
};

#define HERMON_REGISTER_TEMPERATURE	0x900a

struct hermon_access_temperature {
	__be16 part;
	u8 reserved_02[2];
	__be32 sensor;
	u8 reserved_08[2];
	__be16 eighths; /* of a degree Celsius, with a sign */
	u8 reserved_0c[24];
};

static_assert(sizeof(struct hermon_access_temperature) == 4 + 0x20);

#endif
