# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Creating, destroying, traffic, events and resets, all at once.

A case that a reset hits fails, as it should.  The kernel's checkers and the model must stay quiet.
"""

import random
import time

import pytest

from tests.system import ledger, network, recovery
from tests.system.network import ADDRESS_B

RESETS = 12
CASES = ("stress.lifetimes multicast.many_groups srq.free_list cq.resize_gives_room "
         "transfer.rc_write")
RUNNERS = {
    "user": "verbs-test $HCA_A $HCA_B $name",
    "kernel": "echo $HCA_A $HCA_B $name >/sys/kernel/debug/kverbs",
    "counters": "cat /sys/class/infiniband/*/hw_counters/num_cqovf && rdma resource show qp",
}
RESETTERS = ("labctl fault {card} catastrophic", "labctl fault {card} event 8 0 0",
             "labctl fault {card} aer", "devlink dev reload pci/$PCI_{upper}",
             "echo 1 >/sys/bus/pci/devices/$PCI_{upper}/reset")


def repeat(guest, command):
    """Prints each status, until told to stop."""
    return guest.spawn(f"while :; do for name in {CASES}; do [ ! -e /tmp/stop ] || exit 0; "
                       f"{{ {command}; }} >/dev/null 2>&1; echo $?; sleep 0.2; done; done")


@pytest.mark.sweep
@pytest.mark.kmemleak
@pytest.mark.guest(driver="hermon", kernel=["stock", "debug"], cpus=4)
def test_soak(guest):
    chance = random.Random(1)
    recovery.hasten_sweeps(guest)
    guest.insmod("kverbs")
    with ledger.balanced(guest), network.ipoib(guest, "connected"):
        flood = guest.spawn(f"exec ping -q -i 0.1 -s 3000 {ADDRESS_B}")
        loops = {name: repeat(guest, command) for name, command in RUNNERS.items()}
        for _ in range(RESETS):
            time.sleep(chance.uniform(0, 6))
            card = chance.choice("ab")
            with recovery.expected(guest, "halting the card", card.upper()):
                guest.run(chance.choice(RESETTERS).format(card=card, upper=card.upper()))

        guest.run("touch /tmp/stop")
        for name, loop in loops.items():
            assert "0" in loop.wait(timeout=300).stdout.split(), f"no {name} work ever passed"
        network.await_reply(guest, ADDRESS_B)
        flood.kill()

    guest.run("rm /tmp/stop")
    recovery.check_traffic(guest)
    ledger.assert_kernel_leaked_nothing(guest)
