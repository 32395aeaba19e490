# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""rdma-core's own tests.  All that rdma_core.toml does not explain pass under both drivers."""

import gzip
import json
import tomllib
from fnmatch import fnmatch
from pathlib import Path

import pytest

from tests.system import ethernet, network, roce

pytestmark = pytest.mark.sweep

HERE = Path(__file__).parent
SOURCE = Path("/usr/share/doc/rdma-core/tests")
VENDORS = ("test_cuda", "test_efa", "test_mlx5")
EXPLAINED = tomllib.loads((HERE / "rdma_core.toml").read_text())["explained"]


def unpack(directory):
    """Debian compresses the larger files.  Returns the vendor-neutral modules."""
    directory.mkdir(exist_ok=True)
    for path in SOURCE.glob("*.py*"):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        (directory / path.name.removesuffix(".gz")).write_bytes(data)
    return sorted(path.stem for path in directory.glob("test_*.py")
                  if not path.stem.startswith(VENDORS))


def allowed_outcomes(test, link):
    return next((entry["outcomes"] for entry in EXPLAINED if entry.get("link", link) == link
                 and any(fnmatch(test, pattern) for pattern in entry["tests"])), ["passed"])


def check_suite(guest):
    directory = guest.shared / "rdma-core"
    modules = " ".join(unpack(directory))
    output = guest.run(f"python3 {HERE}/guest/rdma_core.py {directory} $HCA_A {modules} "
                       f"| tee {guest.shared}/rdma-core.json", timeout=7200).stdout
    results = [json.loads(line) for line in output.splitlines()]
    assert {test.split(".")[0] for test, _, _ in results} == set(modules.split())

    # The list is exact for mlx4, and hermon may do better.
    better = ["passed"] if guest.driver == "hermon" else []
    assert [(test, outcome, reason) for test, outcome, reason in results
            if outcome not in better + allowed_outcomes(test, guest.config.link)] == []


def test_rdma_core(guest):
    with network.ipoib(guest):
        check_suite(guest)


@ethernet.guests(driver="none", virtio_peer=False)
@ethernet.each_driver()
def test_rdma_core_on_ethernet(guest, driver):
    ethernet.load_with_flow_steering(guest, driver)
    with ethernet.apart(guest):
        # As on any host.  libibverbs makes no address handle from a GID that is no IP address.
        guest.run(f"ip address replace {roce.gids(guest)[0][1]}/64 dev $NET_A nodad")
        check_suite(guest)
