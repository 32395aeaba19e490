# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Which ports are InfiniBand and which Ethernet: by the card's offer, by sensing, by devlink."""

import json

import pytest

from tests.system import ethernet, programs, roce
from tests.system.network import ADDRESS_A, ADDRESS_B

pytestmark = [pytest.mark.sweep, ethernet.guests(driver="none", virtio_peer=False),
              ethernet.each_driver()]

LAYERS = {"ib": "InfiniBand", "eth": "Ethernet"}


def offer(guest, **properties):
    for card in "ab":
        for name, value in properties.items():
            guest.set(card, name.replace("_", "-"), value)


def types(guest, card="A"):
    """devlink's, for each port that has one."""
    ports = json.loads(guest.run("devlink -j port show").stdout)["port"]
    return {int(name.split("/")[-1]): port["type"] for name, port in ports.items()
            if guest.env[f"PCI_{card}"] in name and port["type"] in LAYERS}


def lines(guest, pattern, card="A"):
    return guest.run(f"cat /sys/bus/pci/devices/$PCI_{card}/{pattern}", check=False).stdout.split()


def await_types(guest, *wanted, card="A"):
    """devlink, the RDMA device and the interfaces come to agree."""
    ethernet.eventually(lambda: (
        types(guest, card) == dict(enumerate(wanted, 1))
        and lines(guest, "infiniband/*/ports/*/link_layer", card) == [LAYERS[t] for t in wanted]
        and sorted(lines(guest, "net/*/dev_port", card)) == [
            str(n) for n, kind in enumerate(wanted) if kind == "eth"]), seconds=120)


def set_type(guest, port, kind, card="A"):
    return guest.run(f"devlink port set pci/$PCI_{card}/{port} type {kind}", check=False)


def restart_ports(guest):
    guest.start_ethernet()
    guest.start_opensm()
    guest.wait_active()


def check_traffic(guest, port, kind):
    state = f"/sys/class/infiniband/$HCA_A/ports/{port}/state"
    guest.wait_until(f"grep -q ACTIVE {state} && grep -q ACTIVE {state.replace('_A', '_B')}")
    if kind == "ib":
        assert "20 iters in" in programs.exchange(guest, f"ibv_rc_pingpong -c -n 20 -i {port}")
        return
    with roce.addressed(guest, *(ethernet.interface(guest, card, port) for card in "AB")):
        roce.gid_index(guest, "$HCA_B", "v1", ADDRESS_B, port)
        roce.rping(guest, ADDRESS_A, guest, ADDRESS_B)


@pytest.mark.parametrize("mix", ["ib,ib", "ib,eth", "eth,ib", "eth,eth", "ib", "eth"])
def test_capability_mix(guest, driver, mix):
    kinds = mix.split(",")
    offer(guest, port_type=mix, ports=len(kinds))
    guest.load_driver(driver)
    await_types(guest, *kinds)
    for port, kind in enumerate(kinds, 1):
        check_traffic(guest, port, kind)


@pytest.mark.parametrize("mix", ["eth,eth", "eth,ib", "ib,eth"])
def test_without_roce_the_interface_and_the_infiniband_port_still_work(guest, driver, mix):
    kinds = mix.split(",")
    offer(guest, port_type=mix, roce="off")
    guest.load_driver(driver, active=False)
    guest.start_ethernet()
    guest.start_opensm()
    assert ethernet.interface(guest, port=1 + kinds.index("eth"))
    assert lines(guest, "infiniband/*/ports/*/link_layer").count("InfiniBand") == kinds.count("ib")
    if kinds[0] == "eth":
        with ethernet.apart(guest):
            ethernet.check_stream(guest)
    else:
        check_traffic(guest, 1, "ib")


@pytest.mark.parametrize("suggestion, medium", [("auto", "eth,ib"), ("auto-eth", "ib,eth")])
def test_sensing_overrules_the_suggestion(guest, driver, suggestion, medium):
    offer(guest, port_type=suggestion, medium=medium)
    guest.load_driver(driver, active=False)
    for card in "AB":
        await_types(guest, *medium.split(","), card=card)
    restart_ports(guest)
    for port, kind in enumerate(medium.split(","), 1):
        check_traffic(guest, port, kind)


def test_devlink_changes_each_port_while_qps_are_open(guest, driver):
    guest.load_driver(driver)
    names = guest.env["HCA_A"], guest.env["HCA_B"]
    kinds = ["eth", "eth"]
    for port, kind in ((2, "ib"), (1, "ib"), (1, "eth"), (2, "eth")):
        # It makes its QP and then waits for a peer.
        holder = guest.spawn(f"exec ibv_rc_pingpong -d $HCA_A -i {port} -g 0")
        guest.wait_listening(programs.TCP_PORT)
        kinds[port - 1] = kind
        for card in "AB":
            assert set_type(guest, port, kind, card).returncode == 0
            await_types(guest, *kinds, card=card)
        holder.kill()
        holder.wait(check=False)
        restart_ports(guest)
        assert (guest.env["HCA_A"], guest.env["HCA_B"]) == names
        check_traffic(guest, port, kind)


@pytest.mark.guest(card=["cx", "cx2"])
def test_older_cards_sense_though_they_do_not_say_so(guest, driver):
    offer(guest, medium="ib,eth")
    guest.load_driver(driver, active=False)
    assert set_type(guest, 1, "auto").returncode == 0
    ethernet.eventually(lambda: types(guest).get(1) == "ib", seconds=120)
    assert guest.counters("a")["command.SENSE_PORT"]


def test_auto_follows_the_cable(guest, driver):
    guest.load_driver(driver)
    assert set_type(guest, 1, "auto").returncode == 0
    assert set_type(guest, 1, "ib", "B").returncode == 0
    await_types(guest, "ib", "eth")


@pytest.mark.parametrize("properties, kind", [
    ({"port_type": "eth"}, "ib"), ({"dpdp": "off"}, "ib"), ({}, "fddi"),
], ids=["unsupported", "unlike-the-other", "junk"])
def test_a_refusal_gives_a_reason_and_changes_nothing(guest, driver, properties, kind):
    offer(guest, **properties)
    guest.load_driver(driver)
    closings = guest.counters("a")["command.CLOSE_PORT"]
    for port in (1, 3):
        refusal = set_type(guest, port, kind)
        assert refusal.returncode and refusal.stderr
    assert guest.counters("a")["command.CLOSE_PORT"] == closings
    assert types(guest) == {1: "eth", 2: "eth"}
    check_traffic(guest, 1, "eth")
