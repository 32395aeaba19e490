# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The verdicts of ibdm's benchmark, on made-up figures."""

import pytest

from bench.discovery import Result, render


@pytest.mark.parametrize("excess, verdict", [(0, "met"), (1, "MISSED")])
def test_each_target_is_met_up_to_its_value_and_missed_past_it(excess, verdict):
    table = render([Result(100, 95, 19, 40, 10 + excess, 100_000),
                    Result(1000, 950, 19, 400, 40 + excess, 1_200_000 + excess)])
    assert [line.split()[-1] for line in table.splitlines() if "<=" in line] == [verdict] * 3
