# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Events that race with destruction, CPUs that come and go, and fragmented memory."""

import pytest

from tests.system import cases, injection, storage

both_callers = pytest.mark.parametrize("caller", cases.DIRECTORIES)

PLENTY = 1 << 30


@pytest.mark.guest(driver="hermon", kernel=["stock", "debug"])
@both_callers
@pytest.mark.parametrize("case", [
    "lifetimes", pytest.param("ten_thousand_lifetimes", marks=pytest.mark.sweep)])
def test_event_against_lifetime(guest, caller, case):
    cases.run(guest, f"{caller}.stress.{case}", timeout=7200)


@pytest.mark.sweep
@pytest.mark.guest(driver="mlx4", cpus=1)
@both_callers
def test_event_against_lifetime_on_one_cpu(guest, caller):
    """mlx4 lists a new CQ before it sets the handler, so a late event on another CPU panics it."""
    cases.run(guest, f"{caller}.stress.lifetimes")


# An emulated guest does not count empty sockets as possible CPUs, so all are present and four boot.
# Five reserved UARs take EQs 0 to 19, and the model reports a driver that uses one.
@pytest.mark.sweep
@pytest.mark.guest(cpus=128, append=("maxcpus=4",), set=("eqs=32", "reserved-uars=5"))
def test_many_cpus(guest):
    cpus = guest.run("cd /sys/devices/system/cpu && cat online possible").stdout.split()
    assert cpus == ["0-3", "0-127"]
    hotplug = guest.spawn("""set -e; cd /sys/devices/system/cpu
        until [ -e /tmp/enough ]; do
            for online in 0 1; do for cpu in 1 2 3; do echo $online >cpu$cpu/online; done; done
            echo lap
        done""")
    for caller in cases.DIRECTORIES:
        enough = hotplug.stdout.count("lap") + 2
        while hotplug.running and hotplug.stdout.count("lap") < enough:
            cases.run(guest, f"{caller}.stress.all_vectors_at_once")
    guest.run("touch /tmp/enough")
    hotplug.wait()


def fail_large_allocations(guest):
    """Fails each request for more than a page that has the driver among its callers."""
    # KASAN's red zones make the slabs of small objects larger than a page.
    slab, _, slab_end = injection.text_range(guest, "allocate_slab$")
    common = injection.callers_in(guest, "hermon") | {
        "ignore-gfp-wait": "N", "stacktrace-depth": 32, "verbose": 0, "times": PLENTY}
    injection.configure(guest, "fail_page_alloc", common | {
        "min-order": 1, "ignore-gfp-highmem": "N", "reject-start": slab, "reject-end": slab_end,
        "probability": 100})
    guest.run("echo 1 >/sys/kernel/slab/kmalloc-8k/failslab")
    injection.configure(guest, "failslab", common | {"cache-filter": "Y", "probability": 100})
    guest.discard()


@pytest.mark.sweep
@pytest.mark.guest(driver="hermon", kernel="debug")
def test_largest_queues_in_fragmented_memory(guest):
    """mlx4 cannot make the CQ: it gives ENOMEM."""
    fail_large_allocations(guest)
    cases.run(guest, "kernel.limit.largest_queues", timeout=1200)
    # kvmalloc() tries for contiguous pages first, so some requests must have failed.
    assert int(guest.run(f"cat {injection.DIRECTORY}/fail_page_alloc/times").stdout) < PLENTY


@pytest.mark.sweep
@pytest.mark.guest(driver="hermon", kernel="debug")
def test_nfs_in_fragmented_memory(guest):
    """Under mlx4 the mount fails with ENOMEM."""
    fail_large_allocations(guest)
    with storage.nfs_over_ipoib(guest, storage.MIB) as path:
        storage.verify(guest, path, storage.MIB, "--rw=write --bs=256k")
