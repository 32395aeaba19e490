// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Regions and windows
 *
 * Each is one entry of the card's protection table, and its key is that entry's
 * number, rotated. A region keeps a copy of its entry, from which it can be
 * changed or handed over again.
 */

#include <linux/bitfield.h>
#include <rdma/ib_umem.h>

#include "hermon_mr.h"
#include "hermon_uctx.h"
#include "hw/wqe.h"

static u32 hermon_key(u32 number)
{
	return rol32(number, HERMON_KEY_ROTATION);
}

static u32 hermon_mpt_index(const struct hermon_dev *dev, u32 number)
{
	return number & dev->pools[HERMON_POOL_MPT].index_mask;
}

static int hermon_mpt_hand_over(struct hermon_dev *dev, u32 number, u32 epoch,
				struct hermon_mpt *mpt)
{
	mpt->key = cpu_to_be32(number);
	return hermon_run(dev, HERMON_OP_SW2HW_MPT, .in = HERMON_BOX(*mpt),
			  .in_modifier = hermon_mpt_index(dev, number),
			  .lost = hermon_is_lost(dev, epoch));
}

/* Fails, with -EBUSY, only for a region that has windows bound to it. */
static int hermon_mpt_take_back(struct hermon_dev *dev, u32 number, u32 epoch)
{
	return hermon_reclaim(dev, HERMON_OP_HW2SW_MPT,
			      .in_modifier = hermon_mpt_index(dev, number),
			      .lost = hermon_is_lost(dev, epoch),
			      .op_modifier = HERMON_HW2SW_NO_MAILBOX,
			      .expected = HERMON_STATUS_WINDOWS_BOUND);
}

static u32 hermon_mpt_rights(int access)
{
	return HERMON_MPT_LOCAL_READ |
	       (access & IB_ACCESS_LOCAL_WRITE ? HERMON_MPT_LOCAL_WRITE : 0) |
	       (access & IB_ACCESS_REMOTE_READ ? HERMON_MPT_REMOTE_READ : 0) |
	       (access & IB_ACCESS_REMOTE_WRITE ? HERMON_MPT_REMOTE_WRITE : 0) |
	       (access & IB_ACCESS_REMOTE_ATOMIC ? HERMON_MPT_ATOMIC : 0) |
	       (access & IB_ACCESS_MW_BIND ? HERMON_MPT_BIND : 0);
}

/* What every kind of region has in its entry */
static struct hermon_mpt hermon_mpt_region(struct ib_pd *ibpd, u8 status,
					   u32 flags, const struct hermon_mtt *mtt)
{
	u64 mtt_offset = hermon_mtt_offset(mtt);

	return (struct hermon_mpt){
		.flags = cpu_to_be32(FIELD_PREP(HERMON_MPT_STATUS, status) | flags |
				     HERMON_MPT_REGION | HERMON_MPT_BIT_17),
		.pd = cpu_to_be32(to_hermon_pd(ibpd)->number |
				  HERMON_MPT_INVALIDATE),
		.mtt_high = cpu_to_be32(upper_32_bits(mtt_offset)),
		.mtt_low = cpu_to_be32(lower_32_bits(mtt_offset)),
		.page_log2 = cpu_to_be32(mtt->page_log2),
	};
}

static struct hermon_mpt hermon_mpt_user(struct ib_pd *ibpd, int access,
					 const struct hermon_mtt *mtt,
					 const struct ib_umem *umem)
{
	struct hermon_mpt mpt;

	mpt = hermon_mpt_region(ibpd, HERMON_MPT_SOFTWARE,
				hermon_mpt_rights(access), mtt);
	mpt.iova = cpu_to_be64(umem->iova);
	mpt.length = cpu_to_be64(umem->length);
	return mpt;
}

static size_t hermon_page_list_bytes(const struct hermon_mr *mr)
{
	/* kmalloc() aligns such a size to itself, so it crosses no page. */
	return roundup_pow_of_two(max_t(size_t, HERMON_PAGE_LIST_ALIGN,
					mr->max_pages * sizeof(*mr->pages)));
}

/* Takes a region in any state in which the card does not hold it. */
static void hermon_mr_free(struct hermon_dev *dev, struct hermon_mr *mr)
{
	if (mr->pages)
		dma_unmap_single(dev->dma_dev, mr->pages_dma,
				 hermon_page_list_bytes(mr), DMA_TO_DEVICE);
	kfree(mr->pages);
	hermon_mtt_free(dev, &mr->mtt);
	ib_umem_release(mr->umem);
	kfree(mr);
}

/*
 * A region of pinned memory has its epoch from before its translation entries
 * were written. The others are the kernel's, and published for restarts.
 */
static int hermon_mr_hand_over(struct hermon_dev *dev, struct hermon_mr *mr)
{
	struct hermon_object *object = &mr->object;
	int err;

	guard(hermon_gate)(dev);
	if (!mr->umem)
		object->epoch = hermon_live_epoch(dev);

	err = hermon_mpt_hand_over(dev, object->number, object->epoch, &mr->mpt);
	mr->handed_over = !err;
	if (!err && !mr->umem)
		hermon_pool_publish(&dev->pools[HERMON_POOL_MPT], object, NULL);
	return err;
}

static int hermon_mr_take_back(struct hermon_dev *dev, struct hermon_mr *mr)
{
	struct hermon_object *object = &mr->object;
	int err;

	if (!mr->handed_over)
		return 0;

	guard(hermon_gate)(dev);
	err = hermon_mpt_take_back(dev, object->number, object->epoch);
	mr->handed_over = err;
	if (!err && !mr->umem)
		hermon_pool_unpublish(&dev->pools[HERMON_POOL_MPT], object);
	return err;
}

/* A fast-registration region comes back free, under its latest key. */
int hermon_mr_restore(struct hermon_object *object)
{
	struct hermon_mr *mr = container_of(object, struct hermon_mr, object);
	struct hermon_dev *dev = to_hermon(mr->ibmr.device);

	object->epoch = hermon_live_epoch(dev);
	return hermon_mpt_hand_over(dev, ror32(READ_ONCE(mr->ibmr.lkey), HERMON_KEY_ROTATION),
				    object->epoch, &mr->mpt);
}

/* Gives a prepared region its key and hands it over, unless @err says not. */
static struct ib_mr *hermon_mr_finish(struct hermon_dev *dev,
				      struct hermon_mr *mr, int err)
{
	err = err ?: hermon_pool_alloc(dev, HERMON_POOL_MPT, &mr->object.number);
	if (err)
		goto free_mr;

	/* The core sets the device too, but a restart could come first. */
	mr->ibmr.device = &dev->ibdev;
	mr->ibmr.lkey = hermon_key(mr->object.number);
	mr->ibmr.rkey = mr->ibmr.lkey;
	err = hermon_mr_hand_over(dev, mr);
	if (err)
		goto free_number;
	return &mr->ibmr;

free_number:
	hermon_pool_free(dev, HERMON_POOL_MPT, mr->object.number);
free_mr:
	hermon_mr_free(dev, mr);
	return ERR_PTR(err);
}

int hermon_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct hermon_dev *dev = to_hermon(ibmr->device);
	struct hermon_mr *mr = to_hermon_mr(ibmr);
	int err;

	err = hermon_mr_take_back(dev, mr);
	if (err)
		return err;

	hermon_pool_free(dev, HERMON_POOL_MPT, mr->object.number);
	hermon_mr_free(dev, mr);
	return 0;
}

struct ib_mr *hermon_get_dma_mr(struct ib_pd *ibpd, int access)
{
	struct hermon_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);

	if (!mr)
		return ERR_PTR(-ENOMEM);

	mr->mpt = hermon_mpt_region(ibpd, HERMON_MPT_SOFTWARE,
				    hermon_mpt_rights(access) | HERMON_MPT_PHYSICAL,
				    &mr->mtt);
	mr->mpt.length = cpu_to_be64(U64_MAX);
	mr->mpt.page_log2 = cpu_to_be32(HERMON_PAGE_LOG2);
	return hermon_mr_finish(to_hermon(ibpd->device), mr, 0);
}

/* What a user asks to register */
struct hermon_extent {
	u64 start; /* an address, or an offset in the dma-buf */
	u64 length;
	u64 iova;
	const int *dmabuf_fd; /* NULL for the process's own memory */
};

/* The card cannot fault a page in, so a dma-buf stays pinned like any memory. */
static struct ib_umem *hermon_extent_get(struct hermon_dev *dev,
					 const struct hermon_extent *extent, int access)
{
	struct ib_umem_dmabuf *dmabuf;

	if (extent->start != (unsigned long)extent->start ||
	    extent->length != (size_t)extent->length ||
	    extent->iova + extent->length - 1 < extent->iova)
		return ERR_PTR(-EINVAL);
	if (!extent->dmabuf_fd)
		return ib_umem_get(&dev->ibdev, extent->start, extent->length, access);

	dmabuf = ib_umem_dmabuf_get_pinned(&dev->ibdev, extent->start, extent->length,
					   *extent->dmabuf_fd, access);
	return IS_ERR(dmabuf) ? ERR_CAST(dmabuf) : &dmabuf->umem;
}

static struct ib_umem *hermon_mr_pin(struct hermon_dev *dev, struct hermon_mtt *mtt,
				     struct hermon_extent extent, int access)
{
	struct ib_umem *umem = hermon_extent_get(dev, &extent, access);
	int err;

	if (IS_ERR(umem))
		return umem;

	err = hermon_mtt_from_umem(dev, mtt, umem, extent.iova);
	if (err) {
		ib_umem_release(umem);
		return ERR_PTR(err);
	}

	/* The core sets this too, but most kernels cut it to a long. */
	umem->iova = extent.iova;
	return umem;
}

static struct ib_mr *hermon_mr_register(struct ib_pd *ibpd, struct hermon_extent extent,
					int access, struct ib_udata *udata)
{
	struct hermon_dev *dev = to_hermon(ibpd->device);
	struct ib_umem *umem;
	struct hermon_mr *mr;

	if (access & IB_ZERO_BASED)
		return ERR_PTR(-EOPNOTSUPP);

	mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	mr->object.epoch = hermon_caller_epoch(dev, udata);
	umem = hermon_mr_pin(dev, &mr->mtt, extent, access);
	if (IS_ERR(umem))
		return hermon_mr_finish(dev, mr, PTR_ERR(umem));

	mr->umem = umem;
	mr->access = access;
	mr->mpt = hermon_mpt_user(ibpd, access, &mr->mtt, umem);
	mr->ibmr.page_size = BIT(mr->mtt.page_log2);
	return hermon_mr_finish(dev, mr, 0);
}

struct ib_mr *hermon_reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length,
				 u64 iova, int access, struct ib_udata *udata)
{
	return hermon_mr_register(ibpd, (struct hermon_extent){ start, length, iova },
				  access, udata);
}

struct ib_mr *hermon_reg_dmabuf_mr(struct ib_pd *ibpd, u64 offset, u64 length,
				   u64 iova, int fd, int access, struct ib_udata *udata)
{
	return hermon_mr_register(ibpd, (struct hermon_extent){ offset, length, iova, &fd },
				  access, udata);
}

/* The memory for a changed region, or NULL if the region's own will do */
static struct ib_umem *hermon_mr_repin(struct hermon_dev *dev,
				       const struct hermon_mr *mr,
				       struct hermon_mtt *mtt, int changes,
				       struct hermon_extent extent, int access)
{
	const struct ib_umem *old = mr->umem;

	if (changes & IB_MR_REREG_TRANS)
		return hermon_mr_pin(dev, mtt, extent, access);
	if (old->writable || !ib_access_writable(access))
		return NULL;

	/* Pages that were pinned for reading may be shared, or the zero page. */
	if (old->is_dmabuf || old->owning_mm != current->mm)
		return ERR_PTR(-EPERM);

	extent = (struct hermon_extent){ old->address, old->length, old->iova };
	return hermon_mr_pin(dev, mtt, extent, access);
}

/*
 * The region keeps its key. It is left as it was by any failure but that of the
 * last command, after which it can only be deregistered or changed again.
 */
struct ib_mr *hermon_rereg_user_mr(struct ib_mr *ibmr, int changes, u64 start,
				   u64 length, u64 iova, int access,
				   struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct hermon_dev *dev = to_hermon(ibmr->device);
	struct hermon_mr *mr = to_hermon_mr(ibmr);
	struct hermon_mtt mtt = {};
	struct ib_umem *umem;
	int err;

	if (!(changes & IB_MR_REREG_ACCESS))
		access = mr->access;
	if (access & IB_ZERO_BASED)
		return ERR_PTR(-EOPNOTSUPP);

	umem = hermon_mr_repin(dev, mr, &mtt, changes,
			       (struct hermon_extent){ start, length, iova }, access);
	if (IS_ERR(umem))
		return ERR_CAST(umem);

	err = hermon_mr_take_back(dev, mr);
	if (!err && umem) {
		swap(mr->umem, umem);
		swap(mr->mtt, mtt);
	}
	hermon_mtt_free(dev, &mtt);
	ib_umem_release(umem);
	if (err)
		return ERR_PTR(err);

	mr->access = access;
	mr->mpt = hermon_mpt_user(ibpd, access, &mr->mtt, mr->umem);
	ibmr->page_size = BIT(mr->mtt.page_log2);
	err = hermon_mr_hand_over(dev, mr);
	return err ? ERR_PTR(err) : NULL;
}

static int hermon_mr_alloc_page_list(struct hermon_dev *dev,
				     struct hermon_mr *mr)
{
	size_t bytes = hermon_page_list_bytes(mr);
	__be64 *pages;

	pages = kzalloc(bytes, GFP_KERNEL);
	if (!pages)
		return -ENOMEM;

	mr->pages_dma = dma_map_single(dev->dma_dev, pages, bytes, DMA_TO_DEVICE);
	if (dma_mapping_error(dev->dma_dev, mr->pages_dma)) {
		kfree(pages);
		return -ENOMEM;
	}
	mr->pages = pages;
	return 0;
}

struct ib_mr *hermon_alloc_mr(struct ib_pd *ibpd, enum ib_mr_type type,
			      u32 max_pages)
{
	struct hermon_dev *dev = to_hermon(ibpd->device);
	struct hermon_mr *mr;
	int err;

	if (type != IB_MR_TYPE_MEM_REG || !hermon_has_fast_registration(dev))
		return ERR_PTR(-EOPNOTSUPP);
	if (!max_pages || max_pages > HERMON_FAST_REG_PAGES)
		return ERR_PTR(-EINVAL);

	mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->max_pages = max_pages;

	err = hermon_mr_alloc_page_list(dev, mr) ?:
	      hermon_mtt_reserve(dev, &mr->mtt, max_pages);

	mr->mpt = hermon_mpt_region(ibpd, HERMON_MPT_FREE, 0, &mr->mtt);
	mr->mpt.pd |= cpu_to_be32(HERMON_MPT_FAST_REGISTRATION |
				  HERMON_MPT_MAY_GRANT_REMOTE);
	mr->mpt.fast_mtts = cpu_to_be32(mr->mtt.count);
	return hermon_mr_finish(dev, mr, err);
}

static int hermon_mr_add_page(struct ib_mr *ibmr, u64 dma)
{
	struct hermon_mr *mr = to_hermon_mr(ibmr);

	if (unlikely(mr->page_count == mr->max_pages))
		return -ENOMEM;

	mr->pages[mr->page_count++] = cpu_to_be64(dma | HERMON_MTT_PRESENT);
	return 0;
}

int hermon_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int sg_count,
		     unsigned int *sg_offset)
{
	struct device *dma_dev = to_hermon(ibmr->device)->dma_dev;
	struct hermon_mr *mr = to_hermon_mr(ibmr);
	size_t bytes = mr->max_pages * sizeof(*mr->pages);
	int mapped;

	dma_sync_single_for_cpu(dma_dev, mr->pages_dma, bytes, DMA_TO_DEVICE);
	mr->page_count = 0;
	mapped = ib_sg_to_pages(ibmr, sg, sg_count, sg_offset, hermon_mr_add_page);
	dma_sync_single_for_device(dma_dev, mr->pages_dma, bytes, DMA_TO_DEVICE);
	return mapped;
}

static struct hermon_mw *to_hermon_mw(struct ib_mw *ibmw)
{
	return container_of(ibmw, struct hermon_mw, ibmw);
}

int hermon_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct hermon_mpt mpt = { .pd = cpu_to_be32(to_hermon_pd(ibmw->pd)->number) };
	struct hermon_dev *dev = to_hermon(ibmw->device);
	struct hermon_mw *mw = to_hermon_mw(ibmw);
	int err;

	if (ibmw->type == IB_MW_TYPE_2) {
		if (!(dev->caps.memory_flags & HERMON_MEM_WINDOWS_2))
			return -EOPNOTSUPP;
		mpt.flags = be32_encode_bits(HERMON_MPT_FREE, HERMON_MPT_STATUS);
		mpt.qp = cpu_to_be32(HERMON_MPT_BOUND_TO_QP);
		mpt.pd |= cpu_to_be32(HERMON_MPT_INVALIDATE);
	} else if (!(dev->caps.flags & HERMON_CAP_WINDOWS)) {
		return -EOPNOTSUPP;
	}

	err = hermon_pool_alloc(dev, HERMON_POOL_MPT, &mw->number);
	if (err)
		return err;

	ibmw->rkey = hermon_key(mw->number);
	mw->epoch = hermon_caller_epoch(dev, udata);
	scoped_guard(hermon_gate, dev)
		err = hermon_mpt_hand_over(dev, mw->number, mw->epoch, &mpt);
	if (err)
		hermon_pool_free(dev, HERMON_POOL_MPT, mw->number);
	return err;
}

int hermon_dealloc_mw(struct ib_mw *ibmw)
{
	struct hermon_dev *dev = to_hermon(ibmw->device);
	struct hermon_mw *mw = to_hermon_mw(ibmw);
	int err;

	scoped_guard(hermon_gate, dev)
		err = hermon_mpt_take_back(dev, mw->number, mw->epoch);
	if (!err)
		hermon_pool_free(dev, HERMON_POOL_MPT, mw->number);
	return err;
}
