# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Instructions and register accesses of the kernel's verbs, counted by bench/kernel."""

from statistics import median

from lab import Config, Guest

from .table import Figure

CONTROL = "/sys/kernel/debug/bench"
STEPPING = "/sys/module/bench/parameters/fences"
GATE = "/sys/module/bench/parameters/gate"

# On one CPU, Linux would otherwise patch its lock prefixes out.
GUEST = Config(driver="none", count=True, append=("noreplace-smp",))

OPERATIONS = {
    "interrupt.other_cq": "interrupt for another CQ",
    "interrupt.same_cq": "interrupt for the same CQ",
    "post.send": "post a send",
    "post.write": "post an RDMA write",
    "post.read": "post an RDMA read",
    "post.ud": "post a UD send",
    "post.inline": "post an inline send",
    "post.chain": "post a chain of 16 sends",
    "post.fastreg": "map and register 16 pages",
    "post.recv": "post a receive",
    "post.srq": "post an SRQ receive",
    "poll.send": "poll 1 send",
    "poll.recv": "poll 1 receive",
    "poll.srq": "poll 1 SRQ receive",
    "poll.batch": "poll 16 receives",
    "poll.empty": "poll an empty CQ",
}


def run_once(guest: Guest, operation: str) -> tuple[float, float, float]:
    """Set-up and clean-up lie outside the two readings of the card's counters."""
    case = guest.spawn(f"echo $HCA_A $HCA_B {operation} >{CONTROL} || "
                       "{ dmesg | tail -1; false; }")
    try:
        guest.run(f"cat {GATE}")
        before = guest.counters("a")
        counts = list(map(int, guest.run(f"echo >{GATE}; cat {GATE}").stdout.split()))
        after = guest.counters("a")
        guest.run(f"echo >{GATE}")
    finally:
        case.wait()  # if the case failed, this says why
    reads, writes = ((after[name] - before[name]) / len(counts)
                     for name in ("mmio_reads", "mmio_writes"))
    return median(counts), reads, writes


def count_serialising(guest: Guest, operation: str) -> float:
    guest.run(f"echo 1 >{STEPPING}")
    try:
        return run_once(guest, operation)[0]
    finally:
        guest.run(f"echo 0 >{STEPPING}")


def measure(guest: Guest, operation: str, rounds: int) -> list[Figure]:
    instructions, reads, writes = zip(*(run_once(guest, operation) for _ in range(rounds)))
    target = {"interrupt.other_cq": 0.8, "interrupt.same_cq": 0.8, "post.inline": None}.get(
        operation, 1.0)
    # The fewest reads, since a driver's periodic read of the error buffer may fall in a round.
    return [Figure(f"{OPERATIONS[operation]}: instructions", list(instructions),
                   ratio_target=target, in_mean=target == 1.0,
                   stalls=(min(reads), median(writes), count_serialising(guest, operation)))]
