# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""One scan of a simulated fabric.  Times are the simulator's, and so exact."""

from collections import Counter

import pytest

from tests.ibdm import agent
from tests.ibdm.agent import (BY_GID, BY_LID, BY_QP_ALONE, CLASS_INFO, DIAG_CODE, PROFILE,
                              SERVICES, UNIT_INFO, outline)
from tests.ibdm.simulation import DM, SA, scan

NODE_RECORD, PORT_RECORD, PATH_RECORD = 0x11, 0x12, 0x35


def gaps(requests):
    return [later.ms - earlier.ms for earlier, later in zip(requests, requests[1:])]


def routes(unit):
    return [(path["device"], path["port"], path["lid"], path["pkey"], path["sl"])
            for path in unit["paths"]]


def test_the_whole_of_the_json():
    """This form is frozen: only new keys may change this test."""
    run = scan("end 0 slots=2 first=2 change=0x1234 rom=1 version=7 diag=0x80000001 slot_diags=1")
    assert (run.status, run.stderr) == (0, "")
    assert run.json == {
        "version": 1, "error": None, "complete": True,
        "ports": [{"device": "sim_0", "port": 1, "active": True, "gid": "fe80::1", "lid": 10,
                   "sm_lid": 1, "error": None}],
        "units": [{
            "guid": "0x0002c90400000000", "description": "end 0", "change_id": 0x1234, "slots": 2,
            "option_rom": True, "diag_code": 0x80000001, "error": None,
            "paths": [{"device": "sim_0", "port": 1, "guid": "0x0002c90400000001",
                       "gid": "fe80::2:c904:0:1", "lid": 100, "pkey": 0xffff, "sl": 0}],
            "controllers": [{
                "slot": 2, "guid": "0x0002c90500000002", "name": "synthetic controller",
                "diag_code": 0x80000003, "error": None,
                "profile": {"vendor_id": 0x2c9, "device_id": 0x11223344, "device_version": 7,
                            "subsystem_vendor_id": 0xabcdef, "subsystem_id": 0x55667788,
                            "io_class": 0x100, "io_subclass": 0x609e, "protocol": 0x108,
                            "protocol_version": 2, "send_queue_depth": 511, "rdma_read_depth": 4,
                            "send_size": 8260, "rdma_size": 1 << 31, "operations": 0x2b,
                            "service_count": 1},
                "services": [{"index": 0, "id": "0xf500000000000200",
                              "name": "SRP.T10:F500000000000200"}]}]}]}
    assert [(each.attribute, each.modifier) for each in run.sent if each.kind == DM] == [
        (CLASS_INFO, 0), (UNIT_INFO, 0), (DIAG_CODE, 0), (PROFILE, 2), (SERVICES, 2 << 16),
        (DIAG_CODE, 2)]


@pytest.mark.parametrize("filters", [0, 1])
def test_only_ports_that_support_device_management_are_asked(filters):
    run = scan(f"world sm_filters={filters}; end 0-2; end 1 dm=0")
    assert outline(run.json) == {0: [0], 2: [2]}
    assert len(run.asked(NODE_RECORD, SA)) == 2
    assert 101 not in {each.lid for each in run.sent}


def test_each_valid_partition_has_a_path():
    """The local table also holds 0, 0x8000, and its first key a second time."""
    run = scan("local 0 second_pkey=0x8005; end 0 partition=5; end 1")
    assert list(map(routes, run.json["units"])) == [
        [("sim_0", 1, 100, 0xffff, 0), ("sim_0", 1, 100, 0x8005, 5)],
        [("sim_0", 1, 101, 0xffff, 0)]]
    assert len(run.asked(PATH_RECORD, SA)) == 4 and run.json["complete"]


def test_a_limited_member_reaches_only_full_ones():
    run = scan("local 0 pkey=0x7fff second_pkey=5; end 0 partition=5; end 1 partition=0x8005")
    assert [[path["pkey"] for path in unit["paths"]] for unit in run.json["units"]] == [
        [0x7fff], [0x7fff, 5]]


def test_a_unit_appears_once_with_all_its_paths_and_is_probed_once():
    run = scan("local 1; local 2 subnet=1; local 3 state=0; end 0-2 node=0; end 2 subnet=1")
    assert routes(run.unit) == [("sim_0", 1, 100, 0xffff, 0), ("sim_0", 1, 101, 0xffff, 0),
                                ("sim_0", 2, 100, 0xffff, 0), ("sim_0", 2, 101, 0xffff, 0),
                                ("sim_1", 1, 102, 0xffff, 0)]
    assert len(run.asked(CLASS_INFO)) == len(run.asked(PROFILE)) == 1
    assert (run.status, run.stderr) == (0, "")


@pytest.mark.parametrize("fault", ["silent=1", f"silent=1 only={UNIT_INFO}", "refuse=1"])
def test_another_path_serves_when_the_first_fails(fault):
    run = scan(f"end 0-7 node=0; end 0-6 {fault}")
    assert outline(run.json) == {0: [0]} and len(run.unit["paths"]) == 8
    assert run.ms < 17000


def test_a_unit_that_serves_in_one_partition_is_asked_with_its_key_and_sl():
    run = scan("local 0 second_pkey=0x8005; end 0 partition=5 pkey=0x8005")
    assert outline(run.json) == {0: [0]}
    assert run.asked(PROFILE)[0].sl == 5


@pytest.mark.parametrize("first, step", [(1, 1), (1, 2), (2, 3), (255, 1)])
def test_255_slots_with_gaps(first, step):
    run = scan(f"end 0 slots=255 first={first} step={step} diag=0x100 slot_diags=1")
    slots = range(first, 256, step)
    assert [(each["slot"], each["guid"], each["diag_code"], each["services"])
            for each in run.unit["controllers"]] == [
        (slot, agent.controller_guid(0, slot), 0x100 + slot, [agent.service(0, slot, 0)])
        for slot in slots]
    assert sorted(each.modifier for each in run.asked(PROFILE)) == list(slots)


@pytest.mark.parametrize("count", [0, 1, 4, 5, 255])
def test_services_come_four_to_a_request(count):
    run = scan(f"end 0 services={count}")
    [controller] = run.unit["controllers"]
    assert controller["services"] == [agent.service(0, 1, index) for index in range(count)]
    assert [each.modifier for each in run.asked(SERVICES)] == [
        1 << 16 | min(first + 3, count - 1) << 8 | first for first in range(0, count, 4)]
    assert run.json["complete"]


def test_the_largest_unit():
    run = scan("end 0 slots=255 services=255")
    assert [len(each["services"]) for each in run.unit["controllers"]] == [255] * 255
    assert run.unit["controllers"][-1]["services"][-1] == agent.service(0, 255, 254)


@pytest.mark.parametrize("settings, unit, controller", [
    ("diag=9", 9, None), ("diag=0 slot_diags=1", None, None),
    (f"diag=9 slot_diags=1 only={DIAG_CODE} silent=1", None, None),
    (f"diag=9 slot_diags=1 only={DIAG_CODE} slot=1 refuse=1", 9, None),
])
def test_a_missing_diag_code_is_no_error(settings, unit, controller):
    run = scan(f"end 0 {settings}")
    assert (run.unit["diag_code"], run.unit["controllers"][0]["diag_code"]) == (unit, controller)
    assert (run.status, run.stderr, run.json["complete"]) == (0, "", True)


def test_a_controller_without_a_profile_still_gives_its_diag_code():
    run = scan(f"end 0 diag=9 slot_diags=1 only={PROFILE} refuse=1")
    assert run.unit["controllers"] == [{"slot": 1, "guid": None, "name": None, "profile": None,
                                        "diag_code": 10, "error": "refused", "services": []}]


@pytest.mark.parametrize("settings, controllers, services", [
    ("slots=0", [], 0),
    ("slots=3", [0, 0, 0], 3),  # the list goes on past the count
    ("slots=255 real_slots=2", [0, 0] + ["refused"] * 253, 2),
    ("services=255 real_services=9", ["refused"], 8),
    ("services=255 real_services=9 pad=1", ["malformed"], 9),
    (f"services=255 only={SERVICES} silent=1", ["no-answer"], 0),
    (f"slots=3 only={PROFILE} slot=2 silent=1", [0, "no-answer", 0], 2),
    (f"only={PROFILE} cut=191", ["malformed"], 0),
    (f"services=4 only={SERVICES} cut=255", ["malformed"], 3),
    (f"only={CLASS_INFO} refuse=1", [0], 1),
])
def test_what_is_true_survives_a_lie(settings, controllers, services):
    run = scan(f"end 0 {settings}")
    assert outline(run.json) == {0: controllers}
    assert sum(len(each["services"]) for each in run.unit["controllers"]) == services
    assert run.json["complete"] == (set(controllers) <= {0})
    assert run.ms < 17000


@pytest.mark.parametrize("arguments, expected", [
    ((), [4000] * 3), (("-t", "50", "-r", "1"), [50]), (("-r", "0"), []),
    (("-t", "70000"), [70000] * 3)])
def test_silence_is_retried(arguments, expected):
    run = scan("end 0 silent=1", *arguments)
    assert gaps(run.asked(CLASS_INFO)) == expected
    assert run.unit["error"] == "no-answer"


@pytest.mark.parametrize("lost, expected", [(3, [0]), (4, "no-answer")])
def test_the_last_retry_counts(lost, expected):
    assert outline(scan(f"end 0 drop={lost}").json) == {0: expected}


@pytest.mark.parametrize("time, expected", [(12, "no-answer"), (21, [0])])
def test_the_agents_response_time_is_honoured(time, expected):
    """21 stands for 8.59 s.  The agent turns slow once it has said so."""
    run = scan(f"end 0 time={time}; at 5 end 0 delay=8590")
    assert run.asked(CLASS_INFO)[0].ms < 5 <= run.asked(UNIT_INFO)[0].ms
    assert outline(run.json) == {0: expected}


def test_a_response_time_of_hours_is_cut_to_a_minute():
    run = scan(f"end 0 time=31 only={UNIT_INFO} silent=1")
    assert run.unit["error"] == "no-answer" and 60000 <= run.ms < 61000


@pytest.mark.parametrize("attribute", [CLASS_INFO, UNIT_INFO, PROFILE, SERVICES])
def test_a_busy_agent_is_asked_again_after_a_pause(attribute):
    run = scan(f"end 0 only={attribute} busy=8")
    assert outline(run.json) == {0: [0]}
    assert gaps(run.asked(attribute)) == [33, 65, 129, 257, 513, 1025, 1025, 1025]


def test_an_agent_that_stays_busy_is_given_up():
    run = scan("end 0 busy=1000000")
    assert run.unit["error"] == "busy" and 16000 <= run.ms < 18000


@pytest.mark.parametrize("fault", ["twice=1", *(f"stray={how}" for how in range(1, 6)),
                                   f"only={UNIT_INFO} late=1 delay=2000"])
def test_duplicate_late_and_unexpected_answers_are_ignored(fault):
    """Each of these carries false data.  The late one comes while its retry is under way."""
    unit = "end 0 slots=3 services=6 diag=1 slot_diags=1"
    assert scan(f"{unit} {fault}").json == scan(unit).json


@pytest.mark.parametrize("how", [BY_LID, BY_GID, BY_LID | BY_GID])
@pytest.mark.parametrize("door", ["", "qp=9", "qp=9 qkey=0x1234", "qp=9 qkey=7 pkey=0x8005"])
def test_redirection(how, door):
    run = scan(f"local 0 second_pkey=0x8005; end 0 redirect={how} to=1;"
               f"end 1 dm=0 partition=5 grh={int(how == BY_LID | BY_GID)} {door}")
    assert outline(run.json) == {0: [1]}
    assert [each.lid for each in run.sent].count(100) == 1
    assert run.ms < 100


@pytest.mark.parametrize("attribute", [UNIT_INFO, PROFILE, SERVICES])
def test_redirection_in_the_middle_of_a_probe(attribute):
    run = scan(f"end 0-1 slots=20 services=9; end 0 only={attribute} redirect={BY_GID} to=1;"
               "end 1 dm=0")
    assert [each["services"] for each in run.unit["controllers"]] == [
        [agent.service(1, slot, index) for index in range(9)] for slot in range(1, 21)]


def test_redirection_to_another_qp_of_the_same_port():
    assert outline(scan(f"end 0 redirect={BY_QP_ALONE} to=0 qp=9 qkey=3").json) == {0: [0]}


@pytest.mark.parametrize("hops, expected", [(4, [4]), (5, "bad-redirect")])
def test_a_chain_of_redirections(hops, expected):
    chain = ";".join(f"end {end} redirect={BY_LID} to={end + 1}" for end in range(hops))
    assert outline(scan(f"end 0; end 1-5 dm=0; {chain}").json) == {0: expected}


@pytest.mark.parametrize("script", [
    f"end 0 redirect={BY_LID} to=0",
    f"end 0 redirect={BY_LID} to=1; end 1 pkey=0x8007",
    f"end 0 redirect={BY_LID} to=1; end 1 lid=0xc001",
    f"end 0 redirect={BY_GID} to=1; end 1 up=0",
    f"end 0 redirect={BY_LID} to=1 cut=100",
])
def test_a_redirection_that_cannot_be_followed(script):
    run = scan(f"end 1 dm=0; {script}")
    assert run.unit["error"] == "bad-redirect" and run.ms < 100


@pytest.mark.parametrize("window", [1, 7, 128, 256])
def test_the_window_is_filled_and_never_passed(window):
    """Every answer takes one millisecond."""
    run = scan("end 0-299 slots=2", *(() if window == 128 else ("--window", str(window))))
    assert max(Counter(each.ms for each in run.sent).values()) == window
    assert outline(run.json) == {end: [end, end] for end in range(300)}


def test_silent_units_wait_side_by_side():
    run = scan("end 0-999; end 0-49 silent=1", "-t", "5000", "-r", "0")
    assert outline(run.json) == {end: "no-answer" if end < 50 else [end] for end in range(1000)}
    assert run.ms < 5100


def test_bad_units_hide_no_other():
    faults = ["silent=1", "busy=1000000", "refuse=1", "cut=70", f"redirect={BY_LID} to=4",
              f"slots=255 only={PROFILE} silent=1", f"slots=255 only={SERVICES} busy=1000000"]
    run = scan("end 0-9;" + ";".join(f"end {end} {fault}" for end, fault in enumerate(faults)))
    found = outline(run.json)
    assert [found[end] for end in range(5)] == [
        "no-answer", "busy", "refused", "malformed", "bad-redirect"]
    assert found[5] == ["no-answer"] * 255
    assert [found[end] for end in (7, 8, 9)] == [[7], [8], [9]]
    assert run.status == 0 and not run.json["complete"]
    assert run.ms < 300000


def test_a_slow_unit_cannot_hold_a_scan_for_ever():
    run = scan("end 0 slots=255 services=255 delay=3900")
    assert run.ms < 300000 and not run.json["complete"]


@pytest.mark.parametrize("world", ["sm_busy=6", "sa_lid=2"])
def test_an_administrator_that_is_busy_or_redirects(world):
    assert outline(scan(f"world {world}; end 0-1").json) == {0: [0], 1: [1]}


@pytest.mark.parametrize("attribute", [CLASS_INFO, PORT_RECORD, NODE_RECORD, PATH_RECORD])
@pytest.mark.parametrize("fault, error", [("sm_ignores", "sa-silent"),
                                          ("sm_refuses", "sa-refused")])
def test_an_administrator_that_fails_is_not_an_empty_fabric(attribute, fault, error):
    run = scan(f"world {fault}={attribute}; end 0-999")
    assert (run.status, run.json["error"], run.json["ports"][0]["error"]) == (3, error, error)
    assert run.ms < 33000


def test_a_port_that_leaves_between_the_table_and_its_lookup():
    run = scan("end 0-1; at 2 end 0 up=0")
    assert len(run.asked(NODE_RECORD, SA)) == 2
    assert outline(run.json) == {1: [1]} and run.json["complete"]


def test_a_local_port_that_fails_hides_no_other():
    run = scan("local 0 open_error=23; local 1; end 0")
    assert outline(run.json) == {0: [0]} and run.status == 0 and not run.json["complete"]
    assert run.stderr.startswith("ibdm: sim_0 port 1: permission denied")


@pytest.mark.parametrize("ms", range(1, 7))
def test_the_card_goes_during_a_scan(ms):
    run = scan(f"end 0-2; at {ms} local 0 present=0")
    assert run.json["ports"][0]["error"] == "port-lost" and run.status == 3
