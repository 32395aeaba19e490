# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What hermon does when a running card, or its interrupts, let it down.

mlx4 does not run these: it removes a failed card's device, and has no such parameters.
"""

import re
import time

import pytest

from tests.system import cases, ledger, programs

pytestmark = pytest.mark.guest(driver="hermon", kernel=["stock", "debug"])


def reload_card(guest, card="A"):
    guest.run(f"devlink dev reload pci/$PCI_{card}")
    guest.start_opensm()
    guest.wait_active()


@pytest.mark.kmemleak
def test_catastrophic_error_under_traffic(guest):
    guest.start_ipoib()
    watcher = guest.spawn("stdbuf -oL ibv_asyncwatch -d $HCA_A")
    watcher.wait_for("async event FD")
    server = guest.spawn("ibv_rc_pingpong -d $HCA_B -e -n 1000000000")
    guest.wait_listening(programs.TCP_PORT)
    client = guest.spawn("stdbuf -oL ibv_rc_pingpong -d $HCA_A -e -n 1000000000 127.0.0.1")
    client.wait_for("remote address")

    guest.fault("a", "catastrophic", "parity")
    watcher.wait_for("IBV_EVENT_DEVICE_FATAL")
    assert "catastrophic error: parity error" in guest.dmesg()
    ledger.assert_nothing_lent(guest, "a")
    assert guest.run("ibv_devinfo -d $HCA_A", check=False).returncode

    # The client still holds its queues, and IPoIB has receives to wait for.
    reload_card(guest)
    for process in (watcher, server, client):
        process.kill()
    guest.run("rmmod ib_ipoib")
    programs.exchange(guest, "ibv_rc_pingpong -c -n 10")
    ledger.assert_kernel_leaked_nothing(guest)


def test_every_fatal_report(guest):
    """The two events leave the error buffer empty."""
    reports = {"catastrophic internal": "catastrophic error: internal error",
               "catastrophic bus": "catastrophic error: bus error",
               "event 0x08 0 0": "firmware reported a catastrophic error",
               "event 0x0f 0 0": "an event queue overflowed"}
    for fault, cause in reports.items():
        guest.run("dmesg --clear")
        guest.fault("a", *fault.split())
        guest.wait_until(f"dmesg | grep -q '{cause}.*; halting the card'")
        guest.run("devlink dev reload pci/$PCI_A")
    guest.start_opensm()
    guest.wait_active()


def test_process_on_a_halted_card(guest):
    guest.run("verbs-test $HCA_A $HCA_B halt.leaves_only_destroying")
    ledger.assert_nothing_lent(guest, "b")
    reload_card(guest, "B")


def test_firmware_keeps_a_queue(guest):
    """The model goes on using the memory, so freeing it before the reset is an IOMMU fault."""
    guest.fault("a", "command-fail", "HW2SW_CQ", 1, 1)
    guest.run("verbs-test $HCA_A $HCA_B cq.every_vector")
    guest.fault("a", "command-clear")
    assert "firmware refused HW2SW_CQ; halting the card" in guest.dmesg()
    ledger.assert_nothing_lent(guest, "a")

    reload_card(guest)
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


def test_intx_does_not_storm_in_a_halt(guest):
    """The card goes on raising events until its reset begins."""
    lose_msix(guest)
    guest.set("a", "reset-delay-ms", 800)
    guest.fault("a", "event", 0x08, 0, 0)
    deadline = time.monotonic() + 60
    while guest.counters("a")["live_eqs"]:
        assert time.monotonic() < deadline, "the card is never reset"
        guest.fault("a", "event", 0x15, 0, 0)
        time.sleep(0.05)
    assert unhandled_interrupts(guest) < 100
    guest.unload_driver()
