# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""lab/run: boots a guest, and connects this process's streams to one command in it."""

import argparse
import os
import select
import signal
import sys
import termios
import threading
import tty
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial

from lab import Config, Guest, LabError, Process, build
from lab.agent import CHUNK_BYTES
from lab.config import CHOICES

LAB_FAILED = 125
STDIN, STDOUT, STDERR = range(3)


def word(text: str) -> str:
    return text.strip().lower()


def number(text: str) -> int:
    return int(text, 16 if word(text).startswith("0x") else 10)


def parse_arguments(argv: list[str]) -> tuple[Config, list[str]]:
    parser = argparse.ArgumentParser(
        prog="lab/run", usage="%(prog)s [OPTIONS] [-- COMMAND [ARGUMENT...]]", allow_abbrev=False,
        argument_default=argparse.SUPPRESS,
        description="Boots a guest with two ConnectX cards cabled to each other, and runs a "
        "command in it as root, in the checkout; with no command, a shell.",
        epilog=f"The exit status is the command's, or {LAB_FAILED} if the lab failed, the model "
        "reported a violation, the kernel warned or the guest hung.")
    add = parser.add_argument
    for name, choices in CHOICES.items():
        add(f"--{name}", type=word, choices=choices, help=f"default: {getattr(Config, name)}")
    add("--cpus", type=number, metavar="N", help=f"default: {Config.cpus}")
    add("--possible-cpus", type=number, metavar="N", help="CPUs in all; --cpus of them are online")
    add("--memory", type=number, metavar="MIB", help=f"default: {Config.memory}")
    add("--nodes", type=number, metavar="N",
        help="guests on one switch; the first reaches the others with ssh node1, node2, ...")
    add("--set", action="append", metavar="[a.|b.]NAME=VALUE", help="a property of the model")
    add("--expect", action="append", metavar="ID", help="this rule may be broken")
    add("--share", action="append", metavar="DIR", help="at the same path in the guest, writable")
    add("--append", action="append", metavar="ARGUMENT", help="to the kernel's command line")
    add("--count", action="store_true",
        help="one CPU, a prompt model, and rdtsc counts instructions")

    split = argv.index("--") if "--" in argv else len(argv)
    options = vars(parser.parse_args(argv[:split]))
    if options.get("count") and options.get("cpus", 1) != 1:
        parser.error("--count means one CPU")
    options |= {name: tuple(value) for name, value in options.items() if isinstance(value, list)}
    try:
        return Config(ipoib=True, **options), argv[split + 1:]
    except LabError as error:
        parser.error(str(error))


def write_all(fd: int, data: bytes) -> None:
    while data:
        select.select([], [fd], [])  # the caller's descriptor may be non-blocking
        data = data[os.write(fd, data):]


def feed_input(process: Process) -> None:
    # The main thread reports whatever ends the guest.
    with suppress(OSError, LabError):
        while process.running and select.select([STDIN], [], []):
            if not (data := os.read(STDIN, CHUNK_BYTES)):
                break
            process.write(data, timeout=None)
    process.close_input()


@contextmanager
def raw_terminal(process: Process) -> Iterator[None]:
    """Leaves editing, echo and Ctrl-C to the guest's terminal."""
    resized = threading.Event()

    def follow_size() -> None:
        while True:
            process.resize(os.get_terminal_size(STDIN))
            resized.wait()
            resized.clear()

    signal.signal(signal.SIGWINCH, lambda *_: resized.set())
    threading.Thread(target=follow_size, daemon=True).start()
    saved = tty.setraw(STDIN, termios.TCSANOW)
    try:
        yield
    finally:
        termios.tcsetattr(STDIN, termios.TCSADRAIN, saved)


def attend(guest: Guest, command: list[str]) -> int:
    interactive = not command and os.isatty(STDIN)
    if interactive:
        guest.setenv({"TERM": os.environ.get("TERM", "dumb")})
    sinks = partial(write_all, STDOUT), partial(write_all, STDERR)
    process = guest.agent.spawn(command or ["bash"], sinks, terminal=interactive)
    # A background job that reads its terminal gets an error, and is not stopped.
    signal.signal(signal.SIGTTIN, signal.SIG_IGN)
    with raw_terminal(process) if interactive else nullcontext():
        threading.Thread(target=feed_input, args=(process,), daemon=True).start()
        return process.wait(check=False, timeout=None).returncode


def run(config: Config, command: list[str]) -> int:
    if not os.environ.get("LAB_NO_MODULE"):
        build.module("hermon", config.kernel)
    with Guest(config) as guest:
        try:
            status = attend(guest, command)
        finally:
            for node in guest.nodes:
                sys.stderr.write(node.model_log())
        guest.keep_logs = status != 0
    if status:
        print(f"lab: the command exited with status {status}; "
              f"the guest's logs are in {guest.directory}", file=sys.stderr)
    return status


def main() -> int:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        return run(*parse_arguments(sys.argv[1:]))
    except LabError as error:
        for line in error.describe().splitlines():
            print(f"lab: {line}", file=sys.stderr)
        return LAB_FAILED


if __name__ == "__main__":
    sys.exit(main())
