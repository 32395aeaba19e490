# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Each allocation, DMA mapping and command fails in turn: a clean error, and no leak.

test_bring_up.py has the commands of probe.
"""

import itertools
import re

import pytest

from lab import CHECKOUT
from tests.system import binding, cases, injection, ledger, operations

CREATING = re.compile(r"(alloc|create|reg|rereg|resize|attach)_(?!hw_).*|get_dma_mr|modify_qp")
QUIETLY = {"verbose": 0}
EVERY_KIND = {"failslab": QUIETLY | {"ignore-gfp-wait": "N"},
              "fail_page_alloc": QUIETLY | {"ignore-gfp-wait": "N", "ignore-gfp-highmem": "N",
                                            "min-order": 0},
              "fail_dma_map": QUIETLY}


# With one chain for all groups, joining a new one takes the most commands.
in_verbs = pytest.mark.guest(driver="hermon", kernel="debug", set=("mgid-collide=on",))


def test_every_creating_verb_has_a_row():
    rows = {verb for source in CHECKOUT.glob("tests/*verbs/**/*shortage.c")
            for verb in re.findall(r"CREATION\((\w+)", source.read_text())}
    assert rows == set(filter(CREATING.fullmatch, operations.functions()))


def shortages(caller, *rows):
    return [name for name in cases.find_all() for row in rows
            if name.startswith(caller) and name.endswith(f"shortage.{row}")]


def assert_nothing_left(guest):
    """Unloading also gives the next test a vector whose EQ is yet to be made."""
    guest.unload_driver()
    ledger.assert_cards_hold_nothing(guest)
    ledger.assert_kernel_leaked_nothing(guest)


@in_verbs
@pytest.mark.sweep
@pytest.mark.kmemleak
@pytest.mark.parametrize("caller", cases.DIRECTORIES)
def test_allocations_and_mappings_in_verbs(guest, caller):
    for facility, settings in EVERY_KIND.items():
        injection.configure(guest, facility, settings)
    for name in shortages(caller, "allocations"):
        with injection.counted(guest, EVERY_KIND) as failures:
            cases.run(guest, name, timeout=900)
        print(name, failures)
        assert failures["failslab"] and failures["fail_dma_map"]
    assert_nothing_left(guest)


@in_verbs
@pytest.mark.sweep
@pytest.mark.kmemleak
@pytest.mark.parametrize("caller", cases.DIRECTORIES)
def test_commands_in_verbs(guest, caller):
    # Its MADs are commands too, and would take the failures that are meant for the verbs.
    guest.stop_opensm()
    for name in shortages(caller, "commands", "growth"):
        cases.run(guest, name, timeout=900)
    assert "SW2HW_EQ failed" in guest.dmesg()
    assert_nothing_left(guest)


def narrow_to_the_driver(guest, facility):
    """Leaves out the thousands of requests that the RDMA core makes for sysfs and for MADs.

    A coherent allocation counts once, as a mapping: the driver cannot tell which part failed.
    """
    if facility == "fail_dma_map":
        filters = injection.callers_outside(guest, injection.of_module("ib_core"))
    else:
        filters = injection.callers_outside(guest, "dma_alloc_attrs$") | {"stacktrace-depth": 8}
    injection.configure(guest, facility, injection.callers_in(guest, "hermon") | filters)


@pytest.mark.guest(driver="none", kernel="debug")
@pytest.mark.sweep
@pytest.mark.kmemleak
@pytest.mark.parametrize("facilities", [("failslab", "fail_page_alloc"), ("fail_dma_map",)],
                         ids=["allocations", "mappings"])
def test_probe(guest, facilities):
    binding.load_unbound(guest, "hermon")
    guest.discard()
    for facility, settings in EVERY_KIND.items():
        injection.configure(guest, facility, settings)
        if facility in facilities:
            narrow_to_the_driver(guest, facility)
        else:
            injection.configure(guest, facility, injection.NO_CALLERS)

    refusals = 0
    for nth in itertools.count(1):
        # The shell's builtins do all of this in one task.
        words = guest.run(f"echo {nth} >/proc/self/fail-nth; "
                          "echo $PCI_A >/sys/bus/pci/drivers/hermon/bind; echo $?; "
                          "read -r left </proc/self/fail-nth; echo $left").stdout.split()
        status, left = map(int, words)
        refusals += bool(status)
        if not status:
            binding.unbind(guest)
        ledger.assert_nothing_lent(guest, "a")
        if left:
            break

    print(f"{nth - 1} failures, of which {refusals} refuse the card")
    assert refusals and not status
    assert_nothing_left(guest)
