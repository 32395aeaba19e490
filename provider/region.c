// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Regions and windows, which the kernel makes unaided. */
#include "queue.h"

struct ibv_mr *hermon_reg_mr(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
			     int access)
{
	struct verbs_mr *mr = calloc(1, sizeof(*mr));
	struct ib_uverbs_reg_mr_resp reply;
	struct ibv_reg_mr command;
	int err = ENOMEM;

	if (mr)
		err = ibv_cmd_reg_mr(pd, address, length, iova, access, mr, &command,
				     sizeof(command), &reply, sizeof(reply));
	return err ? hermon_fail(mr, err) : &mr->ibv_mr;
}

struct ibv_mr *hermon_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
				    uint64_t iova, int fd, int access)
{
	struct verbs_mr *mr = calloc(1, sizeof(*mr));
	int err = ENOMEM;

	if (mr)
		err = ibv_cmd_reg_dmabuf_mr(pd, offset, length, iova, fd, access, mr, NULL);
	return err ? hermon_fail(mr, err) : &mr->ibv_mr;
}

int hermon_rereg_mr(struct verbs_mr *mr, int changes, struct ibv_pd *pd, void *address,
		    size_t length, int access)
{
	struct ib_uverbs_rereg_mr_resp reply;
	struct ibv_rereg_mr command;

	return ibv_cmd_rereg_mr(mr, changes, address, length, (uintptr_t)address, access, pd,
				&command, sizeof(command), &reply, sizeof(reply));
}

int hermon_dereg_mr(struct verbs_mr *mr)
{
	return hermon_free_unless(ibv_cmd_dereg_mr(mr), mr);
}

struct ibv_mw *hermon_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct ibv_mw *mw = calloc(1, sizeof(*mw));
	struct ib_uverbs_alloc_mw_resp reply;
	struct ibv_alloc_mw command;
	int err = ENOMEM;

	if (mw)
		err = ibv_cmd_alloc_mw(pd, type, mw, &command, sizeof(command), &reply,
				       sizeof(reply));
	return err ? hermon_fail(mw, err) : mw;
}

int hermon_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct ibv_send_wr *refused, request = {
		.wr_id = bind->wr_id,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind->send_flags,
		.bind_mw = { mw, ibv_inc_rkey(mw->rkey), bind->bind_info },
	};
	int err = hermon_post_send(qp, &request, &refused);

	if (!err)
		mw->rkey = request.bind_mw.rkey;
	return err;
}

int hermon_dealloc_mw(struct ibv_mw *mw)
{
	return hermon_free_unless(ibv_cmd_dealloc_mw(mw), mw);
}
