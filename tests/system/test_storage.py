# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""NVMe, SRP and NFS over RDMA, each under fio's verify."""

import pytest

from tests.system import network, storage
from tests.system.storage import MIB, MIXED

pytestmark = [
    pytest.mark.mlx4_is_a_sweep,
    pytest.mark.guest(kernel=["stock", "debug"]),
    pytest.mark.parametrize("size", [4 * MIB, pytest.param(128 * MIB, marks=pytest.mark.sweep)]),
]

SECTOR = 512


@pytest.mark.sweep
@pytest.mark.guest(nodes=2, memory=1024)
def test_nvme(guest, size):
    target = guest.nodes[1]
    with (network.ipoib_between(guest, target), storage.backing_file(target, size),
          storage.nvme(guest, target) as device):
        storage.verify(guest, device, size, MIXED, target)


def writes(guest, disk):
    """How many write requests the disk has completed, and how many bytes."""
    fields = guest.run(f"cat /sys/block/{disk}/stat").stdout.split()
    return int(fields[4]), int(fields[6]) * SECTOR


def test_srp(guest, size):
    with storage.backing_file(guest, size), storage.srp(guest, size) as disk:
        # 1,024 pages are more than one fast registration can take.
        storage.verify(guest, f"/dev/{disk}", size, "--rw=write --bs=4m")
        assert writes(guest, disk) == (size // (4 * MIB), size)
        storage.verify(guest, f"/dev/{disk}", size, MIXED)


def test_nfs(guest, size):
    with storage.nfs_over_ipoib(guest, size) as path:
        storage.verify(guest, path, size, MIXED)
        assert "proto=rdma" in guest.run("grep ' /mnt ' /proc/mounts").stdout
