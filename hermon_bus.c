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

	err = pci_save_state(dev->pdev);
	if (err)
		return err;
	err = hermon_bus_lock_flash(dev);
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
 * Return: 0, or an errno. Either way the card does no more DMA.
 */
int hermon_bus_reset(struct hermon_dev *dev)
{
	int err;

	pci_cfg_access_lock(dev->pdev);
	err = hermon_bus_reset_chip(dev);
	pci_cfg_access_unlock(dev->pdev);

	hermon_irq_mute(dev);
	pci_clear_master(dev->pdev);
	return err;
}

int hermon_bus_start(struct hermon_dev *dev)
{
	int err = hermon_bus_reset(dev);

	if (!err)
		pci_set_master(dev->pdev);
	return err;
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
