# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Reaches the model from outside the card: QEMU's monitor, and labctl on top of it."""

import json
import socket
import threading
from contextlib import suppress
from typing import Any

from lab.config import parse_card, parse_property
from lab.errors import LabError

USAGE = """\
usage: labctl counters a|b
       labctl fault a|b NAME [ARGUMENT...]
       labctl set a|b NAME VALUE
       labctl get a|b NAME"""


class Control:
    """One QEMU's monitor, shared by the host's callers and the guest's labctl."""

    def __init__(self, monitor: socket.socket, labctl: socket.socket) -> None:
        self.originals: dict[tuple[str, str], object] = {}  # of the properties set since
        monitor.settimeout(120)
        self._monitor = monitor
        self._replies = monitor.makefile("rb")
        self._lock = threading.Lock()
        self.qmp("qmp_capabilities")
        threading.Thread(target=self._serve, args=(labctl,), daemon=True).start()

    def qmp(self, command: str, **arguments: object) -> Any:
        request = json.dumps({"execute": command, "arguments": arguments})
        with self._lock, suppress(OSError):
            self._monitor.sendall(request.encode())
            for line in self._replies:
                reply = json.loads(line)
                if "error" in reply:
                    raise LabError(reply["error"]["desc"])
                if "return" in reply:
                    return reply["return"]
        raise LabError("QEMU does not answer")

    def get(self, card: str, name: str) -> Any:
        return self.qmp("qom-get", path=self._path(card), property=name)

    def set(self, card: str, name: str, value: object) -> None:
        name, text = parse_property(name, str(value))
        present = self.get(card, name)
        self._put(card, name, text)
        self.originals.setdefault((parse_card(card), name), present)

    def restore(self) -> None:
        while self.originals:
            (card, name), value = self.originals.popitem()
            self._put(card, name, value)

    def counters(self, card: str) -> dict[str, int]:
        rows = map(str.split, self.get(card, "counters").splitlines())
        return {name: int(value) for name, value in rows}

    def fault(self, card: str, name: str, *arguments: object) -> None:
        self._put(card, "fault", " ".join([name.strip().lower(), *map(str, arguments)]))

    @staticmethod
    def _path(card: str) -> str:
        return f"/machine/peripheral/{parse_card(card)}"

    def _put(self, card: str, name: str, value: object) -> None:
        self.qmp("qom-set", path=self._path(card), property=name, value=value)

    def _answer(self, words: list[str]) -> tuple[int, str]:
        match [word.strip().lower() for word in words[:1]] + words[1:]:
            case ["counters", card]:
                return 0, self.get(card, "counters")
            case ["get", card, name]:
                return 0, str(self.get(card, name.strip().lower()))
            case ["set", card, name, value]:
                self.set(card, name, value)
            case ["fault", card, name, *arguments]:
                self.fault(card, name, *arguments)
            case _:
                return 2, USAGE
        return 0, ""

    def _serve(self, labctl: socket.socket) -> None:
        with suppress(OSError), labctl.makefile("rb") as requests:
            for request in requests:
                tag, *words = request.decode(errors="replace").removesuffix("\t\n").split("\t")
                try:
                    status, text = self._answer(words)
                except LabError as error:
                    status, text = 1, f"labctl: {error}"
                lines = [f"{tag} {'err' if status else 'out'} {line}\n"
                         for line in text.splitlines()]
                labctl.sendall("".join([*lines, f"{tag} exit {status}\n"]).encode())
