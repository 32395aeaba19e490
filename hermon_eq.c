// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Event queues
 *
 * One event queue: its ring, and the interrupt that drains it. Only that
 * interrupt consumes entries, so it takes no lock. It reads no register, and
 * writes one: the doorbell that reports progress and arms the queue again.
 */

#include <linux/bitfield.h>
#include <linux/iopoll.h>

#include "hermon_cq.h"
#include "hermon_trace.h"

#define HERMON_CQS_PER_PAGE		(PAGE_SIZE / sizeof(struct hermon_cq *))
#define HERMON_EQ_DRAIN_POLL_US		100
#define HERMON_EQ_DRAIN_TIMEOUT_US	(10 * USEC_PER_SEC)

/* The entry with running number @count, if the card has written it */
static __always_inline const struct hermon_eqe *
hermon_eq_peek(const struct hermon_eq *eq, u32 count)
{
	u32 offset = (count & (eq->entries - 1)) << eq->entry_log2;
	const struct hermon_eqe *eqe;

	eqe = hermon_ring_at(&eq->ring, offset + eq->entry_skip);
	if (!(READ_ONCE(eqe->owner) & HERMON_EQE_ODD_LAP) !=
	    !(count & eq->entries))
		return NULL;

	dma_rmb(); /* the owner bit, then the rest of the entry */
	return eqe;
}

bool hermon_eq_has_entries(const struct hermon_eq *eq)
{
	return hermon_eq_peek(eq, READ_ONCE(eq->consumed));
}

/* Where the EQ keeps the CQ with this number, or NULL if it has had none near */
static __always_inline struct hermon_cq **hermon_eq_cq_slot(struct hermon_eq *eq,
							    u32 cqn)
{
	struct hermon_cq **page;

	if (unlikely(cqn / HERMON_CQS_PER_PAGE >= eq->cq_pages))
		return NULL;

	page = READ_ONCE(eq->cqs[cqn / HERMON_CQS_PER_PAGE]);
	return likely(page) ? &page[cqn % HERMON_CQS_PER_PAGE] : NULL;
}

/* An event can still be in the ring when its CQ is destroyed. */
static __always_inline void hermon_eq_notify_cq(struct hermon_eq *eq,
						const struct hermon_eqe *eqe)
{
	u32 cqn = be32_get_bits(eqe->object.number, HERMON_NUMBER_MASK);
	struct hermon_cq **slot = hermon_eq_cq_slot(eq, cqn);
	struct hermon_cq *cq = slot ? READ_ONCE(*slot) : NULL;

	if (likely(cq))
		hermon_cq_notify(cq);
}

/*
 * A full queue loses events, and no command brings them back. The card judges
 * fullness by the last doorbell that has reached it, which may be the one
 * before ours. Hence the margin of one more budget.
 */
static noinline void hermon_eq_check_backlog(struct hermon_eq *eq)
{
	if (hermon_eq_peek(eq, eq->consumed + eq->entries - 2 - HERMON_EQ_BUDGET))
		hermon_halt_soon(eq->dev, "an event queue overflowed");
}

/**
 * hermon_eq_interrupt() - take up to HERMON_EQ_BUDGET entries, and arm again
 * @irq: unused
 * @data: the EQ
 *
 * Arming a queue that still has entries brings another interrupt at once.
 *
 * Return: IRQ_NONE if there were no entries.
 */
irqreturn_t hermon_eq_interrupt(int irq, void *data)
{
	struct hermon_eq *eq = data;
	const struct hermon_eqe *eqe;
	u32 count = eq->consumed;
	bool found;

	if (unlikely(READ_ONCE(eq->muted)))
		return IRQ_NONE;

	while ((eqe = hermon_eq_peek(eq, count))) {
		trace_hermon_event(eq, eqe);
		if (likely(eqe->type == HERMON_EVENT_COMPLETION))
			hermon_eq_notify_cq(eq, eqe);
		else
			hermon_event_dispatch(eq->dev, eqe);

		if (unlikely(++count - eq->consumed == HERMON_EQ_BUDGET)) {
			hermon_eq_check_backlog(eq);
			break;
		}
	}

	found = count != eq->consumed;
	WRITE_ONCE(eq->consumed, count);
	hermon_write32(HERMON_EQ_DOORBELL_ARM | (count & HERMON_NUMBER_MASK),
		       eq->doorbell);
	return IRQ_RETVAL(found);
}

static bool hermon_eq_is_past(const struct hermon_eq *eq, u32 count)
{
	return (s32)(READ_ONCE(eq->consumed) - count) >= 0 ||
	       hermon_is_halted(eq->dev);
}

int hermon_eq_add_cq(struct hermon_eq *eq, struct hermon_cq *cq)
{
	u32 cqn = cq->object.number;

	lockdep_assert_held(&eq->dev->eqs.lock);
	if (!hermon_eq_cq_slot(eq, cqn)) {
		struct hermon_cq **page = (void *)get_zeroed_page(GFP_KERNEL);

		if (!page)
			return -ENOMEM;
		/* Its zeros, before the interrupt can find it */
		smp_store_release(&eq->cqs[cqn / HERMON_CQS_PER_PAGE], page);
	}

	/* The CQ's fields, likewise */
	smp_store_release(hermon_eq_cq_slot(eq, cqn), cq);
	return 0;
}

/* Returns once the interrupt neither calls the CQ's handler nor will again. */
void hermon_eq_forget_cq(struct hermon_eq *eq, struct hermon_cq *cq)
{
	WRITE_ONCE(*hermon_eq_cq_slot(eq, cq->object.number), NULL);
	synchronize_irq(eq->irq);
}

/*
 * Waits until the entries that are in the ring now have been taken. A destroyed
 * CQ's last event would put the arming sequence of its number's next owner out
 * of step.
 */
void hermon_eq_drain(struct hermon_eq *eq)
{
	bool past;
	u32 end;

	guard(hermon_gate)(eq->dev);
	end = READ_ONCE(eq->consumed);
	for (u32 n = 0; n < eq->entries && hermon_eq_peek(eq, end); n++)
		end++;
	if (read_poll_timeout(hermon_eq_is_past, past, past,
			      HERMON_EQ_DRAIN_POLL_US,
			      HERMON_EQ_DRAIN_TIMEOUT_US, false, eq, end))
		hermon_warn(eq->dev, "the interrupts of vector %u do not arrive\n",
			    eq->vector);
}

static int hermon_eq_map_doorbell(struct hermon_eq *eq)
{
	const struct hermon_location page = {
		.bar = HERMON_UAR_BAR,
		.offset = eq->number / HERMON_EQS_PER_UAR * HERMON_PAGE_BYTES,
	};

	eq->uar = hermon_bus_map(eq->dev, "EQ doorbell", page,
				 HERMON_PAGE_BYTES);
	if (IS_ERR(eq->uar))
		return PTR_ERR(eq->uar);

	eq->doorbell = eq->uar + HERMON_UAR_EQ_DOORBELL +
		       eq->number % HERMON_EQS_PER_UAR * HERMON_EQ_DOORBELL_STRIDE;
	return 0;
}

/* Firmware marks the ring empty, and the queue starts out armed. */
int hermon_eq_hand_over(struct hermon_eq *eq)
{
	struct hermon_eq_context context = {
		.flags = be32_encode_bits(HERMON_EQC_ARMED, HERMON_EQC_STATE),
		.entries_log2 = ilog2(eq->entries),
		.vector = cpu_to_be16(eq->vector),
		.ring = hermon_ring_context(&eq->ring),
	};

	eq->consumed = 0;
	hermon_ring_translate(eq->dev, &eq->ring);
	return hermon_run(eq->dev, HERMON_OP_SW2HW_EQ, .in_modifier = eq->number,
			  .in = HERMON_BOX(context));
}

/* The EQ's memory. This and hermon_eq_free() leave the card out of it. */
int hermon_eq_alloc(struct hermon_dev *dev, struct hermon_eq *eq, u32 entries)
{
	int err;

	eq->dev = dev;
	eq->entries = entries;
	eq->entry_log2 = dev->caps.eqe_log2;
	eq->entry_skip = BIT(eq->entry_log2) - sizeof(struct hermon_eqe);
	eq->cq_pages = DIV_ROUND_UP(dev->pools[HERMON_POOL_CQ].range.end,
				    HERMON_CQS_PER_PAGE);
	eq->cqs = kvcalloc(eq->cq_pages, sizeof(*eq->cqs), GFP_KERNEL);
	if (!eq->cqs)
		return -ENOMEM;

	err = hermon_ring_alloc(dev, &eq->ring, entries << eq->entry_log2);
	if (err)
		kvfree(eq->cqs);
	return err;
}

void hermon_eq_free(struct hermon_eq *eq)
{
	hermon_ring_free(eq->dev, &eq->ring);
	for (u32 i = 0; i < eq->cq_pages; i++)
		free_page((unsigned long)eq->cqs[i]);
	kvfree(eq->cqs);
}

static int hermon_eq_go_live(struct hermon_eq *eq)
{
	int err;

	guard(hermon_gate)(eq->dev);
	err = hermon_eq_hand_over(eq);

	/* All of it, before an interrupt that is already shared looks at it */
	smp_store_release(&eq->live, !err);
	return err;
}

/* The caller has set eq->vector, and sees to the interrupt. */
int hermon_eq_create(struct hermon_dev *dev, struct hermon_eq *eq, u32 entries)
{
	int err;

	err = hermon_pool_alloc(dev, HERMON_POOL_EQ, &eq->number);
	if (err)
		return err;
	err = hermon_eq_alloc(dev, eq, entries);
	if (err)
		goto free_number;
	err = hermon_eq_map_doorbell(eq);
	if (err)
		goto free_memory;
	err = hermon_eq_go_live(eq);
	if (err)
		goto unmap;
	return 0;

unmap:
	iounmap(eq->uar);
free_memory:
	hermon_eq_free(eq);
free_number:
	hermon_pool_free(dev, HERMON_POOL_EQ, eq->number);
	return err;
}

/* Its interrupt has been freed. Takes an EQ that was never created too. */
void hermon_eq_destroy(struct hermon_eq *eq)
{
	if (!eq->live)
		return;

	scoped_guard(hermon_gate, eq->dev) {
		eq->live = false;
		hermon_reclaim(eq->dev, HERMON_OP_HW2SW_EQ, .in_modifier = eq->number,
			       .op_modifier = HERMON_HW2SW_NO_MAILBOX);
	}
	iounmap(eq->uar);
	hermon_eq_free(eq);
	hermon_pool_free(eq->dev, HERMON_POOL_EQ, eq->number);
}
