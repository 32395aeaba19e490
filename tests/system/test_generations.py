# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The other three cards: each says what real ones say, and carries traffic under each driver."""

import re

import pytest

from tests.system import cases, ledger

pytestmark = [pytest.mark.guest(card=["cx", "cx2", "cx3pro"]), pytest.mark.mlx4_is_a_sweep]

REAL = {
    "cx": {"fw_ver": "2.6.818", "vendor_part_id": "26418", "hw_ver": "0xA0",
           "board_id": "MT_0A50110002", "page_size_cap": "0xfffff000", "max_mr": "524272"},
    "cx2": {"fw_ver": "2.8.000", "vendor_part_id": "26428", "hw_ver": "0xB0",
            "board_id": "MT_0D20110009", "page_size_cap": "0xfffffe00", "max_mr": "524272"},
    "cx3pro": {"fw_ver": "2.42.5000", "vendor_part_id": "4103", "hw_ver": "0x0",
               "board_id": "MT_1100111019", "page_size_cap": "0xfffffe00", "max_mr": "524032"},
}
# These cross what differs: entry sizes, reserved numbers and keys, and steering.
CASES = [
    "user.transfer.rc_srq", "user.inline.copied_when_posted", "user.cq.resize_with_pending",
    "user.multicast.reaches_every_member", "kernel.cq.every_vector", "kernel.fastreg.page_lists",
]


def test_identity(guest):
    output = guest.run("ibv_devinfo -v -d $HCA_A").stdout
    fields = dict(re.findall(r"^\s*(\w+):[ \t]+(\S+)", output, re.MULTILINE))
    real = dict(REAL[guest.config.card])
    assert int(fields["max_mr"]) >= int(real.pop("max_mr"))
    assert {name: fields[name] for name in real} == real

    newest = guest.config.card == "cx3pro"
    assert ("MEM_WINDOW" in output) == newest
    assert (fields.get("hca_core_clock") == "427000kHZ") == newest


@pytest.mark.parametrize("name", CASES)
def test_traffic(guest, name):
    cases.run(guest, name)


def test_unloads(guest):
    guest.run("rmmod kverbs", check=False)
    guest.unload_driver()
    ledger.assert_cards_hold_nothing(guest)
    guest.discard()
