// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Parameters
 *
 * The sizes of the card's tables and event queues, as devlink parameters. They
 * take effect at the next "devlink dev reload".
 */

#include <linux/sizes.h>

#include "hermon_function.h"

/* A parameter of ours has its size's id, counted on from the generic ones. */
#define HERMON_PARAM_BASE (DEVLINK_PARAM_GENERIC_ID_MAX + 1)

static const struct {
	u32 least;
	u32 most;
} hermon_size_bounds[HERMON_SIZES] = {
	[HERMON_SIZE_QPS] = { SZ_1K, SZ_4M },
	[HERMON_SIZE_SRQS] = { SZ_256, SZ_4M },
	[HERMON_SIZE_CQS] = { SZ_256, SZ_2M },
	[HERMON_SIZE_MRS] = { SZ_1K, SZ_16M },
	[HERMON_SIZE_MTTS] = { SZ_64K, SZ_2G },
	[HERMON_SIZE_GROUPS] = { SZ_256, SZ_1M },
	[HERMON_SIZE_RULES] = { SZ_256, SZ_1M },
	[HERMON_SIZE_COMPLETION_EQ] = { SZ_256, SZ_2M },
	[HERMON_SIZE_ASYNC_EQ] = { SZ_512, SZ_2M },
};

static int hermon_param_check(struct devlink *devlink, u32 id,
			      hermon_param_value value,
			      struct netlink_ext_ack *extack);

#define HERMON_PARAM(size, name)                                              \
	DEVLINK_PARAM_DRIVER(HERMON_PARAM_BASE + (size), name,                \
			     DEVLINK_PARAM_TYPE_U32,                          \
			     BIT(DEVLINK_PARAM_CMODE_DRIVERINIT), NULL, NULL, \
			     hermon_param_check)

/* In the order of enum hermon_size_id */
static const struct devlink_param hermon_params[HERMON_SIZES] = {
	HERMON_PARAM(HERMON_SIZE_QPS, "qp_table_size"),
	HERMON_PARAM(HERMON_SIZE_SRQS, "srq_table_size"),
	HERMON_PARAM(HERMON_SIZE_CQS, "cq_table_size"),
	HERMON_PARAM(HERMON_SIZE_MRS, "mr_table_size"),
	HERMON_PARAM(HERMON_SIZE_MTTS, "mtt_table_size"),
	HERMON_PARAM(HERMON_SIZE_GROUPS, "mcast_table_size"),
	HERMON_PARAM(HERMON_SIZE_RULES, "flow_table_size"),
	DEVLINK_PARAM_GENERIC(IO_EQ_SIZE, BIT(DEVLINK_PARAM_CMODE_DRIVERINIT),
			      NULL, NULL, hermon_param_check),
	DEVLINK_PARAM_GENERIC(EVENT_EQ_SIZE, BIT(DEVLINK_PARAM_CMODE_DRIVERINIT),
			      NULL, NULL, hermon_param_check),
};

static int hermon_param_check(struct devlink *devlink, u32 id,
			      hermon_param_value value,
			      struct netlink_ext_ack *extack)
{
	u32 least, most, wanted = hermon_param_u32(value);
	int size = 0;

	while (hermon_params[size].id != id)
		size++;

	if (size == HERMON_SIZE_RULES && !wanted)
		return 0;

	least = hermon_size_bounds[size].least;
	most = hermon_size_bounds[size].most;
	if (is_power_of_2(wanted) && wanted >= least && wanted <= most)
		return 0;

	NL_SET_ERR_MSG_FMT_MOD(extack, "must be a power of two from %u to %u", least,
			       most);
	return -EINVAL;
}

int hermon_devlink_add_params(struct devlink *devlink)
{
	u32 sizes[HERMON_SIZES];
	int err;

	err = devl_params_register(devlink, hermon_params, HERMON_SIZES);
	if (err)
		return err;

	hermon_profile_defaults(sizes);
	for (int size = 0; size < HERMON_SIZES; size++) {
		union devlink_param_value value = { .vu32 = sizes[size] };

		devl_param_driverinit_value_set(devlink, hermon_params[size].id, value);
	}
	return 0;
}

void hermon_devlink_remove_params(struct devlink *devlink)
{
	devl_params_unregister(devlink, hermon_params, HERMON_SIZES);
}

void hermon_devlink_read_sizes(struct devlink *devlink, u32 sizes[HERMON_SIZES])
{
	for (int size = 0; size < HERMON_SIZES; size++) {
		union devlink_param_value value = {};

		devl_param_driverinit_value_get(devlink, hermon_params[size].id, &value);
		sizes[size] = value.vu32;
	}
}
