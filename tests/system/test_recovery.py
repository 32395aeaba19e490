# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A card that fails comes back under the same RDMA device, or is left off for a stated reason.

mlx4 does not run these: it removes a failed card's device.
"""

import json

import pytest

from tests.system import cases, ledger, programs, recovery
from tests.system.recovery import check_traffic

pytestmark = [pytest.mark.guest(driver="hermon", kernel=["stock", "debug"]),
              pytest.mark.usefixtures("hasty_subnet_manager")]

TIMEOUT = "/sys/module/hermon/parameters/command_timeout_ms"
FAULTS = {
    "catastrophic internal": "catastrophic error: internal error",
    "catastrophic bus": "catastrophic error: bus error",
    "catastrophic ddr": "catastrophic error: memory error",
    "catastrophic parity": "catastrophic error: parity error",
    "event 0x08 0 0": "firmware reported a catastrophic error",
    "event 0x0f 0 0": "an event queue overflowed",
    "eq-overflow async": "an event queue overflowed",
    "eq-overflow completion silent": "an event queue overflowed",
}
REQUESTS = {
    "echo 1 >/sys/bus/pci/devices/$PCI_A/reset": "halting the card for a PCI reset",
    "devlink dev reload pci/$PCI_A": "halting the card for a reload",
    "devlink dev reload pci/$PCI_A action fw_activate": "halting the card for a reload",
    "devlink health test pci/$PCI_A reporter fw_fatal": "a test of recovery was asked for",
}


def test_every_fault(guest):
    _, errors, recoveries = recovery.counts(guest)
    for fault, cause in FAULTS.items():
        with ledger.balanced(guest), recovery.expected(guest, cause):
            guest.fault("a", *fault.split())
    assert recovery.counts(guest) == ("healthy", errors + len(FAULTS), recoveries + len(FAULTS))
    check_traffic(guest)


def test_every_request(guest):
    for command, cause in REQUESTS.items():
        with ledger.balanced(guest), recovery.expected(guest, cause):
            guest.run(command)
    assert recovery.counts(guest)[0] == "healthy"
    check_traffic(guest)


def test_hung_command_and_its_report(guest):
    recovery.health(guest, "dump clear")
    guest.run(f"echo 3000 >{TIMEOUT}")
    with recovery.expected(guest, "DIAG_RPRT timed out after 3000 ms: firmware is silent"):
        guest.fault("a", "command-hang", "DIAG_RPRT")
        guest.run("cat /sys/class/infiniband/$HCA_A/hw_counters/num_cqovf", check=False)
        guest.fault("a", "command-clear")
    guest.run(f"echo 60000 >{TIMEOUT}")

    dump = json.loads(recovery.health(guest, "dump show"))
    assert "DIAG_RPRT timed out" in dump["cause"]
    assert dump["error_buffer"] == [0] * 16


def test_report_of_a_catastrophic_error(guest):
    recovery.health(guest, "dump clear")
    with recovery.forbidden(guest):
        guest.run("cat /sys/class/infiniband/$HCA_A/ports/1/state && "
                  "labctl fault a catastrophic parity")
        recovery.await_state(guest, "off")
        assert recovery.counts(guest)[0] == "error"
        dump = json.loads(recovery.health(guest, "dump show"))

    assert dump["error_buffer"][0] >> 24 == 5
    assert len(dump["commands"]) == 32
    assert {"name": "MAD_IFC", "op_modifier": 3, "in_modifier": 1, "answered": True,
            "status": 0} in dump["commands"]


@pytest.mark.parametrize("name", [name for name in cases.find_all() if ".restart." in name])
def test_kernel_objects(guest, name):
    cases.run(guest, name)


@pytest.mark.guest(kernel="debug")
def test_a_sample_under_kasan_and_lockdep(guest):
    for name in ("kernel.restart.posting_works_throughout", "user.transfer.rc_write",
                 "kernel.restart.srq_keeps_its_receives_and_its_limit", "user.srq.free_list"):
        cases.run(guest, name)


def test_stale_process(guest):
    with recovery.expected(guest, "catastrophic error", "B"):
        guest.run("verbs-test $HCA_A $HCA_B halt.outlived_by_the_device")


@pytest.mark.kmemleak
@pytest.mark.parametrize("program", ["ib_write_bw --run_infinitely",
                                     "ibv_rc_pingpong -e -n 100000000"])
def test_application_does_not_hang(guest, program):
    """Neither reads asynchronous events: one polls, and the other sleeps."""
    watcher = guest.spawn("stdbuf -oL ibv_asyncwatch -d $HCA_A")
    watcher.wait_for("async event FD")
    with ledger.balanced(guest):
        server, client = programs.start_endless(guest, program)
        with recovery.expected(guest, "catastrophic error"):
            guest.fault("a", "catastrophic")
        watcher.wait_for("IBV_EVENT_DEVICE_FATAL")
        assert client.wait(check=False).returncode == 1
        server.kill()
        server.wait(check=False)
    check_traffic(guest)
    ledger.assert_kernel_leaked_nothing(guest)


def test_port_settings_are_kept(guest):
    description = "/sys/class/infiniband/$HCA_A/node_desc"
    mask = "cat /sys/class/infiniband/$HCA_A/ports/1/cap_mask"
    original = guest.run(f"cat {description}").stdout.strip()
    guest.run(f"printf 'kept across resets' >{description}")
    before = guest.run(mask).stdout
    assert int(before, 16) & 2, "OpenSM has not announced itself"

    told = guest.counters("a")["command.SET_NODE"]
    with recovery.expected(guest, "catastrophic error"):
        guest.fault("a", "catastrophic")
    assert guest.run(mask).stdout == before
    assert guest.counters("a")["command.SET_NODE"] == told + 1
    assert "kept across resets" in guest.run("smpquery -C $HCA_B -D nodedesc 0,1").stdout
    guest.run(f"printf '{original}' >{description}")


def test_three_failed_restarts(guest):
    guest.fault("a", "command-fail", "INIT_HCA", 1)
    guest.fault("a", "catastrophic")
    recovery.await_state(guest, "off")
    assert guest.dmesg().count("cannot start the adapter") == 3
    assert "3 restarts in a row have failed; the card stays off" in guest.dmesg()
    assert recovery.counts(guest)[0] == "error"
    assert "DOWN" in guest.run("cat /sys/class/infiniband/$HCA_A/ports/1/state").stdout
    ledger.assert_nothing_lent(guest, "a")

    guest.fault("a", "command-clear")
    with recovery.expected(guest, ""):
        recovery.health(guest, "recover")
    assert recovery.counts(guest)[0] == "healthy"
    check_traffic(guest)


@pytest.mark.sweep
def test_ports_are_down_meanwhile(guest):
    watcher = guest.spawn("stdbuf -oL ibv_asyncwatch -d $HCA_A")
    watcher.wait_for("async event FD")
    guest.fault("a", "command-hang", "INIT_HCA")
    guest.run(f"echo 8000 >{TIMEOUT}")
    with recovery.expected(guest, "INIT_HCA timed out"):
        guest.fault("a", "catastrophic")
        watcher.wait_for("IBV_EVENT_PORT_ERR")
        assert "DOWN" in guest.run("cat /sys/class/infiniband/$HCA_A/ports/1/state").stdout
        guest.wait_until("dmesg | tail -5 | grep -q 'INIT_HCA timed out'")
        guest.fault("a", "command-clear")
    guest.run(f"echo 60000 >{TIMEOUT}")


@pytest.mark.sweep
def test_new_firmware_needs_a_reload(guest):
    guest.set("a", "fw-version", "2.42.5001")
    guest.fault("a", "catastrophic")
    recovery.await_state(guest, "off")
    assert "firmware or its settings have changed" in guest.dmesg()

    guest.run("devlink dev reload pci/$PCI_A")
    assert guest.run("cat /sys/class/infiniband/$HCA_A/fw_ver").stdout == "2.42.5001\n"
    assert recovery.counts(guest)[0] == "healthy"
    guest.unload_driver()


@pytest.mark.sweep
@pytest.mark.kmemleak
def test_each_command_of_a_restart_fails(guest):
    """The next attempt then works.  Card b runs no subnet manager, whose commands would count."""
    guest.start_ipoib()
    guest.run("lab-rdma stop-opensm")
    reload = "devlink dev reload pci/$PCI_B"
    devices = recovery.identities(guest)
    before = guest.counters("b")
    guest.run(reload)
    issued = {name.removeprefix("command."): count - before.get(name, 0)
              for name, count in guest.counters("b").items() if name.startswith("command.")}
    assert issued["INIT_HCA"] == 1

    for name, count in issued.items():
        for nth in {1, count} if count else ():
            guest.fault("b", "command-fail", name, 1, nth)
            guest.run(reload)
            guest.fault("b", "command-clear")
            assert recovery.identities(guest) == devices, f"{name} number {nth}"

    recovery.hasten_sweeps(guest)
    check_traffic(guest)
    guest.run("rmmod ib_ipoib")
    ledger.assert_kernel_leaked_nothing(guest)
