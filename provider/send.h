/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The parts of a send WQE, and the ways to tell the card of one.
 *
 * A busy card can execute a WQE as soon as its owner bit is right, and reads up
 * to 2 KiB beyond it. It keeps any chunk that no longer starts with the stamp. So
 * each chunk's first word is written last, and the first chunk's last of all. A
 * queue that is not wide has one chunk to a slot, and needs no stamps.
 */
#ifndef HERMON_SEND_H
#define HERMON_SEND_H

#include <net/ethernet.h>
#include <util/mmio.h>

#include "queue.h"

/* By the verbs' opcode */
extern const u8 hermon_opcodes[];

SPECIALISED bool hermon_has_opcode(const struct hermon_qp *qp, u32 opcode)
{
	return opcode <= IBV_WR_SEND_WITH_INV && qp->opcodes >> opcode & 1;
}

SPECIALISED void *hermon_put_control(const struct hermon_qp *qp, struct hermon_control_seg *control,
				     u32 send_flags)
{
	control->flags =
		qp->control_flags[FIELD_GET(IBV_SEND_SIGNALED | IBV_SEND_SOLICITED, send_flags)];
	control->immediate = 0;
	return control + 1;
}

SPECIALISED u32 hermon_fence_units(u32 send_flags, u32 bytes)
{
	return (send_flags & IBV_SEND_FENCE ? HERMON_WQE_FENCE : 0) | bytes >> HERMON_WQE_UNIT_LOG2;
}

/* False if the QP cannot do as the flags ask */
SPECIALISED bool hermon_put_checksums(const struct hermon_qp *qp,
				      struct hermon_control_seg *control, u32 send_flags)
{
	if (likely(!(send_flags & IBV_SEND_IP_CSUM)))
		return true;

	control->flags |= htobe32(HERMON_WQE_CHECKSUMS);
	return qp->checksums;
}

SPECIALISED void hermon_put_srq_number(struct hermon_control_seg *control, u32 number)
{
	control->flags |= htobe32(FIELD_PREP(HERMON_WQE_XRC_SRQN, number));
}

/* The card looks here, not in the frame, for a destination on its own port. */
SPECIALISED void hermon_put_mac(struct hermon_control_seg *control, const u8 *frame, size_t bytes)
{
	const size_t high = ETH_ALEN - sizeof(control->immediate);

	if (likely(bytes >= ETH_ALEN)) {
		memcpy(&control->flags, frame, high);
		memcpy(&control->immediate, frame + high, sizeof(control->immediate));
	}
}

SPECIALISED void *hermon_put_datagram(struct hermon_datagram_seg *seg, const struct ibv_ah *ah,
				      u32 qpn, u32 qkey)
{
	const struct hermon_datagram_seg *known = &container_of(ah, struct hermon_ah, ibv)->seg;

	seg->av = known->av;
	seg->qpn = htobe32(qpn);
	seg->qkey = htobe32(qkey);
	seg->link = known->link;
	return seg + 1;
}

SPECIALISED void *hermon_put_remote(struct hermon_remote_seg *seg, u64 address, u32 rkey)
{
	seg->address = htobe64(address);
	seg->rkey = htobe32(rkey);
	seg->reserved = 0;
	return seg + 1;
}

SPECIALISED void *hermon_put_operands(struct hermon_atomic_seg *seg, u64 swap_add, u64 compare)
{
	*seg = (struct hermon_atomic_seg){ htobe64(swap_add), htobe64(compare) };
	return seg + 1;
}

SPECIALISED void *hermon_put_gather(struct hermon_data_seg *segs, const struct ibv_sge *sges,
				    size_t count, bool wide)
{
	for (size_t i = count; i--;) {
		struct ibv_sge sge = sges[i];

		segs[i].address = htobe64(sge.addr);
		segs[i].lkey = htobe32(sge.lkey);
		if (wide)
			udma_to_device_barrier(); /* the rest of a chunk, then its stamp's place */
		/* A length of zero would mean 2 GiB. */
		segs[i].length = likely(sge.length) ? htobe32(sge.length) : htobe32(HERMON_INLINE);
	}
	return segs + count;
}

/* For @size to twice that many bytes */
SPECIALISED void hermon_copy_ends(u8 *to, const u8 *from, size_t bytes, size_t size)
{
	memcpy(to, from, size);
	memcpy(to + bytes - size, from + bytes - size, size);
}

/* Less than a chunk, for which a call to memcpy() would cost more than the copy */
SPECIALISED u8 *hermon_copy_short(u8 *to, const u8 *from, size_t bytes)
{
	if (bytes >= 32) {
		hermon_copy_ends(to, from, bytes, 32);
	} else if (bytes >= 16) {
		hermon_copy_ends(to, from, bytes, 16);
	} else if (bytes >= 8) {
		hermon_copy_ends(to, from, bytes, 8);
	} else if (bytes >= 4) {
		hermon_copy_ends(to, from, bytes, 4);
	} else if (bytes >= 2) {
		hermon_copy_ends(to, from, bytes, 2);
	} else if (bytes) {
		*to = *from;
	}
	return to + bytes;
}

/* Inline data under way. No segment may cross a chunk's end. */
struct hermon_inliner {
	struct hermon_inline_seg *seg;
	u8 *at;
};

SPECIALISED struct hermon_inliner hermon_inline_open(struct hermon_inline_seg *seg)
{
	return (struct hermon_inliner){ seg, seg->data };
}

/* Returns the end of the WQE. */
SPECIALISED void *hermon_inline_close(struct hermon_inliner inliner)
{
	udma_to_device_barrier(); /* the rest of a chunk, then its stamp's place */
	inliner.seg->length = htobe32(HERMON_INLINE | (inliner.at - inliner.seg->data));
	return (void *)align((uintptr_t)inliner.at, HERMON_WQE_UNIT_BYTES);
}

SPECIALISED struct hermon_inliner hermon_inline_add(struct hermon_inliner inliner, const u8 *data,
						    size_t bytes)
{
	size_t room;

	while (bytes > (room = -(uintptr_t)inliner.at % HERMON_CHUNK_BYTES)) {
		inliner.at = hermon_copy_short(inliner.at, data, room);
		inliner = hermon_inline_open(hermon_inline_close(inliner));
		data += room;
		bytes -= room;
	}
	inliner.at = hermon_copy_short(inliner.at, data, bytes);
	return inliner;
}

/* These two return the end of the WQE. */
void *hermon_put_invalidate(struct hermon_control_seg *control, u32 key);
void *hermon_put_bind(struct hermon_control_seg *control, const struct ibv_mw *mw, u32 key,
		      const struct ibv_mw_bind_info *bind);

SPECIALISED void hermon_stamp(void *wqe, u32 bytes)
{
	for (u32 at = HERMON_CHUNK_BYTES; at < bytes; at += HERMON_CHUNK_BYTES)
		*(__be32 *)(wqe + at) = htobe32(HERMON_STAMP);
}

/* After WQE number @count, one more slot joins the headroom. */
SPECIALISED void hermon_extend_headroom(const struct hermon_qp *qp, u32 count)
{
	struct hermon_control_seg *old = hermon_slot(&qp->sq.ring, count + qp->headroom);

	hermon_stamp(old, (old->fence_units & HERMON_WQE_UNITS) << HERMON_WQE_UNIT_LOG2);
}

SPECIALISED void hermon_hand_over(const struct hermon_qp *qp, struct hermon_control_seg *control,
				  u32 count, u32 opcode)
{
	__be32 word = htobe32(opcode);

	if (hermon_epoch(&qp->sq.ring, count))
		word |= htobe32(HERMON_WQE_ODD_LAP);
	udma_to_device_barrier(); /* all of the WQE, then the word that makes it valid */
	*(volatile __be32 *)&control->owner_opcode = word;
}

SPECIALISED void hermon_ring_doorbell(const struct hermon_qp *qp)
{
	udma_to_device_barrier(); /* the WQEs, then the doorbell */
	mmio_write32_be(qp->doorbell, qp->doorbell_value);
}

/* In place of both of those: the card gets a copy, and need not fetch the WQE. */
SPECIALISED void hermon_hand_over_by_flame(const struct hermon_qp *qp,
					   struct hermon_control_seg *control, u32 count,
					   u32 opcode, u32 fence_units)
{
	u32 bytes = (fence_units & HERMON_WQE_UNITS) << HERMON_WQE_UNIT_LOG2;
	struct hermon_flame *flame = qp->flame;
	bool shared = !flame->exclusive;

	control->qpn_fence_units = qp->doorbell_value | htobe32(fence_units);
	hermon_hand_over(qp, control, count, opcode | FIELD_PREP(HERMON_WQE_BLUEFLAME_COUNT, count));

	/* The ring's WQE, then its copy. On x86, taking a lock orders those. */
	hermon_lock(&flame->lock, shared);
#if defined(__x86_64__) || defined(__i386__)
	if (!shared)
#endif
		mmio_wc_start();

	mmio_memcpy_x64((void *)flame->half, control, align(bytes, HERMON_CHUNK_BYTES));
	mmio_flush_writes(); /* this half, before any write to the other or to the doorbell */
	flame->half ^= flame->half_bytes;
	hermon_unlock(&flame->lock, shared);
}

#endif
