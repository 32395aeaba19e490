/* SPDX-License-Identifier: GPL-2.0-or-later */
/* INIT_HCA and CLOSE_HCA. */
#include "icm.h"

enum {
    HCA_VERSION = CX_BYTE(0x00),
    HCA_HOST_HINTS = CX_BE32(0x0c), /* the parser's, and the cache line's */
    HCA_CHECK_UD_PORT = CX_FLAG(0x14, 0),
    HCA_BIG_ENDIAN_HOST = CX_FLAG(0x14, 1),
    HCA_QOS = CX_FLAG(0x14, 2),
    HCA_IPOIB_CHECKSUM = CX_FLAG(0x14, 3),
    HCA_COUNTERS = CX_FLAG(0x14, 4),
    HCA_MANAGED_STEERING = CX_FLAG(0x14, 6),
    HCA_RSS_FRAGMENTS = CX_FLAG(0x14, 13),
    HCA_CABLE_EVENTS = CX_FLAG(0x18, 31),
    HCA_QPC_BASE = CX_FIELD(0x30, 63, 5),
    HCA_LOG_QPS = CX_FIELD(0x34, 4, 0),
    HCA_SRQC_BASE = CX_FIELD(0x48, 63, 5),
    HCA_LOG_SRQS = CX_FIELD(0x4c, 4, 0),
    HCA_CQC_BASE = CX_FIELD(0x50, 63, 5),
    HCA_LOG_CQS = CX_FIELD(0x54, 4, 0),
    HCA_64_BYTE_CQE = CX_FLAG(0x58, 30),
    HCA_64_BYTE_EQE = CX_FLAG(0x58, 29),
    HCA_EQE_STRIDE = CX_FIELD(0x58, 6, 4), /* log2 of bytes over 32 */
    HCA_CQE_STRIDE = CX_FIELD(0x58, 2, 0),
    HCA_ALTC_BASE = CX_BE64(0x60),
    HCA_AUXC_BASE = CX_BE64(0x70),
    HCA_EQC_BASE = CX_FIELD(0x80, 63, 5),
    HCA_LOG_EQS = CX_FIELD(0x84, 4, 0),
    HCA_SYSTEM_EQS = CX_FIELD(0x88, 11, 0),
    HCA_RDMARC_BASE = CX_FIELD(0x90, 63, 5),
    HCA_LOG_RDMARC_PER_QP = CX_FIELD(0x94, 2, 0),
    HCA_MCG_AT = 0xc0,
    HCA_DMPT_BASE = CX_BE64(0xf0),
    HCA_WINDOWS = CX_FLAG(0xf8, 31),
    HCA_PAGE_FAULT_TIMEOUT = CX_FIELD(0xf8, 12, 8),
    HCA_LOG_MPTS = CX_FIELD(0xf8, 5, 0),
    HCA_MTT_BASE = CX_BE64(0x100),
    HCA_CMPT_BASE = CX_BE64(0x108),
    HCA_LOG_UARS = CX_FIELD(0x128, 11, 8),
    HCA_LOG_UAR_PAGES = CX_FIELD(0x128, 7, 0),
    HCA_DRIVER_NAME_AT = 0x140, /* 64 bytes */
    HCA_MANAGED_MCG_AT = 0x1d0,
    HCA_MANAGED_A0_MODE = CX_FIELD(0x1e8, 31, 30),
    HCA_MANAGED_HASHING = CX_BE64(0x1f0),

    /* At either place */
    MCG_BASE = CX_BE64(0x00),
    MCG_LOG_ENTRY_BYTES = CX_FIELD(0x10, 4, 0),
    MCG_LOG_HASH_ENTRIES = CX_FIELD(0x14, 4, 0),
    MCG_B0_STEERING = CX_FLAG(0x18, 27),
    MCG_LOG_ENTRIES = CX_FIELD(0x18, 4, 0),

    VERSION = 2,
    LOG_EQS_MEANS_SYSTEM_EQS = 0x1f,
    MAX_STRIDE = 3,
    MAX_LOG_UAR_PAGES = 4,
    LEAST_LOG_MCG_ENTRY_BYTES = 6,
    MOST_LOG_MCG_ENTRY_BYTES = 12,

    /* What QUERY_FUNC answers on real cards */
    FUNCTION_EQS = 156,
    FUNCTION_RESERVED_UARS = 7,
};

/* Each table's base in INIT_HCA, and its entry's size in QUERY_DEV_CAP. */
static const CxField table_fields[CX_ICM_TABLES][2] = {
    [CX_ICM_RDMARC] = { HCA_RDMARC_BASE, CX_BE16(0x80) },
    [CX_ICM_QPC] = { HCA_QPC_BASE, CX_BE16(0x82) },
    [CX_ICM_AUXC] = { HCA_AUXC_BASE, CX_BE16(0x84) },
    [CX_ICM_ALTC] = { HCA_ALTC_BASE, CX_BE16(0x86) },
    [CX_ICM_EQC] = { HCA_EQC_BASE, CX_BE16(0x88) },
    [CX_ICM_CQC] = { HCA_CQC_BASE, CX_BE16(0x8a) },
    [CX_ICM_SRQC] = { HCA_SRQC_BASE, CX_BE16(0x8c) },
    [CX_ICM_CMPT] = { HCA_CMPT_BASE, CX_BE16(0x8e) },
    [CX_ICM_MTT] = { HCA_MTT_BASE, CX_BE16(0x90) },
    [CX_ICM_DMPT] = { HCA_DMPT_BASE, CX_BE16(0x92) },
};

#define MCG_FIELDS(at)                                                         \
    CX_FIELD(at, 0, 0) + MCG_BASE, CX_FIELD(at, 0, 0) + MCG_LOG_ENTRY_BYTES,   \
    CX_FIELD(at, 0, 0) + MCG_LOG_ENTRIES
#define NAME_FIELDS(at)                                                        \
    CX_BE64(at), CX_BE64((at) + 8), CX_BE64((at) + 16), CX_BE64((at) + 24)

static const CxField input_fields[] = {
    HCA_VERSION, HCA_HOST_HINTS, HCA_CHECK_UD_PORT, HCA_BIG_ENDIAN_HOST,
    HCA_QOS, HCA_IPOIB_CHECKSUM, HCA_COUNTERS, HCA_MANAGED_STEERING,
    HCA_RSS_FRAGMENTS, HCA_CABLE_EVENTS,
    HCA_QPC_BASE, HCA_LOG_QPS, HCA_SRQC_BASE, HCA_LOG_SRQS, HCA_CQC_BASE,
    HCA_LOG_CQS, HCA_64_BYTE_CQE, HCA_64_BYTE_EQE, HCA_EQE_STRIDE,
    HCA_CQE_STRIDE, HCA_ALTC_BASE, HCA_AUXC_BASE, HCA_EQC_BASE, HCA_LOG_EQS,
    HCA_SYSTEM_EQS, HCA_RDMARC_BASE, HCA_LOG_RDMARC_PER_QP,
    MCG_FIELDS(HCA_MCG_AT), CX_FIELD(HCA_MCG_AT, 0, 0) + MCG_LOG_HASH_ENTRIES,
    CX_FIELD(HCA_MCG_AT, 0, 0) + MCG_B0_STEERING,
    HCA_DMPT_BASE, HCA_WINDOWS, HCA_PAGE_FAULT_TIMEOUT, HCA_LOG_MPTS,
    HCA_MTT_BASE, HCA_CMPT_BASE, HCA_LOG_UARS, HCA_LOG_UAR_PAGES,
    NAME_FIELDS(HCA_DRIVER_NAME_AT), NAME_FIELDS(HCA_DRIVER_NAME_AT + 32),
    MCG_FIELDS(HCA_MANAGED_MCG_AT), HCA_MANAGED_A0_MODE, HCA_MANAGED_HASHING,
};

void cx_hca_copy_params(uint8_t *to, const uint8_t *from)
{
    cx_copy_fields(to, from, input_fields, CX_ARRAY_SIZE(input_fields));
}

static CxStatus check_options(CxCard *card, const uint8_t *in)
{
    const uint64_t b0 = CX_CAP_UC_STEERING | CX_CAP_MC_STEERING;
    const CxCaps *caps = &card->caps;
    const CxOption options[] = {
        { "counters", cx_get(in, HCA_COUNTERS), caps->flags & CX_CAP_COUNTERS },
        { "memory windows", cx_get(in, HCA_WINDOWS),
          caps->flags & CX_CAP_WINDOWS || caps->type_2_windows },
        { "64-byte CQEs", cx_get(in, HCA_64_BYTE_CQE),
          caps->flags & CX_CAP_64_BYTE_CQE },
        { "64-byte EQEs", cx_get(in, HCA_64_BYTE_EQE),
          caps->flags & CX_CAP_64_BYTE_EQE },
        { "such a CQE stride", cx_get(in, HCA_CQE_STRIDE),
          caps->entry_strides && cx_get(in, HCA_CQE_STRIDE) <= MAX_STRIDE },
        { "such an EQE stride", cx_get(in, HCA_EQE_STRIDE),
          caps->entry_strides && cx_get(in, HCA_EQE_STRIDE) <= MAX_STRIDE },
        { "B0 steering", cx_get(in + HCA_MCG_AT, MCG_B0_STEERING),
          (caps->flags & b0) == b0 },
        { "device-managed steering", cx_get(in, HCA_MANAGED_STEERING),
          caps->managed_steering },
        { "system EQs", cx_get(in, HCA_LOG_EQS) == LOG_EQS_MEANS_SYSTEM_EQS,
          caps->system_eqs },
        { "QoS", cx_get(in, HCA_QOS), caps->qos },
        { "RSS of IP fragments", cx_get(in, HCA_RSS_FRAGMENTS),
          caps->flags & CX_CAP_RSS_FRAGMENTS },
        { "cable events", cx_get(in, HCA_CABLE_EVENTS), caps->cable_events },
        { "a place for the driver's name", in[HCA_DRIVER_NAME_AT],
          caps->driver_name },
        { "UAR pages that large", true,
          cx_get(in, HCA_LOG_UAR_PAGES) <= MAX_LOG_UAR_PAGES },
    };
    CxStatus status;

    if (cx_get(in, HCA_VERSION) != VERSION) {
        return cx_refuse(card, CX_BAD_PARAM, "C15", "version %u",
                         cx_get(in, HCA_VERSION));
    }
    status = cx_check_options(card, options, CX_ARRAY_SIZE(options));
    if (status) {
        return status;
    }
    return cx_check_unused(card, in, CX_HCA_PARAMS_BYTES, input_fields,
                           CX_ARRAY_SIZE(input_fields));
}

static void entry_format(bool wide, unsigned stride, unsigned *bytes,
                         unsigned *offset)
{
    *bytes = CX_EQE_BYTES << (stride ? stride : wide);
    *offset = wide && !stride ? CX_EQE_BYTES : 0;
}

static CxStatus read_options(CxCard *card, const uint8_t *in)
{
    CxHca *hca = &card->hca;

    hca->check_ud_port = cx_get(in, HCA_CHECK_UD_PORT);
    hca->big_endian_host = cx_get(in, HCA_BIG_ENDIAN_HOST);
    hca->ipoib_checksum = cx_get(in, HCA_IPOIB_CHECKSUM);
    hca->counters = cx_get(in, HCA_COUNTERS);
    hca->windows = cx_get(in, HCA_WINDOWS);
    hca->log_rdmarc_per_qp = cx_get(in, HCA_LOG_RDMARC_PER_QP);
    hca->system_eqs = cx_get(in, HCA_LOG_EQS) == LOG_EQS_MEANS_SYSTEM_EQS;
    entry_format(cx_get(in, HCA_64_BYTE_EQE), cx_get(in, HCA_EQE_STRIDE),
                 &hca->eqe_bytes, &hca->eqe_offset);
    entry_format(cx_get(in, HCA_64_BYTE_CQE), cx_get(in, HCA_CQE_STRIDE),
                 &hca->cqe_bytes, &hca->cqe_offset);
    return CX_OK;
}

static CxStatus read_counts(CxCard *card, const uint8_t *in)
{
    static const CxField logs[CX_KINDS] = {
        [CX_QP] = HCA_LOG_QPS, [CX_SRQ] = HCA_LOG_SRQS, [CX_CQ] = HCA_LOG_CQS,
        [CX_EQ] = HCA_LOG_EQS, [CX_MPT] = HCA_LOG_MPTS,
    };
    CxHca *hca = &card->hca;

    for (CxKind kind = 0; kind < CX_KINDS; kind++) {
        unsigned log = cx_get(in, logs[kind]);

        if (kind == CX_EQ && hca->system_eqs) {
            log = (unsigned)__builtin_ctz(card->caps.system_eqs);
        } else if (log > card->caps.log_max[kind] ||
                   CX_BIT(log) < card->caps.reserved[kind]) {
            return cx_refuse(card, CX_BAD_PARAM, "C15", "a table of 2^%u %ss",
                             log, cx_kind_name(kind));
        }
        hca->log_count[kind] = log;
        hca->first[kind] = card->caps.reserved[kind];
        hca->limit[kind] = 1u << log;
    }
    return CX_OK;
}

static CxStatus read_uars_and_eqs(CxCard *card, const uint8_t *in)
{
    uint32_t reserved_uars = card->caps.reserved_uars;
    CxHca *hca = &card->hca;
    uint32_t in_bar;

    hca->uar_page_shift = CX_PAGE_SHIFT + cx_get(in, HCA_LOG_UAR_PAGES);
    hca->uars = 1u << cx_get(in, HCA_LOG_UARS);
    hca->first_uar = CX_EQ_UARS;
    in_bar = card->caps.uar_bytes >> hca->uar_page_shift;
    if (hca->uars > in_bar) {
        return cx_refuse(card, CX_BAD_PARAM, "C15",
                         "%u UARs, but BAR2 holds %u", hca->uars, in_bar);
    }
    if (hca->uars <= CX_EQ_UARS) {
        cx_tolerated(card, "T8");
        hca->uars = in_bar;
    }
    if (hca->system_eqs) {
        if (cx_get(in, HCA_SYSTEM_EQS) != card->caps.system_eqs) {
            return cx_refuse(card, CX_BAD_PARAM, "C15", "%u system EQs, not %u",
                             cx_get(in, HCA_SYSTEM_EQS), card->caps.system_eqs);
        }
        if (!card->quirks.reserved_uars) {
            reserved_uars = FUNCTION_RESERVED_UARS;
        }
        hca->limit[CX_EQ] = (uint32_t)cx_min(FUNCTION_EQS, card->quirks.eqs);
        hca->first_uar = reserved_uars; /* T20 */
    }
    hca->first[CX_EQ] = (uint32_t)cx_max(
        hca->first[CX_EQ], (uint64_t)reserved_uars * CX_EQS_PER_UAR);
    return CX_OK;
}

static const uint8_t *mcg_params(const uint8_t *in)
{
    return in +
           (cx_get(in, HCA_MANAGED_STEERING) ? HCA_MANAGED_MCG_AT : HCA_MCG_AT);
}

static CxStatus read_steering(CxCard *card, const uint8_t *in)
{
    const uint8_t *mcg = mcg_params(in);
    CxHca *hca = &card->hca;

    hca->log_mcg_entry_bytes = cx_get(mcg, MCG_LOG_ENTRY_BYTES);
    hca->log_mcg_hash_entries = cx_get(mcg, MCG_LOG_HASH_ENTRIES);
    hca->log_mcg_entries = cx_get(mcg, MCG_LOG_ENTRIES);
    if (hca->log_mcg_entry_bytes < LEAST_LOG_MCG_ENTRY_BYTES ||
        hca->log_mcg_entry_bytes > MOST_LOG_MCG_ENTRY_BYTES ||
        hca->log_mcg_hash_entries > hca->log_mcg_entries ||
        hca->log_mcg_entries > card->caps.log_max_mcgs) {
        return cx_refuse(card, CX_BAD_PARAM, "C15", "a multicast table of 2^%u "
                         "entries of 2^%u bytes, 2^%u of them hashed",
                         hca->log_mcg_entries, hca->log_mcg_entry_bytes,
                         hca->log_mcg_hash_entries);
    }
    if (hca->log_mcg_entry_bytes == LEAST_LOG_MCG_ENTRY_BYTES ||
        hca->log_mcg_hash_entries == hca->log_mcg_entries) {
        cx_tolerated(card, "T3");
    }
    if (cx_get(in, HCA_MANAGED_STEERING)) {
        hca->steering = CX_STEERING_DEVICE_MANAGED;
    } else if (cx_get(mcg, MCG_B0_STEERING)) {
        hca->steering = CX_STEERING_B0;
    }
    return CX_OK;
}

static CxStatus read_layout(CxCard *card, const uint8_t *in)
{
    const CxHca *hca = &card->hca;
    uint64_t qps = CX_BIT(hca->log_count[CX_QP]);
    CxIcmPlace places[CX_ICM_TABLES] = {
        [CX_ICM_CMPT].entries = CX_CMPT_KINDS * CX_BIT(CX_LOG_CMPTS_PER_KIND),
        [CX_ICM_QPC].entries = qps,
        [CX_ICM_AUXC].entries = qps,
        [CX_ICM_ALTC].entries = qps,
        [CX_ICM_RDMARC].entries = cx_get64(in, HCA_RDMARC_BASE) ? qps : 0,
        [CX_ICM_SRQC].entries = CX_BIT(hca->log_count[CX_SRQ]),
        [CX_ICM_CQC].entries = CX_BIT(hca->log_count[CX_CQ]),
        [CX_ICM_EQC].entries = CX_BIT(hca->log_count[CX_EQ]),
        [CX_ICM_DMPT].entries = CX_BIT(hca->log_count[CX_MPT]),
        [CX_ICM_MTT].entries = card->caps.reserved_mtts,
        [CX_ICM_MCG] = { cx_get64(mcg_params(in), MCG_BASE),
                         CX_BIT(hca->log_mcg_entries),
                         1u << hca->log_mcg_entry_bytes },
    };

    for (CxIcmTable table = 0; table < CX_ICM_MCG; table++) {
        CxField base = table_fields[table][0];

        places[table].base = cx_get64(in, base) << cx_field_bottom(base);
        places[table].entry_bytes =
            cx_get(card->caps.dev_cap, table_fields[table][1]);
    }
    places[CX_ICM_RDMARC].entry_bytes <<= hca->log_rdmarc_per_qp;
    return cx_icm_set_layout(card, places);
}

static CxStatus hold_firmware_icm(CxCard *card, const uint8_t *in)
{
    CxStatus status = cx_object_hold_reserved(card);

    (void)in;
    if (!status) {
        status = cx_icm_hold(card, CX_ICM_MTT, 0, card->caps.reserved_mtts,
                             "C21");
    }
    if (!status) {
        status = cx_icm_hold(card, CX_ICM_EQC, 0,
                             cx_icm_entries(card, CX_ICM_EQC), "U14");
    }
    if (!status && card->hca.steering == CX_STEERING_DEVICE_MANAGED) {
        status = cx_icm_hold(card, CX_ICM_MCG, 0,
                             cx_icm_entries(card, CX_ICM_MCG), "C21");
    }
    if (status) {
        cx_icm_drop_all(card);
    }
    return status;
}

static CxStatus init_hca(CxCard *card, CxCmd *cmd)
{
    static CxStatus (*const steps[])(CxCard *, const uint8_t *) = {
        check_options, read_options, read_counts,       read_uars_and_eqs,
        read_steering, read_layout,  hold_firmware_icm,
    };

    if (card->phase == CX_PHASE_OPEN) {
        return cx_refuse(card, CX_BAD_SYSTEM_STATE, "C13",
                         "it is open already");
    }
    card->hca = (CxHca){ .steering = CX_STEERING_A0 };
    for (size_t i = 0; i < CX_ARRAY_SIZE(steps); i++) {
        CxStatus status = steps[i](card, cmd->in);

        if (status) {
            return status;
        }
    }
    cx_query_remember_hca(card, cmd->in);
    cx_card_start(card);
    return CX_OK;
}

static CxStatus close_hca(CxCard *card, CxCmd *cmd)
{
    (void)cmd;
    cx_icm_close(card);
    return CX_OK;
}

const CxComponent cx_hca_component = {
    .commands = (const CxCommand[]){
        { 0x07, "INIT_HCA", init_hca, CX_PHASE_ICM | CX_PHASE_OPEN,
          .in_bytes = CX_HCA_PARAMS_BYTES },
        { 0x08, "CLOSE_HCA", close_hca, .phases = CX_PHASE_OPEN },
        { 0 },
    },
};
