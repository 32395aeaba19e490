# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The bugs of mutants.toml, and running tests on a driver that has one."""

import os
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from lab import CHECKOUT
from lab.build import BUILD
from tests import driver_copy

RESULTS = BUILD / "mutation"


@dataclass(frozen=True)
class Mutant:
    name: str
    kind: str
    file: str
    old: str
    new: str
    test: str
    sign: str = ""
    times_out: bool = False
    survives: str = ""

    def apply(self):
        text = (CHECKOUT / self.file).read_text()
        if (count := text.count(self.old)) != 1:
            raise ValueError(f"{self.name}: {self.file} has {self.old!r} {count} times, not once")
        return {self.file: text.replace(self.old, self.new)}


def load():
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    return [Mutant(name, **fields) for name, fields in tables.items()]


def run_pytest(environment, tests, *options):
    return subprocess.run(["pytest", "-q", "-ocache_dir=build/mutation/cache", *options,
                           *(f"tests/{test}" for test in dict.fromkeys(tests))],
                          cwd=CHECKOUT, env=environment, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def first_failure(label, changed, tests):
    """The output of the first test that fails with these files changed, or "" if all pass."""
    RESULTS.mkdir(parents=True, exist_ok=True)
    report = RESULTS / f"{label}.xml"
    report.unlink(missing_ok=True)
    copy = f"mutant{os.environ.get('PYTEST_XDIST_WORKER', '')}"
    run = run_pytest(driver_copy.make(copy, changed), tests, "-x", f"--junitxml={report}")
    report.with_suffix(".log").write_text(run.stdout)

    if run.returncode not in (0, 1) or "LabError: building " in run.stdout:
        raise RuntimeError(f"{label} could not be tried:\n{run.stdout}")
    if ElementTree.parse(report).find(".//skipped") is not None:
        raise RuntimeError(f"a test of {label} was skipped:\n{run.stdout}")
    return run.stdout if run.returncode else ""
