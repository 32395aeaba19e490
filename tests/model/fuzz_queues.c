/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The fuzzer's moves on queues and cables.  They look into the card for the
 * next index or PSN, since blind guesses would stop at the first check.
 */
#include "fuzz.h"

#include <stdlib.h>

#include "fabric.h"
#include "qp.h"
#include "queues.h"
#include "roce.h"
#include "verbs.h"

static CxQp *any_qp(const Rig *rig)
{
    uint32_t number;

    return fuzz_object(rig, CX_QP, &number);
}

static void point_at_region(const Rig *rig, uint32_t *key, uint64_t *address)
{
    const uint8_t *table = rig->driver->tables[TABLE_DMPT];
    uint32_t index = FIRST_MPT, field;

    if (fuzz_below(2)) {
        fuzz_object(rig, CX_MPT, &index);
    }
    table += (size_t)64 * (index % CX_BIT(LOG_OBJECTS));
    field = cx_get(table, MPT_KEY);
    *key = field << 8 | field >> 24;
    *address = cx_get64(table, MPT_START) + (uint64_t)8 * fuzz_below(1024);
}

static void add_pointer(const Rig *rig, uint8_t *segment, uint32_t bytes)
{
    uint64_t address;
    uint32_t key;

    point_at_region(rig, &key, &address);
    cx_put(segment, SEGMENT_BYTE_COUNT, bytes);
    cx_put(segment, SEGMENT_KEY, key);
    cx_put(segment, SEGMENT_ADDRESS, address);
}

static Wqe invent_wqe(const Rig *rig, const CxQp *qp)
{
    static const CxWqeOpcode opcodes[] = {
        WQE_SEND, WQE_SEND_IMMEDIATE, WQE_SEND_INVALIDATE, WQE_WRITE,
        WQE_WRITE_IMMEDIATE, WQE_READ, WQE_FETCH_ADD, WQE_COMPARE_SWAP,
    };
    bool datagram = qp->transport == TRANSPORT_UD;
    CxWqeOpcode opcode = datagram ? WQE_SEND : FUZZ_PICK(opcodes);
    Wqe wqe = wqe_new(opcode);
    uint64_t address;
    uint32_t key;

    if (datagram) {
        cx_put(wqe_add(&wqe, DATAGRAM_END - CTRL_BYTES), PATH_DLID,
               cx_port_lid(cx_qp_port(qp), 0));
        cx_put(wqe.raw, DATAGRAM_PORT, cx_qp_port_number(qp));
        cx_put(wqe.raw, DATAGRAM_PD, FIRST_PD);
        cx_put(wqe.raw, DATAGRAM_QPN, any_qp(rig)->qpn);
        cx_put(wqe.raw, DATAGRAM_QKEY, TEST_QKEY);
    } else if (opcode == WQE_WRITE || opcode == WQE_WRITE_IMMEDIATE ||
               opcode >= WQE_READ) {
        point_at_region(rig, &key, &address);
        wqe_add(&wqe, (opcode > WQE_READ ? 2 : 1) * WQE_UNIT_BYTES);
        cx_put(wqe.raw, REMOTE_ADDRESS, address);
        cx_put(wqe.raw, REMOTE_KEY, key);
    }
    add_pointer(rig, wqe_add(&wqe, WQE_UNIT_BYTES),
                opcode > WQE_READ ? ATOMIC_BYTES : 1 + fuzz_below(5000));
    return wqe;
}

static uint64_t slot_offset(const CxRing *ring, uint32_t index)
{
    return ring->offset + (uint64_t)(index % ring->slots) * ring->stride;
}

static void copy_to_blueflame(Rig *rig, uint64_t page, const Wqe *wqe)
{
    uint64_t start = rig->card->caps.uar_bytes + page +
                     fuzz_below(2) * rig->card->caps.blueflame_bytes / 2;
    unsigned bytes = WQE_CHUNK_BYTES * (1 + fuzz_below(2) * fuzz_below(5));

    for (unsigned at = 0; at < bytes; at += 8) {
        rig_write(rig, CX_UAR_BAR, (start + at) % CX_UAR_BAR_BYTES,
                  cx_load_be(wqe->raw + at, 8), 8);
    }
}

/* A new WQE, or an earlier one of the test's. */
void fuzz_send(Rig *rig)
{
    const CxQp *qp = any_qp(rig);
    const CxRing *ring = qp ? &qp->sq.ring : NULL;
    uint64_t page;
    size_t bytes;
    Wqe wqe;

    if (!ring || !ring->slots) {
        return;
    }
    wqe = invent_wqe(rig, qp);
    bytes = cx_min(ring->stride, sizeof(wqe.raw));
    if (qp->sq.seen && fuzz_below(2)) {
        cx_buffer_read(rig->card, &qp->buffer,
                       slot_offset(ring, fuzz_below(qp->sq.seen)), wqe.raw,
                       bytes);
    }
    if (!fuzz_below(3)) {
        fuzz_spoil(wqe.raw, cx_min(bytes, cx_get64(wqe.raw, CTRL_UNITS) *
                                              WQE_UNIT_BYTES));
    }
    cx_put(wqe.raw, CTRL_OWNER, qp->sq.seen / ring->slots);
    cx_buffer_write(rig->card, &qp->buffer, slot_offset(ring, qp->sq.seen),
                    wqe.raw, bytes);
    page = (uint64_t)cx_qpc(qp, QPC_UAR) << rig->card->hca.uar_page_shift;
    if (fuzz_below(4)) {
        rig_write(rig, CX_UAR_BAR, (page + UAR_SEND) % CX_UAR_BAR_BYTES,
                  qp->qpn << 8, 4);
    } else {
        cx_put(wqe.raw, CTRL_BLUEFLAME_INDEX, qp->sq.seen);
        cx_put(wqe.raw, CTRL_BLUEFLAME_QPN, qp->qpn);
        copy_to_blueflame(rig, page, &wqe);
    }
}

static void write_record(const Rig *rig, uint64_t address, uint32_t value)
{
    uint8_t word[4];

    cx_store_be(word, sizeof(word), value);
    cx_dma_write(rig->card, address, word, sizeof(word), "a record");
}

/* Most moves fail a QP, which would take no further part.  It becomes its own peer. */
void fuzz_restart_qp(Rig *rig)
{
    static const uint16_t steps[] = { OP_2RST, OP_RST2INIT, OP_INIT2RTR,
                                      OP_RTR2RTS };
    const CxQp *qp = any_qp(rig);
    uint8_t *in = rig->driver->in, ones[WQE_MAX_SEND_BYTES];
    uint8_t *context = in + QP_MAILBOX_CONTEXT;
    uint32_t qpn;

    if (!qp || qp->state == QP_RTS) {
        return;
    }
    qpn = qp->qpn;
    memset(ones, 0xff, sizeof(ones));
    for (uint32_t i = 0; i < cx_min(qp->sq.ring.slots, 256); i++) {
        cx_buffer_write(rig->card, &qp->buffer, slot_offset(&qp->sq.ring, i),
                        ones, cx_min(qp->sq.ring.stride, sizeof(ones)));
    }
    write_record(rig, cx_get64(qp->context, QPC_RECORD), 0);
    memset(in, 0, PAGE_BYTES);
    memcpy(context, qp->context, QPC_BYTES);
    cx_put(context, QPC_REMOTE_QPN, qpn);
    cx_put(context, QPC_PRIMARY(PATH_DLID), cx_port_lid(cx_qp_port(qp), 0));
    cx_put(context, QPC_RECEIVE_PSN, cx_get(context, QPC_SEND_PSN));
    for (size_t i = 0; i < CX_ARRAY_SIZE(steps); i++) {
        fuzz_run(rig, (Command){ steps[i], steps[i] == OP_2RST ? 1 : 0, qpn,
                                 bus_address(in) });
    }
}

static void post_to_srq(const Rig *rig, const CxSrq *srq,
                        const uint8_t *pointer)
{
    uint8_t wqe[2 * WQE_UNIT_BYTES] = { 0 };

    cx_put(wqe, SRQ_NEXT, fuzz_below(8)
                              ? (srq->tail + 1) % CX_BIT(srq->log_slots)
                              : fuzz_value());
    memcpy(wqe + WQE_UNIT_BYTES, pointer, WQE_UNIT_BYTES);
    cx_buffer_write(rig->card, &srq->ring,
                    (uint64_t)srq->tail << srq->log_stride, wqe, sizeof(wqe));
    write_record(rig, srq->record, (uint16_t)(srq->posted + 1));
}

void fuzz_receive(Rig *rig)
{
    const CxQp *qp = any_qp(rig);
    uint8_t wqe[WQE_UNIT_BYTES];

    if (!qp) {
        return;
    }
    add_pointer(rig, wqe, fuzz_below(2) ? 8192 : fuzz_below(2000));
    if (!fuzz_below(4)) {
        fuzz_spoil(wqe, sizeof(wqe));
    }
    if (qp->srq) {
        post_to_srq(rig, qp->srq, wqe);
    } else if (qp->rq.ring.slots) {
        cx_buffer_write(rig->card, &qp->buffer,
                        slot_offset(&qp->rq.ring, qp->rq.posted), wqe,
                        sizeof(wqe));
        write_record(rig, cx_get64(qp->context, QPC_RECORD),
                     (uint16_t)(qp->rq.posted + 1));
    }
}

void fuzz_arm(Rig *rig)
{
    uint32_t cqn = 0;
    const CxCq *cq = fuzz_object(rig, CX_CQ, &cqn);
    uint64_t page, arm;

    if (!cq) {
        return;
    }
    page = (uint64_t)cq->uar << rig->card->hca.uar_page_shift;
    arm = cq->sequence << 28 | (ARM_SOLICITED + fuzz_below(2)) << 24;
    write_record(rig, cq->record, cq->producer);
    write_record(rig, cq->record + 4, arm | cq->producer);
    rig_write(rig, CX_UAR_BAR, (page + UAR_ARM) % CX_UAR_BAR_BYTES,
              (arm | cqn) << 32 | cq->producer, 8);
}

/* Straight to the card's keys, since the tests that have many have no QP. */
void fuzz_key(Rig *rig)
{
    const CxKeyUser user = { FIRST_PD, FIRST_QP + fuzz_below(2) };
    uint8_t segment[CX_FAST_REGISTER_SEGMENT_BYTES] = { 0 };
    uint8_t data[PAGE_BYTES] = { 0 };
    bool bind = fuzz_below(2);
    uint32_t key, region;
    uint64_t start;

    point_at_region(rig, &key, &start);
    point_at_region(rig, &region, &start);
    cx_put(segment, CX_BE32(0x00), fuzz_below(32) << 27);
    cx_put(segment, CX_BE32(0x04), bind ? fuzz_below(4) << 30 : key);
    /* The scripted driver's first MTT entries serve as a page list. */
    cx_put(segment, CX_BE64(0x08),
           bind ? (uint64_t)key << 32 | region
                : bus_address(rig->driver->tables[TABLE_MTT] + 512));
    cx_put(segment, CX_BE64(0x10), start);
    cx_put(segment, CX_BE64(0x18), fuzz_below(2 * PAGE_BYTES));
    cx_put(segment, CX_BE32(0x24), CX_QUEUE_PAGE_SHIFT);
    fuzz_spoil(segment, sizeof(segment));
    (bind ? cx_key_bind : cx_key_fast_register)(rig->card, &user, segment);
    cx_key_write(rig->card, &user, key, CX_REMOTE_WRITE, start, data,
                 fuzz_below(sizeof(data)));
    if (fuzz_below(2)) {
        cx_key_invalidate(rig->card, &user, key, fuzz_below(2));
    }
}

static IbPacket invent_packet(const Rig *rig, const CxQp *qp)
{
    static const uint8_t payload[IB_MAX_PAYLOAD];
    IbService service = qp->transport == TRANSPORT_RC    ? IB_SERVICE_RC
                        : qp->transport == TRANSPORT_UC  ? IB_SERVICE_UC
                        : qp->transport == TRANSPORT_XRC ? IB_SERVICE_XRC
                                                         : IB_SERVICE_UD;
    uint32_t mtu = cx_min(cx_qp_mtu(qp), IB_MAX_PAYLOAD);
    IbPacket packet = {
        .lrh = { .dlid = cx_port_lid(cx_qp_port(qp), 0),
                 .slid = cx_qpc(qp, QPC_PRIMARY(PATH_DLID)) },
        .has_grh = !fuzz_below(8),
        .bth = { .pkey = IB_PKEY_DEFAULT, .dest_qp = qp->qpn,
                 .migrated = fuzz_below(2), .ack_request = fuzz_below(2) },
        .deth.qkey = cx_qpc(qp, QPC_QKEY),
        .xrc_srq = FIRST_SRQ + fuzz_below(2),
        .aeth.syndrome = fuzz_below(2) * fuzz_below(128),
        .payload = payload,
    };
    unsigned traits;

    do {
        packet.bth.opcode = service + fuzz_below(32);
        traits = ib_opcode_traits(packet.bth.opcode);
    } while (!traits);
    packet.bth.psn = cx_psn_add(traits & IB_IS_RESPONSE
                                    ? qp->requester.unacked_psn
                                    : qp->responder.expected_psn,
                                fuzz_below(2) * (fuzz_below(8) - 4));
    if (traits & IB_HAS_PAYLOAD) {
        packet.payload_bytes = traits & IB_IS_LAST ? fuzz_below(mtu + 1) : mtu;
    }
    packet.reth.length = fuzz_below(2) ? packet.payload_bytes : fuzz_below(9000);
    point_at_region(rig, &packet.reth.rkey, &packet.reth.va);
    point_at_region(rig, &packet.atomic.rkey, &packet.atomic.va);
    point_at_region(rig, &packet.invalidate_rkey, &packet.atomic_original);
    cx_port_gid(cx_qp_port(qp), 0, &packet.grh.dgid);
    return packet;
}

/* In memory of just its size, so that ASan sees a read past the end. */
static void arrive(CxPort *port, const uint8_t *frame, size_t bytes)
{
    uint8_t *exact = memcpy(cx_alloc(bytes), frame, bytes);
    IbPacket packet;

    if (cx_port_state(port) == IB_PORT_ACTIVE || port->eth.speed) {
        cx_port_frame_arrived(&port->link.cable, exact, bytes);
    } else if (ib_packet_parse(&packet, exact, bytes) == IB_PARSE_OK) {
        cx_queues_receive(port->card, port->number, &packet);
    }
    free(exact);
}

/* RoCE for the port's first addresses, which is IP and UDP to a raw QP too. */
static void fuzz_frame(CxPort *port, IbPacket packet)
{
    unsigned index = fuzz_below(3);
    uint8_t data[ROCE_MAX_FRAME];
    CxFrame *frame;
    size_t bytes;

    packet.roce = (IbRoce){
        .version = cx_port_roce_gid(port, index, &packet.grh.dgid) == 1 ? 1 : 2,
        .header = { ETH_BROADCAST, .tag_type = fuzz_below(2) * ETH_TYPE_VLAN },
        .destination_port = cx_roce_udp_port(port->card),
    };
    packet.roce.ipv4 = packet.roce.version == 2 && index == 2;
    if (fuzz_below(4)) {
        cx_port_mac(port, 0, &packet.roce.header.destination);
    }
    bytes = roce_packet_build(&packet, data);
    if (fuzz_below(2)) {
        fuzz_spoil(data, bytes - packet.payload_bytes);
    }
    frame = eth_frame_new(data, fuzz_below(16) ? bytes : fuzz_below(bytes));
    arrive(port, frame->data,
           fuzz_below(16) ? frame->bytes : fuzz_below(frame->bytes));
    free(frame);
}

void fuzz_packet(Rig *rig)
{
    const CxQp *qp = any_qp(rig);
    uint8_t frame[IB_MAX_FRAME], mended[IB_MAX_FRAME];
    IbPacket packet;
    size_t bytes;

    if (!qp) {
        return;
    }
    packet = invent_packet(rig, qp);
    if (cx_qp_port(qp)->eth.speed) {
        fuzz_frame(cx_qp_port(qp), packet);
        return;
    }
    bytes = ib_packet_build(&packet, frame);
    if (fuzz_below(2)) {
        fuzz_spoil(frame, bytes - packet.payload_bytes);
        bytes = fuzz_below(16) ? bytes : fuzz_below(bytes);
    }
    /* Mostly with good CRCs, or nothing would get past the link. */
    if (fuzz_below(16) &&
        ib_packet_parse(&packet, frame, bytes) == IB_PARSE_OK) {
        arrive(cx_qp_port(qp), mended, ib_packet_build(&packet, mended));
    } else {
        arrive(cx_qp_port(qp), frame, bytes);
    }
}
