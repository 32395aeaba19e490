# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Guests with their cards: drivers, subnet managers, and the fabric between nodes."""

import shlex
import shutil
import socket
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from lab import build
from lab.agent import TIMEOUT_SECONDS, CommandError
from lab.build import BUILD
from lab.config import CARDS, CHOICES, Config, parse_rule
from lab.errors import LabError
from lab.machine import PCI_ADDRESSES
from lab.node import Node, start_child

CARD_NAMES = ("HCA_A", "HCA_B", "NET_A", "NET_B")
ACTIVE_SECONDS = 120
# After a report, commands get this long to end and the report to be printed whole.
GRACE_SECONDS = 5


class RdmaNode(Node):
    """A guest and its two cards."""

    def __init__(self, config: Config, number: int, directory: Path) -> None:
        super().__init__(config, number, directory)
        self.driver = "none"
        self._as_booted = True
        self._discarded = False

    def counters(self, card: str) -> dict[str, int]:
        return self.control.counters(card)

    def fault(self, card: str, name: str, *arguments: object) -> None:
        self.control.fault(card, name, *arguments)

    def get(self, card: str, name: str) -> Any:
        return self.control.get(card, name)

    def set(self, card: str, name: str, value: object) -> None:
        self.control.set(card, name, value)

    def qmp(self, command: str, **arguments: object) -> Any:
        return self.control.qmp(command, **arguments)

    def expect(self, *rules: str) -> None:
        self.logs.expected_rules.update(map(parse_rule, rules))

    def expect_kernel(self, pattern: str) -> None:
        self.logs.expected_reports.append(pattern)

    @property
    def provider(self) -> str:
        """The library that should serve the cards.  The native one leaves mlx4 alone."""
        if self.config.provider == "stock" or self.driver != "hermon":
            return "libmlx4.so.1"
        root = build.provider()
        return f"/{next(root.rglob('libhermon-*.so')).relative_to(root)}"

    def load_driver(self, driver: str, active: bool = True, options: str = "") -> None:
        """Loads a driver and, unless told otherwise, brings its ports to active."""
        if driver == "hermon":
            self.module("hermon")
        self._as_booted = False
        self.run(["lab-rdma", "load", driver, *shlex.split(options)])
        self.driver = driver
        self._learn_names()
        if active:
            self._require_devices()
            self._require_provider()
            self.start_ethernet()
            if self.config.cable:
                self.start_opensm()
                self.wait_active()

    def unload_driver(self) -> None:
        self._as_booted = False
        self.run(["lab-rdma", "unload"])
        self.driver = "none"
        self.setenv(dict.fromkeys(CARD_NAMES))

    def start_opensm(self, *options: str) -> None:
        # Timed sweeps would never pause on a counting guest's racing clock.
        self.run(["lab-rdma", "opensm", *(["--sweep", "0"] if self.config.count else []), *options])

    def stop_opensm(self) -> None:
        self.run(["lab-rdma", "stop-opensm"])

    def wait_active(self, timeout: float = ACTIVE_SECONDS) -> None:
        try:
            self.run(["lab-rdma", "wait"], timeout=timeout)
        except CommandError as error:
            state = self.run("grep . /sys/class/infiniband/*/ports/*/*state; "
                             "tail -n 8 /var/log/opensm*", check=False).stdout
            raise LabError(f"the ports did not become active: {error}\n{state}") from None

    def start_ethernet(self) -> None:
        """Brings up the interface of each Ethernet port, as after a change of a port's type."""
        self.run(["lab-rdma", "ethernet"])
        self._learn_names()

    def start_ipoib(self) -> None:
        self.run(["lab-rdma", "ipoib"])
        self._learn_names()

    def kexec(self, driver: str | None = None, crash: bool = False,
              timeout: float = TIMEOUT_SECONDS) -> None:
        """Boots a new kernel past the cards, and loads a driver: by default, the same again.

        After a crash no driver has shut down, so the new kernel finds the cards at work.
        """
        driver = (driver or self.driver).strip().lower()
        if driver not in CHOICES["driver"]:
            raise LabError(f"driver must be one of {', '.join(CHOICES['driver'])}, not {driver!r}")
        if crash:
            if self.run("grep -qvx 0 /sys/kernel/kexec_crash_size", check=False).returncode:
                raise LabError("a crash needs the stock kernel and append=('crashkernel=512M',)")
            self.expect_kernel("Kernel panic - not syncing: sysrq triggered crash")
            self.discard()
        self._as_booted = False
        self.replace_kernel(crash, timeout)
        self.driver = "none"
        self.setenv(dict.fromkeys(CARD_NAMES))
        self._prepare()
        if driver != "none":
            self.load_driver(driver)

    def discard(self) -> None:
        """Says that this guest is not fit for another test."""
        self._discarded = True

    def _prepare(self) -> None:
        self.setenv({f"PCI_{card.upper()}": PCI_ADDRESSES[card] for card in CARDS})
        module = build.module_directory("hermon", self.config.kernel) / "hermon.ko"
        self.setenv({"HERMON_KO": str(module),
                     "LAB_SM_PORTS": "2" if self.number else "1 2"})
        self.run("modprobe -a ib_uverbs ib_umad rdma_ucm && "
                 "mount -t configfs configfs /sys/kernel/config && mkdir /run/modprobe.d && "
                 f"echo 'install hermon insmod {module} $CMDLINE_OPTS' >/run/modprobe.d/lab.conf")
        if self.config.provider == "native":
            self.run(["cp", "-R", f"{build.provider()}/.", "/"])
        if self.config.nodes > 1:
            self.run(["lab-join", self.number, self.config.nodes])
            self._learn_names()

    def _load_configured(self) -> None:
        if self.config.driver != "none":
            self.load_driver(self.config.driver)
            if self.config.ipoib:
                self.start_ipoib()
        self._as_booted = True

    def _restore(self) -> None:
        self.agent.kill_all()
        self.control.restore()
        if not self._as_booted:
            self.unload_driver()
            self._load_configured()

    def _learn_names(self) -> None:
        lines = self.run(["lab-rdma", "names"]).stdout.splitlines()
        self.setenv(dict.fromkeys(CARD_NAMES) | dict(line.split("=", 1) for line in lines))
        if self.config.nodes > 1:
            self.run("env >/root/.ssh/environment")

    def _require_devices(self) -> None:
        for card in CARDS:
            if not {f"HCA_{card.upper()}", f"NET_{card.upper()}"} & self.env.keys():
                tail = "\n".join(self.dmesg().splitlines()[-12:])
                raise LabError(f"{self.driver} made no device of card {card}:\n{tail}")

    def _require_provider(self) -> None:
        """libibverbs falls back on the stock provider without a word."""
        if self.config.provider == "native" and "HCA_A" in self.env:
            serving = self.run("which-provider $HCA_A").stdout.strip()
            if ("libhermon" in serving) != (self.driver == "hermon"):
                raise LabError(f"{serving} serves {self.driver}'s devices, not {self.provider}")


class Guest(RdmaNode):
    """The first node, which owns the others.  It runs inside a `with` block."""

    def __init__(self, config: Config = Config()) -> None:
        build.make("boot", config.kernel)
        if config.driver == "hermon":
            build.module("hermon", config.kernel)
        if config.provider == "native":
            build.provider()
        (BUILD / "logs").mkdir(exist_ok=True)
        self.directory = Path(tempfile.mkdtemp(prefix=time.strftime("%m%d-%H%M%S-"),
                                               dir=BUILD / "logs"))
        super().__init__(config, 0, self.directory)
        self.shared.mkdir()
        self.nodes = [self, *(RdmaNode(config, number, self.directory)
                              for number in range(1, config.nodes))]
        self.keep_logs = False
        self._cleanup = ExitStack()
        self._troubled_since: float | None = None

    def __enter__(self) -> Self:
        try:
            self._launch_nodes()
            for node in self.nodes:
                node.finish_boot()
                node._prepare()
            for node in self.nodes:
                node._load_configured()
            self.check()
        except BaseException as error:
            self._close(error)
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            for node in self.nodes:
                node.save_gcov()
            if error is None and not self.discarded:
                for node in self.nodes:
                    node.run(["sync"])
                self.check()
        except LabError as late:
            error = late
            raise
        finally:
            self._close(error)

    def check(self) -> None:
        """Raises if anything has happened that fails a run."""
        if problems := self._all_problems():
            raise LabError("\n".join(problems[:10]))

    @property
    def discarded(self) -> bool:
        return any(node._discarded for node in self.nodes)

    def restore(self) -> None:
        """Undoes what a test may leave behind, and starts the logs afresh."""
        for node in self.nodes:
            node._restore()
        self.check()
        for node in self.nodes:
            node.logs.forget()

    def _all_problems(self) -> list[str]:
        return [f"node{node.number}: {problem}" if node.number else problem
                for node in self.nodes for problem in node.problems()]

    def _watch(self) -> None:
        now = time.monotonic()
        if not self._all_problems():
            self._troubled_since = None
            return
        self._troubled_since = self._troubled_since or now
        if now - self._troubled_since > GRACE_SECONDS or any(n.agent.lost for n in self.nodes):
            self.check()

    def _launch_nodes(self) -> None:
        switch_ports = self._start_switch()
        with ExitStack() as handed_over:
            links: list[list[int]] = [[] for _ in self.nodes]
            for far in links[1:]:
                for ends, end in zip((links[0], far), socket.socketpair()):
                    ends.append(handed_over.enter_context(end).fileno())
            for node, ends, ports in zip(self.nodes, links, switch_ports):
                node.launch(self._cleanup, self._watch, ends, ports)

    def _start_switch(self) -> list[dict[str, Path]]:
        """Gives the socket for port 1 of each card of each node; a lone node needs none."""
        if len(self.nodes) == 1:
            return [{}]
        # A socket's path must be short, which the checkout's need not be.
        sockets = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
        ports = [{card: sockets / f"{node.number}{card}" for card in CARDS} for node in self.nodes]
        log = self.directory / "switch.log"
        switch = start_child(self._cleanup, [
            build.program("connectx-switch"), *(path for n in ports for path in n.values())], log)
        while "ready" not in log.read_text().split():
            if switch.poll() is not None:
                raise LabError(f"the switch did not start: {log.read_text().strip()}")
            time.sleep(0.02)
        return ports

    def _close(self, error: BaseException | None) -> None:
        self._cleanup.close()
        if isinstance(error, LabError):
            error.add_note(f"the guest's logs are in {self.directory}")
        elif not self.keep_logs and not isinstance(error, Exception):
            shutil.rmtree(self.directory)
