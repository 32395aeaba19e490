// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Interrupts
 *
 * Gives the EQs their interrupts. With enough MSI-X vectors, the first serves
 * asynchronous events and each of the others one completion EQ on its own CPU.
 * With a single vector, or INTx, one handler serves two EQs.
 *
 * A completion EQ has room for every CQ and so takes megabytes. All but the
 * first are made when a CQ first asks for them.
 *
 * The PCI core reaches into the card to set up or mask a vector. So all such
 * calls hold health.halt_lock, which keeps them out of a reset.
 */

#include <linux/pci.h>

#include "hermon.h"

static bool hermon_irq_is_shared(const struct hermon_eqs *eqs)
{
	return eqs->completion[0].vector == eqs->async.vector;
}

/* The line must drop before the EQs are read, or an event could be missed. */
static void hermon_irq_clear_intx(struct hermon_dev *dev)
{
	u8 bit = dev->caps.intx_bit;

	hermon_write32(BIT(bit % 32),
		       dev->eqs.intx_clear + (bit < 32 ? sizeof(u32) : 0));
}

static irqreturn_t hermon_irq_shared(int irq, void *data)
{
	struct hermon_eq *async = data;
	struct hermon_eqs *eqs = &async->dev->eqs;

	if (READ_ONCE(async->muted))
		return IRQ_NONE;
	if (eqs->intx_clear)
		hermon_irq_clear_intx(async->dev);

	return hermon_eq_interrupt(irq, async) |
	       hermon_eq_interrupt(irq, &eqs->completion[0]);
}

static int hermon_irq_request(struct hermon_eq *eq, irq_handler_t handler)
{
	struct pci_dev *pdev = eq->dev->pdev;
	int irq = pci_irq_vector(pdev, eq->vector);
	int node = dev_to_node(&pdev->dev);
	int err;

	guard(mutex)(&eq->dev->health.halt_lock);
	err = request_irq(irq, handler, pdev->msix_enabled ? 0 : IRQF_SHARED,
			  eq->name, eq);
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

static int hermon_irq_open_completion(struct hermon_dev *dev, u32 index)
{
	struct hermon_eq *eq = &dev->eqs.completion[index];
	int err;

	snprintf(eq->name, sizeof(eq->name), "hermon-%u@pci:%s", index,
		 pci_name(dev->pdev));
	err = hermon_eq_create(dev, eq,
			       dev->profile.sizes[HERMON_SIZE_COMPLETION_EQ]);
	if (err || hermon_irq_is_shared(&dev->eqs))
		return err;

	err = hermon_irq_request(eq, hermon_eq_interrupt);
	if (err)
		hermon_eq_destroy(eq);
	return err;
}

/* The EQ of a completion vector, which then lasts as long as the device */
struct hermon_eq *hermon_irq_completion_eq(struct hermon_dev *dev, u32 vector)
{
	struct hermon_eqs *eqs = &dev->eqs;
	int err;

	if (vector >= eqs->completion_count)
		return ERR_PTR(-EINVAL);

	guard(mutex)(&eqs->lock);
	if (!eqs->completion[vector].irq) {
		err = hermon_irq_open_completion(dev, vector);
		if (err)
			return ERR_PTR(err);
	}
	return &eqs->completion[vector];
}

static void hermon_irq_wait_for_handlers(struct hermon_eqs *eqs)
{
	for (u32 i = 0; i <= eqs->completion_count; i++) {
		struct hermon_eq *eq = i ? &eqs->completion[i - 1] : &eqs->async;
		int irq = READ_ONCE(eq->irq);

		if (irq)
			synchronize_irq(irq);
	}
}

/* Keeps the handlers off the card's registers, for a reset. */
void hermon_irq_mute(struct hermon_dev *dev)
{
	struct hermon_eqs *eqs = &dev->eqs;

	if (!eqs->completion_count)
		return;

	WRITE_ONCE(eqs->async.muted, true);
	for (u32 i = 0; i < eqs->completion_count; i++)
		WRITE_ONCE(eqs->completion[i].muted, true);
	hermon_irq_wait_for_handlers(eqs);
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
	u32 wanted = min(num_online_cpus() + 1,
			 hermon_pool_capacity(&dev->pools[HERMON_POOL_EQ]));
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

	for (int i = 0; i < count; i++)
		eqs->completion[i].vector = vectors > 1 ? i + 1 : 0;
	eqs->completion_count = count;

	if (!dev->pdev->msix_enabled)
		eqs->intx_clear = hermon_bus_map(dev, "interrupt register",
						 dev->fw.clear_interrupt,
						 sizeof(u64));
	return PTR_ERR_OR_ZERO(eqs->intx_clear);
}

static void hermon_irq_close_completions(struct hermon_eqs *eqs)
{
	if (hermon_irq_is_shared(eqs)) {
		hermon_eq_destroy(&eqs->completion[0]);
		return;
	}

	for (u32 i = 0; i < eqs->completion_count; i++) {
		if (!eqs->completion[i].irq)
			continue;
		hermon_irq_free(&eqs->completion[i]);
		hermon_eq_destroy(&eqs->completion[i]);
	}
}

static int hermon_irq_request_async(struct hermon_eqs *eqs)
{
	int err;

	if (!hermon_irq_is_shared(eqs))
		return hermon_irq_request(&eqs->async, hermon_eq_interrupt);

	err = hermon_irq_request(&eqs->async, hermon_irq_shared);
	eqs->completion[0].irq = eqs->async.irq;
	return err;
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
	err = hermon_irq_open_completion(dev, 0);
	if (err)
		goto destroy_async;
	err = hermon_irq_request_async(eqs);
	if (err)
		goto close_completions;
	err = hermon_irq_map_events(dev);
	if (err)
		goto free_async_irq;
	return 0;

free_async_irq:
	hermon_irq_free(&eqs->async);
close_completions:
	hermon_irq_close_completions(eqs);
destroy_async:
	hermon_eq_destroy(&eqs->async);
free_vectors:
	hermon_irq_free_vectors(dev);
	return err;
}

void hermon_irq_stop(struct hermon_dev *dev)
{
	struct hermon_eqs *eqs = &dev->eqs;

	hermon_irq_unmap_events(dev);
	hermon_irq_free(&eqs->async);
	hermon_irq_close_completions(eqs);
	hermon_eq_destroy(&eqs->async);
	hermon_irq_free_vectors(dev);
}
