// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* which-provider: prints the library with which libibverbs opens a device. */
#include <dlfcn.h>
#include <err.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
	struct ibv_context *context;
	struct ibv_device **device;
	Dl_info library;

	if (argc != 2)
		errx(2, "usage: which-provider DEVICE");

	device = ibv_get_device_list(NULL);
	while (device && *device && strcmp(ibv_get_device_name(*device), argv[1]) != 0)
		device++;
	if (!device || !*device)
		errx(1, "no provider takes a device named %s", argv[1]);

	context = ibv_open_device(*device);
	if (!context)
		err(1, "opening %s", argv[1]);
	if (!dladdr(context->ops.post_send, &library))
		errx(1, "no library holds the verbs of %s", argv[1]);
	puts(library.dli_fname);
	return ibv_close_device(context);
}
