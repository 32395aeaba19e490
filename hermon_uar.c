// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Doorbell pages
 *
 * Maps the kernel's own page, and takes the users' away before a reset, during
 * which no register may be touched.
 */

#include <linux/iopoll.h>
#include <linux/pci.h>

#include "hermon_qp.h"
#include "hermon_uctx.h"

#define HERMON_REVOKE_POLL_US		USEC_PER_MSEC
#define HERMON_REVOKE_TIMEOUT_US	USEC_PER_SEC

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
