# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""ibdm against Linux's ib_srpt and OpenSM, on the two cabled cards."""

from contextlib import contextmanager

import pytest

from tests.ibdm.agent import node_of
from tests.ibdm.installing import build_example
from tests.ibdm.watcher import (DRIVERS, FROM_A, Watcher, assert_same_lines_as_ibsrpdm, scan,
                                subscriptions)
from tests.system import binding, ledger, recovery, storage, subnet

pytestmark = pytest.mark.guest(driver=DRIVERS)
DISK_BYTES = storage.MIB
NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"


def node_guid(guest, card):
    text = guest.run(f"cat /sys/class/infiniband/$HCA_{card}/node_guid").stdout
    return "0x" + text.strip().replace(":", "")


def controller_of(guest, card):
    return f"controller {node_of({'guid': node_guid(guest, card)})}/1"


def await_units(guest):
    """OpenSM learns of a port's new capability from its trap."""
    guest.wait_until("[ $(ibdm | grep -c path.from) = 8 ]", timeout=120)


@contextmanager
def ib_srpt(guest):
    guest.run("modprobe ib_srpt")
    yield
    guest.run("rmmod ib_srpt")


def test_it_agrees_with_ibsrpdm_and_its_line_attaches_a_disk(guest):
    with storage.backing_file(guest, DISK_BYTES), storage.srp_target(guest, DISK_BYTES):
        await_units(guest)
        # ib_srpt answers for slot 2, which it lists as empty, and refuses DiagCode.
        report = scan(guest, "")
        assert report["complete"]
        assert [(unit["guid"], len(unit["paths"]), unit["slots"], unit["diag_code"],
                 [(each["slot"], each["name"], len(each["services"]))
                  for each in unit["controllers"]]) for unit in report["units"]] == [
            (node_guid(guest, card), 4, 16, None, [(1, "Linux SRP target", 1)]) for card in "AB"]

        guest.run("modprobe -a sd_mod ib_srp")
        assert len(assert_same_lines_as_ibsrpdm(guest)) == 2
        guest.run(f"ibdm --srp {FROM_A} {storage.port_guid(guest, 'B')} "
                  ">/sys/class/infiniband_srp/srp-$HCA_A-1/add_target")
        disk = "/dev/$(ls /sys/bus/pci/devices/$PCI_A/host*/target*/*/block)"
        guest.wait_until(f"[ -b {disk} ]")
        with ledger.over_the_cable(guest, packets=2 * DISK_BYTES // 4096):
            guest.run(f"head -c {DISK_BYTES} /dev/urandom >/tmp/export/written && "
                      f"dd if=/tmp/export/written of={disk} bs=64k oflag=direct && "
                      f"dd if={disk} bs=64k iflag=direct | cmp - /tmp/export/written")
        guest.run(f"cmp /tmp/export/written {storage.BACKING} && rmmod ib_srp")


def test_two_watches_on_one_port_see_a_target_start_and_stop(guest):
    """The second cannot have QP1's reports, and takes them on a QP of its own."""
    guest.wait_until("ibdm >/dev/null 2>&1; [ $? = 1 ]")
    far, before = controller_of(guest, "B"), subscriptions(guest)
    watchers = [Watcher(guest), Watcher(guest)]
    for watcher in watchers:
        watcher.expect(f"added port {guest.env['HCA_A']}/1")
    assert subscriptions(guest) == before + 6
    with ib_srpt(guest):
        for watcher in watchers:
            watcher.expect(f"added {far}")
    for watcher in watchers:
        watcher.expect(f"removed {far}")
        watcher.stop()
    assert subscriptions(guest) == before


def test_no_permission(guest):
    guest.run("cp $(command -v ibdm) /tmp/ibdm")
    for command in ("", "watch"):
        result = guest.run(f"{NOBODY} /tmp/ibdm {FROM_A} {command}", check=False)
        assert result.returncode == 3 and "run as root" in result.stderr
    guest.run("rm /tmp/ibdm")


@pytest.mark.parametrize("removal", ["unbind", pytest.param("unplug", marks=pytest.mark.sweep)])
def test_a_watch_reports_a_lost_card_and_does_not_spin(guest, removal):
    far, port = controller_of(guest, "A"), f"port {guest.env['HCA_B']}/1"
    with ib_srpt(guest):
        watcher = Watcher(guest, "-C $HCA_B -P 1")
        watcher.expect(f"added {far}")
        if removal == "unbind":
            guest.run("echo $PCI_B >/sys/bus/pci/devices/$PCI_B/driver/unbind")
        else:
            guest.discard()
            guest.fault("b", "unplug")
        watcher.expect(f"removed {port}", f"removed {far}")
        guest.run("sleep 1")
        assert any(watcher.is_asleep() for _ in range(5))
        before = watcher.wakeups()
        seconds = float(guest.run("busybox time -f %e sleep 1").stderr)
        assert watcher.wakeups() - before < 10 * seconds

        if removal == "unbind":
            guest.run(f"echo $PCI_B >/sys/bus/pci/drivers/{binding.PCI_DRIVERS[guest.driver]}/bind")
            guest.wait_until("grep -q LinkUp /sys/class/infiniband/$HCA_B/ports/2/phys_state")
            subnet.sweep(guest)
            watcher.expect(f"added {far}")
        watcher.stop()


@pytest.mark.sweep
def test_a_watch_follows_a_cable_and_a_restarted_manager(guest):
    far, port = controller_of(guest, "B"), f"port {guest.env['HCA_A']}/1"
    watcher = Watcher(guest)
    with ib_srpt(guest):
        watcher.expect(f"added {far}")
        guest.stop_opensm()
        result = guest.run(f"ibdm {FROM_A} -t 200 -r 1", check=False)
        assert result.returncode == 3 and "subnet manager does not answer" in result.stderr

        guest.fault("a", "link-down")
        watcher.expect(f"changed {port} port-down", f"removed {far}")
        guest.fault("a", "link-up")
        subnet.wait_for(guest, "A", "state", "INIT")
        result = guest.run(f"ibdm {FROM_A}", check=False)
        assert result.returncode == 3 and "no subnet manager" in result.stderr
        guest.start_opensm()
        watcher.expect(f"changed {port}", f"added {far}")

        subnet.restart_subnet_manager(guest)
        guest.wait_until(f"[ $(saquery {FROM_A} IIR | grep -c InformInfoRecord) = 3 ]")
    watcher.expect(f"removed {far}")
    watcher.stop()


@pytest.mark.sweep
@pytest.mark.guest(driver="hermon")
def test_a_watch_outlives_a_recovery(guest):
    """mlx4 does not recover under the same device."""
    recovery.hasten_sweeps(guest)
    far = controller_of(guest, "B")
    watcher = Watcher(guest)
    with ib_srpt(guest):
        watcher.expect(f"added {far}")
        with recovery.expected(guest, ""):
            guest.fault("a", "catastrophic")
        watcher.expect(f"removed {far}", f"added {far}")
    watcher.expect(f"removed {far}")
    watcher.stop()


@pytest.mark.sweep
def test_no_port_and_no_umad(guest):
    driver = guest.driver
    guest.unload_driver()
    result = guest.run("ibdm", check=False)
    assert result.returncode == 3 and "no InfiniBand port; load the card's driver" in result.stderr
    guest.load_driver(driver)
    guest.stop_opensm()
    result = guest.run("rmmod ib_umad && ibdm", check=False)
    assert result.returncode == 3 and "modprobe ib_umad" in result.stderr
    guest.run("modprobe ib_umad")


@pytest.mark.sweep
def test_the_installed_library_in_an_event_loop(guest):
    example = build_example(guest.shared)
    with ib_srpt(guest):
        await_units(guest)
        process = guest.spawn([example])
        process.wait_for(r"\A(found \w{16}\n){2}probed again: ok\n")
    process.wait_for(r"(lost \w{16}\n){2}")
    with ib_srpt(guest):
        process.wait_for(r"lost .*\n(found \w{16}\n){2}")
    process.close_input()
    process.wait()
