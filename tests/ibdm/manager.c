/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The simulator's subnet administrator. */
#include <stdlib.h>
#include <string.h>

#include "simulator.h"

enum {
    INFORM_INFO = 0x03,
    NODE_RECORD = 0x11,
    PORT_RECORD = 0x12,
    PATH_RECORD = 0x35,
    RECORD_WORDS = CX_BE16(44),
    COMPONENTS = CX_BE64(48),
    DATA = 56,
    PORT_RECORD_BYTES = 72,
    METHOD_REPORT = 0x06,
    INVALID = 0x200,
    NO_RECORDS = 0x300,
    DELAY_MS = 1,
};

static unsigned notice_index(unsigned number)
{
    return number == 144 ? 2 : number % 2;
}

static bool sees(const Local *local, const End *end)
{
    return end->up && end->subnet == local->subnet;
}

/* By LID, or if that is 0 by its port's GUID. */
static const End *find(const Local *local, uint16_t lid, uint64_t guid)
{
    for (const End *end = ends; end < ends + end_count; end++) {
        if (sees(local, end) && (lid ? end->lid == lid : end_port_guid(end) == guid)) {
            return end;
        }
    }
    return NULL;
}

static void put_gid(uint8_t *gid, const End *end)
{
    cx_store_be(gid, 8, IB_DEFAULT_GID_PREFIX);
    cx_store_be(gid + 8, 8, end_port_guid(end));
}

static unsigned node_record(const Local *local, uint8_t *record)
{
    const End *end = find(local, cx_get(record, CX_BE16(0)), 0);

    if (!end) {
        return NO_RECORDS;
    }
    cx_put(record, CX_BE64(16), end_node_guid(end));
    cx_put(record, CX_BE64(24), end_port_guid(end));
    memcpy(record + 44, ends[end->node].description, 64);
    return 0;
}

static unsigned path_record(const Local *local, uint64_t components, uint8_t *record)
{
    uint16_t lid = components & CX_BIT(4) ? cx_get(record, CX_BE16(40)) : 0;
    const End *end = find(local, lid, cx_get64(record, CX_BE64(16)));
    uint16_t pkey = cx_get(record, CX_BE16(50));

    if (cx_get(record, CX_BE16(42)) != local->lid || !(components & CX_BIT(13))) {
        return INVALID;
    }
    if (!end || !(ib_pkeys_match(pkey, IB_PKEY_DEFAULT) ||
                  ib_pkeys_match(pkey, end->partition))) {
        return NO_RECORDS;
    }
    put_gid(record + 8, end);
    cx_put(record, CX_BE16(40), end->lid);
    record[53] = ib_pkeys_match(pkey, IB_PKEY_DEFAULT) ? 0 : 5; /* the SL */
    return 0;
}

static unsigned subscription(Local *local, uint32_t from_qp, const uint8_t *record)
{
    uint32_t *qp = &local->subscribed[notice_index(cx_get(record, CX_BE16(26)))];

    if (!record[23] && *qp != cx_get(record, CX_FIELD(28, 31, 8))) {
        return INVALID;
    }
    *qp = record[23] ? from_qp : 0;
    return 0;
}

/* Returns the size of the table. */
static size_t port_records(const Local *local, const uint8_t *request, uint8_t *table)
{
    bool filtered = cx_get64(request, COMPONENTS);
    uint8_t *record = table;

    /* With no mask match it compares whole capability masks, and so finds none. */
    if (filtered && !(world.sm_filters && cx_get(request, IB_MAD_MODIFIER) >> 31)) {
        return 0;
    }
    for (const End *end = ends; end < ends + end_count; end++) {
        if (sees(local, end) && (end->dm || !filtered)) {
            memset(record, 0, PORT_RECORD_BYTES);
            cx_put(record, CX_BE16(0), end->lid);
            cx_put(record, CX_BE32(24), IB_CAN_TRAP | (end->dm ? CAN_MANAGE_DEVICES : 0));
            record += PORT_RECORD_BYTES;
        }
    }
    return record - table;
}

static unsigned serve(Local *local, uint32_t from_qp, uint8_t *mad, size_t *bytes)
{
    switch (cx_get(mad, IB_MAD_ATTRIBUTE)) {
    case IB_ATTR_CLASS_PORT_INFO:
        cx_put(mad + DATA, CX_BE16(2), world.sm_filters << 13);
        return 0;
    case INFORM_INFO:
        return subscription(local, from_qp, mad + DATA);
    case NODE_RECORD:
        return node_record(local, mad + DATA);
    case PATH_RECORD:
        return path_record(local, cx_get64(mad, COMPONENTS), mad + DATA);
    case PORT_RECORD:
        *bytes = DATA + port_records(local, mad, mad + DATA);
        cx_put(mad, RECORD_WORDS, *bytes > DATA ? PORT_RECORD_BYTES / 8 : 0);
        return 0;
    default:
        return IB_MAD_UNSUPPORTED;
    }
}

void manager_answer(Local *local, uint16_t lid, uint32_t from_qp, const uint8_t *request)
{
    static uint8_t mad[IB_MAD_BYTES + MAX_ENDS * PORT_RECORD_BYTES];
    unsigned attribute = cx_get(request, IB_MAD_ATTRIBUTE), status;
    size_t bytes = IB_MAD_BYTES;

    if (world.sm_silent || world.sm_ignores == attribute || request[3] & 0x80 ||
        (lid != world.sm_lid && lid != world.sa_lid)) {
        return;
    }
    memcpy(mad, request, IB_MAD_BYTES);
    if (world.sm_stopped) {
        status = IB_MAD_UNSUPPORTED;
    } else if (use_up(&world.sm_busy)) {
        status = STATUS_BUSY;
    } else if (world.sa_lid && lid != world.sa_lid) {
        status = STATUS_REDIRECT;
        memset(mad + DATA, 0, IB_MAD_BYTES - DATA);
        cx_put(mad + DATA, CX_BE16(28), world.sa_lid);
    } else if (world.sm_refuses == attribute) {
        status = INVALID;
    } else {
        status = serve(local, from_qp, mad, &bytes);
    }
    mad[3] = mad[3] == IB_METHOD_SET ? IB_METHOD_GET_RESPONSE : mad[3] | 0x80;
    cx_put(mad, IB_MAD_STATUS, status);
    simulator_deliver(local, lid, mad, bytes, DELAY_MS);
}

void manager_report(unsigned number, const End *end)
{
    uint8_t mad[IB_MAD_BYTES] = { 1, CLASS_SA, 2, METHOD_REPORT };
    uint8_t *notice = mad + DATA;

    cx_put(mad, IB_MAD_ATTRIBUTE, IB_ATTR_NOTICE);
    notice[0] = 0x83; /* generic, of subnet management */
    cx_put(notice, IB_NOTICE_NUMBER, number);
    if (number == 144) {
        cx_put(notice, CX_BE16(12), end->lid);
        cx_put(notice, CX_BE32(16), end->dm ? CAN_MANAGE_DEVICES : 0);
    } else {
        put_gid(notice + 16, end);
    }
    for (const Local *local = locals; local < locals + MAX_LOCALS; local++) {
        if (local->subscribed[notice_index(number)] && local->subnet == end->subnet) {
            simulator_deliver(local, world.sm_lid, mad, sizeof(mad), DELAY_MS);
        }
    }
}
