# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A process with no privileges harms neither the kernel nor another user of the card.

test_verbs.py has more: the abi cases, and those that expose a window or a fast-registered region.
"""

from collections import Counter

import pytest

from tests.system import cases, ledger, recovery

pytestmark = pytest.mark.guest(kernel=["stock", "debug"])

# The model blames a misused ring, record or doorbell even in user space.
MISUSE = ("C1", "C48", "D1", "D2", "D3", "D4", "D5", "D11", "D12", "D13", "D14", "D16", "D18",
          "D19", "D27")


def run_and_count(guest, name):
    """What the case adds to card a's counters."""
    before = Counter(guest.counters("a"))
    cases.run(guest, name)
    return Counter(guest.counters("a")) - before


@pytest.mark.parametrize("owner", cases.DIRECTORIES)
def test_keys_of_another(guest, owner):
    cases.run(guest, f"{owner}.isolation.keys")


@pytest.mark.parametrize("owner", cases.DIRECTORIES)
def test_doorbells_of_another(guest, owner):
    """Each must reach the card on a page that is not the queue's: one QP's, and every CQ's."""
    guest.expect("D11", "D12", "D27")
    cqs = guest.counters("a")["live_cqs"] + 2
    added = run_and_count(guest, f"{owner}.isolation.doorbells")
    assert [added[f"violation.{rule}"] for rule in ("D11", "D12", "D27")] == [1, 1, cqs]


@pytest.mark.guest(driver="hermon")
@pytest.mark.kmemleak
def test_junk_in_own_queues(guest):
    guest.expect(*MISUSE)
    added = run_and_count(guest, "user.junk.in_own_queues")
    for sign_of_work in "send_wqes", "receive_wqes", "cq_events", "command.MODIFY_CQ":
        assert added[sign_of_work], sign_of_work
    assert not added["resets"]
    cases.run(guest, "user.transfer.rc_write")
    ledger.assert_kernel_leaked_nothing(guest)


@pytest.mark.guest(driver="hermon")
@pytest.mark.kmemleak
@pytest.mark.sweep
def test_junk_through_a_recovery(guest):
    guest.expect(*MISUSE)
    with recovery.expected(guest, "firmware refused 2RST_QP"):
        guest.fault("a", "command-fail", "2RST_QP", 1, 10)
        guest.run(cases.command(guest, "user.junk.through_a_recovery"))
    recovery.check_traffic(guest)
    ledger.assert_kernel_leaked_nothing(guest)
