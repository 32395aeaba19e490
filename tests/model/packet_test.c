/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The packet codec and its CRCs. */
#include <stdlib.h>

#include "crc.h"
#include "ports.h"

enum { ROUNDS = 2000 };

static uint8_t payload[IB_MAX_PAYLOAD];

static IbPacket random_packet(uint32_t most_payload_bytes)
{
    IbPacket packet;

    randomize(&packet, sizeof(packet));
    while (!ib_opcode_traits(packet.bth.opcode)) {
        packet.bth.opcode = random_below(256);
    }
    packet.has_grh = random_below(2);
    packet.bth.solicited = random_below(2);
    packet.bth.migrated = random_below(2);
    packet.bth.ack_request = random_below(2);
    packet.payload = payload;
    packet.payload_bytes = ib_opcode_traits(packet.bth.opcode) & IB_HAS_PAYLOAD
                               ? random_below(most_payload_bytes + 1) : 0;
    randomize(payload, packet.payload_bytes);
    return packet;
}

static uint32_t bitwise_crc(uint32_t polynomial, uint32_t ones,
                            const uint8_t *data, size_t bytes)
{
    uint32_t sum = ones;

    for (size_t bit = 0; bit < 8 * bytes; bit++) {
        bool carry = (sum ^ data[bit / 8] >> bit % 8) & 1;

        sum = sum >> 1 ^ (carry ? polynomial : 0);
    }
    return sum ^ ones;
}

TEST(packet, crcs_agree_with_bitwise_division)
{
    CHECK_EQ(ib_crc32(0, (const uint8_t *)"123456789", 9), 0xcbf43926);
    for (size_t bytes = 0; bytes < 200; bytes++) {
        size_t cut = random_below(bytes + 1);

        randomize(payload, bytes);
        CHECK_EQ(ib_crc32(ib_crc32(0, payload, cut), payload + cut, bytes - cut),
                 bitwise_crc(0xedb88320, UINT32_MAX, payload, bytes));
        CHECK_EQ(ib_crc16(ib_crc16(0, payload, cut), payload + cut, bytes - cut),
                 bitwise_crc(0xd008, UINT16_MAX, payload, bytes));
    }
}

TEST(packet, a_known_write)
{
    static const uint8_t known[] = {
        0x70, 0x12, 0x37, 0x5c, 0x00, 0x0e, 0x17, 0xd2, /* LRH */
        0x0a, 0x20, 0x24, 0x87, 0x00, 0x87, 0xb1, 0xb3, 0x00, 0x0d, 0xec, 0x2a,
        0x01, 0x71, 0x0a, 0x1c, 0x01, 0x5d, 0x40, 0x02, /* RETH */
        0x38, 0xf2, 0x7a, 0x05, 0x00, 0x00, 0x00, 0x0e,
        0xbb, 0x88, 0x4d, 0x85, 0xfd, 0x5c, 0xfb, 0xa4, /* payload and pad */
        0x72, 0x8b, 0xc0, 0x69, 0x0e, 0xd4, 0x00, 0x00,
        0x96, 0x25, 0xb7, 0x5a, 0x45, 0xfa,             /* ICRC and VCRC */
    };
    IbPacket packet = {
        .lrh = { .vl = 7, .sl = 1, .dlid = 0x375c, .slid = 0x17d2 },
        .bth = { IB_SERVICE_RC | IB_OP_WRITE_ONLY, .pkey = 0x2487,
                 .dest_qp = 0x87b1b3, .psn = 0x0dec2a },
        .reth = { 0x01710a1c015d4002, 0x38f27a05, 14 },
        .payload = known + 36,
        .payload_bytes = 14,
    };
    uint8_t frame[IB_MAX_FRAME];

    CHECK_EQ(ib_packet_build(&packet, frame), sizeof(known));
    CHECK(!memcmp(frame, known, sizeof(known)));
}

TEST(packet, header_sizes)
{
    static const uint8_t extended_bytes[][2] = {
        { 0x04, 0 },  { 0x05, 4 },  { 0x0b, 20 }, { 0x0c, 16 }, { 0x0e, 0 },
        { 0x10, 4 },  { 0x12, 12 }, { 0x13, 28 }, { 0x17, 4 },  { 0x1e, 44 },
        { 0x26, 16 }, { 0x64, 8 },  { 0x65, 12 }, { 0xa1, 4 },  { 0xaa, 20 },
        { 0xb1, 4 },  { 0xb2, 12 }, { 0xbe, 48 },
    };
    static const uint8_t missing[] = { 0x15, 0x2c, 0x31, 0x44, 0x60, 0x80, 0xff };

    for (size_t i = 0; i < CX_ARRAY_SIZE(extended_bytes); i++) {
        IbPacket packet = { .bth.opcode = extended_bytes[i][0] };

        CHECK_EQ(ib_packet_bytes(&packet), 26 + extended_bytes[i][1]);
    }
    for (size_t i = 0; i < sizeof(missing); i++) {
        CHECK_EQ(ib_opcode_traits(missing[i]), 0);
    }
}

TEST(packet, parsing_undoes_building)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        IbPacket sent = random_packet(round % 8 ? 64 : IB_MAX_PAYLOAD), got;
        unsigned traits = ib_opcode_traits(sent.bth.opcode);
        uint8_t frame[IB_MAX_FRAME], again[IB_MAX_FRAME];
        size_t bytes = ib_packet_build(&sent, frame);

        CHECK_EQ(ib_packet_parse(&got, frame, bytes), IB_PARSE_OK);
        CHECK(ib_frame_icrc_ok(frame, bytes) && ib_frame_vcrc_ok(frame, bytes));
        CHECK_EQ(got.bth.psn, sent.bth.psn & IB_PSN_MASK);
        CHECK_EQ(got.xrc_srq,
                 traits & IB_HAS_XRCETH ? sent.xrc_srq & 0xffffff : 0);
        CHECK_EQ(got.atomic.compare_mask,
                 traits & IB_HAS_MASKS ? sent.atomic.compare_mask : 0);
        CHECK_EQ(got.payload_bytes, sent.payload_bytes);
        CHECK(!memcmp(got.payload, payload, sent.payload_bytes));
        CHECK_EQ(ib_packet_build(&got, again), bytes);
        CHECK(!memcmp(again, frame, bytes));
    }
}

TEST(packet, icrc_survives_switches_and_routers)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        IbPacket packet = random_packet(64);
        uint8_t frame[IB_MAX_FRAME], routed[IB_MAX_FRAME];
        size_t bytes = ib_packet_build(&packet, frame);
        size_t icrc = bytes - IB_VCRC_BYTES - IB_ICRC_BYTES;

        ib_frame_set_vl(frame, bytes, random_below(16));
        CHECK(ib_frame_icrc_ok(frame, bytes) && ib_frame_vcrc_ok(frame, bytes));
        packet.lrh.dlid++;
        packet.grh.hop_limit--;
        packet.grh.flow_label++;
        packet.grh.traffic_class++;
        ib_packet_build(&packet, routed);
        CHECK_EQ(!memcmp(frame + icrc, routed + icrc, IB_ICRC_BYTES),
                 packet.has_grh);
    }
}

TEST(packet, damage_is_noticed_and_harmless)
{
    for (unsigned round = 0; round < 10 * ROUNDS; round++) {
        IbPacket packet = random_packet(16);
        uint8_t whole[IB_MAX_FRAME];
        size_t bytes = ib_packet_build(&packet, whole);
        size_t kept = round % 2 ? bytes : 1 + random_below(bytes - 1);
        uint8_t *frame = memcpy(cx_alloc(kept), whole, kept);

        if (kept == bytes) {
            frame[random_below(kept)] ^= 1 << random_below(8);
            CHECK(!ib_frame_vcrc_ok(frame, kept));
        } else {
            CHECK_EQ(ib_packet_parse(&packet, frame, kept), IB_PARSE_BAD_LENGTH);
            if (kept >= IB_LRH_BYTES) {
                cx_put(frame, CX_BE16(4), kept / 4); /* the LRH's length */
            }
        }
        if (ib_packet_parse(&packet, frame, kept) == IB_PARSE_OK) {
            CHECK(packet.payload + packet.payload_bytes + IB_ICRC_BYTES +
                  IB_VCRC_BYTES <= frame + kept);
        }
        free(frame);
    }
}
