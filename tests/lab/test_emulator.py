# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Faults of QEMU itself that the lab's build mends."""

import pytest

# Card a's first MSI-X entry is masked, and lies above card b's BAR, which comes and goes.
READ_WHILE_REMAPPING = """
import mmap, os

def device_file(card, name):
    return os.open(f"/sys/bus/pci/devices/{os.environ[card]}/{name}", os.O_RDWR)

if not (remapper := os.fork()):
    config = device_file("PCI_B", "config")
    command = os.pread(config, 1, 4)[0]
    for value in [command ^ 2, command] * 300:
        os.pwrite(config, bytes([value]), 4)
    os._exit(0)

entry = memoryview(mmap.mmap(device_file("PCI_A", "resource0"), 4096, offset=0x7c000)).cast("I")
seen = set()
while not os.waitpid(remapper, os.WNOHANG)[0]:
    seen.update(entry[3] for _ in range(100))
print(seen)
"""


@pytest.mark.guest(driver="none")
def test_registers_stay_put_while_another_cpu_moves_a_bar(guest):
    assert guest.run(["python3", "-c", READ_WHILE_REMAPPING]).stdout == "{1}\n"
