# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""ethtool and dcb: what they report, and what reaches the card."""

import json
import re

import pytest

from tests.system import ethernet, frames
from tests.system.network import ON_B

pytestmark = ethernet.guests()


def ethtool(guest, option, words=""):
    return guest.run(f"ethtool {option} $NET_A {words}").stdout


def shown(guest, option):
    [values] = json.loads(ethtool(guest, f"--json {option}"))
    return values


def current(guest, option, name):
    """ethtool prints the limits first."""
    return int(re.findall(rf"^{name}:\s+(\d+)$", ethtool(guest, option), re.MULTILINE)[-1])


def test_link_driver_and_features(guest):
    link, driver = ethtool(guest, ""), ethtool(guest, "--driver")
    for line in ("Speed: 40000Mb/s", "Duplex: Full", "Link detected: yes"):
        assert line in link
    assert f"bus-info: {guest.env['PCI_A']}" in driver
    assert "firmware-version: 2.42.5000" in driver
    assert re.search(f"^driver: {guest.driver}", driver, re.MULTILINE)

    features = shown(guest, "--show-features")
    wanted = ["rx-checksumming", "tx-checksumming", "scatter-gather", "tx-tcp-segmentation",
              "tx-tcp6-segmentation", "generic-receive-offload", "receive-hashing",
              "rx-vlan-offload", "tx-vlan-offload"]
    assert [name for name in wanted if not features[name]["active"]] == []


def test_statistics_count_what_arrives(guest):
    def counts():
        return dict(re.findall(r"(\S+): (\d+)", ethtool(guest, "--statistics")))

    received, before = int(ethernet.attribute(guest, "statistics/rx_bytes")), counts()
    for _ in range(50):
        frames.inject(guest, frames.frame("ff:ff:ff:ff:ff:ff"), 1000)
    ethernet.await_statistic(guest, "rx_bytes", received + 50 * 1000)
    ethernet.eventually(lambda: any(int(count) >= int(before[name]) + 50
                                    for name, count in counts().items()))


def channel_kind(guest):
    combined = re.search(r"^Combined:\s+[1-9]", ethtool(guest, "--show-channels"), re.MULTILINE)
    return "Combined" if combined else "RX"


def test_rings_channels_and_coalescing(guest):
    kind = channel_kind(guest)
    rings = [current(guest, "--show-ring", name) for name in ("RX", "TX")]
    assert current(guest, "--show-channels", kind) == guest.config.cpus
    with ethernet.apart(guest):
        ethtool(guest, "--set-ring", "rx 256 tx 256")
        ethtool(guest, "--set-channels", f"{kind.lower()} 1")
        if shown(guest, "--show-coalesce").get("rx") is True:  # adaptive
            ethtool(guest, "--coalesce", "adaptive-rx off")
        changes = guest.counters("a")["command.MODIFY_CQ"]
        ethtool(guest, "--coalesce", "rx-usecs 77 rx-frames 7")
        assert guest.counters("a")["command.MODIFY_CQ"] > changes

        assert [current(guest, "--show-ring", name) for name in ("RX", "TX")] == [256, 256]
        assert current(guest, "--show-channels", kind) == 1
        assert shown(guest, "--show-coalesce")["rx-usecs"] == 77
        assert guest.run("ethtool --set-ring $NET_A rx 1000000", check=False).returncode
        ethernet.await_reply(guest)
        ethernet.check_stream(guest)
        ethtool(guest, "--set-ring", "rx {} tx {}".format(*rings))
        ethtool(guest, "--set-channels", f"{kind.lower()} {guest.config.cpus}")


def flow_control(guest):
    settings = ethernet.settings(guest)
    return [int(settings[name]) for name in ("pause.rx", "pause.tx", "pfc.rx", "pfc.tx")]


def test_pause(guest):
    for rx, tx in ((False, True), (True, False), (False, False), (True, True)):
        ethtool(guest, "--pause", f"rx {'on' if rx else 'off'} tx {'on' if tx else 'off'}")
        assert flow_control(guest) == [rx, tx, 0, 0]
        pause = shown(guest, "--show-pause")
        assert (pause["rx"], pause["tx"]) == (rx, tx)


def test_priority_flow_control_takes_the_place_of_pause(guest):
    guest.run("dcb pfc set dev $NET_A prio-pfc all:off 3:on 5:on")
    assert flow_control(guest) == [0, 0, 0x28, 0x28]
    assert "2:off 3:on 4:off 5:on" in guest.run("dcb pfc show dev $NET_A prio-pfc").stdout
    guest.run("dcb pfc set dev $NET_A prio-pfc all:off && ethtool --pause $NET_A rx on tx on")
    assert flow_control(guest) == [1, 1, 0, 0]


def test_traffic_classes(guest):
    ets = "dcb ets set dev $NET_A tc-tsa all:strict 0:ets 1:ets prio-tc all:0 3:1 7:2 tc-bw all:0"
    guest.run(f"{ets} 0:30 1:70")
    assert guest.run(f"{ets} 0:30 1:30", check=False).returncode
    settings = ethernet.settings(guest)
    assert [int(settings[f"priority.{n}"]) for n in range(8)] == [0, 0, 0, 1, 0, 0, 0, 2]
    assert [settings[f"class.{n}"].split()[1] for n in range(2)] == ["30", "70"]
    assert "2:0 3:1 4:0" in guest.run("dcb ets show dev $NET_A prio-tc").stdout


@pytest.mark.sweep
def test_settings_outlast_closing_the_interface(guest):
    ethtool(guest, "--pause", "rx off")
    with ethernet.apart(guest), ethernet.vlans(guest, ON_B):
        guest.run("ip link set $NET_A down && ip link set $NET_A up")
        ethernet.await_reply(guest, ethernet.VLAN_B)
        assert flow_control(guest) == [0, 1, 0, 0]
    ethtool(guest, "--pause", "rx on")
