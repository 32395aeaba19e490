# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""hermon's lasting choice of port types, and what becomes of a choice when the card fails."""

import pytest

from tests.system import binding, cases, ethernet, recovery
from tests.system.test_port_types import (await_types, check_traffic, offer, restart_ports,
                                          set_type, types)

pytestmark = [pytest.mark.sweep, ethernet.guests(driver="none", virtio_peer=False)]

PARAMETER = "/sys/module/hermon/parameters/port_type"


def test_it_is_read_as_people_type_it(guest):
    binding.load_unbound(guest, "hermon")
    for typed, shown in (("ib", "ib,ib"), (" Eth , IB ", "eth,ib"), ("auto,default", None)):
        assert guest.run(f"echo '{typed}' >{PARAMETER} && cat {PARAMETER}").stdout.strip() == (
            shown or typed)
    for junk in ("", "fddi", "ib,", ",ib", "ib,eth,ib", "e" * 100):
        assert guest.run(f"echo '{junk}' >{PARAMETER}", check=False).returncode, junk
    assert guest.run(f"cat {PARAMETER}").stdout == "auto,default\n"


def test_a_port_of_no_type_does_not_hide_the_other(guest):
    """mlx4 configures such a port as InfiniBand, and gives up the card when that is refused."""
    offer(guest, port_type="eth,none")
    guest.load_driver("hermon")
    assert types(guest) == {1: "eth"}
    with ethernet.apart(guest):
        ethernet.check_stream(guest)


def test_multicast_with_ports_of_both_types(guest):
    guest.load_driver("hermon", options="port_type=ib,eth")
    cases.run(guest, "user.mixed.member_without_a_lid_stays_on_ethernet")


def test_it_overrules_firmware_and_outlasts_a_recovery(guest):
    guest.load_driver("hermon", options="port_type=ib,eth")
    await_types(guest, "ib", "eth")
    with recovery.expected(guest, "catastrophic error"):
        guest.fault("a", "catastrophic")
    await_types(guest, "ib", "eth")
    check_traffic(guest, 1, "ib")
    check_traffic(guest, 2, "eth")


@pytest.mark.parametrize("properties, complaint", [
    ({"port_type": "eth"}, "port 2 cannot be ib"), ({"dpdp": "off"}, "port 1 decides"),
], ids=["unsupported", "unlike-the-other"])
def test_a_card_that_cannot_comply_still_works(guest, properties, complaint):
    offer(guest, **properties)
    guest.load_driver("hermon", options="port_type=eth,ib")
    await_types(guest, "eth", "eth")
    assert complaint in guest.dmesg()


def test_ports_that_must_match_change_at_the_second_request(guest):
    offer(guest, dpdp="off")
    guest.load_driver("hermon")
    for card in "AB":
        assert set_type(guest, 1, "ib", card).returncode
        assert set_type(guest, 2, "ib", card).returncode == 0
        await_types(guest, "ib", "ib", card=card)
    assert "ask the same of port 2" in guest.dmesg()
    restart_ports(guest)
    check_traffic(guest, 2, "ib")


def test_a_change_that_fails_goes_back(guest):
    guest.load_driver("hermon")
    guest.fault("a", "command-fail", "INIT_HCA", 1, 1)
    assert set_type(guest, 1, "ib").returncode
    await_types(guest, "eth", "eth")
    restart_ports(guest)
    check_traffic(guest, 1, "eth")
