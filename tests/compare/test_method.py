# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The comparison itself, on made-up traces."""

import json
import random

import pytest

from tests.compare import allowed, layout, pairing, records, work
from tests.compare.pairing import Bits, Surplus

SW2HW_MPT, INIT2RTR, NOP = 0x0d, 0x1a, 0x31
REMOTE_READ, REMOTE_WRITE = 1 << 12, 1 << 13


def mark(text):
    return {"kind": "mark", "text": text}


def command(opcode, mailbox=None):
    line = {"kind": "command", "opcode": opcode, "op_mod": 0, "in_mod": 0, "in_param": 0,
            "out_param": 0, "event": 1, "status": 0}
    return line if mailbox is None else line | {"in": mailbox.hex(), "in_param": 0x1000}


def region(flags=0, pd=4):
    return command(SW2HW_MPT, flags.to_bytes(4) + pd.to_bytes(12))


def compare(mlx4, hermon):
    return pairing.differences(*(records.read(map(json.dumps, trace)) for trace in (mlx4, hermon)))


def bits_of(field):
    return set(range(field.first, field.first + field.width))


@pytest.mark.parametrize("name", layout.LAYOUTS)
def test_no_two_fields_share_a_bit_or_a_name(name):
    fields = layout.LAYOUTS[name]
    assert len(set().union(*map(bits_of, fields))) == sum(field.width for field in fields)
    assert len({field.name for field in fields}) == len(fields)


def test_splitting_loses_no_bit():
    rng = random.Random(1)
    for fields in layout.LAYOUTS.values():
        data = rng.randbytes(512)
        values = layout.split(data, fields, "rest").values()
        assert sum(value.raw.bit_count() for value in values) == int.from_bytes(data).bit_count()


@pytest.mark.parametrize("opcode, name", [(SW2HW_MPT, "mpt"), (INIT2RTR, "qp_transition")])
def test_every_bit_outside_the_masks_is_compared(opcode, name):
    size = 256
    # That flag gives a context another layout.
    flags = [bit for field in layout.LAYOUTS[name] if field.name == "rss" for bit in bits_of(field)]
    ones = (1 << 8 * size) - 1 - sum(1 << 8 * size - 1 - bit for bit in flags)
    missed = {bit for bit in range(8 * size)
              if not compare([command(opcode, ones.to_bytes(size))],
                             [command(opcode, (ones ^ 1 << 8 * size - 1 - bit).to_bytes(size))])}
    assert missed == set().union(*(bits_of(field) for field in layout.LAYOUTS[name] if field.mask))


def test_the_last_bit_of_a_mailbox_is_compared():
    found = compare([command(SW2HW_MPT, (1).to_bytes(4096))], [command(SW2HW_MPT, b"")])
    assert found == [Bits("start", "SW2HW_MPT", "mailbox+0xffc", 1, 0)]


def test_a_masked_field_may_differ_but_not_be_left_zero():
    assert compare([region(pd=4)], [region(pd=9)]) == []
    assert compare([region(pd=4)], [region(pd=0)]) == [Bits("start", "SW2HW_MPT", "pd", 1, 0)]


def test_two_swapped_flags_do_not_cancel():
    found = compare([region(REMOTE_READ), region(REMOTE_WRITE)],
                    [region(REMOTE_WRITE), region(REMOTE_READ)])
    assert {difference.field for difference in found} == {"remote_read", "remote_write"}


def test_a_surplus_command_does_not_shift_the_pairs():
    both = [region(REMOTE_READ), region(REMOTE_WRITE)]
    assert compare([region(REMOTE_WRITE), *both], both) == [Surplus("start", "SW2HW_MPT", "mlx4")]


def test_a_command_issued_in_another_step_is_still_compared():
    found = compare([mark("load"), region(REMOTE_READ)], [mark("use"), region()])
    assert Surplus("load", "SW2HW_MPT", "mlx4") in found
    assert Bits("use", "SW2HW_MPT", "remote_read", 1, 0) in found


def arming(sequence=1, command=2, index=7):
    return {"kind": "write", "offset": 0x80020, "size": 8,
            "value": (sequence << 28 | command << 24 | 0x81) << 32 | index}


def test_a_doorbell_of_the_step_is_compared_whole():
    step = mark("kernel.post.made_up")
    assert compare([step, arming()], [step, arming(index=8)]) == [
        Bits(step["text"], "CQ_DOORBELL", "consumer_index", 7, 8)]
    assert compare([step, arming(), arming()], [step, arming()]) == [
        Surplus(step["text"], "CQ_DOORBELL", "mlx4")]


def test_any_other_doorbell_is_compared_but_for_its_counts():
    assert compare([arming(), arming(2)], [mark("later"), arming(3, index=9)]) == []
    assert compare([arming()], [arming(command=1)]) == [
        Bits(pairing.WHOLE_RUN, "CQ_DOORBELL", "command", 2, 1)]


def test_an_unknown_command_is_reported():
    assert compare([], [command(0x123)]) == [Surplus("start", "COMMAND_0x123", "hermon")]


ENTRY = """
[[bits]]
records = ["SW2HW_MPT"]
fields = [["remote_read", 1, 0]]
reason = "made up"
source = "made up"
"""


def test_an_entry_excuses_only_its_own_values():
    allowances = allowed.parse(ENTRY, "cx3")
    listed = compare([region(REMOTE_READ)], [region()])
    assert listed and not allowed.unlisted(listed, allowances)
    assert not allowed.stale(listed, allowances)
    for other in (compare([region()], [region(REMOTE_READ)]), compare([command(NOP)], []),
                  compare([region(REMOTE_WRITE)], [region()])):
        assert allowed.unlisted(other, allowances) == other
        assert allowed.stale(other, allowances)


def test_each_record_of_an_entry_can_go_stale():
    allowances = allowed.parse(ENTRY.replace('"SW2HW_MPT"', '"SW2HW_MPT", "NOP"'), "cx3")
    stale = allowed.stale(compare([region(REMOTE_READ)], [region()]), allowances)
    assert [entry.record for entry in stale] == ["NOP"]


def test_an_entry_holds_only_for_its_cards():
    text = ENTRY + 'cards = ["cx"]'
    assert allowed.parse(text, "cx") and not allowed.parse(text, "cx3")


@pytest.mark.parametrize("text, cause", [
    (ENTRY.replace('reason = "made up"', 'reason = ""'), "reason"),
    (ENTRY.replace('source = "made up"', ""), "source"),
    (ENTRY + "step = 'load'", "step"),
    (ENTRY.replace("[[bits]]", "[[bytes]]"), "bytes"),
])
def test_a_malformed_entry_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        allowed.parse(text, "cx3")


@pytest.mark.parametrize("card", work.CARDS)
def test_the_checked_in_list_is_well_formed(card):
    assert allowed.load(card, "infiniband") and allowed.load(card, "ethernet")


def test_a_broken_trace_names_its_line():
    with pytest.raises(ValueError, match="line 2"):
        records.read([json.dumps(mark("load")), '{"kind": "command"}'])
