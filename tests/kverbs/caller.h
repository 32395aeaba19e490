/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What the cases in common/ need in order to run on ib_core. They are written
 * for libibverbs, which differs mostly in spelling and in the sign of errors.
 */
#ifndef CALLER_H
#define CALLER_H

#include <linux/kthread.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_verbs.h>

#include "spelling.h"

#define bad_send_wr_t const struct ib_send_wr
#define bad_recv_wr_t const struct ib_recv_wr

union any_send_wr {
	struct ib_send_wr base;
	struct ib_atomic_wr atomic;
	struct ib_rdma_wr rdma;
	struct ib_ud_wr ud;
};

#define PATH_DLID(path)		((path)->ib.dlid)
#define PATH_GLOBAL(path)	((path)->ah_flags)
#define WC_IMM(wc)		((wc)->ex.imm_data)
#define WC_INVALIDATED(wc)	((wc)->ex.invalidate_rkey)
#define WC_QPN(wc)		((wc)->qp->qp_num)

/* Cases run one at a time. */
extern int errno;

/* Turns an error pointer into NULL and errno. */
void *or_errno(void *object);

#define ibv_attach_mcast(...)	(-ib_attach_mcast(__VA_ARGS__))
#define ibv_create_ah(pd, path) \
	or_errno(rdma_create_ah(pd, path, RDMA_CREATE_AH_SLEEPABLE))
#define ibv_destroy_ah(ah) \
	(-rdma_destroy_ah_user(ah, RDMA_DESTROY_AH_SLEEPABLE, NULL))
#define ibv_destroy_cq(cq)	(-ib_destroy_cq_user(cq, NULL))
#define ibv_destroy_qp(qp)	(-ib_destroy_qp(qp))
#define ibv_destroy_srq(srq)	(-ib_destroy_srq_user(srq, NULL))
#define ibv_detach_mcast(...)	(-ib_detach_mcast(__VA_ARGS__))
#define ibv_modify_qp(...)	(-ib_modify_qp(__VA_ARGS__))
#define ibv_modify_srq(...)	(-ib_modify_srq(__VA_ARGS__))
#define ibv_poll_cq		ib_poll_cq
#define ibv_post_recv(...)	(-ib_post_recv(__VA_ARGS__))
#define ibv_post_send(...)	(-ib_post_send(__VA_ARGS__))
#define ibv_post_srq_recv(...)	(-ib_post_srq_recv(__VA_ARGS__))
#define ibv_query_gid(...)	(-rdma_query_gid(__VA_ARGS__))
#define ibv_query_port(...)	(-ib_query_port(__VA_ARGS__))
#define ibv_query_qp(...)	(-ib_query_qp(__VA_ARGS__))
#define ibv_query_srq(...)	(-ib_query_srq(__VA_ARGS__))
#define ibv_req_notify_cq(cq, solicited) \
	(-ib_req_notify_cq(cq, (solicited) ? IB_CQ_SOLICITED : IB_CQ_NEXT_COMP))
#ifdef HERMON_HAVE_RESIZE_USER_CQ
/* This kernel has no call for its own CQs, but the driver's operation takes them. */
static inline int ib_resize_cq(struct ib_cq *cq, int size)
{
	return cq->device->ops.resize_user_cq(cq, size, NULL);
}
#endif
#define ibv_resize_cq(...)	(-ib_resize_cq(__VA_ARGS__))
#define ibv_wc_status_str	ib_wc_status_msg

/* A case has a thread of its own, so that a failed check can end it. */
extern struct completion case_thread_done;

#define caller_stop() kthread_complete_and_exit(&case_thread_done, 0)

#endif
