// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Interrupts
 *
 * Gives the EQs their interrupts, and the CQs their EQs. The first vector, or
 * INTx, serves asynchronous events. Each other vector serves one completion EQ
 * on its own CPU; if there is no other, the first serves that EQ too.
 *
 * An EQ must have room for an event from each of its CQs, and room for all CQs
 * takes megabytes. So a completion EQ is small and takes only so many. Any more
 * go to one large spill EQ on the first vector. Both are made on first use.
 *
 * The PCI core reaches into the card to set up or mask a vector. So all such
 * calls hold health.halt_lock, which keeps them out of a reset.
 */

#include <linux/pci.h>
#include <linux/sched/mm.h>

#include "hermon_cq.h"

/* The line must drop before the EQs are read, or an event could be missed. */
static void hermon_irq_clear_intx(struct hermon_dev *dev)
{
	u8 bit = dev->caps.intx_bit;

	hermon_write32(BIT(bit % 32),
		       dev->eqs.intx_clear + (bit < 32 ? sizeof(u32) : 0));
}

static irqreturn_t hermon_irq_serve_guest(int irq, struct hermon_eq *eq)
{
	/* Pairs with hermon_eq_go_live() */
	if (eq->vector || !smp_load_acquire(&eq->live))
		return IRQ_NONE;
	return hermon_eq_interrupt(irq, eq);
}

static irqreturn_t hermon_irq_first_vector(int irq, void *data)
{
	struct hermon_eq *async = data;
	struct hermon_eqs *eqs = &async->dev->eqs;
	bool muted = READ_ONCE(async->muted);

	if (eqs->intx_clear && (!muted || READ_ONCE(eqs->runs_on)))
		hermon_irq_clear_intx(async->dev);
	if (muted)
		return IRQ_NONE;

	return hermon_eq_interrupt(irq, async) |
	       hermon_irq_serve_guest(irq, &eqs->completion[0]) |
	       hermon_irq_serve_guest(irq, &eqs->spill);
}

static int hermon_irq_request(struct hermon_eq *eq, irq_handler_t handler)
{
	struct pci_dev *pdev = eq->dev->pdev;
	int irq = pci_irq_vector(pdev, eq->vector);
	int node = dev_to_node(&pdev->dev);
	unsigned int noio;
	int err;

	guard(mutex)(&eq->dev->health.halt_lock);
	noio = memalloc_noio_save();
	err = request_irq(irq, handler, pdev->msix_enabled ? 0 : IRQF_SHARED,
			  eq->name, eq);
	memalloc_noio_restore(noio);
	if (err)
		return err;

	WRITE_ONCE(eq->irq, irq);
	if (eq->vector)
		irq_set_affinity(irq, cpumask_of(cpumask_local_spread(eq->vector - 1, node)));
	return 0;
}

static void hermon_irq_free(struct hermon_eq *eq)
{
	guard(mutex)(&eq->dev->health.halt_lock);
	free_irq(eq->irq, eq);
	WRITE_ONCE(eq->irq, 0);
}

static int hermon_irq_open(struct hermon_dev *dev, struct hermon_eq *eq,
			   u32 entries)
{
	int err;

	lockdep_assert_held(&dev->eqs.lock);
	if (eq->live)
		return 0;

	if (!eq->vector) {
		WRITE_ONCE(eq->irq, dev->eqs.async.irq);
		return hermon_eq_create(dev, eq, entries);
	}

	err = hermon_eq_create(dev, eq, entries) ?:
	      hermon_irq_request(eq, hermon_eq_interrupt);
	if (err)
		hermon_eq_destroy(eq);
	return err;
}

/* Sets cq->eq, until hermon_irq_remove_cq(). EQs last as long as the device. */
int hermon_irq_add_cq(struct hermon_dev *dev, struct hermon_cq *cq, u32 vector)
{
	u32 entries = dev->profile.sizes[HERMON_SIZE_COMPLETION_EQ];
	u32 all_cqs = hermon_pool_capacity(&dev->pools[HERMON_POOL_CQ]);
	struct hermon_eqs *eqs = &dev->eqs;
	struct hermon_eq *eq;
	int err;

	if (vector >= eqs->completion_count)
		return -EINVAL;

	guard(mutex)(&eqs->lock);
	eq = &eqs->completion[vector];
	if (eq->cq_count == entries - HERMON_EQ_SPARE) {
		eq = &eqs->spill;
		entries = roundup_pow_of_two(all_cqs + HERMON_EQ_SPARE);
	}

	err = hermon_irq_open(dev, eq, entries) ?: hermon_eq_add_cq(eq, cq);
	if (err)
		return err;

	eq->cq_count++;
	cq->eq = eq;
	return 0;
}

/* For a CQ that the card does not hold */
void hermon_irq_remove_cq(struct hermon_dev *dev, struct hermon_cq *cq)
{
	hermon_eq_forget_cq(cq->eq, cq);
	hermon_eq_drain(cq->eq);

	guard(mutex)(&dev->eqs.lock);
	cq->eq->cq_count--;
}

/* Goes through all EQs, made or not, as @i counts from 0; then gives NULL. */
static struct hermon_eq *hermon_irq_nth_eq(struct hermon_eqs *eqs, u32 i)
{
	if (i < 2)
		return i ? &eqs->spill : &eqs->async;
	return i - 2 < eqs->completion_count ? &eqs->completion[i - 2] : NULL;
}

static void hermon_irq_wait_for_handlers(struct hermon_eqs *eqs)
{
	struct hermon_eq *eq;

	for (u32 i = 0; (eq = hermon_irq_nth_eq(eqs, i)); i++) {
		int irq = READ_ONCE(eq->irq);

		if (irq)
			synchronize_irq(irq);
	}
}

static void hermon_irq_set_muted(struct hermon_eqs *eqs, bool muted)
{
	struct hermon_eq *eq;

	for (u32 i = 0; (eq = hermon_irq_nth_eq(eqs, i)); i++)
		WRITE_ONCE(eq->muted, muted);
}

/* Keeps the handlers off the card's registers, for a reset. */
void hermon_irq_mute(struct hermon_dev *dev)
{
	if (!dev->eqs.completion_count)
		return;

	hermon_irq_set_muted(&dev->eqs, true);
	hermon_irq_wait_for_handlers(&dev->eqs);
}

/**
 * hermon_irq_retire() - end the events of an object
 * @dev: the card
 * @id: the object's pool
 * @object: a published object
 *
 * Context: Sleeps, and waits for the object's event handler to return.
 */
void hermon_irq_retire(struct hermon_dev *dev, enum hermon_pool_id id,
		       struct hermon_object *object)
{
	hermon_pool_unpublish(&dev->pools[id], object);
	/* Of all EQs, since a card in trouble can put any event on any. */
	hermon_irq_wait_for_handlers(&dev->eqs);
	disable_work_sync(&object->deliver);
}

static void hermon_irq_free_vectors(struct hermon_dev *dev)
{
	struct hermon_eqs *eqs = &dev->eqs;

	guard(mutex)(&dev->health.halt_lock);
	eqs->completion_count = 0;
	kfree(eqs->completion);
	if (!IS_ERR_OR_NULL(eqs->intx_clear))
		iounmap(eqs->intx_clear);
	pci_free_irq_vectors(dev->pdev);
}

/* Needs hermon_irq_free_vectors() afterwards, even after a failure. */
static int hermon_irq_alloc_vectors(struct hermon_dev *dev)
{
	/* One EQ's number is kept for the spill. */
	u32 wanted = min(num_online_cpus() + 1,
			 hermon_pool_capacity(&dev->pools[HERMON_POOL_EQ]) - 1);
	struct hermon_eqs *eqs = &dev->eqs;
	int vectors, count;

	guard(mutex)(&dev->health.halt_lock);
	vectors = pci_alloc_irq_vectors(dev->pdev, 1, wanted,
					(eqs->avoid_msix ? 0 : PCI_IRQ_MSIX) |
						PCI_IRQ_INTX);
	if (vectors < 0) {
		hermon_err(dev, "the card gets neither MSI-X nor INTx\n");
		return vectors;
	}

	count = max(vectors - 1, 1);
	eqs->completion = kcalloc(count, sizeof(*eqs->completion), GFP_KERNEL);
	if (!eqs->completion)
		return -ENOMEM;

	for (int i = 0; i < count; i++) {
		eqs->completion[i].vector = vectors > 1 ? i + 1 : 0;
		snprintf(eqs->completion[i].name, sizeof(eqs->completion[i].name),
			 "hermon-%d@pci:%s", i, pci_name(dev->pdev));
	}
	eqs->completion_count = count;

	if (!dev->pdev->msix_enabled)
		eqs->intx_clear = hermon_bus_map(dev, "interrupt register",
						 dev->fw.clear_interrupt,
						 sizeof(u64));
	return PTR_ERR_OR_ZERO(eqs->intx_clear);
}

static void hermon_irq_unmap_events(struct hermon_dev *dev)
{
	hermon_cmd_use_polling(dev);
	hermon_reclaim(dev, HERMON_OP_MAP_EQ, .immediate = hermon_event_mask(dev),
		       .in_modifier = HERMON_MAP_EQ_UNMAP | dev->eqs.async.number);
}

static int hermon_irq_map_events(struct hermon_dev *dev)
{
	int err;

	err = hermon_run(dev, HERMON_OP_MAP_EQ,
			 .immediate = hermon_event_mask(dev),
			 .in_modifier = dev->eqs.async.number);
	if (err)
		return err;

	/* If interrupts do not work, let a harmless command find that out. */
	hermon_cmd_use_events(dev);
	err = hermon_run(dev, HERMON_OP_NOP, .in_modifier = HERMON_NOP_AT_ONCE);
	if (!err)
		return 0;

	if (dev->pdev->msix_enabled && hermon_eq_has_entries(&dev->eqs.async) &&
	    err == -ETIMEDOUT)
		err = HERMON_MSIX_IS_DEAD;
	hermon_irq_unmap_events(dev);
	return err;
}

int hermon_irq_start(struct hermon_dev *dev)
{
	struct hermon_eqs *eqs = &dev->eqs;
	int err;

	mutex_init(&eqs->lock);
	snprintf(eqs->async.name, sizeof(eqs->async.name), "hermon-async@pci:%s",
		 pci_name(dev->pdev));

	err = hermon_irq_alloc_vectors(dev);
	if (err)
		goto free_vectors;
	err = hermon_eq_create(dev, &eqs->async,
			       dev->profile.sizes[HERMON_SIZE_ASYNC_EQ]);
	if (err)
		goto free_vectors;
	err = hermon_irq_request(&eqs->async, hermon_irq_first_vector);
	if (err)
		goto destroy_async;
	err = hermon_irq_map_events(dev);
	if (err)
		goto free_async_irq;
	return 0;

free_async_irq:
	hermon_irq_free(&eqs->async);
destroy_async:
	hermon_eq_destroy(&eqs->async);
free_vectors:
	hermon_irq_free_vectors(dev);
	return err;
}

/* The vectors and their handlers have outlived the reset. */
int hermon_irq_restart(struct hermon_dev *dev)
{
	struct hermon_eqs *eqs = &dev->eqs;
	struct hermon_eq *eq;

	for (u32 i = 0; (eq = hermon_irq_nth_eq(eqs, i)); i++) {
		int err = eq->live ? hermon_eq_hand_over(eq) : 0;

		if (err)
			return err;
	}

	scoped_guard(mutex, &dev->health.halt_lock) {
		/* A handler that starts after this sees the rings as they are now. */
		hermon_irq_wait_for_handlers(eqs);
		hermon_irq_set_muted(eqs, hermon_is_halted(dev));
	}
	return hermon_irq_map_events(dev);
}

void hermon_irq_stop(struct hermon_dev *dev)
{
	struct hermon_eqs *eqs = &dev->eqs;

	hermon_irq_unmap_events(dev);
	hermon_irq_free(&eqs->async);
	for (u32 i = 0; i < eqs->completion_count; i++) {
		struct hermon_eq *eq = &eqs->completion[i];

		if (eq->vector && eq->live)
			hermon_irq_free(eq);
		hermon_eq_destroy(eq);
	}
	hermon_eq_destroy(&eqs->spill);
	hermon_eq_destroy(&eqs->async);
	hermon_irq_free_vectors(dev);
}
