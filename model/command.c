/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs one command: finds its handler, checks what all commands share, and
 * moves its mailboxes.  Injected delays and failures enter here.
 */
#include "core.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { OPCODES = 1 << 12, OP_MOD_STAT_CFG = 0x34 };

/* Faults aimed at one command, or at any.  They outlive a reset. */
typedef struct Sabotage {
    uint64_t delay_ns; /* CX_NEVER to hang */
    CxStatus status;
    uint64_t countdown; /* to the one command that fails; 0 if all do */
} Sabotage;

typedef struct Entry {
    const CxCommand *command;
    uint64_t issued;
    Sabotage sabotage;
} Entry;

typedef struct CxCommands {
    Entry by_opcode[OPCODES];
    Sabotage any;
} CxCommands;

static CxStatus injected_status(Sabotage *sabotage)
{
    CxStatus status = sabotage->status;

    if (sabotage->countdown == 0) {
        return status;
    }
    if (--sabotage->countdown) {
        return CX_OK;
    }
    sabotage->status = CX_OK;
    return status;
}

static CxStatus check_mailbox(CxCard *card, uint64_t address, const char *what)
{
    if (!address || address % CX_MAILBOX_BYTES) {
        return cx_refuse(card, CX_BAD_PARAM, "C9", "%s mailbox at 0x%" PRIx64,
                         what, address);
    }
    return CX_OK;
}

static CxStatus fetch_input(CxCard *card, CxPosted *posted)
{
    const CxCommand *command = posted->command;
    uint64_t address = posted->cmd.in_param;
    CxStatus status;

    if (!command->in_bytes ||
        (command->flags & CX_CMD_IN_OPTIONAL && !address) ||
        command->immediate_op_mods & CX_OP_MOD(posted->cmd.op_mod)) {
        return CX_OK;
    }
    status = check_mailbox(card, address, "input");
    if (status) {
        return status;
    }
    /* All of it, so that the trace shows what the handler ignores. */
    posted->has_input = cx_dma_read(card, address, posted->input,
                                    CX_MAILBOX_BYTES, "input mailbox");
    return posted->has_input ? CX_OK : CX_INTERNAL_ERROR;
}

static CxStatus admit(CxCard *card, CxPosted *posted)
{
    const CxCommand *command = posted->command;
    const CxCmd *cmd = &posted->cmd;

    if (!command) {
        return cx_refuse(card, CX_BAD_OPCODE, "U2", "opcode 0x%x", cmd->opcode);
    }
    if (!((command->op_mods ? command->op_mods : CX_OP_MOD(0)) &
          CX_OP_MOD(cmd->op_mod))) {
        return cx_refuse(card, CX_BAD_OPCODE, "U2", "opcode modifier %u",
                         cmd->op_mod);
    }
    return fetch_input(card, posted);
}

static const char *command_name(const CxPosted *posted)
{
    return posted->command ? posted->command->name : "unknown";
}

uint64_t cx_command_begin(CxCard *card, CxPosted *posted)
{
    Entry *entry = &card->commands->by_opcode[posted->cmd.opcode];
    Sabotage *any = &card->commands->any;
    CxStatus injected = injected_status(&entry->sabotage);
    CxStatus injected_in_any = injected_status(any);

    card->counters.commands++;
    entry->issued++;
    posted->command = entry->command;
    posted->has_input = false;

    cx_report_command(card, command_name(posted), posted->cmd.in_mod);
    cx_regs_check_command(card, posted->cmd.opcode != OP_MOD_STAT_CFG); /* T7 */
    posted->status = admit(card, posted);
    cx_report_command(card, NULL, 0);

    if (!posted->status) {
        posted->status = injected ? injected : injected_in_any;
    }
    return cx_max(entry->sabotage.delay_ns, any->delay_ns);
}

static CxStatus check_phase(CxCard *card, const CxCommand *command)
{
    static const char *const next_steps[] = {
        [CX_PHASE_BOOT] = "RUN_FW",
        [CX_PHASE_FW_RUNNING] = "MAP_ICM_AUX",
        [CX_PHASE_ICM] = "INIT_HCA",
    };
    static const char *const undoing_steps[] = {
        [CX_PHASE_FW_RUNNING] = "UNMAP_FA",
        [CX_PHASE_ICM] = "UNMAP_ICM_AUX",
        [CX_PHASE_OPEN] = "CLOSE_HCA",
    };

    if (command->phases & card->phase) {
        return CX_OK;
    }
    if (command->phases > (unsigned)card->phase) {
        return cx_refuse(card, CX_BAD_SYSTEM_STATE, "C13", "needs %s first",
                         next_steps[card->phase]);
    }
    return cx_refuse(card, CX_BAD_SYSTEM_STATE, "C16", "needs %s first",
                     undoing_steps[card->phase]);
}

/* The mailbox is the card's until the command completes (C9). */
static CxStatus refetch_input(CxCard *card, const CxPosted *posted, uint8_t *in)
{
    size_t bytes = posted->has_input ? posted->command->in_bytes : 0;

    if (bytes &&
        !cx_dma_read(card, posted->cmd.in_param, in, bytes, "input mailbox")) {
        return CX_INTERNAL_ERROR;
    }
    if (memcmp(in, posted->input, bytes) != 0) {
        return cx_refuse(card, CX_BAD_PARAM, "C9",
                         "the input mailbox changed in flight");
    }
    return CX_OK;
}

static CxStatus deliver_output(CxCard *card, CxPosted *posted)
{
    CxCmd *cmd = &posted->cmd;
    CxStatus status;

    if (!posted->out_address && posted->command->flags & CX_CMD_OUT_OPTIONAL) {
        cx_tolerated(card, "T4");
        cmd->out_bytes = 0;
        return CX_OK;
    }
    status = check_mailbox(card, posted->out_address, "output");
    if (!status && !cx_dma_write(card, posted->out_address, cmd->out,
                                 cmd->out_bytes, "output mailbox")) {
        status = CX_INTERNAL_ERROR;
    }
    return status;
}

static CxStatus run(CxCard *card, CxPosted *posted, uint8_t *in)
{
    const CxCommand *command = posted->command;
    CxStatus status = check_phase(card, command);

    if (!status) {
        status = refetch_input(card, posted, in);
    }
    if (!status) {
        posted->cmd.out_bytes = command->out_bytes;
        status = command->run(card, &posted->cmd);
    }
    if (!status) {
        cx_patch_answer(card, command, &posted->cmd);
    }
    if (!status && posted->cmd.out_bytes) {
        status = deliver_output(card, posted);
    }
    return status;
}

static void trace(CxCard *card, const CxPosted *posted, CxStatus status)
{
    const CxCmd *cmd = &posted->cmd;
    size_t in_bytes = CX_MAILBOX_BYTES;

    if (!cx_trace_begin(card, "command")) {
        return;
    }
    cx_trace_text(card, "name", command_name(posted));
    cx_trace_number(card, "opcode", cmd->opcode);
    cx_trace_number(card, "op_mod", cmd->op_mod);
    cx_trace_number(card, "in_mod", cmd->in_mod);
    cx_trace_number(card, "in_param", cmd->in_param);
    cx_trace_number(card, "out_param", posted->out_address);
    cx_trace_number(card, "out_imm", cmd->out_param);
    cx_trace_number(card, "event", posted->by_event);
    cx_trace_number(card, "status", status);
    if (posted->has_input) {
        while (in_bytes && !cx_load_be(posted->input + in_bytes - 4, 4)) {
            in_bytes -= 4;
        }
        cx_trace_bytes(card, "in", posted->input, in_bytes);
    }
    if (!status && cmd->out_bytes) {
        cx_trace_bytes(card, "out", cmd->out, cmd->out_bytes);
    }
    cx_trace_end(card);
}

CxStatus cx_command_finish(CxCard *card, CxPosted *posted)
{
    uint8_t in[CX_MAILBOX_BYTES] = { 0 }, out[CX_MAILBOX_BYTES] = { 0 };
    CxStatus status = posted->status;

    posted->cmd.in = in;
    posted->cmd.out = out;
    cx_junk(card, &posted->cmd.out_param, sizeof(posted->cmd.out_param));
    if (!status) {
        cx_report_command(card, command_name(posted), posted->cmd.in_mod);
        status = run(card, posted, in);
        cx_report_command(card, NULL, 0);
    }
    trace(card, posted, status);
    posted->cmd.in = NULL;
    posted->cmd.out = NULL;
    return status;
}

bool cx_command_touch(CxCard *card, const CxPosted *posted)
{
    bool has_output =
        !posted->status && posted->command->out_bytes && posted->out_address;

    return (!posted->has_input ||
            cx_dma_touch(card, posted->cmd.in_param, "input mailbox")) &&
           (!has_output ||
            cx_dma_touch(card, posted->out_address, "output mailbox"));
}

CxStatus cx_check_options(CxCard *card, const CxOption *options, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (options[i].asked && !options[i].offered) {
            return cx_refuse(card, CX_BAD_PARAM, "C15",
                             "the card does not offer %s", options[i].name);
        }
    }
    return CX_OK;
}

CxStatus cx_check_unused(CxCard *card, const uint8_t *input, size_t bytes,
                         const CxField *fields, size_t field_count)
{
    uint8_t rest[CX_MAILBOX_BYTES];

    memcpy(rest, input, bytes);
    for (size_t i = 0; i < field_count; i++) {
        cx_put(rest, fields[i], 0);
    }
    for (size_t at = 0; at < bytes; at += 4) {
        uint64_t stray = cx_load_be(rest + at, 4);

        if (stray) {
            return cx_refuse(card, CX_BAD_PARAM, "C9", "unused bits 0x%08"
                             PRIx64 " are set at 0x%zx", stray, at);
        }
    }
    return CX_OK;
}

void cx_command_print_counters(const CxCard *card, FILE *out)
{
    for (size_t opcode = 0; opcode < OPCODES; opcode++) {
        const Entry *entry = &card->commands->by_opcode[opcode];

        if (entry->command) {
            fprintf(out, "command.%s %" PRIu64 "\n", entry->command->name,
                    entry->issued);
        }
    }
}

const CxCommand *cx_command_named(const CxCard *card, const char *name)
{
    for (size_t opcode = 0; opcode < OPCODES; opcode++) {
        const CxCommand *command = card->commands->by_opcode[opcode].command;

        if (command && !strcasecmp(name, command->name)) {
            return command;
        }
    }
    return NULL;
}

static Sabotage *find_target(CxCard *card, const char *name, CxError *error)
{
    const CxCommand *command = cx_command_named(card, name);

    if (!strcasecmp(name, "any")) {
        return &card->commands->any;
    }
    if (command) {
        return &card->commands->by_opcode[command->opcode].sabotage;
    }
    cx_fail(error, "no command '%s'; give a name like INIT_HCA, or any", name);
    return NULL;
}

static bool inject_delay(CxCard *card, char **args, CxError *error)
{
    Sabotage *target = find_target(card, args[0], error);
    uint64_t ms;

    if (!target || !cx_parse_number(args[1], "MS", 0, UINT32_MAX, &ms, error)) {
        return false;
    }
    target->delay_ns = ms * CX_MS;
    return true;
}

static bool inject_failure(CxCard *card, char **args, CxError *error)
{
    Sabotage *target = find_target(card, args[0], error);
    uint64_t status, nth = 0;

    if (!target ||
        !cx_parse_number(args[1], "STATUS", 1, UINT8_MAX, &status, error) ||
        (args[2] &&
         !cx_parse_number(args[2], "NTH", 1, UINT32_MAX, &nth, error))) {
        return false;
    }
    target->status = (CxStatus)status;
    target->countdown = nth;
    return true;
}

static bool inject_hang(CxCard *card, char **args, CxError *error)
{
    Sabotage *target;

    if (!args[0]) {
        cx_hcr_hang(card);
        return true;
    }
    target = find_target(card, args[0], error);
    if (target) {
        target->delay_ns = CX_NEVER;
    }
    return target;
}

static bool clear_sabotage(CxCard *card, char **args, CxError *error)
{
    (void)args;
    (void)error;
    for (size_t opcode = 0; opcode < OPCODES; opcode++) {
        card->commands->by_opcode[opcode].sabotage = (Sabotage){ 0 };
    }
    card->commands->any = (Sabotage){ 0 };
    cx_patch_clear(card);
    return true;
}

static void command_create(CxCard *card)
{
    const CxComponent *component;

    card->commands = cx_alloc(sizeof(*card->commands));
    for (size_t i = 0; (component = cx_component(i)); i++) {
        for (const CxCommand *c = component->commands; c && c->name; c++) {
            assert(!card->commands->by_opcode[c->opcode].command);
            card->commands->by_opcode[c->opcode].command = c;
        }
    }
}

static void command_destroy(CxCard *card)
{
    free(card->commands);
}

const CxComponent cx_command_component = {
    .create = command_create,
    .destroy = command_destroy,
    .faults = (const CxFault[]){
        { "command-delay", "NAME|any MS", 2, 2, inject_delay },
        { "command-fail", "NAME|any STATUS [NTH]", 2, 3, inject_failure },
        { "command-hang", "[NAME|any]", 0, 1, inject_hang },
        { "command-clear", "", 0, 0, clear_sabotage },
        { 0 },
    },
};
