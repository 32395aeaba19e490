// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: ethtool
 *
 * Shows and changes an interface's settings. All calls hold the RTNL.
 */

#include <linux/ethtool.h>

#include "hermon_net.h"

static void hermon_get_drvinfo(struct net_device *netdev, struct ethtool_drvinfo *info)
{
	const struct hermon_net *net = netdev_priv(netdev);

	hermon_caps_show_version(net->dev, info->fw_version, sizeof(info->fw_version));
}

/* Firmware's settings choose the speed. */
static int hermon_get_link_ksettings(struct net_device *netdev,
				     struct ethtool_link_ksettings *settings)
{
	const struct hermon_net *net = netdev_priv(netdev);
	bool up = netif_carrier_ok(netdev);

	settings->base.speed = (up ? READ_ONCE(net->link.mbps) : 0) ?: SPEED_UNKNOWN;
	settings->base.duplex = up ? DUPLEX_FULL : DUPLEX_UNKNOWN;
	settings->base.autoneg = READ_ONCE(net->link.negotiates);
	settings->base.port = PORT_OTHER;
	__set_bit(ETHTOOL_LINK_MODE_Pause_BIT, settings->link_modes.supported);
	__set_bit(ETHTOOL_LINK_MODE_Asym_Pause_BIT, settings->link_modes.supported);
	return 0;
}

static void hermon_get_ringparam(struct net_device *netdev, struct ethtool_ringparam *rings,
				 struct kernel_ethtool_ringparam *more,
				 struct netlink_ext_ack *extack)
{
	const struct hermon_net *net = netdev_priv(netdev);

	rings->rx_max_pending = hermon_net_max_ring(net->dev);
	rings->tx_max_pending = hermon_net_max_ring(net->dev);
	rings->rx_pending = net->shape.rx_slots;
	rings->tx_pending = net->shape.tx_chunks;
}

static int hermon_set_ringparam(struct net_device *netdev, struct ethtool_ringparam *rings,
				struct kernel_ethtool_ringparam *more,
				struct netlink_ext_ack *extack)
{
	struct hermon_net *net = netdev_priv(netdev);
	struct hermon_net_shape shape = net->shape;

	shape.rx_slots = roundup_pow_of_two(max(rings->rx_pending, HERMON_NET_MIN_RING));
	shape.tx_chunks = roundup_pow_of_two(max(rings->tx_pending, HERMON_NET_MIN_RING));
	return hermon_net_reshape(net, &shape);
}

static void hermon_get_channels(struct net_device *netdev, struct ethtool_channels *channels)
{
	const struct hermon_net *net = netdev_priv(netdev);

	channels->max_rx = netdev->num_rx_queues;
	channels->max_tx = netdev->num_tx_queues;
	channels->rx_count = net->shape.rx_queues;
	channels->tx_count = net->shape.tx_queues;
}

static int hermon_set_channels(struct net_device *netdev, struct ethtool_channels *channels)
{
	struct hermon_net *net = netdev_priv(netdev);
	struct hermon_net_shape shape = net->shape;

	if (!is_power_of_2(channels->rx_count)) {
		netdev_err(netdev, "the card spreads frames over a power of two of queues\n");
		return -EINVAL;
	}

	shape.rx_queues = channels->rx_count;
	shape.tx_queues = channels->tx_count;
	return hermon_net_reshape(net, &shape);
}

static int hermon_get_coalesce(struct net_device *netdev, struct ethtool_coalesce *coalesce,
			       struct kernel_ethtool_coalesce *more,
			       struct netlink_ext_ack *extack)
{
	const struct hermon_net *net = netdev_priv(netdev);

	coalesce->use_adaptive_rx_coalesce = net->adaptive;
	coalesce->rx_coalesce_usecs = net->rx_moderation.us;
	coalesce->rx_max_coalesced_frames = net->rx_moderation.frames;
	coalesce->tx_coalesce_usecs = net->tx_moderation.us;
	coalesce->tx_max_coalesced_frames = net->tx_moderation.frames;
	return 0;
}

static int hermon_set_coalesce(struct net_device *netdev, struct ethtool_coalesce *coalesce,
			       struct kernel_ethtool_coalesce *more,
			       struct netlink_ext_ack *extack)
{
	struct hermon_net *net = netdev_priv(netdev);

	if ((coalesce->rx_coalesce_usecs | coalesce->rx_max_coalesced_frames |
	     coalesce->tx_coalesce_usecs | coalesce->tx_max_coalesced_frames) > U16_MAX) {
		NL_SET_ERR_MSG_MOD(extack, "times and counts go up to 65535");
		return -ERANGE;
	}

	WRITE_ONCE(net->adaptive, coalesce->use_adaptive_rx_coalesce);
	net->rx_moderation.us = coalesce->rx_coalesce_usecs;
	net->rx_moderation.frames = coalesce->rx_max_coalesced_frames;
	net->tx_moderation.us = coalesce->tx_coalesce_usecs;
	net->tx_moderation.frames = coalesce->tx_max_coalesced_frames;

	/* Queues that a reset has lost get the settings when they are made again. */
	return net->up && !hermon_is_lost(net->dev, net->epoch) ? hermon_net_moderate(net) : 0;
}

static void hermon_get_pauseparam(struct net_device *netdev, struct ethtool_pauseparam *pause)
{
	const struct hermon_net *net = netdev_priv(netdev);
	const struct hermon_ether_settings *settings = &net->port->ether->settings;

	pause->tx_pause = settings->send_pause && !settings->pfc;
	pause->rx_pause = settings->obey_pause && !settings->pfc;
}

/* The card does one kind of flow control at a time, and the later wish wins. */
static int hermon_set_pauseparam(struct net_device *netdev, struct ethtool_pauseparam *pause)
{
	struct hermon_net *net = netdev_priv(netdev);
	struct hermon_ether_settings settings = net->port->ether->settings;

	if (pause->autoneg)
		return -EOPNOTSUPP;

	settings.send_pause = pause->tx_pause;
	settings.obey_pause = pause->rx_pause;
	if (pause->tx_pause || pause->rx_pause)
		settings.pfc = 0;
	return hermon_ether_configure(net->port, &settings);
}

static u32 hermon_get_rxfh_key_size(struct net_device *netdev)
{
	const struct hermon_net *net = netdev_priv(netdev);

	return net->dev->caps.toeplitz ? HERMON_RSS_KEY_BYTES : 0;
}

/* The hash's low bits choose the queue: there is no table to change. */
u32 hermon_get_rx_ring_count(struct net_device *netdev)
{
	const struct hermon_net *net = netdev_priv(netdev);

	return net->shape.rx_queues;
}

int hermon_get_rxfh(struct net_device *netdev, struct ethtool_rxfh_param *rxfh)
{
	const struct hermon_net *net = netdev_priv(netdev);

	rxfh->hfunc = net->dev->caps.toeplitz ? ETH_RSS_HASH_TOP : ETH_RSS_HASH_XOR;
	if (rxfh->key)
		memcpy(rxfh->key, net->shape.rss_key, hermon_get_rxfh_key_size(netdev));
	for (u32 i = 0; rxfh->indir && i < net->shape.rx_queues; i++)
		rxfh->indir[i] = i;
	return 0;
}

int hermon_set_rxfh(struct net_device *netdev, struct ethtool_rxfh_param *rxfh,
		    struct netlink_ext_ack *extack)
{
	struct hermon_net *net = netdev_priv(netdev);
	struct hermon_net_shape shape = net->shape;

	if (!rxfh->key || rxfh->indir || rxfh->hfunc != ETH_RSS_HASH_NO_CHANGE) {
		NL_SET_ERR_MSG_MOD(extack, "only the key can be changed");
		return -EOPNOTSUPP;
	}

	memcpy(shape.rss_key, rxfh->key, sizeof(shape.rss_key));
	return hermon_net_reshape(net, &shape);
}

const struct ethtool_ops hermon_ethtool_ops = {
	.supported_coalesce_params = ETHTOOL_COALESCE_USECS | ETHTOOL_COALESCE_MAX_FRAMES |
				     ETHTOOL_COALESCE_USE_ADAPTIVE_RX,
	.get_drvinfo = hermon_get_drvinfo,
	.get_link = ethtool_op_get_link,
	.get_link_ksettings = hermon_get_link_ksettings,
	.get_ts_info = ethtool_op_get_ts_info,
	.get_ringparam = hermon_get_ringparam,
	.set_ringparam = hermon_set_ringparam,
	.get_channels = hermon_get_channels,
	.set_channels = hermon_set_channels,
	.get_coalesce = hermon_get_coalesce,
	.set_coalesce = hermon_set_coalesce,
	.get_pauseparam = hermon_get_pauseparam,
	.set_pauseparam = hermon_set_pauseparam,
	HERMON_RING_COUNT_OP,
	.get_rxfh_key_size = hermon_get_rxfh_key_size,
	.get_rxfh_indir_size = hermon_get_rx_ring_count,
	HERMON_RXFH_OPS,
	.get_sset_count = hermon_net_get_sset_count,
	.get_strings = hermon_net_get_strings,
	.get_ethtool_stats = hermon_net_get_ethtool_stats,
};
