// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The RDMA device's operations whose form depends on the kernel. */

#include "hermon_counter.h"
#include "hermon_cq.h"
#include "hermon_mr.h"
#include "hermon_uctx.h"
#include "hermon_verbs.h"

#ifdef HERMON_HAVE_CQ_ATTRS
static int hermon_op_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
			       struct uverbs_attr_bundle *attrs)
{
	return hermon_create_cq(cq, attr, attrs ? &attrs->driver_udata : NULL);
}
#else
#define hermon_op_create_cq hermon_create_cq
#endif

#ifdef HERMON_HAVE_DMAH
/* The core gives a handle only to a driver that makes them. */
static struct ib_mr *hermon_op_reg_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova,
				      int access, struct ib_dmah *none, struct ib_udata *udata)
{
	return hermon_reg_user_mr(pd, start, length, iova, access, udata);
}

static struct ib_mr *hermon_op_reg_dmabuf(struct ib_pd *pd, u64 offset, u64 length, u64 iova,
					  int fd, int access, struct ib_dmah *none,
					  struct uverbs_attr_bundle *attrs)
{
	return hermon_reg_dmabuf_mr(pd, offset, length, iova, fd, access, &attrs->driver_udata);
}
#elif defined(HERMON_HAVE_DMABUF_ATTRS)
#define hermon_op_reg_mr hermon_reg_user_mr

static struct ib_mr *hermon_op_reg_dmabuf(struct ib_pd *pd, u64 offset, u64 length, u64 iova,
					  int fd, int access, struct uverbs_attr_bundle *attrs)
{
	return hermon_reg_dmabuf_mr(pd, offset, length, iova, fd, access, &attrs->driver_udata);
}
#else
#define hermon_op_reg_mr	hermon_reg_user_mr
#define hermon_op_reg_dmabuf	hermon_reg_dmabuf_mr
#endif

#ifdef HERMON_HAVE_RESIZE_USER_CQ
static int hermon_op_resize_cq(struct ib_cq *cq, unsigned int entries, struct ib_udata *udata)
{
	return entries > INT_MAX ? -EINVAL : hermon_resize_cq(cq, entries, udata);
}
#endif

#ifdef HERMON_HAVE_PORT_EVENTS
/* The driver reports its links itself, and the core would say it all again. */
static void hermon_op_ignore_link(struct ib_device *ibdev, struct net_device *netdev,
				  unsigned long event)
{
}
#endif

const struct ib_device_ops hermon_compat_ops = {
	.create_cq = hermon_op_create_cq,
	.reg_user_mr = hermon_op_reg_mr,
	.reg_user_mr_dmabuf = hermon_op_reg_dmabuf,
#ifdef HERMON_HAVE_RESIZE_USER_CQ
	.resize_user_cq = hermon_op_resize_cq,
#else
	.resize_cq = hermon_resize_cq,
#endif
#ifdef HERMON_HAVE_PRE_DESTROY_CQ
	/* Stops a CQ's events before ib_free_cq() cancels the work that they queue */
	.pre_destroy_cq = hermon_silence_cq,
#endif
#ifdef HERMON_HAVE_SRQ_DETAILS
	.fill_res_srq_entry = hermon_show_srq_details,
#endif
#ifdef HERMON_HAVE_PORT_EVENTS
	.report_port_event = hermon_op_ignore_link,
#endif
};

#ifdef HERMON_HAVE_COUNTER_PORT
static int hermon_op_bind_qp(struct rdma_counter *counter, struct ib_qp *qp, u32 port_num)
{
	return hermon_counter_bind_qp(counter, qp);
}

static int hermon_op_unbind_qp(struct ib_qp *qp, u32 port_num)
{
	return hermon_counter_unbind_qp(qp);
}
#else
#define hermon_op_bind_qp	hermon_counter_bind_qp
#define hermon_op_unbind_qp	hermon_counter_unbind_qp
#endif

#ifdef HERMON_HAVE_COUNTER_INIT
static void hermon_op_init_counter(struct rdma_counter *counter)
{
}
#endif

const struct ib_device_ops hermon_compat_counter_ops = {
	.counter_bind_qp = hermon_op_bind_qp,
	.counter_unbind_qp = hermon_op_unbind_qp,
#ifdef HERMON_HAVE_COUNTER_INIT
	.counter_init = hermon_op_init_counter,
	.size_rdma_counter = sizeof(struct rdma_counter),
#endif
};
