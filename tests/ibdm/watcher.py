# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""ibdm in a guest."""

import json
import signal

import pytest

from tests.ibdm.agent import headline

DRIVERS = ["hermon", pytest.param("mlx4", marks=pytest.mark.sweep)]
FROM_A = "-C $HCA_A -P 1"


def scan(guest, arguments=FROM_A):
    return json.loads(guest.run(f"ibdm --json {arguments}").stdout)


def assert_same_lines_as_ibsrpdm(guest):
    lines = guest.run("ibdm --srp").stdout.splitlines()
    theirs = guest.run("modprobe scsi_mod && ibsrpdm -c")  # without it, it prints no line
    assert sorted(lines) == sorted(theirs.stdout.splitlines()), theirs.stderr
    return lines


class Watcher:
    """It never rescans, so only a notice or an event can tell it anything."""

    def __init__(self, guest, arguments=FROM_A):
        self.guest, self.taken = guest, 0
        self.process = guest.spawn(f"exec ibdm watch --json --rescan 0 {arguments}")

    def events(self):
        return [json.loads(line) for line in self.process.stdout.split("\n")[self.taken:-1]]

    def expect(self, *headlines):
        """Waits for all of these, and takes every event so far."""
        def seen():
            return set(headlines) <= set(map(headline, self.events()))

        self.guest.agent.wait(lambda: seen() or not self.process.running, 120)
        assert seen(), self.process.stdout + self.process.stderr
        events = self.events()
        self.taken += len(events)
        return events

    def wakeups(self):
        status = self.guest.run(f"grep ctxt_switches /proc/{self.process.pid}/status").stdout
        return sum(map(int, status.split()[1::2]))

    def is_asleep(self):
        return self.guest.run(f"cut -d' ' -f3 /proc/{self.process.pid}/stat").stdout == "S\n"

    def stop(self):
        self.process.kill(signal.SIGTERM)
        self.process.wait()


def subscriptions(guest):
    return guest.run(f"saquery {FROM_A} IIR").stdout.count("InformInfoRecord dump")
