/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Time and chance: deferred work, timers, and the seeded generator that
 * varies their order.  The card never finishes anything inside the register
 * write that asked for it.
 */
#ifndef CX_TIMER_H
#define CX_TIMER_H

#include "host.h"
#include "util.h"

typedef struct CxTimer CxTimer;

/* Finds its object with CX_CONTAINER_OF(), and does a bounded piece of work. */
typedef void CxTimerFn(CxCard *card, CxTimer *timer);

/* All zeros is a stopped timer.  Stop a timer before freeing it. */
struct CxTimer {
    CxTimerFn *fn;
    uint64_t due_ns;
    uint64_t order; /* among timers due together */
    size_t slot;    /* in the card's heap, from 1; 0 when stopped */
};

uint64_t cx_now(const CxCard *card);

/* Runs @fn once, @delay_ns from now.  A pending timer is moved. */
void cx_timer_start(CxCard *card, CxTimer *timer, CxTimerFn *fn,
                    uint64_t delay_ns);
void cx_timer_stop(CxCard *card, CxTimer *timer);

/*
 * Runs @fn soon, in a varied order among other deferred work; on a prompt
 * card, first come first served.  Work that is already deferred keeps its
 * place.  Work deferred by other work costs no trip through the host.
 */
void cx_defer(CxCard *card, CxTimer *timer, CxTimerFn *fn);

static inline bool cx_timer_pending(const CxTimer *timer)
{
    return timer->slot != 0;
}

/* Runs a pending timer now. */
static inline void cx_timer_expire(CxCard *card, CxTimer *timer)
{
    if (cx_timer_pending(timer)) {
        cx_timer_stop(card, timer);
        timer->fn(card, timer);
    }
}

/* A number below @bound, which is not 0. */
uint32_t cx_random(CxCard *card, uint32_t bound);
/* True once in @n times, to pick an awkward path; never on a prompt card. */
bool cx_sometimes(CxCard *card, uint32_t n);
/* Noise, for what silicon leaves undefined. */
void cx_junk(CxCard *card, void *data, size_t bytes);

#endif
