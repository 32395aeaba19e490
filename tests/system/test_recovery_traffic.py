# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The kernel's users of a card carry on when it fails in mid-traffic."""

import pytest

from tests.system import ledger, network, programs, recovery, storage
from tests.system.network import ADDRESS_B
from tests.system.storage import MIB

pytestmark = pytest.mark.guest(driver="hermon", kernel=["stock", "debug"])

ICM_CHUNK = 1 << 16


def fail(guest, card="a"):
    with recovery.expected(guest, "catastrophic error", card.upper()):
        guest.fault(card, "catastrophic")


@pytest.mark.parametrize("mode", [pytest.param("datagram", marks=pytest.mark.sweep), "connected"])
def test_ipoib(guest, mode):
    """The first recovery waits for OpenSM's usual sweep."""
    guest.start_opensm()
    with network.ipoib(guest, mode):
        flood = guest.spawn(f"exec ping -q -i 0.05 -s 3000 {ADDRESS_B}")
        for card in "ab":
            ledger.await_packets(guest, 20)
            fail(guest, card)
            network.await_reply(guest, ADDRESS_B)
            network.check_ping(guest, 20000)
        flood.kill()


@pytest.mark.guest(nodes=2, memory=1024)
@pytest.mark.sweep
def test_subnet_manager_behind_a_switch(guest):
    """It queries the switch while its own card is away, and must hear that this came to nothing."""
    recovery.hasten_sweeps(guest)
    with recovery.forbidden(guest):
        guest.fault("a", "catastrophic")
        recovery.await_state(guest, "off")
        guest.run("sleep 2")
    recovery.check_traffic(guest)


def verify_through_failures(guest, device, size, failing, target=None):
    def interrupt():
        for node, card in failing:
            ledger.await_packets(guest, size // network.MTU // 8)
            fail(node, card)

    storage.verify(guest, device, size, storage.MIXED, target, meanwhile=interrupt)


@pytest.mark.sweep
@pytest.mark.guest(nodes=2, memory=1024)
def test_nvme(guest):
    """The host's card fails, and then the target's."""
    recovery.hasten_sweeps(guest)
    target, size = guest.nodes[1], 32 * MIB
    with (network.ipoib_between(guest, target), storage.backing_file(target, size),
          storage.nvme(guest, target) as device):
        verify_through_failures(guest, device, size, [(guest, "a"), (target, "a")], target)


@pytest.mark.sweep
def test_nfs(guest):
    size = 32 * MIB
    recovery.hasten_sweeps(guest)
    with storage.nfs_over_ipoib(guest, size) as path:
        verify_through_failures(guest, path, size, [(guest, "b"), (guest, "a")])


def lent_and_held(guest):
    """Bytes lent to the cards, and KiB that the kernel cannot give up."""
    meminfo = dict(line.split()[:2] for line in guest.run("cat /proc/meminfo").stdout.splitlines())
    return (sum(ledger.read(guest, ("icm_bytes", "icm_aux_bytes", "fw_area_bytes")).values()),
            int(meminfo["SUnreclaim:"]) + int(meminfo["VmallocUsed:"]))


@pytest.mark.sweep
@pytest.mark.kmemleak
def test_a_hundred_recoveries(guest):
    """ICM grows until the numbers of QPs and groups have gone round their windows once.

    How many QPs IPoIB keeps depends on time, so perftest goes first.
    """
    recovery.hasten_sweeps(guest)
    programs.exchange(guest, "ib_write_bw -F -q 512 -s 64 -n 5 -t 4")
    lent, held = {}, {}
    with network.ipoib(guest, "connected"):
        flood = guest.spawn(f"exec ping -q -i 0.1 -s 3000 {ADDRESS_B}")
        for count in range(1, 101):
            fail(guest, "ba"[count % 2])
            network.await_reply(guest, ADDRESS_B)
            if count % 10 == 0:
                lent[count], held[count] = lent_and_held(guest)
                print(f"after {count}: {lent[count] // 1024} KiB lent, {held[count]} KiB held")
        flood.kill()

    ledger.assert_kernel_leaked_nothing(guest)
    assert lent[100] - lent[10] <= 2 * 2 * ICM_CHUNK
    assert lent[100] <= lent[60]
    assert held[100] <= 1.03 * held[10]
