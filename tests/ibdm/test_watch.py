# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""ibdm watch, and the library's other calls, on a simulated fabric."""

import pytest

from tests.ibdm import agent
from tests.ibdm.agent import CLASS_INFO, DIAG_CODE, PROFILE, SERVICES, UNIT_INFO, headline, outline
from tests.ibdm.simulation import DM, SA, call, ibdm, watch

NOTICE, INFORM_INFO, REPORT_RESPONSE = 0x02, 0x03, 0x86
PORT = "port sim_0/1"


def added(node):
    return [f"added unit {node}", f"added controller {node}/1"]


def removed(node):
    return [f"removed controller {node}/1", f"removed unit {node}"]


def results(run):
    return [line["result"] for line in run.lines if "step" in line]


def test_notices_add_and_remove_units_and_disturb_no_other():
    run, events = watch("local 0; end 0-1; end 1 up=0",
                        "end 1 up=1; notice 64 1", "end 1 up=0; notice 65 1")
    assert events == [[f"added {PORT}", *added(0)], added(1), removed(1)]
    assert [each.lid for each in run.asked(CLASS_INFO)] == [100, 101]
    assert [each.method for each in run.asked(NOTICE, SA)] == [REPORT_RESPONSE] * 2
    assert run.subscriptions == 0


def test_a_capability_notice_may_come_before_the_table_shows_it():
    _, events = watch("local 0; end 0 dm=0; at 43000 end 0 dm=1",
                      "end 0 dm=1; notice 144 0; end 0 dm=0", "end 0 dm=0; notice 144 0")
    assert events[1:] == [added(0), removed(0)]


def test_a_port_event_does_not_end_the_wait_for_the_table():
    _, events = watch("local 0; end 0 dm=0; at 40050 local 0 event=1; at 43000 end 0 dm=1",
                      "end 0 dm=1; notice 144 0; end 0 dm=0")
    assert events[1] == added(0)


def test_a_port_that_comes_straight_back_is_probed_again():
    _, events = watch("local 0; end 0", "end 0 version=2; notice 65 0; notice 64 0", "notice 64 0")
    assert events[1:] == [["changed controller 0/1"], []]


def test_another_node_takes_over_a_lid():
    _, events = watch("local 0; end 0; end 1 up=0 lid=100",
                      "end 0 up=0; end 1 up=1; notice 65 0; notice 64 1")
    assert events[1] == removed(0) + added(1)


@pytest.mark.parametrize("ms", range(2, 10))
def test_a_port_goes_while_the_watch_begins(ms):
    run, _ = watch(f"local 0; end 0-1; at {ms} end 0 up=0; at {ms} notice 65 0")
    units = [headline(line) for line in run.lines if line["type"] == "unit"]
    assert [line for line in units if "unit 0" in line][-1:] in ([], ["removed unit 0"])
    assert "added unit 1" in units


def test_a_silent_unit_delays_no_event():
    _, events = watch("local 0; end 0-1; end 0 silent=1; end 1 up=0",
                      "end 1 up=1; notice 64 1", pause_ms=1000)
    assert events == [[f"added {PORT}"], added(1)]


def test_notices_about_other_ports_cost_nothing_or_little():
    run, _ = watch("local 0; end 0; end 1 dm=0", "notice 65 1; notice 144 1",
                   ";".join(["notice 64 1"] * 100))
    questions = [each.ms for each in run.sent if each.method != REPORT_RESPONSE]
    assert not [ms for ms in questions if 40000 <= ms < 80000]
    assert 1 <= len([ms for ms in questions if 80000 <= ms < 120000]) <= 4


def test_a_rescan_finds_what_no_notice_tells():
    _, events = watch("local 0; end 0", "", "end 0 slots=2 change=2", "end 0 first=2 change=3",
                      "end 0 services=2", "end 0 name=41", "end 0 diag=1", "end 0 silent=1",
                      "end 0 silent=0", "end 0 lid=7", arguments=(), pause_ms=180000)
    assert events[1:] == [
        [], ["changed unit 0", "added controller 0/2"],
        ["removed controller 0/1", "changed unit 0"], ["changed controller 0/2"],
        ["changed controller 0/2"], ["changed unit 0"],
        ["removed controller 0/2", "changed unit 0 no-answer"],
        ["changed unit 0", "added controller 0/2"], ["changed unit 0"]]


def test_a_probe_that_outlasts_the_rescans_still_ends():
    _, events = watch("local 0; end 0 silent=1", arguments=("--rescan", "1"))
    assert events == [[f"added {PORT}", "added unit 0 no-answer"]]


def test_a_unit_stays_until_its_last_path_goes():
    run, events = watch("local 0; local 1; end 0-1 node=0", "end 0 up=0; notice 65 0",
                        "local 0 state=0", "local 1 state=1", "local 1 state=2")
    assert events == [
        [f"added {PORT}", "added port sim_0/2", *added(0)], ["changed unit 0"],
        [f"changed {PORT} port-down", "changed unit 0"],
        ["changed port sim_0/2 no-manager", *removed(0)], ["changed port sim_0/2", *added(0)]]
    assert run.subscriptions == 3  # of the port that is down


def test_a_new_partition_adds_a_path():
    _, events = watch("local 0; end 0 partition=5", "local 0 second_pkey=0x8005")
    assert events[1] == ["changed unit 0"]


def test_a_lost_card_is_reported_and_nothing_spins():
    run, events = watch("local 0; end 0", "local 0 present=0", "", "local 0 present=1",
                        "end 0 up=0; notice 65 0")
    assert events[1:] == [[f"removed {PORT}", *removed(0)], [], [f"added {PORT}", *added(0)],
                          removed(0)]
    assert run.waits < run.ms / 1000 + 200  # the command looks for a signal once a second


def test_a_card_that_is_reset_is_opened_again():
    _, events = watch("local 0; end 0", "local 0 present=0; world sm_forgets=1; local 0 present=1",
                      "end 0 up=0; notice 65 0")
    assert events[1:] == [[], removed(0)]


def test_the_first_card_may_come_later():
    run, events = watch("end 0", "local 0")
    assert events == [[], [f"added {PORT}", *added(0)]]
    assert "no InfiniBand port" in run.stderr and "waiting" in run.stderr


def test_a_restarted_manager_is_subscribed_to_again():
    run, events = watch("local 0; end 0-1; end 1 up=0",
                        "world sm_forgets=1 sm_lid=2; end 1 up=1; local 0 event=1",
                        "end 1 up=0; notice 65 1",
                        "world sm_forgets=1; local 0 event=1", "end 1 up=1; notice 64 1")
    assert events[1:] == [[f"changed {PORT}", *added(1)], removed(1), [], added(1)]
    assert len(run.asked(INFORM_INFO, SA)) == 3 * 4


def test_units_outlive_their_manager():
    _, events = watch("local 0; end 0", "world sm_silent=1 sm_forgets=1; local 0 event=1",
                      "world sm_silent=0", "end 0 up=0; notice 65 0", pause_ms=100000)
    assert events[1:] == [[f"changed {PORT} sa-silent"], [f"changed {PORT}"], removed(0)]


@pytest.mark.parametrize("fault", ["local 0 deaf=", "local 0 cannot_listen=", "world sm_refuses="])
def test_a_watch_says_when_it_gets_no_notices_and_keeps_trying(fault):
    _, events = watch(f"local 0; end 0; {fault}{INFORM_INFO}", f"{fault}0",
                      "end 0 up=0; notice 65 0")
    assert events == [[f"added {PORT} no-notices", *added(0)], [f"changed {PORT}"], removed(0)]


def test_a_watch_with_no_notices_rescans_as_often_as_it_is_told():
    run, _ = watch("local 0 deaf=1; end 0", arguments=("--rescan", "2"), pause_ms=100000)
    assert 45 < len(run.asked(CLASS_INFO)) < 55


def test_a_port_is_opened_as_soon_as_its_module_is_loaded():
    """Another card's arrival stands in for the module's event."""
    run = ibdm("local 0 open_error=22; end 0; at 20000 local 0 open_error=0; at 20000 local 2;"
               "at 20500 stop", "watch", "--json", "-C", "sim_0")
    assert list(map(headline, run.lines)) == [f"added {PORT} no-umad", f"changed {PORT}", *added(0)]


def test_a_watch_without_permission_ends():
    run = ibdm("local 0 open_error=23; local 1 state=0 open_error=23", "watch")
    assert run.status == 3 and "run as root" in run.stderr


def test_a_watch_of_one_unit():
    _, events = watch("local 0; end 0-2", arguments=(agent.unit_guid(1),))
    assert events == [[f"added {PORT}", *added(1)]]


def test_the_lines_of_a_watch():
    run = ibdm("local 0; end 0 name=410a42; at 100 local 0 present=0; at 900 stop", "watch")
    unit = 'unit 0x0002c90400000000 "end 0", 1 path, 1 slot'
    controller = (r'controller 0x0002c90500000001 "A\x0aB" in slot 1 of unit 0x0002c90400000000, '
                  "1 service")
    assert run.stdout.splitlines() == [
        "added port sim_0 1, LID 10, manager at LID 1", f"added {unit}", f"added {controller}",
        "removed port sim_0 1", f"removed {controller}", f"removed {unit}"]


def test_the_whole_of_a_json_event():
    script = "local 0; end 0"
    report = ibdm(script, "--json").json
    [unit] = report["units"]
    [controller] = unit.pop("controllers")
    common = {"version": 1, "event": "added"}
    assert watch(script)[0].lines == [
        {**common, "type": "port", "port": report["ports"][0]},
        {**common, "type": "unit", "unit": unit},
        {**common, "type": "controller", "unit": unit, "controller": controller}]


def test_one_controller_is_probed_again():
    run = call("local 0; end 0-1 slots=3 diag=1 slot_diags=1", "scan",
               "end 0-1 services=5 diag=11", f"reprobe {agent.controller_guid(0, 2)}", "show")
    assert results(run) == ["ok"] * 4
    assert [[(len(each["services"]), each["diag_code"]) for each in unit["controllers"]]
            for unit in run.lines[-2]["units"]] == [[(1, 2), (5, 13), (1, 4)],
                                                    [(1, 2), (1, 3), (1, 4)]]
    again = run.sent[run.sent.index(run.asked(CLASS_INFO)[-1]):]
    assert [(each.kind, each.lid, each.attribute) for each in again] == [
        (DM, 100, attribute) for attribute in (CLASS_INFO, UNIT_INFO, DIAG_CODE, PROFILE,
                                               SERVICES, SERVICES, DIAG_CODE)]


@pytest.mark.parametrize("change, result, expected", [
    ("last=1", "not-found", [0]), ("silent=1", "no-answer", "no-answer"),
    ("real_slots=1", "refused", [0, "refused"]), ("slots=3 change=2", "ok", [0, 0, 0])])
def test_what_a_reprobe_may_find(change, result, expected):
    run = call("local 0; end 0 slots=2", "scan", f"end 0 {change}",
               f"reprobe {agent.controller_guid(0, 2)}", "show")
    assert results(run)[2] == result and outline(run.lines[-2]) == {0: expected}


def test_a_watch_hears_of_a_reprobe_and_of_a_scan():
    run = call("local 0; end 0", "scan", "watch", "dispatch 2000", "end 0 version=1",
               f"reprobe {agent.controller_guid(0)}", "end 1", "scan", "select sim_1", "scan")
    assert [headline(line) for line in run.lines if "event" in line] == [
        "changed controller 0/1", *added(1), f"removed {PORT}", *removed(0), *removed(1)]
    assert results(run) == ["ok"] * 8 + ["no-port"]


def test_calls_out_of_turn_or_range():
    run = call("local 0; end 0", "reprobe 1", "dispatch 1", "set 99 1", "set 5 2", "select ",
               "watch", "watch")
    assert results(run) == ["not-found"] + ["invalid"] * 4 + ["ok", "invalid"]
