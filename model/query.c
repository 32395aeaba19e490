/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the card says of itself. */
#include "core.h"

#include <stdlib.h>
#include <string.h>

enum {
    ANSWER_BYTES = 0x100,

    /* QUERY_FW */
    FW_PAGES = CX_BE16(0x00),
    FW_MAJOR = CX_BE16(0x02),
    FW_SUBMINOR = CX_BE16(0x04),
    FW_MINOR = CX_BE16(0x06),
    FW_INTERFACE_REVISION = CX_BE16(0x0a),
    FW_LOG_MAX_COMMANDS = CX_BYTE(0x0f),
    FW_DUMPED_BYTES = 0x10, /* a real card has zeros between those fields */
    FW_COMMAND_QUEUE = CX_FLAG(0x10, 1),
    FW_CLEAR_OFFSET = CX_BE64(0x20),
    FW_CLEAR_BAR = CX_FIELD(0x28, 31, 30), /* each BAR field counts pairs */
    FW_ERROR_OFFSET = CX_BE64(0x30),
    FW_ERROR_WORDS = CX_BE32(0x38),
    FW_ERROR_BAR = CX_FIELD(0x3c, 31, 30),
    FW_CHANNEL_OFFSET = CX_BE64(0x40),
    FW_CHANNEL_BAR = CX_FIELD(0x48, 31, 30),
    FW_CLOCK_OFFSET = CX_BE64(0x50),
    FW_CLOCK_BAR = CX_FIELD(0x58, 31, 30),
    CHANNEL_IN_UAR_BAR = 0x800,

    /* QUERY_ADAPTER */
    ADAPTER_INTA_PIN = CX_BYTE(0x10),
    ADAPTER_VENDOR_SIGNATURE = CX_BE16(0x20), /* one value moves the id */
    ADAPTER_BOARD_ID_AT = 0xf0,

    /* QUERY_FUNC */
    FUNC_ADDRESS = CX_BE32(0x00),
    FUNC_RESERVED_EQS = CX_BE16(0x04),
    FUNC_MAX_EQS = CX_BE16(0x06),
    FUNC_RESERVED_UARS = CX_BYTE_FIELD(0x0b, 3, 0),

    /* QUERY_HCA, besides what INIT_HCA gave */
    HCA_GLOBAL_CAPS = CX_BYTE(0x04),
    HCA_CLOCK_MHZ = CX_BE16(0x0c),
    HCA_CHECKS_VLAN = CX_BYTE_FIELD(0x0e, 1, 1),
};

typedef struct CxQuery {
    bool fw_asked, caps_asked; /* since the reset */
    bool caps_ever_asked;
    uint8_t hca_params[CX_HCA_PARAMS_BYTES];
} CxQuery;

static CxStatus query_fw(CxCard *card, CxCmd *cmd)
{
    const CxCaps *caps = &card->caps;
    bool has_channel = caps->generation > CX_CX1;
    uint8_t *out = cmd->out;

    cx_junk(card, out + FW_DUMPED_BYTES, ANSWER_BYTES - FW_DUMPED_BYTES);
    cx_put(out, FW_COMMAND_QUEUE, 0);
    cx_put(out, FW_PAGES, card->caps.fw_pages);
    cx_put(out, FW_MAJOR, caps->fw_major);
    cx_put(out, FW_MINOR, caps->fw_minor);
    cx_put(out, FW_SUBMINOR, caps->fw_subminor);
    cx_put(out, FW_INTERFACE_REVISION, card->quirks.interface_revision);
    cx_put(out, FW_LOG_MAX_COMMANDS, CX_LOG_MAX_COMMANDS);
    cx_put(out, FW_CLEAR_OFFSET, caps->clear_offset);
    cx_put(out, FW_CLEAR_BAR, caps->clear_bar / 2);
    cx_put(out, FW_ERROR_OFFSET, CX_ERROR_BUFFER);
    cx_put(out, FW_ERROR_WORDS, CX_ERROR_BUFFER_WORDS);
    cx_put(out, FW_ERROR_BAR, CX_CONTROL_BAR / 2);
    cx_put(out, FW_CHANNEL_OFFSET, has_channel ? CHANNEL_IN_UAR_BAR : 0);
    cx_put(out, FW_CHANNEL_BAR, has_channel ? CX_UAR_BAR / 2 : 0);
    cx_put(out, FW_CLOCK_OFFSET, caps->cq_timestamps ? CX_CLOCK_REGISTER : 0);
    cx_put(out, FW_CLOCK_BAR, CX_CONTROL_BAR / 2);
    card->query->fw_asked = true;
    return CX_OK;
}

bool cx_query_fw_asked(const CxCard *card)
{
    return card->query->fw_asked;
}

static CxStatus query_dev_cap(CxCard *card, CxCmd *cmd)
{
    memcpy(cmd->out, card->caps.dev_cap, CX_DEV_CAP_BYTES);
    card->query->caps_asked = true;
    card->query->caps_ever_asked = true;
    return CX_OK;
}

CxStatus cx_query_check_caps_known(CxCard *card)
{
    if (!card->query->caps_ever_asked) {
        return cx_refuse(card, CX_BAD_SYSTEM_STATE, "C13",
                         "needs QUERY_DEV_CAP first");
    }
    if (!card->query->caps_asked) {
        cx_tolerated(card, "T8");
    }
    return CX_OK;
}

static CxStatus query_adapter(CxCard *card, CxCmd *cmd)
{
    const char *board_id = card->caps.board_id;

    cx_junk(card, cmd->out, ADAPTER_BOARD_ID_AT);
    cx_put(cmd->out, ADAPTER_VENDOR_SIGNATURE, 0);
    cx_put(cmd->out, ADAPTER_INTA_PIN, card->caps.inta_pin);
    /* The firmware reverses each four characters. */
    for (size_t i = 0; board_id[i]; i++) {
        cmd->out[ADAPTER_BOARD_ID_AT + (i ^ 3)] = (uint8_t)board_id[i];
    }
    return CX_OK;
}

static CxStatus query_func(CxCard *card, CxCmd *cmd)
{
    if (!card->caps.system_eqs) {
        return cx_refuse(card, CX_BAD_OPCODE, "U2", "not on this card");
    }
    if (cmd->in_mod) {
        return cx_refuse(card, CX_BAD_PARAM, "C27", "no such function");
    }
    cx_junk(card, cmd->out, ANSWER_BYTES);
    cx_put(cmd->out, FUNC_ADDRESS, 0);
    cx_put(cmd->out, FUNC_RESERVED_EQS, card->hca.first[CX_EQ]);
    cx_put(cmd->out, FUNC_MAX_EQS, card->hca.limit[CX_EQ]);
    cx_put(cmd->out, FUNC_RESERVED_UARS,
           card->hca.first[CX_EQ] / CX_EQS_PER_UAR);
    return CX_OK;
}

void cx_query_remember_hca(CxCard *card, const uint8_t *params)
{
    memcpy(card->query->hca_params, params, CX_HCA_PARAMS_BYTES);
}

static CxStatus query_hca(CxCard *card, CxCmd *cmd)
{
    cx_junk(card, cmd->out, CX_HCA_PARAMS_BYTES);
    cx_put(cmd->out, HCA_GLOBAL_CAPS, 0);
    cx_put(cmd->out, HCA_CHECKS_VLAN, 0);
    if (card->phase == CX_PHASE_OPEN) {
        cx_hca_copy_params(cmd->out, card->query->hca_params);
    } else {
        cx_tolerated(card, "T7");
    }
    cx_put(cmd->out, HCA_CLOCK_MHZ,
           card->caps.cq_timestamps ? CX_CLOCK_MHZ : 0);
    return CX_OK;
}

static void query_create(CxCard *card)
{
    card->query = cx_alloc(sizeof(*card->query));
}

static void query_reset(CxCard *card)
{
    card->query->fw_asked = false;
    card->query->caps_asked = false;
}

static void query_destroy(CxCard *card)
{
    free(card->query);
}

static const CxCommand commands[] = {
    { 0x04, "QUERY_FW", query_fw, CX_PHASE_ANY, .out_bytes = ANSWER_BYTES },
    { 0x03, "QUERY_DEV_CAP", query_dev_cap, CX_PHASE_ANY_FW,
      .out_bytes = CX_DEV_CAP_BYTES },
    { 0x06, "QUERY_ADAPTER", query_adapter, CX_PHASE_ANY_FW,
      .out_bytes = ANSWER_BYTES },
    { 0x56, "QUERY_FUNC", query_func, CX_PHASE_OPEN,
      .out_bytes = ANSWER_BYTES },
    { 0x0b, "QUERY_HCA", query_hca, CX_PHASE_ANY_FW,
      .out_bytes = CX_HCA_PARAMS_BYTES },
    { 0 },
};

const CxComponent cx_query_component = {
    .create = query_create,
    .reset = query_reset,
    .destroy = query_destroy,
    .commands = commands,
};
