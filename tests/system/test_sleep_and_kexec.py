# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The host sleeps, or starts another kernel, while the cards are at work.

tests/lab/test_power.py does the same under mlx4.
"""

import pytest

from tests.system import ledger, network, programs, recovery
from tests.system.network import ADDRESS_B
from tests.system.recovery import check_traffic

pytestmark = [pytest.mark.sweep,
              pytest.mark.guest(driver="hermon", can_suspend=True, append=("crashkernel=512M",))]


@pytest.mark.parametrize("state", ["deep", "s2idle"])
def test_suspend(guest, state):
    recovery.hasten_sweeps(guest)
    with network.ipoib(guest, "connected"):
        flood = guest.spawn(f"exec ping -q -i 0.05 -s 3000 {ADDRESS_B}")
        with recovery.expected(guest, "halting the card for system sleep"):
            guest.suspend(state)
        network.await_reply(guest, ADDRESS_B)
        network.check_ping(guest, 20000)
        flood.kill()
    check_traffic(guest)


def test_kexec_between_the_drivers(guest):
    guest.discard()
    for driver in ("hermon", "mlx4", "hermon"):
        programs.start_endless(guest, "ib_write_bw --run_infinitely --size 4096")
        guest.kexec("none")
        ledger.assert_nothing_lent(guest)
        guest.load_driver(driver)
        check_traffic(guest)


def test_crash_kernel(guest):
    programs.start_endless(guest, "ib_write_bw --run_infinitely --size 4096")
    guest.kexec("none", crash=True)
    assert guest.counters("a")["fw_area_bytes"]
    guest.load_driver("hermon")
    check_traffic(guest)
