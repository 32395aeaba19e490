# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""ibdm beside ibsrpdm, on fabrics of synthetic end ports."""

import re
import sys
from dataclasses import dataclass
from statistics import median

from lab import Config, Guest, LabError, build
from lab.ends import synthetic_ends

from .table import align

RATIO_TARGETS = {100: 0.25, 1000: 0.1}
ROWS = {f"ibdm.{name}": size for name, size in zip(("small", "large"), RATIO_TARGETS)}
SILENT_ONE_IN = 20
GROWTH_TARGET = 1.2
IBDM = "ibdm --srp --timeout 5000 --retries 0"  # the timing of ibsrpdm
IBSRPDM = "ibsrpdm -c"


@dataclass(frozen=True)
class Result:
    ends: int
    targets: int
    found_unaided: int  # by ibsrpdm without quiet-timeouts.so
    ibsrpdm_seconds: float
    ibdm_seconds: float
    heap_bytes: int


def timed(guest: Guest, command: str) -> tuple[float, list[str]]:
    result = guest.run(f"busybox time -f %e {command}", timeout=3600)
    return float(result.stderr.split()[-1]), sorted(result.stdout.splitlines())


def peak_heap_bytes(guest: Guest) -> int:
    report = guest.run(f"LD_PRELOAD=libmemusage.so {IBDM}").stderr
    return int(re.findall(r"heap peak: (\d+)", report)[0])


def measure_fabric(guest: Guest, ends: int, rounds: int) -> Result:
    silent = range(SILENT_ONE_IN - 1, ends, SILENT_ONE_IN)
    with synthetic_ends(guest, [f"end 0-{ends - 1} delay=1",
                                *(f"end {end} silent=1" for end in silent)]):
        # These two runs also bring both programs into the page cache.
        heap_bytes = peak_heap_bytes(guest)
        unaided = guest.run(IBSRPDM, check=False, timeout=3600).stdout.splitlines()
        theirs, expected = timed(
            guest, f"env LD_PRELOAD={build.program('quiet-timeouts.so')} {IBSRPDM}")
        ours, lines = zip(*(timed(guest, IBDM) for _ in range(rounds)))
        counts = [len(each) for each in (expected, *lines)]
        if counts[0] != ends - len(silent) or any(each != expected for each in lines):
            raise LabError(f"of {ends - len(silent)} targets, ibsrpdm and then each round of ibdm "
                           f"found {counts}, or not the same ones")
        return Result(ends, len(expected), len(unaided), theirs, median(ours), heap_bytes)


def verdict(subject: str, value: float, target: float) -> list[str]:
    return [f"{subject} <= {target}", "met" if value <= target else "MISSED"]


def render(results: list[Result]) -> str:
    rows = [["", "ibsrpdm", "ibdm", "ratio", "target", ""]]
    for each in results:
        ratio = each.ibdm_seconds / each.ibsrpdm_seconds
        rows += [[f"{each.ends:,} end ports: seconds", f"{each.ibsrpdm_seconds:.2f}",
                  f"{each.ibdm_seconds:.2f}", f"{ratio:.3f}",
                  *verdict("ratio", ratio, RATIO_TARGETS[each.ends])],
                 [f"{each.ends:,} end ports: targets found unaided", f"{each.found_unaided:,}",
                  f"{each.targets:,}", "", "", ""],
                 [f"{each.ends:,} end ports: peak heap, bytes each", "",
                  f"{each.heap_bytes / each.ends:,.0f}", "", "", ""]]
    if len(results) > 1:
        few, many = (each.heap_bytes / each.ends for each in results)
        rows.append(["bytes each, growth", "", f"{many / few:.2f}", "",
                     *verdict("ibdm", many / few, GROWTH_TARGET)])
    return "\n".join(align(rows, "<>>><<"))


def measure(rows: list[str], rounds: int) -> list[Result]:
    results = []
    with Guest(Config(cable=False)) as guest:
        guest.run("modprobe scsi_mod")  # without which ibsrpdm prints no line
        for row in rows:
            sys.stderr.write(f"bench: {row}\n")
            results.append(measure_fabric(guest, ROWS[row], rounds))
    return results
