/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which QPs get an Ethernet frame: the port's filters, and A0 steering (C53). */
#include <string.h>

#include "fabric.h"
#include "queues.h"

enum {
    RECEIVE_BASE_QPN = CX_FIELD(0x00, 23, 0),
    RECEIVE_LOG_MACS = CX_FIELD(0x04, 19, 16),
    RECEIVE_MAC_MISS_INDEX = CX_FIELD(0x08, 7, 0),
    RECEIVE_UNTAGGED_INDEX = CX_FIELD(0x0c, 22, 16),
    RECEIVE_VLAN_MISS_INDEX = CX_FIELD(0x0c, 6, 0),
    RECEIVE_PROMISCUOUS = CX_FLAG(0x14, 31),
    RECEIVE_PROMISCUOUS_QPN = CX_FIELD(0x14, 23, 0),
    RECEIVE_GROUP_MODE = CX_FIELD(0x18, 31, 30),
    RECEIVE_GROUP_QPN = CX_FIELD(0x18, 23, 0),
    GROUP_MODE_NO_DEFAULT = 0,
};

/* No driver spreads frames by VLAN or priority, so those fields are unused. */
CxStatus cx_eth_set_receive_qp(CxPort *port, const uint8_t *in)
{
    static const CxField fields[] = {
        RECEIVE_BASE_QPN,        RECEIVE_LOG_MACS,
        RECEIVE_MAC_MISS_INDEX,  RECEIVE_UNTAGGED_INDEX,
        RECEIVE_VLAN_MISS_INDEX, RECEIVE_PROMISCUOUS,
        RECEIVE_PROMISCUOUS_QPN, RECEIVE_GROUP_MODE,
        RECEIVE_GROUP_QPN,
    };
    CxStatus status;

    if (port->card->hca.steering != CX_STEERING_A0) {
        return cx_refuse(port->card, CX_BAD_SYSTEM_STATE, "C53",
                         "only A0 steering calculates the receiving QP");
    }
    status = cx_check_unused(port->card, in, ETH_RECEIVE_QP_BYTES, fields,
                             CX_ARRAY_SIZE(fields));
    if (!status) {
        memcpy(port->eth.receive_qp, in, ETH_RECEIVE_QP_BYTES);
    }
    return status;
}

/* False if the frame goes nowhere. */
static bool calculate_qp(const CxPort *port, const EthFrame *frame,
                         bool unlisted, uint32_t *qpn)
{
    const uint8_t *rule = port->eth.receive_qp;
    int index = cx_eth_mac_index(port, frame->header.destination);

    if (eth_is_group(frame->header.destination)) {
        *qpn = cx_get(rule, RECEIVE_GROUP_QPN);
        return cx_get(rule, RECEIVE_GROUP_MODE) != GROUP_MODE_NO_DEFAULT &&
               (!unlisted || cx_get(rule, RECEIVE_PROMISCUOUS));
    }
    if (!unlisted && index >= 0 && !(index >> cx_get(rule, RECEIVE_LOG_MACS))) {
        *qpn = cx_get(rule, RECEIVE_BASE_QPN) + index;
        return true;
    }
    *qpn = cx_get(rule, RECEIVE_PROMISCUOUS_QPN);
    return cx_get(rule, RECEIVE_PROMISCUOUS);
}

/* The filter is one big-endian number, with a bit for each VLAN. */
bool cx_eth_vlan_passes(const CxPort *port, const EthHeader *header)
{
    unsigned vlan = header->tag & ETH_VLAN_MASK;

    return !port->eth.filters_vlans || header->tag_type != ETH_TYPE_VLAN ||
           !vlan ||
           port->eth.vlan_filter[ETH_VLAN_FILTER_BYTES - 1 - vlan / 8] >>
               vlan % 8 & 1;
}

static bool group_passes(const CxEth *eth, uint64_t mac)
{
    if (!eth_is_group(mac) || !eth->filters_groups ||
        eth->group_count > ETH_FILTER_GROUPS) {
        return true;
    }
    for (unsigned i = 0; i < eth->group_count; i++) {
        if (eth->groups[i] == mac) {
            return true;
        }
    }
    return false;
}

static void steer(CxPort *port, const EthFrame *frame)
{
    bool unlisted = !cx_eth_vlan_passes(port, &frame->header);
    uint32_t qpn;

    if (port->card->hca.steering == CX_STEERING_B0) {
        cx_mcg_steer(port, frame, unlisted);
    } else if (port->card->hca.steering == CX_STEERING_DEVICE_MANAGED) {
        cx_flow_steer(port, frame, unlisted);
    } else if (calculate_qp(port, frame, unlisted, &qpn)) {
        cx_queues_receive_frame(port->card, port->number, qpn, frame);
    }
}

void cx_eth_steer(CxPort *port, const EthFrame *frame)
{
    CxCounters *counters = &port->card->counters;
    uint64_t steered = counters->steered_frames;

    if (group_passes(&port->eth, frame->header.destination)) {
        steer(port, frame);
    }
    counters->filtered_frames += counters->steered_frames == steered;
}
