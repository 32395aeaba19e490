# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""How much of a guest's memory its kernel holds, whatever it holds it for."""

import re

from lab import Guest

PAGE_BYTES = 4096
FREE_OR_USER = ("pages free", "count:", "nr_inactive_anon", "nr_active_anon",
                "nr_inactive_file", "nr_active_file", "nr_unevictable")

# The sleeps let deferred frees run. They cost nothing: a counting guest skips idle time.
SETTLE = """
for pass in 1 2; do
    sleep 10
    echo 3 >/proc/sys/vm/drop_caches
done
for cache in /sys/kernel/slab/*/shrink; do echo 1 >$cache; done
echo 1 >/proc/sys/vm/stat_refresh
"""


def kernel_bytes(guest: Guest) -> int:
    """Every page that is neither free, nor a process's, nor in the page cache."""
    zones = guest.run(SETTLE + "cat /proc/zoneinfo").stdout

    def total(name: str) -> int:
        return sum(map(int, re.findall(rf"^\s*{name}\s+(\d+)$", zones, re.MULTILINE)))

    return PAGE_BYTES * (total("managed") - sum(map(total, FREE_OR_USER)))
