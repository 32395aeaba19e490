# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What an operator can see: the log, devlink, hwmon, tracepoints, and the rdma tool."""

import json
import re
from contextlib import contextmanager

import pytest

from tests.system import cases, ledger, programs, recovery

pytestmark = pytest.mark.guest(driver="hermon", kernel=["stock", "debug"])

TRACING = "/sys/kernel/tracing"
SENSOR = "/sys/bus/pci/devices/$PCI_A/hwmon/*/temp1_input"


def rdma(guest, words):
    return json.loads(guest.run(f"rdma -j {words}").stdout)


def identity(guest):
    return guest.run("cd /sys/class/infiniband/$HCA_A && cat board_id fw_ver").stdout.split()


def test_one_line_at_probe(guest):
    guest.run("dmesg --clear")
    guest.unload_driver()
    guest.load_driver("hermon", active=False)
    board, firmware = identity(guest)
    [line] = guest.run("dmesg --notime | grep \"^hermon $PCI_A: .*firmware\"").stdout.splitlines()
    link = guest.run("cd /sys/bus/pci/devices/$PCI_A && cat current_link_speed current_link_width")
    speed, *_, width = link.stdout.split()
    assert (f"{guest.env['HCA_A']}: ConnectX-3, board {board}, firmware {firmware}, "
            f"PCIe {float(speed):g} GT/s x{width}") in line


def test_devlink_info(guest):
    [info] = json.loads(guest.run("devlink -j dev info pci/$PCI_A").stdout)["info"].values()
    board, firmware = identity(guest)
    assert info["driver"] == "hermon"
    assert info["versions"] == {"running": {"fw": firmware},
                                "fixed": {"asic.id": "ConnectX-3", "asic.rev": "00",
                                          "fw.psid": board}}


@pytest.mark.guest(kernel="stock")
def test_temperature(guest):
    """mlx4 reads no sensor, so only the vendor's layout vouches for this."""
    for celsius in (0, 47, 121):
        guest.set("a", "celsius", celsius)
        assert int(guest.run(f"cat {SENSOR}").stdout) == 1000 * celsius


@pytest.mark.guest(kernel="stock")
def test_firmware_without_a_sensor_is_asked_once(guest):
    guest.set("a", "sensor", "off")
    before = guest.counters("a").get("command.ACCESS_REG", 0)
    for _ in range(3):
        assert "No data available" in guest.run(f"cat {SENSOR}", check=False).stderr
    assert guest.counters("a")["command.ACCESS_REG"] == before + 1
    guest.unload_driver()


@contextmanager
def traced(guest):
    """Fills a list with card a's events, each a dict with its name under "event"."""
    events = []
    guest.run(f"cd {TRACING} && echo >trace && echo 1 >events/hermon/enable")
    yield events
    text = guest.run(f"cd {TRACING} && echo 0 >events/hermon/enable && cat trace").stdout
    for name, fields in re.findall(rf" hermon_(\w+): card={guest.env['PCI_A']} (.*)", text):
        events.append({"event": name} | dict(field.split("=") for field in fields.split()))


def named(events, name):
    return [event for event in events if event["event"] == name]


def test_tracepoints(guest):
    guest.stop_opensm()
    before = guest.counters("a")
    with traced(guest) as events:
        start = guest.counters("a")
        cases.run(guest, "kernel.error.bad_local_key_send")
        end = guest.counters("a")
    after = guest.counters("a")
    guest.start_opensm()

    # The core may still be at work on the manager's going, as the trace starts.
    for name in ("command", "event", "completion"):
        total = f"{name}s"
        assert end[total] - start[total] <= len(named(events, name)) <= after[total] - before[total]

    commands = named(events, "command")
    assert {"SW2HW_CQ", "RST2INIT_QP", "HW2SW_CQ"} <= {command["name"] for command in commands}
    assert [(answer["token"], answer["status"]) for answer in named(events, "answer")] \
        == [(command["token"], "0") for command in commands]

    completions = named(events, "completion")
    assert {post["qp"] for post in named(events, "post_send")} \
        == {completion["qp"] for completion in completions if completion["send"] == "1"}
    assert "0x04" in {completion["syndrome"] for completion in completions}

    cases.run(guest, "kernel.transfer.rc_send")
    assert guest.run(f"grep -c ' hermon_command: card='$PCI_A {TRACING}/trace").stdout \
        == f"{len(commands)}\n"


def test_receives_are_traced(guest):
    guest.run(f"echo >{TRACING}/trace && echo 1 >{TRACING}/events/hermon/enable")
    for case in ("rc_send", "rc_srq"):
        cases.run(guest, f"kernel.transfer.{case}")
    text = guest.run(f"cd {TRACING} && echo 0 >events/hermon/enable && cat trace").stdout
    assert re.search(r"hermon_post_recv: card=\S+ qp=\d+ count=1 entries=\d", text)
    assert re.search(r"hermon_post_srq_recv: card=\S+ srq=\d+ slot=\d+ entries=\d", text)


def details(guest, kind, owner):
    lines = guest.run(f"rdma -dd resource show {kind} "
                      f"{'link $HCA_A/1' if kind == 'qp' else 'dev $HCA_A'}").stdout
    return [{name: int(value) for name, value in re.findall(r"drv_(\w+) (\d+)", text)}
            for text in re.split(r"^(?=link |dev )", lines, flags=re.M) if owner in text]


@pytest.mark.usefixtures("hasty_subnet_manager")
def test_details_of_objects(guest):
    programs.start_endless(guest, "ibv_srq_pingpong -q 1 -r 100 -e -n 100000000")
    [qp], [cq], [srq], [mr] = (details(guest, kind, "ibv_srq_ping")
                               for kind in ("qp", "cq", "srq", "mr"))
    assert (qp["sq_cq"], qp["rq_cq"], qp["srq"]) == (cq["number"], cq["number"], srq["number"])
    srq_headroom = 2 if guest.config.provider == "native" else 1
    assert (srq["slots"], cq["entries"], mr["pages"]) == (128 * srq_headroom, 128, 1)
    assert cq["events"] > 0
    assert "sq_posted" not in qp
    assert all(own["rq_posted"] > own["rq_completed"] for own in details(guest, "qp", "[ib_core]"))

    guest.run("pkill -STOP ibv_srq_ping")
    with recovery.expected(guest, "catastrophic error"):
        guest.fault("a", "catastrophic")
    assert (qp["lost"], details(guest, "qp", "ibv_srq_ping")[0]["lost"]) == (0, 1)
    assert {own["lost"] for own in details(guest, "qp", "[ib_core]")} == {0}


def port_traffic(guest):
    [port] = rdma(guest, "statistic show link $HCA_A/1")
    return port["tx_bytes"]


def test_counters_of_qps(guest):
    size, rounds = 4096, 10
    before = port_traffic(guest)
    with ledger.balanced(guest):
        guest.run("rdma statistic qp set link $HCA_A/1 auto type on")
        programs.exchange(guest, f"ibv_rc_pingpong -s {size} -n {rounds}")
        assert size * rounds <= port_traffic(guest) - before < 2 * size * rounds

        running = programs.start_endless(guest, "ibv_rc_pingpong -s 64 -e -n 100000000")
        [counter] = rdma(guest, "statistic qp show link $HCA_A/1")
        [qp] = rdma(guest, "resource show qp link $HCA_A/1 type RC")
        assert counter["lqpn"] == [qp["lqpn"]]
        assert counter["tx_packets"] > 100 and counter["rx_packets"] > 100
        assert 64 / 2 < counter["tx_bytes"] / counter["tx_packets"] < 2 * 64

        for program in running:
            program.kill()
            program.wait(check=False)
    guest.run("rdma statistic qp set link $HCA_A/1 auto off")
    assert rdma(guest, "statistic qp show link $HCA_A/1") == []


def test_a_running_qp_keeps_its_counter(guest):
    programs.start_endless(guest, "ibv_rc_pingpong -e -n 100000000")
    [qp] = rdma(guest, "resource show qp link $HCA_A/1 type RC")
    guest.run(f"rdma statistic qp bind link $HCA_A/1 lqpn {qp['lqpn']}")
    assert "its new counter starts when it is reset" in guest.dmesg()

    before = port_traffic(guest)
    [counter] = rdma(guest, "statistic qp show link $HCA_A/1")
    assert counter["tx_packets"] == 0 and "sq_num_lle" not in counter
    guest.run("sleep 0.1")
    assert port_traffic(guest) > before
    guest.run(f"rdma statistic qp unbind link $HCA_A/1 cntn {counter['cntn']}")
