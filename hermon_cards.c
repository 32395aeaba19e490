// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Which cards
 *
 * mlx4 takes every card that is free. The "cards" parameter lets the two drivers
 * share a host: loaded first, this one takes those that are listed and leaves
 * mlx4 the rest. Changing the list neither binds nor unbinds anything.
 */

#include <linux/moduleparam.h>

#include "hermon_function.h"

#define HERMON_MAX_LISTED_CARDS 32

struct hermon_card_list {
	u32 domains[HERMON_MAX_LISTED_CARDS];
	u16 ids[HERMON_MAX_LISTED_CARDS];
	u8 count;
	bool all;
};

/* Under the module's parameter lock */
static struct hermon_card_list hermon_cards = { .all = true };

static int hermon_cards_add(struct hermon_card_list *list, const char *address)
{
	u32 domain = 0, bus, slot, function;
	char junk;

	if (strchr(address, ':') == strrchr(address, ':')) {
		if (sscanf(address, "%x:%x.%x%c", &bus, &slot, &function, &junk) != 3)
			return -EINVAL;
	} else if (sscanf(address, "%x:%x:%x.%x%c", &domain, &bus, &slot, &function, &junk) != 4) {
		return -EINVAL;
	}
	if (bus > U8_MAX || slot != PCI_SLOT(slot << 3) || function != PCI_FUNC(function))
		return -EINVAL;
	if (list->count == HERMON_MAX_LISTED_CARDS)
		return -ENOSPC;

	list->domains[list->count] = domain;
	list->ids[list->count++] = PCI_DEVID(bus, PCI_DEVFN(slot, function));
	return 0;
}

static int hermon_cards_parse(const char *value, const struct kernel_param *param)
{
	/* Built into a kernel, this runs before there is an allocator. */
	static char text[HERMON_MAX_LISTED_CARDS * sizeof("00000000:00:00.0, ")];
	struct hermon_card_list list = {};
	char *rest;
	int err = 0;

	if (strscpy(text, value) < 0)
		return -ENOSPC;

	rest = strim(text);
	list.all = !strcasecmp(rest, "all");
	if (list.all || !strcasecmp(rest, "none"))
		rest = NULL;
	while (rest && !err)
		err = hermon_cards_add(&list, strim(strsep(&rest, ",")));
	if (!err)
		hermon_cards = list;
	return err;
}

static int hermon_cards_show(char *text, const struct kernel_param *param)
{
	const struct hermon_card_list *list = &hermon_cards;
	int at = 0;

	if (!list->count)
		return sysfs_emit(text, "%s\n", list->all ? "all" : "none");

	for (int i = 0; i < list->count; i++)
		at += sysfs_emit_at(text, at, "%04x:%02x:%02x.%x%c", list->domains[i],
				    PCI_BUS_NUM(list->ids[i]), PCI_SLOT(list->ids[i]),
				    PCI_FUNC(list->ids[i]), i + 1 < list->count ? ',' : '\n');
	return at;
}

static const struct kernel_param_ops hermon_cards_ops = {
	.set = hermon_cards_parse,
	.get = hermon_cards_show,
};

module_param_cb(cards, &hermon_cards_ops, NULL, 0644);
MODULE_PARM_DESC(cards, "The cards to take: all (default), none, or PCI addresses with commas");

bool hermon_cards_include(struct pci_dev *pdev)
{
	bool listed;

	kernel_param_lock(THIS_MODULE);
	listed = hermon_cards.all;
	for (int i = 0; i < hermon_cards.count; i++)
		listed |= hermon_cards.domains[i] == pci_domain_nr(pdev->bus) &&
			  hermon_cards.ids[i] == pci_dev_id(pdev);
	kernel_param_unlock(THIS_MODULE);
	return listed;
}
