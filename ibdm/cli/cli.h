/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The parts of the ibdm command, which uses only the library's public calls. */
#ifndef IBDM_CLI_H
#define IBDM_CLI_H

#include <stdio.h>

#include "ibdm.h"

#define FOR_EACH(each, first) \
	for (__typeof__(&*(first)) each = (first); each; each = each->next)

/* selection.c: what the GUIDs and GIDs on the command line pick out. */
struct identifier {
	bool is_gid;
	uint8_t gid[16];
	uint64_t guid;
};

/* With no identifier, everything is selected. */
struct selection {
	struct identifier *identifiers;
	size_t count;
};

bool parse_identifier(const char *text, struct identifier *identifier);
/* A NULL @path or @controller stands for any of the unit's. */
bool selects(const struct selection *selection, const struct ibdm_unit *unit,
	     const struct ibdm_path *path, const struct ibdm_controller *controller);

/* quote.c: text from outside, in double quotes. */
void quote_for_terminal(FILE *out, const char *text);
void quote_for_json(FILE *out, const char *text);

/* text.c */
void print_gid(FILE *out, const uint8_t gid[16]);
const char *change_name(enum ibdm_change change);
void print_tree(FILE *out, struct ibdm *dm, const struct selection *selection);
void print_event(FILE *out, const struct ibdm_event *event);

/* json.c */
void print_json(FILE *out, struct ibdm *dm, const struct selection *selection,
		enum ibdm_error error, bool complete);
void print_json_event(FILE *out, const struct ibdm_event *event);

/* srp.c: returns the number of lines. */
size_t print_srp(FILE *out, FILE *warnings, struct ibdm *dm,
		 const struct selection *selection);

#endif
