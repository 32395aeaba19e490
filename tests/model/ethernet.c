/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "ethernet.h"

#include "inet.h"

CxStatus set_ethernet(Rig *rig, unsigned selector)
{
    return command(rig, OP_SET_PORT, 1, selector << 8 | 1);
}

void describe_general(Rig *rig)
{
    cx_put(rig->driver->in, GENERAL_VALID, VALID_MTU_AND_PAUSES);
    cx_put(rig->driver->in, GENERAL_MTU, FRAME_MTU);
}

void describe_mac(Rig *rig, size_t index, uint64_t mac)
{
    cx_put(rig->driver->in + 8 * index, CX_BE64(0), CX_BIT(63) | mac);
}

uint64_t mac_of(const Node *node)
{
    return UINT64_C(0x020000000000) + node->lid;
}

static void choose_steering(uint8_t *hca, CxSteering steering)
{
    cx_put(hca, CX_FLAG(0xd8, 27), steering == CX_STEERING_B0);
    if (steering == CX_STEERING_DEVICE_MANAGED) {
        cx_put(hca, CX_FLAG(0x14, 6), 1);
        memcpy(hca + 0x1d0, hca + 0xc0, 0x20);
        memset(hca + 0xc0, 0, 0x20);
        hca[0x1e7] = 0; /* no hash heads */
    }
}

Node *ethernet_node(const char *properties, CxSteering steering)
{
    Rig *rig = driver_prepare(properties);
    Node *node;

    choose_steering(rig->driver->hca, steering);
    node = node_start(rig);
    CHECK_EQ(command_immediate(rig, OP_CLOSE_PORT, 1, 0), CX_OK);
    describe_mac(rig, 0, mac_of(node));
    CHECK_EQ(set_ethernet(rig, SELECT_MACS), CX_OK);
    describe_general(rig);
    CHECK_EQ(set_ethernet(rig, SELECT_GENERAL), CX_OK);
    CHECK_EQ(command_immediate(rig, OP_INIT_PORT, 1, 0), CX_OK);
    return node;
}

void ethernet_pair(Node **a, Node **b, const char *properties,
                   CxSteering steering)
{
    char second[128];

    snprintf(second, sizeof(second), "%s serial=2", properties);
    *a = ethernet_node(properties, steering);
    *b = ethernet_node(second, steering);
    cx_card_connect((*a)->rig->card, (*b)->rig->card);
    pass_time(LINK_UP_NS);
    CHECK(driver_poll_eq((*a)->rig, &(*a)->events));
    CHECK(driver_poll_eq((*b)->rig, &(*b)->events));
}

Qp *raw_new(Node *node)
{
    Qp *qp = qp_new(node, TRANSPORT_MLX);

    cx_put(qp->context, QPC_MTU, MTU_RAW_ETHERNET);
    cx_put(qp->context, QPC_PRIMARY(PATH_LINK_TYPE), LINK_TYPE_ETHERNET);
    return qp;
}

Qp *raw_ready(Node *node)
{
    Qp *qp = raw_new(node);

    qp_ready(qp);
    return qp;
}

void describe_receive_qp(Rig *rig, uint32_t qpn)
{
    cx_put(rig->driver->in, CX_BE32(0x00), qpn);
    cx_put(rig->driver->in, CX_BE32(0x14), qpn);
    cx_put(rig->driver->in, CX_BE32(0x18), 2u << 30 | qpn);
}

Qp *raw_pair(const char *properties)
{
    Node *a, *b;
    Qp *qp;

    ethernet_pair(&a, &b, properties, CX_STEERING_A0);
    qp = raw_ready(a);
    qp->peer = raw_ready(b);
    describe_receive_qp(b->rig, qp->peer->number);
    CHECK_EQ(set_ethernet(b->rig, SELECT_RECEIVE_QP), CX_OK);
    return qp;
}

size_t put_frame(Node *node, EthHeader header, size_t bytes)
{
    header.source = mac_of(node);
    header.type = header.type ? header.type : TYPE_EXPERIMENTAL;
    fill(node->memory, bytes, bytes);
    eth_header_build(&header, node->memory);
    return bytes;
}

size_t put_ip_frame(Node *node, uint64_t mac, uint8_t protocol, size_t bytes)
{
    static const uint8_t headers[IPV4_BYTES + TCP_BYTES] = {
        0x45, 0, 0, 0, 0, 1, 0x40, 0, 64, 0, 0, 0,
        66, 9, 149, 187, 161, 142, 100, 80,
        0x0a, 0xea, 0x06, 0xe6, 0, 0, 0, 0, 0, 0, 0, 0, 0x50, 0x18,
    };
    uint8_t *ip = node->memory + ETH_HEADER_BYTES;

    put_frame(node, (EthHeader){ mac, .type = ETH_TYPE_IPV4 }, bytes);
    memcpy(ip, headers, sizeof(headers));
    cx_put(ip, IPV4_LENGTH, bytes - ETH_HEADER_BYTES);
    cx_put(ip, IPV4_PROTOCOL, protocol);
    return bytes;
}

Wqe raw_wqe(const Qp *qp, size_t bytes)
{
    Wqe wqe = wqe_new(WQE_SEND);

    cx_put(wqe.raw, MLX_NO_ICRC, 1);
    wqe_add_pointer(&wqe, qp->node, 0, bytes);
    return wqe;
}

const uint8_t *carry(Qp *from, size_t bytes, Qp *to)
{
    if (to->received == to->receive_cq->consumer) {
        post_receive(to, INBOX, 2048);
    }
    execute(from, raw_wqe(from, bytes), SYNDROME_NONE);
    pass_time(CX_MS);
    return cq_poll(to->receive_cq);
}

bool reaches(Qp *from, EthHeader header, Qp *to)
{
    return carry(from, put_frame(from->node, header, 100), to);
}

uint64_t statistic(Rig *rig, CxField field)
{
    CHECK_EQ(command(rig, OP_DUMP_ETH_STATS, 0, 1), CX_OK);
    return cx_get64(rig->driver->out, field);
}
