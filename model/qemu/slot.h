/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the root port above the card does about it, where QEMU's does nothing. */
#ifndef CX_SLOT_H
#define CX_SLOT_H

#include "hw/pci/pci_device.h"

typedef struct ConnectxSlot {
    PCIDevice *card;
    PCIDevice *port; /* NULL unless the card is right behind a root port */
    MemoryRegion nobody;
} ConnectxSlot;

void connectx_slot_init(ConnectxSlot *slot, PCIDevice *card);
void connectx_slot_exit(ConnectxSlot *slot);

/* The outcome of training after a reset, which raises no event. */
void connectx_slot_set_link(ConnectxSlot *slot, bool up);
/* These two need a port, and return false if the guest is not ready yet. */
bool connectx_slot_set_present(ConnectxSlot *slot, bool present);
bool connectx_slot_report_error(ConnectxSlot *slot, bool fatal,
                                bool card_answers);

#endif
