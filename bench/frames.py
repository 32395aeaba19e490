# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What an Ethernet interface costs: instructions for a frame, and memory while idle."""

from collections.abc import Iterator

from lab import Guest, LabError

from .memory import kernel_bytes
from .table import Figure

ROWS = ["ethernet.memory", "ethernet.frames"]
SIZES = (60, 1514)
FEW, MANY = 512, 4608
BURST = 16
STRAYS = 32  # the stack sends a few frames of its own
BUSY = "/sys/module/bench/parameters/busy"
NOBODY = "02:00:00:00:00:99"

# Both drivers get an interrupt for each burst, and the sender never waits for one.
TUNE = f"""
for net in $NET_A $NET_B; do
    ethtool -C $net adaptive-rx off rx-usecs 1000 rx-frames {BURST} tx-usecs 1000 tx-frames {BURST}
    echo 1000000 >/sys/class/net/$net/queues/tx-0/byte_queue_limits/limit_min
done
modprobe pktgen
echo add_device $NET_A >/proc/net/pktgen/kpktgend_0
"""
SEND = f"""
for setting in "count $1" "pkt_size $2" "dst_mac $3" "clone_skb $1" "burst {BURST}" "dst 192.0.2.2"
do echo "$setting" >/proc/net/pktgen/$NET_A; done
read -r before <{BUSY}
echo start >/proc/net/pktgen/pgctrl
read -r after <{BUSY}
echo $((after - before))
"""


def statistic(guest: Guest, name: str) -> int:
    return int(guest.run(f"sleep 2; cat /sys/class/net/$NET_B/statistics/{name}").stdout)


def send(guest: Guest, count: int, size: int, mac: str) -> int:
    """Instructions in all.  Card b's interface gets the frames unless they are for nobody."""
    packets, received = guest.counters("a")["cable_packets"], statistic(guest, "rx_packets")
    instructions = int(guest.run(["sh", "-ec", SEND, "-", str(count), str(size), mac]).stdout)
    moved = (guest.counters("a")["cable_packets"] - packets,
             statistic(guest, "rx_packets") - received)
    wanted = count, 0 if mac == NOBODY else count
    if not all(0 <= got - least <= STRAYS for got, least in zip(moved, wanted)):
        raise LabError(f"of {count} frames, {moved[0]} were sent and {moved[1]} received")
    return instructions


def each(guest: Guest, size: int, mac: str) -> float:
    """The difference of two runs leaves out what it costs to start one."""
    return (send(guest, MANY, size, mac) - send(guest, FEW, size, mac)) / (MANY - FEW)


def frames(guest: Guest, driver: str, rounds: int) -> Iterator[Figure]:
    guest.load_driver(driver)
    guest.run(["sh", "-ec", TUNE])
    mac = guest.run("cat /sys/class/net/$NET_B/address").stdout.strip()
    for size in SIZES:
        sent = [each(guest, size, NOBODY) for _ in range(rounds)]
        received = [each(guest, size, mac) - cost for cost in sent]
        for verb, figures in ("send", sent), ("receive", received):
            yield Figure(f"{verb} a frame of {size:,} bytes: instructions", figures,
                         ratio_target=1.0)
    guest.run("rmmod pktgen")
    guest.unload_driver()


def idle_kib(guest: Guest, driver: str) -> float:
    before = kernel_bytes(guest)
    guest.load_driver(driver)
    held = kernel_bytes(guest) - before
    guest.unload_driver()
    return held / 2 / 1024


def measure(guest: Guest, driver: str, row: str, rounds: int) -> list[Figure]:
    if driver == "hermon":
        guest.module(driver)
    if row == "ethernet.frames":
        return list(frames(guest, driver, rounds))
    return [Figure("Ethernet, both ports up: idle memory, KiB",
                   [idle_kib(guest, driver) for _ in range(rounds)], ratio_target=1.0)]
