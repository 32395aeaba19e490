# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""make test and its parts: runs the named stages, and closes with one count of them all."""

import argparse
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from xml.etree import ElementTree

from lab import CHECKOUT, Config, Guest, LabError, build, ktap
from lab.build import BUILD
from lab.ktap import Case


def announce(cases: Iterable[Case]) -> Iterator[Case]:
    for case in cases:
        print(f"{case.outcome:8}{case.name}")
        if case.outcome == "failed" and case.log:
            print(case.log)
        yield case


def run_linters() -> Iterator[Case]:
    make = CHECKOUT / "lab/make"
    build.make("build/linters")
    for name in (BUILD / "linters").read_text().split():
        failed = subprocess.run([make, "--keep-going", "--output-sync", f"lint-{name}"]).returncode
        yield Case(f"lint.{name}", "failed" if failed else "passed")


def run_kunit() -> Iterator[Case]:
    build.module("kunit", "debug")
    with Guest(Config(driver="none", kernel="debug")) as guest:
        guest.restore()
        try:
            guest.insmod("kunit")
            guest.run(["rmmod", "hermon"])
        finally:
            cases = ktap.parse(guest.dmesg())
            yield from cases
        if leaks := guest.kmemleak():
            raise LabError(f"the suites leak memory:\n{leaks}")


def run_pytest(marks: str) -> Iterator[Case]:
    # Before the workers start, so that a long build shows its progress.
    for kernel in ("stock", "debug"):
        build.make("boot", kernel)
    report = BUILD / "junit.xml"
    report.unlink(missing_ok=True)
    workers = min(len(os.sched_getaffinity(0)), 8)
    status = subprocess.run(["pytest", "-m", marks, f"--numprocesses={workers}", "--dist=worksteal",
                             "--durations=10", f"--junitxml={report}"], cwd=CHECKOUT).returncode
    failures = 0
    for test in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        tags = {child.tag for child in test}
        failed = bool(tags & {"failure", "error"})
        failures += failed
        yield Case(f"{test.get('classname')}.{test.get('name')}",
                   "failed" if failed else "skipped" if "skipped" in tags else "passed")
    if status and not failures:
        raise LabError(f"pytest ended with status {status}")


STAGES: dict[str, Callable[[], Iterator[Case]]] = {
    "lint": lambda: announce(run_linters()),
    "kunit": lambda: announce(run_kunit()),
    "system": partial(run_pytest, "not sweep"),
    "sweep": partial(run_pytest, "sweep"),
}


def run_stage(stage: str) -> Iterator[Case]:
    print(f"== {stage}")
    started = time.monotonic()
    try:
        yield from STAGES[stage]()
    except LabError as error:
        yield from announce([Case(stage, "failed", error.describe())])
    print(f"== {stage} took {time.monotonic() - started:.0f} s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="+", choices=STAGES)
    cases = [case for stage in parser.parse_args().stages for case in run_stage(stage)]
    for case in cases:
        if case.outcome == "failed":
            print(f"FAILED {case.name}")
    counts = Counter(case.outcome for case in cases)
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed']} failed{skipped}")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
