# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The work for Ethernet ports: with the driver's steering table, and with firmware's rules."""

from functools import partial

from lab import Guest
from tests.system import ethernet, flows, frames, roce
from tests.system.ethernet import VLAN_A, VLAN_B
from tests.system.network import ADDRESS_A, ADDRESS_B
from tests.system.test_flows import CHOICES

SEND = "python3 -IS tests/compare/send_frames.py"
SETTINGS = {
    "coalescing": "ethtool -C $NET_A rx-usecs 7 rx-frames 9 tx-usecs 5 tx-frames 3",
    "frames": f"{SEND} $NET_A",
    "frames.vlan": f"""
        ip link add link $NET_A name tagged type vlan id 77 egress-qos-map 0:5
        ip link set tagged up
        {SEND} tagged
        ip link delete tagged""",
    "counters": "cat /sys/class/infiniband/$HCA_A/ports/1/counters/port_xmit_data",
    "pause": "ethtool -A $NET_A rx off; ethtool -A $NET_A rx on",
    "mtu": "ip link set $NET_A mtu 9000; sleep 2; ip link set $NET_A mtu 1500",
}
PRIORITIES = """
    dcb pfc set dev $NET_A prio-pfc 3:on 4:on
    dcb ets set dev $NET_A prio-tc all:0 3:1 4:5 tc-tsa all:strict 0:ets 1:ets tc-bw all:0 0:30 1:70
"""
# mlx4 applies these in the background, and only to a port with a link.
FILTERS = ("maddress add 01:00:5e:01:02:03 dev $NET_A", "link set $NET_A allmulticast on",
           "link set $NET_A allmulticast off", "link set $NET_A promisc on",
           "link set $NET_A promisc off", "link set $NET_A address 02:00:00:00:00:55")


def load(guest, driver, loader):
    """Without what depends on time, and without BlueFlame, which hermon's interfaces never use."""
    guest.run("echo 1 >/proc/sys/net/ipv6/conf/default/addr_gen_mode")
    loader(guest, driver)
    guest.run("ethtool -C $NET_A adaptive-rx off")
    if driver == "mlx4":
        guest.run("ethtool --set-priv-flags $NET_A blueflame off")


def change_filters(guest):
    guest.wait_active()
    for words in FILTERS:
        guest.run(f"ip {words} && sleep 1")


def receive(guest):
    guest.wait_active()
    frames.await_arrival(guest, flows.WHOLE_MAC)


def connect(guest, version):
    guest.wait_active()
    with roce.addressed(guest), roce.vlans(guest), roce.cm_version(guest, version):
        near = roce.gid_index(guest, "$HCA_A", version, VLAN_A)
        far = roce.gid_index(guest, "$HCA_B", version, VLAN_B)
        roce.rping(guest, ADDRESS_A, guest, ADDRESS_B)
        roce.rping(guest, VLAN_B, guest, VLAN_A)
        guest.run(f"ud-echo $HCA_A {near} $HCA_B {far}")
        guest.run(f"mckey -m 239.1.2.3 -b {ADDRESS_A} -C 1 -s")


def steer(guest, choices):
    for data, _, _ in choices:
        with flows.receiving(guest, data):
            pass


def table_steps(guest, driver):
    card = guest.config.card
    yield "load", partial(load, guest, driver, Guest.load_driver)
    for name, script in SETTINGS.items():
        yield name, partial(guest.run, ["sh", "-ec", script])
    yield "receive", partial(receive, guest)
    for version in ("v1", "v2") if card == "cx3pro" else ("v1",):
        yield f"roce-{version}", partial(connect, guest, version)
    if card.startswith("cx3"):
        yield "priorities", partial(guest.run, ["sh", "-ec", PRIORITIES])
    yield "filters", partial(change_filters, guest)
    yield "unload", guest.unload_driver


def rule_steps(guest, driver):
    yield "load", partial(load, guest, driver, ethernet.load_with_flow_steering)
    yield "flows", partial(steer, guest, CHOICES)
    yield "roce-v2", partial(connect, guest, "v2")
    yield "filters", partial(change_filters, guest)
    yield "unload", guest.unload_driver
