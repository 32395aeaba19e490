// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Transmitting
 *
 * A frame's WQE takes as many 64-byte chunks as it needs, and may run over the
 * end of a page or of the ring. So each segment finds its place by itself.
 *
 * The card reads ahead, and believes any chunk that does not start with a stamp.
 * So a chunk's first word is written last, and only once nothing can fail any
 * more. A completion stamps its chunks again.
 */

#include <linux/bitfield.h>
#include <linux/tcp.h>
#include <net/netdev_queues.h>

#include "hermon_net.h"

#define HERMON_UNITS_PER_CHUNK	(HERMON_CHUNK_BYTES / HERMON_WQE_UNIT_BYTES)
#define HERMON_TX_MAX_CHUNKS	DIV_ROUND_UP(HERMON_WQE_UNITS, HERMON_UNITS_PER_CHUNK)

/* Copying this much into two chunks is cheaper than mapping it. */
#define HERMON_TX_SECOND_BYTES	(HERMON_CHUNK_BYTES - sizeof(struct hermon_inline_seg))
#define HERMON_TX_FIRST_BYTES	(HERMON_TX_SECOND_BYTES - sizeof(struct hermon_control_seg))
#define HERMON_TX_INLINE_BYTES	(HERMON_TX_FIRST_BYTES + HERMON_TX_SECOND_BYTES)

/* The 16-byte unit number @unit of the WQE that starts at chunk @start */
static __always_inline void *hermon_tx_at(const struct hermon_tx *tx, u32 start, u32 unit)
{
	u32 offset = start * HERMON_CHUNK_BYTES + unit * HERMON_WQE_UNIT_BYTES;

	return hermon_ring_at(&tx->queue.qp.memory.ring,
			      offset & (tx->chunks * HERMON_CHUNK_BYTES - 1));
}

static __always_inline u32 hermon_tx_room(const struct hermon_tx *tx)
{
	/* Pairs with hermon_tx_poll(): freed chunks have been stamped. */
	u32 tail = smp_load_acquire(&tx->tail);

	return tx->chunks - HERMON_HEADROOM(HERMON_CHUNK_LOG2) - (READ_ONCE(tx->head) - tail);
}

static __always_inline u32 hermon_tx_wake_room(const struct hermon_tx *tx)
{
	return HERMON_TX_MAX_CHUNKS + tx->chunks / 8;
}

/* As a WQE's first word it also says "not valid" for the lap after @chunk's. */
static __always_inline void hermon_tx_stamp(struct hermon_tx *tx, u32 chunk)
{
	*(__be32 *)hermon_tx_at(tx, chunk, 0) =
		cpu_to_be32(chunk & tx->chunks ? HERMON_STAMP : HERMON_STAMP & ~HERMON_WQE_ODD_LAP);
}

static __always_inline u32 hermon_tx_units(u32 bytes)
{
	return DIV_ROUND_UP(bytes, HERMON_WQE_UNIT_BYTES);
}

/* Returns the WQE's size in units, as do the other builders; or 0 for failure. */
static __always_inline u32 hermon_tx_put_inline(struct hermon_tx *tx, struct sk_buff *skb,
						struct hermon_inline_seg *seg)
{
	u32 bytes = min_t(u32, skb->len, HERMON_TX_FIRST_BYTES);

	if (unlikely(skb_copy_bits(skb, 0, seg->data, bytes)))
		return 0;
	if (unlikely(bytes < HERMON_MIN_FRAME_BYTES)) {
		memset(seg->data + bytes, 0, HERMON_MIN_FRAME_BYTES - bytes);
		bytes = HERMON_MIN_FRAME_BYTES;
	}
	seg->length = cpu_to_be32(HERMON_INLINE | bytes);
	if (skb->len <= HERMON_TX_FIRST_BYTES)
		return 1 + hermon_tx_units(sizeof(*seg) + bytes);

	seg = hermon_tx_at(tx, tx->head, HERMON_UNITS_PER_CHUNK);
	bytes = skb->len - HERMON_TX_FIRST_BYTES;
	if (unlikely(skb_copy_bits(skb, HERMON_TX_FIRST_BYTES, seg->data, bytes)))
		return 0;

	dma_wmb(); /* the rest of the chunk, then its stamp's place */
	seg->length = cpu_to_be32(HERMON_INLINE | bytes);
	return HERMON_UNITS_PER_CHUNK + hermon_tx_units(sizeof(*seg) + bytes);
}

static __always_inline dma_addr_t hermon_tx_address(struct hermon_tx *tx, u32 start, u32 unit)
{
	return be64_to_cpu(((struct hermon_data_seg *)hermon_tx_at(tx, start, unit))->address);
}

static __always_inline void hermon_tx_unmap(struct hermon_tx *tx, u32 start,
					    const struct hermon_tx_slot *slot, u32 frags)
{
	u32 head_bytes = skb_headlen(slot->skb) - slot->header_bytes;
	struct device *dma_dev = tx->queue.net->dev->dma_dev;
	const skb_frag_t *frag = skb_shinfo(slot->skb)->frags;
	u32 unit = slot->gather;

	if (head_bytes)
		dma_unmap_single(dma_dev, hermon_tx_address(tx, start, unit++), head_bytes,
				 DMA_TO_DEVICE);
	for (; frags; frags--, frag++)
		dma_unmap_page(dma_dev, hermon_tx_address(tx, start, unit++),
			       skb_frag_size(frag), DMA_TO_DEVICE);
}

static __always_inline bool hermon_tx_put_address(struct hermon_tx *tx, u32 unit,
						  dma_addr_t dma)
{
	struct hermon_data_seg *seg = hermon_tx_at(tx, tx->head, unit);
	const struct hermon_net *net = tx->queue.net;

	seg->lkey = net->lkey;
	seg->address = cpu_to_be64(dma);
	return !dma_mapping_error(net->dev->dma_dev, dma);
}

static __always_inline void hermon_tx_put_length(struct hermon_tx *tx, u32 unit, u32 bytes)
{
	struct hermon_data_seg *seg = hermon_tx_at(tx, tx->head, unit);

	dma_wmb(); /* the rest of the chunk, then its stamp's place */
	seg->length = cpu_to_be32(bytes ?: HERMON_INLINE);
}

/* Points at all of the frame past slot->header_bytes. */
static __always_inline u32 hermon_tx_put_gather(struct hermon_tx *tx,
						const struct hermon_tx_slot *slot)
{
	struct device *dma_dev = tx->queue.net->dev->dma_dev;
	struct sk_buff *skb = slot->skb;
	const struct skb_shared_info *shared = skb_shinfo(skb);
	u32 head_bytes = skb_headlen(skb) - slot->header_bytes;
	u32 first_frag = slot->gather + !!head_bytes;
	u32 i;

	if (head_bytes &&
	    !hermon_tx_put_address(tx, slot->gather,
				   dma_map_single(dma_dev, skb->data + slot->header_bytes,
						  head_bytes, DMA_TO_DEVICE)))
		return 0;

	for (i = 0; i < shared->nr_frags; i++) {
		const skb_frag_t *frag = &shared->frags[i];

		if (!hermon_tx_put_address(tx, first_frag + i,
					   skb_frag_dma_map(dma_dev, frag, 0, skb_frag_size(frag),
							    DMA_TO_DEVICE))) {
			hermon_tx_unmap(tx, tx->head, slot, i);
			return 0;
		}
	}

	while (i--)
		hermon_tx_put_length(tx, first_frag + i, skb_frag_size(&shared->frags[i]));
	if (head_bytes)
		hermon_tx_put_length(tx, slot->gather, head_bytes);
	return first_frag + shared->nr_frags;
}

/* The units of a large send in front of its gather list */
static u32 hermon_tx_header_units(u32 header_bytes)
{
	return 1 + hermon_tx_units(sizeof(struct hermon_lso_seg) + header_bytes);
}

/*
 * Its header overwrites stamps in any order, so the card must read it again.
 * Pages and rings of every size end at a multiple of 4 KiB.
 */
static u32 hermon_tx_put_large(struct hermon_tx *tx, struct hermon_tx_slot *slot,
			       struct hermon_lso_seg *seg)
{
	const struct skb_shared_info *shared = skb_shinfo(slot->skb);
	u32 bytes = skb_tcp_all_headers(slot->skb);
	u32 in_page = min_t(u32, bytes, SZ_4K - (uintptr_t)seg->header % SZ_4K);
	u32 units;

	slot->header_bytes = bytes;
	slot->gather = hermon_tx_header_units(bytes);
	slot->wire_bytes += (shared->gso_segs - 1) * bytes;
	units = hermon_tx_put_gather(tx, slot);
	if (!units)
		return 0;

	seg->mss_header_bytes = be32_encode_bits(shared->gso_size, HERMON_LSO_MSS) |
				be32_encode_bits(bytes, HERMON_LSO_HEADER_BYTES);
	memcpy(seg->header, slot->skb->data, in_page);
	if (unlikely(in_page < bytes))
		memcpy(hermon_tx_at(tx, tx->head, hermon_tx_header_units(in_page)),
		       slot->skb->data + in_page, bytes - in_page);
	return units;
}

/* Leaves to software what would not fit in one WQE. */
netdev_features_t hermon_tx_check(struct sk_buff *skb, struct net_device *netdev,
				  netdev_features_t features)
{
	const struct hermon_net *net = netdev_priv(netdev);
	u32 pieces = skb_shinfo(skb)->nr_frags + 1;
	u32 header_bytes = 0;

	if (skb_is_gso(skb)) {
		header_bytes = skb_tcp_all_headers(skb);
		if (header_bytes > min(skb_headlen(skb), U8_MAX) ||
		    !FIELD_FIT(HERMON_LSO_MSS, skb_shinfo(skb)->gso_size))
			features &= ~NETIF_F_GSO_MASK;
	}
	if (unlikely(pieces > 1 &&
		     (pieces > net->dev->caps.send_sges ||
		      (hermon_tx_header_units(header_bytes) + pieces) * HERMON_WQE_UNIT_BYTES >
			      net->dev->caps.send_wqe_bytes)))
		features &= ~(NETIF_F_GSO_MASK | NETIF_F_SG);
	return vlan_features_check(skb, features);
}

static __always_inline void hermon_tx_put_control(struct hermon_control_seg *control,
						  const struct sk_buff *skb, u32 units)
{
	bool tagged = skb_vlan_tag_present(skb);

	control->vlan = cpu_to_be16(tagged ? skb_vlan_tag_get(skb) : 0);
	control->insert = tagged ? HERMON_WQE_INSERT_VLAN : 0;
	control->fence_units = units;
	control->flags = cpu_to_be32(HERMON_WQE_SIGNALED | HERMON_WQE_NO_ICRC |
				     (skb->ip_summed == CHECKSUM_PARTIAL ?
					      HERMON_WQE_CHECKSUMS : 0));
	control->immediate = 0;
}

/* Interrupts or softirqs are off, so a halt waits for this to end. */
static __always_inline void hermon_tx_ring(const struct hermon_tx *tx)
{
	hermon_write32(FIELD_PREP(HERMON_SEND_DOORBELL_QPN, tx->queue.qp.number),
		       tx->queue.net->dev->uars.kernel + HERMON_UAR_SEND_DOORBELL);
}

static noinline netdev_tx_t hermon_tx_drop(struct hermon_tx *tx, struct sk_buff *skb)
{
	/* Frames before this one may have left the doorbell to it. */
	if (!hermon_is_lost(tx->queue.net->dev, READ_ONCE(tx->epoch)))
		hermon_tx_ring(tx);

	hermon_queue_stats_inc(&tx->stats, &tx->stats.dropped);
	dev_kfree_skb_any(skb);
	return NETDEV_TX_OK;
}

netdev_tx_t hermon_tx_send(struct sk_buff *skb, struct net_device *netdev)
{
	struct hermon_net *net = netdev_priv(netdev);
	struct hermon_tx *tx = &net->tx[skb_get_queue_mapping(skb)];
	u32 opcode = HERMON_SEND_PLAIN, packets = 1, units;
	struct hermon_control_seg *control;
	struct hermon_tx_slot *slot;
	bool ring;

	if (hermon_is_lost(net->dev, READ_ONCE(tx->epoch)))
		return hermon_tx_drop(tx, skb);

	control = hermon_tx_at(tx, tx->head, 0);
	slot = &tx->slots[tx->head & (tx->chunks - 1)];
	*slot = (struct hermon_tx_slot){ .skb = skb, .wire_bytes = skb->len };
	if (skb_is_gso(skb)) {
		opcode = HERMON_SEND_LSO | HERMON_WQE_REREAD;
		packets = skb_shinfo(skb)->gso_segs;
		units = hermon_tx_put_large(tx, slot, (void *)(control + 1));
	} else if (skb->len <= HERMON_TX_INLINE_BYTES) {
		units = hermon_tx_put_inline(tx, skb, (void *)(control + 1));
	} else {
		slot->gather = 1;
		units = hermon_tx_put_gather(tx, slot);
	}
	if (unlikely(!units))
		return hermon_tx_drop(tx, skb);

	hermon_tx_put_control(control, skb, units);
	opcode |= tx->head & tx->chunks ? HERMON_WQE_ODD_LAP : 0;
	slot->chunks = DIV_ROUND_UP(units, HERMON_UNITS_PER_CHUNK);
	WRITE_ONCE(tx->head, tx->head + slot->chunks);

	/* A busy card needs no doorbell, so the books are done before it can send. */
	skb_tx_timestamp(skb);
	hermon_queue_stats_add(&tx->stats, packets, slot->wire_bytes);
	netif_txq_maybe_stop(tx->txq, hermon_tx_room(tx), HERMON_TX_MAX_CHUNKS,
			     hermon_tx_wake_room(tx));
	ring = __netdev_tx_sent_queue(tx->txq, slot->wire_bytes, netdev_xmit_more());

	dma_wmb(); /* all of the WQE, then the word that makes it valid */
	WRITE_ONCE(control->owner_opcode, cpu_to_be32(opcode));
	if (ring)
		hermon_tx_ring(tx);
	return NETDEV_TX_OK;
}

/* Frees the send at chunk *@tail, and moves that on. Returns its wire bytes. */
static __always_inline u32 hermon_tx_retire(struct hermon_tx *tx, u32 *tail, int budget)
{
	const struct hermon_tx_slot *slot = &tx->slots[*tail & (tx->chunks - 1)];

	if (slot->gather)
		hermon_tx_unmap(tx, *tail, slot, skb_shinfo(slot->skb)->nr_frags);
	napi_consume_skb(slot->skb, budget);

	for (u32 left = slot->chunks; left; left--)
		hermon_tx_stamp(tx, (*tail)++);
	return slot->wire_bytes;
}

/* Returns false, and sees to the consequences, unless @cqe is a sent frame's. */
static __always_inline bool hermon_tx_is_sent(struct hermon_tx *tx,
					      const struct hermon_cqe *cqe, u32 past_tail,
					      u32 outstanding)
{
	struct hermon_net *net = tx->queue.net;

	if (unlikely(hermon_cqe_opcode(cqe) == HERMON_CQE_ERROR)) {
		hermon_warn(net->dev, "%s: a send failed with syndrome 0x%02x, 0x%02x\n",
			    net->netdev->name, cqe->syndrome, cqe->vendor_error);
		hermon_net_break(net);
		return false;
	}
	if (unlikely(past_tail >= outstanding)) {
		if (!hermon_is_lost(net->dev, tx->queue.qp.epoch))
			hermon_halt_soon(net->dev, "a completion names no outstanding frame");
		return false;
	}
	return true;
}

static int hermon_tx_poll(struct napi_struct *napi, int budget)
{
	struct hermon_tx *tx = container_of(napi, struct hermon_tx, queue.napi);
	u32 tail = tx->tail, taken = 0, bytes = 0;
	struct hermon_cq *cq = &tx->queue.cq;
	const struct hermon_cqe *cqe;
	bool sound = true;

	while (taken < NAPI_POLL_WEIGHT && (cqe = hermon_cq_peek(cq, cq->consumed + taken))) {
		u32 past_tail = (be16_to_cpu(cqe->wqe_index) - tail) & (tx->chunks - 1);
		u32 last = tail + past_tail;

		sound = hermon_tx_is_sent(tx, cqe, past_tail, READ_ONCE(tx->head) - tail);
		if (unlikely(!sound))
			break;
		do
			bytes += hermon_tx_retire(tx, &tail, budget);
		while ((s32)(last - tail) >= 0);
		taken++;
	}

	/* The card hears of free entries first, or a new send might find none. */
	hermon_cq_consume(cq, taken);
	smp_store_release(&tx->tail, tail); /* pairs with hermon_tx_room() */
	netif_txq_completed_wake(tx->txq, taken, bytes, hermon_tx_room(tx),
				 hermon_tx_wake_room(tx));

	if (taken == NAPI_POLL_WEIGHT || !budget)
		return budget;
	if (napi_complete_done(napi, 0) && sound)
		hermon_arm_cq(&cq->ibcq, IB_CQ_NEXT_COMP);
	return 0;
}

static int hermon_tx_start(struct hermon_tx *tx)
{
	struct hermon_net *net = tx->queue.net;
	struct hermon_qp_context qpc = hermon_net_qp_context(net, &tx->queue.cq);

	tx->slots = kvcalloc(tx->chunks, sizeof(*tx->slots), GFP_KERNEL);
	if (!tx->slots)
		return -ENOMEM;

	for (u32 chunk = -tx->chunks; chunk; chunk++)
		hermon_tx_stamp(tx, chunk);
	qpc.sq_shape = hermon_ring_shape(tx->chunks, HERMON_CHUNK_LOG2);
	return hermon_net_qp_start(net, &tx->queue.qp, &qpc);
}

int hermon_tx_open(struct hermon_net *net, u32 index)
{
	struct hermon_tx *tx = &net->tx[index];
	int err;

	tx->txq = netdev_get_tx_queue(net->netdev, index);
	tx->chunks = net->shape.tx_chunks;
	tx->head = 0;
	tx->tail = 0;

	err = hermon_pool_alloc_block(net->dev, HERMON_POOL_QP, 1, 0, &tx->queue.qp.number);
	if (err)
		return err;

	/* To the card, a receive ring of one slot follows. */
	err = hermon_net_queue_open(net, &tx->queue, index, tx->chunks,
				    tx->chunks * HERMON_CHUNK_BYTES + HERMON_WQE_UNIT_BYTES,
				    hermon_tx_poll);
	if (err) {
		hermon_pool_free(net->dev, HERMON_POOL_QP, tx->queue.qp.number);
		return err;
	}

	err = hermon_tx_start(tx);
	if (err)
		hermon_tx_close(tx);
	return err;
}

void hermon_tx_close(struct hermon_tx *tx)
{
	struct hermon_net *net = tx->queue.net;

	hermon_net_qp_stop(net, &tx->queue.qp);
	while (tx->tail != tx->head)
		hermon_tx_retire(tx, &tx->tail, 0);
	netdev_tx_reset_queue(tx->txq);

	kvfree(tx->slots);
	hermon_net_queue_close(&tx->queue);
	hermon_pool_free(net->dev, HERMON_POOL_QP, tx->queue.qp.number);
}
