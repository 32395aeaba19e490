/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Traffic classes and congestion control.  No cable is ever congested, so these
 * settings are checked and kept, and have no effect.
 */
#include <string.h>

#include "fabric.h"

enum {
    CLASS_GROUP = CX_BE16(0x00),
    CLASS_PERCENT = CX_BE16(0x02),
    CLASS_UNIT = CX_BE16(0x04),
    CLASS_MAX_RATE = CX_BE16(0x06),
    CLASS_BYTES = 8,
    UNIT_100_MBPS = 3,
    UNIT_GBPS = 4,

    CONGESTION_GET = 0,
    CONGESTION_STATISTICS = 1,
    CONGESTION_SET = 4,
    CONGESTION_PRIORITIES_SHIFT = 8,
};

static unsigned class_at(const uint8_t *in, unsigned priority)
{
    return in[priority / 2] >> (priority % 2 ? 0 : 4) & 0xf;
}

CxStatus cx_eth_set_classes(CxPort *port, const uint8_t *in)
{
    for (unsigned i = 0; i < ETH_PRIORITIES; i++) {
        if (class_at(in, i) >= ETH_PRIORITIES) {
            return cx_refuse(port->card, CX_BAD_PARAM, "C58",
                             "priority %u has class %u", i, class_at(in, i));
        }
    }
    for (unsigned i = 0; i < ETH_PRIORITIES; i++) {
        port->eth.class_of[i] = class_at(in, i);
    }
    return CX_OK;
}

CxStatus cx_eth_set_scheduler(CxPort *port, const uint8_t *in)
{
    CxEthClass classes[ETH_PRIORITIES];

    for (size_t i = 0; i < ETH_PRIORITIES; i++) {
        const uint8_t *entry = in + i * CLASS_BYTES;
        unsigned group = cx_get(entry, CLASS_GROUP);
        unsigned percent = cx_get(entry, CLASS_PERCENT);
        unsigned unit = cx_get(entry, CLASS_UNIT);
        unsigned rate = cx_get(entry, CLASS_MAX_RATE);

        if (group >= ETH_PRIORITIES || !percent || percent > 100 ||
            (unit != UNIT_100_MBPS && unit != UNIT_GBPS) || !rate) {
            return cx_refuse(port->card, CX_BAD_PARAM, "C58",
                             "class %zu has group %u, %u%% and a limit of %u "
                             "in unit %u", i, group, percent, rate, unit);
        }
        classes[i] = (CxEthClass){ group, percent,
                                   rate * (unit == UNIT_GBPS ? 1000 : 100) };
    }
    memcpy(port->eth.classes, classes, sizeof(classes));
    return CX_OK;
}

static CxStatus congestion_control(CxCard *card, CxCmd *cmd)
{
    uint32_t priorities = cmd->in_mod >> CONGESTION_PRIORITIES_SHIFT;
    uint8_t *settings;
    CxPort *port;

    if (!card->caps.congestion_control || priorities > UINT8_MAX ||
        __builtin_popcount(priorities) != 1) {
        return cx_refuse(card, CX_BAD_OPCODE, "U2",
                         "not on this card, or not for one priority");
    }
    port = cx_eth_operand(card, cmd->in_mod & UINT8_MAX);
    if (!port) {
        return CX_BAD_PARAM;
    }
    settings = port->eth.congestion[__builtin_ctz(priorities)];
    if (cmd->op_mod == CONGESTION_SET) {
        memcpy(settings, cmd->in, ETH_CONGESTION_BYTES);
        cmd->out_bytes = 0;
    } else if (cmd->op_mod == CONGESTION_GET) {
        memcpy(cmd->out, settings, ETH_CONGESTION_BYTES);
    }
    return CX_OK;
}

const CxComponent cx_eth_qos_component = {
    .commands = (const CxCommand[]){
        { 0x68, "CONGESTION_CTRL", congestion_control, CX_PHASE_OPEN,
          ETH_CONGESTION_BYTES, ETH_CONGESTION_BYTES,
          CX_OP_MOD(CONGESTION_GET) | CX_OP_MOD(CONGESTION_STATISTICS) |
              CX_OP_MOD(CONGESTION_SET),
          .immediate_op_mods = (uint16_t)~CX_OP_MOD(CONGESTION_SET) },
        { 0 },
    },
};
