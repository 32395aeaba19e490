/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The fuzzer's moves on registers, commands, lent memory and faults. */
#include "fuzz.h"

#include "core.h"

enum { REMEMBERED = 256, MAILBOX_BYTES = 0x200, COMMAND_NS = 25000 };

typedef struct Sample {
    const Rig *rig;
    Command command;
    uint8_t mailbox[MAILBOX_BYTES];
} Sample;

typedef struct Place {
    uint8_t *memory;
    size_t bytes;
} Place;

static Sample samples[REMEMBERED];
static Place places[REMEMBERED];
static size_t sample_count, place_count;
static bool fuzzing;

void fuzz_note_command(const Rig *rig, Command command)
{
    const uint8_t *in = rig->driver->in;

    if (!fuzzing) {
        Sample *sample = &samples[sample_count++ % REMEMBERED];

        *sample = (Sample){ rig, command };
        memcpy(sample->mailbox, in, MAILBOX_BYTES);
    }
}

/* Whole pages are mostly the pattern in ICM, which holds no surprise. */
void fuzz_note_read(uint8_t *memory, size_t bytes)
{
    if (bytes > 1 && bytes < PAGE_BYTES) {
        places[place_count++ % REMEMBERED] = (Place){ memory, bytes };
    }
}

static uint32_t any_number(const Rig *rig)
{
    uint32_t number = fuzz_value();

    if (fuzz_below(4)) {
        fuzz_object(rig, fuzz_below(CX_KINDS), &number);
    }
    return number;
}

static void post(Rig *rig, Command command)
{
    rig->driver->toggle = rig_read(rig, REG_HCR_CONTROL) & HCR_TOGGLE;
    driver_post(rig, command);
}

void fuzz_run(Rig *rig, Command command)
{
    post(rig, command);
    pass_time(COMMAND_NS);
}

static void submit(Rig *rig, Command command)
{
    command.by_event = !fuzz_below(8);
    command.token = fuzz_below(32);
    post(rig, command);
    pass_time(fuzz_below(16) ? COMMAND_NS : 0);
}

static size_t used_bytes(const uint8_t *mailbox)
{
    size_t bytes = MAILBOX_BYTES;

    while (bytes > 16 && !mailbox[bytes - 1]) {
        bytes--;
    }
    return cx_min(bytes + 16, MAILBOX_BYTES);
}

/* A run of the test's commands, so that one can prepare for the next. */
static void repeat_commands(Rig *rig)
{
    size_t known = cx_min(sample_count, REMEMBERED);
    size_t back = fuzz_below(fuzz_below(known) + 1) + 1;
    uint32_t shift = fuzz_below(2) * fuzz_below(8);

    for (unsigned left = 1 + fuzz_below(6); known && left && back;
         left--, back--) {
        const Sample *sample = &samples[(sample_count - back) % REMEMBERED];
        Command command = sample->command;

        memcpy(rig->driver->in, sample->mailbox, MAILBOX_BYTES);
        fuzz_spoil(rig->driver->in, used_bytes(sample->mailbox));
        if (command.in == bus_address(sample->rig->driver->in)) {
            command.in = bus_address(rig->driver->in);
        } else if (!fuzz_below(4)) {
            command.in ^= fuzz_value();
        }
        command.in_mod = fuzz_below(8) ? command.in_mod + shift
                                       : any_number(rig);
        command.op_mod = fuzz_below(8) ? command.op_mod : fuzz_below(4);
        submit(rig, command);
    }
}

static const CxCommand *any_command(void)
{
    const CxCommand *chosen = NULL;
    const CxComponent *component;
    uint32_t seen = 0;

    for (size_t i = 0; (component = cx_component(i)); i++) {
        for (const CxCommand *c = component->commands; c && c->name; c++) {
            chosen = fuzz_below(++seen) ? chosen : c;
        }
    }
    return chosen;
}

/* With the mailbox that the last command left, or its answer, or noise. */
static void invent_command(Rig *rig)
{
    const CxCommand *command = any_command();
    uint8_t *in = rig->driver->in;

    if (!command || (command->opcode == OP_CLOSE_HCA && fuzz_below(16))) {
        return;
    }
    if (!fuzz_below(4)) {
        memcpy(in, rig->driver->out, MAILBOX_BYTES);
    } else if (!fuzz_below(4)) {
        memset(in, 0, MAILBOX_BYTES);
    } else if (!fuzz_below(8)) {
        cx_junk(rig->card, in, PAGE_BYTES);
    }
    fuzz_spoil(in, command->in_bytes);
    submit(rig, (Command){
        command->opcode, fuzz_below(2) * fuzz_below(4),
        fuzz_below(3) ? any_number(rig) : fuzz_below(3),
        command->in_bytes && fuzz_below(16) ? bus_address(in) : fuzz_value(),
        fuzz_below(16) ? bus_address(rig->driver->out) : fuzz_value(),
    });
}

static void touch_register(Rig *rig)
{
    const uint32_t registers[] = {
        REG_HCR, REG_HCR + 16, REG_OWNERSHIP, REG_SEMAPHORE, CX_ERROR_BUFFER,
        CX_CLOCK_REGISTER, rig->card->caps.clear_offset,
        CX_CONTROL_BAR_BYTES - 16, fuzz_below(CX_CONTROL_BAR_BYTES - 16),
    };
    uint32_t offset = FUZZ_PICK(registers) + fuzz_below(2) * fuzz_below(9);
    unsigned bytes = 1 << fuzz_below(4);
    uint8_t data[8];

    if (fuzz_below(2)) {
        cx_card_read(rig->card, 2 * fuzz_below(2), offset, data, bytes);
    } else {
        rig_write(rig, CX_CONTROL_BAR, offset, fuzz_value(), bytes);
    }
    cx_card_config_access(rig->card, fuzz_below(0x100), 1, fuzz_below(2));
}

static void ring_anything(Rig *rig)
{
    const uint32_t pages[] = { FIRST_UAR, FIRST_EQ / 4, fuzz_below(1024) };
    const uint32_t offsets[] = { 0x14, 0x20, 0x24, 0x800, 0x808,
                                 fuzz_below(PAGE_BYTES - 8) };
    uint64_t offset = FUZZ_PICK(pages) * PAGE_BYTES + FUZZ_PICK(offsets) +
                      (fuzz_below(4) ? 0 : rig->card->caps.uar_bytes);
    uint64_t value = (uint64_t)any_number(rig) << 8 * fuzz_below(5);

    rig_write(rig, CX_UAR_BAR, offset % CX_UAR_BAR_BYTES,
              fuzz_below(2) ? value : fuzz_value(), 1 << fuzz_below(4));
}

/* A WQE, a doorbell record or a table entry that the card has read lately. */
static void spoil_memory(Rig *rig)
{
    const Place *place = &places[fuzz_below(cx_min(place_count, REMEMBERED))];

    fuzz_spoil(place->memory, place->bytes);
}

static void inject_fault(Rig *rig)
{
    static const char *const mild[][2] = {
        { "qp-error", "" }, { "cq-error", "" }, { "srq-error", "" },
        { "cqe-extra", "qpn" }, { "cqe-extra", "index" },
        { "cqe-spoil", "opcode" }, { "eq-noise", "40" }, { "eq-overflow", "" },
        { "event 5 0", "" }, { "command-patch QUERY_QP", "ff" },
        { "command-fail any 1", "" }, { "temperature", "" },
        { "send-stall", "" }, { "frame 1 ffffffffffff", "" },
    };
    static const char *const grave[] = {
        "catastrophic", "aer", "dead", "unplug", "plug", "left-running",
        "link-down", "link-up", "link-down 2", "op-request",
        "bad-frame oversized",
    };
    const char *const *words = FUZZ_PICK(mild);
    char line[64];
    CxError error;

    snprintf(line, sizeof(line), "%s %u %s", words[0], any_number(rig),
             words[1]);
    cx_fault_inject(rig->card, fuzz_below(16) ? line : FUZZ_PICK(grave), &error);
}

static void upset_host(Rig *rig)
{
    rig->bus_master = fuzz_below(16);
    rig->msix = fuzz_below(4);
    if (!fuzz_below(64)) {
        rig_write(rig, CX_CONTROL_BAR, REG_RESET, 1, 4);
    }
    pass_time(fuzz_below(8) ? CX_MS : 100 * CX_MS);
    rig->bus_master = true;
}

void fuzz_move(Rig *rig, uint32_t left_out)
{
    static const struct {
        void (*make)(Rig *rig);
        unsigned weight;
        bool needs_open, never_left_out;
    } moves[] = {
        { repeat_commands, 10 },
        { invent_command, 10 },
        { touch_register, 4 },
        { ring_anything, 6 },
        { spoil_memory, 4 },
        { inject_fault, 1 },
        { upset_host, 1 },
        { fuzz_packet, 24, true },
        { fuzz_key, 4, true },
        { fuzz_send, 24, true, true },
        { fuzz_receive, 12, true, true },
        { fuzz_arm, 4, true, true },
        { fuzz_restart_qp, 12, true, true },
    };
    /* Repeated commands can open a card whose tables the test has yet to make. */
    bool open = rig->card->phase == CX_PHASE_OPEN &&
                rig->driver->tables[TABLES - 1];
    unsigned total = 0;
    size_t chosen = 0;

    fuzzing = true;
    for (size_t i = 0; i < CX_ARRAY_SIZE(moves); i++) {
        if (open ? moves[i].never_left_out || !(left_out & CX_BIT(i))
                 : !moves[i].needs_open) {
            total += moves[i].weight;
            chosen = fuzz_below(total) < moves[i].weight ? i : chosen;
        }
    }
    moves[chosen].make(rig);
    pass_time(fuzz_below(2) * fuzz_below(10 * CX_US));
}
