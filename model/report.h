/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the card tells the operator: broken rules, counters and the trace.
 * Rules go by their ids in docs/rules.md, such as "C7" or "W3".
 */
#ifndef CX_REPORT_H
#define CX_REPORT_H

#include "host.h"
#include "util.h"

/* A driver broke @rule: prints "connectx: violation RULE: ...". */
void cx_violation(CxCard *card, const char *rule, const char *format, ...)
    CX_PRINTF(3);
/* Something that looks wrong but ships (T or W): only counted. */
void cx_tolerated(CxCard *card, const char *rule);
void cx_log(CxCard *card, const char *format, ...) CX_PRINTF(2);

/* Each row is a member of card->counters and a line of the counters' text. */
#define CX_COUNTERS(X)                                                         \
    X(commands)                                                                \
    X(mmio_reads)                                                              \
    X(mmio_writes)                                                             \
    X(interrupts)                                                              \
    X(cable_packets)                                                           \
    X(loopback_packets)                                                        \
    X(lost_packets)                                                            \
    X(multicast_copies)                                                        \
    X(steered_frames)                                                          \
    X(filtered_frames)                                                         \
    X(dropped_frames)                                                          \
    X(bad_frames)                                                              \
    X(unsent_frames)                                                           \
    X(icrc_errors)                                                             \
    X(sourceless_packets)                                                      \
    X(lso_packets)                                                             \
    X(traps)                                                                   \
    X(violations)                                                              \
    X(icm_bytes)                                                               \
    X(icm_aux_bytes)                                                           \
    X(fw_area_bytes)                                                           \
    X(mtt_entries)                                                             \
    X(model_bytes)                                                             \
    X(resets)                                                                  \
    X(bus_resets)                                                              \
    X(pcie_errors)                                                             \
    X(op_requests_acknowledged)                                                \
    X(events)                                                                  \
    X(events_dropped)                                                          \
    X(noise_events)                                                            \
    X(eq_doorbells)                                                            \
    X(send_doorbells)                                                          \
    X(blueflame_doorbells)                                                     \
    X(cq_doorbells)                                                            \
    X(dead_doorbells)                                                          \
    X(send_wqes)                                                               \
    X(unrung_wqes)                                                             \
    X(receive_wqes)                                                            \
    X(completions)                                                             \
    X(cq_events)                                                               \
    X(retransmissions)                                                         \
    X(ack_timeouts)                                                            \
    X(rnr_naks)                                                                \
    X(duplicate_requests)                                                      \
    X(datagrams_dropped)                                                       \
    X(unclaimed_packets)                                                       \
    X(dma_reads)                                                               \
    X(dma_writes)

typedef struct CxCounters {
#define X(name) uint64_t name;
    CX_COUNTERS(X)
#undef X
} CxCounters;

/*
 * One JSON object a line: begin, members, end.  cx_trace_begin() returns false
 * when no trace is being written; skip the rest then.
 */
bool cx_trace_begin(CxCard *card, const char *kind);
void cx_trace_number(CxCard *card, const char *name, uint64_t value);
void cx_trace_text(CxCard *card, const char *name, const char *text);
void cx_trace_bytes(CxCard *card, const char *name, const void *data,
                    size_t bytes);
void cx_trace_end(CxCard *card);

#endif
