# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What a guest is made of."""

import re
from dataclasses import dataclass

from lab.errors import LabError

CARDS = ("a", "b")
CHOICES = {
    "driver": ("hermon", "mlx4", "none"),
    "kernel": ("stock", "debug", "oldest", "newest"),
    "card": ("cx", "cx2", "cx3", "cx3pro"),
    "link": ("ib", "eth"),
    "provider": ("stock", "native"),
}
LIMITS = {
    "cpus": (1, 128),
    "possible_cpus": (0, 128),
    "memory": (256, 1 << 19),
    "nodes": (1, 16),
}
PATH_PROPERTY = re.compile(r"trace|report|capture\d|cable\d")


def parse_card(text: str) -> str:
    card = text.strip().lower()
    if card not in CARDS:
        raise LabError(f"no card is called {text!r}: there are a and b")
    return card


def parse_rule(text: str) -> str:
    rule = text.strip().upper()
    if not re.fullmatch(r"[A-Z]+\d+[A-Z]?", rule):
        raise LabError(f"{text!r} is not a rule's id, such as C7 or D4")
    return rule


def parse_property(name: str, value: str) -> tuple[str, str]:
    """Spells a property and its value as QEMU wants them."""
    name = name.strip().lower()
    if not re.fullmatch(r"[a-z][\w-]*", name):
        raise LabError(f"{name!r} is not a property's name")
    return name, value if PATH_PROPERTY.fullmatch(name) else value.strip().lower()


def parse_setting(text: str) -> tuple[tuple[str, ...], str, str]:
    """Splits [CARD.]NAME=VALUE into the cards meant, the name and the value."""
    target, equals, value = text.partition("=")
    if not equals:
        raise LabError(f"{text!r} is not of the form NAME=VALUE")
    card, dot, name = target.rpartition(".")
    return (parse_card(card),) if dot else CARDS, *parse_property(name, value)


@dataclass(frozen=True)
class Config:
    """The options of lab/run, and a few more that tests need."""

    driver: str = "hermon"
    kernel: str = "stock"
    card: str = "cx3"
    link: str = "ib"
    provider: str = "stock"
    cpus: int = 2
    possible_cpus: int = 0  # when there are more than those online
    memory: int = 2048  # MiB
    nodes: int = 1
    count: bool = False
    set: tuple[str, ...] = ()
    expect: tuple[str, ...] = ()
    share: tuple[str, ...] = ()
    append: tuple[str, ...] = ()  # to the kernel's command line
    cable: bool = True
    virtio_peer: bool = False  # an ordinary NIC, at the far end of card a's port 2
    ipoib: bool = False
    can_suspend: bool = False

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise LabError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        for name, (least, most) in LIMITS.items():
            if not least <= (value := getattr(self, name)) <= most:
                raise LabError(f"{name} must be from {least} to {most}, not {value}")
        if 0 < self.possible_cpus < self.cpus:
            raise LabError(f"{self.cpus} CPUs are more than {self.possible_cpus} possible ones")
        if self.count and self.nodes > 1:
            raise LabError("a counting guest keeps its own time, so it cannot have other nodes")
        for setting in self.set:
            parse_setting(setting)
        for rule in self.expect:
            parse_rule(rule)

    def properties(self, card: str) -> dict[str, str]:
        """The properties that the user gave for one card."""
        settings = map(parse_setting, self.set)
        return {name: value for cards, name, value in settings if card in cards}
