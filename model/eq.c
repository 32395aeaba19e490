/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Event queues and the interrupts that they raise. */
#include "core.h"

#include <stdlib.h>
#include <string.h>

enum {
    EQC_BYTES = 64,
    EQC_STATUS = CX_FIELD(0x00, 31, 28),
    EQC_IGNORE_OVERRUN = CX_FLAG(0x00, 17),
    EQC_STATE = CX_FIELD(0x00, 11, 8),
    EQC_PAGE_OFFSET = CX_FIELD(0x08, 11, 5),
    EQC_LOG_ENTRIES = CX_FIELD(0x0c, 28, 24),
    EQC_MODERATION = CX_BE32(0x10),
    EQC_VECTOR = CX_FIELD(0x14, 9, 0),
    EQC_LOG_PAGES = CX_FIELD(0x18, 29, 24),
    EQC_MTT_OFFSET = CX_FIELD(0x18, 39, 0),
    EQC_CONSUMER = CX_FIELD(0x28, 23, 0),
    EQC_PRODUCER = CX_FIELD(0x2c, 23, 0),

    STATE_ARMED = 0x9,
    STATE_FIRED = 0xa,
    STATE_ALWAYS_ARMED = 0xb,
    STATUS_WRITE_FAILED = 0xa,

    MAX_LOG_ENTRIES = 22,
    MAX_ENTRY_BYTES = 256,
    COUNTER_MASK = 0xffffff,
    OWNER_BIT = 0x80,
    MAPPABLE_TYPES = 64,
    NO_OUTPUT = 1,
};

#define DOORBELL_ARM (1u << 31)
#define MAP_EQ_UNMAP (1u << 31)

typedef struct Eq {
    uint32_t number;
    uint8_t context[EQC_BYTES]; /* as handed over */
    CxBuffer ring;
    unsigned log_entries;
    unsigned state;
    uint32_t producer, consumer; /* 24 bits each */
    bool failed;
    uint32_t cqs;
    CxTimer interrupt;
} Eq;

typedef struct CxEqs {
    Eq *by_type[MAPPABLE_TYPES];
} CxEqs;

static const CxField input_fields[] = {
    EQC_IGNORE_OVERRUN, EQC_STATE,  EQC_PAGE_OFFSET, EQC_LOG_ENTRIES,
    EQC_MODERATION,     EQC_VECTOR, EQC_LOG_PAGES,   EQC_MTT_OFFSET,
};

static bool vector_exists(CxCard *card, const uint8_t *context)
{
    unsigned vector = cx_get(context, EQC_VECTOR);
    unsigned vectors = cx_card_identity(card).vectors;

    if (vector >= vectors) {
        cx_violation(card, "C35", "vector %u, of %u", vector, vectors);
    }
    return vector < vectors;
}

static void interrupt(CxCard *card, CxTimer *timer)
{
    const Eq *eq = CX_CONTAINER_OF(timer, Eq, interrupt);

    card->counters.interrupts++;
    if (!card->host->msix_enabled(card->opaque)) {
        card->host->set_intx(card->opaque, true);
    } else if (vector_exists(card, eq->context) && !card->settings.msix_lost) {
        card->host->msix_notify(card->opaque, cx_get(eq->context, EQC_VECTOR));
    }
}

void cx_interrupt_clear(CxCard *card, uint64_t bits)
{
    if (bits & CX_BIT(card->caps.inta_pin)) {
        card->host->set_intx(card->opaque, false);
    } else if (bits) {
        cx_violation(card, "C35", "the interrupt is bit %u of the clear "
                     "register", card->caps.inta_pin);
    }
}

static uint32_t pending(const Eq *eq)
{
    return (eq->producer - eq->consumer) & COUNTER_MASK;
}

static void fire_if_armed(CxCard *card, Eq *eq)
{
    if (eq->state != STATE_FIRED) {
        cx_defer(card, &eq->interrupt, interrupt);
    }
    if (eq->state == STATE_ARMED) {
        eq->state = STATE_FIRED;
    }
}

/* The owner byte goes last, since the driver may be looking (C30). */
static bool write_entry(CxCard *card, const Eq *eq, const uint8_t *eqe)
{
    uint64_t slot = eq->producer % CX_BIT(eq->log_entries);
    uint64_t at = slot * card->hca.eqe_bytes;
    unsigned owner_at = card->hca.eqe_offset + CX_EQE_BYTES - 1;
    uint8_t owner = (eq->producer >> eq->log_entries) % 2 ? OWNER_BIT : 0;
    uint8_t entry[MAX_ENTRY_BYTES];

    owner |= eqe[CX_EQE_BYTES - 1] & ~OWNER_BIT;
    cx_junk(card, entry, card->hca.eqe_offset);
    memcpy(entry + card->hca.eqe_offset, eqe, CX_EQE_BYTES);
    return cx_buffer_write(card, &eq->ring, at, entry, owner_at) &&
           cx_buffer_write(card, &eq->ring, at + owner_at, &owner, 1);
}

static uint32_t room(const Eq *eq)
{
    uint32_t usable = CX_BIT(eq->log_entries) - 1;

    return usable - cx_min(pending(eq), usable);
}

static void append(CxCard *card, Eq *eq, const uint8_t *eqe)
{
    if (eq && !eq->failed) {
        eq->failed = !write_entry(card, eq, eqe);
    }
    if (!eq || eq->failed) {
        card->counters.events_dropped++;
        return;
    }
    card->counters.events++;
    eq->producer = (eq->producer + 1) & COUNTER_MASK;
    fire_if_armed(card, eq);
}

static void post(CxCard *card, Eq *eq, const uint8_t *eqe)
{
    if (eq && !eq->failed && !cx_get(eq->context, EQC_IGNORE_OVERRUN) &&
        !room(eq)) {
        cx_violation(card, "C33", "EQ 0x%x overflows with %u entries "
                     "unreported", eq->number, pending(eq));
        eq->failed = true;
    }
    append(card, eq, eqe);
}

uint32_t cx_eq_room(const CxCard *card, uint32_t eqn)
{
    const Eq *eq = cx_object_find(card, CX_EQ, eqn);

    return eq->failed ? 0 : room(eq);
}

bool cx_eq_is_drained(const CxCard *card, uint32_t eqn)
{
    return !pending(cx_object_find(card, CX_EQ, eqn));
}

void cx_eq_post(CxCard *card, uint32_t eqn, const uint8_t *eqe)
{
    post(card, cx_object_find(card, CX_EQ, eqn), eqe);
}

void cx_eq_kill(CxCard *card, uint32_t eqn, const uint8_t *last_word)
{
    Eq *eq = cx_object_find(card, CX_EQ, eqn);

    if (last_word) {
        append(card, eq, last_word);
    }
    eq->failed = true;
}

static Eq *mapped_eq(const CxCard *card, unsigned type)
{
    return type < MAPPABLE_TYPES ? card->eqs->by_type[type] : NULL;
}

bool cx_event_mapped(const CxCard *card, CxEventType type)
{
    return mapped_eq(card, type);
}

bool cx_eq_of_type(const CxCard *card, CxEventType type, uint32_t *eqn)
{
    const Eq *eq = mapped_eq(card, type);

    if (type == CX_EVENT_COMPLETION) {
        uint32_t at = 0;

        while ((eq = cx_object_next(card, CX_EQ, &at)) && !eq->cqs) {
            at++;
        }
    }
    *eqn = eq ? eq->number : 0;
    return eq;
}

/* A real card's first word has zeros beside the type and the subtype. */
void cx_event_init(CxCard *card, uint8_t eqe[CX_EQE_BYTES], unsigned type,
                   unsigned subtype)
{
    memset(eqe, 0, CX_EQE_DATA_AT);
    cx_junk(card, eqe + CX_EQE_DATA_AT, CX_EQE_BYTES - CX_EQE_DATA_AT);
    cx_put(eqe, CX_EQE_TYPE, type);
    cx_put(eqe, CX_EQE_SUBTYPE, subtype);
}

void cx_event_raise(CxCard *card, const uint8_t eqe[CX_EQE_BYTES])
{
    post(card, mapped_eq(card, cx_get(eqe, CX_EQE_TYPE)), eqe);
}

void cx_event_inject(CxCard *card, const uint8_t *eqe)
{
    unsigned type = cx_get(eqe, CX_EQE_TYPE);

    post(card, mapped_eq(card, type < MAPPABLE_TYPES ? type : CX_EVENT_COMMAND),
         eqe);
}

static void post_number(CxCard *card, Eq *eq, CxEventType type, uint32_t number)
{
    uint8_t eqe[CX_EQE_BYTES];

    cx_event_init(card, eqe, type, 0);
    cx_put(eqe, CX_EQE_NUMBER, number);
    post(card, eq, eqe);
}

void cx_event_object(CxCard *card, CxEventType type, uint32_t number)
{
    post_number(card, mapped_eq(card, type), type, number);
}

void cx_event_completion(CxCard *card, uint32_t eqn, uint32_t cqn)
{
    post_number(card, cx_object_find(card, CX_EQ, eqn), CX_EVENT_COMPLETION,
                cqn);
}

void cx_eq_doorbell(CxCard *card, uint32_t eqn, uint32_t value)
{
    Eq *eq = cx_object_find(card, CX_EQ, eqn);
    uint32_t consumer = value & COUNTER_MASK;

    card->counters.eq_doorbells++;
    if (!eq) {
        return; /* a late handler may ring an EQ that is gone */
    }
    if (((consumer - eq->consumer) & COUNTER_MASK) > pending(eq)) {
        cx_violation(card, "C32", "EQ 0x%x: consumer count 0x%x is outside "
                     "0x%x to 0x%x", eqn, consumer, eq->consumer, eq->producer);
        return;
    }
    eq->consumer = consumer;
    if (value & DOORBELL_ARM) {
        if (eq->state == STATE_FIRED) {
            eq->state = STATE_ARMED;
        }
        if (pending(eq)) {
            fire_if_armed(card, eq);
        }
    }
}

CxStatus cx_eq_hold(CxCard *card, uint32_t eqn)
{
    CxStatus status = cx_object_check(card, CX_EQ, eqn);
    Eq *eq = cx_object_find(card, CX_EQ, eqn);

    if (status) {
        return status;
    }
    if (!eq) {
        return cx_refuse(card, CX_BAD_OWNERSHIP, "C29", "no EQ 0x%x yet", eqn);
    }
    eq->cqs++;
    return CX_OK;
}

void cx_eq_drop(CxCard *card, uint32_t eqn)
{
    Eq *eq = cx_object_find(card, CX_EQ, eqn);

    eq->cqs--;
}

static CxStatus check_context(CxCard *card, const uint8_t *context)
{
    unsigned state = cx_get(context, EQC_STATE);
    unsigned log_entries = cx_get(context, EQC_LOG_ENTRIES);

    if (state < STATE_ARMED || state > STATE_ALWAYS_ARMED) {
        return cx_refuse(card, CX_BAD_PARAM, "C32", "EQ state 0x%x", state);
    }
    if (log_entries < 1 || log_entries > MAX_LOG_ENTRIES) {
        return cx_refuse(card, CX_BAD_PARAM, "C28", "2^%u entries",
                         log_entries);
    }
    if (!card->host->msix_enabled(card->opaque)) {
        if (cx_get(context, EQC_VECTOR) == card->caps.inta_pin) {
            cx_tolerated(card, "T14");
        }
    } else if (!vector_exists(card, context)) {
        return CX_BAD_PARAM;
    }
    if (cx_get(context, EQC_IGNORE_OVERRUN) ||
        cx_get(context, EQC_PAGE_OFFSET)) {
        cx_tolerated(card, "T13");
    }
    return cx_check_unused(card, context, EQC_BYTES, input_fields,
                           CX_ARRAY_SIZE(input_fields));
}

/* Every entry becomes the card's, and holds nothing that can be relied on. */
static bool stamp_ring(CxCard *card, const CxBuffer *ring)
{
    unsigned owner_at = card->hca.eqe_offset + CX_EQE_BYTES - 1;
    uint8_t page[CX_PAGE_BYTES];

    if (!cx_buffer_read(card, ring, owner_at, page, 1)) {
        return false;
    }
    if (!(page[0] & OWNER_BIT)) {
        cx_tolerated(card, "T12");
    }
    cx_junk(card, page, sizeof(page));
    for (size_t at = owner_at; at < sizeof(page); at += card->hca.eqe_bytes) {
        page[at] = OWNER_BIT;
    }
    for (uint64_t at = 0; at < ring->bytes; at += sizeof(page)) {
        if (!cx_buffer_write(card, ring, at, page,
                             cx_min(sizeof(page), ring->bytes - at))) {
            return false;
        }
    }
    return true;
}

static CxStatus claim_ring(CxCard *card, Eq *eq)
{
    CxStatus status;

    eq->ring = (CxBuffer){
        .what = "an EQ ring",
        .mtt_offset = cx_get64(eq->context, EQC_MTT_OFFSET),
        .page_shift = CX_PAGE_SHIFT + cx_get(eq->context, EQC_LOG_PAGES),
        .first_byte = cx_get64(eq->context, EQC_PAGE_OFFSET) * CX_EQE_BYTES,
        .bytes = (uint64_t)card->hca.eqe_bytes << eq->log_entries,
    };
    status = cx_buffer_claim(card, &eq->ring);
    if (!status && !stamp_ring(card, &eq->ring)) {
        status = CX_INTERNAL_ERROR;
    }
    return status;
}

static bool unmap_types(CxCard *card, const Eq *eq, uint64_t types)
{
    bool any = false;

    for (unsigned type = 0; type < MAPPABLE_TYPES; type++) {
        if (types & CX_BIT(type) && card->eqs->by_type[type] == eq) {
            card->eqs->by_type[type] = NULL;
            any = true;
        }
    }
    return any;
}

static void destroy_eq(CxCard *card, Eq *eq)
{
    cx_timer_stop(card, &eq->interrupt);
    cx_buffer_release(card, &eq->ring);
    cx_object_remove(card, CX_EQ, eq->number);
    free(eq);
}

static CxStatus sw2hw_eq(CxCard *card, CxCmd *cmd)
{
    CxStatus status = check_context(card, cmd->in);
    Eq *eq;

    if (status) {
        return status;
    }
    eq = cx_alloc(sizeof(*eq));
    status = cx_object_add(card, CX_EQ, cmd->in_mod, eq);
    if (status) {
        free(eq);
        return status;
    }
    eq->number = cmd->in_mod;
    memcpy(eq->context, cmd->in, EQC_BYTES);
    eq->log_entries = cx_get(cmd->in, EQC_LOG_ENTRIES);
    eq->state = cx_get(cmd->in, EQC_STATE);
    status = claim_ring(card, eq);
    if (status) {
        destroy_eq(card, eq);
    }
    return status;
}

static void describe(CxCard *card, const Eq *eq, uint8_t *context)
{
    cx_junk(card, context, EQC_BYTES);
    cx_copy_fields(context, eq->context, input_fields,
                   CX_ARRAY_SIZE(input_fields));
    cx_put(context, EQC_STATUS, eq->failed ? STATUS_WRITE_FAILED : 0);
    cx_put(context, EQC_STATE, eq->state);
    cx_put(context, EQC_CONSUMER, eq->consumer);
    cx_put(context, EQC_PRODUCER, eq->producer);
}

static CxStatus hw2sw_eq(CxCard *card, CxCmd *cmd)
{
    CxStatus status;
    Eq *eq = cx_object_owned(card, CX_EQ, cmd->in_mod, &status);

    if (!eq) {
        return status;
    }
    if (eq->cqs) {
        return cx_refuse(card, CX_BAD_OWNERSHIP, "C29", "%u CQs still use the "
                         "EQ", eq->cqs);
    }
    if (unmap_types(card, eq, UINT64_MAX)) {
        cx_violation(card, "C34", "events are still mapped to the EQ");
    }
    describe(card, eq, cmd->out);
    if (cmd->op_mod == NO_OUTPUT) {
        cmd->out_bytes = 0;
    }
    destroy_eq(card, eq);
    return CX_OK;
}

static CxStatus query_eq(CxCard *card, CxCmd *cmd)
{
    CxStatus status;
    const Eq *eq = cx_object_owned(card, CX_EQ, cmd->in_mod, &status);

    if (eq) {
        describe(card, eq, cmd->out);
    }
    return status;
}

static CxStatus map_eq(CxCard *card, CxCmd *cmd)
{
    CxStatus status;
    Eq *eq = cx_object_owned(card, CX_EQ, cmd->in_mod & ~MAP_EQ_UNMAP, &status);

    if (!eq) {
        return status;
    }
    if (cmd->in_mod & MAP_EQ_UNMAP) {
        unmap_types(card, eq, cmd->in_param);
        return CX_OK;
    }
    for (unsigned type = 0; type < MAPPABLE_TYPES; type++) {
        if (cmd->in_param & CX_BIT(type)) {
            card->eqs->by_type[type] = eq;
        }
    }
    return CX_OK;
}

static void eq_create(CxCard *card)
{
    card->eqs = cx_alloc(sizeof(*card->eqs));
}

static void eq_stop(CxCard *card)
{
    Eq *eq;

    memset(card->eqs, 0, sizeof(*card->eqs));
    for (uint32_t i = 0; (eq = cx_object_next(card, CX_EQ, &i)); i++) {
        destroy_eq(card, eq);
    }
    card->host->set_intx(card->opaque, false);
}

static bool eq_touch(CxCard *card)
{
    const Eq *eq;

    for (uint32_t i = 0; (eq = cx_object_next(card, CX_EQ, &i)); i++) {
        if (!cx_buffer_touch(card, &eq->ring)) {
            return false;
        }
    }
    return true;
}

static void eq_destroy(CxCard *card)
{
    free(card->eqs);
}

static const CxCommand commands[] = {
    { 0x12, "MAP_EQ", map_eq, .phases = CX_PHASE_OPEN },
    { 0x13, "SW2HW_EQ", sw2hw_eq, CX_PHASE_OPEN, .in_bytes = EQC_BYTES },
    { 0x14, "HW2SW_EQ", hw2sw_eq, CX_PHASE_OPEN, .out_bytes = EQC_BYTES,
      .op_mods = CX_OP_MOD(0) | CX_OP_MOD(NO_OUTPUT) },
    { 0x15, "QUERY_EQ", query_eq, CX_PHASE_OPEN, .out_bytes = EQC_BYTES },
    { 0 },
};

const CxComponent cx_eq_component = {
    .create = eq_create,
    .stop = eq_stop,
    .destroy = eq_destroy,
    .touch = eq_touch,
    .commands = commands,
};
