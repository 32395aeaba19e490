/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Raw Ethernet QPs: tags, checksums, LSO, loopback, and their send queues. */
#include "ethernet.h"
#include "inet.h"

enum { TCP_HEADERS = ETH_HEADER_BYTES + IPV4_BYTES + TCP_BYTES };

static const uint8_t *transfer(Qp *qp, Wqe wqe)
{
    post_receive(qp->peer, INBOX, 2048);
    execute(qp, wqe, SYNDROME_NONE);
    return expect_cqe(qp->peer->receive_cq, SYNDROME_NONE);
}

static Wqe to_peer(const Qp *qp, size_t bytes)
{
    EthHeader header = { mac_of(qp->peer->node) };

    return raw_wqe(qp, put_frame(qp->node, header, bytes));
}

TEST(raw, a_short_frame_is_padded_and_not_with_zeros)
{
    Qp *qp = raw_pair("");
    const uint8_t *got = qp->peer->node->memory + INBOX;

    CHECK_EQ(cx_get(transfer(qp, to_peer(qp, 17)), CQE_BYTE_COUNT), 60);
    CHECK(!memcmp(got, qp->node->memory, 17) && got[17] && got[59] && !got[60]);
}

TEST(raw, d49_a_tag_is_inserted_and_stripped_unless_kept)
{
    Qp *qp = raw_pair("");
    const uint8_t *got = qp->peer->node->memory + INBOX, *cqe;
    Rig *rig = qp->peer->node->rig;
    Wqe wqe = to_peer(qp, 100);

    cx_put(wqe.raw, CX_FIELD(0x04, 31, 8), 0x600a40);
    cqe = transfer(qp, wqe);
    CHECK_EQ(cx_get(cqe, CQE_LINK_FLAGS), 0x20);
    CHECK_EQ(cx_get(cqe, CQE_TAG), 0x600a);
    CHECK_EQ(cx_get(cqe, CQE_BYTE_COUNT), 100);
    CHECK(!memcmp(got, qp->node->memory, 100));

    cx_put(rig->driver->in, CX_BE32(0), 1 << 1);
    cx_put(rig->driver->in + 0x20, QPC_KEEP_VLAN, 1);
    CHECK_EQ(command(rig, OP_UPDATE_QP, 0, qp->peer->number), CX_OK);
    CHECK_EQ(cx_get(transfer(qp, wqe), CQE_BYTE_COUNT), 104);
    CHECK_EQ(cx_get(got, CX_BE32(12)), 0x8100600a);
}

TEST(raw, d49_the_fcs_can_be_kept)
{
    Qp *qp = raw_pair(""), *old = raw_new(ethernet_node("card=cx2", 0));

    qp->peer = raw_new(qp->peer->node);
    cx_put(qp->peer->context, QPC_KEEP_FCS, 1);
    qp_ready(qp->peer);
    describe_receive_qp(qp->peer->node->rig, qp->peer->number);
    CHECK_EQ(set_ethernet(qp->peer->node->rig, SELECT_RECEIVE_QP), CX_OK);
    CHECK_EQ(cx_get(transfer(qp, to_peer(qp, 100)), CQE_BYTE_COUNT), 104);
    CHECK(eth_fcs_ok(qp->peer->node->memory + INBOX, 104));

    cx_put(old->context, QPC_KEEP_FCS, 1);
    CHECK_REFUSED(old->node->rig, qp_init(old), CX_BAD_PARAM, "C15");
}

static void ask_for_checksums(Wqe *wqe)
{
    cx_put(wqe->raw, CTRL_IP_CHECKSUM, 1);
    cx_put(wqe->raw, CTRL_L4_CHECKSUM, 1);
}

TEST(raw, checksums_are_made_and_judged_without_the_padding)
{
    Qp *qp = raw_pair("");
    Wqe wqe = raw_wqe(qp, put_ip_frame(qp->node, mac_of(qp->peer->node),
                                       PROTOCOL_TCP, TCP_HEADERS + 1));
    const uint8_t *cqe = transfer(qp, wqe);

    CHECK(cx_get(cqe, CQE_TCP) && !cx_get(cqe, CQE_IP_OK));
    ask_for_checksums(&wqe);
    cqe = transfer(qp, wqe);
    CHECK(cx_get(cqe, CQE_IP_OK) && cx_get(cqe, CQE_L4_OK));
    CHECK_EQ(cx_get(cqe, CQE_CHECKSUM), 0xffff);
}

static Wqe lso_wqe(Qp *qp, uint32_t bytes)
{
    Wqe wqe = wqe_new(WQE_LSO);
    uint8_t *segment = wqe_add(&wqe, LSO_HEADER + TCP_HEADERS);

    put_ip_frame(qp->node, mac_of(qp->peer->node), PROTOCOL_TCP, TCP_HEADERS);
    cx_put(segment, LSO_MSS, 1000);
    cx_put(segment, LSO_HEADER_BYTES, TCP_HEADERS);
    memcpy(segment + LSO_HEADER, qp->node->memory, TCP_HEADERS);
    wqe_add_pointer(&wqe, qp->node, PAGE_BYTES, bytes);
    cx_put(wqe.raw, MLX_NO_ICRC, 1);
    cx_put(wqe.raw, CTRL_REREAD, 1);
    ask_for_checksums(&wqe);
    return wqe;
}

TEST(raw, lso_cuts_a_stream_into_good_segments)
{
    Qp *qp = raw_pair("");

    for (size_t i = 0; i < 3; i++) {
        post_receive(qp->peer, INBOX + i * PAGE_BYTES, 2048);
    }
    execute(qp, lso_wqe(qp, 2500), SYNDROME_NONE);
    for (size_t i = 0; i < 3; i++) {
        const uint8_t *cqe = expect_cqe(qp->peer->receive_cq, SYNDROME_NONE);
        const uint8_t *got = qp->peer->node->memory + INBOX + i * PAGE_BYTES;

        CHECK_EQ(cx_get(cqe, CQE_BYTE_COUNT), TCP_HEADERS + (i < 2 ? 1000 : 500));
        CHECK(cx_get(cqe, CQE_L4_OK));
        CHECK_EQ(cx_load_be(got + 38, 4), i * 1000);
    }
}

TEST(raw, malformed_wqes)
{
    static const struct {
        CxField cleared;
        const char *rule;
    } cases[] = {
        { MLX_NO_ICRC, "D48" }, { CTRL_L4_CHECKSUM, "D48" }, { CTRL_REREAD, "D7" },
    };
    Qp *qp = raw_pair("");

    for (size_t i = 0; i < CX_ARRAY_SIZE(cases); i++) {
        Wqe wqe = lso_wqe(qp, 100);

        cx_put(wqe.raw, cases[i].cleared, 0);
        execute(raw_ready(qp->node), wqe, SYNDROME_LOCAL_OPERATION);
        CHECK_VIOLATIONS(qp->node->rig, cases[i].rule);
    }
    execute(qp, to_peer(qp, 16), SYNDROME_LOCAL_OPERATION);
    CHECK_VIOLATIONS(qp->node->rig, "D48");
}

TEST(raw, a_physical_key_marks_a_kernels_qp)
{
    Node *node = ethernet_node("", CX_STEERING_A0);

    for (unsigned physical = 0; physical <= 1; physical++) {
        Qp *qp = raw_new(node);
        uint8_t *mpt = node->rig->driver->in;

        qp_drop_privilege(qp);
        qp_ready(qp);
        node->key = driver_describe_region(node->rig, FIRST_MPT + 1 + physical,
                                           node->memory, PAGE_BYTES);
        cx_put(mpt, MPT_FLAGS, cx_get(mpt, MPT_FLAGS) | physical * MPT_PHYSICAL);
        CHECK_EQ(command(node->rig, OP_SW2HW_MPT, 0, FIRST_MPT + 1 + physical),
                 CX_OK);
        execute(qp, raw_wqe(qp, 16), SYNDROME_LOCAL_OPERATION);
        CHECK_VIOLATIONS(node->rig, physical ? "D48" : "");
    }
}

TEST(raw, a_frame_is_dropped_without_a_receive_that_fits)
{
    Qp *qp = raw_pair("");
    Rig *rig = qp->peer->node->rig;

    execute(qp, to_peer(qp, 100), SYNDROME_NONE);
    CHECK_EQ(statistic(rig, CX_BE32(0xb9c)), 1);
    post_receive(qp->peer, INBOX, 99);
    execute(qp, to_peer(qp, 100), SYNDROME_NONE);
    CHECK_EQ(statistic(rig, CX_BE32(0xba0)), 1);
    execute(qp, to_peer(qp, 99), SYNDROME_NONE);
    CHECK_EQ(cx_get(expect_cqe(qp->peer->receive_cq, SYNDROME_NONE),
                    CQE_WQE_INDEX), 0);
}

TEST(raw, d48_only_the_control_segment_loops_a_frame_back)
{
    Qp *qp = raw_pair("")->peer;
    uint64_t mac = mac_of(qp->node);
    Wqe wqe = raw_wqe(qp, 100);

    CHECK(!reaches(qp, (EthHeader){ mac }, qp));
    cx_put(wqe.raw, MLX_MAC_HIGH, mac >> 32);
    cx_put(wqe.raw, MLX_MAC_LOW, mac);
    execute(qp, wqe, SYNDROME_NONE);
    expect_cqe(qp->receive_cq, SYNDROME_NONE);
    CHECK_EQ(rig_counter(qp->node->rig, "cable_packets"), 1);
}

TEST(raw, d15_blueflame_needs_two_bits_of_the_number_clear)
{
    Node *node = ethernet_node("", CX_STEERING_A0);
    uint64_t flame = node->rig->card->caps.uar_bytes + FIRST_UAR * PAGE_BYTES;

    for (uint32_t qpn = 0x100; qpn <= 0x140; qpn += 0x40) {
        Qp *qp = raw_new(node);
        Wqe wqe = raw_wqe(qp, 100);

        qp->number = qpn;
        qp_ready(qp);
        cx_put(wqe.raw, CTRL_BLUEFLAME_QPN, qpn);
        sq_write(qp, wqe);
        for (unsigned at = 0; at < WQE_CHUNK_BYTES; at += 8) {
            cx_card_write(node->rig->card, CX_UAR_BAR, flame + at, wqe.raw + at,
                          8);
        }
        expect_cqe(qp->send_cq, SYNDROME_NONE);
        CHECK_VIOLATIONS(node->rig, qpn & 0x40 ? "D15" : "");
    }
}

TEST(raw, d4_where_wqes_span_slots_every_slot_ahead_is_stamped)
{
    Qp *pair = raw_pair("");

    for (unsigned stamped = 0; stamped <= 1; stamped++) {
        Qp *qp = raw_new(pair->node);

        qp->peer = pair->peer;
        cx_put(qp->context, QPC_LOG_SQ_STRIDE, 2);
        qp_ready(qp);
        for (uint32_t slot = 0; stamped && slot < 64; slot++) {
            cx_put(sq_slot(qp, slot), CX_BE32(0), UINT32_MAX);
        }
        execute(qp, lso_wqe(qp, 100), SYNDROME_NONE);
        CHECK_VIOLATIONS(qp->node->rig, stamped ? "" : "D4");
    }
}

TEST(raw, w10_a_sender_has_no_ring_behind_its_record)
{
    Qp *qp = raw_new(ethernet_node("", CX_STEERING_A0));

    cx_put(qp->context, QPC_RQ_SHAPE, 0);
    cx_put(qp->context, QPC_RECORD, bus_address(qp->record) << 2);
    qp_ready(qp);
    execute(qp, raw_wqe(qp, 100), SYNDROME_NONE);
    CHECK_EQ(command(qp->node->rig, OP_2RST, 2, qp->number), CX_OK);
}

TEST(raw, a_stalled_queue_sends_nothing_until_it_fails)
{
    Qp *qp = raw_pair("");

    rig_fault(qp->node->rig, "send-stall");
    post_send(qp, to_peer(qp, 100));
    expect_no_cqe(qp->send_cq);
    CHECK_EQ(qp_modify(qp, OP_2ERR, 0), CX_OK);
    expect_cqe(qp->send_cq, SYNDROME_FLUSHED);
    CHECK(rig_refuses(driver_open(""), "send-stall", "no raw Ethernet QP"));
}
