/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finds the cards, and says what sysfs knows of each. */
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "hermonctl.h"

static const struct {
	const char *id;
	const char *model;
	bool is_virtual;
} models[] = {
	{ "0x6340", "ConnectX", false },       { "0x634a", "ConnectX", false },
	{ "0x6354", "ConnectX", false },       { "0x6368", "ConnectX EN", false },
	{ "0x6372", "ConnectX EN", false },    { "0x6732", "ConnectX or -2", false },
	{ "0x673c", "ConnectX or -2", false }, { "0x6746", "ConnectX-2", false },
	{ "0x6750", "ConnectX EN", false },    { "0x675a", "ConnectX EN", false },
	{ "0x6764", "ConnectX EN", false },    { "0x676e", "ConnectX-2 EN", false },
	{ "0x1003", "ConnectX-3", false },     { "0x1007", "ConnectX-3 Pro", false },
	{ "0x1002", "ConnectX-2 VF", true },   { "0x1004", "ConnectX-3 VF", true },
};

/* As lspci, sysfs or devlink print one. */
bool parse_address(const char *text, struct word *address)
{
	static const char pattern[] =
		"^[[:space:]]*(pci/)?(0x)?(([0-9a-f]{1,8}):)?([0-9a-f]{1,2}):([01]?[0-9a-f])"
		"\\.([0-7])[[:space:]]*$";
	enum { DOMAIN = 4, BUS, SLOT, FUNCTION, GROUPS };
	unsigned long numbers[GROUPS] = {};
	regmatch_t groups[GROUPS];
	regex_t regex;
	bool matches;

	if (regcomp(&regex, pattern, REG_EXTENDED | REG_ICASE))
		errx(STATUS_FAILED, "out of memory");
	matches = !regexec(&regex, text, GROUPS, groups, 0);
	regfree(&regex);
	if (!matches)
		return false;

	for (int i = DOMAIN; i < GROUPS; i++)
		if (groups[i].rm_so >= 0)
			numbers[i] = strtoul(text + groups[i].rm_so, NULL, 16);
	snprintf(address->text, sizeof(address->text), "%04lx:%02lx:%02lx.%lx", numbers[DOMAIN],
		 numbers[BUS], numbers[SLOT], numbers[FUNCTION]);
	return true;
}

/* Returns false if there is no card of this family at @address. */
static bool add_card(struct request *request, struct word address)
{
	struct word id = read_word(PCI_DEVICES "%s/device", address.text);

	if (!is(read_word(PCI_DEVICES "%s/vendor", address.text), "0x15b3"))
		return false;
	for (size_t i = 0; i < request->count; i++)
		if (is(request->cards[i].address, address.text))
			return true;

	for (size_t i = 0; i < ARRAY_SIZE(models); i++) {
		if (!is(id, models[i].id))
			continue;

		request->cards = reallocarray(request->cards, request->count + 1,
					      sizeof(*request->cards));
		if (!request->cards)
			errx(STATUS_FAILED, "out of memory");
		request->cards[request->count++] =
			(struct card){ address, models[i].model, models[i].is_virtual };
		return true;
	}
	return false;
}

static void add_all_cards(struct request *request)
{
	glob_t devices = find(PCI_DEVICES "*");

	for (size_t i = 0; i < devices.gl_pathc; i++)
		add_card(request, last_name(devices.gl_pathv[i]));
	globfree(&devices);
}

enum status choose_cards(struct request *request, char **names, int count)
{
	request->named = count;
	if (!count)
		add_all_cards(request);

	for (int i = 0; i < count; i++) {
		struct word address;

		if (!parse_address(names[i], &address)) {
			warnx("\"%s\" is not a PCI address, such as 0000:01:00.0",
			      printable(names[i]).text);
			return STATUS_USAGE;
		}
		if (!add_card(request, address)) {
			warnx("%s: %s", address.text,
			      is(read_word(PCI_DEVICES "%s/vendor", address.text), "") ?
				      "there is no such PCI device" :
				      "not a ConnectX, ConnectX-2 or ConnectX-3");
			return STATUS_USAGE;
		}
	}
	return STATUS_OK;
}

struct word card_driver(const struct card *card)
{
	return link_target(PCI_DEVICES "%s/driver", card->address.text);
}

/* The RDMA device. udev may rename it at any time after it appears. */
struct word card_device(const struct card *card)
{
	glob_t devices = find(PCI_DEVICES "%s/infiniband/*", card->address.text);
	struct word name = last_name(devices.gl_pathc ? devices.gl_pathv[0] : "");

	globfree(&devices);
	return name;
}

struct word port_attribute(const struct card *card, int port, const char *name)
{
	return read_word(PCI_DEVICES "%s/infiniband/%s/ports/%d/%s", card->address.text,
			 card_device(card).text, port, name);
}

/* The port's own, and not one of IPoIB's for a partition. */
struct word port_interface(const struct card *card, int port)
{
	glob_t interfaces = find(PCI_DEVICES "%s/net/*", card->address.text);
	struct word name = {};

	for (size_t i = 0; i < interfaces.gl_pathc; i++) {
		const char *path = interfaces.gl_pathv[i];

		if (strtol(read_word("%s/dev_port", path).text, NULL, 10) == port - 1 &&
		    is(read_word("%s/parent", path), ""))
			name = last_name(path);
	}
	globfree(&interfaces);
	return name;
}

struct word card_obstacle(const struct card *card, const char *to)
{
	const char *address = card->address.text;
	struct word override = read_word(PCI_DEVICES "%s/driver_override", address);
	long functions = strtol(read_word(PCI_DEVICES "%s/sriov_numvfs", address).text, NULL, 10);
	struct word driver = card_driver(card), why = {};

	if (card->is_virtual)
		return printable("a virtual function, which is left to mlx4: hermon has no SR-IOV");
	if (functions)
		return printable("it has virtual functions, so it is left to mlx4: "
				 "hermon has no SR-IOV");

	if (!is(driver, "") && !is(driver, HERMON) && !is(driver, MLX4))
		snprintf(why.text, sizeof(why.text), "it is left to %.40s, which holds it",
			 driver.text);
	else if (!is(override, "") && !is(override, "(null)") && !is(override, to))
		snprintf(why.text, sizeof(why.text), "its driver_override ties it to %.40s",
			 override.text);
	return why;
}
