// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Command names
 *
 * What opcodes and statuses are called in messages, and mean as an errno.
 */

#include "hermon_cmd.h"

#define HERMON_OPCODE(name) { HERMON_OP_##name, #name }

static const struct {
	u16 opcode;
	const char *name;
} hermon_opcodes[] = {
	HERMON_OPCODE(QUERY_DEV_CAP),
	HERMON_OPCODE(QUERY_FW),
	HERMON_OPCODE(QUERY_ADAPTER),
	HERMON_OPCODE(INIT_HCA),
	HERMON_OPCODE(CLOSE_HCA),
	HERMON_OPCODE(INIT_PORT),
	HERMON_OPCODE(CLOSE_PORT),
	HERMON_OPCODE(QUERY_HCA),
	HERMON_OPCODE(SET_PORT),
	HERMON_OPCODE(SW2HW_MPT),
	HERMON_OPCODE(HW2SW_MPT),
	HERMON_OPCODE(MAP_EQ),
	HERMON_OPCODE(SW2HW_EQ),
	HERMON_OPCODE(HW2SW_EQ),
	HERMON_OPCODE(SW2HW_CQ),
	HERMON_OPCODE(HW2SW_CQ),
	HERMON_OPCODE(RST2INIT_QP),
	HERMON_OPCODE(INIT2RTR_QP),
	HERMON_OPCODE(RTR2RTS_QP),
	HERMON_OPCODE(RTS2RTS_QP),
	HERMON_OPCODE(SQERR2RTS_QP),
	HERMON_OPCODE(2ERR_QP),
	HERMON_OPCODE(RTS2SQD_QP),
	HERMON_OPCODE(SQD2RTS_QP),
	HERMON_OPCODE(2RST_QP),
	HERMON_OPCODE(QUERY_QP),
	HERMON_OPCODE(CONF_SPECIAL_QP),
	HERMON_OPCODE(MAD_IFC),
	HERMON_OPCODE(WRITE_MCG),
	HERMON_OPCODE(MGID_HASH),
	HERMON_OPCODE(MODIFY_CQ),
	HERMON_OPCODE(INIT2INIT_QP),
	HERMON_OPCODE(DIAG_RPRT),
	HERMON_OPCODE(NOP),
	HERMON_OPCODE(MOD_STAT_CFG),
	HERMON_OPCODE(SW2HW_SRQ),
	HERMON_OPCODE(HW2SW_SRQ),
	HERMON_OPCODE(QUERY_SRQ),
	HERMON_OPCODE(SQD2SQD_QP),
	HERMON_OPCODE(CONFIG_DEV),
	HERMON_OPCODE(ACCESS_REG),
	HERMON_OPCODE(ARM_SRQ),
	HERMON_OPCODE(QUERY_PORT),
	HERMON_OPCODE(SET_VLAN_FLTR),
	HERMON_OPCODE(SET_MCAST_FLTR),
	HERMON_OPCODE(DUMP_ETH_STATS),
	HERMON_OPCODE(SENSE_PORT),
	HERMON_OPCODE(QUERY_IF_STAT),
	HERMON_OPCODE(QUERY_FUNC),
	HERMON_OPCODE(GET_OP_REQ),
	HERMON_OPCODE(SET_NODE),
	HERMON_OPCODE(FLOW_ATTACH),
	HERMON_OPCODE(FLOW_DETACH),
	HERMON_OPCODE(MAD_DEMUX),
	HERMON_OPCODE(RUN_FW),
	HERMON_OPCODE(UNMAP_ICM),
	HERMON_OPCODE(MAP_ICM),
	HERMON_OPCODE(UNMAP_ICM_AUX),
	HERMON_OPCODE(MAP_ICM_AUX),
	HERMON_OPCODE(SET_ICM_SIZE),
	HERMON_OPCODE(UNMAP_FA),
	HERMON_OPCODE(MAP_FA),
};

struct hermon_status_info {
	u8 status;
	int err;
	const char *name;
};

static const struct hermon_status_info hermon_statuses[] = {
	{ HERMON_STATUS_INTERNAL, -EIO, "internal error" },
	{ HERMON_STATUS_BAD_OPCODE, -EOPNOTSUPP, "unsupported command" },
	{ HERMON_STATUS_BAD_PARAMETER, -EINVAL, "bad parameter" },
	{ HERMON_STATUS_BAD_SYSTEM_STATE, -ENXIO, "bad system state" },
	{ HERMON_STATUS_RESERVED_OBJECT, -EBADF, "reserved or unknown object" },
	{ HERMON_STATUS_BUSY, -EAGAIN, "object busy" },
	{ HERMON_STATUS_OVER_LIMIT, -ENOMEM, "over the card's limit" },
	{ HERMON_STATUS_BAD_OWNER, -EBADF, "wrong state or owner" },
	{ HERMON_STATUS_BAD_INDEX, -EBADF, "index out of range" },
	{ HERMON_STATUS_BAD_FLASH, -EIO, "corrupt firmware image" },
	{ HERMON_STATUS_BAD_ICM, -ENOMEM, "context memory is not mapped" },
	{ HERMON_STATUS_BAD_QP_STATE, -EINVAL, "QP is in another state" },
	{ HERMON_STATUS_BAD_SEGMENT, -EFAULT, "bad address or size" },
	{ HERMON_STATUS_WINDOWS_BOUND, -EBUSY, "region has windows bound" },
	{ HERMON_STATUS_MAD_DROPPED, -EBADMSG, "MAD dropped" },
	{ HERMON_STATUS_BAD_SIZE, -ENOSPC, "does not fit" },
	{ HERMON_STATUS_NOT_PRIMARY, -EACCES, "not the primary PCI function" },
};

static const struct hermon_status_info *hermon_status_info(u8 status)
{
	static const struct hermon_status_info unknown = {
		.err = -EIO,
		.name = "unknown status",
	};

	for (int i = 0; i < ARRAY_SIZE(hermon_statuses); i++)
		if (hermon_statuses[i].status == status)
			return &hermon_statuses[i];
	return &unknown;
}

const char *hermon_status_name(u8 status)
{
	return hermon_status_info(status)->name;
}

int hermon_status_errno(u8 status)
{
	return hermon_status_info(status)->err;
}

const char *hermon_opcode_name(enum hermon_opcode opcode)
{
	for (int i = 0; i < ARRAY_SIZE(hermon_opcodes); i++)
		if (hermon_opcodes[i].opcode == opcode)
			return hermon_opcodes[i].name;
	return "an unnamed command";
}
