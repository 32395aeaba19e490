// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: The RDMA device
 *
 * Describes the card to the RDMA core, and registers it.
 */

#include <linux/pci.h>
#include <linux/unaligned.h>
#include <rdma/mlx4-abi.h>

#include "hermon_ah.h"
#include "hermon_counter.h"
#include "hermon_ether.h"
#include "hermon_function.h"
#include "hermon_mr.h"
#include "hermon_qp.h"
#include "hermon_srq.h"
#include "hermon_uctx.h"
#include "hermon_verbs.h"

#define HERMON_TIMESTAMP_BITS 48

static const struct {
	u64 card;
	u64 verbs;
} hermon_features[] = {
	{ HERMON_CAP_XRC, IB_DEVICE_XRC },
	{ HERMON_CAP_IPOIB_CHECKSUM, IB_DEVICE_UD_IP_CSUM },
	{ HERMON_CAP_PKEY_COUNTER, IB_DEVICE_BAD_PKEY_CNTR },
	{ HERMON_CAP_QKEY_COUNTER, IB_DEVICE_BAD_QKEY_CNTR },
	{ HERMON_CAP_WINDOWS, IB_DEVICE_MEM_WINDOW },
	{ HERMON_CAP_MIGRATION, IB_DEVICE_AUTO_PATH_MIG },
	{ HERMON_CAP_UD_PORT_CHECK, IB_DEVICE_UD_AV_PORT_ENFORCE },
};

/*
 * IB_DEVICE_SRQ_RESIZE stays clear, since the stock provider cannot resize an SRQ:
 * the core answers a user's plain query from the copy that the kernel reads. The
 * native provider resizes unaided, and adds the flag itself.
 */
static void hermon_show_features(const struct hermon_dev *dev,
				 struct ib_device_attr *attr)
{
	const struct hermon_caps *caps = &dev->caps;
	u64 flags = IB_DEVICE_CHANGE_PHY_PORT | IB_DEVICE_PORT_ACTIVE_EVENT |
		    IB_DEVICE_SYS_IMAGE_GUID | IB_DEVICE_RC_RNR_NAK_GEN;

	for (int i = 0; i < ARRAY_SIZE(hermon_features); i++)
		if (caps->flags & hermon_features[i].card)
			flags |= hermon_features[i].verbs;
	if (hermon_has_fast_registration(dev))
		flags |= IB_DEVICE_MEM_MGT_EXTENSIONS;
	if (caps->memory_flags & HERMON_MEM_WINDOWS_2)
		flags |= caps->memory_flags & HERMON_MEM_WINDOWS_2B ?
				 IB_DEVICE_MEM_WINDOW_TYPE_2B :
				 IB_DEVICE_MEM_WINDOW_TYPE_2A;
	if (hermon_has_ethernet(dev)) {
		flags |= IB_DEVICE_RAW_IP_CSUM |
			 (hermon_has_steering_table(dev) ? IB_DEVICE_MANAGED_FLOW_STEERING : 0);
		attr->raw_packet_caps = IB_RAW_PACKET_CAP_IP_CSUM;
	}
	attr->device_cap_flags = flags;

	attr->kernel_cap_flags = IBK_BLOCK_MULTICAST_LOOPBACK;
	if (hermon_has_lso(dev))
		attr->kernel_cap_flags |= IBK_UD_TSO;
	if (caps->memory_flags & HERMON_MEM_RESERVED_LKEY)
		attr->kernel_cap_flags |= IBK_LOCAL_DMA_LKEY;

	attr->atomic_cap = caps->flags & HERMON_CAP_ATOMICS ? IB_ATOMIC_HCA :
							      IB_ATOMIC_NONE;
	attr->masked_atomic_cap = attr->atomic_cap;
	if (caps->timestamps) {
		attr->timestamp_mask = GENMASK_ULL(HERMON_TIMESTAMP_BITS - 1, 0);
		attr->hca_core_clock = READ_ONCE(caps->clock_mhz) * 1000;
	}
}

static void hermon_show_counts(const struct hermon_dev *dev,
			       struct ib_device_attr *attr)
{
	const struct hermon_pool *pools = dev->pools;

	attr->max_pd = hermon_pool_capacity(&pools[HERMON_POOL_PD]);
	attr->max_mr = hermon_pool_capacity(&pools[HERMON_POOL_MPT]);
	attr->max_cq = hermon_pool_capacity(&pools[HERMON_POOL_CQ]);
	attr->max_srq = hermon_pool_capacity(&pools[HERMON_POOL_SRQ]);
	attr->max_qp = hermon_pool_capacity(&pools[HERMON_POOL_QP]);
	attr->max_ah = INT_MAX;
	attr->max_pkeys = dev->first_caps.port[0].pkeys;

	/* Windows and regions come out of one table. */
	if ((dev->caps.flags & HERMON_CAP_WINDOWS) ||
	    (dev->caps.memory_flags & HERMON_MEM_WINDOWS_2))
		attr->max_mw = attr->max_mr;

	attr->max_mcast_grp = dev->profile.sizes[HERMON_SIZE_GROUPS];
	attr->max_mcast_qp_attach = dev->caps.group_members;
	attr->max_total_mcast_qp_attach = attr->max_mcast_grp * attr->max_mcast_qp_attach;
}

static void hermon_show_sizes(const struct hermon_dev *dev,
			      struct ib_device_attr *attr)
{
	const struct hermon_caps *caps = &dev->caps;

	attr->max_mr_size = U64_MAX;
	attr->page_size_cap = GENMASK(31, ilog2(caps->min_page_bytes));
	if (hermon_has_fast_registration(dev))
		attr->max_fast_reg_page_list_len = HERMON_FAST_REG_PAGES;

	attr->max_qp_wr = hermon_qp_max_wrs(dev);
	attr->max_send_sge = hermon_qp_max_sges(dev);
	attr->max_recv_sge = hermon_qp_max_sges(dev);
	attr->max_sge_rd = min_t(u32, HERMON_READ_SGES, hermon_qp_max_sges(dev));
	attr->max_qp_init_rd_atom = caps->initiator_depth;
	attr->max_qp_rd_atom = caps->responder_depth;
	attr->max_res_rd_atom = attr->max_qp * caps->responder_depth;
	attr->local_ca_ack_delay = caps->ack_delay;

	attr->max_srq_wr = caps->srq_wqes - 1;
	attr->max_srq_sge = hermon_srq_max_sges(dev);
	attr->max_cqe = caps->cqes - 1;
	attr->cq_caps.max_cq_moderation_count = U16_MAX;
	attr->cq_caps.max_cq_moderation_period = U16_MAX;
}

/* An older provider has room for less of this, and gets what fits. */
static int hermon_show_private(const struct hermon_dev *dev, struct ib_udata *udata)
{
	struct mlx4_uverbs_ex_query_device_resp reply = {
		.max_inl_recv_sz = dev->caps.recv_sges * sizeof(struct hermon_data_seg),
		.response_length = min(udata->outlen, sizeof(reply)),
	};

	if (udata->inlen && !ib_is_udata_cleared(udata, 0, udata->inlen))
		return -EOPNOTSUPP;
	if (!udata->outlen)
		return 0;
	if (udata->outlen < offsetofend(typeof(reply), response_length))
		return -EINVAL;

	if (dev->caps.user_clock &&
	    udata->outlen >= offsetofend(typeof(reply), hca_core_clock_offset)) {
		reply.comp_mask = MLX4_IB_QUERY_DEV_RESP_MASK_CORE_CLOCK_OFFSET;
		reply.hca_core_clock_offset = offset_in_page(dev->fw.clock.offset);
	}
	if (hermon_has_ethernet(dev) && hermon_has_lso(dev)) {
		reply.tso_caps.max_tso = BIT(dev->caps.lso_log2);
		reply.tso_caps.supported_qpts = BIT(IB_QPT_RAW_PACKET);
	}
	return ib_copy_to_udata(udata, &reply, reply.response_length);
}

static int hermon_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			       struct ib_udata *udata)
{
	const struct hermon_dev *dev = to_hermon(ibdev);

	*attr = (struct ib_device_attr){
		.fw_ver = (u64)dev->fw.major << 32 | (u32)dev->fw.minor << 16 |
			  dev->fw.subminor,
		.sys_image_guid = dev->node.sys_guid,
		.vendor_id = get_unaligned_be24(dev->node.vendor_id),
		.vendor_part_id = dev->pdev->device,
		.hw_ver = be32_to_cpu(dev->node.revision),
	};
	hermon_show_features(dev, attr);
	hermon_show_counts(dev, attr);
	hermon_show_sizes(dev, attr);
	return udata ? hermon_show_private(dev, udata) : 0;
}

static void hermon_get_fw_version(struct ib_device *ibdev, char *text)
{
	hermon_caps_show_version(to_hermon(ibdev), text, IB_FW_VERSION_NAME_MAX);
}

/* From here on the core has its caches, and its clients may open the ports. */
static int hermon_enable_driver(struct ib_device *ibdev)
{
	hermon_events_set_reporting(to_hermon(ibdev), true);
	hermon_roce_report_links(to_hermon(ibdev));
	return 0;
}

static struct hermon_dev *hermon_from_sysfs(struct device *device)
{
	return rdma_device_to_drv_device(device, struct hermon_dev, ibdev);
}

static ssize_t hca_type_show(struct device *device, struct device_attribute *attr,
			     char *text)
{
	return sysfs_emit(text, "MT%u\n", hermon_from_sysfs(device)->pdev->device);
}
static DEVICE_ATTR_RO(hca_type);

static ssize_t hw_rev_show(struct device *device, struct device_attribute *attr,
			   char *text)
{
	return sysfs_emit(text, "%x\n",
			  be32_to_cpu(hermon_from_sysfs(device)->node.revision));
}
static DEVICE_ATTR_RO(hw_rev);

static ssize_t board_id_show(struct device *device, struct device_attribute *attr,
			     char *text)
{
	return sysfs_emit(text, "%s\n", hermon_from_sysfs(device)->caps.board_id);
}
static DEVICE_ATTR_RO(board_id);

static struct attribute *hermon_attributes[] = {
	&dev_attr_board_id.attr,
	&dev_attr_hca_type.attr,
	&dev_attr_hw_rev.attr,
	NULL
};

static const struct attribute_group hermon_attribute_group = {
	.attrs = hermon_attributes,
};

/* A few more are in compat/verbs.c. */
static const struct ib_device_ops hermon_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_MLX4,
	.uverbs_abi_ver = MLX4_IB_UVERBS_ABI_VERSION,
	.device_group = &hermon_attribute_group,

	.enable_driver = hermon_enable_driver,
	.query_device = hermon_query_device,
	.modify_device = hermon_modify_device,
	.get_dev_fw_str = hermon_get_fw_version,
	.alloc_hw_device_stats = hermon_alloc_device_stats,
	.get_hw_stats = hermon_get_hw_stats,

	.get_port_immutable = hermon_get_port_immutable,
	.query_port = hermon_query_port,
	.modify_port = hermon_modify_port,
	.query_gid = hermon_query_gid,
	.query_pkey = hermon_query_pkey,
	.process_mad = hermon_process_mad,
	.get_link_layer = hermon_get_link_layer,
	.add_gid = hermon_add_gid,
	.del_gid = hermon_del_gid,

	INIT_RDMA_OBJ_SIZE(ib_ucontext, hermon_ucontext, ibucontext),
	.alloc_ucontext = hermon_alloc_ucontext,
	.mmap = hermon_mmap,
	.disassociate_ucontext = hermon_disassociate_ucontext,
	.dealloc_ucontext = hermon_dealloc_ucontext,

	INIT_RDMA_OBJ_SIZE(ib_pd, hermon_pd, ibpd),
	.alloc_pd = hermon_alloc_pd,
	.dealloc_pd = hermon_dealloc_pd,

	INIT_RDMA_OBJ_SIZE(ib_xrcd, hermon_xrcd, ibxrcd),
	.alloc_xrcd = hermon_alloc_xrcd,
	.dealloc_xrcd = hermon_dealloc_xrcd,

	.get_dma_mr = hermon_get_dma_mr,
	.rereg_user_mr = hermon_rereg_user_mr,
	.alloc_mr = hermon_alloc_mr,
	.map_mr_sg = hermon_map_mr_sg,
	.dereg_mr = hermon_dereg_mr,

	INIT_RDMA_OBJ_SIZE(ib_mw, hermon_mw, ibmw),
	.alloc_mw = hermon_alloc_mw,
	.dealloc_mw = hermon_dealloc_mw,

	INIT_RDMA_OBJ_SIZE(ib_ah, hermon_ah, ibah),
	.create_ah = hermon_create_ah,
	.query_ah = hermon_query_ah,
	.destroy_ah = hermon_destroy_ah,

	INIT_RDMA_OBJ_SIZE(ib_cq, hermon_cq, ibcq),
	.poll_cq = hermon_poll_cq,
	.req_notify_cq = hermon_arm_cq,
	.modify_cq = hermon_modify_cq,
	.destroy_cq = hermon_destroy_cq,

	INIT_RDMA_OBJ_SIZE(ib_srq, hermon_srq, ibsrq),
	.create_srq = hermon_create_srq,
	.post_srq_recv = hermon_post_srq_recv,
	.query_srq = hermon_query_srq,
	.modify_srq = hermon_modify_srq,
	.destroy_srq = hermon_destroy_srq,

	INIT_RDMA_OBJ_SIZE(ib_qp, hermon_qp, ibqp),
	.create_qp = hermon_create_qp,
	.post_send = hermon_post_send,
	.post_recv = hermon_post_recv,
	.query_qp = hermon_query_qp,
	.modify_qp = hermon_modify_qp,
	.attach_mcast = hermon_attach_mcast,
	.detach_mcast = hermon_detach_mcast,
	.destroy_qp = hermon_destroy_qp,

	.create_flow = hermon_create_flow,
	.destroy_flow = hermon_destroy_flow,

	.fill_res_qp_entry = hermon_show_qp_details,
	.fill_res_cq_entry = hermon_show_cq_details,
	.fill_res_mr_entry = hermon_show_mr_details,
};

static const struct ib_device_ops hermon_counter_ops = {
	.counter_alloc_stats = hermon_alloc_qp_stats,
	.counter_update_stats = hermon_counter_update,
	.counter_dealloc = hermon_counter_dealloc,
};

static const struct ib_device_ops hermon_port_stats_ops = {
	.alloc_hw_port_stats = hermon_alloc_port_stats,
};

int hermon_verbs_register(struct hermon_dev *dev)
{
	struct ib_device *ibdev = &dev->ibdev;
	int err;

	spin_lock_init(&dev->node_desc_lock);
	ibdev->dev.parent = dev->dma_dev;
	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->node_guid = dev->node.node_guid;
	ibdev->phys_port_cnt = dev->caps.ports;
	ibdev->num_comp_vectors = dev->eqs.completion_count;
	ibdev->local_dma_lkey = dev->caps.reserved_lkey;

	ib_set_device_ops(ibdev, &hermon_ops);
	ib_set_device_ops(ibdev, &hermon_compat_ops);
	if (dev->caps.counters) {
		ib_set_device_ops(ibdev, &hermon_counter_ops);
		ib_set_device_ops(ibdev, &hermon_compat_counter_ops);
	}
	if (hermon_has_port_stats(dev))
		ib_set_device_ops(ibdev, &hermon_port_stats_ops);

	err = hermon_roce_bind(dev, true) ?:
	      ib_register_device(ibdev, dev->function->name, dev->dma_dev);
	if (err) {
		hermon_events_set_reporting(dev, false);
		hermon_roce_bind(dev, false);
	}
	return err;
}

void hermon_verbs_unregister(struct hermon_dev *dev)
{
	hermon_events_set_reporting(dev, false);
	ib_unregister_device(&dev->ibdev);
	hermon_counters_free(dev);
}
