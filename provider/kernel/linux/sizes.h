/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#define SZ_1M (1 << 20)
