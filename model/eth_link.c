/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An Ethernet link: training, its speed, and the register that limits that. */
#include "fabric.h"

enum {
    QUERY_NEGOTIATED = CX_FLAG(0x00, 30),
    QUERY_NEGOTIATES = CX_FLAG(0x00, 23),
    QUERY_SPEED = CX_BYTE(0x05),
    SPEED_CODE_10G = 0x01,
    SPEED_CODE_NONE = 0x0f,
    SPEED_CODE_40G = 0x40,

    /* ACCESS_REG's register for speeds, behind its header */
    SPEEDS_PORT = CX_BYTE(0x15),
    SPEEDS_PROTOCOL = CX_BYTE(0x17),
    SPEEDS_SUPPORTED = CX_BE32(0x20),
    SPEEDS_ENABLED = CX_BE32(0x2c),
    SPEEDS_ACTIVE = CX_BE32(0x38),
    SPEEDS_OF_PARTNER = CX_BE32(0x44),
    PROTOCOL_ETHERNET = 4,
    MODE_40G_COPPER = 1 << 6,
    MODE_10G_COPPER = 1 << 12,
};

static unsigned supported_speeds(const CxPort *port)
{
    return ETH_SPEED_10G |
           (port->card->caps.generation >= CX_CX3 ? ETH_SPEED_40G : 0);
}

static unsigned enabled_speeds(const CxPort *port)
{
    return supported_speeds(port) & ~port->eth.disabled_speeds;
}

void cx_eth_link_update(CxPort *port)
{
    const CxCable *cable = &port->link.cable;
    unsigned common =
        cable->signal.ethernet_speeds & cable->far_signal.ethernet_speeds;
    bool was_up = port->eth.speed;

    port->eth.speed = common & ETH_SPEED_40G ? ETH_SPEED_40G : common;
    if (was_up != !!common) {
        cx_port_raise_change(port, common);
    }
}

void cx_eth_train(CxPort *port)
{
    cx_cable_set_signal(&port->link.cable,
                        (CxSignal){ .ethernet_speeds = enabled_speeds(port) });
    cx_eth_link_update(port);
}

void cx_eth_describe_link(const CxPort *port, uint8_t *answer)
{
    static const uint8_t codes[] = {
        [0] = SPEED_CODE_NONE,
        [ETH_SPEED_10G] = SPEED_CODE_10G,
        [ETH_SPEED_40G] = SPEED_CODE_40G,
    };

    cx_put(answer, QUERY_SPEED, codes[port->eth.speed]);
    if (port->card->caps.speed_register && port->type == CX_LINK_ETHERNET) {
        cx_put(answer, QUERY_NEGOTIATES, 1);
        cx_put(answer, QUERY_NEGOTIATED, !!port->eth.speed);
    }
}

static uint32_t modes_of(unsigned speeds)
{
    return (speeds & ETH_SPEED_10G ? MODE_10G_COPPER : 0) |
           (speeds & ETH_SPEED_40G ? MODE_40G_COPPER : 0);
}

static CxStatus enable_modes(CxPort *port, uint32_t modes)
{
    if (!modes || modes & ~modes_of(supported_speeds(port))) {
        return cx_refuse(port->card, CX_BAD_PARAM, "C15",
                         "the card does not offer the link modes %#x", modes);
    }
    port->eth.disabled_speeds = (modes & MODE_10G_COPPER ? 0 : ETH_SPEED_10G) |
                                (modes & MODE_40G_COPPER ? 0 : ETH_SPEED_40G);
    return CX_OK;
}

/* New speeds count from the next training, for which mlx4 closes the port. */
CxStatus cx_eth_access_speeds(CxCard *card, CxCmd *cmd, bool write)
{
    CxStatus status = CX_OK;
    CxPort *port;

    if (cx_get(cmd->in, SPEEDS_PROTOCOL) != PROTOCOL_ETHERNET) {
        return cx_refuse(card, CX_BAD_OPCODE, "U2", "not Ethernet's speeds");
    }
    port = cx_eth_operand(card, cx_get(cmd->in, SPEEDS_PORT));
    if (!port) {
        return CX_BAD_PARAM;
    }
    if (write) {
        status = enable_modes(port, cx_get(cmd->in, SPEEDS_ENABLED));
    }
    cx_put(cmd->out, SPEEDS_SUPPORTED, modes_of(supported_speeds(port)));
    cx_put(cmd->out, SPEEDS_ENABLED, modes_of(enabled_speeds(port)));
    cx_put(cmd->out, SPEEDS_ACTIVE, modes_of(port->eth.speed));
    cx_put(cmd->out, SPEEDS_OF_PARTNER,
           modes_of(port->link.cable.far_signal.ethernet_speeds));
    return status;
}
