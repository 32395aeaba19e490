/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What each error is called, and what to do about it. */
#include <stddef.h>

#include "ibdm.h"

static const struct wording {
	const char *name, *text;
} wordings[] = {
	[IBDM_OK] = { "ok", "no error" },
	[IBDM_INVALID] = { "invalid", "an argument or the call is not valid" },
	[IBDM_NO_MEMORY] = { "no-memory", "out of memory" },
	[IBDM_SYSTEM] = { "system",
		"the kernel refused a request; see its log, and that ib_uverbs is loaded" },
	[IBDM_NOT_FOUND] = { "not-found", "no such controller" },
	[IBDM_NO_PORT] = { "no-port",
		"no InfiniBand port; load the card's driver, and see with ibstat that a port's "
		"link layer is InfiniBand" },
	[IBDM_PORT_DOWN] = { "port-down",
		"the port is down; check its cable and the far end" },
	[IBDM_PORT_LOST] = { "port-lost",
		"the port went away while in use; see the kernel's log" },
	[IBDM_NO_UMAD] = { "no-umad",
		"the port has no device in /dev/infiniband; run 'modprobe ib_umad'" },
	[IBDM_NO_PERMISSION] = { "no-permission",
		"permission denied; run as root, or get access to /dev/infiniband/umad*" },
	[IBDM_NO_MANAGER] = { "no-manager",
		"no subnet manager has made the port active; start one, such as opensm" },
	[IBDM_SA_SILENT] = { "sa-silent",
		"the subnet manager does not answer; check it with sminfo, or start one, "
		"such as opensm" },
	[IBDM_SA_REFUSED] = { "sa-refused",
		"the subnet manager refused a query or garbled its answer; see its log" },
	[IBDM_NO_NOTICES] = { "no-notices",
		"changes show only at a rescan; run as root with ib_uverbs loaded, and see "
		"the subnet manager's log" },
	[IBDM_NO_ANSWER] = { "no-answer", "no answer" },
	[IBDM_BUSY] = { "busy", "it stayed busy" },
	[IBDM_REFUSED] = { "refused", "it refused a request" },
	[IBDM_MALFORMED] = { "malformed", "an answer was short, or lacked what it promised" },
	[IBDM_BAD_REDIRECT] = { "bad-redirect",
		"it redirects in a loop, or to where this port cannot send" },
};

static struct wording wording_of(enum ibdm_error error)
{
	if ((size_t)error < sizeof(wordings) / sizeof(wordings[0]) && wordings[error].name)
		return wordings[error];
	return (struct wording){ "unknown", "unknown error" };
}

const char *ibdm_error_name(enum ibdm_error error)
{
	return wording_of(error).name;
}

const char *ibdm_error_text(enum ibdm_error error)
{
	return wording_of(error).text;
}
