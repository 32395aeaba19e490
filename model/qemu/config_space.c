/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The card's PCI header and capabilities. */
#include "qemu/osdep.h"

#include "hw/pci/msix.h"
#include "hw/pci/pcie.h"
#include "qapi/error.h"
#include "qemu/range.h"

#include "config_space.h"

enum {
    /* Capabilities, where real cards have them */
    CAP_PM = 0x40,
    CAP_VPD = 0x48,
    CAP_VPD_BYTES = 8,
    CAP_EXPRESS = 0x60,
    CAP_MSIX = 0x9c,
    CAP_VENDOR = 0xc0,
    CAP_VENDOR_BYTES = 0x18,
    CAP_ARI = 0x100,
    CAP_SERIAL = 0x148,
    CAP_AER = 0x154,

    PM_VERSION = 3,
    GEN2_DEVICE_CAP = 0x00008e01,
    GEN2_LINK_CAP = 0x0803f482,
    GEN3_DEVICE_CAP = 0x11d08e02,
    GEN3_LINK_CAP = 0x0843f483,

    MSIX_TABLE = 0x7c000,
    MSIX_PBA = 0x7d000,
    MSIX_MAX_VECTORS = 256,

    VPD_TAG_NAME = 0x82,
    VPD_TAG_READ_ONLY = 0x90,
    VPD_TAG_END = 0x78,
};

static void init_header(uint8_t *config, const CxPciIdentity *identity)
{
    pci_config_set_device_id(config, identity->device_id);
    pci_config_set_revision(config, identity->revision);
    pci_config_set_class(config, identity->class_code);
    pci_config_set_interrupt_pin(config, 1);
    pci_set_word(config + PCI_SUBSYSTEM_VENDOR_ID, VENDOR_MELLANOX);
    pci_set_word(config + PCI_SUBSYSTEM_ID, identity->subsystem_id);
}

static void init_vpd(PCIDevice *pci, uint8_t *vpd,
                     const CxPciIdentity *identity)
{
    static const char name[] = "ConnectX model";
    int part_bytes = strlen(identity->board_id);
    uint8_t sum = 0;
    int checksum_at = snprintf(
        (char *)vpd, VPD_BYTES, "%c%c%c%s%c%c%cPN%c%sRV%c",
        VPD_TAG_NAME, (int)strlen(name), 0, name, VPD_TAG_READ_ONLY,
        part_bytes + 7, 0, part_bytes, identity->board_id, 1);

    for (int i = 0; i < checksum_at; i++) {
        sum += vpd[i];
    }
    vpd[checksum_at] = -sum;
    vpd[checksum_at + 1] = VPD_TAG_END;

    pci_add_capability(pci, PCI_CAP_ID_VPD, CAP_VPD, CAP_VPD_BYTES,
                       &error_abort);
    pci_set_word(pci->wmask + CAP_VPD + PCI_VPD_ADDR, UINT16_MAX);
}

static void init_express(PCIDevice *pci, const CxPciIdentity *identity)
{
    uint32_t link = identity->gen3 ? GEN3_LINK_CAP : GEN2_LINK_CAP;
    uint8_t *cap = pci->config + CAP_EXPRESS;
    uint8_t *writable = pci->wmask + CAP_EXPRESS;

    pcie_endpoint_cap_init(pci, CAP_EXPRESS);
    pcie_cap_deverr_init(pci);
    pci_set_long(cap + PCI_EXP_DEVCAP,
                 identity->gen3 ? GEN3_DEVICE_CAP : GEN2_DEVICE_CAP);
    pci_set_word(cap + PCI_EXP_DEVCTL, PCI_EXP_DEVCTL_READRQ_512B);
    pci_set_word(writable + PCI_EXP_DEVCTL, (uint16_t)~PCI_EXP_DEVCTL_BCR_FLR);
    pci_set_long(cap + PCI_EXP_LNKCAP, link);
    pci_set_word(cap + PCI_EXP_LNKSTA,
                 link & (PCI_EXP_LNKCAP_SLS | PCI_EXP_LNKCAP_MLW));
    pci_set_word(writable + PCI_EXP_LNKCTL,
                 PCI_EXP_LNKCTL_ASPMC | PCI_EXP_LNKCTL_RCB |
                 PCI_EXP_LNKCTL_CCC | PCI_EXP_LNKCTL_ES);

    pcie_ari_init(pci, CAP_ARI);
    pcie_dev_ser_num_init(pci, CAP_SERIAL, identity->serial_number);
    if (identity->gen3) {
        pci_set_long(cap + PCI_EXP_LNKCAP2, PCI_EXP_LNKCAP2_SLS_2_5GB |
                     PCI_EXP_LNKCAP2_SLS_5_0GB | PCI_EXP_LNKCAP2_SLS_8_0GB);
        pcie_cap_flr_init(pci);
        pcie_aer_init(pci, PCI_ERR_VER, CAP_AER, PCI_ERR_SIZEOF, &error_abort);
    }
}

static void init_power_management(PCIDevice *pci, const CxPciIdentity *identity)
{
    pci_pm_init(pci, CAP_PM, &error_abort);
    pci_set_word(pci->config + CAP_PM + PCI_PM_PMC, PM_VERSION);
    pci_set_word(pci->config + CAP_PM + PCI_PM_CTRL,
                 identity->gen3 ? PCI_PM_CTRL_NO_SOFT_RESET : 0);
    pci_set_word(pci->wmask + CAP_PM + PCI_PM_CTRL, PCI_PM_CTRL_STATE_MASK);
}

/* Each capability goes to the head of the list, so the last comes first. */
bool connectx_config_init(PCIDevice *pci, MemoryRegion *bar, uint8_t *vpd,
                          const CxPciIdentity *identity, Error **errp)
{
    init_header(pci->config, identity);
    if (identity->gen3) {
        pci_add_capability(pci, PCI_CAP_ID_VNDR, CAP_VENDOR, CAP_VENDOR_BYTES,
                           &error_abort);
        pci->config[CAP_VENDOR + PCI_CAP_FLAGS] = CAP_VENDOR_BYTES;
    }
    init_express(pci, identity);
    if (msix_init(pci, MSIX_MAX_VECTORS, bar, CX_CONTROL_BAR, MSIX_TABLE, bar,
                  CX_CONTROL_BAR, MSIX_PBA, CAP_MSIX, errp)) {
        return false;
    }
    for (unsigned vector = 0; vector < MSIX_MAX_VECTORS; vector++) {
        msix_vector_use(pci, vector);
    }
    init_vpd(pci, vpd, identity);
    init_power_management(pci, identity);
    connectx_show_vectors(pci->config, identity->vectors);
    return true;
}

/* The table is always full size; the guest is told how much of it there is. */
void connectx_show_vectors(uint8_t *config, unsigned vectors)
{
    pci_set_word_by_mask(config + CAP_MSIX + PCI_MSIX_FLAGS,
                         PCI_MSIX_FLAGS_QSIZE, vectors ? vectors - 1 : 0);
    config[CAP_VPD + PCI_CAP_LIST_NEXT] = vectors ? CAP_MSIX : CAP_EXPRESS;
}

/* A read completes at once; so does a write, which changes nothing. */
static void vpd_access(PCIDevice *pci, const uint8_t *vpd)
{
    uint8_t *cap = pci->config + CAP_VPD;
    uint16_t request = pci_get_word(cap + PCI_VPD_ADDR);
    unsigned address = request & PCI_VPD_ADDR_MASK & ~3;

    pci_set_long(cap + PCI_VPD_DATA,
                 address < VPD_BYTES ? pci_get_long(vpd + address) : 0);
    pci_set_word(cap + PCI_VPD_ADDR, request ^ PCI_VPD_ADDR_F);
}

static bool power_control(const PCIDevice *pci, uint16_t bits)
{
    return pci_get_word(pci->config + CAP_PM + PCI_PM_CTRL) & bits;
}

bool connectx_in_d0(const PCIDevice *pci)
{
    return !power_control(pci, PCI_PM_CTRL_STATE_MASK);
}

void connectx_config_write(PCIDevice *pci, const uint8_t *vpd, uint32_t offset,
                           uint32_t value, int bytes)
{
    bool slept = !connectx_in_d0(pci);

    pci_default_write_config(pci, offset, value, bytes);
    if (range_covers_byte(offset, bytes, CAP_VPD + PCI_VPD_ADDR + 1)) {
        vpd_access(pci, vpd);
    }
    if (pci->exp.aer_cap) {
        pcie_aer_write_config(pci, offset, value, bytes);
    }
    pcie_cap_flr_write_config(pci, offset, value, bytes);
    if (slept && connectx_in_d0(pci) &&
        !power_control(pci, PCI_PM_CTRL_NO_SOFT_RESET)) {
        pci_device_reset(pci);
    }
}
