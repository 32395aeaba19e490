/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Device-managed steering (C53), as far as InfiniBand multicast needs it: a
 * rule joins one QP to one group on one port.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "fabric.h"
#include "queues.h"

enum {
    RULE_TYPE = CX_BYTE(0x02),
    RULE_ALLOWS_LOOPBACK = CX_BYTE_FIELD(0x03, 3, 3),
    RULE_PORT = CX_BYTE(0x07),
    RULE_QPN = CX_FIELD(0x08, 23, 0),
    RULE_HEADER_BYTES = 0x10,
    RULE_TYPE_REGULAR = 0,

    /* The one specification that follows the header. */
    SPEC_WORDS = CX_BYTE(0x10),
    SPEC_KIND = CX_BE16(0x12),
    SPEC_QPN_MASK = CX_BE32(0x1c),
    SPEC_GID_OFFSET = 0x20,
    SPEC_GID_MASK_HIGH = CX_BE64(0x30),
    SPEC_GID_MASK_LOW = CX_BE64(0x38),
    SPEC_KIND_IB = 0xe005,
    RULE_BYTES = 0x40,
};

typedef struct CxFlow {
    struct CxFlow *next;
    uint64_t handle;
    IbGid gid;
    unsigned port;
    uint32_t qpn;
    bool blocks_loopback;
} CxFlow;

static CxStatus check_mode(CxCard *card)
{
    if (card->hca.steering != CX_STEERING_DEVICE_MANAGED) {
        return cx_refuse(card, CX_BAD_SYSTEM_STATE, "C53",
                         "INIT_HCA did not choose device-managed steering");
    }
    return CX_OK;
}

static bool is_group_rule(const CxCmd *cmd)
{
    return cmd->in_mod == RULE_BYTES / 4 &&
           cx_get(cmd->in, RULE_TYPE) == RULE_TYPE_REGULAR &&
           cx_get(cmd->in, SPEC_WORDS) ==
               (RULE_BYTES - RULE_HEADER_BYTES) / 4 &&
           cx_get(cmd->in, SPEC_KIND) == SPEC_KIND_IB &&
           !cx_get(cmd->in, SPEC_QPN_MASK) &&
           cx_get64(cmd->in, SPEC_GID_MASK_HIGH) == UINT64_MAX &&
           cx_get64(cmd->in, SPEC_GID_MASK_LOW) == UINT64_MAX;
}

static CxStatus attach(CxCard *card, CxCmd *cmd)
{
    CxStatus status = check_mode(card);
    CxFlow **last = &card->fabric->flows;
    uint64_t rules = 0;
    CxFlow *flow;

    if (status != CX_OK) {
        return status;
    }
    if (!cx_port_operand(card, cx_get(cmd->in, RULE_PORT), "C53")) {
        return CX_BAD_PARAM;
    }
    if (!is_group_rule(cmd)) {
        cx_log(card, "ATTACH: only rules for multicast groups are modelled");
        return CX_BAD_PARAM;
    }
    for (; *last; last = &(*last)->next) {
        rules++;
    }
    cx_budget_work(rules);
    if (rules >= CX_BIT(card->hca.log_mcg_entries)) {
        return CX_OVER_LIMIT;
    }
    status = cx_budget_claim(card, CX_GROUP_COST_BYTES);
    if (status != CX_OK) {
        return status;
    }
    flow = cx_alloc(sizeof(*flow));
    cx_junk(card, &flow->handle, sizeof(flow->handle));
    memcpy(flow->gid.raw, cmd->in + SPEC_GID_OFFSET, IB_GID_BYTES);
    flow->port = cx_get(cmd->in, RULE_PORT);
    flow->qpn = cx_get(cmd->in, RULE_QPN);
    flow->blocks_loopback = !cx_get(cmd->in, RULE_ALLOWS_LOOPBACK);
    *last = flow;
    cmd->out_param = flow->handle;
    return CX_OK;
}

static void remove_flow(CxCard *card, CxFlow **link)
{
    CxFlow *flow = *link;

    *link = flow->next;
    cx_budget_refund(card, CX_GROUP_COST_BYTES);
    free(flow);
}

static CxStatus detach(CxCard *card, CxCmd *cmd)
{
    CxStatus status = check_mode(card);

    if (status != CX_OK) {
        return status;
    }
    for (CxFlow **link = &card->fabric->flows; *link; link = &(*link)->next) {
        if ((*link)->handle == cmd->in_param) {
            remove_flow(card, link);
            return CX_OK;
        }
    }
    return cx_refuse(card, CX_BAD_PARAM, "C53",
                     "no rule has the handle %#" PRIx64, cmd->in_param);
}

/* Only unicast rules, which are not modelled, would look at the range. */
static CxStatus unicast_range(CxCard *card, CxCmd *cmd)
{
    if (cmd->in_param >> 32 > (uint32_t)cmd->in_param) {
        return cx_refuse(card, CX_BAD_PARAM, "C53",
                         "the range of QPs ends before it starts");
    }
    return check_mode(card);
}

void cx_flow_deliver(CxCard *card, unsigned port, const IbPacket *packet)
{
    for (const CxFlow *flow = card->fabric->flows; flow; flow = flow->next) {
        cx_budget_work(1);
        if (flow->port == port &&
            !memcmp(flow->gid.raw, packet->grh.dgid.raw, IB_GID_BYTES)) {
            card->counters.multicast_copies++;
            cx_queues_deliver(card, port, flow->qpn, packet,
                                 flow->blocks_loopback);
        }
    }
}

static void flow_stop(CxCard *card)
{
    while (card->fabric->flows) {
        remove_flow(card, &card->fabric->flows);
    }
}

const CxComponent cx_flow_component = {
    .stop = flow_stop,
    .commands = (const CxCommand[]){
        { 0x64, "IB_UC_QP_RANGE", unicast_range, .phases = CX_PHASE_OPEN },
        { 0x65, "ATTACH", attach, CX_PHASE_OPEN, .in_bytes = RULE_BYTES },
        { 0x66, "DETACH", detach, .phases = CX_PHASE_OPEN },
        { 0 },
    },
};
