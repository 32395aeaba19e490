// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Lets any case run on the native provider's other paths, as VERBS_STYLE says.
 *
 * lockless: every queue is in a thread domain.
 * extended: ibv_post_send() and ibv_poll_cq() turn into ibv_wr_*() and ibv_start_poll().
 */
#include "user.h"

#define UD_OPERATIONS	(IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define UC_OPERATIONS	(UD_OPERATIONS | IBV_QP_EX_WITH_RDMA_WRITE | \
			 IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | IBV_QP_EX_WITH_BIND_MW | \
			 IBV_QP_EX_WITH_LOCAL_INV)
#define RC_OPERATIONS	(UC_OPERATIONS | IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_SEND_WITH_INV | \
			 IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD)

static bool extended_qps, cqs_in_domain, extended_cqs;
static struct ibv_context_ops classic;

static void begin_request(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	const typeof(wr->wr.atomic) *atomic = &wr->wr.atomic;
	const typeof(wr->wr.rdma) *rdma = &wr->wr.rdma;

	qp->wr_id = wr->wr_id;
	qp->wr_flags = wr->send_flags;
	switch (wr->opcode) {
	case IBV_WR_SEND:
		return ibv_wr_send(qp);
	case IBV_WR_SEND_WITH_IMM:
		return ibv_wr_send_imm(qp, wr->imm_data);
	case IBV_WR_SEND_WITH_INV:
		return ibv_wr_send_inv(qp, wr->invalidate_rkey);
	case IBV_WR_RDMA_READ:
		return ibv_wr_rdma_read(qp, rdma->rkey, rdma->remote_addr);
	case IBV_WR_RDMA_WRITE:
		return ibv_wr_rdma_write(qp, rdma->rkey, rdma->remote_addr);
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		return ibv_wr_rdma_write_imm(qp, rdma->rkey, rdma->remote_addr, wr->imm_data);
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		return ibv_wr_atomic_cmp_swp(qp, atomic->rkey, atomic->remote_addr,
					     atomic->compare_add, atomic->swap);
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		return ibv_wr_atomic_fetch_add(qp, atomic->rkey, atomic->remote_addr,
					       atomic->compare_add);
	case IBV_WR_BIND_MW:
		return ibv_wr_bind_mw(qp, wr->bind_mw.mw, wr->bind_mw.rkey, &wr->bind_mw.bind_info);
	case IBV_WR_LOCAL_INV:
		return ibv_wr_local_inv(qp, wr->invalidate_rkey);
	default:
		REQUIRE(false, "opcode %d has no call", wr->opcode);
	}
}

static void set_data(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	const struct ibv_sge *sges = wr->sg_list;
	struct ibv_data_buf copies[MAX_SGES];

	if (!(wr->send_flags & IBV_SEND_INLINE))
		return wr->num_sge == 1 ? ibv_wr_set_sge(qp, sges->lkey, sges->addr, sges->length) :
					  ibv_wr_set_sge_list(qp, wr->num_sge, sges);

	CHECK(wr->num_sge <= MAX_SGES);
	for (int i = 0; i < wr->num_sge; i++)
		copies[i] = (struct ibv_data_buf){ (void *)(uintptr_t)sges[i].addr, sges[i].length };
	if (wr->num_sge == 1)
		ibv_wr_set_inline_data(qp, copies->addr, copies->length);
	else
		ibv_wr_set_inline_data_list(qp, wr->num_sge, copies);
}

/* From @wr up to @end */
static int post_batch(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr,
		      const struct ibv_send_wr *end)
{
	ibv_wr_start(qp);
	for (; wr != end; wr = wr->next) {
		begin_request(qp, wr);
		if (wr->opcode == IBV_WR_BIND_MW || wr->opcode == IBV_WR_LOCAL_INV)
			continue;

		set_data(qp, wr);
		if (qp->qp_base.qp_type == IBV_QPT_UD)
			ibv_wr_set_ud_addr(qp, wr->wr.ud.ah, wr->wr.ud.remote_qpn,
					   wr->wr.ud.remote_qkey);
		if (qp->qp_base.qp_type == IBV_QPT_XRC_SEND)
			ibv_wr_set_xrc_srqn(qp, wr->qp_type.xrc.remote_srqn);
	}
	return ibv_wr_complete(qp);
}

/* A batch that fails posts nothing, so the requests then go one by one. */
static int post_extended(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	struct ibv_qp_ex *extended = ibv_qp_to_qp_ex(qp);
	int err = 0;

	if (!extended)
		return classic.post_send(qp, wr, bad);
	if (!post_batch(extended, wr, NULL))
		return 0;

	for (; wr && !err; wr = wr->next) {
		*bad = wr;
		err = post_batch(extended, wr, wr->next);
	}
	return err;
}

static struct ibv_wc read_completion(struct ibv_cq_ex *cq)
{
	return (struct ibv_wc){
		.wr_id = cq->wr_id,
		.status = cq->status,
		.opcode = ibv_wc_read_opcode(cq),
		.vendor_err = ibv_wc_read_vendor_err(cq),
		.byte_len = ibv_wc_read_byte_len(cq),
		.imm_data = ibv_wc_read_imm_data(cq),
		.qp_num = ibv_wc_read_qp_num(cq),
		.src_qp = ibv_wc_read_src_qp(cq),
		.wc_flags = ibv_wc_read_wc_flags(cq),
		.slid = ibv_wc_read_slid(cq),
		.sl = ibv_wc_read_sl(cq),
		.dlid_path_bits = ibv_wc_read_dlid_path_bits(cq),
	};
}

static int poll_extended(struct ibv_cq *cq, int budget, struct ibv_wc *wc)
{
	struct ibv_cq_ex *extended = (struct ibv_cq_ex *)cq;
	struct ibv_poll_cq_attr attr = {};
	int taken = 0, err;

	err = budget ? ibv_start_poll(extended, &attr) : ENOENT;
	if (err)
		return err == ENOENT ? 0 : -err;

	do
		wc[taken++] = read_completion(extended);
	while (taken < budget && !ibv_next_poll(extended));
	ibv_end_poll(extended);
	return taken;
}

void set_extended_qps(void)
{
	extended_qps = true;
}

void set_cqs_in_domain(void)
{
	extended_cqs = cqs_in_domain = true;
}

void style_card(struct card *card)
{
	const char *name = getenv("VERBS_STYLE");

	if (!name)
		return;

	if (!strcmp(name, "lockless")) {
		set_cqs_in_domain();
		card->pd = create_parent(card, create_td(card));
		return;
	}

	REQUIRE(!strcmp(name, "extended"), "VERBS_STYLE is lockless or extended, not %s", name);
	extended_qps = extended_cqs = true;
	classic = card->context->ops;
	card->context->ops.post_send = post_extended;
	card->context->ops.poll_cq = poll_extended;
}

struct ibv_cq *styled_cq(struct card *card, struct ibv_cq_init_attr_ex init)
{
	if (!extended_cqs)
		return ibv_create_cq(card->context, init.cqe, NULL, init.channel, init.comp_vector);

	init.wc_flags = IBV_WC_STANDARD_FLAGS;
	if (cqs_in_domain) {
		init.comp_mask = IBV_CQ_INIT_ATTR_MASK_PD;
		init.parent_domain = card->pd;
	}
	return ibv_cq_ex_to_cq(ibv_create_cq_ex(card->context, &init));
}

struct ibv_qp *styled_qp(struct card *card, struct ibv_qp_init_attr *init)
{
	static const u64 operations[] = {
		[IBV_QPT_RC] = RC_OPERATIONS,
		[IBV_QPT_UC] = UC_OPERATIONS,
		[IBV_QPT_UD] = UD_OPERATIONS,
		[IBV_QPT_RAW_PACKET] = IBV_QP_EX_WITH_SEND,
		[IBV_QPT_XRC_SEND] = RC_OPERATIONS,
	};
	struct ibv_qp_init_attr_ex extended = {
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = card->pd,
	};
	struct ibv_qp *qp;

	if (!extended_qps || init->qp_type >= ARRAY_SIZE(operations))
		return ibv_create_qp(card->pd, init);

	/* The one begins with the other, which ends in padding. */
	memcpy(&extended, init, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	extended.send_ops_flags = operations[init->qp_type];
	qp = ibv_create_qp_ex(card->context, &extended);
	init->cap = extended.cap;
	return qp;
}
