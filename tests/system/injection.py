# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The debug kernel's fault injection."""

import re

DIRECTORY = "/sys/kernel/debug"
PAGE = 4096


def text_range(guest, pattern):
    """The addresses of the functions whose lines in kallsyms match."""
    lines = guest.run(f"grep -E -A1 ' [tT] {pattern}' /proc/kallsyms").stdout.splitlines()
    ours = [int(line.split()[0], 16) for line in lines if re.search(f" [tT] {pattern}", line)]
    return min(ours), max(ours), int(lines[-1].split()[0], 16)


def callers_in(guest, module):
    """Settings under which only requests with the module among their callers fail."""
    first, last, _ = text_range(guest, rf".*\[{module}\]$")
    return {"require-start": first, "require-end": last + PAGE}


def configure(guest, facility, settings):
    guest.run(f"cd {DIRECTORY}/{facility} && " +
              " && ".join(f"echo {value} >{name}" for name, value in settings.items()))
