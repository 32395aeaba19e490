/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Datagrams: UD with its offloads, and the packets that QP0 and QP1 build. */
#include "queues.h"
#include "verbs.h"

enum {
    FAR = 1 << 20, /* where receives go */
};

static Qp *ud_pair(Node *node)
{
    return qp_pair(node, node, TRANSPORT_UD);
}

TEST(datagram, grh_takes_40_bytes_whether_or_not_it_came)
{
    Qp *qp = ud_pair(node_open(""));
    uint8_t *memory = qp->node->memory;
    Wqe wqe = wqe_for(qp, WQE_SEND, 0, 100);

    fill(memory, 100, 1);
    cx_put(wqe.raw, DATAGRAM_SL, 5);
    cx_put(wqe.raw + DATAGRAM_VECTOR, PATH_DGID_PREFIX, IB_DEFAULT_GID_PREFIX);
    cx_put(wqe.raw + DATAGRAM_VECTOR, PATH_DGID_GUID,
           qp->node->rig->card->caps.node_guid + 1);
    for (unsigned grh = 0; grh < 2; grh++) {
        const uint8_t *cqe;

        cx_put(wqe.raw + DATAGRAM_VECTOR, PATH_HAS_GRH, grh);
        post_receive(qp->peer, FAR, 140);
        execute(qp, wqe, SYNDROME_NONE);
        cqe = expect_cqe(qp->peer->receive_cq, SYNDROME_NONE);
        CHECK_EQ(cx_get(cqe, CQE_BYTE_COUNT), 140);
        CHECK_EQ(cx_get(cqe, CQE_HAS_GRH), grh);
        CHECK_EQ(cx_get(cqe, CQE_SOURCE_QPN), qp->number);
        CHECK_EQ(cx_get(cqe, CQE_SLID), qp->node->lid);
        CHECK_EQ(cx_get(cqe, CQE_SL), 5);
        CHECK(!memcmp(memory + FAR + IB_GRH_BYTES, memory, 100));
        CHECK_EQ(!memcmp(memory + FAR + IB_GRH_BYTES - IB_GID_BYTES,
                         wqe.raw + DATAGRAM_VECTOR + PATH_DGID, IB_GID_BYTES),
                 grh);
    }
    post_receive(qp->peer, FAR, 139);
    execute(qp, wqe, SYNDROME_NONE);
    expect_cqe(qp->peer->receive_cq, SYNDROME_LOCAL_LENGTH);
}

/* The failure stops only the send queue, and only until software says so. */
static void expect_send_error(Qp *qp, Wqe wqe, CxSyndrome syndrome)
{
    execute(qp, wqe, syndrome);
    CHECK_EQ(qp_query(qp, QPC_STATE), QP_SQ_ERROR);
    execute(qp, wqe_new(WQE_NOP), SYNDROME_FLUSHED);
    CHECK_EQ(qp_modify(qp, OP_SQERR2RTS, 0), CX_OK);
}

static Wqe spoil(Wqe wqe, size_t offset, CxField field, uint64_t value)
{
    cx_put(wqe.raw + offset, field, value);
    return wqe;
}

TEST(datagram, address_is_checked)
{
    Qp *qp = ud_pair(node_open(""));
    Wqe good = wqe_for(qp, WQE_SEND, 0, 8);
    Wqe global = spoil(good, DATAGRAM_VECTOR, PATH_HAS_GRH, 1);

    expect_send_error(qp, spoil(good, 0, DATAGRAM_PD, FIRST_PD + 1),
                      SYNDROME_LOCAL_OPERATION);
    expect_send_error(qp, spoil(good, 0, DATAGRAM_PORT, 2),
                      SYNDROME_LOCAL_OPERATION);
    expect_send_error(qp, spoil(global, DATAGRAM_VECTOR, PATH_GID_INDEX, 128),
                      SYNDROME_LOCAL_OPERATION);
    expect_send_error(qp, spoil(good, 0, CTRL_OPCODE, WQE_READ),
                      SYNDROME_LOCAL_OPERATION);
    expect_send_error(qp, wqe_for(qp, WQE_SEND, 0, TEST_MTU + 1),
                      SYNDROME_LOCAL_LENGTH);
    CHECK_VIOLATIONS(qp->node->rig, "");
    expect_send_error(qp, spoil(good, DATAGRAM_VECTOR, PATH_RATE, 3),
                      SYNDROME_LOCAL_OPERATION);
    CHECK_VIOLATIONS(qp->node->rig, "D33");
    ping(qp);
}

TEST(datagram, keys_must_match)
{
    Node *node = node_open("");
    Qp *qp = ud_pair(node), *outsider = qp_new(node, TRANSPORT_UD);
    Wqe wqe = wqe_for(qp, WQE_SEND, 0, 8);

    cx_put(outsider->context, QPC_PRIMARY(PATH_PKEY_INDEX), 1);
    qp_ready(outsider);
    post_receive(qp->peer, FAR, 48);
    execute(outsider, wqe, SYNDROME_NONE);
    execute(qp, spoil(wqe, 0, DATAGRAM_QKEY, 1), SYNDROME_NONE);
    expect_no_cqe(qp->peer->receive_cq);
    execute(qp, spoil(wqe, 0, DATAGRAM_QKEY, 1u << 31), SYNDROME_NONE);
    expect_cqe(qp->peer->receive_cq, SYNDROME_NONE);
}

TEST(datagram, member_hears_its_port_and_may_block_itself)
{
    Qp *qp = ud_pair(node_open(""));
    CxCard *card = qp->node->rig->card;
    IbPacket packet = stray_datagram(IB_LID_FIRST_MULTICAST);

    packet.deth.qkey = TEST_QKEY;
    packet.deth.src_qp = qp->number;
    packet.looped_back = true;
    for (unsigned i = 0; i < 3; i++) {
        post_receive(qp, FAR, PAGE_BYTES);
    }
    cx_queues_deliver(card, 2, qp->number, &packet, false);
    cx_queues_deliver(card, 1, qp->number, &packet, true);
    expect_no_cqe(qp->receive_cq);

    cx_queues_deliver(card, 1, qp->number, &packet, false);
    expect_cqe(qp->receive_cq, SYNDROME_NONE);
    packet.looped_back = false; /* another card's QP of the same number */
    cx_queues_deliver(card, 1, qp->number, &packet, true);
    expect_cqe(qp->receive_cq, SYNDROME_NONE);
}

/* IPoIB, IPv4 and TCP with PSH and FIN; lengths and checksums are left 0. */
static const uint8_t tcp_headers[64] = {
    0x08, 0x00, 0, 0,
    0x45, 0, 0, 0, 0x12, 0x34, 0x40, 0, 64, 6, 0, 0, 10, 0, 0, 1, 10, 0, 0, 2,
    0x04, 0xd2, 0x00, 0x50, 0xff, 0xff, 0xff, 0x00, 0, 0, 0, 1, 0x50, 0x19,
    0x20, 0x00,
};

enum {
    TCP_HEADERS_BYTES = 44,
    IP_LENGTH = CX_BE16(6),
    IP_ID = CX_BE16(8),
    IP_CHECKSUM = CX_BE16(14),
    TCP_SEQUENCE = CX_BE32(28),
    TCP_FLAGS = CX_BYTE(37),
    TCP_CHECKSUM = CX_BE16(40),
};

static Qp *offloading_pair(void)
{
    Rig *rig = driver_prepare("");

    cx_put(rig->driver->hca, CX_FLAG(0x14, 3), 1);
    return ud_pair(node_start(rig));
}

static Wqe lso_wqe(const Qp *qp, unsigned header_bytes, uint32_t bytes)
{
    Wqe wqe = wqe_for(qp, WQE_LSO, 0, 0);

    wqe_add(&wqe, LSO_HEADER + header_bytes);
    cx_put(wqe.raw + DATAGRAM_END, LSO_MSS, 900);
    cx_put(wqe.raw + DATAGRAM_END, LSO_HEADER_BYTES, header_bytes);
    memcpy(wqe.raw + DATAGRAM_END + LSO_HEADER, tcp_headers, header_bytes);
    wqe_add_pointer(&wqe, qp->node, 0, bytes);
    return wqe;
}

TEST(datagram, checksums_are_made_and_judged)
{
    Qp *qp = offloading_pair();
    uint8_t *memory = qp->node->memory, *got = memory + FAR + IB_GRH_BYTES;
    Wqe wqe = wqe_for(qp, WQE_SEND, 0, TCP_HEADERS_BYTES + 1);

    memcpy(memory, tcp_headers, TCP_HEADERS_BYTES);
    memory[TCP_HEADERS_BYTES] = 'a';
    cx_put(memory, IP_LENGTH, 41);
    for (unsigned offloads = 0; offloads < 3; offloads++) {
        const uint8_t *cqe;

        cx_put(wqe.raw, CTRL_IP_CHECKSUM, offloads >= 1);
        cx_put(wqe.raw, CTRL_L4_CHECKSUM, offloads >= 2);
        post_receive(qp->peer, FAR, PAGE_BYTES);
        execute(qp, wqe, SYNDROME_NONE);
        cqe = expect_cqe(qp->peer->receive_cq, SYNDROME_NONE);
        CHECK(cx_get(cqe, CQE_IPV4) && cx_get(cqe, CQE_TCP));
        CHECK_EQ(cx_get(cqe, CQE_IP_OK), offloads >= 1);
        CHECK_EQ(cx_get(cqe, CQE_L4_OK), offloads >= 2);
    }
    CHECK_EQ(cx_get(got, IP_CHECKSUM), 0x1499);
    CHECK_EQ(cx_get(got, TCP_CHECKSUM), 0x16a4);
}

TEST(datagram, large_send_is_segmented)
{
    Qp *qp = offloading_pair();
    uint8_t *memory = qp->node->memory;

    fill(memory, 2000, 1);
    for (size_t i = 0; i < 3; i++) {
        post_receive(qp->peer, FAR + i * PAGE_BYTES, PAGE_BYTES);
    }
    execute(qp, lso_wqe(qp, TCP_HEADERS_BYTES, 2000), SYNDROME_NONE);
    for (size_t i = 0; i < 3; i++) {
        const uint8_t *cqe = expect_cqe(qp->peer->receive_cq, SYNDROME_NONE);
        const uint8_t *got = memory + FAR + i * PAGE_BYTES + IB_GRH_BYTES;
        size_t bytes = i < 2 ? 900 : 200;

        CHECK(cx_get(cqe, CQE_IP_OK) && cx_get(cqe, CQE_L4_OK));
        CHECK_EQ(cx_get(got, IP_LENGTH), 40 + bytes);
        CHECK_EQ(cx_get(got, IP_ID), 0x1234 + i);
        CHECK_EQ(cx_get(got, TCP_SEQUENCE), (uint32_t)(0xffffff00 + 900 * i));
        CHECK_EQ(cx_get(got, TCP_FLAGS), i < 2 ? 0x10 : 0x19);
        CHECK(!memcmp(got + TCP_HEADERS_BYTES, memory + 900 * i, bytes));
    }
}

/* In one-byte segments, a longer one could need more PSNs than there are. */
TEST(datagram, large_send_carries_at_most_128_kib)
{
    Qp *qp = offloading_pair();

    execute(qp, lso_wqe(qp, TCP_HEADERS_BYTES, 131072), SYNDROME_NONE);
    execute(qp, lso_wqe(qp, TCP_HEADERS_BYTES, 131073), SYNDROME_LOCAL_LENGTH);
}

TEST(datagram, long_lso_header_asks_for_a_reread)
{
    Rig *rig = driver_prepare("");
    Qp *qp = qp_new(node_start(rig), TRANSPORT_UD);

    cx_put(qp->context, QPC_LOG_SQ_STRIDE, 4);
    qp_connect(qp, qp_new(qp->node, TRANSPORT_UD));
    execute(qp, lso_wqe(qp, 60, 8), SYNDROME_NONE);
    execute(qp, spoil(lso_wqe(qp, 64, 8), 0, CTRL_REREAD, 1), SYNDROME_NONE);
    execute(qp, lso_wqe(qp, 64, 8), SYNDROME_LOCAL_OPERATION);
    CHECK_VIOLATIONS(rig, "D7");
}

/* A MAD from a special QP to itself. */
static IbPacket mad_packet(const Qp *qp)
{
    unsigned which = (qp->number - SPECIAL_BASE) / 2;

    return (IbPacket){
        .lrh = { .vl = which ? 0 : IB_VL_MANAGEMENT, .dlid = qp->node->lid },
        .bth = { .opcode = IB_SERVICE_UD + IB_OP_SEND_ONLY,
                 .pkey = IB_PKEY_DEFAULT, .dest_qp = which },
        .deth = { TEST_QKEY, which },
        .payload = qp->node->memory + FAR / 2,
        .payload_bytes = IB_MAD_BYTES,
    };
}

static Wqe mlx_wqe(const Qp *qp, IbPacket packet)
{
    size_t bytes = ib_packet_build(&packet, qp->node->memory);
    Wqe wqe = wqe_new(WQE_SEND);

    cx_put(wqe.raw, MLX_VL15, packet.lrh.vl == IB_VL_MANAGEMENT);
    cx_put(wqe.raw, MLX_DLID, packet.lrh.dlid);
    wqe_add_pointer(&wqe, qp->node, 0, bytes - IB_ICRC_BYTES - IB_VCRC_BYTES);
    wqe_add_inline(&wqe, "ICRC", IB_ICRC_BYTES);
    return wqe;
}

static Qp *special(unsigned which)
{
    Qp *qp = qp_new_special(node_open(""), which);

    qp_ready(qp);
    return qp;
}

static void expect_broken(Qp *qp, Wqe wqe, const char *rule)
{
    expect_send_error(qp, wqe, SYNDROME_LOCAL_OPERATION);
    CHECK_VIOLATIONS(qp->node->rig, rule);
}

TEST(datagram, qp1_reports_the_pkey_index)
{
    const uint8_t pkeys[64] = { 0xff, 0xff, 0, 0, 0, 0, 0x80, 0x07 };
    Qp *qp = special(1);
    IbPacket packet = mad_packet(qp);
    const uint8_t *cqe;

    node_set_attribute(qp->node, 1, IB_ATTR_PKEY_TABLE, pkeys);
    packet.bth.pkey = 0x8007;
    post_receive(qp, FAR, IB_GRH_BYTES + IB_MAD_BYTES);
    execute(qp, mlx_wqe(qp, packet), SYNDROME_NONE);
    cqe = expect_cqe(qp->receive_cq, SYNDROME_NONE);
    CHECK_EQ(cx_get(cqe, CQE_OPCODE), CQE_OP_SEND_IMMEDIATE);
    CHECK_EQ(cx_get(cqe, CQE_IMMEDIATE), 3);
    CHECK_EQ(cx_get(cqe, CQE_SLID), qp->node->lid);
    CHECK_EQ(cx_get(cqe, CQE_QPN), qp->number);
}

TEST(datagram, mlx_headers_agree_with_the_wqe)
{
    Qp *qp = special(1);
    IbPacket packet = mad_packet(qp);
    Wqe good = mlx_wqe(qp, packet);

    expect_broken(qp, spoil(good, 0, MLX_DLID, 9), "D35");
    expect_broken(qp, spoil(good, 0, CTRL_UNITS, 2), "D36");
    expect_broken(qp, spoil(good, 0, MLX_VL15, 1), "D37");
    expect_broken(qp, spoil(good, 0, MLX_SL, 1), "D37");
    packet.lrh.dlid = IB_LID_PERMISSIVE;
    expect_broken(qp, mlx_wqe(qp, packet), "D37");
    packet = mad_packet(qp);
    packet.bth.opcode = IB_OP_SEND_ONLY;
    expect_broken(qp, mlx_wqe(qp, packet), "D35");
}

TEST(datagram, qp0_goes_by_vl15_without_a_grh)
{
    Qp *qp = special(0);
    IbPacket packet = mad_packet(qp);

    expect_broken(qp, spoil(mlx_wqe(qp, packet), 0, MLX_VL15, 0), "D37");
    packet.has_grh = true;
    expect_broken(qp, mlx_wqe(qp, packet), "D37");
    packet.has_grh = false;
    packet.lrh.slid = IB_LID_PERMISSIVE;
    expect_broken(qp, mlx_wqe(qp, packet), "D37");

    post_receive(qp, FAR, IB_GRH_BYTES + IB_MAD_BYTES);
    execute(qp, spoil(mlx_wqe(qp, packet), 0, MLX_KEEP_SLID, 1), SYNDROME_NONE);
    CHECK_EQ(cx_get(expect_cqe(qp->receive_cq, SYNDROME_NONE), CQE_SLID),
             IB_LID_PERMISSIVE);
}
