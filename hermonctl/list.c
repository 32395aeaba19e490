/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Lists of cards, as the module's "cards" parameter has them. */
#include <string.h>

#include "hermonctl.h"

bool list_has(const struct list *list, struct word address)
{
	for (size_t i = 0; i < list->count; i++)
		if (is(list->addresses[i], address.text))
			return true;
	return false;
}

bool list_set(struct list *list, struct word address, bool listed)
{
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++)
		if (!is(list->addresses[i], address.text))
			list->addresses[kept++] = list->addresses[i];
	list->count = kept;

	if (listed && kept == MAX_CARDS) {
		warnx("hermon can be given at most %d cards by address", MAX_CARDS);
		return false;
	}
	if (listed)
		list->addresses[list->count++] = address;
	return true;
}

void list_parse(struct list *list, char *text)
{
	struct word address;

	list->count = 0;
	while (text)
		if (parse_address(strsep(&text, ",\n"), &address))
			list_set(list, address, true);
}

char *list_spell(const struct list *list)
{
	char *text;
	FILE *out = collect(&text);

	for (size_t i = 0; i < list->count; i++)
		fprintf(out, "%s%s", i ? "," : "", list->addresses[i].text);
	if (!list->count)
		fputs("none", out);
	fclose(out);
	return text;
}
