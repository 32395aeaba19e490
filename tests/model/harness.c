/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs one test: model-test SUITE.NAME [SEED [COPIES]].  With a seed, the
 * fuzzer works on copies of it.  Without a name, lists the tests.
 */
#include "fuzz.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, MEMORY_PAGES = 1 << 18 };
#define BUS_BASE UINT64_C(0x1200000000)

static Test *tests;
static Rig *rigs;
static uint64_t now_ns = CX_SECOND;
static uint8_t *memory;
static size_t pages_used;
static bool reachable[MEMORY_PAGES];

void test_register(Test *test)
{
    test->next = tests;
    tests = test;
}

void test_fail(const char *file, int line, const char *format, ...)
{
    va_list args;

    fprintf(stderr, "%s:%d: failed: ", file, line);
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    _exit(EXIT_FAILURE);
}

void test_check_equal(const char *file, int line, const char *text,
                      uint64_t actual, uint64_t expected)
{
    if (actual != expected) {
        test_fail(file, line, "%s is 0x%" PRIx64 ", not 0x%" PRIx64, text,
                  actual, expected);
    }
}

void *dma_alloc(size_t bytes)
{
    size_t pages = cx_div_round_up(bytes, PAGE), alignment = 1, first;

    while (alignment < pages) {
        alignment *= 2;
    }
    /* An unreachable page before each allocation catches overruns. */
    first = cx_div_round_up(pages_used + 1, alignment) * alignment;
    pages_used = first + pages;
    CHECK(pages_used <= MEMORY_PAGES);
    memset(reachable + first, true, pages);
    return memory + first * PAGE;
}

void dma_free(const void *start, size_t bytes)
{
    memset(reachable + ((const uint8_t *)start - memory) / PAGE, false,
           cx_div_round_up(bytes, PAGE));
}

uint64_t bus_address(const void *pointer)
{
    return BUS_BASE + (uint64_t)((const uint8_t *)pointer - memory);
}

static CxDmaResult check_dma(const Rig *rig, uint64_t addr, size_t bytes)
{
    uint64_t offset = addr - BUS_BASE, size = (uint64_t)MEMORY_PAGES * PAGE;

    if (rig->disabled) {
        return CX_DMA_DISABLED;
    }
    if (!rig->bus_master) {
        return CX_DMA_NOT_MASTER;
    }
    if (offset >= size || bytes > size - offset) {
        return CX_DMA_FAULT;
    }
    for (uint64_t page = offset / PAGE; page * PAGE < offset + bytes; page++) {
        if (!reachable[page]) {
            return CX_DMA_FAULT;
        }
    }
    return CX_DMA_OK;
}

static CxDmaResult dma_read(void *rig, uint64_t addr, void *data, size_t bytes)
{
    CxDmaResult result = check_dma(rig, addr, bytes);

    if (!result) {
        memcpy(data, memory + (addr - BUS_BASE), bytes);
        fuzz_note_read(memory + (addr - BUS_BASE), bytes);
    }
    return result;
}

static CxDmaResult dma_write(void *rig, uint64_t addr, const void *data,
                             size_t bytes)
{
    CxDmaResult result = check_dma(rig, addr, bytes);

    if (!result) {
        memcpy(memory + (addr - BUS_BASE), data, bytes);
    }
    return result;
}

static bool msix_enabled(void *rig)
{
    return ((Rig *)rig)->msix;
}

static void msix_notify(void *rig, unsigned vector)
{
    ((Rig *)rig)->interrupts[vector]++;
}

static void set_intx(void *rig, bool level)
{
    ((Rig *)rig)->intx = level;
}

static uint64_t now(void *rig)
{
    return now_ns;
}

static void wake_at(void *rig, uint64_t ns)
{
    ((Rig *)rig)->wake_ns = ns;
}

/* Cables over sockets are tested with real guests. */
static void watch_fd(void *rig, int fd, CxFdFn *readable, CxFdFn *writable,
                     void *context)
{
    CHECK(!readable && !writable);
}

static void reset_config(void *rig)
{
    ((Rig *)rig)->config_resets++;
}

static void log_line(void *opaque, const char *line)
{
    Rig *rig = opaque;
    size_t used = strlen(rig->violations);
    char id[8];

    if (!rig->quiet) {
        puts(line);
        fflush(stdout);
    }
    if (sscanf(line, "connectx: violation %7[^:]", id) == 1) {
        snprintf(rig->violations + used, sizeof(rig->violations) - used, " %s",
                 id);
    }
}

static bool in_slot(void *rig)
{
    return !((Rig *)rig)->no_slot;
}

static bool report_error(void *opaque, bool fatal)
{
    Rig *rig = opaque;

    *(fatal ? &rig->fatal_errors : &rig->nonfatal_errors) += !rig->slot_busy;
    return !rig->slot_busy;
}

static bool set_present(void *opaque, bool present)
{
    Rig *rig = opaque;

    rig->unplugged = !present || rig->slot_busy;
    return rig->unplugged != present;
}

static const CxHost host = {
    dma_read, dma_write, msix_enabled, msix_notify,  set_intx,
    now,      wake_at,   watch_fd,     reset_config, log_line,
    in_slot,  report_error, set_present,
};

void rig_set(Rig *rig, const char *name, const char *value)
{
    CxError error;

    if (!cx_property_set(rig->card, name, value, &error)) {
        test_fail(__FILE__, __LINE__, "%s", error.text);
    }
}

void rig_fault(Rig *rig, const char *line)
{
    CxError error;

    if (!cx_fault_inject(rig->card, line, &error)) {
        test_fail(__FILE__, __LINE__, "%s", error.text);
    }
}

bool rig_refuses(Rig *rig, const char *line, const char *reason)
{
    CxError error;

    return !cx_fault_inject(rig->card, line, &error) &&
           strstr(error.text, reason);
}

Rig *rig_new(const char *properties)
{
    Rig *rig = cx_alloc(sizeof(*rig));
    char name[64], value[256];
    int length;

    *rig = (Rig){ .bus_master = true, .msix = true, .wake_ns = CX_NEVER,
                  .next = rigs };
    rigs = rig;
    rig->card = cx_card_new(&host, rig);
    while (sscanf(properties, " %63[^=]=%255s%n", name, value, &length) == 2) {
        rig_set(rig, name, value);
        properties += length;
    }
    cx_card_power_on(rig->card);
    return rig;
}

uint64_t rig_counter(const Rig *rig, const char *name)
{
    size_t bytes, length = strlen(name);
    uint64_t value = 0;
    char *text;
    FILE *out = open_memstream(&text, &bytes);

    CHECK(out);
    cx_counters_print(rig->card, out);
    fclose(out);
    for (char *line = text; *line; line = strchr(line, '\n') + 1) {
        if (!strncmp(line, name, length) && line[length] == ' ') {
            value = strtoull(line + length, NULL, 10);
        }
    }
    free(text);
    return value;
}

void rig_claim(const char *file, int line, Rig *rig, const char *ids)
{
    const char *seen = rig->violations + (rig->violations[0] == ' ');

    if (strcmp(seen, ids) != 0) {
        test_fail(file, line, "violations are '%s', not '%s'", seen, ids);
    }
    rig->violations[0] = '\0';
}

uint32_t rig_read(Rig *rig, uint32_t offset)
{
    uint8_t word[4];

    cx_card_read(rig->card, CX_CONTROL_BAR, offset, word, sizeof(word));
    return (uint32_t)cx_load_be(word, sizeof(word));
}

void rig_write(Rig *rig, unsigned bar, uint64_t offset, uint64_t value,
               unsigned bytes)
{
    uint8_t data[8];

    cx_store_be(data, bytes, value);
    cx_card_write(rig->card, bar, offset, data, bytes);
}

void pass_time(uint64_t ns)
{
    uint64_t end = now_ns + ns;

    fuzz_moment(rigs, false);
    for (;;) {
        Rig *first = rigs;

        for (Rig *rig = rigs; rig; rig = rig->next) {
            first = rig->wake_ns < first->wake_ns ? rig : first;
        }
        if (!first || first->wake_ns > end) {
            break;
        }
        /* Work takes time, or a busy card would stop the clock. */
        now_ns = cx_max(now_ns + 1, first->wake_ns);
        cx_card_run(first->card);
        if (now_ns > end) {
            return;
        }
    }
    now_ns = end;
}

static void run(const Test *test)
{
    memory = mmap(NULL, (size_t)MEMORY_PAGES * PAGE, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(memory != MAP_FAILED);
    test->run();
    fuzz_moment(rigs, true);
    for (Rig *rig = rigs; rig; rig = rig->next) {
        cx_card_free(rig->card);
        CHECK_VIOLATIONS(rig, "");
    }
    while (rigs) {
        Rig *rig = rigs;

        rigs = rig->next;
        free(rig->driver);
        free(rig);
    }
}

static uint64_t argument(const char *text, const char *what, uint64_t least,
                         uint64_t most)
{
    uint64_t value = 0;
    CxError error;

    if (!cx_parse_number(text, what, least, most, &value, &error)) {
        fprintf(stderr, "model-test: %s\n", error.text);
        exit(EXIT_FAILURE);
    }
    return value;
}

int main(int argc, char **argv)
{
    for (const Test *test = tests; test; test = test->next) {
        if (argc < 2) {
            puts(test->name);
        } else if (!strcmp(argv[1], test->name)) {
            if (argc > 2) {
                fuzz_begin(argument(argv[2], "SEED", 0, UINT64_MAX),
                           argc > 3 ? argument(argv[3], "COPIES", 1, 1000) : 1);
            }
            run(test);
            return EXIT_SUCCESS;
        }
    }
    if (argc >= 2) {
        fprintf(stderr, "model-test: no test '%s'\n", argv[1]);
    }
    return argc < 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
