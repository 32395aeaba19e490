/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Device-managed steering (C53): the rules that firmware keeps for a driver. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "fabric.h"
#include "flow_rule.h"
#include "queues.h"

typedef struct CxFlow {
    struct CxFlow *next;
    uint64_t handle;
    CxRule rule;
} CxFlow;

/* Ranks of rules for a frame: regular ones have their priority. */
enum { RANK_GROUP_DEFAULT = 1 << 16, RANK_DEFAULT, RANK_NONE };

static CxStatus check_mode(CxCard *card)
{
    if (card->hca.steering != CX_STEERING_DEVICE_MANAGED) {
        return cx_refuse(card, CX_BAD_SYSTEM_STATE, "C53",
                         "INIT_HCA did not choose device-managed steering");
    }
    return CX_OK;
}

static CxStatus read_rule(CxCard *card, const CxCmd *cmd, CxRule *rule)
{
    const char *fault;

    rule->bytes = (size_t)cmd->in_mod * 4;
    memcpy(rule->raw, cmd->in, RULE_MAX_BYTES);
    fault = rule->bytes > RULE_MAX_BYTES ? "it is too long"
                                         : cx_rule_fault(rule);
    if (fault) {
        return cx_refuse(card, CX_BAD_PARAM, "C53", "a bad rule: %s", fault);
    }
    if (!cx_port_operand(card, cx_get(rule->raw, RULE_PORT), "C53")) {
        return CX_BAD_PARAM;
    }
    if (cx_rule_is_infiniband(rule) && !cx_rule_group(rule)) {
        cx_log(card, "ATTACH: on InfiniBand, only multicast is modelled");
        return CX_BAD_PARAM;
    }
    return CX_OK;
}

static CxStatus attach(CxCard *card, CxCmd *cmd)
{
    CxStatus status = check_mode(card);
    CxFlow **last = &card->fabric->flows;
    uint64_t rules = 0;
    CxFlow *flow;
    CxRule rule;

    status = status ? status : read_rule(card, cmd, &rule);
    if (status != CX_OK) {
        return status;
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
    flow->rule = rule;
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

/* The range is for InfiniBand's unicast rules, which are not modelled. */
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
        const uint8_t *raw = flow->rule.raw, *gid = cx_rule_group(&flow->rule);

        cx_budget_work(1);
        if (gid && cx_get(raw, RULE_PORT) == port &&
            !memcmp(gid, packet->grh.dgid.raw, IB_GID_BYTES)) {
            card->counters.multicast_copies++;
            cx_queues_deliver(card, port, cx_get(raw, RULE_QPN), packet,
                              !cx_get(raw, RULE_ALLOWS_LOOPBACK));
        }
    }
}

static bool is_of(const CxFlow *flow, const CxPort *port, CxRuleType type)
{
    return cx_get(flow->rule.raw, RULE_PORT) == port->number &&
           cx_get(flow->rule.raw, RULE_TYPE) == type;
}

static unsigned rank(const CxFlow *flow, const CxPort *port,
                     const EthFrame *frame, bool unlisted)
{
    cx_budget_work(1);
    if (is_of(flow, port, RULE_REGULAR) && !unlisted &&
        cx_rule_matches(&flow->rule, frame)) {
        return cx_get(flow->rule.raw, RULE_PRIORITY);
    }
    if (is_of(flow, port, RULE_GROUP_DEFAULT) &&
        eth_is_group(frame->header.destination)) {
        return RANK_GROUP_DEFAULT;
    }
    return is_of(flow, port, RULE_DEFAULT) ? RANK_DEFAULT : RANK_NONE;
}

static void give(CxPort *port, const CxFlow *flow, const EthFrame *frame)
{
    cx_queues_receive_frame(port->card, port->number,
                            cx_get(flow->rule.raw, RULE_QPN), frame);
}

/* The rules of the best rank share the frame, and sniffers get it too. */
void cx_flow_steer(CxPort *port, const EthFrame *frame, bool unlisted)
{
    CxRuleType sniffer = eth_is_group(frame->header.destination)
                             ? RULE_SNIFF_GROUPS : RULE_SNIFF_UNICAST;
    const CxFlow *flows = port->card->fabric->flows;
    unsigned best = RANK_DEFAULT;

    for (const CxFlow *flow = flows; flow; flow = flow->next) {
        best = cx_min(best, rank(flow, port, frame, unlisted));
    }
    for (const CxFlow *flow = flows; flow; flow = flow->next) {
        if (rank(flow, port, frame, unlisted) == best ||
            is_of(flow, port, sniffer) ||
            (is_of(flow, port, RULE_MIRROR_RECEIVED) && !frame->looped_back)) {
            give(port, flow, frame);
        }
    }
}

bool cx_flow_has_mirror(const CxPort *port)
{
    const CxFlow *flow = port->card->fabric->flows;

    for (; flow && !is_of(flow, port, RULE_MIRROR_SENT); flow = flow->next) {
        cx_budget_work(1);
    }
    return flow;
}

void cx_flow_mirror(CxPort *port, const EthFrame *frame)
{
    for (const CxFlow *flow = port->card->fabric->flows; flow;
         flow = flow->next) {
        cx_budget_work(1);
        if (is_of(flow, port, RULE_MIRROR_SENT)) {
            give(port, flow, frame);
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
        { 0x65, "ATTACH", attach, CX_PHASE_OPEN, .in_bytes = RULE_MAX_BYTES },
        { 0x66, "DETACH", detach, .phases = CX_PHASE_OPEN },
        { 0 },
    },
};
