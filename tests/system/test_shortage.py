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


def shortages(*rows):
    return [name for name in cases.find_all() for row in rows if name.endswith(f"shortage.{row}")]


def count_only(guest, facility, filters):
    """Were the kinds counted together, a slab's occasional new page would hide a step."""
    for other, settings in EVERY_KIND.items():
        callers = injection.ANY_CALLERS | filters if other == facility else injection.NO_CALLERS
        injection.configure(guest, other, settings | callers)


def assert_nothing_left(guest):
    """Unloading also gives the next test a vector whose EQ is yet to be made."""
    guest.unload_driver()
    ledger.assert_cards_hold_nothing(guest)
    ledger.assert_kernel_leaked_nothing(guest)


@in_verbs
@pytest.mark.sweep
@pytest.mark.kmemleak
@pytest.mark.parametrize("facility", EVERY_KIND)
def test_allocations_in_verbs(guest, facility):
    # DMA debugging turns itself off when it runs short.
    count_only(guest, facility, injection.callers_outside(guest, "add_dma_entry$"))
    for name in shortages("allocations"):
        with injection.counted(guest, [facility]) as failures:
            cases.run(guest, name, timeout=900)
        print(name, failures)
        # Only queues are sure to need pages of their own.
        assert failures[facility] or (facility == "fail_page_alloc" and "_shortage" in name)
    assert_nothing_left(guest)


@in_verbs
@pytest.mark.sweep
@pytest.mark.kmemleak
def test_commands_in_verbs(guest):
    # Its MADs are commands too, and would take the failures that are meant for the verbs.
    guest.stop_opensm()
    for name in shortages("commands", "growth"):
        cases.run(guest, name, timeout=900)
    assert "SW2HW_EQ failed" in guest.dmesg()
    assert_nothing_left(guest)


@pytest.mark.guest(driver="hermon", kernel="debug", link="eth", card="cx3pro")
@pytest.mark.sweep
@pytest.mark.kmemleak
@pytest.mark.parametrize("kept_in", ["table", "rule"])
def test_flows(guest, kept_in):
    guest.discard()
    if kept_in == "rule":
        guest.run("devlink dev param set pci/$PCI_B name flow_table_size value 8192 "
                  "cmode driverinit && devlink dev reload pci/$PCI_B")
    # An open interface's commands would take the failures that are meant for the verb.
    guest.run("for name in $(ls /sys/bus/pci/devices/$PCI_B/net); do ip link set $name down; done")
    cases.run(guest, f"user.flow_shortage.{kept_in}_commands")

    # Linux 6.12 leaks one of this function's arrays when it cannot have the other.
    count_only(guest, "failslab", injection.callers_outside(guest, r"flow_resources_alloc\s"))
    with injection.counted(guest, ["failslab"]) as failures:
        cases.run(guest, f"user.flow_shortage.{kept_in}_allocations")
    assert failures["failslab"]
    assert_nothing_left(guest)


def own_requests(guest, facility):
    """Leaves out the thousands that the RDMA core makes for sysfs and for its MAD queues.

    A coherent allocation then fails once, as a mapping: the driver cannot tell its parts apart.
    """
    if facility == "failslab":
        return injection.callers_in(guest, "hermon") | {"stacktrace-depth": 7}
    return (injection.callers_in(guest, "hermon") |
            injection.callers_outside(guest, injection.of_module("ib_core")))


def start_probe(guest, card, nth):
    """Prints the status, and how far the count was from its end. Builtins keep to one task."""
    files = f"$PCI_{card.upper()} >/sys/bus/pci/drivers/hermon"
    return guest.spawn(f"echo {nth} >/proc/self/fail-nth; echo {files}/bind; status=$?; "
                       "read -r left </proc/self/fail-nth; echo 0 >/proc/self/fail-nth; "
                       f"echo $status $left; [ $status != 0 ] || echo {files}/unbind")


@pytest.mark.guest(driver="none", kernel="debug")
@pytest.mark.sweep
@pytest.mark.kmemleak
@pytest.mark.parametrize("facility", ["failslab", "fail_dma_map"])
def test_probe(guest, facility):
    """The cards take turns and overlap, since each try sleeps for two seconds."""
    binding.load_unbound(guest, "hermon")
    count_only(guest, facility, own_requests(guest, facility))

    numbers = itertools.count(1)
    failures = refusals = left = 0
    while not left:
        for probe in [start_probe(guest, card, next(numbers)) for card in ledger.CARDS]:
            status, left = map(int, probe.wait().stdout.split())
            assert not (status and left), "the card is refused for no reason"
            failures += not left
            refusals += bool(status)
        ledger.assert_nothing_lent(guest)

    print(f"{failures} failures, of which {refusals} refuse the card")
    assert refusals
    assert_nothing_left(guest)
