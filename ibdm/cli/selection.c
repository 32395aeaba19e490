/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#include <arpa/inet.h>
#include <ctype.h>
#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

enum { GUID_DIGITS = 16, GID_DIGITS = 32, LONGEST_TEXT = 64 };

/* Digits in groups of equal width.  A GUID's may lack their leading zeros. */
static bool join_groups(const char *text, size_t total, char digits[GID_DIGITS + 1])
{
	static const char separators[] = ":- ";
	size_t groups = 1, width;

	for (const char *at = text; *at; at++)
		groups += !!strchr(separators, *at);
	if (total % groups || total / groups < 2)
		return false;
	width = total / groups;
	memset(digits, '0', total);
	digits[total] = '\0';
	for (size_t group = 1; group <= groups; group++) {
		size_t length;

		if (!strncasecmp(text, "0x", 2))
			text += 2;
		length = strspn(text, "0123456789abcdefABCDEF");
		if (!length || length > width || !strchr(separators, text[length]))
			return false;
		/* Else a GUID with a digit too many would pass for a GID. */
		if (total == GID_DIGITS && length != width)
			return false;
		memcpy(digits + group * width - length, text, length);
		text += length + 1;
	}
	return true;
}

bool parse_identifier(const char *text, struct identifier *identifier)
{
	char trimmed[LONGEST_TEXT], digits[GID_DIGITS + 1];
	uint64_t halves[2];
	size_t length;

	while (isspace((unsigned char)*text))
		text++;
	length = strlen(text);
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	if (length >= sizeof(trimmed))
		return false;
	memcpy(trimmed, text, length);
	trimmed[length] = '\0';

	*identifier = (struct identifier){ 0 };
	if (join_groups(trimmed, GUID_DIGITS, digits)) {
		identifier->guid = strtoull(digits, NULL, 16);
		return true;
	}
	identifier->is_gid = true;
	if (!join_groups(trimmed, GID_DIGITS, digits))
		return inet_pton(AF_INET6, trimmed, identifier->gid) == 1;
	halves[1] = htobe64(strtoull(digits + GUID_DIGITS, NULL, 16));
	digits[GUID_DIGITS] = '\0';
	halves[0] = htobe64(strtoull(digits, NULL, 16));
	memcpy(identifier->gid, halves, sizeof(halves));
	return true;
}

static bool names_path(const struct identifier *name, const struct ibdm_path *path)
{
	return name->is_gid ? !memcmp(name->gid, path->gid, sizeof(path->gid)) :
			      name->guid == path->guid;
}

static bool names_controller(const struct identifier *name,
			     const struct ibdm_controller *controller)
{
	return !name->is_gid && controller->has_profile && name->guid == controller->guid;
}

bool selects(const struct selection *selection, const struct ibdm_unit *unit,
	     const struct ibdm_path *path, const struct ibdm_controller *controller)
{
	for (size_t i = 0; i < selection->count; i++) {
		const struct identifier *name = &selection->identifiers[i];

		if (!name->is_gid && name->guid == unit->guid)
			return true;
		FOR_EACH(each, unit->paths)
			if ((!path || each == path) && names_path(name, each))
				return true;
		FOR_EACH(each, unit->controllers)
			if ((!controller || each == controller) &&
			    names_controller(name, each))
				return true;
	}
	return !selection->count;
}
