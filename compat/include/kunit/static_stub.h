/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Before Linux 6.3, where the unit tests therefore cannot be built */
#define KUNIT_STATIC_STUB_REDIRECT(...)
