/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The driver is written for Linux 6.12, and all that other kernels do otherwise
 * is in this directory. Kbuild puts this file in front of each source, and looks
 * in include/ for a header that the kernel lacks.
 */
#ifndef HERMON_COMPAT_H
#define HERMON_COMPAT_H

#include <linux/pci.h>
#include <rdma/iter.h>

#include "core.h"
#include "devlink.h"
#include "net.h"

#ifndef PCI_IRQ_INTX
#define PCI_IRQ_INTX PCI_IRQ_LEGACY
#endif

#ifdef HERMON_HAVE_UMEM_GET_VA
#define ib_umem_get ib_umem_get_va
#endif

/* In verbs.c: the operations whose form depends on the kernel */
extern const struct ib_device_ops hermon_compat_ops, hermon_compat_counter_ops;

#endif
