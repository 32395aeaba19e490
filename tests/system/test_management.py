# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The ports' agents, tables and events, as subnet managers and diagnostic tools use them."""

import pytest

from tests.system import cases, programs, subnet
from tests.system.subnet import GUID_INFO, PKEY_TABLE, PORT_INFO

pytestmark = pytest.mark.mlx4_is_a_sweep


def port_info(guest, arguments=""):
    """Card b's PortInfo, asked for across the cable."""
    return subnet.query(guest, "smpquery", f"{arguments} -D portinfo 0,1 1")


def set_port(guest, settings):
    return subnet.query(guest, "ibportstate", f"-D 0,1 1 {settings}")


@pytest.mark.parametrize("path", ["0", "0,1"])
def test_extended_port_info(guest, path):
    info = subnet.query(guest, "smpquery", f"-D MEPI {path} 1")
    fdr10 = "0x01"
    assert (info["LinkSpeedSupported"], info["LinkSpeedActive"]) == (fdr10, "0x00")


def test_every_table_can_be_queried(guest):
    smpquery = f"smpquery -C $HCA_A -P 1 {{}} {subnet.lid(guest, 'B')}"
    assert "0: 0xffff 0x0000" in guest.run(smpquery.format("pkeys")).stdout
    assert "| 0| 1| 2| 3| 4| 5| 6| 7|" in guest.run(smpquery.format("sl2vl")).stdout
    assert "LowCap 8 HighCap 8" in guest.run(smpquery.format("vlarb")).stdout
    assert guest.run(smpquery.format("switchinfo"), check=False).returncode != 0


def test_capability_mask_is_a_real_cards(guest):
    assert subnet.read(guest, "A", "cap_mask") == "0x0251486a"
    assert subnet.read(guest, "B", "cap_mask") == "0x02514868"
    assert port_info(guest)["CapMask"] == "0x2514868"


def test_node_description_reaches_the_subnet_manager(guest):
    path = "/sys/class/infiniband/$HCA_B/node_desc"
    before = guest.run(f"cat {path}").stdout.strip()
    for description in ("renamed in a test", before):
        guest.run(f"printf '{description}' >{path}")
        # Only the firmware's trap, forwarded by the driver, makes OpenSM read it again.
        guest.wait_until(f"saquery -C $HCA_A -P 1 NR | grep -q '{description}'", timeout=60)


def test_perfquery(guest):
    target = f"{subnet.lid(guest, 'B')} 1"
    subnet.query(guest, "perfquery", f"--Reset_only {target}")
    assert int(subnet.query(guest, "perfquery", target)["PortRcvPkts"]) < 100
    programs.exchange(guest, "ib_write_bw -s 8192 -m 2048 -n 100")

    narrow = subnet.query(guest, "perfquery", target)
    wide = subnet.query(guest, "perfquery", f"--extended {target}")
    sysfs_words = int(subnet.read(guest, "B", "counters/port_rcv_data"))
    for words in (int(narrow["PortRcvData"]), int(wide["PortRcvData"]), sysfs_words):
        assert 100 * 8192 < 4 * words < 1.1 * 100 * 8192
    assert 400 <= int(narrow["PortRcvPkts"]) <= int(wide["PortRcvPkts"]) < 550
    assert narrow["PortRcvErrors"] == "0"


@pytest.mark.parametrize("case, field, attribute", [
    ("user.link.foreign_partition", "PkeyViolations", "bad_pkey_cntr"),
    ("user.error.wrong_qkey", "QkeyViolations", "qkey_viol_cntr")], ids=["pkey", "qkey"])
def test_bad_keys_are_counted_and_trapped(guest, case, field, attribute):
    before, traps = int(port_info(guest)[field]), guest.counters("b")["traps"]
    cases.run(guest, case)
    assert int(port_info(guest)[field]) == before + 1
    shown = guest.run(f"ibv_devinfo -v -d $HCA_B -i 1 | grep {attribute}").stdout
    assert int(shown.split()[1], 16) == before + 1
    guest.wait_until(f"[ $(labctl counters b | sed -n 's/^traps //p') -gt {traps} ]")


def test_limited_member_answers(guest):
    """The usual P_Key, 0xffff, reads the same in either byte order.  A limited one does not."""
    lid = subnet.lid(guest, "B")
    with subnet.without_subnet_manager(guest):
        for high_byte in ("0x7f", "0xff"):
            guest.run(f"smp-set $HCA_A {lid} {PKEY_TABLE} 0 0 {high_byte}")
            subnet.wait_for(guest, "B", "pkeys/0", f"{high_byte}ff")
            assert subnet.query(guest, "perfquery", f"{lid} 1")["PortSelect"] == "1"


def test_m_key(guest):
    with subnet.without_subnet_manager(guest):
        set_port(guest, "mkey 0x1234 mkeyprot 2")
        refused = guest.run("smpquery -C $HCA_A -P 1 -t 200 -D portinfo 0,1 1", check=False)
        assert refused.returncode != 0
        assert int(port_info(guest, "--m_key 0x1234")["MkeyViolations"]) > 0
        # The driver's own queries are exempt.
        assert subnet.read(guest, "B", "state") == "4: ACTIVE"
        set_port(guest, "mkey 0 mkeyprot 0 --m_key 0x1234")
        assert port_info(guest)["ProtectBits"] == "0"


@pytest.mark.guest(card=["cx3", pytest.param("cx2", marks=pytest.mark.sweep)])
class TestEvents:
    """A ConnectX-3 reports these changes itself; on a ConnectX-2 the driver must watch Sets."""

    def test_lid(self, guest):
        with subnet.without_subnet_manager(guest):
            before = subnet.lid(guest, "B")
            for lid in (0x123, before):
                with subnet.events(guest, "B", "LID_CHANGE"):
                    set_port(guest, f"lid {lid}")
                assert subnet.lid(guest, "B") == lid

    def test_last_pkey(self, guest):
        smp_set = f"smp-set $HCA_A {subnet.lid(guest, 'B')} {PKEY_TABLE} 3 62"
        with subnet.without_subnet_manager(guest):
            for data, pkey in (("0x81 0x23", "0x8123"), ("0 0", "0x0000")):
                with subnet.events(guest, "B", "PKEY_CHANGE"):
                    guest.run(f"{smp_set} {data}")
                assert subnet.read(guest, "B", "pkeys/127") == pkey

    # On InfiniBand, ib_core keeps a GID-change event to itself, and reads the table again.
    # Nothing else here would make it do that, so a new entry in sysfs shows the event.
    def test_last_gid(self, guest):
        smp_set = f"smp-set $HCA_A {subnet.lid(guest, 'B')} {GUID_INFO} 15 56"
        guest.run(f"{smp_set} 1 2 3 4 5 6 7 8")
        subnet.wait_for(guest, "B", "gids/127", "fe80:0000:0000:0000:0102:0304:0506:0708")
        guest.run(f"{smp_set} 0 0 0 0 0 0 0 0")
        subnet.wait_for(guest, "B", "gids/127", ":0000:0000:0000:0000$")

    def test_reregistration(self, guest):
        with subnet.events(guest, "B", "CLIENT_REREGISTER"):
            guest.run(f"smp-set $HCA_A {subnet.lid(guest, 'B')} {PORT_INFO} 1 51 0x92")


def test_new_subnet_prefix(guest):
    """As for one entry, the changed table shows the event."""
    with subnet.without_subnet_manager(guest):
        for card in "AB":
            guest.run(f"smp-set $HCA_A {subnet.lid(guest, card)} {PORT_INFO} 1 8 0xfe 0xc0")
            subnet.wait_for(guest, card, "gids/0", "^fec0:")
        assert "GID fec0::" in programs.exchange(guest, "ibv_rc_pingpong -g 0 -c -n 10")
    for card in "AB":
        subnet.wait_for(guest, card, "gids/0", "^fe80:")


def test_partition_carries_traffic(guest, tmp_path):
    guest.run("printf 'Default=0x7fff: ALL=full;\\nblue=0x0123: ALL=full;\\n' >/tmp/partitions")
    with subnet.events(guest, "B", "PKEY_CHANGE"):
        subnet.restart_subnet_manager(guest, "--Pconfig", "/tmp/partitions")
    for card in "AB":
        subnet.wait_for(guest, card, "pkeys/1", "0x8123")
    with subnet.capture(guest, "a", tmp_path / "blue.pcap"):
        programs.exchange(guest, "ib_send_bw --pkey_index=1 -s 64 -n 20")
    packets = subnet.decode(tmp_path / "blue.pcap", "infiniband.bth.opcode", "infiniband.bth.p_key")
    rc_send_only = "4"
    assert [int(packet["infiniband.bth.p_key"], 0) for packet in packets
            if packet["infiniband.bth.opcode"] == rc_send_only] == [0x8123] * 20
    subnet.restart_subnet_manager(guest)
    subnet.wait_for(guest, "B", "pkeys/1", "0x0000")


@pytest.mark.parametrize("port", [1, 2])
def test_pulled_cable(guest, port):
    with subnet.events(guest, "A", "PORT_ERR", port=port), \
            subnet.events(guest, "B", "PORT_ERR", port=port):
        guest.fault("b", "link-down", port)
    assert subnet.read(guest, "A", "phys_state", port) == "2: Polling"
    assert subnet.read(guest, "A", "rate", port) == "10 Gb/sec (4X SDR)"
    assert subnet.read(guest, "A", "state", 3 - port) == "4: ACTIVE"
    with subnet.events(guest, "B", "PORT_ACTIVE", port=port):
        guest.fault("b", "link-up", port)
        subnet.wait_for(guest, "B", "phys_state", "LinkUp", port)
        subnet.sweep(guest)


def test_ibportstate_chooses_the_rate(guest):
    steps = [("espeed 30", "40 Gb/sec (4X FDR10)"), ("fdr10 0", "40 Gb/sec (4X QDR)"),
             ("width 1 speed 3", "5 Gb/sec (1X DDR)"),
             ("width 255 speed 15 espeed 31 fdr10 1", "56 Gb/sec (4X FDR)")]
    with subnet.without_subnet_manager(guest):
        for settings, rate in steps:
            for step in (settings, "down"):
                subnet.query(guest, "ibportstate", f"-D 0 1 {step}")
            subnet.wait_for(guest, "B", "rate", rate)


def test_ipoib_with_a_late_and_a_restarted_manager(guest):
    driver = guest.driver
    guest.unload_driver()
    guest.load_driver(driver, active=False)
    guest.start_ipoib()
    guest.run("ip netns add far && ip link set $NET_B netns far && "
              "ip -n far address add 10.9.0.2/24 dev $NET_B && ip -n far link set $NET_B up && "
              "ip address add 10.9.0.1/24 dev $NET_A")
    subnet.wait_for(guest, "B", "state", "INIT")
    assert guest.run("ping -c 1 -W 1 10.9.0.2", check=False).returncode != 0
    for _ in ("late", "restarted"):
        with subnet.events(guest, "B", "CLIENT_REREGISTER"):
            subnet.restart_subnet_manager(guest)
        # A new manager knows no groups: ARP works only once both ports have joined again.
        guest.wait_until("ip neighbour flush all && ping -c 1 -W 2 10.9.0.2", timeout=60)
    guest.run("rmmod ib_ipoib && ip netns delete far")


@pytest.mark.sweep
@pytest.mark.guest(card=["cx", "cx2", "cx3pro"])
def test_ports_of_the_other_cards(guest):
    rate, vls, mask = {
        "cx": ("20 Gb/sec (4X DDR)", "VL0-3", "0x2510868"),
        "cx2": ("40 Gb/sec (4X QDR)", "VL0-3", "0x2510868"),
        "cx3pro": ("56 Gb/sec (4X FDR)", "VL0-7", "0x2514868"),
    }[guest.config.card]
    info = port_info(guest)
    assert subnet.read(guest, "B", "rate") == rate
    assert (info["VLCap"], info["MtuCap"], info["CapMask"]) == (vls, "4096", mask)


@pytest.mark.sweep
@pytest.mark.guest(driver="none")
@pytest.mark.parametrize("driver", ["hermon", "mlx4"])
class TestLoadedAfresh:
    @pytest.mark.parametrize("port_type", ["ib", "auto"])
    def test_port_types(self, guest, driver, port_type):
        for card in "ab":
            guest.set(card, "port-type", port_type)
        guest.load_driver(driver)
        assert subnet.read(guest, "A", "link_layer") == "InfiniBand"

    def test_groups_that_all_collide(self, guest, driver):
        for card in "ab":
            guest.set(card, "mgid-collide", "on")
        guest.load_driver(driver)
        cases.run(guest, "user.multicast.many_groups")


@pytest.mark.sweep
@pytest.mark.guest(driver="none")
def test_device_managed_steering(guest):
    guest.load_driver("mlx4", options="log_num_mgm_entry_size=-1")
    attached = guest.counters("b")["command.ATTACH"]
    cases.run(guest, "user.multicast.reaches_every_member")
    assert guest.counters("b")["command.ATTACH"] > attached
