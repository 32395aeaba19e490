# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Hardware counters, and the events that end in a counter or in the log."""

import json
import re

import pytest

from tests.system import cases

# What each case does, as its two cards count it.  The requester is card a.
CAUSES = {
    "transfer.rc_send": set(),
    "error.bad_local_key_send": {"a.sq_num_lpe", "a.sq_num_wrfe"},
    "error.bad_remote_key_write": {"a.sq_num_rae", "a.sq_num_wrfe", "b.rq_num_rae"},
    "error.bad_receive_key": {"a.sq_num_roe", "a.sq_num_wrfe", "b.rq_num_lpe"},
    "error.misaligned_atomic": {"a.sq_num_rire", "a.sq_num_wrfe", "b.rq_num_rire"},
    "error.ud_short_receive": {"b.rq_num_lle"},
    "error.oversized_datagram": {"a.sq_num_lle", "a.sq_num_wrfe"},
    "error.no_receive": {"a.sq_num_rnr", "a.sq_num_rree", "a.sq_num_wrfe", "b.rq_num_rnr"},
    "error.no_peer": {"a.sq_num_to", "a.sq_num_tree", "a.sq_num_wrfe"},
    "error.ud_no_receive": {"b.rq_num_udsdprd"},
}
WHOLE_CARD_ONLY = {"b.rq_num_udsdprd"}

MEANINGLESS = {"FEXCH": 0x0b, "ECC": 0x0e, "GPIO": 0x15, "spoof check": 0x16, "unknown": 0xc7}
CABLE = 0x3e
LOG_BURST = 10


def read_sysfs(guest, directory):
    """The core answers from a cache for 10 ms, which starting grep outlasts."""
    counters = {}
    for card in "ab":
        output = guest.run(f"cd /sys/class/infiniband/$HCA_{card.upper()}/{directory} && "
                           "grep . *").stdout
        counters |= {f"{card}.{name}": int(value)
                     for name, value in re.findall(r"(\w+):(\d+)", output)}
    return counters


def read_netlink(guest):
    """The counters of the first ports, and of the second."""
    cards = {guest.env["HCA_A"]: "a", guest.env["HCA_B"]: "b"}
    links = json.loads(guest.run("rdma -j statistic show").stdout)
    return [{f"{cards[link['ifname']]}.{name}": value
             for link in links if link["port"] == port
             for name, value in link.items() if "_num_" in name} for port in (1, 2)]


def risen(before, after):
    return {name for name in before if after[name] != before[name]}


@pytest.mark.mlx4_is_a_sweep
def test_errors_are_counted(guest):
    card_before, ports_before = read_sysfs(guest, "hw_counters"), read_netlink(guest)
    ports = ports_before
    for case, counters in CAUSES.items():
        cases.run(guest, f"user.{case}")
        earlier, ports = ports, read_netlink(guest)
        assert risen(earlier[0], ports[0]) == counters - WHOLE_CARD_ONLY, case

    assert ports[1] == ports_before[1]
    assert ports[0].items() <= read_sysfs(guest, "ports/1/hw_counters").items()
    assert risen(card_before, read_sysfs(guest, "hw_counters")) == set().union(*CAUSES.values())


def test_overrun_is_counted(guest):
    before = read_sysfs(guest, "hw_counters")
    cases.run(guest, "user.cq.overrun")
    after = read_sysfs(guest, "hw_counters")
    assert sum(after[name] - before[name] for name in ("a.num_cqovf", "b.num_cqovf")) == 1


def await_log(guest, pattern):
    guest.wait_until(f"dmesg | grep -qiE '{pattern}'")


@pytest.mark.guest(driver="hermon")
def test_temperature(guest):
    """tests/model/test_under_mlx4.py shows this event and the next under mlx4."""
    guest.run("dmesg --clear")
    guest.fault("b", "temperature", 117)
    await_log(guest, r"\b117\b")


@pytest.mark.guest(driver="hermon")
def test_firmware_request(guest):
    """The model reports a driver that fetches or acknowledges a request too many."""
    before = guest.counters("b")["op_requests_acknowledged"]
    guest.fault("b", "op-request")
    guest.wait_until(f"labctl counters b | grep -qx 'op_requests_acknowledged {before + 1}'")


@pytest.mark.parametrize("subtype, words", [(1, "bad cable"), (2, "unsupported cable")])
def test_cable(guest, subtype, words):
    guest.run("dmesg --clear")
    guest.fault("b", "event", CABLE, subtype, 0)
    await_log(guest, words)


def await_unhandled(guest, count):
    guest.wait_until(f"grep -qx {count} /sys/class/infiniband/$HCA_B/hw_counters/unhandled_events")


@pytest.mark.guest(driver="hermon")
def test_events_without_a_meaning(guest):
    """mlx4 has no such counter, and does not limit its log."""
    count = read_sysfs(guest, "hw_counters")["b.unhandled_events"]
    for kind in MEANINGLESS.values():
        guest.fault("b", "event", kind, 3, 0)
    count += len(MEANINGLESS)
    await_unhandled(guest, count)
    for name, kind in MEANINGLESS.items():
        await_log(guest, f"ignoring {name} event {kind:#04x}, subtype 0x03")

    guest.run("dmesg --clear")
    flood = 50 * LOG_BURST
    for _ in range(flood):
        guest.fault("b", "event", MEANINGLESS["GPIO"], 0, 0)
    await_unhandled(guest, count + flood)
    assert guest.run("dmesg").stdout.count("ignoring GPIO") < flood / 2
    cases.run(guest, "kernel.transfer.rc_send")
