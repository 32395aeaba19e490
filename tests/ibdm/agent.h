/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The test agent: synthetic end ports that answer Device Management, well or
 * badly.  The simulator and ibdm-fabric both serve them.  It shares no code with
 * the library.
 *
 * A line such as "end 3-9 slots=255 step=2" makes or changes end ports.  Its
 * keys are the members of End.
 */
#ifndef AGENT_H
#define AGENT_H

#include <stdbool.h>

#include "mad.h"
#include "util.h"

enum {
    MAX_ENDS = 4096,
    CLASS_DM = 6,
    CAN_MANAGE_DEVICES = 1 << 19,
    STATUS_BUSY = 1,
    STATUS_REDIRECT = 2,
};

enum { BY_LID = 1, BY_GID = 2, BY_QP_ALONE = 4 };
enum { WRONG_TID = 1, WRONG_ATTRIBUTE, WRONG_MODIFIER, WRONG_SOURCE, WRONG_CLASS };

typedef struct End {
    uint32_t up, dm, lid;
    uint32_t node;              /* two ends with one node are its two ports */
    uint32_t subnet, partition; /* simulated: also in this partition */

    /* It lists every step-th slot from first to last, of those it claims. */
    uint32_t slots, first, last, step, change, rom;
    uint32_t real_slots;        /* it refuses the profiles of later ones */
    uint32_t services;          /* as claimed, for each controller */
    uint32_t real_services;     /* it refuses the rest, or with pad sends zeros */
    uint32_t pad, version, io_class, send_size;
    uint32_t diag, slot_diags;  /* a slot's code is diag plus its number */
    uint32_t time, delay;       /* its RespTimeValue; the real time in ms */
    char name[65], service[65], description[65]; /* given in hexadecimal */

    /* It serves only at this QP, and with this Q_Key, P_Key and GRH. */
    uint32_t qp, qkey, pkey, grh;

    /* Faults, for every request or only for an attribute and a slot. */
    uint32_t only, slot;
    uint32_t silent, refuse, twice, stray, cut;
    uint32_t drop, busy, late;  /* the next so many; a late one is also false */
    uint32_t redirect, to;      /* BY_* bits, and the end that serves instead */
} End;

typedef struct Reply {
    uint8_t mad[IB_MAD_BYTES];
    uint32_t bytes, delay_ms;
    uint16_t from_lid;
} Reply;

/* A member of a structure, by the name that a line gives it. */
typedef struct Key {
    const char *name;
    size_t offset;
    bool is_text;
} Key;

#define KEY(type, member)                                                      \
    { #member, offsetof(type, member), sizeof(((type *)0)->member) != 4 }

extern End ends[MAX_ENDS];
extern unsigned end_count;

/* These end the program on a mistake.  @keys ends with zeros. */
void assign(void *object, const Key *keys, const char *assignments);
/* False if the line is not about ends. */
bool configure_ends(const char *line);

/* Takes one from the count, if there is one. */
bool use_up(uint32_t *count);

uint64_t end_node_guid(const End *end);
uint64_t end_port_guid(const End *end);
/* Returns the number of replies. */
unsigned end_answer(End *end, const IbPacket *request, Reply replies[2]);

#endif
