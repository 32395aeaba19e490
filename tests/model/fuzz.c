/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The fuzzer's copies.  Any violation may result, but a copy must not crash,
 * hang or leak, and its cards must work again after a bus reset.
 */
#include "fuzz.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOVES = 1500, HANG_SECONDS = 60, MAX_CANDIDATES = 64 };

static enum { IDLE, COUNTING, FORKING } mode;
static uint64_t random_state;
static uint64_t *moments_left; /* shared with the run that counts them */
static uint64_t moments;
static unsigned copies_wanted;

uint32_t fuzz_below(uint32_t bound)
{
    return cx_draw_below(&random_state, bound);
}

uint64_t fuzz_value(void)
{
    uint64_t power = CX_BIT(fuzz_below(33));

    switch (fuzz_below(4)) {
    case 0:
        return fuzz_below(4);
    case 1:
        return power - fuzz_below(2);
    case 2:
        return -power;
    default:
        return cx_draw(&random_state) >> fuzz_below(64);
    }
}

void fuzz_spoil(uint8_t *data, size_t bytes)
{
    for (unsigned changes = fuzz_below(4); bytes && changes; changes--) {
        size_t width = CX_BIT(fuzz_below(4));
        size_t at = fuzz_below(bytes) / width * width;

        if (fuzz_below(2) || at + width > bytes) {
            data[at] ^= 1 << fuzz_below(8);
        } else {
            cx_store_be(data + at, width, fuzz_value());
        }
    }
}

void *fuzz_object(const Rig *rig, CxKind kind, uint32_t *number)
{
    void *chosen = NULL, *object;

    for (uint32_t i = 0, seen = 1; seen <= MAX_CANDIDATES &&
         (object = cx_object_next(rig->card, kind, &i)); i++, seen++) {
        if (!fuzz_below(seen)) {
            chosen = object;
            *number = i;
        }
    }
    return chosen;
}

static void check_recovery(Rig *rig)
{
    static const char *const levels[] = {
        "fw_area_bytes", "icm_aux_bytes", "icm_bytes", "mtt_entries",
        "model_bytes", "live_qps", "live_srqs", "live_cqs", "live_eqs",
        "live_mpts",
    };

    rig->bus_master = true;
    rig->disabled = rig->slot_busy = false;
    rig_fault(rig, "command-clear");
    rig_fault(rig, "revive");
    rig_fault(rig, "plug");
    rig_set(rig, "owned", "off");
    rig_set(rig, "semaphore-busy-ms", "0");
    cx_card_power_on(rig->card);
    for (size_t i = 0; i < CX_ARRAY_SIZE(levels); i++) {
        if (rig_counter(rig, levels[i])) {
            test_fail(__FILE__, __LINE__, "%s outlives a reset", levels[i]);
        }
    }
}

static void check_works(Rig *rig)
{
    rig->violations[0] = '\0';
    rig->driver->in = dma_alloc(PAGE_BYTES);
    rig->driver->out = dma_alloc(PAGE_BYTES);
    driver_reset(rig);
    driver_start_firmware(rig);
    CHECK_VIOLATIONS(rig, "");
}

static _Noreturn void abuse(Rig *rigs)
{
    /* With every kind of move, no queue would live long. */
    uint32_t left_out = cx_draw(&random_state);

    mode = IDLE;
    alarm(HANG_SECONDS);
    for (Rig *rig = rigs; rig; rig = rig->next) {
        rig->quiet = true;
    }
    for (unsigned move = 0; move < MOVES; move++) {
        /* The newest cards are those that the test is using. */
        Rig *rig = rigs->next && fuzz_below(2) ? rigs->next : rigs;

        if (rig->driver) {
            fuzz_move(rig, left_out);
        }
    }
    for (Rig *rig = rigs; rig; rig = rig->next) {
        check_recovery(rig);
    }
    if (rigs->driver) {
        check_works(rigs);
    }
    for (Rig *rig = rigs; rig; rig = rig->next) {
        cx_card_free(rig->card);
        rig->card = NULL; /* so that what it leaks is seen */
    }
    exit(EXIT_SUCCESS);
}

/* True in the child.  The parent waits for it, and shares its failure. */
static bool branch(void)
{
    int status = 0;
    pid_t child;

    fflush(NULL);
    child = fork();
    CHECK(child >= 0);
    if (child && (waitpid(child, &status, 0) != child || status)) {
        test_fail(__FILE__, __LINE__, "a copy ended with wait status %#x, %"
                  PRIu64 " moments before the test's end", status,
                  *moments_left);
    }
    return !child;
}

void fuzz_begin(uint64_t seed, unsigned copies)
{
    moments_left = mmap(NULL, sizeof(*moments_left), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(moments_left != MAP_FAILED);
    random_state = seed;
    copies_wanted = copies;
    mode = branch() ? COUNTING : FORKING;
    moments = *moments_left;
}

/* Later moments are likelier, since every test begins with the same bring-up. */
static bool is_chosen(void)
{
    uint64_t passed = moments - *moments_left;

    return cx_draw(&random_state) % (moments * moments * moments) <
           3 * passed * passed * (copies_wanted - 1);
}

void fuzz_moment(Rig *rigs, bool last)
{
    if (mode == COUNTING) {
        ++*moments_left;
        if (last) {
            _exit(EXIT_SUCCESS);
        }
    } else if (mode == FORKING) {
        --*moments_left;
        if ((is_chosen() || last) && rigs && branch()) {
            abuse(rigs);
        }
    }
}
