/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The two BARs: what lies at each offset, and the chip's reset. */
#include "core.h"
#include "doorbell.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* BAR0 */
    HCR = 0x80680,
    OWNERSHIP = 0x8069c,
    RESET = 0xf0010,
    HARDWARE_ID = 0xf0014,
    SEMAPHORE = 0xf03fc,

    RESET_VALUE = 1,
    RESET_VALUE_IPXE = 0x01000001,
    CLEAR_REGISTER_BYTES = 8,

    /* A UAR page */
    EQ_DOORBELLS = 0x800,
    EQ_DOORBELL_STRIDE = 8,

    /* Configuration space */
    CONFIG_VENDOR_ID = 0x00,
    CONFIG_GATEWAY = 0x58,
    CONFIG_GATEWAY_BYTES = 8,
};

/* C4's second, less a margin for a guest's clock that runs fast. */
#define QUIET_NS (950 * CX_MS)

typedef enum ResetState {
    AWAKE,
    RESET_ASKED, /* still answering */
    RESETTING,   /* all ones */
} ResetState;

typedef struct CxRegs {
    ResetState state;
    CxTimer reset_timer;
    uint64_t quiet_until_ns;
    bool vendor_id_polled;
    bool was_open;  /* when the reset was asked for */
    bool was_reset; /* by the card's present user */
    bool commanded; /* since then */

    bool claimed;
    bool semaphore_taken;
    uint64_t semaphore_first_read_ns;
} CxRegs;

static void end_reset(CxCard *card, CxTimer *timer)
{
    (void)timer;
    card->regs->state = AWAKE;
}

static void begin_reset(CxCard *card, CxTimer *timer)
{
    /* From when it was due, so that a slow host does not stretch the reset. */
    uint64_t end_ns = timer->due_ns + card->settings.reset_ms * CX_MS;
    uint64_t now = cx_now(card);

    card->counters.resets++;
    cx_card_reset(card);
    card->host->reset_config(card->opaque);
    card->regs->state = RESETTING;
    card->regs->was_reset = true;
    cx_timer_start(card, timer, end_reset, cx_max(end_ns, now) - now);
}

static void write_reset(CxCard *card, uint32_t value)
{
    CxRegs *regs = card->regs;

    if (value == RESET_VALUE_IPXE) {
        cx_tolerated(card, "T5");
    } else if (value != RESET_VALUE) {
        cx_violation(card, "C3", "0x%08x written to the reset register", value);
        return;
    } else if (!regs->semaphore_taken) {
        cx_violation(card, "C3", "reset without the flash semaphore");
    }
    if (card->settings.owned) {
        cx_violation(card, "C2", "reset of a card that another function owns");
    }
    cx_patrol_now(card);
    regs->state = RESET_ASKED;
    regs->quiet_until_ns = cx_now(card) + QUIET_NS;
    regs->vendor_id_polled = false;
    regs->was_open = card->phase == CX_PHASE_OPEN;
    cx_timer_start(card, &regs->reset_timer, begin_reset,
                   card->settings.reset_delay_ms * CX_MS);
}

/*
 * Nothing may touch a card for a second after its reset (C4), except that a
 * driver may poll the vendor ID, and go on as soon as that answers (T5).
 */
bool cx_regs_must_be_quiet(const CxCard *card)
{
    const CxRegs *regs = card->regs;

    return regs->state != AWAKE ||
           (!regs->vendor_id_polled && cx_now(card) < regs->quiet_until_ns);
}

bool cx_card_config_access(CxCard *card, unsigned offset, unsigned bytes,
                           bool write)
{
    CxRegs *regs = card->regs;
    bool saving_or_restoring =
        (regs->claimed || regs->was_reset) && !regs->commanded;

    if (cx_card_is_gone(card)) {
        return false;
    }
    if (write || offset != CONFIG_VENDOR_ID) {
        if (cx_regs_must_be_quiet(card)) {
            cx_violation(card, "C4", "access to configuration offset 0x%x "
                         "during the reset", offset);
        }
    } else if (cx_now(card) < regs->quiet_until_ns) {
        regs->vendor_id_polled = true;
        cx_tolerated(card, "T5");
    }
    if (saving_or_restoring && offset + bytes > CONFIG_GATEWAY &&
        offset < CONFIG_GATEWAY + CONFIG_GATEWAY_BYTES) {
        cx_violation(card, "C5", "configuration offset 0x%x %s around a reset",
                     offset, write ? "written" : "read");
    }
    return regs->state != RESETTING;
}

void cx_regs_check_command(CxCard *card, bool needs_reset)
{
    if (card->settings.owned) {
        cx_violation(card, "C2", "another function owns the card");
    }
    if (!card->regs->was_reset && needs_reset) {
        cx_violation(card, "C3", "the card has not been reset");
    }
    card->regs->commanded = true;
}

bool cx_regs_semaphore_taken(const CxCard *card)
{
    return card->regs->semaphore_taken;
}

static uint32_t read_ownership(CxCard *card)
{
    CxRegs *regs = card->regs;

    if (card->settings.owned || regs->claimed) {
        return 1;
    }
    regs->claimed = true;
    return 0;
}

static void write_ownership(CxCard *card, uint32_t value)
{
    if (value || card->settings.owned) {
        cx_violation(card, "C2", "0x%x written to the ownership word%s", value,
                     card->settings.owned ? ", which another holds" : "");
        return;
    }
    card->regs->claimed = false;
    card->regs->was_reset = false;
    card->regs->commanded = false;
}

static uint32_t read_semaphore(CxCard *card)
{
    CxRegs *regs = card->regs;
    uint64_t now = cx_now(card);

    regs->semaphore_first_read_ns = cx_min(regs->semaphore_first_read_ns, now);
    if (regs->semaphore_taken || now - regs->semaphore_first_read_ns <
                                     card->settings.semaphore_busy_ms * CX_MS) {
        return 1;
    }
    regs->semaphore_taken = true;
    return 0;
}

/* A driver may dump BAR0 after a fatal error (T19), and at no other time. */
static void unknown_register(CxCard *card, const char *access, uint32_t offset)
{
    if (cx_hcr_hung(card)) {
        cx_tolerated(card, "T19");
    } else {
        cx_violation(card, "C1", "%s of unknown register 0x%x", access, offset);
    }
}

static bool within(uint64_t offset, uint64_t base, uint64_t bytes)
{
    return offset - base < bytes;
}

static bool in_error_buffer(uint64_t offset)
{
    return within(offset, CX_ERROR_BUFFER,
                  sizeof(uint32_t) * CX_ERROR_BUFFER_WORDS);
}

static uint32_t read_word(CxCard *card, uint32_t offset)
{
    uint32_t noise;

    if (within(offset, HCR, sizeof(uint32_t) * CX_HCR_WORDS)) {
        return cx_hcr_read(card, (offset - HCR) / 4);
    }
    if (in_error_buffer(offset)) {
        return cx_error_buffer_read(card, (offset - CX_ERROR_BUFFER) / 4);
    }
    if (card->caps.cq_timestamps &&
        within(offset, CX_CLOCK_REGISTER, sizeof(uint64_t))) {
        return (uint32_t)(cx_core_clock(card) >>
                          (offset == CX_CLOCK_REGISTER ? 32 : 0));
    }
    switch (offset) {
    case OWNERSHIP:
        return read_ownership(card);
    case SEMAPHORE:
        return read_semaphore(card);
    case HARDWARE_ID:
        return card->caps.hardware_id;
    default:
        unknown_register(card, "read", offset);
        cx_junk(card, &noise, sizeof(noise));
        return noise;
    }
}

static void write_word(CxCard *card, uint32_t offset, uint32_t value)
{
    if (within(offset, HCR, sizeof(uint32_t) * CX_HCR_WORDS)) {
        cx_hcr_write(card, (offset - HCR) / 4, value);
    } else if (offset == OWNERSHIP) {
        write_ownership(card, value);
    } else if (offset == RESET) {
        write_reset(card, value);
    } else {
        unknown_register(card, "write", offset);
    }
}

static bool whole_words(uint64_t offset, unsigned bytes)
{
    return bytes >= 4 && offset % bytes == 0;
}

/* False if the access goes no further. */
static bool check_control_access(CxCard *card, uint64_t offset, unsigned bytes)
{
    bool hcr = within(offset, HCR, sizeof(uint32_t) * CX_HCR_WORDS);

    if (!whole_words(offset, bytes)) {
        cx_violation(card, hcr ? "C6" : "C1",
                     "%u-byte access to register 0x%" PRIx64, bytes, offset);
        return false;
    }
    if (hcr && offset + bytes > OWNERSHIP) {
        cx_violation(card, "C2", "an HCR access reaches the ownership word");
    }
    return true;
}

static bool in_clock_page(const CxCard *card, uint64_t offset)
{
    return card->caps.cq_timestamps &&
           offset >> CX_PAGE_SHIFT == CX_CLOCK_REGISTER >> CX_PAGE_SHIFT;
}

static bool in_clear_register(const CxCard *card, unsigned bar, uint64_t offset)
{
    return bar == card->caps.clear_bar &&
           within(offset, card->caps.clear_offset, CLEAR_REGISTER_BYTES);
}

/*
 * Applications map the clock's page, so no read there is the driver's.  mlx4
 * resets a failed card while its queues, handlers and watchdog still run (T21).
 */
void cx_card_note_access(CxCard *card, unsigned bar, uint64_t offset,
                         bool write)
{
    bool read_of_control = bar == CX_CONTROL_BAR && !write;

    *(write ? &card->counters.mmio_writes : &card->counters.mmio_reads) += 1;
    if (!cx_regs_must_be_quiet(card) ||
        (read_of_control && in_clock_page(card, offset))) {
        return;
    }
    if (card->regs->was_open &&
        (bar == CX_UAR_BAR || in_clear_register(card, bar, offset) ||
         (read_of_control && in_error_buffer(offset)))) {
        cx_tolerated(card, "T21");
    } else {
        cx_violation(card, "C4", "%s of BAR%u at 0x%" PRIx64 " during the "
                     "reset", write ? "write" : "read", bar, offset);
    }
}

void cx_card_read(CxCard *card, unsigned bar, uint64_t offset, uint8_t *data,
                  unsigned bytes)
{
    cx_card_note_access(card, bar, offset, false);
    memset(data, 0xff, bytes);
    if (bar != CX_CONTROL_BAR || cx_card_is_gone(card)) {
        return;
    }
    if (in_clock_page(card, offset) &&
        (!whole_words(offset, bytes) ||
         !within(offset, CX_CLOCK_REGISTER, sizeof(uint64_t)))) {
        return;
    }
    if (card->regs->state == RESETTING ||
        !check_control_access(card, offset, bytes)) {
        return;
    }
    for (unsigned at = 0; at < bytes; at += 4) {
        cx_store_be(data + at, 4, read_word(card, (uint32_t)offset + at));
    }
}

static void write_control(CxCard *card, uint64_t offset, const uint8_t *data,
                          unsigned bytes)
{
    if (card->regs->state == RESETTING ||
        !check_control_access(card, offset, bytes)) {
        return;
    }
    if (bytes == 8 && within(offset, HCR, OWNERSHIP - HCR)) {
        cx_tolerated(card, "T6");
    }
    for (unsigned at = 0; at < bytes; at += 4) {
        write_word(card, (uint32_t)offset + at,
                   (uint32_t)cx_load_be(data + at, 4));
    }
}

static void write_clear(CxCard *card, uint64_t offset, const uint8_t *data,
                        unsigned bytes)
{
    uint8_t bits[CLEAR_REGISTER_BYTES] = { 0 };

    memcpy(bits + offset, data, bytes);
    if (bytes < sizeof(bits)) {
        cx_tolerated(card, "T14");
    }
    cx_interrupt_clear(card, cx_load_be(bits, sizeof(bits)));
}

static void trace_doorbell(CxCard *card, uint64_t offset, const uint8_t *data,
                           unsigned bytes)
{
    if (cx_trace_begin(card, "write")) {
        cx_trace_number(card, "bar", CX_UAR_BAR);
        cx_trace_number(card, "offset", offset);
        cx_trace_number(card, "size", bytes);
        cx_trace_number(card, "value", cx_load_be(data, bytes));
        cx_trace_end(card);
    }
}

static void write_uar(CxCard *card, uint64_t bar_offset, const uint8_t *data,
                      unsigned bytes)
{
    bool blueflame = bar_offset >= card->caps.uar_bytes;
    uint32_t in_area = (uint32_t)(bar_offset % card->caps.uar_bytes);
    uint32_t uar = in_area >> card->hca.uar_page_shift;
    unsigned offset = in_area - (uar << card->hca.uar_page_shift);
    unsigned slot = (offset - EQ_DOORBELLS) / EQ_DOORBELL_STRIDE;
    bool whole = whole_words(offset, bytes);

    if (!blueflame) {
        trace_doorbell(card, bar_offset, data, bytes);
    }
    if (!blueflame && uar < CX_EQ_UARS && slot < CX_EQS_PER_UAR) {
        if (whole && offset % EQ_DOORBELL_STRIDE == 0) {
            cx_eq_doorbell(card, uar * CX_EQS_PER_UAR + slot,
                           (uint32_t)cx_load_be(data, 4));
        } else {
            cx_violation(card, "C32", "%u bytes at 0x%x are no EQ doorbell",
                         bytes, offset);
        }
    } else if (uar < card->hca.first_uar) {
        cx_violation(card, "C27", "write at 0x%x of UAR %u, which has only EQ "
                     "doorbells", offset, uar);
    } else if (!whole) {
        cx_violation(card, blueflame ? "D14" : "C1", "UAR %u: a store of %u "
                     "bytes at 0x%x", uar, bytes, offset);
    } else if (blueflame) {
        cx_blueflame_write(card, uar, offset, data, bytes);
    } else {
        cx_doorbell_write(card, uar, offset, data, bytes);
    }
}

void cx_card_write(CxCard *card, unsigned bar, uint64_t offset,
                   const uint8_t *data, unsigned bytes)
{
    cx_card_note_access(card, bar, offset, true);
    if (cx_card_is_gone(card)) {
        return;
    }
    if (in_clear_register(card, bar, offset) && whole_words(offset, bytes)) {
        write_clear(card, offset - card->caps.clear_offset, data, bytes);
    } else if (bar == CX_CONTROL_BAR) {
        write_control(card, offset, data, bytes);
    } else if (card->phase == CX_PHASE_OPEN) {
        write_uar(card, offset, data, bytes);
    } else {
        card->counters.dead_doorbells++;
    }
}

void cx_regs_power_on(CxCard *card)
{
    cx_timer_stop(card, &card->regs->reset_timer);
    *card->regs = (CxRegs){ .state = AWAKE };
}

static void regs_create(CxCard *card)
{
    card->regs = cx_alloc(sizeof(*card->regs));
}

static void regs_reset(CxCard *card)
{
    CxRegs *regs = card->regs;

    regs->claimed = false; /* U12 */
    regs->commanded = false;
    regs->semaphore_taken = false;
    regs->semaphore_first_read_ns = CX_NEVER;
}

static void regs_destroy(CxCard *card)
{
    cx_timer_stop(card, &card->regs->reset_timer);
    free(card->regs);
}

const CxComponent cx_regs_component = {
    .create = regs_create,
    .reset = regs_reset,
    .destroy = regs_destroy,
};
