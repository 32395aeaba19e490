// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ibv_post_send(), compiled once for each kind of QP. */
#include "send.h"

enum kind { CONNECTED, XRC, DATAGRAM, RAW };

const u8 hermon_opcodes[] = {
	[IBV_WR_SEND] = HERMON_SEND_PLAIN,
	[IBV_WR_SEND_WITH_IMM] = HERMON_SEND_IMMEDIATE,
	[IBV_WR_SEND_WITH_INV] = HERMON_SEND_INVALIDATE,
	[IBV_WR_RDMA_READ] = HERMON_SEND_READ,
	[IBV_WR_RDMA_WRITE] = HERMON_SEND_WRITE,
	[IBV_WR_RDMA_WRITE_WITH_IMM] = HERMON_SEND_WRITE_IMMEDIATE,
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = HERMON_SEND_FETCH_ADD,
	[IBV_WR_ATOMIC_CMP_AND_SWP] = HERMON_SEND_COMPARE_SWAP,
	[IBV_WR_BIND_MW] = HERMON_SEND_BIND,
	[IBV_WR_LOCAL_INV] = HERMON_SEND_LOCAL_INVALIDATE,
};

/* A WQE that lacks only its first two words, or why there is none */
struct draft {
	u32 bytes;
	u8 opcode;
	bool urgent; /* worth a BlueFlame copy: the card needs nothing else from the host */
	int err;
};

SPECIALISED struct draft refusal(int err)
{
	return (struct draft){ .err = err };
}

SPECIALISED struct draft draft(const void *start, const void *end, u32 verb, bool urgent)
{
	return (struct draft){ end - start, hermon_opcodes[verb], urgent, 0 };
}

void *hermon_put_invalidate(struct hermon_control_seg *control, u32 key)
{
	struct hermon_invalidate_seg *seg = (void *)(control + 1);

	control->flags |= htobe32(HERMON_WQE_STRONG_ORDER);
	*seg = (struct hermon_invalidate_seg){ .key = htobe32(key) };
	return seg + 1;
}

/* With no region, this unbinds. */
void *hermon_put_bind(struct hermon_control_seg *control, const struct ibv_mw *mw, u32 key,
		      const struct ibv_mw_bind_info *bind)
{
	struct hermon_bind_seg *seg = (void *)(control + 1);
	u32 access = bind->mw_access_flags;

	control->flags |= htobe32(HERMON_WQE_STRONG_ORDER);
	*seg = (struct hermon_bind_seg){
		.access = htobe32(
			(access & IBV_ACCESS_REMOTE_READ ? HERMON_REGISTER_REMOTE_READ : 0) |
			(access & IBV_ACCESS_REMOTE_WRITE ? HERMON_REGISTER_REMOTE_WRITE : 0) |
			(access & IBV_ACCESS_REMOTE_ATOMIC ? HERMON_REGISTER_ATOMIC : 0)),
		.kind = htobe32((mw->type == IBV_MW_TYPE_2 ? HERMON_BIND_TYPE_2 : 0) |
				(access & IBV_ACCESS_ZERO_BASED ? HERMON_BIND_ZERO_BASED : 0)),
		.window_key = htobe32(key),
		.region_key = htobe32(bind->mr ? bind->mr->lkey : 0),
		.address = htobe64(bind->addr),
		.length = htobe64(bind->length),
	};
	return seg + 1;
}

static OUT_OF_LINE struct draft add_inline(const struct hermon_qp *qp, void *start, void *at,
					   const struct ibv_send_wr *wr)
{
	const struct ibv_sge *end = wr->sg_list + wr->num_sge;
	struct hermon_inliner inliner = hermon_inline_open(at);
	u64 bytes = 0;

	for (const struct ibv_sge *sge = wr->sg_list; sge != end; sge++)
		bytes += sge->length;
	if (unlikely(bytes > qp->max_inline))
		return refusal(ENOMEM);
	if (unlikely(!bytes))
		return draft(start, at, wr->opcode,
			     at != start + sizeof(struct hermon_control_seg));

	for (const struct ibv_sge *sge = wr->sg_list; sge != end; sge++)
		inliner = hermon_inline_add(inliner, (void *)(uintptr_t)sge->addr, sge->length);
	return draft(start, hermon_inline_close(inliner), wr->opcode, true);
}

SPECIALISED struct draft add_gather(void *start, void *at, const struct ibv_send_wr *wr, u32 verb,
				    bool urgent, bool wide)
{
	if (likely(wr->num_sge == 1))
		return draft(start, hermon_put_gather(at, wr->sg_list, 1, wide), verb, urgent);
	return draft(start, hermon_put_gather(at, wr->sg_list, wr->num_sge, wide), verb, urgent);
}

SPECIALISED struct draft add_data(const struct hermon_qp *qp, void *start, void *at,
				  const struct ibv_send_wr *wr, u32 verb, bool urgent, bool wide)
{
	return unlikely(wr->send_flags & IBV_SEND_INLINE) ?
		       add_inline(qp, start, at, wr) :
		       add_gather(start, at, wr, verb, urgent, wide);
}

SPECIALISED struct draft add_write(const struct hermon_qp *qp, struct hermon_control_seg *control,
				   const struct ibv_send_wr *wr, u32 verb, bool wide)
{
	void *at =
		hermon_put_remote((void *)(control + 1), wr->wr.rdma.remote_addr, wr->wr.rdma.rkey);

	return add_data(qp, control, at, wr, verb, !wr->num_sge, wide);
}

static struct draft add_atomic(struct hermon_control_seg *control, const struct ibv_send_wr *wr,
			       u64 swap_add, u64 compare)
{
	void *at = control + 1;

	if (wr->num_sge != 1 || (wr->send_flags & IBV_SEND_INLINE))
		return refusal(EINVAL);

	at = hermon_put_remote(at, wr->wr.atomic.remote_addr, wr->wr.atomic.rkey);
	at = hermon_put_operands(at, swap_add, compare);
	return add_gather(control, at, wr, wr->opcode, false, false);
}

static OUT_OF_LINE struct draft add_rare(const struct hermon_qp *qp,
					 struct hermon_control_seg *control,
					 const struct ibv_send_wr *wr)
{
	void *end;

	if (!hermon_has_opcode(qp, wr->opcode))
		return refusal(EINVAL);

	switch (wr->opcode) {
	case IBV_WR_SEND_WITH_IMM:
		control->immediate = wr->imm_data;
		return add_data(qp, control, control + 1, wr, wr->opcode, false, true);
	case IBV_WR_SEND_WITH_INV:
		control->immediate = htobe32(wr->invalidate_rkey);
		return add_data(qp, control, control + 1, wr, wr->opcode, false, true);
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		control->immediate = wr->imm_data;
		return add_write(qp, control, wr, wr->opcode, true);
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		return add_atomic(control, wr, wr->wr.atomic.swap, wr->wr.atomic.compare_add);
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		return add_atomic(control, wr, wr->wr.atomic.compare_add, 0);
	case IBV_WR_LOCAL_INV:
		end = hermon_put_invalidate(control, wr->invalidate_rkey);
		return draft(control, end, wr->opcode, false);
	case IBV_WR_BIND_MW:
		end = hermon_put_bind(control, wr->bind_mw.mw, wr->bind_mw.rkey,
				      &wr->bind_mw.bind_info);
		return draft(control, end, wr->opcode, false);
	default:
		return refusal(EINVAL); /* a read with inline data */
	}
}

SPECIALISED struct draft add_connected(const struct hermon_qp *qp,
				       struct hermon_control_seg *control,
				       const struct ibv_send_wr *wr, bool wide)
{
	void *at = control + 1;

	if (wr->opcode == IBV_WR_SEND)
		return add_data(qp, control, at, wr, IBV_WR_SEND, false, wide);
	if (wr->opcode == IBV_WR_RDMA_WRITE)
		return add_write(qp, control, wr, IBV_WR_RDMA_WRITE, wide);
	if (unlikely(wr->opcode != IBV_WR_RDMA_READ || !hermon_has_opcode(qp, IBV_WR_RDMA_READ) ||
		     (wr->send_flags & IBV_SEND_INLINE)))
		return add_rare(qp, control, wr);

	at = hermon_put_remote(at, wr->wr.rdma.remote_addr, wr->wr.rdma.rkey);
	return add_gather(control, at, wr, IBV_WR_RDMA_READ, true, wide);
}

SPECIALISED struct draft add_datagram(const struct hermon_qp *qp,
				      struct hermon_control_seg *control,
				      const struct ibv_send_wr *wr)
{
	void *at = control + 1;

	if (wr->opcode == IBV_WR_SEND_WITH_IMM)
		control->immediate = wr->imm_data;
	else if (unlikely(wr->opcode != IBV_WR_SEND))
		return refusal(EINVAL);
	if (unlikely(!hermon_put_checksums(qp, control, wr->send_flags)))
		return refusal(EINVAL);

	at = hermon_put_datagram(at, wr->wr.ud.ah, wr->wr.ud.remote_qpn, wr->wr.ud.remote_qkey);
	return add_data(qp, control, at, wr, wr->opcode, false, true);
}

SPECIALISED struct draft add_frame(const struct hermon_qp *qp, struct hermon_control_seg *control,
				   const struct ibv_send_wr *wr)
{
	if (unlikely(wr->opcode != IBV_WR_SEND || !wr->num_sge ||
		     !hermon_put_checksums(qp, control, wr->send_flags)))
		return refusal(EINVAL);

	hermon_put_mac(control, (void *)(uintptr_t)wr->sg_list->addr, wr->sg_list->length);
	return add_data(qp, control, control + 1, wr, IBV_WR_SEND, false, true);
}

/* A request that is refused has written nothing past the first chunk. */
SPECIALISED struct draft build(const struct hermon_qp *qp, struct hermon_control_seg *control,
			       const struct ibv_send_wr *wr, enum kind kind, bool wide)
{
	if (unlikely((u32)wr->num_sge > qp->sq.max_sges))
		return refusal(EINVAL);
	if (unlikely(hermon_wq_is_full(&qp->sq, qp->sq.head)))
		return refusal(hermon_wq_refusal(&qp->sq));

	hermon_put_control(qp, control, wr->send_flags);
	if (kind == DATAGRAM)
		return add_datagram(qp, control, wr);
	if (kind == RAW)
		return add_frame(qp, control, wr);
	if (kind == XRC)
		hermon_put_srq_number(control, wr->qp_type.xrc.remote_srqn);
	return add_connected(qp, control, wr, wide);
}

/* Makes the WQE valid, and tells the card if it is the last of its chain. */
SPECIALISED void finish(struct hermon_qp *qp, struct hermon_control_seg *control,
			const struct ibv_send_wr *wr, struct draft wqe, bool first, bool last)
{
	u32 fence_units = hermon_fence_units(wr->send_flags, wqe.bytes);
	u32 count = qp->sq.head++;

	qp->sq.wr_ids[count & qp->sq.ring.mask] = wr->wr_id;
	if (wqe.urgent && first && last && likely(wqe.bytes <= qp->flame_bytes)) {
		hermon_hand_over_by_flame(qp, control, count, wqe.opcode, fence_units);
		return;
	}

	control->qpn_fence_units = htobe32(fence_units);
	hermon_hand_over(qp, control, count, wqe.opcode);
	if (last)
		hermon_ring_doorbell(qp);
}

/* Stamping can miss the cache, and only the next WQE needs it, so it follows the doorbell. */
SPECIALISED int post_any(struct hermon_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad,
			 enum kind kind, bool wide, bool shared)
{
	const struct ibv_send_wr *first = wr;
	int err = 0;

	hermon_lock(&qp->sq.lock, shared);
	for (struct ibv_send_wr *next; wr; wr = next) {
		struct hermon_control_seg *control = hermon_slot(&qp->sq.ring, qp->sq.head);
		struct draft wqe = build(qp, control, wr, kind, wide);

		if (unlikely(wqe.err)) {
			err = wqe.err;
			*bad = wr;
			if (wr != first)
				hermon_ring_doorbell(qp);
			break;
		}

		/* The thread that polls the completion may reuse the request at once. */
		next = wr->next;
		finish(qp, control, wr, wqe, wr == first, !next);
		if (wide)
			hermon_extend_headroom(qp, qp->sq.head - 1);
	}
	hermon_unlock(&qp->sq.lock, shared);
	return err;
}

/* The usual call: one request, with one entry. False, with nothing done, if the queue is full. */
SPECIALISED bool post_lone(struct hermon_qp *qp, const struct ibv_send_wr *wr, u32 verb, bool copy,
			   enum kind kind, bool wide, bool shared)
{
	const struct ibv_sge *sge = wr->sg_list;
	struct hermon_control_seg *control;
	void *at;

	hermon_lock(&qp->sq.lock, shared);
	if (unlikely(hermon_wq_is_full(&qp->sq, qp->sq.head))) {
		hermon_unlock(&qp->sq.lock, shared);
		return false;
	}

	control = hermon_slot(&qp->sq.ring, qp->sq.head);
	at = hermon_put_control(qp, control, wr->send_flags);
	if (kind == DATAGRAM)
		at = hermon_put_datagram(at, wr->wr.ud.ah, wr->wr.ud.remote_qpn,
					 wr->wr.ud.remote_qkey);
	else if (verb != IBV_WR_SEND)
		at = hermon_put_remote(at, wr->wr.rdma.remote_addr, wr->wr.rdma.rkey);

	if (copy)
		at = hermon_inline_close(hermon_inline_add(
			hermon_inline_open(at), (void *)(uintptr_t)sge->addr, sge->length));
	else
		at = hermon_put_gather(at, sge, 1, kind == DATAGRAM);

	finish(qp, control, wr, draft(control, at, verb, copy || verb == IBV_WR_RDMA_READ), true,
	       true);
	if (wide)
		hermon_extend_headroom(qp, qp->sq.head - 1);
	hermon_unlock(&qp->sq.lock, shared);
	return true;
}

SPECIALISED bool post_usual(struct hermon_qp *qp, const struct ibv_send_wr *wr, bool copy,
			    enum kind kind, bool wide, bool shared)
{
	if (copy && unlikely(!wr->sg_list->length || wr->sg_list->length > qp->max_inline))
		return false;
	if (kind == DATAGRAM && unlikely(wr->send_flags & IBV_SEND_IP_CSUM))
		return false;

	if (wr->opcode == IBV_WR_SEND)
		return post_lone(qp, wr, IBV_WR_SEND, copy, kind, wide, shared);
	if (kind == DATAGRAM)
		return false;
	if (wr->opcode == IBV_WR_RDMA_WRITE)
		return post_lone(qp, wr, IBV_WR_RDMA_WRITE, copy, kind, wide, shared);
	return !copy && wr->opcode == IBV_WR_RDMA_READ && hermon_has_opcode(qp, IBV_WR_RDMA_READ) &&
	       post_lone(qp, wr, IBV_WR_RDMA_READ, false, kind, wide, shared);
}

#define POSTER(name)                                                           \
	static OUT_OF_LINE int name(struct ibv_qp *qp, struct ibv_send_wr *wr, \
				    struct ibv_send_wr **bad)

#define ANY(name, ...)                                                           \
	POSTER(name)                                                             \
	{                                                                        \
		return post_any(to_qp(qp), wr, bad, __VA_ARGS__);                \
	}

/* Three functions, so that each saves only the registers that it needs */
#define USUAL_OR_ANY(name, ...)                                                  \
	ANY(name##_any, __VA_ARGS__)                                             \
	POSTER(name##_inline)                                                    \
	{                                                                        \
		if (likely(post_usual(to_qp(qp), wr, true, __VA_ARGS__)))        \
			return 0;                                                \
		return name##_any(qp, wr, bad);                                  \
	}                                                                        \
	POSTER(name)                                                             \
	{                                                                        \
		if (!wr || wr->next || wr->num_sge != 1)                         \
			return name##_any(qp, wr, bad);                          \
		if (wr->send_flags & IBV_SEND_INLINE)                            \
			return name##_inline(qp, wr, bad);                       \
		if (likely(post_usual(to_qp(qp), wr, false, __VA_ARGS__)))       \
			return 0;                                                \
		return name##_any(qp, wr, bad);                                  \
	}

/* Defines NAME[], whose index says whether threads share the QP. */
#define POSTERS(name, define, kind, wide)                                        \
	define(name##_alone, kind, wide, false)                                  \
	define(name##_shared, kind, wide, true)                                  \
	static hermon_send_fn *const name[] = { name##_alone, name##_shared }

POSTERS(post_narrow, USUAL_OR_ANY, CONNECTED, false);
POSTERS(post_wide, USUAL_OR_ANY, CONNECTED, true);
POSTERS(post_datagram, USUAL_OR_ANY, DATAGRAM, true);
POSTERS(post_xrc, ANY, XRC, true);
POSTERS(post_raw, ANY, RAW, true);

static int post_nothing(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	*bad = wr;
	return EINVAL;
}

void hermon_choose_send(struct hermon_qp *qp)
{
	bool wide = qp->sq.ring.stride > HERMON_CHUNK_BYTES;

	switch (qp->verbs.qp.qp_type) {
	case IBV_QPT_RC:
	case IBV_QPT_UC:
		qp->post_send = (wide ? post_wide : post_narrow)[qp->shared];
		break;
	case IBV_QPT_XRC_SEND:
		qp->post_send = post_xrc[qp->shared];
		break;
	case IBV_QPT_UD:
		qp->post_send = post_datagram[qp->shared];
		break;
	case IBV_QPT_RAW_PACKET:
		qp->post_send = post_raw[qp->shared];
		break;
	default:
		qp->post_send = post_nothing;
	}
}

int hermon_post_send(struct ibv_qp *ibqp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	return to_qp(ibqp)->post_send(ibqp, wr, bad);
}
