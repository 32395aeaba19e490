# SPDX-License-Identifier: GPL-2.0-or-later
"""The fuzzer of fuzz.h, started from the C tests.  A failure names the command that repeats it."""

import os

import pytest

from tests.model.test_model import NAMES, model_test

# These have no card with a driver, are random themselves, or are large.
UNFIT = ("packet.", "switch.", "nonsense.", "queue_noise.", "budget.")
STARTS = [name for name in NAMES if not name.startswith(UNFIT)]
SUITES = sorted({name.split(".")[0] for name in STARTS})
SEED = int(os.environ.get("FUZZ_SEED", "1"), 0)


def fuzz(names, copies):
    for name in names:
        seed = SEED * 1000 + STARTS.index(name)
        result = model_test(name, str(seed), str(copies))
        assert result.returncode == 0, f"model-test {name} {seed} {copies}\n{result.stdout}"


def test_quick():
    fuzz(STARTS[::8], copies=2)


@pytest.mark.sweep
@pytest.mark.parametrize("suite", SUITES)
def test_long(suite):
    fuzz([name for name in STARTS if name.startswith(f"{suite}.")], copies=8)
