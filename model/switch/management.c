/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The switch's port 0: directed routes, its own attributes, and its trap. */
#include <string.h>

#include "switch.h"
#include "util.h"

enum {
    INFO_LINEAR_CAP = CX_BE16(0),
    INFO_MULTICAST_CAP = CX_BE16(4),
    INFO_PACKET_LIFETIME = CX_BYTE_FIELD(11, 7, 3),

    LINEAR_LIDS_PER_BLOCK = 64,
    MULTICAST_LIDS_PER_BLOCK = 32,
    MULTICAST_BLOCK_MASK = 0x1ff,
    MULTICAST_POSITION_SHIFT = 28, /* which sixteen ports */
    MULTICAST_PORTS_PER_POSITION = 16,

    LINK_NOTICE_LID = CX_BE16(10),
};

void switch_management_init(Switch *sw)
{
    cx_put(sw->info, INFO_LINEAR_CAP, SWITCH_UNICAST_LIDS);
    cx_put(sw->info, INFO_MULTICAST_CAP, SWITCH_MULTICAST_LIDS);
    memset(sw->linear, SWITCH_NO_PORT, sizeof(sw->linear));
    sw->trap_due_ns = CX_NEVER;
}

static uint16_t own_lid(const Switch *sw)
{
    return cx_get(sw->ports[0].link.info, IB_PI_LID);
}

void switch_link_changed(Switch *sw)
{
    cx_put(sw->info, SWITCH_INFO_STATE_CHANGED, 1);
    if (cx_get(sw->ports[0].link.info, IB_PI_SM_LID)) {
        sw->trap_transaction++;
        sw->trap_due_ns = sw->now_ns;
    }
}

void switch_send_trap(Switch *sw)
{
    const CxLink *own = &sw->ports[0].link;
    uint8_t trap[IB_MAD_BYTES];
    IbPacket packet;

    cx_mad_build_trap(trap, &sw->node, own, IB_TRAP_LINK_STATE,
                      sw->trap_transaction);
    cx_put(trap, IB_SMP_MKEY, cx_get64(own->info, IB_PI_MKEY));
    cx_put(trap + IB_MAD_DATA_OFFSET, LINK_NOTICE_LID, own_lid(sw));
    packet = ib_mad_packet(trap, own_lid(sw), cx_get(own->info, IB_PI_SM_LID));
    switch_route(sw, &packet);
    sw->trap_due_ns = sw->now_ns + CX_SECOND;
}

static IbMadStatus switch_info(Switch *sw, CxMad *mad)
{
    unsigned top = cx_get(mad->in, SWITCH_INFO_LINEAR_TOP);
    bool valid = !mad->set || top < SWITCH_UNICAST_LIDS;

    if (mad->set && valid) {
        cx_put(sw->info, SWITCH_INFO_LINEAR_TOP, top);
        cx_put(sw->info, INFO_PACKET_LIFETIME,
               cx_get(mad->in, INFO_PACKET_LIFETIME));
        if (cx_get(mad->in, SWITCH_INFO_STATE_CHANGED)) {
            cx_put(sw->info, SWITCH_INFO_STATE_CHANGED, 0);
        }
    }
    memcpy(mad->out, sw->info, IB_ATTRIBUTE_BYTES);
    return valid ? IB_MAD_OK : IB_MAD_BAD_VALUE;
}

static IbMadStatus linear_table(Switch *sw, CxMad *mad)
{
    size_t first = (size_t)mad->modifier * LINEAR_LIDS_PER_BLOCK;

    if (first >= SWITCH_UNICAST_LIDS) {
        return IB_MAD_BAD_VALUE;
    }
    return cx_mad_plain_table(mad, sw->linear + first, LINEAR_LIDS_PER_BLOCK);
}

static IbMadStatus multicast_table(Switch *sw, CxMad *mad)
{
    unsigned first = (mad->modifier & MULTICAST_BLOCK_MASK) *
                     MULTICAST_LIDS_PER_BLOCK;
    unsigned shift = (mad->modifier >> MULTICAST_POSITION_SHIFT) *
                     MULTICAST_PORTS_PER_POSITION;

    if (first >= SWITCH_MULTICAST_LIDS || shift > sw->node.ports) {
        return IB_MAD_BAD_VALUE;
    }
    for (unsigned i = 0; i < MULTICAST_LIDS_PER_BLOCK; i++) {
        PortMask *ports = &sw->multicast[first + i];

        if (mad->set) {
            *ports &= ~((PortMask)UINT16_MAX << shift);
            *ports |= cx_get64(mad->in, CX_BE16(2 * i)) << shift;
        }
        cx_put(mad->out, CX_BE16(2 * i), *ports >> shift);
    }
    return IB_MAD_OK;
}

static IbMadStatus sl_to_vl(Switch *sw, CxMad *mad)
{
    unsigned in = mad->modifier >> 8, out = mad->modifier & UINT8_MAX;

    if (in > sw->node.ports || out > sw->node.ports) {
        return IB_MAD_BAD_VALUE;
    }
    return cx_mad_plain_table(mad, sw->ports[out].sl_to_vl[in],
                              IB_SL_TO_VL_BYTES);
}

static IbMadStatus subnet_agent(CxMad *mad)
{
    Switch *sw = CX_CONTAINER_OF(mad->node, Switch, node);

    switch (mad->attribute) {
    case IB_ATTR_SWITCH_INFO:
        return switch_info(sw, mad);
    case IB_ATTR_LINEAR_FORWARDING:
        return linear_table(sw, mad);
    case IB_ATTR_MULTICAST_FORWARDING:
        return multicast_table(sw, mad);
    case IB_ATTR_SL_TO_VL:
        return sl_to_vl(sw, mad);
    default:
        return cx_subnet_agent(mad);
    }
}

/* False if @request gets no response. */
static bool answer(Switch *sw, unsigned port, const uint8_t *request,
                   uint8_t *response)
{
    CxMad mad = { .node = &sw->node, .port = port };
    CxAgentFn *agent = NULL;

    if (cx_get(request, IB_MAD_METHOD) == IB_METHOD_TRAP_REPRESS &&
        cx_get64(request, IB_MAD_TRANSACTION) == sw->trap_transaction) {
        sw->trap_due_ns = CX_NEVER;
    }
    if (!ib_mad_is_request(request)) {
        return false;
    }
    if (ib_mad_is_smp(request)) {
        if (!cx_mad_check_mkey(&mad, request, sw->now_ns)) {
            return false;
        }
        agent = subnet_agent;
    } else if (cx_get(request, IB_MAD_CLASS) == IB_CLASS_PERFORMANCE) {
        agent = cx_performance_agent;
    }
    cx_mad_answer(&mad, agent, request, response);
    return true;
}

static void reply_by_lid(Switch *sw, const IbPacket *request,
                         const uint8_t *response)
{
    IbPacket reply = ib_mad_packet(response, own_lid(sw), request->lrh.slid);

    reply.lrh.sl = request->lrh.sl;
    reply.bth.pkey = request->bth.pkey | IB_PKEY_FULL_MEMBER;
    reply.bth.dest_qp = request->deth.src_qp;
    switch_route(sw, &reply);
}

static void hop(Switch *sw, uint8_t *smp, unsigned pointer, size_t path_offset)
{
    IbPacket packet = ib_mad_packet(smp, IB_LID_PERMISSIVE, IB_LID_PERMISSIVE);

    cx_put(smp, IB_SMP_HOP_POINTER, pointer);
    switch_send(sw, smp[path_offset + pointer], &packet);
}

/* A directed route may begin and end with a stretch that is routed by LID. */
static void leave_directed_route(Switch *sw, uint8_t *smp, unsigned pointer,
                                 CxField lid)
{
    IbPacket packet = ib_mad_packet(smp, own_lid(sw), cx_get(smp, lid));

    cx_put(smp, IB_SMP_HOP_POINTER, pointer);
    switch_route(sw, &packet);
}

static void pass_back(Switch *sw, uint8_t *smp)
{
    unsigned pointer = cx_get(smp, IB_SMP_HOP_POINTER);

    if (pointer > 1) {
        hop(sw, smp, pointer - 1, IB_SMP_RETURN_PATH_OFFSET);
    } else if (pointer == 1) {
        leave_directed_route(sw, smp, 0, IB_SMP_ROUTE_SLID);
    }
}

static void pass_on(Switch *sw, unsigned port, const IbPacket *packet,
                    uint8_t *smp)
{
    bool ends_by_lid = cx_get(smp, IB_SMP_ROUTE_DLID) != IB_LID_PERMISSIVE;
    unsigned pointer = cx_get(smp, IB_SMP_HOP_POINTER);
    unsigned hops = cx_get(smp, IB_SMP_HOP_COUNT);
    uint8_t response[IB_MAD_BYTES];

    if (pointer >= 1 && pointer <= hops) {
        smp[IB_SMP_RETURN_PATH_OFFSET + pointer] = port;
    }
    if (pointer < hops) {
        hop(sw, smp, pointer + 1, IB_SMP_PATH_OFFSET);
    } else if (pointer == hops && ends_by_lid) {
        leave_directed_route(sw, smp, hops + 1, IB_SMP_ROUTE_DLID);
    } else if (answer(sw, port, smp, response)) {
        cx_put(response, IB_SMP_RETURNING, 1);
        cx_put(response, IB_SMP_HOP_POINTER, hops + 1);
        if (ends_by_lid) {
            reply_by_lid(sw, packet, response);
        } else {
            pass_back(sw, response);
        }
    }
}

static void follow_directed_route(Switch *sw, unsigned port,
                                  const IbPacket *packet)
{
    unsigned hops = cx_get(packet->payload, IB_SMP_HOP_COUNT);
    uint8_t smp[IB_MAD_BYTES];

    memcpy(smp, packet->payload, sizeof(smp));
    if (hops > IB_SMP_MAX_HOPS || cx_get(smp, IB_SMP_HOP_POINTER) > hops + 1) {
        return;
    }
    if (cx_get(smp, IB_SMP_RETURNING)) {
        pass_back(sw, smp);
    } else {
        pass_on(sw, port, packet, smp);
    }
}

static bool carries_mad(const IbPacket *packet)
{
    if (packet->bth.opcode != (IB_SERVICE_UD | IB_OP_SEND_ONLY) ||
        packet->payload_bytes != IB_MAD_BYTES) {
        return false;
    }
    if (ib_mad_is_smp(packet->payload)) {
        return packet->bth.dest_qp == 0 && packet->lrh.vl == IB_VL_MANAGEMENT;
    }
    return packet->bth.dest_qp == 1 && packet->deth.qkey == IB_QKEY_GSI;
}

void switch_manage(Switch *sw, unsigned port, const IbPacket *packet)
{
    uint8_t response[IB_MAD_BYTES];

    if (!carries_mad(packet)) {
        return;
    }
    if (cx_get(packet->payload, IB_MAD_CLASS) == IB_CLASS_SUBNET_DIRECTED) {
        follow_directed_route(sw, port, packet);
    } else if (answer(sw, port, packet->payload, response)) {
        reply_by_lid(sw, packet, response);
    }
}
