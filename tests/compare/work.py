# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The work that both drivers are given. Card A is traced; card B is its peer."""

import json
import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
from operator import itemgetter
from pathlib import Path

from lab import CHECKOUT, Config, Guest
from tests.system import operations
from tests.system.cases import TABLE_ROW

from . import ethernet, records
from .pairing import UNORDERED_STEPS

DRIVERS = ("mlx4", "hermon")
CARDS = ("cx3", "cx", "cx2", "cx3pro")
TRACES = CHECKOUT / "build" / "compare"
QUIET_SECONDS = 0.1
# Longer than the gap between retries of a trap or a query that nobody answers.
RETRY_SECONDS = 4

CALLERS = {
    "user": "exec compare-user {}",
    "kernel": "echo {} >/sys/kernel/debug/compare || {{ dmesg | tail -1; false; }}",
}

# By hand, since OpenSM's MADs vary from run to run. Card A configures cable 1
# (LIDs 1 and 2) and card B cable 2 (3 and 4), so that A is seen on both sides.
# Each port is its own SM, which keeps traps and the kernel's queries off the cable.
PORTS_UP = """
ibportstate -C $HCA_A -P 1 -D 0   1 lid 1 smlid 1 arm
ibportstate -C $HCA_A -P 1 -D 0,1 1 lid 2 smlid 2 arm
ibportstate -C $HCA_B -P 2 -D 0,2 2 lid 3 smlid 3 arm
ibportstate -C $HCA_B -P 2 -D 0   2 lid 4 smlid 4 arm
ibportstate -C $HCA_A -P 1 -D 0   1 active
ibportstate -C $HCA_A -P 1 -D 0,1 1 active
ibportstate -C $HCA_B -P 2 -D 0,2 2 active
ibportstate -C $HCA_B -P 2 -D 0   2 active
echo trapped >/sys/class/infiniband/$HCA_A/node_desc
"""

SHELL_STEPS = {
    # These two come before the ports have an SM, so that they raise no trap.
    "node-description": "echo compared >/sys/class/infiniband/$HCA_A/node_desc",
    "capability-mask": """
        for issm in /sys/class/infiniband/$HCA_A/device/infiniband_mad/issm*; do
            : </dev/infiniband/${issm##*/}
        done""",
    "ports-up": PORTS_UP,
    "qp0": """
        smpquery -C $HCA_A -P 1 NodeInfo 1
        smpquery -C $HCA_A -P 1 NodeInfo 2
        smpquery -C $HCA_B -P 1 PortInfo 1 1
        smpquery -C $HCA_B -P 2 -D NodeDesc 0,2""",
    "qp1": """
        perfquery -C $HCA_A -P 1 2 1
        perfquery -C $HCA_B -P 2 -x 3 2
        perfquery -C $HCA_B -P 1 -R 1 1""",
    "counters": """
        cd /sys/class/infiniband/$HCA_A/ports/2
        cat counters/port_xmit_data counters/symbol_error""",
    # Older cards have none by port, and mlx4 gives them none at all.
    "transport-counters": """
        cd /sys/class/infiniband/$HCA_A
        for counter in hw_counters/sq_num_rnr ports/*/hw_counters/sq_num_rnr; do
            [ ! -e $counter ] || cat $counter
        done""",
}


def settle(guest: Guest, step: str) -> None:
    """Let work that a step left to timers and kernel threads finish within that step."""
    activity = itemgetter("commands", "send_wqes", "receive_wqes")
    before = None
    while before != (before := activity(guest.counters("a"))):
        time.sleep(RETRY_SECONDS if step in UNORDERED_STEPS else QUIET_SECONDS)


def load(guest: Guest, driver: str) -> None:
    guest.load_driver(driver, active=False)
    # Asks card B, where the number of queries does not matter.
    guest.wait_until("[ $(cat /sys/class/infiniband/$HCA_B/ports/*/state | grep -c INIT) = 2 ]")


def unload(guest: Guest) -> None:
    """Under a process that has the device open."""
    watcher = guest.spawn("exec stdbuf -oL ibv_asyncwatch -d $HCA_A")
    watcher.wait_for("async event FD")
    guest.unload_driver()
    watcher.kill()


def cases(caller: str) -> list[str]:
    """The rows of the C tables, such as queue.srq."""
    return [f"{source.stem}.{row}" for directory in ("both", caller)
            for source in sorted(Path(__file__).with_name(directory).glob("*.c"))
            for row in TABLE_ROW.findall(source.read_text())]


def steps(guest: Guest, driver: str) -> Iterator[tuple[str, Callable[[], object]]]:
    yield "load", partial(load, guest, driver)
    for name, script in SHELL_STEPS.items():
        yield name, partial(guest.run, ["sh", "-ec", script])
    for caller, command in CALLERS.items():
        for case in cases(caller):
            yield f"{caller}.{case}", partial(guest.run, command.format(f"$HCA_A $HCA_B {case}"))
    yield "unload", partial(unload, guest)


WORKS = {"infiniband": steps, "ethernet": ethernet.table_steps, "rules": ethernet.rule_steps}


def trace_path(card: str, work: str, driver: str) -> Path:
    return TRACES / f"{card}-{work}-{driver}.jsonl"


def drop_first_start(trace: Path) -> None:
    """hermon gets its rules by a reload. Listing its first start would excuse the second too."""
    lines = trace.read_text().splitlines(keepends=True)
    names = (decoded and decoded[0] for decoded in map(records.decode, map(json.loads, lines)))
    del lines[next(index for index, name in enumerate(names) if name == "INIT_HCA")]
    trace.write_text("".join(lines))


def record(card: str, work: str, drivers: tuple[str, ...] = DRIVERS) -> set[str]:
    """Run the work under each driver, and keep the traces. Gives hermon's verbs that it missed."""
    TRACES.mkdir(parents=True, exist_ok=True)
    link = "ib" if work == "infiniband" else "eth"
    # Otherwise chance would decide which multicast groups share a chain.
    with Guest(Config(driver="none", card=card, link=link, set=("mgid-collide=on",))) as guest:
        guest.insmod("compare")
        operations.count_calls(guest)
        for driver in drivers:
            trace = guest.shared / f"{driver}.jsonl"
            guest.set("a", "trace", str(trace))
            try:
                for name, action in WORKS[work](guest, driver):
                    guest.fault("a", "mark", name)
                    action()
                    settle(guest, name)
                guest.set("a", "trace", "")
                if (work, driver) == ("rules", "hermon"):
                    drop_first_start(trace)
            finally:
                shutil.copy(trace, trace_path(card, work, driver))
        return operations.uncalled(guest)
