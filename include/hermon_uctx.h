/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* User contexts: doorbell pages, and the data that comes with a verb. */
#ifndef HERMON_UCTX_H
#define HERMON_UCTX_H

#include <rdma/uverbs_ioctl.h>

#include "hermon.h"

struct hermon_ucontext {
	struct ib_ucontext ibucontext;
	struct list_head link;
	struct address_space *mapping;
	struct mm_struct *mapper; /* the one process that maps its pages */
	u32 uar_number;
	u32 epoch; /* and that of all its objects: it does not outlive a reset */
	struct mutex record_lock; /* @record_pages and their users */
	struct xarray record_pages;
};

/* NULL for a kernel caller */
static inline struct hermon_ucontext *hermon_ucontext(struct ib_udata *udata)
{
	return rdma_udata_to_drv_context(udata, struct hermon_ucontext,
					 ibucontext);
}

static inline u32 hermon_caller_epoch(const struct hermon_dev *dev,
				      struct ib_udata *udata)
{
	return udata ? hermon_ucontext(udata)->epoch : hermon_live_epoch(dev);
}

int hermon_admit(struct hermon_dev *dev, struct ib_udata *udata, u32 *epoch);

void hermon_uars_init(struct hermon_dev *dev);
int hermon_uars_map(struct hermon_dev *dev);
void hermon_uars_unmap(struct hermon_dev *dev);
void hermon_uars_revoke(struct hermon_dev *dev);
u32 hermon_uar_page(const struct hermon_dev *dev,
		    const struct hermon_ucontext *context);

int hermon_udata_read(struct ib_udata *udata, void *request, size_t bytes);
int hermon_udata_reply(struct ib_udata *udata, void *reply, size_t bytes);

int hermon_alloc_ucontext(struct ib_ucontext *ibcontext,
			  struct ib_udata *udata);
void hermon_dealloc_ucontext(struct ib_ucontext *ibcontext);
void hermon_disassociate_ucontext(struct ib_ucontext *ibcontext);
int hermon_mmap(struct ib_ucontext *ibcontext, struct vm_area_struct *vma);

#endif
