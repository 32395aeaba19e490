# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Looks in the kernel's headers, since stable and vendor kernels borrow from later
# ones.  Each line defines HERMON_HAVE_NAME if the header has a match, which may
# span lines.

hermon-probe = $(shell grep -qszE '$3' $(srctree)/include/$2 && echo -DHERMON_HAVE_$1)

HERMON_HAVE := \
	$(call hermon-probe,COUNTER_INIT,rdma/ib_verbs.h,\*counter_init) \
	$(call hermon-probe,COUNTER_PORT,rdma/ib_verbs.h,\*counter_unbind_qp[^;]*port) \
	$(call hermon-probe,CQ_ATTRS,rdma/ib_verbs.h,\*create_cq[^;]*attr_bundle) \
	$(call hermon-probe,DEVL_PARAMS,net/devlink.h,devl_params_register) \
	$(call hermon-probe,DEVL_REGISTER,net/devlink.h,devl_register) \
	$(call hermon-probe,DEVL_REPORTER,net/devlink.h,devl_health_reporter_create) \
	$(call hermon-probe,DEVLINK_FEATURES,net/devlink.h,devlink_set_features) \
	$(call hermon-probe,DEVLINK_GRACE,net/devlink.h,default_graceful_period) \
	$(call hermon-probe,DEVLINK_NAME,net/devlink.h,devlink_info_driver_name_put) \
	$(call hermon-probe,DEVLINK_PORT_OPS,net/devlink.h,devl_port_register_with_ops) \
	$(call hermon-probe,DEVLINK_VALUE_POINTER,net/devlink.h,driverinit_value_set[^;]*\*init_val) \
	$(call hermon-probe,DFL_WQ,linux/workqueue.h,system_dfl_wq) \
	$(call hermon-probe,DIM_POINTER,linux/dim.h,void net_dim[^;]*\*end_sample) \
	$(call hermon-probe,DISABLE_WORK,linux/workqueue.h,disable_work_sync) \
	$(call hermon-probe,DMABUF_ATTRS,rdma/ib_verbs.h,\*reg_user_mr_dmabuf[^;]*attr_bundle) \
	$(call hermon-probe,DMAH,rdma/ib_verbs.h,struct ib_dmah) \
	$(call hermon-probe,ETHTOOL_PUTS,linux/ethtool.h,ethtool_puts) \
	$(call hermon-probe,IRQ_GUARD,linux/interrupt.h,GUARD_1.disable_irq) \
	$(call hermon-probe,PAGE_POOL_NETDEV,net/page_pool/types.h,net_device \*netdev) \
	$(call hermon-probe,PAGE_POOL_SYNC,net/page_pool/helpers.h,page_pool_dma_sync_for_cpu) \
	$(call hermon-probe,PCIM_REGIONS,linux/pci.h,pcim_request_all_regions) \
	$(call hermon-probe,PORT_EVENTS,rdma/ib_verbs.h,\*report_port_event) \
	$(call hermon-probe,PRE_DESTROY_CQ,rdma/ib_verbs.h,\*pre_destroy_cq) \
	$(call hermon-probe,QUEUE_NAPI,linux/netdevice.h,netif_queue_set_napi) \
	$(call hermon-probe,RESIZE_USER_CQ,rdma/ib_verbs.h,\*resize_user_cq) \
	$(call hermon-probe,RING_COUNT,linux/ethtool.h,\*get_rx_ring_count) \
	$(call hermon-probe,RXFH_PARAM,linux/ethtool.h,struct ethtool_rxfh_param) \
	$(call hermon-probe,SRQ_DETAILS,rdma/ib_verbs.h,\*fill_res_srq_entry) \
	$(call hermon-probe,UMEM_GET_VA,rdma/ib_umem.h,ib_umem_get_va) \
	$(call hermon-probe,VM_FLAGS,linux/mm.h,vm_flags_clear)
