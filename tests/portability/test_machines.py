# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Other machines and compilers.  Each build is inside a kernel tree, through the Kconfig."""

import re
import subprocess

import pytest

from lab import build, ktap, logs
from lab.build import BUILD

pytestmark = pytest.mark.sweep

KIB = 1024
CASES = ["transfer.rc_send_imm", "transfer.rc_write", "transfer.rc_read_scatter",
         "transfer.ud_send_scatter", "transfer.rc_srq", "srq.free_list", "cq.resize_with_pending"]


def readelf(machine, option):
    driver = BUILD / "cross" / machine / "drivers/infiniband/hw/hermon/hermon.o"
    return subprocess.check_output(["readelf", "--wide", option, driver], text=True)


@pytest.mark.parametrize("machine, marks", [
    ("arm64", ["AArch64", "GCC"]), ("ppc64", ["PowerPC64", "big endian", "GCC"]),
    ("i386", ["80386", "GCC"]), ("clang", ["X86-64", "clang version"]),
])
def test_builds_without_warnings(machine, marks):
    build.make(f"cross-{machine}")
    description = readelf(machine, "--file-header") + readelf(machine, "--string-dump=.comment")
    assert [mark for mark in marks if mark not in description] == []
    # A 32-bit kernel has none of the compiler's helpers for 64-bit division.
    assert not re.findall(r"UND (__u?(?:div|mod)\w*di\d)", readelf(machine, "--symbols"))


@pytest.fixture(scope="module")
def arm64():
    """The log of a guest with 64 KiB pages, whose cards have a doorbell BAR of 4 MiB."""
    build.make("cross-guest")
    files = BUILD / "cross/arm64"
    # The model sends interrupt messages only to x86's controller.
    card = "connectx,card=cx3pro,port-type=eth,vectors=0,uar-mib-log2=1"
    result = subprocess.run([
        BUILD / "qemu/qemu-system-aarch64", "-machine", "virt", "-cpu", "cortex-a57", "-smp", "2",
        "-m", "2048", "-nodefaults", "-display", "none", "-no-reboot", "-serial", "stdio",
        "-kernel", files / "arch/arm64/boot/Image", "-initrd", files / "initramfs",
        "-append", f"console=ttyAMA0 panic=-1 printk.devkmsg=on -- {' '.join(CASES)}",
        "-device", f"{card},id=a,serial=1", "-device", f"{card},id=b,serial=2,peer=a",
    ], stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=900)
    print(result.stdout[-8000:], result.stderr)
    assert result.returncode == 0
    assert not logs.VIOLATION.search(result.stderr)
    assert list(filter(logs.KERNEL_REPORT.search, result.stdout.splitlines())) == []
    return result.stdout


def test_on_arm64(arm64):
    """One test, so that one worker boots the guest."""
    assert [case for case in ktap.parse(arm64) if case.outcome != "passed"] == []
    assert re.findall(r"guest: passed (\S+)", arm64) == ["arping", *CASES]

    # Half of the BAR is BlueFlame's, 128 small pages are the EQs', and the kernel takes one.
    assert f"guest: contexts {(2048 * KIB - 128 * 4 * KIB) // (64 * KIB) - 1}\n" in arm64

    mappings = dict(re.findall(r"guest: mappings (\w+) (\d+)", arm64))
    assert int(mappings["loaded"]) > 0
    assert int(mappings["unloaded"]) == 0
