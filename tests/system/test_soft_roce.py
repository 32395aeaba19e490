# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Linux's soft-RoCE, on a virtio NIC at the far end of card a's port 2, judges the card's packets.

It drops any whose ICRC it does not share, and so does the card.
"""

import pytest

from lab.machine import VIRTIO_PEER_MAC
from tests.system import ethernet, roce
from tests.system.network import ADDRESS_A, ADDRESS_B

pytestmark = ethernet.guests()


@pytest.fixture
def soft_roce(guest):
    guest.run("modprobe -a virtio_net rdma_rxe")
    nic = guest.run(f"grep -lx {VIRTIO_PEER_MAC} /sys/class/net/*/address").stdout.split("/")[-2]
    with roce.addressed(guest, ethernet.interface(guest, port=2), nic):
        guest.run(f"rdma link add rxe0 type rxe netdev {nic}")
        roce.gid_index(guest, "$HCA_A", "v2", ADDRESS_A, port=2)
        roce.gid_index(guest, "rxe0", "v2", ADDRESS_B)
        yield
        assert guest.counters("a")["icrc_errors"] == 0
        guest.run(f"rdma link delete rxe0 && ip link set {nic} down")


def test_each_side_writes_and_reads(guest, soft_roce):
    roce.rping(guest, ADDRESS_A, guest, ADDRESS_B)
    roce.rping(guest, ADDRESS_B, guest, ADDRESS_A)
