/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A card that has failed a command, or hangs, may go on using any memory that
 * it holds (C12, C38).  An idle queue would never show that its memory is gone,
 * so such a card touches all of it: regularly, and a last time at its reset.
 */
#include "core.h"

#include <stdlib.h>

#define PATROL_NS (500 * CX_MS)

typedef struct CxPatrol {
    CxTimer timer;
} CxPatrol;

static void patrol(CxCard *card, CxTimer *timer)
{
    const CxComponent *component;

    for (size_t i = 0; (component = cx_component(i)); i++) {
        if (component->touch && !component->touch(card)) {
            return; /* one report is enough */
        }
    }
    cx_timer_start(card, timer, patrol, PATROL_NS);
}

void cx_patrol_begin(CxCard *card)
{
    if (!cx_timer_pending(&card->patrol->timer)) {
        cx_timer_start(card, &card->patrol->timer, patrol, PATROL_NS);
    }
}

void cx_patrol_now(CxCard *card)
{
    cx_timer_expire(card, &card->patrol->timer);
}

static void patrol_create(CxCard *card)
{
    card->patrol = cx_alloc(sizeof(*card->patrol));
}

static void patrol_reset(CxCard *card)
{
    cx_timer_stop(card, &card->patrol->timer);
}

static void patrol_destroy(CxCard *card)
{
    patrol_reset(card);
    free(card->patrol);
}

const CxComponent cx_patrol_component = {
    .create = patrol_create,
    .reset = patrol_reset,
    .destroy = patrol_destroy,
};
