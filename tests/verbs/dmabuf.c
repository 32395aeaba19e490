// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Regions in a dma-buf, which udmabuf makes of ordinary memory. */
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "user.h"

#define PAGE	4096
#define BYTES	(16 * PAGE)
#define IOVA	0x7654321000

DESTRUCTOR(mr, ibv_dereg_mr)

static int close_file(void *fd)
{
	return close(*(int *)fd) ? errno : 0;
}

static int own_file(int fd)
{
	int *kept = scratch(sizeof(*kept));

	REQUIRE(fd >= 0, "no file: %s", strerror(errno));
	*kept = fd;
	defer(close_file, kept);
	return fd;
}

int create_dmabuf(size_t size, void **memory)
{
	struct udmabuf_create request = {
		.memfd = own_file(memfd_create("dmabuf", MFD_ALLOW_SEALING)),
		.size = size,
	};

	CHECK_OK(ftruncate(request.memfd, size));
	CHECK_OK(fcntl(request.memfd, F_ADD_SEALS, F_SEAL_SHRINK));
	*memory = map_memory(size, 0);
	CHECK(mmap(*memory, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, request.memfd,
		   0) == *memory);
	return own_file(ioctl(own_file(open("/dev/udmabuf", O_RDWR)), UDMABUF_CREATE, &request));
}

/* Gives @end a buffer of which @part is registered. The region alone keeps the dma-buf. */
static void give_dmabuf(struct end *end, struct layout part, int access)
{
	u64 iova = IOVA + part.offset % PAGE;
	struct ibv_mr *mr;
	void *memory;
	int fd = create_dmabuf(BYTES, &memory);

	end->buffer = shadow_memory(memory, BYTES);
	mr = ibv_reg_dmabuf_mr(end->card->pd, part.offset, part.length, iova, fd, access);
	CHECK_MADE(mr);
	defer(destroy_mr, mr);
	CHECK_EQ(dup2(STDERR_FILENO, fd), fd);

	end->buffer->addr = iova - part.offset;
	end->buffer->lkey = mr->lkey;
	end->buffer->rkey = mr->rkey;
}

static void both_ends(void)
{
	const struct layout parts[] = { { 0, BYTES }, { 3 * PAGE + 5, 9 * PAGE }, { BYTES - 1, 1 } };
	struct end *near = PAIR();

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		note("part %zu", i);
		give_dmabuf(near, parts[i], FULL_ACCESS);
		give_dmabuf(near->peer, parts[i], FULL_ACCESS);
		transfer(near, WORK(SEND, .local = parts[i], .remote = parts[i]));
		transfer(near, WORK(RDMA_WRITE, .local = parts[i], .remote = parts[i]));
		transfer(near, WORK(RDMA_READ, .local = parts[i], .remote = parts[i]));
	}
}

static void bounds_and_rights_hold(void)
{
	struct end *near = PAIR();

	give_dmabuf(near->peer, LAYOUT(PAGE + 8, 100), FULL_ACCESS);
	expect_denied(near, WORK(RDMA_WRITE, .local.length = 101, .remote.offset = PAGE + 8));
	reconnect(near);
	give_dmabuf(near->peer, LAYOUT(0, BYTES), IBV_ACCESS_REMOTE_READ);
	transfer(near, WORK(RDMA_READ, .local.length = 8));
	expect_denied(near, WORK(RDMA_WRITE, .local.length = 8));
}

static void bad_requests(void)
{
	struct ibv_pd *pd = card_a.pd;
	void *memory;
	int fd = create_dmabuf(BYTES, &memory);

	CHECK_REFUSED(ibv_reg_dmabuf_mr(pd, 0, PAGE, 0, -1, 0), EBADF);
	CHECK_REFUSED(ibv_reg_dmabuf_mr(pd, 0, PAGE, 0, STDERR_FILENO, 0), EINVAL);
	CHECK_REFUSED(ibv_reg_dmabuf_mr(pd, 0, 0, 0, fd, 0), EINVAL);
	CHECK_REFUSED(ibv_reg_dmabuf_mr(pd, PAGE, BYTES, 0, fd, 0), EINVAL);
	CHECK_REFUSED(ibv_reg_dmabuf_mr(pd, 0, PAGE, 1, fd, 0), EINVAL);
	CHECK_REFUSED(ibv_reg_dmabuf_mr(pd, 0, BYTES, -(u64)PAGE, fd, 0), EINVAL);
	CHECK_REFUSED(ibv_reg_dmabuf_mr(pd, 0, PAGE, 0, fd, IBV_ACCESS_REMOTE_WRITE), EINVAL);
}

const struct test_case dmabuf_cases[] = {
	CASE(both_ends),
	CASE(bounds_and_rights_hold),
	CASE(bad_requests),
	{}
};
