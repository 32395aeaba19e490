/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the transports read of a port: its state, addresses and keys. */
#include "fabric.h"

enum { GID_PREFIX = CX_BE64(0), GID_GUID = CX_BE64(8) };

CxLinkType cx_port_type(const CxPort *port)
{
    return port->type;
}

unsigned cx_port_offered_types(const CxPort *port)
{
    return port->offer.types;
}

IbPortState cx_port_state(const CxPort *port)
{
    return cx_link_state(&port->link);
}

bool cx_port_is_open(const CxPort *port)
{
    return port->open;
}

unsigned cx_port_path_bits(const CxPort *port, uint16_t lid)
{
    return lid & ((1u << cx_get(port->link.info, IB_PI_LMC)) - 1);
}

uint16_t cx_port_lid(const CxPort *port, unsigned path_bits)
{
    return cx_get(port->link.info, IB_PI_LID) |
           cx_port_path_bits(port, path_bits);
}

unsigned cx_port_active_mtu(const CxPort *port)
{
    return cx_get(port->link.info, IB_PI_NEIGHBOR_MTU);
}

unsigned cx_port_mtu_cap(const CxPort *port)
{
    return cx_get(port->link.info, IB_PI_MTU_CAP);
}

unsigned cx_port_sl_to_vl(const CxPort *port, unsigned sl)
{
    return ib_sl_to_vl(port->link.sl_to_vl, sl);
}

unsigned cx_port_gid_count(const CxPort *port)
{
    return cx_get(port->link.info, IB_PI_GUID_CAP);
}

bool cx_port_gid(const CxPort *port, unsigned index, IbGid *gid)
{
    if (index >= cx_port_gid_count(port)) {
        return false;
    }
    *gid = (IbGid){ 0 };
    cx_put(gid->raw, GID_PREFIX, cx_get64(port->link.info, IB_PI_GID_PREFIX));
    cx_put(gid->raw, GID_GUID, port->link.guids[index]);
    return true;
}

bool cx_port_owns_gid(const CxPort *port, const IbGid *gid)
{
    uint64_t prefix = cx_get64(gid->raw, GID_PREFIX);
    uint64_t guid = cx_get64(gid->raw, GID_GUID);

    if (!guid || (prefix != IB_DEFAULT_GID_PREFIX &&
                  prefix != cx_get64(port->link.info, IB_PI_GID_PREFIX))) {
        return false;
    }
    for (unsigned i = 0; i < cx_port_gid_count(port); i++) {
        if (port->link.guids[i] == guid) {
            return true;
        }
    }
    return false;
}

unsigned cx_port_pkey_count(const CxPort *port)
{
    return port->link.pkey_count;
}

uint16_t cx_port_pkey(const CxPort *port, unsigned index)
{
    return index < port->link.pkey_count ? port->link.pkeys[index] : 0;
}

int cx_port_match_pkey(const CxPort *port, uint16_t pkey)
{
    int limited = -1;

    for (int i = 0; i < (int)port->link.pkey_count; i++) {
        if (!ib_pkeys_match(port->link.pkeys[i], pkey)) {
            continue;
        }
        if (port->link.pkeys[i] & IB_PKEY_FULL_MEMBER) {
            return i;
        }
        limited = limited < 0 ? i : limited;
    }
    return limited;
}

bool cx_port_mac(const CxPort *port, unsigned index, uint64_t *mac)
{
    const uint8_t *entry = port->eth.macs[index % ETH_TABLE_ENTRIES];

    *mac = cx_get64(entry, ETH_MAC_ADDRESS);
    return index < ETH_TABLE_ENTRIES && cx_get(entry, ETH_MAC_VALID);
}

bool cx_port_vlan(const CxPort *port, unsigned index, uint16_t *vlan)
{
    const uint8_t *entry = port->eth.vlans[index % ETH_TABLE_ENTRIES];

    *vlan = cx_get(entry, ETH_VLAN_ID);
    return index < ETH_TABLE_ENTRIES && cx_get(entry, ETH_VLAN_VALID);
}

unsigned cx_port_roce_gid(const CxPort *port, unsigned index, IbGid *gid)
{
    const CxEthGid *entry = &port->eth.gids[index % ETH_TABLE_ENTRIES];

    *gid = entry->gid;
    return index < ETH_TABLE_ENTRIES ? entry->version : 0;
}

bool cx_port_has_roce_v2(const CxPort *port)
{
    return port->eth.roce_v2;
}
