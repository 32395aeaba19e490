# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The C cases of tests/verbs and tests/kverbs: finding them, and running one in a guest."""

import re

from lab import CHECKOUT, build
from tests.system import ledger

DIRECTORIES = {"user": ("verbs/common", "verbs"), "kernel": ("verbs/common", "kverbs")}
TABLE_ROW = re.compile(r"^\t(?:CASE|UD_CASE|CASE_OF)\((\w+)", re.MULTILINE)
UNPRIVILEGED = ("abi", "junk")
NATIVE_ONLY = ("batch", "dmabuf", "dmabuf_shortage", "domain", "growth")
AS_NOBODY = "setpriv --reuid nobody --regid nogroup --clear-groups"
# The kernel's cases start these too, and the checkout may be closed to other users.
INSTALL = ('[ -e /usr/local/bin/labctl ] || '
           'install "$(command -v verbs-test)" "$(command -v labctl)" /usr/local/bin')


def find_all():
    """Names such as kernel.srq.free_list: the caller, the file and the row of its table."""
    return [f"{caller}.{source.stem}.{row}"
            for caller, directories in DIRECTORIES.items()
            for directory in directories
            for source in sorted(CHECKOUT.glob(f"tests/{directory}/*.c"))
            for row in TABLE_ROW.findall(source.read_text())]


def command(guest, name, style=None, provider=None):
    """tests/verbs/style.c describes the styles."""
    caller, suite, row = name.split(".")
    arguments = f"$HCA_A $HCA_B {suite}.{row}"
    if caller == "kernel":
        return (f"{INSTALL}; [ -e /sys/module/kverbs ] || insmod {guest.module('kverbs')} && "
                f"echo {arguments} >/sys/kernel/debug/kverbs")
    if suite in NATIVE_ONLY and guest.config.provider != "native":
        provider = next(build.provider().rglob("*.so"))
    styled = f"VERBS_STYLE={style}" if style else ""
    # Given its provider, libibverbs loads no others, which halves a short case's time.
    # The case checks that this one serves it.
    return (f"{INSTALL}; {styled} LD_PRELOAD={provider or guest.provider} "
            f"exec {AS_NOBODY * (suite in UNPRIVILEGED)} verbs-test {arguments}")


def run(guest, name, timeout=300, style=None):
    own_queues = name.startswith("kernel.") or guest.config.provider == "native"
    with ledger.balanced(guest, own_queues):
        guest.run(command(guest, name, style), timeout=timeout)
