// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <sys/mman.h>
#include <unistd.h>

#include "raw.h"

#define SEND_DOORBELL	0x14
#define CQ_DOORBELL	0x20

u32 reply[64];

int send_command(u32 command, const void *body, size_t body_bytes,
		 size_t reply_bytes)
{
	struct {
		struct ib_uverbs_cmd_hdr header;
		u64 body[32];
	} message = {
		.header.command = command,
		.header.in_words = (sizeof(message.header) + body_bytes) / 4,
		.header.out_words = reply_bytes / 4,
	};

	memcpy(message.body, body, body_bytes);
	if (reply_bytes)
		message.body[0] = (uintptr_t)reply;
	if (write(card_a.context->cmd_fd, &message,
		  message.header.in_words * 4UL) < 0)
		return errno;
	return 0;
}

int send_request(struct request request)
{
	memcpy((u8 *)&request.core + request.core_bytes, &request.driver,
	       sizeof(request.driver));
	return send_command(request.create, &request.core,
			    request.core_bytes + request.driver_bytes,
			    request.core_reply_bytes + request.driver_reply_bytes);
}

void destroy_queue(const struct request *request, u32 handle)
{
	/* The three kinds agree on where the handle goes. */
	struct ib_uverbs_destroy_cq destroy = { .cq_handle = handle };

	CHECK_OK(send_command(request->destroy, &destroy, sizeof(destroy),
			      sizeof(reply)));
}

int try_create(struct request request)
{
	int err = send_request(request);

	if (!err)
		destroy_queue(&request, reply[0]);
	return err;
}

#define SET_CORE(request, KIND, kind, ...) do {				\
	struct ib_uverbs_create_##kind core_ = { __VA_ARGS__ };		\
									\
	(request)->create = IB_USER_VERBS_CMD_CREATE_##KIND;		\
	(request)->destroy = IB_USER_VERBS_CMD_DESTROY_##KIND;		\
	memcpy(&(request)->core, &core_, sizeof(core_));		\
	(request)->core_bytes = sizeof(core_);				\
	(request)->core_reply_bytes =					\
		sizeof(struct ib_uverbs_create_##kind##_resp);		\
} while (0)

struct request good_request(enum queue kind)
{
	u32 pd = card_a.pd->handle, cq = create_cq(&card_a, 1)->handle;
	struct request request = {
		.driver = {
			.buf_addr = (uintptr_t)map_memory(RING_BYTES, 0),
			.db_addr = (uintptr_t)map_memory(PAGE, 0),
			.log_sq_bb_count = 6,
			.log_sq_stride = 6,
		},
		.driver_bytes = sizeof(struct mlx4_ib_create_cq),
		.driver_reply_bytes = sizeof(struct mlx4_ib_create_cq_resp),
	};

	if (kind == CQ) {
		SET_CORE(&request, CQ, cq, .cqe = 255, .comp_channel = -1);
	} else if (kind == SRQ) {
		SET_CORE(&request, SRQ, srq, .pd_handle = pd, .max_wr = 255,
			 .max_sge = 1);
	} else {
		SET_CORE(&request, QP, qp, .pd_handle = pd,
			 .send_cq_handle = cq, .recv_cq_handle = cq,
			 .max_send_wr = 1, .max_recv_wr = 256,
			 .max_send_sge = 1, .max_recv_sge = 1,
			 .qp_type = IBV_QPT_RC);
		request.driver_bytes = sizeof(request.driver);
		request.driver_reply_bytes = 0;
	}
	note("command %u", request.create);
	CHECK_OK(try_create(request));
	return request;
}

static int unmap_page(void *page)
{
	return munmap(page, PAGE) ? errno : 0;
}

void *map_doorbells(u32 page)
{
	void *start = mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED,
			   card_a.context->cmd_fd, (off_t)(page * PAGE));

	CHECK(start != MAP_FAILED);
	defer(unmap_page, start);
	return start;
}

void ring_send(void *uar, u32 qpn)
{
	__sync_synchronize(); /* the WQE, then its doorbell */
	*(volatile __be32 *)((u8 *)uar + SEND_DOORBELL) = htobe32(qpn << 8);
}

void ring_cq(void *uar, u32 request, u32 consumed)
{
	*(volatile __be64 *)((u8 *)uar + CQ_DOORBELL) =
		htobe64((u64)request << 32 | consumed);
}
