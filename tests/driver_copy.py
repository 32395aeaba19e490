# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Changed copies of the driver, which the lab builds in its place."""

import os

from lab import CHECKOUT
from lab.build import BUILD

SOURCES = ("hermon_*.c", "include/**/*.h", "compat/**/*.*")


def read(*patterns):
    return {str(path.relative_to(CHECKOUT)): path.read_text()
            for pattern in patterns for path in sorted(CHECKOUT.glob(pattern))
            if not path.name.endswith(".mod.c")}


def make(name, changed):
    """Gives the environment in which guests load the driver with these files' texts changed.

    A file that is already right keeps its time, so only what differs is compiled again.
    """
    for file, text in (read("Kbuild", "tests/kunit/*.[ch]", *SOURCES) | changed).items():
        path = BUILD / "copies" / name / file
        if not path.exists() or path.read_text() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
    outside = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    return outside | {"LAB_COPY": name}
