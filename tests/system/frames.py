# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Frames that the model hands to card a's port 1, as if they had come by cable."""

import socket
import struct

from tests.system import ethernet
from tests.system.network import ADDRESS_A

STRANGER = "02:00:00:00:00:99"
STRANGERS_ADDRESS = "192.0.2.99"
EXPERIMENTAL, IPV4, IPV6, TAGGED = 0x88b5, 0x0800, 0x86dd, 0x8100


def frame(destination, kind=EXPERIMENTAL, payload=b""):
    addresses = bytes.fromhex(f"{destination}{STRANGER}".replace(":", ""))
    return addresses + struct.pack("!H", kind) + payload


def checksum(data):
    """Of an even number of bytes."""
    return struct.pack("!H", -int.from_bytes(data) % 0xffff or 0xffff)


def ipv4(protocol, payload, words=5, length=None):
    start = struct.pack("!BxH4xBB", 0x40 | words, length or 20 + len(payload), 64, protocol)
    addresses = socket.inet_aton(STRANGERS_ADDRESS) + socket.inet_aton(ADDRESS_A)
    return start + checksum(start + addresses) + addresses + payload


def udp(source_port, payload=b"", spoil=False):
    """To the discard port, where nothing listens."""
    header = struct.pack("!HHH", source_port, 9, 8 + len(payload))
    pseudo = (socket.inet_aton(STRANGERS_ADDRESS) + socket.inet_aton(ADDRESS_A)
              + struct.pack("!HH", socket.IPPROTO_UDP, 8 + len(payload)))
    summed = pseudo + header + payload + (b"\0\1" if spoil else b"")
    return ipv4(socket.IPPROTO_UDP, header + checksum(summed) + payload)


def tcp(source_port):
    """A reset, which gets no answer."""
    return ipv4(socket.IPPROTO_TCP, struct.pack("!HH8xBB6x", source_port, 9, 0x50, 0x04))


def inject(guest, data, *size):
    guest.fault("a", "frame", 1, data.hex(), *size)


def is_filtered(guest, destination):
    before = guest.counters("a")["filtered_frames"]
    inject(guest, frame(destination))
    return guest.counters("a")["filtered_frames"] > before


def await_filtering(guest, destination):
    ethernet.eventually(lambda: is_filtered(guest, destination))


def await_arrival(guest, destination):
    """The card lets such a frame pass, and the interface then counts it."""
    ethernet.eventually(lambda: not is_filtered(guest, destination))
    received = int(ethernet.attribute(guest, "statistics/rx_packets"))
    inject(guest, frame(destination))
    ethernet.await_statistic(guest, "rx_packets", received + 1)
