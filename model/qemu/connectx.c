/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The card as a QEMU PCI Express device, and the host for what is behind
 * host.h.  Everything runs under the big QEMU lock.
 *
 * The card writes only to RAM and to the interrupt controller.  A write to any
 * other device could enter, reset or unplug the card in the midst of its work.
 */
#include "qemu/osdep.h"

#include "hw/pci/msi.h"
#include "hw/pci/msix.h"
#include "hw/pci/pci_device.h"
#include "hw/pci/pcie.h"
#include "hw/qdev-properties.h"
#include "migration/vmstate.h"
#include "qapi/error.h"
#include "qapi/visitor.h"
#include "qemu/main-loop.h"
#include "qemu/module.h"
#include "qemu/timer.h"

#include "config_space.h"
#include "slot.h"

#define TYPE_CONNECTX "connectx"
OBJECT_DECLARE_SIMPLE_TYPE(ConnectxState, CONNECTX)

enum {
    /* x86: no BAR or other device can be laid over this. */
    INTERRUPT_WINDOW = 0xfee,
    INTERRUPT_WINDOW_SHIFT = 20,

    /* Of cx_card_run() in one go, so that the guest is never locked out. */
    ROUNDS = 4,
    PROMPT_ROUNDS = 4096,
};

typedef struct Bar {
    MemoryRegion region;
    ConnectxState *device;
    unsigned index;
} Bar;

struct ConnectxState {
    PCIDevice pci;

    CxCard *card;
    ConnectxState *peer;
    ConnectxSlot slot;
    Bar control_bar, uar_bar;
    QEMUTimer timer;
    uint64_t wake_ns;
    uint8_t reset_config[PCIE_CONFIG_SPACE_SIZE];
    uint8_t vpd[VPD_BYTES];
};

/* Set while any card is at work, whose end arms the timers. */
static bool working;

static bool commanded(const ConnectxState *s, uint16_t bit)
{
    return pci_get_word(s->pci.config + PCI_COMMAND) & bit;
}

static CxDmaResult dma(ConnectxState *s, uint64_t addr, void *data,
                       size_t bytes, DMADirection direction)
{
    const MemTxAttrs only_ram = { .memory = true };

    if (!commanded(s, PCI_COMMAND_MASTER) || !connectx_in_d0(&s->pci)) {
        return commanded(s, PCI_COMMAND_MEMORY) ? CX_DMA_NOT_MASTER
                                                : CX_DMA_DISABLED;
    }
    return pci_dma_rw(&s->pci, addr, data, bytes, direction, only_ram)
               ? CX_DMA_FAULT
               : CX_DMA_OK;
}

static CxDmaResult host_dma_read(void *opaque, uint64_t addr, void *data,
                                 size_t bytes)
{
    return dma(opaque, addr, data, bytes, DMA_DIRECTION_TO_DEVICE);
}

static CxDmaResult host_dma_write(void *opaque, uint64_t addr, const void *data,
                                  size_t bytes)
{
    return dma(opaque, addr, (void *)data, bytes, DMA_DIRECTION_FROM_DEVICE);
}

static bool host_msix_enabled(void *opaque)
{
    return msix_enabled(opaque);
}

static void host_msix_notify(void *opaque, unsigned vector)
{
    msix_notify(opaque, vector);
}

/* In place of QEMU's own, which delivers a message to whatever is there. */
static void send_message(PCIDevice *pci, MSIMessage message)
{
    uint64_t address = QEMU_ALIGN_DOWN(message.address, sizeof(message.data));
    uint32_t data = cpu_to_le32(message.data);
    MemTxAttrs attrs = {
        .requester_id = pci_requester_id(pci),
        .memory = address >> INTERRUPT_WINDOW_SHIFT != INTERRUPT_WINDOW,
    };

    pci_dma_rw(pci, address, &data, sizeof(data), DMA_DIRECTION_FROM_DEVICE,
               attrs);
}

static void host_set_intx(void *opaque, bool level)
{
    pci_set_irq(opaque, level);
}

static uint64_t host_now_ns(void *opaque)
{
    return qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

/* Never for the past: QEMU would run such a timer without dropping its lock. */
static void arm_timer(ConnectxState *s)
{
    if (s->wake_ns > INT64_MAX) {
        timer_del(&s->timer);
    } else if (!timer_pending(&s->timer) ||
               s->wake_ns < timer_expire_time_ns(&s->timer)) {
        timer_mod_ns(&s->timer, MAX(s->wake_ns, host_now_ns(s) + 1));
    }
}

static void host_wake_at(void *opaque, uint64_t ns)
{
    ConnectxState *s = opaque;

    s->wake_ns = ns;
    if (!working) {
        arm_timer(s);
    }
}

static void host_watch_fd(void *opaque, int fd, CxFdFn *readable,
                          CxFdFn *writable, void *context)
{
    qemu_set_fd_handler(fd, readable, writable, context);
}

static bool decodes(const ConnectxState *s)
{
    return commanded(s, PCI_COMMAND_MEMORY) && !cx_card_is_gone(s->card);
}

/* Hidden, the table leaves its accesses to the BAR beneath. */
static void update_msix_table(ConnectxState *s)
{
    memory_region_set_enabled(&s->pci.msix_table_mmio, decodes(s));
    memory_region_set_enabled(&s->pci.msix_pba_mmio, decodes(s));
}

/*
 * The BARs stay mapped until the guest next writes one, or the command
 * register.  They answer nothing, but the card sees who comes too early (C4).
 */
static void host_reset_config(void *opaque)
{
    ConnectxState *s = opaque;

    pci_set_irq(&s->pci, 0);
    memcpy(s->pci.config, s->reset_config, pci_config_size(&s->pci));
    msix_reset(&s->pci);
    update_msix_table(s);
}

static void host_log(void *opaque, const char *line)
{
    fprintf(stderr, "%s\n", line);
}

static bool host_in_slot(void *opaque)
{
    return CONNECTX(opaque)->slot.port;
}

static bool host_report_error(void *opaque, bool fatal)
{
    ConnectxState *s = opaque;

    return connectx_slot_report_error(&s->slot, fatal,
                                      !cx_card_is_gone(s->card));
}

static bool host_set_present(void *opaque, bool present)
{
    return connectx_slot_set_present(&CONNECTX(opaque)->slot, present);
}

static const CxHost host = {
    .dma_read = host_dma_read,
    .dma_write = host_dma_write,
    .msix_enabled = host_msix_enabled,
    .msix_notify = host_msix_notify,
    .set_intx = host_set_intx,
    .now_ns = host_now_ns,
    .wake_at = host_wake_at,
    .watch_fd = host_watch_fd,
    .reset_config = host_reset_config,
    .log = host_log,
    .in_slot = host_in_slot,
    .report_error = host_report_error,
    .set_present = host_set_present,
};

/* A card and its peer take turns, so a packet and its answer cost one visit. */
static void run_cards(ConnectxState *s, unsigned rounds)
{
    for (bool more = true; more && rounds; rounds--) {
        more = cx_card_run(s->card);
        more |= s->peer && cx_card_run(s->peer->card);
    }
}

static void end_work(ConnectxState *s)
{
    working = false;
    arm_timer(s);
    if (s->peer) {
        arm_timer(s->peer);
    }
}

static void run_due_work(void *opaque)
{
    working = true;
    run_cards(opaque, ROUNDS);
    end_work(opaque);
}

static uint64_t bar_read(void *opaque, hwaddr offset, unsigned bytes)
{
    Bar *bar = opaque;
    uint8_t data[sizeof(uint64_t)];

    /* One CPU can unplug the card while another's access waits for the lock. */
    if (!bar->device->card) {
        return UINT64_MAX;
    }
    working = true;
    /* A driver that polls need not wait for the main loop to get a turn. */
    run_cards(bar->device, 1);
    if (decodes(bar->device)) {
        cx_card_read(bar->device->card, bar->index, offset, data, bytes);
    } else {
        cx_card_note_access(bar->device->card, bar->index, offset, false);
        memset(data, 0xff, sizeof(data));
    }
    end_work(bar->device);
    return ldn_le_p(data, bytes);
}

static void bar_write(void *opaque, hwaddr offset, uint64_t value,
                      unsigned bytes)
{
    Bar *bar = opaque;
    uint8_t data[sizeof(uint64_t)];

    if (!bar->device->card) {
        return;
    }
    working = true;
    stn_le_p(data, bytes, value);
    if (decodes(bar->device)) {
        cx_card_write(bar->device->card, bar->index, offset, data, bytes);
    } else {
        run_cards(bar->device, 1); /* the reset may be due to end */
        cx_card_note_access(bar->device->card, bar->index, offset, true);
    }
    if (cx_card_is_prompt(bar->device->card)) {
        run_cards(bar->device, PROMPT_ROUNDS);
    }
    end_work(bar->device);
}

static const MemoryRegionOps bar_ops = {
    .read = bar_read,
    .write = bar_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 1, .max_access_size = 8, .unaligned = true },
    .impl = { .min_access_size = 1, .max_access_size = 8, .unaligned = true },
};

static bool config_answers(ConnectxState *s, uint32_t offset, int bytes,
                           bool write)
{
    run_due_work(s);
    return cx_card_config_access(s->card, offset, bytes, write);
}

static uint32_t config_read(PCIDevice *pci, uint32_t offset, int bytes)
{
    if (!config_answers(CONNECTX(pci), offset, bytes, false)) {
        return MAKE_64BIT_MASK(0, 8 * bytes);
    }
    return pci_default_read_config(pci, offset, bytes);
}

static void config_write(PCIDevice *pci, uint32_t offset, uint32_t value,
                         int bytes)
{
    ConnectxState *s = CONNECTX(pci);
    bool was_master = commanded(s, PCI_COMMAND_MASTER);

    if (!config_answers(s, offset, bytes, true)) {
        return;
    }
    connectx_config_write(pci, s->vpd, offset, value, bytes);
    update_msix_table(s);
    if (!was_master && commanded(s, PCI_COMMAND_MASTER)) {
        cx_card_mastering_began(s->card);
    }
}

static void init_bar(ConnectxState *s, Bar *bar, unsigned index, uint64_t bytes,
                     uint8_t type)
{
    bar->device = s;
    bar->index = index;
    memory_region_init_io(&bar->region, OBJECT(s), &bar_ops, bar,
                          index == CX_UAR_BAR ? "connectx-uar" : "connectx",
                          bytes);
    pci_register_bar(&s->pci, index, PCI_BASE_ADDRESS_MEM_TYPE_64 | type,
                     &bar->region);
}

static void connectx_realize(PCIDevice *pci, Error **errp)
{
    ConnectxState *s = CONNECTX(pci);
    CxPciIdentity identity = cx_card_identity(s->card);

    if (s->peer && (s->peer == s || s->peer->peer)) {
        error_setg(errp, "peer must be another card that has no peer yet");
        return;
    }
    init_bar(s, &s->control_bar, CX_CONTROL_BAR, CX_CONTROL_BAR_BYTES, 0);
    init_bar(s, &s->uar_bar, CX_UAR_BAR, identity.uar_bar_bytes,
             PCI_BASE_ADDRESS_MEM_PREFETCH);
    if (!connectx_config_init(pci, &s->control_bar.region, s->vpd, &identity,
                              errp)) {
        return;
    }
    memcpy(s->reset_config, pci->config, pci_config_size(pci));
    connectx_slot_init(&s->slot, pci);

    cx_card_power_on(s->card);
    if (s->peer) {
        s->peer->peer = s;
        cx_card_connect(s->card, s->peer->card);
    }
}

static void connectx_exit(PCIDevice *pci)
{
    ConnectxState *s = CONNECTX(pci);

    cx_card_free(s->card);
    s->card = NULL;
    timer_del(&s->timer);
    connectx_slot_exit(&s->slot);
    if (s->peer) {
        s->peer->peer = NULL;
        s->peer = NULL;
    }
    if (pci->exp.aer_cap) {
        pcie_aer_exit(pci);
    }
    msix_uninit(pci, &s->control_bar.region, &s->control_bar.region);
    pcie_cap_exit(pci);
}

static void connectx_reset(DeviceState *device)
{
    ConnectxState *s = CONNECTX(device);

    s->pci.msi_trigger = send_message; /* QEMU sets its own after realize */
    cx_card_power_on(s->card);
    host_reset_config(s);
    connectx_slot_set_link(&s->slot, !cx_card_is_gone(s->card));
    /* This write unmaps the BARs. */
    pci_default_write_config(&s->pci, PCI_COMMAND, 0, sizeof(uint16_t));
}

static void get_property(Object *object, Visitor *visitor, const char *name,
                         void *opaque, Error **errp)
{
    g_autofree char *value =
        g_strdup(cx_property_get(CONNECTX(object)->card, name));

    visit_type_str(visitor, name, &value, errp);
}

static void set_property(Object *object, Visitor *visitor, const char *name,
                         void *opaque, Error **errp)
{
    ConnectxState *s = CONNECTX(object);
    g_autofree char *value = NULL;
    CxError error;

    if (!visit_type_str(visitor, name, &value, errp)) {
        return;
    }
    if (!cx_property_set(s->card, name, value, &error)) {
        error_setg(errp, "%s", error.text);
    } else if (DEVICE(s)->realized) {
        unsigned vectors = cx_card_identity(s->card).vectors;

        connectx_show_vectors(s->pci.config, vectors);
        connectx_show_vectors(s->reset_config, vectors);
    }
}

static char *get_counters(Object *object, Error **errp)
{
    char *text;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);

    if (!out) {
        error_setg_errno(errp, errno, "cannot print the counters");
        return NULL;
    }
    cx_counters_print(CONNECTX(object)->card, out);
    fclose(out);
    return text;
}

static void set_fault(Object *object, const char *line, Error **errp)
{
    ConnectxState *s = CONNECTX(object);
    CxError error;

    if (!cx_fault_inject(s->card, line, &error)) {
        error_setg(errp, "%s", error.text);
    } else {
        update_msix_table(s);
    }
}

static void connectx_init(Object *object)
{
    ConnectxState *s = CONNECTX(object);

    s->wake_ns = CX_NEVER;
    timer_init_ns(&s->timer, QEMU_CLOCK_VIRTUAL, run_due_work, s);
    s->card = cx_card_new(&host, s);
}

static void connectx_finalize(Object *object)
{
    ConnectxState *s = CONNECTX(object);

    if (s->card) {
        cx_card_free(s->card);
    }
    timer_del(&s->timer);
}

static const VMStateDescription connectx_vmstate = {
    .name = TYPE_CONNECTX,
    .unmigratable = true,
};

static void connectx_class_init(ObjectClass *class, void *data)
{
    DeviceClass *device = DEVICE_CLASS(class);
    PCIDeviceClass *pci = PCI_DEVICE_CLASS(class);
    const char *name;

    pci->realize = connectx_realize;
    pci->exit = connectx_exit;
    pci->config_read = config_read;
    pci->config_write = config_write;
    pci->vendor_id = VENDOR_MELLANOX;
    device->desc = "Mellanox ConnectX InfiniBand and Ethernet adapter";
    device->vmsd = &connectx_vmstate;
    device_class_set_legacy_reset(device, connectx_reset);
    set_bit(DEVICE_CATEGORY_NETWORK, device->categories);

    for (size_t i = 0; (name = cx_property_name(i)); i++) {
        object_class_property_add(class, name, "str", get_property,
                                  set_property, NULL, NULL);
    }
    object_class_property_add_str(class, "counters", get_counters, NULL);
    object_class_property_add_str(class, "fault", NULL, set_fault);
    object_class_property_add_link(class, "peer", TYPE_CONNECTX,
                                   offsetof(ConnectxState, peer),
                                   qdev_prop_allow_set_link_before_realize, 0);
}

static const TypeInfo connectx_types[] = {
    {
        .name = TYPE_CONNECTX,
        .parent = TYPE_PCI_DEVICE,
        .instance_size = sizeof(ConnectxState),
        .instance_init = connectx_init,
        .instance_finalize = connectx_finalize,
        .class_init = connectx_class_init,
        .interfaces = (InterfaceInfo[]){ { INTERFACE_PCIE_DEVICE }, { 0 } },
    },
};

DEFINE_TYPES(connectx_types)
