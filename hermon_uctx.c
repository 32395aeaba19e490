// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: User contexts
 *
 * Each context has a doorbell page of its own. The card heeds a doorbell only
 * on the page that the queue names, which keeps processes out of each other's
 * queues. The ABI is mlx4's, so that the stock provider serves this driver.
 */

#include <linux/iopoll.h>
#include <linux/pci.h>
#include <linux/sched/mm.h>
#include <rdma/mlx4-abi.h>

#include "hermon_qp.h"
#include "hermon_uctx.h"

#define HERMON_REVOKE_POLL_US		USEC_PER_MSEC
#define HERMON_REVOKE_TIMEOUT_US	USEC_PER_SEC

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

/**
 * hermon_udata_read() - read the private part of a user's request
 * @udata: the request; NULL for a kernel caller, which leaves @request alone
 * @request: set to its content
 * @bytes: the size of that
 *
 * Return: 0; -EINVAL if it is short; -EOPNOTSUPP if it goes on to ask for
 * something unknown; or -EFAULT.
 */
int hermon_udata_read(struct ib_udata *udata, void *request, size_t bytes)
{
	if (!udata)
		return 0;
	if (udata->inlen < bytes)
		return -EINVAL;
	if (udata->inlen > bytes &&
	    !ib_is_udata_cleared(udata, bytes, udata->inlen - bytes))
		return -EOPNOTSUPP;
	return ib_copy_from_udata(request, udata, bytes);
}

/* Does nothing for a kernel caller. Returns -EINVAL if there is no room. */
int hermon_udata_reply(struct ib_udata *udata, void *reply, size_t bytes)
{
	if (!udata)
		return 0;
	if (udata->outlen < bytes)
		return -EINVAL;
	return ib_copy_to_udata(udata, reply, bytes);
}

/* For objects that take no command to make. Sets *@epoch, unless it is NULL. */
int hermon_admit(struct hermon_dev *dev, struct ib_udata *udata, u32 *epoch)
{
	u32 own;

	guard(hermon_gate)(dev);
	own = hermon_caller_epoch(dev, udata);
	if (epoch)
		*epoch = own;
	return hermon_is_lost(dev, own) ? -EIO : 0;
}

void hermon_uars_init(struct hermon_dev *dev)
{
	spin_lock_init(&dev->uars.split_write_lock);
	mutex_init(&dev->uars.lock);
	INIT_LIST_HEAD(&dev->uars.contexts);
}

int hermon_uars_map(struct hermon_dev *dev)
{
	struct hermon_location page = { .bar = HERMON_UAR_BAR };
	struct hermon_uars *uars = &dev->uars;
	int err;

	err = hermon_pool_alloc(dev, HERMON_POOL_UAR, &uars->kernel_number);
	if (err)
		return err;

	page.offset = (u64)uars->kernel_number << PAGE_SHIFT;
	uars->kernel = hermon_bus_map(dev, "doorbell page", page, PAGE_SIZE);
	err = PTR_ERR_OR_ZERO(uars->kernel);
	if (err)
		hermon_pool_free(dev, HERMON_POOL_UAR, uars->kernel_number);
	else
		hermon_flames_map(dev);
	return err;
}

void hermon_uars_unmap(struct hermon_dev *dev)
{
	hermon_flames_unmap(dev);
	iounmap(dev->uars.kernel);
	hermon_pool_free(dev, HERMON_POOL_UAR, dev->uars.kernel_number);
}

/* The card's number for a context's doorbell page, or for the kernel's */
u32 hermon_uar_page(const struct hermon_dev *dev,
		    const struct hermon_ucontext *context)
{
	u32 number = context ? context->uar_number : dev->uars.kernel_number;

	return number << (PAGE_SHIFT - HERMON_PAGE_LOG2);
}

/*
 * A new mapping works as soon as hermon_mmap() has made it, but can be found
 * only once mmap() is done. Returns false if that might have hidden one.
 */
static bool hermon_uars_try_revoke(struct hermon_uars *uars)
{
	struct hermon_ucontext *context;
	bool all = true;

	guard(mutex)(&uars->lock);
	list_for_each_entry(context, &uars->contexts, link) {
		if (!context->mapper)
			continue;

		if (mmap_read_trylock(context->mapper))
			mmap_read_unlock(context->mapper);
		else
			all = false;
		unmap_mapping_range(context->mapping, 0, 0, true);
	}
	return all;
}

/*
 * The core answers later accesses with a page of ordinary memory. The wait has
 * an end because a process can hold its mmap lock over I/O to this very card.
 */
void hermon_uars_revoke(struct hermon_dev *dev)
{
	bool all;

	read_poll_timeout(hermon_uars_try_revoke, all, all, HERMON_REVOKE_POLL_US,
			  HERMON_REVOKE_TIMEOUT_US, false, &dev->uars);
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
