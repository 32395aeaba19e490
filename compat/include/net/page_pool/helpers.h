/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Before Linux 6.6 */
#include <net/page_pool.h>
