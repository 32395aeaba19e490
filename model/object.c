/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Object numbers: which are valid, who owns them, and the ICM behind them. */
#include "icm.h"

#include <stdlib.h>

enum { MAX_TABLES = 5, IPXE_PD = 0x123456, NUMBER_BITS = 24 };

/* The most that an object takes unasked.  A QP can always hold two WQEs. */
enum { QP_COST_BYTES = 8192, OBJECT_COST_BYTES = 512 };

typedef struct Kind {
    const char *name;
    unsigned table_count;
    CxIcmTable tables[MAX_TABLES];
} Kind;

static const Kind kinds[CX_KINDS] = {
    [CX_QP] = { "QP", 5, { CX_ICM_QPC, CX_ICM_AUXC, CX_ICM_ALTC, CX_ICM_RDMARC,
                           CX_ICM_CMPT } },
    [CX_SRQ] = { "SRQ", 2, { CX_ICM_SRQC, CX_ICM_CMPT } },
    [CX_CQ] = { "CQ", 2, { CX_ICM_CQC, CX_ICM_CMPT } },
    [CX_EQ] = { "EQ", 2, { CX_ICM_EQC, CX_ICM_CMPT } },
    [CX_MPT] = { "MPT", 1, { CX_ICM_DMPT } },
};

typedef struct CxObjects {
    CxTable tables[CX_KINDS];
    uint32_t counts[CX_KINDS];
} CxObjects;

const char *cx_kind_name(CxKind kind)
{
    return kinds[kind].name;
}

uint32_t cx_object_count(const CxCard *card, CxKind kind)
{
    return card->objects->counts[kind];
}

static uint32_t index_of(const CxCard *card, CxKind kind, uint32_t number)
{
    if (kind == CX_QP && number < CX_BIT(NUMBER_BITS)) {
        return number & ((1u << card->hca.log_count[CX_QP]) - 1);
    }
    return number;
}

static size_t cost_bytes(CxKind kind)
{
    return kind == CX_QP ? QP_COST_BYTES : OBJECT_COST_BYTES;
}

static uint64_t entry_of(CxKind kind, CxIcmTable table, uint32_t index)
{
    return table == CX_ICM_CMPT
               ? ((uint64_t)kind << CX_LOG_CMPTS_PER_KIND) + index
               : index;
}

CxStatus cx_object_check(CxCard *card, CxKind kind, uint32_t number)
{
    uint32_t index = index_of(card, kind, number);

    if (index >= card->hca.limit[kind]) {
        return cx_refuse(card, CX_BAD_INDEX, "C26", "%s 0x%x is past the last, "
                         "0x%x", kinds[kind].name, number,
                         card->hca.limit[kind] - 1);
    }
    if (index < card->caps.reserved[kind]) {
        return cx_refuse(card, CX_BAD_RESOURCE, "C26", "%s 0x%x is reserved",
                         kinds[kind].name, number);
    }
    if (index < card->hca.first[kind]) {
        return cx_refuse(card, CX_BAD_RESOURCE, "C27",
                         "the doorbell of %s 0x%x is in a reserved UAR",
                         kinds[kind].name, number);
    }
    return CX_OK;
}

static void drop_tables(CxCard *card, CxKind kind, uint32_t index,
                        unsigned table_count)
{
    for (unsigned i = 0; i < table_count; i++) {
        CxIcmTable table = kinds[kind].tables[i];

        cx_icm_drop(card, table, entry_of(kind, table, index), 1);
    }
}

static void verify_tables(CxCard *card, CxKind kind, uint32_t index)
{
    for (unsigned i = 0; i < kinds[kind].table_count; i++) {
        CxIcmTable table = kinds[kind].tables[i];

        cx_icm_verify(card, table, entry_of(kind, table, index));
    }
}

CxStatus cx_object_add(CxCard *card, CxKind kind, uint32_t number, void *object)
{
    uint32_t index = index_of(card, kind, number);
    CxStatus status = cx_object_check(card, kind, number);

    if (status) {
        return status;
    }
    if (cx_object_find(card, kind, number)) {
        return cx_refuse(card, CX_BAD_OWNERSHIP, "C28", "the card owns %s 0x%x "
                         "already", kinds[kind].name, number);
    }
    for (unsigned i = 0; i < kinds[kind].table_count; i++) {
        CxIcmTable table = kinds[kind].tables[i];

        status = cx_icm_hold(card, table, entry_of(kind, table, index), 1,
                             "C22");
        if (status) {
            drop_tables(card, kind, index, i);
            return status;
        }
    }
    status = cx_budget_claim(card, cost_bytes(kind));
    if (status) {
        drop_tables(card, kind, index, kinds[kind].table_count);
        return status;
    }
    verify_tables(card, kind, index);
    cx_table_set(&card->objects->tables[kind], index, object);
    card->objects->counts[kind]++;
    return CX_OK;
}

void cx_object_remove(CxCard *card, CxKind kind, uint32_t number)
{
    uint32_t index = index_of(card, kind, number);

    verify_tables(card, kind, index);
    drop_tables(card, kind, index, kinds[kind].table_count);
    cx_table_set(&card->objects->tables[kind], index, NULL);
    card->objects->counts[kind]--;
    cx_budget_refund(card, cost_bytes(kind));
}

void *cx_object_find(const CxCard *card, CxKind kind, uint32_t number)
{
    return cx_table_get(&card->objects->tables[kind],
                        index_of(card, kind, number));
}

void *cx_object_owned(CxCard *card, CxKind kind, uint32_t number,
                      CxStatus *status)
{
    void *object = cx_object_find(card, kind, number);

    *status = cx_object_check(card, kind, number);
    if (!*status && !object) {
        *status = cx_refuse(card, CX_BAD_OWNERSHIP, "C28", "software owns %s "
                            "0x%x", kinds[kind].name, number);
    }
    return object;
}

void *cx_object_next(const CxCard *card, CxKind kind, uint32_t *index)
{
    return cx_table_next(&card->objects->tables[kind], index);
}

CxStatus cx_object_hold_reserved(CxCard *card)
{
    CxStatus status = CX_OK;

    for (CxKind kind = 0; kind < CX_KINDS; kind++) {
        for (unsigned i = 0; !status && i < kinds[kind].table_count; i++) {
            CxIcmTable table = kinds[kind].tables[i];

            status = cx_icm_hold(card, table, entry_of(kind, table, 0),
                                 card->caps.reserved[kind], "C21");
        }
    }
    return status;
}

CxStatus cx_mcg_entry_check(CxCard *card, uint32_t index)
{
    return cx_icm_check(card, CX_ICM_MCG, index, 1, "C22");
}

CxStatus cx_pd_check(CxCard *card, uint32_t pd)
{
    if (pd < card->caps.reserved_pds) {
        return cx_refuse(card, CX_BAD_RESOURCE, "C26", "PD %u is reserved", pd);
    }
    if (pd == IPXE_PD) {
        cx_tolerated(card, "T15");
    } else if (pd >= CX_BIT(card->caps.log_max_pds)) {
        return cx_refuse(card, CX_BAD_INDEX, "C26", "no PD 0x%x", pd);
    }
    return CX_OK;
}

CxStatus cx_uar_check(CxCard *card, uint32_t uar)
{
    if (uar < card->hca.first_uar || uar >= card->hca.uars) {
        return cx_refuse(card, CX_BAD_RESOURCE, "C27", "UAR %u is outside %u "
                         "to %u", uar, card->hca.first_uar, card->hca.uars - 1);
    }
    if (uar < CX_EQ_UARS) {
        cx_tolerated(card, "T20");
    }
    return CX_OK;
}

static void object_create(CxCard *card)
{
    card->objects = cx_alloc(sizeof(*card->objects));
}

static void object_stop(CxCard *card)
{
    for (CxKind kind = 0; kind < CX_KINDS; kind++) {
        cx_table_clear(&card->objects->tables[kind]);
        card->objects->counts[kind] = 0;
    }
}

static void object_destroy(CxCard *card)
{
    free(card->objects);
}

const CxComponent cx_object_component = {
    .create = object_create,
    .stop = object_stop,
    .destroy = object_destroy,
};
