/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Preloaded, this lets ibsrpdm get past a silent unit.  It gives up a request
 * after 5 s, just before the kernel does, and then takes the kernel's report for
 * the failure of a later request.  Here that report never comes.
 */
#include <dlfcn.h>
#include <infiniband/umad.h>

enum { HOUR_MS = 3600000 };

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms,
	      int retries)
{
	static __typeof__(umad_send) *real_send;

	if (!real_send)
		real_send = dlsym(RTLD_NEXT, "umad_send");
	return real_send(portid, agentid, umad, length, HOUR_MS, retries);
}
