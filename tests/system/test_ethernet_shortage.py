# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""An interface that runs out of memory, mappings or working commands loses nothing for good."""

import itertools
from contextlib import contextmanager

import pytest

from tests.system import ethernet, injection, ledger
from tests.system.network import ADDRESS_A, ON_B
from tests.system.test_shortage import EVERY_KIND, assert_nothing_left

pytestmark = [pytest.mark.sweep, pytest.mark.kmemleak,
              ethernet.guests(driver="hermon", kernel="debug", virtio_peer=False)]

SMALLEST_RING = 64
HOARDER = """
import signal, socket
SO_RCVBUFFORCE = 33
pings = socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_ICMP)
pings.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 24)
print("open")
signal.pause()
"""


@contextmanager
def failing(guest, facility, function, spared=0):
    """After the spared bytes, every request fails that has the function among its callers."""
    first, _, end = injection.text_range(guest, rf"{function}(\s|$)")
    injection.configure(guest, facility, EVERY_KIND[facility] | {
        "require-start": first, "require-end": end, "times": -1, "space": spared,
        "probability": 100})
    yield
    injection.configure(guest, facility, {"probability": 0})


def check_ip(guest):
    with ethernet.apart(guest):
        ethernet.check_stream(guest, size=100_000)


def shrink_and_close(guest):
    guest.discard()
    guest.run(f"ip link set $NET_A down && ethtool -G $NET_A rx {SMALLEST_RING} tx {SMALLEST_RING}")
    guest.run(f"ip link set {ethernet.interface(guest, port=2)} down")


def try_opening(guest, attempt):
    """attempt(n) says whether the interface opened, and whether there was an nth step to fail."""
    idle, refusals = ledger.read(guest, ledger.OBJECTS, "a"), 0
    for nth in itertools.count(1):
        opened, reached = attempt(nth)
        refusals += not opened
        if not reached:
            break
        guest.run("ip link set $NET_A down")
        assert ledger.read(guest, ledger.OBJECTS, "a") == idle
    print(f"{nth - 1} failures, of which {refusals} refuse to open")
    assert refusals and opened
    check_ip(guest)
    assert_nothing_left(guest)


def test_allocations_and_mappings_in_opening(guest):
    shrink_and_close(guest)
    for facility, settings in EVERY_KIND.items():
        injection.configure(guest, facility, settings | injection.callers_in(guest, "hermon"))
    # A coherent allocation counts once, as a mapping.
    for facility in "failslab", "fail_page_alloc":
        injection.configure(guest, facility, injection.callers_outside(guest, "dma_alloc_attrs$"))

    def attempt(nth):
        # The shell's builtins do all of this in one task.
        status, left = guest.run(f"echo {nth} >/proc/self/fail-nth; "
                                 "echo 0x1003 >/sys/class/net/$NET_A/flags; echo $?; "
                                 "read -r left </proc/self/fail-nth; echo $left").stdout.split()
        return status == "0", left == "0"

    try_opening(guest, attempt)


def test_opening_gives_up_on_a_ring_half_filled(guest):
    shrink_and_close(guest)
    idle = ledger.read(guest, ledger.OBJECTS, "a")
    with failing(guest, "fail_dma_map", "__page_pool_alloc_pages_slow", spared=10 * injection.PAGE):
        refusal = guest.run("ip link set $NET_A up", check=False)
    assert "Cannot allocate memory" in refusal.stderr
    assert ledger.read(guest, ledger.OBJECTS, "a") == idle

    guest.run("ip link set $NET_A up")
    check_ip(guest)
    assert_nothing_left(guest)


def test_commands_in_opening(guest):
    shrink_and_close(guest)

    def attempt(nth):
        before = guest.counters("a")["commands"]
        guest.fault("a", "command-fail", "any", 1, nth)
        opened = guest.run("ip link set $NET_A up", check=False).returncode == 0
        guest.fault("a", "command-clear")
        return opened, not opened or guest.counters("a")["commands"] - before >= nth

    try_opening(guest, attempt)


@pytest.mark.parametrize("facility", ["fail_page_alloc", "fail_dma_map"])
def test_receiving_without_buffers(guest, facility):
    """A socket that is never read keeps the buffers of every ping, so the pool runs dry."""
    guest.discard()
    with ethernet.apart(guest):
        hoarder = guest.spawn(["python3", "-uc", HOARDER])
        hoarder.wait_for("open")
        with failing(guest, facility, "hermon_rx_poll"):
            guest.run(f"{ON_B} ping -q -c 20 -i 0.1 -W 1 -s 60000 {ADDRESS_A}", check=False)
            ethernet.await_statistic(guest, "rx_dropped", 1)
        hoarder.kill()
        hoarder.wait(check=False)
        ethernet.await_reply(guest)
        ethernet.check_stream(guest)
    assert_nothing_left(guest)


def test_sending_without_mappings(guest):
    """Some of a large send's pieces are mapped by the time one fails."""
    guest.discard()
    with ethernet.apart(guest):
        with failing(guest, "fail_dma_map", "hermon_tx_send"):
            injection.configure(guest, "fail_dma_map", {"probability": 10})
            ethernet.check_stream(guest, size=300_000)
        assert int(ethernet.attribute(guest, "statistics/tx_dropped"))
    assert_nothing_left(guest)
