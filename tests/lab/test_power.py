# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A guest sleeps, or gets a new kernel, and the lab and the cards carry on."""

import pytest

from lab import LabError

pytestmark = pytest.mark.guest(driver="mlx4", can_suspend=True, append=("crashkernel=512M",))

BOOT_ID = "cat /proc/sys/kernel/random/boot_id"


def assert_traffic_flows(guest):
    server = guest.spawn("ibv_rc_pingpong -d mlx4_0 -n 10")
    guest.wait_listening(18515)
    assert "10 iters" in guest.run("ibv_rc_pingpong -d mlx4_1 -n 10 localhost").stdout
    server.wait()


@pytest.mark.sweep
@pytest.mark.parametrize("state, power_losses", [("deep", 1), ("s2idle", 0), (" Deep", 1)])
def test_suspend(guest, state, power_losses):
    before = guest.counters("a")["bus_resets"]
    survivor = guest.spawn("cat")
    guest.suspend(state)
    assert guest.counters("a")["bus_resets"] == before + power_losses
    assert guest.dmesg().count("resume was called") == 2

    survivor.write(b"awake\n")
    survivor.wait_for("awake")
    guest.run(f"echo awake >{guest.shared}/note")
    assert (guest.shared / "note").read_text() == "awake\n"
    guest.wait_until("[ -e /dev/infiniband/umad3 -a -e /dev/infiniband/uverbs1 ]")
    guest.start_opensm()
    guest.wait_active()
    assert_traffic_flows(guest)


@pytest.mark.sweep
@pytest.mark.parametrize("crash", [False, True], ids=["orderly", "crash"])
def test_kexec(guest, crash):
    old_boot, before = guest.run(BOOT_ID).stdout, guest.counters("a")["bus_resets"]
    old_process = guest.spawn("sleep 1000")
    guest.kexec("none", crash=crash)
    assert guest.run(BOOT_ID).stdout != old_boot
    assert old_process.returncode == 137
    counters = guest.counters("a")
    assert counters["bus_resets"] == before
    assert (counters["fw_area_bytes"] > 0) == crash
    guest.load_driver("mlx4")
    assert_traffic_flows(guest)


@pytest.mark.guest(driver="none", can_suspend=False, append=())
@pytest.mark.parametrize("call, reason", [
    (lambda guest: guest.suspend(), "can_suspend=True"),
    (lambda guest: guest.suspend("disk"), "deep or s2idle"),
    (lambda guest: guest.kexec("mlx5"), "driver must be one of"),
    (lambda guest: guest.kexec(crash=True), "crashkernel"),
], ids=["machine", "state", "driver", "crash"])
def test_refusal(guest, call, reason):
    with pytest.raises(LabError, match=reason):
        call(guest)
