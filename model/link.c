/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The link layer of one port. */
#include "link.h"

#include <stdlib.h>
#include <string.h>

#include "util.h"

enum {
    WIDTH_1X = 1,
    WIDTH_4X = 2,
    SPEED_SDR = 1,
    SPEED_DDR = 2,
    SPEED_QDR = 4,
    EXTENDED_SPEED_FDR = 1,
    VENDOR_SPEED_FDR10 = 1,

    ARBITRATION_ENTRIES = 8,
    RESPONSE_TIME_268_MS = 16,
    /* What a frame may hold besides its payload. */
    FRAME_OVERHEAD_BYTES = 126,
};

static void offer(uint8_t *info, CxField supported, CxField enabled,
                  unsigned choices)
{
    cx_put(info, supported, choices);
    cx_put(info, enabled, choices);
}

static unsigned best_of(unsigned choices)
{
    return choices ? 1u << (31 - __builtin_clz(choices)) : 0;
}

/* Firmware reports a rate even with no link, and not the lowest (C55). */
static void show_idle_rate(CxLink *link)
{
    cx_put(link->info, IB_PI_WIDTH_ACTIVE, WIDTH_4X);
    cx_put(link->info, IB_PI_SPEED_ACTIVE,
           best_of(cx_get(link->info, IB_PI_SPEED_SUPPORTED)));
    cx_put(link->info, IB_PI_EXTENDED_SPEED_ACTIVE, 0);
    cx_put(link->vendor_info, IB_VENDOR_SPEED_ACTIVE, 0);
}

static void reset_info(CxLink *link, CxLinkRate rate)
{
    uint8_t *info = link->info;

    memset(link->info, 0, sizeof(link->info));
    memset(link->vendor_info, 0, sizeof(link->vendor_info));
    cx_put(info, IB_PI_GID_PREFIX, IB_DEFAULT_GID_PREFIX);
    cx_put(info, IB_PI_STATE, IB_PORT_DOWN);
    cx_put(info, IB_PI_PHYSICAL_STATE, IB_PHYSICAL_DISABLED);
    cx_put(info, IB_PI_DOWN_DEFAULT, IB_PHYSICAL_POLLING);
    cx_put(info, IB_PI_MTU_CAP, IB_MTU_4096);
    cx_put(info, IB_PI_NEIGHBOR_MTU, IB_MTU_4096);
    cx_put(info, IB_PI_VL_CAP, ib_vl_code(CX_LINK_MAX_VLS));
    cx_put(info, IB_PI_OPERATIONAL_VLS, ib_vl_code(CX_LINK_MAX_VLS));
    cx_put(info, IB_PI_ARBITRATION_HIGH_CAP, ARBITRATION_ENTRIES);
    cx_put(info, IB_PI_ARBITRATION_LOW_CAP, ARBITRATION_ENTRIES);
    cx_put(info, IB_PI_GUID_CAP, CX_LINK_MAX_GUIDS);
    cx_put(info, IB_PI_RESPONSE_TIME, RESPONSE_TIME_268_MS);

    offer(info, IB_PI_WIDTH_SUPPORTED, IB_PI_WIDTH_ENABLED,
          WIDTH_1X | WIDTH_4X);
    offer(info, IB_PI_SPEED_SUPPORTED, IB_PI_SPEED_ENABLED,
          SPEED_SDR | SPEED_DDR | (rate >= CX_RATE_QDR ? SPEED_QDR : 0));
    if (rate == CX_RATE_FDR) {
        offer(info, IB_PI_EXTENDED_SPEED_SUPPORTED,
              IB_PI_EXTENDED_SPEED_ENABLED, EXTENDED_SPEED_FDR);
        offer(link->vendor_info, IB_VENDOR_SPEED_SUPPORTED,
              IB_VENDOR_SPEED_ENABLED, VENDOR_SPEED_FDR10);
    }
    show_idle_rate(link);
}

void cx_link_reset(CxLink *link, uint64_t guid, CxLinkRate rate)
{
    CxCable cable = link->cable;

    *link = (CxLink){
        .ops = link->ops,
        .cable = cable,
        .guids = { guid },
        .pkeys = { IB_PKEY_DEFAULT },
        .pkey_count = CX_LINK_MAX_PKEYS,
    };
    reset_info(link, rate);
    cx_cable_set_signal(&link->cable, (CxSignal){ 0 });
}

void cx_link_set_state(CxLink *link, IbPortState state)
{
    IbPortState old = cx_link_state(link);

    if (state != old) {
        cx_put(link->info, IB_PI_STATE, state);
        link->ops->state_changed(link, old);
    }
}

static void go_down(CxLink *link, unsigned physical_state)
{
    link->counters[CX_LINK_DOWNED] += cx_link_state(link) != IB_PORT_DOWN;
    cx_put(link->info, IB_PI_PHYSICAL_STATE, physical_state);
    show_idle_rate(link);
    cx_link_set_state(link, IB_PORT_DOWN);
}

static void come_up(CxLink *link, const CxSignal *near, const CxSignal *far)
{
    unsigned extended = best_of(near->extended_speeds & far->extended_speeds);
    unsigned speed = best_of(near->speeds & far->speeds);
    uint8_t *info = link->info;

    cx_put(info, IB_PI_WIDTH_ACTIVE, best_of(near->widths & far->widths));
    cx_put(info, IB_PI_SPEED_ACTIVE, speed);
    cx_put(info, IB_PI_EXTENDED_SPEED_ACTIVE, extended);
    cx_put(link->vendor_info, IB_VENDOR_SPEED_ACTIVE,
           !extended && speed == SPEED_QDR ?
           near->vendor_speeds & far->vendor_speeds : 0);
    cx_put(info, IB_PI_NEIGHBOR_MTU, cx_min(near->mtu_cap, far->mtu_cap));
    cx_put(info, IB_PI_OPERATIONAL_VLS, cx_min(near->vl_cap, far->vl_cap));
    cx_put(info, IB_PI_PHYSICAL_STATE, IB_PHYSICAL_LINK_UP);
    cx_link_set_state(link, IB_PORT_INIT);
}

void cx_link_signal(CxCable *cable)
{
    CxLink *link = CX_CONTAINER_OF(cable, CxLink, cable);
    const CxSignal *near = &cable->signal, *far = &cable->far_signal;
    bool agree = (near->widths & far->widths) && (near->speeds & far->speeds) &&
                 far->mtu_cap && far->vl_cap;

    if (agree && cx_link_state(link) == IB_PORT_DOWN) {
        come_up(link, near, far);
    } else if (!agree && cx_link_state(link) != IB_PORT_DOWN) {
        go_down(link, IB_PHYSICAL_POLLING);
    }
}

void cx_link_train(CxLink *link)
{
    const uint8_t *info = link->info;

    if (cx_get(info, IB_PI_PHYSICAL_STATE) == IB_PHYSICAL_DISABLED ||
        cx_link_state(link) != IB_PORT_DOWN) {
        return;
    }
    cx_cable_set_signal(&link->cable, (CxSignal){
        .widths = cx_get(info, IB_PI_WIDTH_ENABLED),
        .speeds = cx_get(info, IB_PI_SPEED_ENABLED),
        .extended_speeds = cx_get(info, IB_PI_EXTENDED_SPEED_ENABLED),
        .vendor_speeds = cx_get(link->vendor_info, IB_VENDOR_SPEED_ENABLED),
        .mtu_cap = cx_get(info, IB_PI_MTU_CAP),
        .vl_cap = cx_get(info, IB_PI_VL_CAP),
        .ethernet_speeds = link->ethernet_speeds,
    });
    cx_link_signal(&link->cable);
}

void cx_link_drop(CxLink *link, unsigned physical_state)
{
    cx_cable_set_signal(&link->cable, (CxSignal){ 0 });
    go_down(link, physical_state);
    link->ops->retrain(link);
}

static bool within_limits(const CxLink *link, const IbLrh *lrh, size_t bytes)
{
    unsigned vl_code = cx_get(link->info, IB_PI_OPERATIONAL_VLS);
    uint32_t mtu = ib_mtu_bytes(cx_get(link->info, IB_PI_NEIGHBOR_MTU));

    return (lrh->vl == IB_VL_MANAGEMENT || lrh->vl < 1u << (vl_code - 1)) &&
           bytes <= mtu + FRAME_OVERHEAD_BYTES;
}

bool cx_link_accept(CxLink *link, IbLrh *lrh, const uint8_t *frame,
                    size_t bytes)
{
    if (cx_link_state(link) == IB_PORT_DOWN) {
        return false;
    }
    if (ib_lrh_parse(lrh, frame, bytes) != IB_PARSE_OK ||
        !ib_frame_vcrc_ok(frame, bytes) || !within_limits(link, lrh, bytes)) {
        link->counters[CX_LINK_RECEIVE_ERRORS]++;
        return false;
    }
    if (lrh->vl != IB_VL_MANAGEMENT) {
        if (cx_link_state(link) == IB_PORT_INIT) {
            return false;
        }
        /* Data shows that the far end is active, which ends the armed state. */
        cx_link_set_state(link, IB_PORT_ACTIVE);
    }
    link->counters[CX_LINK_RECEIVED]++;
    link->counters[CX_LINK_RECEIVED_WORDS] += bytes / 4;
    link->counters[ib_lid_is_multicast(lrh->dlid) ? CX_LINK_RECEIVED_MULTICAST
                                                  : CX_LINK_RECEIVED_UNICAST]++;
    return true;
}

bool cx_link_send(CxLink *link, const IbLrh *lrh, CxFrame *frame)
{
    IbPortState needed = lrh->vl == IB_VL_MANAGEMENT ? IB_PORT_INIT
                                                     : IB_PORT_ACTIVE;

    if (cx_link_state(link) < needed ||
        !within_limits(link, lrh, frame->bytes) ||
        link->cable.out.count >= CX_LINK_QUEUE_LIMIT_FRAMES) {
        link->counters[CX_LINK_SEND_DISCARDS]++;
        free(frame);
        return false;
    }
    link->counters[CX_LINK_SENT]++;
    link->counters[CX_LINK_SENT_WORDS] += frame->bytes / 4;
    link->counters[ib_lid_is_multicast(lrh->dlid) ? CX_LINK_SENT_MULTICAST
                                                  : CX_LINK_SENT_UNICAST]++;
    cx_cable_send(&link->cable, frame);
    return true;
}

bool cx_link_owns_lid(const CxLink *link, uint16_t lid)
{
    return !((lid ^ cx_get(link->info, IB_PI_LID)) >>
             cx_get(link->info, IB_PI_LMC));
}

void cx_link_count_violation(CxLink *link, CxField counter)
{
    cx_put(link->info, counter,
           cx_min(cx_get(link->info, counter) + 1, cx_field_max(counter)));
}
