/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "card.h"

#include <inttypes.h>

enum { MIB_SHIFT = 20, AMPLE_FRACTION = 4 };

static uint64_t total_steps;

static uint64_t limit_bytes(const CxCard *card)
{
    return card->settings.memory_mib << MIB_SHIFT;
}

void cx_budget_charge(CxCard *card, size_t bytes)
{
    card->counters.model_bytes += bytes;
}

void cx_budget_refund(CxCard *card, size_t bytes)
{
    card->counters.model_bytes -= bytes;
}

bool cx_budget_spent(const CxCard *card)
{
    return card->counters.model_bytes >= limit_bytes(card);
}

bool cx_budget_ample(const CxCard *card)
{
    return card->counters.model_bytes < limit_bytes(card) / AMPLE_FRACTION;
}

CxStatus cx_budget_claim(CxCard *card, size_t bytes)
{
    if (cx_budget_spent(card)) {
        cx_log(card, "the model has used its %" PRIu64 " MiB; see memory-mib",
               card->settings.memory_mib);
        return CX_OVER_LIMIT;
    }
    cx_budget_charge(card, bytes);
    return CX_OK;
}

void cx_budget_work(uint64_t steps)
{
    total_steps += steps;
}

uint64_t cx_budget_steps(void)
{
    return total_steps;
}
