/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads a report, which comes from a stranger and may have been through mail. */
#include "specimen.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "crc.h"

#define BLANKS " \t\r"

enum { FORMAT_VERSION = 1, MAX_FILE_BYTES = 4 << 20, WORD_BYTES = 4 };

typedef struct Parser {
    CxSpecimen *specimen;
    uint64_t wanted, card; /* from 1; none is wanted if any will do */
    uint64_t cap_words;    /* a bit for each that was given */
    CxError *error;
} Parser;

static char *read_file(const char *path, CxError *error)
{
    struct stat status;
    char *text = NULL;
    FILE *file;

    if (!stat(path, &status) &&
        (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_BYTES)) {
        cx_fail(error, "it is not a file of up to 4 MiB");
        return NULL;
    }
    file = fopen(path, "re");
    if (!file) {
        cx_fail(error, "%s", strerror(errno));
        return NULL;
    }
    text = cx_alloc(MAX_FILE_BYTES + 1);
    if (!fread(text, 1, MAX_FILE_BYTES, file)) {
        cx_fail(error, "it is empty");
        free(text);
        text = NULL;
    }
    fclose(file);
    return text;
}

/* The checksum is of all before it but white space. Cuts it off. */
static bool check_whole(char *text, CxError *error)
{
    static const char title[] = "hermon-report ", ending[] = "crc32 ";
    const char *start = text + strspn(text, BLANKS "\n");
    char *end = NULL;
    uint32_t sum = 0;
    unsigned long version;

    if (strncmp(start, title, strlen(title)) != 0) {
        return cx_fail(error, "it is not from \"hermonctl report\"");
    }
    version = strtoul(start + strlen(title), NULL, 10);
    if (version != FORMAT_VERSION) {
        return cx_fail(error, "it has format %lu, and the model reads %d",
                       version, FORMAT_VERSION);
    }
    for (char *line = text; !end && (line = strchr(line, '\n'));) {
        line += strspn(line, BLANKS "\n");
        end = strncmp(line, ending, strlen(ending)) ? NULL : line;
    }
    if (!end) {
        return cx_fail(error, "it is cut short: the crc32 line is missing");
    }
    for (const char *c = text; c < end; c++) {
        if (!isspace((unsigned char)*c)) {
            sum = ib_crc32(sum, (const uint8_t *)c, 1);
        }
    }
    if (sum != strtoul(end + strlen(ending), NULL, 16)) {
        return cx_fail(error, "it is damaged: its checksum does not match");
    }
    *end = '\0';
    return true;
}

static const char *next_word(char **rest)
{
    const char *word = strtok_r(NULL, BLANKS, rest);

    return word ? word : "";
}

static bool parse_answer(Parser *parser, char **rest)
{
    CxSpecimen *specimen = parser->specimen;
    const char *command = next_word(rest), *word;
    uint8_t *answer = NULL;
    uint64_t port, at;
    size_t bytes = 0;

    if (!cx_parse_number(next_word(rest), "a port", 0, 2, &port,
                         parser->error) ||
        !cx_parse_number(next_word(rest), "an offset", 0, 0xfff, &at,
                         parser->error)) {
        return false;
    }
    if (!strcmp(command, "QUERY_FW")) {
        answer = specimen->fw;
        bytes = sizeof(specimen->fw);
    } else if (!strcmp(command, "QUERY_DEV_CAP")) {
        answer = specimen->dev_cap;
        bytes = sizeof(specimen->dev_cap);
    } else if (!strcmp(command, "QUERY_PORT") && port) {
        answer = specimen->ports[port - 1];
        bytes = sizeof(specimen->ports[0]);
    }
    for (; at + WORD_BYTES <= bytes && *(word = next_word(rest));
         at += WORD_BYTES) {
        if (strlen(word) != 8 || strspn(word, "0123456789abcdefABCDEF") != 8) {
            return cx_fail(parser->error, "a word is not 8 hexadecimal digits");
        }
        cx_store_be(answer + at, WORD_BYTES, strtoul(word, NULL, 16));
        if (answer == specimen->dev_cap) {
            parser->cap_words |= CX_BIT(at / WORD_BYTES);
        }
    }
    return true;
}

/* Keys that it does not know are for people, or for a later model. */
static bool parse_fact(Parser *parser, const char *key, char **rest)
{
    CxSpecimen *specimen = parser->specimen;
    const struct {
        const char *key;
        uint64_t *value, most;
    } numbers[] = {
        { "device", &specimen->device_id, UINT16_MAX },
        { "subsystem_device", &specimen->subsystem_id, UINT16_MAX },
        { "revision", &specimen->revision, UINT8_MAX },
        { "class", &specimen->class_code, 0xffffff },
        { "vectors", &specimen->vectors, 2048 },
        { "uar_bar_bytes", &specimen->uar_bar_bytes, 1 << 30 },
    };

    if (!strcmp(key, "answer")) {
        return parse_answer(parser, rest);
    }
    if (!strcmp(key, "board_id")) {
        snprintf(specimen->board_id, sizeof(specimen->board_id), "%s",
                 next_word(rest));
    }
    for (size_t i = 0; i < CX_ARRAY_SIZE(numbers); i++) {
        if (!strcmp(key, numbers[i].key)) {
            return cx_parse_number(next_word(rest), key, 0, numbers[i].most,
                                   numbers[i].value, parser->error);
        }
    }
    return true;
}

static bool is_chosen(const Parser *parser)
{
    return parser->wanted ? parser->card == parser->wanted
                          : parser->cap_words != 0;
}

/* Mail may fold a quoted line, so that any word of it comes to lead one. */
static bool starts_card(const char *key, const char *rest)
{
    char junk;
    int end = 0;

    return !strcmp(key, "card") &&
           sscanf(rest, "%*[0-9a-f]:%*[0-9a-f]:%*[0-9a-f].%*[0-7]%n %c", &end,
                  &junk) < 1 && end;
}

static bool parse_cards(Parser *parser, char *text)
{
    bool quoting = true;

    for (unsigned number = 1; text; number++) {
        char *rest, *key = strtok_r(strsep(&text, "\n"), BLANKS, &rest);

        if (!key) {
            continue;
        }
        if (starts_card(key, rest)) {
            if (is_chosen(parser)) {
                break;
            }
            parser->card++;
            parser->cap_words = 0;
            *parser->specimen = (CxSpecimen){ 0 };
            quoting = false;
        }
        /* A card's facts all come before its self-test's result. */
        quoting |= !strcmp(key, "selftest");
        if (!quoting && !parse_fact(parser, key, &rest)) {
            CxError cause = *parser->error;

            return cx_fail(parser->error, "line %u: %s", number, cause.text);
        }
    }
    if (parser->card < parser->wanted) {
        return cx_fail(parser->error, "it has only %" PRIu64 " cards",
                       parser->card);
    }
    return parser->cap_words == UINT64_MAX ||
           cx_fail(parser->error, "it lacks the card's capabilities: hermon "
                   "must have tried the card");
}

static bool read_specimen(char *path, CxSpecimen *specimen, CxError *error)
{
    Parser parser = { .specimen = specimen, .error = error };
    char *mark = strrchr(path, '#'), *text;
    bool well;

    if (mark && isdigit((unsigned char)mark[1])) {
        if (!cx_parse_number(mark + 1, "the card", 1, 256, &parser.wanted,
                             error)) {
            return false;
        }
        *mark = '\0';
    }
    text = read_file(path, error);
    well = text && check_whole(text, error) && parse_cards(&parser, text);
    free(text);
    return well;
}

bool cx_specimen_read(const char *name, CxSpecimen *specimen, CxError *error)
{
    char path[PATH_MAX];
    CxError cause;

    snprintf(path, sizeof(path), "%s", name);
    if (read_specimen(path, specimen, &cause)) {
        return true;
    }
    for (char *c = cause.text; *c; c++) {
        *c = isprint((unsigned char)*c) ? *c : '?';
    }
    return cx_fail(error, "report %.200s: %s", name, cause.text);
}
