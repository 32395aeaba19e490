/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Lists the controllers, probes the first again, and then follows the fabric from
 * an event loop until standard input ends.
 *
 *	cc example.c $(pkg-config --cflags --libs libibdm)
 */
#include <ibdm.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

static void list(struct ibdm *dm)
{
	const struct ibdm_controller *each;
	uint64_t first = 0;

	for (const struct ibdm_unit *unit = ibdm_units(dm); unit; unit = unit->next) {
		for (each = unit->controllers; each; each = each->next) {
			printf("found %016" PRIx64 "\n", each->guid);
			first = first ? first : each->guid;
		}
	}
	if (first)
		printf("probed again: %s\n", ibdm_error_name(ibdm_reprobe(dm, first)));
}

static void take_event(const struct ibdm_event *event, void *context)
{
	if (event->controller && event->change != IBDM_CHANGED)
		fprintf(context, "%s %016" PRIx64 "\n",
			event->change == IBDM_ADDED ? "found" : "lost",
			event->controller->guid);
}

static enum ibdm_error follow(struct ibdm *dm)
{
	struct pollfd files[] = { { ibdm_fd(dm), POLLIN, 0 }, { 0, POLLIN, 0 } };
	enum ibdm_error error = ibdm_watch(dm, take_event, stdout);

	while (!error && !fflush(stdout) && poll(files, 2, -1) > 0 && !files[1].revents)
		error = ibdm_dispatch(dm, 0);
	return error;
}

int main(void)
{
	struct ibdm *dm = ibdm_new();
	enum ibdm_error error = dm ? ibdm_scan(dm) : IBDM_NO_MEMORY;

	if (!error) {
		list(dm);
		error = follow(dm);
	}
	if (error)
		fprintf(stderr, "%s\n", ibdm_error_text(error));
	ibdm_free(dm);
	return error != IBDM_OK;
}
