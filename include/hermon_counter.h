/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The card's traffic counters, each of which serves the QPs that name it. */
#ifndef HERMON_COUNTER_H
#define HERMON_COUNTER_H

#include <rdma/ib_verbs.h>

#include "hermon.h"
#include "hw/ether.h"

struct hermon_qp;

/**
 * struct hermon_counter - one of them, under its port's lock
 * @port: the port whose QPs may use it
 * @number: the card's, which is also the core's while that holds it
 * @users: the core, and each QP that names it in the card or is going to
 * @epoch: when it was last read
 * @last: what it said then
 */
struct hermon_counter {
	struct hermon_port *port;
	u8 number;
	u32 users;
	u32 epoch;
	u64 last[HERMON_TRAFFIC_COUNTS];
};

/* The counter of a port's QPs that have none of their own. An interface's have another. */
static inline u8 hermon_port_counter(const struct hermon_port *port, bool interface)
{
	if (!(port->dev->caps.flags & HERMON_CAP_COUNTERS))
		return HERMON_PATH_NO_COUNTER;
	return port->number - 1 + (interface || hermon_port_is_ib(port) ? 0 : HERMON_MAX_PORTS);
}

int hermon_traffic_read(struct hermon_dev *dev, u8 number, u64 *counts);
int hermon_traffic_of_port(struct hermon_port *port, u64 *counts);
void hermon_counters_free(struct hermon_dev *dev);

int hermon_counter_bind_qp(struct rdma_counter *ibcounter, struct ib_qp *ibqp);
int hermon_counter_unbind_qp(struct ib_qp *ibqp);
void hermon_counter_follow(struct hermon_qp *qp);
int hermon_counter_update(struct rdma_counter *ibcounter);
int hermon_counter_dealloc(struct rdma_counter *ibcounter);

#endif
