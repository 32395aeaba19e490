/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Address paths: which are valid, the headers that they give, and migration. */
#include <string.h>

#include "qp.h"

enum {
    LEAST_RATE = 7, /* 2.5 Gb/s: the verbs' code plus 5 */
    MOST_RATE = 15,
};

bool cx_path_has_valid_rate(const uint8_t *path)
{
    unsigned rate = cx_get(path, PATH_RATE);

    return !rate || (rate >= LEAST_RATE && rate <= MOST_RATE);
}

bool cx_path_has_valid_gid(const CxPort *port, const uint8_t *path)
{
    return !cx_get(path, PATH_HAS_GRH) ||
           cx_get(path, PATH_GID_INDEX) < cx_port_gid_count(port);
}

static const CxPort *port_of(CxCard *card, const uint8_t *path)
{
    return cx_port_get(card, cx_get(path, PATH_PORT_INDEX) + 1);
}

CxStatus cx_path_check_pkey(CxCard *card, const uint8_t *path, bool has_port)
{
    unsigned count = has_port
                         ? cx_port_pkey_count(port_of(card, path))
                         : cx_max(cx_port_pkey_count(cx_port_get(card, 1)),
                                  cx_port_pkey_count(cx_port_get(card, 2)));

    if (cx_get(path, PATH_PKEY_INDEX) >= count) {
        return cx_refuse(card, CX_BAD_PARAM, "C45", "P_Key index %u, of %u",
                         cx_get(path, PATH_PKEY_INDEX), count);
    }
    return CX_OK;
}

CxStatus cx_path_check_address(const CxQp *qp, const uint8_t *path)
{
    const CxPort *port = port_of(qp->card, path);
    unsigned rate = cx_get(path, PATH_RATE);

    if (!cx_path_has_valid_gid(port, path)) {
        return cx_refuse(qp->card, CX_BAD_PARAM, "C45", "GID index %u, of %u",
                         cx_get(path, PATH_GID_INDEX), cx_port_gid_count(port));
    }
    /* mlx4 lowers an application's rate, but passes on one that is too low. */
    if (!cx_path_has_valid_rate(path) &&
        (rate > MOST_RATE || cx_qp_is_privileged(qp))) {
        return cx_refuse(qp->card, CX_BAD_PARAM, "C45", "static rate %u", rate);
    }
    return CX_OK;
}

void cx_path_route_globally(const uint8_t *path, IbPacket *packet)
{
    packet->has_grh = true;
    packet->grh.traffic_class = cx_get(path, PATH_TRAFFIC_CLASS);
    packet->grh.flow_label = cx_get(path, PATH_FLOW_LABEL);
    packet->grh.hop_limit = cx_get(path, PATH_HOP_LIMIT);
    memcpy(packet->grh.dgid.raw, path + PATH_DGID, IB_GID_BYTES);
}

void cx_path_route(const CxPort *port, const uint8_t *path, IbPacket *packet)
{
    packet->lrh.dlid = cx_get(path, PATH_DLID);
    packet->lrh.slid = cx_port_lid(port, cx_get(path, PATH_SOURCE_BITS));
    packet->has_grh = false;
    if (cx_get(path, PATH_HAS_GRH)) {
        cx_path_route_globally(path, packet);
        cx_port_gid(port, cx_get(path, PATH_GID_INDEX), &packet->grh.sgid);
    }
}

bool cx_path_is_ethernet(const uint8_t *path)
{
    return cx_get(path, PATH_LINK_TYPE) == LINK_TYPE_ETHERNET;
}

IbService cx_qp_service(const CxQp *qp)
{
    switch (qp->transport) {
    case TRANSPORT_RC:
        return IB_SERVICE_RC;
    case TRANSPORT_UC:
        return IB_SERVICE_UC;
    case TRANSPORT_XRC:
        return IB_SERVICE_XRC;
    default:
        return IB_SERVICE_UD;
    }
}

uint16_t cx_qp_pkey(const CxQp *qp)
{
    return cx_port_pkey(cx_qp_port(qp),
                        cx_qpc(qp, QPC_PRIMARY(PATH_PKEY_INDEX)));
}

void cx_path_send(CxQp *qp, IbPacket *packet, IbOperation operation)
{
    const uint8_t *path = qp->context + QPC_PRIMARY_PATH;

    if (!cx_path_is_ethernet(path)) {
        cx_path_route(cx_qp_port(qp), path, packet);
        packet->lrh.sl = cx_get(path, PATH_SL);
    } else if (!cx_roce_route(qp, packet)) {
        return;
    }
    packet->bth.opcode = (uint8_t)cx_qp_service(qp) | (uint8_t)operation;
    packet->bth.migrated = cx_qpc(qp, QPC_MIGRATION) == MIGRATION_MIGRATED;
    packet->bth.pkey = cx_qp_pkey(qp);
    packet->bth.dest_qp = cx_qpc(qp, QPC_REMOTE_QPN);
    cx_qp_transmit(qp, packet,
                   cx_get(path, PATH_LOOPBACK) ? CX_PORT_SEND_LOOPBACK : 0);
}

bool cx_path_migrate(CxQp *qp)
{
    uint32_t counter = cx_qpc(qp, QPC_PRIMARY(PATH_COUNTER));

    if (!qp->has_alternate_path) {
        return false;
    }
    qp->has_alternate_path = false;
    memcpy(qp->context + QPC_PRIMARY_PATH, qp->context + QPC_ALTERNATE_PATH,
           PATH_BYTES);
    cx_put(qp->context, QPC_PRIMARY(PATH_COUNTER), counter);
    cx_put(qp->context, QPC_MIGRATION, MIGRATION_MIGRATED);
    cx_qp_raise(qp, CX_EVENT_PATH_MIGRATED);
    return true;
}

static bool on_alternate_path(const CxQp *qp, unsigned port,
                              const IbPacket *packet)
{
    const uint8_t *path = qp->context + QPC_ALTERNATE_PATH;
    IbPacket reply = { 0 };

    if (cx_get(path, PATH_PORT_INDEX) + 1 != port) {
        return false;
    }
    cx_path_route(cx_port_get(qp->card, port), path, &reply);
    return reply.lrh.dlid == packet->lrh.slid &&
           reply.lrh.slid == packet->lrh.dlid &&
           reply.has_grh == packet->has_grh &&
           (!reply.has_grh ||
            !memcmp(&reply.grh.dgid, &packet->grh.sgid, sizeof(IbGid)));
}

/* Once for each path loaded, or a peer could flood the event queue. */
static void refuse_migration(CxQp *qp)
{
    if (!qp->migration_refused) {
        qp->migration_refused = true;
        cx_qp_raise(qp, CX_EVENT_MIGRATION_FAILED);
    }
}

/*
 * Each side clears MigReq once it holds an alternate path, and is armed when it
 * sees that the other has.  A set bit then means that the peer has moved.
 */
bool cx_path_accept(CxQp *qp, unsigned port, const IbPacket *packet)
{
    CxMigration state = (CxMigration)cx_qpc(qp, QPC_MIGRATION);

    if (state == MIGRATION_REARM && !packet->bth.migrated) {
        cx_put(qp->context, QPC_MIGRATION, MIGRATION_ARMED);
    } else if (state == MIGRATION_ARMED && packet->bth.migrated &&
               qp->has_alternate_path) {
        if (!on_alternate_path(qp, port, packet)) {
            refuse_migration(qp);
            return false;
        }
        cx_path_migrate(qp);
    }
    return port == cx_qp_port_number(qp) &&
           (!packet->roce.version ||
            packet->roce.version == cx_roce_version(qp));
}
