# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The command and the library on the simulated fabric of simulator.h, under ASan and UBSan."""

import json
import subprocess
from collections import namedtuple
from dataclasses import dataclass
from tempfile import NamedTemporaryFile

from lab import build
from tests.ibdm.agent import headline

SA, DM = 3, 6
SANITIZER_STATUS = 99
Sent = namedtuple("Sent", "ms local lid sl kind method attribute modifier")


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    sent: list
    ms: int
    waits: int
    allocations: int
    subscriptions: int  # left behind

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def unit(self):
        [unit] = self.json["units"]
        return unit

    @property
    def lines(self):
        return [json.loads(line) for line in self.stdout.splitlines()]

    def asked(self, attribute, kind=DM):
        return [each for each in self.sent if (each.kind, each.attribute) == (kind, attribute)]


def run(program, arguments, script, steps="", locale="C.UTF-8"):
    with NamedTemporaryFile("r") as trace:
        result = subprocess.run(
            [build.program(program), *arguments], input=steps, capture_output=True, text=True,
            timeout=600, env={
                "IBDM_SCRIPT": "\n".join(map(str.strip, script.replace(";", "\n").splitlines())),
                "IBDM_TRACE": trace.name, "LC_ALL": locale,
                **{f"{name}SAN_OPTIONS": f"exitcode={SANITIZER_STATUS}" for name in ("A", "UB")}})
        rows = [list(map(int, line.split())) for line in trace]
    assert 0 <= result.returncode <= 3 and rows and len(rows[-1]) == 4, result.stderr[-4000:]
    return Run(result.returncode, result.stdout, result.stderr,
               [Sent(*row) for row in rows[:-1]], *rows[-1])


def ibdm(script, *arguments, **options):
    return run("ibdm-simulated", arguments, script, **options)


def scan(script, *arguments):
    """From one local port, unless the script adds more."""
    return ibdm(f"local 0; {script}", "--json", *arguments)


def call(script, *steps):
    result = run("ibdm-caller", (), script, "\n".join(steps))
    assert result.status == 0, result.stderr[-4000:]
    return result


def watch(script, *changes, arguments=("--rescan", "0"), pause_ms=40000):
    """Gives the run, and the events at its start and after each change."""
    lines = [script]
    for number, change in enumerate(changes, 1):
        lines += [f"at {number * pause_ms} {line.strip()}"
                  for line in ["mark change", *change.split(";")] if line]
    lines.append(f"at {(len(changes) + 1) * pause_ms} stop")
    result = ibdm(";".join(lines), "watch", "--json", *arguments)
    assert result.status == 0, result.stderr
    return result, [[headline(json.loads(line)) for line in part.splitlines()]
                    for part in result.stdout.split("mark change\n")]
