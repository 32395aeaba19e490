/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The card's PCI Express link: its errors, its loss, and the host's fence. */
#include "core.h"

#include <stdlib.h>
#include <strings.h>

#define RETRY_NS (10 * CX_MS)
#define RESET_DUE_SECONDS 5

typedef struct CxBus {
    bool dead, stays_dead, unplugged;
    CxTimer plug_timer;

    uint64_t unreported[2]; /* errors, by whether they are fatal */
    CxTimer error_timer;
    bool frozen; /* a fatal error was reported, so a bus reset will follow */

    bool fenced; /* the last transfer met a fence that the host may put up */
    CxTimer fence_timer;
} CxBus;

bool cx_card_is_gone(const CxCard *card)
{
    return card->bus->dead || card->bus->unplugged;
}

bool cx_bus_fenced(const CxCard *card)
{
    return card->bus->fenced;
}

static void reset_is_overdue(CxCard *card, CxTimer *timer)
{
    (void)timer;
    card->bus->fenced = false;
    cx_violation(card, "C1", "the card was disabled at work, and not reset "
                 "within %d s", RESET_DUE_SECONDS);
}

/* A host stops a working card's DMA on its way to a bus or function reset. */
static CxDmaResult note_result(CxCard *card, CxDmaResult result)
{
    CxBus *bus = card->bus;
    bool disabled = result == CX_DMA_DISABLED;

    bus->fenced = disabled || (result == CX_DMA_NOT_MASTER && bus->frozen);
    if (disabled && !bus->frozen && !cx_timer_pending(&bus->fence_timer)) {
        cx_timer_start(card, &bus->fence_timer, reset_is_overdue,
                       RESET_DUE_SECONDS * CX_SECOND);
    }
    return disabled ? CX_DMA_NOT_MASTER : result;
}

CxDmaResult cx_bus_read(CxCard *card, uint64_t addr, void *data, size_t bytes)
{
    return note_result(card,
                       card->host->dma_read(card->opaque, addr, data, bytes));
}

CxDmaResult cx_bus_write(CxCard *card, uint64_t addr, const void *data,
                         size_t bytes)
{
    return note_result(card,
                       card->host->dma_write(card->opaque, addr, data, bytes));
}

static bool check_slot(CxCard *card, CxError *error)
{
    return card->host->in_slot(card->opaque) ||
           cx_fail(error, "this needs a card behind a PCI Express root port");
}

static bool check_plugged(CxCard *card, CxError *error)
{
    return !card->bus->unplugged || cx_fail(error, "the card is unplugged");
}

/* Not during the card's own reset: the host would look at it at once (C4). */
static void report_errors(CxCard *card, CxTimer *timer)
{
    CxBus *bus = card->bus;
    bool fatal = bus->unreported[true];

    if (!cx_regs_must_be_quiet(card) &&
        card->host->report_error(card->opaque, fatal)) {
        card->counters.pcie_errors++;
        bus->unreported[fatal]--;
        bus->frozen |= fatal;
    }
    if (bus->unreported[false] || bus->unreported[true]) {
        cx_timer_start(card, timer, report_errors, RETRY_NS);
    }
}

static bool inject_error(CxCard *card, char **args, CxError *error)
{
    bool fatal = !args[0] || !strcasecmp(args[0], "fatal");

    if (!fatal && strcasecmp(args[0], "nonfatal") != 0) {
        return cx_fail(error, "the error is fatal or nonfatal, not '%s'",
                       args[0]);
    }
    if (!check_slot(card, error) || !check_plugged(card, error)) {
        return false;
    }
    card->bus->unreported[fatal]++;
    report_errors(card, &card->bus->error_timer);
    return true;
}

/* With nothing left to work on, the card does no DMA and its ports go down. */
static void lose_state(CxCard *card)
{
    cx_regs_power_on(card);
    cx_card_reset(card);
}

static bool inject_death(CxCard *card, char **args, CxError *error)
{
    if (args[0] && strcasecmp(args[0], "forever") != 0) {
        return cx_fail(error, "usage: dead [forever]");
    }
    if (!check_plugged(card, error)) {
        return false;
    }
    card->bus->dead = true;
    card->bus->stays_dead = args[0];
    lose_state(card);
    return true;
}

static bool revive(CxCard *card, char **args, CxError *error)
{
    (void)args;
    (void)error;
    card->bus->stays_dead = false;
    return true;
}

static bool unplug(CxCard *card, char **args, CxError *error)
{
    CxBus *bus = card->bus;

    (void)args;
    if (!check_slot(card, error)) {
        return false;
    }
    cx_timer_stop(card, &bus->plug_timer);
    if (!bus->unplugged) {
        cx_timer_stop(card, &bus->error_timer);
        bus->unreported[false] = bus->unreported[true] = 0;
        bus->unplugged = true;
        lose_state(card);
        card->host->set_present(card->opaque, false);
    }
    return true;
}

static void enter_slot(CxCard *card, CxTimer *timer)
{
    if (card->host->set_present(card->opaque, true)) {
        card->bus->unplugged = false;
        cx_card_power_on(card);
        card->host->reset_config(card->opaque);
    } else {
        cx_timer_start(card, timer, enter_slot, RETRY_NS);
    }
}

static bool plug(CxCard *card, char **args, CxError *error)
{
    (void)args;
    (void)error;
    if (card->bus->unplugged) {
        cx_timer_stop(card, &card->bus->plug_timer);
        enter_slot(card, &card->bus->plug_timer);
    }
    return true;
}

void cx_bus_power_on(CxCard *card)
{
    card->counters.bus_resets++;
    card->bus->dead = card->bus->stays_dead;
    card->bus->frozen = false;
}

static void bus_create(CxCard *card)
{
    card->bus = cx_alloc(sizeof(*card->bus));
}

static void bus_reset(CxCard *card)
{
    card->bus->fenced = false;
    cx_timer_stop(card, &card->bus->fence_timer);
}

static void bus_destroy(CxCard *card)
{
    cx_timer_stop(card, &card->bus->plug_timer);
    cx_timer_stop(card, &card->bus->error_timer);
    cx_timer_stop(card, &card->bus->fence_timer);
    free(card->bus);
}

const CxComponent cx_bus_component = {
    .create = bus_create,
    .reset = bus_reset,
    .destroy = bus_destroy,
    .faults = (const CxFault[]){
        { "aer", "[fatal|nonfatal]", 0, 1, inject_error },
        { "dead", "[forever]", 0, 1, inject_death },
        { "revive", "", 0, 0, revive },
        { "unplug", "", 0, 0, unplug },
        { "plug", "", 0, 0, plug },
        { 0 },
    },
};
