// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Interface statistics
 *
 * The queues count the stack's frames. The port counts what is on the wire,
 * RoCE included, and what it drops. Both outlive a reset.
 */

#include <linux/ethtool.h>
#include <linux/unaligned.h>

#include "hermon_net.h"

enum {
	HERMON_RX_MULTICAST,
	HERMON_RX_DROPPED,
	HERMON_RX_OVERFLOWS,
	HERMON_RX_WRONG_LENGTH,
	HERMON_TX_DROPPED,
	HERMON_TX_GIANTS,
	HERMON_RX_CRC,
	HERMON_RX_FIRST_ERROR = HERMON_RX_CRC,
	HERMON_RX_LAST_ERROR = HERMON_RX_FIRST_ERROR + 7,
};

/**
 * struct hermon_frame_counter - where a count is in DUMP_ETH_STATS' answer
 * @name: for ethtool; mlx4's, where that has one
 * @offset: its first row
 * @row_bytes: the distance to the next priority's; 0 if there is one row
 * @narrow: it has 32 bits, and not 64
 */
struct hermon_frame_counter {
	const char *name;
	u16 offset;
	u8 row_bytes;
	bool narrow;
};

static const struct hermon_frame_counter hermon_frame_counters[] = {
	[HERMON_RX_MULTICAST] = { "rx_multicast_packets", 0x318, 8 },
	[HERMON_RX_DROPPED] = { "rx_dropped", 0xb98, .narrow = true },
	[HERMON_RX_OVERFLOWS] = { "rx_fifo_errors", 0xb9c, .narrow = true },
	[HERMON_RX_WRONG_LENGTH] = { "rx_length_errors", 0xba0, .narrow = true },
	[HERMON_TX_DROPPED] = { "tx_dropped", 0xba8, .narrow = true },
	[HERMON_TX_GIANTS] = { "tx_errors", 0x868, 8 },

	[HERMON_RX_CRC] = { "rx_crc_errors", 0xb8c, .narrow = true },
	{ "rx_jabbers", 0xb88, .narrow = true },
	{ "rx_runts", 0xb90, .narrow = true },
	{ "rx_fragments", 0xb94, .narrow = true },
	{ "rx_giants", 0x288, 8 },
	{ "rx_in_range_length_error", 0x578 },
	{ "rx_out_range_length_error", 0x580 },
	[HERMON_RX_LAST_ERROR] = { "rx_symbol_errors", 0x590 },

	{ "rx_broadcast_packets", 0x2d0, 8 },
	{ "rx_control_packets", 0x558 },
	{ "rx_packets_phy", 0x480, 24 },
	{ "rx_bytes_phy", 0x3b8, 24 },
	{ "tx_packets_phy", 0xa98, 24 },
	{ "tx_bytes_phy", 0x9b8, 24 },
};

static_assert(ARRAY_SIZE(hermon_frame_counters) == HERMON_PORT_COUNTERS);

struct hermon_queue_counts {
	u64 packets;
	u64 bytes;
	u64 dropped;
	u64 errors;
};

static const char *const hermon_queue_count_names[] = {
	"packets", "bytes", "dropped", "errors",
};

static u64 hermon_frame_counter_read(const struct hermon_frame_counter *counter,
				     const u8 *answer)
{
	u32 rows = counter->row_bytes ? HERMON_ETHER_STATS_ROWS : 1;
	u64 sum = 0;

	if (counter->narrow)
		return get_unaligned_be32(answer + counter->offset);

	for (u32 row = 0; row < rows; row++)
		sum += get_unaligned_be64(answer + counter->offset + row * counter->row_bytes);
	return sum;
}

void hermon_net_count_port(struct hermon_net *net)
{
	struct hermon_port_counters *counters = &net->counters;
	int err;

	lockdep_assert_held(&net->lock);
	guard(hermon_gate)(net->dev);
	err = hermon_run(net->dev, HERMON_OP_DUMP_ETH_STATS, .in_modifier = net->port->number,
			 .lost = hermon_is_lost(net->dev, net->epoch),
			 .out = HERMON_BOX(counters->answer));
	if (err)
		return;

	if (counters->epoch != net->epoch)
		memset(counters->last, 0, sizeof(counters->last));
	counters->epoch = net->epoch;

	for (int i = 0; i < HERMON_PORT_COUNTERS; i++) {
		u64 now = hermon_frame_counter_read(&hermon_frame_counters[i], counters->answer);

		/* A count that falls has wrapped, or firmware has cleared it. */
		atomic64_add(now >= counters->last[i] ? now - counters->last[i] : now,
			     &counters->totals[i]);
		counters->last[i] = now;
	}
}

static struct hermon_queue_counts hermon_queue_counts(const struct hermon_queue_stats *stats)
{
	struct hermon_queue_counts counts;
	unsigned int start;

	do {
		start = u64_stats_fetch_begin(&stats->sync);
		counts.packets = u64_stats_read(&stats->packets);
		counts.bytes = u64_stats_read(&stats->bytes);
		counts.dropped = u64_stats_read(&stats->dropped);
		counts.errors = u64_stats_read(&stats->errors);
	} while (u64_stats_fetch_retry(&stats->sync, start));
	return counts;
}

void hermon_net_get_stats(struct net_device *netdev, struct rtnl_link_stats64 *stats)
{
	struct hermon_net *net = netdev_priv(netdev);
	const atomic64_t *port = net->counters.totals;

	stats->multicast = atomic64_read(&port[HERMON_RX_MULTICAST]);
	stats->rx_dropped = atomic64_read(&port[HERMON_RX_DROPPED]);
	stats->rx_fifo_errors = atomic64_read(&port[HERMON_RX_OVERFLOWS]);
	stats->rx_length_errors = atomic64_read(&port[HERMON_RX_WRONG_LENGTH]);
	stats->rx_crc_errors = atomic64_read(&port[HERMON_RX_CRC]);
	stats->tx_dropped = atomic64_read(&port[HERMON_TX_DROPPED]);
	stats->tx_errors = atomic64_read(&port[HERMON_TX_GIANTS]);
	for (int i = HERMON_RX_FIRST_ERROR; i <= HERMON_RX_LAST_ERROR; i++)
		stats->rx_errors += atomic64_read(&port[i]);

	for (u32 i = 0; i < netdev->num_rx_queues; i++) {
		struct hermon_queue_counts counts = hermon_queue_counts(&net->rx[i].stats);

		stats->rx_packets += counts.packets;
		stats->rx_bytes += counts.bytes;
		stats->rx_dropped += counts.dropped;
		stats->rx_errors += counts.errors;
	}
	for (u32 i = 0; i < netdev->num_tx_queues; i++) {
		struct hermon_queue_counts counts = hermon_queue_counts(&net->tx[i].stats);

		stats->tx_packets += counts.packets;
		stats->tx_bytes += counts.bytes;
		stats->tx_dropped += counts.dropped;
	}
}

int hermon_net_get_sset_count(struct net_device *netdev, int set)
{
	const struct hermon_net *net = netdev_priv(netdev);

	if (set != ETH_SS_STATS)
		return -EOPNOTSUPP;
	return HERMON_PORT_COUNTERS + ARRAY_SIZE(hermon_queue_count_names) *
				      (net->shape.rx_queues + net->shape.tx_queues);
}

static void hermon_name_queue_counts(u8 **text, const char *direction, u32 queues)
{
	for (u32 queue = 0; queue < queues; queue++)
		for (int i = 0; i < ARRAY_SIZE(hermon_queue_count_names); i++)
			ethtool_sprintf(text, "%s%u_%s", direction, queue,
					hermon_queue_count_names[i]);
}

void hermon_net_get_strings(struct net_device *netdev, u32 set, u8 *text)
{
	const struct hermon_net *net = netdev_priv(netdev);

	for (int i = 0; i < HERMON_PORT_COUNTERS; i++)
		ethtool_puts(&text, hermon_frame_counters[i].name);
	hermon_name_queue_counts(&text, "rx", net->shape.rx_queues);
	hermon_name_queue_counts(&text, "tx", net->shape.tx_queues);
}

void hermon_net_get_ethtool_stats(struct net_device *netdev,
				  struct ethtool_stats *request, u64 *values)
{
	struct hermon_queue_counts *counts = (void *)(values + HERMON_PORT_COUNTERS);
	struct hermon_net *net = netdev_priv(netdev);

	guard(mutex)(&net->lock);
	if (net->up && !hermon_is_halted(net->dev))
		hermon_net_count_port(net);

	for (int i = 0; i < HERMON_PORT_COUNTERS; i++)
		values[i] = atomic64_read(&net->counters.totals[i]);
	for (u32 i = 0; i < net->shape.rx_queues; i++)
		*counts++ = hermon_queue_counts(&net->rx[i].stats);
	for (u32 i = 0; i < net->shape.tx_queues; i++)
		*counts++ = hermon_queue_counts(&net->tx[i].stats);
}
