/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The differences between the kernels that the driver builds on. */
#ifndef HERMON_COMPAT_H
#define HERMON_COMPAT_H

/* The DMA block iterator moved out of ib_umem.h, in stable kernels too. */
#if __has_include("rdma/iter.h")
#include <rdma/iter.h>
#endif

#endif
