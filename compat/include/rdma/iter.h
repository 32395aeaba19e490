/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Before the DMA block iterator moved here, as it did in stable kernels too */
#include <rdma/ib_umem.h>
