/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The command register: takes commands in, and gives their results back by
 * polling or by event.  What a command does is command.c's business.
 */
#include "core.h"

#include <stdlib.h>
#include <string.h>

enum {
    HCR_IN_PARAM = CX_BE64(0x00),
    HCR_IN_MOD = CX_BE32(0x08),
    HCR_OUT_PARAM = CX_BE64(0x0c),
    HCR_TOKEN = CX_FIELD(0x14, 31, 16),
    HCR_CONTROL = CX_BE32(0x18),
    HCR_STATUS = CX_FIELD(0x18, 31, 24),
    HCR_GO = CX_FLAG(0x18, 23),
    HCR_EVENT = CX_FLAG(0x18, 22),
    HCR_TOGGLE = CX_FLAG(0x18, 21),
    HCR_OP_MOD = CX_FIELD(0x18, 15, 12),
    HCR_OPCODE = CX_FIELD(0x18, 11, 0),

    CONTROL_WORD = CX_HCR_WORDS - 1,
    IDLE_CONTROL = 0x26451463, /* as real cards show it after reset */

    /* Whole words: a real card has zeros around these. */
    EQE_OPCODE = CX_FIELD(0x04, 31, 16),
    EQE_TOKEN = CX_FIELD(0x04, 15, 0),
    EQE_IN_MOD = CX_BE32(0x08),
    EQE_STATUS = CX_BE32(0x0c),
    EQE_OUT_PARAM = CX_BE64(0x10),

    EVENT_SLOTS = 1 << CX_LOG_MAX_COMMANDS,
    MAX_STALE_READS = 2,
    ACCEPT_NS = 2000,  /* at most */
    EXECUTE_NS = 20000, /* likewise, after that */
};

typedef struct Slot {
    bool in_use;
    uint16_t token;
    CxTimer timer;
    CxPosted posted;
} Slot;

typedef struct CxHcr {
    uint8_t words[CX_HCR_WORDS * 4];
    bool toggle; /* of the last command taken */
    bool busy;
    bool hung;
    uint32_t stale_control;
    unsigned stale_reads; /* that still show it (C7) */
    CxTimer accept_timer;
    Slot polled;
    Slot by_event[EVENT_SLOTS];
} CxHcr;

static void free_register(CxHcr *hcr)
{
    cx_put(hcr->words, HCR_GO, 0);
    hcr->busy = false;
    hcr->stale_reads = 0;
}

static void accept_command(CxCard *card, CxTimer *timer)
{
    (void)timer;
    if (!card->hcr->hung) {
        free_register(card->hcr);
    }
}

static void send_result(CxCard *card, const Slot *slot, CxStatus status)
{
    const CxCmd *cmd = &slot->posted.cmd;
    uint8_t eqe[CX_EQE_BYTES];

    if (!cx_event_mapped(card, CX_EVENT_COMMAND)) {
        cx_violation(card, "C8", "command 0x%x has no EQ left to complete on",
                     cmd->opcode);
        return;
    }
    cx_event_init(card, eqe, CX_EVENT_COMMAND, 0);
    cx_put(eqe, EQE_OPCODE, cmd->opcode);
    cx_put(eqe, EQE_TOKEN, slot->token);
    cx_put(eqe, EQE_IN_MOD, cmd->in_mod);
    cx_put(eqe, EQE_STATUS, status);
    cx_put(eqe, EQE_OUT_PARAM, cmd->out_param);
    cx_event_raise(card, eqe);
}

static void execute(CxCard *card, CxTimer *timer)
{
    Slot *slot = CX_CONTAINER_OF(timer, Slot, timer);
    CxHcr *hcr = card->hcr;
    CxStatus status;

    if (hcr->hung) {
        return;
    }
    status = cx_command_finish(card, &slot->posted);
    if (hcr->hung) {
        return;
    }
    if (slot->posted.status) {
        cx_patrol_begin(card);
    }
    slot->in_use = false;
    if (slot->posted.by_event) {
        send_result(card, slot, status);
    } else {
        cx_put(hcr->words, HCR_OUT_PARAM, slot->posted.cmd.out_param);
        cx_put(hcr->words, HCR_STATUS, status);
        free_register(hcr);
    }
}

static Slot *take_event_slot(CxCard *card, uint16_t token)
{
    Slot *vacant = NULL;

    if (!cx_event_mapped(card, CX_EVENT_COMMAND)) {
        cx_violation(card, "C8", "event-mode command, but no EQ is mapped");
        return NULL;
    }
    for (size_t i = 0; i < EVENT_SLOTS; i++) {
        Slot *slot = &card->hcr->by_event[i];

        if (!slot->in_use) {
            vacant = slot;
        } else if (slot->token == token) {
            cx_violation(card, "C8", "token 0x%x is already in use", token);
        }
    }
    if (!vacant) {
        cx_violation(card, "C8", "more than %d commands at once", EVENT_SLOTS);
    }
    return vacant;
}

static Slot *take_polled_slot(CxCard *card)
{
    for (size_t i = 0; i < EVENT_SLOTS; i++) {
        if (card->hcr->by_event[i].in_use) {
            cx_tolerated(card, "T6");
            break;
        }
    }
    return &card->hcr->polled;
}

static void latch(const uint8_t *words, Slot *slot)
{
    slot->in_use = true;
    slot->token = (uint16_t)cx_get(words, HCR_TOKEN);
    slot->posted.by_event = cx_get(words, HCR_EVENT);
    slot->posted.out_address = cx_get64(words, HCR_OUT_PARAM);
    slot->posted.cmd = (CxCmd){
        .opcode = (uint16_t)cx_get(words, HCR_OPCODE),
        .op_mod = (uint8_t)cx_get(words, HCR_OP_MOD),
        .in_mod = cx_get(words, HCR_IN_MOD),
        .in_param = cx_get64(words, HCR_IN_PARAM),
    };
}

static void post(CxCard *card)
{
    CxHcr *hcr = card->hcr;
    bool by_event = cx_get(hcr->words, HCR_EVENT);
    bool prompt = cx_card_is_prompt(card);
    uint64_t delay_ns;
    Slot *slot;

    hcr->busy = true;
    hcr->toggle = !hcr->toggle;
    hcr->stale_reads = prompt ? 0 : cx_random(card, MAX_STALE_READS + 1);
    if (by_event) {
        cx_timer_start(card, &hcr->accept_timer, accept_command,
                       prompt ? 0 : cx_random(card, ACCEPT_NS));
        slot = take_event_slot(card, (uint16_t)cx_get(hcr->words, HCR_TOKEN));
    } else {
        slot = take_polled_slot(card);
    }
    if (!slot) {
        return;
    }
    latch(hcr->words, slot);
    delay_ns = cx_command_begin(card, &slot->posted);
    if (delay_ns != CX_NEVER) {
        delay_ns += prompt ? 0 : ACCEPT_NS + cx_random(card, EXECUTE_NS);
        cx_timer_start(card, &slot->timer, execute, delay_ns);
    } else {
        cx_patrol_begin(card);
    }
}

void cx_hcr_write(CxCard *card, unsigned word, uint32_t value)
{
    CxHcr *hcr = card->hcr;

    if (hcr->busy) {
        cx_violation(card, "C7", "HCR word %u written while busy", word);
        return;
    }
    hcr->stale_control = cx_get(hcr->words, HCR_CONTROL);
    cx_put(hcr->words, CX_BE32(4 * word), value);
    if (word != CONTROL_WORD) {
        return;
    }
    if (!cx_get(hcr->words, HCR_GO)) {
        cx_violation(card, "C6", "control word 0x%08x without go", value);
    } else if (cx_get(hcr->words, HCR_TOGGLE) == hcr->toggle) {
        cx_violation(card, "C7", "control word 0x%08x keeps the toggle", value);
    } else {
        post(card);
        return;
    }
    cx_put(hcr->words, HCR_CONTROL, hcr->stale_control);
}

uint32_t cx_hcr_read(CxCard *card, unsigned word)
{
    CxHcr *hcr = card->hcr;

    if (word == CONTROL_WORD && hcr->stale_reads) {
        hcr->stale_reads--;
        return hcr->stale_control;
    }
    return cx_get(hcr->words, CX_BE32(4 * word));
}

void cx_hcr_set_toggle(CxCard *card)
{
    card->hcr->toggle = true;
    cx_put(card->hcr->words, HCR_TOGGLE, 1);
}

void cx_hcr_hang(CxCard *card)
{
    card->hcr->hung = true;
    cx_patrol_begin(card);
}

bool cx_hcr_hung(const CxCard *card)
{
    return card->hcr->hung;
}

static bool touch_slot(CxCard *card, const Slot *slot)
{
    return !slot->in_use || cx_command_touch(card, &slot->posted);
}

static bool hcr_touch(CxCard *card)
{
    bool reached = touch_slot(card, &card->hcr->polled);

    for (size_t i = 0; reached && i < EVENT_SLOTS; i++) {
        reached = touch_slot(card, &card->hcr->by_event[i]);
    }
    return reached;
}

static void hcr_create(CxCard *card)
{
    card->hcr = cx_alloc(sizeof(*card->hcr));
}

static void hcr_reset(CxCard *card)
{
    CxHcr *hcr = card->hcr;

    cx_timer_stop(card, &hcr->accept_timer);
    cx_timer_stop(card, &hcr->polled.timer);
    for (size_t i = 0; i < EVENT_SLOTS; i++) {
        cx_timer_stop(card, &hcr->by_event[i].timer);
    }
    memset(hcr, 0, sizeof(*hcr));
    cx_junk(card, hcr->words, sizeof(hcr->words));
    cx_put(hcr->words, HCR_CONTROL, IDLE_CONTROL);
}

static void hcr_destroy(CxCard *card)
{
    hcr_reset(card);
    free(card->hcr);
}

const CxComponent cx_hcr_component = {
    .create = hcr_create,
    .reset = hcr_reset,
    .destroy = hcr_destroy,
    .touch = hcr_touch,
};
