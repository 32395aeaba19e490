// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Which devices the provider takes. A device that it declines goes to the stock
 * provider, but one that it takes and then cannot open is lost. So every doubt
 * is settled here.
 */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "provider.h"

static bool ends_with(const char *text, const char *end)
{
	size_t length = strlen(text), tail = strlen(end);

	return length >= tail && !strcmp(text + length - tail, end);
}

static bool resolves_to(const char *path, const char *end)
{
	char resolved[PATH_MAX];

	return realpath(path, resolved) && ends_with(resolved, end);
}

/*
 * The interface for providers changes between releases that give it the same
 * number. Only the library's file name tells which release it is.
 */
static bool library_fits(void)
{
	Dl_info library;

	return dladdr(verbs_register_driver, &library) &&
	       resolves_to(library.dli_fname, "." PACKAGE_VERSION);
}

/* mlx4 gives the same driver id and ABI version, and devices can be renamed. */
static bool driver_fits(const struct verbs_sysfs_dev *device)
{
	char link[PATH_MAX];

	snprintf(link, sizeof(link), "%s/device/driver", device->ibdev_path);
	return resolves_to(link, "/hermon");
}

static bool match_device(struct verbs_sysfs_dev *device)
{
	return library_fits() && driver_fits(device);
}

static struct verbs_device *alloc_device(struct verbs_sysfs_dev *device)
{
	return calloc(1, sizeof(struct verbs_device));
}

static void free_device(struct verbs_device *device)
{
	free(device);
}

/* Providers that name the driver's id are asked first, and the stock one does. */
static const struct verbs_match_ent driver_ids[] = { VERBS_DRIVER_ID(RDMA_DRIVER_MLX4), {} };

static const struct verbs_device_ops device_ops = {
	.name = "hermon",
	.match_table = driver_ids,
	.match_device = match_device,
	.match_min_abi_version = MLX4_IB_UVERBS_ABI_VERSION,
	.match_max_abi_version = MLX4_IB_UVERBS_ABI_VERSION,
	.alloc_context = hermon_open,
	.alloc_device = alloc_device,
	.uninit_device = free_device,
};
PROVIDER_DRIVER(hermon, device_ops);
