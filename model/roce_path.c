/* SPDX-License-Identifier: GPL-2.0-or-later */
/* RoCE paths: which are valid (C60), and the headers that they give (D46). */
#include "qp.h"
#include "roce.h"

enum { MODE_V1 = 0, MODE_V2 = 2 };

static unsigned version_of(const uint8_t *context)
{
    return cx_get(context, QPC_ROCE_MODE) == MODE_V2 ? 2 : 1;
}

unsigned cx_roce_version(const CxQp *qp)
{
    return version_of(qp->context);
}

/* What the tables lack of a path's entries, or NULL. */
static const char *table_fault(const CxPort *port, const uint8_t *path,
                               EthHeader *header)
{
    if (!cx_port_mac(port, cx_get(path, PATH_MAC_INDEX), &header->source)) {
        return "its source MAC's index names no valid entry";
    }
    if (cx_get(path, PATH_TAGGED) &&
        !cx_port_vlan(port, cx_get(path, PATH_VLAN_INDEX), &header->tag)) {
        return "its VLAN's index names no valid entry";
    }
    return NULL;
}

static const char *connected_fault(const CxPort *port, const uint8_t *path)
{
    IbGid gid;

    if (!cx_port_roce_gid(port, cx_get(path, PATH_GID_INDEX), &gid)) {
        return "its GID's index names an empty entry";
    }
    if (!cx_get(path, PATH_FORCE_PRIORITY)) {
        return "it does not force its priority";
    }
    if (cx_get(path, PATH_SL) != cx_get(path, PATH_PRIORITY) << 1) {
        return "its priority is placed like an InfiniBand SL";
    }
    if (cx_get(path, PATH_TAGGED) != cx_get(path, PATH_FORCE_VLAN)) {
        return "it has only one of the two flags for a VLAN";
    }
    return NULL;
}

static const char *path_fault(const CxQp *qp, const CxPort *port,
                              const uint8_t *path)
{
    const char *fault;

    if (cx_port_is_open(port) && cx_port_type(port) != CX_LINK_ETHERNET) {
        return "its port is InfiniBand";
    }
    if (!cx_get(path, PATH_HAS_GRH)) {
        return "it has no GRH";
    }
    fault = table_fault(port, path, &(EthHeader){ 0 });
    return fault || !cx_qp_is_connected(qp) ? fault
                                            : connected_fault(port, path);
}

static CxStatus check_version(const CxQp *qp, const CxPort *port,
                              const uint8_t *context)
{
    IbGid gid;
    unsigned version = cx_port_roce_gid(
        port, cx_get(context, QPC_PRIMARY(PATH_GID_INDEX)), &gid);

    if (cx_qp_is_connected(qp) && version != version_of(context)) {
        return cx_refuse(qp->card, CX_BAD_PARAM, "D47",
                         "a QP of RoCE v%u, with a GID of v%u",
                         version_of(context), version);
    }
    return CX_OK;
}

CxStatus cx_roce_check_path(const CxQp *qp, const uint8_t *context)
{
    const uint8_t *path = context + QPC_PRIMARY_PATH;
    CxCard *card = qp->card;
    const CxPort *port = cx_port_get(card, cx_get(path, PATH_PORT_INDEX) + 1);
    const char *fault;

    if (qp->transport == TRANSPORT_MLX) {
        return CX_OK;
    }
    if (!cx_path_is_ethernet(path)) {
        return cx_port_type(port) != CX_LINK_ETHERNET
                   ? CX_OK
                   : cx_refuse(card, CX_BAD_PARAM, "C60", "a path on an "
                               "Ethernet port, without that link type");
    }
    if (!(card->caps.flags & CX_CAP_ROCE)) {
        return cx_refuse(card, CX_BAD_PARAM, "C15",
                         "the card does not offer RoCE");
    }
    fault = path_fault(qp, port, path);
    return fault ? cx_refuse(card, CX_BAD_PARAM, "C60", "a RoCE path: %s", fault)
                 : check_version(qp, port, context);
}

CxStatus cx_roce_check_update(const CxQp *qp, const uint8_t *context,
                              uint32_t fields)
{
    unsigned mode = cx_get(context, QPC_ROCE_MODE);
    /* A datagram takes its version from its GID, so any may be of v2. */
    bool may_use_udp = mode == MODE_V2 || (qp->transport == TRANSPORT_UD &&
                                           qp->card->caps.roce_v2);

    if (mode != MODE_V1 && mode != MODE_V2) {
        return cx_refuse(qp->card, CX_BAD_PARAM, "D47", "RoCE mode %u", mode);
    }
    if (!cx_path_is_ethernet(context + QPC_PRIMARY_PATH) ||
        qp->transport == TRANSPORT_MLX) {
        return CX_OK;
    }
    if (fields & QP_MASK_ALTERNATE_PATH) {
        return cx_refuse(qp->card, CX_BAD_PARAM, "C60",
                         "RoCE has no alternate path");
    }
    if (fields & QP_FIELDS_OF_RTS && may_use_udp &&
        cx_get(context, QPC_ROCE_ENTROPY) < ROCE_FIRST_SOURCE_PORT) {
        return cx_refuse(qp->card, CX_BAD_PARAM, "D47",
                         "the UDP source port %#x is below 0xc000",
                         cx_get(context, QPC_ROCE_ENTROPY));
    }
    return CX_OK;
}

bool cx_roce_v2_is_set_up(CxQp *qp)
{
    const CxPort *port = cx_qp_port(qp);

    if (!cx_roce_udp_port(qp->card)) {
        cx_violation(qp->card, "C60", "QP %#x sends RoCE v2, but CONFIG_DEV "
                     "has set no UDP port", qp->qpn);
        return false;
    }
    if (cx_port_is_open(port) && !cx_port_has_roce_v2(port)) {
        cx_violation(qp->card, "C60", "QP %#x sends RoCE v2, but the port's "
                     "general settings have no RoCE mode", qp->qpn);
        return false;
    }
    return true;
}

/* An address can go while QPs still use its GID, so that is no violation. */
static bool route(CxQp *qp, const uint8_t *address, IbPacket *packet)
{
    const uint8_t *path = qp->context + QPC_PRIMARY_PATH;
    const CxPort *port = cx_qp_port(qp);
    IbRoce *roce = &packet->roce;
    const char *fault = table_fault(port, path, &roce->header);

    if (fault) {
        cx_violation(qp->card, "D46", "QP %#x sends, but %s", qp->qpn, fault);
        return false;
    }
    cx_path_route_globally(address, packet);
    roce->version = cx_port_roce_gid(port, cx_get(address, PATH_GID_INDEX),
                                     &packet->grh.sgid);
    if (!roce->version ||
        (cx_qp_is_connected(qp) && roce->version != cx_roce_version(qp))) {
        qp->card->counters.sourceless_packets++;
        return false;
    }
    if (roce->version == 1) {
        return true;
    }
    roce->ipv4 = roce_gid_is_ipv4(&packet->grh.sgid);
    roce->destination_port = cx_roce_udp_port(qp->card);
    /* Before RTS, a responder has no port of its own. */
    roce->source_port = cx_qpc(qp, QPC_ROCE_ENTROPY) | ROCE_FIRST_SOURCE_PORT;
    return cx_roce_v2_is_set_up(qp);
}

bool cx_roce_route(CxQp *qp, IbPacket *packet)
{
    const uint8_t *path = qp->context + QPC_PRIMARY_PATH;
    EthHeader *header = &packet->roce.header;

    if (!route(qp, path, packet)) {
        return false;
    }
    header->destination = cx_get64(path, PATH_DMAC);
    if (cx_get(path, PATH_TAGGED)) {
        header->tag_type = ETH_TYPE_VLAN;
        header->tag |= cx_get(path, PATH_PRIORITY) << ETH_PRIORITY_SHIFT;
    }
    return true;
}

/*
 * W15.  Only the flag can say that there is a VLAN, since without one the
 * provider leaves junk in the tag.
 */
bool cx_roce_route_datagram(CxQp *qp, const uint8_t *wqe, IbPacket *packet)
{
    EthHeader *header = &packet->roce.header;

    if (!route(qp, wqe + DATAGRAM_VECTOR, packet)) {
        return false;
    }
    header->destination = cx_get64(wqe, DATAGRAM_MAC);
    if (cx_get(wqe, DATAGRAM_TAGGED)) {
        header->tag_type = ETH_TYPE_VLAN;
        header->tag = cx_get(wqe, DATAGRAM_TAG);
    }
    if (!cx_get(wqe + DATAGRAM_VECTOR, PATH_HAS_GRH)) {
        cx_tolerated(qp->card, "W15");
    }
    return true;
}
