/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The differences between the kernels that the driver builds on. */
#ifndef HERMON_COMPAT_H
#define HERMON_COMPAT_H

#include <rdma/ib_verbs.h>

/* The DMA block iterator moved out of ib_umem.h, in stable kernels too. */
#ifdef HERMON_HAVE_RDMA_ITER_H
#include <rdma/iter.h>
#endif

/*
 * With this operation ib_free_cq() lets a driver stop a CQ's events before it
 * cancels the work that they queue. Kbuild looks for it; 6.17 has it for good.
 */
static inline void hermon_set_pre_destroy_cq(struct ib_device *ibdev,
					     int (*op)(struct ib_cq *cq))
{
#ifdef HERMON_HAVE_PRE_DESTROY_CQ
	ibdev->ops.pre_destroy_cq = op;
#endif
}

#endif
