// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Counters
 *
 * The card's transport error counters, for "rdma statistic" and sysfs. They
 * have the names that they have under mlx4, which monitoring goes by.
 */

#include "hermon_verbs.h"

#define HERMON_REPORT_BYTES 0x1a4

/* Counted by the driver, for the device */
#define HERMON_DRIVER_COUNTER U16_MAX

/* Each counter's offset in DIAG_RPRT's answer rides in its descriptor. */
#define HERMON_COUNTER(counter, offset) \
	{ .name = #counter, .priv = (const void *)(offset) }

/* The device has the first groups, or all; a port has the last two. */
static const struct rdma_stat_desc hermon_counters[] = {
	HERMON_COUNTER(unhandled_events, HERMON_DRIVER_COUNTER),
	HERMON_COUNTER(num_cqovf, 0x1a0),
	HERMON_COUNTER(rq_num_udsdprd, 0x118),
#define HERMON_DEVICE_ONLY_COUNTERS 3

	HERMON_COUNTER(sq_num_lle, 0x04),	/* local length errors */
	HERMON_COUNTER(sq_num_lqpoe, 0x0c),	/* local QP operation errors */
	HERMON_COUNTER(sq_num_lpe, 0x1c),	/* local protection errors */
	HERMON_COUNTER(sq_num_wrfe, 0x24),	/* flushed requests */
	HERMON_COUNTER(sq_num_mwbe, 0x2c),	/* window bind errors */
	HERMON_COUNTER(sq_num_bre, 0x34),	/* bad responses */
	HERMON_COUNTER(sq_num_rire, 0x44),	/* invalid requests */
	HERMON_COUNTER(sq_num_rae, 0x4c),	/* remote access errors */
	HERMON_COUNTER(sq_num_roe, 0x54),	/* remote operation errors */
	HERMON_COUNTER(sq_num_tree, 0x5c),	/* retries used up */
	HERMON_COUNTER(sq_num_rree, 0x64),	/* RNR retries used up */
	HERMON_COUNTER(sq_num_rnr, 0x6c),	/* RNR NAKs */
	HERMON_COUNTER(sq_num_oos, 0x104),	/* out of sequence */
	HERMON_COUNTER(rq_num_lle, 0x00),	/* and the same as responder */
	HERMON_COUNTER(rq_num_lqpoe, 0x08),
	HERMON_COUNTER(rq_num_lpe, 0x18),
	HERMON_COUNTER(rq_num_wrfe, 0x20),
	HERMON_COUNTER(rq_num_rire, 0x48),
	HERMON_COUNTER(rq_num_rae, 0x50),
	HERMON_COUNTER(rq_num_rnr, 0x68),
	HERMON_COUNTER(rq_num_oos, 0x100),

	/* Only firmware that counts by port has these. */
#define HERMON_LATE_COUNTERS 2
	HERMON_COUNTER(rq_num_dup, 0x130),	/* duplicates */
	HERMON_COUNTER(sq_num_to, 0x134),	/* timeouts */
};

static bool hermon_counts_by_port(struct ib_device *ibdev)
{
	return to_hermon(ibdev)->caps.report_flags & HERMON_CAP_REPORT_PORT_COUNTERS;
}

struct rdma_hw_stats *hermon_alloc_device_stats(struct ib_device *ibdev)
{
	int count = ARRAY_SIZE(hermon_counters);

	if (!hermon_counts_by_port(ibdev))
		count -= HERMON_LATE_COUNTERS;
	return rdma_alloc_hw_stats_struct(hermon_counters, count,
					  RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

/* Only for firmware that counts by port */
struct rdma_hw_stats *hermon_alloc_port_stats(struct ib_device *ibdev, u32 port_num)
{
	return rdma_alloc_hw_stats_struct(hermon_counters + HERMON_DEVICE_ONLY_COUNTERS,
					  ARRAY_SIZE(hermon_counters) -
						  HERMON_DEVICE_ONLY_COUNTERS,
					  RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

int hermon_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats,
			u32 port_num, int index)
{
	__be32 report[HERMON_REPORT_BYTES / sizeof(__be32)];
	struct hermon_dev *dev = to_hermon(ibdev);
	int err;

	guard(hermon_gate)(dev);
	err = hermon_run(dev, HERMON_OP_DIAG_RPRT, .in_modifier = port_num,
			 .op_modifier = HERMON_DIAG_TRANSPORT,
			 .out = HERMON_BOX(report));
	if (err)
		return err;

	for (int i = 0; i < stats->num_counters; i++) {
		uintptr_t offset = (uintptr_t)stats->descs[i].priv;

		stats->value[i] = offset == HERMON_DRIVER_COUNTER ?
					  atomic64_read(&dev->events.unhandled) :
					  be32_to_cpu(report[offset / sizeof(__be32)]);
	}
	return stats->num_counters;
}
