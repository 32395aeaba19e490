/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A fabric in the test's own process, linked in place of the library's
 * transport.  Its clock jumps to whatever is due next.
 *
 * It runs the lines of $IBDM_SCRIPT, which are the agent's, and:
 *
 *   local N KEY=VALUE...  local port N, which is port N % 2 + 1 of card N / 2
 *   world KEY=VALUE...    the subnet manager, and faults of the whole
 *   notice NUMBER END     the manager reports on an end
 *   at MS LINE            runs LINE at that time
 *   mark WORD             prints "mark WORD" among the program's output
 *   stop                  sends the program SIGTERM
 *
 * $IBDM_TRACE names a file for a line on each datagram sent, and a last one.
 */
#ifndef SIMULATOR_H
#define SIMULATOR_H

#include "agent.h"
#include "transport.h"

enum { MAX_LOCALS = 8, CLASS_SA = 3 };

typedef struct Local {
    uint32_t present, state, lid, subnet;
    uint32_t pkey, second_pkey;
    uint32_t open_error, deaf, cannot_listen;
    uint32_t event; /* a port event, though nothing else has changed */

    struct link *link;
    uint32_t subscribed[3]; /* the QP, for notices 64, 65 and 144 */
} Local;

typedef struct World {
    uint32_t sm_lid, sa_lid; /* the first redirects to the second */
    uint32_t sm_silent, sm_busy, sm_refuses, sm_ignores; /* the last two: attributes */
    uint32_t sm_filters, sm_forgets;
    uint32_t sm_stopped; /* its host's kernel answers instead */
    uint32_t damage; /* in a thousand datagrams */
    uint32_t seed, failing_allocation;
} World;

extern Local locals[MAX_LOCALS];
extern World world;

bool starts(const char *line, const char *word);
void simulator_run(const char *line);
void simulator_deliver(const Local *local, uint16_t from_lid, const uint8_t *mad,
                       size_t bytes, uint32_t delay_ms);

void manager_answer(Local *local, uint16_t lid, uint32_t from_qp, const uint8_t *request);
void manager_report(unsigned number, const End *end);

#endif
