/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The model on the host, under ASan and UBSan: tests, and a fake host for them.
 *
 * Each test runs in a process of its own.  It fails on a failed check, on a
 * violation that it did not expect, and on memory that the model leaks.
 */
#ifndef HARNESS_H
#define HARNESS_H

#include <string.h>

#include "card.h"

typedef struct Test {
    const char *name;
    void (*run)(void);
    struct Test *next;
} Test;

void test_register(Test *test);

/* At the start of a line, where test_model.py finds it. */
#define TEST(suite, name)                                                      \
    static void test_##suite##_##name(void);                                   \
    __attribute__((constructor)) static void add_##suite##_##name(void)        \
    {                                                                          \
        static Test test = { #suite "." #name, test_##suite##_##name, NULL };  \
        test_register(&test);                                                  \
    }                                                                          \
    static void test_##suite##_##name(void)

_Noreturn void test_fail(const char *file, int line, const char *format, ...)
    CX_PRINTF(3);
void test_check_equal(const char *file, int line, const char *text,
                      uint64_t actual, uint64_t expected);

#define CHECK(condition)                                                       \
    ((condition) ? (void)0 : test_fail(__FILE__, __LINE__, "%s", #condition))
#define CHECK_EQ(actual, expected)                                             \
    test_check_equal(__FILE__, __LINE__, #actual, actual, expected)

/* A card, and the machine around it. */
typedef struct Rig {
    CxCard *card;
    struct Driver *driver;

    bool bus_master, msix; /* both start on, and survive a reset */
    bool intx;
    unsigned interrupts[256]; /* by vector */
    unsigned config_resets;

    bool disabled; /* memory decoding is off, as well as bus mastering */
    bool no_slot, slot_busy, unplugged;
    unsigned fatal_errors, nonfatal_errors;

    bool quiet; /* its log is not printed */
    uint64_t wake_ns;
    char violations[256]; /* the ids that no test has claimed, as " C7 C9" */
    struct Rig *next;
} Rig;

/* A powered card with @properties, as in "card=cx2 seed=7".  Freed for you. */
Rig *rig_new(const char *properties);
void rig_set(Rig *rig, const char *name, const char *value);
void rig_fault(Rig *rig, const char *line);
/* Is the fault refused, with @reason in the message? */
bool rig_refuses(Rig *rig, const char *line, const char *reason);
/* By its name in the counters' text; 0 if it is not there. */
uint64_t rig_counter(const Rig *rig, const char *name);

/* Since the last claim, exactly these rules were broken, as in "C7 C9". */
#define CHECK_VIOLATIONS(rig, ids) rig_claim(__FILE__, __LINE__, rig, ids)
void rig_claim(const char *file, int line, Rig *rig, const char *ids);
/* A command was refused with @status, for breaking @id. */
#define CHECK_REFUSED(rig, call, status, id)                                   \
    (CHECK_EQ(call, status), CHECK_VIOLATIONS(rig, id))

uint32_t rig_read(Rig *rig, uint32_t offset); /* a big-endian word of BAR0 */
void rig_write(Rig *rig, unsigned bar, uint64_t offset, uint64_t value,
               unsigned bytes);

/* Time passes only here, for all cards together. */
void pass_time(uint64_t ns);

/*
 * Zeroed memory that every card can reach: whole pages, aligned to their size
 * rounded up to a power of two.  DMA to freed memory faults.
 */
void *dma_alloc(size_t bytes);
void dma_free(const void *start, size_t bytes);
uint64_t bus_address(const void *pointer);

#endif
