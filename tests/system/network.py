# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""IP over the cable.  Two local addresses would skip it, so card b gets a namespace of its own."""

import re
from contextlib import contextmanager

from tests.system import ledger

ADDRESS_A = "192.0.2.1"
ADDRESS_B = "192.0.2.2"
# Runs a command where card b's interface is.  `ip netns exec` would hide its mounts from us.
ON_B = "nsenter --net=/run/netns/b"
MTU = 4096  # of the cable
CONNECTED_MTU = 65520


def configure(interface, address, mode):
    """A shell line that gives an interface its mode and its address."""
    mtu = f"mtu {CONNECTED_MTU}" if mode == "connected" else ""
    return (f"ip link set {interface} type ipoib mode {mode} && "
            f"ip link set {interface} {mtu} up && ip address add {address}/24 dev {interface}")


def await_reply(guest, address):
    """An interface is deaf until the subnet manager has let it join the broadcast group."""
    guest.wait_until(f"ping -c 1 -W 1 {address}", timeout=120)


@contextmanager
def ipoib(guest, mode="datagram"):
    guest.start_ipoib()
    guest.run("ip netns add b && ip link set $NET_B netns b")
    guest.run(configure("$NET_A", ADDRESS_A, mode))
    guest.run(f"{ON_B} sh -c 'ip link set lo up && {configure('$NET_B', ADDRESS_B, mode)}'")
    await_reply(guest, ADDRESS_B)
    yield
    guest.run("rmmod ib_ipoib && ip netns delete b")


@contextmanager
def ipoib_between(near, far):
    """For kernel code that knows only the first namespace: card a of each of two guests."""
    for node, address in ((near, ADDRESS_A), (far, ADDRESS_B)):
        node.start_ipoib()
        # Card b is on the same switch, and would answer ARP for card a.
        node.run(f"ip link set $NET_B down && {configure('$NET_A', address, 'datagram')}")
    await_reply(near, ADDRESS_B)
    yield
    for node in (near, far):
        node.run("rmmod ib_ipoib")


def check_ping(guest, size, options=""):
    """ping compares the echoed pattern, but only complains in words."""
    with ledger.over_the_cable(guest, packets=2 * (1 + size // MTU)):
        output = guest.run(f"ping -c 1 -W 20 -p a55a0ff0 -s {size} {options} "
                           f"{ADDRESS_B}").stdout
    assert "1 packets transmitted, 1 received, 0% packet loss" in output
    assert not re.search("wrong data|DUP|BAD CHECKSUM|truncated", output)


def await_rdma_listener(guest, port):
    guest.wait_until(f"rdma resource show cm_id | grep -q 'state LISTEN .*:{port} '")
