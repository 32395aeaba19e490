/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the cases in common/ need in order to run on libibverbs. */
#ifndef CALLER_H
#define CALLER_H

#include <arpa/inet.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
/* NOLINTNEXTLINE(bugprone-reserved-identifier): the kernel's name for it. */
#define __printf(a, b) __attribute__((format(printf, a, b)))

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef struct ibv_send_wr bad_send_wr_t;
typedef struct ibv_recv_wr bad_recv_wr_t;

union any_send_wr {
	struct ibv_send_wr base;
};

#define PATH_DLID(path)		((path)->dlid)
#define PATH_GLOBAL(path)	((path)->is_global)
#define WC_IMM(wc)		((wc)->imm_data)
#define WC_INVALIDATED(wc)	((wc)->invalidated_rkey)
#define WC_QPN(wc)		((wc)->qp_num)

_Noreturn void caller_stop(void);

#endif
