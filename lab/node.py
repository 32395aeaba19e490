# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""One running QEMU: its channels, its logs and the commands in its guest."""

import os
import shlex
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from lab import build, machine
from lab.agent import TIMEOUT_SECONDS, Agent, Command, Process, Result
from lab.build import BUILD, CHECKOUT
from lab.config import Config
from lab.control import Control
from lab.errors import LabError
from lab.logs import Logs
from lab.machine import Share

GUEST_PATH = (CHECKOUT / "lab/guest/bin", BUILD / "bin",
              "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")


def start_child(cleanup: ExitStack, argv: Sequence[str | Path], log: Path,
                fds: Sequence[int] = ()) -> subprocess.Popen[bytes]:
    """Starts a host process that cannot outlive this one, even if this one is killed."""
    def stop() -> None:
        child.terminate()  # which lets it finish traces and captures
        try:
            child.wait(10)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()

    with log.open("ab") as output:
        child = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", *argv], cwd=CHECKOUT, pass_fds=fds,
            stdin=subprocess.DEVNULL, stdout=output, stderr=output, process_group=0)
    cleanup.callback(stop)
    return child


class Node:
    """A guest as a machine, with no regard to RDMA."""

    def __init__(self, config: Config, number: int, directory: Path) -> None:
        self.config, self.number = config, number
        self.env: dict[str, str] = {}
        self.shared = directory / "shared"
        self.logs = Logs(directory, f"node{number}", config.expect)
        self._shares = [Share(Path(path), Path(path))
                        for path in sorted({str(CHECKOUT), *map(str, config.share)})]
        if config.kernel != "stock":
            modules = (BUILD / config.kernel / "modules").resolve()
            self._shares.append(Share(modules, Path("/lib/modules", modules.name), False))

    def launch(self, cleanup: ExitStack, watch: Callable[[], None], links: list[int],
               switch_ports: dict[str, Path]) -> None:
        ours, theirs = {}, {}
        with ExitStack() as handed_over:
            for name in ("agent", "labctl", "monitor"):
                near, far = socket.socketpair()
                ours[name] = cleanup.enter_context(near)
                theirs[name] = handed_over.enter_context(far).fileno()
            peer = socket.socketpair(type=socket.SOCK_DGRAM) if self.config.virtio_peer else ()
            peer_ends = [handed_over.enter_context(end).fileno() for end in peer]
            self._qemu = start_child(cleanup, [
                BUILD / "qemu/qemu-system-x86_64", *machine.board(self.config),
                *machine.kernel(self.config, self.number),
                *machine.cards(self.config, self.number, switch_ports, peer_ends),
                *machine.virtio_peer(peer_ends),
                *machine.file_systems(self.config, self._shares),
                *machine.network(self.number, links),
                *machine.channels(theirs, self.logs.kernel.path),
            ], self.logs.model.path, [*theirs.values(), *links, *peer_ends])
        try:
            self.control = Control(ours["monitor"], ours["labctl"])
        except LabError:
            raise LabError(f"QEMU did not start: {self.model_log().strip()}") from None
        self.agent = Agent(ours["agent"], watch)

    def finish_boot(self) -> None:
        self.agent.wait(lambda: self.agent.booted)
        self.setenv({"PATH": ":".join(map(str, GUEST_PATH)), "HOME": "/root", "USER": "root",
                     "LANG": "C.UTF-8", "TERM": "dumb"})
        steps = []
        for number, share in enumerate(self._shares):
            where = shlex.quote(str(share.guest))
            options = "cache=mmap" if share.writable else "cache=loose,ro"
            steps += [f"mkdir -p {where}",
                      f"mount -t 9p -o msize=512000,{options} share{number} {where}"]
        self.run(["/usr/bin/busybox", "sh", "-ec", "\n".join(steps)])
        self.agent.chdir(CHECKOUT)

    def suspend(self, state: str = "deep", timeout: float = TIMEOUT_SECONDS) -> None:
        """Sleeps and wakes again.  In "deep" (S3) the cards lose power; in "s2idle" they do not."""
        state = state.strip().lower()
        if state not in ("deep", "s2idle"):
            raise LabError(f"the sleep state is deep or s2idle, not {state!r}")
        if not self.config.can_suspend:
            raise LabError("only a guest made with can_suspend=True can suspend")
        self.run(f"echo {state} >/sys/power/mem_sleep")
        # The host cannot see when s2idle has begun, so the kernel's test mode ends it.
        if self.run("test -e /sys/power/pm_test", check=False).returncode == 0:
            self.run(f"echo {'none' if state == 'deep' else 'platform'} >/sys/power/pm_test && "
                     "echo 1 >/sys/module/suspend/parameters/pm_test_delay")
        elif state == "s2idle":
            raise LabError(f"the {self.config.kernel} kernel cannot wake from s2idle: use deep")
        sleeper = self.spawn("echo mem >/sys/power/state")

        def awake() -> bool:
            if self.control.qmp("query-status")["status"] == "suspended":
                self.control.qmp("system_wakeup")
            return not sleeper.running

        if not self.agent.wait(awake, timeout):
            raise LabError(f"the guest did not sleep and wake within {timeout:g} s")
        sleeper.wait()

    def replace_kernel(self, crash: bool, timeout: float) -> None:
        """Boots the same kernel afresh, with no reset of the machine."""
        self.run(["kexec", "--load-panic" if crash else "--load", "--reuse-cmdline", "--initrd",
                  BUILD / self.config.kernel / "initramfs", machine.packed_kernel(self.config)])
        self.save_gcov()
        self.run(["sync"])
        self.agent.booted = False
        last = self.spawn("echo c >/proc/sysrq-trigger" if crash else "kexec --exec")
        self.agent.wait(lambda: not last.running, timeout)
        if not self.agent.booted:
            raise LabError(f"no new kernel came up within {timeout:g} s\n{last.stderr}".rstrip())
        environment = dict(self.env)
        self.finish_boot()
        self.setenv(dict(environment))

    def setenv(self, changes: dict[str, str | None]) -> None:
        """Changes the environment of later commands; None removes a variable."""
        for name, value in changes.items():
            self.agent.setenv(name, value)
            if value is None:
                self.env.pop(name, None)
            else:
                self.env[name] = value

    def spawn(self, command: Command) -> Process:
        return self.agent.spawn(command)

    def run(self, command: Command, check: bool = True, timeout: float | None = TIMEOUT_SECONDS,
            input: bytes = b"") -> Result:
        process = self.spawn(command)
        process.write(input, timeout)
        process.close_input()
        return process.wait(check, timeout)

    def wait_until(self, condition: str, timeout: float = 60) -> None:
        self.run(f"until {condition}; do sleep 0.1; done", timeout=timeout)

    def wait_listening(self, port: int, timeout: float = 60) -> None:
        """Waits for a TCP server in the first network namespace."""
        self.wait_until(f"grep -qE ':{port:04X} 0+:0000 0A' /proc/net/tcp /proc/net/tcp6", timeout)

    def module(self, name: str) -> Path:
        return build.module(name, self.config.kernel)

    def insmod(self, name: str, *parameters: str) -> None:
        self.run(["insmod", self.module(name), *parameters])

    def kmemleak(self) -> str:
        """Reports the memory leaked since the last call."""
        # kmemleak names an object once it is 5 s old and two scans have found it unchanged.
        return self.run("cd /sys/kernel/debug && echo scan >kmemleak && sleep 5 && "
                        "echo scan >kmemleak && cat kmemleak && echo clear >kmemleak").stdout

    def save_gcov(self) -> None:
        """Puts the kernel's counts, of unloaded modules too, in a new directory in LAB_GCOV."""
        if store := os.environ.get("LAB_GCOV"):
            # A broken guest loses its counts, and fails for what broke it.
            with suppress(LabError):
                self.run(["cp", "-R", f"/sys/kernel/debug/gcov{BUILD}/debug/.",
                          tempfile.mkdtemp(dir=store)])

    def dmesg(self) -> str:
        return self.logs.kernel.text()

    def model_log(self) -> str:
        return self.logs.model.text()

    def violations(self) -> list[str]:
        return [match[1] for match in self.logs.model.matches()]

    def problems(self) -> list[str]:
        problems = self.logs.problems()
        if self.agent.lost:
            problems.append(self.agent.lost + self._qemu_fate())
        return problems

    def _qemu_fate(self) -> str:
        time.sleep(0.2)  # its sockets close just before it can be reaped
        status = self._qemu.poll()
        if not status:
            return ""
        fate = signal.strsignal(-status) if status < 0 else f"status {status}"
        return f": QEMU ended with {fate}: {self.model_log()[-500:].strip()}"
