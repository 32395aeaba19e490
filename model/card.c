/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The card's life: each step calls the components' hooks in order. */
#include "core.h"

#include <stdlib.h>

static const CxComponent *const components[] = {
#define X(name) &cx_##name##_component,
    CX_COMPONENTS(X)
#undef X
};

#define FORWARD(card, hook)                                                    \
    for (size_t i = 0; i < CX_ARRAY_SIZE(components); i++) {                   \
        if (components[i]->hook) {                                             \
            components[i]->hook(card);                                         \
        }                                                                      \
    }

#define BACKWARD(card, hook)                                                   \
    for (size_t i = CX_ARRAY_SIZE(components); i-- > 0;) {                     \
        if (components[i]->hook) {                                             \
            components[i]->hook(card);                                         \
        }                                                                      \
    }

const CxComponent *cx_component(size_t index)
{
    return index < CX_ARRAY_SIZE(components) ? components[index] : NULL;
}

CxCard *cx_card_new(const CxHost *host, void *opaque)
{
    CxCard *card = cx_alloc(sizeof(*card));

    card->host = host;
    card->opaque = opaque;
    card->phase = CX_PHASE_BOOT;
    cx_control_create(card);
    FORWARD(card, create)
    return card;
}

void cx_card_start(CxCard *card)
{
    card->phase = CX_PHASE_OPEN;
    FORWARD(card, start)
}

void cx_card_stop(CxCard *card)
{
    if (card->phase == CX_PHASE_OPEN) {
        card->phase = CX_PHASE_ICM;
        BACKWARD(card, stop)
    }
}

void cx_card_reset(CxCard *card)
{
    cx_card_stop(card);
    card->phase = CX_PHASE_BOOT;
    card->quirks = card->settings;
    FORWARD(card, reset)
}

void cx_card_power_on(CxCard *card)
{
    card->powered = true;
    cx_bus_power_on(card);
    cx_regs_power_on(card);
    cx_card_reset(card);
}

void cx_card_free(CxCard *card)
{
    cx_card_stop(card);
    BACKWARD(card, destroy)
    cx_control_destroy(card);
    free(card);
}

uint64_t cx_core_clock(const CxCard *card)
{
    uint64_t ns = cx_now(card);

    return (ns / CX_US * CX_CLOCK_MHZ + ns % CX_US * CX_CLOCK_MHZ / CX_US) %
           CX_BIT(48);
}
