# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Every case of tests/verbs and tests/kverbs, under each driver."""

from contextlib import contextmanager
from fnmatch import fnmatch

import pytest

from tests.system import cases, ledger

pytestmark = pytest.mark.guest(kernel=["stock", "debug"])

HERMON_ONLY = {
    "kernel.resize.*": "mlx4 has no minimum size for an SRQ, and cannot resize one",
    "kernel.inline.*": "mlx4 has no inline data in the kernel",
    "kernel.transfer.empty_gather_entry": "mlx4 passes on a length of 0, which means 2 GiB",
    "kernel.consumer.empty_scatter_entry": "mlx4 passes on a length of 0, which means 2 GiB",
    "kernel.consumer.opcode_of_another_transport": "mlx4 posts it, and the card fails the QP",
    "kernel.consumer.unknown_opcode": "mlx4 checks the opcode only after writing the WQE",
    "kernel.cq.vector_past_limit": "mlx4 reads past the end of its table of vectors",
    "*.multicast.one_group_by_two_lids": "mlx4 leaves the group at the first detachment",
    "*.qp.values_too_wide": "mlx4 lets such a value spill into the next field",
    "user.abi.short_data": "mlx4 reads past the end of the request",
    "user.abi.seeded_requests": "mlx4 hands misaligned addresses to the card",
    "user.abi.misaligned_memory": "mlx4 hands a misaligned address to the card",
    "user.region.*any_iova": "mlx4 chooses the page size by the address, and ignores the IOVA",
    "user.region.reregister_gains_write": "mlx4 refuses, where it could pin the pages again",
    "user.xrc.query_shows_error": "mlx4 ignores the state of an SRQ",
    "kernel.consumer.resized_while_polled": "mlx4 frees the old ring in a softirq, and panics",
    "kernel.consumer.drain_datagram_qp": "mlx4 reads an address handle that the marker lacks",
    "user.region.iova_wraps": "mlx4 registers a region that runs past the last address",
    "kernel.consumer.xrc_srq_refused": "mlx4 makes one, though no kernel QP can send to it",
    "*.migration.port_change_keeps_the_new_level": "mlx4 sets the service level to 0",
    "user.fault.qp_context_error": "mlx4 logs the event as unhandled",
    "user.abi.mapping_by_another_process": "mlx4 allows it, and leaves mappings during a reset",
}
SETTINGS = {
    "kernel.resize.*": ("/sys/module/hermon/parameters/srq_headroom", 4),
    "user.region.huge_pages*": ("/proc/sys/vm/nr_hugepages", 2),
}

# These need more time or another guest: other files run them.
ELSEWHERE = ("count", "flow_shortage", "halt", "intruder", "isolation", "junk", "kernel_shortage",
             "length", "limit", "restart", "shortage", "stress", "user_shortage",
             "frame", "mixed", "ring", *cases.NATIVE_ONLY)

SCATTERED = dict.fromkeys(["user.region.any_*", "user.region.huge_*", "*.cq.resize_gives_room",
                           "user.transfer.eight_mib_write", "kernel.fastreg.send_*"], True)
ALL = [name for name in cases.find_all() if name.split(".")[1] not in ELSEWHERE]


def lookup(table, name):
    return next((value for pattern, value in table.items() if fnmatch(name, pattern)), None)


@contextmanager
def changed(guest, path, value):
    before = guest.run(f"cat {path} && echo {value} >{path}").stdout.strip()
    yield
    guest.run(f"echo {before} >{path}")


def run(guest, name):
    if setting := lookup(SETTINGS, name):
        with changed(guest, *setting):
            cases.run(guest, name)
    else:
        cases.run(guest, name)


@pytest.mark.parametrize("name", [name for name in ALL if not lookup(HERMON_ONLY, name)])
def test_case(guest, name):
    run(guest, name)


@pytest.mark.guest(driver="hermon")
@pytest.mark.parametrize("name", [name for name in ALL if lookup(HERMON_ONLY, name)])
def test_beyond_mlx4(guest, name):
    run(guest, name)


@pytest.mark.parametrize("caller", cases.DIRECTORIES)
def test_traffic_crosses_the_cable(guest, caller):
    with ledger.over_the_cable(guest, packets=65536 // 1024):
        cases.run(guest, f"{caller}.transfer.rc_write")


@pytest.mark.mlx4_is_a_sweep
@pytest.mark.guest(kernel="stock", append=("iommu=pt",))
def test_scattered_memory(guest):
    """Many hosts translate no DMA.  A region or a ring is then as scattered as its pages."""
    assert guest.run("cat /sys/bus/pci/devices/$PCI_A/iommu_group/type").stdout == "identity\n"
    for name in ALL:
        if lookup(SCATTERED, name) and (guest.driver == "hermon" or not lookup(HERMON_ONLY, name)):
            run(guest, name)


def test_every_pattern_names_a_case():
    for pattern in HERMON_ONLY | SETTINGS | SCATTERED:
        assert any(fnmatch(name, pattern) for name in ALL), pattern
