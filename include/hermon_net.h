/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The network interface of an Ethernet port. */
#ifndef HERMON_NET_H
#define HERMON_NET_H

#include <linux/dim.h>
#include <linux/netdevice.h>
#include <linux/u64_stats_sync.h>
#include <net/dcbnl.h>

#include "hermon_ether.h"
#include "hermon_mr.h"
#include "hermon_qp.h"

/* The bounds of a ring: receives, or 64-byte chunks of sends */
#define HERMON_NET_MIN_RING	64
#define HERMON_NET_MAX_RING	8192

/* Past this many addresses, the interface takes all of the kind. */
#define HERMON_NET_ADDRESSES	256

#define HERMON_PORT_COUNTERS	20
#define HERMON_TX_CLOSED	U32_MAX

/* A QP that carries whole frames. No event finds it, and a reset loses it. */
struct hermon_net_qp {
	u32 number;
	u32 epoch;
	bool handed_over;
	struct hermon_queue_memory memory;
};

/* What a transmit and a receive queue have in common */
struct hermon_net_queue {
	struct hermon_net *net;
	struct hermon_net_qp qp;
	struct hermon_cq cq;
	struct napi_struct napi;
};

struct hermon_queue_stats {
	u64_stats_t packets;
	u64_stats_t bytes;
	u64_stats_t dropped; /* for want of memory, or of a card */
	u64_stats_t errors;
	struct u64_stats_sync sync;
};

/* A send, under its first chunk. Its mapped pieces start at unit @gather. */
struct hermon_tx_slot {
	struct sk_buff *skb;
	u32 wire_bytes;
	u8 chunks;
	u8 gather; /* or 0 if it is all inline */
	u8 header_bytes;
};

struct hermon_tx {
	struct hermon_net_queue queue;
	struct netdev_queue *txq;
	struct hermon_tx_slot *slots;
	u32 epoch; /* in which it takes frames, or HERMON_TX_CLOSED */
	u32 chunks;
	u32 tail;

	u32 head ____cacheline_aligned_in_smp;
	struct hermon_queue_stats stats;
};

struct hermon_rx_buffer {
	struct page *page;
	unsigned int offset;
};

struct hermon_rx {
	struct hermon_net_queue queue;
	struct page_pool *pool;
	struct hermon_rx_buffer *buffers;
	u32 slots;
	u32 buffer_bytes;
	u32 frame_bytes;
	u16 index;
	u8 pieces;
	u8 pieces_log2;
	bool strips_vlans;
	bool hashed;
	struct hermon_queue_stats stats;
	struct dim dim;
} ____cacheline_aligned_in_smp;

/* What only new queues can change */
struct hermon_net_shape {
	u32 rx_queues;
	u32 tx_queues;
	u32 rx_slots;
	u32 tx_chunks;
	u16 mtu;
	bool strips_vlans;
	u8 rss_key[HERMON_RSS_KEY_BYTES];
};

struct hermon_moderation {
	u16 frames;
	u16 us;
};

/**
 * struct hermon_filters - which frames the interface gets
 * @vlans: those that the stack has asked for, with either kind of tag
 * @listed_vlans: those of them that hold a slot in the port's table
 * @all_vlans: the card passes every one
 * @wanted: the addresses that it has asked for, as last read
 * @wanted_count: how many
 * @steered: those that the card knows
 * @steered_count: how many
 * @others: whether the card passes all other multicast, and unicast
 * @stale: the stack's wishes have changed; set without the lock
 */
struct hermon_filters {
	unsigned long vlans[2][BITS_TO_LONGS(VLAN_N_VID)];
	DECLARE_BITMAP(listed_vlans, VLAN_N_VID);
	bool all_vlans;
	u8 wanted[HERMON_NET_ADDRESSES][ETH_ALEN] __aligned(2);
	u32 wanted_count;
	struct hermon_steering steered[HERMON_NET_ADDRESSES];
	u32 steered_count;
	bool others[2];
	bool stale;
};

/* The card's counts start again at a reset, so the driver adds up their steps. */
struct hermon_port_counters {
	u64 last[HERMON_PORT_COUNTERS];
	atomic64_t totals[HERMON_PORT_COUNTERS];
	u32 epoch;
	u8 answer[HERMON_ETHER_STATS_BYTES] __aligned(8);
};

/**
 * struct hermon_net - a network interface's private data
 * @dev: the card
 * @tx: room for the most transmit queues; their statistics outlive them
 * @rx: the same for receiving
 * @lkey: @region's key, as WQEs hold it
 * @port: its port
 * @netdev: the interface
 * @pd: the domain of its QPs
 * @region: all of the bus
 * @shape: under the RTNL, as are the next four
 * @rx_moderation: for receive queues, unless @adaptive
 * @tx_moderation: for transmit queues
 * @adaptive: receive moderation follows the traffic
 * @ets: what was asked of DCB
 * @lock: what follows; taken inside the RTNL
 * @up: the queues exist, though a reset may have lost them
 * @broken: one of them has failed; set without the lock
 * @epoch: when they were made
 * @rss: the QP that spreads frames over the receive queues, if they are several
 * @link: as last read
 * @link_stale: it may have changed; set without the lock
 * @filters: what it receives
 * @counters: the port's
 * @chores: follows the link, the filters and the counters
 * @rebuild: makes new queues for ones that are lost or broken
 */
struct hermon_net {
	struct hermon_dev *dev;
	struct hermon_tx *tx;
	struct hermon_rx *rx;
	__be32 lkey;
	struct hermon_port *port;
	struct net_device *netdev;
	struct hermon_pd pd;
	struct ib_mr *region;

	struct hermon_net_shape shape;
	struct hermon_moderation rx_moderation;
	struct hermon_moderation tx_moderation;
	bool adaptive;
	struct ieee_ets ets;

	struct mutex lock; /* see above */
	bool up;
	bool broken;
	u32 epoch;
	struct hermon_net_qp rss;
	struct hermon_ether_link link;
	bool link_stale;
	struct hermon_filters filters;
	struct hermon_port_counters counters;
	struct delayed_work chores;
	struct delayed_work rebuild;
};

static inline u32 hermon_net_max_tx_queues(const struct hermon_dev *dev)
{
	return dev->eqs.completion_count;
}

/* The card spreads frames over a power of two of queues. */
static inline u32 hermon_net_max_rx_queues(const struct hermon_dev *dev)
{
	return rounddown_pow_of_two(min(dev->eqs.completion_count, dev->caps.rss_queues));
}

static inline u32 hermon_net_max_ring(const struct hermon_dev *dev)
{
	return min3((u32)HERMON_NET_MAX_RING, dev->caps.qp_wqes, dev->caps.cqes);
}

static inline void hermon_queue_stats_add(struct hermon_queue_stats *stats,
					  u32 packets, u32 bytes)
{
	u64_stats_update_begin(&stats->sync);
	u64_stats_add(&stats->packets, packets);
	u64_stats_add(&stats->bytes, bytes);
	u64_stats_update_end(&stats->sync);
}

static inline void hermon_queue_stats_inc(struct hermon_queue_stats *stats,
					  u64_stats_t *counter)
{
	u64_stats_update_begin(&stats->sync);
	u64_stats_inc(counter);
	u64_stats_update_end(&stats->sync);
}

int hermon_nets_start(struct hermon_dev *dev);
void hermon_nets_stop(struct hermon_dev *dev);
void hermon_nets_set_present(struct hermon_dev *dev, bool present);

void hermon_net_life_init(struct hermon_net *net);
int hermon_net_start(struct hermon_net *net);
void hermon_net_stop(struct hermon_net *net);
int hermon_net_reshape(struct hermon_net *net, const struct hermon_net_shape *shape);
void hermon_net_spread_senders(struct hermon_net *net, u32 first_queue);
void hermon_net_poke(struct hermon_net *net);
void hermon_net_notify(struct hermon_port *port);
void hermon_net_break(struct hermon_net *net);

int hermon_net_queues_open(struct hermon_net *net);
void hermon_net_queues_close(struct hermon_net *net);
int hermon_net_moderate(struct hermon_net *net);

struct hermon_qp_context hermon_net_qp_context(const struct hermon_net *net,
					       const struct hermon_cq *cq);
int hermon_net_qp_open(struct hermon_net *net, struct hermon_net_qp *qp,
		       size_t ring_bytes);
int hermon_net_qp_start(struct hermon_net *net, struct hermon_net_qp *qp,
			struct hermon_qp_context *qpc);
void hermon_net_qp_stop(struct hermon_net *net, struct hermon_net_qp *qp);
void hermon_net_qp_close(struct hermon_net *net, struct hermon_net_qp *qp);
int hermon_net_queue_open(struct hermon_net *net, struct hermon_net_queue *queue,
			  u32 index, u32 entries, size_t ring_bytes,
			  int (*poll)(struct napi_struct *napi, int budget));
void hermon_net_queue_close(struct hermon_net_queue *queue);

int hermon_tx_open(struct hermon_net *net, u32 index);
void hermon_tx_close(struct hermon_tx *tx);
netdev_tx_t hermon_tx_send(struct sk_buff *skb, struct net_device *netdev);
netdev_features_t hermon_tx_check(struct sk_buff *skb, struct net_device *netdev,
				  netdev_features_t features);

int hermon_rx_open(struct hermon_net *net, u32 index, u32 qpn);
void hermon_rx_close(struct hermon_rx *rx);

void hermon_filters_apply(struct hermon_net *net);
void hermon_filters_set_vlan(struct hermon_net *net, __be16 protocol, u16 vlan, bool wanted);
void hermon_filters_clear(struct hermon_net *net);

void hermon_net_count_port(struct hermon_net *net);
void hermon_net_get_stats(struct net_device *netdev, struct rtnl_link_stats64 *stats);
int hermon_net_get_sset_count(struct net_device *netdev, int set);
void hermon_net_get_strings(struct net_device *netdev, u32 set, u8 *text);
void hermon_net_get_ethtool_stats(struct net_device *netdev,
				  struct ethtool_stats *request, u64 *values);

extern const struct ethtool_ops hermon_ethtool_ops;

#ifdef CONFIG_DCB
void hermon_dcb_init(struct hermon_net *net);
#else
static inline void hermon_dcb_init(struct hermon_net *net) {}
#endif

#endif
