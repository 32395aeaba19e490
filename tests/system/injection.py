# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The debug kernel's fault injection."""

import re
from contextlib import contextmanager

DIRECTORY = "/sys/kernel/debug"
PAGE = 4096
ANY_CALLERS = {"stacktrace-depth": 32, "require-start": 0, "require-end": (1 << 64) - 1,
               "reject-start": 0, "reject-end": 0}
NO_CALLERS = {"stacktrace-depth": 1, "require-start": 1, "require-end": 2}
PLENTY = 1 << 30


def text_range(guest, pattern):
    """The addresses of the functions whose lines in kallsyms match."""
    # A module's symbols are not listed in the order of their addresses.
    lines = guest.run(f"sort /proc/kallsyms | grep -E -A1 ' [tT] {pattern}'").stdout.splitlines()
    ours = [int(line.split()[0], 16) for line in lines if re.search(f" [tT] {pattern}", line)]
    return min(ours), max(ours), int(lines[-1].split()[0], 16)


def of_module(module):
    return rf".*\[{module}\]$"


def callers_in(guest, module):
    """Settings under which only requests with the module among their callers fail."""
    first, last, _ = text_range(guest, of_module(module))
    return {"require-start": first, "require-end": last + PAGE}


def callers_outside(guest, pattern):
    """Settings that spare the requests with a matching function among their callers."""
    first, last, following = text_range(guest, pattern)
    return {"reject-start": first, "reject-end": following if first == last else last + PAGE}


def configure(guest, facility, settings):
    guest.run(f"cd {DIRECTORY}/{facility} && " +
              " && ".join(f"echo {value} >{name}" for name, value in settings.items()))


@contextmanager
def counted(guest, facilities):
    """Gives a dictionary, which afterwards says how many failures each facility has caused."""
    failures = {}
    for facility in facilities:
        configure(guest, facility, {"times": PLENTY})
    yield failures
    for facility in facilities:
        failures[facility] = PLENTY - int(guest.run(f"cat {DIRECTORY}/{facility}/times").stdout)
