/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The card: what its components share, and what makes a component.
 * This header brings in every service that a component may call.
 */
#ifndef CX_CARD_H
#define CX_CARD_H

#include "budget.h"
#include "cmd.h"
#include "control.h"
#include "eq.h"
#include "field.h"
#include "host.h"
#include "key.h"
#include "mtt.h"
#include "object.h"
#include "profile.h"
#include "report.h"
#include "timer.h"
#include "util.h"

/*
 * Every member is optional, and each list ends with a row of zeros.  stop() and
 * destroy() run in the reverse order of CX_COMPONENTS, the others in order.
 */
typedef struct CxComponent {
    /* Allocate state.  No property is set yet, and card->caps is empty. */
    void (*create)(CxCard *card);
    /* INIT_HCA has succeeded. */
    void (*start)(CxCard *card);
    /*
     * CLOSE_HCA, or a reset of an open card: free every object and stop its
     * timers.  Releasing buffers and numbers touches no host memory here.
     */
    void (*stop)(CxCard *card);
    /* Power-on or reset, after any stop(); card->caps and quirks are new. */
    void (*reset)(CxCard *card);
    /* Free state, after any stop(). */
    void (*destroy)(CxCard *card);
    /* cx_dma_touch() the host memory that it holds, up to the first failure. */
    bool (*touch)(CxCard *card);

    const CxCommand *commands;
    const CxProperty *properties;
    const CxFault *faults;
} CxComponent;

/* A row stands for "const CxComponent cx_NAME_component", in its own file. */
#define CX_COMPONENTS(X)                                                       \
    X(timer)                                                                   \
    X(report)                                                                  \
    X(bus)                                                                     \
    X(trace)                                                                   \
    X(profile)                                                                 \
    X(patrol)                                                                  \
    X(regs)                                                                    \
    X(command)                                                                 \
    X(patch)                                                                   \
    X(hcr)                                                                     \
    X(pages)                                                                   \
    X(firmware)                                                                \
    X(leftover)                                                                \
    X(query)                                                                   \
    X(health)                                                                  \
    X(icm)                                                                     \
    X(hca)                                                                     \
    X(object)                                                                  \
    X(mtt)                                                                     \
    X(mpt)                                                                     \
    X(eq)                                                                      \
    X(eq_faults)                                                               \
    X(port)                                                                    \
    X(port_cmd)                                                                \
    X(port_type)                                                               \
    X(eth_cmd)                                                                 \
    X(eth_qos)                                                                 \
    X(access)                                                                  \
    X(eth_stats)                                                               \
    X(eth_control)                                                             \
    X(mad_ifc)                                                                 \
    X(mcg)                                                                     \
    X(flow)                                                                    \
    X(diag)                                                                    \
    X(cq)                                                                      \
    X(srq)                                                                     \
    X(qp)                                                                      \
    X(qp_update)                                                               \
    X(cq_faults)                                                               \
    X(queue_faults)

#define X(name) extern const CxComponent cx_##name##_component;
CX_COMPONENTS(X)
#undef X

typedef enum CxSteering {
    CX_STEERING_A0,
    CX_STEERING_B0,
    CX_STEERING_DEVICE_MANAGED,
} CxSteering;

/* What INIT_HCA chose; valid in CX_PHASE_OPEN. */
typedef struct CxHca {
    unsigned log_count[CX_KINDS];
    uint32_t first[CX_KINDS], limit[CX_KINDS]; /* the numbers software gets */
    bool system_eqs;
    unsigned log_rdmarc_per_qp; /* the deepest responder (C45) */
    unsigned uar_page_shift;
    uint32_t uars, first_uar;
    unsigned eqe_bytes, cqe_bytes;   /* from one entry to the next */
    unsigned eqe_offset, cqe_offset; /* of the 32 bytes in use (C31, D24) */
    CxSteering steering;
    unsigned log_mcg_entry_bytes, log_mcg_hash_entries, log_mcg_entries;
    bool check_ud_port, ipoib_checksum, counters, windows, big_endian_host;
} CxHca;

struct CxCard {
    const CxHost *host;
    void *opaque;

    CxSettings settings, quirks;
    CxCaps caps;
    bool powered;
    CxPhase phase;
    CxHca hca;
    CxCounters counters;

    /* Each component's own state, which only its files define. */
    struct CxControl *control;
    struct CxTimers *timers;
    struct CxReport *report;
    struct CxBus *bus;
    struct CxTrace *trace;
    struct CxSpecimen *specimen;
    struct CxPatrol *patrol;
    struct CxRegs *regs;
    struct CxCommands *commands;
    struct CxPatches *patches;
    struct CxHcr *hcr;
    struct CxPages *pages;
    struct CxFirmware *firmware;
    struct CxLeftover *leftover;
    struct CxQuery *query;
    struct CxHealth *health;
    struct CxIcm *icm;
    struct CxObjects *objects;
    struct CxMpts *mpts;
    struct CxEqs *eqs;
    struct CxEqNoise *eq_noise;
    struct CxQueues *queues;
    struct CxFabric *fabric;
};

/* The 48-bit clock that stamps completions and that BAR0 shows. */
uint64_t cx_core_clock(const CxCard *card);

/* RoCE v2's, as CONFIG_DEV set it; 0 until then. */
uint16_t cx_roce_udp_port(const CxCard *card);

#endif
