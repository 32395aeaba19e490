# SPDX-License-Identifier: GPL-2.0-or-later
"""The QEMU device with no guest: configuration space, and what a reset does to it."""

import subprocess
from contextlib import contextmanager

import pytest

from lab import build

SLOT = 3
BAR0 = 0xE0000000
COMMAND, MEMORY_AND_MASTER = 0x04, 0x06
EXPRESS, MSIX = 0x60, 0x9C
DEVICE_CONTROL, LINK_CONTROL = EXPRESS + 0x08, EXPRESS + 0x10
MSIX_TABLE, OWNERSHIP, RESET, SEMAPHORE = 0x7C000, 0x8069C, 0xF0010, 0xF03FC
MILLISECOND = 10**6


def command_line(*devices):
    return [build.qemu(), "-machine", "q35", "-accel", "qtest", "-nodefaults", "-display", "none",
            "-qtest", "stdio", "-qtest-log", "none",
            *(word for device in devices for word in ("-device", f"connectx,{device}"))]


class Machine:
    def __init__(self, qemu):
        self.qemu = qemu

    def ask(self, *words):
        print(*words, file=self.qemu.stdin, flush=True)
        status, *value = self.qemu.stdout.readline().split()
        assert status == "OK"
        return int(value[0], 0) if value else None

    def config(self, offset, *value):
        """Reads a word of configuration space, or writes one."""
        self.ask("outl", 0xCF8, 1 << 31 | SLOT << 11 | offset)
        return self.ask("outl" if value else "inl", 0xCFC, *value)

    def capabilities(self):
        offset = self.config(0x34)
        while offset:
            yield offset
            offset = self.config(offset) >> 8 & 0xFF

    def enable(self):
        self.config(0x10, BAR0)
        self.config(COMMAND, MEMORY_AND_MASTER)


@contextmanager
def machine(properties):
    with subprocess.Popen(command_line(f"addr={SLOT},{properties}"), text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as qemu:
        try:
            yield Machine(qemu)
        finally:
            qemu.kill()


@pytest.mark.parametrize("card, identity, class_and_revision, vectors, chain", [
    ("cx", 0x673215B3, 0x0C0600A0, 256, [0x40, 0x48, 0x9C, 0x60]),
    ("cx2", 0x673C15B3, 0x0C0600B0, 256, [0x40, 0x48, 0x9C, 0x60]),
    ("cx3", 0x100315B3, 0x02070000, 128, [0x40, 0x48, 0x9C, 0x60, 0xC0]),
    ("cx3pro", 0x100715B3, 0x02000000, 128, [0x40, 0x48, 0x9C, 0x60, 0xC0]),
])
def test_configuration_space(card, identity, class_and_revision, vectors, chain):
    with machine(f"card={card}") as m:
        assert (m.config(0x00), m.config(0x08)) == (identity, class_and_revision)
        assert list(m.capabilities()) == chain
        assert m.config(MSIX) >> 16 == vectors - 1
        assert (m.config(MSIX + 4), m.config(MSIX + 8)) == (MSIX_TABLE, 0x7D000)
        m.config(0x10, 0xFFFFFFFF)
        m.config(0x18, 0xFFFFFFFF)
        assert (m.config(0x10), m.config(0x18)) == (0xFFF00004, 0xFF80000C)


def test_fewer_vectors():
    with machine("vectors=12") as m:
        assert m.config(MSIX) >> 16 == 11
    with machine("vectors=0") as m:
        assert MSIX not in m.capabilities()


def test_reset_loses_configuration_space():
    registers = (0x10, COMMAND, DEVICE_CONTROL, LINK_CONTROL, MSIX)
    with machine("reset-delay-ms=50,reset-ms=900") as m:
        at_power_on = [m.config(offset) for offset in registers]
        m.enable()
        m.config(DEVICE_CONTROL, 0x5020)
        m.config(LINK_CONTROL, 0x40)
        m.config(MSIX, 1 << 31)
        m.ask("writel", BAR0 + MSIX_TABLE, 0xFEE00000)
        assert all(m.config(offset) != old for offset, old in zip(registers, at_power_on))

        assert m.ask("readl", BAR0 + SEMAPHORE) == 0
        m.ask("writel", BAR0 + RESET, 1 << 24)
        for wait, vendor in (40, 0x15B3), (20, 0xFFFF), (880, 0xFFFF), (60, 0x15B3):
            m.ask("clock_step", wait * MILLISECOND)
            assert m.config(0x00) & 0xFFFF == vendor

        assert [m.config(offset) for offset in registers] == at_power_on
        m.enable()
        assert m.ask("readl", BAR0 + MSIX_TABLE) == 0


def test_function_level_reset():
    with machine("card=cx3") as m:
        m.enable()
        assert [bool(m.ask("readl", BAR0 + OWNERSHIP)) for _ in range(2)] == [False, True]
        m.config(DEVICE_CONTROL, 0x8000)
        m.enable()
        assert m.ask("readl", BAR0 + OWNERSHIP) == 0


@pytest.mark.parametrize("devices, reason", [
    (["card=cx5"], "card is cx, cx2, cx3 or cx3pro, not 'cx5'"),
    (["vectors=many"], "vectors is a number from 0 to 256"),
    (["peer=nobody"], "nobody"),
    (["id=a", "id=b,peer=a", "id=c,peer=a"], "has no peer yet"),
])
def test_bad_properties(devices, reason):
    result = subprocess.run(command_line(*devices), capture_output=True, text=True, timeout=60)
    assert result.returncode == 1 and reason in result.stderr
