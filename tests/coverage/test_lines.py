# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The arithmetic of make coverage, and its list of tests."""

import subprocess

import pytest

from lab import CHECKOUT
from tests.coverage import lines
from tests.coverage.__main__ import SELECTION, command

SOURCES = {"a.c": "one", "b.c": "two", "c.h": "no code"}
PROGRAM = """int main(int count, char **words)
{
    if (count > 1)
        return words[1][0] == '0';
    return 0;
}
"""


@pytest.mark.parametrize("file", ["hermon_a.c", "compat/a.c"])
def test_gcov_is_read(tmp_path, file):
    source = tmp_path / "hermon-coverage" / file
    source.parent.mkdir(parents=True)
    source.write_text(PROGRAM)
    subprocess.run(f"gcc --coverage -c {source} && gcc --coverage *.o && ./a.out",
                   shell=True, check=True, cwd=source.parent)
    assert list(lines.gcov_lines(tmp_path)) == [
        (file, line, count) for line, count in ((1, 1), (3, 1), (4, 0), (5, 1))]


def test_runs_add_up_until_a_file_changes(tmp_path):
    path = tmp_path / "tally"
    lines.Tally(path, SOURCES).add([("a.c", 1, 5), ("a.c", 2, 0), ("a.c", 3, 0), ("b.c", 1, 1)])
    tally = lines.Tally(path, SOURCES)
    tally.add([("a.c", 1, 0), ("a.c", 2, 1), ("a.c", 3, -1)])
    assert (tally.total(), tally.uncounted()) == ((3, 4), [])
    assert tally.table().splitlines()[1].split() == ["a.c", "2", "3", "66.7%", "3"]

    changed = lines.Tally(path, SOURCES | {"a.c": "three"})
    assert (changed.total(), changed.uncounted()) == ((1, 1), ["a.c"])


def test_gaps_span_lines_without_code():
    assert lines.gaps({30: False, 7: False, 12: False, 3: True, 20: True}) == "7-12 30"


def test_the_selection_exists():
    subprocess.run(command(["--collect-only", "-q", *SELECTION]), check=True, cwd=CHECKOUT)
