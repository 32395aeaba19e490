# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Errors of the PCI Express link, and cards that go away while they are in use.

tests/model/test_pci_under_mlx4.py shows the same faults under mlx4.
"""

import pytest

from tests.system import binding, ledger, network, programs, recovery, storage
from tests.system.network import ADDRESS_B
from tests.system.recovery import check_traffic
from tests.system.storage import MIB

pytestmark = [pytest.mark.guest(driver="hermon", kernel=["stock", "debug"]),
              pytest.mark.usefixtures("hasty_subnet_manager")]


def await_verdict(guest, verdict, count):
    guest.wait_until(f"[ $(dmesg | grep -c 'AER: device recovery {verdict}') -ge {count} ]")


def test_link_errors(guest):
    guest.run("dmesg --clear")
    _, errors, recoveries = recovery.counts(guest)
    for count, severity in enumerate(("fatal", "nonfatal"), 1):
        with ledger.balanced(guest), recovery.expected(guest, "PCIe error; halting the card"):
            guest.fault("a", "aer", severity)
        await_verdict(guest, "successful", count)
    assert recovery.counts(guest) == ("healthy", errors + 2, recoveries + 2)
    check_traffic(guest)


def test_link_error_during_a_recovery_whose_restart_fails(guest):
    with network.ipoib(guest, "connected"):
        flood = guest.spawn(f"exec ping -q -i 0.05 -s 3000 {ADDRESS_B}")
        before = guest.counters("a")
        with recovery.expected(guest, "cannot start the adapter"):
            guest.fault("a", "command-fail", "INIT_HCA", 1, 1)
            guest.fault("a", "catastrophic")
            guest.agent.wait(lambda: guest.counters("a")["resets"] > before["resets"], 60)
            guest.fault("a", "aer")
        guest.fault("a", "command-clear")
        assert guest.counters("a")["pcie_errors"] == before["pcie_errors"] + 1
        network.await_reply(guest, ADDRESS_B)
        flood.kill()
    assert recovery.counts(guest)[0] == "healthy"


@pytest.mark.parametrize("times", [2, pytest.param(10, marks=pytest.mark.sweep)])
def test_dead_card(guest, times):
    """Every other time nothing reports the error, and the driver has the bus reset itself."""
    for number in range(times):
        with ledger.balanced(guest), recovery.expected(guest, "halting the card"):
            guest.fault("a", "dead")
            if number % 2:
                guest.fault("a", "aer")
    check_traffic(guest)

    guest.discard()
    guest.fault("a", "dead", "forever")
    recovery.await_state(guest, "off")
    guest.run("echo $PCI_A >/sys/bus/pci/drivers/hermon/unbind", timeout=120)
    assert len(recovery.identities(guest)) == 1


@pytest.mark.sweep
def test_the_pci_core_gives_up(guest):
    """It does so without a word to the driver.  A later error then finds the card well again."""
    guest.run("dmesg --clear")
    guest.fault("a", "dead", "forever")
    guest.fault("a", "aer")
    await_verdict(guest, "failed", 1)
    recovery.await_state(guest, "off")

    guest.fault("a", "revive")
    with recovery.expected(guest, ""):
        guest.fault("a", "aer")
    check_traffic(guest)


def start_perftest(guest):
    return programs.start_endless(guest, "ib_write_bw --run_infinitely --size 4096")


def come_back(guest):
    guest.wait_until("[ -e /sys/class/infiniband/$HCA_A/ports/2 ]", timeout=120)
    recovery.hasten_sweeps(guest)


@pytest.mark.kmemleak
def test_unbind_in_use(guest):
    """Under OpenSM, an SRP disk, and a perftest that goes on ringing its old doorbells."""
    with storage.backing_file(guest, 4 * MIB), storage.srp(guest, 4 * MIB) as disk:
        reader = guest.spawn(f"while dd if=/dev/{disk} of=/dev/null iflag=direct; do :; done")
        server, client = start_perftest(guest)
        binding.unbind(guest)
        ledger.assert_cards_hold_nothing(guest, "a")
        reader.wait()
        assert binding.try_bind(guest)
        come_back(guest)

    for process in (server, client):
        process.kill()
        process.wait(check=False)
    check_traffic(guest)
    ledger.assert_kernel_leaked_nothing(guest)


@pytest.mark.sweep
@pytest.mark.kmemleak
def test_surprise_removal_in_use(guest):
    guest.start_ipoib()
    server, client = start_perftest(guest)
    # pciehp takes two locks of its own in both orders, and lockdep then stops checking.
    guest.expect_kernel("possible circular locking")
    guest.discard()
    guest.fault("a", "unplug")
    guest.wait_until("[ ! -e /sys/bus/pci/devices/$PCI_A ]", timeout=120)
    for process in (server, client):
        process.kill()
        process.wait(check=False)

    guest.fault("a", "plug")
    come_back(guest)
    assert ("circular locking" in guest.dmesg()) == ("lock(&ctrl->reset_lock)" in guest.dmesg())
    check_traffic(guest)
    guest.run("rmmod ib_ipoib")
    ledger.assert_kernel_leaked_nothing(guest)


@pytest.mark.sweep
def test_unbind_during_a_recovery(guest):
    resets = guest.counters("a")["resets"]
    guest.fault("a", "catastrophic")
    guest.agent.wait(lambda: guest.counters("a")["resets"] > resets, 60)
    binding.unbind(guest)
    ledger.assert_cards_hold_nothing(guest, "a")
    assert binding.try_bind(guest)
    come_back(guest)


def test_earlier_owner(guest):
    """Its stale addresses would fault in the IOMMU, were the card to master the bus too soon."""
    binding.unbind(guest)
    guest.fault("a", "left-running")
    assert binding.try_bind(guest)
    come_back(guest)
    check_traffic(guest)
