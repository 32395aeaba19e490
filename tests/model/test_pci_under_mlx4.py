# SPDX-License-Identifier: GPL-2.0-or-later
"""Faults of the PCI Express link reach Linux's PCI core, and through it mlx4."""

import pytest

pytestmark = [pytest.mark.sweep, pytest.mark.guest(driver="mlx4")]

CARD = "/sys/bus/pci/devices/$PCI_B"
DRIVER = "/sys/bus/pci/drivers/mlx4_core"


def recover(guest, *severity):
    """Injects an error, and returns the kernel's messages up to its verdict."""
    guest.run("dmesg -C")
    guest.fault("b", "aer", *severity)
    guest.wait_until("dmesg | grep -q 'AER: device recovery'")
    return guest.run("dmesg").stdout


def assert_recovered(guest, log):
    for step in "err_detected", "slot_reset", "resume":
        assert f"mlx4_pci_{step} was called" in log
    assert "device recovery successful" in log
    assert_works(guest)


def assert_works(guest):
    guest.wait_until(f"[ -e {CARD}/infiniband/mlx4_1 ]")
    guest.start_opensm()  # which sweeps at once
    guest.wait_active()


def test_fatal_error(guest):
    # mlx4 frees its memory before the bus reset, while the card may still be using it.
    guest.expect("C12", "C17")
    guest.expect_kernel(r"DMAR: \[DMA")
    before = guest.counters("b")["bus_resets"]
    log = recover(guest)
    assert "(Fatal) error message received from 0000:02:00.0" in log
    assert guest.counters("b")["bus_resets"] == before + 1
    assert_recovered(guest, log)


@pytest.mark.guest(card=["cx3", "cx2"])
def test_nonfatal_error(guest):
    source = "0000:02:00.0" if guest.config.card == "cx3" else "0000:00:02.0"
    log = recover(guest, "nonfatal")
    assert f"(Non-Fatal) error message received from {source}" in log
    assert_recovered(guest, log)


def test_error_during_the_cards_own_reset(guest):
    guest.run(f"echo $PCI_B >{DRIVER}/unbind")
    before = guest.counters("b")
    binding = guest.spawn(f"echo $PCI_B >{DRIVER}/bind")
    guest.agent.wait(lambda: guest.counters("b")["resets"] > before["resets"], 60)
    log = recover(guest, "nonfatal")
    binding.wait()
    assert guest.counters("b")["pcie_errors"] == before["pcie_errors"] + 1
    assert_recovered(guest, log)


def test_dead_card(guest):
    guest.stop_opensm()
    guest.fault("b", "dead", "forever")
    guest.wait_until("grep -q DOWN /sys/class/infiniband/$HCA_A/ports/1/state")
    assert "device recovery failed" in recover(guest)
    assert guest.run("setpci -s $PCI_B 0.l").stdout == "ffffffff\n"
    guest.fault("b", "revive")
    log = recover(guest)
    assert "63.008 Gb/s available" in log
    assert_recovered(guest, log)


def test_surprise_removal(guest):
    guest.fault("b", "unplug")
    guest.fault("b", "plug")
    assert guest.counters("b")["live_eqs"] == 0
    guest.wait_until("dmesg | grep -q 'pciehp.*Card present'")
    assert "Card not present" in guest.dmesg()
    assert_works(guest)


@pytest.mark.parametrize("method", ["flr", "bus"])
def test_reset_by_the_pci_core(guest, method):
    guest.run(f"echo $PCI_B >{DRIVER}/unbind")
    before = guest.counters("b")["bus_resets"]
    guest.fault("b", "left-running")  # which only a reset keeps from faulting in the IOMMU
    guest.run(f"echo {method} >{CARD}/reset_method && echo 1 >{CARD}/reset")
    assert guest.counters("b")["bus_resets"] == before + 1
    guest.run(f"echo $PCI_B >{DRIVER}/bind")
    assert_works(guest)


def test_earlier_owner(guest):
    """mlx4 turns bus mastering on before it resets the card."""
    guest.expect("C3")
    guest.expect_kernel(r"DMAR: \[DMA Read")
    guest.run(f"echo $PCI_B >{DRIVER}/unbind")
    guest.fault("b", "left-running")
    assert guest.violations() == []
    guest.run(f"echo $PCI_B >{DRIVER}/bind")
    assert set(guest.violations()) == {"C3"}
    assert "Request device [02:00.0] fault addr 0x30" in guest.dmesg()
    assert_works(guest)
