/* SPDX-License-Identifier: GPL-2.0-or-later */
/* RoCE: its packets, paths, datagrams and QP1. */
#include <stdlib.h>

#include "ethernet.h"
#include "roce.h"

enum {
    GID_V1, GID_V2_IPV6, GID_V2_IPV4, GID_EMPTY,
    VLAN_INDEX = 2,
    VLAN = 10,
    ROCE_PORT = 4791,
};

static IbGid gid_of(const Node *node, unsigned index)
{
    if (index == GID_V2_IPV4) {
        return (IbGid){ { [10] = 0xff, 0xff, 192, 0, 2, node->lid } };
    }
    return (IbGid){ { 0xfe, 0x80, [15] = node->lid } };
}

static void set_addresses(Node *node)
{
    Rig *rig = node->rig;

    for (size_t i = GID_V1; i < GID_EMPTY; i++) {
        uint8_t *entry = rig->driver->in + 32 * i;

        memcpy(entry, gid_of(node, i).raw, IB_GID_BYTES);
        entry[0x1a] = i == GID_V2_IPV6;
        entry[0x1b] = i == GID_V1 ? 0 : 2;
    }
    CHECK_EQ(set_ethernet(rig, SELECT_TYPED_GIDS), CX_OK);
    cx_put(rig->driver->in, CX_BE32(4 * VLAN_INDEX), CX_BIT(31) | VLAN);
    CHECK_EQ(set_ethernet(rig, SELECT_VLANS), CX_OK);
}

static void set_mode(Rig *rig)
{
    cx_put(rig->driver->in, CX_BE64(0), UINT64_C(0x1020000000));
    CHECK_EQ(set_ethernet(rig, SELECT_GENERAL), CX_OK);
}

static void set_udp_port(Rig *rig)
{
    cx_put(rig->driver->in, CX_BE32(0), 1 << 3);
    cx_put(rig->driver->in, CX_BE16(0x16), ROCE_PORT);
    CHECK_EQ(command(rig, OP_CONFIG_DEV, 0, 0), CX_OK);
}

static void roce_pair(Node **a, Node **b)
{
    ethernet_pair(a, b, "card=cx3pro", CX_STEERING_A0);
    for (unsigned i = 0; i < 2; i++) {
        Node *node = i ? *a : *b;

        set_addresses(node);
        set_mode(node->rig);
        set_udp_port(node->rig);
    }
}

static Qp *roce_qp(Node *node, CxTransport transport, Node *far, unsigned gid)
{
    Qp *qp = qp_new(node, transport);
    uint8_t *path = qp->context + QPC_PRIMARY_PATH;

    cx_put(qp->context, QPC_ROCE_ENTROPY, 0xc123);
    cx_put(path, PATH_LINK_TYPE, LINK_TYPE_ETHERNET);
    cx_put(path, PATH_HAS_GRH, 1);
    if (transport != TRANSPORT_UD) {
        cx_put(qp->context, QPC_ROCE_MODE, gid == GID_V1 ? 0 : 2);
        cx_put(path, PATH_GID_INDEX, gid);
        cx_put(path, PATH_FORCE_PRIORITY, 1);
        cx_put(path, PATH_DMAC, mac_of(far));
        memcpy(path + PATH_DGID, gid_of(far, gid).raw, IB_GID_BYTES);
    }
    return qp;
}

static Qp *connected(Node *a, Node *b, CxTransport transport, unsigned gid)
{
    Qp *near = roce_qp(a, transport, b, gid);

    return qp_connect(near, roce_qp(b, transport, a, gid));
}

TEST(roce, every_version_carries_writes_and_reads_through_loss)
{
    Node *a, *b;

    roce_pair(&a, &b);
    rig_set(a->rig, "loss", "10");
    for (unsigned gid = GID_V1; gid < GID_EMPTY; gid++) {
        Qp *qp = connected(a, b, TRANSPORT_RC, gid);

        fill(a->memory, 20001, gid);
        execute(qp, wqe_for(qp, WQE_WRITE, 0, 20001), SYNDROME_NONE);
        CHECK(!memcmp(a->memory, b->memory, 20001));
        fill(b->memory, 20001, gid + 9);
        execute(qp, wqe_for(qp, WQE_READ, 0, 20001), SYNDROME_NONE);
        CHECK(!memcmp(a->memory, b->memory, 20001));
    }
    CHECK(rig_counter(a->rig, "lost_packets"));
    CHECK_EQ(rig_counter(b->rig, "bad_frames"),
             rig_counter(a->rig, "lost_packets"));
}

TEST(roce, a_packet_for_the_ports_own_mac_stays_inside)
{
    Node *a, *b;

    roce_pair(&a, &b);
    ping(connected(a, a, TRANSPORT_RC, GID_V2_IPV4));
    CHECK_EQ(rig_counter(a->rig, "cable_packets"), 0);
}

TEST(roce, bad_paths)
{
    static const struct {
        CxField field;
        uint32_t value;
        const char *rule;
    } cases[] = {
        { QPC_PRIMARY(PATH_LINK_TYPE), 0, "C60" },
        { QPC_PRIMARY(PATH_HAS_GRH), 0, "C60" },
        { QPC_PRIMARY(PATH_MAC_INDEX), 1, "C60" },
        { QPC_PRIMARY(PATH_GID_INDEX), GID_EMPTY, "C60" },
        { QPC_PRIMARY(PATH_VLAN_INDEX), 3, "C60" },
        { QPC_PRIMARY(PATH_FORCE_VLAN), 0, "C60" },
        { QPC_PRIMARY(PATH_FORCE_PRIORITY), 0, "C60" },
        { QPC_PRIMARY(PATH_SL), 3, "C60" },
        { QPC_PRIMARY(PATH_PORT_INDEX), 1, "C60" },
        { QPC_ROCE_MODE, 0, "D47" },
        { QPC_PRIMARY(PATH_GID_INDEX), GID_V1, "D47" },
    };
    Node *a, *b;
    Qp *qp;

    roce_pair(&a, &b);
    qp = roce_qp(a, TRANSPORT_RC, b, GID_V2_IPV4);
    cx_put(qp->context, QPC_PRIMARY(PATH_TAGGED), 1);
    cx_put(qp->context, QPC_PRIMARY(PATH_FORCE_VLAN), 1);
    cx_put(qp->context, QPC_PRIMARY(PATH_VLAN_INDEX), VLAN_INDEX);
    CHECK_EQ(qp_init(qp), CX_OK);
    for (size_t i = 0; i < CX_ARRAY_SIZE(cases); i++) {
        Qp spoiled = *qp;

        cx_put(spoiled.context, cases[i].field, cases[i].value);
        CHECK_REFUSED(a->rig, qp_modify(&spoiled, OP_INIT2RTR, 0), CX_BAD_PARAM,
                      cases[i].rule);
    }
    CHECK_REFUSED(a->rig, qp_modify(qp, OP_INIT2RTR, QP_MASK_ALTERNATE_PATH),
                  CX_BAD_PARAM, "C60");
    CHECK_EQ(qp_modify(qp, OP_INIT2RTR, 0), CX_OK);
    cx_put(qp->context, QPC_ROCE_ENTROPY, 0);
    CHECK_REFUSED(a->rig, qp_modify(qp, OP_RTR2RTS, 0), CX_BAD_PARAM, "D47");
}

static void send_one(Qp *qp)
{
    execute(qp, wqe_for(qp, WQE_WRITE, 0, 8), SYNDROME_NONE);
}

TEST(roce, c60_version_2_needs_its_udp_port_and_the_ports_mode)
{
    Node *node = ethernet_node("card=cx3pro", CX_STEERING_A0);
    Qp *qp;

    set_addresses(node);
    qp = connected(node, node, TRANSPORT_UC, GID_V2_IPV6);
    send_one(qp);
    CHECK_VIOLATIONS(node->rig, "C60");
    set_udp_port(node->rig);
    send_one(qp);
    CHECK_VIOLATIONS(node->rig, "C60");
    set_mode(node->rig);
    ping(qp);
}

TEST(roce, d46_a_gid_may_go_while_in_use_but_a_mac_may_not)
{
    Node *a, *b;
    Qp *qp;

    roce_pair(&a, &b);
    qp = connected(a, b, TRANSPORT_UC, GID_V1);
    CHECK_EQ(set_ethernet(a->rig, SELECT_TYPED_GIDS), CX_OK);
    send_one(qp);
    CHECK_EQ(rig_counter(a->rig, "sourceless_packets"), 1);
    CHECK_EQ(set_ethernet(a->rig, SELECT_MACS), CX_OK);
    send_one(qp);
    CHECK_VIOLATIONS(a->rig, "D46");
    CHECK_EQ(rig_counter(a->rig, "cable_packets"), 0);
}

static const uint8_t *send_datagram(Qp *qp, unsigned gid, bool tagged)
{
    Wqe wqe = wqe_for(qp, WQE_SEND, 0, 8);
    uint8_t *vector = wqe.raw + DATAGRAM_VECTOR;

    cx_put(vector, PATH_GID_INDEX, gid);
    memcpy(vector + PATH_DGID, gid_of(qp->peer->node, gid).raw, IB_GID_BYTES);
    cx_put(wqe.raw, DATAGRAM_MAC, mac_of(qp->peer->node));
    cx_put(wqe.raw, DATAGRAM_TAG, 5 << 13 | VLAN);
    cx_put(wqe.raw, DATAGRAM_TAGGED, tagged);
    post_receive(qp->peer, INBOX, 2048);
    execute(qp, wqe, SYNDROME_NONE);
    return expect_cqe(qp->peer->receive_cq, SYNDROME_NONE);
}

TEST(roce, a_datagram_brings_its_source_vlan_and_network_header)
{
    const uint8_t *cqe, *got;
    Node *a, *b;
    Qp *qp;

    roce_pair(&a, &b);
    qp = connected(a, b, TRANSPORT_UD, GID_V1);
    got = b->memory + INBOX;
    cqe = send_datagram(qp, GID_V1, false);
    CHECK(cx_get(cqe, CQE_HAS_GRH) && !cx_get(cqe, CQE_HAS_TAG));
    CHECK_EQ(cx_get64(cqe, CQE_SOURCE_MAC), mac_of(a));
    CHECK_EQ(got[6], IB_NEXT_BTH);

    cqe = send_datagram(qp, GID_V2_IPV4, true);
    CHECK(cx_get(cqe, CQE_HAS_TAG));
    CHECK_EQ(cx_get(cqe, CQE_TAG), 5 << 13 | VLAN);
    CHECK_EQ(cx_get(cqe, CQE_BYTE_COUNT), IB_GRH_BYTES + 8);
    CHECK_EQ(cx_inet_sum(0, got + 20, IPV4_BYTES), SUM_GOOD);
    CHECK_EQ(cx_get(got, CX_BE32(32)), 0xc0000200 + a->lid);
    CHECK_EQ(rig_counter(a->rig, "tolerated.W15"), 2);
}

static IbPacket mad_to(const Node *from, const Node *to, unsigned gid)
{
    return (IbPacket){
        .roce = { gid == GID_V1 ? 1 : 2, { mac_of(to), mac_of(from) },
                  gid == GID_V2_IPV4, 0xc000, ROCE_PORT },
        .grh = { .sgid = gid_of(from, gid), .dgid = gid_of(to, gid) },
        .bth = { .opcode = IB_SERVICE_UD + IB_OP_SEND_ONLY,
                 .pkey = IB_PKEY_DEFAULT, .dest_qp = 1 },
        .deth = { TEST_QKEY, 1 },
        .payload = from->memory + PAGE_BYTES,
        .payload_bytes = IB_MAD_BYTES,
    };
}

static Wqe mad_wqe(const Qp *qp, IbPacket packet)
{
    size_t bytes = roce_packet_build(&packet, qp->node->memory);
    Wqe wqe = wqe_new(WQE_SEND);

    cx_put(wqe.raw, MLX_MAC_HIGH, packet.roce.header.destination >> 32);
    cx_put(wqe.raw, MLX_MAC_LOW, packet.roce.header.destination);
    wqe_add_pointer(&wqe, qp->node, 0, bytes - IB_ICRC_BYTES);
    wqe_add_inline(&wqe, "ICRC", IB_ICRC_BYTES);
    return wqe;
}

static Qp *management_qp(Node *node, unsigned version)
{
    Qp *qp = version == 1 ? qp_new_special(node, 1) : qp_new(node, TRANSPORT_MLX);

    cx_put(qp->context, QPC_ROCE_MODE, version == 1 ? 0 : 2);
    cx_put(qp->context, QPC_PRIMARY(PATH_KEEP_SOURCE_MAC), 1);
    qp_ready(qp);
    return qp;
}

TEST(roce, qp1_receives_what_either_management_qp_sends)
{
    Node *a, *b;
    Qp *far;

    roce_pair(&a, &b);
    far = management_qp(b, 1);
    for (unsigned gid = GID_V1; gid < GID_EMPTY; gid++) {
        Qp *qp = management_qp(a, gid == GID_V1 ? 1 : 2);

        post_receive(far, INBOX, 2048);
        execute(qp, mad_wqe(qp, mad_to(a, b, gid)), SYNDROME_NONE);
        CHECK_EQ(cx_get(expect_cqe(far->receive_cq, SYNDROME_NONE),
                        CQE_BYTE_COUNT), IB_GRH_BYTES + IB_MAD_BYTES);
    }
}

static void expect_refusal(Qp *qp, Wqe wqe, const char *rule)
{
    execute(qp, wqe, SYNDROME_LOCAL_OPERATION);
    CHECK_VIOLATIONS(qp->node->rig, rule);
    CHECK_EQ(qp_modify(qp, OP_SQERR2RTS, 0), CX_OK);
}

TEST(roce, qp1s_header_agrees_with_its_control_segment_and_context)
{
    IbPacket packet;
    Node *a, *b;
    Wqe wqe;
    Qp *qp;

    roce_pair(&a, &b);
    qp = management_qp(a, 1);
    expect_refusal(qp, mad_wqe(qp, mad_to(a, b, GID_V2_IPV4)), "D47");
    expect_refusal(qp, mad_wqe(qp, mad_to(a, a, GID_V1)), "D46");
    packet = mad_to(a, b, GID_V1);
    wqe = mad_wqe(qp, packet);
    cx_put(wqe.raw, MLX_MAC_LOW, 0);
    expect_refusal(qp, wqe, "D46");
    packet.roce.header.tag_type = ETH_TYPE_VLAN;
    packet.roce.header.tag = 3 << 13 | VLAN;
    expect_refusal(qp, mad_wqe(qp, packet), "D46");

    qp = qp_new_special(b, 1);
    qp_ready(qp);
    expect_refusal(qp, mad_wqe(qp, mad_to(b, a, GID_V1)), "D46");
}

TEST(roce, a_bad_icrc_is_dropped_and_a_strangers_gid_is_the_hosts)
{
    IbPacket packet;
    Node *a, *b;
    Qp *qp, *host;
    size_t bytes;

    roce_pair(&a, &b);
    qp = raw_ready(a);
    host = raw_ready(b);
    describe_receive_qp(b->rig, host->number);
    CHECK_EQ(set_ethernet(b->rig, SELECT_RECEIVE_QP), CX_OK);
    packet = mad_to(a, b, GID_V2_IPV4);
    bytes = roce_packet_build(&packet, a->memory);
    a->memory[bytes - 5] ^= 1;
    CHECK(!carry(qp, bytes, host));
    CHECK_EQ(rig_counter(b->rig, "icrc_errors"), 1);
    packet.grh.dgid.raw[15]++;
    CHECK(carry(qp, roce_packet_build(&packet, a->memory), host));
}

/* Each is parsed from memory of just its size, for ASan to watch. */
TEST(roce, spoiled_frames_are_parsed_within_their_bounds)
{
    Node *node = ethernet_node("", CX_STEERING_A0);
    unsigned accepted = 0;

    for (unsigned round = 0; round < 20000; round++) {
        IbPacket packet = mad_to(node, node, round % GID_EMPTY);
        size_t bytes;
        uint8_t *exact;

        packet.payload_bytes = random_below(40);
        bytes = roce_packet_build(&packet, node->memory);
        randomize(node->memory + random_below(80), random_below(3));
        bytes = random_below(4) ? bytes : 1 + random_below(bytes);
        exact = memcpy(cx_alloc(bytes), node->memory, bytes);
        if (roce_packet_parse(&packet, exact, bytes) == IB_PARSE_OK) {
            CHECK(roce_packet_bytes(&packet) <= bytes);
            accepted += roce_icrc_ok(&packet, exact);
        }
        free(exact);
    }
    CHECK(accepted > 1000 && accepted < 15000);
}
