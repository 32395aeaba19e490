/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The trace: what the driver handed to the card, as JSON lines in a file. */
#include "core.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct CxTrace {
    FILE *file;
} CxTrace;

bool cx_trace_begin(CxCard *card, const char *kind)
{
    if (!card->trace->file) {
        return false;
    }
    fprintf(card->trace->file, "{\"kind\":\"%s\"", kind);
    return true;
}

void cx_trace_number(CxCard *card, const char *name, uint64_t value)
{
    fprintf(card->trace->file, ",\"%s\":%" PRIu64, name, value);
}

void cx_trace_text(CxCard *card, const char *name, const char *text)
{
    FILE *file = card->trace->file;

    fprintf(file, ",\"%s\":\"", name);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < ' ' || *c == '"' || *c == '\\') {
            fprintf(file, "\\u%04x", *c);
        } else {
            putc(*c, file);
        }
    }
    putc('"', file);
}

void cx_trace_bytes(CxCard *card, const char *name, const void *data,
                    size_t bytes)
{
    FILE *file = card->trace->file;

    fprintf(file, ",\"%s\":\"", name);
    for (size_t i = 0; i < bytes; i++) {
        fprintf(file, "%02x", ((const uint8_t *)data)[i]);
    }
    putc('"', file);
}

static void close_file(CxTrace *trace)
{
    if (trace->file) {
        fclose(trace->file);
        trace->file = NULL;
    }
}

void cx_trace_end(CxCard *card)
{
    fputs("}\n", card->trace->file);
    if (fflush(card->trace->file)) {
        cx_log(card, "the trace ends here: %s", strerror(errno));
        close_file(card->trace);
    }
}

static bool set_trace(CxCard *card, const char *path, CxError *error)
{
    FILE *file = *path ? fopen(path, "we") : NULL;

    if (*path && !file) {
        return cx_fail(error, "cannot write the trace to %s: %s", path,
                       strerror(errno));
    }
    close_file(card->trace);
    card->trace->file = file;
    return true;
}

static bool inject_mark(CxCard *card, char **args, CxError *error)
{
    char text[CX_FAULT_BYTES] = "";
    size_t length = 0;

    (void)error;
    for (char **word = args; *word; word++) {
        length += (size_t)snprintf(text + length, sizeof(text) - length, "%s%s",
                                   word == args ? "" : " ", *word);
    }
    if (cx_trace_begin(card, "mark")) {
        cx_trace_text(card, "text", text);
        cx_trace_end(card);
    }
    return true;
}

static void trace_create(CxCard *card)
{
    card->trace = cx_alloc(sizeof(*card->trace));
}

static void trace_destroy(CxCard *card)
{
    close_file(card->trace);
    free(card->trace);
}

const CxComponent cx_trace_component = {
    .create = trace_create,
    .destroy = trace_destroy,
    .properties = (const CxProperty[]){ { "trace", .set = set_trace }, { 0 } },
    .faults = (const CxFault[]){
        { "mark", "TEXT", 1, UINT_MAX, inject_mark },
        { 0 },
    },
};
