// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Traffic counters
 *
 * Gives QPs counters of their own, for "rdma statistic qp". The card learns a
 * QP's counter on the way to RTR, and no driver shows a way to change it later.
 * So binding or unbinding a QP that is past INIT takes effect when it is reset.
 * Until then, the traffic of one that was unbound shows only in perfquery.
 *
 * Counters are never cleared, and each belongs to one port for good. A port's
 * traffic is then the sum of them all.
 */

#include <linux/bitfield.h>

#include "hermon_counter.h"
#include "hermon_qp.h"

/* Those below are the ports' and the interfaces'. */
#define HERMON_FIRST_QP_COUNTER (2 * HERMON_MAX_PORTS)

/* Inside the gate. Adds to @counts. */
int hermon_traffic_read(struct hermon_dev *dev, u8 number, u64 *counts)
{
	struct hermon_traffic traffic;
	int err;

	if (!(dev->caps.flags & HERMON_CAP_COUNTERS))
		return -EOPNOTSUPP;

	err = hermon_run(dev, HERMON_OP_QUERY_IF_STAT, .in_modifier = number,
			 .out = HERMON_BOX(traffic));
	if (err || be32_get_bits(traffic.format, HERMON_TRAFFIC_FORMAT))
		return err ?: -EIO;

	for (int i = 0; i < HERMON_TRAFFIC_COUNTS; i++)
		counts[i] += be64_to_cpu(traffic.counts[i]);
	return 0;
}

/* Adds the traffic of all its QPs to @counts. */
int hermon_traffic_of_port(struct hermon_port *port, u64 *counts)
{
	struct hermon_counter *counter;
	unsigned long number;
	int err;

	guard(mutex)(&port->lock);
	guard(hermon_gate_now)(&port->dev->health);
	err = hermon_traffic_read(port->dev, hermon_port_counter(port, false), counts);
	xa_for_each(&port->counters, number, counter)
		err = err ?: hermon_traffic_read(port->dev, number, counts);
	return err;
}

/* Adds what is new since the last time to @totals, which so outlive a reset. */
static int hermon_counter_advance(struct hermon_counter *counter, u64 *totals)
{
	struct hermon_dev *dev = counter->port->dev;
	u64 counts[HERMON_TRAFFIC_COUNTS] = {};
	u32 epoch;
	int err;

	guard(hermon_gate_now)(&dev->health);
	epoch = hermon_live_epoch(dev);
	err = hermon_traffic_read(dev, counter->number, counts);
	if (err)
		return err;

	for (int i = 0; totals && i < HERMON_TRAFFIC_COUNTS; i++)
		totals[i] += counts[i] - (epoch == counter->epoch ? counter->last[i] : 0);
	memcpy(counter->last, counts, sizeof(counts));
	counter->epoch = epoch;
	return 0;
}

static struct hermon_counter *hermon_counter_find_idle(struct hermon_port *port)
{
	struct hermon_counter *counter;
	u32 number;
	int err;

	for (number = HERMON_FIRST_QP_COUNTER + port->number - 1;
	     (counter = xa_load(&port->counters, number)); number += HERMON_MAX_PORTS)
		if (!counter->users)
			return counter;
	if (number >= port->dev->caps.counters)
		return ERR_PTR(-ENOSPC);

	counter = kzalloc(sizeof(*counter), GFP_KERNEL);
	if (!counter)
		return ERR_PTR(-ENOMEM);
	counter->port = port;
	counter->number = number;
	err = xa_insert(&port->counters, number, counter, GFP_KERNEL);
	if (!err)
		return counter;

	kfree(counter);
	return ERR_PTR(err);
}

static struct hermon_port *hermon_counter_port(const struct rdma_counter *ibcounter)
{
	return hermon_port(to_hermon(ibcounter->device), ibcounter->port);
}

static int hermon_counter_assign(struct rdma_counter *ibcounter)
{
	struct hermon_port *port = hermon_counter_port(ibcounter);
	struct hermon_counter *counter;
	int err;

	guard(mutex)(&port->lock);
	counter = hermon_counter_find_idle(port);
	err = PTR_ERR_OR_ZERO(counter) ?: hermon_counter_advance(counter, NULL);
	if (err)
		return err;

	counter->users = 1;
	ibcounter->id = counter->number;
	return 0;
}

static bool hermon_qp_may_count(const struct hermon_qp *qp)
{
	return qp->attrs.state != IB_QPS_RESET && qp->attrs.state != IB_QPS_INIT;
}

/* Takes the counter that the core gave it. Under the QP's mutex, while the card counts nothing. */
void hermon_counter_follow(struct hermon_qp *qp)
{
	struct rdma_counter *ibcounter = qp->ibqp.counter;

	if (qp->counter) {
		guard(mutex)(&qp->counter->port->lock);
		qp->counter->users--;
	}

	qp->counter = NULL;
	if (ibcounter) {
		struct hermon_port *port = hermon_counter_port(ibcounter);

		guard(mutex)(&port->lock);
		qp->counter = xa_load(&port->counters, ibcounter->id);
		qp->counter->users++;
	}
}

static void hermon_counter_set(struct hermon_qp *qp, struct rdma_counter *ibcounter)
{
	guard(mutex)(&qp->mutex);
	qp->ibqp.counter = ibcounter;
	if (!hermon_qp_may_count(qp))
		hermon_counter_follow(qp);
	else if (ibcounter)
		hermon_warn(to_hermon(ibcounter->device),
			    "QP %u is past INIT, so its new counter starts when it is reset\n",
			    qp->ibqp.qp_num);
}

int hermon_counter_bind_qp(struct rdma_counter *ibcounter, struct ib_qp *ibqp)
{
	int err = ibcounter->id ? 0 : hermon_counter_assign(ibcounter);

	if (!err)
		hermon_counter_set(to_hermon_qp(ibqp), ibcounter);
	return err;
}

int hermon_counter_unbind_qp(struct ib_qp *ibqp)
{
	hermon_counter_set(to_hermon_qp(ibqp), NULL);
	return 0;
}

int hermon_counter_update(struct rdma_counter *ibcounter)
{
	struct hermon_port *port = hermon_counter_port(ibcounter);

	guard(mutex)(&port->lock);
	return hermon_counter_advance(xa_load(&port->counters, ibcounter->id),
				      ibcounter->stats->value);
}

int hermon_counter_dealloc(struct rdma_counter *ibcounter)
{
	struct hermon_port *port = hermon_counter_port(ibcounter);
	struct hermon_counter *counter;

	guard(mutex)(&port->lock);
	counter = xa_load(&port->counters, ibcounter->id);
	if (counter)
		counter->users--;
	return 0;
}

void hermon_counters_free(struct hermon_dev *dev)
{
	struct hermon_counter *counter;
	unsigned long number;

	for (int i = 0; i < dev->caps.ports; i++) {
		xa_for_each(&dev->ports[i].counters, number, counter)
			kfree(counter);
		xa_destroy(&dev->ports[i].counters);
	}
}
