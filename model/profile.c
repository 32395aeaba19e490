/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The four generations.  Only the ConnectX-3 Pro's capabilities are a raw dump
 * of a real card.  The others are composed: that dump, changed wherever public
 * logs of such a card differ, and less what their firmware predates.
 * A report of a real card can take the place of all that.
 */
#include "core.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "specimen.h"

#define MELLANOX_GUID UINT64_C(0x0002c90300000000)

/* QUERY_DEV_CAP */
enum {
    CAP_LOG_MAX_SRQ_WQES = CX_BYTE(0x10),
    CAP_LOG_MAX_QP_WQES = CX_BYTE(0x11),
    CAP_LOG_RESERVED_QPS = CX_BYTE_FIELD(0x12, 3, 0),
    CAP_LOG_MAX_QPS = CX_BYTE_FIELD(0x13, 4, 0),
    CAP_LOG_RESERVED_SRQS = CX_BYTE_FIELD(0x14, 7, 4),
    CAP_LOG_MAX_SRQS = CX_BYTE_FIELD(0x15, 4, 0),
    CAP_RESERVED_EQS = CX_BYTE(0x18),
    CAP_LOG_MAX_CQES = CX_BYTE(0x19),
    CAP_LOG_RESERVED_CQS = CX_BYTE_FIELD(0x1a, 3, 0),
    CAP_LOG_MAX_CQS = CX_BYTE_FIELD(0x1b, 4, 0),
    CAP_LOG_MAX_MPTS = CX_BYTE_FIELD(0x1d, 5, 0),
    CAP_LOG_RESERVED_EQS = CX_BYTE_FIELD(0x1e, 3, 0),
    CAP_LOG_MAX_EQS = CX_BYTE_FIELD(0x1f, 3, 0),
    CAP_LOG_RESERVED_MTTS = CX_BYTE_FIELD(0x20, 7, 4),
    CAP_LOG_RESERVED_MPTS = CX_BYTE_FIELD(0x22, 3, 0),
    CAP_SYSTEM_EQS = CX_FIELD(0x24, 11, 0),
    CAP_LOG_MAX_INITIATOR_DEPTH = CX_BYTE_FIELD(0x29, 5, 0),
    CAP_RSS_HASHES = CX_BYTE_FIELD(0x2e, 5, 4),
    CAP_RSS_XOR = CX_BYTE_FIELD(0x2e, 5, 5),
    CAP_LOG_MAX_RSS_QPS = CX_BYTE_FIELD(0x2e, 3, 0),
    CAP_PORT_BEACON = CX_BYTE_FIELD(0x34, 7, 7),
    CAP_PORTS = CX_BYTE_FIELD(0x37, 3, 0),
    CAP_CQ_TIMESTAMPS = CX_BYTE_FIELD(0x3e, 7, 7),
    CAP_FLAGS = CX_BE64(0x40),
    CAP_RESERVED_UARS = CX_BYTE_FIELD(0x48, 7, 4),
    CAP_LOG_UAR_MIB = CX_BYTE_FIELD(0x49, 5, 0),
    CAP_MIN_PAGE_SHIFT = CX_BYTE(0x4b),
    CAP_LOG_BLUEFLAME_BYTES = CX_BYTE_FIELD(0x4d, 4, 0),
    CAP_LOG_BLUEFLAMES_PER_PAGE = CX_BYTE_FIELD(0x4e, 5, 0),
    CAP_MAX_SQ_SGES = CX_BYTE(0x51),
    CAP_MAX_SQ_DESC_BYTES = CX_BE16(0x52),
    CAP_MAX_RQ_SGES = CX_BYTE(0x55),
    CAP_MAX_RQ_DESC_BYTES = CX_BE16(0x56),
    CAP_ETHERNET_OPTIONS = CX_BE32(0x5c),
    CAP_USER_MAC = CX_BYTE_FIELD(0x5c, 2, 2),
    CAP_LOG_MAX_MCGS = CX_BYTE(0x63),
    CAP_RESERVED_PDS = CX_BYTE_FIELD(0x64, 7, 4),
    CAP_LOG_MAX_PDS = CX_BYTE_FIELD(0x65, 5, 0),
    CAP_COUNTER_SETS = CX_BE32(0x68),
    CAP_FLAGS_2 = CX_BE32(0x70),
    CAP_PAUSE_COUNTERS = CX_FLAG(0x70, 28),
    CAP_SW_CQ_INIT = CX_FLAG(0x70, 23),
    CAP_UPDATE_QP = CX_FLAG(0x70, 16),
    CAP_STEERING_OPTIONS = CX_BE32(0x74),
    CAP_MANAGED_STEERING = CX_BYTE_FIELD(0x76, 7, 7),
    CAP_FLAGS_3 = CX_BE32(0x78),
    CAP_SL_TO_VL_EVENT = CX_BYTE_FIELD(0x78, 5, 5),
    CAP_ENTRY_STRIDES = CX_BYTE_FIELD(0x7a, 7, 6),
    CAP_SPEED_REGISTER = CX_BYTE_FIELD(0x7a, 5, 5),
    CAP_CONGESTION_CONTROL = CX_BYTE_FIELD(0x7b, 0, 0),
    CAP_MEMORY_FLAGS = CX_BE32(0x94),
    CAP_TYPE_2_WINDOWS = CX_FLAG(0x94, 9),
    CAP_OUTER_VLAN = CX_FLAG(0x94, 15),
    CAP_ROCE_V2 = CX_FLAG(0x94, 19),
    CAP_IGNORE_FCS = CX_FLAG(0x94, 26),
    CAP_VLAN_STRIPPING_MASK = CX_FLAG(0x94, 28),
    CAP_CONFIG_DEV = CX_FLAG(0x94, 29),
    CAP_RESERVED_LKEY = CX_BE32(0x98),
    CAP_FLAGS_4 = CX_BE32(0x9c),
    CAP_QOS = CX_FLAG(0x9c, 13),
    CAP_DRIVER_NAME = CX_FLAG(0x9c, 8),
    CAP_CABLE_EVENTS = CX_FLAG(0x9c, 7),
    CAP_TRAFFIC_CLASSES = CX_BYTE_FIELD(0x9e, 5, 5),
    CAP_VXLAN = CX_BYTE_FIELD(0x9e, 3, 3),
    CAP_MAX_ICM_BYTES = CX_BE64(0xa0),
    CAP_MAD_DEMUX = CX_FLAG(0xb0, 0),

    CAP_CX3_ONLY_FROM = 0xa8,
    CAP_ENTRY_SIZES_AT = 0x80,
    CAP_ENTRY_SIZES_BYTES = 0x14,

    /* QUERY_FW */
    FW_PAGES = CX_BE16(0x00),
    FW_MAJOR = CX_BE16(0x02),
    FW_SUBMINOR = CX_BE16(0x04),
    FW_MINOR = CX_BE16(0x06),

    FIRMWARE_PAGES = 1542,
    MOST_VECTORS = 256,
    BLUEFLAMES_PER_PAGE = 8,
};

/* An MCX354A-FCCT with firmware 2.42.5000. */
static const uint32_t cx3pro_dev_cap[CX_DEV_CAP_BYTES / 4] = {
    0x00000000, 0x00000000, 0x00000000, 0x00000000,
    0x0e0e0618, 0x60180508, 0x08160718, 0x16180309,
    0x60400823, 0x00000400, 0x00070007, 0x0011381f,
    0x00010000, 0x802f0102, 0x1e00007f, 0x00008000,
    0xeeff1f9d, 0xf677fbef, 0x20020009, 0x80090310,
    0x003e03f0, 0x00200200, 0x00000000, 0x0c030000,
    0x00094017, 0x40114010, 0x00000100, 0x00000080,
    0xb5fd0000, 0xfd00e0f4, 0x3000ff01, 0x00000000,
    0x00200100, 0x00010040, 0x00800080, 0x00800040,
    0x00080040, 0x3d5b8ec2, 0x00008000, 0x5e5ffff7,
    0x00100000, 0x00000000, 0x00000040, 0x000000fe,
    0x00000001, 0x00000000, 0x00000000, 0x00000000,
    0xc0000039, 0x00000000, 0x00081849, 0x04000fa0,
    0xc0284200, 0xc0000000, 0x803240fa, 0x00000000,
    0x00000000, 0x00001000, 0x00000000, 0x00000000,
};

/* Bits 0-3, 6-9, 12, 15, 17, 18, 20, 21 and 30; then also 32, 40-42 and 48. */
#define CX1_FLAGS UINT64_C(0x00000000403693cf)
#define CX2_FLAGS UINT64_C(0x00010701403693cf)

typedef struct Profile {
    const char *name;
    CxPciIdentity pci;
    const char *firmware;
    uint32_t hardware_id;
    unsigned inta_pin, clear_bar; /* pins other than 63 are made up */
    uint32_t clear_offset;
} Profile;

static const Profile profiles[] = {
    [CX_CX1] = { "cx",
                 { 0x6732, 0x6732, 0x0c06, 0xa0, false, 256, 0,
                   "MT_0A50110002" },
                 "2.6.818", 0x190, 17, CX_CONTROL_BAR, 0xf0058 },
    [CX_CX2] = { "cx2",
                 { 0x673c, 0x0022, 0x0c06, 0xb0, false, 256, 0,
                   "MT_0D20110009" },
                 "2.8.0", 0x190, 40, CX_UAR_BAR, 0x1000 },
    [CX_CX3] = { "cx3",
                 { 0x1003, 0x0050, 0x0207, 0x00, true, 128, 0,
                   "MT_1090120019" },
                 "2.42.5000", 0x1f5, 63, CX_CONTROL_BAR, 0xf0058 },
    [CX_CX3PRO] = { "cx3pro",
                    { 0x1007, 0x0003, 0x0200, 0x00, true, 128, 0,
                      "MT_1100111019" },
                    "2.42.5000", 0x1f7, 63, CX_CONTROL_BAR, 0xf0058 },
};

static const Profile *find_profile(const char *name)
{
    if (!*name) {
        return &profiles[CX_CX3];
    }
    for (size_t i = 0; i < CX_ARRAY_SIZE(profiles); i++) {
        if (!strcasecmp(name, profiles[i].name)) {
            return &profiles[i];
        }
    }
    return NULL;
}

const CxSpecimen *cx_card_specimen(const CxCard *card)
{
    return card->specimen->device_id ? card->specimen : NULL;
}

/* The first two generations differ only in their revision. */
static const Profile *nearest_profile(const CxSpecimen *specimen)
{
    for (CxGeneration g = CX_CX3; g <= CX_CX3PRO; g++) {
        if (specimen->device_id == profiles[g].pci.device_id) {
            return &profiles[g];
        }
    }
    return &profiles[specimen->revision < profiles[CX_CX2].pci.revision
                         ? CX_CX1 : CX_CX2];
}

static const Profile *chosen_profile(const CxCard *card)
{
    return cx_card_specimen(card) ? nearest_profile(card->specimen)
                                  : find_profile(cx_property_get(card, "card"));
}

CxPciIdentity cx_card_identity(const CxCard *card)
{
    const CxSpecimen *specimen = cx_card_specimen(card);
    CxPciIdentity pci = chosen_profile(card)->pci;

    pci.uar_bar_bytes = 2u << (20 + card->settings.uar_mib_log2);
    if (specimen) {
        pci.device_id = (uint16_t)specimen->device_id;
        pci.subsystem_id = (uint16_t)specimen->subsystem_id;
        pci.class_code = (uint16_t)(specimen->class_code >> 8);
        pci.revision = (uint8_t)specimen->revision;
        pci.vectors = (unsigned)cx_min(specimen->vectors, MOST_VECTORS);
        pci.uar_bar_bytes = (uint32_t)specimen->uar_bar_bytes;
        pci.board_id = specimen->board_id;
    }
    if (card->settings.device_id) {
        pci.device_id = (uint16_t)card->settings.device_id;
    }
    pci.vectors = (unsigned)cx_min(pci.vectors, card->settings.vectors);
    pci.serial_number = MELLANOX_GUID | card->settings.serial << 8;
    return pci;
}

static void compose_cx2(uint8_t *cap)
{
    static const CxField absent[] = {
        CAP_RESERVED_EQS,  CAP_SYSTEM_EQS,       CAP_RSS_HASHES,
        CAP_PORT_BEACON,   CAP_ETHERNET_OPTIONS, CAP_STEERING_OPTIONS,
        CAP_CQ_TIMESTAMPS, CAP_FLAGS_2,          CAP_FLAGS_3,
        CAP_FLAGS_4,
    };

    for (size_t i = 0; i < CX_ARRAY_SIZE(absent); i++) {
        cx_put(cap, absent[i], 0);
    }
    memset(cap + CAP_CX3_ONLY_FROM, 0, CX_DEV_CAP_BYTES - CAP_CX3_ONLY_FROM);
    cx_put(cap, CAP_FLAGS, CX2_FLAGS);
    cx_put(cap, CAP_LOG_RESERVED_MPTS, 4);
    cx_put(cap, CAP_LOG_RESERVED_MTTS, 4);
    cx_put(cap, CAP_LOG_MAX_PDS, 23);
    cx_put(cap, CAP_MEMORY_FLAGS, 0xcc0);
    cx_put(cap, CAP_RESERVED_LKEY, 0x500);
}

static void compose_cx1(uint8_t *cap)
{
    cx_put(cap, CAP_FLAGS, CX1_FLAGS);
    cx_put(cap, CAP_LOG_RESERVED_EQS, 2);
    cx_put(cap, CAP_RESERVED_UARS, 1);
    cx_put(cap, CAP_MIN_PAGE_SHIFT, CX_PAGE_SHIFT);
    cx_put(cap, CAP_COUNTER_SETS, 0);
    cx_put(cap, CAP_LOG_BLUEFLAMES_PER_PAGE, BLUEFLAMES_PER_PAGE);
}

static void compose(uint8_t *cap, CxGeneration generation)
{
    for (size_t i = 0; i < CX_ARRAY_SIZE(cx3pro_dev_cap); i++) {
        cx_store_be(cap + 4 * i, 4, cx3pro_dev_cap[i]);
    }
    if (generation <= CX_CX3) {
        cx_put(cap, CAP_ROCE_V2, 0);
        cx_put(cap, CAP_VXLAN, 0);
    }
    if (generation <= CX_CX2) {
        compose_cx2(cap);
    }
    if (generation == CX_CX1) {
        compose_cx1(cap);
    }
}

static void withdraw(uint8_t *cap, uint64_t flags)
{
    cx_put(cap, CAP_FLAGS, cx_get64(cap, CAP_FLAGS) & ~flags);
}

static void apply_quirks(uint8_t *cap, const CxSettings *quirks)
{
    if (quirks->blueflame_count) {
        cx_put(cap, CAP_LOG_BLUEFLAMES_PER_PAGE, BLUEFLAMES_PER_PAGE);
    }
    if (!quirks->large_entries) {
        withdraw(cap, CX_CAP_64_BYTE_EQE | CX_CAP_64_BYTE_CQE);
        cx_put(cap, CAP_ENTRY_STRIDES, 0);
    }
    if (!quirks->dpdp) {
        withdraw(cap, CX_CAP_DPDP);
    }
    if (!quirks->roce) {
        withdraw(cap, CX_CAP_ROCE);
        cx_put(cap, CAP_ROCE_V2, 0);
    }
    cx_put(cap, CAP_PORTS, cx_min(cx_get(cap, CAP_PORTS), quirks->ports));
    if (quirks->reserved_uars) {
        cx_put(cap, CAP_RESERVED_UARS, quirks->reserved_uars);
    }
    cx_put(cap, CAP_LOG_MAX_EQS,
           cx_min(cx_get(cap, CAP_LOG_MAX_EQS),
                  63 - (unsigned)__builtin_clzll(quirks->eqs)));
}

static void decode_objects(CxCaps *caps, const uint8_t *cap)
{
    static const CxField logs[CX_KINDS][2] = {
        [CX_QP] = { CAP_LOG_RESERVED_QPS, CAP_LOG_MAX_QPS },
        [CX_SRQ] = { CAP_LOG_RESERVED_SRQS, CAP_LOG_MAX_SRQS },
        [CX_CQ] = { CAP_LOG_RESERVED_CQS, CAP_LOG_MAX_CQS },
        [CX_EQ] = { CAP_LOG_RESERVED_EQS, CAP_LOG_MAX_EQS },
        [CX_MPT] = { CAP_LOG_RESERVED_MPTS, CAP_LOG_MAX_MPTS },
    };

    for (CxKind kind = 0; kind < CX_KINDS; kind++) {
        caps->reserved[kind] = 1u << cx_get(cap, logs[kind][0]);
        caps->log_max[kind] = cx_get(cap, logs[kind][1]);
    }
    caps->reserved_mtts = 1u << cx_get(cap, CAP_LOG_RESERVED_MTTS);
    caps->reserved_pds = cx_get(cap, CAP_RESERVED_PDS);
    caps->reserved_uars = cx_get(cap, CAP_RESERVED_UARS);
    caps->reserved_lkey = cx_get(cap, CAP_RESERVED_LKEY);
    caps->log_max_pds = cx_get(cap, CAP_LOG_MAX_PDS);
    caps->log_max_mcgs = cx_get(cap, CAP_LOG_MAX_MCGS);
    caps->system_eqs = cx_get(cap, CAP_SYSTEM_EQS);
    caps->counter_sets = cx_get(cap, CAP_COUNTER_SETS);
}

static void decode_sizes(CxCaps *caps, const uint8_t *cap)
{
    caps->uar_bytes = 1u << (20 + cx_get(cap, CAP_LOG_UAR_MIB));
    caps->min_page_shift = cx_get(cap, CAP_MIN_PAGE_SHIFT);
    caps->max_icm_bytes = cx_get64(cap, CAP_MAX_ICM_BYTES);
    caps->log_max_cqes = cx_get(cap, CAP_LOG_MAX_CQES);
    caps->log_max_qp_wqes = cx_get(cap, CAP_LOG_MAX_QP_WQES);
    caps->log_max_srq_wqes = cx_get(cap, CAP_LOG_MAX_SRQ_WQES);
    caps->max_sq_desc_bytes = cx_get(cap, CAP_MAX_SQ_DESC_BYTES);
    caps->max_sq_sges = cx_get(cap, CAP_MAX_SQ_SGES);
    caps->max_rq_desc_bytes = cx_get(cap, CAP_MAX_RQ_DESC_BYTES);
    caps->max_rq_sges = cx_get(cap, CAP_MAX_RQ_SGES);
    caps->log_max_initiator_depth = cx_get(cap, CAP_LOG_MAX_INITIATOR_DEPTH);
    caps->blueflame_bytes = 1u << cx_get(cap, CAP_LOG_BLUEFLAME_BYTES);
}

static void decode_features(CxCaps *caps, const uint8_t *cap)
{
    caps->flags = cx_get64(cap, CAP_FLAGS);
    caps->type_2_windows = cx_get(cap, CAP_TYPE_2_WINDOWS);
    caps->entry_strides = cx_get(cap, CAP_ENTRY_STRIDES);
    caps->managed_steering = cx_get(cap, CAP_MANAGED_STEERING);
    caps->config_dev = cx_get(cap, CAP_CONFIG_DEV);
    caps->sw_cq_init = cx_get(cap, CAP_SW_CQ_INIT);
    caps->cq_timestamps = cx_get(cap, CAP_CQ_TIMESTAMPS);
    caps->mad_demux = cx_get(cap, CAP_MAD_DEMUX);
    caps->sl_to_vl_event = cx_get(cap, CAP_SL_TO_VL_EVENT);
    caps->roce_v2 = cx_get(cap, CAP_ROCE_V2);
    caps->vxlan = cx_get(cap, CAP_VXLAN);
    caps->vlan_stripping_mask = cx_get(cap, CAP_VLAN_STRIPPING_MASK);
    caps->qos = cx_get(cap, CAP_QOS);
    caps->cable_events = cx_get(cap, CAP_CABLE_EVENTS);
    caps->driver_name = cx_get(cap, CAP_DRIVER_NAME);
}

static void decode_ethernet(CxCaps *caps, const uint8_t *cap)
{
    caps->ports = cx_get(cap, CAP_PORTS);
    caps->log_max_rss_qps = cx_get(cap, CAP_LOG_MAX_RSS_QPS);
    caps->rss_xor = cx_get(cap, CAP_RSS_XOR);
    caps->ignore_fcs = cx_get(cap, CAP_IGNORE_FCS);
    caps->outer_vlan = cx_get(cap, CAP_OUTER_VLAN);
    caps->user_mac = cx_get(cap, CAP_USER_MAC);
    caps->traffic_classes = cx_get(cap, CAP_TRAFFIC_CLASSES);
    caps->beacon = cx_get(cap, CAP_PORT_BEACON);
    caps->congestion_control = cx_get(cap, CAP_CONGESTION_CONTROL);
    caps->speed_register = cx_get(cap, CAP_SPEED_REGISTER);
    caps->pause_counters = cx_get(cap, CAP_PAUSE_COUNTERS);
    caps->update_qp = cx_get(cap, CAP_UPDATE_QP);
}

static bool parse_version(const char *text, CxCaps *caps)
{
    uint16_t *parts[] = { &caps->fw_major, &caps->fw_minor,
                          &caps->fw_subminor };

    for (size_t i = 0; i < CX_ARRAY_SIZE(parts); i++) {
        char *end;
        unsigned long part = strtoul(text, &end, 10);

        if (end == text || part > UINT16_MAX ||
            *end != (i + 1 < CX_ARRAY_SIZE(parts) ? '.' : '\0')) {
            return false;
        }
        *parts[i] = (uint16_t)part;
        text = end + 1;
    }
    return true;
}

static void take_specimen(CxCaps *caps, const CxSpecimen *specimen)
{
    memcpy(caps->dev_cap, specimen->dev_cap, sizeof(caps->dev_cap));
    caps->fw_pages = cx_get(specimen->fw, FW_PAGES);
    caps->fw_major = (uint16_t)cx_get(specimen->fw, FW_MAJOR);
    caps->fw_minor = (uint16_t)cx_get(specimen->fw, FW_MINOR);
    caps->fw_subminor = (uint16_t)cx_get(specimen->fw, FW_SUBMINOR);
}

static void profile_reset(CxCard *card)
{
    const char *version = cx_property_get(card, "fw-version");
    const Profile *profile = chosen_profile(card);
    CxPciIdentity pci = cx_card_identity(card);
    CxCaps *caps = &card->caps;

    *caps = (CxCaps){
        .generation = (CxGeneration)(profile - profiles),
        .device_id = pci.device_id,
        .revision = pci.revision,
        .board_id = pci.board_id,
        .node_guid = pci.serial_number,
        .fw_pages = FIRMWARE_PAGES,
        .inta_pin = profile->inta_pin,
        .clear_bar = profile->clear_bar,
        .clear_offset = profile->clear_offset,
        .hardware_id = profile->hardware_id,
    };
    if (cx_card_specimen(card)) {
        take_specimen(caps, card->specimen);
    } else {
        parse_version(profile->firmware, caps);
        compose(caps->dev_cap, caps->generation);
        cx_put(caps->dev_cap, CAP_LOG_UAR_MIB, card->quirks.uar_mib_log2);
    }
    if (*version) {
        parse_version(version, caps);
    }
    apply_quirks(caps->dev_cap, &card->quirks);
    decode_objects(caps, caps->dev_cap);
    decode_sizes(caps, caps->dev_cap);
    decode_features(caps, caps->dev_cap);
    decode_ethernet(caps, caps->dev_cap);
}

static bool check_card(CxCard *card, const char *name, CxError *error)
{
    const Profile *profile = find_profile(name);

    if (!profile) {
        return cx_fail(error, "card is cx, cx2, cx3 or cx3pro, not '%s'", name);
    }
    if (card->powered &&
        profile != find_profile(cx_property_get(card, "card"))) {
        return cx_fail(error, "card cannot change once the machine runs");
    }
    return true;
}

static bool check_version(CxCard *card, const char *text, CxError *error)
{
    CxCaps unused;

    (void)card;
    if (*text && !parse_version(text, &unused)) {
        return cx_fail(error, "fw-version is like 2.42.5000, not '%s'", text);
    }
    return true;
}

/* Returns what the model could not honour, or NULL. */
static const char *specimen_flaw(const CxSpecimen *specimen)
{
    static const struct {
        CxField field;
        unsigned least, most;
        const char *what;
    } bounds[] = {
        { CAP_PORTS, 1, 2, "number of ports" },
        { CAP_LOG_MAX_QPS, 0, 24, "number of QPs" },
        { CAP_LOG_MAX_SRQS, 0, 24, "number of SRQs" },
        { CAP_LOG_MAX_CQS, 0, 24, "number of CQs" },
        { CAP_LOG_MAX_MPTS, 0, 24, "number of regions" },
        { CAP_LOG_MAX_PDS, 0, 24, "number of PDs" },
        { CAP_LOG_MAX_MCGS, 0, 24, "number of groups" },
        { CAP_SYSTEM_EQS, 0, 1024, "number of EQs" },
        { CAP_LOG_MAX_CQES, 0, 24, "size of CQs" },
        { CAP_LOG_MAX_QP_WQES, 0, 15, "size of QPs" },
        { CAP_LOG_MAX_SRQ_WQES, 0, 15, "size of SRQs" },
        { CAP_MAX_SQ_DESC_BYTES, 64, 1008, "size of sends" },
        { CAP_MAX_RQ_DESC_BYTES, 16, 512, "size of receives" },
        { CAP_MAX_SQ_SGES, 1, 62, "length of gather lists" },
        { CAP_MAX_RQ_SGES, 1, 32, "length of scatter lists" },
        { CAP_LOG_MAX_INITIATOR_DEPTH, 0, 7, "read depth" },
        { CAP_MIN_PAGE_SHIFT, 9, 12, "smallest page" },
        { CAP_LOG_UAR_MIB, 0, 8, "size of the doorbell area" },
        { CAP_LOG_BLUEFLAME_BYTES, 9, 9, "size of BlueFlame registers" },
    };
    uint64_t bar = specimen->uar_bar_bytes;
    uint8_t known[CX_DEV_CAP_BYTES];

    for (size_t i = 0; i < CX_ARRAY_SIZE(bounds); i++) {
        uint32_t value = cx_get(specimen->dev_cap, bounds[i].field);

        if (value < bounds[i].least || value > bounds[i].most) {
            return bounds[i].what;
        }
    }
    compose(known, CX_CX3PRO);
    if (memcmp(specimen->dev_cap + CAP_ENTRY_SIZES_AT,
               known + CAP_ENTRY_SIZES_AT, CAP_ENTRY_SIZES_BYTES) != 0) {
        return "size of contexts";
    }
    if (bar < CX_BIT(20 + cx_get(specimen->dev_cap, CAP_LOG_UAR_MIB)) ||
        (bar & (bar - 1))) {
        return "size of BAR 2";
    }
    if (!cx_get(specimen->fw, FW_PAGES)) {
        return "size of firmware";
    }
    return specimen->device_id ? NULL : "PCI device number";
}

static bool set_report(CxCard *card, const char *name, CxError *error)
{
    CxSpecimen specimen = { 0 };
    const char *flaw = NULL;

    if (card->powered) {
        return !strcmp(name, cx_property_get(card, "report")) ||
               cx_fail(error, "report cannot change once the machine runs");
    }
    if (*name) {
        if (!cx_specimen_read(name, &specimen, error)) {
            return false;
        }
        flaw = specimen_flaw(&specimen);
    }
    if (flaw) {
        return cx_fail(error, "report %.200s: the model cannot have that "
                       "card's %s", name, flaw);
    }
    *card->specimen = specimen;
    return true;
}

static void profile_create(CxCard *card)
{
    card->specimen = cx_alloc(sizeof(*card->specimen));
}

static void profile_destroy(CxCard *card)
{
    free(card->specimen);
}

const CxComponent cx_profile_component = {
    .create = profile_create,
    .reset = profile_reset,
    .destroy = profile_destroy,
    .properties = (const CxProperty[]){
        { "card", .set = check_card },
        { "fw-version", .set = check_version },
        { "report", .set = set_report },
        { 0 },
    },
};
