/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What firmware reports unasked: fatal errors, warnings and requests. */
#include "core.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    ERROR_KIND = CX_BYTE(0x00),
    ERROR_DETAIL = CX_BYTE(0x03),

    WARNING_CELSIUS = CX_BE16(0x04),
    WARNING_THRESHOLD = CX_BE16(0x06),
    THRESHOLD_CELSIUS = 105,

    /* GET_OP_REQ */
    REQUEST_BYTES = 0x100,
    REQUEST_FETCH = 0,
    REQUEST_ACKNOWLEDGE = 1,
    REQUEST_MODIFIER = CX_BE32(0x08),
    REQUEST_TOKEN = CX_BE16(0x14),
    REQUEST_TYPE = CX_FIELD(0x18, 11, 0),
    REQUEST_MEMBERS = CX_BE32(0x24), /* of a multicast entry at 0x20 */
    REQUEST_ADD_TO_GROUP = 0x26,

    CQ_OVERRUN = 1,
};

typedef struct CxHealth {
    uint8_t error_buffer[CX_ERROR_BUFFER_WORDS * 4];
    uint32_t open_requests;
} CxHealth;

uint32_t cx_error_buffer_read(const CxCard *card, unsigned word)
{
    return cx_get(card->health->error_buffer, CX_BE32(4 * word));
}

/* No event tells of it, commands hang, and DMA goes on (C38). */
static bool inject_catastrophe(CxCard *card, char **args, CxError *error)
{
    static const char *const kinds[] = {
        [0] = "internal", [3] = "bus", [4] = "ddr", [5] = "parity",
    };
    uint8_t *buffer = card->health->error_buffer;

    for (size_t kind = 0; kind < CX_ARRAY_SIZE(kinds); kind++) {
        if (kinds[kind] && (!args[0] || !strcasecmp(args[0], kinds[kind]))) {
            cx_junk(card, buffer, sizeof(card->health->error_buffer));
            cx_put(buffer, ERROR_KIND, kind);
            cx_put(buffer, ERROR_DETAIL, 1 + cx_random(card, UINT8_MAX));
            cx_hcr_hang(card);
            return true;
        }
    }
    return cx_fail(error, "the kind is internal, bus, ddr or parity, not '%s'",
                   args[0]);
}

void cx_health_note_event(CxCard *card, const uint8_t *eqe)
{
    if (cx_get(eqe, CX_EQE_TYPE) == CX_EVENT_OP_REQUEST) {
        card->health->open_requests++;
    }
}

static bool raise_injected(CxCard *card, const uint8_t *eqe, CxError *error)
{
    if (card->phase != CX_PHASE_OPEN) {
        return cx_fail(error, "an event needs a card that a driver has opened");
    }
    cx_health_note_event(card, eqe);
    cx_event_inject(card, eqe);
    return true;
}

static bool inject_event(CxCard *card, char **args, CxError *error)
{
    uint8_t eqe[CX_EQE_BYTES];
    uint64_t type, subtype, number;

    if (!cx_parse_number(args[0], "TYPE", 0, UINT8_MAX, &type, error) ||
        !cx_parse_number(args[1], "SUBTYPE", 0, UINT8_MAX, &subtype, error) ||
        !cx_parse_number(args[2], "NUMBER", 0, cx_field_max(CX_EQE_NUMBER),
                         &number, error)) {
        return false;
    }
    cx_event_init(card, eqe, type, subtype);
    if (type == CX_EVENT_COMMAND || type == CX_EVENT_WARNING ||
        type == CX_EVENT_PORT_MANAGEMENT) {
        /* These define more than the fault can give. */
        memset(eqe + CX_EQE_DATA_AT, 0, CX_EQE_BYTES - CX_EQE_DATA_AT);
    }
    cx_put(eqe, type == CX_EVENT_PORT_CHANGE ? CX_EQE_CHANGED_PORT
                                             : CX_EQE_NUMBER, number);
    if (type == CX_EVENT_CQ_ERROR) {
        cx_put(eqe, CX_EQE_SUBTYPE, 0);
        cx_put(eqe, CX_EQE_CQ_SYNDROME, subtype ? subtype : CQ_OVERRUN);
    }
    return raise_injected(card, eqe, error);
}

static bool inject_temperature(CxCard *card, char **args, CxError *error)
{
    uint8_t eqe[CX_EQE_BYTES];
    uint64_t celsius = THRESHOLD_CELSIUS + 5;

    if (args[0] &&
        !cx_parse_number(args[0], "CELSIUS", 0, UINT16_MAX, &celsius, error)) {
        return false;
    }
    cx_event_init(card, eqe, CX_EVENT_WARNING, 0);
    cx_put(eqe, WARNING_CELSIUS, celsius);
    cx_put(eqe, WARNING_THRESHOLD, THRESHOLD_CELSIUS);
    return raise_injected(card, eqe, error);
}

static bool inject_request(CxCard *card, char **args, CxError *error)
{
    uint8_t eqe[CX_EQE_BYTES];

    (void)args;
    cx_event_init(card, eqe, CX_EVENT_OP_REQUEST, 0);
    return raise_injected(card, eqe, error);
}

/* The request is always to add no QP to a group, which any driver can do. */
static CxStatus get_op_req(CxCard *card, CxCmd *cmd)
{
    if (!card->health->open_requests) {
        return cx_refuse(card, CX_BAD_SYSTEM_STATE, "C37",
                         "the firmware has asked for nothing");
    }
    if (cmd->op_mod == REQUEST_ACKNOWLEDGE) {
        card->health->open_requests--;
        card->counters.op_requests_acknowledged++;
        cmd->out_bytes = 0;
    } else {
        cx_junk(card, cmd->out, REQUEST_BYTES);
        cx_put(cmd->out, REQUEST_MODIFIER, 0);
        cx_put(cmd->out, REQUEST_MEMBERS, 0);
        cx_put(cmd->out, REQUEST_TOKEN,
               card->counters.op_requests_acknowledged + 1);
        cx_put(cmd->out, REQUEST_TYPE, REQUEST_ADD_TO_GROUP);
    }
    return CX_OK;
}

static void health_create(CxCard *card)
{
    card->health = cx_alloc(sizeof(*card->health));
}

static void health_reset(CxCard *card)
{
    memset(card->health, 0, sizeof(*card->health));
}

static void health_destroy(CxCard *card)
{
    free(card->health);
}

const CxComponent cx_health_component = {
    .create = health_create,
    .reset = health_reset,
    .destroy = health_destroy,
    .commands = (const CxCommand[]){
        { 0x59, "GET_OP_REQ", get_op_req, CX_PHASE_OPEN,
          .out_bytes = REQUEST_BYTES,
          .op_mods = CX_OP_MOD(REQUEST_FETCH) |
                     CX_OP_MOD(REQUEST_ACKNOWLEDGE) },
        { 0 },
    },
    .faults = (const CxFault[]){
        { "catastrophic", "[internal|bus|ddr|parity]", 0, 1,
          inject_catastrophe },
        { "event", "TYPE SUBTYPE NUMBER", 3, 3, inject_event },
        { "temperature", "[CELSIUS]", 0, 1, inject_temperature },
        { "op-request", "", 0, 0, inject_request },
        { 0 },
    },
};
