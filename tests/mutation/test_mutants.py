# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The tests notice plausible bugs in the driver."""

import pytest

from tests.mutation import mutants

ALL = mutants.load()
CAUGHT = [mutant for mutant in ALL if not mutant.survives]


def test_each_applies_once():
    for mutant in ALL:
        mutant.apply()


def test_each_names_a_test_that_exists():
    run = mutants.run_pytest(None, [mutant.test for mutant in ALL], "--collect-only")
    assert run.returncode == 0, run.stdout


def test_nine_in_ten_must_be_caught():
    assert len(ALL) >= 30 and len(CAUGHT) >= 0.9 * len(ALL)
    assert [mutant.name for mutant in CAUGHT if not mutant.sign] == []


@pytest.mark.sweep
def test_the_driver_itself_passes():
    assert not (failure := mutants.first_failure("none", {}, [m.test for m in ALL])), failure


@pytest.mark.sweep
@pytest.mark.parametrize("mutant", ALL, ids=lambda mutant: mutant.name)
def test_mutant(mutant):
    failure = mutants.first_failure(mutant.name, mutant.apply(), [mutant.test])
    if mutant.survives:
        assert not failure, f"it is listed as a survivor, but:\n{failure}"
        pytest.xfail(mutant.survives)

    assert failure, "it survived"
    assert mutant.sign in failure, f"the test failed, but not as this bug makes it:\n{failure}"
    if mutant.times_out:
        # A busy host could have done the same.
        failure = mutants.first_failure(f"{mutant.name}-undone", {}, [mutant.test])
        assert not failure, f"the test fails without the bug too:\n{failure}"
