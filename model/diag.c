/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The transports' counters, which QUERY_IF_STAT and DIAG_RPRT read. */
#include <stdlib.h>

#include "fabric.h"

enum {
    STAT_MODE = CX_BE32(0x00), /* 0: the four basic counters */
    STAT_RECEIVED_FRAMES = CX_BE64(0x10),
    STAT_RECEIVED_BYTES = CX_BE64(0x18),
    STAT_SENT_FRAMES = CX_BE64(0x20),
    STAT_SENT_BYTES = CX_BE64(0x28),
    STAT_BYTES = 0x30,
    STAT_SETS = 256,

    REPORT_MODIFIER_TRANSPORT = 2,
    REPORT_BYTES = 0x200,
    DEV_CAP_REPORT_PER_PORT = CX_FLAG(0x9c, 17),
};

#define STAT_RESET 0x80000000u

/* Where DIAG_RPRT shows each event. */
static const CxField event_fields[] = {
    [CX_DIAG_INVALID_REQUEST] = CX_BE32(0x048),
    [CX_DIAG_ACCESS_ERROR] = CX_BE32(0x050),
    [CX_DIAG_RNR_NAK_SENT] = CX_BE32(0x068),
    [CX_DIAG_RNR_NAK_RECEIVED] = CX_BE32(0x06c),
    [CX_DIAG_OUT_OF_SEQUENCE_REQUEST] = CX_BE32(0x100),
    [CX_DIAG_SEQUENCE_NAK_RECEIVED] = CX_BE32(0x104),
    [CX_DIAG_UD_DROPPED] = CX_BE32(0x118),
    [CX_DIAG_DUPLICATE_REQUEST] = CX_BE32(0x130),
    [CX_DIAG_ACK_TIMEOUT] = CX_BE32(0x134),
    [CX_DIAG_CQ_OVERRUN] = CX_BE32(0x1a0),
};

/* And each error completion. */
static const struct {
    uint8_t syndrome;
    bool send;
    CxField field;
} error_fields[] = {
    { 0x01, false, CX_BE32(0x00) }, { 0x01, true, CX_BE32(0x04) }, /* length */
    { 0x02, false, CX_BE32(0x08) }, { 0x02, true, CX_BE32(0x0c) }, /* QP */
    { 0x04, false, CX_BE32(0x18) }, { 0x04, true, CX_BE32(0x1c) }, /* key */
    { 0x05, false, CX_BE32(0x20) }, { 0x05, true, CX_BE32(0x24) }, /* flush */
    { 0x06, true, CX_BE32(0x2c) }, /* window bind */
    { 0x10, true, CX_BE32(0x34) }, /* bad response */
    { 0x12, true, CX_BE32(0x44) }, /* remote invalid request */
    { 0x13, true, CX_BE32(0x4c) }, /* remote access */
    { 0x14, true, CX_BE32(0x54) }, /* remote operation */
    { 0x15, true, CX_BE32(0x5c) }, /* retries */
    { 0x16, true, CX_BE32(0x64) }, /* RNR retries */
};

typedef struct Traffic {
    uint64_t frames, bytes;
} Traffic;

typedef struct CounterSet {
    Traffic received, sent;
} CounterSet;

typedef struct CxDiag {
    CounterSet sets[STAT_SETS];
    uint8_t reports[1 + CX_PORTS][REPORT_BYTES]; /* the card's, then ports' */
} CxDiag;

void cx_if_counter_add(CxCard *card, unsigned index, bool sent, size_t bytes)
{
    CounterSet *set = &card->fabric->diag->sets[index % STAT_SETS];
    Traffic *traffic = sent ? &set->sent : &set->received;

    traffic->frames++;
    traffic->bytes += bytes;
}

static void increment(uint8_t *report, CxField field)
{
    cx_put(report, field, cx_get(report, field) + 1);
}

static void count(CxCard *card, unsigned port, CxField field)
{
    increment(card->fabric->diag->reports[0], field);
    if (cx_port_get(card, port)) {
        increment(card->fabric->diag->reports[port], field);
    }
}

void cx_diag_count(CxCard *card, unsigned port, CxDiagEvent event)
{
    count(card, port, event_fields[event]);
}

void cx_diag_count_error_cqe(CxCard *card, unsigned port, bool send,
                             uint8_t syndrome)
{
    for (size_t i = 0; i < CX_ARRAY_SIZE(error_fields); i++) {
        if (error_fields[i].syndrome == syndrome &&
            error_fields[i].send == send) {
            count(card, port, error_fields[i].field);
        }
    }
}

static CxStatus query_if_stat(CxCard *card, CxCmd *cmd)
{
    uint32_t index = cmd->in_mod & ~STAT_RESET;
    CounterSet *set;

    if (!card->hca.counters) {
        return cx_refuse(card, CX_BAD_SYSTEM_STATE, "C15",
                         "INIT_HCA did not enable counters");
    }
    if (index >= cx_min(card->caps.counter_sets, STAT_SETS)) {
        return cx_refuse(card, CX_BAD_INDEX, "C26",
                         "the card has %u sets of counters",
                         card->caps.counter_sets);
    }
    set = &card->fabric->diag->sets[index];
    cx_junk(card, cmd->out, STAT_BYTES);
    cx_put(cmd->out, STAT_MODE, 0);
    cx_put(cmd->out, STAT_RECEIVED_FRAMES, set->received.frames);
    cx_put(cmd->out, STAT_RECEIVED_BYTES, set->received.bytes);
    cx_put(cmd->out, STAT_SENT_FRAMES, set->sent.frames);
    cx_put(cmd->out, STAT_SENT_BYTES, set->sent.bytes);
    if (cmd->in_mod & STAT_RESET) {
        *set = (CounterSet){ 0 };
    }
    return CX_OK;
}

static CxStatus diag_report(CxCard *card, CxCmd *cmd)
{
    bool per_port = cx_get(card->caps.dev_cap, DEV_CAP_REPORT_PER_PORT);
    const uint8_t *report;

    if (cmd->in_mod > (per_port ? card->caps.ports : 0)) {
        return cx_refuse(card, CX_BAD_PARAM, "C15",
                         "the card keeps no counters for this port");
    }
    report = card->fabric->diag->reports[cmd->in_mod];
    cx_junk(card, cmd->out, REPORT_BYTES);
    for (size_t i = 0; i < CX_ARRAY_SIZE(event_fields); i++) {
        cx_put(cmd->out, event_fields[i], cx_get(report, event_fields[i]));
    }
    for (size_t i = 0; i < CX_ARRAY_SIZE(error_fields); i++) {
        CxField field = error_fields[i].field;

        cx_put(cmd->out, field, cx_get(report, field));
    }
    return CX_OK;
}

static void diag_create(CxCard *card)
{
    card->fabric->diag = cx_alloc(sizeof(*card->fabric->diag));
}

static void diag_start(CxCard *card)
{
    *card->fabric->diag = (CxDiag){ 0 };
}

static void diag_destroy(CxCard *card)
{
    free(card->fabric->diag);
}

const CxComponent cx_diag_component = {
    .create = diag_create,
    .start = diag_start,
    .destroy = diag_destroy,
    .commands = (const CxCommand[]){
        { 0x54, "QUERY_IF_STAT", query_if_stat, CX_PHASE_OPEN,
          .out_bytes = STAT_BYTES },
        { 0x30, "DIAG_RPRT", diag_report, CX_PHASE_OPEN,
          .out_bytes = REPORT_BYTES,
          .op_mods = CX_OP_MOD(REPORT_MODIFIER_TRANSPORT) },
        { 0 },
    },
};
