/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#include "own_qp.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

enum { DEPTH = MAX_WINDOW };

struct own_qp {
	struct ibv_comp_channel *channel;
	struct ibv_cq *send_cq, *recv_cq;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_qp *qp;
	unsigned int port, next_send;
	uint32_t qkey;
	struct ibv_ah *sending[DEPTH];
	uint8_t received[MAD_BYTES];
	struct {
		uint8_t out[MAD_BYTES];
		uint8_t in[sizeof(struct ibv_grh) + MAD_BYTES];
	} buffers[DEPTH];
};

static int post_receive(struct own_qp *own, unsigned int index)
{
	struct ibv_sge sge = {
		.addr = (uintptr_t)own->buffers[index].in,
		.length = sizeof(own->buffers[index].in),
		.lkey = own->mr->lkey,
	};
	struct ibv_recv_wr wr = { .wr_id = index, .sg_list = &sge, .num_sge = 1 };
	struct ibv_recv_wr *bad;

	return ibv_post_recv(own->qp, &wr, &bad);
}

static bool create(struct own_qp *own, struct ibv_context *verbs)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_UD,
		.sq_sig_all = 1,
		.cap = { .max_send_wr = DEPTH, .max_send_sge = 1,
			 .max_recv_wr = DEPTH, .max_recv_sge = 1 },
	};

	own->channel = ibv_create_comp_channel(verbs);
	if (!own->channel || fcntl(own->channel->fd, F_SETFL, O_NONBLOCK))
		return false;
	init.send_cq = own->send_cq = ibv_create_cq(verbs, DEPTH, NULL, NULL, 0);
	init.recv_cq = own->recv_cq =
		ibv_create_cq(verbs, DEPTH, NULL, own->channel, 0);
	own->pd = ibv_alloc_pd(verbs);
	if (!own->send_cq || !own->recv_cq || !own->pd)
		return false;
	own->mr = ibv_reg_mr(own->pd, own->buffers, sizeof(own->buffers),
			     IBV_ACCESS_LOCAL_WRITE);
	own->qp = own->mr ? ibv_create_qp(own->pd, &init) : NULL;
	return own->qp;
}

/* Returns an errno. */
static int start(struct own_qp *own, unsigned int pkey_index)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = own->port,
		.pkey_index = pkey_index,
		.qkey = own->qkey,
	};
	int err = ibv_modify_qp(own->qp, &attr, IBV_QP_STATE | IBV_QP_PORT |
				IBV_QP_PKEY_INDEX | IBV_QP_QKEY);

	for (unsigned int i = 0; !err && i < DEPTH; i++)
		err = post_receive(own, i);
	attr.qp_state = IBV_QPS_RTR;
	err = err ?: ibv_modify_qp(own->qp, &attr, IBV_QP_STATE);
	attr.qp_state = IBV_QPS_RTS;
	err = err ?: ibv_modify_qp(own->qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN);
	return err ?: ibv_req_notify_cq(own->recv_cq, 0);
}

struct own_qp *own_qp_new(struct ibv_context *verbs, unsigned int port,
			  unsigned int pkey_index, uint32_t qkey)
{
	struct own_qp *own = calloc(1, sizeof(*own));
	int err;

	if (!own)
		return NULL;
	own->port = port;
	own->qkey = qkey;
	err = create(own, verbs) ? start(own, pkey_index) : errno ?: EIO;
	if (!err)
		return own;
	own_qp_free(own);
	errno = err;
	return NULL;
}

void own_qp_free(struct own_qp *own)
{
	if (own->qp)
		ibv_destroy_qp(own->qp);
	for (unsigned int i = 0; i < DEPTH; i++)
		if (own->sending[i])
			ibv_destroy_ah(own->sending[i]);
	if (own->mr)
		ibv_dereg_mr(own->mr);
	if (own->pd)
		ibv_dealloc_pd(own->pd);
	if (own->send_cq)
		ibv_destroy_cq(own->send_cq);
	if (own->recv_cq)
		ibv_destroy_cq(own->recv_cq);
	if (own->channel)
		ibv_destroy_comp_channel(own->channel);
	free(own);
}

uint32_t own_qp_number(const struct own_qp *own)
{
	return own->qp->qp_num;
}

int own_qp_fd(const struct own_qp *own)
{
	return own->channel->fd;
}

static void reap_sends(struct own_qp *own)
{
	struct ibv_wc wc;

	while (ibv_poll_cq(own->send_cq, 1, &wc) == 1) {
		ibv_destroy_ah(own->sending[wc.wr_id]);
		own->sending[wc.wr_id] = NULL;
	}
}

bool own_qp_send(struct own_qp *own, const struct address *to,
		 const uint8_t mad[MAD_BYTES])
{
	unsigned int index = own->next_send;
	struct ibv_ah_attr route = {
		.dlid = to->lid,
		.sl = to->sl,
		.port_num = own->port,
		.is_global = to->global,
		.grh = { .flow_label = to->flow_label, .hop_limit = to->hop_limit,
			 .traffic_class = to->traffic_class },
	};
	struct ibv_sge sge = {
		.addr = (uintptr_t)own->buffers[index].out,
		.length = MAD_BYTES,
		.lkey = own->mr->lkey,
	};
	struct ibv_send_wr *bad, wr = {
		.wr_id = index,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.wr.ud = { .remote_qpn = to->qp, .remote_qkey = own->qkey },
	};

	reap_sends(own);
	/* A full queue drops the datagram, as a congested fabric would. */
	if (own->sending[index])
		return true;
	memcpy(route.grh.dgid.raw, to->gid, GID_BYTES);
	memcpy(own->buffers[index].out, mad, MAD_BYTES);
	wr.wr.ud.ah = ibv_create_ah(own->pd, &route);
	if (!wr.wr.ud.ah)
		return false;
	if (ibv_post_send(own->qp, &wr, &bad)) {
		ibv_destroy_ah(wr.wr.ud.ah);
		return false;
	}
	own->sending[index] = wr.wr.ud.ah;
	own->next_send = (index + 1) % DEPTH;
	return true;
}

bool own_qp_rearm(struct own_qp *own)
{
	struct ibv_cq *cq;
	void *unused;

	if (ibv_get_cq_event(own->channel, &cq, &unused))
		return errno == EAGAIN;
	ibv_ack_cq_events(cq, 1);
	return !ibv_req_notify_cq(cq, 0);
}

bool own_qp_receive(struct own_qp *own, struct arrival *arrival)
{
	struct ibv_wc wc;

	if (ibv_poll_cq(own->recv_cq, 1, &wc) != 1)
		return false;
	/* After an error the QP flushes whatever is posted, so post no more. */
	if (wc.status != IBV_WC_SUCCESS) {
		arrival->kind = ARRIVED_PORT_LOSS;
		return true;
	}
	memcpy(own->received, own->buffers[wc.wr_id].in + sizeof(struct ibv_grh),
	       MAD_BYTES);
	arrival->kind = ARRIVED_DATAGRAM;
	arrival->lid = wc.slid;
	arrival->qp = wc.src_qp;
	arrival->mad = own->received;
	arrival->bytes = wc.byte_len - sizeof(struct ibv_grh);
	post_receive(own, wc.wr_id);
	return true;
}
