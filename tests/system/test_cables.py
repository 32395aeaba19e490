# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What cables carry, what happens when they lose some of it, and having none."""

import pytest

from tests.system import cases, programs, subnet

pytestmark = pytest.mark.mlx4_is_a_sweep

RC, UC, UD = 0x00, 0x20, 0x60
# Each case, and opcodes that it must put on the cable.
TRAFFIC = {
    "link.send_stream": {RC | 0x00, RC | 0x01, RC | 0x02, RC | 0x04, RC | 0x11},
    "link.write_stream": {RC | 0x06, RC | 0x07, RC | 0x08, RC | 0x0a},
    "link.read_stream": {RC | 0x0c, RC | 0x0d, RC | 0x0e, RC | 0x0f, RC | 0x10},
    "link.additions_run_once": {RC | 0x12, RC | 0x14},
    "transfer.compare_and_swap": {RC | 0x13},
    "transfer.rc_write_imm": {RC | 0x09, RC | 0x0b},
    "transfer.uc_send_imm": {UC | 0x03, UC | 0x05},
    "transfer.ud_send_imm": {UD | 0x05},
    "transfer.connected_grh": set(),
    "multicast.reaches_every_member": {UD | 0x04},
}


def test_tshark_decodes_a_capture(guest, tmp_path):
    path = tmp_path / "cable.pcap"
    with subnet.capture(guest, "a", path):
        subnet.sweep(guest)
        guest.run("ibnetdiscover -C $HCA_B -P 1 && saquery -C $HCA_B -P 1 NR")
        subnet.query(guest, "perfquery", f"{subnet.lid(guest, 'B')} 1")
        for case in TRAFFIC:
            cases.run(guest, f"user.{case}")
    packets = subnet.decode(path, "frame.protocols", "_ws.malformed", "infiniband.bth.opcode",
                            "infiniband.mad.mgmtclass", "infiniband.grh.dgid")

    def seen(field):
        return {packet[field] for packet in packets} - {""}

    assert all(protocols.startswith("erf:infiniband") for protocols in seen("frame.protocols"))
    assert [packet for packet in packets if packet["_ws.malformed"]] == []
    assert set(map(int, seen("infiniband.bth.opcode"))) >= set().union(*TRAFFIC.values())
    assert seen("infiniband.mad.mgmtclass") >= {"0x81", "0x03", "0x04"}
    assert {gid[:4] for gid in seen("infiniband.grh.dgid")} == {"fe80", "ff12"}


@pytest.mark.parametrize("case, percent", [("send_stream", 5), ("write_stream", 5),
                                           ("read_stream", 5), ("additions_run_once", 20)])
def test_rc_delivers_once_and_in_order_under_loss(guest, case, percent):
    def lost():
        return sum(guest.counters(card)["lost_packets"] for card in "ab")

    def crc_errors():
        return sum(int(subnet.read(guest, card, "counters/port_rcv_errors")) for card in "AB")

    lost_before, errors_before = lost(), crc_errors()
    for card in "ab":
        guest.set(card, "loss", percent)
    while lost() - lost_before < 10:
        cases.run(guest, f"user.link.{case}")
    assert crc_errors() - errors_before == lost() - lost_before


@pytest.mark.guest(cable=False)
def test_no_cable(guest):
    assert subnet.read(guest, "A", "state") == "1: DOWN"
    assert subnet.read(guest, "A", "phys_state") == "2: Polling"


@pytest.mark.guest(cable=False)
def test_cable_over_a_socket(guest, tmp_path):
    guest.set("a", "cable1", f"listen:{tmp_path}/1")
    guest.set("b", "cable1", f"{tmp_path}/1")
    guest.start_opensm()
    guest.wait_active()
    cases.run(guest, "user.transfer.eight_mib_write")
    programs.exchange(guest, "ibv_ud_pingpong -c -n 100")
    assert subnet.read(guest, "A", "counters/port_xmit_discards") == "0"
    with subnet.events(guest, "A", "PORT_ERR"):
        guest.set("b", "cable1", "")
    guest.stop_opensm()
