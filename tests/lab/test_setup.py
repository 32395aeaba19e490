# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The cache, tried with a recipe that takes no time."""

import os
import shutil
import signal
import subprocess

import pytest

from lab import CHECKOUT


class Bench:
    def __init__(self, directory):
        self.directory = directory
        self.runs = directory / "runs"
        self.runs.touch()
        (directory / "lab/recipes").mkdir(parents=True)
        for name in ("setup", "common.sh"):
            shutil.copy(CHECKOUT / "lab" / name, directory / "lab")

    def recipe(self, text):
        (self.directory / "lab/recipes/part.sh").write_text(f"echo >>{self.runs}\n{text}\n")

    def start(self, part="part"):
        return subprocess.Popen(
            [self.directory / "lab/setup", "--path", part], text=True, start_new_session=True,
            env=os.environ | {"HERMON_CACHE": str(self.directory / "cache")},
            stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def provide(self):
        setup = self.start()
        path, errors = setup.communicate(timeout=60)
        assert setup.returncode == 0, errors
        return path

    def count(self):
        return len(self.runs.read_text())


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def test_a_part_is_rebuilt_only_when_its_recipe_changes(bench):
    bench.recipe("true")
    first = bench.provide()
    bench.recipe("# a new comment\n\ntrue")
    assert (bench.provide(), bench.count()) == (first, 1)
    bench.recipe("true again")
    assert bench.provide() != first
    assert bench.count() == 2


def test_a_failed_part_shows_its_log_and_is_tried_again(bench):
    bench.recipe("echo the cause; false; echo carried on")
    for _ in range(2):
        setup = bench.start()
        path, errors = setup.communicate(timeout=60)
        assert (setup.returncode, path) == (125, "")
        assert "the cause" in errors and "carried on" not in errors
    assert bench.count() == 2


@pytest.mark.parametrize("interruption", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_part_is_not_taken_for_built(bench, interruption):
    bench.recipe("[ -e once ] || { touch once; echo '== half way'; sleep 1000; }")
    with bench.start() as setup:
        assert setup.stderr.readline() == "lab: part: half way\n"
        os.killpg(setup.pid, interruption)
    bench.provide()
    assert bench.count() == 2


def test_overlapping_runs_build_once(bench):
    bench.recipe(f"echo '== building'; until [ -e {bench.directory}/go ]; do sleep 0.1; done")
    with bench.start() as first:
        assert "building" in first.stderr.readline()
        with bench.start() as second:
            waiting = second.stderr.readline()
            (bench.directory / "go").touch()
            assert "waiting" in waiting
            assert first.communicate(timeout=60)[0] == second.communicate(timeout=60)[0] != ""
    assert bench.count() == 1


def test_an_unknown_part_is_named(bench):
    assert "no part is called 'nonesuch'" in bench.start("nonesuch").communicate(timeout=60)[1]
