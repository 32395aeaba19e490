// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The rig on libibverbs. */
#include <dlfcn.h>
#include <fcntl.h>
#include <infiniband/mlx4dv.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "user.h"

struct mapping {
	void *start;
	size_t size;
};

static struct ibv_comp_channel *channel_a, *channel_b;
static jmp_buf stopped;

DESTRUCTOR(device, ibv_close_device)
DESTRUCTOR(library, dlclose)
DESTRUCTOR(pd, ibv_dealloc_pd)
DESTRUCTOR(mr, ibv_dereg_mr)
DESTRUCTOR(channel, ibv_destroy_comp_channel)

void caller_run(void (*function)(void))
{
	if (!setjmp(stopped))
		function();
}

void caller_stop(void)
{
	longjmp(stopped, 1);
}

void *caller_alloc(size_t size)
{
	return calloc(1, size);
}

void caller_free(void *memory)
{
	free(memory);
}

u64 caller_now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

void caller_sleep_us(unsigned int us)
{
	usleep(us);
}

int caller_shell(char *command)
{
	/* The provider would slow down each program's start. */
	unsetenv("LD_PRELOAD");
	return system(command);
}

static struct ibv_comp_channel **channel_of(const struct card *card)
{
	return card == &card_a ? &channel_a : &channel_b;
}

static struct ibv_context *open_device(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_device **device = devices;
	struct ibv_context *context;

	CHECK_MADE(devices);
	while (*device && strcmp(ibv_get_device_name(*device), name) != 0)
		device++;
	REQUIRE(*device, "no RDMA device named %s", name);
	context = ibv_open_device(*device);
	CHECK_MADE(context);
	defer(destroy_device, context);
	ibv_free_device_list(devices);
	return context;
}

struct ibv_pd *create_pd(struct card *card)
{
	struct ibv_pd *pd = ibv_alloc_pd(card->context);

	CHECK_MADE(pd);
	defer(destroy_pd, pd);
	return pd;
}

static void check_provider(struct ibv_context *context)
{
	const char *wanted = getenv("LD_PRELOAD");
	Dl_info serving;

	CHECK(dladdr(context->ops.post_send, &serving));
	REQUIRE(!wanted || strstr(serving.dli_fname, wanted), "the provider is %s, not %s",
		serving.dli_fname, wanted);
}

void caller_open_card(struct card *card)
{
	struct ibv_comp_channel *channel;

	card->context = open_device(card->name);
	check_provider(card->context);
	card->pd = create_pd(card);
	style_card(card);
	CHECK_OK(ibv_query_device(card->context, &card->limits));
	card->max_sge = card->limits.max_sge;

	channel = ibv_create_comp_channel(card->context);
	CHECK_MADE(channel);
	defer(destroy_channel, channel);
	*channel_of(card) = channel;
	CHECK_OK(fcntl(channel->fd, F_SETFL, O_NONBLOCK));
	CHECK_OK(fcntl(card->context->async_fd, F_SETFL, O_NONBLOCK));
}

void *provider_function(const char *name)
{
	void *provider = dlopen("libmlx4.so.1", RTLD_NOW);
	void *function;

	CHECK_MADE(provider);
	defer(destroy_library, provider);
	function = dlsym(provider, name);
	CHECK_MADE(function);
	return function;
}

u32 cq_number(struct ibv_cq *cq)
{
	struct mlx4dv_cq inside = {};
	struct mlx4dv_obj object = { .cq = { cq, &inside } };

	CHECK_OK(PROVIDER(mlx4dv_init_obj)(&object, MLX4DV_OBJ_CQ));
	return inside.cqn;
}

static int unmap_memory(void *object)
{
	struct mapping *mapping = object;

	return munmap(mapping->start, mapping->size) ? errno : 0;
}

void *map_memory(size_t size, int extra_flags)
{
	struct mapping *mapping = scratch(sizeof(*mapping));

	mapping->size = size;
	mapping->start = mmap(NULL, size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | extra_flags, -1, 0);
	REQUIRE(mapping->start != MAP_FAILED, "mapping %zu bytes: %s", size,
		strerror(errno));
	defer(unmap_memory, mapping);
	return mapping->start;
}

struct ibv_mr *register_part(struct ibv_pd *pd, struct buffer *buffer,
			     struct layout part, u64 iova, unsigned int access)
{
	struct ibv_mr *mr = ibv_reg_mr_iova2(pd, buffer->bytes + part.offset,
					     part.length, iova, access);

	CHECK_MADE(mr);
	defer(destroy_mr, mr);
	buffer->addr = iova - part.offset;
	buffer->lkey = mr->lkey;
	buffer->rkey = mr->rkey;
	return mr;
}

struct ibv_mr *register_whole(struct ibv_pd *pd, struct buffer *buffer,
			      unsigned int access)
{
	return register_part(pd, buffer, LAYOUT(0, buffer->size),
			     (uintptr_t)buffer->bytes, access);
}

void caller_map_buffer(struct card *card, struct buffer *buffer)
{
	buffer->bytes = map_memory(buffer->size, 0);
	register_whole(card->pd, buffer, FULL_ACCESS);
}

struct ibv_cq *caller_create_cq(struct card *card, int entries, int vector)
{
	return styled_cq(card, (struct ibv_cq_init_attr_ex){
		.cqe = entries,
		.channel = *channel_of(card),
		.comp_vector = vector,
	});
}

struct ibv_srq *caller_create_srq(struct card *card,
				  struct ibv_srq_init_attr *init)
{
	return ibv_create_srq(card->pd, init);
}

struct ibv_qp *caller_create_qp(struct card *card,
				struct ibv_qp_init_attr *init, bool signal_all)
{
	init->sq_sig_all = signal_all;
	return styled_qp(card, init);
}

int caller_moderate_cq(struct ibv_cq *cq, u16 count, u16 period_us)
{
	struct ibv_modify_cq_attr attr = {
		.attr_mask = IBV_CQ_ATTR_MODERATE,
		.moderate = { .cq_count = count, .cq_period = period_us },
	};

	return ibv_modify_cq(cq, &attr);
}

struct ibv_ah_attr caller_path(u8 port, u16 dlid)
{
	return (struct ibv_ah_attr){ .port_num = port, .dlid = dlid };
}

void caller_use_roce(struct ibv_ah_attr *path, union ibv_gid gid)
{
	add_grh(path, gid);
}

void caller_address_work(union any_send_wr *any, const struct end *end,
			 const struct work *work)
{
	const struct buffer *remote = end->peer->buffer;
	struct ibv_send_wr *wr = &any->base;

	if (work->opcode == IBV_WR_SEND_WITH_INV ||
	    work->opcode == IBV_WR_LOCAL_INV)
		wr->invalidate_rkey = work->imm;
	else
		wr->imm_data = htonl(work->imm);
	wr->qp_type.xrc.remote_srqn = end->remote_srqn;

	if (end->ah) {
		wr->wr.ud.ah = end->ah;
		wr->wr.ud.remote_qpn = end->attr.dest_qp_num;
		wr->wr.ud.remote_qkey = end->attr.qkey;
	} else if (work->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
		   work->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr->wr.atomic.remote_addr = remote->addr + work->remote.offset;
		wr->wr.atomic.rkey = remote->rkey;
		wr->wr.atomic.compare_add = work->compare_add;
		wr->wr.atomic.swap = work->swap;
	} else {
		wr->wr.rdma.remote_addr = remote->addr + work->remote.offset;
		wr->wr.rdma.rkey = remote->rkey;
	}
}

static bool take_event(struct card *card, struct event *event)
{
	struct ibv_async_event async = {};
	struct ibv_cq *cq;
	void *unused;

	if (!ibv_get_cq_event(*channel_of(card), &cq, &unused)) {
		ibv_ack_cq_events(cq, 1);
		*event = (struct event){ EVENT_COMPLETION, cq };
		return true;
	}
	if (!ibv_get_async_event(card->context, &async)) {
		ibv_ack_async_event(&async);
		/* The CQ, QP and SRQ pointers share one place. */
		*event = (struct event){ async.event_type, async.element.qp };
		return true;
	}
	return false;
}

bool caller_take_event(struct event *event)
{
	return take_event(&card_a, event) || take_event(&card_b, event);
}
