/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The switch, between three bare links that are cabled to it over sockets. */
#include "switch/switch.h"

#include <stdlib.h>
#include <unistd.h>

#include "ports.h"

enum { ENDS = 3, MAX_FDS = 64, SWITCH_LID = 9 };

/* End n is on port n, and has LID n. */
typedef struct End {
    CxLink link;
    unsigned received;
    IbPacket last;
    uint8_t frame[IB_MAX_FRAME];
} End;

static Switch *sw;
static End ends[1 + ENDS];
static uint64_t clock_ns;
static struct {
    CxFdFn *readable, *writable;
    CxCable *cable;
} watches[MAX_FDS];

static void watch(CxCable *cable, int fd, CxFdFn *readable, CxFdFn *writable)
{
    CHECK(fd < MAX_FDS);
    watches[fd].readable = readable;
    watches[fd].writable = writable;
    watches[fd].cable = cable;
}

/* Handlers must bear being called for nothing, so there is no need to poll. */
static void run(void)
{
    for (unsigned round = 0; round < 8; round++) {
        switch_run(sw, clock_ns);
        for (unsigned n = 1; n <= ENDS; n++) {
            cx_cable_flush(&ends[n].link.cable);
        }
        for (unsigned fd = 0; fd < MAX_FDS; fd++) {
            if (watches[fd].readable) {
                watches[fd].readable(watches[fd].cable);
            }
            if (watches[fd].writable) {
                watches[fd].writable(watches[fd].cable);
            }
        }
    }
}

static void end_receives(CxCable *cable, const uint8_t *frame, size_t bytes)
{
    End *end = CX_CONTAINER_OF(cable, End, link.cable);

    memcpy(end->frame, frame, bytes);
    CHECK_EQ(ib_packet_parse(&end->last, end->frame, bytes), IB_PARSE_OK);
    CHECK(ib_frame_vcrc_ok(frame, bytes) && ib_frame_icrc_ok(frame, bytes));
    end->received++;
}

static void ignore_wake(CxCable *cable)
{
}

static void ignore_state(CxLink *link, IbPortState old)
{
}

static void send_from(unsigned n, const IbPacket *packet)
{
    CxFrame *frame = cx_frame_new(ib_packet_bytes(packet));

    ib_packet_build(packet, frame->data);
    cx_cable_send(&ends[n].link.cable, frame);
}

static void send_directed(uint8_t *smp, unsigned hops)
{
    IbPacket packet = ib_mad_packet(smp, IB_LID_PERMISSIVE, IB_LID_PERMISSIVE);

    cx_put(smp, IB_SMP_HOP_POINTER, 1);
    cx_put(smp, IB_SMP_HOP_COUNT, hops);
    cx_put(smp, IB_SMP_ROUTE_SLID, IB_LID_PERMISSIVE);
    cx_put(smp, IB_SMP_ROUTE_DLID, IB_LID_PERMISSIVE);
    send_from(1, &packet);
    run();
}

/* From end 1: a Set whose data is zero but for one field. */
static void configure(uint16_t attribute, uint32_t modifier, CxField field,
                      uint64_t value)
{
    unsigned received = ends[1].received;
    uint8_t smp[IB_MAD_BYTES];

    cx_put(describe_mad(smp, IB_CLASS_SUBNET_DIRECTED, IB_METHOD_SET, attribute,
                        modifier), field, value);
    send_directed(smp, 1);
    CHECK_EQ(ends[1].received, received + 1);
    CHECK_EQ(cx_get(ends[1].last.payload, IB_MAD_STATUS), 0x8000);
}

static void build_subnet(void)
{
    static const CxLinkOps link_ops = { ignore_state, cx_link_train };
    static const CxCableOps cable_ops = {
        end_receives, cx_link_signal, ignore_wake, watch,
    };
    char directory[] = "/tmp/switch-XXXXXX", path[sizeof(directory) + 2];

    sw = switch_new(ENDS, 1, watch);
    snprintf(path, sizeof(path), "%s/s", mkdtemp(directory));
    for (unsigned n = 1; n <= ENDS; n++) {
        CxLink *link = &ends[n].link;

        link->ops = &link_ops;
        cx_cable_init(&link->cable, &cable_ops);
        cx_link_reset(link, n, CX_RATE_FDR);
        CHECK(cx_cable_listen(&sw->ports[n].link.cable, path));
        CHECK(cx_cable_dial(&link->cable, path));
        CHECK(!unlink(path));
        cx_link_drop(link, IB_PHYSICAL_POLLING);
    }
    CHECK(!rmdir(directory));
    run();
    for (unsigned n = 1; n <= ENDS; n++) {
        configure(IB_ATTR_PORT_INFO, n, IB_PI_STATE, IB_PORT_ARMED);
        configure(IB_ATTR_PORT_INFO, n, IB_PI_STATE, IB_PORT_ACTIVE);
    }
    configure(IB_ATTR_PORT_INFO, 0, CX_BE32(16), SWITCH_LID << 16 | 1);
    configure(IB_ATTR_SWITCH_INFO, 0, SWITCH_INFO_LINEAR_TOP, SWITCH_LID);
    configure(IB_ATTR_LINEAR_FORWARDING, 0, CX_BE64(0), 0xff010203ffffffff);
    ends[1].received = 0;
}

TEST(switch, forwards_by_its_tables)
{
    IbPacket packet = stray_datagram(3);

    build_subnet();
    configure(IB_ATTR_SL_TO_VL, 0x0103, CX_BYTE(0), 0x50);
    configure(IB_ATTR_MULTICAST_FORWARDING, 0, CX_BE16(2), 0x6);
    send_from(1, &packet);
    packet.lrh.dlid = 4;
    send_from(1, &packet);
    packet.lrh.dlid = IB_LID_FIRST_MULTICAST + 1;
    send_from(1, &packet);
    run();
    CHECK_EQ(ends[1].received, 2); /* the two replies */
    CHECK_EQ(ends[2].received, 1);
    CHECK_EQ(ends[3].received, 1);
    CHECK_EQ(ends[3].last.lrh.vl, 5);
    CHECK_EQ(sw->ports[1].link.counters[CX_LINK_RELAY_ERRORS], 1);
}

TEST(switch, follows_a_directed_route_both_ways)
{
    uint8_t smp[IB_MAD_BYTES];
    IbPacket reply;

    build_subnet();
    describe_mad(smp, IB_CLASS_SUBNET_DIRECTED, IB_METHOD_GET,
                 IB_ATTR_NODE_INFO, 0);
    smp[IB_SMP_PATH_OFFSET + 2] = 3;
    send_directed(smp, 2);
    CHECK_EQ(ends[3].received, 1);
    memcpy(smp, ends[3].last.payload, sizeof(smp));
    CHECK_EQ(cx_get(smp, IB_SMP_HOP_POINTER), 2);

    cx_put(smp, IB_SMP_RETURNING, 1);
    reply = ib_mad_packet(smp, IB_LID_PERMISSIVE, IB_LID_PERMISSIVE);
    send_from(3, &reply);
    run();
    CHECK_EQ(ends[1].received, 1);
    CHECK_EQ(cx_get(ends[1].last.payload, IB_SMP_HOP_POINTER), 1);
}

TEST(switch, a_stalled_end_loses_nothing)
{
    enum { PACKETS = 1000 };
    IbPacket packet = stray_datagram(3);

    build_subnet();
    cx_cable_pause(&ends[3].link.cable, true);
    packet.payload_bytes = IB_MAX_PAYLOAD;
    for (packet.bth.psn = 1; packet.bth.psn <= PACKETS; packet.bth.psn++) {
        send_from(1, &packet);
        run();
    }
    CHECK_EQ(sw->ports[3].link.cable.out.count, CX_LINK_WINDOW_FRAMES);
    CHECK(ends[1].link.cable.out.count > 0);

    cx_cable_pause(&ends[3].link.cable, false);
    for (unsigned round = 0; round < PACKETS; round++) {
        run();
        CHECK_EQ(ends[3].last.bth.psn, ends[3].received);
    }
    CHECK_EQ(ends[3].received, PACKETS);
}

TEST(switch, traps_until_repressed)
{
    uint8_t repress[IB_MAD_BYTES];
    IbPacket packet;

    build_subnet();
    cx_cable_remove(&ends[2].link.cable);
    for (unsigned traps = 1; traps <= 2; traps++, clock_ns += CX_SECOND) {
        run();
        CHECK_EQ(ends[1].received, traps);
    }
    memcpy(repress, ends[1].last.payload, sizeof(repress));
    CHECK_EQ(cx_get(repress + IB_MAD_DATA_OFFSET, IB_NOTICE_NUMBER), 128);

    cx_put(repress, IB_MAD_METHOD, IB_METHOD_TRAP_REPRESS);
    packet = ib_mad_packet(repress, 1, SWITCH_LID);
    send_from(1, &packet);
    run();
    CHECK_EQ(switch_run(sw, clock_ns), CX_NEVER);
}

TEST(switch, survives_random_management)
{
    uint8_t smp[IB_MAD_BYTES];
    IbPacket packet;

    build_subnet();
    for (unsigned round = 0; round < 3000; round++) {
        uint16_t attribute = IB_ATTR_NODE_DESCRIPTION + random_below(12);

        /* A Set of PortInfo would soon take the test's own link down. */
        describe_mad(smp, IB_CLASS_SUBNET_DIRECTED,
                     attribute == IB_ATTR_PORT_INFO ? IB_METHOD_GET
                                                    : IB_METHOD_SET,
                     attribute, random_below(UINT32_MAX) >> random_below(32));
        randomize(smp + IB_MAD_DATA_OFFSET, IB_MAD_BYTES - IB_MAD_DATA_OFFSET);
        if (round % 2) {
            send_directed(smp, 1);
            continue;
        }
        cx_put(smp, CX_BE32(4), random_below(UINT32_MAX) & 0x80007f7f);
        packet = ib_mad_packet(smp, 1, IB_LID_PERMISSIVE);
        send_from(1, &packet);
    }
    CHECK(ends[1].received >= 1500);
}
