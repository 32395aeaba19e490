/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Packets through a port.  Sending only queues: the port's pump moves frames
 * to the cable or round the loop, so no transport is ever re-entered.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "capture.h"
#include "fabric.h"
#include "queues.h"

enum { LOOPBACK_BURST_FRAMES = 32 };

void cx_port_saw_on_cable(CxPort *port, bool sent, const uint8_t *frame,
                          size_t bytes)
{
    port->card->counters.cable_packets++;
    if (port->capture &&
        !cx_capture_write(port->capture, port->type == CX_LINK_ETHERNET, sent,
                          frame, bytes)) {
        cx_log(port->card, "the capture of port %u has ended: %s", port->number,
               strerror(errno));
        fclose(port->capture);
        port->capture = NULL;
    }
}

void cx_port_deliver_to_group(CxPort *port, const IbPacket *packet)
{
    if (!packet->has_grh || packet->bth.dest_qp != IB_QPN_MULTICAST) {
        return;
    }
    if (port->card->hca.steering == CX_STEERING_DEVICE_MANAGED) {
        cx_flow_deliver(port->card, port->number, packet);
    } else {
        cx_mcg_deliver(port->card, port->number, packet);
    }
}

static void deliver(CxPort *port, const IbPacket *packet)
{
    if (ib_lid_is_multicast(packet->lrh.dlid)) {
        cx_port_deliver_to_group(port, packet);
    } else if (!packet->has_grh || cx_port_owns_gid(port, &packet->grh.dgid)) {
        cx_queues_receive(port->card, port->number, packet);
    }
}

/* VL15 is for QP0 alone, and only QP0 takes the permissive LID. */
static bool is_addressed_to(const CxPort *port, const IbPacket *packet)
{
    bool management = packet->lrh.vl == IB_VL_MANAGEMENT;
    uint16_t dlid = packet->lrh.dlid;

    if (management != (packet->bth.dest_qp == 0)) {
        return false;
    }
    return cx_link_owns_lid(&port->link, dlid) ||
           (management ? dlid == IB_LID_PERMISSIVE : ib_lid_is_multicast(dlid));
}

void cx_port_frame_arrived(CxCable *cable, const uint8_t *frame, size_t bytes)
{
    CxPort *port = CX_CONTAINER_OF(cable, CxPort, link.cable);
    IbPacket packet;
    IbLrh lrh;

    if (port->type == CX_LINK_ETHERNET) {
        cx_eth_arrived(port, frame, bytes);
        return;
    }
    if (!cx_link_accept(&port->link, &lrh, frame, bytes)) {
        return;
    }
    cx_port_saw_on_cable(port, false, frame, bytes);
    if (ib_packet_parse(&packet, frame, bytes) == IB_PARSE_OK &&
        ib_frame_icrc_ok(frame, bytes) && is_addressed_to(port, &packet)) {
        deliver(port, &packet);
    } else {
        port->link.counters[CX_LINK_RECEIVE_ERRORS]++;
    }
}

static size_t frames_queued(const CxPort *port)
{
    return port->loopback.count + port->link.cable.out.count;
}

static void pump(CxCard *card, CxTimer *timer)
{
    CxPort *port = CX_CONTAINER_OF(timer, CxPort, pump);

    cx_cable_flush(&port->link.cable);
    for (unsigned i = 0; i < LOOPBACK_BURST_FRAMES && port->loopback.head;
         i++) {
        CxFrame *frame = cx_frames_pop(&port->loopback);
        IbPacket packet;

        if (port->type == CX_LINK_ETHERNET) {
            cx_eth_looped_back(port, frame);
        } else if (ib_packet_parse(&packet, frame->data, frame->bytes) ==
                   IB_PARSE_OK) {
            packet.looped_back = true;
            deliver(port, &packet);
        }
        free(frame);
    }
    if (port->loopback.head) {
        cx_defer(card, timer, pump);
    }
    if (port->sender_waits &&
        frames_queued(port) <= CX_LINK_WINDOW_FRAMES / 2) {
        port->sender_waits = false;
        cx_queues_resume(card);
    }
}

void cx_port_wake(CxCable *cable)
{
    CxPort *port = CX_CONTAINER_OF(cable, CxPort, link.cable);

    cx_defer(port->card, &port->pump, pump);
}

bool cx_port_has_room(CxPort *port)
{
    if (frames_queued(port) < CX_LINK_WINDOW_FRAMES) {
        return true;
    }
    port->link.counters[CX_LINK_SEND_WAITS]++;
    port->sender_waits = true;
    cx_port_wake(&port->link.cable);
    return false;
}

static CxFrame *build_frame(const IbPacket *packet)
{
    CxFrame *frame = cx_frame_new(ib_packet_bytes(packet));

    ib_packet_build(packet, frame->data);
    return frame;
}

/* As on a real cable, a packet is lost by failing the far end's CRC check. */
void cx_port_maybe_lose(CxPort *port, CxFrame *frame)
{
    CxCard *card = port->card;

    if (card->fabric->loss &&
        cx_random(card, CX_LOSS_SCALE) < card->fabric->loss) {
        frame->data[frame->bytes - 1] ^= 1;
        card->counters.lost_packets++;
    }
}

static void send_to_cable(CxPort *port, const IbPacket *packet)
{
    CxFrame *frame = build_frame(packet);

    if (cx_link_send(&port->link, &packet->lrh, frame)) {
        cx_port_saw_on_cable(port, true, frame->data, frame->bytes);
        if (packet->lrh.vl != IB_VL_MANAGEMENT) {
            cx_port_maybe_lose(port, frame);
        }
    }
}

void cx_port_loop_back(CxPort *port, CxFrame *frame)
{
    cx_frames_push(&port->loopback, frame);
    port->card->counters.loopback_packets++;
    cx_port_wake(&port->link.cable);
}

void cx_port_send(CxPort *port, const IbPacket *packet, unsigned flags)
{
    bool management = flags & CX_PORT_SEND_VL15;
    bool stays = flags & CX_PORT_SEND_LOOPBACK ||
                 cx_link_owns_lid(&port->link, packet->lrh.dlid);
    IbPacket out = *packet;

    if (packet->roce.version) {
        cx_eth_send_roce(port, packet, flags);
        return;
    }
    if (!port->open || port->type != CX_LINK_IB) {
        port->link.counters[CX_LINK_SEND_DISCARDS]++;
        return;
    }
    out.lrh.vl = management ? IB_VL_MANAGEMENT
                            : cx_port_sl_to_vl(port, out.lrh.sl);
    if (stays || ib_lid_is_multicast(out.lrh.dlid)) {
        cx_port_loop_back(port, build_frame(&out));
    }
    if (stays) {
        return;
    }
    if (out.lrh.vl == IB_VL_MANAGEMENT && !management) {
        port->link.counters[CX_LINK_SEND_DISCARDS]++;
    } else {
        send_to_cable(port, &out);
    }
}
