/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Calls among the files of the card's control plane. */
#ifndef CX_CORE_H
#define CX_CORE_H

#include "card.h"

enum {
    CX_PAGE_SHIFT = 12,
    CX_PAGE_BYTES = 1 << CX_PAGE_SHIFT,

    /* Registers in BAR0 whose place QUERY_FW tells */
    CX_ERROR_BUFFER = 0x1f020,
    CX_ERROR_BUFFER_WORDS = 16,
    CX_CLOCK_REGISTER = 0x78f50,
    CX_CLOCK_MHZ = 427,

    CX_HCR_WORDS = 7,
    CX_LOG_MAX_COMMANDS = 4,

    CX_EQ_UARS = 128,
    CX_EQS_PER_UAR = 4,
};

/* card.c */
const CxComponent *cx_component(size_t index); /* NULL past the last */
void cx_card_start(CxCard *card);
void cx_card_stop(CxCard *card);
void cx_card_reset(CxCard *card);

/* control.c */
void cx_control_create(CxCard *card);
void cx_control_destroy(CxCard *card);

/* report.c: while @name is not NULL, violations are blamed on that command. */
void cx_report_command(CxCard *card, const char *name, uint32_t in_mod);

/* bus.c */
void cx_bus_power_on(CxCard *card);
/* Bare transfers, which report nothing and never give CX_DMA_DISABLED. */
CxDmaResult cx_bus_read(CxCard *card, uint64_t addr, void *data, size_t bytes);
CxDmaResult cx_bus_write(CxCard *card, uint64_t addr, const void *data,
                         size_t bytes);
/* DMA is stopped for a bus reset, so what goes wrong is no driver's fault. */
bool cx_bus_fenced(const CxCard *card);

/* patrol.c: from its beginning until a reset, the card touches its memory. */
void cx_patrol_begin(CxCard *card);
void cx_patrol_now(CxCard *card); /* if it has begun */

/* regs.c */
void cx_regs_power_on(CxCard *card);
void cx_regs_check_command(CxCard *card, bool needs_reset);
bool cx_regs_must_be_quiet(const CxCard *card);
bool cx_regs_semaphore_taken(const CxCard *card);

/* hcr.c */
uint32_t cx_hcr_read(CxCard *card, unsigned word);
void cx_hcr_write(CxCard *card, unsigned word, uint32_t value);
/* As an earlier owner's last command may leave it. */
void cx_hcr_set_toggle(CxCard *card);
/* No command finishes from now until the next reset. */
void cx_hcr_hang(CxCard *card);
bool cx_hcr_hung(const CxCard *card);

/* command.c: a command, from its posting to its result. */
typedef struct CxPosted {
    CxCmd cmd;
    uint64_t out_address;
    bool by_event;

    const CxCommand *command; /* NULL if the opcode is unknown */
    CxStatus status;          /* not CX_OK if refused already */
    bool has_input;
    uint8_t input[CX_MAILBOX_BYTES];
} CxPosted;

/* Returns the injected delay, or CX_NEVER for a command that is to hang. */
uint64_t cx_command_begin(CxCard *card, CxPosted *posted);
CxStatus cx_command_finish(CxCard *card, CxPosted *posted);
bool cx_command_touch(CxCard *card, const CxPosted *posted); /* mailboxes */
void cx_command_print_counters(const CxCard *card, FILE *out);
const CxCommand *cx_command_named(const CxCard *card, const char *name);

/* patch.c */
void cx_patch_answer(CxCard *card, const CxCommand *command, CxCmd *cmd);
void cx_patch_clear(CxCard *card);

/* query.c */
enum { CX_HCA_PARAMS_BYTES = 0x200 };
void cx_query_remember_hca(CxCard *card, const uint8_t *params);
bool cx_query_fw_asked(const CxCard *card);
/* Has the driver read the capabilities that it sizes ICM by (C13, T8)? */
CxStatus cx_query_check_caps_known(CxCard *card);

/* hca.c: only the fields that INIT_HCA defines. */
void cx_hca_copy_params(uint8_t *to, const uint8_t *from);

/* health.c */
uint32_t cx_error_buffer_read(const CxCard *card, unsigned word);
/* An injected event may be a request, which the driver is then to fetch. */
void cx_health_note_event(CxCard *card, const uint8_t *eqe);

/* object.c */
uint32_t cx_object_count(const CxCard *card, CxKind kind);
const char *cx_kind_name(CxKind kind);
/* Holds the ICM of the firmware's own objects, for INIT_HCA (C21). */
CxStatus cx_object_hold_reserved(CxCard *card);

/* mtt.c */
enum { CX_MTT_BYTES = 8, CX_MAX_PAGE_SHIFT = 31 };
/* Checks and holds a range of the MTT table, whatever it contains. */
CxStatus cx_mtt_hold(CxCard *card, uint64_t offset, uint64_t entries,
                     const char *what);
void cx_mtt_drop(CxCard *card, uint64_t offset, uint64_t entries);
uint64_t cx_buffer_pages(const CxBuffer *buffer);
/* The first entry that is absent or misaligned; page_count if none is. */
uint64_t cx_buffer_first_bad_entry(const CxBuffer *buffer);

/* eq.c */
bool cx_event_mapped(const CxCard *card, CxEventType type);
/* As cx_event_raise(), but a type past MAP_EQ's mask goes with commands. */
void cx_event_inject(CxCard *card, const uint8_t *eqe);
/* The EQ that takes events of @type; for completions, the first with a CQ. */
bool cx_eq_of_type(const CxCard *card, CxEventType type, uint32_t *eqn);
/* How many more entries an EQ that exists can take: none if it is dead. */
uint32_t cx_eq_room(const CxCard *card, uint32_t eqn);
bool cx_eq_is_drained(const CxCard *card, uint32_t eqn);
void cx_eq_post(CxCard *card, uint32_t eqn, const uint8_t *eqe);
/* Kills a full EQ, after writing any @last_word to the slot that it spares. */
void cx_eq_kill(CxCard *card, uint32_t eqn, const uint8_t *last_word);
void cx_eq_doorbell(CxCard *card, uint32_t eqn, uint32_t value);
void cx_interrupt_clear(CxCard *card, uint64_t bits);

#endif
