# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The card talks nonsense, and the kernel comes to no harm.  mlx4 believes it."""

import random

import pytest

from tests.system import binding, ledger, network, recovery
from tests.system.network import ADDRESS_B
from tests.system.recovery import check_traffic

pytestmark = pytest.mark.guest(driver="hermon", kernel=["stock", "debug"])

# The bytes of each answer that the driver reads
ANSWERS = {"QUERY_FW": 0x60, "QUERY_DEV_CAP": 0xa8, "QUERY_PORT": 8, "QUERY_FUNC": 8,
           "QUERY_ADAPTER": 0x14, "SET_ICM_SIZE": 8}


def test_wild_events(guest):
    recovery.hasten_sweeps(guest)
    for seed, eq in enumerate(("async", "completion"), 1):
        wanted = guest.counters("a")["noise_events"] + 2000
        guest.fault("a", "eq-noise", eq, 2000, seed)
        guest.agent.wait(lambda: guest.counters("a")["noise_events"] >= wanted, 120)
    guest.wait_until("[ $(cat /sys/class/infiniband/$HCA_A/hw_counters/unhandled_events) -gt 0 ]")
    guest.wait_active()
    check_traffic(guest)


def test_wild_completions(guest):
    """Every kernel CQ gets them: those of QP0 and QP1, and IPoIB's with its SRQ."""
    recovery.hasten_sweeps(guest)
    with network.ipoib(guest, "connected"):
        flood = guest.spawn(f"exec ping -q -i 0.1 {ADDRESS_B}")
        for fault in ("cqe-spoil all qpn", "cqe-spoil all index", "cqe-extra all qpn"):
            with recovery.expected(guest, "a completion names no outstanding request"):
                guest.fault("a", *fault.split())
            network.await_reply(guest, ADDRESS_B)
        flood.kill()


@pytest.mark.sweep
@pytest.mark.kmemleak
@pytest.mark.guest(driver="none", kernel="debug")
def test_wild_capabilities(guest):
    """A driver that believes a card's lies breaks its rules, which is not the point here."""
    guest.expect(*(f"{kind}{number}" for kind in "CD" for number in range(1, 58)))
    binding.load_unbound(guest, "hermon", "command_timeout_ms=3000")
    chance, bound = random.Random(1), []
    for _ in range(40):
        [command] = chance.choices(list(ANSWERS), ANSWERS.values())
        for _ in range(3):
            guest.fault("a", "command-patch", command, chance.randrange(ANSWERS[command]),
                        chance.choice(("00", "ff", f"{chance.randrange(256):02x}")))
        bound.append(binding.try_bind(guest))
        binding.unbind(guest)
        guest.fault("a", "command-clear")
    assert set(bound) == {True, False}

    assert binding.try_bind(guest)
    guest.unload_driver()
    ledger.assert_cards_hold_nothing(guest)
    ledger.assert_kernel_leaked_nothing(guest)
