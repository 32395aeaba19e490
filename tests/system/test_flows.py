# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Which frames a flow takes, and which flows are refused."""

import socket
import struct

import pytest

from tests.system import ethernet, flows, frames, ledger, recovery
from tests.system.flows import flow
from tests.system.frames import EXPERIMENTAL, IPV4, STRANGER, STRANGERS_ADDRESS, TAGGED, frame
from tests.system.network import ADDRESS_A

MAC, OTHER = "02:00:00:00:01:55", "02:00:00:00:02:55"
GROUP = "01:00:5e:01:02:03"
TO_MAC = flows.ethernet(MAC)
HIT_BYTES, MISS_BYTES = 111, 222
DONT_TRAP = 1 << 1

with_rules = ethernet.guests(driver="none", virtio_peer=False)


def tagged(vlan):
    return frame(MAC, TAGGED, struct.pack("!HH", vlan, EXPERIMENTAL))


def udp(port):
    return frame(MAC, IPV4, frames.udp(port))


def tcp(port):
    return frame(MAC, IPV4, frames.tcp(port))


# A flow, a frame that it takes, and frames that it leaves.
CHOICES = [
    (flow(TO_MAC), frame(MAC), [frame(OTHER)]),
    (flow(flows.ethernet(GROUP)), frame(GROUP), [frame("01:00:5e:01:02:04")]),
    (flow(flows.ethernet(MAC, vlan=10)), tagged(10), [tagged(11), frame(MAC)]),
    (flow(TO_MAC, flows.ipv4(STRANGERS_ADDRESS, ADDRESS_A)), udp(2000),
     [udp(2000).replace(socket.inet_aton(address), socket.inet_aton("192.0.2.7"))
      for address in (STRANGERS_ADDRESS, ADDRESS_A)]),
    (flow(TO_MAC, flows.ipv4(), flows.ports(flows.UDP, 2000, 9)), udp(2000),
     [udp(2001), tcp(2000)]),
    (flow(TO_MAC, flows.ipv4(), flows.ports(flows.TCP, 2000)), tcp(2000), [tcp(2001), udp(2000)]),
    (flow(kind=flows.ALL_DEFAULT), frame(OTHER), [frame(flows.WHOLE_MAC)]),
    (flow(kind=flows.MC_DEFAULT), frame(GROUP), [frame(OTHER)]),
    (flow(kind=flows.SNIFFER), frame(flows.WHOLE_MAC), []),
]
# mlx4 has these fields, but its verbs ignore them, and so take every frame for that MAC.
BEYOND_MLX4 = [
    (flow(flows.ethernet(MAC, source=STRANGER)), frame(MAC),
     [frame(MAC).replace(flows.mac(STRANGER), flows.mac(OTHER))]),
    (flow(flows.ethernet(MAC, kind=EXPERIMENTAL)), frame(MAC), [udp(2000)]),
]


def check_choice(guest, data, taken, left):
    print("flow", data.hex())
    with flows.receiving(guest, data) as receiver:
        for other in left:
            frames.inject(guest, other, MISS_BYTES)
        frames.inject(guest, taken, HIT_BYTES)
        receiver.wait_for(f"{HIT_BYTES}\n", timeout=30)
        assert str(MISS_BYTES) not in receiver.stdout


def open_multicast_filter(guest):
    guest.run("ip link set $NET_A allmulticast on")
    frames.await_arrival(guest, GROUP)


def refusal(guest, data):
    return flows.start(guest, data).wait(check=False).stderr


@pytest.mark.sweep
@with_rules
@ethernet.each_driver()
def test_each_field_and_kind(guest, driver):
    ethernet.load_with_flow_steering(guest, driver)
    guest.run("ip link add link $NET_A name v10 type vlan id 10 && "
              "ip link add link $NET_A name v11 type vlan id 11")
    open_multicast_filter(guest)
    for choice in CHOICES + BEYOND_MLX4 * (driver == "hermon"):
        check_choice(guest, *choice)
    frames.await_filtering(guest, MAC)


@pytest.mark.sweep
@with_rules
@ethernet.each_driver()
def test_the_lower_priority_number_wins(guest, driver):
    ethernet.load_with_flow_steering(guest, driver)
    with flows.receiving(guest, flow(TO_MAC, priority=2)) as second:
        check_choice(guest, flow(TO_MAC, priority=1), frame(MAC), [])
        frames.inject(guest, frame(MAC), MISS_BYTES)
        second.wait_for(f"{MISS_BYTES}\n", timeout=30)
        assert str(HIT_BYTES) not in second.stdout


@ethernet.guests(driver="hermon")
def test_a_destination_needs_no_rules(guest):
    """mlx4 has flows only with firmware's rules."""
    open_multicast_filter(guest)
    for choice in CHOICES[:2]:
        check_choice(guest, *choice)
    guest.run("ip link set $NET_A allmulticast off")
    frames.await_filtering(guest, MAC)
    assert MAC not in ethernet.table(guest, "mac").values()

    for data, _, _ in CHOICES[3], CHOICES[-1]:
        assert "not supported" in refusal(guest, data)
    assert "needs the devlink parameter flow_table_size" in guest.dmesg()


@pytest.mark.sweep
@with_rules
def test_what_would_match_too_much_is_refused(guest):
    ethernet.load_with_flow_steering(guest, "hermon")
    for data in (flow(), flow(flows.ipv4()), flow(TO_MAC, TO_MAC), flow(TO_MAC, flags=DONT_TRAP),
                 flow(TO_MAC, flows.ipv4(), flows.ipv4()), flow(TO_MAC, kind=flows.SNIFFER),
                 flow(TO_MAC, flows.ports(flows.UDP), flows.ipv4())):
        assert "not supported" in refusal(guest, data), data.hex()
    for data in flow(TO_MAC, priority=0x1000), flow(TO_MAC, port=3):
        assert "Invalid argument" in refusal(guest, data), data.hex()
    frames.await_filtering(guest, MAC)


@pytest.mark.sweep
@ethernet.guests(driver="none", virtio_peer=False, kernel=["stock", "debug"])
def test_rules_through_a_recovery(guest):
    """The interface's come back. A process's are lost with its QP."""
    ethernet.load_with_flow_steering(guest, "hermon")
    guest.run("ip link set $NET_A allmulticast on")
    with flows.receiving(guest, flow(TO_MAC)):
        with recovery.expected(guest, "catastrophic error"):
            guest.fault("a", "catastrophic")
        assert frames.is_filtered(guest, MAC)
    for address in ethernet.attribute(guest, "address"), GROUP:
        frames.await_arrival(guest, address)
    check_choice(guest, *CHOICES[0])
    guest.unload_driver()
    ledger.assert_cards_hold_nothing(guest)
