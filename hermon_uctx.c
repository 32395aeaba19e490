// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: User contexts
 *
 * Each context has a doorbell page of its own. The card heeds a doorbell only
 * on the page that the queue names, which keeps processes out of each other's
 * queues. The ABI is mlx4's, so that the stock provider serves this driver.
 */

#include <linux/pci.h>
#include <linux/sched/mm.h>
#include <rdma/mlx4-abi.h>

#include "hermon_uctx.h"

/* What mmap() gives at each offset, counted in pages */
enum hermon_mmap_page {
	HERMON_MMAP_DOORBELLS = 0,
	HERMON_MMAP_BLUEFLAME = 1,
	HERMON_MMAP_CLOCK = 3,
};

static struct hermon_ucontext *to_hermon_ucontext(struct ib_ucontext *ibcontext)
{
	return container_of(ibcontext, struct hermon_ucontext, ibucontext);
}

int hermon_alloc_ucontext(struct ib_ucontext *ibcontext, struct ib_udata *udata)
{
	struct hermon_ucontext *context = to_hermon_ucontext(ibcontext);
	struct hermon_dev *dev = to_hermon(ibcontext->device);
	const struct hermon_table_plan *tables = dev->profile.tables;
	u32 blueflame_bytes = dev->caps.blueflame_bytes;
	struct mlx4_ib_alloc_ucontext_resp reply = {
		.dev_caps = MLX4_USER_DEV_CAP_LARGE_CQE,
		.cqe_size = BIT(dev->caps.cqe_log2),
		/* The provider keeps its XRC SRQs in a table of this size too. */
		.qp_tab_size = max(tables[HERMON_TABLE_QPC].entries,
				   tables[HERMON_TABLE_SRQC].entries),
		.bf_reg_size = blueflame_bytes,
	};
	int err;

	/* Some firmware garbles its own field for this, and none is needed. */
	if (blueflame_bytes)
		reply.bf_regs_per_page = HERMON_PAGE_BYTES / blueflame_bytes;

	err = hermon_udata_reply(udata, &reply, sizeof(reply)) ?:
	      hermon_pool_alloc(dev, HERMON_POOL_UAR, &context->uar_number);
	if (err)
		return err;

	/* The core leaks a task for each context refused, so mmap() says no. */
	hermon_admit(dev, NULL, &context->epoch);
	mutex_init(&context->record_lock);
	xa_init(&context->record_pages);

	guard(mutex)(&dev->uars.lock);
	list_add(&context->link, &dev->uars.contexts);
	return 0;
}

void hermon_dealloc_ucontext(struct ib_ucontext *ibcontext)
{
	struct hermon_ucontext *context = to_hermon_ucontext(ibcontext);
	struct hermon_dev *dev = to_hermon(ibcontext->device);

	scoped_guard(mutex, &dev->uars.lock)
		list_del(&context->link);
	if (context->mapper)
		mmdrop(context->mapper);
	hermon_pool_free(dev, HERMON_POOL_UAR, context->uar_number);
}

/* That this exists lets the core take mappings and objects away at removal. */
void hermon_disassociate_ucontext(struct ib_ucontext *ibcontext)
{
}

static int hermon_mmap_page(struct hermon_ucontext *context,
			    struct vm_area_struct *vma, u8 bar, u64 offset,
			    pgprot_t protection)
{
	struct hermon_dev *dev = to_hermon(context->ibucontext.device);
	phys_addr_t address = pci_resource_start(dev->pdev, bar) + offset;
	unsigned int noio;
	int err;

	guard(mutex)(&dev->uars.lock);
	if (hermon_is_lost(dev, context->epoch))
		return -EIO;

	if (!context->mapper) {
		mmgrab(vma->vm_mm);
		context->mapper = vma->vm_mm;
		context->mapping = vma->vm_file->f_mapping;
	}
	if (context->mapper != vma->vm_mm)
		return -EPERM;

	noio = memalloc_noio_save();
	err = rdma_user_mmap_io(&context->ibucontext, vma, PHYS_PFN(address),
				PAGE_SIZE, protection, NULL);
	memalloc_noio_restore(noio);
	return err;
}

int hermon_mmap(struct ib_ucontext *ibcontext, struct vm_area_struct *vma)
{
	struct hermon_ucontext *context = to_hermon_ucontext(ibcontext);
	struct hermon_dev *dev = to_hermon(ibcontext->device);
	u64 uar = (u64)context->uar_number << PAGE_SHIFT;

	if (vma->vm_pgoff == HERMON_MMAP_DOORBELLS)
		return hermon_mmap_page(context, vma, HERMON_UAR_BAR, uar,
					pgprot_noncached(vma->vm_page_prot));

	if (vma->vm_pgoff == HERMON_MMAP_BLUEFLAME && dev->caps.blueflame_bytes)
		return hermon_mmap_page(context, vma, HERMON_UAR_BAR,
					dev->caps.uar_bytes + uar,
					pgprot_writecombine(vma->vm_page_prot));

	if (vma->vm_pgoff != HERMON_MMAP_CLOCK || !dev->caps.user_clock)
		return -EINVAL;

	/* The clock shares its page with the card's control registers. */
	if (vma->vm_flags & VM_WRITE)
		return -EPERM;
	vm_flags_clear(vma, VM_MAYWRITE);
	return hermon_mmap_page(context, vma, dev->fw.clock.bar,
				dev->fw.clock.offset,
				pgprot_noncached(vma->vm_page_prot));
}
