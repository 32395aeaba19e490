/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Other kernels' network stack, made to look like 6.12's. */
#ifndef HERMON_COMPAT_NET_H
#define HERMON_COMPAT_NET_H

#include <linux/dim.h>
#include <linux/ethtool.h>
#include <net/netdev_queues.h>
#include <net/page_pool/helpers.h>

#ifdef HERMON_HAVE_DIM_POINTER
#define net_dim(dim, sample) net_dim(dim, &(sample))
#endif

#ifndef HERMON_HAVE_QUEUE_NAPI
enum netdev_queue_type { NETDEV_QUEUE_TYPE_RX, NETDEV_QUEUE_TYPE_TX };

static inline void netif_napi_set_irq(struct napi_struct *napi, int irq) {}
static inline void netif_queue_set_napi(struct net_device *netdev, unsigned int index,
					enum netdev_queue_type type, struct napi_struct *napi) {}
#endif

#ifndef netif_txq_completed_wake
static inline void netif_txq_completed_wake(struct netdev_queue *txq, u32 packets, u32 bytes,
					    u32 room, u32 enough)
{
	netdev_tx_completed_queue(txq, packets, bytes);
	smp_mb(); /* the tail, then the queue's state; pairs with stopping it */
	if (packets && room >= enough && netif_tx_queue_stopped(txq))
		netif_tx_wake_queue(txq);
}
#endif

#ifndef PP_FLAG_PAGE_FRAG
#define PP_FLAG_PAGE_FRAG 0
#endif

#ifdef HERMON_HAVE_PAGE_POOL_NETDEV
#define HERMON_PAGE_POOL_OWNER(its_napi, its_netdev) .napi = (its_napi), .netdev = (its_netdev),
#else
#define HERMON_PAGE_POOL_OWNER(its_napi, its_netdev)
#endif

#ifndef HERMON_HAVE_PAGE_POOL_SYNC
static inline void page_pool_dma_sync_for_cpu(struct page_pool *pool, struct page *page,
					      u32 offset, u32 bytes)
{
	dma_sync_single_range_for_cpu(pool->p.dev, page_pool_get_dma_addr(page),
				      pool->p.offset + offset, bytes, pool->p.dma_dir);
}
#endif

#ifndef HERMON_HAVE_ETHTOOL_PUTS
#define ethtool_puts(at, text) ethtool_sprintf(at, "%s", text)
#endif

#ifndef HERMON_HAVE_RXFH_PARAM
struct ethtool_rxfh_param {
	u8 hfunc;
	u32 *indir;
	u8 *key;
};
#endif

/* The driver's, in hermon_ethtool.c */
u32 hermon_get_rx_ring_count(struct net_device *netdev);
int hermon_get_rxfh(struct net_device *netdev, struct ethtool_rxfh_param *rxfh);
int hermon_set_rxfh(struct net_device *netdev, struct ethtool_rxfh_param *rxfh,
		    struct netlink_ext_ack *extack);

#ifdef HERMON_HAVE_RING_COUNT
#define HERMON_RING_COUNT_OP .get_rx_ring_count = hermon_get_rx_ring_count
#else
#define HERMON_RING_COUNT_OP .get_rxnfc = hermon_get_rxnfc

static inline int hermon_get_rxnfc(struct net_device *netdev, struct ethtool_rxnfc *request,
				   u32 *rules)
{
	if (request->cmd != ETHTOOL_GRXRINGS)
		return -EOPNOTSUPP;

	request->data = hermon_get_rx_ring_count(netdev);
	return 0;
}
#endif

#ifdef HERMON_HAVE_RXFH_PARAM
#define HERMON_RXFH_OPS .get_rxfh = hermon_get_rxfh, .set_rxfh = hermon_set_rxfh
#else
#define HERMON_RXFH_OPS .get_rxfh = hermon_get_old_rxfh, .set_rxfh = hermon_set_old_rxfh

static inline int hermon_get_old_rxfh(struct net_device *netdev, u32 *indir, u8 *key, u8 *hfunc)
{
	struct ethtool_rxfh_param rxfh = { .indir = indir, .key = key };
	int err = hermon_get_rxfh(netdev, &rxfh);

	if (hfunc)
		*hfunc = rxfh.hfunc;
	return err;
}

static inline int hermon_set_old_rxfh(struct net_device *netdev, const u32 *indir, const u8 *key,
				      const u8 hfunc)
{
	struct ethtool_rxfh_param param = { hfunc, (u32 *)indir, (u8 *)key };

	return hermon_set_rxfh(netdev, &param, NULL);
}
#endif

#endif
