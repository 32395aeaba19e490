# SPDX-License-Identifier: GPL-2.0-or-later
"""The QEMU device with no guest: configuration space, reset, and where its writes can go."""

import socket
import struct
import subprocess
from contextlib import contextmanager

import pytest

from lab import LabError, build
from lab.control import Control

SLOT = 3
BAR0, BAR2 = 0xE0000000, 0xE0800000
COMMAND, MEMORY_AND_MASTER = 0x04, 0x06
POWER_CONTROL, D3HOT = 0x44, 3
EXPRESS, MSIX = 0x60, 0x9C
DEVICE_CONTROL, LINK_CONTROL = EXPRESS + 0x08, EXPRESS + 0x10
MSIX_TABLE, OWNERSHIP, RESET, SEMAPHORE = 0x7C000, 0x8069C, 0xF0010, 0xF03FC
HCR, HCR_EVENT = 0x80680, 1 << 22
MILLISECOND = 10**6

MMCONFIG, PORT_SLOT = 0xB0000000, 4
PORT_CONFIG, CONFIG_BEHIND_PORT = MMCONFIG | PORT_SLOT << 15, MMCONFIG | 1 << 20
ROOT_PORT = ["-device", f"pcie-root-port,id=root,chassis=1,addr={PORT_SLOT}",
             "-global", "ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off"]
# Registers of the port, each with a value that removes or resets the card behind it
SLOT_POWER_OFF = PORT_CONFIG + 0x54 + 0x18, 0x0700
SECONDARY_BUS_RESET = PORT_CONFIG + 0x3C, 0x40 << 16
MAILBOX, EQ_RING, SPARE_RAM = 0x100000, 0x101000, 0x102000


def command_line(*devices, before=()):
    return [build.qemu(), "-machine", "q35", "-accel", "qtest", "-nodefaults", "-display", "none",
            "-qtest", "stdio", "-qtest-log", "none", *before,
            *(word for device in devices for word in ("-device", f"connectx,{device}"))]


class Machine:
    def __init__(self, qemu, control):
        self.qemu, self.control = qemu, control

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
        self.config(0x18, BAR2)
        self.config(COMMAND, MEMORY_AND_MASTER)


class Driver:
    """Takes a card behind a root port as far as its first interrupt."""

    def __init__(self, m):
        self.m, self.toggle, self.free_ram = m, 0, 0x1000000
        m.ask("outl", 0xCF8, 1 << 31 | 0x60)
        m.ask("outl", 0xCFC, MMCONFIG | 1)
        window = BAR0 | BAR0 >> 16
        for offset, value in (0x18, 0x010100), (0x20, window), (COMMAND, MEMORY_AND_MASTER):
            m.ask("writel", PORT_CONFIG + offset, value)
        self.enable()
        m.ask("readl", BAR0 + SEMAPHORE)
        m.ask("writel", BAR0 + RESET, 1 << 24)
        m.ask("clock_step", 1000 * MILLISECOND)
        self.enable()
        self.open()

    def enable(self):
        for offset, value in (0x10, BAR0), (COMMAND, MEMORY_AND_MASTER), (MSIX, 1 << 31):
            self.m.ask("writel", CONFIG_BEHIND_PORT + offset, value)

    def put(self, address, data):
        self.m.ask("write", address, len(data), "0x" + data.hex())

    def post(self, opcode, modifier=0, value=MAILBOX, output=MAILBOX, flags=0):
        self.toggle ^= 1 << 21
        words = struct.pack(">QIQII", value, modifier, output, 0,
                            1 << 23 | self.toggle | flags | opcode)
        for index, (word,) in enumerate(struct.iter_unpack("<I", words)):
            self.m.ask("writel", BAR0 + HCR + 4 * index, word)
        self.m.ask("clock_step", MILLISECOND)

    def status(self):
        return self.m.ask("readl", BAR0 + HCR + 0x18) & 0xFF

    def run(self, opcode, modifier=0, value=MAILBOX, mailbox=b""):
        self.put(MAILBOX, mailbox.ljust(0x200, b"\0"))
        self.post(opcode, modifier, value)
        assert self.status() == 0, hex(opcode)

    def lend(self, opcode, log_pages, icm=0):
        size = 4096 << log_pages
        address = -(-self.free_ram // size) * size
        self.free_ram = address + size
        self.run(opcode, 1, mailbox=struct.pack(">QQ", icm, address | log_pages))
        return address

    def open(self):
        self.run(0x04)  # QUERY_FW
        self.lend(0xFFF, 11)  # MAP_FA
        self.run(0xFF6)  # RUN_FW
        self.run(0x03)  # QUERY_DEV_CAP
        self.run(0xFFD, value=2**32 + 2**20)  # SET_ICM_SIZE
        self.lend(0xFFC, 12)  # MAP_ICM_AUX
        for kind in range(4):
            self.lend(0xFFA, 2, kind << 30)  # MAP_ICM
        memory = self.lend(0xFFA, 8, 2**32)

        # INIT_HCA: each table gets 64 KiB, and its logarithm shares a word with its base.
        hca = bytearray(0x200)
        tables = {0x100: 0, 0x30: 7, 0x48: 7, 0x50: 8, 0x60: 0, 0x70: 0, 0x80: 4, 0xC0: 0, 0xF0: 0}
        for index, (offset, log) in enumerate(tables.items()):
            struct.pack_into(">Q", hca, offset, 2**32 + (index << 16) + log)
        hca[0], hca[0xD3], hca[0xD7], hca[0xDB], hca[0xFB], hca[0x12A] = 2, 8, 2, 3, 9, 10
        self.run(0x07, mailbox=bytes(hca))

        self.put(memory + 0x200, struct.pack(">Q", EQ_RING | 1))
        self.run(0x13, 8, mailbox=struct.pack(">I8xI8xQ", 0x900, 4 << 24, 0x200))  # SW2HW_EQ
        self.run(0x12, 8, value=1 << 0x0A)  # MAP_EQ

    def interrupt(self, address, data, masked=False):
        for offset, value in enumerate((address, 0, data, int(masked))):
            self.m.ask("writel", BAR0 + MSIX_TABLE + 4 * offset, value)
        self.post(0x31, flags=HCR_EVENT)  # NOP
        self.m.ask("writel", BAR0 + MSIX_TABLE + 12, 0)

    def reset_bus(self):
        self.m.ask("writel", *SECONDARY_BUS_RESET)
        self.m.ask("writel", SECONDARY_BUS_RESET[0], 0)

    def assert_undisturbed(self):
        assert self.m.ask("readw", CONFIG_BEHIND_PORT + COMMAND) == MEMORY_AND_MASTER
        self.run(0x15, 8)  # QUERY_EQ


@contextmanager
def start(arguments):
    monitor, far = socket.socketpair()
    labctl = socket.socket(socket.AF_UNIX)  # with no guest to connect it to
    arguments = [*arguments, "-chardev", f"socket,id=monitor,fd={far.fileno()}",
                 "-mon", "monitor,mode=control"]
    with monitor, far, labctl, subprocess.Popen(
            arguments, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE, pass_fds=[far.fileno()]) as qemu:
        try:
            yield Machine(qemu, Control(monitor, labctl))
        finally:
            qemu.kill()


def machine(properties):
    return start(command_line(f"id=a,addr={SLOT},{properties}"))


@pytest.fixture
def driver():
    with start(command_line("id=a,bus=root", before=ROOT_PORT)) as m:
        yield Driver(m)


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


@pytest.mark.parametrize("address, place", [
    (BAR0 + HCR, "BAR0 at 0x80680"),
    (BAR0 + MSIX_TABLE, "BAR0 at 0x7c000"),
    (BAR2 + 0x80014, "BAR2 at 0x80014"),
])
def test_access_during_reset_is_seen_and_lost(address, place):
    with machine("card=cx3") as m:
        m.enable()
        m.ask("readl", BAR0 + SEMAPHORE)
        m.ask("writel", BAR0 + RESET, 1 << 24)
        m.ask("clock_step", 500 * MILLISECOND)
        m.ask("writel", address, 0x1234)
        assert m.ask("readl", address) == 0xFFFFFFFF
        m.ask("clock_step", 500 * MILLISECOND)
        m.enable()
        assert m.ask("readl", address) != 0x1234
        m.qemu.kill()
        assert m.qemu.stderr.read().splitlines() == [
            f"connectx: violation C4: card 1: {access} of {place} during the reset"
            for access in ("write", "read")]


def test_function_level_reset():
    with machine("card=cx3") as m:
        m.enable()
        assert [bool(m.ask("readl", BAR0 + OWNERSHIP)) for _ in range(2)] == [False, True]
        m.config(DEVICE_CONTROL, 0x8000)
        m.enable()
        assert m.ask("readl", BAR0 + OWNERSHIP) == 0


@pytest.mark.parametrize("card, resets", [("cx2", True), ("cx3", False)])
def test_leaving_d3hot_resets_the_older_cards(card, resets):
    with machine(f"card={card}") as m:
        m.enable()
        assert m.ask("readl", BAR0 + OWNERSHIP) == 0
        m.config(POWER_CONTROL, D3HOT)
        m.config(POWER_CONTROL, 0)
        m.enable()
        assert (m.ask("readl", BAR0 + OWNERSHIP) == 0) == resets


def test_firmware_cannot_run_in_d3hot(driver):
    driver.m.ask("writew", CONFIG_BEHIND_PORT + POWER_CONTROL, D3HOT)
    driver.m.ask("clock_step", 1000 * MILLISECOND)
    assert driver.m.control.counters("a")["violation.C17"] == 1


def test_bus_reset_resets_the_card_and_leaves_all_ones(driver):
    m = driver.m
    driver.reset_bus()
    assert m.ask("readl", BAR0 + HCR + 0x18) == 0xFFFFFFFF
    driver.enable()
    assert m.ask("readl", BAR0 + HCR + 0x18) == 0x63144526


@pytest.mark.parametrize("fault", ["dead", "dead forever", "unplug"])
def test_lost_card_reads_as_all_ones(driver, fault):
    m = driver.m

    def answers():
        places = CONFIG_BEHIND_PORT, BAR0 + HCR + 0x18, BAR0 + MSIX_TABLE
        return [m.ask("readl", place) != 0xFFFFFFFF for place in places]

    assert all(answers())
    m.control.fault("a", fault)
    m.ask("writel", CONFIG_BEHIND_PORT + DEVICE_CONTROL, 0x8000)
    assert not any(answers())
    driver.reset_bus()
    driver.enable()
    assert answers() == [fault == "dead"] * 3
    assert m.control.counters("a")["violations"] == 0


def test_function_reset_as_linux_does_it_breaks_no_rule(driver):
    m = driver.m
    m.ask("writew", CONFIG_BEHIND_PORT + COMMAND, 0x400)
    m.ask("clock_step", 1000 * MILLISECOND)
    m.ask("writel", CONFIG_BEHIND_PORT + DEVICE_CONTROL, 0x8000)
    m.ask("clock_step", 10000 * MILLISECOND)
    counters = m.control.counters("a")
    assert (counters["violations"], counters["live_eqs"], counters["fw_area_bytes"]) == (0, 0, 0)


@pytest.mark.parametrize("fault", ["aer", "unplug"])
def test_slot_faults_need_a_root_port(fault):
    with machine("card=cx3") as m, pytest.raises(LabError, match="behind a PCI Express root port"):
        m.control.fault("a", fault)


def test_message_reaches_memory(driver):
    driver.interrupt(SPARE_RAM, 0x1234)
    assert driver.m.ask("readl", SPARE_RAM) == 0x1234


@pytest.mark.parametrize("target", [SLOT_POWER_OFF, SECONDARY_BUS_RESET], ids=["unplug", "reset"])
@pytest.mark.parametrize("masked", [False, True], ids=["at_once", "when_unmasked"])
def test_message_reaches_no_device(driver, target, masked):
    driver.interrupt(*target, masked)
    driver.assert_undisturbed()

    driver.m.ask("writel", *target)
    assert driver.m.ask("readw", CONFIG_BEHIND_PORT + COMMAND) != MEMORY_AND_MASTER


@pytest.mark.parametrize("target", [PORT_CONFIG, CONFIG_BEHIND_PORT, BAR0 + MSIX_TABLE])
def test_dma_reaches_no_device(driver, target):
    driver.post(0x04, output=target)  # QUERY_FW
    assert driver.status() == 0x01
    driver.assert_undisturbed()


@pytest.mark.parametrize("devices, reason", [
    (["card=cx5"], "card is cx, cx2, cx3 or cx3pro, not 'cx5'"),
    (["vectors=many"], "vectors is a number from 0 to 256"),
    (["peer=nobody"], "nobody"),
    (["id=a", "id=b,peer=a", "id=c,peer=a"], "has no peer yet"),
])
def test_bad_properties(devices, reason):
    result = subprocess.run(command_line(*devices), capture_output=True, text=True, timeout=60)
    assert result.returncode == 1 and reason in result.stderr
