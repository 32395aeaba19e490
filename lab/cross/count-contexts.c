/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Prints how many contexts a device gives, each with its pages mapped. It needs no libibverbs. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx4-abi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { DOORBELL_PAGE, BLUEFLAME_PAGE };

static bool make_context(int fd)
{
	uint32_t answer[(sizeof(struct ib_uverbs_get_context_resp) +
			 sizeof(struct mlx4_ib_alloc_ucontext_resp)) / sizeof(uint32_t)];
	const struct {
		struct ib_uverbs_cmd_hdr header;
		uint64_t answer;
	} request = {
		{ IB_USER_VERBS_CMD_GET_CONTEXT, sizeof(request) / sizeof(uint32_t),
		  sizeof(answer) / sizeof(uint32_t) },
		(uintptr_t)answer,
	};

	if (write(fd, &request, sizeof(request)) > 0)
		return true;
	if (errno != ENOMEM)
		err(1, "cannot make a context");
	return false;
}

int main(int argc, char **argv)
{
	long page_bytes = sysconf(_SC_PAGESIZE);
	int count = 0;

	if (argc != 2)
		errx(2, "usage: count-contexts /dev/infiniband/uverbsN");

	for (;; count++) {
		int fd = open(argv[1], O_RDWR);

		if (fd < 0)
			err(1, "cannot open %s", argv[1]);
		if (!make_context(fd))
			break;
		for (int page = DOORBELL_PAGE; page <= BLUEFLAME_PAGE; page++)
			if (mmap(NULL, page_bytes, PROT_WRITE, MAP_SHARED, fd, page * page_bytes) ==
			    MAP_FAILED)
				err(1, "cannot map page %d", page);
	}
	printf("%d\n", count);
	return 0;
}
