# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Each advertised limit can be reached, and one past it fails.  devlink sets hermon's counts."""

import json
import re
from fnmatch import fnmatch

import pytest

from tests.system import cases, ledger

STOCK_AND_DEBUG = ["stock", "debug"]
LONG = ("*.uc_deepest*", "*.ud_deepest*", "*.rc_deepest_and_widest", "*.deepest_cq",
        "*.largest_queues", "*_srq", "*.longest_message")
SIZE_CASES = [name for name in cases.find_all() if name.split(".")[1] in ("limit", "length")]
BEYOND_MLX4 = [name for name in SIZE_CASES if fnmatch(name, "kernel.*_one_entry_more")]

BOUNDS = {
    "qp_table_size": (1 << 10, 1 << 22),
    "srq_table_size": (1 << 8, 1 << 22),
    "cq_table_size": (1 << 8, 1 << 21),
    "mr_table_size": (1 << 10, 1 << 24),
    "mtt_table_size": (1 << 16, 1 << 31),
    "mcast_table_size": (1 << 8, 1 << 20),
    "io_eq_size": (1 << 8, 1 << 21),
    "event_eq_size": (1 << 9, 1 << 21),
}
SMALLEST = {name: least for name, (least, _) in BOUNDS.items()}
# The limit that each table gives, and how many of its entries firmware and the driver keep.
LIMITS = {
    "qp_table_size": ("max_qp", 72),
    "srq_table_size": ("max_srq", 64),
    "cq_table_size": ("max_cq", 128),
    "mr_table_size": ("max_mr", 256),
    "mcast_table_size": ("max_mcast_grp", 0),
}


@pytest.mark.guest(kernel=STOCK_AND_DEBUG)
@pytest.mark.parametrize("name", [
    pytest.param(name, marks=[pytest.mark.sweep] * any(fnmatch(name, long) for long in LONG))
    for name in SIZE_CASES if name not in BEYOND_MLX4])
def test_size(guest, name):
    cases.run(guest, name, timeout=1800)


@pytest.mark.guest(driver="hermon", kernel=STOCK_AND_DEBUG)
@pytest.mark.parametrize("name", BEYOND_MLX4)
def test_size_beyond_mlx4(guest, name):
    """mlx4's kernel QPs take more gather entries than they grant, if the WQE has room."""
    cases.run(guest, name)


@pytest.mark.parametrize("kind", [
    "members", *(pytest.param(kind, marks=pytest.mark.sweep) for kind in ("cqs", "srqs"))])
def test_default_count(guest, kind):
    cases.run(guest, f"user.count.{kind}", timeout=3600)


@pytest.mark.sweep
@pytest.mark.guest(driver="hermon")
@pytest.mark.parametrize("kind", ["pds", "regions", "groups"])
def test_default_count_beyond_mlx4(guest, kind):
    """The totals are exact, and depend on what the driver keeps for itself."""
    cases.run(guest, f"user.count.{kind}", timeout=3600)


def setting(name, value):
    return f"devlink dev param set pci/$PCI_B name {name} value {value} cmode driverinit"


def parameters(guest):
    devices = json.loads(guest.run("devlink -j dev param show").stdout)["param"]
    return {row["name"]: row["values"][0]["value"] for row in devices[f"pci/{guest.env['PCI_B']}"]}


def advertised(guest):
    output = guest.run("ibv_devinfo -v -d $HCA_B").stdout
    return {limit: int(re.search(rf"\s{limit}:\s+(\d+)", output)[1])
            for limit, _ in LIMITS.values()}


def reload_with(guest, sizes):
    guest.run(" && ".join(setting(*size) for size in sizes.items()))
    guest.run("devlink dev reload pci/$PCI_B")
    guest.start_opensm()
    guest.wait_active()


@pytest.fixture
def defaults(guest):
    """Card b's parameters, which it gets back afterwards."""
    sizes = parameters(guest)
    yield sizes
    if not guest.discarded:
        reload_with(guest, sizes)


@pytest.mark.guest(driver="hermon")
def test_bad_parameters(guest):
    before = parameters(guest)
    assert set(before) == {*BOUNDS, "flow_table_size"}
    assert "power of two" in guest.run(setting("flow_table_size", 257), check=False).stderr
    for name, (least, most) in BOUNDS.items():
        values = [value for value in (0, least // 2, least + 1, most * 2) if value < 1 << 32]
        errors = guest.run("; ".join(f"{setting(name, value)} && echo accepted"
                                     for value in values), check=False)
        assert errors.stdout == ""
        assert errors.stderr.count(f"must be a power of two from {least} to {most}") == len(values)
    assert parameters(guest) == before


@pytest.mark.guest(driver="hermon")
def test_parameters_wait_for_a_reload(guest, defaults):
    before = advertised(guest)
    assert before == {limit: defaults[name] - kept for name, (limit, kept) in LIMITS.items()}
    doubled = {name: 2 * size for name, size in defaults.items()}
    guest.run(" && ".join(setting(*size) for size in doubled.items()))
    assert advertised(guest) == before

    reload_with(guest, doubled)
    assert advertised(guest) == {limit: doubled[name] - kept
                                 for name, (limit, kept) in LIMITS.items()}
    with ledger.over_the_cable(guest):
        cases.run(guest, "user.transfer.rc_srq")


@pytest.mark.guest(driver="hermon", kernel=STOCK_AND_DEBUG)
@pytest.mark.parametrize("kinds", [
    "cqs srqs qps regions windows translations groups",
    pytest.param("attachments", marks=pytest.mark.sweep),
], ids=["objects", "attachments"])
def test_smallest_tables(guest, defaults, kinds):
    # Each member of a group has a CQ.
    roomier = {"cq_table_size": 512, "io_eq_size": 512} if kinds == "attachments" else {}
    reload_with(guest, SMALLEST | roomier)
    for kind in kinds.split():
        cases.run(guest, f"user.count.{kind}", timeout=3600)
