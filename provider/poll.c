// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Polling, into an array or one completion at a time. */
#include "queue.h"

#define IPV4_IS_GOOD	(HERMON_CQE_IPV4 | HERMON_CQE_IP_GOOD)
#define SENT(opcode)	(HERMON_CQE_SEND | HERMON_SEND_##opcode)
#define KIND		(HERMON_CQE_SEND | HERMON_CQE_OPCODE)

struct meaning {
	enum { FAILURE, PLAIN, ATOMIC, INVALIDATION } __attribute__((packed)) kind;
	u8 opcode;
	u16 flags;
};

static const struct meaning meanings[KIND + 1] = {
	[HERMON_CQE_RECEIVE] = { PLAIN, IBV_WC_RECV, 0 },
	[HERMON_CQE_RECEIVE_IMMEDIATE] = { PLAIN, IBV_WC_RECV, IBV_WC_WITH_IMM },
	[HERMON_CQE_RECEIVE_INVALIDATE] = { INVALIDATION, IBV_WC_RECV, IBV_WC_WITH_INV },
	[HERMON_CQE_WRITE_IMMEDIATE] = { PLAIN, IBV_WC_RECV_RDMA_WITH_IMM, IBV_WC_WITH_IMM },
	[SENT(PLAIN)] = { PLAIN, IBV_WC_SEND, 0 },
	[SENT(IMMEDIATE)] = { PLAIN, IBV_WC_SEND, IBV_WC_WITH_IMM },
	[SENT(INVALIDATE)] = { PLAIN, IBV_WC_SEND, 0 },
	[SENT(WRITE)] = { PLAIN, IBV_WC_RDMA_WRITE, 0 },
	[SENT(WRITE_IMMEDIATE)] = { PLAIN, IBV_WC_RDMA_WRITE, IBV_WC_WITH_IMM },
	[SENT(READ)] = { PLAIN, IBV_WC_RDMA_READ, 0 },
	[SENT(COMPARE_SWAP)] = { ATOMIC, IBV_WC_COMP_SWAP, 0 },
	[SENT(FETCH_ADD)] = { ATOMIC, IBV_WC_FETCH_ADD, 0 },
	[SENT(BIND)] = { PLAIN, IBV_WC_BIND_MW, 0 },
	[SENT(LOCAL_INVALIDATE)] = { PLAIN, IBV_WC_LOCAL_INV, 0 },
};

/* IBV_WC_SUCCESS is 0, and stands for a syndrome that has no meaning. */
static const u8 errors[UINT8_MAX + 1] = {
	[HERMON_SYNDROME_FLUSHED] = IBV_WC_WR_FLUSH_ERR,
	[HERMON_SYNDROME_LOCAL_LENGTH] = IBV_WC_LOC_LEN_ERR,
	[HERMON_SYNDROME_LOCAL_OPERATION] = IBV_WC_LOC_QP_OP_ERR,
	[HERMON_SYNDROME_LOCAL_PROTECTION] = IBV_WC_LOC_PROT_ERR,
	[HERMON_SYNDROME_LOCAL_ACCESS] = IBV_WC_LOC_ACCESS_ERR,
	[HERMON_SYNDROME_BIND] = IBV_WC_MW_BIND_ERR,
	[HERMON_SYNDROME_BAD_RESPONSE] = IBV_WC_BAD_RESP_ERR,
	[HERMON_SYNDROME_REMOTE_REQUEST] = IBV_WC_REM_INV_REQ_ERR,
	[HERMON_SYNDROME_REMOTE_ACCESS] = IBV_WC_REM_ACCESS_ERR,
	[HERMON_SYNDROME_REMOTE_OPERATION] = IBV_WC_REM_OP_ERR,
	[HERMON_SYNDROME_REMOTE_ABORTED] = IBV_WC_REM_ABORT_ERR,
	[HERMON_SYNDROME_RETRIES] = IBV_WC_RETRY_EXC_ERR,
	[HERMON_SYNDROME_RNR_RETRIES] = IBV_WC_RNR_RETRY_EXC_ERR,
};

SPECIALISED const struct meaning *meaning_of(const struct hermon_cqe *cqe)
{
	return &meanings[cqe->owner_opcode & KIND];
}

SPECIALISED enum ibv_wc_status status_of(const struct hermon_cqe *cqe)
{
	if (likely(meaning_of(cqe)->kind != FAILURE))
		return IBV_WC_SUCCESS;
	if ((cqe->owner_opcode & HERMON_CQE_OPCODE) != HERMON_CQE_ERROR)
		return IBV_WC_GENERAL_ERR;
	return errors[cqe->syndrome] ?: IBV_WC_GENERAL_ERR;
}

SPECIALISED u32 length_of(const struct hermon_cqe *cqe)
{
	return meaning_of(cqe)->kind == ATOMIC ? sizeof(u64) : be32toh(cqe->length);
}

/* Verbs want an immediate as it came, but a key in the host's order. */
SPECIALISED __be32 immediate_of(const struct hermon_cqe *cqe)
{
	return meaning_of(cqe)->kind == INVALIDATION ? be32toh(cqe->immediate) : cqe->immediate;
}

SPECIALISED u32 datagram_flags(const struct hermon_qp *qp, const struct hermon_cqe *cqe)
{
	bool checked = qp->checksums && (be16toh(cqe->ip_status) & IPV4_IS_GOOD) == IPV4_IS_GOOD &&
		       (cqe->l4_status & HERMON_CQE_L4_GOOD);

	return (be32toh(cqe->source) & HERMON_CQE_GRH ? IBV_WC_GRH : 0) |
	       (checked ? IBV_WC_IP_CSUM_OK : 0);
}

SPECIALISED u8 level_of(const struct hermon_qp *qp, const struct hermon_cqe *cqe)
{
	return qp && qp->ethernet ? FIELD_GET(HERMON_VLAN_PRIORITY, be16toh(cqe->sl)) :
				    FIELD_GET(HERMON_CQE_SL, be16toh(cqe->sl));
}

SPECIALISED u8 path_bits_of(const struct hermon_cqe *cqe)
{
	return FIELD_GET(HERMON_CQE_PATH_BITS, be32toh(cqe->source));
}

SPECIALISED struct hermon_qp *find_qp(const struct hermon_cq *cq, u32 number)
{
	struct hermon_qp *qp = cq->qps[number & cq->number_mask].queue;

	return likely(qp && qp->verbs.qp.qp_num == number) ? qp : NULL;
}

/* The QP may be another process's, but the SRQ is ours. */
SPECIALISED struct hermon_srq *find_xrc_srq(const struct hermon_cq *cq,
					    const struct hermon_cqe *cqe)
{
	const struct hermon_context *context = to_context(cq->verbs.cq.context);

	if (!(hermon_cqe_qpn(cqe) & HERMON_QPN_XRC_TARGET) || (cqe->owner_opcode & HERMON_CQE_SEND))
		return NULL;
	return context->xrc_srqs[hermon_cqe_source(cqe) & cq->number_mask].queue;
}

/* Frees the slots up to and including request number @count, and returns its wr_id. */
SPECIALISED u64 retire(struct hermon_wq *wq, u16 count)
{
	u64 wr_id = wq->wr_ids[count & wq->ring.mask];

	atomic_store_explicit(&wq->tail, count + 1, memory_order_release);
	return wr_id;
}

/*
 * These take the entry with running number @count. The card hears that the entry
 * is free before a poster can hear that the slot is, or the next completion might
 * find the CQ full.
 */
SPECIALISED u64 take_send(struct hermon_cq *cq, u32 count, const struct hermon_cqe *cqe,
			  struct hermon_qp *qp)
{
	u16 index = be16toh(cqe->wqe_index);

	hermon_cq_consume_to(cq, count + 1);
	return retire(&qp->sq, index);
}

SPECIALISED u64 take_from_srq(struct hermon_cq *cq, u32 count, const struct hermon_cqe *cqe,
			      struct hermon_srq *srq, bool shared)
{
	u16 index = be16toh(cqe->wqe_index);

	hermon_cq_consume_to(cq, count + 1);
	return hermon_srq_retire(srq, index, shared || srq->shared);
}

SPECIALISED u64 take_receive(struct hermon_cq *cq, u32 count, const struct hermon_cqe *cqe,
			     struct hermon_qp *qp, bool shared)
{
	if (qp->srq)
		return take_from_srq(cq, count, cqe, qp->srq, shared);

	hermon_cq_consume_to(cq, count + 1);
	return retire(&qp->rq, atomic_load_explicit(&qp->rq.tail, memory_order_relaxed));
}

SPECIALISED void decode_sender(const struct hermon_qp *qp, const struct hermon_cqe *cqe,
			       struct ibv_wc *wc)
{
	wc->wc_flags |= datagram_flags(qp, cqe);
	wc->src_qp = hermon_cqe_source(cqe);
	wc->slid = be16toh(cqe->slid);
	wc->sl = level_of(qp, cqe);
	wc->dlid_path_bits = path_bits_of(cqe);
	wc->pkey_index = be32toh(cqe->immediate) & HERMON_CQE_PKEY_INDEX;
}

SPECIALISED void decode_plain(const struct hermon_cqe *cqe, const struct meaning *meaning,
			      u32 number, struct ibv_wc *wc)
{
	wc->status = IBV_WC_SUCCESS;
	wc->opcode = meaning->opcode;
	wc->wc_flags = meaning->flags;
	wc->qp_num = number;
	wc->byte_len = be32toh(cqe->length);
	wc->imm_data = cqe->immediate;
}

SPECIALISED void take_from_qp(struct hermon_cq *cq, u32 count, const struct hermon_cqe *cqe,
			      struct hermon_qp *qp, struct ibv_wc *wc, bool shared)
{
	if (cqe->owner_opcode & HERMON_CQE_SEND) {
		wc->wr_id = take_send(cq, count, cqe, qp);
		return;
	}
	if (qp->datagram)
		decode_sender(qp, cqe, wc);
	wc->wr_id = take_receive(cq, count, cqe, qp, shared);
}

/* False if the entry names no queue, which is how the driver fails a lost card's CQ */
static OUT_OF_LINE bool take_rare(struct hermon_cq *cq, const struct hermon_cqe *cqe,
				  struct ibv_wc *wc)
{
	struct hermon_qp *qp = find_qp(cq, hermon_cqe_qpn(cqe));
	struct hermon_srq *srq = find_xrc_srq(cq, cqe);
	u32 count = hermon_cq_consumed(cq);

	decode_plain(cqe, meaning_of(cqe), hermon_cqe_qpn(cqe), wc);
	wc->status = status_of(cqe);
	wc->vendor_err = wc->status ? cqe->vendor_error : 0;
	wc->byte_len = length_of(cqe);
	wc->imm_data = immediate_of(cqe);
	if (qp) {
		take_from_qp(cq, count, cqe, qp, wc, cq->shared);
	} else if (srq) {
		wc->src_qp = hermon_cqe_source(cqe);
		wc->wr_id = take_from_srq(cq, count, cqe, srq, cq->shared);
	}
	return qp || srq;
}

SPECIALISED bool take(struct hermon_cq *cq, u32 count, const struct hermon_cqe *cqe,
		      struct ibv_wc *wc, bool shared)
{
	const struct meaning *meaning = meaning_of(cqe);
	u32 number = hermon_cqe_qpn(cqe);
	struct hermon_qp *qp = find_qp(cq, number);

	if (unlikely(!qp || meaning->kind != PLAIN))
		return take_rare(cq, cqe, wc);

	decode_plain(cqe, meaning, number, wc);
	take_from_qp(cq, count, cqe, qp, wc, shared);
	return true;
}

/* Unlocks. A bad entry waits until the good ones before it have been returned. */
SPECIALISED int drain(struct hermon_cq *cq, int budget, struct ibv_wc *wc,
		      const struct hermon_cqe *cqe, bool shared)
{
	u32 count = hermon_cq_consumed(cq);
	int taken = 0;

	do {
		if (unlikely(!take(cq, count, cqe, wc++, shared))) {
			if (!taken) {
				hermon_cq_consume_to(cq, count + 1);
				taken = -EIO;
			}
			break;
		}
	} while (++taken < budget && (cqe = hermon_cq_peek(&cq->ring, ++count)));

	hermon_unlock(&cq->lock, shared);
	return taken;
}

/* Apart from the check for an empty CQ, which then saves no registers */
static OUT_OF_LINE int drain_shared(struct hermon_cq *cq, int budget, struct ibv_wc *wc,
				    const struct hermon_cqe *cqe)
{
	return drain(cq, budget, wc, cqe, true);
}

static OUT_OF_LINE int drain_alone(struct hermon_cq *cq, int budget, struct ibv_wc *wc,
				   const struct hermon_cqe *cqe)
{
	return drain(cq, budget, wc, cqe, false);
}

SPECIALISED int poll(struct hermon_cq *cq, int budget, struct ibv_wc *wc, bool shared)
{
	const struct hermon_cqe *cqe;

	hermon_lock(&cq->lock, shared);
	cqe = hermon_cq_peek(&cq->ring, hermon_cq_consumed(cq));
	if (cqe && likely(budget > 0))
		return shared ? drain_shared(cq, budget, wc, cqe) :
				drain_alone(cq, budget, wc, cqe);

	hermon_unlock(&cq->lock, shared);
	return 0;
}

int hermon_poll_cq(struct ibv_cq *ibcq, int budget, struct ibv_wc *wc)
{
	struct hermon_cq *cq = to_cq(ibcq);

	return cq->shared ? poll(cq, budget, wc, true) : poll(cq, budget, wc, false);
}

static struct hermon_cq *from_extended(struct ibv_cq_ex *cq)
{
	return to_cq(ibv_cq_ex_to_cq(cq));
}

SPECIALISED int step(struct hermon_cq *cq, bool shared)
{
	u32 count = hermon_cq_consumed(cq);
	const struct hermon_cqe *cqe = hermon_cq_peek(&cq->ring, count);
	struct ibv_cq_ex *result = &cq->verbs.cq_ex;
	struct hermon_srq *srq;
	struct hermon_qp *qp;

	if (!cqe)
		return ENOENT;

	cq->current = *cqe;
	cq->current_qp = qp = find_qp(cq, hermon_cqe_qpn(cqe));
	result->status = status_of(cqe);
	if (likely(qp)) {
		result->wr_id = cqe->owner_opcode & HERMON_CQE_SEND ?
					take_send(cq, count, cqe, qp) :
					take_receive(cq, count, cqe, qp, shared);
	} else if ((srq = find_xrc_srq(cq, cqe))) {
		result->wr_id = take_from_srq(cq, count, cqe, srq, shared);
	} else {
		hermon_cq_consume_to(cq, count + 1);
		return EIO;
	}
	return 0;
}

SPECIALISED int start(struct hermon_cq *cq, const struct ibv_poll_cq_attr *attr, bool shared)
{
	int err;

	if (unlikely(attr->comp_mask))
		return EINVAL;

	hermon_lock(&cq->lock, shared);
	err = step(cq, shared);
	if (err)
		hermon_unlock(&cq->lock, shared);
	return err;
}

static int start_shared(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	return start(from_extended(cq), attr, true);
}

static int start_alone(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	return start(from_extended(cq), attr, false);
}

static int next_shared(struct ibv_cq_ex *cq)
{
	return step(from_extended(cq), true);
}

static int next_alone(struct ibv_cq_ex *cq)
{
	return step(from_extended(cq), false);
}

static void end_shared(struct ibv_cq_ex *cq)
{
	hermon_unlock(&from_extended(cq)->lock, true);
}

static void end_alone(struct ibv_cq_ex *cq)
{
}

/* Defines read_FIELD(), whose value is an expression in cq and cqe. */
#define READER(type, field, value)                                             \
	static type read_##field(struct ibv_cq_ex *extended)                   \
	{                                                                      \
		const struct hermon_cq *cq = from_extended(extended);          \
		const struct hermon_cqe *cqe = &cq->current;                   \
                                                                               \
		return value;                                                  \
	}

static unsigned int flags_of(const struct hermon_qp *qp, const struct hermon_cqe *cqe)
{
	bool has_sender = qp && qp->datagram && !(cqe->owner_opcode & HERMON_CQE_SEND);

	return meaning_of(cqe)->flags | (has_sender ? datagram_flags(qp, cqe) : 0);
}

static u64 time_of(const struct hermon_cqe *cqe)
{
	return (u64)be16toh(cqe->sl) << 32 | (u32)be16toh(cqe->slid) << 16 | cqe->time_low[0] << 8 |
	       cqe->time_low[1];
}

READER(enum ibv_wc_opcode, opcode, meaning_of(cqe)->opcode)
READER(uint32_t, vendor_err, cqe->vendor_error)
READER(uint32_t, byte_len, length_of(cqe))
READER(__be32, imm_data, immediate_of(cqe))
READER(uint32_t, qp_num, hermon_cqe_qpn(cqe))
READER(uint32_t, src_qp, hermon_cqe_source(cqe))
READER(unsigned int, wc_flags, flags_of(cq->current_qp, cqe))
READER(uint32_t, slid, be16toh(cqe->slid))
READER(uint8_t, sl, level_of(cq->current_qp, cqe))
READER(uint8_t, dlid_path_bits, path_bits_of(cqe))
READER(uint64_t, completion_ts, time_of(cqe))

void hermon_choose_poll(struct hermon_cq *cq)
{
	struct ibv_cq_ex *calls = &cq->verbs.cq_ex;

	calls->start_poll = cq->shared ? start_shared : start_alone;
	calls->next_poll = cq->shared ? next_shared : next_alone;
	calls->end_poll = cq->shared ? end_shared : end_alone;

	calls->read_opcode = read_opcode;
	calls->read_vendor_err = read_vendor_err;
	calls->read_byte_len = read_byte_len;
	calls->read_imm_data = read_imm_data;
	calls->read_qp_num = read_qp_num;
	calls->read_src_qp = read_src_qp;
	calls->read_wc_flags = read_wc_flags;
	calls->read_slid = read_slid;
	calls->read_sl = read_sl;
	calls->read_dlid_path_bits = read_dlid_path_bits;
	calls->read_completion_ts = read_completion_ts;
}
