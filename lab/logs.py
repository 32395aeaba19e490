# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Finds what fails a run in the kernel's console and in the model's messages."""

import re
import threading
from pathlib import Path

from lab.config import parse_rule

VIOLATION = re.compile(r"connectx: violation (\w+):")
KERNEL_REPORT = re.compile(
    r"^\[[ \d.]+\] (?:"
    r"WARNING: |(?:watchdog: )?BUG[: ]|kernel BUG at |Oops: |UBSAN: |Kernel panic"
    r"|INFO: (?:task .* blocked|trying to register non-static key)"
    r"|rcu: INFO: .* stall|irq \d+: nobody cared|DMAR: \[(?:DMA|INTR-REMAP)"
    r")")


class Log:
    """A file that QEMU is writing, read as whole lines from a movable start."""

    def __init__(self, path: Path, pattern: re.Pattern[str]) -> None:
        path.touch()
        self.path = path
        self._pattern = pattern
        self._start = self._scanned = 0
        self._matches: list[re.Match[str]] = []
        self._lock = threading.Lock()

    def text(self) -> str:
        return self._decode(self._read(self._start))

    def matches(self) -> list[re.Match[str]]:
        with self._lock:
            data = self._read(self._scanned)
            data = data[:data.rfind(b"\n") + 1]
            self._scanned += len(data)
            self._matches += filter(None, map(self._pattern.search,
                                              self._decode(data).splitlines()))
            return list(self._matches)

    def forget(self) -> None:
        """Moves the start past what has been scanned, so that no match goes unseen."""
        with self._lock:
            self._start = self._scanned
            self._matches.clear()

    def _read(self, offset: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(offset)
            return file.read()

    @staticmethod
    def _decode(data: bytes) -> str:
        return data.decode(errors="replace").replace("\r", "")


class Logs:
    """One guest's two logs, and which of their reports are expected."""

    def __init__(self, directory: Path, node: str, rules: tuple[str, ...]) -> None:
        self.kernel = Log(directory / f"{node}-kernel.log", KERNEL_REPORT)
        self.model = Log(directory / f"{node}-qemu.log", VIOLATION)
        self._standing_rules = frozenset(map(parse_rule, rules))
        self.expected_rules = set(self._standing_rules)
        self.expected_reports: list[str] = []

    def problems(self) -> list[str]:
        violations = [f"the model reports: {match.string}" for match in self.model.matches()
                      if match[1].upper() not in self.expected_rules]
        reports = [f"the kernel reports: {match.string}" for match in self.kernel.matches()
                   if not any(re.search(allowed, match.string)
                              for allowed in self.expected_reports)]
        return violations + reports

    def forget(self) -> None:
        self.kernel.forget()
        self.model.forget()
        self.expected_rules = set(self._standing_rules)
        self.expected_reports.clear()
