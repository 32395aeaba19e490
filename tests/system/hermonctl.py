# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Running hermonctl in a guest that starts under mlx4."""

import re
import zlib

from tests.system.binding import PCI_DRIVERS


def start_under_mlx4(guest):
    guest.module("hermon")
    guest.load_driver("mlx4", active=False)


def run(guest, words, status=0, prefix=""):
    result = guest.run(f"{prefix} hermonctl {words}", check=False)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def holders(guest):
    """Which driver has card a, and which card b."""
    names = {pci: name for name, pci in PCI_DRIVERS.items()}
    links = guest.run("for card in $PCI_A $PCI_B; do "
                      "basename $(readlink /sys/bus/pci/devices/$card/driver || echo none); done")
    return [names.get(link, link) for link in links.stdout.split()]


def reseal(report):
    """Gives an edited report the checksum that it needs."""
    body = report[:report.index("\ncrc32 ")]
    return f"{body}\ncrc32 {zlib.crc32(re.sub(r'\s', '', body).encode()):08x}\n"
