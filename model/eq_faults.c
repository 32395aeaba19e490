/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Faults that strike one EQ: an overflow, and entries that make no sense. */
#include "core.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum {
    RESERVED_CQ = 0,

    NOISE_BURST = 16,
    COMMON_TYPES = 0x20,
    LIKELY_NUMBERS = 0x400, /* of objects that exist */
};

typedef struct CxEqNoise {
    CxTimer timer;
    uint32_t eqn;
    uint64_t left, random;
} CxEqNoise;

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

/*
 * Two types would only end the noise with a reset.  A CQ that has not fired
 * would get its next arming wrong (D27), which no driver can help.
 */
static bool is_fair(const CxCard *card, const uint8_t *eqe)
{
    unsigned type = cx_get(eqe, CX_EQE_TYPE);
    uint32_t cqn =
        cx_get(eqe, CX_EQE_NUMBER) % CX_BIT(card->hca.log_count[CX_CQ]);

    return type != CX_EVENT_EQ_OVERFLOW && type != CX_EVENT_CARD_CATASTROPHIC &&
           (type != CX_EVENT_COMPLETION || !cx_object_find(card, CX_CQ, cqn));
}

static void draw_entry(uint64_t *random, uint8_t *eqe)
{
    for (size_t at = 0; at < CX_EQE_BYTES; at += sizeof(uint64_t)) {
        cx_store_be(eqe + at, sizeof(uint64_t), cx_draw(random));
    }
    if (cx_draw_below(random, 4)) {
        cx_put(eqe, CX_EQE_TYPE, cx_draw_below(random, COMMON_TYPES));
    }
    if (cx_draw_below(random, 2)) {
        cx_put(eqe, CX_EQE_SUBTYPE, cx_draw_below(random, COMMON_TYPES));
    }
    if (cx_draw_below(random, 2)) {
        cx_put(eqe, CX_BE32(CX_EQE_DATA_AT),
               cx_draw_below(random, LIKELY_NUMBERS));
    }
}

/* In bursts, each once the driver has caught up, so that no EQ overflows. */
static void make_noise(CxCard *card, CxTimer *timer)
{
    CxEqNoise *noise = card->eq_noise;
    uint64_t burst = 0;

    if (!cx_object_find(card, CX_EQ, noise->eqn)) {
        return;
    }
    if (cx_eq_is_drained(card, noise->eqn)) {
        burst = cx_min(cx_div_round_up(cx_eq_room(card, noise->eqn), 4),
                       cx_min(noise->left, NOISE_BURST));
    }
    for (; burst; burst--, noise->left--) {
        uint8_t eqe[CX_EQE_BYTES];

        do {
            draw_entry(&noise->random, eqe);
        } while (!is_fair(card, eqe));
        cx_health_note_event(card, eqe);
        cx_eq_post(card, noise->eqn, eqe);
        card->counters.noise_events++;
    }
    if (noise->left) {
        cx_timer_start(card, timer, make_noise, CX_MS);
    }
}

static bool start_noise(CxCard *card, char **args, CxError *error)
{
    CxEqNoise *noise = card->eq_noise;
    uint64_t count, seed = card->settings.seed;
    uint32_t eqn = 0;

    if (!cx_parse_number(args[1], "COUNT", 0, UINT32_MAX, &count, error) ||
        (args[2] &&
         !cx_parse_number(args[2], "SEED", 0, UINT64_MAX, &seed, error)) ||
        !find_eq(card, args[0], &eqn, error)) {
        return false;
    }
    noise->eqn = eqn;
    noise->left = count;
    noise->random = seed;
    make_noise(card, &noise->timer);
    return true;
}

static void noise_create(CxCard *card)
{
    card->eq_noise = cx_alloc(sizeof(*card->eq_noise));
}

static void noise_stop(CxCard *card)
{
    cx_timer_stop(card, &card->eq_noise->timer);
}

static void noise_destroy(CxCard *card)
{
    free(card->eq_noise);
}

const CxComponent cx_eq_faults_component = {
    .create = noise_create,
    .stop = noise_stop,
    .destroy = noise_destroy,
    .faults = (const CxFault[]){
        { "eq-overflow", "[EQ] [silent]", 0, 2, overflow },
        { "eq-noise", "EQ COUNT [SEED]", 2, 3, start_noise },
        { 0 },
    },
};
