/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the driver's hw/ headers take from the kernel, so that the provider can share them. */
#ifndef HERMON_KERNEL_BITS_H
#define HERMON_KERNEL_BITS_H

#include <linux/types.h>
#include <util/util.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;

#endif
