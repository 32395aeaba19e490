/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* For small verbs programs that end at their first failure. */
#ifndef DEVICE_H
#define DEVICE_H

#include <err.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>

#define PORT	1

#define NEED(call) ({					\
	typeof(call) result_ = (call);			\
	if (!result_)					\
		err(EXIT_FAILURE, "%s", #call);		\
	result_;					\
})

static inline struct ibv_context *open_device(const char *name)
{
	for (struct ibv_device **list = NEED(ibv_get_device_list(NULL)); *list; list++)
		if (!strcmp(ibv_get_device_name(*list), name))
			return NEED(ibv_open_device(*list));
	errx(EXIT_FAILURE, "there is no device %s", name);
}

#endif
