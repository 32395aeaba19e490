// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The rig on ib_core. */
#include <linux/delay.h>
#include <linux/dma-mapping.h>
#include <linux/kfifo.h>
#include <linux/umh.h>
#include <rdma/ib_addr.h>

#include "kernel.h"

struct mapping {
	struct device *device;
	struct buffer *buffer;
	dma_addr_t dma;
};

int errno;
DECLARE_COMPLETION(case_thread_done);

static DEFINE_KFIFO(pending_events, struct event, 1024);
/* Event handlers run in any context, on any CPU. */
static DEFINE_SPINLOCK(pending_lock);

static int case_thread(void *function)
{
	((void (*)(void))function)();
	caller_stop();
}

void caller_run(void (*function)(void))
{
	struct task_struct *thread;

	kfifo_reset(&pending_events);
	thread = kthread_run(case_thread, function, KBUILD_MODNAME);
	if (IS_ERR(thread))
		case_failed(__FILE__, __LINE__, "no thread: %pe", thread);
	else
		wait_for_completion_state(&case_thread_done, TASK_IDLE);
}

void *caller_alloc(size_t size)
{
	return kvzalloc(size, GFP_KERNEL);
}

void caller_free(void *memory)
{
	kvfree(memory);
}

u64 caller_now_ms(void)
{
	return ktime_to_ms(ktime_get());
}

void caller_sleep_us(unsigned int us)
{
	fsleep(us);
}

int caller_shell(char *command)
{
	char *argv[5] = { "/bin/sh", "-c", "eval \"$0\" 2>/dev/kmsg", command };
	char *environment[2] = { "PATH=/usr/local/bin:/usr/bin" };

	return call_usermodehelper(argv[0], argv, environment, UMH_WAIT_PROC | UMH_KILLABLE);
}

void *or_errno(void *object)
{
	errno = -PTR_ERR_OR_ZERO(object);
	return errno ? NULL : object;
}

static int put_card(void *device)
{
	ib_device_put(device);
	return 0;
}

int dealloc_pd(void *pd)
{
	return -ib_dealloc_pd_user(pd, NULL);
}

int dereg_dma_region(void *object)
{
	struct ib_mr *mr = object;

	return -mr->device->ops.dereg_mr(mr, NULL);
}

struct ib_mr *get_dma_region(struct ib_pd *pd, int access)
{
	struct ib_mr *mr = or_errno(pd->device->ops.get_dma_mr(pd, access));

	if (mr) {
		mr->device = pd->device;
		mr->pd = pd;
		mr->type = IB_MR_TYPE_DMA;
	}
	return mr;
}

u32 create_dma_key(struct ib_pd *pd, int access)
{
	struct ib_mr *mr = get_dma_region(pd, access);

	CHECK_MADE(mr);
	defer(dereg_dma_region, mr);
	return mr->rkey;
}

static struct card *sought;

static int take_if_sought(struct ib_device *device)
{
	if (!strcmp(dev_name(&device->dev), sought->name) && ib_device_try_get(device))
		sought->context = device;
	return -EOPNOTSUPP;
}

/* Linux 7 has no lookup by name, but offers every device to a new client. */
static void find_device(struct card *card)
{
	static struct ib_client finder = { .name = KBUILD_MODNAME, .add = take_if_sought };

	sought = card;
	card->context = NULL;
	CHECK_OK(ib_register_client(&finder));
	ib_unregister_client(&finder);
}

void caller_open_card(struct card *card)
{
	find_device(card);
	REQUIRE(card->context, "no RDMA device named %s", card->name);
	defer(put_card, card->context);
	card->limits = card->context->attrs;
	card->max_sge = min(card->limits.max_send_sge, card->limits.max_recv_sge);
	card->pd = or_errno(ib_alloc_pd(card->context, 0));
	CHECK_MADE(card->pd);
	defer(dealloc_pd, card->pd);
	card->dma_rkey = create_dma_key(card->pd, IB_ACCESS_LOCAL_WRITE | REMOTE_ACCESS);
}

static int unmap_buffer(void *object)
{
	struct mapping *mapping = object;

	dma_free_coherent(mapping->device, mapping->buffer->size,
			  mapping->buffer->bytes, mapping->dma);
	return 0;
}

void caller_map_buffer(struct card *card, struct buffer *buffer)
{
	struct mapping *mapping = scratch(sizeof(*mapping));

	mapping->device = card->context->dma_device;
	mapping->buffer = buffer;
	buffer->bytes = dma_alloc_coherent(mapping->device, buffer->size,
					   &mapping->dma, GFP_KERNEL);
	REQUIRE(buffer->bytes, "no DMA memory for %zu bytes", buffer->size);
	defer(unmap_buffer, mapping);
	buffer->addr = mapping->dma;
	buffer->lkey = card->pd->local_dma_lkey;
	buffer->rkey = card->dma_rkey;
}

static void report(int type, const void *object)
{
	struct event event = { type, object };

	kfifo_in_spinlocked(&pending_events, &event, 1, &pending_lock);
}

static void report_completion(struct ib_cq *cq, void *context)
{
	report(EVENT_COMPLETION, cq);
}

static void report_event(struct ib_event *event, void *context)
{
	/* The CQ, QP and SRQ pointers share one place. */
	report(event->event, event->element.qp);
}

bool caller_take_event(struct event *event)
{
	return kfifo_out_spinlocked(&pending_events, event, 1, &pending_lock);
}

struct ib_cq *caller_create_cq(struct card *card, int entries, int vector)
{
	struct ib_cq_init_attr init = { .cqe = entries, .comp_vector = vector };

	return or_errno(ib_create_cq(card->context, report_completion,
				     report_event, NULL, &init));
}

struct ib_srq *caller_create_srq(struct card *card,
				 struct ib_srq_init_attr *init)
{
	init->event_handler = report_event;
	return or_errno(ib_create_srq(card->pd, init));
}

struct ib_qp *caller_create_qp(struct card *card, struct ib_qp_init_attr *init,
			       bool signal_all)
{
	init->event_handler = report_event;
	init->sq_sig_type = signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR;
	return or_errno(ib_create_qp(card->pd, init));
}

int caller_moderate_cq(struct ib_cq *cq, u16 count, u16 period_us)
{
	return -rdma_set_cq_moderation(cq, count, period_us);
}

struct rdma_ah_attr caller_path(u8 port, u16 dlid)
{
	return (struct rdma_ah_attr){
		.type = RDMA_AH_ATTR_TYPE_IB,
		.port_num = port,
		.ib.dlid = dlid,
	};
}

void caller_use_roce(struct rdma_ah_attr *path, union ib_gid gid)
{
	path->type = RDMA_AH_ATTR_TYPE_ROCE;
	rdma_get_ll_mac((struct in6_addr *)gid.raw, path->roce.dmac);
	add_grh(path, gid);
}

void caller_address_work(union any_send_wr *any, const struct end *end,
			 const struct work *work)
{
	const struct buffer *remote = end->peer->buffer;

	if (work->opcode == IB_WR_SEND_WITH_INV ||
	    work->opcode == IB_WR_LOCAL_INV)
		any->base.ex.invalidate_rkey = work->imm;
	else
		any->base.ex.imm_data = htonl(work->imm);

	if (end->ah) {
		any->ud.ah = end->ah;
		any->ud.remote_qpn = end->attr.dest_qp_num;
		any->ud.remote_qkey = end->attr.qkey;
	} else if (work->opcode == IB_WR_ATOMIC_CMP_AND_SWP ||
		   work->opcode == IB_WR_ATOMIC_FETCH_AND_ADD) {
		any->atomic.remote_addr = remote->addr + work->remote.offset;
		any->atomic.rkey = remote->rkey;
		any->atomic.compare_add = work->compare_add;
		any->atomic.swap = work->swap;
	} else {
		any->rdma.remote_addr = remote->addr + work->remote.offset;
		any->rdma.rkey = remote->rkey;
	}
}

struct ib_wc execute_wr(struct end *end, struct ib_send_wr *wr)
{
	wr->send_flags |= IB_SEND_SIGNALED;
	CHECK_OK(ib_post_send(end->qp, wr, NULL));
	return next_completion(end->send_cq);
}

void send_from_kernel_addresses(struct end *end)
{
	struct buffer *view = scratch(sizeof(*view));

	*view = *end->buffer;
	view->addr = (uintptr_t)view->bytes;
	view->lkey = 0;
	end->buffer = view;
}
