/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Of the module and of hermonctl. debian/changelog must agree. */
#ifndef HERMON_VERSION_H
#define HERMON_VERSION_H

#define HERMON_VERSION "0.1.0"

#endif
