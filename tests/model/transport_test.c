/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Connected transports between two cards: data, errors, loss and migration. */
#include "verbs.h"

static Qp *new_pair(CxTransport transport, const char *seed)
{
    char properties[64];
    Node *nodes[2];
    Qp *qp;

    for (unsigned i = 0; i < 2; i++) {
        snprintf(properties, sizeof(properties), "serial=%u seed=%s", i + 1,
                 seed);
        nodes[i] = node_open(properties);
        fill(nodes[i]->memory, MEMORY_BYTES, i);
    }
    nodes_connect(nodes[0], nodes[1]);
    qp = qp_new(nodes[0], transport);
    qp->peer = qp_new(nodes[1], transport);
    return qp;
}

static Qp *connected(CxTransport transport)
{
    Qp *qp = new_pair(transport, "1");

    return qp_connect(qp, qp->peer);
}

static bool same(const Qp *qp, size_t offset, size_t bytes)
{
    return !memcmp(qp->node->memory + offset, qp->peer->node->memory + offset,
                   bytes);
}

static uint64_t *far_word(const Qp *qp)
{
    return (uint64_t *)(void *)qp->peer->node->memory;
}

TEST(transport, message_is_cut_at_the_mtu)
{
    static const uint32_t sizes[] = { 0, 1, 1023, 1024, 1025, 2048, 5000 };
    Qp *qp = connected(TRANSPORT_UC);
    size_t offset = 1;

    for (size_t i = 0; i < CX_ARRAY_SIZE(sizes); offset += 8192, i++) {
        uint64_t packets = rig_counter(qp->node->rig, "cable_packets");
        uint8_t beyond = qp->peer->node->memory[offset + sizes[i]];

        post_receive(qp->peer, offset, 8000);
        execute(qp, wqe_for(qp, WQE_SEND, offset, sizes[i]), SYNDROME_NONE);
        CHECK_EQ(cx_get(expect_cqe(qp->peer->receive_cq, SYNDROME_NONE),
                        CQE_BYTE_COUNT), sizes[i]);
        CHECK(same(qp, offset, sizes[i]));
        CHECK_EQ(qp->peer->node->memory[offset + sizes[i]], beyond);
        CHECK_EQ(rig_counter(qp->node->rig, "cable_packets") - packets,
                 cx_max(cx_div_round_up(sizes[i], TEST_MTU), 1));
    }
}

TEST(transport, transfers_larger_than_every_window)
{
    Qp *qp = connected(TRANSPORT_RC);

    post_send(qp, wqe_for(qp, WQE_READ, 0, MEMORY_BYTES / 2));
    post_send(qp, wqe_for(qp, WQE_WRITE, MEMORY_BYTES / 2, MEMORY_BYTES / 2));
    expect_cqe(qp->send_cq, SYNDROME_NONE);
    expect_cqe(qp->send_cq, SYNDROME_NONE);
    CHECK(same(qp, 0, MEMORY_BYTES));
    CHECK_EQ(rig_counter(qp->node->rig, "retransmissions"), 0);
}

enum { LOSSY_MESSAGES = 400, LOSSY_DEPTH = 16, LOSSY_SPACING = 8192 };

static const CxWqeOpcode lossy_opcodes[] = {
    WQE_SEND_IMMEDIATE, WQE_READ,      WQE_WRITE_IMMEDIATE,
    WQE_FETCH_ADD,      WQE_FETCH_ADD, WQE_READ, WQE_WRITE,
};

static CxWqeOpcode lossy_opcode(size_t i)
{
    return lossy_opcodes[i % CX_ARRAY_SIZE(lossy_opcodes)];
}

static uint32_t lossy_bytes(size_t i)
{
    return lossy_opcode(i) == WQE_FETCH_ADD ? 8 : 1 + i * 2654435761u % 8000;
}

static bool lossy_receives(size_t i)
{
    return lossy_opcode(i) == WQE_SEND_IMMEDIATE ||
           lossy_opcode(i) == WQE_WRITE_IMMEDIATE;
}

static void post_lossy(Qp *qp, size_t i)
{
    size_t offset = (i + 1) * LOSSY_SPACING;
    Wqe wqe = wqe_for(qp, lossy_opcode(i), offset, lossy_bytes(i));

    cx_put(wqe.raw, CTRL_IMMEDIATE, i);
    if (lossy_opcode(i) == WQE_FETCH_ADD) {
        cx_put(wqe.raw, REMOTE_ADDRESS, bus_address(far_word(qp)));
        cx_put(wqe.raw, ATOMIC_SWAP_ADD, 1);
    } else if (lossy_receives(i)) {
        post_receive(qp->peer, offset, LOSSY_SPACING);
    }
    post_send(qp, wqe);
}

static void check_lossy(Qp *qp, size_t i, uint64_t *adds)
{
    size_t offset = (i + 1) * LOSSY_SPACING;

    CHECK_EQ(cx_get(expect_cqe(qp->send_cq, SYNDROME_NONE), CQE_WQE_INDEX), i);
    if (lossy_opcode(i) == WQE_FETCH_ADD) {
        CHECK(!memcmp(qp->node->memory + offset, adds, sizeof(*adds)));
        ++*adds;
    } else {
        CHECK(same(qp, offset, lossy_bytes(i)));
    }
    if (lossy_receives(i)) {
        const uint8_t *cqe = expect_cqe(qp->peer->receive_cq, SYNDROME_NONE);

        CHECK_EQ(cx_get(cqe, CQE_IMMEDIATE), i);
        CHECK_EQ(cx_get(cqe, CQE_BYTE_COUNT), lossy_bytes(i));
    }
}

static void run_lossy(const char *seed, const char *percent)
{
    Qp *qp = new_pair(TRANSPORT_RC, seed);
    Rig *near = qp->node->rig, *far = qp->peer->node->rig;
    uint64_t adds = 0;

    qp_connect(qp, qp->peer);
    rig_set(near, "loss", percent);
    rig_set(far, "loss", percent);
    *far_word(qp) = 0;
    for (size_t i = 0; i < LOSSY_MESSAGES + LOSSY_DEPTH; i++) {
        if (i >= LOSSY_DEPTH) {
            check_lossy(qp, i - LOSSY_DEPTH, &adds);
        }
        if (i < LOSSY_MESSAGES) {
            post_lossy(qp, i);
        }
    }
    expect_no_cqe(qp->peer->receive_cq);
    CHECK_EQ(*far_word(qp), adds);
    CHECK(rig_counter(near, "retransmissions") > 0);
    CHECK(rig_counter(far, "duplicate_requests") > 0);
}

TEST(transport, rc_does_everything_once_and_in_order_under_loss)
{
    run_lossy("1", "1");
    run_lossy("2", "5");
    run_lossy("3", "10");
}

TEST(transport, uc_loses_whole_messages)
{
    Qp *qp = connected(TRANSPORT_UC);
    const uint8_t *cqe;
    unsigned arrived = 0;

    rig_set(qp->node->rig, "loss", "10");
    for (size_t i = 0; i < 60; i++) {
        Wqe wqe = wqe_for(qp, WQE_SEND_IMMEDIATE, i * 8192, 5000);

        cx_put(wqe.raw, CTRL_IMMEDIATE, i);
        post_receive(qp->peer, i * 8192, 8192);
        execute(qp, wqe, SYNDROME_NONE);
    }
    pass_time(CX_MS);
    for (; (cqe = cq_poll(qp->peer->receive_cq)); arrived++) {
        CHECK_EQ(cx_get(cqe, CQE_BYTE_COUNT), 5000);
        CHECK(!memcmp(qp->peer->node->memory + (size_t)arrived * 8192,
                      qp->node->memory + cx_get64(cqe, CQE_IMMEDIATE) * 8192,
                      5000));
    }
    CHECK(arrived > 10 && arrived < 60);
}

TEST(transport, retries_run_out_at_a_real_cards_pace)
{
    Qp *qp = new_pair(TRANSPORT_RC, "1");

    cx_put(qp->context, QPC_RETRIES, 2);
    qp_connect(qp, qp->peer);
    CHECK_EQ(qp_modify(qp->peer, OP_2ERR, 0), CX_OK);
    post_send(qp, wqe_for(qp, WQE_WRITE, 0, 8));
    post_send(qp, wqe_new(WQE_NOP));
    pass_time(1600 * CX_MS);
    CHECK(!cq_poll(qp->send_cq));
    expect_cqe(qp->send_cq, SYNDROME_RETRIES);
    expect_cqe(qp->send_cq, SYNDROME_FLUSHED);
    CHECK_EQ(rig_counter(qp->node->rig, "ack_timeouts"), 3);
}

TEST(transport, receiver_not_ready)
{
    Qp *qp = new_pair(TRANSPORT_RC, "1");
    Rig *far = qp->peer->node->rig;

    cx_put(qp->context, QPC_RNR_RETRIES, 3);
    qp_connect(qp, qp->peer);
    post_send(qp, wqe_for(qp, WQE_WRITE_IMMEDIATE, 0, 3000));
    pass_time(CX_MS); /* one wait of 0.64 ms, and part of the next */
    CHECK_EQ(rig_counter(far, "rnr_naks"), 2);
    post_receive(qp->peer, 0, 8);
    expect_cqe(qp->send_cq, SYNDROME_NONE);
    CHECK(same(qp, 0, 3000));

    execute(qp, wqe_for(qp, WQE_SEND, 0, 3000), SYNDROME_RNR_RETRIES);
    CHECK_EQ(rig_counter(far, "rnr_naks"), 2 + 4);
}

TEST(transport, rejection_waits_behind_an_earlier_read)
{
    Qp *qp = connected(TRANSPORT_RC);
    Wqe bad = wqe_for(qp, WQE_WRITE, 0, 8);

    cx_put(bad.raw, REMOTE_KEY, qp->peer->node->key + 1);
    post_send(qp, wqe_for(qp, WQE_READ, 0, 300000));
    post_send(qp, bad);
    expect_cqe(qp->send_cq, SYNDROME_NONE);
    expect_cqe(qp->send_cq, SYNDROME_REMOTE_ACCESS);
    expect_event(qp->peer->node, CX_EVENT_ACCESS_VIOLATION, qp->peer->number);
    CHECK_EQ(qp_query(qp->peer, QPC_STATE), QP_ERROR);
}

TEST(transport, local_error_waits_for_earlier_work)
{
    Qp *qp = connected(TRANSPORT_RC);

    post_send(qp, wqe_for(qp, WQE_READ, 0, 300000));
    post_send(qp, wqe_for(qp, WQE_SEND, MEMORY_BYTES - 1, 2));
    expect_cqe(qp->send_cq, SYNDROME_NONE);
    expect_cqe(qp->send_cq, SYNDROME_LOCAL_PROTECTION);
}

static void post_reads(Qp *qp, unsigned count)
{
    while (count--) {
        post_send(qp, wqe_for(qp, WQE_READ, 0, 50000));
    }
}

TEST(transport, reads_keep_to_the_depths)
{
    Qp *qp = connected(TRANSPORT_RC);

    post_reads(qp, 20);
    for (unsigned i = 0; i < 20; i++) {
        expect_cqe(qp->send_cq, SYNDROME_NONE);
    }

    qp = new_pair(TRANSPORT_RC, "1");
    cx_put(qp->peer->context, QPC_LOG_RESPONDER_DEPTH, 0);
    post_reads(qp_connect(qp, qp->peer), 2);
    expect_cqe(qp->send_cq, SYNDROME_NONE);
    expect_cqe(qp->send_cq, SYNDROME_REMOTE_REQUEST);
    expect_event(qp->peer->node, CX_EVENT_INVALID_REQUEST, qp->peer->number);
}

/* Reads a word, and writes it back to the next: was that the word read? */
static bool write_sees_read(bool fence)
{
    Qp *qp = connected(TRANSPORT_RC);
    Wqe write = wqe_for(qp, WQE_WRITE, 0, 8);

    cx_put(write.raw, REMOTE_ADDRESS, bus_address(far_word(qp) + 1));
    cx_put(write.raw, CTRL_FENCE, fence);
    post_send(qp, wqe_for(qp, WQE_READ, 0, 8));
    post_send(qp, write);
    expect_cqe(qp->send_cq, SYNDROME_NONE);
    expect_cqe(qp->send_cq, SYNDROME_NONE);
    return far_word(qp)[0] == far_word(qp)[1];
}

TEST(transport, only_a_fence_waits_for_reads)
{
    CHECK(write_sees_read(true));
    CHECK(!write_sees_read(false));
}

static uint64_t apply(Qp *qp, CxWqeOpcode opcode, uint64_t target,
                      const uint64_t operands[4])
{
    Wqe wqe = wqe_for(qp, opcode, 0, 8);

    for (size_t i = 0; i < (opcode == WQE_MASKED_COMPARE_SWAP ? 4 : 2); i++) {
        cx_put(wqe.raw + 8 * i, ATOMIC_SWAP_ADD, operands[i]);
    }
    *far_word(qp) = target;
    CHECK_EQ(cx_get(execute(qp, wqe, SYNDROME_NONE), CQE_OPCODE), opcode);
    CHECK(!memcmp(qp->node->memory, &target, sizeof(target)));
    return *far_word(qp);
}

#define APPLY(qp, opcode, target, ...)                                         \
    apply(qp, opcode, target, (const uint64_t[4]){ __VA_ARGS__ })

TEST(transport, atomics)
{
    Qp *qp = connected(TRANSPORT_RC);

    CHECK_EQ(APPLY(qp, WQE_FETCH_ADD, 0xff, 2), 0x101);
    CHECK_EQ(APPLY(qp, WQE_COMPARE_SWAP, 5, 9, 5), 9);
    CHECK_EQ(APPLY(qp, WQE_COMPARE_SWAP, 6, 9, 5), 6);
    CHECK_EQ(APPLY(qp, WQE_MASKED_FETCH_ADD, 0x01ff, 0x0102, 0x8080), 0x0201);
    CHECK_EQ(APPLY(qp, WQE_MASKED_COMPARE_SWAP, 0x1234, 0xabcd, 0xff04, 0xff00,
                   0x000f), 0xab34);
    CHECK_EQ(APPLY(qp, WQE_MASKED_COMPARE_SWAP, 0x1235, 0xabcd, 0xff04, 0xff00,
                   0x000f), 0x1235);
    execute(qp, wqe_for(qp, WQE_FETCH_ADD, 4, 8), SYNDROME_REMOTE_REQUEST);
    qp = connected(TRANSPORT_RC);
    execute(qp, wqe_for(qp, WQE_FETCH_ADD, 0, 4), SYNDROME_LOCAL_LENGTH);
}

TEST(transport, send_invalidates_a_key)
{
    Qp *qp = connected(TRANSPORT_RC);
    Wqe wqe = wqe_for(qp, WQE_SEND_INVALIDATE, 0, 8);
    const uint8_t *cqe;

    cx_put(wqe.raw, CTRL_IMMEDIATE, qp->peer->node->key);
    post_receive(qp->peer, 0, 8);
    execute(qp, wqe, SYNDROME_NONE);
    cqe = expect_cqe(qp->peer->receive_cq, SYNDROME_NONE);
    CHECK_EQ(cx_get(cqe, CQE_OPCODE), CQE_OP_SEND_INVALIDATE);
    CHECK_EQ(cx_get(cqe, CQE_IMMEDIATE), qp->peer->node->key);
    execute(qp, wqe_for(qp, WQE_READ, 0, 8), SYNDROME_REMOTE_ACCESS);
}

TEST(transport, receive_list_is_terminated)
{
    Qp *qp = connected(TRANSPORT_RC);

    memset(post_receive(qp->peer, 0, 8) + WQE_UNIT_BYTES, 0, WQE_UNIT_BYTES);
    execute(qp, wqe_for(qp, WQE_SEND, 0, 8), SYNDROME_REMOTE_OPERATION);
    expect_cqe(qp->peer->receive_cq, SYNDROME_LOCAL_PROTECTION);
    CHECK_VIOLATIONS(qp->peer->node->rig, "D17");
}

TEST(transport, receive_record_stays_within_the_ring)
{
    Qp *qp = connected(TRANSPORT_RC);

    qp->peer->received = 64;
    post_receive(qp->peer, 0, 8);
    execute(qp, wqe_for(qp, WQE_SEND, 0, 8), SYNDROME_RETRIES);
    CHECK_VIOLATIONS(qp->peer->node->rig, "D16");
    expect_event(qp->peer->node, CX_EVENT_QP_CATASTROPHIC, qp->peer->number);
}

TEST(transport, short_message_is_received_inline)
{
    Qp *qp = new_pair(TRANSPORT_RC, "1"), *far = qp->peer;

    cx_put(far->context, QPC_INLINE_RECEIVE, 1);
    qp_connect(qp, far);
    for (uint32_t bytes = 32; bytes <= 33; bytes++) {
        const uint8_t *slot = post_receive(far, 0, 100);
        bool inlined = bytes == 32;

        execute(qp, wqe_for(qp, WQE_SEND, 0, bytes), SYNDROME_NONE);
        CHECK_EQ(cx_get(expect_cqe(far->receive_cq, SYNDROME_NONE),
                        CQE_IS_INLINE), inlined);
        CHECK_EQ(!memcmp(slot, qp->node->memory, bytes), inlined);
        CHECK_EQ(same(qp, 0, bytes), !inlined);
    }
}

static void load_alternate(Qp *qp, uint16_t dlid)
{
    cx_put(qp->context, QPC_ALTERNATE(PATH_SCHEDULE), 0xc3);
    cx_put(qp->context, QPC_ALTERNATE(PATH_DLID), dlid);
    cx_put(qp->context, QPC_ALTERNATE(PATH_ACK_TIMEOUT), 14);
    cx_put(qp->context, QPC_MIGRATION, MIGRATION_REARM);
    CHECK_EQ(qp_modify(qp, OP_RTS2RTS,
                       QP_MASK_ALTERNATE_PATH | QP_MASK_MIGRATION), CX_OK);
}

static Qp *armed_pair(unsigned lid_error)
{
    Qp *qp = connected(TRANSPORT_RC);

    load_alternate(qp, qp->peer->node->lid + 1);
    load_alternate(qp->peer, qp->node->lid + 1 + lid_error);
    ping(qp);
    CHECK_EQ(qp_query(qp, QPC_MIGRATION), MIGRATION_ARMED);
    CHECK_EQ(qp_query(qp->peer, QPC_MIGRATION), MIGRATION_ARMED);
    return qp;
}

TEST(transport, dead_path_migrates_both_ends)
{
    Qp *qp = armed_pair(0);

    rig_set(qp->node->rig, "loss", "100");
    post_send(qp, wqe_for(qp, WQE_WRITE, 0, 5000));
    while (qp_query(qp, QPC_MIGRATION) != MIGRATION_MIGRATED) {
        pass_time(100 * CX_MS);
    }
    rig_set(qp->node->rig, "loss", "0");
    expect_cqe(qp->send_cq, SYNDROME_NONE);
    CHECK(same(qp, 0, 5000));
    expect_event(qp->node, CX_EVENT_PATH_MIGRATED, qp->number);
    expect_event(qp->peer->node, CX_EVENT_PATH_MIGRATED, qp->peer->number);
    CHECK_EQ(qp_query(qp->peer, QPC_PRIMARY(PATH_PORT_INDEX)), 1);
    ping(qp->peer);
}

TEST(transport, migration_from_a_stranger_is_refused_once)
{
    Qp *qp = armed_pair(40);

    cx_put(qp->context, QPC_MIGRATION, MIGRATION_MIGRATED);
    CHECK_EQ(qp_modify(qp, OP_RTS2RTS, QP_MASK_MIGRATION), CX_OK);
    execute(qp, wqe_for(qp, WQE_WRITE, 0, 5000), SYNDROME_RETRIES);
    expect_event(qp->peer->node, CX_EVENT_MIGRATION_FAILED, qp->peer->number);
    expect_no_event(qp->peer->node);
}
