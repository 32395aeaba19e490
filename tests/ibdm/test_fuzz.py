# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Random input and failing allocations, under ASan and UBSan.  FUZZ_SEED picks other input."""

import os
import subprocess

import pytest

from lab import build
from tests.ibdm import agent
from tests.ibdm.agent import BY_GID, BY_LID
from tests.ibdm.simulation import call

SEED = int(os.environ.get("FUZZ_SEED", "1"), 0)
FABRIC = (f"local 0 second_pkey=0x8005; local 1; end 0-5 slots=3 services=5 diag=1 slot_diags=1;"
          f"end 1 node=0 partition=5; end 2 redirect={BY_GID} to=4; end 3 redirect={BY_LID} to=4;"
          "end 4 dm=0 qp=9; end 5 busy=2")
LIFE = ["scan", "tree", f"reprobe {agent.controller_guid(0, 2)}", "watch", "dispatch 500",
        "end 1 up=0", "notice 65 1", "dispatch 500", "end 1 up=1", "notice 64 1", "notice 144 0",
        "dispatch 102", "local 1 present=0", "dispatch 20000", "local 1", "show"]
RECOVERY = ["world damage=0 failing_allocation=0", "scan", "show", "again"]


def scaled(quick, long):
    return pytest.mark.parametrize("size", [quick, pytest.param(long, marks=pytest.mark.sweep)])


def reports(run):
    return [line for line in run.lines if "units" in line]


@scaled(20_000, 2_000_000)
def test_parsers(size):
    result = subprocess.run([build.program("ibdm-fuzz"), str(SEED), str(size)],
                            capture_output=True, text=True, timeout=1800)
    assert result.returncode == 0, result.stderr
    messages, identifiers = map(int, result.stdout.split())
    assert messages > size / 2 and identifiers > size / 100


@scaled(30, 1500)
def test_damaged_answers_leave_nothing_that_a_clean_scan_does_not_mend(size):
    clean = reports(call(FABRIC, "scan", "show"))
    steps = [step for turn in range(size) for step in (
        f"world seed={SEED * size + turn} damage={(20, 100, 400)[turn % 3]}", *LIFE, *RECOVERY)]
    run = call(FABRIC, *steps)
    assert reports(run)[1::2] == clean * size
    assert sum(report != reports(run)[0] for report in reports(run)[::2]) > size / 2
    assert run.stderr.replace("\n", "").isprintable()


def test_each_allocation_may_fail():
    script = f"local 0; local 1; end 0-1 node=0 slots=2; end 2 redirect={BY_GID} to=0"
    clean, count = reports(call(script, "scan", "show")), call(script, *LIFE).allocations
    run = call(script, *(step for number in range(1, count + 1)
                         for step in (f"world failing_allocation={number}", *LIFE, *RECOVERY)))
    assert count > 50 and run.stdout.count('"result":"no-memory"') == count
    assert reports(run)[1::2] == clean * count
