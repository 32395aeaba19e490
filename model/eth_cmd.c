/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An Ethernet port's settings, tables and filters (C58, C59). */
#include <string.h>

#include "fabric.h"
#include "roce.h"

enum {
    SELECTOR_SHIFT = 8,
    SELECT_GENERAL = 0x0,
    SELECT_RECEIVE_QP = 0x1,
    SELECT_MACS = 0x2,
    SELECT_VLANS = 0x3,
    SELECT_GIDS = 0x5,
    SELECT_CLASSES = 0x8,
    SELECT_SCHEDULER = 0x9,
    SELECT_VXLAN = 0xb,
    SELECT_TYPED_GIDS = 0xd,

    GENERAL_VALID = CX_BE16(0x02),
    VALID_MTU = 1 << 0,
    VALID_RECEIVE_PAUSE = 1 << 1,
    VALID_SEND_PAUSE = 1 << 2,
    VALID_ROCE_MODE = 1 << 4,
    VALID_IGNORE_FCS = 1 << 9,
    VALID_OUTER_VLAN = 1 << 12,
    VALID_USER_MTU = 1 << 13,
    VALID_USER_MAC = 1 << 14,
    VALID_FOR_INIT = VALID_MTU | VALID_RECEIVE_PAUSE | VALID_SEND_PAUSE,
    GENERAL_ROCE_MODE = CX_BYTE_FIELD(0x04, 6, 4),
    GENERAL_IGNORE_FCS = CX_BYTE_FIELD(0x04, 0, 0),
    GENERAL_MTU = CX_BE16(0x06),
    GENERAL_SEND_PAUSE = CX_FLAG(0x08, 31),
    GENERAL_SEND_PFC = CX_BYTE(0x09),
    GENERAL_RECEIVE_PAUSE = CX_FLAG(0x0c, 31),
    GENERAL_RECEIVE_PFC = CX_BYTE(0x0d),
    GENERAL_OUTER_VLAN = CX_FLAG(0x14, 31),
    GENERAL_USER_MTU = CX_BE16(0x1a),
    GENERAL_USER_MAC = CX_FIELD(0x1c, 47, 0),
    GENERAL_BYTES = 0x100,
    ROCE_MODE_BOTH = 2,
    /* mlx4 takes the port's limit for a payload's, and adds this to it. */
    FRAME_OVERHEAD_BYTES = ETH_HEADER_BYTES + 2 * ETH_TAG_BYTES + ETH_FCS_BYTES,

    TYPED_GID_BYTES = 0x20,
    TYPED_GID_IS_IPV6 = CX_BYTE(0x1a),
    TYPED_GID_VERSION = CX_BYTE(0x1b),

    GROUPS_ADD = 0,
    GROUPS_DISABLE = 1,
    GROUPS_ENABLE = 2,
};

#define GROUPS_CLEAR_FIRST CX_BIT(63)

/* Each general setting, and the bit without which the card would ignore it. */
static const struct {
    CxField field;
    unsigned valid;
} general_fields[] = {
    { GENERAL_MTU, VALID_MTU },
    { GENERAL_SEND_PAUSE, VALID_SEND_PAUSE },
    { GENERAL_SEND_PFC, VALID_SEND_PAUSE },
    { GENERAL_RECEIVE_PAUSE, VALID_RECEIVE_PAUSE },
    { GENERAL_RECEIVE_PFC, VALID_RECEIVE_PAUSE },
    { GENERAL_ROCE_MODE, VALID_ROCE_MODE },
    { GENERAL_IGNORE_FCS, VALID_IGNORE_FCS },
    { GENERAL_OUTER_VLAN, VALID_OUTER_VLAN },
    { GENERAL_USER_MTU, VALID_USER_MTU },
    { GENERAL_USER_MAC, VALID_USER_MAC },
};

CxPort *cx_eth_operand(CxCard *card, uint32_t number)
{
    CxPort *port = cx_port_operand(card, number, "C58");

    return port && cx_port_check_type(port, CX_LINK_ETHERNET) == CX_OK ? port
                                                                       : NULL;
}

unsigned cx_eth_mtu_cap(const CxCard *card)
{
    return card->caps.generation == CX_CX3PRO ? 9900 : 9600;
}

static CxStatus check_general_bits(CxCard *card, const uint8_t *in)
{
    unsigned valid = cx_get(in, GENERAL_VALID), known = 0;
    CxField fields[CX_ARRAY_SIZE(general_fields) + 1] = { GENERAL_VALID };

    for (size_t i = 0; i < CX_ARRAY_SIZE(general_fields); i++) {
        fields[i + 1] = general_fields[i].field;
        known |= general_fields[i].valid;
        if (cx_get64(in, fields[i + 1]) && !(valid & general_fields[i].valid)) {
            return cx_refuse(card, CX_BAD_PARAM, "C58",
                             "a setting at %#x lacks its valid bit, %#x",
                             cx_field_offset(fields[i + 1]),
                             general_fields[i].valid);
        }
    }
    if (valid & ~known) {
        return cx_refuse(card, CX_BAD_PARAM, "C9", "unknown valid bits %#x",
                         valid & ~known);
    }
    return cx_check_unused(card, in, GENERAL_BYTES, fields,
                           CX_ARRAY_SIZE(fields));
}

static CxStatus check_general(CxCard *card, const uint8_t *in)
{
    unsigned valid = cx_get(in, GENERAL_VALID), mtu = cx_get(in, GENERAL_MTU);
    const CxOption options[] = {
        { "RoCE v2", valid & VALID_ROCE_MODE, card->caps.roce_v2 },
        { "frames with a bad FCS", valid & VALID_IGNORE_FCS,
          card->caps.ignore_fcs },
        { "outer VLANs", valid & VALID_OUTER_VLAN, card->caps.outer_vlan },
        { "a place for the user's MAC", valid & VALID_USER_MAC,
          card->caps.user_mac },
    };
    CxStatus status = cx_check_options(card, options, CX_ARRAY_SIZE(options));

    if (status) {
        return status;
    }
    if (valid & VALID_MTU &&
        (mtu < ETH_MIN_FRAME ||
         mtu > cx_eth_mtu_cap(card) + FRAME_OVERHEAD_BYTES)) {
        return cx_refuse(card, CX_BAD_PARAM, "C58", "frames of %u bytes", mtu);
    }
    if ((cx_get(in, GENERAL_SEND_PAUSE) && cx_get(in, GENERAL_SEND_PFC)) ||
        (cx_get(in, GENERAL_RECEIVE_PAUSE) && cx_get(in, GENERAL_RECEIVE_PFC))) {
        return cx_refuse(card, CX_BAD_PARAM, "C58",
                         "pause for all traffic and by priority at once");
    }
    if (valid & VALID_ROCE_MODE &&
        cx_get(in, GENERAL_ROCE_MODE) != ROCE_MODE_BOTH) {
        return cx_refuse(card, CX_BAD_PARAM, "C60", "RoCE mode %u, not 2",
                         cx_get(in, GENERAL_ROCE_MODE));
    }
    return check_general_bits(card, in);
}

static CxStatus set_general(CxPort *port, const uint8_t *in)
{
    unsigned valid = cx_get(in, GENERAL_VALID);
    CxStatus status = check_general(port->card, in);
    CxEth *eth = &port->eth;

    if (status) {
        return status;
    }
    cx_port_choose_type(port, CX_LINK_ETHERNET);
    eth->given |= valid;
    if (valid & VALID_MTU) {
        eth->mtu = cx_get(in, GENERAL_MTU);
    }
    if (valid & VALID_SEND_PAUSE) {
        eth->send_pause = (CxEthPause){ cx_get(in, GENERAL_SEND_PAUSE),
                                        cx_get(in, GENERAL_SEND_PFC) };
    }
    if (valid & VALID_RECEIVE_PAUSE) {
        eth->receive_pause = (CxEthPause){ cx_get(in, GENERAL_RECEIVE_PAUSE),
                                           cx_get(in, GENERAL_RECEIVE_PFC) };
    }
    if (valid & VALID_IGNORE_FCS) {
        eth->ignore_fcs = cx_get(in, GENERAL_IGNORE_FCS);
    }
    eth->roce_v2 |= !!(valid & VALID_ROCE_MODE);
    return CX_OK;
}

CxStatus cx_eth_check_given(CxPort *port)
{
    if (VALID_FOR_INIT & ~port->eth.given) {
        return cx_refuse(port->card, CX_BAD_SYSTEM_STATE, "C58",
                         "since the port was last closed, no general settings "
                         "came with the valid bits %#x",
                         VALID_FOR_INIT & ~port->eth.given);
    }
    return CX_OK;
}

static CxStatus bad_entry(CxPort *port, const char *table, size_t index,
                          const char *fault)
{
    return cx_refuse(port->card, CX_BAD_PARAM, "C59", "%s %zu %s", table, index,
                     fault);
}

static CxStatus set_macs(CxPort *port, const uint8_t *in)
{
    for (size_t i = 0; i < ETH_TABLE_ENTRIES; i++) {
        const uint8_t *entry = in + i * ETH_MAC_ENTRY_BYTES;

        if (cx_get(entry, CX_FIELD(0x00, 30, 16))) {
            return bad_entry(port, "MAC", i, "has unused bits set");
        }
        if (cx_get64(entry, ETH_MAC_ADDRESS) && !cx_get(entry, ETH_MAC_VALID)) {
            return bad_entry(port, "MAC", i, "lacks its valid bit");
        }
    }
    memcpy(port->eth.macs, in, sizeof(port->eth.macs));
    return CX_OK;
}

int cx_eth_mac_index(const CxPort *port, uint64_t mac)
{
    uint8_t wanted[ETH_MAC_ENTRY_BYTES] = { 0 };

    cx_put(wanted, ETH_MAC_VALID, 1);
    cx_put(wanted, ETH_MAC_ADDRESS, mac);
    for (int i = 0; i < ETH_TABLE_ENTRIES; i++) {
        if (!memcmp(port->eth.macs[i], wanted, sizeof(wanted))) {
            return i;
        }
    }
    return -1;
}

static CxStatus set_vlans(CxPort *port, const uint8_t *in)
{
    for (size_t i = 0; i < ETH_TABLE_ENTRIES; i++) {
        const uint8_t *entry = in + i * ETH_VLAN_ENTRY_BYTES;

        if (cx_get(entry, CX_FIELD(0x00, 29, 12))) {
            return bad_entry(port, "VLAN", i, "has unused bits set");
        }
        if (cx_get(entry, CX_BE32(0)) && !cx_get(entry, ETH_VLAN_VALID)) {
            return bad_entry(port, "VLAN", i, "lacks its valid bit");
        }
        if (cx_get(entry, ETH_VLAN_VALID) && i < ETH_FIRST_VLAN_INDEX) {
            return bad_entry(port, "VLAN", i,
                             "is kept for untagged frames, or for misses");
        }
    }
    memcpy(port->eth.vlans, in, sizeof(port->eth.vlans));
    return CX_OK;
}

static CxEthGid gid_entry(const uint8_t *raw, unsigned version)
{
    static const IbGid empty;
    CxEthGid entry;

    memcpy(entry.gid.raw, raw, IB_GID_BYTES);
    entry.version = memcmp(raw, empty.raw, IB_GID_BYTES) ? version : 0;
    return entry;
}

static CxStatus set_gids(CxPort *port, const uint8_t *in)
{
    for (size_t i = 0; i < ETH_TABLE_ENTRIES; i++) {
        port->eth.gids[i] = gid_entry(in + i * IB_GID_BYTES, 1);
    }
    return CX_OK;
}

static CxStatus set_typed_gids(CxPort *port, const uint8_t *in)
{
    static const CxField fields[] = { CX_BE64(0x00), CX_BE64(0x08),
                                      TYPED_GID_IS_IPV6, TYPED_GID_VERSION };
    CxEthGid gids[ETH_TABLE_ENTRIES];

    for (size_t i = 0; i < ETH_TABLE_ENTRIES; i++) {
        const uint8_t *raw = in + i * TYPED_GID_BYTES;
        unsigned version = cx_get(raw, TYPED_GID_VERSION);
        CxStatus status = cx_check_unused(port->card, raw, TYPED_GID_BYTES,
                                          fields, CX_ARRAY_SIZE(fields));

        if (status) {
            return status;
        }
        if (version != 0 && version != 2) {
            return bad_entry(port, "GID", i, "has a version other than 0 or 2");
        }
        gids[i] = gid_entry(raw, version ? version : 1);
        if (gids[i].version && cx_get(raw, TYPED_GID_IS_IPV6) !=
                                   (version && !roce_gid_is_ipv4(&gids[i].gid))) {
            return bad_entry(port, "GID", i, "has the wrong type of address");
        }
    }
    memcpy(port->eth.gids, gids, sizeof(gids));
    return CX_OK;
}

/* The model sees no tunnels, so the setting changes nothing. */
static CxStatus set_vxlan(CxPort *port, const uint8_t *in)
{
    (void)port;
    (void)in;
    return CX_OK;
}

CxStatus cx_eth_set_port(CxCard *card, const CxCmd *cmd)
{
    static CxStatus (*const setters[])(CxPort *, const uint8_t *) = {
        [SELECT_GENERAL] = set_general,
        [SELECT_RECEIVE_QP] = cx_eth_set_receive_qp,
        [SELECT_MACS] = set_macs,
        [SELECT_VLANS] = set_vlans,
        [SELECT_GIDS] = set_gids,
        [SELECT_CLASSES] = cx_eth_set_classes,
        [SELECT_SCHEDULER] = cx_eth_set_scheduler,
        [SELECT_VXLAN] = set_vxlan,
        [SELECT_TYPED_GIDS] = set_typed_gids,
    };
    uint32_t selector = cmd->in_mod >> SELECTOR_SHIFT;
    const CxOption options[] = {
        { "RoCE", selector == SELECT_GIDS, card->caps.flags & CX_CAP_ROCE },
        { "RoCE v2", selector == SELECT_TYPED_GIDS, card->caps.roce_v2 },
        { "VXLAN", selector == SELECT_VXLAN, card->caps.vxlan },
        { "traffic classes",
          selector == SELECT_CLASSES || selector == SELECT_SCHEDULER,
          card->caps.traffic_classes },
    };
    CxPort *port = cx_eth_operand(card, cmd->in_mod & UINT8_MAX);
    CxStatus status;

    if (!port) {
        return CX_BAD_PARAM;
    }
    if (selector >= CX_ARRAY_SIZE(setters) || !setters[selector]) {
        return cx_refuse(card, CX_BAD_OPCODE, "U2", "selector %#x", selector);
    }
    status = cx_check_options(card, options, CX_ARRAY_SIZE(options));
    return status ? status : setters[selector](port, cmd->in);
}

static CxStatus set_vlan_filter(CxCard *card, CxCmd *cmd)
{
    CxPort *port = cx_eth_operand(card, cmd->in_mod);

    if (!port) {
        return CX_BAD_PARAM;
    }
    memcpy(port->eth.vlan_filter, cmd->in, ETH_VLAN_FILTER_BYTES);
    port->eth.filters_vlans = true;
    return CX_OK;
}

static CxStatus set_group_filter(CxCard *card, CxCmd *cmd)
{
    CxPort *port = cx_eth_operand(card, cmd->in_mod);
    uint64_t mac = cmd->in_param & ~GROUPS_CLEAR_FIRST;
    CxEth *eth;

    if (!port) {
        return CX_BAD_PARAM;
    }
    if (mac > ETH_BROADCAST || (cmd->op_mod != GROUPS_ADD && cmd->in_param)) {
        return cx_refuse(card, CX_BAD_PARAM, "C9", "unused bits are set");
    }
    eth = &port->eth;
    if (cmd->op_mod != GROUPS_ADD) {
        eth->filters_groups = cmd->op_mod == GROUPS_ENABLE;
        return CX_OK;
    }
    if (cmd->in_param & GROUPS_CLEAR_FIRST) {
        eth->group_count = 0;
    }
    if (eth->group_count < ETH_FILTER_GROUPS) {
        eth->groups[eth->group_count] = mac;
    }
    eth->group_count = cx_min(eth->group_count + 1, ETH_FILTER_GROUPS + 1);
    return CX_OK;
}

const CxComponent cx_eth_cmd_component = {
    .commands = (const CxCommand[]){
        { 0x47, "SET_VLAN_FLTR", set_vlan_filter, CX_PHASE_OPEN,
          .in_bytes = ETH_VLAN_FILTER_BYTES },
        { 0x48, "SET_MCAST_FLTR", set_group_filter, CX_PHASE_OPEN,
          .op_mods = CX_OP_MOD(GROUPS_ADD) | CX_OP_MOD(GROUPS_DISABLE) |
                     CX_OP_MOD(GROUPS_ENABLE) },
        { 0 },
    },
};
