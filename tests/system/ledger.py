# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What the model counts: objects that must come back, and liberties that hermon must not take."""

from contextlib import contextmanager

CARDS = "ab"
OBJECTS = ("live_qps", "live_srqs", "live_cqs", "live_mpts")
MEMORY = ("live_eqs", "mtt_entries", "icm_bytes", "icm_aux_bytes", "fw_area_bytes")
# Other drivers get away with these on real cards; docs/rules.md describes them.
CONTROL_LIBERTIES = ("T1", "T2", "T3", "T5", "T8")
# The stock provider takes these whatever the driver, so only our own queues are held to them.
QUEUE_LIBERTIES = ("W1", "W17")


def read(guest, names, cards=CARDS):
    """The named counters that are not zero, as {"a.live_qps": 4}."""
    counters = {card: guest.counters(card) for card in cards}
    return {f"{card}.{name}": counters[card][name]
            for card in cards for name in names if counters[card][name]}


def tolerated(guest, rules):
    return {f"{card}.{name}": count for card in CARDS
            for name, count in guest.counters(card).items()
            if name.removeprefix("tolerated.") in rules and count}


@contextmanager
def balanced(guest, own_queues=False):
    """The work in the block leaves no object on the cards, and hermon takes no liberty in it."""
    rules = CONTROL_LIBERTIES + (QUEUE_LIBERTIES if own_queues else ())
    objects, liberties = read(guest, OBJECTS), tolerated(guest, rules)
    yield
    assert read(guest, OBJECTS) == objects
    if guest.driver == "hermon":
        assert tolerated(guest, rules) == liberties


@contextmanager
def over_the_cable(guest, packets=1):
    before = guest.counters("a")["cable_packets"]
    yield
    assert guest.counters("a")["cable_packets"] - before >= packets


def await_packets(guest, packets):
    enough = guest.counters("a")["cable_packets"] + packets
    guest.wait_until(f"[ $(labctl counters a | sed -n 's/^cable_packets //p') -gt {enough} ]",
                     timeout=300)


def assert_nothing_lent(guest, cards=CARDS):
    assert read(guest, OBJECTS + MEMORY, cards) == {}


def assert_cards_hold_nothing(guest, cards=CARDS):
    """For cards with no driver bound."""
    assert_nothing_lent(guest, cards)
    if guest.config.kernel == "debug":
        mappings = guest.run("cat /sys/kernel/debug/dma-api/dump").stdout.splitlines()
        addresses = [guest.env[f"PCI_{card.upper()}"] for card in cards]
        assert [line for line in mappings if any(a in line for a in addresses)] == []


def assert_kernel_leaked_nothing(guest):
    """Only the debug kernel can tell."""
    if guest.config.kernel == "debug":
        assert guest.kmemleak() == ""
