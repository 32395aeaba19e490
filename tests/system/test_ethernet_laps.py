# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""An interface's send ring goes round, so that old WQEs lie where the card reads ahead."""

import re

from tests.system import ethernet
from tests.system.network import ADDRESS_B
from tests.system.test_ethernet_settings import current, ethtool

RING = 256


@ethernet.guests()
def test_frames_of_each_size_lap_the_ring(guest):
    """They are copied into two chunks, copied into one, and mapped.  One CPU keeps to one ring."""
    before = current(guest, "--show-ring", "TX")
    with ethernet.apart(guest):
        ethtool(guest, "--set-ring", f"tx {RING}")
        ethernet.await_reply(guest)
        for payload in 56, 0, 1000:
            report = guest.run(f"taskset 1 ping -qf -c {RING} -w 120 -s {payload} {ADDRESS_B}")
            assert int(re.search(r"(\d+) received", report.stdout)[1]) >= RING
        ethtool(guest, "--set-ring", f"tx {before}")
