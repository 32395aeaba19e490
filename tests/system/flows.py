# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Flows as libibverbs takes them, for a raw packet QP on card a's port 1."""

import socket
import struct
from contextlib import contextmanager

NORMAL, ALL_DEFAULT, MC_DEFAULT, SNIFFER = range(4)
TCP, UDP = 0x40, 0x41
WHOLE_MAC = "ff:ff:ff:ff:ff:ff"
NO_MAC = "00:00:00:00:00:00"


def spec(kind, body):
    size = 6 + len(body) + -(6 + len(body)) % 4
    return (struct.pack("=IH", kind, size) + body).ljust(size, b"\0")


def mac(text):
    return bytes.fromhex(text.replace(":", ""))


def ethernet(destination, mask=WHOLE_MAC, source=None, kind=0, vlan=0):
    value = mac(destination) + mac(source or NO_MAC) + struct.pack("!HH", kind, vlan)
    masks = (mac(mask) + mac(WHOLE_MAC if source else NO_MAC)
             + struct.pack("!HH", kind and 0xffff, vlan and 0xfff))
    return spec(0x20, value + masks)


def ipv4(source="0.0.0.0", destination="0.0.0.0"):
    ends = [socket.inet_aton(address) for address in (source, destination)]
    return spec(0x30, b"".join([bytes(2), *ends, *(b"\xff" * 4 if any(e) else e for e in ends)]))


def ports(protocol, source=0, destination=0):
    return spec(protocol, struct.pack("!4H", destination, source,
                                      destination and 0xffff, source and 0xffff))


def flow(*specs, kind=NORMAL, priority=0, port=1, flags=0):
    body = b"".join(specs)
    return struct.pack("=IIHHBB2xI", 0, kind, 20 + len(body), priority, len(specs), port,
                       flags) + body


def start(guest, data):
    process = guest.spawn("exec raw-flow $HCA_A")
    process.write(data)
    process.close_input()
    return process


@contextmanager
def receiving(guest, data):
    """Yields raw-flow's process."""
    process = start(guest, data)
    process.wait_for("ready")
    yield process
    process.kill()
    process.wait(check=False)
