/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The send queue: its ring, its doorbells, and the shape of its WQEs. */
#include "verbs.h"

enum {
    BLUEFLAME = CX_UAR_BAR_BYTES / 2 + FIRST_UAR * PAGE_BYTES,
    HALF_BYTES = 256,
    SLOTS = 64,
    HEADROOM = 17,
};

static Qp *ready_qp(void)
{
    Qp *qp = qp_new(node_open(""), TRANSPORT_RC);

    qp_ready(qp);
    return qp;
}

/* A NOP that reaches into its slot's second chunk. */
static Wqe long_nop(void)
{
    Wqe wqe = wqe_new(WQE_NOP);

    wqe_add(&wqe, WQE_CHUNK_BYTES);
    return wqe;
}

TEST(sq, ring_starts_invalid)
{
    Qp *qp = ready_qp();

    memset(qp->sq, 0, PAGE_BYTES);
    post_send(qp, wqe_new(WQE_NOP));
    CHECK_VIOLATIONS(qp->node->rig, "D1");

    qp = ready_qp();
    memcpy(sq_slot(qp, SLOTS - 1), wqe_new(WQE_NOP).raw, CTRL_BYTES);
    post_send(qp, wqe_new(WQE_NOP));
    CHECK_VIOLATIONS(qp->node->rig, "D1");
}

TEST(sq, valid_wqe_does_not_change)
{
    Qp *qp = ready_qp();

    post_send(qp, wqe_new(WQE_NOP));
    cx_put(qp->sq, CTRL_IMMEDIATE, 1);
    expect_cqe(qp->send_cq, SYNDROME_NONE);
    CHECK_VIOLATIONS(qp->node->rig, "D2");
}

TEST(sq, only_a_busy_queue_starts_unrung)
{
    Node *node = node_open("");
    Qp *qp = qp_pair(node, node, TRANSPORT_RC);

    ping(qp);
    for (unsigned i = 0; i < 20; i++) {
        post_send(qp, wqe_for(qp, WQE_WRITE, 0, 8));
        sq_write(qp, wqe_new(WQE_NOP));
        sq_stamp(qp);
        expect_cqe(qp->send_cq, SYNDROME_NONE);
        sq_ring(qp);
        expect_cqe(qp->send_cq, SYNDROME_NONE);
    }
    CHECK(rig_counter(node->rig, "unrung_wqes") > 0);
    sq_write(qp, wqe_new(WQE_NOP));
    ping(qp->peer);
    expect_no_cqe(qp->send_cq);
}

TEST(sq, headroom_is_freed_only_by_a_completion)
{
    Qp *qp = ready_qp();
    Wqe quiet = wqe_new(WQE_NOP);

    cx_put(quiet.raw, CTRL_SIGNAL, 0);
    for (unsigned i = 0; i < SLOTS - HEADROOM; i++) {
        post_send(qp, quiet);
    }
    expect_no_cqe(qp->send_cq);
    CHECK_VIOLATIONS(qp->node->rig, "");
    post_send(qp, quiet);
    CHECK_VIOLATIONS(qp->node->rig, "D3");
}

TEST(sq, headroom_is_stamped_again)
{
    Qp *qp = ready_qp();

    for (unsigned i = 0; i <= SLOTS - HEADROOM + 1; i++) {
        CHECK_VIOLATIONS(qp->node->rig, "");
        sq_write(qp, long_nop());
        sq_ring(qp);
        expect_cqe(qp->send_cq, SYNDROME_NONE);
    }
    CHECK_VIOLATIONS(qp->node->rig, "D4");
}

static Qp *qp_of_largest_stride(void)
{
    Qp *qp = qp_new(node_open(""), TRANSPORT_RC);

    cx_put(qp->context, QPC_LOG_SQ_STRIDE, 6);
    qp_ready(qp);
    return qp;
}

TEST(sq, largest_stride_is_stamped_too)
{
    Qp *qp = qp_of_largest_stride();

    cx_put(sq_slot(qp, 1), CX_BE32(15 * WQE_CHUNK_BYTES), 0);
    execute(qp, wqe_new(WQE_NOP), SYNDROME_NONE);
    CHECK_VIOLATIONS(qp->node->rig, "D4");
}

TEST(sq, overflowed_size_excuses_only_chunks_never_used)
{
    Qp *qp = qp_of_largest_stride();

    memset(qp->sq, 0, (size_t)SLOTS * WQE_MAX_SEND_BYTES);
    for (unsigned i = 0; i < SLOTS; i++) {
        cx_put(sq_slot(qp, i), CTRL_OWNER, 1);
        cx_put(sq_slot(qp, i), CX_BYTE(0x07), WQE_MAX_SEND_BYTES / 16);
    }
    while (qp->sent < SLOTS - 1) {
        CHECK_VIOLATIONS(qp->node->rig, "");
        sq_write(qp, long_nop());
        sq_ring(qp);
        expect_cqe(qp->send_cq, SYNDROME_NONE);
    }
    CHECK_VIOLATIONS(qp->node->rig, "D4");
    CHECK_EQ(rig_counter(qp->node->rig, "tolerated.W1"), SLOTS - 2);
}

/*
 * Posts a WQE of two chunks on a busy queue, whose card looks ahead when only
 * the bytes from @first to @end of the second are stored.
 */
static void post_in_two_steps(bool reread, unsigned first, unsigned end,
                              const char *violations)
{
    Node *node = node_open("");
    Qp *qp = qp_pair(node, node, TRANSPORT_RC);
    Wqe wqe = wqe_for(qp, WQE_WRITE, 0, 8);

    for (unsigned i = 0; i < 3; i++) {
        wqe_add_pointer(&wqe, node, 0, 8);
    }
    cx_put(wqe.raw, CTRL_REREAD, reread);
    post_send(qp, wqe_for(qp, WQE_WRITE, 0, 8));
    memcpy(sq_slot(qp, 1) + WQE_CHUNK_BYTES + first,
           wqe.raw + WQE_CHUNK_BYTES + first, end - first);
    expect_cqe(qp->send_cq, SYNDROME_NONE);
    execute(qp, wqe, SYNDROME_NONE);
    execute(qp, wqe, SYNDROME_NONE);
    CHECK_VIOLATIONS(node->rig, violations);
}

TEST(sq, first_word_of_a_chunk_is_stored_last)
{
    post_in_two_steps(false, 4, 32, "");   /* all but the stamp */
    post_in_two_steps(false, 0, 32, "");   /* all of it */
    post_in_two_steps(false, 0, 4, "D5");  /* a count before its key */
    post_in_two_steps(false, 0, 16, "D5"); /* segments from first to last */
    post_in_two_steps(true, 0, 4, "");
}

TEST(sq, counter_wraps_at_16_bits)
{
    Qp *qp = ready_qp();

    for (unsigned i = 0; i < 66000; i++) {
        execute(qp, long_nop(), SYNDROME_NONE);
    }
}

TEST(sq, wqe_may_span_slots_and_the_rings_end)
{
    Node *node = node_open("");
    Qp *qp = qp_new(node, TRANSPORT_RC), *far = qp_new(node, TRANSPORT_RC);
    Wqe wqe = wqe_new(WQE_SEND);

    cx_put(qp->context, QPC_LOG_SQ_STRIDE, 2);
    qp_connect(qp, far);
    while (qp->sent < SLOTS - 1) {
        execute(qp, wqe_new(WQE_NOP), SYNDROME_NONE);
    }
    fill(node->memory, 60, 1);
    for (size_t i = 0; i < 6; i++) {
        wqe_add_pointer(&wqe, node, 10 * i, 10);
    }
    memcpy(sq_slot(qp, SLOTS - 1), wqe.raw, WQE_CHUNK_BYTES);
    memcpy(sq_slot(qp, 0), wqe.raw + WQE_CHUNK_BYTES, WQE_CHUNK_BYTES);
    post_receive(far, PAGE_BYTES, 60);
    sq_ring(qp);
    expect_cqe(qp->send_cq, SYNDROME_NONE);
    CHECK(!memcmp(node->memory, node->memory + PAGE_BYTES, 60));
    CHECK_EQ(rig_counter(node->rig, "tolerated.W5"), 1);
}

TEST(sq, larger_stride_comes_first)
{
    Node *node = node_open("");
    Qp *near = qp_new(node, TRANSPORT_RC), *far = qp_new(node, TRANSPORT_RC);

    cx_put(near->context, QPC_LOG_RQ_STRIDE, 4);
    cx_put(far->context, QPC_LOG_RQ_STRIDE, 3);
    ping(qp_connect(near, far));
    ping(far);
}

TEST(sq, doorbell_belongs_to_one_uar)
{
    Qp *qp = ready_qp();
    Rig *rig = qp->node->rig;

    sq_write(qp, wqe_new(WQE_NOP));
    rig_write(rig, CX_UAR_BAR, (FIRST_UAR + 1) * PAGE_BYTES + UAR_SEND,
              qp->number << 8, 4);
    CHECK_VIOLATIONS(rig, "D11");
    rig_write(rig, CX_UAR_BAR, FIRST_UAR * PAGE_BYTES + 0x18, 0, 4);
    CHECK_VIOLATIONS(rig, "C1");
    rig_write(rig, CX_UAR_BAR, FIRST_UAR * PAGE_BYTES + UAR_SEND, 0, 2);
    rig_write(rig, CX_UAR_BAR, BLUEFLAME, 0, 1);
    CHECK_VIOLATIONS(rig, "C1 D14");
    expect_no_cqe(qp->send_cq);
    rig_write(rig, CX_UAR_BAR, FIRST_UAR * PAGE_BYTES + 0x10, qp->number << 8,
              8);
    expect_cqe(qp->send_cq, SYNDROME_NONE);
}

/* A WQE as BlueFlame carries it, not yet in the ring. */
static Wqe flame_wqe(const Qp *qp)
{
    Wqe wqe = long_nop();

    cx_put(wqe.raw, CTRL_BLUEFLAME_INDEX, qp->sent);
    cx_put(wqe.raw, CTRL_BLUEFLAME_QPN, qp->number);
    return wqe;
}

static void store(Qp *qp, unsigned offset, const Wqe *wqe, unsigned from,
                  unsigned to)
{
    for (unsigned at = from; at < to; at += 8) {
        cx_card_write(qp->node->rig->card, CX_UAR_BAR, BLUEFLAME + offset + at,
                      wqe->raw + at, 8);
    }
}

static void flame(Qp *qp, unsigned offset)
{
    Wqe wqe = flame_wqe(qp);

    sq_write(qp, wqe);
    store(qp, offset, &wqe, 0, 128);
}

TEST(sq, blueflame_rings_for_earlier_wqes_too)
{
    Qp *qp = ready_qp();

    flame(qp, 0);
    sq_write(qp, wqe_new(WQE_NOP));
    flame(qp, HALF_BYTES);
    for (unsigned i = 0; i < 3; i++) {
        CHECK_EQ(cx_get(expect_cqe(qp->send_cq, SYNDROME_NONE), CQE_WQE_INDEX),
                 i);
    }
    expect_no_cqe(qp->send_cq);
    CHECK_EQ(rig_counter(qp->node->rig, "tolerated.W4"), 1);
}

TEST(sq, blueflame_names_its_uar_and_its_place)
{
    Qp *qp = ready_qp();
    Wqe wqe = flame_wqe(qp);

    sq_write(qp, wqe);
    store(qp, PAGE_BYTES, &wqe, 0, 128);
    CHECK_VIOLATIONS(qp->node->rig, "D12");
    cx_put(wqe.raw, CTRL_BLUEFLAME_INDEX, 1);
    store(qp, 0, &wqe, 0, 128);
    CHECK_VIOLATIONS(qp->node->rig, "D12");
}

TEST(sq, blueflame_copies_what_is_in_the_ring)
{
    Qp *qp = ready_qp();
    Wqe wqe = flame_wqe(qp);

    store(qp, 0, &wqe, 0, 128);
    CHECK_VIOLATIONS(qp->node->rig, "D13");
    sq_write(qp, wqe);
    wqe.raw[79] ^= 1;
    store(qp, HALF_BYTES, &wqe, 0, 128);
    CHECK_VIOLATIONS(qp->node->rig, "D13");
}

TEST(sq, blueflame_halves_take_turns_and_whole_blocks)
{
    Qp *qp = ready_qp();
    Rig *rig = qp->node->rig;
    Wqe wqe;

    flame(qp, 0);
    flame(qp, 0);
    CHECK_VIOLATIONS(rig, "D14");

    wqe = flame_wqe(qp);
    store(qp, HALF_BYTES, &wqe, 0, 80); /* without its padding */
    flame(qp, 0);
    CHECK_VIOLATIONS(rig, "D14");

    store(qp, 0, &wqe, 128, 136); /* past its end */
    CHECK_VIOLATIONS(rig, "D14");

    store(qp, HALF_BYTES, &wqe, 0, 8);
    store(qp, HALF_BYTES, &wqe, 16, 24);
    CHECK_VIOLATIONS(rig, "D14");

    cx_put(wqe.raw, CTRL_UNITS, 17);
    store(qp, 0, &wqe, 0, 64);
    CHECK_VIOLATIONS(rig, "D14");
}

/* A driver that builds such a WQE breaks @rule.  An application only fails. */
static void expect_malformed(Node *node, Wqe wqe, const char *rule)
{
    Qp *kernel = qp_new(node, TRANSPORT_RC), *user = qp_new(node, TRANSPORT_RC);

    qp_drop_privilege(user);
    qp_connect(kernel, user);
    execute(user, wqe, SYNDROME_LOCAL_OPERATION);
    CHECK_VIOLATIONS(node->rig, "");
    execute(kernel, wqe, SYNDROME_LOCAL_OPERATION);
    CHECK_VIOLATIONS(node->rig, rule);
    CHECK_EQ(qp_query(kernel, QPC_STATE), QP_ERROR);
}

TEST(sq, size_agrees_with_the_segments)
{
    Node *node = node_open("");
    Wqe wqe = wqe_new(WQE_SEND);

    expect_malformed(node, wqe_new(WQE_WRITE), "D9");
    wqe_add_inline(&wqe, node->memory, 20);
    cx_put(wqe.raw, CTRL_UNITS, 2);
    expect_malformed(node, wqe, "D9");
    cx_put(wqe.raw, CTRL_UNITS, 0);
    cx_put(wqe.raw, CTRL_FENCE, 1);
    expect_malformed(node, wqe, "D9");
    CHECK_EQ(rig_counter(node->rig, "tolerated.W17"), 2);
}

TEST(sq, inline_data_stays_in_its_chunk)
{
    Node *node = node_open("");
    Qp *qp = qp_pair(node, node, TRANSPORT_RC);
    Wqe wqe = wqe_new(WQE_SEND);

    fill(node->memory, 45, 1);
    wqe_add_inline(&wqe, node->memory, 45);
    expect_malformed(node, wqe, "D6");
    cx_put(wqe.raw, CTRL_REREAD, 1);
    post_receive(qp->peer, PAGE_BYTES, 45);
    execute(qp, wqe, SYNDROME_NONE);
    CHECK(!memcmp(node->memory, node->memory + PAGE_BYTES, 45));
}

TEST(sq, signalling_takes_both_bits)
{
    Wqe wqe = wqe_new(WQE_NOP);

    cx_put(wqe.raw, CTRL_SIGNAL, 2);
    expect_malformed(node_open(""), wqe, "D25");
}

TEST(sq, key_changes_are_strongly_ordered)
{
    Node *node = node_open("");
    Qp *qp = qp_pair(node, node, TRANSPORT_RC);
    Wqe wqe = wqe_new(WQE_INVALIDATE);

    wqe_add(&wqe, 32);
    cx_put(wqe.raw, INVALIDATE_KEY, node->key);
    expect_malformed(node, wqe, "D41");

    cx_put(wqe.raw, CTRL_STRONG_ORDER, 1);
    post_send(qp, wqe_for(qp, WQE_READ, 0, 100000));
    post_send(qp, wqe);
    expect_cqe(qp->send_cq, SYNDROME_NONE);
    expect_cqe(qp->send_cq, SYNDROME_NONE);
    execute(qp, wqe_for(qp, WQE_SEND, 0, 8), SYNDROME_LOCAL_PROTECTION);
}

TEST(sq, fast_registration_needs_the_qps_bit)
{
    Qp *qp = qp_new(node_open(""), TRANSPORT_RC);
    Wqe wqe = wqe_new(WQE_FAST_REGISTER);

    wqe_add(&wqe, CX_FAST_REGISTER_SEGMENT_BYTES);
    cx_put(wqe.raw, CTRL_STRONG_ORDER, 1);
    cx_put(qp->context, QPC_FAST_REGISTER, 0);
    qp_ready(qp);
    execute(qp, wqe, SYNDROME_LOCAL_OPERATION);
    CHECK_VIOLATIONS(qp->node->rig, "D39");
}

TEST(sq, byte_count_zero_is_not_empty)
{
    Node *node = node_open("");
    Qp *qp = qp_pair(node, node, TRANSPORT_RC);
    Wqe empty = wqe_for(qp, WQE_WRITE, 0, 0), huge = empty;

    wqe_add_inline(&empty, "", 0);
    execute(qp, empty, SYNDROME_NONE);
    wqe_add_pointer(&huge, node, 0, 0);
    execute(qp, huge, SYNDROME_LOCAL_LENGTH);
}

TEST(sq, read_gathers_at_most_30_entries)
{
    Node *node = node_open("");
    Qp *qp = qp_new(node, TRANSPORT_RC);
    Wqe wqe;

    cx_put(qp->context, QPC_LOG_SQ_STRIDE, 6);
    wqe = wqe_for(qp_connect(qp, qp_new(node, TRANSPORT_RC)), WQE_READ, 0, 0);
    for (size_t i = 0; i < 30; i++) {
        wqe_add_pointer(&wqe, node, PAGE_BYTES + i, 1);
    }
    CHECK_EQ(cx_get(execute(qp, wqe, SYNDROME_NONE), CQE_BYTE_COUNT), 30);
    wqe_add_pointer(&wqe, node, 0, 1);
    execute(qp, wqe, SYNDROME_LOCAL_OPERATION);
}
