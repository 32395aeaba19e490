# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""RoCE's versions and transports, its GID table, and what it puts on the cable."""

import ipaddress
import re

import pytest

from tests.system import ethernet, ledger, network, programs, roce, storage, subnet
from tests.system.ethernet import IPV6_A, IPV6_B, MIB, PORT, VLAN, VLAN_A, VLAN_B
from tests.system.network import ADDRESS_A, ADDRESS_B

pytestmark = ethernet.guests()

SWEEP = pytest.mark.sweep
GID_ENTRIES = 128
RESULT_ROW = re.compile(r"^ *(\d+) +(\d+) +\S", re.MULTILINE)
# A busy host can stall the emulated card for longer than the default ACK timeout.
PERFTEST = "--iters 5 --CPU-freq --qp-timeout 18"
# A version, each card's address or none for its default GID, and what must carry the packets.
KINDS = {
    "v1": ("v1", None, None, "eth:ethertype:infiniband"),
    "v2-ipv4": ("v2", ADDRESS_A, ADDRESS_B, "eth:ethertype:ip:udp:infiniband"),
    "v2-ipv6": ("v2", roce.LINK_LOCAL_A, roce.LINK_LOCAL_B, "eth:ethertype:ipv6:udp:infiniband"),
}


def gid_option(guest, kind):
    """Both cards get their addresses in the same order, and so under the same indices."""
    version, near, far, _ = KINDS[kind]
    index = roce.gid_index(guest, "$HCA_A", version, near)
    assert index == roce.gid_index(guest, "$HCA_B", version, far)
    return index


def carriers(path):
    stacks = ethernet.decode(path, "infiniband", "frame.protocols")
    return {re.sub(r"^erf:|(?<=infiniband).*", "", stack) for stack, in stacks}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("transports", ["rc", pytest.param("uc ud srq", marks=SWEEP)])
def test_pingpong(guest, tmp_path, kind, transports):
    path = tmp_path / "cable.pcap"
    with roce.addressed(guest), subnet.capture(guest, "a", path):
        index = gid_option(guest, kind)
        for transport in transports.split():
            if transport == "ud" and kind != "v2-ipv4":
                continue  # libibverbs finds no neighbour for these
            output = programs.exchange(guest, f"ibv_{transport}_pingpong --chk --iters 20 "
                                       f"--size 1000 --gid-idx {index}")
            assert "20 iters in" in output and "invalid data" not in output
    ethernet.assert_well_formed(path)
    assert carriers(path) == {KINDS[kind][-1]}


@pytest.mark.parametrize("version, carrier", [
    ("v1", "eth:ethertype:vlan:ethertype:infiniband"),
    ("v2", "eth:ethertype:vlan:ethertype:ip:udp:infiniband"),
], ids=["v1", "v2"])
def test_rping_over_a_vlan(guest, tmp_path, version, carrier):
    path = tmp_path / "cable.pcap"
    with roce.vlans(guest), roce.cm_version(guest, version), subnet.capture(guest, "a", path):
        roce.gid_index(guest, "$HCA_B", version, VLAN_B)
        roce.rping(guest, VLAN_A, guest, VLAN_B)
    assert carriers(path) == {carrier}
    assert ethernet.decode(path, "infiniband.mad.mgmtclass == 7", "vlan.id")[0] == (str(VLAN),)


PERFTESTS = ["ib_write_bw", *(pytest.param(command, marks=SWEEP) for command in (
    "ib_read_bw", "ib_send_bw", "ib_write_lat", "ib_read_lat", "ib_send_lat",
    "ib_send_bw --use-srq"))]


@pytest.mark.parametrize("command", PERFTESTS)
def test_perftest(guest, command):
    counter = "/sys/class/infiniband/$HCA_A/ports/1/counters/port_xmit_packets"
    with roce.addressed(guest):
        sent = int(guest.run(f"cat {counter}").stdout)
        output = programs.exchange(guest, f"{command} {PERFTEST} --size 65536 "
                                   f"--gid-index {gid_option(guest, 'v2-ipv4')}")
        assert int(guest.run(f"cat {counter}").stdout) >= sent + 5
    assert RESULT_ROW.findall(output) == [("65536", "5")]


@pytest.mark.parametrize("command", PERFTESTS)
def test_perftest_by_rdma_cm(guest, command):
    command = f"{command} {PERFTEST} --size 65536 -R --port {PORT}"
    with roce.addressed(guest), ledger.over_the_cable(guest, 5 * 65536 // 1024):
        roce.gid_index(guest, "$HCA_B", "v2", ADDRESS_B)
        server = guest.spawn(f"exec {command} -d $HCA_A --bind_source_ip {ADDRESS_A}")
        network.await_rdma_listener(guest, PORT)
        output = guest.run(f"{command} -d $HCA_B --bind_source_ip {ADDRESS_B} {ADDRESS_A}").stdout
        server.wait()
    assert RESULT_ROW.findall(output) == [("65536", "5")]


@pytest.mark.parametrize("version, group", [("v2", "239.1.2.3"),
                                            pytest.param("v1", "239.1.2.4", marks=SWEEP)])
def test_multicast(guest, version, group):
    with roce.addressed(guest), roce.cm_version(guest, version):
        roce.gid_index(guest, "$HCA_B", version, ADDRESS_B)
        copies = guest.counters("a")["multicast_copies"]
        receiver = guest.spawn(f"exec stdbuf -oL mckey -m {group} -b {ADDRESS_A} -C 10")
        receiver.wait_for("joined")
        guest.run(f"mckey -m {group} -b {ADDRESS_B} -C 10 -s")
        assert "data transfers complete" in receiver.wait().stdout
        assert guest.counters("a")["multicast_copies"] == copies + 10


@pytest.mark.parametrize("version", ["v2", pytest.param("v1", marks=SWEEP)])
def test_a_reply_keeps_the_vlan_and_the_priority(guest, tmp_path, version):
    path = tmp_path / "cable.pcap"
    with roce.vlans(guest), subnet.capture(guest, "a", path):
        near = roce.gid_index(guest, "$HCA_A", version, VLAN_A)
        far = roce.gid_index(guest, "$HCA_B", version, VLAN_B)
        output = guest.run(f"ud-echo $HCA_A {near} $HCA_B {far}").stdout
    assert output.splitlines() == [f"{level} {level}" for level in range(8)]
    assert ethernet.decode(path, "infiniband", "erf.flags.cap", "vlan.id", "vlan.priority") == [
        (sent, str(VLAN), str(level)) for level in range(8) for sent in "10"]


def await_gids(guest, count):
    """The card's table comes to equal sysfs, index for index."""
    def settled():
        on_card = {index: (entry.split()[0], ipaddress.ip_address(entry.split()[1]))
                   for index, entry in ethernet.table(guest, "gid").items()}
        return len(on_card) == count and on_card == roce.gids(guest) and on_card

    table = ethernet.eventually(settled)
    assert 0 in table
    return table


def change_addresses(guest, verb, numbers):
    lines = (f"address {verb} 2001:db8::{n:x}/128 dev $NET_A nodad" if n % 2 else
             f"address {verb} 192.0.2.{n}/32 dev $NET_A" for n in numbers)
    ethernet.script(guest, "ip -batch - <<END\n" + "\n".join(lines) + "\nEND\n")


def check_gid_table(guest, addresses):
    versions = {"v1", "v2"} if guest.config.card == "cx3pro" else {"v1"}
    each = len(versions)
    await_gids(guest, each)
    change_addresses(guest, "add", range(1, addresses + 1))
    table = await_gids(guest, min(GID_ENTRIES, each * (1 + addresses)))
    assert {version for version, _ in table.values()} == versions
    change_addresses(guest, "delete", [1, 2])
    change_addresses(guest, "add", [201])
    await_gids(guest, len(table) - each)
    guest.run("ip address flush dev $NET_A")
    await_gids(guest, each)


def test_gid_table(guest):
    check_gid_table(guest, 4)


@SWEEP
@ethernet.guests(card=["cx3", "cx3pro"], virtio_peer=False)
def test_gid_table_until_it_is_full(guest):
    check_gid_table(guest, 130)


def test_the_vlan_table_follows_the_interfaces(guest):
    with ethernet.vlans(guest):
        assert str(VLAN) in ethernet.table(guest, "vlan").values()
    ethernet.eventually(lambda: str(VLAN) not in ethernet.table(guest, "vlan").values())


def test_the_default_gid_follows_the_mac(guest):
    def default_gids():
        return {entry.split()[1] for entry in ethernet.table(guest, "gid").values()}

    mac, before = ethernet.attribute(guest, "address"), default_gids()
    guest.run("ip link set $NET_A address 02:00:00:00:00:55")
    ethernet.eventually(lambda: default_gids() == {"fe80::ff:fe00:55"})
    guest.run(f"ip link set $NET_A address {mac}")
    ethernet.eventually(lambda: default_gids() == before)


@SWEEP
@ethernet.guests(card=["cx", "cx2", "cx3"], cpus=4)
def test_version_1_on_the_other_cards(guest):
    with roce.addressed(guest):
        roce.gid_index(guest, "$HCA_B", "v1", ADDRESS_B)
        roce.rping(guest, ADDRESS_A, guest, ADDRESS_B)


@SWEEP
@ethernet.guests(nodes=2, memory=1024)
class TestBetweenGuests:
    @pytest.mark.parametrize("near, far", [(ADDRESS_A, ADDRESS_B), (IPV6_A, IPV6_B)])
    def test_rping(self, guest, near, far):
        with ethernet.between(*guest.nodes):
            roce.gid_index(guest.nodes[1], "$HCA_A", "v2", far)
            roce.rping(guest, near, guest.nodes[1], far)

    def test_nvme(self, guest):
        target = guest.nodes[1]
        with (ethernet.between(guest, target), storage.backing_file(target, 16 * MIB),
              storage.nvme(guest, target) as device):
            storage.verify(guest, device, 16 * MIB, storage.MIXED, target)
