/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What all management datagrams share: replies, the M_Key, and traps. */
#include "mad.h"

#include <string.h>

#include "util.h"

enum {
    MAD_VERSION = 1,

    /* What a Get with the wrong M_Key may see.  Higher levels refuse it. */
    PROTECT_NOTHING = 0,
    PROTECT_KEY = 1,

    NOTICE_IS_GENERIC = CX_FLAG(0, 31),
    NOTICE_TYPE = CX_FIELD(0, 30, 24),
    NOTICE_PRODUCER = CX_FIELD(0, 23, 0),
    NOTICE_ISSUER_LID = CX_BE16(6),
    NOTICE_URGENT = 1,
    NOTICE_SECURITY = 2,
    NOTICE_INFORMATIONAL = 4,
    PRODUCER_CARD = 1,
    PRODUCER_SWITCH = 2,
};

void cx_mad_answer(CxMad *mad, CxAgentFn *agent, const uint8_t *request,
                   uint8_t *response)
{
    IbMadStatus status;

    mad->set = cx_get(request, IB_MAD_METHOD) == IB_METHOD_SET;
    mad->attribute = cx_get(request, IB_MAD_ATTRIBUTE);
    mad->modifier = cx_get(request, IB_MAD_MODIFIER);
    mad->in = request + IB_MAD_DATA_OFFSET;
    mad->out = response + IB_MAD_DATA_OFFSET;

    /* An SMP's paths follow its data, and lead the reply home. */
    memcpy(response, request, IB_MAD_BYTES);
    memset(mad->out, 0, ib_mad_is_smp(request) ?
           IB_ATTRIBUTE_BYTES : IB_MAD_BYTES - IB_MAD_DATA_OFFSET);

    if (!agent) {
        status = IB_MAD_UNSUPPORTED;
    } else if (cx_get(request, IB_MAD_BASE_VERSION) != MAD_VERSION ||
               cx_get(request, IB_MAD_CLASS_VERSION) != MAD_VERSION) {
        status = IB_MAD_BAD_VERSION;
    } else {
        status = agent(mad);
    }
    cx_put(response, IB_MAD_METHOD, IB_METHOD_GET_RESPONSE);
    cx_put(response, IB_MAD_STATUS, status);
}

IbMadStatus cx_mad_plain_table(CxMad *mad, uint8_t *table, size_t bytes)
{
    if (mad->set) {
        mad->changes = memcmp(table, mad->in, bytes) != 0;
        memcpy(table, mad->in, bytes);
    }
    memcpy(mad->out, table, bytes);
    return IB_MAD_OK;
}

CxLink *cx_mad_end_port(const CxMad *mad)
{
    return mad->node->links[mad->node->is_switch ? 0 : mad->port];
}

/*
 * The first refusal starts the lease.  If the key's owner stays away until it
 * has run out, anyone may read the key, and so recover the subnet.
 */
bool cx_mad_check_mkey(CxMad *mad, const uint8_t *request, uint64_t now_ns)
{
    CxLink *link = cx_mad_end_port(mad);
    uint64_t mkey = cx_get64(link->info, IB_PI_MKEY);
    uint64_t lease = cx_get(link->info, IB_PI_MKEY_LEASE_SECONDS);
    unsigned protection;

    if (link->mkey_lease_ends_ns && now_ns >= link->mkey_lease_ends_ns) {
        cx_put(link->info, IB_PI_MKEY_PROTECTION, PROTECT_NOTHING);
        link->mkey_lease_ends_ns = 0;
    }
    if (!mkey || mkey == cx_get64(request, IB_SMP_MKEY)) {
        link->mkey_lease_ends_ns = 0;
        return true;
    }
    protection = cx_get(link->info, IB_PI_MKEY_PROTECTION);
    if (cx_get(request, IB_MAD_METHOD) == IB_METHOD_GET &&
        protection <= PROTECT_KEY) {
        mad->hide_mkey = protection == PROTECT_KEY;
        return true;
    }
    cx_link_count_violation(link, IB_PI_MKEY_VIOLATIONS);
    if (lease && !link->mkey_lease_ends_ns) {
        link->mkey_lease_ends_ns = now_ns + lease * CX_SECOND;
    }
    return false;
}

static unsigned notice_type(unsigned number)
{
    switch (number) {
    case IB_TRAP_LINK_STATE:
        return NOTICE_URGENT;
    case IB_TRAP_LOCAL_CHANGE:
        return NOTICE_INFORMATIONAL;
    default:
        return NOTICE_SECURITY;
    }
}

void cx_mad_build_trap(uint8_t *trap, const CxNode *node, const CxLink *link,
                       unsigned number, uint64_t transaction)
{
    uint8_t *notice = trap + IB_MAD_DATA_OFFSET;

    memset(trap, 0, IB_MAD_BYTES);
    cx_put(trap, IB_MAD_BASE_VERSION, MAD_VERSION);
    cx_put(trap, IB_MAD_CLASS, IB_CLASS_SUBNET);
    cx_put(trap, IB_MAD_CLASS_VERSION, MAD_VERSION);
    cx_put(trap, IB_MAD_METHOD, IB_METHOD_TRAP);
    cx_put(trap, IB_MAD_TRANSACTION, transaction);
    cx_put(trap, IB_MAD_ATTRIBUTE, IB_ATTR_NOTICE);
    cx_put(notice, NOTICE_IS_GENERIC, 1);
    cx_put(notice, NOTICE_TYPE, notice_type(number));
    cx_put(notice, NOTICE_PRODUCER,
           node->is_switch ? PRODUCER_SWITCH : PRODUCER_CARD);
    cx_put(notice, IB_NOTICE_NUMBER, number);
    cx_put(notice, NOTICE_ISSUER_LID, cx_get(link->info, IB_PI_LID));
}

IbPacket ib_mad_packet(const uint8_t *mad, uint16_t slid, uint16_t dlid)
{
    bool smp = ib_mad_is_smp(mad);

    return (IbPacket){
        .lrh = { .vl = smp ? IB_VL_MANAGEMENT : 0, .dlid = dlid, .slid = slid },
        .bth = {
            .opcode = IB_SERVICE_UD | IB_OP_SEND_ONLY,
            .pkey = IB_PKEY_DEFAULT,
            .dest_qp = !smp,
        },
        .deth = { .qkey = smp ? 0 : IB_QKEY_GSI, .src_qp = !smp },
        .payload = mad,
        .payload_bytes = IB_MAD_BYTES,
    };
}
