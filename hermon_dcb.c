// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Data centre bridging
 *
 * Traffic classes and flow control by priority, in IEEE's terms. Firmware
 * negotiates nothing, so the host must. All calls hold the RTNL.
 */

#include "hermon_net.h"

#define HERMON_DCBX (DCB_CAP_DCBX_HOST | DCB_CAP_DCBX_VER_IEEE)

static int hermon_get_ets(struct net_device *netdev, struct ieee_ets *ets)
{
	const struct hermon_net *net = netdev_priv(netdev);

	*ets = net->ets;
	ets->ets_cap = HERMON_TRAFFIC_CLASSES;
	return 0;
}

/* Returns what is wrong, or NULL. */
static const char *hermon_ets_encode(const struct ieee_ets *ets,
				     struct hermon_ether_classes *classes)
{
	u32 next_strict = 0, shares = 0;
	bool shared = false;

	for (int priority = 0; priority < HERMON_PRIORITIES; priority++) {
		if (ets->prio_tc[priority] >= HERMON_TRAFFIC_CLASSES)
			return "there are 8 traffic classes";
		classes->by_priority[priority / 2] |=
			ets->prio_tc[priority] << (priority % 2 ? 0 : 4);
	}

	for (int class = HERMON_TRAFFIC_CLASSES; class--;) {
		u32 group = 0, percent = 100;

		if (ets->tc_tsa[class] == IEEE_8021QAZ_TSA_STRICT) {
			group = next_strict++;
		} else if (ets->tc_tsa[class] == IEEE_8021QAZ_TSA_ETS) {
			/* With no share at all, a class would never be served. */
			percent = ets->tc_tx_bw[class] ?: 1;
			group = HERMON_CLASS_GROUP_SHARED;
			shares += ets->tc_tx_bw[class];
			shared = true;
		} else if (ets->tc_tsa[class] != IEEE_8021QAZ_TSA_VENDOR) {
			return "a class is strict, ets or vendor";
		}

		classes->schedule[class].group = cpu_to_be16(group);
		classes->schedule[class].percent = cpu_to_be16(percent);
		classes->schedule[class].limit_unit = cpu_to_be16(HERMON_CLASS_UNIT_GBPS);
		classes->schedule[class].limit = cpu_to_be16(HERMON_CLASS_NO_LIMIT);
	}
	return shared && shares != 100 ? "the shares of the ets classes must add up to 100" : NULL;
}

static int hermon_set_ets(struct net_device *netdev, struct ieee_ets *ets)
{
	struct hermon_net *net = netdev_priv(netdev);
	struct hermon_ether_classes classes = {};
	const char *flaw;
	int err;

	if (!net->dev->caps.traffic_classes)
		return -EOPNOTSUPP;

	flaw = hermon_ets_encode(ets, &classes);
	if (flaw) {
		netdev_err(netdev, "%s\n", flaw);
		return -EINVAL;
	}

	err = hermon_ether_set_classes(net->port, &classes);
	if (!err)
		net->ets = *ets;
	return err;
}

static int hermon_get_pfc(struct net_device *netdev, struct ieee_pfc *pfc)
{
	const struct hermon_net *net = netdev_priv(netdev);

	pfc->pfc_cap = HERMON_TRAFFIC_CLASSES;
	pfc->pfc_en = net->port->ether->settings.pfc;
	return 0;
}

static int hermon_set_pfc(struct net_device *netdev, struct ieee_pfc *pfc)
{
	struct hermon_net *net = netdev_priv(netdev);
	struct hermon_ether_settings settings = net->port->ether->settings;

	settings.pfc = pfc->pfc_en;
	return hermon_ether_configure(net->port, &settings);
}

static u8 hermon_get_dcbx(struct net_device *netdev)
{
	return HERMON_DCBX;
}

/* Returns 0 to agree. */
static u8 hermon_set_dcbx(struct net_device *netdev, u8 mode)
{
	return mode != HERMON_DCBX;
}

static const struct dcbnl_rtnl_ops hermon_dcb_ops = {
	.ieee_getets = hermon_get_ets,
	.ieee_setets = hermon_set_ets,
	.ieee_getpfc = hermon_get_pfc,
	.ieee_setpfc = hermon_set_pfc,
	.getdcbx = hermon_get_dcbx,
	.setdcbx = hermon_set_dcbx,
};

/* Firmware starts with a class for each priority, and its own way to serve them. */
void hermon_dcb_init(struct hermon_net *net)
{
	for (int i = 0; i < HERMON_PRIORITIES; i++) {
		net->ets.prio_tc[i] = i;
		net->ets.tc_tsa[i] = IEEE_8021QAZ_TSA_VENDOR;
	}
	net->netdev->dcbnl_ops = &hermon_dcb_ops;
}
