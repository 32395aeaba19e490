// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The one place where the tracepoints are defined. sparse cannot follow their macros. */

#include "hermon_srq.h"

#ifndef __CHECKER__
#define CREATE_TRACE_POINTS
#include "hermon_trace.h"
#endif
