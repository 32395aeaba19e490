/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Firmware commands.  A component lists the ones it serves; the command
 * interface checks phase and modifier, moves the mailboxes, and reports the
 * result through the HCR or an event.
 */
#ifndef CX_CMD_H
#define CX_CMD_H

#include "field.h"
#include "host.h"
#include "util.h"

enum { CX_MAILBOX_BYTES = 4096 };

typedef enum CxStatus {
    CX_OK = 0x00,
    CX_INTERNAL_ERROR = 0x01,
    CX_BAD_OPCODE = 0x02,
    CX_BAD_PARAM = 0x03,
    CX_BAD_SYSTEM_STATE = 0x04,
    CX_BAD_RESOURCE = 0x05, /* reserved or unallocated */
    CX_RESOURCE_BUSY = 0x06,
    CX_OVER_LIMIT = 0x08,
    CX_BAD_OWNERSHIP = 0x09,
    CX_BAD_INDEX = 0x0a,
    CX_ICM_ERROR = 0x0c,
    CX_BAD_QP_STATE = 0x10,
    CX_WINDOWS_BOUND = 0x21,
    CX_MAD_DROPPED = 0x30,
    CX_BAD_SIZE = 0x40,
} CxStatus;

/* How far bring-up has come (C13).  Bits, so that a command can name a set. */
typedef enum CxPhase {
    CX_PHASE_BOOT = 1 << 0,       /* after reset, UNMAP_FA */
    CX_PHASE_FW_RUNNING = 1 << 1, /* after RUN_FW, UNMAP_ICM_AUX */
    CX_PHASE_ICM = 1 << 2,        /* after MAP_ICM_AUX, CLOSE_HCA */
    CX_PHASE_OPEN = 1 << 3,       /* after INIT_HCA */

    CX_PHASE_ANY_FW = CX_PHASE_FW_RUNNING | CX_PHASE_ICM | CX_PHASE_OPEN,
    CX_PHASE_ANY = CX_PHASE_BOOT | CX_PHASE_ANY_FW,
} CxPhase;

/* One command, as its handler sees it. */
typedef struct CxCmd {
    uint16_t opcode;
    uint8_t op_mod;
    uint32_t in_mod;
    uint64_t in_param;  /* the immediate input, or the mailbox's address */
    uint64_t out_param; /* the handler's immediate output; else junk */
    const uint8_t *in;  /* CX_MAILBOX_BYTES; zeros past in_bytes */
    uint8_t *out;       /* CX_MAILBOX_BYTES of zeros, to fill in */
    size_t out_bytes;   /* as in the table; set 0 if a modifier waives it */
} CxCmd;

enum {
    /* Input address 0 is no mailbox: the handler sees zeros. */
    CX_CMD_IN_OPTIONAL = 1 << 0,
    /* Output address 0 is tolerated (T4), although a mailbox was due. */
    CX_CMD_OUT_OPTIONAL = 1 << 1,
};

#define CX_OP_MOD(n) (1u << (n))

typedef struct CxCommand {
    uint16_t opcode;
    const char *name;
    CxStatus (*run)(CxCard *card, CxCmd *cmd);
    unsigned phases;    /* in which it is valid */
    uint16_t in_bytes;  /* of the input mailbox; 0 for none */
    uint16_t out_bytes; /* written only on CX_OK */
    uint16_t op_mods;   /* the CX_OP_MOD()s it takes; 0 for modifier 0 alone */
    unsigned flags;
    uint16_t immediate_op_mods; /* with which the input is no mailbox */
} CxCommand;

/*
 * Records a violation of @rule and returns @status.  During a command, every
 * violation's text starts with the command's name and input modifier.
 */
CxStatus cx_refuse(CxCard *card, CxStatus status, const char *rule,
                   const char *format, ...) CX_PRINTF(4);

typedef struct CxOption {
    const char *name;
    bool asked, offered;
} CxOption;

/* Refuses the first that is asked for and not offered (C15). */
CxStatus cx_check_options(CxCard *card, const CxOption *options, size_t count);
/* Refuses input with bits set outside @fields (C9). */
CxStatus cx_check_unused(CxCard *card, const uint8_t *input, size_t bytes,
                         const CxField *fields, size_t field_count);

#endif
