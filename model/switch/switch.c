/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Forwarding.  An input that fills an output's queue is not read again until
 * that queue has drained, so congestion loses no packet.
 */
#include "switch.h"

#include <stdlib.h>
#include <string.h>

#include "util.h"

enum {
    DEVICE_SWITCHX = 0xc738,
    OWN_PKEYS = 8,
    OWN_GUIDS = 1,
};

#define FIRST_GUID UINT64_C(0x0002c90200400000)

void switch_hold_back(SwitchPort *in, SwitchPort *out)
{
    if (in->number && out->link.cable.out.count >= CX_LINK_WINDOW_FRAMES) {
        out->link.counters[CX_LINK_SEND_WAITS]++;
        in->waits_for |= CX_BIT(out->number);
        cx_cable_pause(&in->link.cable, true);
    }
}

static void send_copy(SwitchPort *in, SwitchPort *out, IbLrh lrh,
                      const uint8_t *data, size_t bytes)
{
    CxFrame *frame;

    if (lrh.vl != IB_VL_MANAGEMENT) {
        lrh.vl = ib_sl_to_vl(out->sl_to_vl[in->number], lrh.sl);
        if (lrh.vl == IB_VL_MANAGEMENT) {
            in->link.counters[CX_LINK_RELAY_ERRORS]++;
            return;
        }
    }
    frame = cx_frame_new(bytes);
    memcpy(frame->data, data, bytes);
    ib_frame_set_vl(frame->data, bytes, lrh.vl);
    cx_link_send(&out->link, &lrh, frame);
    switch_hold_back(in, out);
}

static PortMask outputs_for(const Switch *sw, uint16_t dlid)
{
    unsigned group = dlid - IB_LID_FIRST_MULTICAST;

    if (dlid >= IB_LID_FIRST_MULTICAST) {
        return group < SWITCH_MULTICAST_LIDS ? sw->multicast[group] : 0;
    }
    if (dlid > cx_get(sw->info, SWITCH_INFO_LINEAR_TOP) ||
        sw->linear[dlid] > sw->node.ports) {
        return 0;
    }
    return CX_BIT(sw->linear[dlid]);
}

static void forward(SwitchPort *in, PortMask outputs, const IbLrh *lrh,
                    const uint8_t *frame, size_t bytes)
{
    Switch *sw = in->owner;

    outputs &= ~(CX_BIT(in->number) | CX_BIT(0));
    if (!outputs && !ib_lid_is_multicast(lrh->dlid)) {
        in->link.counters[CX_LINK_RELAY_ERRORS]++;
    }
    for (unsigned number = 1; number <= sw->node.ports; number++) {
        if (outputs & CX_BIT(number)) {
            send_copy(in, &sw->ports[number], *lrh, frame, bytes);
        }
    }
}

static void originate(Switch *sw, PortMask outputs, const IbPacket *packet)
{
    uint8_t frame[IB_MAX_FRAME];
    size_t bytes = ib_packet_build(packet, frame);

    forward(&sw->ports[0], outputs, &packet->lrh, frame, bytes);
}

void switch_route(Switch *sw, const IbPacket *packet)
{
    originate(sw, outputs_for(sw, packet->lrh.dlid), packet);
}

void switch_send(Switch *sw, unsigned port, const IbPacket *packet)
{
    originate(sw, port <= sw->node.ports ? CX_BIT(port) : 0, packet);
}

static void frame_arrived(CxCable *cable, const uint8_t *frame, size_t bytes)
{
    SwitchPort *in = CX_CONTAINER_OF(cable, SwitchPort, link.cable);
    Switch *sw = in->owner;
    IbPacket packet;
    IbLrh lrh;

    if (switch_port_is_ethernet(in)) {
        switch_bridge(in, frame, bytes);
        return;
    }
    if (!cx_link_accept(&in->link, &lrh, frame, bytes)) {
        return;
    }
    if (lrh.dlid != IB_LID_PERMISSIVE &&
        !cx_link_owns_lid(&sw->ports[0].link, lrh.dlid)) {
        forward(in, outputs_for(sw, lrh.dlid), &lrh, frame, bytes);
    } else if (ib_packet_parse(&packet, frame, bytes) == IB_PARSE_OK &&
               ib_frame_icrc_ok(frame, bytes)) {
        switch_manage(sw, in->number, &packet);
    } else {
        in->link.counters[CX_LINK_RECEIVE_ERRORS]++;
    }
}

static void wake(CxCable *cable)
{
    CX_CONTAINER_OF(cable, SwitchPort, link.cable)->owner->has_work = true;
}

static void state_changed(CxLink *link, IbPortState old)
{
    if (old == IB_PORT_DOWN || cx_link_state(link) == IB_PORT_DOWN) {
        switch_link_changed(CX_CONTAINER_OF(link, SwitchPort, link)->owner);
    }
}

static void retrain(CxLink *link)
{
    CX_CONTAINER_OF(link, SwitchPort, link)->retrain = true;
    wake(&link->cable);
}

static void release_input(SwitchPort *in)
{
    Switch *sw = in->owner;

    for (unsigned number = 1; number <= sw->node.ports; number++) {
        if (sw->ports[number].link.cable.out.count <=
            CX_LINK_WINDOW_FRAMES / 2) {
            in->waits_for &= ~CX_BIT(number);
        }
    }
    if (!in->waits_for) {
        cx_cable_pause(&in->link.cable, false);
    }
}

uint64_t switch_run(Switch *sw, uint64_t now_ns)
{
    SwitchPort *end = sw->ports + 1 + sw->node.ports;

    sw->now_ns = now_ns;
    sw->has_work = false;
    if (now_ns >= sw->trap_due_ns) {
        switch_send_trap(sw);
    }
    for (SwitchPort *port = sw->ports + 1; port < end; port++) {
        if (port->retrain) {
            port->retrain = false;
            cx_link_train(&port->link);
        }
        cx_cable_flush(&port->link.cable);
    }
    for (SwitchPort *port = sw->ports + 1; port < end; port++) {
        if (port->waits_for) {
            release_input(port);
        }
    }
    return sw->has_work ? now_ns : sw->trap_due_ns;
}

static void init_own_port(CxLink *link)
{
    cx_put(link->info, IB_PI_STATE, IB_PORT_ACTIVE);
    cx_put(link->info, IB_PI_PHYSICAL_STATE, IB_PHYSICAL_LINK_UP);
    cx_put(link->info, IB_PI_CAPABILITIES,
           IB_CAN_TRAP | IB_CAN_MAP_SL | IB_CAN_SYSTEM_IMAGE_GUID |
           IB_CAN_EXTENDED_SPEEDS);
    cx_put(link->info, IB_PI_GUID_CAP, OWN_GUIDS);
    link->pkey_count = OWN_PKEYS;
}

Switch *switch_new(unsigned ports, uint16_t serial, SwitchWatchFn *watch)
{
    static const CxLinkOps link_ops = { state_changed, retrain };
    Switch *sw = cx_alloc(sizeof(*sw));

    sw->cable_ops = (CxCableOps){ frame_arrived, cx_link_signal, wake, watch };
    sw->node = (CxNode){
        .is_switch = true,
        .ports = ports,
        .guid = FIRST_GUID + serial,
        .system_image_guid = FIRST_GUID + serial,
        .device_id = DEVICE_SWITCHX,
        .description = "connectx-switch",
    };
    for (unsigned number = 0; number <= ports; number++) {
        SwitchPort *port = &sw->ports[number];

        port->owner = sw;
        port->number = number;
        port->link.ops = &link_ops;
        sw->node.links[number] = &port->link;
        cx_cable_init(&port->link.cable, &sw->cable_ops);
        cx_link_reset(&port->link, sw->node.guid, CX_RATE_FDR);
        port->link.ethernet_speeds = ETH_SPEED_10G | ETH_SPEED_40G;
        cx_link_drop(&port->link, IB_PHYSICAL_POLLING);
    }
    init_own_port(&sw->ports[0].link);
    switch_management_init(sw);
    return sw;
}

void switch_free(Switch *sw)
{
    for (unsigned number = 1; number <= sw->node.ports; number++) {
        cx_cable_remove(&sw->ports[number].link.cable);
    }
    free(sw);
}
