/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Starting and stopping the firmware, and its static configuration. */
#include "pages.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* MOD_STAT_CFG */
    STATIC_CONFIG_BYTES = 0x100,
    STATIC_SET = 0,
    STATIC_SET_INLINE = 1,
    STATIC_QUERY = 2,
    STATIC_QUERY_INLINE = 3,
    STATIC_PORT_GUID_HIGH = CX_BE32(0x14),
    STATIC_PORT_GUID_LOW = CX_BE32(0x1c),
    STATIC_NODE_GUID_HIGH = CX_BE32(0x24),
    STATIC_NODE_GUID_LOW = CX_BE32(0x2c),
    STATIC_MAC = CX_FIELD(0x90, 47, 0),
    /* Its input modifier */
    SELECT_MODE = CX_FIELD(0x00, 31, 28),
    SELECT_PORT = CX_FIELD(0x00, 15, 8),
    SELECT_OFFSET = CX_FIELD(0x00, 7, 0),
    MODE_WAKE_ON_LAN = 5,
    PORTS = 2,

    /* CONFIG_DEV */
    DEVICE_CONFIG_BYTES = 0x84,
    DEVICE_SET = 0,
    DEVICE_QUERY = 1,
    DEVICE_UPDATE_VXLAN_PORT = CX_FLAG(0x00, 0),
    DEVICE_UPDATE_ROCE_PORT = CX_FLAG(0x00, 3),
    DEVICE_VXLAN_PORT = CX_BE16(0x10),
    DEVICE_ROCE_PORT = CX_BE16(0x16),
    DEVICE_ROCE_FLAGS = CX_BE64(0x14), /* around that port */
    DEVICE_CHECKSUM_MODES = CX_BYTE(0x83),
};

#define HEARTBEAT_NS (500 * CX_MS)

typedef struct PortConfig {
    uint8_t settings[STATIC_CONFIG_BYTES];
} PortConfig;

typedef struct CxFirmware {
    CxTimer heartbeat;
    PortConfig ports[1 + PORTS]; /* 0 is the card as a whole */
    uint8_t device_config[DEVICE_CONFIG_BYTES];
} CxFirmware;

/* Running firmware lives in host memory, even when it has no work (C17). */
static void heartbeat(CxCard *card, CxTimer *timer)
{
    uint64_t number = cx_random(card, card->caps.fw_pages);
    CxPage *page = cx_pages_find(card, CX_FW_AREA, number, number + 1);
    uint8_t byte;

    if (cx_bus_read(card, page->bus_address, &byte, 1) &&
        !cx_bus_fenced(card)) {
        cx_violation(card, "C17", "the firmware still runs, but cannot reach "
                     "its page at 0x%" PRIx64, page->bus_address);
    } else if (cx_bus_fenced(card) ||
               cx_page_verify(card, CX_FW_AREA, page, 0, CX_PAGE_BYTES)) {
        cx_timer_start(card, timer, heartbeat, HEARTBEAT_NS);
    }
}

static CxStatus map_fa(CxCard *card, CxCmd *cmd)
{
    if (!cx_query_fw_asked(card)) {
        return cx_refuse(card, CX_BAD_SYSTEM_STATE, "C13",
                         "needs QUERY_FW first");
    }
    return cx_pages_map_opaque(card, CX_FW_AREA, cmd);
}

static CxStatus run_fw(CxCard *card, CxCmd *cmd)
{
    uint64_t pages = cx_pages_count(card, CX_FW_AREA);

    (void)cmd;
    if (pages < card->caps.fw_pages) {
        return cx_refuse(card, pages ? CX_ICM_ERROR : CX_BAD_SYSTEM_STATE,
                         "C13", "%" PRIu64 " pages are mapped, of %d", pages,
                         card->caps.fw_pages);
    }
    if (pages > card->caps.fw_pages) {
        cx_tolerated(card, "T8");
    }
    if (cx_regs_semaphore_taken(card)) {
        /* As seen on a real card: the firmware waits for the flash forever. */
        cx_hcr_hang(card);
        return cx_refuse(card, CX_RESOURCE_BUSY, "C3",
                         "the flash semaphore was taken after the reset");
    }
    card->phase = CX_PHASE_FW_RUNNING;
    cx_timer_start(card, &card->firmware->heartbeat, heartbeat, HEARTBEAT_NS);
    return CX_OK;
}

static CxStatus unmap_fa(CxCard *card, CxCmd *cmd)
{
    (void)cmd;
    cx_timer_stop(card, &card->firmware->heartbeat);
    cx_pages_remove(card, CX_FW_AREA, 0, UINT64_MAX);
    card->phase = CX_PHASE_BOOT;
    return CX_OK;
}

static CxStatus nop(CxCard *card, CxCmd *cmd)
{
    (void)card;
    (void)cmd;
    return CX_OK;
}

static CxStatus static_config_inline(CxCard *card, CxCmd *cmd, PortConfig *port,
                                     const uint8_t *select)
{
    CxField field = CX_BE64(cx_get(select, SELECT_OFFSET));

    if (cx_field_offset(field) % sizeof(uint64_t)) {
        return cx_refuse(card, CX_BAD_PARAM, "C14", "a misaligned offset");
    }
    if (cx_get(select, SELECT_MODE) == MODE_WAKE_ON_LAN) {
        return cx_refuse(card, CX_BAD_PARAM, "C15",
                         "none of the four cards offers wake-on-LAN");
    }
    if (cmd->op_mod == STATIC_QUERY_INLINE) {
        cmd->out_param = cx_get64(port->settings, field);
    } else {
        cx_put(port->settings, field, cmd->in_param);
    }
    return CX_OK;
}

/* What is set here can be read back, but changes nothing else in the model. */
static CxStatus mod_stat_cfg(CxCard *card, CxCmd *cmd)
{
    uint8_t select[4];
    PortConfig *port;

    cx_store_be(select, sizeof(select), cmd->in_mod);
    if (cx_get(select, SELECT_PORT) > PORTS) {
        return cx_refuse(card, CX_BAD_PARAM, "C14", "no such port");
    }
    port = &card->firmware->ports[cx_get(select, SELECT_PORT)];
    if (card->phase == CX_PHASE_BOOT ||
        (card->phase != CX_PHASE_OPEN && cmd->op_mod != STATIC_SET)) {
        cx_tolerated(card, "T7");
    }
    if (cmd->op_mod == STATIC_QUERY) {
        memcpy(cmd->out, port->settings, STATIC_CONFIG_BYTES);
        return CX_OK;
    }
    cmd->out_bytes = 0;
    if (cmd->op_mod == STATIC_SET) {
        return CX_OK;
    }
    return static_config_inline(card, cmd, port, select);
}

static CxStatus config_dev(CxCard *card, CxCmd *cmd)
{
    static const CxField defined[] = { DEVICE_VXLAN_PORT, DEVICE_ROCE_FLAGS,
                                       DEVICE_CHECKSUM_MODES };
    uint8_t *config = card->firmware->device_config;
    const CxOption options[] = {
        { "VXLAN", cx_get(cmd->in, DEVICE_UPDATE_VXLAN_PORT),
          card->caps.vxlan },
        { "RoCE v2", cx_get(cmd->in, DEVICE_UPDATE_ROCE_PORT),
          card->caps.roce_v2 },
    };
    CxStatus status;

    if (!card->caps.config_dev) {
        return cx_refuse(card, CX_BAD_OPCODE, "U2", "not on this card");
    }
    if (cmd->op_mod == DEVICE_QUERY) {
        cx_junk(card, cmd->out, DEVICE_CONFIG_BYTES);
        cx_copy_fields(cmd->out, config, defined, CX_ARRAY_SIZE(defined));
        return CX_OK;
    }
    status = cx_check_options(card, options, CX_ARRAY_SIZE(options));
    if (status) {
        return status;
    }
    if (cx_get(cmd->in, DEVICE_UPDATE_VXLAN_PORT)) {
        cx_put(config, DEVICE_VXLAN_PORT, cx_get(cmd->in, DEVICE_VXLAN_PORT));
    }
    if (cx_get(cmd->in, DEVICE_UPDATE_ROCE_PORT)) {
        cx_put(config, DEVICE_ROCE_PORT, cx_get(cmd->in, DEVICE_ROCE_PORT));
    }
    cmd->out_bytes = 0;
    return CX_OK;
}

uint16_t cx_roce_udp_port(const CxCard *card)
{
    return cx_get(card->firmware->device_config, DEVICE_ROCE_PORT);
}

static void init_port_config(uint8_t *settings, uint64_t node_guid,
                             unsigned port)
{
    uint64_t guid = node_guid + port;
    uint64_t oui = guid >> 40, device = guid % CX_BIT(24);

    cx_put(settings, STATIC_PORT_GUID_HIGH, guid >> 32);
    cx_put(settings, STATIC_PORT_GUID_LOW, guid);
    cx_put(settings, STATIC_NODE_GUID_HIGH, node_guid >> 32);
    cx_put(settings, STATIC_NODE_GUID_LOW, node_guid);
    cx_put(settings, STATIC_MAC, oui << 24 | device);
}

static void firmware_create(CxCard *card)
{
    card->firmware = cx_alloc(sizeof(*card->firmware));
}

static void firmware_reset(CxCard *card)
{
    CxFirmware *firmware = card->firmware;

    cx_timer_stop(card, &firmware->heartbeat);
    memset(firmware, 0, sizeof(*firmware));
    for (unsigned port = 0; port <= PORTS; port++) {
        init_port_config(firmware->ports[port].settings, card->caps.node_guid,
                         port);
    }
}

static void firmware_destroy(CxCard *card)
{
    cx_timer_stop(card, &card->firmware->heartbeat);
    free(card->firmware);
}

static const CxCommand commands[] = {
    { 0xfff, "MAP_FA", map_fa, CX_PHASE_BOOT, .in_bytes = CX_MAILBOX_BYTES },
    { 0xff6, "RUN_FW", run_fw, .phases = CX_PHASE_BOOT },
    { 0xffe, "UNMAP_FA", unmap_fa,
      .phases = CX_PHASE_BOOT | CX_PHASE_FW_RUNNING },
    { 0x031, "NOP", nop, .phases = CX_PHASE_ANY_FW },
    { 0x050, "HW_HEALTH_CHECK", nop, .phases = CX_PHASE_OPEN },
    { 0x034, "MOD_STAT_CFG", mod_stat_cfg, CX_PHASE_ANY,
      .in_bytes = STATIC_CONFIG_BYTES, .out_bytes = STATIC_CONFIG_BYTES,
      .op_mods = CX_OP_MOD(STATIC_SET) | CX_OP_MOD(STATIC_SET_INLINE) |
                 CX_OP_MOD(STATIC_QUERY) | CX_OP_MOD(STATIC_QUERY_INLINE),
      .immediate_op_mods = (uint16_t)~CX_OP_MOD(STATIC_SET) },
    { 0x03a, "CONFIG_DEV", config_dev, CX_PHASE_OPEN,
      .in_bytes = DEVICE_CONFIG_BYTES, .out_bytes = DEVICE_CONFIG_BYTES,
      .op_mods = CX_OP_MOD(DEVICE_SET) | CX_OP_MOD(DEVICE_QUERY),
      .immediate_op_mods = CX_OP_MOD(DEVICE_QUERY) },
    { 0 },
};

const CxComponent cx_firmware_component = {
    .create = firmware_create,
    .reset = firmware_reset,
    .destroy = firmware_destroy,
    .commands = commands,
};
