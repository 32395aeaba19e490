# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Runs commands in a guest.  This is the host's end of lab/guest/agent.c."""

import enum
import itertools
import os
import re
import select
import shlex
import signal
import socket
import struct
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from lab.errors import LabError

Command = str | Sequence[object]
Sink = Callable[[bytes], object]

HEADER = struct.Struct("<III")
CHUNK_BYTES = 32000
BOOT_SECONDS = 600
PING_SECONDS = 10
TIMEOUT_SECONDS = 300.0


class Frame(enum.IntEnum):
    """As enum frame_type in agent.c."""

    SPAWN = 0
    SPAWN_ON_TERMINAL = 1
    INPUT = 2
    RESIZE = 3
    SIGNAL = 4
    SETENV = 5
    CHDIR = 6
    PING = 7
    ALIVE = 8
    STARTED = 9
    INPUT_TAKEN = 10
    OUTPUT = 11
    ERROR_OUTPUT = 12
    EXITED = 13
    BOOTED = 14


@dataclass(frozen=True)
class Result:
    returncode: int
    stdout: str
    stderr: str


class CommandError(LabError):
    """A command failed, or did not do in time what was expected of it."""

    def __init__(self, problem: str, result: Result) -> None:
        output = (result.stdout[-4000:] + result.stderr[-4000:]).rstrip()
        super().__init__(f"{problem}\n{output}".rstrip())
        self.result = result


class Process:
    """A command in the guest, which leads a process group of its own."""

    def __init__(self, agent: "Agent", job: int, name: str,
                 sinks: tuple[Sink, Sink] | None) -> None:
        self.pid = 0
        self.returncode: int | None = None
        self._agent, self._job, self._name = agent, job, name
        self._stdout, self._stderr = bytearray(), bytearray()
        self._sinks = sinks or (self._stdout.extend, self._stderr.extend)
        self._input_taken = True
        self._abandoned = False

    @property
    def running(self) -> bool:
        return self.returncode is None

    @property
    def stdout(self) -> str:
        return self._stdout.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self._stderr.decode(errors="replace")

    def write(self, data: bytes, timeout: float | None = TIMEOUT_SECONDS) -> None:
        """Feeds standard input, as fast as the command reads it."""
        for start in range(0, len(data), CHUNK_BYTES):
            self._input_taken = False
            self._agent.send(Frame.INPUT, self._job, data[start:start + CHUNK_BYTES])
            self._await(lambda: self._input_taken or not self.running, timeout, "read its input")

    def close_input(self) -> None:
        self._agent.send(Frame.INPUT, self._job)

    def resize(self, size: os.terminal_size) -> None:
        self._agent.send(Frame.RESIZE, self._job, struct.pack("<4H", size[1], size[0], 0, 0))

    def kill(self, sig: int = signal.SIGKILL) -> None:
        """Signals the command and what it started, even after it has exited itself."""
        if not self._abandoned:
            self._agent.send(Frame.SIGNAL, self._job, struct.pack("<ii", self.pid, sig))

    def abandon(self) -> None:
        """Its kernel is gone, and the next may give its id to another."""
        self._abandoned = True
        if self.running:
            self.returncode = 128 + signal.SIGKILL

    def wait(self, check: bool = True, timeout: float | None = TIMEOUT_SECONDS) -> Result:
        self._await(lambda: not self.running, timeout, "end")
        if check and self.returncode:
            raise self._error(f"exited with status {self.returncode}")
        return self._result()

    def wait_for(self, pattern: str, timeout: float | None = TIMEOUT_SECONDS) -> re.Match[str]:
        """Waits until the output so far holds a match."""
        def search() -> re.Match[str] | None:
            return re.search(pattern, self.stdout + self.stderr, re.MULTILINE)

        self._await(lambda: bool(search()) or not self.running, timeout, f"print {pattern!r}")
        if match := search():
            return match
        raise self._error(f"exited with status {self.returncode} before printing {pattern!r}")

    def deliver(self, frame: int, data: bytes) -> None:
        """Takes a frame from the guest."""
        if frame in (Frame.OUTPUT, Frame.ERROR_OUTPUT):
            try:
                self._sinks[frame == Frame.ERROR_OUTPUT](data)
            except OSError:
                self.kill(signal.SIGPIPE)
        elif frame == Frame.INPUT_TAKEN:
            self._input_taken = True
        elif frame == Frame.STARTED:
            self.pid = int.from_bytes(data, "little", signed=True)
        elif frame == Frame.EXITED:
            self.returncode = int.from_bytes(data, "little")

    def _await(self, condition: Callable[[], bool], timeout: float | None, goal: str) -> None:
        if not self._agent.wait(condition, timeout):
            self.kill()
            raise self._error(f"did not {goal} within {timeout:g} s")

    def _result(self) -> Result:
        return Result(-1 if self.returncode is None else self.returncode, self.stdout, self.stderr)

    def _error(self, problem: str) -> CommandError:
        return CommandError(f"`{self._name}` {problem}", self._result())


class Agent:
    """The channel to one guest's agent, and the heartbeat that runs over it.

    Every wait calls `watch` a few times a second, which may end it by raising.
    """

    def __init__(self, channel: socket.socket, watch: Callable[[], None]) -> None:
        self.booted = False
        self.lost = ""  # why the guest no longer answers
        self._channel, self._watch = channel, watch
        self._hang_seconds = int(os.environ.get("LAB_HANG_SECONDS", "60"))
        self._processes: dict[int, Process] = {}
        self._jobs = itertools.count(1)
        self._changed = threading.Condition()
        self._sending = threading.Lock()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, frame: Frame, job: int = 0, data: bytes = b"") -> None:
        # The listener reports a channel that has closed.
        with self._sending, suppress(OSError):
            self._channel.sendall(HEADER.pack(frame, job, len(data)) + data)

    def setenv(self, name: str, value: str | None) -> None:
        self.send(Frame.SETENV, 0, os.fsencode(name if value is None else f"{name}={value}"))

    def chdir(self, directory: os.PathLike[str]) -> None:
        self.send(Frame.CHDIR, 0, os.fsencode(directory))

    def spawn(self, command: Command, sinks: tuple[Sink, Sink] | None = None,
              terminal: bool = False) -> Process:
        """Starts a shell line or an argument list.  Without sinks, its output is kept."""
        argv = ["sh", "-c", command] if isinstance(command, str) else list(map(str, command))
        name = command if isinstance(command, str) else shlex.join(argv)
        job = next(self._jobs)
        process = self._processes[job] = Process(self, job, name, sinks)
        self.send(Frame.SPAWN_ON_TERMINAL if terminal else Frame.SPAWN, job,
                  b"".join(os.fsencode(word) + b"\0" for word in argv))
        self.wait(lambda: process.pid != 0 or not process.running)
        if process.pid < 0:
            del self._processes[job]
            raise LabError(f"cannot start `{name}`: {os.strerror(-process.pid)}")
        return process

    def kill_all(self) -> None:
        """Ends every command, and whatever they left in their process groups."""
        processes = dict(self._processes)
        for process in processes.values():
            process.kill()
        for job, process in processes.items():
            process.wait(check=False, timeout=60)
            self._processes.pop(job, None)

    def wait(self, condition: Callable[[], bool], timeout: float | None = None) -> bool:
        started = time.monotonic()
        while True:
            with self._changed:
                if self._changed.wait_for(condition, 0.25):
                    return True
            self._watch()
            if timeout is not None and time.monotonic() - started > timeout:
                return False

    def _listen(self) -> None:
        try:
            while True:
                frame, job, length = HEADER.unpack(self._receive(HEADER.size))
                data = self._receive(length)
                if process := self._processes.get(job):
                    process.deliver(frame, data)
                with self._changed:
                    if frame == Frame.BOOTED:
                        while self._processes:
                            self._processes.popitem()[1].abandon()
                        self.booted = True
                    self._changed.notify_all()
        except TimeoutError as error:
            self.lost = str(error)
        except (EOFError, OSError, ValueError):
            self.lost = "the guest stopped"

    def _receive(self, length: int) -> bytes:
        data = b""
        while len(data) < length:
            self._await_data()
            if not (more := self._channel.recv(length - len(data))):
                raise EOFError
            data += more
        return data

    def _await_data(self) -> None:
        """Counts silent seconds one by one, so that a suspended host sees no hang."""
        for silent in itertools.count(1):
            if select.select([self._channel], [], [], 1)[0]:
                return
            limit = self._hang_seconds if self.booted else max(self._hang_seconds, BOOT_SECONDS)
            if silent >= limit:
                break
            # A writer that is stuck holds the lock; its frame will do for a ping.
            if silent == min(PING_SECONDS, limit // 2) and not self._sending.locked():
                self.send(Frame.PING)
        raise TimeoutError(f"the guest hangs: no heartbeat for {limit} s" if self.booted
                           else f"the guest hangs: it did not boot within {limit} s")
