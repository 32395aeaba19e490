/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The performance management agent: a port's counters, narrow and wide. */
#include "mad.h"
#include "util.h"

enum {
    CLASS_BASE_VERSION = CX_BYTE(0),
    CLASS_VERSION = CX_BYTE(1),
    CLASS_CAPABILITIES = CX_BE16(2),
    CLASS_RESPONSE_TIME = CX_FIELD(4, 4, 0),
    CAN_EXTENDED_COUNTERS = 1 << 9,
    CAN_COUNT_WAITS = 1 << 12,
    RESPONSE_TIME_1_S = 18,

    COUNTERS_PORT = CX_BYTE(1),
    COUNTERS_SELECT = CX_BE16(2),
};

#define SELECT(bit) CX_FLAG(0, bit)
#define SELECT2(bit) CX_BYTE_FIELD(18, bit, bit)

/* Where a counter stands in an attribute, and the flag that clears it. */
typedef struct Column {
    CxLinkCounter counter;
    CxField value, select;
} Column;

/* The others count faults that a modelled cable cannot have, and read 0. */
static const Column narrow_columns[] = {
    { CX_LINK_DOWNED, CX_BYTE(7), SELECT(2) },
    { CX_LINK_RECEIVE_ERRORS, CX_BE16(8), SELECT(3) },
    { CX_LINK_RELAY_ERRORS, CX_BE16(12), SELECT(5) },
    { CX_LINK_SEND_DISCARDS, CX_BE16(14), SELECT(6) },
    { CX_LINK_SENT_WORDS, CX_BE32(24), SELECT(12) },
    { CX_LINK_RECEIVED_WORDS, CX_BE32(28), SELECT(13) },
    { CX_LINK_SENT, CX_BE32(32), SELECT(14) },
    { CX_LINK_RECEIVED, CX_BE32(36), SELECT(15) },
    { CX_LINK_SEND_WAITS, CX_BE32(40), SELECT2(0) },
};

static const Column wide_columns[] = {
    { CX_LINK_SENT_WORDS, CX_BE64(8), SELECT(0) },
    { CX_LINK_RECEIVED_WORDS, CX_BE64(16), SELECT(1) },
    { CX_LINK_SENT, CX_BE64(24), SELECT(2) },
    { CX_LINK_RECEIVED, CX_BE64(32), SELECT(3) },
    { CX_LINK_SENT_UNICAST, CX_BE64(40), SELECT(4) },
    { CX_LINK_RECEIVED_UNICAST, CX_BE64(48), SELECT(5) },
    { CX_LINK_SENT_MULTICAST, CX_BE64(56), SELECT(6) },
    { CX_LINK_RECEIVED_MULTICAST, CX_BE64(64), SELECT(7) },
};

static IbMadStatus class_port_info(CxMad *mad)
{
    cx_put(mad->out, CLASS_BASE_VERSION, 1);
    cx_put(mad->out, CLASS_VERSION, 1);
    cx_put(mad->out, CLASS_CAPABILITIES,
           CAN_EXTENDED_COUNTERS | CAN_COUNT_WAITS);
    cx_put(mad->out, CLASS_RESPONSE_TIME, RESPONSE_TIME_1_S);
    return mad->set ? IB_MAD_UNSUPPORTED : IB_MAD_OK;
}

static IbMadStatus counters(CxMad *mad, const Column *columns, size_t count)
{
    unsigned port = cx_get(mad->in, COUNTERS_PORT);
    CxLink *link;

    cx_put(mad->out, COUNTERS_PORT, port);
    cx_put(mad->out, COUNTERS_SELECT, cx_get(mad->in, COUNTERS_SELECT));
    if (port > mad->node->ports) {
        return IB_MAD_BAD_VALUE;
    }
    link = port ? mad->node->links[port] : cx_mad_end_port(mad);
    for (const Column *column = columns; column < columns + count; column++) {
        uint64_t *counter = &link->counters[column->counter];

        if (mad->set && cx_get(mad->in, column->select)) {
            *counter = 0;
        }
        cx_put(mad->out, column->value,
               cx_min(*counter, cx_field_max(column->value)));
    }
    return IB_MAD_OK;
}

IbMadStatus cx_performance_agent(CxMad *mad)
{
    switch (mad->attribute) {
    case IB_ATTR_CLASS_PORT_INFO:
        return class_port_info(mad);
    case IB_ATTR_PORT_COUNTERS:
        return counters(mad, narrow_columns, CX_ARRAY_SIZE(narrow_columns));
    case IB_ATTR_PORT_COUNTERS_EXTENDED:
        return counters(mad, wide_columns, CX_ARRAY_SIZE(wide_columns));
    default:
        return IB_MAD_UNSUPPORTED;
    }
}
