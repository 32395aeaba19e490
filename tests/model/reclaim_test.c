/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Memory is the card's until it gives it back, or is reset: C12. */
#include "verbs.h"

typedef enum Part {
    QP_RING, QP_RECORD, CQ_RING, CQ_RECORD, SRQ_RING, SRQ_RECORD, REGION,
    EQ_RING, AUX_AREA, ICM, PARTS,
} Part;

/* One of each object, all idle. */
typedef struct Holdings {
    Rig *rig;
    struct {
        const uint8_t *page;
        uint16_t reclaim;
        uint32_t number;
    } parts[PARTS];
} Holdings;

static Holdings lend_everything(void)
{
    Node *node = node_open("");
    Rig *rig = node->rig;
    Qp *qp = qp_new(node, TRANSPORT_RC);
    Cq *cq = cq_create(node, 9);
    Srq *srq = srq_create(node);
    EventQueue eq = driver_describe_eq(rig, FIRST_EQ + 2, 9);

    CHECK_EQ(command(rig, OP_SW2HW_EQ, 0, eq.number), CX_OK);
    qp_ready(qp);
    return (Holdings){ rig, {
        [QP_RING] = { qp->rq, OP_2RST, qp->number },
        [QP_RECORD] = { qp->record, OP_2RST, qp->number },
        [CQ_RING] = { cq_entry(cq, 511), OP_HW2SW_CQ, cq->number },
        [CQ_RECORD] = { cq->record, OP_HW2SW_CQ, cq->number },
        [SRQ_RING] = { srq->ring, OP_HW2SW_SRQ, srq->number },
        [SRQ_RECORD] = { srq->record, OP_HW2SW_SRQ, srq->number },
        [REGION] = { node->memory + MEMORY_BYTES - 1, OP_HW2SW_MPT, FIRST_MPT },
        [EQ_RING] = { eq.ring, OP_HW2SW_EQ, eq.number },
        [AUX_AREA] = { rig->driver->aux_area, OP_CLOSE_HCA },
        [ICM] = { rig->driver->tables[TABLE_MCG], OP_CLOSE_HCA },
    } };
}

static CxStatus reclaim(const Holdings *held, Part part)
{
    uint16_t opcode = held->parts[part].reclaim;
    uint8_t quietly = opcode == OP_2RST ? 3 : opcode != OP_CLOSE_HCA;

    return command(held->rig, opcode, quietly, held->parts[part].number);
}

TEST(reclaim, finds_memory_freed_before_it)
{
    for (Part part = 0; part <= EQ_RING; part++) {
        Holdings held = lend_everything();

        dma_free(held.parts[part].page, 1);
        CHECK_REFUSED(held.rig, reclaim(&held, part), CX_OK, "C12");
    }
}

TEST(reclaim, looks_between_the_ends_of_a_ring)
{
    Node *node = node_open("");
    Cq *cq = cq_create(node, 13);

    dma_free(cq->ring + (size_t)37 * PAGE_BYTES, 1);
    CHECK_REFUSED(node->rig, command(node->rig, OP_HW2SW_CQ, 1, cq->number),
                  CX_OK, "C12");
}

TEST(reclaim, failure_leaves_the_memory_in_use)
{
    for (Part part = 0; part < PARTS; part++) {
        Holdings held = lend_everything();

        rig_fault(held.rig, "command-fail any 1 1");
        CHECK_EQ(reclaim(&held, part), CX_INTERNAL_ERROR);
        pass_time(CX_SECOND);
        CHECK_VIOLATIONS(held.rig, "");
        dma_free(held.parts[part].page, 1);
        pass_time(CX_SECOND);
        CHECK_VIOLATIONS(held.rig, "C12");
    }
}

TEST(reclaim, dead_card_is_reset_before_its_memory_is_freed)
{
    Holdings held = lend_everything();

    rig_fault(held.rig, "catastrophic");
    dma_free(held.parts[CQ_RING].page, 1);
    driver_reset(held.rig);
    CHECK_VIOLATIONS(held.rig, "C12");

    held = lend_everything();
    rig_fault(held.rig, "catastrophic");
    driver_reset(held.rig);
    dma_free(held.parts[CQ_RING].page, 1);
    pass_time(CX_SECOND);
    CHECK_VIOLATIONS(held.rig, "");
}

TEST(reclaim, hung_command_keeps_both_mailboxes)
{
    for (unsigned output = 0; output < 2; output++) {
        Rig *rig = driver_open("");
        Driver *driver = rig->driver;

        rig_fault(rig, "command-hang MAD_IFC");
        driver_post(rig, (Command){ OP_MAD_IFC, 0, 1, bus_address(driver->in),
                                    bus_address(driver->out) });
        dma_free(output ? driver->out : driver->in, 1);
        pass_time(CX_SECOND);
        CHECK_VIOLATIONS(rig, "C12");
    }
}
