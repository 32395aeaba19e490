# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Each allocation fails in turn: a clean error, no leak, and the next try works.

Behind an IOMMU a DMA mapping fails when its own allocations do.
"""

import itertools

import pytest

from tests.system import binding, cases, injection, ledger

pytestmark = [pytest.mark.sweep, pytest.mark.kmemleak]

EVERY_SIZE = {"ignore-gfp-wait": "N", "verbose": 0}


def allow_failures(guest, **filters):
    injection.configure(guest, "failslab", EVERY_SIZE | filters)
    injection.configure(guest, "fail_page_alloc",
                        EVERY_SIZE | filters | {"min-order": 0, "ignore-gfp-highmem": "N"})


@pytest.mark.guest(driver="hermon", kernel="debug")
def test_verbs(guest):
    allow_failures(guest)
    guest.discard()
    for name in cases.find_all():
        if "shortage." in name:
            cases.run(guest, name)
    ledger.assert_kernel_leaked_nothing(guest)


@pytest.mark.guest(driver="none", kernel="debug")
def test_probe(guest):
    """Only allocations near the driver: registering makes thousands more, for sysfs."""
    binding.load_unbound(guest, "hermon")
    allow_failures(guest, **injection.callers_in(guest, "hermon"), **{"stacktrace-depth": 8})
    guest.discard()

    refusals = 0
    for nth in itertools.count(1):
        # The shell's builtins do all of this in one task.
        words = guest.run(f"echo {nth} >/proc/self/fail-nth; "
                          "echo $PCI_A >/sys/bus/pci/drivers/hermon/bind; echo $?; "
                          "read -r left </proc/self/fail-nth; echo $left").stdout.split()
        status, left = map(int, words)
        refusals += bool(status)
        binding.unbind(guest)
        ledger.assert_cards_hold_nothing(guest, "a")
        if left:
            break

    print(f"{nth - 1} allocations, of which {refusals} refuse the card")
    assert refusals and not status
    guest.unload_driver()
    ledger.assert_kernel_leaked_nothing(guest)
