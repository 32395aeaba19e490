/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which QP gets a frame: filters, the three modes of steering, and RSS. */
#include "ethernet.h"
#include "inet.h"

enum { PROTOCOL_ETHERNET = 1 << 30, UNICAST = 1 << 1 };

static EthHeader tagged(uint64_t mac, uint16_t vlan)
{
    return (EthHeader){ mac, .tag_type = ETH_TYPE_VLAN, .tag = vlan };
}

TEST(steering, a0_adds_the_index_of_the_mac)
{
    Qp *qp = raw_pair(""), *second = raw_ready(qp->peer->node);
    Rig *rig = second->node->rig;

    CHECK(!reaches(qp, (EthHeader){ STRANGER }, qp->peer));
    CHECK_EQ(rig_counter(rig, "filtered_frames"), 1);
    describe_receive_qp(rig, qp->peer->number);
    cx_put(rig->driver->in, CX_BYTE(0x05), 7);
    cx_put(rig->driver->in, CX_FLAG(0x14, 31), 1);
    CHECK_EQ(set_ethernet(rig, SELECT_RECEIVE_QP), CX_OK);
    CHECK(reaches(qp, (EthHeader){ STRANGER }, qp->peer));
    describe_mac(rig, 1, STRANGER);
    CHECK_EQ(set_ethernet(rig, SELECT_MACS), CX_OK);
    CHECK(reaches(qp, (EthHeader){ STRANGER }, second));
}

static void filter_groups(Rig *rig, uint8_t op_mod, uint64_t in)
{
    CHECK_EQ(driver_run(rig, (Command){ OP_SET_MCAST_FLTR, op_mod, 1, in }),
             CX_OK);
}

TEST(steering, the_multicast_filter_knows_only_what_it_was_given)
{
    Qp *qp = raw_pair("");
    Rig *rig = qp->peer->node->rig;

    filter_groups(rig, 0, GROUP_MAC);
    CHECK(reaches(qp, (EthHeader){ ETH_BROADCAST }, qp->peer));
    filter_groups(rig, 2, 0);
    CHECK(!reaches(qp, (EthHeader){ ETH_BROADCAST }, qp->peer));
    CHECK(reaches(qp, (EthHeader){ GROUP_MAC }, qp->peer));
    filter_groups(rig, 0, CX_BIT(63) | ETH_BROADCAST);
    CHECK(reaches(qp, (EthHeader){ ETH_BROADCAST }, qp->peer));
    CHECK(!reaches(qp, (EthHeader){ GROUP_MAC }, qp->peer));
}

TEST(steering, the_vlan_filter_starts_from_its_last_word)
{
    Qp *qp = raw_pair("");
    uint64_t mac = mac_of(qp->peer->node);
    Rig *rig = qp->peer->node->rig;

    CHECK(reaches(qp, tagged(mac, 11), qp->peer));
    cx_put(rig->driver->in, CX_BE32(0x1f8), 1 << 10);
    CHECK_EQ(command(rig, OP_SET_VLAN_FLTR, 0, 1), CX_OK);
    CHECK(reaches(qp, tagged(mac, 0xe000 | 42), qp->peer));
    CHECK(!reaches(qp, tagged(mac, 10), qp->peer));
    CHECK(reaches(qp, (EthHeader){ mac }, qp->peer));
}

static void put_key(uint8_t *key, uint64_t mac)
{
    cx_put(key, CX_BYTE(5), 1);
    cx_put(key, CX_BYTE(7), eth_is_group(mac) ? 0 : UNICAST);
    cx_put(key, CX_BE64(8), mac);
}

static void describe_member(const Qp *qp)
{
    cx_put(qp->node->rig->driver->in, CX_BE32(0x04), PROTOCOL_ETHERNET | 1);
    cx_put(qp->node->rig->driver->in, CX_BE32(0x20), qp->number);
}

static CxStatus attach_mac(const Qp *qp, uint64_t mac, uint8_t hash_modifier)
{
    Rig *rig = qp->node->rig;

    put_key(rig->driver->in, mac);
    CHECK_EQ(command(rig, OP_MGID_HASH, hash_modifier, 0), CX_OK);
    describe_member(qp);
    put_key(rig->driver->in + 0x10, mac);
    return command(rig, OP_WRITE_MCG, 0, (uint16_t)rig->driver->immediate);
}

TEST(steering, b0_takes_the_entry_or_else_the_default)
{
    Qp *qp, *own, *other;
    Node *a, *b;

    ethernet_pair(&a, &b, "", CX_STEERING_B0);
    qp = raw_ready(a);
    own = raw_ready(b);
    other = raw_ready(b);
    CHECK(!reaches(qp, (EthHeader){ mac_of(b) }, own));
    CHECK_EQ(attach_mac(own, mac_of(b), 1), CX_OK);
    CHECK_EQ(attach_mac(own, GROUP_MAC, 1), CX_OK);
    CHECK(reaches(qp, (EthHeader){ GROUP_MAC }, own));

    describe_member(other);
    CHECK_EQ(command(b->rig, OP_WRITE_MCG, 1, 1 << 16 | UNICAST), CX_OK);
    CHECK(reaches(qp, (EthHeader){ STRANGER }, other));
    CHECK(!reaches(qp, (EthHeader){ ETH_BROADCAST }, other));
    CHECK(reaches(qp, (EthHeader){ mac_of(b) }, own));
    expect_no_cqe(other->receive_cq);
}

TEST(steering, each_mode_refuses_the_others_commands)
{
    Qp *a0 = raw_ready(ethernet_node("", CX_STEERING_A0));
    Qp *b0 = raw_ready(ethernet_node("", CX_STEERING_B0));
    Rig *rig = a0->node->rig;

    CHECK_REFUSED(rig, attach_mac(a0, GROUP_MAC, 0), CX_BAD_SYSTEM_STATE, "C53");
    describe_member(a0);
    CHECK_REFUSED(rig, command(rig, OP_WRITE_MCG, 1, 1 << 16),
                  CX_BAD_SYSTEM_STATE, "C53");
    rig = b0->node->rig;
    CHECK_REFUSED(rig, set_ethernet(rig, SELECT_RECEIVE_QP),
                  CX_BAD_SYSTEM_STATE, "C53");
    CHECK_REFUSED(rig, attach_mac(b0, GROUP_MAC, 0), CX_BAD_PARAM, "C51");
    CHECK_REFUSED(rig, attach_mac(b0, STRANGER, 1), CX_BAD_PARAM, "C59");
}

static CxStatus attach_rule(const Qp *qp, uint16_t priority, uint8_t type,
                            unsigned bytes)
{
    uint8_t *rule = qp->node->rig->driver->in;

    cx_put(rule, CX_BE16(0x00), priority);
    cx_put(rule, CX_BYTE(0x02), type);
    cx_put(rule, CX_BYTE(0x07), 1);
    cx_put(rule, CX_BE32(0x08), qp->number);
    return command(qp->node->rig, OP_ATTACH, 0, bytes / 4);
}

static void describe_destination(Node *node)
{
    cx_put(node->rig->driver->in, CX_BE32(0x10), 0x0c00e001);
    cx_put(node->rig->driver->in, CX_BE64(0x18), mac_of(node));
    cx_put(node->rig->driver->in, CX_BE64(0x20), ETH_BROADCAST);
}

TEST(steering, the_managed_rule_of_the_best_priority_wins)
{
    Qp *qp, *by_mac, *by_port, *rest;
    Node *a, *b;

    ethernet_pair(&a, &b, "", CX_STEERING_DEVICE_MANAGED);
    qp = raw_ready(a);
    by_mac = raw_ready(b);
    by_port = raw_ready(b);
    rest = raw_ready(b);
    describe_destination(b);
    CHECK_REFUSED(b->rig, attach_rule(by_mac, 0, 0, 0x3c), CX_BAD_PARAM, "C53");
    describe_destination(b);
    CHECK_EQ(attach_rule(by_mac, 0x5000, 0, 0x40), CX_OK);
    describe_destination(b);
    cx_put(b->rig->driver->in, CX_BE32(0x40), 0x0600e006);
    cx_put(b->rig->driver->in, CX_BE64(0x48), UINT64_C(1766) << 32 | 0xffff);
    CHECK_EQ(attach_rule(by_port, 0x1000, 0, 0x58), CX_OK);
    CHECK_EQ(attach_rule(rest, 0, 1, 0x10), CX_OK);

    CHECK(carry(qp, put_ip_frame(a, mac_of(b), PROTOCOL_TCP, 100), by_mac));
    CHECK(carry(qp, put_ip_frame(a, mac_of(b), PROTOCOL_UDP, 100), by_port));
    CHECK(carry(qp, put_ip_frame(a, STRANGER, PROTOCOL_UDP, 100), rest));
    CHECK_EQ(rig_counter(b->rig, "steered_frames"), 3);
}

/* The key, addresses and hashes are the published test vectors of RSS. */
static Qp *describe_rss(Node *node, uint32_t base)
{
    static const uint8_t key[] = {
        0x6d, 0x5a, 0x56, 0xda, 0x25, 0x5b, 0x0e, 0xc2, 0x41, 0x67, 0x25, 0x3d,
        0x43, 0xa3, 0x8f, 0xb0, 0xd0, 0xca, 0x2b, 0xcb,
    };
    Qp *rss = raw_new(node);

    cx_put(rss->context, QPC_RSS, 1);
    cx_put(rss->context, CX_BE32(0x3c), 2 << 24 | base);
    cx_put(rss->context, CX_BE32(0x40), base + 1);
    cx_put(rss->context, CX_BE16(0x46), 0x0130); /* Toeplitz; TCP, and IPv4 */
    memcpy(rss->context + 0x48, key, sizeof(key));
    return rss;
}

TEST(steering, rss_spreads_by_the_toeplitz_hash)
{
    Qp *qp = raw_pair(""), *rings[4] = { qp->peer }, *rss;
    Node *a = qp->node, *b = qp->peer->node;
    const uint8_t *cqe;

    for (size_t i = 1; i < CX_ARRAY_SIZE(rings); i++) {
        rings[i] = raw_ready(b);
    }
    rss = describe_rss(b, rings[0]->number);
    qp_ready(rss);
    describe_receive_qp(b->rig, rss->number);
    CHECK_EQ(set_ethernet(b->rig, SELECT_RECEIVE_QP), CX_OK);

    cqe = carry(qp, put_ip_frame(a, mac_of(b), PROTOCOL_TCP, 100), rings[0]);
    CHECK(cqe && cx_get(cqe, CQE_HASH) == 0x51ccc178);
    cqe = carry(qp, put_ip_frame(a, mac_of(b), PROTOCOL_UDP, 100), rings[2]);
    CHECK(cqe && cx_get(cqe, CQE_HASH) == 0x323e8fc2);
    CHECK(reaches(qp, (EthHeader){ mac_of(b) }, rings[1]));
}

TEST(steering, d49_rss_needs_an_aligned_range)
{
    Node *node = ethernet_node("", CX_STEERING_A0);
    Qp *rss = describe_rss(node, FIRST_QP + 2);

    CHECK_REFUSED(node->rig, qp_init(rss), CX_BAD_PARAM, "D49");
    rss = describe_rss(node, FIRST_QP);
    cx_put(rss->context, CX_BYTE(0x47), 0x32); /* UDP, with no base for it */
    cx_put(rss->context, CX_BE32(0x70), 0);
    CHECK_REFUSED(node->rig, qp_init(rss), CX_BAD_PARAM, "D49");
}
