/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Event queue entries. */
#ifndef HERMON_HW_EQE_H
#define HERMON_HW_EQE_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/types.h>

enum hermon_event_type {
	HERMON_EVENT_COMPLETION		= 0x00,
	HERMON_EVENT_PATH_MIGRATED	= 0x01,
	HERMON_EVENT_ESTABLISHED	= 0x02,
	HERMON_EVENT_SQ_DRAINED		= 0x03,
	HERMON_EVENT_CQ_ERROR		= 0x04,
	HERMON_EVENT_WQ_FATAL		= 0x05,
	HERMON_EVENT_QPC_FATAL		= 0x06,
	HERMON_EVENT_MIGRATION_FAILED	= 0x07,
	HERMON_EVENT_CARD_FATAL		= 0x08,
	HERMON_EVENT_PORT_STATE		= 0x09,
	HERMON_EVENT_COMMAND		= 0x0a,
	HERMON_EVENT_FEXCH		= 0x0b,
	HERMON_EVENT_ECC		= 0x0e,
	HERMON_EVENT_EQ_OVERFLOW	= 0x0f,
	HERMON_EVENT_INVALID_REQUEST	= 0x10,
	HERMON_EVENT_ACCESS_VIOLATION	= 0x11,
	HERMON_EVENT_SRQ_FATAL		= 0x12,
	HERMON_EVENT_LAST_WQE		= 0x13,
	HERMON_EVENT_SRQ_LIMIT		= 0x14,
	HERMON_EVENT_GPIO		= 0x15,
	HERMON_EVENT_SPOOF		= 0x16,
	HERMON_EVENT_FW_REQUEST		= 0x1a,
	HERMON_EVENT_TEMPERATURE	= 0x1b,
	HERMON_EVENT_MANAGEMENT		= 0x1d,
	HERMON_EVENT_CABLE		= 0x3e,
	HERMON_EVENT_TYPES		= 64,
};

/* Subtypes */
#define HERMON_PORT_DOWN		0x01
#define HERMON_PORT_ACTIVE		0x04
#define HERMON_MANAGEMENT_GUIDS		0x14
#define HERMON_MANAGEMENT_PORT_INFO	0x15
#define HERMON_MANAGEMENT_PKEYS		0x16
#define HERMON_MANAGEMENT_SL_TO_VL	0x17
#define HERMON_CABLE_BAD		0x01

/* hermon_eqe.management.changes */
#define HERMON_CHANGED_GID_PREFIX	BIT(1)
#define HERMON_CHANGED_LID		BIT(2)
#define HERMON_CHANGED_REREGISTER	BIT(3)

#define HERMON_EQE_PORT			GENMASK(31, 28)
#define HERMON_CQ_ERROR_OVERRUN		1
#define HERMON_EQE_ODD_LAP		BIT(7)

/* A wide entry is twice this size, and this is its second half. */
struct hermon_eqe {
	u8 reserved_00;
	u8 type;
	u8 reserved_02;
	u8 subtype;
	union {
		__be32 words[6];
		struct {
			__be32 number;
			u8 reserved[7];
			u8 syndrome;
		} object;
		struct {
			__be16 reserved_04;
			__be16 token;
			u8 reserved_08[7];
			u8 status;
			__be32 result_high;
			__be32 result_low;
		} command;
		struct {
			__be32 reserved[2];
			__be32 port;
		} link;
		/* Cable events name their port in the same place. */
		struct {
			u8 reserved_04[3];
			u8 port;
			__be32 reserved_08;
			__be32 changes;
		} management;
		struct {
			__be16 celsius;
			__be16 limit_celsius;
		} temperature;
	};
	u8 reserved_1c[3];
	u8 owner;
};

static_assert(sizeof(struct hermon_eqe) == 32);

#endif
