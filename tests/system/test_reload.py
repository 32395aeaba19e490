# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Loading and unloading leaves nothing behind, in the kernel or on the cards."""

import pytest

from tests.system import cases, ledger, programs

pytestmark = pytest.mark.guest(kernel=["stock", "debug"])

# Between them, these make every kind of object, and fail to make several.
WORK = ["user.srq.free_list", "user.abi.unmapped_memory", "user.region.refusals",
        "user.region.reregister_translation", "user.xrc.every_operation",
        "user.window.holds_its_region", "user.cq.resize_refused", "kernel.cq.resize_gives_room",
        "kernel.srq.free_list", "kernel.fastreg.local_invalidate", "kernel.multicast.many_groups"]
PROCESSES = 40


@pytest.mark.kmemleak
@pytest.mark.guest(driver="none")
@pytest.mark.parametrize("driver, cycles", [
    ("hermon", 3), *(pytest.param(name, 20, marks=pytest.mark.sweep) for name in ("hermon", "mlx4"))
])
def test_again_and_again(guest, driver, cycles):
    liberties = ledger.tolerated(guest, ledger.CONTROL_LIBERTIES)
    for cycle in range(cycles):
        busy = cycle in (0, cycles - 1)
        guest.load_driver(driver, active=busy)
        assert {"HCA_A", "HCA_B"} <= set(guest.env)
        for name in WORK if cycle == 0 else WORK[:1] if busy else []:
            cases.run(guest, name)
        guest.unload_driver()
        ledger.assert_cards_hold_nothing(guest)

    ledger.assert_kernel_leaked_nothing(guest)
    if driver == "hermon":
        assert ledger.tolerated(guest, ledger.CONTROL_LIBERTIES) == liberties


@pytest.mark.sweep
@pytest.mark.kmemleak
@pytest.mark.guest(driver="hermon", kernel="debug")
def test_once(guest):
    """Quick enough to run for each mutant that leaks."""
    for name in "user.transfer.rc_send", "kernel.fastreg.local_invalidate":
        cases.run(guest, name)
    guest.unload_driver()
    ledger.assert_cards_hold_nothing(guest)
    ledger.assert_kernel_leaked_nothing(guest)


def slab_objects(guest, cache):
    return int(guest.run(f"cd /sys/kernel/slab/{cache} && echo 1 >shrink && cat objects")
               .stdout.split()[0])


@pytest.mark.sweep
@pytest.mark.guest(kernel="stock")
def test_processes_leave_no_address_spaces(guest):
    """kmemleak does not report one that stays behind."""
    before = slab_objects(guest, "mm_struct")
    guest.run(f"for _ in $(seq {PROCESSES}); do ibv_devinfo -d $HCA_A || exit; done", timeout=300)
    assert slab_objects(guest, "mm_struct") - before < PROCESSES / 2


def test_killed_process(guest):
    """The kernel takes back queues that are still moving data."""
    with ledger.balanced(guest):
        command = "ib_send_bw --use-srq --qp 4 --run_infinitely --size 4096"
        for process in programs.start_endless(guest, command):
            process.kill()
            process.wait(check=False)
