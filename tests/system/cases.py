# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The C cases of tests/verbs and tests/kverbs: finding them, and running one in a guest."""

import re

from lab import CHECKOUT
from tests.system import ledger

DIRECTORIES = {"user": ("verbs/common", "verbs"), "kernel": ("verbs/common", "kverbs")}
TABLE_ROW = re.compile(r"^\t(?:CASE|UD_CASE|CASE_OF)\((\w+)", re.MULTILINE)


def find_all():
    """Names such as kernel.srq.free_list: the caller, the file and the row of its table."""
    return [f"{caller}.{source.stem}.{row}"
            for caller, directories in DIRECTORIES.items()
            for directory in directories
            for source in sorted(CHECKOUT.glob(f"tests/{directory}/*.c"))
            for row in TABLE_ROW.findall(source.read_text())]


def run(guest, name, timeout=300):
    caller, case = name.split(".", 1)
    arguments = f"$HCA_A $HCA_B {case}"
    with ledger.balanced(guest, kernel_queues=caller == "kernel"):
        if caller == "user":
            # Given its provider, libibverbs loads no others, which halves a short case's time.
            guest.run(f"LD_PRELOAD=libmlx4.so.1 exec verbs-test {arguments}", timeout=timeout)
        else:
            guest.run(f"[ -e /sys/module/kverbs ] || insmod {guest.module('kverbs')} && "
                      f"echo {arguments} >/sys/kernel/debug/kverbs", timeout=timeout)
