/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Properties and faults: how an operator steers the card from outside. */
#ifndef CX_CONTROL_H
#define CX_CONTROL_H

#include "host.h"
#include "util.h"

/*
 * Properties that are numbers or switches: member, name, default, least, most.
 * card->settings has each as last set; card->quirks as it was at the last
 * reset, for what a driver must not see change.  docs/model.md describes them.
 */
#define CX_SETTINGS(X)                                                         \
    X(mgid_collide, "mgid-collide", 0, 0, 1)                                   \
    X(ports, "ports", 2, 1, 2)                                                 \
    X(dpdp, "dpdp", 1, 0, 1)                                                   \
    X(roce, "roce", 1, 0, 1)                                                   \
    X(serial, "serial", 1, 0, 0xffff)                                          \
    X(seed, "seed", 1, 0, UINT64_MAX)                                          \
    X(prompt, "prompt", 0, 0, 1)                                               \
    X(owned, "owned", 0, 0, 1)                                                 \
    X(msix_lost, "msix-lost", 0, 0, 1)                                         \
    X(semaphore_busy_ms, "semaphore-busy-ms", 0, 0, UINT32_MAX)                \
    X(reset_delay_ms, "reset-delay-ms", 0, 0, UINT32_MAX)                      \
    X(reset_ms, "reset-ms", 100, 0, UINT32_MAX)                                \
    X(interface_revision, "interface-revision", 3, 0, 0xffff)                  \
    X(blueflame_count, "blueflame-count", 0, 0, 1)                             \
    X(large_entries, "large-entries", 1, 0, 1)                                 \
    X(eqs, "eqs", 512, 1, 512)                                                 \
    X(reserved_uars, "reserved-uars", 0, 0, 15)                                \
    X(uar_mib_log2, "uar-mib-log2", 2, 0, 8)                                   \
    X(device_id, "device-id", 0, 0, 0xfffe)                                    \
    X(sensor, "sensor", 1, 0, 1)                                               \
    X(celsius, "celsius", 55, 0, 255)                                          \
    X(memory_mib, "memory-mib", 1024, 1, UINT32_MAX)                           \
    X(vectors, "vectors", 256, 0, 256)

typedef struct CxSettings {
#define X(member, name, initial, least, most) uint64_t member;
    CX_SETTINGS(X)
#undef X
} CxSettings;

/* Any other property.  It starts as "", for which set() is not called. */
typedef struct CxProperty {
    const char *name;
    bool (*set)(CxCard *card, const char *value, CxError *error);
    /* In place of set(), for one that can only be read. */
    void (*print)(const CxCard *card, FILE *out);
} CxProperty;

enum { CX_FAULT_BYTES = 512 }; /* a fault's line is shorter than this */

/* @args holds between least_args and most_args words, then NULL. */
typedef struct CxFault {
    const char *name;
    const char *usage; /* of the arguments, such as "[PORT]" */
    unsigned least_args, most_args;
    bool (*inject)(CxCard *card, char **args, CxError *error);
} CxFault;

/* Fills in @error and returns false. */
bool cx_fail(CxError *error, const char *format, ...) CX_PRINTF(2);
/* Decimal or 0x hexadecimal; from 0 to 1, also on or off.  @what names it. */
bool cx_parse_number(const char *text, const char *what, uint64_t least,
                     uint64_t most, uint64_t *value, CxError *error);

#endif
