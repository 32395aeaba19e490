// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Bus
 *
 * Claims the card, resets it, and maps its registers. The card may be found in
 * any state, even running on an earlier kernel's memory, so it gets to master
 * the bus only after a reset.
 */

#include <linux/delay.h>
#include <linux/iopoll.h>
#include <linux/pci.h>

#include "hermon.h"
#include "hermon_function.h"

#define HERMON_FLASH_TIMEOUT_US		(10 * USEC_PER_SEC)
#define HERMON_RESET_QUIET_MS		1000
#define HERMON_RESET_TIMEOUT_US		(2 * USEC_PER_SEC)
#define HERMON_RESET_POLL_US		(2 * USEC_PER_MSEC)
#define HERMON_RELEASE_QUIET_MS		1000

int hermon_bus_claim(struct hermon_dev *dev)
{
	const struct hermon_location start = { .bar = HERMON_CONTROL_BAR };
	u32 owner;

	dev->registers = hermon_bus_map(dev, "control registers", start,
					HERMON_CONTROL_BAR_BYTES);
	if (IS_ERR(dev->registers))
		return PTR_ERR(dev->registers);

	owner = hermon_read32(dev->registers + HERMON_REG_OWNER_SEMAPHORE);
	if (!owner)
		return 0;

	iounmap(dev->registers);
	if (PCI_POSSIBLE_ERROR(owner)) {
		hermon_err(dev, "the card does not answer\n");
		return -ENODEV;
	}
	hermon_err(dev, "another PCI function or driver owns the card\n");
	return -EBUSY;
}

void hermon_bus_disown(struct hermon_dev *dev)
{
	if (pci_channel_offline(dev->pdev))
		return;

	hermon_write32(0, dev->registers + HERMON_REG_OWNER_SEMAPHORE);
	/* mlx4, the only other driver that claims the card, waits so too. */
	msleep(HERMON_RELEASE_QUIET_MS);
}

void hermon_bus_release(struct hermon_dev *dev)
{
	hermon_bus_disown(dev);
	iounmap(dev->registers);
}

/* Holding this keeps a flash update out. Only the reset releases it. */
static int hermon_bus_lock_flash(struct hermon_dev *dev)
{
	void __iomem *semaphore = dev->registers + HERMON_REG_FLASH_SEMAPHORE;
	u32 held;

	read_poll_timeout(hermon_read32, held,
			  !held || PCI_POSSIBLE_ERROR(held),
			  HERMON_RESET_POLL_US, HERMON_FLASH_TIMEOUT_US, false,
			  semaphore);
	if (!held)
		return 0;

	hermon_err(dev, "cannot reset the card: %s\n",
		   PCI_POSSIBLE_ERROR(held) ? "it does not answer" :
					      "its flash semaphore stays busy");
	return PCI_POSSIBLE_ERROR(held) ? -ENODEV : -EBUSY;
}

/*
 * The reset can take a while to begin. INTx that the card raises meanwhile would
 * storm, with the handler muted, until the kernel shut the shared line for good.
 */
static void hermon_bus_pull_reset(struct hermon_dev *dev)
{
	int line = dev->pdev->msix_enabled ? 0 : dev->eqs.async.irq;

	if (line)
		disable_irq(line);
	WRITE_ONCE(dev->eqs.runs_on, false);
	hermon_irq_mute(dev);
	hermon_write32(1, dev->registers + HERMON_REG_RESET);

	/* Any access before this is over can abort on the host's bus. */
	msleep(HERMON_RESET_QUIET_MS);
	if (line)
		enable_irq(line);
}

static int hermon_bus_reset_chip(struct hermon_dev *dev)
{
	bool present;
	int err;

	if (pci_channel_offline(dev->pdev))
		return -ENODEV;

	/* In this order: a card that answers has a configuration worth saving. */
	err = hermon_bus_lock_flash(dev) ?: pci_save_state(dev->pdev);
	if (err)
		return err;

	hermon_bus_pull_reset(dev);
	if (read_poll_timeout(pci_device_is_present, present, present,
			      HERMON_RESET_POLL_US, HERMON_RESET_TIMEOUT_US,
			      false, dev->pdev)) {
		hermon_err(dev, "the card did not come back from its reset\n");
		return -ENODEV;
	}

	pci_restore_state(dev->pdev);
	return 0;
}

/**
 * hermon_bus_reset() - reset the card and take it off the bus
 * @dev: the card, which nothing but its interrupt handlers still touches
 *
 * Context: Sleeps for a second or more.
 * Return: 0, or an errno. Either way bus mastering is off. A card that cannot be
 * told even that is taken to be off the bus.
 */
int hermon_bus_reset(struct hermon_dev *dev)
{
	/* If this fails, the PCI core holds it for a reset of its own. */
	bool locked = pci_cfg_access_trylock(dev->pdev);
	int err = hermon_bus_reset_chip(dev);

	if (locked)
		pci_cfg_access_unlock(dev->pdev);

	WRITE_ONCE(dev->eqs.runs_on, err);
	hermon_irq_mute(dev);
	pci_clear_master(dev->pdev);
	dev->health.reset_status = err;
	return err;
}

static void hermon_bus_hand_over(struct hermon_dev *dev)
{
	dev->health.reset_status = -EBUSY;
	pci_set_master(dev->pdev);
}

int hermon_bus_start(struct hermon_dev *dev)
{
	int err = hermon_bus_reset(dev);

	if (!err)
		hermon_bus_hand_over(dev);
	return err;
}

/* The halted card has been in other hands, or without power. */
void hermon_bus_distrust(struct hermon_dev *dev)
{
	guard(mutex)(&dev->health.halt_lock);
	dev->health.reset_status = -ESTALE;
}

/* That alone can bring a silent card back, but must not hit its neighbours. */
bool hermon_bus_needs_reset(struct hermon_dev *dev)
{
	guard(mutex)(&dev->health.halt_lock);
	return dev->health.reset_status == -ENODEV && !pci_channel_offline(dev->pdev) &&
	       list_is_singular(&dev->pdev->bus->devices);
}

/* The halt's own reset will do, if it worked and nothing has happened since. */
int hermon_bus_restart(struct hermon_dev *dev)
{
	if (!dev->health.reset_status) {
		hermon_bus_hand_over(dev);
		return 0;
	}

	if (pci_channel_offline(dev->pdev) || !pci_device_is_present(dev->pdev)) {
		hermon_err(dev, "the card does not answer\n");
		return -ENODEV;
	}

	/* What the PCI core saved of a silent card is all ones. */
	pci_load_saved_state(dev->pdev, dev->function->config);
	pci_restore_state(dev->pdev);

	/* Claims it again, if that was lost. Its being held can only be our doing. */
	hermon_read32(dev->registers + HERMON_REG_OWNER_SEMAPHORE);
	return hermon_bus_start(dev);
}

void hermon_bus_stop(struct hermon_dev *dev)
{
	pci_clear_master(dev->pdev);
}

bool hermon_bus_has(const struct hermon_dev *dev, struct hermon_location at,
		    size_t bytes)
{
	u64 bar_bytes;

	if (at.bar >= PCI_STD_NUM_BARS ||
	    !(pci_resource_flags(dev->pdev, at.bar) & IORESOURCE_MEM))
		return false;

	bar_bytes = pci_resource_len(dev->pdev, at.bar);
	return IS_ALIGNED(at.offset, sizeof(u32)) && at.offset <= bar_bytes &&
	       bytes <= bar_bytes - at.offset;
}

/**
 * hermon_bus_map() - map registers, uncached
 * @dev: the card
 * @what: their name, for a complaint
 * @at: where they are; firmware may have said so, and may be wrong
 * @bytes: their size
 *
 * Return: a mapping for iounmap(), or an error pointer.
 */
void __iomem *hermon_bus_map(struct hermon_dev *dev, const char *what,
			     struct hermon_location at, size_t bytes)
{
	if (!hermon_bus_has(dev, at, bytes)) {
		hermon_err(dev, "BAR %u has no room for the %s at %#llx\n", at.bar,
			   what, at.offset);
		return IOMEM_ERR_PTR(-ENODEV);
	}

	return ioremap(pci_resource_start(dev->pdev, at.bar) + at.offset,
		       bytes) ?: IOMEM_ERR_PTR(-ENOMEM);
}
