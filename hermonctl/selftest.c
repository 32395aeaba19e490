/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* hermonctl selftest: opens each card, and readies each of its ports for loopback.c. */
#include <errno.h>
#include <infiniband/verbs.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hermonctl.h"

/* A real card's Ethernet link takes two seconds. */
enum { LINK_WAIT_MS = 3000, LINK_POLL_MS = 100 };

static const char *const verdict_names[] = {
	[SKIPPED] = "skipped",
	[PASSED] = "passed",
	[FAILED] = "FAILED",
};

static enum verdict worse(enum verdict a, enum verdict b)
{
	return a > b ? a : b;
}

static enum verdict conclude(FILE *out, enum verdict verdict, const char *why)
{
	fprintf(out, ": %s%s%s\n", verdict_names[verdict], *why ? ": " : "", why);
	fflush(out);
	return verdict;
}

static bool is_down(struct word interface)
{
	struct word flags = read_word("/sys/class/net/%s/flags", interface.text);

	return !is(flags, "") && !(strtoul(flags.text, NULL, 0) & IFF_UP);
}

static bool set_interface(struct word interface, const char *state)
{
	return !run(NULL, "ip", "link", "set", "dev", interface.text, state);
}

static bool is_active(const struct card *card, int port)
{
	return strstr(port_attribute(card, port, "state").text, "ACTIVE");
}

/* An Ethernet port is closed while its interface is down, as it is just after a switch. */
static enum verdict test_closed_port(const struct card *card, struct ibv_context *context,
				     int port, struct word *why)
{
	struct word interface = port_interface(card, port);
	enum verdict verdict = SKIPPED;

	defer_signals(true);
	if (!geteuid() && set_interface(interface, "up")) {
		for (int ms = 0; ms < LINK_WAIT_MS && !is_active(card, port); ms += LINK_POLL_MS)
			usleep(LINK_POLL_MS * 1000);
		verdict = loop_back(context, port, why);
		set_interface(interface, "down");
	} else {
		*why = printable("its interface is down, and could not be brought up");
	}
	defer_signals(false);
	return verdict;
}

static enum verdict test_port(FILE *out, const struct card *card, struct ibv_context *context,
			      int port)
{
	struct word layer = port_attribute(card, port, "link_layer"), why = {};
	enum verdict verdict;

	if (is(layer, ""))
		return SKIPPED;

	if (is(layer, "Ethernet") && is_down(port_interface(card, port)))
		verdict = test_closed_port(card, context, port, &why);
	else
		verdict = loop_back(context, port, &why);
	fprintf(out, "%s under %s, port %d, %s", card->address.text, card_driver(card).text, port,
		layer.text);
	return conclude(out, verdict, why.text);
}

static struct ibv_context *open_device(struct word name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;
	int error = ENODEV;

	for (size_t i = 0; devices && devices[i]; i++) {
		if (is(name, ibv_get_device_name(devices[i]))) {
			context = ibv_open_device(devices[i]);
			error = errno;
		}
	}
	if (devices)
		ibv_free_device_list(devices);
	errno = error;
	return context;
}

static enum verdict explain_unopened(FILE *out, const struct card *card, int error)
{
	struct word why;

	fputs(card->address.text, out);
	if (is(card_driver(card), ""))
		return conclude(out, SKIPPED, "no driver holds it");
	if (is(card_device(card), ""))
		return conclude(out, SKIPPED, "it has no RDMA device");
	if (error == ENODEV)
		return conclude(out, SKIPPED, "libibverbs does not list it: it needs "
					      "ib_uverbs and ibverbs-providers");

	snprintf(why.text, sizeof(why.text), "cannot open it: %s", strerror(error));
	return conclude(out, error == EACCES || error == EPERM ? SKIPPED : FAILED, why.text);
}

enum verdict test_card(FILE *out, const struct card *card)
{
	enum verdict verdict = SKIPPED;
	struct ibv_context *context;

	await_udev();
	context = open_device(card_device(card));
	if (!context)
		return explain_unopened(out, card, errno);

	for (int port = 1; port <= MAX_PORTS; port++)
		verdict = worse(verdict, test_port(out, card, context, port));
	ibv_close_device(context);
	return verdict;
}

enum status command_selftest(const struct request *request)
{
	enum verdict verdict = SKIPPED;

	for (size_t i = 0; i < request->count; i++)
		verdict = worse(verdict, test_card(stdout, &request->cards[i]));
	if (verdict != SKIPPED)
		return verdict == PASSED ? STATUS_OK : STATUS_FAILED;

	warnx(request->count ? "no port can be used" : "there is no card to test");
	return STATUS_NO_PORT;
}
