/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Configuration space, as real cards lay it out. */
#ifndef CX_CONFIG_SPACE_H
#define CX_CONFIG_SPACE_H

#include "hw/pci/pci_device.h"

#include "host.h"

enum { VENDOR_MELLANOX = 0x15b3, VPD_BYTES = 128 };

/* The MSI-X table goes in @bar.  @vpd is filled in, for later writes. */
bool connectx_config_init(PCIDevice *pci, MemoryRegion *bar, uint8_t *vpd,
                          const CxPciIdentity *identity, Error **errp);
void connectx_config_write(PCIDevice *pci, const uint8_t *vpd, uint32_t offset,
                           uint32_t value, int bytes);
bool connectx_in_d0(const PCIDevice *pci);
void connectx_show_vectors(uint8_t *config, unsigned vectors);

#endif
