# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""make coverage: the driver's lines that the tests run, by gcov.

With no arguments it starts afresh, and runs KUnit and selection.txt.  Otherwise it adds
the lines of "kunit", or of the tests that its arguments would select for pytest.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from lab import CHECKOUT
from lab.build import BUILD
from tests import driver_copy
from tests.coverage import lines

LEAST = 0.9
TALLY = BUILD / "coverage.json"
# gcov derives most counts from others, so an update lost between CPUs could invent a line.
INSTRUMENT = "GCOV_PROFILE := y\nccflags-y += -fprofile-update=atomic\n"
SELECTION = ["--selection=tests/coverage/selection.txt", "tests/system"]


def command(arguments):
    if arguments == ["kunit"]:
        return ["python3", "-um", "lab.suite", "kunit"]
    return ["python3", "-m", "pytest", "-ptests.coverage.plugin", "--dist=worksteal",
            f"--numprocesses={min(len(os.sched_getaffinity(0)), 8)}", *arguments]


def count(tally, environment, arguments):
    """Says whether the tests passed."""
    with tempfile.TemporaryDirectory(prefix="gcov-", dir=BUILD) as store:
        run = subprocess.run(command(arguments), env=environment | {"LAB_GCOV": store},
                             cwd=CHECKOUT)
        for directory in Path(store).iterdir():
            tally.add(lines.gcov_lines(directory))
    return run.returncode == 0


def main(arguments):
    if not arguments:
        TALLY.unlink(missing_ok=True)
    tally = lines.Tally(TALLY, driver_copy.read(*driver_copy.SOURCES))
    environment = driver_copy.make(
        "coverage", {"Kbuild": (CHECKOUT / "Kbuild").read_text() + INSTRUMENT})
    passed = [count(tally, environment, run)
              for run in ([arguments] if arguments else [["kunit"], SELECTION])]

    if uncounted := tally.uncounted():
        return f"coverage: no guest has left counts for {', '.join(uncounted)}"
    print(tally.table())
    run, total = tally.total()
    if not all(passed):
        return "coverage: the tests did not all pass"
    return f"coverage: under {LEAST:.0%} of the lines have run" if run < LEAST * total else None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
