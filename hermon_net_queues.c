// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: An interface's queues
 *
 * Makes all of them at once. Frames are steered to the QP number net->rss.number.
 * That is the receive queue's own if there is only one. Otherwise it is a QP with
 * no buffers, which hashes each frame and passes it to one of an aligned block.
 */

#include <linux/bitfield.h>

#include "hermon_net.h"

static bool hermon_net_spreads(const struct hermon_net *net)
{
	return net->shape.rx_queues > 1;
}

/* A card with no steering table adds a frame's MAC slot to the number. */
static u32 hermon_net_steered_numbers(const struct hermon_net *net)
{
	return hermon_has_steering_table(net->dev) ? 1 : hermon_port_caps(net->port)->macs;
}

static int hermon_rss_open(struct hermon_net *net)
{
	struct hermon_qp_context qpc = hermon_net_qp_context(net, &net->rx[0].queue.cq);
	__be32 first = cpu_to_be32(net->rx[0].queue.qp.number);
	const struct hermon_caps *caps = &net->dev->caps;
	struct hermon_rss_context *rss = &qpc.rss;
	int err;

	qpc.flags |= cpu_to_be32(HERMON_QPC_RSS);
	rss->block = first | be32_encode_bits(ilog2(net->shape.rx_queues),
					      HERMON_RSS_QUEUES_LOG2);
	rss->unhashed_qpn = first;
	rss->fields = HERMON_RSS_IP | HERMON_RSS_TCP;
	if (caps->flags & HERMON_CAP_UDP_RSS) {
		rss->fields |= HERMON_RSS_UDP;
		rss->udp_block = first;
	}
	if (caps->toeplitz) {
		rss->function = HERMON_RSS_TOEPLITZ;
		memcpy(rss->key, net->shape.rss_key, sizeof(rss->key));
	}

	err = hermon_net_qp_open(net, &net->rss, PAGE_SIZE);
	if (err)
		return err;
	err = hermon_net_qp_start(net, &net->rss, &qpc);
	if (err)
		hermon_net_qp_close(net, &net->rss);
	return err;
}

static void hermon_net_close_receivers(struct hermon_net *net, u32 first_qpn, u32 count)
{
	while (count--)
		hermon_rx_close(&net->rx[count]);
	if (hermon_net_spreads(net))
		hermon_pool_free_block(net->dev, HERMON_POOL_QP, first_qpn,
				       net->shape.rx_queues);
}

static int hermon_net_open_receivers(struct hermon_net *net)
{
	u32 first_qpn = net->rss.number, made;
	int err = 0;

	if (hermon_net_spreads(net))
		err = hermon_pool_alloc_block(net->dev, HERMON_POOL_QP, net->shape.rx_queues,
					      0, &first_qpn);
	if (err)
		return err;

	for (made = 0; made < net->shape.rx_queues; made++) {
		err = hermon_rx_open(net, made, first_qpn + made);
		if (err)
			break;
	}
	if (!err && hermon_net_spreads(net))
		err = hermon_rss_open(net);
	if (err)
		hermon_net_close_receivers(net, first_qpn, made);
	return err;
}

static int hermon_net_open_receiving(struct hermon_net *net)
{
	u32 numbers = hermon_net_steered_numbers(net);
	int err;

	err = hermon_pool_alloc_block(net->dev, HERMON_POOL_QP, numbers, 0, &net->rss.number);
	if (err)
		return err;
	err = hermon_net_open_receivers(net);
	if (err)
		hermon_pool_free_block(net->dev, HERMON_POOL_QP, net->rss.number, numbers);
	return err;
}

static void hermon_net_close_some(struct hermon_net *net, u32 tx_queues)
{
	while (tx_queues--)
		hermon_tx_close(&net->tx[tx_queues]);

	if (hermon_net_spreads(net))
		hermon_net_qp_close(net, &net->rss);
	hermon_net_close_receivers(net, net->rx[0].queue.qp.number, net->shape.rx_queues);
	hermon_pool_free_block(net->dev, HERMON_POOL_QP, net->rss.number,
			       hermon_net_steered_numbers(net));
}

static int hermon_net_moderate_one(struct hermon_net_queue *queue,
				   struct hermon_moderation moderation)
{
	return hermon_modify_cq(&queue->cq.ibcq, moderation.frames, moderation.us);
}

int hermon_net_moderate(struct hermon_net *net)
{
	int err = 0;

	for (u32 i = 0; i < net->shape.rx_queues && !err; i++) {
		flush_work(&net->rx[i].dim.work);
		err = hermon_net_moderate_one(&net->rx[i].queue, net->rx_moderation);
	}
	for (u32 i = 0; i < net->shape.tx_queues && !err; i++)
		err = hermon_net_moderate_one(&net->tx[i].queue, net->tx_moderation);
	return err;
}

static void hermon_net_enable(struct hermon_net_queue *queue, u32 index,
			      enum netdev_queue_type type)
{
	napi_enable(&queue->napi);
	netif_queue_set_napi(queue->net->netdev, index, type, &queue->napi);
	hermon_arm_cq(&queue->cq.ibcq, IB_CQ_NEXT_COMP);
}

static void hermon_net_disable(struct hermon_net_queue *queue, u32 index,
			       enum netdev_queue_type type)
{
	netif_queue_set_napi(queue->net->netdev, index, type, NULL);
	napi_disable(&queue->napi);
}

/* The stack's transmit queues stay stopped. */
int hermon_net_queues_open(struct hermon_net *net)
{
	u32 made;
	int err;

	err = hermon_net_open_receiving(net);
	if (err)
		return err;

	for (made = 0; made < net->shape.tx_queues; made++) {
		err = hermon_tx_open(net, made);
		if (err)
			break;
	}
	err = err ?: hermon_net_moderate(net);
	if (err) {
		hermon_net_close_some(net, made);
		return err;
	}

	for (u32 i = 0; i < net->shape.rx_queues; i++)
		hermon_net_enable(&net->rx[i].queue, i, NETDEV_QUEUE_TYPE_RX);
	for (u32 i = 0; i < net->shape.tx_queues; i++) {
		hermon_net_enable(&net->tx[i].queue, i, NETDEV_QUEUE_TYPE_TX);
		WRITE_ONCE(net->tx[i].epoch, net->epoch);
	}
	return 0;
}

void hermon_net_queues_close(struct hermon_net *net)
{
	for (u32 i = 0; i < net->shape.rx_queues; i++)
		hermon_net_disable(&net->rx[i].queue, i, NETDEV_QUEUE_TYPE_RX);
	for (u32 i = 0; i < net->shape.tx_queues; i++) {
		hermon_net_disable(&net->tx[i].queue, i, NETDEV_QUEUE_TYPE_TX);
		WRITE_ONCE(net->tx[i].epoch, HERMON_TX_CLOSED);
	}

	/* Only now, or a completion could wake a queue again. */
	netif_tx_disable(net->netdev);

	/* A poll arms its CQ after NAPI has counted it as over. */
	synchronize_net();
	hermon_net_close_some(net, net->shape.tx_queues);
}
