/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Mends the Q35's waking from S3.  SeaBIOS restores the chipset through
 * memory-mapped configuration space, which the wake-up has switched off and its
 * own first write would again.  Linux then finds no serial number in a card,
 * and takes it for another.  So that space is put back, and locked.
 */
#include "qemu/osdep.h"

#include "hw/pci/pci_device.h"
#include "qemu/module.h"
#include "system/reset.h"
#include "system/runstate.h"
#include "system/system.h"

enum { MMCONFIG_BASE = 0x60 };

static uint32_t saved_base;

static PCIDevice *host_bridge(void)
{
    return PCI_DEVICE(object_resolve_path("/machine/q35/mch", NULL));
}

static void save(Notifier *notifier, void *data)
{
    PCIDevice *bridge = host_bridge();

    if (bridge) {
        saved_base = pci_get_long(bridge->config + MMCONFIG_BASE);
    }
}

static void restore(Notifier *notifier, void *data)
{
    PCIDevice *bridge = host_bridge();

    if (bridge) {
        bridge->config_write(bridge, MMCONFIG_BASE, saved_base,
                             sizeof(saved_base));
        pci_set_long(bridge->wmask + MMCONFIG_BASE, 0);
    }
}

static void unlock(void *opaque)
{
    PCIDevice *bridge = host_bridge();

    if (bridge) {
        pci_set_long(bridge->wmask + MMCONFIG_BASE, UINT32_MAX);
    }
}

static void watch_sleep(Notifier *notifier, void *data)
{
    static Notifier suspend = { .notify = save };
    static Notifier wakeup = { .notify = restore };

    qemu_register_suspend_notifier(&suspend);
    qemu_register_wakeup_notifier(&wakeup);
    qemu_register_reset(unlock, NULL);
}

static void await_machine(void)
{
    static Notifier ready = { .notify = watch_sleep };

    qemu_add_machine_init_done_notifier(&ready);
}

type_init(await_machine)
