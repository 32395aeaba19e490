# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""lab/run as an outside script meets it."""

import os
import pty
import random
import re
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

from lab import CHECKOUT

RUN = [CHECKOUT / "lab/run", "--driver", "none", "--cpus", "1"]
LAB_FAILED = 125


def run(*arguments, input=b"", env=None):
    return subprocess.run([*RUN, *arguments], input=input, capture_output=True, timeout=600,
                          env=os.environ | (env or {}))


def kept_logs(result):
    return Path(re.search(r"logs are in (.*)", result.stderr.decode())[1])


def children(pid):
    found = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()
    return [int(child) for child in found]


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "state=", str(pid)], capture_output=True).stdout
    return state.strip() not in (b"", b"Z")


def test_streams_status_and_shares_are_the_commands_own(tmp_path):
    share = tmp_path / "a, b"
    share.mkdir()
    (share / "in").write_text("from the host\n")
    data = random.Random(1).randbytes(1 << 20)
    script = 'cat; cat "$1/in" >&2; pwd >"$1/out"; printf "[%s]" "$@" >&2; exit 42'
    result = run(f"--share={share}/", "--", "sh", "-c", script, "sh", share, "", "--share", "$x *",
                 input=data)
    assert result.returncode == 42
    assert result.stdout == data
    assert f"from the host\n[{share}][][--share][$x *]" in result.stderr.decode()
    assert (share / "out").read_text() == f"{CHECKOUT}\n"


def test_values_as_people_type_them():
    result = run("--card", " CX3Pro", "--link", "IB", "--memory", "0x200", "--cpus", " 3 ",
                 "--set", " Seed = 0X10", "--set", "B.seed=7", "--expect", "c7", "--",
                 "sh", "-c", "nproc; labctl get A seed; labctl get b SEED; lspci -nd 15b3:1007")
    assert result.returncode == 0, result.stderr
    cpus, seed_a, seed_b, *cards = result.stdout.decode().splitlines()
    assert (cpus, seed_a, seed_b, len(cards)) == ("3", "0x10", "7", 2)


@pytest.mark.parametrize("arguments, cause", [
    ("--driver mlx5", "invalid choice: 'mlx5'"),
    ("--cpus 0", "cpus must be from 1 to 128"),
    ("--cpus many", "invalid number value: 'many'"),
    ("--cpus 4 --possible-cpus 2", "more than 2 possible"),
    ("--memory 16", "memory must be from 256"),
    ("--count --cpus 2", "one CPU"),
    ("--count --nodes 2", "other nodes"),
    ("--set seed", "NAME=VALUE"),
    ("--set c.seed=1", "no card is called 'c'"),
    ("--set x,id=1", "not a property's name"),
    ("--set nonesuch=1", "nonesuch"),
    ("--set seed=1,prompt=on", "seed"),
    ("--expect everything", "not a rule's id"),
    ("--share /nonexistent", "not a directory"),
    ("--share /", "cannot be shared"),
    ("--frobnicate", "unrecognized arguments"),
    ("true", "unrecognized arguments"),
])
def test_a_bad_option_is_named(arguments, cause):
    result = run(*arguments.split(), "--", "echo", "ran")
    assert result.returncode != 0
    assert result.stdout == b""
    assert cause in result.stderr.decode()


def test_a_kernel_warning_fails_a_command_that_succeeds():
    result = run("--", "sh", "-c", "echo 'WARNING: CPU: 0 PID: 1 at nowhere' >/dev/kmsg")
    assert result.returncode == LAB_FAILED
    assert b"at nowhere" in result.stderr
    assert "at nowhere" in (kept_logs(result) / "node0-kernel.log").read_text()


def test_a_panic_is_named():
    result = run("--", "sh", "-c", "echo c >/proc/sysrq-trigger")
    assert result.returncode == LAB_FAILED
    assert b"Kernel panic" in result.stderr


@pytest.mark.sweep
def test_a_hang_ends_the_run_but_a_silent_busy_command_does_not():
    script = "timeout 15 sh -c 'while :; do :; done'; echo alive; sleep 1; " \
        "busybox halt -fn; echo dead"
    result = run("--", "sh", "-c", script, env={"LAB_HANG_SECONDS": "12"})
    assert result.returncode == LAB_FAILED
    assert result.stdout == b"alive\n"
    assert b"no heartbeat" in result.stderr


def test_a_killed_run_leaves_no_qemu():
    with subprocess.Popen([*RUN, "--", "sh", "-c", "echo up; sleep 1000"],
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as lab:
        assert lab.stdout.readline() == b"up\n"
        [qemu] = children(lab.pid)
        lab.kill()
    deadline = time.monotonic() + 30
    while is_alive(qemu):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_closed_output_ends_the_command():
    with subprocess.Popen([*RUN, "--", "yes"], stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE) as lab:
        assert lab.stdout.readline() == b"y\n"
        lab.stdout.close()
        assert lab.wait(120) == 128 + signal.SIGPIPE


def test_a_terminal_gets_a_shell_with_job_control():
    ours, theirs = pty.openpty()
    subprocess.run(["stty", "rows", "31", "cols", "97"], stdin=theirs, check=True)

    def type_until(keys, expected):
        os.write(ours, keys)
        seen = b""
        while expected not in seen:
            assert select.select([ours], [], [], 300)[0], seen
            seen += os.read(ours, 4096)

    with subprocess.Popen(RUN, stdin=theirs, stdout=theirs, stderr=theirs) as lab:
        try:
            type_until(b"", b"root@node0")
            type_until(b"stty size\r", b"31 97")
            type_until(b"sh -c 'echo $((6 * 7)); exec sleep 1000'\r", b"42")
            type_until(b"\x03", b"root@node0")
            os.write(ours, b"exit 3\r")
            assert lab.wait(120) == 3
        finally:
            lab.kill()
            os.close(ours)
            os.close(theirs)
