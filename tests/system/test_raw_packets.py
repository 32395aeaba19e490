# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Raw packet QPs, with rules that steer frames to them."""

import re

import pytest

from tests.system import ethernet, frames, ledger

pytestmark = [pytest.mark.sweep, ethernet.guests(driver="none", virtio_peer=False),
              ethernet.each_driver()]

FRAMES = 200


@pytest.mark.parametrize("headers", [
    "", "--dest_ip 192.0.2.2 --source_ip 192.0.2.1 --dest_port 2 --source_port 1",
], ids=["by-mac", "by-udp-port"])
def test_raw_ethernet_bw(guest, driver, headers):
    """Each side names its own MAC as the source, but both give the frames' own IP headers."""
    ethernet.load_with_flow_steering(guest, driver)
    macs = guest.run("cat /sys/class/net/$NET_A/address /sys/class/net/$NET_B/address").stdout
    near, far = macs.split()
    command = f"stdbuf -oL raw_ethernet_bw --iters {FRAMES} --size 1000 --CPU-freq"
    rules = guest.counters("b")["command.ATTACH"]
    server = guest.spawn(f"exec {command} --server -d $HCA_B --source_mac {far} --dest_mac {near} "
                         + headers)
    ethernet.eventually(lambda: guest.counters("b")["command.ATTACH"] > rules)
    server.wait_for("#bytes")
    with ledger.over_the_cable(guest, FRAMES):
        guest.run(f"{command} --client -d $HCA_A --source_mac {near} --dest_mac {far} "
                  + headers)
    assert re.search(rf"^ *1000 +{FRAMES} ", server.wait().stdout, re.MULTILINE)
    assert int(guest.run("cat /sys/class/net/$NET_B/statistics/rx_packets").stdout) < FRAMES


def test_the_interface_works_beside_them(guest, driver):
    ethernet.load_with_flow_steering(guest, driver)
    frames.await_filtering(guest, frames.STRANGER)
    guest.run("ip link set $NET_A promisc on")
    frames.await_arrival(guest, frames.STRANGER)
    guest.run("ip link set $NET_A promisc off")
    with ethernet.apart(guest):
        ethernet.check_stream(guest)
