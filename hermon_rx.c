// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Receiving
 *
 * Each slot has buffers for the largest frame, and a frame takes only those that
 * it fills. A buffer leaves the ring only once its successor has been allocated.
 * So a shortage of memory drops frames, but cannot leave the ring empty, with no
 * completion to come that would refill it.
 */

#include <linux/etherdevice.h>
#include <linux/sched/mm.h>
#include <net/page_pool/helpers.h>

#include "hermon_net.h"

/* The first buffer becomes the skb's head. */
#define HERMON_RX_HEADROOM	(NET_SKB_PAD + NET_IP_ALIGN)
#define HERMON_RX_FIRST_BYTES(buffer_bytes) \
	(SKB_WITH_OVERHEAD(buffer_bytes) - HERMON_RX_HEADROOM)

#define HERMON_RX_PATIENCE	(2 * HZ)

/* The send ring's one slot comes first. */
static __always_inline struct hermon_data_seg *hermon_rx_wqe(struct hermon_rx *rx, u32 slot)
{
	return hermon_ring_at(&rx->queue.qp.memory.ring, HERMON_CHUNK_BYTES +
			      (slot << rx->pieces_log2) * sizeof(struct hermon_data_seg));
}

static __always_inline struct hermon_rx_buffer *hermon_rx_buffers(struct hermon_rx *rx,
								  u32 slot)
{
	return &rx->buffers[slot << rx->pieces_log2];
}

/* Replaces @buffer, or else leaves it and @seg alone. */
static __always_inline bool hermon_rx_renew(struct hermon_rx *rx,
					    struct hermon_rx_buffer *buffer,
					    struct hermon_data_seg *seg, u32 headroom)
{
	unsigned int offset;
	struct page *page = page_pool_dev_alloc_frag(rx->pool, &offset, rx->buffer_bytes);

	if (unlikely(!page))
		return false;

	*buffer = (struct hermon_rx_buffer){ page, offset };
	seg->address = cpu_to_be64(page_pool_get_dma_addr(page) + offset + headroom);
	return true;
}

/* Sets *@full to what @buffer was, for the CPU to read. */
static __always_inline bool hermon_rx_take(struct hermon_rx *rx,
					   struct hermon_rx_buffer *buffer,
					   struct hermon_data_seg *seg, u32 headroom,
					   u32 bytes, struct hermon_rx_buffer *full)
{
	*full = *buffer;
	if (!hermon_rx_renew(rx, buffer, seg, headroom))
		return false;

	page_pool_dma_sync_for_cpu(rx->pool, full->page, full->offset + headroom, bytes);
	return true;
}

static __always_inline struct sk_buff *hermon_rx_build(struct hermon_rx *rx, u32 slot,
						       u32 left)
{
	u32 bytes = min_t(u32, left, HERMON_RX_FIRST_BYTES(rx->buffer_bytes));
	struct hermon_rx_buffer full, *buffer = hermon_rx_buffers(rx, slot);
	struct hermon_data_seg *seg = hermon_rx_wqe(rx, slot);
	struct sk_buff *skb;
	void *start;

	if (!hermon_rx_take(rx, buffer, seg, HERMON_RX_HEADROOM, bytes, &full))
		return NULL;

	start = page_address(full.page) + full.offset;
	net_prefetch(start + HERMON_RX_HEADROOM);
	skb = napi_build_skb(start, rx->buffer_bytes);
	if (unlikely(!skb)) {
		page_pool_recycle_direct(rx->pool, full.page);
		return NULL;
	}
	skb_mark_for_recycle(skb);
	skb_reserve(skb, HERMON_RX_HEADROOM);
	__skb_put(skb, bytes);

	while ((left -= bytes)) {
		bytes = min(left, rx->buffer_bytes);
		if (!hermon_rx_take(rx, ++buffer, ++seg, 0, bytes, &full)) {
			dev_kfree_skb_any(skb);
			return NULL;
		}
		skb_add_rx_frag(skb, skb_shinfo(skb)->nr_frags, full.page, full.offset, bytes,
				rx->buffer_bytes);
	}
	return skb;
}

static __always_inline void hermon_rx_describe(const struct hermon_rx *rx,
					       const struct hermon_cqe *cqe,
					       struct sk_buff *skb)
{
	struct net_device *netdev = rx->queue.napi.dev;
	u32 tags = be32_to_cpu(cqe->qpn) & (HERMON_CQE_VLAN | HERMON_CQE_SERVICE_VLAN);
	bool checked = hermon_cqe_checksum_is_good(cqe);

	if (checked && (netdev->features & NETIF_F_RXCSUM))
		skb->ip_summed = CHECKSUM_UNNECESSARY;
	if (rx->hashed && (netdev->features & NETIF_F_RXHASH))
		skb_set_hash(skb, be32_to_cpu(cqe->immediate),
			     checked ? PKT_HASH_TYPE_L4 : PKT_HASH_TYPE_L3);
	if (tags && rx->strips_vlans)
		__vlan_hwaccel_put_tag(skb, tags & HERMON_CQE_VLAN ? htons(ETH_P_8021Q) :
								     htons(ETH_P_8021AD),
				       be16_to_cpu(cqe->sl));

	skb_record_rx_queue(skb, rx->index);
	skb->protocol = eth_type_trans(skb, netdev);
}

/* Returns the bytes that went to the stack. */
static __always_inline u32 hermon_rx_deliver(struct hermon_rx *rx, u32 slot,
					     const struct hermon_cqe *cqe)
{
	u32 bytes = be32_to_cpu(READ_ONCE(cqe->length));
	struct sk_buff *skb;

	if (unlikely(hermon_cqe_opcode(cqe) == HERMON_CQE_ERROR ||
		     (cqe->l4_status & HERMON_CQE_BAD_FCS) ||
		     bytes < ETH_HLEN || bytes > rx->frame_bytes)) {
		hermon_queue_stats_inc(&rx->stats, &rx->stats.errors);
		return 0;
	}

	skb = hermon_rx_build(rx, slot, bytes);
	if (unlikely(!skb)) {
		hermon_queue_stats_inc(&rx->stats, &rx->stats.dropped);
		return 0;
	}

	hermon_rx_describe(rx, cqe, skb);
	napi_gro_receive(&rx->queue.napi, skb);
	return bytes;
}

/* One slot is held back, so that the CQ needs no more entries than the ring. */
static void hermon_rx_post(struct hermon_rx *rx)
{
	hermon_put_receive_count(&rx->queue.qp.memory.record,
				 rx->queue.cq.consumed + rx->slots - 1);
}

static void hermon_rx_adapt(struct work_struct *work)
{
	struct hermon_rx *rx = container_of(work, struct hermon_rx, dim.work);
	struct dim_cq_moder best = net_dim_get_rx_moderation(rx->dim.mode, rx->dim.profile_ix);

	if (READ_ONCE(rx->queue.net->adaptive))
		hermon_modify_cq(&rx->queue.cq.ibcq, best.pkts, best.usec);
	rx->dim.state = DIM_START_MEASURE;
}

static void hermon_rx_rest(struct hermon_rx *rx)
{
	struct hermon_cq *cq = &rx->queue.cq;
	struct dim_sample sample = {};

	if (READ_ONCE(rx->queue.net->adaptive)) {
		dim_update_sample(READ_ONCE(cq->events), u64_stats_read(&rx->stats.packets),
				  u64_stats_read(&rx->stats.bytes), &sample);
		net_dim(&rx->dim, sample);
	}
	hermon_arm_cq(&cq->ibcq, IB_CQ_NEXT_COMP);
}

static __always_inline bool hermon_rx_is_flushed(const struct hermon_cqe *cqe)
{
	return unlikely(hermon_cqe_opcode(cqe) == HERMON_CQE_ERROR) &&
	       cqe->syndrome == HERMON_SYNDROME_FLUSHED;
}

/* Frames complete in the order of their slots. */
static int hermon_rx_poll(struct napi_struct *napi, int budget)
{
	struct hermon_rx *rx = container_of(napi, struct hermon_rx, queue.napi);
	struct hermon_cq *cq = &rx->queue.cq;
	const struct hermon_cqe *cqe = NULL;
	u32 packets = 0, bytes = 0;
	int taken = 0;

	while (taken < budget && (cqe = hermon_cq_peek(cq, cq->consumed + taken)) &&
	       !hermon_rx_is_flushed(cqe)) {
		u32 passed = hermon_rx_deliver(rx, (cq->consumed + taken++) & (rx->slots - 1), cqe);

		packets += !!passed;
		bytes += passed;
	}

	hermon_cq_consume(cq, taken);
	hermon_rx_post(rx);
	hermon_queue_stats_add(&rx->stats, packets, bytes);
	if (taken == budget || !napi_complete_done(napi, taken))
		return taken;

	if (unlikely(cqe))
		hermon_net_break(rx->queue.net);
	else
		hermon_rx_rest(rx);
	return taken;
}

/* Given GFP_KERNEL, the pool may sleep with bottom halves off. So wait for reclaim here. */
static bool hermon_rx_renew_patiently(struct hermon_rx *rx, struct hermon_rx_buffer *buffer,
				      struct hermon_data_seg *seg, u32 headroom)
{
	unsigned long deadline = jiffies + HERMON_RX_PATIENCE;

	while (!hermon_rx_renew(rx, buffer, seg, headroom)) {
		if (time_after(jiffies, deadline))
			return false;
		memalloc_retry_wait(GFP_ATOMIC);
	}
	return true;
}

static int hermon_rx_fill_slot(struct hermon_rx *rx, u32 slot)
{
	struct hermon_rx_buffer *buffers = hermon_rx_buffers(rx, slot);
	struct hermon_data_seg *segs = hermon_rx_wqe(rx, slot);

	for (u32 i = 0; i < rx->pieces; i++) {
		if (!hermon_rx_renew_patiently(rx, &buffers[i], &segs[i],
					       i ? 0 : HERMON_RX_HEADROOM))
			return -ENOMEM;
		segs[i].lkey = rx->queue.net->lkey;
		segs[i].length = cpu_to_be32(i ? rx->buffer_bytes :
						 HERMON_RX_FIRST_BYTES(rx->buffer_bytes));
	}
	if (!is_power_of_2(rx->pieces))
		segs[rx->pieces].lkey = cpu_to_be32(HERMON_END_LKEY);
	return 0;
}

static int hermon_rx_fill(struct hermon_rx *rx)
{
	struct hermon_net *net = rx->queue.net;
	const struct page_pool_params params = {
		.flags = PP_FLAG_DMA_MAP | PP_FLAG_DMA_SYNC_DEV | PP_FLAG_PAGE_FRAG,
		.pool_size = DIV_ROUND_UP(rx->slots * rx->pieces * rx->buffer_bytes, PAGE_SIZE),
		.nid = NUMA_NO_NODE,
		.dev = net->dev->dma_dev,
		.dma_dir = DMA_FROM_DEVICE,
		.max_len = PAGE_SIZE,
		HERMON_PAGE_POOL_OWNER(&rx->queue.napi, net->netdev)
	};
	struct page_pool *pool = page_pool_create(&params);
	int err = 0;

	if (IS_ERR(pool))
		return PTR_ERR(pool);

	rx->pool = pool;
	rx->buffers = kvcalloc(rx->slots << rx->pieces_log2, sizeof(*rx->buffers), GFP_KERNEL);
	if (!rx->buffers)
		return -ENOMEM;

	for (u32 slot = 0; slot < rx->slots && !err; slot++)
		err = hermon_rx_fill_slot(rx, slot);
	return err;
}

static int hermon_rx_start(struct hermon_rx *rx)
{
	struct hermon_net *net = rx->queue.net;
	struct hermon_qp_context qpc = hermon_net_qp_context(net, &rx->queue.cq);

	qpc.rq_shape = hermon_ring_shape(rx->slots, HERMON_WQE_UNIT_LOG2 + rx->pieces_log2);
	hermon_rx_post(rx);
	return hermon_net_qp_start(net, &rx->queue.qp, &qpc);
}

static void hermon_rx_size(struct hermon_rx *rx, const struct hermon_net_shape *shape)
{
	u32 frame_bytes = HERMON_FRAME_BYTES(shape->mtu), overhead;

	rx->frame_bytes = frame_bytes;
	rx->buffer_bytes = frame_bytes <= HERMON_RX_FIRST_BYTES(SZ_2K) ? SZ_2K : SZ_4K;
	overhead = rx->buffer_bytes - HERMON_RX_FIRST_BYTES(rx->buffer_bytes);
	rx->pieces = DIV_ROUND_UP(frame_bytes + overhead, rx->buffer_bytes);
	rx->pieces_log2 = order_base_2(rx->pieces);
	rx->slots = shape->rx_slots;
	rx->strips_vlans = shape->strips_vlans;
	rx->hashed = shape->rx_queues > 1;
}

int hermon_rx_open(struct hermon_net *net, u32 index, u32 qpn)
{
	struct hermon_rx *rx = &net->rx[index];
	int err;

	hermon_rx_size(rx, &net->shape);
	rx->index = index;
	rx->queue.qp.number = qpn;
	rx->dim = (struct dim){ .mode = DIM_CQ_PERIOD_MODE_START_FROM_EQE };
	INIT_WORK(&rx->dim.work, hermon_rx_adapt);

	err = hermon_net_queue_open(net, &rx->queue, index, rx->slots, HERMON_CHUNK_BYTES +
				    (rx->slots << rx->pieces_log2) * sizeof(struct hermon_data_seg),
				    hermon_rx_poll);
	if (err)
		return err;

	err = hermon_rx_fill(rx) ?: hermon_rx_start(rx);
	if (err)
		hermon_rx_close(rx);
	return err;
}

void hermon_rx_close(struct hermon_rx *rx)
{
	cancel_work_sync(&rx->dim.work);
	hermon_net_qp_stop(rx->queue.net, &rx->queue.qp);

	for (u32 i = 0; rx->buffers && i < rx->slots << rx->pieces_log2; i++)
		if (rx->buffers[i].page)
			page_pool_put_full_page(rx->pool, rx->buffers[i].page, false);
	kvfree(rx->buffers);
	page_pool_destroy(rx->pool);
	rx->buffers = NULL;
	rx->pool = NULL;

	hermon_net_queue_close(&rx->queue);
}
