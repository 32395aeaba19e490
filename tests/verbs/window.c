// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory windows. The far end binds them, over a region closed to its peer. */
#include "user.h"

#define READ_WRITE (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)
#define BINDABLE (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)

struct window {
	struct end *near;
	struct end *far;
	struct ibv_mr *mr;
	struct ibv_mw *mw;
};

static const struct layout pane = { 4001, 5000 };

DESTRUCTOR(mw, ibv_dealloc_mw)

static struct window create_on(struct end *far, enum ibv_mw_type type,
			       unsigned int region_access)
{
	struct window w = { .near = far->peer, .far = far };

	w.mr = register_whole(far->card->pd, far->buffer, region_access);
	w.mw = ibv_alloc_mw(far->card->pd, type);
	CHECK_MADE(w.mw);
	defer(destroy_mw, w.mw);
	return w;
}

static struct window create_over(enum ibv_mw_type type,
				 unsigned int region_access)
{
	return create_on(PAIR()->peer, type, region_access);
}

static struct window create_window(enum ibv_mw_type type)
{
	return create_over(type, BINDABLE);
}

static enum ibv_wc_status try_bind(struct window *w, struct layout part,
				   unsigned int access)
{
	struct ibv_mw_bind bind = {
		.send_flags = IBV_SEND_SIGNALED,
		.bind_info = { w->mr, (uintptr_t)w->mr->addr + part.offset,
			       part.length, access },
	};
	struct ibv_send_wr *bad, wr = {
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind.send_flags,
		.bind_mw = { w->mw, ibv_inc_rkey(w->mw->rkey), bind.bind_info },
	};
	struct ibv_wc wc;

	if (w->mw->type == IBV_MW_TYPE_1) {
		CHECK_OK(ibv_bind_mw(w->far->qp, w->mw, &bind));
	} else {
		CHECK_OK(ibv_post_send(w->far->qp, &wr, &bad));
		w->mw->rkey = wr.bind_mw.rkey;
	}
	w->far->buffer->rkey = w->mw->rkey;
	wc = next_completion(w->far->send_cq);
	if (wc.status == IBV_WC_SUCCESS)
		CHECK_EQ(wc.opcode, IBV_WC_BIND_MW);
	return wc.status;
}

static struct work write_to(struct layout part)
{
	return WORK(RDMA_WRITE, .local.length = part.length, .remote = part);
}

static void bind_and_use(struct window *w, struct layout part)
{
	CHECK_EQ(try_bind(w, part, READ_WRITE), IBV_WC_SUCCESS);
	transfer(w->near, write_to(part));
	transfer(w->near, WORK(RDMA_READ, .local = part, .remote = part));
}

static void expect_closed(struct window *w)
{
	expect_denied(w->near, write_to(LAYOUT(pane.offset, 8)));
}

/* A type 2 window dies with its QP, so each refusal gets a window of its own. */
static void shows_only_its_range(void)
{
	for (int type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++) {
		struct window w = create_window(type);

		note("type %d", type);
		bind_and_use(&w, pane);
		expect_denied(w.near, write_to(LAYOUT(pane.offset - 1, 1)));

		w = create_window(type);
		bind_and_use(&w, pane);
		expect_denied(w.near,
			      write_to(LAYOUT(pane.offset + pane.length, 1)));

		w = create_window(type);
		CHECK_OK(try_bind(&w, pane, IBV_ACCESS_REMOTE_READ));
		expect_closed(&w);
	}
}

static void bad_binds(void)
{
	for (int type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++) {
		struct window w = create_window(type);

		note("type %d", type);
		CHECK_EQ(try_bind(&w, LAYOUT(1, w.mr->length), READ_WRITE),
			 IBV_WC_MW_BIND_ERR);
		w = create_over(type, IBV_ACCESS_LOCAL_WRITE);
		CHECK_EQ(try_bind(&w, pane, READ_WRITE), IBV_WC_MW_BIND_ERR);
		w = create_over(type, IBV_ACCESS_MW_BIND);
		CHECK_EQ(try_bind(&w, pane, READ_WRITE), IBV_WC_MW_BIND_ERR);
	}
}

static void holds_its_region(void)
{
	struct window w = create_window(IBV_MW_TYPE_1);

	bind_and_use(&w, pane);
	CHECK(ibv_dereg_mr(w.mr) != 0);
	transfer(w.near, write_to(pane));
	release(w.mw);
	release(w.mr);
	expect_closed(&w);
}

static void rebind_type_1(void)
{
	struct window w = create_window(IBV_MW_TYPE_1);
	u32 old_key;

	bind_and_use(&w, pane);
	old_key = w.mw->rkey;
	bind_and_use(&w, LAYOUT(0, 10000));
	w.far->buffer->rkey = old_key;
	expect_closed(&w);
}

static void unbind_type_1(void)
{
	struct window w = create_window(IBV_MW_TYPE_1);

	bind_and_use(&w, pane);
	CHECK_OK(try_bind(&w, LAYOUT(), 0));
	expect_closed(&w);
}

static void type_2_binds_once(void)
{
	struct window w = create_window(IBV_MW_TYPE_2);

	bind_and_use(&w, pane);
	CHECK_EQ(try_bind(&w, pane, READ_WRITE), IBV_WC_MW_BIND_ERR);
}

static void type_2_belongs_to_its_qp(void)
{
	struct window w = create_window(IBV_MW_TYPE_2);

	bind_and_use(&w, pane);
	expect_denied(PAIR(.buffer = w.far->buffer), write_to(pane));
	transfer(w.near, write_to(pane));
}

static void type_2_zero_based(void)
{
	struct window w = create_window(IBV_MW_TYPE_2);

	CHECK_OK(try_bind(&w, pane, READ_WRITE | IBV_ACCESS_ZERO_BASED));
	w.far->buffer->addr = -(u64)pane.offset;
	transfer(w.near, write_to(pane));
}

static void invalidate_type_2(void)
{
	struct window w = create_window(IBV_MW_TYPE_2);

	for (int round = 0; round < 2; round++) {
		bind_and_use(&w, pane);
		invalidate(w.far, w.mw->rkey);
	}
	expect_closed(&w);
}

/* The intruder works on card A, so here the ends change places. */
static void closed_to_other_processes(void)
{
	for (int type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++) {
		struct window w = create_on(PAIR(), type, BINDABLE);
		struct layout start = { 0, 4096 };

		bind_and_use(&w, start);
		expose_keys(w.far);
		transfer(w.near, write_to(start));
	}
}

const struct test_case window_cases[] = {
	CASE(shows_only_its_range),
	CASE(bad_binds),
	CASE(holds_its_region),
	CASE(rebind_type_1),
	CASE(unbind_type_1),
	CASE(type_2_binds_once),
	CASE(type_2_belongs_to_its_qp),
	CASE(type_2_zero_based),
	CASE(closed_to_other_processes),
	CASE_OF(local_invalidate, invalidate_type_2, RC, LOCAL_INV),
	CASE_OF(send_with_invalidate, invalidate_type_2, RC, SEND_WITH_INV),
	{}
};
