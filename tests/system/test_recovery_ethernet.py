# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""An Ethernet interface, and RoCE beside it, outlive the card's failures."""

import json
from contextlib import contextmanager
from functools import partial

import pytest

from tests.system import binding, ethernet, ledger, network, recovery, roce, storage
from tests.system.ethernet import MIB, VLAN_A, VLAN_B
from tests.system.network import ADDRESS_A, ADDRESS_B

pytestmark = ethernet.guests(driver="hermon", kernel=["stock", "debug"])

SWEEP = pytest.mark.sweep
ERROR_OPCODE = 0x1e
OTHER_MAC = "02:00:00:00:00:77"


def fail(guest, card="a"):
    with recovery.expected(guest, "catastrophic error", card.upper()):
        guest.fault(card, "catastrophic")


def interfaces(guest):
    return [(link["ifindex"], link["ifname"], link["address"], link["mtu"],
             [address["local"] for address in link["addr_info"]])
            for link in json.loads(guest.run("ip -j address").stdout)]


@contextmanager
def flooded(guest):
    with ethernet.apart(guest):
        flood = guest.spawn(f"exec ping -q -i 0.02 -s 3000 {ADDRESS_B}")
        ledger.await_packets(guest, 20)
        yield
        flood.kill()


def check_ip(guest):
    ethernet.await_reply(guest)
    ethernet.check_stream(guest)


def test_settings_and_addresses_come_back(guest):
    mac = ethernet.attribute(guest, "address")
    guest.run(f"ip link set $NET_A address {OTHER_MAC} mtu 4000 && "
              "dcb pfc set dev $NET_A prio-pfc 3:on && dcb ets set dev $NET_A prio-tc 3:1")
    with roce.addressed(guest), ethernet.vlans(guest):
        roce.gid_index(guest, "$HCA_B", "v2", VLAN_B)
        on_card, on_host = ethernet.settings(guest), interfaces(guest)
        fail(guest)
        ethernet.eventually(lambda: ethernet.settings(guest) == on_card)
        assert interfaces(guest) == on_host
        roce.rping(guest, VLAN_A, guest, VLAN_B)
    guest.run(f"ip link set $NET_A address {mac} mtu 1500 && "
              "dcb pfc set dev $NET_A prio-pfc 3:off && dcb ets set dev $NET_A prio-tc 3:3")


def test_ip_carries_on(guest):
    with flooded(guest):
        sent = int(ethernet.attribute(guest, "statistics/tx_packets"))
        fail(guest)
        assert int(ethernet.attribute(guest, "statistics/tx_packets")) >= sent
        check_ip(guest)


@SWEEP
def test_activating_firmware_keeps_the_interface_and_a_reload_replaces_it(guest):
    before = interfaces(guest), recovery.identities(guest)
    with recovery.expected(guest, "halting the card for a reload"):
        guest.run("devlink dev reload pci/$PCI_A action fw_activate")
    assert interfaces(guest) == before[0]

    guest.discard()
    guest.run("devlink dev reload pci/$PCI_A")
    assert guest.run("devlink port | grep -c \"$PCI_A/.: type eth netdev\"").stdout == "2\n"
    assert {name for _, name in recovery.identities(guest)} == {name for _, name in before[1]}
    guest.start_ethernet()
    with ethernet.apart(guest):
        ethernet.check_stream(guest)


@SWEEP
def test_a_transmit_timeout_starts_a_recovery(guest):
    guest.expect_kernel("NETDEV WATCHDOG")
    with flooded(guest):
        with recovery.expected(guest, "a transmit queue is stuck"):
            guest.fault("a", "send-stall")
        check_ip(guest)


@SWEEP
def test_a_wild_send_completion_starts_a_recovery(guest):
    with ethernet.apart(guest):
        with recovery.expected(guest, "a completion names no outstanding"):
            guest.fault("a", "cqe-extra", "all", "index")
        check_ip(guest)


@SWEEP
def test_a_failed_queue_is_replaced(guest):
    with flooded(guest):
        before = guest.counters("a")
        guest.fault("a", "cqe-spoil", "all", "opcode", ERROR_OPCODE)
        ethernet.eventually(lambda: "a send failed" in guest.dmesg())
        ethernet.eventually(lambda: guest.counters("a")["command.INIT_PORT"]
                            > before["command.INIT_PORT"])
        check_ip(guest)
        assert guest.counters("a")["resets"] == before["resets"]


@SWEEP
def test_a_card_that_stays_off_holds_nothing_up(guest):
    with flooded(guest):
        with recovery.forbidden(guest):
            guest.fault("a", "catastrophic")
            recovery.await_state(guest, "off")
            assert ethernet.attribute(guest, "carrier") == "0"
            guest.run("ethtool -S $NET_A && ip link set $NET_A promisc on && "
                      "ip link set $NET_A promisc off")
        check_ip(guest)


@SWEEP
@pytest.mark.parametrize("command, nth", [
    *(("SET_PORT", nth) for nth in range(1, 8)), ("CONFIG_DEV", 1), ("INIT_PORT", 1),
    ("SET_VLAN_FLTR", 1), ("SET_MCAST_FLTR", 2), ("MGID_HASH", 1), ("QUERY_PORT", 3),
])
def test_a_command_fails_on_the_way_back(guest, command, nth):
    with ethernet.apart(guest):
        with recovery.expected(guest, "a test of recovery"):
            guest.fault("a", "command-fail", command, 1, nth)
            recovery.health(guest, "test")
        check_ip(guest)
        guest.wait_until(f"dmesg | tail -50 | grep -q '{command} failed'")


@SWEEP
@ethernet.guests(can_suspend=True, virtio_peer=False)
def test_suspend(guest):
    with flooded(guest):
        guest.suspend()
        check_ip(guest)


@SWEEP
@pytest.mark.kmemleak
@ethernet.guests(driver="none", virtio_peer=False)
def test_unloading_in_use_leaks_nothing(guest):
    for _ in range(3):
        guest.load_driver("hermon")
        with roce.addressed(guest):
            roce.gid_index(guest, "$HCA_B", "v2", ADDRESS_B)
            server = guest.spawn(f"exec rping -s -a {ADDRESS_A}")
            network.await_rdma_listener(guest, ethernet.PORT)
            client = guest.spawn(f"exec rping -c -I {ADDRESS_B} -a {ADDRESS_A}")
            flood = guest.spawn(f"exec ping -q -i 0.02 -s 3000 -I $NET_B {ADDRESS_A}")
            ledger.await_packets(guest, 100)
            fail(guest)
            binding.unbind(guest)
            for process in server, client, flood:
                process.kill()
            guest.run("echo $PCI_A >/sys/bus/pci/drivers/hermon/bind")
        guest.unload_driver()
        ledger.assert_cards_hold_nothing(guest)
    ledger.assert_kernel_leaked_nothing(guest)


@SWEEP
@ethernet.guests(kernel="stock", nodes=2, memory=1024, virtio_peer=False)
def test_nvme(guest):
    """The host's card fails, and then the target's."""
    target, size = guest.nodes[1], 16 * MIB

    def interrupt(node):
        ledger.await_packets(guest, size // 1024 // 8)
        fail(node)

    with (ethernet.between(guest, target), storage.backing_file(target, size),
          storage.nvme(guest, target) as device):
        for node in guest, target:
            storage.verify(guest, device, size, storage.MIXED, target, partial(interrupt, node))
