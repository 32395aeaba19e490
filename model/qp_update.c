/* SPDX-License-Identifier: GPL-2.0-or-later */
/* UPDATE_QP, which changes a few fields of an Ethernet QP in any state. */
#include "qp.h"

enum {
    UPDATE_FIELDS = CX_BE32(0x00),
    UPDATE_PATH_FIELDS = CX_BE32(0x08),
    UPDATE_CONTEXT = 0x20,
    UPDATE_BYTES = UPDATE_CONTEXT + QPC_BYTES,

    FIELD_KEEP_VLAN = 1 << 1,
    FIELD_RATE_LIMIT = 1 << 3, /* accepted: no cable has a rate */
    PATH_FIELD_MAC_INDEX = 1 << 2,
    PATH_FIELD_REFUSES_ECHO = 1 << 19,
};

static CxStatus update(CxCard *card, CxCmd *cmd)
{
    uint32_t fields = cx_get(cmd->in, UPDATE_FIELDS);
    uint32_t path_fields = cx_get(cmd->in, UPDATE_PATH_FIELDS);
    const uint8_t *context = cmd->in + UPDATE_CONTEXT;
    const CxField taken[] = {
        fields & FIELD_KEEP_VLAN ? QPC_KEEP_VLAN : 0,
        path_fields & PATH_FIELD_MAC_INDEX ? QPC_PRIMARY(PATH_MAC_INDEX) : 0,
        path_fields & PATH_FIELD_REFUSES_ECHO ? QPC_PRIMARY(PATH_REFUSES_ECHO)
                                              : 0,
    };
    CxQp *qp = cx_qp_find(card, cmd->in_mod);

    if (!card->caps.update_qp ||
        fields & ~(FIELD_KEEP_VLAN | FIELD_RATE_LIMIT) ||
        path_fields & ~(PATH_FIELD_MAC_INDEX | PATH_FIELD_REFUSES_ECHO)) {
        return cx_refuse(card, CX_BAD_OPCODE, "U2",
                         "not on this card, or not for these fields");
    }
    if (!qp) {
        return cx_refuse(card, CX_BAD_QP_STATE, "C42", "the QP is in RESET");
    }
    for (size_t i = 0; i < CX_ARRAY_SIZE(taken); i++) {
        if (taken[i]) {
            cx_copy_fields(qp->context, context, &taken[i], 1);
        }
    }
    return CX_OK;
}

const CxComponent cx_qp_update_component = {
    .commands = (const CxCommand[]){
        { 0x61, "UPDATE_QP", update, CX_PHASE_OPEN, .in_bytes = UPDATE_BYTES },
        { 0 },
    },
};
