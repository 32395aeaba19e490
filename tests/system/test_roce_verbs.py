# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The verbs cases that move data, and those that cause errors, on RoCE."""

import pytest

from tests.system import cases, ethernet, roce, test_counters, test_verbs

# The seed gives these tests a boot of their own, since they leave its interfaces changed.
pytestmark = ethernet.guests(virtio_peer=False, set=("seed=2",))

SUITES = ("transfer", "error", "srq", "fastreg", "masked", "inline", "window", "xrc")
ABOUT_INFINIBAND = ("every_mtu", "datagram_source", "datagram_grh", "connected_grh", "migration")
QUICK = ("transfer.rc_send_imm", "transfer.rc_read_scatter", "transfer.ud_send_scatter")


def is_for_roce(name):
    _, suite, row = name.split(".")
    return (suite in SUITES and row not in ABOUT_INFINIBAND
            and not test_verbs.lookup(test_verbs.HERMON_ONLY, name))


@pytest.mark.parametrize("name", [
    pytest.param(name, marks=[pytest.mark.sweep] * (not name.endswith(QUICK)))
    for name in filter(is_for_roce, test_verbs.ALL)])
def test_case(guest, name):
    roce.make_like_infiniband(guest)
    cases.run(guest, name)


@pytest.mark.sweep
def test_errors_are_counted(guest):
    roce.make_like_infiniband(guest)
    test_counters.test_errors_are_counted(guest)
