/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each generation of the card is, and what it can do. */
#ifndef CX_PROFILE_H
#define CX_PROFILE_H

#include "object.h"

typedef enum CxGeneration { CX_CX1, CX_CX2, CX_CX3, CX_CX3PRO } CxGeneration;

/* Bits of QUERY_DEV_CAP's 64 flags. */
#define CX_CAP_UC CX_BIT(1)
#define CX_CAP_XRC CX_BIT(3)
#define CX_CAP_DPDP CX_BIT(12)
#define CX_CAP_BLOCK_LSO_HEADER CX_BIT(15)
#define CX_CAP_WINDOWS CX_BIT(16)
#define CX_CAP_APM CX_BIT(17)
#define CX_CAP_ATOMIC CX_BIT(18)
#define CX_CAP_ROCE CX_BIT(30)
#define CX_CAP_KEEP_FCS CX_BIT(34)
#define CX_CAP_RSS_UDP CX_BIT(40)
#define CX_CAP_UC_STEERING CX_BIT(41)
#define CX_CAP_MC_STEERING CX_BIT(42)
#define CX_CAP_COUNTERS CX_BIT(48)
#define CX_CAP_RSS_FRAGMENTS CX_BIT(52)
#define CX_CAP_PORT_MANAGEMENT_EVENT CX_BIT(59)
#define CX_CAP_64_BYTE_EQE CX_BIT(61)
#define CX_CAP_64_BYTE_CQE CX_BIT(62)

enum { CX_DEV_CAP_BYTES = 256 };

/* The profile with the quirks applied, as of the last reset. */
typedef struct CxCaps {
    CxGeneration generation;
    uint16_t device_id;
    uint8_t revision;
    uint16_t fw_major, fw_minor, fw_subminor;
    unsigned fw_pages;
    const char *board_id;
    uint64_t node_guid; /* port n has this plus n; the system image, plus 3 */
    unsigned inta_pin, clear_bar; /* the interrupt-clear register */
    uint32_t clear_offset;
    uint32_t hardware_id;

    uint8_t dev_cap[CX_DEV_CAP_BYTES]; /* the answer; the rest is from it */
    uint64_t flags;
    uint32_t reserved[CX_KINDS];
    uint32_t reserved_mtts, reserved_pds, reserved_uars;
    unsigned log_max[CX_KINDS], log_max_pds, log_max_mcgs;
    uint32_t system_eqs;
    uint32_t uar_bytes; /* BlueFlame pages follow */
    unsigned min_page_shift;
    uint64_t max_icm_bytes;
    bool type_2_windows, entry_strides, managed_steering, config_dev;
    uint32_t reserved_lkey;
    unsigned log_max_cqes, log_max_qp_wqes, log_max_srq_wqes;
    unsigned max_sq_desc_bytes, max_sq_sges;
    unsigned max_rq_desc_bytes, max_rq_sges;
    unsigned log_max_initiator_depth;
    unsigned blueflame_bytes; /* of a register: both halves */
    unsigned counter_sets;
    bool sw_cq_init, cq_timestamps, mad_demux, sl_to_vl_event;
    bool roce_v2, vxlan, vlan_stripping_mask, qos, cable_events, driver_name;
    unsigned ports, log_max_rss_qps;
    bool rss_xor, ignore_fcs, outer_vlan, user_mac, traffic_classes, beacon;
    bool congestion_control, speed_register, pause_counters, update_qp;
} CxCaps;

#endif
