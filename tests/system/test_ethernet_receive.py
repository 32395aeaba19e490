# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What an Ethernet port takes in and what it drops, frame by frame."""

import json
import random
import socket

import pytest

from tests.system import ethernet, frames
from tests.system.frames import IPV4, IPV6, TAGGED, frame
from tests.system.network import ADDRESS_A

pytestmark = ethernet.guests()

GROUP = "01:00:5e:01:02:03"
OTHER = "02:00:00:00:00:55"
BROADCAST = "ff:ff:ff:ff:ff:ff"


@pytest.fixture
def mac(guest):
    return ethernet.attribute(guest, "address")


def check_filters(guest, mac):
    def change(words):
        guest.run(f"ip {words.replace('DEV', '$NET_A')}")

    for address in (mac, BROADCAST):
        frames.await_arrival(guest, address)
    frames.await_filtering(guest, GROUP)
    frames.await_filtering(guest, OTHER)

    change(f"maddress add {GROUP} dev DEV")
    frames.await_arrival(guest, GROUP)
    change(f"maddress delete {GROUP} dev DEV")
    frames.await_filtering(guest, GROUP)

    change("link set DEV allmulticast on")
    frames.await_arrival(guest, GROUP)
    assert frames.is_filtered(guest, OTHER)
    change("link set DEV allmulticast off promisc on")
    for address in (OTHER, GROUP, BROADCAST, mac):
        frames.await_arrival(guest, address)
    change("link set DEV promisc off")
    frames.await_filtering(guest, OTHER)
    frames.await_filtering(guest, GROUP)
    frames.await_arrival(guest, mac)


def check_mac_change(guest, mac):
    guest.run(f"ip link set $NET_A address {OTHER}")
    frames.await_arrival(guest, OTHER)
    frames.await_filtering(guest, mac)
    assert OTHER in ethernet.table(guest, "mac").values()
    guest.run(f"ip link set $NET_A address {mac}")
    frames.await_arrival(guest, mac)


def test_multicast_and_promiscuous_modes(guest, mac):
    check_filters(guest, mac)


def test_mac_change(guest, mac):
    check_mac_change(guest, mac)


@pytest.mark.sweep
@ethernet.guests(card=["cx", "cx2"])
def test_filters_of_the_older_cards(guest, mac):
    check_filters(guest, mac)
    check_mac_change(guest, mac)


def test_a_second_address(guest):
    guest.run(f"bridge fdb add {OTHER} dev $NET_A self permanent")
    frames.await_arrival(guest, OTHER)
    guest.run(f"bridge fdb delete {OTHER} dev $NET_A self")
    frames.await_filtering(guest, OTHER)


@pytest.mark.parametrize("packet", [frames.tcp, frames.udp])
def test_rss_gives_each_cpu_a_queue_and_keeps_a_flow_on_one(guest, mac, tmp_path, packet):
    guest.set("a", "trace", tmp_path / "trace")
    for port in [*range(2000, 2032)] * 2:
        frames.inject(guest, frame(mac, IPV4, packet(port)))
    guest.set("a", "trace", "")
    records = map(json.loads, (tmp_path / "trace").read_text().splitlines())
    queues = [record["qpn"] for record in records if record["kind"] == "recv"]
    assert queues[:32] == queues[32:]
    assert len(set(queues)) == guest.config.cpus


def udp_counts(guest):
    names, values = guest.run("grep ^Udp: /proc/net/snmp").stdout.splitlines()
    counts = dict(zip(names.split(), values.split()))
    return int(counts["NoPorts"]), int(counts["InCsumErrors"])


def test_only_good_checksums_are_vouched_for(guest, mac):
    """The short datagrams are padded, and a long one is not."""
    guest.run(f"ip address add {ADDRESS_A}/24 dev $NET_A")
    good, bad = udp_counts(guest)
    for payload in (b"hi", b"long" * 20):
        for spoil in (False, True):
            frames.inject(guest, frame(mac, IPV4, frames.udp(2000, payload, spoil)))
    ethernet.eventually(lambda: sum(udp_counts(guest)) == good + bad + 4)
    assert udp_counts(guest) == (good + 2, bad + 2)
    guest.run("ip address flush dev $NET_A")


@pytest.mark.parametrize("kind, statistic", [
    ("runt", "rx_errors"), ("oversized", "rx_errors"), ("length", "rx_errors"),
    ("fcs", "rx_crc_errors"),
])
def test_a_bad_frame_is_counted_and_dropped(guest, kind, statistic):
    counted = int(ethernet.attribute(guest, f"statistics/{statistic}"))
    dropped = guest.counters("a")["bad_frames"]
    guest.fault("a", "bad-frame", kind)
    assert guest.counters("a")["bad_frames"] == dropped + 1
    ethernet.await_statistic(guest, statistic, counted + 1)


def test_malformed_frames_do_no_harm(guest, mac):
    """Their lengths lie, or they are noise.  The last sizes are all that the port lets pass."""
    noise = random.Random(1)
    longest = int(ethernet.settings(guest)["mtu"]) - 4
    guest.run(f"ip address add {ADDRESS_A}/24 dev $NET_A")
    for words, length in ((0, 20), (15, 20), (5, 1), (5, 1500), (5, 0xffff)):
        for protocol in (socket.IPPROTO_TCP, socket.IPPROTO_UDP):
            frames.inject(guest, frame(mac, IPV4, frames.ipv4(protocol, b"", words, length)))
    for kind in (IPV4, IPV6, TAGGED, 0x88a8, 0x8915, 0x8808, 3) * 8:
        frames.inject(guest, frame(mac, kind, noise.randbytes(noise.randrange(200))))
    for size in range(1514, longest + 1):
        frames.inject(guest, frame(mac), size)
    good, _ = udp_counts(guest)
    frames.inject(guest, frame(mac, IPV4, frames.udp(2000)))
    ethernet.eventually(lambda: udp_counts(guest)[0] == good + 1)
    guest.run("ip address flush dev $NET_A")
