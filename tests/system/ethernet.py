# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Ethernet ports: the guests that have them, addresses on them, and what the model shows."""

import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.system import ledger
from tests.system.network import ADDRESS_A, ADDRESS_B, ON_B

IPV6_A, IPV6_B = "2001:db8::1", "2001:db8::2"
VLAN = 10
VLAN_A, VLAN_B = "198.51.100.1", "198.51.100.2"
PORT = 7174
MIB = 1 << 20


def guests(**fields):
    """The guest marker.  Tests that give no fields share one boot."""
    return pytest.mark.guest(**{"link": "eth", "card": "cx3pro", "virtio_peer": True} | fields)


def each_driver():
    """For a test that loads the driver itself."""
    return pytest.mark.parametrize("driver", ["hermon", "mlx4"])


def load_with_flow_steering(guest, driver):
    """By default, neither driver has firmware keep rules."""
    if driver == "mlx4":
        guest.load_driver(driver, options="log_num_mgm_entry_size=-1")
        return
    guest.load_driver(driver, active=False)
    for card in "AB":
        guest.run(f"devlink dev param set pci/$PCI_{card} name flow_table_size value 8192 "
                  f"cmode driverinit && devlink dev reload pci/$PCI_{card}")
    guest.start_ethernet()
    guest.start_opensm()
    guest.wait_active()


def script(node, text, side=""):
    return node.run(f"{side} sh -es", input=text.encode()).stdout.strip()


def address_script(interface, ipv4, ipv6):
    return f"""ip -batch - <<END
link set {interface} addrgenmode none up
address add {ipv4}/24 dev {interface}
address add {ipv6}/64 dev {interface} nodad
END
"""


def vlan_script(interface, name, address, options=""):
    return f"""ip -batch - <<END
link add link {interface} name {name} type vlan id {VLAN} {options}
link set {name} addrgenmode none up
address add {address}/24 dev {name}
END
"""


def await_reply(node, address=ADDRESS_B):
    node.wait_until(f"ping -c 1 -W 1 {address}", timeout=120)


@contextmanager
def apart(guest):
    """Card b's interface is in a namespace of its own, so that IP has to use the cable."""
    script(guest, "ip netns add b; ip link set $NET_B netns b\n"
           + address_script("$NET_A", ADDRESS_A, IPV6_A))
    script(guest, "ip link set lo up\n" + address_script("$NET_B", ADDRESS_B, IPV6_B), ON_B)
    await_reply(guest)
    yield
    script(guest, f"""
        {ON_B} ip link set $NET_B netns 1
        ip netns delete b
        ip address flush dev $NET_A
        ip link set $NET_B addrgenmode none up
        lab-rdma wait""")


@contextmanager
def vlans(guest, side_b="", options=""):
    """The interfaces vlan-a and vlan-b."""
    script(guest, vlan_script("$NET_A", "vlan-a", VLAN_A, options))
    script(guest, vlan_script("$NET_B", "vlan-b", VLAN_B, options), side_b)
    yield
    guest.run(f"ip link delete vlan-a && {side_b} ip link delete vlan-b")


@contextmanager
def between(near, far):
    """Card a of each of two guests, on the switch."""
    for node, ipv4, ipv6 in ((near, ADDRESS_A, IPV6_A), (far, ADDRESS_B, IPV6_B)):
        # Card b is on the same switch, and would answer ARP for card a.
        script(node, "ip link set $NET_B arp off\n" + address_script("$NET_A", ipv4, ipv6))
    for address in (ADDRESS_B, IPV6_B):
        await_reply(near, address)
    yield
    for node in (near, far):
        node.run("ip address flush dev $NET_A && ip link set $NET_B arp on")


def check_stream(guest, address=ADDRESS_A, size=MIB):
    """TCP from card b's namespace, and the same bytes back again."""
    guest.run(f"head -c {size} /dev/urandom >/tmp/sent")
    with ledger.over_the_cable(guest, 2 * size // 10000):
        server = guest.spawn(f"exec busybox nc -l -p {PORT} -e cat")
        guest.wait_listening(PORT)
        guest.run(f"{ON_B} busybox nc {address} {PORT} </tmp/sent | cmp - /tmp/sent")
        server.wait()


def interface(guest, card="A", port=1):
    """The interface of any port, in the first namespace."""
    path = guest.run(f"grep -lx {port - 1} /sys/bus/pci/devices/$PCI_{card}/net/*/dev_port").stdout
    return path.split("/")[-2]


def attribute(guest, name):
    return guest.run(f"cat /sys/class/net/$NET_A/{name}").stdout.strip()


def await_statistic(guest, name, least):
    guest.wait_until(f"[ $(cat /sys/class/net/$NET_A/statistics/{name}) -ge {least} ]")


def settings(guest, card="a", port=1):
    """What the driver has given the port, as {"mtu": "1526", "mac.0": ...}."""
    return dict(line.split(" ", 1) for line in guest.get(card, f"port{port}").splitlines())


def table(guest, name, card="a"):
    """The port's MACs, VLANs or GIDs, by index."""
    return {int(key.split(".")[1]): value for key, value in settings(guest, card).items()
            if key.startswith(f"{name}.")}


def eventually(condition, seconds=60):
    """Drivers change filters and tables in the background.  Returns the condition's value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not come about"
        time.sleep(0.05)
    return value


def decode(path, wanted, *fields):
    """A row for each frame of a capture that passes tshark's filter."""
    # Payloads are noise, in which tshark would otherwise find broken protocols.
    protocols = "erf,eth,ethertype,vlan,arp,ip,ipv6,icmp,icmpv6,igmp,udp,tcp,infiniband"
    checks = [f"-o{name}.check_checksum:true" for name in ("ip", "tcp", "udp")]
    output = subprocess.run(
        ["tshark", "-r", path, "--only-protocols", protocols, *checks, "-oeth.check_fcs:true",
         "-Y", wanted, "-Tfields", "-Eoccurrence=f", *(f"-e{field}" for field in fields)],
        check=True, capture_output=True, text=True).stdout
    return [tuple(line.split("\t")) for line in output.splitlines()]


def assert_well_formed(path):
    """A checksum's status is 0 if it is bad.  tshark looks for no FCS after RoCE v1."""
    assert decode(path, "_ws.malformed or not (eth.fcs.status == 1 or eth.type == 0x8915) or "
                  "ip.checksum.status == 0 or tcp.checksum.status == 0 or "
                  "udp.checksum.status == 0", "frame.number") == []
