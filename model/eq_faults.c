/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Faults that strike one EQ: an overflow, and entries that make no sense. */
#include "core.h"

#include <ctype.h>
#include <strings.h>

enum { RESERVED_CQ = 0 };

/* By its number or its job, since each driver numbers them its own way. */
static bool find_eq(CxCard *card, const char *text, uint32_t *eqn,
                    CxError *error)
{
    static const struct {
        const char *name;
        CxEventType type;
    } jobs[] = {
        { "command", CX_EVENT_COMMAND },
        { "async", CX_EVENT_PORT_CHANGE },
        { "completion", CX_EVENT_COMPLETION },
    };
    uint64_t number;

    for (size_t i = 0; i < CX_ARRAY_SIZE(jobs); i++) {
        if (!strcasecmp(text, jobs[i].name)) {
            return cx_eq_of_type(card, jobs[i].type, eqn) ||
                   cx_fail(error, "the card has no %s EQ", jobs[i].name);
        }
    }
    if (!isdigit((unsigned char)*text)) {
        return cx_fail(error, "EQ is command, async, completion or a number, "
                       "not '%s'", text);
    }
    if (!cx_parse_number(text, "EQ", 0, UINT16_MAX, &number, error)) {
        return false;
    }
    *eqn = (uint32_t)number;
    return cx_object_find(card, CX_EQ, *eqn) ||
           cx_fail(error, "the card has no EQ %s", text);
}

/*
 * mlx4 expects the overflow event on the EQ that it concerns, and never maps
 * it.  Nobody attests that a card writes one (U8), so it can be left out.
 */
static bool overflow(CxCard *card, char **args, CxError *error)
{
    bool named = args[0] && strcasecmp(args[0], "silent") != 0;
    char **rest = args + named;
    uint8_t eqe[CX_EQE_BYTES];
    uint32_t eqn = 0;

    if (rest[0] && (rest[1] || strcasecmp(rest[0], "silent") != 0)) {
        return cx_fail(error, "usage: eq-overflow [EQ] [silent]");
    }
    if (!find_eq(card, named ? args[0] : "command", &eqn, error)) {
        return false;
    }
    while (cx_eq_room(card, eqn)) {
        cx_event_completion(card, eqn, RESERVED_CQ);
    }
    cx_event_init(card, eqe, CX_EVENT_EQ_OVERFLOW, 0);
    cx_eq_kill(card, eqn, rest[0] ? NULL : eqe);
    return true;
}

const CxComponent cx_eq_faults_component = {
    .faults = (const CxFault[]){
        { "eq-overflow", "[EQ] [silent]", 0, 2, overflow },
        { 0 },
    },
};
