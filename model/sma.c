/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The subnet management agent: the attributes that every node has. */
#include <string.h>

#include "mad.h"
#include "util.h"

enum {
    NODE_BASE_VERSION = CX_BYTE(0),
    NODE_CLASS_VERSION = CX_BYTE(1),
    NODE_TYPE = CX_BYTE(2),
    NODE_PORTS = CX_BYTE(3),
    NODE_SYSTEM_IMAGE_GUID = CX_BE64(4),
    NODE_GUID = CX_BE64(12),
    NODE_PORT_GUID = CX_BE64(20),
    NODE_PARTITION_CAP = CX_BE16(28),
    NODE_DEVICE_ID = CX_BE16(30),
    NODE_REVISION = CX_BE32(32),
    NODE_LOCAL_PORT = CX_BYTE(36),
    NODE_VENDOR = CX_FIELD(36, 23, 0),
    NODE_TYPE_CARD = 1,
    NODE_TYPE_SWITCH = 2,
    VENDOR_MELLANOX = 0x0002c9,

    GUIDS_PER_BLOCK = 8,
    PKEYS_PER_BLOCK = 32,
    ARBITRATION_LOW_BLOCK = 1,
    ARBITRATION_HIGH_BLOCK = 3,
    ARBITRATION_ENTRY_BYTES = 2,

    /* The bit above PortInfo's port number only says that the SM knows FDR. */
    MODIFIER_PORT_MASK = 0x7fffffff,
    EXTENDED_SPEEDS_OFF = 30,
};

static IbMadStatus node_description(CxMad *mad)
{
    memcpy(mad->out, mad->node->description, IB_ATTRIBUTE_BYTES);
    return mad->set ? IB_MAD_UNSUPPORTED : IB_MAD_OK;
}

static IbMadStatus node_info(CxMad *mad)
{
    const CxLink *link = cx_mad_end_port(mad);
    const CxNode *node = mad->node;

    cx_put(mad->out, NODE_BASE_VERSION, 1);
    cx_put(mad->out, NODE_CLASS_VERSION, 1);
    cx_put(mad->out, NODE_TYPE,
           node->is_switch ? NODE_TYPE_SWITCH : NODE_TYPE_CARD);
    cx_put(mad->out, NODE_PORTS, node->ports);
    cx_put(mad->out, NODE_SYSTEM_IMAGE_GUID, node->system_image_guid);
    cx_put(mad->out, NODE_GUID, node->guid);
    cx_put(mad->out, NODE_PORT_GUID, link->guids[0]);
    cx_put(mad->out, NODE_PARTITION_CAP, link->pkey_count);
    cx_put(mad->out, NODE_DEVICE_ID, node->device_id);
    cx_put(mad->out, NODE_REVISION, node->revision);
    cx_put(mad->out, NODE_LOCAL_PORT, mad->port);
    cx_put(mad->out, NODE_VENDOR, VENDOR_MELLANOX);
    return mad->set ? IB_MAD_UNSUPPORTED : IB_MAD_OK;
}

static IbMadStatus guid_info(CxMad *mad)
{
    CxLink *link = cx_mad_end_port(mad);
    unsigned count = cx_get(link->info, IB_PI_GUID_CAP);
    uint64_t first = (uint64_t)mad->modifier * GUIDS_PER_BLOCK;

    for (unsigned i = 0; i < GUIDS_PER_BLOCK && first + i < count; i++) {
        uint64_t *guid = &link->guids[first + i];
        uint64_t wanted = cx_get64(mad->in, CX_BE64(8 * i));

        /* The first GUID is the maker's. */
        if (mad->set && first + i > 0 && *guid != wanted) {
            *guid = wanted;
            mad->changes |= 1u << i;
        }
        cx_put(mad->out, CX_BE64(8 * i), *guid);
    }
    return first < count ? IB_MAD_OK : IB_MAD_BAD_VALUE;
}

static IbMadStatus pkey_table(CxMad *mad)
{
    CxLink *link = cx_mad_end_port(mad);
    unsigned first = (mad->modifier & UINT16_MAX) * PKEYS_PER_BLOCK;

    /* A switch enforces no partitions, so its outer ports have no table. */
    if (first >= link->pkey_count ||
        (mad->node->is_switch && mad->modifier > UINT16_MAX)) {
        return IB_MAD_BAD_VALUE;
    }
    for (unsigned i = 0; i < cx_min(PKEYS_PER_BLOCK, link->pkey_count - first);
         i++) {
        uint16_t *pkey = &link->pkeys[first + i];
        uint16_t wanted = cx_get(mad->in, CX_BE16(2 * i));

        if (mad->set && *pkey != wanted) {
            *pkey = wanted;
            mad->changes |= 1u << i;
        }
        cx_put(mad->out, CX_BE16(2 * i), *pkey);
    }
    return IB_MAD_OK;
}

/* On a card, port 0 stands for the one by which the request came. */
static CxLink *select_port(CxMad *mad, uint32_t number)
{
    if (number > mad->node->ports) {
        return NULL;
    }
    mad->changed_port = number || mad->node->is_switch ? number : mad->port;
    return mad->node->links[mad->changed_port];
}

static IbMadStatus vl_arbitration(CxMad *mad)
{
    uint32_t port = mad->node->is_switch ? mad->modifier & UINT8_MAX : 0;
    CxLink *link = select_port(mad, port);
    unsigned block = mad->modifier >> 16;

    if (!link ||
        (block != ARBITRATION_LOW_BLOCK && block != ARBITRATION_HIGH_BLOCK)) {
        return IB_MAD_BAD_VALUE;
    }
    return cx_mad_plain_table(
        mad, link->arbitration[block == ARBITRATION_HIGH_BLOCK],
        cx_get64(link->info, IB_PI_ARBITRATION_LOW_CAP) *
        ARBITRATION_ENTRY_BYTES);
}

/* In a set of widths or speeds, all ones asks for every supported one. */
static bool stage_choices(uint8_t *info, const uint8_t *wanted, CxField enabled,
                          CxField supported)
{
    unsigned choices = cx_get(wanted, enabled);

    if (choices == cx_field_max(enabled)) {
        cx_put(info, enabled, cx_get(info, supported));
    } else if (enabled == IB_PI_EXTENDED_SPEED_ENABLED &&
               choices == EXTENDED_SPEEDS_OFF) {
        cx_put(info, enabled, 0);
    } else if (choices & ~cx_get(info, supported)) {
        return false;
    } else if (choices) {
        cx_put(info, enabled, choices);
    }
    return true;
}

/* 0 leaves the field as it is. */
static bool stage_code(uint8_t *info, const uint8_t *wanted, CxField field,
                       unsigned most)
{
    unsigned code = cx_get(wanted, field);

    if (code) {
        cx_put(info, field, code);
    }
    return code <= most;
}

static bool state_change_is_valid(IbPortState now, const uint8_t *wanted)
{
    unsigned physical = cx_get(wanted, IB_PI_PHYSICAL_STATE);
    unsigned state = cx_get(wanted, IB_PI_STATE);

    if (state <= IB_PORT_DOWN) {
        return physical <= IB_PHYSICAL_DISABLED;
    }
    return !physical && (state == IB_PORT_ARMED || state == IB_PORT_ACTIVE) &&
           state == now + 1;
}

/* Works on a copy, so that one bad value leaves the port as it was. */
static bool stage_port_info(uint8_t *info, const uint8_t *wanted)
{
    static const CxField free_fields[] = {
        IB_PI_MKEY, IB_PI_MKEY_LEASE_SECONDS, IB_PI_MKEY_PROTECTION,
        IB_PI_GID_PREFIX, IB_PI_LID, IB_PI_LMC, IB_PI_SM_LID, IB_PI_SM_SL,
        IB_PI_VL_HIGH_LIMIT, IB_PI_INIT_TYPE_REPLY, IB_PI_STALL_LIMITS,
        IB_PI_MKEY_VIOLATIONS, IB_PI_PKEY_VIOLATIONS, IB_PI_QKEY_VIOLATIONS,
        IB_PI_SUBNET_TIMEOUT, IB_PI_ERROR_THRESHOLDS,
    };

    for (size_t i = 0; i < CX_ARRAY_SIZE(free_fields); i++) {
        cx_put(info, free_fields[i], cx_get64(wanted, free_fields[i]));
    }
    return cx_get(info, IB_PI_LID) < IB_LID_FIRST_MULTICAST &&
           cx_get(info, IB_PI_SM_LID) < IB_LID_FIRST_MULTICAST &&
           state_change_is_valid(cx_get(info, IB_PI_STATE), wanted) &&
           stage_choices(info, wanted, IB_PI_WIDTH_ENABLED,
                         IB_PI_WIDTH_SUPPORTED) &&
           stage_choices(info, wanted, IB_PI_SPEED_ENABLED,
                         IB_PI_SPEED_SUPPORTED) &&
           stage_choices(info, wanted, IB_PI_EXTENDED_SPEED_ENABLED,
                         IB_PI_EXTENDED_SPEED_SUPPORTED) &&
           stage_code(info, wanted, IB_PI_DOWN_DEFAULT, IB_PHYSICAL_POLLING) &&
           stage_code(info, wanted, IB_PI_NEIGHBOR_MTU,
                      cx_get(info, IB_PI_MTU_CAP)) &&
           stage_code(info, wanted, IB_PI_OPERATIONAL_VLS,
                      cx_get(info, IB_PI_VL_CAP));
}

static uint32_t port_info_changes(const uint8_t *old, const uint8_t *wanted)
{
    static const struct {
        CxField field;
        uint32_t change;
    } watched[] = {
        { IB_PI_SM_LID, CX_CHANGED_SM_LID },
        { IB_PI_GID_PREFIX, CX_CHANGED_GID_PREFIX },
        { IB_PI_LID, CX_CHANGED_LID },
        { IB_PI_REREGISTER, CX_CHANGED_REREGISTER }, /* is never stored */
        { IB_PI_SM_SL, CX_CHANGED_SM_SL },
    };
    uint32_t changes = 0;

    for (size_t i = 0; i < CX_ARRAY_SIZE(watched); i++) {
        if (cx_get64(old, watched[i].field) !=
            cx_get64(wanted, watched[i].field)) {
            changes |= watched[i].change;
        }
    }
    return changes;
}

static void change_state(CxLink *link, const uint8_t *wanted)
{
    unsigned physical = cx_get(wanted, IB_PI_PHYSICAL_STATE);
    IbPortState state = cx_get(wanted, IB_PI_STATE);

    if (physical) {
        cx_link_drop(link, physical);
    } else if (state == IB_PORT_DOWN && cx_link_state(link) != IB_PORT_DOWN) {
        cx_link_drop(link, cx_get(link->info, IB_PI_DOWN_DEFAULT));
    } else if (state) {
        cx_link_set_state(link, state);
    }
}

static IbMadStatus set_port_info(CxMad *mad, CxLink *link)
{
    uint8_t staged[IB_ATTRIBUTE_BYTES];

    memcpy(staged, link->info, sizeof(staged));
    if (!stage_port_info(staged, mad->in)) {
        return IB_MAD_BAD_VALUE;
    }
    mad->changes = port_info_changes(link->info, mad->in);
    memcpy(link->info, staged, sizeof(staged));
    /* A switch's port 0 has no link, and is always active. */
    if (mad->changed_port) {
        change_state(link, mad->in);
    }
    return IB_MAD_OK;
}

static IbMadStatus port_info(CxMad *mad)
{
    CxLink *link = select_port(mad, mad->modifier & MODIFIER_PORT_MASK);
    IbMadStatus status;

    if (!link) {
        return IB_MAD_BAD_VALUE;
    }
    status = mad->set ? set_port_info(mad, link) : IB_MAD_OK;
    memcpy(mad->out, link->info, IB_ATTRIBUTE_BYTES);
    cx_put(mad->out, IB_PI_LOCAL_PORT, mad->port);
    if (mad->hide_mkey) {
        cx_put(mad->out, IB_PI_MKEY, 0);
    }
    return status;
}

static IbMadStatus vendor_port_info(CxMad *mad)
{
    CxLink *link = select_port(mad, mad->modifier & MODIFIER_PORT_MASK);
    unsigned wanted = cx_get(mad->in, IB_VENDOR_SPEED_ENABLED);

    if (!link) {
        return IB_MAD_BAD_VALUE;
    }
    if (mad->set) {
        cx_put(link->vendor_info, IB_VENDOR_SPEED_ENABLED,
               wanted & cx_get(link->vendor_info, IB_VENDOR_SPEED_SUPPORTED));
    }
    memcpy(mad->out, link->vendor_info, IB_ATTRIBUTE_BYTES);
    return IB_MAD_OK;
}

IbMadStatus cx_subnet_agent(CxMad *mad)
{
    mad->changed_port = mad->port;
    switch (mad->attribute) {
    case IB_ATTR_NODE_DESCRIPTION:
        return node_description(mad);
    case IB_ATTR_NODE_INFO:
        return node_info(mad);
    case IB_ATTR_GUID_INFO:
        return guid_info(mad);
    case IB_ATTR_PORT_INFO:
        return port_info(mad);
    case IB_ATTR_PKEY_TABLE:
        return pkey_table(mad);
    case IB_ATTR_SL_TO_VL:
        return cx_mad_plain_table(mad, cx_mad_end_port(mad)->sl_to_vl,
                                  IB_SL_TO_VL_BYTES);
    case IB_ATTR_VL_ARBITRATION:
        return vl_arbitration(mad);
    case IB_ATTR_VENDOR_PORT_INFO:
        return vendor_port_info(mad);
    default:
        return IB_MAD_UNSUPPORTED;
    }
}
