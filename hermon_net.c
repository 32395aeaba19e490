// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Network interfaces
 *
 * Gives each Ethernet port its interface, and serves the stack's requests.
 */

#include <linux/etherdevice.h>
#include <linux/rtnetlink.h>

#include "hermon_function.h"
#include "hermon_net.h"

/* Long enough that a peer's pause frames do not pass for a stuck card */
#define HERMON_TX_TIMEOUT_JIFFIES	(15 * HZ)
#define HERMON_NET_DEFAULT_RING		1024

static int hermon_ndo_open(struct net_device *netdev)
{
	return hermon_net_start(netdev_priv(netdev));
}

static int hermon_ndo_stop(struct net_device *netdev)
{
	hermon_net_stop(netdev_priv(netdev));
	return 0;
}

static void hermon_ndo_set_rx_mode(struct net_device *netdev)
{
	struct hermon_net *net = netdev_priv(netdev);

	WRITE_ONCE(net->filters.stale, true);
	hermon_net_poke(net);
}

static int hermon_ndo_add_vlan(struct net_device *netdev, __be16 protocol, u16 vlan)
{
	hermon_filters_set_vlan(netdev_priv(netdev), protocol, vlan, true);
	return 0;
}

static int hermon_ndo_remove_vlan(struct net_device *netdev, __be16 protocol, u16 vlan)
{
	hermon_filters_set_vlan(netdev_priv(netdev), protocol, vlan, false);
	return 0;
}

static int hermon_ndo_set_mac(struct net_device *netdev, void *data)
{
	struct hermon_net *net = netdev_priv(netdev);
	const struct sockaddr *address = data;
	int err;

	err = eth_prepare_mac_addr_change(netdev, data);
	if (err)
		return err;

	/* The old address may stay as another interface's, in a slot of its own. */
	guard(mutex)(&net->lock);
	hermon_filters_clear(net);
	err = hermon_mac_set_own(net->port, address->sa_data);
	if (!err)
		eth_commit_mac_addr_change(netdev, data);
	hermon_filters_apply(net);
	return err;
}

static int hermon_ndo_change_mtu(struct net_device *netdev, int mtu)
{
	struct hermon_net *net = netdev_priv(netdev);
	struct hermon_net_shape shape = net->shape;
	int err;

	shape.mtu = mtu;
	err = hermon_net_reshape(net, &shape);
	if (!err)
		WRITE_ONCE(netdev->mtu, mtu);
	return err;
}

static int hermon_ndo_set_features(struct net_device *netdev, netdev_features_t features)
{
	struct hermon_net *net = netdev_priv(netdev);
	struct hermon_net_shape shape = net->shape;

	shape.strips_vlans = features & NETIF_F_HW_VLAN_CTAG_RX;
	if (shape.strips_vlans == net->shape.strips_vlans)
		return 0;
	return hermon_net_reshape(net, &shape);
}

static void hermon_ndo_tx_timeout(struct net_device *netdev, unsigned int queue)
{
	struct hermon_net *net = netdev_priv(netdev);

	hermon_halt_soon(net->dev, "a transmit queue is stuck");
}

static const struct net_device_ops hermon_netdev_ops = {
	.ndo_open = hermon_ndo_open,
	.ndo_stop = hermon_ndo_stop,
	.ndo_start_xmit = hermon_tx_send,
	.ndo_features_check = hermon_tx_check,
	.ndo_tx_timeout = hermon_ndo_tx_timeout,
	.ndo_get_stats64 = hermon_net_get_stats,
	.ndo_set_rx_mode = hermon_ndo_set_rx_mode,
	.ndo_vlan_rx_add_vid = hermon_ndo_add_vlan,
	.ndo_vlan_rx_kill_vid = hermon_ndo_remove_vlan,
	.ndo_set_mac_address = hermon_ndo_set_mac,
	.ndo_validate_addr = eth_validate_addr,
	.ndo_change_mtu = hermon_ndo_change_mtu,
	.ndo_set_features = hermon_ndo_set_features,
};

static void hermon_net_describe(struct hermon_net *net)
{
	netdev_features_t features = NETIF_F_SG | NETIF_F_IP_CSUM | NETIF_F_IPV6_CSUM;
	const struct hermon_port_caps *caps = hermon_port_caps(net->port);
	struct net_device *netdev = net->netdev;

	if (hermon_has_lso(net->dev))
		features |= NETIF_F_TSO | NETIF_F_TSO6;
	netdev->vlan_features = features | NETIF_F_HIGHDMA;
	netdev->hw_features = features | NETIF_F_RXCSUM | NETIF_F_RXHASH |
			      NETIF_F_HW_VLAN_CTAG_TX | NETIF_F_HW_VLAN_CTAG_RX;
	netdev->features = netdev->hw_features | NETIF_F_HIGHDMA |
			   NETIF_F_HW_VLAN_CTAG_FILTER | NETIF_F_HW_VLAN_STAG_FILTER;
	netif_set_tso_max_size(netdev, min_t(u64, BIT_ULL(net->dev->caps.lso_log2),
					     TSO_LEGACY_MAX_SIZE));

	netdev->priv_flags |= IFF_LIVE_ADDR_CHANGE;
	if (hermon_has_steering_table(net->dev))
		netdev->priv_flags |= IFF_UNICAST_FLT;

	netdev->netdev_ops = &hermon_netdev_ops;
	netdev->ethtool_ops = &hermon_ethtool_ops;
	netdev->watchdog_timeo = HERMON_TX_TIMEOUT_JIFFIES;
	netdev->max_mtu = caps->mtu;
	netdev->dev_port = net->port->number - 1;
	SET_NETDEV_DEV(netdev, net->dev->dma_dev);

	if (is_valid_ether_addr(caps->mac))
		eth_hw_addr_set(netdev, caps->mac);
	else
		eth_hw_addr_random(netdev);
}

static void hermon_net_set_defaults(struct hermon_net *net)
{
	u32 ring = min(HERMON_NET_DEFAULT_RING, hermon_net_max_ring(net->dev));
	struct net_device *netdev = net->netdev;

	net->shape = (struct hermon_net_shape){
		.rx_queues = netdev->num_rx_queues,
		.tx_queues = netdev->num_tx_queues,
		.rx_slots = ring,
		.tx_chunks = ring,
		.mtu = netdev->mtu,
		.strips_vlans = true,
	};
	netdev_rss_key_fill(net->shape.rss_key, sizeof(net->shape.rss_key));

	net->adaptive = true;
	net->rx_moderation = (struct hermon_moderation){ .frames = 32, .us = 16 };
	net->tx_moderation = (struct hermon_moderation){ .frames = 16, .us = 16 };
}

static int hermon_net_alloc_queues(struct hermon_net *net)
{
	struct net_device *netdev = net->netdev;

	net->tx = kvcalloc(netdev->num_tx_queues, sizeof(*net->tx), GFP_KERNEL);
	net->rx = kvcalloc(netdev->num_rx_queues, sizeof(*net->rx), GFP_KERNEL);
	if (!net->tx || !net->rx)
		return -ENOMEM;

	for (u32 i = 0; i < netdev->num_tx_queues; i++) {
		net->tx[i].queue.net = net;
		net->tx[i].epoch = HERMON_TX_CLOSED;
		u64_stats_init(&net->tx[i].stats.sync);
	}
	for (u32 i = 0; i < netdev->num_rx_queues; i++)
		u64_stats_init(&net->rx[i].stats.sync);
	return 0;
}

static int hermon_net_get_region(struct hermon_net *net)
{
	int err;

	net->pd.ibpd.device = &net->dev->ibdev;
	err = hermon_alloc_pd(&net->pd.ibpd, NULL);
	if (err)
		return err;

	net->region = hermon_get_dma_mr(&net->pd.ibpd, IB_ACCESS_LOCAL_WRITE);
	if (IS_ERR(net->region)) {
		hermon_dealloc_pd(&net->pd.ibpd, NULL);
		return PTR_ERR(net->region);
	}
	net->lkey = cpu_to_be32(net->region->lkey);
	return 0;
}

static void hermon_net_free(struct hermon_net *net)
{
	disable_delayed_work_sync(&net->rebuild);
	disable_delayed_work_sync(&net->chores);
	if (!IS_ERR_OR_NULL(net->region)) {
		hermon_dereg_mr(net->region, NULL);
		hermon_dealloc_pd(&net->pd.ibpd, NULL);
	}
	kvfree(net->rx);
	kvfree(net->tx);
	free_netdev(net->netdev);
}

static void hermon_net_withdraw(struct hermon_port *port)
{
	RCU_INIT_POINTER(port->net, NULL);
	synchronize_rcu();
}

static int hermon_net_create(struct hermon_port *port)
{
	struct hermon_dev *dev = port->dev;
	struct net_device *netdev;
	struct hermon_net *net;
	int err;

	netdev = alloc_etherdev_mqs(sizeof(*net), hermon_net_max_tx_queues(dev),
				    hermon_net_max_rx_queues(dev));
	if (!netdev)
		return -ENOMEM;

	net = netdev_priv(netdev);
	net->dev = dev;
	net->port = port;
	net->netdev = netdev;
	hermon_net_life_init(net);
	hermon_net_describe(net);
	hermon_net_set_defaults(net);
	hermon_dcb_init(net);
	rcu_assign_pointer(port->net, net);

	err = hermon_net_alloc_queues(net) ?: hermon_net_get_region(net) ?:
	      hermon_mac_set_own(port, netdev->dev_addr) ?:
	      hermon_register_netdev(netdev, &dev->function->ports[netdev->dev_port]);
	if (err) {
		hermon_net_withdraw(port);
		hermon_net_free(net);
		return err;
	}

	rtnl_lock();
	hermon_net_spread_senders(net, 0);
	rtnl_unlock();
	return 0;
}

/* The stack leaves an absent interface alone. */
void hermon_nets_set_present(struct hermon_dev *dev, bool present)
{
	for (int i = 0; i < dev->caps.ports; i++) {
		struct hermon_net *net = hermon_port_net(&dev->ports[i]);

		if (!net)
			continue;
		if (present) {
			netif_device_attach(net->netdev);
			hermon_net_notify(net->port);
		} else {
			netif_device_detach(net->netdev);
		}
	}
}

void hermon_nets_stop(struct hermon_dev *dev)
{
	for (int i = 0; i < dev->caps.ports; i++) {
		struct hermon_net *net = hermon_port_net(&dev->ports[i]);

		if (!net)
			continue;
		hermon_unregister_netdev(net->netdev, &dev->function->ports[i]);
		hermon_net_withdraw(&dev->ports[i]);
		hermon_net_free(net);
	}
}

int hermon_nets_start(struct hermon_dev *dev)
{
	int err = 0;

	for (int i = 0; i < dev->caps.ports && !err; i++)
		if (dev->ports[i].kind == HERMON_KIND_ETHERNET)
			err = hermon_net_create(&dev->ports[i]);
	if (err)
		hermon_nets_stop(dev);
	return err;
}
