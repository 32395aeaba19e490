# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""hermonctl moves cards between the drivers, and refuses what would do harm."""

import subprocess

import pytest

from lab import build
from tests.system import cases, hermonctl, programs
from tests.system.hermonctl import holders, run

pytestmark = pytest.mark.guest(driver="none", provider="stock")

SETTINGS = "/etc/modprobe.d/hermon-cards.conf"
BOTH_MLX4, BOTH_HERMON = ["mlx4", "mlx4"], ["hermon", "hermon"]


@pytest.fixture(autouse=True)
def under_mlx4(request):
    if "guest" in request.fixturenames:
        hermonctl.start_under_mlx4(request.getfixturevalue("guest"))


def test_there_and_back(guest):
    status = run(guest, "status")
    assert f"{guest.env['PCI_A']}  ConnectX-3  mlx4_core\n    mlx4_0: firmware 2.42.5000" in status

    assert "0000:02:00.0: now with hermon" in run(guest, "switch ' 2:00.0'")
    assert holders(guest) == ["mlx4", "hermon"]
    # The two drivers' cards talk to each other.
    guest.start_ethernet()
    guest.start_opensm()
    guest.wait_active()
    programs.exchange(guest, "ibv_rc_pingpong -c -n 10")
    guest.stop_opensm()

    assert "0000:02:00.0: already with hermon" in run(guest, "SWITCH")
    assert holders(guest) == BOTH_HERMON
    assert run(guest, "status pci/$PCI_A").count("at boot: mlx4_core") == 1
    guest.run(f"test ! -e {SETTINGS}")

    run(guest, "revert")
    assert holders(guest) == BOTH_MLX4
    guest.run("ls -d /sys/bus/pci/devices/$PCI_A/infiniband/mlx4_*")


def test_a_failed_switch_puts_mlx4_back(guest):
    guest.fault("b", "command-fail", "INIT_HCA", 1, 1)
    output = run(guest, "switch --persist", status=1)
    assert "0000:02:00.0: hermon could not start the card" in output
    assert holders(guest) == BOTH_MLX4
    guest.run(f"test ! -e {SETTINGS}")

    report = run(guest, "report --output - $PCI_B")
    assert "INIT_HCA op 0 in 0x0" in report.partition("\nfailed ")[2]
    assert "answer QUERY_DEV_CAP" in report


def test_a_card_in_use_is_refused(guest):
    guest.start_ipoib()
    guest.run("ip address add 192.0.2.1/24 dev $NET_A && "
              "cp $(command -v ibv_asyncwatch) \"$(printf '/tmp/\\033[2Jwatch')\"")
    watcher = guest.spawn("exec stdbuf -oL /tmp/*watch -d $HCA_B")
    watcher.wait_for("async event FD")

    output = run(guest, "switch", status=1)
    assert f"0000:01:00.0 is in use: {guest.env['NET_A']} has an IP address" in output
    assert "0000:02:00.0 is in use: process" in output and "(?[2Jwatch) has it open" in output
    assert holders(guest) == BOTH_MLX4

    run(guest, "switch --force")
    assert holders(guest) == BOTH_HERMON
    watcher.wait_for("DEVICE_FATAL")
    guest.run("rmmod ib_ipoib")


def layers(guest):
    ports = "/sys/bus/pci/devices/$PCI_A/infiniband/*/ports/*"
    return guest.run(f"cat {ports}/link_layer").stdout.split()


@pytest.mark.sweep
def test_ports_keep_their_types(guest):
    guest.run("devlink port set pci/$PCI_A/2 type eth")
    assert "does not persist" in run(guest, "switch --persist $PCI_A", status=1)
    assert (holders(guest)[0], layers(guest)) == ("hermon", ["InfiniBand", "Ethernet"])
    guest.run(f"test ! -e {SETTINGS}")
    run(guest, "revert")
    assert (holders(guest)[0], layers(guest)) == ("mlx4", ["InfiniBand", "Ethernet"])


@pytest.mark.sweep
def test_a_card_tied_to_hermon_fails_a_revert(guest):
    override = "/sys/bus/pci/devices/$PCI_A/driver_override"
    guest.run(f"echo hermon >{override}")
    run(guest, "switch")
    assert "its driver_override ties it to hermon" in run(guest, "revert", status=1)
    assert holders(guest) == BOTH_HERMON
    guest.run(f"echo >{override}")


def test_only_root_moves_cards(guest):
    guest.run("install $(command -v hermonctl) /usr/local/bin")
    as_nobody = f"PATH=/usr/local/bin:/usr/bin {cases.AS_NOBODY}"
    assert "mlx4_core" in run(guest, "status", prefix=as_nobody)
    assert "only root can switch" in run(guest, "switch", status=1, prefix=as_nobody)
    for address, words in {"00:00.0": "not a ConnectX", "07:00.0": "no such PCI device"}.items():
        assert words in run(guest, f"switch $PCI_A {address}", status=2)

    run(guest, "revert")
    assert guest.run("stat -c %a /run/hermonctl.lock").stdout == "600\n"
    assert "another hermonctl" in run(guest, "switch", status=1, prefix="flock /run/hermonctl.lock")
    assert holders(guest) == BOTH_MLX4


def test_persist(guest):
    """tests/install has the real initramfs."""
    guest.run("printf '#!/bin/sh\\necho $* >>/tmp/rebuilt\\n' | "
              "install /dev/stdin /usr/local/sbin/update-initramfs")
    run(guest, "switch --persist $PCI_B")
    assert "at boot: hermon" in run(guest, "status $PCI_B")

    guest.unload_driver()
    guest.load_driver("mlx4", active=False)
    assert holders(guest) == ["mlx4", "hermon"]

    run(guest, "revert --persist")
    guest.run(f"test ! -e {SETTINGS}")
    assert guest.run("cat /tmp/rebuilt").stdout == "-u -k all\n" * 2
    guest.run("rm /tmp/rebuilt /usr/local/sbin/update-initramfs")


@pytest.mark.sweep
@pytest.mark.guest(set=("b.device-id=0x1004",), cable=False)
def test_a_virtual_function_is_left_to_mlx4(guest):
    """The model has no SR-IOV: this is an ordinary card with a virtual function's number."""
    why = "a virtual function, which is left to mlx4: hermon has no SR-IOV"
    assert why in run(guest, "status $PCI_B")
    assert why in run(guest, "switch $PCI_B", status=1)
    before = holders(guest)[1]
    run(guest, "switch")
    guest.run("echo all >/sys/module/hermon/parameters/cards && "
              "! echo $PCI_B >/sys/bus/pci/drivers/hermon/bind")
    assert holders(guest) == ["hermon", before]


@pytest.mark.parametrize("arguments, message", [
    ([], "usage"), (["swap"], '"swap" is not status'), (["--fast"], "see hermonctl --help"),
    (["status", "--force"], "are for switch and revert"), (["switch", "-o", "x"], "is for report"),
    (["status", "1:2\033"], '"1:2?" is not a PCI address'), (["status", "01:20.0"], "not a PCI"),
])
def test_bad_usage(arguments, message):
    result = subprocess.run([build.program("hermonctl"), *arguments], capture_output=True,
                            text=True, timeout=60)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
