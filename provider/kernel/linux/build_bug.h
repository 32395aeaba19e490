/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#include <assert.h>
#include <stddef.h>
