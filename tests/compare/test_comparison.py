# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""hermon hands the card the same bits as mlx4, but for those in differences.toml."""

import json
import random
from types import SimpleNamespace

import pytest

from tests.compare import allowed, commands, pairing, records, work

CARDS = [pytest.param(card, marks=[pytest.mark.sweep] * (card != "cx3")) for card in work.CARDS]
WITHOUT_WINDOWS = ("cx", "cx2")


@pytest.fixture(scope="module", params=CARDS)
def run(request):
    card = request.param
    uncalled = work.record(card)
    mlx4, hermon = (records.load(work.trace_path(card, driver)) for driver in work.DRIVERS)
    return SimpleNamespace(card=card, mlx4=mlx4, hermon=hermon, allowances=allowed.load(card),
                           found=pairing.differences(mlx4, hermon), uncalled=uncalled)


def test_every_difference_is_listed(run):
    unlisted = allowed.unlisted(run.found, run.allowances)
    assert not unlisted, "\n" + pairing.describe(unlisted)


def test_every_listed_difference_occurs(run):
    stale = allowed.stale(run.found, run.allowances)
    assert not stale, "\n" + pairing.describe(stale)


def test_the_work_calls_every_verb(run):
    assert run.uncalled == ({"dealloc_mw"} if run.card in WITHOUT_WINDOWS else set())


def test_the_work_reaches_every_transition_and_opcode(run):
    wanted = {f"{name}_QP" for name in commands.QP_TRANSITIONS.values()} | {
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
    for trace in run.mlx4, run.hermon:
        assert wanted - {record.name for record in trace} == set()


def flip_a_compared_bit(line, rng):
    """The line with one bit of its mailbox or WQE flipped, outside all masks."""
    member = "in" if "in" in line else "data"
    data = bytes.fromhex(line[member])
    _, before = records.decode(line)
    while True:
        flipped = int.from_bytes(data) ^ 1 << rng.randrange(8 * len(data))
        changed = line | {member: flipped.to_bytes(len(data)).hex()}
        _, after = records.decode(changed)
        if any(not value.mask for _, value in before.items() ^ after.items()):
            return changed


def test_a_flipped_bit_is_caught_in_each_kind_of_record(run):
    rng = random.Random(1)
    lines = map(json.loads, work.trace_path(run.card, "hermon").read_text().splitlines())
    sources = [line for line in lines if records.decode(line)]
    shared = {record.name for record in run.mlx4}
    samples = {record.name: index for index, (record, line) in enumerate(zip(run.hermon, sources))
               if record.name in shared and (line.get("in") or line.get("data"))}
    assert len(samples) > 30

    for name, index in samples.items():
        flipped = flip_a_compared_bit(sources[index], rng)
        trace = list(run.hermon)
        trace[index] = records.Record(trace[index].step, *records.decode(flipped))
        found = pairing.differences([r for r in run.mlx4 if r.name == name],
                                    [r for r in trace if r.name == name or r is trace[index]])
        assert set(allowed.unlisted(found, run.allowances)) - set(run.found), name
