# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Cards that are slow, odd or broken while the driver starts them."""

import re

import pytest

from tests.system import cases, ledger
from tests.system.binding import load_unbound, try_bind, unbind

pytestmark = pytest.mark.guest(driver="none")
both_drivers = pytest.mark.parametrize("driver", ["mlx4", "hermon"])

INTERNAL_ERROR = 1
# No driver can start the card without these.
ESSENTIAL = {
    "QUERY_FW", "MAP_FA", "RUN_FW", "QUERY_DEV_CAP", "QUERY_PORT", "SET_ICM_SIZE", "MAP_ICM_AUX",
    "MAP_ICM", "INIT_HCA", "SW2HW_EQ",
}
# The command, an offset in its answer, the byte to put there, and the driver's complaint
FLAWS = {
    "ports": ("QUERY_DEV_CAP", 0x37, "03", "neither one port nor two"),
    "page": ("QUERY_DEV_CAP", 0x4b, "0d", "smallest page is over 4 KiB"),
    "doorbells": ("QUERY_DEV_CAP", 0x49, "0a", "do not fit in their BAR"),
    "blueflame": ("QUERY_DEV_CAP", 0x4d, "0d", "larger than a page"),
    "queues": ("QUERY_DEV_CAP", 0x11, "09", "queues are too short"),
    "lists": ("QUERY_DEV_CAP", 0x51, "03", "work requests are too small"),
    "domains": ("QUERY_DEV_CAP", 0x65, "00", "reserves every protection domain"),
    "translation": ("QUERY_DEV_CAP", 0x91, "10", "entries are not 8 bytes"),
    "context": ("QUERY_DEV_CAP", 0x83, "01", "no power of two"),
    "auxiliary": ("SET_ICM_SIZE", 0, "01", r"asks for \d+ auxiliary pages"),
}


def set_both(guest, settings):
    for card in ledger.CARDS:
        for name, value in settings.items():
            guest.set(card, name, value)


@both_drivers
def test_reset_starts_late(guest, driver):
    """The model reports any access to a card in reset, which fails the test."""
    set_both(guest, {"reset-delay-ms": 50, "reset-ms": 900})
    load_unbound(guest, driver)
    for _ in range(3):
        assert try_bind(guest)
        unbind(guest)
    doorbells = guest.run("sed -n 3p /sys/bus/pci/devices/$PCI_A/resource").stdout
    assert int(doorbells.split()[0], 16) >= 1 << 32


@both_drivers
def test_firmware_quirks(guest, driver):
    set_both(guest, {"blueflame-count": "on"})
    guest.fault("a", "command-delay", "INIT_HCA", 8000)
    guest.load_driver(driver)
    guest.fault("a", "command-clear")
    cases.run(guest, "user.inline.rc_send")


@pytest.mark.guest(cpus=16)
@pytest.mark.parametrize("driver", ["hermon", pytest.param("mlx4", marks=pytest.mark.sweep)])
@pytest.mark.parametrize("vectors", [12, 2, 1, 0])
def test_few_vectors(guest, driver, vectors):
    """With no MSI-X vector, there is only INTx."""
    rescan = ("for card in $PCI_A $PCI_B; do echo 1 >/sys/bus/pci/devices/$card/remove; done; "
              "echo 1 >/sys/bus/pci/rescan")
    set_both(guest, {"vectors": vectors})
    guest.run(rescan)
    guest.load_driver(driver)

    in_use = guest.run("ls /sys/bus/pci/devices/$PCI_A/msi_irqs", check=False).stdout.split()
    assert len(in_use) <= vectors
    if vectors > 1:
        assert in_use
    for caller in cases.DIRECTORIES:
        cases.run(guest, f"{caller}.cq.every_vector")


def assert_refused(guest, message):
    """The card is refused with this message, and nothing stays allocated."""
    guest.run("dmesg --clear")
    assert not try_bind(guest)
    assert re.search(message, guest.run("dmesg").stdout, re.IGNORECASE)
    ledger.assert_cards_hold_nothing(guest, "a")


@pytest.mark.guest(kernel=["stock", "debug"])
@both_drivers
@pytest.mark.parametrize("revision", [1, 4])
def test_unknown_command_interface(guest, driver, revision):
    guest.set("a", "interface-revision", revision)
    load_unbound(guest, driver)
    assert_refused(guest, rf"(interface|revision).* {revision}\b")


@pytest.mark.guest(kernel=["stock", "debug"])
def test_firmware_too_old(guest):
    """hermon alone: mlx4 still speaks revision 2 of the command interface."""
    set_both(guest, {"fw-version": "2.0.150", "interface-revision": 2})
    load_unbound(guest, "hermon")
    assert_refused(guest, r"2\.0\.150 is too old")


@pytest.mark.sweep
@pytest.mark.parametrize("flaw", FLAWS)
def test_impossible_answer(guest, flaw):
    """hermon alone: mlx4 believes most of these."""
    *patch, message = FLAWS[flaw]
    load_unbound(guest, "hermon")
    guest.fault("a", "command-patch", *patch)
    assert_refused(guest, message)


@pytest.mark.guest(kernel=["stock", "debug"])
@pytest.mark.parametrize("command", ["QUERY_FW", "INIT_HCA", "SW2HW_CQ"])
def test_silent_firmware(guest, command):
    """hermon alone: mlx4 cannot be told to wait for less than a minute."""
    load_unbound(guest, "hermon", "command_timeout_ms=1500")
    guest.fault("a", "command-hang", command)
    assert_refused(guest, rf"{command}.*time")
    guest.fault("a", "command-clear")
    assert try_bind(guest)


def commands_of_bring_up(guest):
    """How often a good bring-up issues each command."""
    before = guest.counters("a")
    assert try_bind(guest)
    after = guest.counters("a")
    unbind(guest)
    return {name.removeprefix("command."): count - before.get(name, 0)
            for name, count in after.items()
            if name.startswith("command.") and count > before.get(name, 0)}


def fail_command(guest, command, nth):
    guest.run("dmesg --clear")
    guest.fault("a", "command-fail", command, INTERNAL_ERROR, nth)
    bound = try_bind(guest)
    guest.fault("a", "command-clear")
    log = guest.run("dmesg").stdout
    unbind(guest)

    assert not (bound and command in ESSENTIAL and nth == 1), f"came up without {command}"
    assert bound or command in log, f"failing {command} number {nth} went unexplained"
    ledger.assert_cards_hold_nothing(guest, "a")


@pytest.mark.guest(kernel=["stock", "debug"])
@pytest.mark.kmemleak
@pytest.mark.sweep
@pytest.mark.parametrize("each", [False, True], ids=["first", "every"])
def test_failing_command(guest, each):
    """hermon alone: mlx4 names commands by number, and carries on after some essential ones."""
    load_unbound(guest, "hermon")
    counts = commands_of_bring_up(guest)
    assert ESSENTIAL <= set(counts)
    with ledger.balanced(guest):
        for command, count in counts.items():
            for nth in range(1, count + 1) if each else [1]:
                fail_command(guest, command, nth)
    assert try_bind(guest)
    guest.unload_driver()
    ledger.assert_kernel_leaked_nothing(guest)
