# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The oldest and the newest kernel, with the parts of the driver that compat/ stands behind."""

import pytest

from tests.system import ethernet, ledger, recovery, test_inside, test_verbs

pytestmark = [pytest.mark.sweep, pytest.mark.guest(driver="hermon", kernel=["oldest", "newest"])]

RSS_KEY = bytes(range(40)).hex(":")


def test_main_job(guest):
    release = tuple(map(int, guest.run("uname -r | grep -oE '^[0-9]+[.][0-9]+'").stdout.split(".")))
    assert release == (6, 1) if guest.config.kernel == "oldest" else release > (6, 12)
    with ledger.balanced(guest), ledger.over_the_cable(guest, packets=200):
        assert guest.run("lab-demo").stdout.count("PORT_ACTIVE") == 4


@pytest.mark.parametrize("name", test_verbs.ALL)
def test_case(guest, name):
    test_verbs.run(guest, name)


@pytest.mark.parametrize("test", [
    test_inside.test_devlink_info, test_inside.test_temperature, test_inside.test_tracepoints,
    test_inside.test_counters_of_qps])
def test_inside_view(guest, test):
    test(guest)


def test_recovery(guest):
    recovery.hasten_sweeps(guest)
    with ledger.balanced(guest), recovery.expected(guest, "catastrophic error: parity error"):
        guest.fault("a", "catastrophic", "parity")
    assert "parity" in recovery.health(guest, "dump show")
    recovery.check_traffic(guest)


def test_table_size_and_unload(guest):
    guest.run("rmmod kverbs", check=False)
    guest.stop_opensm()
    guest.run("devlink dev param set pci/$PCI_A name srq_table_size value 1024 cmode driverinit && "
              "devlink dev reload pci/$PCI_A")
    limit = guest.run("ibv_devinfo -v -d $HCA_A | awk '/max_srq:/ {print $2}'").stdout
    assert 0 < int(limit) < 1024
    guest.unload_driver()
    ledger.assert_cards_hold_nothing(guest)


@ethernet.guests(virtio_peer=False)
def test_ethernet(guest):
    test_verbs.run(guest, "user.transfer.rc_send_imm")
    with ethernet.apart(guest):
        # Linux 6.1 refuses what this ethtool sends for "leave the transform alone".
        guest.run(f"ethtool -X $NET_A hkey {RSS_KEY} xfrm none && ethtool -L $NET_A rx 1 tx 1")
        shown = guest.run("ethtool -x $NET_A && ethtool -S $NET_A").stdout
        assert RSS_KEY in shown and "1 RX ring" in shown
        with recovery.expected(guest, "catastrophic error"):
            guest.fault("a", "catastrophic")
        ethernet.await_reply(guest)
