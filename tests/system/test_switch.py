# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Three guests on one switch, with port 1 of both cards of each."""

import re
import subprocess

import pytest

from lab import build
from tests.system import cases, ledger, subnet

pytestmark = [pytest.mark.guest(nodes=3, cpus=1, memory=1024), pytest.mark.mlx4_is_a_sweep]


def test_opensm_finds_and_routes_the_switch(guest):
    topology = guest.run("ibnetdiscover -C $HCA_A -P 1").stdout
    assert len(re.findall(r"^Ca\s", topology, re.MULTILINE)) == 6
    [switch_lid] = re.findall(r"^Switch\s+6 .* lid (\d+)", topology, re.MULTILINE)

    routes = guest.nodes[2].run(f"ibroute -C $HCA_B -P 1 {switch_lid}").stdout
    lids = [int(switch_lid)] + [subnet.lid(node, card) for node in guest.nodes for card in "AB"]
    assert {int(lid, 16): int(port) for lid, port in re.findall(r"^(0x\w+) (\d+)", routes, re.M)} \
        == {lid: port for port, lid in enumerate(lids)}
    assert int(subnet.query(guest, "perfquery", f"{switch_lid} 6")["PortXmitPkts"]) > 0
    # By LID as far as the switch, and directed from there.
    assert subnet.query(guest, "smpquery", f"-c portinfo {switch_lid} 0,4")["Lid"] == str(lids[4])


def test_congestion_loses_nothing(guest):
    senders = [node.spawn("verbs-test $HCA_A $HCA_B transfer.eight_mib_write")
               for node in guest.nodes[1:]]
    cases.run(guest, "user.transfer.eight_mib_read")
    for sender in senders:
        sender.wait()
    for node in guest.nodes:
        for card in "AB":
            assert subnet.read(node, card, "hw_counters/rq_num_oos") == "0"


def test_ipoib_between_guests(guest):
    """ARP needs the switch's multicast table."""
    for node in guest.nodes:
        node.start_ipoib()
        node.run(f"ip address add 10.9.0.{node.number + 1}/24 dev $NET_B")
    with ledger.over_the_cable(guest.nodes[1]):
        for node in guest.nodes:
            node.wait_until(f"ping -c 1 -W 2 -s 8000 10.9.0.{(node.number + 1) % 3 + 1}")
    for node in guest.nodes:
        node.run("rmmod ib_ipoib")


def test_a_trap_tells_opensm_of_a_new_link(guest):
    far = guest.nodes[2]
    subnet.restart_subnet_manager(guest, "--sweep", "0")
    with subnet.events(far, "B", "PORT_ERR"):
        far.fault("b", "link-down")
    guest.wait_until("[ $(saquery -C $HCA_A -P 1 NR | grep -c 'Channel Adapter') = 5 ]")
    with subnet.events(far, "B", "PORT_ACTIVE"):
        far.fault("b", "link-up")


def test_open_mpi_over_ucx(guest):
    mpirun = ("mpirun --allow-run-as-root --host node0,node1,node2 --mca pml ucx "
              "--mca pml_ucx_tls any --mca pml_ucx_devices any --mca btl self --mca osc ^ucx "
              "--mca mpi_yield_when_idle 1 -x UCX_TLS=rc_verbs,ud_verbs,self")
    sent_mib = 2
    with ledger.over_the_cable(guest, packets=sent_mib * 256):
        output = guest.run(f"{mpirun} sh -c 'UCX_NET_DEVICES=$HCA_A:1 exec mpi-check'").stdout
    words = sum(2 * 8**n + 8**n // 3 * 3 for n in range(7))
    assert sorted(output.splitlines()) == [f"node{n} checked {words} words" for n in range(3)]


@pytest.mark.parametrize("arguments, message", [
    ([], "usage"), (["x"] * 37, "1 to 36"), (["--serial", "many", "x"], "--serial is from"),
    (["/nowhere/1"], "cannot listen on /nowhere/1: No such file"), (["x" * 200], "too long"),
])
def test_switch_refuses_bad_arguments(arguments, message):
    result = subprocess.run([build.program("connectx-switch"), *arguments],
                            capture_output=True, text=True, timeout=60)
    assert result.returncode != 0
    assert message in result.stderr
