/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The card's root port: error reports, surprise removal, and master aborts. */
#include "qemu/osdep.h"

#include "hw/pci/msi.h"
#include "hw/pci/msix.h"
#include "hw/pci/pci_bridge.h"
#include "hw/pci/pcie.h"

#include "slot.h"

static uint8_t *express(PCIDevice *pci, unsigned offset)
{
    return pci->config + pci->exp.exp_cap + offset;
}

static uint32_t aer_register(const PCIDevice *pci, unsigned offset)
{
    return pci_get_long(pci->config + pci->exp.aer_cap + offset);
}

static void set_bits(uint8_t *word, uint16_t bits, bool on)
{
    pci_set_word(word, (pci_get_word(word) & ~bits) | (on ? bits : 0));
}

static uint64_t read_nobody(void *opaque, hwaddr offset, unsigned bytes)
{
    return UINT64_MAX;
}

static void write_nobody(void *opaque, hwaddr offset, uint64_t value,
                         unsigned bytes)
{
}

/* A read that no BAR claims gives all ones on a real bus, and zeros in QEMU. */
static const MemoryRegionOps nobody_ops = {
    .read = read_nobody,
    .write = write_nobody,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 1, .max_access_size = 8, .unaligned = true },
    .impl = { .min_access_size = 1, .max_access_size = 8, .unaligned = true },
};

void connectx_slot_init(ConnectxSlot *slot, PCIDevice *card)
{
    PCIDevice *port = pci_bridge_get_device(pci_get_bus(card));

    slot->card = card;
    if (!port || !pci_is_express(port) || !port->exp.aer_cap ||
        pcie_cap_get_type(port) != PCI_EXP_TYPE_ROOT_PORT) {
        return;
    }
    slot->port = port;
    /* Linux learns of a surprise removal from the link, whose event is new. */
    set_bits(port->wmask + port->exp.exp_cap + PCI_EXP_SLTCTL,
             PCI_EXP_SLTCTL_DLLSCE, true);
    set_bits(port->w1cmask + port->exp.exp_cap + PCI_EXP_SLTSTA,
             PCI_EXP_SLTSTA_DLLSC, true);
    memory_region_init_io(&slot->nobody, OBJECT(card), &nobody_ops, NULL,
                          "connectx-master-abort", UINT64_MAX);
    memory_region_add_subregion_overlap(pci_address_space(card), 0,
                                        &slot->nobody, -1);
}

void connectx_slot_exit(ConnectxSlot *slot)
{
    if (slot->port) {
        memory_region_del_subregion(pci_address_space(slot->card),
                                    &slot->nobody);
        slot->port = NULL;
    }
}

void connectx_slot_set_link(ConnectxSlot *slot, bool up)
{
    if (slot->port) {
        set_bits(express(slot->port, PCI_EXP_LNKSTA), PCI_EXP_LNKSTA_DLLLA, up);
    }
}

static void interrupt(PCIDevice *port)
{
    if (msix_enabled(port)) {
        msix_notify(port, pcie_cap_flags_get_vector(port));
    } else if (msi_enabled(port)) {
        msi_notify(port, pcie_cap_flags_get_vector(port));
    } else {
        pci_irq_assert(port);
    }
}

bool connectx_slot_set_present(ConnectxSlot *slot, bool present)
{
    const uint16_t off = PCI_EXP_SLTCTL_PWR_OFF | PCI_EXP_SLTCTL_PWR_IND_OFF;
    uint16_t control = pci_get_word(express(slot->port, PCI_EXP_SLTCTL));
    uint8_t *status = express(slot->port, PCI_EXP_SLTSTA);
    bool watched = control & PCI_EXP_SLTCTL_HPIE &&
                   control & (PCI_EXP_SLTCTL_DLLSCE | PCI_EXP_SLTCTL_PDCE);

    /* The guest is yet to switch the slot off; QEMU would delete the card. */
    if (present && watched && (control & off) != off) {
        return false;
    }
    connectx_slot_set_link(slot, present);
    set_bits(status, PCI_EXP_SLTSTA_PDS, present);
    set_bits(status, PCI_EXP_SLTSTA_PDC | PCI_EXP_SLTSTA_DLLSC, true);
    if (watched) {
        interrupt(slot->port);
    }
    return true;
}

static bool reports(PCIDevice *pci, bool fatal)
{
    return pci->exp.aer_cap &&
           pci_get_word(express(pci, PCI_EXP_DEVCTL)) &
               (fatal ? PCI_EXP_DEVCTL_FERE : PCI_EXP_DEVCTL_NFERE);
}

bool connectx_slot_report_error(ConnectxSlot *slot, bool fatal,
                                bool card_answers)
{
    PCIDevice *port = slot->port;
    PCIDevice *source =
        card_answers && reports(slot->card, fatal) ? slot->card : port;
    const PCIEAERErr error = {
        .status = fatal ? PCI_ERR_UNC_MALF_TLP : PCI_ERR_UNC_COMP_TIME,
        .source_id = pci_requester_id(source),
    };
    uint32_t link = pci_get_long(express(source, PCI_EXP_LNKCAP));

    /* Linux stops listening while it resets the bus, and drops what came. */
    if (!reports(port, fatal) ||
        !(aer_register(port, PCI_ERR_ROOT_COMMAND) &
          (fatal ? PCI_ERR_ROOT_CMD_FATAL_EN : PCI_ERR_ROOT_CMD_NONFATAL_EN)) ||
        aer_register(port, PCI_ERR_ROOT_STATUS) & PCI_ERR_ROOT_UNCOR_RCV) {
        return false;
    }
    pcie_aer_inject_error(source, &error);
    /* QEMU stores the device status too wide, over the register after it. */
    pci_set_long(express(source, PCI_EXP_LNKCAP), link);
    return true;
}
