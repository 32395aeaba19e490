// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Inline data and BlueFlame
 *
 * Two ways to spare the card a read of host memory, for kernel QPs that ask for
 * inline data: the message goes into the WQE, and the WQE into a register.
 */

#include <linux/pci.h>

#include "hermon_qp.h"

/* What a WQE can hold after its header. Each chunk spends a word on its length. */
u32 hermon_inline_room(u32 header_bytes, u32 wqe_bytes)
{
	u32 chunks = DIV_ROUND_UP(wqe_bytes, HERMON_CHUNK_BYTES) -
		     header_bytes / HERMON_CHUNK_BYTES;

	if (wqe_bytes <= header_bytes)
		return 0;
	return wqe_bytes - header_bytes - chunks * sizeof(struct hermon_inline_seg);
}

/* Returns where the next segment goes. */
static void *hermon_inline_close(struct hermon_inline_seg *seg, u8 *end)
{
	dma_wmb(); /* the rest of the chunk, then its stamp's place */
	seg->length = cpu_to_be32(HERMON_INLINE | (end - seg->data));
	return PTR_ALIGN(end, HERMON_WQE_UNIT_BYTES);
}

/**
 * hermon_copy_inline() - put a send's data into its WQE, a segment to a chunk
 * @qp: the QP, with its send queue locked
 * @seg: where the data starts
 * @wr: a request whose gather list holds kernel addresses
 *
 * Return: the end of the WQE; or NULL, with nothing written, if it is too long.
 */
void *hermon_copy_inline(const struct hermon_qp *qp, struct hermon_inline_seg *seg,
			 const struct ib_send_wr *wr)
{
	u8 *at = seg->data;
	u64 total = 0;

	for (int i = 0; i < wr->num_sge; i++)
		total += wr->sg_list[i].length;
	if (unlikely(total > qp->max_inline))
		return NULL;
	if (unlikely(!total))
		return seg;

	for (int i = 0; i < wr->num_sge; i++) {
		const u8 *data = (const u8 *)(uintptr_t)wr->sg_list[i].addr;
		size_t room, left = wr->sg_list[i].length;

		while (left > (room = PTR_ALIGN(at, HERMON_CHUNK_BYTES) - at)) {
			memcpy(at, data, room);
			seg = hermon_inline_close(seg, at + room);
			at = seg->data;
			data += room;
			left -= room;
		}
		memcpy(at, data, left);
		at += left;
	}
	return hermon_inline_close(seg, at);
}

/* A card without BlueFlame, or a host that cannot map it, leaves the doorbell. */
void hermon_flames_map(struct hermon_dev *dev)
{
	u32 bytes = dev->caps.blueflame_bytes;
	struct hermon_uars *uars = &dev->uars;
	void __iomem *page;

	uars->flame_count = 0;
	if (bytes < 2 * HERMON_CHUNK_BYTES)
		return;
	page = ioremap_wc(pci_resource_start(dev->pdev, HERMON_UAR_BAR) + dev->caps.uar_bytes +
			  ((u64)uars->kernel_number << PAGE_SHIFT), PAGE_SIZE);
	if (!page)
		return;

	uars->flame_count = min_t(u32, HERMON_PAGE_BYTES / bytes, HERMON_FLAMES);
	for (u32 i = 0; i < uars->flame_count; i++) {
		uars->flames[i] = (struct hermon_flame){
			.start = page + i * bytes,
			.half_bytes = bytes / 2,
		};
		spin_lock_init(&uars->flames[i].lock);
	}
}

void hermon_flames_unmap(struct hermon_dev *dev)
{
	if (dev->uars.flame_count)
		iounmap(dev->uars.flames[0].start);
}

/* NULL if there is no BlueFlame */
struct hermon_flame *hermon_flame_for(struct hermon_dev *dev, u32 qpn)
{
	struct hermon_uars *uars = &dev->uars;

	return uars->flame_count ? &uars->flames[qpn % uars->flame_count] : NULL;
}

/* In place of the doorbell, for a WQE that is valid in its ring. Interrupts are off. */
void hermon_flame_send(struct hermon_flame *flame, const void *wqe, u32 bytes)
{
	guard(spinlock)(&flame->lock);
	wmb(); /* the ring's WQE, which the card may read instead, then its copy */
	__iowrite64_copy(flame->start + flame->half, wqe,
			 ALIGN(bytes, HERMON_CHUNK_BYTES) / sizeof(u64));
	wmb(); /* this half, before any write to the other or to the doorbell */
	flame->half ^= flame->half_bytes;
}
