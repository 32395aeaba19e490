/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* hermonctl status */
#include <string.h>

#include "hermonctl.h"

/* sysfs puts a state's number before its name. */
static struct word port_state(const struct card *card, int port)
{
	struct word state = port_attribute(card, port, "state");
	const char *name = strchr(state.text, ' ');

	return name ? printable(name + 1) : state;
}

static void show_device(const struct card *card)
{
	struct word device = card_device(card);

	if (is(device, ""))
		return;

	printf("    %s: firmware %s, board %s\n", device.text,
	       read_word("/sys/class/infiniband/%s/fw_ver", device.text).text,
	       read_word("/sys/class/infiniband/%s/board_id", device.text).text);
	for (int port = 1; port <= MAX_PORTS; port++) {
		struct word layer = port_attribute(card, port, "link_layer");
		struct word interface = port_interface(card, port);

		if (!is(layer, ""))
			printf("    port %d: %s, %s%s%s\n", port, layer.text,
			       port_state(card, port).text, is(interface, "") ? "" : ", ",
			       interface.text);
	}
}

enum status command_status(const struct request *request)
{
	struct list at_boot;

	read_boot_list(&at_boot);
	if (!request->count)
		puts("There is no ConnectX, ConnectX-2 or ConnectX-3 card.");

	for (size_t i = 0; i < request->count; i++) {
		const struct card *card = &request->cards[i];
		struct word driver = card_driver(card), obstacle = card_obstacle(card, HERMON);

		printf("%s  %s  %s\n", card->address.text, card->model,
		       is(driver, "") ? "no driver" : driver.text);
		if (!is(obstacle, ""))
			printf("    %s\n", obstacle.text);
		if (list_has(&at_boot, card->address))
			puts("    at boot: " HERMON);
		else if (is(driver, HERMON))
			puts("    at boot: " MLX4);
		show_device(card);
		show_users(stdout, "    in use: ", card);
	}
	return STATUS_OK;
}
