/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Stores to a UAR page or its BlueFlame page, put together into doorbells. */
#include <stdlib.h>
#include <string.h>

#include "doorbell.h"
#include "qp.h"

enum {
    WORD_BYTES = 4,
    SEND_DOORBELL_UNUSED = 0x10,
    SEND_DOORBELL = 0x14,
    SEND_DOORBELL_QPN = CX_FIELD(0x00, 31, 8),
    CQ_DOORBELL = 0x20,
    CQ_DOORBELL_INDEX = 0x24,

    BLUEFLAME_REGISTERS = 8,
    BLUEFLAME_HALF_BYTES = 256,
    QPN_BITS_ON_VLAN_FLAGS = 0xc0,
};

typedef struct BlueFlame {
    bool used;       /* since its owner may have changed */
    unsigned half;   /* being filled, or else filled last */
    unsigned filled; /* bytes; 0 between copies */
    uint8_t copy[BLUEFLAME_HALF_BYTES];
} BlueFlame;

typedef struct Uar {
    unsigned qps;
    bool arm_begun;
    uint8_t arm[2 * WORD_BYTES];
    BlueFlame registers[BLUEFLAME_REGISTERS];
} Uar;

static Uar *uar_get(CxCard *card, uint32_t index)
{
    Uar *uar = cx_table_get(&card->queues->uars, index);

    if (!uar) {
        uar = cx_alloc(sizeof(*uar));
        cx_table_set(&card->queues->uars, index, uar);
    }
    return uar;
}

/*
 * A new QP may bring a new owner of a register, who starts at either half.  If
 * it is the page's first, the last owner may have died in mid-copy.
 */
void cx_uar_add_qp(CxCard *card, uint32_t index)
{
    Uar *uar = uar_get(card, index);

    for (unsigned i = 0; i < BLUEFLAME_REGISTERS; i++) {
        uar->registers[i].used = false;
        if (!uar->qps) {
            uar->registers[i].filled = 0;
        }
    }
    uar->qps++;
}

void cx_uar_remove_qp(CxCard *card, uint32_t index)
{
    uar_get(card, index)->qps--;
}

void cx_uars_free(CxCard *card)
{
    Uar *uar;

    for (uint32_t i = 0; (uar = cx_table_next(&card->queues->uars, &i)); i++) {
        free(uar);
    }
    cx_table_clear(&card->queues->uars);
}

/* The QP that a doorbell on page @uar may start, if any. */
static CxQp *rung_qp(CxCard *card, uint32_t uar, uint32_t qpn, const char *rule)
{
    CxQp *qp = cx_qp_find(card, qpn);

    if (!qp || !qp->sq.ring.slots) {
        card->counters.dead_doorbells++;
        return NULL;
    }
    if (cx_qpc(qp, QPC_UAR) != uar) {
        cx_violation(card, rule, "QP %#x of UAR %u was rung on UAR %u", qpn,
                     cx_qpc(qp, QPC_UAR), uar);
        return NULL;
    }
    return qp;
}

static void ring_send(CxCard *card, uint32_t uar, const uint8_t *word)
{
    CxQp *qp = rung_qp(card, uar, cx_get(word, SEND_DOORBELL_QPN), "D11");

    card->counters.send_doorbells++;
    if (qp) {
        cx_sq_ring(qp);
    }
}

static void store_arm_half(CxCard *card, uint32_t index, unsigned offset,
                           const uint8_t *word)
{
    Uar *uar = uar_get(card, index);
    bool second = offset == CQ_DOORBELL_INDEX;

    if (uar->arm_begun != second) {
        cx_violation(card, "D27", "UAR %u: a torn CQ doorbell", index);
    }
    memcpy(uar->arm + offset - CQ_DOORBELL, word, WORD_BYTES);
    if (second && uar->arm_begun) {
        cx_tolerated(card, "W6");
        cx_cq_arm(card, index, uar->arm);
    }
    uar->arm_begun = !second;
}

void cx_doorbell_write(CxCard *card, uint32_t uar, unsigned offset,
                       const uint8_t *data, unsigned bytes)
{
    if (offset == SEND_DOORBELL) {
        ring_send(card, uar, data);
    } else if (offset == SEND_DOORBELL_UNUSED) {
        cx_tolerated(card, "W6");
        if (bytes > WORD_BYTES) {
            ring_send(card, uar, data + WORD_BYTES);
        }
    } else if (offset == CQ_DOORBELL && bytes > WORD_BYTES) {
        cx_cq_arm(card, uar, data);
    } else if (offset == CQ_DOORBELL || offset == CQ_DOORBELL_INDEX) {
        store_arm_half(card, uar, offset, data);
    } else {
        cx_violation(card, "C1", "UAR %u has no doorbell at %#x", uar, offset);
    }
}

/* D14.  False if the store cannot be part of a copy. */
static bool follows_on(CxCard *card, uint32_t uar, BlueFlame *flame,
                       unsigned half, unsigned at)
{
    if (flame->filled && (half != flame->half || at != flame->filled)) {
        cx_violation(card, "D14",
                     "UAR %u: a BlueFlame store at %u in half %u, while half "
                     "%u holds %u bytes of a copy",
                     uar, at, half, flame->half, flame->filled);
        flame->filled = 0;
    } else if (!flame->filled && at) {
        cx_violation(card, "D14",
                     "UAR %u: a BlueFlame store at %u, outside any copy", uar,
                     at);
    } else if (!at && flame->used && half == flame->half) {
        cx_violation(card, "D14", "UAR %u: BlueFlame half %u twice in a row",
                     uar, half);
    }
    return at == flame->filled;
}

static void finish_copy(CxCard *card, uint32_t uar, BlueFlame *flame)
{
    unsigned bytes = cx_get(flame->copy, CTRL_UNITS) * WQE_UNIT_BYTES;
    CxQp *qp;

    if (bytes > BLUEFLAME_HALF_BYTES) {
        cx_violation(card, "D14", "UAR %u: a WQE of %u bytes by BlueFlame", uar,
                     bytes);
        flame->filled = 0;
        return;
    }
    if (flame->filled < bytes) {
        return;
    }
    flame->filled = 0;
    card->counters.blueflame_doorbells++;
    qp = rung_qp(card, uar, cx_get(flame->copy, CTRL_BLUEFLAME_QPN), "D12");
    if (qp && cx_qp_is_raw(qp) && qp->qpn & QPN_BITS_ON_VLAN_FLAGS) {
        cx_violation(card, "D15", "QP %#x uses BlueFlame, so its number asks "
                     "for a VLAN tag", qp->qpn);
    }
    if (qp) {
        cx_sq_ring_with(qp, flame->copy);
    }
}

void cx_blueflame_write(CxCard *card, uint32_t uar, unsigned offset,
                        const uint8_t *data, unsigned bytes)
{
    unsigned half = offset / BLUEFLAME_HALF_BYTES;
    unsigned at = offset % BLUEFLAME_HALF_BYTES;
    BlueFlame *flame;

    if (half / 2 >= BLUEFLAME_REGISTERS) {
        cx_violation(card, "D14", "UAR %u has no BlueFlame register at %#x",
                     uar, offset);
        return;
    }
    flame = &uar_get(card, uar)->registers[half / 2];
    if (!follows_on(card, uar, flame, half % 2, at)) {
        return;
    }
    memcpy(flame->copy + at, data, bytes);
    flame->filled += bytes;
    flame->half = half % 2;
    flame->used = true;
    if (flame->filled % WQE_CHUNK_BYTES == 0) {
        finish_copy(card, uar, flame);
    }
}
