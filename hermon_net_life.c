// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Running an interface
 *
 * Starts and stops an interface, and follows its link. A reset loses its queues.
 * Nothing in them is worth keeping, so new ones are made after the restart,
 * which therefore need not wait for the RTNL.
 */

#include <linux/rtnetlink.h>
#include <linux/sched/mm.h>

#include "hermon_net.h"

#define HERMON_CHORES_JIFFIES	HZ
#define HERMON_REBUILD_JIFFIES	HZ

/* The carrier is the RDMA port's state too. */
static void hermon_net_set_carrier(struct hermon_net *net, bool up)
{
	if (up == netif_carrier_ok(net->netdev))
		return;

	if (up)
		netif_carrier_on(net->netdev);
	else
		netif_carrier_off(net->netdev);
	netdev_info(net->netdev, "link %s\n", up ? "up" : "down");
	hermon_event_report(net->dev, up ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR,
			    net->port->number);
}

static void hermon_net_follow_link(struct hermon_net *net)
{
	struct hermon_ether_link link;

	WRITE_ONCE(net->link_stale, false);
	if (hermon_ether_query_link(net->port, &link)) {
		WRITE_ONCE(net->link_stale, true);
		return;
	}

	net->link = link;
	hermon_net_set_carrier(net, link.up && !hermon_is_lost(net->dev, net->epoch));
}

static void hermon_net_do_chores(struct work_struct *work)
{
	struct hermon_net *net = container_of(work, struct hermon_net, chores.work);

	guard(mutex)(&net->lock);
	if (!net->up || hermon_is_lost(net->dev, net->epoch))
		return;

	if (READ_ONCE(net->filters.stale))
		hermon_filters_apply(net);
	if (READ_ONCE(net->link_stale))
		hermon_net_follow_link(net);
	hermon_net_count_port(net);
	queue_delayed_work(system_unbound_wq, &net->chores,
			   round_jiffies_relative(HERMON_CHORES_JIFFIES));
}

/* Has the chores done now. Safe in any context, as are the next two. */
void hermon_net_poke(struct hermon_net *net)
{
	mod_delayed_work(system_unbound_wq, &net->chores, 0);
}

/* One of the queues has failed. */
void hermon_net_break(struct hermon_net *net)
{
	WRITE_ONCE(net->broken, true);
	queue_delayed_work(system_unbound_wq, &net->rebuild, HERMON_REBUILD_JIFFIES / 10);
}

/* The port's link may have changed, or the card has stopped or started. */
void hermon_net_notify(struct hermon_port *port)
{
	struct hermon_net *net;

	guard(rcu)();
	net = rcu_dereference(port->net);
	if (!net)
		return;

	if (hermon_is_halted(net->dev))
		netif_carrier_off(net->netdev);
	if (hermon_is_lost(net->dev, READ_ONCE(net->epoch)))
		mod_delayed_work(system_unbound_wq, &net->rebuild, 0);
	WRITE_ONCE(net->link_stale, true);
	hermon_net_poke(net);
}

static int hermon_net_open_port(struct hermon_net *net)
{
	struct hermon_ether_settings settings = net->port->ether->settings;
	int err;

	settings.mtu = net->shape.mtu;
	err = hermon_ether_configure(net->port, &settings);
	if (!err && !hermon_has_steering_table(net->dev))
		err = hermon_steer_by_slot(net->port, net->rss.number, false);
	if (err)
		return err;

	guard(hermon_gate)(net->dev);
	return hermon_is_lost(net->dev, net->epoch) ? -EIO : hermon_port_open(net->port);
}

static void hermon_net_close_port(struct hermon_net *net)
{
	guard(hermon_gate)(net->dev);
	if (!hermon_is_lost(net->dev, net->epoch))
		hermon_port_close(net->port);
}

int hermon_net_start(struct hermon_net *net)
{
	int err;

	ASSERT_RTNL();
	guard(mutex)(&net->lock);
	WRITE_ONCE(net->broken, false);
	scoped_guard(hermon_gate, net->dev)
		WRITE_ONCE(net->epoch, hermon_live_epoch(net->dev));

	err = hermon_net_queues_open(net);
	if (err)
		return err;
	err = hermon_net_open_port(net);
	if (err) {
		hermon_net_queues_close(net);
		return err;
	}

	net->up = true;
	hermon_filters_apply(net);
	netif_tx_wake_all_queues(net->netdev);
	WRITE_ONCE(net->link_stale, true);
	hermon_net_poke(net);
	return 0;
}

void hermon_net_stop(struct hermon_net *net)
{
	ASSERT_RTNL();
	guard(mutex)(&net->lock);
	if (!net->up)
		return;

	hermon_net_set_carrier(net, false);
	hermon_net_count_port(net);
	hermon_net_close_port(net);
	hermon_filters_clear(net);
	hermon_net_queues_close(net);
	net->up = false;
}

static void hermon_net_start_or_retry(struct hermon_net *net)
{
	int err = hermon_is_off(net->dev) ? 0 : hermon_net_start(net);

	if (!err)
		return;

	hermon_warn(net->dev, "%s cannot make its queues, and will try again: %pe\n",
		    net->netdev->name, ERR_PTR(err));
	queue_delayed_work(system_unbound_wq, &net->rebuild, HERMON_REBUILD_JIFFIES);
}

/* Each CPU sends on the queue whose interrupt it serves. */
void hermon_net_spread_senders(struct hermon_net *net, u32 first_queue)
{
	int node = dev_to_node(net->dev->dma_dev);

	for (u32 i = first_queue; i < net->shape.tx_queues; i++)
		netif_set_xps_queue(net->netdev, cpumask_of(cpumask_local_spread(i, node)), i);
}

/* After a failure the interface goes on as it was. */
int hermon_net_reshape(struct hermon_net *net, const struct hermon_net_shape *shape)
{
	struct hermon_net_shape old = net->shape;
	bool running = netif_running(net->netdev);
	int err;

	hermon_net_stop(net);
	net->shape = *shape;
	err = netif_set_real_num_queues(net->netdev, shape->tx_queues, shape->rx_queues);
	if (!err && running)
		err = hermon_net_start(net);
	if (!err) {
		hermon_net_spread_senders(net, old.tx_queues);
		return 0;
	}

	net->shape = old;
	if (netif_set_real_num_queues(net->netdev, old.tx_queues, old.rx_queues)) {
		net->shape.tx_queues = net->netdev->real_num_tx_queues;
		net->shape.rx_queues = net->netdev->real_num_rx_queues;
	}
	if (running)
		hermon_net_start_or_retry(net);
	return err;
}

static bool hermon_net_needs_rebuild(struct hermon_net *net)
{
	/* A restart or a resume brings this back, so it need not hold the RTNL until then. */
	if (!netif_running(net->netdev) || !netif_device_present(net->netdev) ||
	    (hermon_is_halted(net->dev) && !hermon_is_off(net->dev)))
		return false;

	return !net->up || READ_ONCE(net->broken) || hermon_is_lost(net->dev, net->epoch);
}

static void hermon_net_rebuild(struct work_struct *work)
{
	struct hermon_net *net = container_of(work, struct hermon_net, rebuild.work);
	unsigned int noio = memalloc_noio_save();

	rtnl_lock();
	if (hermon_net_needs_rebuild(net)) {
		hermon_net_stop(net);
		hermon_net_start_or_retry(net);
	}
	rtnl_unlock();
	memalloc_noio_restore(noio);
}

void hermon_net_life_init(struct hermon_net *net)
{
	mutex_init(&net->lock);
	INIT_DELAYED_WORK(&net->chores, hermon_net_do_chores);
	INIT_DELAYED_WORK(&net->rebuild, hermon_net_rebuild);
	netif_carrier_off(net->netdev);
	netif_tx_stop_all_queues(net->netdev);
}
