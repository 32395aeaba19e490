# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""hermon hands the card the same bits as mlx4, but for those listed in differences/."""

import json
import random

import pytest

from tests.compare import allowed, commands, pairing, records, verdict, work

QUICK = [("cx3", "infiniband")]
RUNS = [(card, name) for name in work.WORKS for card in work.CARDS
        if name != "rules" or card == "cx3pro"]
WITHOUT_WINDOWS = ("cx", "cx2")
# Nothing but addresses, which are masked. test_roce.py compares this table in full.
ALL_MASKED = {"SET_PORT gids"}
VERBS = {"ethernet": {"add_gid", "del_gid"}, "rules": {"create_flow", "destroy_flow"}}
# To the card, a dma-buf's region is like any other, and the details of objects never reach it.
BEYOND_MLX4 = {"reg_user_mr_dmabuf", "fill_res_qp_entry", "fill_res_cq_entry", "fill_res_mr_entry"}


@pytest.mark.parametrize("card, name", [
    pytest.param(*run, marks=[pytest.mark.sweep] * (run not in QUICK)) for run in RUNS])
def test_the_differences_are_those_listed(card, name):
    uncalled = work.record(card, name)
    run = verdict.compare(card, name)
    assert not run.unlisted(), "not listed:\n" + pairing.describe(run.unlisted())
    assert not run.stale(), "listed, but not found:\n" + pairing.describe(run.stale())

    check_every_verb_is_called(run, uncalled)
    for trace in run.mlx4, run.hermon:
        assert wanted_records(run) - {record.name for record in trace} == set()
    check_a_flipped_bit_is_caught_in_each_kind_of_record(run)


def check_every_verb_is_called(run, uncalled):
    if run.work in VERBS:
        assert not uncalled & VERBS[run.work]
    else:
        assert uncalled == set().union(*VERBS.values(), BEYOND_MLX4,
                                       ["dealloc_mw"] * (run.card in WITHOUT_WINDOWS))


def wanted_records(run):
    if run.work == "rules":
        return {"FLOW_ATTACH", "FLOW_DETACH"}
    if run.work == "ethernet":
        return {"SET_PORT general", "SET_PORT macs", "SET_PORT vlans", "SET_VLAN_FLTR",
                "SET_MCAST_FLTR", "RAW SEND", "RAW RECEIVE", "MLX SEND", "RTR2RTS_QP"}
    return {f"{name}_QP" for name in commands.QP_TRANSITIONS.values()} | {
        "HW2SW_MPT", "HW2SW_CQ", "HW2SW_SRQ", "HW2SW_EQ", "QUERY_QP", "QUERY_SRQ",
        "SEND_DOORBELL", "CQ_DOORBELL", "EQ_DOORBELL",
        "INIT_HCA", "SET_PORT", "SW2HW_EQ", "SW2HW_MPT", "SW2HW_CQ", "SW2HW_SRQ",
        "MODIFY_CQ resize", "MODIFY_CQ moderation",
        "ARM_SRQ", "WRITE_MCG", "CLOSE_HCA", "MAD_IFC received Set PortInfo",
        "RC SEND", "RC SEND_IMMEDIATE", "RC SEND_INVALIDATE", "RC WRITE", "RC WRITE_IMMEDIATE",
        "RC READ", "RC COMPARE_SWAP", "RC FETCH_ADD", "RC REGISTER", "RC INVALIDATE",
        "RC MASKED_COMPARE_SWAP", "RC MASKED_FETCH_ADD",
        "UC SEND", "UC SEND_IMMEDIATE", "UC WRITE", "UC WRITE_IMMEDIATE", "UC REGISTER",
        "UC INVALIDATE", "UD SEND", "UD SEND_IMMEDIATE", "MLX SEND",
        "RC RECEIVE", "UC RECEIVE", "UD RECEIVE", "MLX RECEIVE", "SRQ RECEIVE",
    } | ({"UD LSO"} if run.card != "cx" else set())


def flip_a_compared_bit(line, rng):
    """The line with one bit of its mailbox or WQE flipped, outside all masks."""
    member = "in" if "in" in line else "data"
    # The trace leaves out a mailbox's last zeros, which may be all that is compared.
    data = bytes.fromhex(line[member]).ljust(32 * (member == "in"), b"\0")
    _, before = records.decode(line)
    for bit in rng.sample(range(8 * len(data)), 8 * len(data)):
        changed = line | {member: (int.from_bytes(data) ^ 1 << bit).to_bytes(len(data)).hex()}
        _, after = records.decode(changed)
        if any(not value.mask and name not in pairing.UNREPEATABLE_FIELDS
               for name, value in before.items() ^ after.items()):
            return changed
    pytest.fail(f"no bit is compared in {records.decode(line)[0]}")


def check_a_flipped_bit_is_caught_in_each_kind_of_record(run):
    rng = random.Random(1)
    path = work.trace_path(run.card, run.work, "hermon")
    lines = map(json.loads, path.read_text().splitlines())
    sources = [line for line in lines if records.decode(line)]
    shared = {record.name for record in run.mlx4} - ALL_MASKED
    samples = {record.name: index for index, (record, line) in enumerate(zip(run.hermon, sources))
               if record.name in shared and (line.get("in") or line.get("data"))
               and pairing.is_repeatable(record)}
    assert len(samples) > (30 if run.work == "infiniband" else 15)

    for name, index in samples.items():
        flipped = flip_a_compared_bit(sources[index], rng)
        trace = list(run.hermon)
        trace[index] = records.Record(trace[index].step, *records.decode(flipped))
        found = run.method([r for r in run.mlx4 if r.name == name],
                           [r for r in trace if r.name == name or r is trace[index]])
        assert set(allowed.unlisted(found, run.allowances)) - set(run.found), name
