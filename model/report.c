/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Violations, tolerated habits and counters. */
#include "core.h"

#include <assert.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define RULE_LETTERS "CDTUW"

enum {
    RULE_NUMBERS = 100,
    LAST_T_RULE = 21,
    LAST_W_RULE = 20,
    LINES_PER_SECOND = 20, /* for each rule, so a guest cannot flood the log */
    TEXT_BYTES = 320,
};

typedef struct Rule {
    uint64_t violated, tolerated;
    uint64_t second, lines_that_second;
} Rule;

typedef struct CxReport {
    Rule rules[sizeof(RULE_LETTERS) - 1][RULE_NUMBERS];
    Rule log_pace; /* limits cx_log() as if it were one more rule */
    const char *command;
    uint32_t in_mod;
} CxReport;

static Rule *find_rule(const CxCard *card, const char *id)
{
    const char *letter = strchr(RULE_LETTERS, id[0]);
    unsigned number = 0;

    for (const char *digit = id + 1; *digit; digit++) {
        number = number * 10 + (unsigned)(*digit - '0');
    }
    assert(letter && number < RULE_NUMBERS);
    return &card->report->rules[letter - RULE_LETTERS][number];
}

static bool may_print(const CxCard *card, Rule *rule)
{
    uint64_t second = cx_now(card) / CX_SECOND;

    if (rule->second != second) {
        rule->second = second;
        rule->lines_that_second = 0;
    }
    return rule->lines_that_second++ < LINES_PER_SECOND;
}

static void print(CxCard *card, const char *heading, const char *format,
                  va_list args) __attribute__((format(printf, 3, 0)));

static void print(CxCard *card, const char *heading, const char *format,
                  va_list args)
{
    char text[TEXT_BYTES], line[2 * TEXT_BYTES], command[64] = "";

    if (card->report->command) {
        snprintf(command, sizeof(command), "%s(0x%" PRIx32 "): ",
                 card->report->command, card->report->in_mod);
    }
    vsnprintf(text, sizeof(text), format, args);
    snprintf(line, sizeof(line), "connectx: %scard %" PRIu64 ": %s%s", heading,
             card->settings.serial, command, text);
    card->host->log(card->opaque, line);
}

static void violation(CxCard *card, const char *id, const char *format,
                      va_list args) __attribute__((format(printf, 3, 0)));

static void violation(CxCard *card, const char *id, const char *format,
                      va_list args)
{
    Rule *rule = find_rule(card, id);
    char heading[32];

    if (cx_bus_fenced(card)) {
        return;
    }
    card->counters.violations++;
    rule->violated++;
    if (may_print(card, rule)) {
        snprintf(heading, sizeof(heading), "violation %s: ", id);
        print(card, heading, format, args);
    }
}

void cx_violation(CxCard *card, const char *rule, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    violation(card, rule, format, args);
    va_end(args);
}

CxStatus cx_refuse(CxCard *card, CxStatus status, const char *rule,
                   const char *format, ...)
{
    va_list args;

    va_start(args, format);
    violation(card, rule, format, args);
    va_end(args);
    return status;
}

void cx_tolerated(CxCard *card, const char *rule)
{
    find_rule(card, rule)->tolerated++;
}

void cx_log(CxCard *card, const char *format, ...)
{
    va_list args;

    if (may_print(card, &card->report->log_pace)) {
        va_start(args, format);
        print(card, "", format, args);
        va_end(args);
    }
}

void cx_report_command(CxCard *card, const char *name, uint32_t in_mod)
{
    card->report->command = name;
    card->report->in_mod = in_mod;
}

static void print_rules(const CxCard *card, size_t row, FILE *out)
{
    char letter = RULE_LETTERS[row];

    for (unsigned n = 1; n < RULE_NUMBERS; n++) {
        const Rule *rule = &card->report->rules[row][n];

        if (rule->tolerated || (letter == 'T' && n <= LAST_T_RULE) ||
            (letter == 'W' && n <= LAST_W_RULE)) {
            fprintf(out, "tolerated.%c%u %" PRIu64 "\n", letter, n,
                    rule->tolerated);
        }
        if (rule->violated) {
            fprintf(out, "violation.%c%u %" PRIu64 "\n", letter, n,
                    rule->violated);
        }
    }
}

void cx_counters_print(const CxCard *card, FILE *out)
{
    static const char *const live[CX_KINDS] = {
        [CX_QP] = "qps", [CX_SRQ] = "srqs", [CX_CQ] = "cqs",
        [CX_EQ] = "eqs", [CX_MPT] = "mpts",
    };

#define X(name) fprintf(out, #name " %" PRIu64 "\n", card->counters.name);
    CX_COUNTERS(X)
#undef X
    for (CxKind kind = 0; kind < CX_KINDS; kind++) {
        fprintf(out, "live_%s %" PRIu32 "\n", live[kind],
                cx_object_count(card, kind));
    }
    cx_command_print_counters(card, out);
    for (size_t row = 0; row < CX_ARRAY_SIZE(card->report->rules); row++) {
        print_rules(card, row, out);
    }
}

static void report_create(CxCard *card)
{
    card->report = cx_alloc(sizeof(*card->report));
}

static void report_destroy(CxCard *card)
{
    free(card->report);
}

const CxComponent cx_report_component = {
    .create = report_create,
    .destroy = report_destroy,
};
