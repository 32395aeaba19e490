/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One heap holds timers and deferred work, and the host keeps one timer for
 * its top.  Deferred work counts as due when the last run began, so it neither
 * waits for the clock nor starves the timers that have expired since.
 */
#include "core.h"

#include <stdlib.h>
#include <string.h>

enum {
    RUN_BUDGET = 64,     /* pieces of work in one cx_card_run() */
    RUN_STEPS = 1 << 16, /* after which it starts no further piece */
    REORDER_WINDOW = 16, /* how many later pieces may overtake one */
};

typedef struct CxTimers {
    CxTimer **heap; /* from index 1 */
    size_t count, capacity;
    uint64_t sequence;
    uint64_t run_began_ns;
    uint64_t wake_ns; /* as last told to the host */
    bool running;
    uint64_t random;
} CxTimers;

uint64_t cx_now(const CxCard *card)
{
    return card->host->now_ns(card->opaque);
}

bool cx_card_is_prompt(const CxCard *card)
{
    return card->settings.prompt;
}

static bool precedes(const CxTimer *a, const CxTimer *b)
{
    return a->due_ns != b->due_ns ? a->due_ns < b->due_ns : a->order < b->order;
}

static void place(CxTimers *timers, CxTimer *timer, size_t slot)
{
    timers->heap[slot] = timer;
    timer->slot = slot;
}

/* Puts @timer where it belongs, starting from the vacant @slot. */
static void sift(CxTimers *timers, CxTimer *timer, size_t slot)
{
    CxTimer **heap = timers->heap;

    for (; slot > 1 && precedes(timer, heap[slot / 2]); slot /= 2) {
        place(timers, heap[slot / 2], slot);
    }
    for (size_t child; (child = 2 * slot) <= timers->count; slot = child) {
        if (child < timers->count && precedes(heap[child + 1], heap[child])) {
            child++;
        }
        if (!precedes(heap[child], timer)) {
            break;
        }
        place(timers, heap[child], slot);
    }
    place(timers, timer, slot);
}

static void grow(CxTimers *timers)
{
    size_t capacity = 2 * timers->capacity;
    CxTimer **heap = (CxTimer **)cx_alloc(capacity * sizeof(CxTimer *));

    memcpy((void *)heap, (void *)timers->heap,
           timers->capacity * sizeof(CxTimer *));
    free((void *)timers->heap);
    timers->heap = heap;
    timers->capacity = capacity;
}

static void wake_at(CxCard *card, uint64_t ns)
{
    card->timers->wake_ns = ns;
    card->host->wake_at(card->opaque, ns);
}

static void schedule(CxCard *card, CxTimer *timer, CxTimerFn *fn,
                     uint64_t due_ns)
{
    CxTimers *timers = card->timers;

    timer->fn = fn;
    timer->due_ns = due_ns;
    timer->order = timers->sequence++;
    if (!card->settings.prompt) {
        timer->order += cx_random(card, REORDER_WINDOW);
    }
    if (timers->count + 1 == timers->capacity) {
        grow(timers);
    }
    sift(timers, timer, timer->slot ? timer->slot : ++timers->count);
    if (!timers->running && due_ns < timers->wake_ns) {
        wake_at(card, due_ns);
    }
}

void cx_timer_start(CxCard *card, CxTimer *timer, CxTimerFn *fn,
                    uint64_t delay_ns)
{
    uint64_t now = cx_now(card);

    schedule(card, timer, fn, now + cx_min(delay_ns, CX_NEVER - now));
}

void cx_defer(CxCard *card, CxTimer *timer, CxTimerFn *fn)
{
    uint64_t due_ns = card->timers->run_began_ns;

    if (timer->slot && timer->due_ns <= due_ns) {
        timer->fn = fn;
    } else {
        schedule(card, timer, fn, due_ns);
    }
}

/* The host may still wake the card for it, to find nothing due. */
void cx_timer_stop(CxCard *card, CxTimer *timer)
{
    CxTimers *timers = card->timers;
    CxTimer *last;

    if (!timer->slot) {
        return;
    }
    last = timers->heap[timers->count--];
    if (last != timer) {
        sift(timers, last, timer->slot);
    }
    timer->slot = 0;
}

static uint64_t next_due(const CxTimers *timers)
{
    return timers->count ? timers->heap[1]->due_ns : CX_NEVER;
}

bool cx_card_run(CxCard *card)
{
    CxTimers *timers = card->timers;
    uint64_t last_step = cx_budget_steps() + RUN_STEPS;
    unsigned done = 0;

    timers->run_began_ns = cx_now(card);
    if (timers->run_began_ns < timers->wake_ns) {
        return false;
    }
    timers->running = true;
    for (; done < RUN_BUDGET && cx_budget_steps() < last_step &&
           next_due(timers) <= timers->run_began_ns;
         done++) {
        CxTimer *timer = timers->heap[1];

        cx_timer_stop(card, timer);
        timer->fn(card, timer);
    }
    timers->running = false;
    wake_at(card, next_due(timers));
    return done > 0;
}

uint32_t cx_random(CxCard *card, uint32_t bound)
{
    return cx_draw_below(&card->timers->random, bound);
}

bool cx_sometimes(CxCard *card, uint32_t n)
{
    return !card->settings.prompt && cx_random(card, n) == 0;
}

void cx_junk(CxCard *card, void *data, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
        uint64_t noise = cx_draw(&card->timers->random);

        memcpy((uint8_t *)data + at, &noise, cx_min(sizeof(noise), bytes - at));
    }
}

static void timers_create(CxCard *card)
{
    CxTimers *timers = cx_alloc(sizeof(*timers));

    timers->capacity = 2;
    timers->heap = (CxTimer **)cx_alloc(timers->capacity * sizeof(CxTimer *));
    timers->wake_ns = CX_NEVER;
    card->timers = timers;
}

static void timer_reset(CxCard *card)
{
    card->timers->random = card->quirks.seed ^ card->quirks.serial << 48;
}

static void timer_destroy(CxCard *card)
{
    free((void *)card->timers->heap);
    free(card->timers);
}

const CxComponent cx_timer_component = {
    .create = timers_create,
    .reset = timer_reset,
    .destroy = timer_destroy,
};
