# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""In a guest: sends fixed frames, with and without offloads, on the interface that is named."""

import socket
import struct
import sys

SOL_PACKET, PACKET_VNET_HDR = 263, 15
NEEDS_CHECKSUM = 1
NO_SEGMENTS, TCP4_SEGMENTS, TCP6_SEGMENTS = 0, 1, 4
MACS = bytes.fromhex("020000000099 020000000098")
TCP = struct.pack("!HHIIBBHHH", 2000, 9, 1, 1, 0x50, 0x10, 1000, 0, 0)
TCP_CHECKSUM = 16


def plain(size):
    return bytes(10) + (MACS + b"\x88\xb5" + bytes(range(256)) * 6)[:size]


def segment(version, payload):
    length = len(TCP) + payload
    if version == 4:
        ip = struct.pack("!HBxH4xBB2x8s", 0x0800, 0x45, 20 + length, 64, 6, bytes(range(8)))
    else:
        ip = struct.pack("!HIHBB32s", 0x86dd, 6 << 28, length, 6, 64, bytes(range(32)))
    start = len(MACS + ip)
    kind = NO_SEGMENTS if payload < 1400 else TCP4_SEGMENTS if version == 4 else TCP6_SEGMENTS
    return (struct.pack("=BBHHHH", NEEDS_CHECKSUM, kind, start + len(TCP), 1400 if kind else 0,
                        start, TCP_CHECKSUM) + MACS + ip + TCP + bytes(payload))


with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as link:
    link.bind((sys.argv[1], 0))
    link.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
    for size in (14, 17, 44, 45, 60, 104, 105, 1514):
        link.send(plain(size))
    for version in (4, 6):
        for payload in (0, 1000, 3000, 30000):
            link.send(segment(version, payload))
