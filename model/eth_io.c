/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Frames through an Ethernet port: what its MAC drops, and what is RoCE's. */
#include <stdlib.h>
#include <string.h>

#include "fabric.h"
#include "queues.h"
#include "roce.h"

enum {
    CONTROL_OPCODE = CX_BE16(0x00),
    CONTROL_PRIORITIES = CX_BYTE(0x03),
    OPCODE_PAUSE = 0x0001,
    OPCODE_PRIORITY_PAUSE = 0x0101,
};

static void loop_back(CxPort *port, const EthHeader *header,
                      const uint8_t *data, size_t bytes, uint8_t counter)
{
    CxFrame *frame = eth_frame_new(data, bytes);

    frame->counter = counter;
    cx_eth_count(port, ETH_LOOPED, header, frame->bytes);
    cx_port_loop_back(port, frame);
}

static void send_to_cable(CxPort *port, const EthHeader *header,
                          const uint8_t *data, size_t bytes)
{
    CxFrame *frame;

    if (!port->eth.speed ||
        port->link.cable.out.count >= CX_LINK_QUEUE_LIMIT_FRAMES) {
        cx_eth_count_drop(port, ETH_DROP_UNSENT);
        return;
    }
    frame = eth_frame_new(data, bytes);
    cx_eth_count(port, ETH_SENT, header, frame->bytes);
    cx_cable_send(&port->link.cable, frame);
    cx_port_saw_on_cable(port, true, frame->data, frame->bytes);
    cx_port_maybe_lose(port, frame);
    if (cx_flow_has_mirror(port)) {
        frame = eth_frame_new(data, bytes);
        frame->mirrored = true;
        cx_port_loop_back(port, frame);
    }
}

void cx_port_send_frame(CxPort *port, const uint8_t *data, size_t bytes,
                        CxFrameRoute route)
{
    bool stays = route.force_loopback ||
                 (route.destination &&
                  cx_eth_mac_index(port, route.destination) >= 0);
    EthHeader header;

    eth_header_parse(&header, data, bytes);
    if (!port->open || port->type != CX_LINK_ETHERNET) {
        cx_eth_count_drop(port, ETH_DROP_UNSENT);
        return;
    }
    if (bytes + ETH_FCS_BYTES > port->eth.mtu) {
        cx_eth_count_giant(port, ETH_SENT, &header);
        cx_eth_count_drop(port, ETH_DROP_UNSENT);
        return;
    }
    if (stays || eth_is_group(route.destination)) {
        loop_back(port, &header, data, bytes, route.counter);
    }
    if (!stays) {
        send_to_cable(port, &header, data, bytes);
    }
}

void cx_eth_send_roce(CxPort *port, const IbPacket *packet, unsigned flags)
{
    uint8_t frame[ROCE_MAX_FRAME];

    cx_port_send_frame(port, frame, roce_packet_build(packet, frame),
                       (CxFrameRoute){
                           .destination = packet->roce.header.destination,
                           .force_loopback = flags & CX_PORT_SEND_LOOPBACK,
                       });
}

static bool owns_gid(const CxPort *port, const IbPacket *packet)
{
    for (size_t i = 0; i < ETH_TABLE_ENTRIES; i++) {
        if (port->eth.gids[i].version == packet->roce.version &&
            !memcmp(&port->eth.gids[i].gid, &packet->grh.dgid, sizeof(IbGid))) {
            return true;
        }
    }
    return false;
}

static bool speaks(const CxPort *port, const IbRoce *roce)
{
    if (roce->version == 1) {
        return port->card->caps.flags & CX_CAP_ROCE;
    }
    return port->eth.roce_v2 && roce->destination_port &&
           roce->destination_port == cx_roce_udp_port(port->card);
}

/* False for a frame that is not RoCE for this port, and so is the host's. */
static bool take_roce(CxPort *port, const EthFrame *frame)
{
    const EthHeader *header = &frame->header;
    bool group = eth_is_group(header->destination);
    IbPacket packet;

    if (frame->bad_fcs ||
        roce_packet_parse(&packet, frame->data, frame->bytes) != IB_PARSE_OK ||
        !speaks(port, &packet.roce) || !cx_eth_vlan_passes(port, header)) {
        return false;
    }
    if (group ? !roce_gid_is_multicast(&packet.grh.dgid)
              : cx_eth_mac_index(port, header->destination) < 0 ||
                    !owns_gid(port, &packet)) {
        return false;
    }
    packet.looped_back = frame->looped_back;
    if (!roce_icrc_ok(&packet, frame->data)) {
        port->card->counters.icrc_errors++;
    } else if (group) {
        cx_port_deliver_to_group(port, &packet);
    } else {
        cx_queues_receive(port->card, port->number, &packet);
    }
    return true;
}

static void take(CxPort *port, const EthFrame *frame)
{
    if (!take_roce(port, frame)) {
        cx_eth_steer(port, frame);
    }
}

void cx_eth_looped_back(CxPort *port, const CxFrame *looped)
{
    EthFrame frame = {
        .data = looped->data,
        .bytes = looped->bytes - ETH_FCS_BYTES,
        .looped_back = true,
        .counter = looped->counter,
    };

    eth_header_parse(&frame.header, frame.data, frame.bytes);
    if (looped->mirrored) {
        cx_flow_mirror(port, &frame);
    } else {
        take(port, &frame);
    }
}

/* A cable has flow control of its own, so a pause is only counted. */
static void take_control(CxPort *port, const EthFrame *frame)
{
    const uint8_t *control = frame->data + eth_header_bytes(&frame->header);
    const CxEthPause *pause = &port->eth.receive_pause;
    uint8_t priorities = 0;

    if (cx_get(control, CONTROL_OPCODE) == OPCODE_PAUSE && pause->all) {
        priorities = UINT8_MAX;
    } else if (cx_get(control, CONTROL_OPCODE) == OPCODE_PRIORITY_PAUSE) {
        priorities = cx_get(control, CONTROL_PRIORITIES) & pause->priorities;
    }
    cx_eth_count_pause(port, priorities);
}

static CxEthDrop find_fault(CxPort *port, const EthFrame *frame)
{
    const EthHeader *header = &frame->header;

    if (frame->bytes + ETH_FCS_BYTES > port->eth.mtu) {
        return frame->bad_fcs ? ETH_DROP_JABBER : ETH_DROP_TOO_LONG;
    }
    if (frame->bad_fcs && !port->eth.ignore_fcs) {
        return ETH_DROP_FCS;
    }
    if (header->type <= ETH_LONGEST_LENGTH &&
        header->type > frame->bytes - eth_header_bytes(header)) {
        return ETH_DROP_LENGTH_FIELD;
    }
    return ETH_DROP_NONE;
}

void cx_eth_arrived(CxPort *port, const uint8_t *data, size_t bytes)
{
    EthFrame frame = { .data = data, .bad_fcs = !eth_fcs_ok(data, bytes) };
    CxEthDrop fault;

    if (!port->eth.speed) {
        return;
    }
    cx_port_saw_on_cable(port, false, data, bytes);
    if (bytes < ETH_MIN_FRAME) {
        cx_eth_count_drop(port, frame.bad_fcs ? ETH_DROP_RUNT : ETH_DROP_SHORT);
        return;
    }
    frame.bytes = bytes - ETH_FCS_BYTES;
    eth_header_parse(&frame.header, data, frame.bytes);
    fault = find_fault(port, &frame);
    if (fault == ETH_DROP_TOO_LONG) {
        cx_eth_count_giant(port, ETH_RECEIVED, &frame.header);
    }
    if (fault) {
        cx_eth_count_drop(port, fault);
    } else if (frame.header.type == ETH_TYPE_MAC_CONTROL) {
        take_control(port, &frame);
    } else {
        cx_eth_count(port, ETH_RECEIVED, &frame.header, bytes);
        take(port, &frame);
    }
}
