# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The benchmark's verdicts, on made-up figures."""

import pytest

from bench.table import Figure, render


def lines(mlx4, hermon, **target):
    table = render([Figure("row", mlx4, **target)], [Figure("row", hermon, **target)]).splitlines()
    return table[1], table[-1]


@pytest.mark.parametrize("hermon, target, met", [
    (500, {"ratio_target": 0.5}, True),
    (501, {"ratio_target": 0.5}, False),
    (1.2, {"own_target": 1.2}, True),
    (1.21, {"own_target": 1.2}, False),
])
def test_a_target_is_met_up_to_its_value_and_missed_past_it(hermon, target, met):
    row, summary = lines([1000], [hermon], **target)
    assert row.endswith("met" if met else "MISSED")
    assert summary.startswith("1 targets met, 0 missed" if met else "0 targets met, 1 missed")


def test_the_median_is_shown_and_a_count_that_does_not_repeat_is_marked():
    row, summary = lines([100, 100, 101], [90, 50, 52])
    assert row.split()[1:4] == ["100", "52", "0.52"]
    assert "hermon VARIES from 50 to 90" in row and "mlx4 VARIES" not in row
    assert summary.endswith("1 figures did not repeat")
