// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An open device: its mapped pages, and what it reports. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <util/mmio.h>

#include "queue.h"

#define DOORBELL_PAGE		0
#define CLOCK_PAGE		3
#define HEADROOM_VARIABLE	"HERMON_SRQ_HEADROOM"
#define DEFAULT_SRQ_HEADROOM	2

DECLARE_DRV_CMD(open_command, IB_USER_VERBS_CMD_GET_CONTEXT, empty, mlx4_ib_alloc_ucontext_resp);
DECLARE_DRV_CMD(query_command, IB_USER_VERBS_EX_CMD_QUERY_DEVICE, empty,
		mlx4_uverbs_ex_query_device_resp);

static int query_device(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
			struct ibv_device_attr_ex *attr, size_t attr_bytes)
{
	struct ib_uverbs_ex_query_device_resp reply = {};
	size_t reply_bytes = sizeof(reply);
	const u64 *version = &reply.base.fw_ver;
	int err;

	err = ibv_cmd_query_device_any(context, input, attr, attr_bytes, &reply, &reply_bytes);
	if (err)
		return err;

	attr->orig_attr.device_cap_flags |= IBV_DEVICE_SRQ_RESIZE;
	snprintf(attr->orig_attr.fw_ver, sizeof(attr->orig_attr.fw_ver), "%hu.%hu.%03hu",
		 (u16)(*version >> 32), (u16)(*version >> 16), (u16)*version);
	return 0;
}

static int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr)
{
	struct ibv_query_port command;

	return ibv_cmd_query_port(context, port, attr, &command, sizeof(command));
}

/* A port keeps its kind for as long as its device lasts, and asking costs a command. */
int hermon_is_ethernet(struct hermon_context *context, u8 port, bool *ethernet)
{
	if (port < 1 || port > HERMON_PORTS)
		return EINVAL;

	if (context->link_layers[port - 1] == IBV_LINK_LAYER_UNSPECIFIED) {
		struct ibv_port_attr attr;
		int err = query_port(&context->verbs.context, port, &attr);

		if (err)
			return err;
		context->link_layers[port - 1] = attr.link_layer;
	}
	*ethernet = context->link_layers[port - 1] == IBV_LINK_LAYER_ETHERNET;
	return 0;
}

static u64 read_clock(const __be32 *words)
{
	u32 high, low;

	do {
		high = be32toh(mmio_read32_be(&words[0]));
		low = be32toh(mmio_read32_be(&words[1]));
	} while (high != be32toh(mmio_read32_be(&words[0])));
	return (u64)high << 32 | low;
}

static int query_clock(struct ibv_context *ibcontext, struct ibv_values_ex *values)
{
	const struct hermon_context *context = to_context(ibcontext);

	if (values->comp_mask != IBV_VALUES_MASK_RAW_CLOCK)
		return values->comp_mask ? EINVAL : 0;
	if (!context->clock_page) {
		values->comp_mask = 0;
		return EOPNOTSUPP;
	}

	values->raw_clock = (struct timespec){ .tv_nsec = read_clock(context->clock_page +
								     context->clock_offset) };
	return 0;
}

static void unmap(void *start, size_t bytes)
{
	if (start)
		munmap(start, bytes);
}

static void close_context(struct ibv_context *ibcontext)
{
	struct hermon_context *context = to_context(ibcontext);

	hermon_records_close(context);
	hermon_flames_close(context);
	hermon_places_close(context);
	unmap(context->clock_page, context->page_bytes);
	unmap(context->doorbells, context->page_bytes);
	verbs_uninit_context(&context->verbs);
	free(context);
}

static const struct verbs_context_ops context_ops = {
	.free_context = close_context,
	.query_device_ex = query_device,
	.query_port = query_port,
	.query_rt_values = query_clock,

	.alloc_pd = hermon_alloc_pd,
	.alloc_parent_domain = hermon_alloc_parent_domain,
	.dealloc_pd = hermon_dealloc_pd,
	.alloc_td = hermon_alloc_td,
	.dealloc_td = hermon_dealloc_td,
	.open_xrcd = hermon_open_xrcd,
	.close_xrcd = hermon_close_xrcd,

	.reg_mr = hermon_reg_mr,
	.reg_dmabuf_mr = hermon_reg_dmabuf_mr,
	.rereg_mr = hermon_rereg_mr,
	.dereg_mr = hermon_dereg_mr,
	.alloc_mw = hermon_alloc_mw,
	.bind_mw = hermon_bind_mw,
	.dealloc_mw = hermon_dealloc_mw,

	.create_ah = hermon_create_ah,
	.destroy_ah = hermon_destroy_ah,
	.attach_mcast = ibv_cmd_attach_mcast,
	.detach_mcast = ibv_cmd_detach_mcast,
	.create_flow = hermon_create_flow,
	.destroy_flow = hermon_destroy_flow,

	.create_cq = hermon_create_cq,
	.create_cq_ex = hermon_create_cq_ex,
	.poll_cq = hermon_poll_cq,
	.req_notify_cq = hermon_arm_cq,
	.cq_event = hermon_count_cq_event,
	.modify_cq = hermon_modify_cq,
	.resize_cq = hermon_resize_cq,
	.destroy_cq = hermon_destroy_cq,

	.create_srq = hermon_create_srq,
	.create_srq_ex = hermon_create_srq_ex,
	.get_srq_num = hermon_get_srq_num,
	.post_srq_recv = hermon_post_srq_recv,
	.query_srq = hermon_query_srq,
	.modify_srq = hermon_modify_srq,
	.destroy_srq = hermon_destroy_srq,

	.create_qp = hermon_create_qp,
	.create_qp_ex = hermon_create_qp_ex,
	.open_qp = hermon_open_qp,
	.post_send = hermon_post_send,
	.post_recv = hermon_post_recv,
	.query_qp = hermon_query_qp,
	.modify_qp = hermon_modify_qp,
	.destroy_qp = hermon_destroy_qp,
};

/* NULL on failure */
void *hermon_map_page(struct hermon_context *context, u32 page, int protection)
{
	void *start = mmap(NULL, context->page_bytes, protection, MAP_SHARED,
			   context->verbs.context.cmd_fd, page * context->page_bytes);

	return start == MAP_FAILED ? NULL : start;
}

static int read_srq_headroom(struct hermon_context *context)
{
	const char *text = getenv(HEADROOM_VARIABLE);
	char *end = "";
	long factor = DEFAULT_SRQ_HEADROOM;

	if (text && *text)
		factor = strtol(text, &end, strpbrk(text, "xX") ? 16 : 10);
	if (end[strspn(end, " \t\r\n")] || factor < 1 || factor > UINT16_MAX) {
		fprintf(stderr, "hermon: %s must be a number from 1 to %d, not \"%s\"\n",
			HEADROOM_VARIABLE, UINT16_MAX, text);
		return EINVAL;
	}
	context->srq_headroom = factor;
	return 0;
}

static int greet_driver(struct hermon_context *context)
{
	struct open_command_resp reply = {};
	struct ibv_get_context command;
	int err;

	err = ibv_cmd_get_context(&context->verbs, &command, sizeof(command), &reply.ibv_resp,
				  sizeof(reply));
	if (err)
		return err;

	context->cqe_bytes = reply.cqe_size;
	context->doorbells = hermon_map_page(context, DOORBELL_PAGE, PROT_WRITE);
	if (!context->doorbells)
		return errno;
	return hermon_places_open(context, reply.qp_tab_size) ?:
	       hermon_flames_open(context, reply.bf_reg_size);
}

static int learn_limits(struct hermon_context *context)
{
	struct query_command_resp reply = {};
	size_t reply_bytes = sizeof(reply);
	struct ibv_device_attr_ex attr;
	int err;

	err = ibv_cmd_query_device_any(&context->verbs.context, NULL, &attr, sizeof(attr),
				       &reply.ibv_resp, &reply_bytes);
	if (err)
		return err;

	context->limits = attr.orig_attr;
	context->clock_offset = reply.hca_core_clock_offset;
	if (reply.comp_mask & MLX4_IB_QUERY_DEV_RESP_MASK_CORE_CLOCK_OFFSET)
		context->clock_page = hermon_map_page(context, CLOCK_PAGE, PROT_READ);
	return 0;
}

struct verbs_context *hermon_open(struct ibv_device *device, int fd, void *private_data)
{
	struct hermon_context *context;
	int err;

	context = verbs_init_and_alloc_context(device, fd, context, verbs, RDMA_DRIVER_MLX4);
	if (!context)
		return NULL;

	context->page_bytes = sysconf(_SC_PAGESIZE);
	pthread_mutex_init(&context->mutex, NULL);
	pthread_cond_init(&context->place_settled, NULL);
	verbs_set_ops(&context->verbs, &context_ops);

	err = read_srq_headroom(context) ?: greet_driver(context) ?: learn_limits(context);
	if (err) {
		close_context(&context->verbs.context);
		return hermon_fail(NULL, err);
	}
	return &context->verbs;
}
