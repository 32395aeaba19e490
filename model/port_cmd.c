/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands that describe, set up, open and close a port. */
#include <string.h>

#include "fabric.h"

enum {
    QUERY_LINK_UP = CX_FLAG(0x00, 31),
    QUERY_SENSE_BY_DEFAULT = CX_FLAG(0x00, 28),
    QUERY_SUGGESTS_ETHERNET = CX_FLAG(0x00, 27),
    QUERY_TYPES = CX_FIELD(0x00, 25, 24),
    QUERY_IB_MTU = CX_FIELD(0x00, 19, 16),
    QUERY_ETHERNET_MTU = CX_FIELD(0x00, 15, 0),
    QUERY_IB_SPEEDS = CX_FIELD(0x04, 27, 24),
    QUERY_WIDTHS = CX_FIELD(0x04, 11, 8),
    QUERY_LOG_GIDS = CX_FIELD(0x04, 7, 4),
    QUERY_LOG_PKEYS = CX_FIELD(0x04, 3, 0),
    QUERY_LOG_VLANS = CX_FIELD(0x08, 15, 12),
    QUERY_LOG_MACS = CX_FIELD(0x08, 11, 8),
    QUERY_VLS = CX_FIELD(0x08, 3, 0),
    QUERY_MAC_OUI = CX_FIELD(0x10, 47, 24),
    QUERY_MAC_DEVICE = CX_FIELD(0x14, 23, 0),
    QUERY_DEFINED_BYTES = 0x28,
    QUERY_BYTES = 0x40,
    LOG_TABLE_ENTRIES = 7, /* of GIDs, P_Keys, MACs and VLANs alike */
    WIDTH_4X_ONLY = 2,
    REVISION_WITHOUT_QUERY_PORT = 2,

    SET_FLAGS = CX_BE32(0x00),
    SET_RESET_QKEY_VIOLATIONS = CX_FLAG(0x00, 0),
    SET_RESET_CAPABILITIES = CX_FLAG(0x00, 1),
    SET_VLS = CX_FIELD(0x00, 7, 4),
    SET_MTU = CX_FIELD(0x00, 15, 12),
    SET_CHANGE_PORT_GUID = CX_FLAG(0x00, 16),
    SET_CHANGE_NODE_GUID = CX_FLAG(0x00, 17),
    SET_CHANGE_SYSTEM_GUID = CX_FLAG(0x00, 18),
    SET_CHANGE_GIDS = CX_FLAG(0x00, 19),
    SET_CHANGE_PKEYS = CX_FLAG(0x00, 20),
    SET_CHANGE_VLS = CX_FLAG(0x00, 21),
    SET_CHANGE_MTU = CX_FLAG(0x00, 22),
    SET_CHANGE_WIDTHS = CX_FLAG(0x00, 27),
    SET_CHANGE_SPEEDS = CX_FLAG(0x00, 28),
    SET_CAPABILITIES = CX_BE32(0x04),
    SET_SYSTEM_GUID = CX_BE64(0x08),
    SET_PORT_GUID = CX_BE64(0x10),
    SET_NODE_GUID = CX_BE64(0x18),
    SET_PKEYS = CX_FIELD(0x28, 31, 16),
    SET_GIDS = CX_FIELD(0x28, 15, 0),
    SET_SPEEDS = CX_FIELD(0x70, 7, 4),
    SET_WIDTHS = CX_FIELD(0x70, 3, 0),
    SET_MODIFIER_ETHERNET = 1,
    SET_MODIFIER_BEACON = 4,
    /* The most that ConnectX and ConnectX-2 have buffers for. */
    OLD_CARD_VLS_AT_4096 = 4,

    SET_NODE_DESCRIPTION = 1,
};

#define SET_RESERVED_FLAGS 0xe7800f0cu
/* The flags that reshape the port, and so need it closed. */
#define SET_SHAPE_FLAGS 0x187f0000u

/* Not the 16 bits above the MAC, which mlx4 reads as part of it. */
static const CxField undefined_in_query[] = {
    CX_BE16(0x08), CX_BE32(0x0c), CX_BE16(0x1e),
};

static CxStatus query_port(CxCard *card, CxCmd *cmd)
{
    CxPort *port = cx_port_operand(card, cmd->in_mod, "C57");
    CxGeneration generation = card->caps.generation;
    uint8_t *out = cmd->out;

    if (!port) {
        return CX_BAD_PARAM;
    }
    if (card->quirks.interface_revision == REVISION_WITHOUT_QUERY_PORT) {
        return cx_refuse(card, CX_BAD_OPCODE, "C14",
                         "interface revision 2 has no such command");
    }
    for (size_t i = 0; i < CX_ARRAY_SIZE(undefined_in_query); i++) {
        cx_put(out, undefined_in_query[i], cx_random(card, UINT32_MAX));
    }
    cx_junk(card, out + QUERY_DEFINED_BYTES, QUERY_BYTES - QUERY_DEFINED_BYTES);
    cx_put(out, QUERY_LINK_UP,
           cx_port_state(port) != IB_PORT_DOWN || port->eth.speed);
    cx_put(out, QUERY_SENSE_BY_DEFAULT, port->offer.sense_by_default);
    cx_put(out, QUERY_SUGGESTS_ETHERNET,
           port->offer.suggested == CX_LINK_ETHERNET);
    cx_put(out, QUERY_TYPES, port->offer.types);
    cx_put(out, QUERY_IB_MTU, IB_MTU_4096);
    cx_put(out, QUERY_ETHERNET_MTU, cx_eth_mtu_cap(card));
    cx_eth_describe_link(port, out);
    cx_put(out, QUERY_IB_SPEEDS,
           cx_get(port->link.info, IB_PI_SPEED_SUPPORTED));
    cx_put(out, QUERY_WIDTHS, generation == CX_CX3 ?
           WIDTH_4X_ONLY : cx_get(port->link.info, IB_PI_WIDTH_SUPPORTED));
    cx_put(out, QUERY_LOG_GIDS, LOG_TABLE_ENTRIES);
    cx_put(out, QUERY_LOG_PKEYS, LOG_TABLE_ENTRIES);
    cx_put(out, QUERY_LOG_VLANS, LOG_TABLE_ENTRIES);
    cx_put(out, QUERY_LOG_MACS, LOG_TABLE_ENTRIES);
    cx_put(out, QUERY_VLS, CX_LINK_MAX_VLS);
    /* The MAC is the port's GUID without its middle two bytes. */
    cx_put(out, QUERY_MAC_OUI, port->link.guids[0] >> 40);
    cx_put(out, QUERY_MAC_DEVICE, port->link.guids[0]);
    return CX_OK;
}

static unsigned setting(const uint8_t *in, CxField change, CxField value,
                        unsigned current)
{
    return cx_get(in, change) ? cx_get(in, value) : current;
}

/* What SET_PORT may change only while the port is closed. */
typedef struct Shape {
    unsigned mtu, vls, gids, pkeys, widths, speeds;
} Shape;

static Shape wanted_shape(const CxLink *link, const uint8_t *in)
{
    const uint8_t *info = link->info;

    return (Shape){
        .mtu = setting(in, SET_CHANGE_MTU, SET_MTU,
                       cx_get(info, IB_PI_MTU_CAP)),
        .vls = setting(in, SET_CHANGE_VLS, SET_VLS,
                       1u << (cx_get(info, IB_PI_VL_CAP) - 1)),
        .gids = setting(in, SET_CHANGE_GIDS, SET_GIDS,
                        cx_get(info, IB_PI_GUID_CAP)),
        .pkeys = setting(in, SET_CHANGE_PKEYS, SET_PKEYS, link->pkey_count),
        .widths = setting(in, SET_CHANGE_WIDTHS, SET_WIDTHS,
                          cx_get(info, IB_PI_WIDTH_ENABLED)) &
                  cx_get(info, IB_PI_WIDTH_SUPPORTED),
        .speeds = setting(in, SET_CHANGE_SPEEDS, SET_SPEEDS,
                          cx_get(info, IB_PI_SPEED_ENABLED)) &
                  cx_get(info, IB_PI_SPEED_SUPPORTED),
    };
}

static CxStatus check_shape(CxCard *card, const Shape *shape)
{
    if (shape->mtu < 1 || shape->mtu > IB_MTU_4096) {
        return cx_refuse(card, CX_BAD_PARAM, "C56",
                         "MTU code %u is not from 1 to 5", shape->mtu);
    }
    if (__builtin_popcount(shape->vls) != 1) {
        return cx_refuse(card, CX_BAD_PARAM, "C56",
                         "%u VLs: the cap is a plain 1, 2, 4 or 8", shape->vls);
    }
    if (shape->gids < 1 || shape->gids > CX_LINK_MAX_GUIDS ||
        shape->pkeys < 1 || shape->pkeys > CX_LINK_MAX_PKEYS) {
        return cx_refuse(card, CX_BAD_PARAM, "C56",
                         "%u GIDs and %u P_Keys: each table holds 1 to 128",
                         shape->gids, shape->pkeys);
    }
    if (!shape->widths || !shape->speeds) {
        return cx_refuse(card, CX_BAD_PARAM, "C56",
                         "no width or no speed that the port has is left");
    }
    /* Drivers expect this answer, and try again with fewer. */
    if (card->caps.generation <= CX_CX2 && shape->mtu == IB_MTU_4096 &&
        shape->vls > OLD_CARD_VLS_AT_4096) {
        return CX_BAD_SIZE;
    }
    return CX_OK;
}

static CxStatus reshape(CxPort *port, const uint8_t *in)
{
    Shape shape = wanted_shape(&port->link, in);
    CxNode *node = &port->card->fabric->node;
    uint8_t *info = port->link.info;
    CxStatus status;

    if (port->open) {
        return cx_refuse(port->card, CX_BAD_SYSTEM_STATE, "C56",
                         "an open port's MTU, VLs, tables and GUIDs are fixed");
    }
    status = check_shape(port->card, &shape);
    if (status != CX_OK) {
        return status;
    }
    cx_put(info, IB_PI_MTU_CAP, shape.mtu);
    cx_put(info, IB_PI_NEIGHBOR_MTU, shape.mtu);
    cx_put(info, IB_PI_VL_CAP, ib_vl_code(shape.vls));
    cx_put(info, IB_PI_OPERATIONAL_VLS, ib_vl_code(shape.vls));
    cx_put(info, IB_PI_GUID_CAP, shape.gids);
    cx_put(info, IB_PI_WIDTH_ENABLED, shape.widths);
    cx_put(info, IB_PI_SPEED_ENABLED, shape.speeds);
    port->link.pkey_count = shape.pkeys;
    if (cx_get(in, SET_CHANGE_PORT_GUID)) {
        port->link.guids[0] = cx_get64(in, SET_PORT_GUID);
    }
    if (cx_get(in, SET_CHANGE_NODE_GUID)) {
        node->guid = cx_get64(in, SET_NODE_GUID);
    }
    if (cx_get(in, SET_CHANGE_SYSTEM_GUID)) {
        node->system_image_guid = cx_get64(in, SET_SYSTEM_GUID);
    }
    return CX_OK;
}

/* The mask has no change bit: a driver that leaves it 0 has cleared it. */
static void set_capabilities(CxPort *port, const uint8_t *in)
{
    uint32_t mask = cx_get(in, SET_CAPABILITIES);

    if (cx_get(in, SET_RESET_CAPABILITIES)) {
        mask |= cx_port_default_capabilities(port);
    }
    if (mask != cx_get(port->link.info, IB_PI_CAPABILITIES)) {
        cx_put(port->link.info, IB_PI_CAPABILITIES, mask);
        cx_trap_local_change(port, false);
    }
}

/* The model has no lamp to flash. */
static CxStatus set_beacon(CxCard *card, const CxCmd *cmd)
{
    if (!card->caps.beacon) {
        return cx_refuse(card, CX_BAD_OPCODE, "U2", "not on this card");
    }
    return cx_eth_operand(card, cmd->in_mod) ? CX_OK : CX_BAD_PARAM;
}

static CxStatus set_port(CxCard *card, CxCmd *cmd)
{
    uint32_t flags = cx_get(cmd->in, SET_FLAGS);
    CxStatus status;
    CxPort *port;

    if (cmd->op_mod == SET_MODIFIER_ETHERNET) {
        return cx_eth_set_port(card, cmd);
    }
    if (cmd->op_mod == SET_MODIFIER_BEACON) {
        return set_beacon(card, cmd);
    }
    port = cx_port_operand(card, cmd->in_mod, "C56");
    if (!port || cx_port_check_type(port, CX_LINK_IB)) {
        return CX_BAD_PARAM;
    }
    if (flags & SET_RESERVED_FLAGS) {
        return cx_refuse(card, CX_BAD_PARAM, "C9", "reserved flags %#x are set",
                         flags & SET_RESERVED_FLAGS);
    }
    cx_port_choose_type(port, CX_LINK_IB);
    status = flags & SET_SHAPE_FLAGS ? reshape(port, cmd->in) : CX_OK;
    if (status != CX_OK) {
        return status;
    }
    if (cx_get(cmd->in, SET_RESET_QKEY_VIOLATIONS)) {
        cx_put(port->link.info, IB_PI_QKEY_VIOLATIONS, 0);
    }
    set_capabilities(port, cmd->in);
    port->configured = true;
    return CX_OK;
}

static bool has_qps(const CxCard *card)
{
    uint32_t index = 0;

    return cx_object_next(card, CX_QP, &index);
}

static CxStatus check_configured(CxPort *port)
{
    if (port->type == CX_LINK_ETHERNET) {
        return cx_eth_check_given(port);
    }
    if (!port->configured) {
        return cx_refuse(port->card, CX_BAD_SYSTEM_STATE, "C56",
                         "no SET_PORT has succeeded on this port");
    }
    return CX_OK;
}

static CxStatus init_port(CxCard *card, CxCmd *cmd)
{
    CxPort *port = cx_port_operand(card, cmd->in_mod, "C56");
    CxStatus status;

    if (!port) {
        return CX_BAD_PARAM;
    }
    status = check_configured(port);
    status = status ? status : cx_port_check_sibling(port);
    if (status) {
        return status;
    }
    if (port->open || !has_qps(card)) {
        cx_tolerated(card, "T9");
    }
    if (!port->open) {
        port->open = true;
        cx_link_drop(&port->link, IB_PHYSICAL_POLLING);
    }
    return CX_OK;
}

static CxStatus close_port(CxCard *card, CxCmd *cmd)
{
    CxPort *port = cx_port_operand(card, cmd->in_mod, "C56");

    if (!port) {
        return CX_BAD_PARAM;
    }
    if (!port->open || has_qps(card)) {
        cx_tolerated(card, "T9");
    }
    port->open = false;
    port->eth.given = 0;
    cx_frames_clear(&port->loopback);
    cx_link_drop(&port->link, IB_PHYSICAL_DISABLED);
    return CX_OK;
}

static CxStatus set_node(CxCard *card, CxCmd *cmd)
{
    char *description = card->fabric->node.description;

    if (cmd->in_mod != SET_NODE_DESCRIPTION) {
        return cx_refuse(card, CX_BAD_OPCODE, "U2",
                         "only modifier 1, the description, is attested");
    }
    if (memcmp(description, cmd->in, IB_ATTRIBUTE_BYTES) != 0) {
        memcpy(description, cmd->in, IB_ATTRIBUTE_BYTES);
        for (unsigned number = 1; number <= CX_PORTS; number++) {
            cx_trap_local_change(cx_port_get(card, number), true);
        }
    }
    return CX_OK;
}

const CxComponent cx_port_cmd_component = {
    .commands = (const CxCommand[]){
        { 0x43, "QUERY_PORT", query_port, CX_PHASE_ANY_FW,
          .out_bytes = QUERY_BYTES },
        { 0x0c, "SET_PORT", set_port, CX_PHASE_OPEN, CX_MAILBOX_BYTES,
          .op_mods = CX_OP_MOD(0) | CX_OP_MOD(SET_MODIFIER_ETHERNET) |
                     CX_OP_MOD(SET_MODIFIER_BEACON) },
        { 0x09, "INIT_PORT", init_port, .phases = CX_PHASE_OPEN },
        { 0x0a, "CLOSE_PORT", close_port, .phases = CX_PHASE_OPEN },
        { 0x5a, "SET_NODE", set_node, CX_PHASE_OPEN,
          .in_bytes = IB_ATTRIBUTE_BYTES },
        { 0 },
    },
};
