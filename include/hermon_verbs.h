/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The card as an RDMA device. */
#ifndef HERMON_VERBS_H
#define HERMON_VERBS_H

#include "hermon.h"

int hermon_verbs_register(struct hermon_dev *dev);
void hermon_verbs_unregister(struct hermon_dev *dev);

bool hermon_has_port_stats(const struct hermon_dev *dev);
struct rdma_hw_stats *hermon_alloc_qp_stats(struct rdma_counter *counter);
struct rdma_hw_stats *hermon_alloc_device_stats(struct ib_device *ibdev);
struct rdma_hw_stats *hermon_alloc_port_stats(struct ib_device *ibdev,
					      u32 port_num);
int hermon_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats,
			u32 port_num, int index);

int hermon_show_qp_details(struct sk_buff *message, struct ib_qp *ibqp);
int hermon_show_cq_details(struct sk_buff *message, struct ib_cq *ibcq);
int hermon_show_srq_details(struct sk_buff *message, struct ib_srq *ibsrq);
int hermon_show_mr_details(struct sk_buff *message, struct ib_mr *ibmr);

struct ib_flow *hermon_create_flow(struct ib_qp *ibqp, struct ib_flow_attr *attr,
				   struct ib_udata *udata);
int hermon_destroy_flow(struct ib_flow *ibflow);

#endif
