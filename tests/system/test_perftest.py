# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""perftest and the pingpong programs. These show that traffic flows; test_verbs checks bytes."""

import re

import pytest

from tests.system.programs import exchange

pytestmark = pytest.mark.guest(kernel=["stock", "debug"])

MIB = 1 << 20
PROGRAMS = [f"ib_{verb}_{measure}" for measure in ("bw", "lat")
            for verb in ("write", "read", "send")]
# On a busy host perftest can fail to time the CPU, and its figures are then "inf".
RESULT_ROW = re.compile(r"^ *(\d+) +(\d+) +\S", re.MULTILINE)


def perftest(guest, command, iterations):
    """Returns the size and the number of messages in each row of results."""
    if re.search("_lat .*--events", command):
        # These poll once for each event, though arming can bring one early.  With a card as slow
        # as the model they then run ahead of it, and would overrun a CQ of one entry.
        command += f" --tx-depth {iterations} --cq-mod 1"
    # A busy host can stall the emulated card for longer than the default ACK timeout.
    output = exchange(guest, f"{command} --iters {iterations} --CPU-freq --qp-timeout 18")
    return [(int(size), int(count)) for size, count in RESULT_ROW.findall(output)]


@pytest.mark.parametrize("size", [2, 8 * MIB])
@pytest.mark.parametrize("program", PROGRAMS)
def test_smallest_and_largest(guest, program, size):
    assert perftest(guest, f"{program} --size {size}", 5) == [(size, 5)]


@pytest.mark.sweep
@pytest.mark.parametrize("command", PROGRAMS + ["ib_send_bw --use-srq", "ib_send_bw --events"])
def test_every_size(guest, command):
    assert perftest(guest, f"{command} --all", 5) == [(1 << n, 5) for n in range(1, 24)]


@pytest.mark.sweep
def test_every_size_of_latency_by_event(guest):
    """With --all, an early event left from one size makes perftest read a completion it lacks."""
    for size in (1 << n for n in range(1, 24)):
        assert perftest(guest, f"ib_send_lat --events --size {size}", 5) == [(size, 5)]


@pytest.mark.parametrize("command, size, qps", [
    ("ib_send_bw --use-srq --qp 4", 4096, 4),
    ("ib_send_lat --use-srq", 64, 1),
    ("ib_send_bw --events", 4096, 1),
    ("ib_read_lat --events", 64, 1),
    ("ib_write_bw --qp 8 --post_list 4", 1000, 8),
    ("ib_write_bw --inline_size 220", 220, 1),
    ("ib_send_lat --inline_size 236", 236, 1),
    ("ib_send_bw --connection UD", 2048, 1),
    ("ib_send_lat --connection UD", 2, 1),
    ("ib_write_bw --connection UC", 4096, 1),
    ("ib_send_bw --connection XRC", 4096, 1),
    ("ib_atomic_bw", 8, 1),
])
@pytest.mark.mlx4_is_a_sweep
def test_options(guest, command, size, qps):
    sized = command if "atomic" in command else f"{command} --size {size}"
    assert perftest(guest, sized, 40) == [(size, 40 * qps)]


@pytest.mark.parametrize("command", [
    "ibv_rc_pingpong --chk", "ibv_ud_pingpong --chk --events", "ibv_srq_pingpong --chk",
    "ibv_uc_pingpong --chk --events",
])
def test_pingpong(guest, command):
    output = exchange(guest, f"{command} --iters 50")
    assert "50 iters in" in output
    assert "invalid data" not in output
