# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What hermon does when a running card, or its interrupts, let it down.

mlx4 does not run these: it removes a failed card's device, and has no such parameters.
"""

import re
import time

import pytest

from tests.system import cases, ledger, programs, recovery

pytestmark = pytest.mark.guest(driver="hermon", kernel=["stock", "debug"])


def reload_card(guest, card="A"):
    guest.run(f"devlink dev reload pci/$PCI_{card}")
    guest.start_opensm()
    guest.wait_active()


@pytest.mark.kmemleak
def test_card_left_off_under_traffic(guest):
    recovery.hasten_sweeps(guest)
    guest.start_ipoib()
    server = guest.spawn("ibv_rc_pingpong -d $HCA_B -e -n 1000000000")
    guest.wait_listening(programs.TCP_PORT)
    client = guest.spawn("stdbuf -oL ibv_rc_pingpong -d $HCA_A -e -n 1000000000 127.0.0.1")
    client.wait_for("remote address")

    with recovery.forbidden(guest):
        guest.fault("a", "catastrophic")
        recovery.await_state(guest, "off")
        assert "devlink's settings forbid a recovery now; the card stays off" in guest.dmesg()
        ledger.assert_nothing_lent(guest, "a")
        assert guest.run("ibv_devinfo -d $HCA_A", check=False).returncode
        # IPoIB has receives to wait for.
        guest.run("rmmod ib_ipoib")
        server.kill()

    programs.exchange(guest, "ibv_rc_pingpong -c -n 10")
    ledger.assert_kernel_leaked_nothing(guest)


def test_process_on_a_halted_card(guest):
    recovery.hasten_sweeps(guest)
    with recovery.forbidden(guest, "B"):
        guest.run("verbs-test $HCA_A $HCA_B halt.leaves_only_destroying")
        ledger.assert_nothing_lent(guest, "b")


def test_firmware_keeps_a_queue(guest):
    """The model goes on using the memory, so freeing it before the reset is an IOMMU fault."""
    recovery.hasten_sweeps(guest)
    with recovery.expected(guest, "firmware refused HW2SW_CQ; halting the card"):
        guest.fault("a", "command-fail", "HW2SW_CQ", 1, 1)
        guest.run("verbs-test $HCA_A $HCA_B cq.every_vector")
    guest.fault("a", "command-clear")
    cases.run(guest, "kernel.cq.every_vector")


def test_crowded_vector_spills(guest):
    resize = "devlink dev param set pci/$PCI_A name io_eq_size cmode driverinit value"
    guest.run(f"{resize} 256")
    reload_card(guest)

    before = guest.counters("a")["live_eqs"]
    for caller in cases.DIRECTORIES:
        cases.run(guest, f"{caller}.cq.crowded_vector")
    assert guest.counters("a")["live_eqs"] == before + 1

    guest.run(f"{resize} 4096")
    reload_card(guest)


def lose_msix(guest):
    guest.unload_driver()
    guest.set("a", "msix-lost", "on")
    guest.load_driver("hermon", options="command_timeout_ms=5000")


def test_lost_msix_falls_back_to_intx(guest):
    lose_msix(guest)
    assert "the card's interrupts do not arrive" in guest.dmesg()
    assert guest.run("ls /sys/bus/pci/devices/$PCI_A/msi_irqs", check=False).stdout == ""
    cases.run(guest, "user.cq.every_vector")
    guest.unload_driver()


def unhandled_interrupts(guest):
    spurious = guest.run("cat /proc/irq/$(cat /sys/bus/pci/devices/$PCI_A/irq)/spurious").stdout
    return int(re.search(r"^unhandled (\d+)", spurious, re.MULTILINE)[1])


@pytest.mark.sweep
def test_intx_does_not_storm_in_a_halt(guest):
    """The card goes on raising events until its reset begins."""
    lose_msix(guest)
    guest.set("a", "reset-delay-ms", 800)
    resets = guest.counters("a")["resets"]
    guest.fault("a", "event", 0x08, 0, 0)
    deadline = time.monotonic() + 60
    while guest.counters("a")["resets"] == resets:
        assert time.monotonic() < deadline, "the card is never reset"
        # The model refuses it once the reset has begun.
        guest.run("labctl fault a event 0x15 0 0", check=False)
        time.sleep(0.05)
    recovery.await_state(guest, "running")
    assert unhandled_interrupts(guest) < 100
    recovery.hasten_sweeps(guest)
    cases.run(guest, "user.cq.every_vector")
    guest.unload_driver()
