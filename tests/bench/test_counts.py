# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The data paths cost no more than docs/performance.md says.  These are counts, not times."""

import re

import pytest

from bench import chart, datapath, provider
from bench.provider import Cost, Row
from lab import CHECKOUT

SLACK = 1.05
native = pytest.mark.guest(driver="hermon", provider="native")


def recorded(row):
    text = (CHECKOUT / "docs/performance.md").read_text()
    line = re.search(rf"^instructions +stock.*?^{re.escape(provider.ROWS[row])}  +([^\n]*)", text,
                     re.MULTILINE | re.DOTALL)[1]
    _, instructions, _, _, _, serialising, registers = line.replace(",", "").split()[:7]
    return Cost(int(instructions), int(serialising.split("/")[1]), int(registers.split("/")[1]))


@native
@pytest.mark.parametrize("row", provider.ROWS)
def test_no_count_has_grown(guest, row):
    now, then = provider.count(guest, row), recorded(row)
    assert now.instructions <= SLACK * then.instructions
    assert (now.serialising, now.registers) == (then.serialising, then.registers)


@native
def test_the_meter_counts_a_known_sequence(guest):
    assert provider.count(guest, "meter.known") == Cost(10, 5, 0)


@pytest.mark.guest(driver="hermon", count=True, append=datapath.GUEST.append)
def test_no_kernel_count_has_grown(guest):
    text = (CHECKOUT / "docs/performance.md").read_text()
    guest.insmod("bench")
    guest.stop_opensm()
    guest.run("sleep 60")
    guest.discard()
    for operation in datapath.OPERATIONS:
        [now] = datapath.measure(guest, operation, 3)
        _, instructions, _, _, stalls = re.search(
            rf"^{re.escape(now.title)} +(.*)", text, re.MULTILINE)[1].replace(",", "").split()[:5]
        assert now.value <= SLACK * int(instructions), operation
        assert now.stalls == tuple(map(float, stalls.split("/"))), operation


def made_up(*native):
    return Row("user.post.write", Cost(100, 2, 1), Cost(10, 0, 1), Cost(*native), Cost(40, 0, 1))


@pytest.mark.parametrize("cost, row_met, mean_met", [
    ((70, 2, 1), True, True), ((71, 2, 1), True, False), ((101, 2, 1), False, False),
    ((50, 3, 1), False, True), ((50, 2, 2), False, True),
])
def test_verdicts(cost, row_met, mean_met):
    lines = provider.render([made_up(*cost)]).splitlines()
    assert (lines[1].endswith("met"), lines[-1].endswith("met")) == (row_met, mean_met)


def test_the_charts_bars_are_to_scale():
    widths = re.findall(rf'<rect x="{chart.LABELS}" y="\d+" width="(\d+)"',
                        chart.draw([made_up(50, 0, 0)]))
    assert widths[1:] == [str(chart.FULL * percent // 100) for percent in (100, 50, 40, 10)]
