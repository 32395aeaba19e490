# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Events that race with destruction, CPUs that come and go, and fragmented memory."""

import re
from contextlib import contextmanager

import pytest

from tests.system import cases, storage

both_callers = pytest.mark.parametrize("caller", cases.DIRECTORIES)

FAULTS = "/sys/kernel/debug"
PLENTY = 1 << 30
PAGE = 4096
VERBS_MODULE = {"hermon": "hermon", "mlx4": "mlx4_ib"}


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


def text_range(guest, pattern):
    """The addresses of the functions whose lines in kallsyms match."""
    lines = guest.run(f"grep -E -A1 ' [tT] {pattern}' /proc/kallsyms").stdout.splitlines()
    ours = [int(line.split()[0], 16) for line in lines if re.search(f" [tT] {pattern}", line)]
    return min(ours), max(ours), int(lines[-1].split()[0], 16)


def write_all(guest, directory, values):
    guest.run(f"cd {directory} && " + " && ".join(f"echo {value} >{name}"
                                                  for name, value in values.items()))


@contextmanager
def no_large_allocations(guest):
    """Fails each request for more than a page that has the driver among its callers."""
    first, last, _ = text_range(guest, rf".*\[{VERBS_MODULE[guest.driver]}\]$")
    # KASAN's red zones make the slabs of small objects larger than a page.
    slab, _, slab_end = text_range(guest, "allocate_slab$")
    common = {"require-start": first, "require-end": last + PAGE, "ignore-gfp-wait": "N",
              "stacktrace-depth": 32, "verbose": 0, "times": PLENTY}
    write_all(guest, f"{FAULTS}/fail_page_alloc", common | {
        "min-order": 1, "ignore-gfp-highmem": "N", "reject-start": slab, "reject-end": slab_end,
        "probability": 100})
    guest.run("echo 1 >/sys/kernel/slab/kmalloc-8k/failslab")
    write_all(guest, f"{FAULTS}/failslab", common | {"cache-filter": "Y", "probability": 100})
    yield
    guest.run(f"echo 0 | tee {FAULTS}/failslab/probability {FAULTS}/fail_page_alloc/probability "
              "/sys/kernel/slab/kmalloc-8k/failslab")


@pytest.mark.sweep
@pytest.mark.guest(kernel="debug")
def test_largest_queues_in_fragmented_memory(guest):
    with no_large_allocations(guest):
        cases.run(guest, "kernel.limit.largest_queues", timeout=1200)
        # kvmalloc() tries for contiguous pages first, so some requests must have failed.
        assert int(guest.run(f"cat {FAULTS}/fail_page_alloc/times").stdout) < PLENTY


@pytest.mark.sweep
@pytest.mark.guest(kernel="debug")
def test_nfs_in_fragmented_memory(guest):
    with no_large_allocations(guest), storage.nfs_over_ipoib(guest, storage.MIB) as path:
        storage.verify(guest, path, storage.MIB, "--rw=write --bs=256k")
