# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""RoCE between the two cards of one guest.

mlx4_ib sees no interface outside the first namespace, so both stay in it.  A route that is bound
to an interface, as RoCE's are, still leaves by the cable.
"""

import ipaddress
from contextlib import contextmanager

from tests.system import ethernet, ledger, network
from tests.system.ethernet import PORT, VLAN_A, VLAN_B
from tests.system.network import ADDRESS_A, ADDRESS_B

# Of IPv6 routes, only those to such addresses are bound to an interface.
LINK_LOCAL_A, LINK_LOCAL_B = "fe80::a", "fe80::b"
MODES = {"v1": "IB/RoCE v1", "v2": "RoCE v2"}
LARGE_MTU = 4200
ACCEPT_LOCAL = "sysctl -qw net.ipv4.conf.all.accept_local"


def introductions(near, near_address, far, far_address):
    """libibverbs would not ask for the MAC of what is a local address."""
    return "".join(
        f"ip neighbour replace {address} dev {own} lladdr $(cat /sys/class/net/{other}/address)\n"
        for own, other, address in ((near, far, far_address), (far, near, near_address)))


@contextmanager
def addressed(guest, near="$NET_A", far="$NET_B"):
    ethernet.script(guest, f"{ACCEPT_LOCAL}=1\n"
                    + ethernet.address_script(near, ADDRESS_A, LINK_LOCAL_A)
                    + ethernet.address_script(far, ADDRESS_B, LINK_LOCAL_B)
                    + introductions(near, ADDRESS_A, far, ADDRESS_B))
    yield
    guest.run(f"ip address flush dev {near} && ip address flush dev {far} && {ACCEPT_LOCAL}=0")


def make_like_infiniband(guest):
    """For good, each port has an MTU of 4,096, and libibverbs can resolve its default GID."""
    if ethernet.attribute(guest, "mtu") == str(LARGE_MTU):
        return
    for port in 1, 2:
        near, far = (ethernet.interface(guest, card, port) for card in "AB")
        gid_a, gid_b = (gids(guest, device, port)[0][1] for device in ("$HCA_A", "$HCA_B"))
        ethernet.script(guest, "".join(
            f"ip link set {name} mtu {LARGE_MTU}; ip address replace {gid}/64 dev {name} nodad\n"
            for name, gid in ((near, gid_a), (far, gid_b))))
        guest.wait_active()
        ethernet.script(guest, introductions(near, gid_a, far, gid_b))


@contextmanager
def vlans(guest):
    with ethernet.vlans(guest):
        ethernet.script(guest, introductions("vlan-a", VLAN_A, "vlan-b", VLAN_B))
        yield


def gids(node, device="$HCA_A", port=1):
    """The entries that sysfs has, as {index: (version, address)}."""
    # An empty entry's type cannot be read.
    lines = node.run(f"cd /sys/class/infiniband/{device}/ports/{port} && "
                     "grep -s . gid_attrs/types/* gids/*; true").stdout.splitlines()
    files = dict(line.split(":", 1) for line in lines)
    return {int(index): (kind[-2:], ipaddress.ip_address(files[f"gids/{index}"]))
            for name, kind in files.items() if (index := name.partition("types/")[2])}


def gid_index(node, device, version, address=None, port=1):
    """Without an address, that of the default GID.  A new address takes a moment to appear."""
    def matches():
        return [index for index, (kind, gid) in sorted(gids(node, device, port).items())
                if kind == version and (str(gid.ipv4_mapped or gid) == address if address
                                        else index < 2)]

    return ethernet.eventually(matches)[0]


@contextmanager
def cm_version(node, version, devices=("$HCA_A", "$HCA_B")):
    """Which version rdma_cm uses on port 1."""
    directories = [f"/sys/kernel/config/rdma_cm/{device}" for device in devices]
    node.run(" && ".join(f"mkdir {path} && echo {MODES[version]} >{path}/ports/1/default_roce_mode"
                         for path in directories))
    yield
    node.run(f"rmdir {' '.join(directories)}")


def rping(server_node, server_address, client_node, client_address):
    """Each round is an RDMA read and a write by the server, and -V compares what comes back."""
    options = f"-a {server_address} -p {PORT} -S 20000 -C 3 -V"
    with ledger.over_the_cable(server_node, 6 * 20000 // 4096):
        server = server_node.spawn(f"exec rping -s {options}")
        network.await_rdma_listener(server_node, PORT)
        client_node.run(f"rping -c -I {client_address} {options}")
        server.wait()
