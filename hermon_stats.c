// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Counters
 *
 * The card's counters, for "rdma statistic" and sysfs. Those of errors have the
 * names that they have under mlx4, which monitoring goes by.
 */

#include "hermon_counter.h"
#include "hermon_verbs.h"

#define HERMON_REPORT_BYTES 0x1a4

/* Counted by the driver, for the device */
#define HERMON_DRIVER_COUNTER U16_MAX

/* Each counter's offset in DIAG_RPRT's answer rides in its descriptor. */
#define HERMON_COUNTER(counter, offset) \
	{ .name = #counter, .priv = (const void *)(offset) }

/*
 * The device, a port and a QP's counter each have a run of these. The core adds
 * a QP's to its port's by position, so traffic comes first.
 */
static const struct rdma_stat_desc hermon_counters[] = {
	[HERMON_RECEIVED_PACKETS] = { "rx_packets" },
	[HERMON_RECEIVED_BYTES] = { "rx_bytes" },
	[HERMON_SENT_PACKETS] = { "tx_packets" },
	[HERMON_SENT_BYTES] = { "tx_bytes" },

	/* Only firmware that counts by port has these. */
#define HERMON_LATE_COUNTERS 2
	HERMON_COUNTER(rq_num_dup, 0x130),	/* duplicates */
	HERMON_COUNTER(sq_num_to, 0x134),	/* timeouts */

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

#define HERMON_DEVICE_ONLY_COUNTERS 3
	HERMON_COUNTER(unhandled_events, HERMON_DRIVER_COUNTER),
	HERMON_COUNTER(num_cqovf, 0x1a0),
	HERMON_COUNTER(rq_num_udsdprd, 0x118),
};

static bool hermon_counts_errors_by_port(const struct hermon_dev *dev)
{
	return dev->caps.report_flags & HERMON_CAP_REPORT_PORT_COUNTERS;
}

bool hermon_has_port_stats(const struct hermon_dev *dev)
{
	return dev->caps.counters || hermon_counts_errors_by_port(dev);
}

static struct rdma_hw_stats *hermon_alloc_stats(int first, int end)
{
	return rdma_alloc_hw_stats_struct(hermon_counters + first, end - first,
					  RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

struct rdma_hw_stats *hermon_alloc_device_stats(struct ib_device *ibdev)
{
	bool late = hermon_counts_errors_by_port(to_hermon(ibdev));

	return hermon_alloc_stats(HERMON_TRAFFIC_COUNTS + (late ? 0 : HERMON_LATE_COUNTERS),
				  ARRAY_SIZE(hermon_counters));
}

struct rdma_hw_stats *hermon_alloc_port_stats(struct ib_device *ibdev, u32 port_num)
{
	const struct hermon_dev *dev = to_hermon(ibdev);
	int end = HERMON_TRAFFIC_COUNTS;

	if (hermon_counts_errors_by_port(dev))
		end = ARRAY_SIZE(hermon_counters) - HERMON_DEVICE_ONLY_COUNTERS;
	return hermon_alloc_stats(dev->caps.counters ? 0 : HERMON_TRAFFIC_COUNTS, end);
}

/* The core reads as many from it as its port has, but the card counts only traffic by QP. */
struct rdma_hw_stats *hermon_alloc_qp_stats(struct rdma_counter *counter)
{
	struct rdma_hw_stats *stats = hermon_alloc_port_stats(counter->device, counter->port);

	for (int i = HERMON_TRAFFIC_COUNTS; stats && i < stats->num_counters; i++)
		set_bit(i, stats->is_disabled);
	return stats;
}

static int hermon_read_errors(struct hermon_dev *dev, u32 port_num, struct rdma_hw_stats *stats,
			      int first)
{
	__be32 report[HERMON_REPORT_BYTES / sizeof(__be32)];
	int err;

	err = hermon_run(dev, HERMON_OP_DIAG_RPRT, .in_modifier = port_num,
			 .op_modifier = HERMON_DIAG_TRANSPORT,
			 .out = HERMON_BOX(report));
	if (err)
		return err;

	for (int i = first; i < stats->num_counters; i++) {
		uintptr_t offset = (uintptr_t)stats->descs[i].priv;

		stats->value[i] = offset == HERMON_DRIVER_COUNTER ?
					  atomic64_read(&dev->events.unhandled) :
					  be32_to_cpu(report[offset / sizeof(__be32)]);
	}
	return 0;
}

int hermon_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats,
			u32 port_num, int index)
{
	int traffic = stats->descs == hermon_counters ? HERMON_TRAFFIC_COUNTS : 0;
	struct hermon_dev *dev = to_hermon(ibdev);
	u64 counts[HERMON_TRAFFIC_COUNTS] = {};
	int err = 0;

	guard(hermon_gate)(dev);
	if (traffic) {
		u8 counter = hermon_port_counter(hermon_port(dev, port_num), false);

		err = hermon_traffic_read(dev, counter, counts);
	}
	if (!err && stats->num_counters > traffic)
		err = hermon_read_errors(dev, port_num, stats, traffic);
	if (err)
		return err;

	memcpy(stats->value, counts, traffic * sizeof(*counts));
	return stats->num_counters;
}
