/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Carries the ports' types across a move, since each driver has its own settings for them. */
#include <stdlib.h>

#include "hermonctl.h"

struct port_types read_port_types(const struct card *card)
{
	struct port_types types;

	for (int port = 1; port <= MAX_PORTS; port++)
		types.layers[port - 1] = port_attribute(card, port, "link_layer");
	return types;
}

static bool differs(const struct card *card, int port, struct word was)
{
	struct word now;

	if (is(was, ""))
		return false;

	await_udev();
	now = port_attribute(card, port, "link_layer");
	return !is(now, "") && !is(now, was.text);
}

static void set_type(const struct card *card, int port, struct word layer)
{
	char handle[sizeof(struct word) + 32], *unused;

	snprintf(handle, sizeof(handle), "pci/%s/%d", card->address.text, port);
	run(&unused, "devlink", "port", "set", handle, "type",
	    is(layer, "Ethernet") ? "eth" : "ib");
	free(unused);
}

bool restore_port_types(const struct card *card, const struct port_types *types)
{
	/* A card may refuse one port's change until the other has changed. */
	static const int order[] = { 2, 1, 2 };
	bool changed = false;

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		struct word was = types->layers[order[i] - 1];

		if (differs(card, order[i], was)) {
			set_type(card, order[i], was);
			changed = true;
		}
	}
	for (int port = 1; changed && port <= MAX_PORTS; port++)
		if (differs(card, port, types->layers[port - 1]))
			warnx("%s: port %d could not be made %s again; the kernel log says why",
			      card->address.text, port, types->layers[port - 1].text);
	return changed;
}
