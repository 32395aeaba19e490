/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Firmware that a boot ROM or a crashed kernel left running (C3, C17).  Its
 * memory is long gone, and only the lack of bus mastering holds it back.
 */
#include "core.h"

#include <inttypes.h>
#include <stdlib.h>

/* Linux hands out bus addresses from 4 GiB down, so these stay unmapped. */
#define STALE_AREA UINT64_C(0x30000000)
#define HEARTBEAT_NS (500 * CX_MS)

typedef struct CxLeftover {
    CxTimer heartbeat; /* pending for as long as that firmware runs */
} CxLeftover;

static void heartbeat(CxCard *card, CxTimer *timer)
{
    uint64_t page = cx_random(card, card->caps.fw_pages);
    uint64_t address = STALE_AREA + page * CX_PAGE_BYTES;
    uint8_t byte;
    CxDmaResult result = card->host->dma_read(card->opaque, address, &byte, 1);

    if (result == CX_DMA_OK || result == CX_DMA_FAULT) {
        card->counters.dma_reads++;
        cx_violation(card, "C3", "bus mastering is on before the reset: an "
                     "earlier owner's firmware reads 0x%" PRIx64, address);
    }
    cx_timer_start(card, timer, heartbeat, HEARTBEAT_NS);
}

void cx_card_mastering_began(CxCard *card)
{
    cx_timer_expire(card, &card->leftover->heartbeat);
}

static bool leave_running(CxCard *card, char **args, CxError *error)
{
    (void)args;
    if (cx_card_is_gone(card)) {
        return cx_fail(error, "the card is dead or unplugged");
    }
    if (card->phase != CX_PHASE_BOOT || cx_regs_must_be_quiet(card)) {
        return cx_fail(error, "a driver is using the card: unbind it first");
    }
    cx_regs_power_on(card);
    cx_card_reset(card);
    cx_hcr_set_toggle(card);
    heartbeat(card, &card->leftover->heartbeat);
    return true;
}

static void leftover_create(CxCard *card)
{
    card->leftover = cx_alloc(sizeof(*card->leftover));
}

static void leftover_reset(CxCard *card)
{
    cx_timer_stop(card, &card->leftover->heartbeat);
}

static void leftover_destroy(CxCard *card)
{
    leftover_reset(card);
    free(card->leftover);
}

const CxComponent cx_leftover_component = {
    .create = leftover_create,
    .reset = leftover_reset,
    .destroy = leftover_destroy,
    .faults = (const CxFault[]){
        { "left-running", "", 0, 0, leave_running },
        { 0 },
    },
};
