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


def test_patched_capability(guest):
    guest.run("echo $PCI_B >/sys/bus/pci/drivers/mlx4_core/unbind")
    guest.fault("b", "command-patch", "QUERY_DEV_CAP", "0x4b", "10")
    assert guest.run("echo $PCI_B >/sys/bus/pci/drivers/mlx4_core/bind", check=False).returncode
    await_message(guest, "minimum page size of 65536")
    guest.unload_driver()


@pytest.mark.parametrize("fault, field, value, complaint", [
    ("cqe-extra", "qpn", 0xABCDE, "poll CQ failed"),
    ("cqe-spoil", "opcode", 0x1E, "Failed status"),
])
def test_wild_completion(guest, fault, field, value, complaint):
    server = guest.spawn("stdbuf -oL ibv_rc_pingpong -d $HCA_A")
    qpn = server.wait_for(r"local address.*QPN (\w+)")[1]
    guest.fault("a", fault, f"recv:{qpn}", field, value)
    guest.wait_listening(18515)
    guest.spawn("ibv_rc_pingpong -d $HCA_B localhost")
    assert complaint in server.wait(check=False).stderr


@pytest.mark.sweep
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


@pytest.mark.sweep
def test_event_noise_and_overflow(guest):
    before = guest.counters("b")["noise_events"]
    guest.fault("b", "eq-noise", "async", 300, 1)
    guest.wait_until(f"labctl counters b | grep -qx 'noise_events {before + 300}'")
    await_message(guest, "Async event for bogus SRQ 004a7135")
    guest.fault("b", "eq-overflow", "async")
    await_message(guest, "EQ overrun on EQN")
    guest.discard()


@pytest.mark.sweep
def test_dead_card_with_no_error_reported(guest):
    guest.fault("a", "dead")
    await_message(guest, r"buf\[00\]: ffffffff")
    await_message(guest, "mlx4_restart_one was ended, ret=-22")
    guest.discard()


@pytest.mark.sweep
def test_eq_overflow(guest):
    """mlx4 only logs it, and recovers once a command has timed out."""
    guest.fault("a", "eq-overflow")
    await_message(guest, "EQ overrun on EQN")
    guest.spawn("ibstat")
    await_message(guest, "device is going to be reset", timeout=120)
    await_restart(guest, timeout=120)


@pytest.mark.sweep
def test_command_hang(guest):
    """mlx4 waits up to a minute for a command."""
    guest.fault("a", "command-hang")
    guest.spawn("ibstat")
    await_message(guest, "device is going to be reset", timeout=120)
    await_restart(guest, timeout=120)
