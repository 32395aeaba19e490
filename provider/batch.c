// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The ibv_wr_*() calls. A batch can be dropped until it is complete, but the card
 * keeps what it has read ahead in the ring. So its WQEs are built elsewhere, and
 * then copied in.
 */
#include "send.h"

static struct hermon_qp *from_extended(struct ibv_qp_ex *qp)
{
	return to_qp(&qp->qp_base);
}

static void fail(struct hermon_qp *qp, int err)
{
	qp->batch.err = qp->batch.err ?: err;
}

static void start(struct ibv_qp_ex *extended)
{
	struct hermon_qp *qp = from_extended(extended);
	struct hermon_batch *batch = &qp->batch;

	hermon_lock(&qp->sq.lock, qp->shared);
	batch->last = batch->staging;
	batch->data = NULL;
	batch->count = 0;
	batch->unaddressed = false;
	batch->err = 0;
}

/* There is a slot more than the queue has room for, so a refused request has one too. */
SPECIALISED void *begin(struct ibv_qp_ex *extended, u32 verb)
{
	struct hermon_qp *qp = from_extended(extended);
	struct hermon_batch *batch = &qp->batch;
	struct hermon_control_seg *control = batch->staging + batch->count * qp->sq.ring.stride;
	u32 count = qp->sq.head + batch->count;

	if (unlikely(hermon_wq_is_full(&qp->sq, count))) {
		fail(qp, hermon_wq_refusal(&qp->sq));
	} else {
		qp->sq.wr_ids[count & qp->sq.ring.mask] = extended->wr_id;
		batch->count++;
	}
	if (unlikely(!hermon_has_opcode(qp, verb) || batch->unaddressed))
		fail(qp, EINVAL);

	batch->last = control;
	batch->unaddressed = batch->addresses;
	batch->urgent = false;
	control->owner_opcode = hermon_opcodes[verb];
	control->fence_units = hermon_fence_units(extended->wr_flags, 0);
	return hermon_put_control(qp, control, extended->wr_flags);
}

SPECIALISED void end_at(struct hermon_batch *batch, void *end, bool takes_data)
{
	struct hermon_control_seg *control = batch->last;

	control->fence_units = (control->fence_units & HERMON_WQE_FENCE) |
			       hermon_fence_units(0, end - (void *)control);
	batch->data = takes_data ? end : NULL;
}

SPECIALISED void begin_send(struct ibv_qp_ex *extended, u32 verb, __be32 immediate)
{
	struct hermon_qp *qp = from_extended(extended);
	void *at = begin(extended, verb);

	qp->batch.last->immediate = immediate;
	if (qp->datagram && !hermon_put_checksums(qp, qp->batch.last, extended->wr_flags))
		fail(qp, EINVAL);
	if (extended->qp_base.qp_type == IBV_QPT_UD)
		at += sizeof(struct hermon_datagram_seg);
	end_at(&qp->batch, at, true);
}

static void send_plain(struct ibv_qp_ex *qp)
{
	begin_send(qp, IBV_WR_SEND, 0);
}

static void send_immediate(struct ibv_qp_ex *qp, __be32 immediate)
{
	begin_send(qp, IBV_WR_SEND_WITH_IMM, immediate);
}

static void send_invalidate(struct ibv_qp_ex *qp, uint32_t key)
{
	begin_send(qp, IBV_WR_SEND_WITH_INV, htobe32(key));
}

SPECIALISED void begin_rdma(struct ibv_qp_ex *qp, u32 verb, u32 rkey, u64 address, __be32 immediate)
{
	struct hermon_batch *batch = &from_extended(qp)->batch;

	end_at(batch, hermon_put_remote(begin(qp, verb), address, rkey), true);
	batch->last->immediate = immediate;
	batch->urgent = true;
}

static void rdma_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
	begin_rdma(qp, IBV_WR_RDMA_READ, rkey, address, 0);
}

static void rdma_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
	begin_rdma(qp, IBV_WR_RDMA_WRITE, rkey, address, 0);
}

static void rdma_write_immediate(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
				 __be32 immediate)
{
	begin_rdma(qp, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, address, immediate);
}

static void begin_atomic(struct ibv_qp_ex *qp, u32 verb, u32 rkey, u64 address, u64 swap_add,
			 u64 compare)
{
	void *at = hermon_put_remote(begin(qp, verb), address, rkey);

	end_at(&from_extended(qp)->batch, hermon_put_operands(at, swap_add, compare), true);
}

static void compare_swap(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, uint64_t compare,
			 uint64_t swap)
{
	begin_atomic(qp, IBV_WR_ATOMIC_CMP_AND_SWP, rkey, address, swap, compare);
}

static void fetch_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, uint64_t add)
{
	begin_atomic(qp, IBV_WR_ATOMIC_FETCH_AND_ADD, rkey, address, add, 0);
}

/* What a QP does to its own windows goes to no SRQ. */
static struct hermon_batch *begin_local(struct ibv_qp_ex *qp, u32 verb)
{
	struct hermon_batch *batch = &from_extended(qp)->batch;

	begin(qp, verb);
	batch->unaddressed = false;
	return batch;
}

static void bind_window(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t key,
			const struct ibv_mw_bind_info *bind)
{
	struct hermon_batch *batch = begin_local(qp, IBV_WR_BIND_MW);

	end_at(batch, hermon_put_bind(batch->last, mw, key, bind), false);
}

static void invalidate(struct ibv_qp_ex *qp, uint32_t key)
{
	struct hermon_batch *batch = begin_local(qp, IBV_WR_LOCAL_INV);

	end_at(batch, hermon_put_invalidate(batch->last, key), false);
}

/* False if the last request has no use for an address of this kind */
static bool take_address(struct hermon_qp *qp, enum ibv_qp_type type)
{
	if (unlikely(qp->verbs.qp.qp_type != type || !qp->batch.unaddressed)) {
		fail(qp, EINVAL);
		return false;
	}
	qp->batch.unaddressed = false;
	return true;
}

static void set_ud_address(struct ibv_qp_ex *extended, struct ibv_ah *ah, uint32_t qpn,
			   uint32_t qkey)
{
	struct hermon_qp *qp = from_extended(extended);

	if (take_address(qp, IBV_QPT_UD))
		hermon_put_datagram((void *)(qp->batch.last + 1), ah, qpn, qkey);
}

static void set_srq_number(struct ibv_qp_ex *extended, uint32_t number)
{
	struct hermon_qp *qp = from_extended(extended);

	if (take_address(qp, IBV_QPT_XRC_SEND))
		hermon_put_srq_number(qp->batch.last, number);
}

/* Reads and atomics bring data back, and their opcodes come after the others. */
SPECIALISED bool fetches(const struct hermon_control_seg *staged)
{
	return staged->owner_opcode >= HERMON_SEND_READ;
}

SPECIALISED void set_gather(struct hermon_qp *qp, size_t count, const struct ibv_sge *sges)
{
	struct hermon_batch *batch = &qp->batch;
	u32 opcode = batch->last->owner_opcode;

	/* A refused request's header can be longer than the slot allows for. */
	if (unlikely(batch->err || !batch->data || count > qp->sq.max_sges ||
		     (opcode > HERMON_SEND_READ && count != 1))) {
		fail(qp, EINVAL);
		return;
	}

	if (qp->verbs.qp.qp_type == IBV_QPT_RAW_PACKET && count)
		hermon_put_mac(batch->last, (void *)(uintptr_t)sges->addr, sges->length);
	if (count)
		batch->urgent = opcode == HERMON_SEND_READ;
	end_at(batch, hermon_put_gather(batch->data, sges, count, false), false);
}

static void set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t address, uint32_t length)
{
	set_gather(from_extended(qp), 1, &(struct ibv_sge){ address, length, lkey });
}

static void set_sges(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *sges)
{
	set_gather(from_extended(qp), count, sges);
}

SPECIALISED void set_copies(struct hermon_qp *qp, size_t count, const struct ibv_data_buf *buffers)
{
	struct hermon_batch *batch = &qp->batch;
	struct hermon_inliner inliner;
	size_t room = qp->max_inline;

	if (unlikely(batch->err || !batch->data || fetches(batch->last))) {
		fail(qp, EINVAL);
		return;
	}

	inliner = hermon_inline_open(batch->data);
	for (size_t i = 0; i < count; room -= buffers[i++].length) {
		if (unlikely(buffers[i].length > room)) {
			fail(qp, ENOMEM);
			return;
		}
		inliner = hermon_inline_add(inliner, buffers[i].addr, buffers[i].length);
	}
	if (unlikely(room == qp->max_inline))
		return;

	if (qp->verbs.qp.qp_type == IBV_QPT_RAW_PACKET)
		hermon_put_mac(batch->last, buffers->addr, buffers->length);
	batch->urgent = true;
	end_at(batch, hermon_inline_close(inliner), false);
}

static void set_inline(struct ibv_qp_ex *qp, void *data, size_t length)
{
	set_copies(from_extended(qp), 1, &(struct ibv_data_buf){ data, length });
}

static void set_inline_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_data_buf *buffers)
{
	set_copies(from_extended(qp), count, buffers);
}

/* All but the first two words */
SPECIALISED void copy_wqe(void *to, const void *from, u32 bytes)
{
	const size_t word = sizeof(__be32);

	for (u32 at = HERMON_CHUNK_BYTES; at < bytes; at += HERMON_CHUNK_BYTES) {
		memcpy(to + at + word, from + at + word, HERMON_CHUNK_BYTES - word);
		udma_to_device_barrier(); /* the rest of a chunk, then its stamp's place */
		*(volatile __be32 *)(to + at) = *(const __be32 *)(from + at);
	}
	memcpy(to + 2 * word, from + 2 * word, HERMON_CHUNK_BYTES - 2 * word);
}

SPECIALISED void publish(struct hermon_qp *qp, u32 requests)
{
	const struct hermon_control_seg *staged = qp->batch.staging;
	bool urgent = requests == 1 && qp->batch.urgent;
	struct hermon_wq *sq = &qp->sq;

	for (; requests--; staged = (const void *)staged + sq->ring.stride) {
		u32 bytes = (staged->fence_units & HERMON_WQE_UNITS) << HERMON_WQE_UNIT_LOG2;
		u32 count = sq->head++;
		struct hermon_control_seg *control = hermon_slot(&sq->ring, count);

		copy_wqe(control, staged, bytes);
		if (urgent && bytes <= qp->flame_bytes) {
			hermon_hand_over_by_flame(qp, control, count, staged->owner_opcode,
						  staged->fence_units);
		} else {
			control->qpn_fence_units = htobe32(staged->fence_units);
			hermon_hand_over(qp, control, count, staged->owner_opcode);
			if (!requests)
				hermon_ring_doorbell(qp);
		}
		if (sq->ring.stride > HERMON_CHUNK_BYTES)
			hermon_extend_headroom(qp, count);
	}
}

static int complete(struct ibv_qp_ex *extended)
{
	struct hermon_qp *qp = from_extended(extended);
	int err = qp->batch.err ?: qp->batch.unaddressed ? EINVAL : 0;

	if (likely(!err))
		publish(qp, qp->batch.count);
	hermon_unlock(&qp->sq.lock, qp->shared);
	return err;
}

static void drop(struct ibv_qp_ex *extended)
{
	struct hermon_qp *qp = from_extended(extended);

	hermon_unlock(&qp->sq.lock, qp->shared);
}

void hermon_offer_batches(struct hermon_qp *qp)
{
	struct ibv_qp_ex *calls = &qp->verbs.qp_ex;
	enum ibv_qp_type type = qp->verbs.qp.qp_type;

	qp->verbs.comp_mask |= VERBS_QP_EX;
	qp->batch.addresses = type == IBV_QPT_UD || type == IBV_QPT_XRC_SEND;

	calls->wr_start = start;
	calls->wr_complete = complete;
	calls->wr_abort = drop;

	calls->wr_send = send_plain;
	calls->wr_send_imm = send_immediate;
	calls->wr_send_inv = send_invalidate;
	calls->wr_rdma_read = rdma_read;
	calls->wr_rdma_write = rdma_write;
	calls->wr_rdma_write_imm = rdma_write_immediate;
	calls->wr_atomic_cmp_swp = compare_swap;
	calls->wr_atomic_fetch_add = fetch_add;
	calls->wr_bind_mw = bind_window;
	calls->wr_local_inv = invalidate;

	calls->wr_set_ud_addr = set_ud_address;
	calls->wr_set_xrc_srqn = set_srq_number;
	calls->wr_set_sge = set_sge;
	calls->wr_set_sge_list = set_sges;
	calls->wr_set_inline_data = set_inline;
	calls->wr_set_inline_data_list = set_inline_list;
}
