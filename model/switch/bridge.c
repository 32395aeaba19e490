/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The switch's Ethernet ports: a learning bridge, which passes tags along. */
#include <string.h>

#include "switch.h"
#include "util.h"

/* Another switch offers both, and the two then speak InfiniBand. */
bool switch_port_is_ethernet(const SwitchPort *port)
{
    const CxSignal *far = &port->link.cable.far_signal;

    return far->ethernet_speeds && !far->widths;
}

/* A station takes the place of any other with the same hash. */
static SwitchStation *station_for(Switch *sw, uint64_t mac)
{
    return &sw->stations[mac % SWITCH_STATIONS];
}

void switch_bridge(SwitchPort *in, const uint8_t *data, size_t bytes)
{
    Switch *sw = in->owner;
    const SwitchStation *known;
    EthHeader header;

    if (bytes < ETH_MIN_FRAME || !eth_fcs_ok(data, bytes) ||
        !eth_header_parse(&header, data, bytes) ||
        header.type == ETH_TYPE_MAC_CONTROL) {
        return;
    }
    if (!eth_is_group(header.source)) {
        *station_for(sw, header.source) =
            (SwitchStation){ header.source, in->number };
    }
    known = station_for(sw, header.destination);
    for (unsigned number = 1; number <= sw->node.ports; number++) {
        SwitchPort *out = &sw->ports[number];
        CxFrame *frame;

        if (out == in || !switch_port_is_ethernet(out) ||
            (known->mac == header.destination && known->port != number)) {
            continue;
        }
        frame = cx_frame_new(bytes);
        memcpy(frame->data, data, bytes);
        cx_cable_send(&out->link.cable, frame);
        switch_hold_back(in, out);
    }
}
