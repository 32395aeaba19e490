# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""ibdm through libibumad, OpenSM and the lab's switches, against the test agent."""

import pytest

from lab.ends import synthetic_ends
from tests.ibdm import agent
from tests.ibdm.agent import BY_GID, BY_LID, BY_QP_ALONE, UNIT_INFO, outline
from tests.ibdm.watcher import DRIVERS, Watcher, assert_same_lines_as_ibsrpdm, scan

pytestmark = pytest.mark.guest(driver=DRIVERS, cable=False)


def partitions(guest, *second_members):
    """OpenSM's option for a second partition, of card a and these ends."""
    members = ", ".join(f"{agent.port_guid(end)}=full" for end in second_members)
    (guest.shared / "partitions").write_text(
        f"Default=0x7fff : ALL=full;\nSecond=0x0005 : SELF=full, {members};\n")
    return "--Pconfig", str(guest.shared / "partitions")


def test_good_and_bad_units_and_their_notices(guest):
    name = '\x1b[2J"\u00e9'
    ends = [
        "end 0-19", "end 14-19 dm=0",
        "end 0 slots=255 first=3 step=12 diag=0x100 slot_diags=1",
        f"end 1 services=255 name={name.encode().hex()}",
        "end 2 silent=1", "end 3 busy=3", "end 4 services=255 real_services=4 pad=1",
        "end 5 twice=1", "end 6 stray=1", "end 13 node=7",
        # The kernel takes a false answer with the right transaction, and drops the true one.
        f"end 18 dm=1 only={UNIT_INFO} stray=3",
        f"end 8 redirect={BY_LID} to=14", "end 14 qp=9",
        f"end 9 redirect={BY_GID} to=15", "end 15 qp=9 pkey=0x8005",
        f"end 10 redirect={BY_LID | BY_GID} to=16", "end 16 grh=1",
        f"end 11 redirect={BY_LID | BY_GID} to=17", "end 17 qp=9 qkey=0x1234 pkey=0x8005 grh=1",
        f"end 12 redirect={BY_QP_ALONE} to=12 qp=9 qkey=0x80000042",
        "end 19 dm=1 up=0"]
    with synthetic_ends(guest, ends, *partitions(guest, 7, 15, 17)) as tell:
        report = scan(guest, "-C $HCA_A -t 1500 -r 2")
        slots = range(3, 256, 12)
        assert outline(report) == {
            0: [0] * len(slots), 1: [1], 2: "no-answer", 3: [3], 4: ["malformed"], 5: [5], 6: [6],
            7: [7], 8: [14], 9: [15], 10: [16], 11: [17], 12: [12], 18: "no-answer"}
        units = report["units"]
        assert [(each["slot"], each["diag_code"]) for each in units[0]["controllers"]] == [
            (slot, 0x100 + slot) for slot in slots]
        assert units[1]["controllers"][0]["name"] == name
        assert units[1]["controllers"][0]["services"] == [
            agent.service(1, 1, index) for index in range(255)]
        assert [(path["guid"], path["pkey"]) for path in units[7]["paths"]] == [
            (agent.port_guid(7), 0xffff), (agent.port_guid(7), 0x8005),
            (agent.port_guid(13), 0xffff)]

        watcher = Watcher(guest)
        watcher.expect("added controller 7/1")
        tell("end 19 up=1")
        watcher.expect("added controller 19/1")
        tell("end 19 up=0")
        watcher.expect("removed unit 19")
        watcher.stop()


@pytest.mark.sweep
def test_the_same_lines_as_ibsrpdm_with_each_of_its_options(guest):
    ends = ["end 0 slots=9 step=4 services=6", "end 1 io_class=0xff00", "end 2 send_size=4096",
            "end 3-4 node=3", f"end 5 service={b'NFS'.hex()}", "end 6 dm=0"]
    with synthetic_ends(guest, ends, *partitions(guest, *range(7))):
        assert len(assert_same_lines_as_ibsrpdm(guest)) == 2 * (18 + 4)
        guest.run("modprobe ib_srp")
        lines = assert_same_lines_as_ibsrpdm(guest)
        assert sum(line.endswith(",max_it_iu_size=4096") for line in lines) == 2
        guest.run("rmmod ib_srp")


@pytest.mark.sweep
def test_the_largest_lists_and_more_q_keys_than_a_port_keeps_qps_for(guest):
    ends = ["end 0 slots=255 services=5",
            *(f"end {end} redirect={BY_QP_ALONE} to={end} qp=9 qkey={end}"
              for end in range(1, 281))]
    with synthetic_ends(guest, ends):
        assert outline(scan(guest)) == {0: [0] * 255, **{end: [end] for end in range(1, 281)}}
