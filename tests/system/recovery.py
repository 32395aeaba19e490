# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Following a card's failures and recoveries, through devlink."""

import json
from contextlib import contextmanager

from tests.system import programs


def health(guest, words, card="A"):
    return guest.run(f"devlink -j health {words} pci/$PCI_{card} reporter fw_fatal").stdout


def counts(guest, card="A"):
    [[reporter]] = json.loads(health(guest, "show", card))["health"].values()
    return reporter["state"], reporter["error"], reporter["recover"]


def await_state(guest, state, card="A"):
    guest.wait_until(f"devlink health diagnose pci/$PCI_{card} reporter fw_fatal | "
                     f"grep -qw {state}", timeout=120)


def identities(guest):
    """The index and the name of each RDMA device."""
    return [(device["ifindex"], device["ifname"])
            for device in json.loads(guest.run("rdma -j dev").stdout)]


def hasten_sweeps(guest):
    """With no switch to send it a trap, OpenSM would find a restarted port only every 10 s."""
    guest.run("lab-rdma opensm --sweep 1")
    guest.wait_active()


@contextmanager
def expected(guest, cause, card="A"):
    """The block makes the card halt for that cause, and its ports then come back by themselves."""
    restarts = f"$(dmesg | grep -c \"$PCI_{card}: .* is running again\")"
    before, devices = int(guest.run(f"echo {restarts}").stdout), identities(guest)
    logged = len(guest.dmesg())
    yield
    guest.wait_until(f"[ {restarts} -gt {before} ]", timeout=120)
    assert cause in guest.dmesg()[logged:]
    guest.wait_active()
    assert identities(guest) == devices


@contextmanager
def forbidden(guest, card="A"):
    """A card that fails in the block stays off until its end."""
    setting = f"devlink health set pci/$PCI_{card} reporter fw_fatal auto_recover"
    guest.run(f"{setting} false")
    yield
    guest.run(f"{setting} true")
    with expected(guest, "", card):
        health(guest, "recover", card)


def check_traffic(guest):
    programs.exchange(guest, "ibv_rc_pingpong -c -e -n 10")
