# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Moves pytest's guests to the debug kernel, which has gcov, and leaves out mlx4's."""

import re
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--selection", type=Path, help="a file of patterns, as selection.txt is")


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc):
    metafunc.definition.add_marker(pytest.mark.guest(kernel="debug"), append=False)


def may_load_hermon(item):
    return "guest" in item.fixturenames and "mlx4" not in (item.callspec.params["guest"].driver,
                                                           item.callspec.params.get("driver"))


def select(items, selection):
    patterns = [line for line in selection.read_text().splitlines() if line and line[0] != "#"]
    for pattern in patterns:
        if not any(re.search(pattern, item.nodeid) for item in items):
            raise pytest.UsageError(f"{selection}: no test matches {pattern}")
    return [item for item in items if any(re.search(p, item.nodeid) for p in patterns)]


def pytest_collection_modifyitems(config, items):
    items[:] = filter(may_load_hermon, items)
    if selection := config.getoption("selection"):
        items[:] = select(items, selection)
