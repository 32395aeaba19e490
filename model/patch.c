/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Commands that succeed with a wrong answer.  The card's limits stay as they are. */
#include "core.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { IMMEDIATE_BYTES = 8, MAX_PATCHES = 64, MAX_PATCH_BYTES = 64 };

typedef struct Patch {
    const CxCommand *command;
    bool always;
    size_t offset, bytes;
    uint8_t data[MAX_PATCH_BYTES];
} Patch;

typedef struct CxPatches {
    Patch list[MAX_PATCHES]; /* oldest first */
    size_t count;
} CxPatches;

static void apply(const Patch *patch, CxCmd *cmd)
{
    uint8_t immediate[IMMEDIATE_BYTES];

    if (patch->command->out_bytes) {
        memcpy(cmd->out + patch->offset, patch->data, patch->bytes);
    } else {
        cx_store_be(immediate, sizeof(immediate), cmd->out_param);
        memcpy(immediate + patch->offset, patch->data, patch->bytes);
        cmd->out_param = cx_load_be(immediate, sizeof(immediate));
    }
}

void cx_patch_answer(CxCard *card, const CxCommand *command, CxCmd *cmd)
{
    CxPatches *patches = card->patches;
    size_t kept = 0;

    for (size_t i = 0; i < patches->count; i++) {
        const Patch *patch = &patches->list[i];

        if (patch->command == command) {
            apply(patch, cmd);
        }
        if (patch->command != command || patch->always) {
            patches->list[kept++] = *patch;
        }
    }
    patches->count = kept;
}

void cx_patch_clear(CxCard *card)
{
    card->patches->count = 0;
}

static bool add_bytes(Patch *patch, const char *word, CxError *error)
{
    const char *digits = strncasecmp(word, "0x", 2) ? word : word + 2;

    do {
        char pair[3] = { 0 };

        if (!isxdigit((unsigned char)digits[0]) ||
            !isxdigit((unsigned char)digits[1])) {
            return cx_fail(error, "BYTES are pairs of hexadecimal digits, not "
                           "'%s'", word);
        }
        if (patch->bytes == MAX_PATCH_BYTES) {
            return cx_fail(error, "a patch has at most %d bytes",
                           MAX_PATCH_BYTES);
        }
        memcpy(pair, digits, 2);
        patch->data[patch->bytes++] = (uint8_t)strtoul(pair, NULL, 16);
        digits += 2;
    } while (*digits);
    return true;
}

static bool inject_patch(CxCard *card, char **args, CxError *error)
{
    CxPatches *patches = card->patches;
    Patch patch = { .command = cx_command_named(card, args[0]) };
    uint64_t offset;
    size_t limit;

    if (!patch.command) {
        return cx_fail(error, "no command '%s'; give a name like QUERY_DEV_CAP",
                       args[0]);
    }
    limit = patch.command->out_bytes ? patch.command->out_bytes
                                     : IMMEDIATE_BYTES;
    if (!cx_parse_number(args[1], "OFFSET", 0, limit - 1, &offset, error)) {
        return false;
    }
    for (char **word = args + 2; *word; word++) {
        patch.always = patch.bytes && !word[1] && !strcasecmp(*word, "always");
        if (!patch.always && !add_bytes(&patch, *word, error)) {
            return false;
        }
    }
    patch.offset = offset;
    if (patch.bytes > limit - offset) {
        return cx_fail(error, "the answer of %s has only %zu bytes",
                       patch.command->name, limit);
    }
    if (patches->count == MAX_PATCHES) {
        return cx_fail(error, "%d patches wait already; command-clear drops "
                       "them", MAX_PATCHES);
    }
    patches->list[patches->count++] = patch;
    return true;
}

static void patch_create(CxCard *card)
{
    card->patches = cx_alloc(sizeof(*card->patches));
}

static void patch_destroy(CxCard *card)
{
    free(card->patches);
}

const CxComponent cx_patch_component = {
    .create = patch_create,
    .destroy = patch_destroy,
    .faults = (const CxFault[]){
        { "command-patch", "NAME OFFSET BYTES... [always]", 3, CX_FAULT_BYTES,
          inject_patch },
        { 0 },
    },
};
