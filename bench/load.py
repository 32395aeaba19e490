# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What it costs to load the driver for one card: firmware commands and memory."""

from lab import Config, Guest

from .memory import kernel_bytes
from .table import Figure

OVERRIDE_B = "/sys/bus/pci/devices/$PCI_B/driver_override"
# The CPUs, and the target
IDLE_ROWS = {"idle.2": (2, 0.5), "idle.16": (16, 0.25)}


def load_once(guest: Guest, driver: str) -> tuple[int, float]:
    """Nothing here queries the device, since a query would count as the driver's command."""
    memory, commands = kernel_bytes(guest), guest.counters("a")["commands"]
    guest.run(["lab-rdma", "load", driver])
    guest.wait_until("[ -d /sys/bus/pci/devices/$PCI_A/infiniband ]")
    commands = guest.counters("a")["commands"] - commands
    memory = kernel_bytes(guest) - memory
    guest.unload_driver()
    return commands, memory / 1024


def measure(guest: Guest, driver: str, rounds: int) -> list[Figure]:
    if driver == "hermon":
        guest.module(driver)
    guest.run(f"echo none >{OVERRIDE_B}")
    commands, kib = zip(*(load_once(guest, driver) for _ in range(rounds)))
    guest.run(f"echo >{OVERRIDE_B}")
    return [Figure("load: firmware commands", list(commands), ratio_target=0.25),
            Figure("load: idle memory, KiB", list(kib), ratio_target=0.6)]


def measure_idle(driver: str, rows: list[str], rounds: int) -> list[Figure]:
    """A guest with several CPUs cannot skip idle time, so each has one round."""
    figures = []
    for cpus, target in map(IDLE_ROWS.__getitem__, rows):
        with Guest(Config(driver="none", cpus=cpus)) as guest:
            _, memory = measure(guest, driver, 1)
        figures.append(Figure(f"idle memory on {cpus} CPUs, KiB", memory.rounds, target))
    return figures
