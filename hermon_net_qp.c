// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: An interface's QPs
 *
 * What transmitting and receiving have in common: a QP that carries whole
 * frames, and a CQ whose events run NAPI.
 */

#include <linux/bitfield.h>

#include "hermon_counter.h"
#include "hermon_net.h"
#include "hermon_uctx.h"

/* With a send ring of one slot that is never valid, and no receive ring */
struct hermon_qp_context hermon_net_qp_context(const struct hermon_net *net,
					       const struct hermon_cq *cq)
{
	const struct hermon_dev *dev = net->dev;

	return (struct hermon_qp_context){
		.flags = be32_encode_bits(HERMON_TRANSPORT_MLX, HERMON_QPC_TRANSPORT),
		.pd = cpu_to_be32(net->pd.number),
		.uar = cpu_to_be32(hermon_uar_page(dev, NULL)),
		.mtu_message = HERMON_QPC_WHOLE_FRAMES,
		.sq_shape = hermon_ring_shape(1, HERMON_CHUNK_LOG2),
		.send_cqn = cpu_to_be32(cq->object.number),
		.recv_cqn = cpu_to_be32(cq->object.number),
		.path.schedule = hermon_schedule(HERMON_SCHEDULE_DATA, net->port->number, 0),
		.path.route.ack_timeout = HERMON_PATH_ETHERNET,
		.path.route.counter = hermon_port_counter(net->port, true),
		.receive_options = cpu_to_be32(net->shape.strips_vlans ? 0 : HERMON_QPC_KEEP_VLAN),
	};
}

/* The caller has set qp->number. */
int hermon_net_qp_open(struct hermon_net *net, struct hermon_net_qp *qp,
		       size_t ring_bytes)
{
	const struct hermon_queue_place kernel = {};
	int err;

	*qp = (struct hermon_net_qp){ .number = qp->number, .epoch = net->epoch };
	err = hermon_queue_memory_get(net->dev, &qp->memory, &kernel, ring_bytes,
				      HERMON_RQ_RECORD_BYTES);
	if (!err)
		*(__be32 *)hermon_ring_at(&qp->memory.ring, 0) = cpu_to_be32(HERMON_WQE_ODD_LAP);
	return err;
}

/* Needs hermon_net_qp_stop() afterwards, even after a failure. */
int hermon_net_qp_start(struct hermon_net *net, struct hermon_net_qp *qp,
			struct hermon_qp_context *qpc)
{
	static const u16 climb[] = {
		[HERMON_QPS_INIT] = HERMON_OP_RST2INIT_QP,
		[HERMON_QPS_RTR] = HERMON_OP_INIT2RTR_QP,
		[HERMON_QPS_RTS] = HERMON_OP_RTR2RTS_QP,
	};
	struct hermon_dev *dev = net->dev;

	qpc->qpn = cpu_to_be32(qp->number);
	qpc->ring = hermon_ring_context(&qp->memory.ring);
	qpc->record = cpu_to_be64(qp->memory.record.dma);

	/* The interface's own multicast must not come back to it. */
	if (dev->caps.source_check && !(qpc->flags & cpu_to_be32(HERMON_QPC_RSS))) {
		qpc->path.flags |= HERMON_PATH_CHECK_MULTICAST;
		qpc->path.control |= HERMON_PATH_CHECK_BY_COUNTER;
	}

	guard(hermon_gate)(dev);
	hermon_ring_translate(dev, &qp->memory.ring);
	for (int state = HERMON_QPS_INIT; state <= HERMON_QPS_RTS; state++) {
		int err;

		be32p_replace_bits(&qpc->flags, state, HERMON_QPC_STATE);
		err = hermon_run(dev, climb[state], .in_modifier = qp->number,
				 .lost = hermon_is_lost(dev, qp->epoch),
				 .in = HERMON_BOX(*qpc));
		if (err)
			return err;
		qp->handed_over = true;
	}
	return 0;
}

/* After this the card touches none of the QP's buffers. */
void hermon_net_qp_stop(struct hermon_net *net, struct hermon_net_qp *qp)
{
	if (!qp->handed_over)
		return;

	guard(hermon_gate)(net->dev);
	hermon_reclaim(net->dev, HERMON_OP_2RST_QP, .in_modifier = qp->number,
		       .lost = hermon_is_lost(net->dev, qp->epoch),
		       .op_modifier = HERMON_2RST_NO_FLUSH);
	qp->handed_over = false;
}

void hermon_net_qp_close(struct hermon_net *net, struct hermon_net_qp *qp)
{
	hermon_net_qp_stop(net, qp);
	hermon_queue_memory_put(net->dev, &qp->memory);
}

static void hermon_net_on_completion(struct ib_cq *ibcq, void *napi)
{
	napi_schedule(napi);
}

static void hermon_net_on_cq_error(struct ib_event *event, void *napi)
{
	hermon_net_break(container_of(napi, struct hermon_net_queue, napi)->net);
}

/**
 * hermon_net_queue_open() - make a queue's CQ, memory and NAPI, still disabled
 * @net: the interface
 * @queue: with its QP's number set
 * @index: which of its kind it is, and so its completion vector
 * @entries: the CQ's size, of which it uses one fewer
 * @ring_bytes: the size of the QP's rings
 * @poll: for NAPI
 *
 * Return: 0, or an errno with nothing held.
 */
int hermon_net_queue_open(struct hermon_net *net, struct hermon_net_queue *queue,
			  u32 index, u32 entries, size_t ring_bytes,
			  int (*poll)(struct napi_struct *napi, int budget))
{
	const struct ib_cq_init_attr attr = { .cqe = entries - 1, .comp_vector = index };
	struct hermon_cq *cq = &queue->cq;
	int err;

	queue->net = net;
	memset(&queue->napi, 0, sizeof(queue->napi));
	netif_napi_add(net->netdev, &queue->napi, poll);

	memset(cq, 0, sizeof(*cq));
	cq->for_interface = true;
	cq->ibcq.device = &net->dev->ibdev;
	cq->ibcq.comp_handler = hermon_net_on_completion;
	cq->ibcq.event_handler = hermon_net_on_cq_error;
	cq->ibcq.cq_context = &queue->napi;
	err = hermon_create_cq(&cq->ibcq, &attr, NULL);
	if (err)
		goto remove_napi;

	err = hermon_net_qp_open(net, &queue->qp, ring_bytes);
	if (err)
		goto destroy_cq;

	netif_napi_set_irq(&queue->napi, cq->eq->irq);
	return 0;

destroy_cq:
	hermon_destroy_cq(&cq->ibcq, NULL);
remove_napi:
	netif_napi_del(&queue->napi);
	return err;
}

/* Its NAPI is disabled. */
void hermon_net_queue_close(struct hermon_net_queue *queue)
{
	hermon_net_qp_close(queue->net, &queue->qp);
	hermon_destroy_cq(&queue->cq.ibcq, NULL);
	netif_napi_del(&queue->napi);
}
