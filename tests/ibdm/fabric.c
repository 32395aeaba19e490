/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ibdm-fabric SOCKET...: the agent's end ports behind a tree of the lab's
 * switches, whose root has a socket for each card.  A real subnet manager finds
 * and routes them.
 *
 * It reads the agent's lines, and says "ok" to each.  The line "start" builds
 * the fabric.  Later lines change the ends, or with "up" pull their cables.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "agent.h"
#include "switch/loop.h"
#include "switch/switch.h"

enum { ENDS_PER_LEAF = CX_NODE_MAX_PORTS - 1, PKEYS = 8 };

typedef struct Port {
    CxLink link;
    CxNode *node;
    unsigned number;
    bool plugged, retrain;
} Port;

typedef struct Delayed {
    TAILQ_ENTRY(Delayed) entry;
    uint64_t due_ns;
    Port *port;
    IbPacket packet;
    Reply reply;
} Delayed;

static Port ports[MAX_ENDS];
static CxNode nodes[MAX_ENDS];
static Switch *switches[1 + CX_NODE_MAX_PORTS];
static unsigned port_count, switch_count;
static TAILQ_HEAD(, Delayed) delayed = TAILQ_HEAD_INITIALIZER(delayed);
static bool ends_have_work;
static char **sockets;

static void transmit(Port *port, const IbPacket *packet)
{
    CxFrame *frame = cx_frame_new(ib_packet_bytes(packet));

    ib_packet_build(packet, frame->data);
    cx_link_send(&port->link, &packet->lrh, frame);
}

static uint16_t lid_of(unsigned index)
{
    return cx_get(ports[index].link.info, IB_PI_LID);
}

static void answer_manager(Port *port, const IbPacket *request)
{
    CxMad mad = { .node = port->node, .port = port->number };
    uint8_t smp[IB_MAD_BYTES];
    IbPacket reply;

    cx_mad_answer(&mad, cx_subnet_agent, request->payload, smp);
    reply = ib_mad_packet(smp, lid_of(port - ports), request->lrh.slid);
    if (cx_get(smp, IB_MAD_CLASS) == IB_CLASS_SUBNET_DIRECTED) {
        smp[IB_SMP_RETURN_PATH_OFFSET + cx_get(smp, IB_SMP_HOP_COUNT) % 64] = port->number;
        cx_put(smp, IB_SMP_RETURNING, 1);
        reply.lrh.slid = reply.lrh.dlid = IB_LID_PERMISSIVE;
    }
    transmit(port, &reply);
}

/* An answer goes back the way that its request came, with the same keys. */
static void delay_reply(Port *port, const IbPacket *request, const Reply *reply)
{
    Delayed *item = cx_alloc(sizeof(*item));

    *item = (Delayed){
        .due_ns = loop_now_ns() + reply->delay_ms * CX_MS,
        .port = port,
        .packet = *request,
        .reply = *reply,
    };
    item->packet.lrh.slid = reply->from_lid;
    item->packet.lrh.dlid = request->lrh.slid;
    item->packet.grh.sgid = request->grh.dgid;
    item->packet.grh.dgid = request->grh.sgid;
    item->packet.bth.dest_qp = request->deth.src_qp;
    item->packet.deth.src_qp = request->bth.dest_qp;
    item->packet.payload = item->reply.mad;
    item->packet.payload_bytes = reply->bytes;
    TAILQ_INSERT_TAIL(&delayed, item, entry);
}

static void frame_arrived(CxCable *cable, const uint8_t *frame, size_t bytes)
{
    Port *port = CX_CONTAINER_OF(cable, Port, link.cable);
    End *end = &ends[port - ports];
    IbPacket packet;
    Reply replies[2];
    unsigned count;
    IbLrh lrh;

    if (!cx_link_accept(&port->link, &lrh, frame, bytes) ||
        ib_packet_parse(&packet, frame, bytes) != IB_PARSE_OK ||
        packet.payload_bytes != IB_MAD_BYTES || !ib_mad_is_request(packet.payload)) {
        return;
    }
    if (ib_mad_is_smp(packet.payload)) {
        answer_manager(port, &packet);
        end->lid = lid_of(port - ports);
        return;
    }
    count = end_answer(end, &packet, replies);
    for (unsigned i = 0; i < count; i++) {
        delay_reply(port, &packet, &replies[i]);
    }
}

static void wake(CxCable *cable)
{
    ends_have_work = true;
}

static void state_changed(CxLink *link, IbPortState old)
{
}

static void retrain(CxLink *link)
{
    CX_CONTAINER_OF(link, Port, link)->retrain = true;
    ends_have_work = true;
}

static void add_port(const End *end, CxCable *far)
{
    static const CxCableOps cable_ops = { frame_arrived, cx_link_signal, wake, loop_watch };
    static const CxLinkOps link_ops = { state_changed, retrain };
    Port *port = &ports[port_count++];

    port->node = &nodes[end->node];
    port->number = ++port->node->ports;
    port->node->links[port->number] = &port->link;
    port->node->guid = port->node->system_image_guid = end_node_guid(end);
    memcpy(port->node->description, ends[end->node].description, IB_ATTRIBUTE_BYTES);
    port->link.ops = &link_ops;
    cx_cable_init(&port->link.cable, &cable_ops);
    cx_link_reset(&port->link, end_port_guid(end), CX_RATE_QDR);
    /* Small tables spare the subnet manager most of its work. */
    port->link.pkey_count = PKEYS;
    cx_put(port->link.info, IB_PI_GUID_CAP, 1);
    cx_cable_join(&port->link.cable, far);
}

static CxCable *cable_of(unsigned index, unsigned port)
{
    return &switches[index]->ports[port].link.cable;
}

static void build(void)
{
    unsigned leaves = cx_div_round_up(end_count, ENDS_PER_LEAF), cards = 0;

    while (sockets[cards]) {
        cards++;
    }
    if (cards + leaves > CX_NODE_MAX_PORTS) {
        errx(EXIT_FAILURE, "the root switch has too few ports");
    }
    switches[switch_count++] = switch_new(cards + leaves, 0, loop_watch);
    for (unsigned i = 0; i < cards; i++) {
        if (!cx_cable_listen(cable_of(0, 1 + i), sockets[i])) {
            err(EXIT_FAILURE, "cannot listen on %s", sockets[i]);
        }
    }
    for (; switch_count <= leaves; switch_count++) {
        switches[switch_count] = switch_new(CX_NODE_MAX_PORTS, switch_count, loop_watch);
        cx_cable_join(cable_of(0, cards + switch_count),
                      cable_of(switch_count, CX_NODE_MAX_PORTS));
    }
    for (unsigned i = 0; i < end_count; i++) {
        add_port(&ends[i], cable_of(1 + i / ENDS_PER_LEAF, 1 + i % ENDS_PER_LEAF));
    }
}

static void follow_settings(void)
{
    for (unsigned i = 0; i < port_count; i++) {
        Port *port = &ports[i];

        cx_put(port->link.info, IB_PI_CAPABILITIES, ends[i].dm ? CAN_MANAGE_DEVICES : 0);
        if (port->plugged != ends[i].up) {
            port->plugged = ends[i].up;
            cx_link_drop(&port->link,
                         port->plugged ? IB_PHYSICAL_POLLING : IB_PHYSICAL_DISABLED);
        }
    }
}

static void read_line(void *context)
{
    char line[1024];

    if (!fgets(line, sizeof(line), stdin)) {
        exit(EXIT_SUCCESS);
    }
    if (!strcmp(line, "start\n") && !switch_count) {
        build();
    } else if (!configure_ends(line)) {
        errx(EXIT_FAILURE, "cannot understand \"%s\"", line);
    }
    follow_settings();
    puts("ok");
    fflush(stdout);
}

static uint64_t send_due_replies(uint64_t now)
{
    uint64_t due = CX_NEVER;

    for (Delayed *next = TAILQ_FIRST(&delayed), *item; (item = next);) {
        next = TAILQ_NEXT(item, entry);
        if (item->due_ns > now) {
            due = cx_min(due, item->due_ns);
            continue;
        }
        transmit(item->port, &item->packet);
        TAILQ_REMOVE(&delayed, item, entry);
        free(item);
    }
    return due;
}

static void run_ends(void)
{
    ends_have_work = false;
    for (Port *port = ports; port < ports + port_count; port++) {
        if (port->retrain) {
            port->retrain = false;
            cx_link_train(&port->link);
        }
        cx_cable_flush(&port->link.cable);
    }
}

/* Returns when there is more to do. */
static uint64_t run(uint64_t now)
{
    uint64_t due = CX_NEVER;

    if (ends_have_work) {
        run_ends();
    }
    for (unsigned i = 0; i < switch_count; i++) {
        due = cx_min(due, switch_run(switches[i], now));
    }
    due = cx_min(due, send_due_replies(now));
    /* A later switch may have given work to an earlier one. */
    for (unsigned i = 0; i < switch_count; i++) {
        due = switches[i]->has_work ? now : due;
    }
    return ends_have_work ? now : due;
}

int main(int argc, char **argv)
{
    sockets = argv + 1;
    setvbuf(stdin, NULL, _IONBF, 0); /* so that poll() sees every line */
    loop_init();
    loop_watch(NULL, STDIN_FILENO, read_line, NULL);
    for (;;) {
        loop_sleep(run(loop_now_ns()));
        loop_dispatch();
    }
}
