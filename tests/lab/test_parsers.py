# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The lab's readings of the kernel's log: reports, and KUnit's results."""

import pytest

from lab import ktap
from lab.logs import Logs

RUN = """\
KTAP version 1
1..2
    KTAP version 1
    # Subtest: pool
    # module: hermon
    1..3
    ok 1 wraps
    # exhausts: EXPECTATION FAILED at pool_test.c:10
    not ok 2 exhausts
        KTAP version 1
        # Subtest: sizes
        ok 1 one page
        ok 2 huge # SKIP no room
    # sizes: pass:1 fail:0 skip:1 total:2
    ok 3 sizes
# pool: pass:2 fail:1 skip:0 total:3
not ok 1 pool
    KTAP version 1
    # Subtest: ring
    1..1
    ok 1 drains
ok 2 ring
""".splitlines()


def outcomes(lines):
    return {case.name: case.outcome
            for case in ktap.parse("".join(f"[   12.345678] {line}\n" for line in lines))}


def test_each_innermost_case_counts_once():
    assert outcomes(RUN) == {
        "pool.wraps": "passed", "pool.exhausts": "failed", "pool.sizes.one page": "passed",
        "pool.sizes.huge": "skipped", "ring.drains": "passed"}


def test_a_failure_keeps_its_explanation():
    [failed] = [case for case in ktap.parse("\n".join(RUN)) if case.outcome == "failed"]
    assert "pool_test.c:10" in failed.log


@pytest.mark.parametrize("length", range(len(RUN)))
def test_a_run_cut_short_anywhere_fails(length):
    passing = [line.replace("not ok", "ok") for line in RUN]
    assert "failed" not in outcomes(passing).values()
    assert "failed" in outcomes(passing[:length]).values()


def test_a_suite_that_fails_to_start_fails():
    lines = ["1..1", "    # failed to initialize (-12)", "not ok 1 pool"]
    assert outcomes(lines) == {"kunit.pool": "failed"}


@pytest.mark.parametrize("line, fails", [
    ("WARNING: CPU: 1 PID: 9 at lib/refcount.c:28 refcount_warn_saturate+0xba/0x110", True),
    ("WARNING: possible circular locking dependency detected", True),
    ("BUG: KASAN: slab-use-after-free in poll+0x10/0x20 [hermon]", True),
    ("BUG: sleeping function called from invalid context at mm/slub.c:1", True),
    ("BUG kmalloc-64 (Tainted: G  O): Objects remaining", True),
    ("kernel BUG at lib/genalloc.c:254!", True),
    ("Oops: general protection fault, probably for non-canonical address", True),
    ("UBSAN: shift-out-of-bounds in hermon_eq.c:1:1", True),
    ("watchdog: BUG: soft lockup - CPU#0 stuck for 22s!", True),
    ("INFO: task rmmod:90 blocked for more than 120 seconds.", True),
    ("rcu: INFO: rcu_preempt self-detected stall on CPU", True),
    ("irq 21: nobody cared (try booting with the \"irqpoll\" option)", True),
    ("DMAR: [DMA Write NO_PASID] Request device [01:00.0] fault addr 0x1000", True),
    ("DMAR: IOMMU enabled", False),
    ("hermon 0000:01:00.0: firmware is too old", False),
    ("RETBleed: WARNING: Spectre v2 mitigation leaves CPU vulnerable", False),
])
def test_kernel_lines_that_fail_a_run(tmp_path, line, fails):
    logs = Logs(tmp_path, "node0", ())
    logs.kernel.path.write_text(f"[    1.000000] {line}\r\n")
    assert bool(logs.problems()) == fails


def test_a_line_counts_once_it_is_whole_and_only_its_own_rule_excuses_it(tmp_path):
    logs = Logs(tmp_path, "node0", ("c1",))
    with logs.model.path.open("w", buffering=1) as log:
        print("connectx: violation C1: excused\nconnectx: violation C1", end="", file=log)
        assert logs.problems() == []
        logs.forget()
        print("2: not excused", file=log)
    assert logs.problems() == ["the model reports: connectx: violation C12: not excused"]
