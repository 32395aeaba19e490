/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    UNIT_INFO = 0x10,
    PROFILE = 0x11,
    SERVICES = 0x12,
    DIAG_CODE = 0x24,
    STATUS_NO_CONTROLLER = 0x100,
    STATUS_NO_SERVICES = 0x200,
    LATE_MS = 5000,
};

End ends[MAX_ENDS];
unsigned end_count;

#define E(member) KEY(End, member)
static const Key end_keys[] = {
    E(up), E(dm), E(lid), E(node), E(subnet), E(partition), E(slots), E(first),
    E(last), E(step), E(change), E(rom), E(real_slots), E(services),
    E(real_services), E(pad), E(version), E(io_class), E(send_size), E(diag),
    E(slot_diags), E(time), E(delay), E(name), E(service), E(description),
    E(qp), E(qkey), E(pkey), E(grh), E(only), E(slot), E(silent), E(refuse),
    E(twice), E(stray), E(cut), E(drop), E(busy), E(late), E(redirect), E(to),
    { 0 },
};

static void store(void *member, bool is_text, const char *value)
{
    char *text = member;

    if (!is_text) {
        *(uint32_t *)member = strtoul(value, NULL, 0);
        return;
    }
    for (; value[0] && value[1]; value += 2) {
        *text++ = (char)strtoul((char[]){ value[0], value[1], 0 }, NULL, 16);
    }
    *text = 0;
}

void assign(void *object, const Key *keys, const char *assignments)
{
    char name[32], value[129];
    int used;

    while (sscanf(assignments, " %31[a-z_]=%128s%n", name, value, &used) == 2) {
        const Key *key = keys;

        while (key->name && strcmp(key->name, name) != 0) {
            key++;
        }
        if (!key->name) {
            break;
        }
        store((char *)object + key->offset, key->is_text, value);
        assignments += used;
    }
    if (assignments[strspn(assignments, " \n")]) {
        errx(EXIT_FAILURE, "cannot understand \"%s\"", assignments);
    }
}

static void add_end(void)
{
    End *end = &ends[end_count];

    *end = (End){
        .up = 1, .dm = 1, .node = end_count, .lid = 100 + end_count,
        .slots = 1, .first = 1, .last = 256, .step = 1, .change = 1,
        .real_slots = 255, .services = 1, .real_services = 255,
        .io_class = 0x100, .send_size = 8260, .time = 12, .delay = 1,
        .qp = 1, .qkey = IB_QKEY_GSI, .name = "synthetic controller",
    };
    snprintf(end->description, sizeof(end->description), "end %u", end_count++);
}

bool configure_ends(const char *line)
{
    unsigned long first, last;
    char *rest;

    if (strncmp(line, "end ", 4) != 0) {
        return false;
    }
    first = last = strtoul(line + 4, &rest, 10);
    if (*rest == '-') {
        last = strtoul(rest + 1, &rest, 10);
    }
    if (last >= MAX_ENDS) {
        errx(EXIT_FAILURE, "there are at most %d ends", MAX_ENDS);
    }
    while (end_count <= last) {
        add_end();
    }
    for (; first <= last; first++) {
        assign(&ends[first], end_keys, rest);
    }
    return true;
}

uint64_t end_node_guid(const End *end)
{
    return UINT64_C(0x0002c90400000000) + (end->node << 8);
}

uint64_t end_port_guid(const End *end)
{
    return UINT64_C(0x0002c90400000001) + ((end - ends) << 8);
}

static void put_text(uint8_t *field, size_t bytes, const char *text)
{
    memcpy(field, text, strnlen(text, bytes));
}

static void class_info(const End *end, uint8_t *data)
{
    data[0] = data[1] = 1;
    data[7] = end->time;
}

static void redirection(const End *end, uint8_t *data)
{
    const End *to = &ends[end->to];

    class_info(to, data);
    if (end->redirect & BY_GID) {
        cx_put(data, CX_BE64(8), IB_DEFAULT_GID_PREFIX);
        cx_put(data, CX_BE64(16), end_port_guid(to));
    }
    cx_put(data, CX_BE16(28), end->redirect & BY_LID ? to->lid : 0);
    cx_put(data, CX_BE16(30), to->pkey);
    cx_put(data, CX_FIELD(32, 23, 0), to->qp);
    cx_put(data, CX_BE32(36), to->qkey);
}

static void unit_info(const End *end, uint8_t *data)
{
    cx_put(data, CX_BE16(0), end->change);
    data[2] = end->slots;
    data[3] = end->slot_diags << 1 | end->rom;
    for (unsigned slot = 1; slot <= 256; slot++) {
        /* A gap is empty, missing or reserved in turn. */
        static const uint8_t gaps[] = { 0, 0xf, 3 };
        bool listed = slot >= end->first && slot <= end->last &&
                      (slot - end->first) % end->step == 0;

        data[4 + (slot - 1) / 2] |= (listed ? 1 : gaps[slot % 3]) << slot % 2 * 4;
    }
}

/* It answers for any real slot, listed or not, as ib_srpt does. */
static unsigned profile(const End *end, unsigned slot, uint8_t *data)
{
    if (!slot || slot > end->real_slots) {
        return STATUS_NO_CONTROLLER;
    }
    cx_put(data, CX_BE64(0), UINT64_C(0x0002c90500000000) + (end->node << 8) + slot);
    cx_put(data, CX_FIELD(8, 31, 8), 0x0002c9);
    cx_put(data, CX_BE32(12), 0x11223344);
    cx_put(data, CX_BE16(16), end->version);
    cx_put(data, CX_FIELD(20, 31, 8), 0xabcdef);
    cx_put(data, CX_BE32(24), 0x55667788);
    cx_put(data, CX_BE16(28), end->io_class);
    cx_put(data, CX_BE16(30), 0x609e);
    cx_put(data, CX_BE16(32), 0x0108);
    cx_put(data, CX_BE16(34), 2);
    cx_put(data, CX_BE16(40), 511);
    data[43] = 4;
    cx_put(data, CX_BE32(44), end->send_size);
    cx_put(data, CX_BE32(48), 0x80000000);
    data[52] = 0x2b;
    data[54] = end->services;
    put_text(data + 64, 64, end->name);
    return 0;
}

static unsigned services(const End *end, uint32_t modifier, uint8_t *data)
{
    unsigned slot = modifier >> 16, last = modifier >> 8 & 0xff;
    unsigned first = modifier & 0xff;

    if (first > last || last - first > 3 || last >= end->services) {
        return IB_MAD_BAD_VALUE;
    }
    if (last >= end->real_services && !end->pad) {
        return STATUS_NO_SERVICES;
    }
    for (unsigned i = first; i <= last && i < end->real_services; i++, data += 48) {
        uint64_t id = UINT64_C(0xf5) << 56 | end->node << 16 | slot << 8 | i;
        char name[40];

        snprintf(name, sizeof(name), "SRP.T10:%016" PRIX64, id);
        put_text(data, 40, end->service[0] ? end->service : name);
        cx_put(data, CX_BE64(40), id);
    }
    return 0;
}

static unsigned serve(const End *end, unsigned attribute, uint32_t modifier,
                      uint8_t *data)
{
    switch (attribute) {
    case IB_ATTR_CLASS_PORT_INFO:
        class_info(end, data);
        return 0;
    case UNIT_INFO:
        unit_info(end, data);
        return 0;
    case PROFILE:
        return profile(end, modifier, data);
    case SERVICES:
        return services(end, modifier, data);
    case DIAG_CODE:
        cx_put(data, CX_BE32(0), end->diag + (end->slot_diags ? modifier : 0));
        return end->diag ? 0 : IB_MAD_UNSUPPORTED;
    default:
        return IB_MAD_UNSUPPORTED;
    }
}

bool use_up(uint32_t *count)
{
    bool any = *count;

    *count -= any;
    return any;
}

static void falsify(Reply *reply)
{
    memset(reply->mad + IB_MAD_DATA_OFFSET, 0x11, IB_MAD_BYTES - IB_MAD_DATA_OFFSET);
}

static void send_astray(Reply *reply, unsigned how)
{
    falsify(reply);
    reply->delay_ms = 0;
    reply->mad[12] ^= how == WRONG_TID;
    reply->mad[17] ^= (how == WRONG_ATTRIBUTE) << 6;
    reply->mad[23] ^= how == WRONG_MODIFIER;
    reply->from_lid += how == WRONG_SOURCE;
    if (how == WRONG_CLASS) {
        cx_put(reply->mad, IB_MAD_CLASS, IB_CLASS_PERFORMANCE);
    }
}

/* A false answer goes before the true one if astray, and after it if a copy. */
static unsigned spoil(End *end, Reply replies[2])
{
    replies->bytes = end->cut ? end->cut : IB_MAD_BYTES;
    if (use_up(&end->late)) {
        falsify(replies);
        replies->delay_ms = LATE_MS;
    }
    replies[1] = replies[0];
    if (end->stray) {
        send_astray(&replies[0], end->stray);
    } else {
        falsify(&replies[1]);
    }
    return end->stray || end->twice ? 2 : 1;
}

static bool admits(const End *end, const IbPacket *request)
{
    return request->bth.dest_qp == end->qp && request->deth.qkey == end->qkey &&
           (!end->pkey || ib_pkeys_match(request->bth.pkey, end->pkey)) &&
           request->has_grh == end->grh &&
           (!end->grh || cx_load_be(request->grh.dgid.raw + 8, 8) == end_port_guid(end));
}

unsigned end_answer(End *end, const IbPacket *request, Reply replies[2])
{
    const uint8_t *asked = request->payload;
    unsigned attribute = cx_get(asked, IB_MAD_ATTRIBUTE), status;
    uint32_t modifier = cx_get(asked, IB_MAD_MODIFIER);
    bool faulty = (!end->only || end->only == attribute) &&
                  (!end->slot || end->slot == modifier >> 16 * (attribute == SERVICES));
    bool redirects = faulty && end->redirect && request->bth.dest_qp == 1 &&
                     request->deth.qkey == IB_QKEY_GSI;
    uint8_t *data = replies->mad + IB_MAD_DATA_OFFSET;

    if (cx_get(asked, CX_BE32(0)) != (1u << 24 | CLASS_DM << 16 | 1 << 8 | IB_METHOD_GET) ||
        (!redirects && !admits(end, request)) ||
        (faulty && (end->silent || use_up(&end->drop)))) {
        return 0;
    }
    *replies = (Reply){ .bytes = IB_MAD_BYTES, .delay_ms = end->delay, .from_lid = end->lid };
    memcpy(replies->mad, asked, IB_MAD_DATA_OFFSET);
    if (faulty && use_up(&end->busy)) {
        status = STATUS_BUSY;
    } else if (redirects) {
        status = STATUS_REDIRECT;
        cx_put(replies->mad, IB_MAD_ATTRIBUTE, IB_ATTR_CLASS_PORT_INFO);
        redirection(end, data);
    } else if (faulty && end->refuse) {
        status = IB_MAD_UNSUPPORTED;
    } else {
        status = serve(end, attribute, modifier, data);
    }
    cx_put(replies->mad, IB_MAD_METHOD, IB_METHOD_GET_RESPONSE);
    cx_put(replies->mad, IB_MAD_STATUS, status);
    return faulty ? spoil(end, replies) : 1;
}
