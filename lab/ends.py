# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Synthetic end ports behind switches, for a guest made with cable=False."""

import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lab import build
from lab.config import CARDS
from lab.errors import LabError
from lab.guest import Guest

ROUTING_SECONDS = 900


@contextmanager
def synthetic_ends(guest: Guest, lines: list[str],
                   *opensm_options: str) -> Iterator[Callable[[str], None]]:
    """Cables port 1 of both cards to the ends that the lines of tests/ibdm/agent.h describe.

    Yields a function that takes more such lines, once OpenSM has routed the fabric.
    """
    with tempfile.TemporaryDirectory(dir="/dev/shm") as sockets, subprocess.Popen(
            [build.program("ibdm-fabric"), *(f"{sockets}/{card}" for card in CARDS)],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as fabric:

        def tell(line: str) -> None:
            assert fabric.stdin and fabric.stdout
            print(line, file=fabric.stdin, flush=True)
            if fabric.stdout.readline() != "ok\n":
                raise LabError(f"ibdm-fabric refused {line!r}")

        for line in (*lines, "start"):
            tell(line)
        for card in CARDS:
            guest.set(card, "cable1", f"{sockets}/{card}")
        guest.start_opensm("--sweep", "0", *opensm_options)
        guest.wait_active(ROUTING_SECONDS)
        # The administrator answers only when the first sweep is over.
        guest.wait_until("saquery -C $HCA_A -P 1 -c >/dev/null", ROUTING_SECONDS)
        yield tell
        guest.stop_opensm()
        for card in CARDS:
            guest.set(card, "cable1", "")
