# SPDX-License-Identifier: GPL-2.0-or-later
"""The model's faults and quirks mean to mlx4 what they are meant to mean."""

import pytest

from tests.system import cases

pytestmark = pytest.mark.guest(driver="mlx4")


def await_message(guest, pattern, timeout=30):
    guest.wait_until(f"dmesg | grep -q '{pattern}'", timeout=timeout)


def await_restart(guest, timeout):
    await_message(guest, "mlx4_restart_one was ended, ret=0", timeout)
    guest.discard()


@pytest.mark.parametrize("fault, message", [
    ("temperature 111", "Threshold: 105 celsius degrees; Current Temperature: 111"),
    ("event 0xf0 3 0", "Unhandled event f0(03)"),
    ("event 0x04 1 0xfff0", "CQ overrun on CQN 00fff0"),
    ("event 0x04 2 0xfff1", "CQ access violation on CQN 00fff1"),
])
def test_event(guest, fault, message):
    guest.fault("a", *fault.split())
    await_message(guest, message)


def test_firmware_request(guest):
    guest.fault("a", "op-request")
    guest.wait_until("labctl counters a | grep -qx 'op_requests_acknowledged 1'", timeout=30)
    assert "operation" not in guest.dmesg()


def test_few_small_eqs(guest):
    guest.unload_driver()
    for name, value in {"eqs": 32, "reserved-uars": 7, "large-entries": "off"}.items():
        guest.set("a", name, value)
    guest.load_driver("mlx4")
    assert guest.counters("a")["live_eqs"] == 32 - 7 * 4
    cases.run(guest, "user.cq.every_vector")


def test_card_owned_by_another(guest):
    guest.unload_driver()
    guest.set("a", "owned", "on")
    guest.run("modprobe mlx4_core")
    await_message(guest, "Multiple PFs not yet supported")
    guest.discard()


@pytest.mark.parametrize("kind, code", [
    ("parity", 5), pytest.param("ddr", 4, marks=pytest.mark.sweep)])
def test_catastrophic_error(guest, kind, code):
    guest.fault("a", "catastrophic", kind)
    await_message(guest, rf"buf\[00\]: {code:02x}")
    await_restart(guest, timeout=120)


def test_eq_overflow(guest):
    guest.fault("a", "eq-overflow")
    await_message(guest, "EQ overrun on EQN")
    guest.discard()


@pytest.mark.sweep
def test_command_hang(guest):
    """mlx4 waits up to a minute for a command."""
    guest.fault("a", "command-hang")
    guest.spawn("ibstat")
    await_message(guest, "device is going to be reset", timeout=120)
    await_restart(guest, timeout=120)
