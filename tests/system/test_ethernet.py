# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""IP through an Ethernet port: offloads, VLANs, large frames, a bridge, and other guests."""

import json

import pytest

from tests.system import ethernet, ledger, network, subnet
from tests.system.ethernet import IPV6_A, MIB, PORT, VLAN, VLAN_A, VLAN_B
from tests.system.network import ADDRESS_A, ADDRESS_B, ON_B

pytestmark = ethernet.guests()

IP_AND_ICMP_HEADERS = 28
HEADER_AND_FCS = 18


def check_pings(guest, mtu):
    for payload in (0, 57, mtu - IP_AND_ICMP_HEADERS):
        network.check_ping(guest, payload, "-M do")


def longest_frame(path):
    return max(int(length) for length, in ethernet.decode(path, "eth", "frame.len"))


def test_streams_use_the_offloads_and_tshark_finds_no_fault(guest, tmp_path):
    path = tmp_path / "cable.pcap"
    with ethernet.apart(guest), subnet.capture(guest, "a", path):
        check_pings(guest, 1500)
        network.check_ping(guest, 65507)
        for address in (ADDRESS_A, IPV6_A):
            cut = guest.counters("b")["lso_packets"]
            ethernet.check_stream(guest, address)
            assert guest.counters("b")["lso_packets"] > cut
    ethernet.assert_well_formed(path)
    assert longest_frame(path) == 1500 + HEADER_AND_FCS


def test_vlan(guest, tmp_path):
    path = tmp_path / "cable.pcap"
    with (ethernet.apart(guest), ethernet.vlans(guest, ON_B, "egress-qos-map 0:3"),
          subnet.capture(guest, "a", path)):
        ethernet.check_stream(guest, VLAN_A, MIB // 4)
    assert set(ethernet.decode(path, "tcp", "vlan.id", "vlan.priority")) == {(str(VLAN), "3")}


@pytest.mark.parametrize("mtu", [9000, pytest.param(9600, marks=pytest.mark.sweep),
                                 pytest.param(4000, marks=pytest.mark.sweep)])
def test_jumbo_frames(guest, tmp_path, mtu):
    path = tmp_path / "cable.pcap"
    change = f"ip link set $NET_A mtu {{0}} && {ON_B} ip link set $NET_B mtu {{0}}"
    with ethernet.apart(guest), subnet.capture(guest, "a", path):
        guest.run(change.format(mtu))
        ethernet.await_reply(guest)
        guest.run(f"ping -c 1 -W 20 -M do -s {mtu - IP_AND_ICMP_HEADERS} {ADDRESS_B}")
        ethernet.check_stream(guest)
        assert guest.run("ip link set $NET_A mtu 20000", check=False).returncode
        guest.run(change.format(1500))
    assert longest_frame(path) == mtu + HEADER_AND_FCS


@pytest.mark.sweep
@pytest.mark.parametrize("feature", ["rx", "tx", "sg", "tso", "gro", "rxvlan", "txvlan"])
def test_streams_without_an_offload(guest, feature):
    """A driver may keep one fixed, which ethtool reports as a failure."""
    change = f"ethtool -K $NET_A {feature} {{0}}; {ON_B} ethtool -K $NET_B {feature} {{0}}; true"
    with ethernet.apart(guest), ethernet.vlans(guest, ON_B):
        guest.run(change.format("off"))
        ethernet.await_reply(guest, VLAN_B)
        for address in (ADDRESS_A, VLAN_A):
            ethernet.check_stream(guest, address)
        guest.run(change.format("on"))


def test_bridge(guest):
    """The bridge has an address of its own, which the card knows only by being promiscuous."""
    with ethernet.apart(guest):
        ethernet.script(guest, f"""
            ip address flush dev $NET_A
            ip link add bridge0 address 02:00:00:00:00:77 type bridge
            ip link set $NET_A master bridge0
            ip link set bridge0 addrgenmode none up
            ip address add {ADDRESS_A}/24 dev bridge0""")
        ethernet.await_reply(guest)
        ethernet.check_stream(guest, size=MIB // 4)
        guest.run("ip link delete bridge0")


def test_carrier_follows_the_cable(guest):
    guest.fault("b", "link-down")
    guest.wait_until("grep -qx 0 /sys/class/net/$NET_A/carrier && "
                     "grep -q DOWN /sys/class/infiniband/$HCA_A/ports/1/state")
    guest.fault("b", "link-up")
    guest.wait_active()
    assert ethernet.attribute(guest, "speed") == "40000"


@pytest.mark.sweep
def test_a_transmit_timeout_brings_the_port_back(guest):
    limit = "tee /sys/class/net/$NET_A/queues/tx-*/byte_queue_limits/limit_max"
    # The kernel's watchdog minds only a full queue, and earlier streams may have made it long.
    guest.run(f"echo 10000 | {limit} && ip link set $NET_A down && ip link set $NET_A up")
    guest.wait_active()
    with ethernet.apart(guest):
        guest.fault("a", "send-stall")
        guest.run(f"ping -c 2000 -l 2000 -s 1400 -w 3 -q {ADDRESS_B}", check=False)
        guest.wait_until("dmesg | grep -q 'NETDEV WATCHDOG'", timeout=120)
        guest.run(f"echo max | {limit}")
        ethernet.await_reply(guest)
        ethernet.check_stream(guest)


@pytest.mark.sweep
@ethernet.guests(card=["cx", "cx2", "cx3"], cpus=[1, 4])
def test_other_cards(guest):
    """The first has only A0 steering.  With one CPU there is nothing for RSS to do."""
    with ethernet.apart(guest), ethernet.vlans(guest, ON_B):
        check_pings(guest, 1500)
        for address in (ADDRESS_A, IPV6_A, VLAN_A):
            ethernet.check_stream(guest, address)


@pytest.mark.sweep
@ethernet.guests(nodes=2, memory=1024)
def test_iperf3_between_guests(guest):
    far = guest.nodes[1]
    with ethernet.between(guest, far):
        for node, address in ((guest, VLAN_A), (far, VLAN_B)):
            ethernet.script(node, ethernet.vlan_script("$NET_A", "vlan", address))
        for address in (ADDRESS_B, VLAN_B):
            server = far.spawn(f"exec iperf3 --server --one-off --port {PORT}")
            far.wait_listening(PORT)
            with ledger.over_the_cable(guest, 4 * MIB // 1500):
                report = guest.run(f"iperf3 --client {address} --port {PORT} --bytes 32M "
                                   "--parallel 4 --json").stdout
            server.wait()
            assert json.loads(report)["end"]["sum_received"]["bytes"] >= 4 * MIB
        for node in guest.nodes:
            node.run("ip link delete vlan")
