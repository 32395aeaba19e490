# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What the usual tools say of the cards, against what they say of real ConnectX-3 cards."""

import re

import pytest

REAL_DEVICE = {
    "transport": "InfiniBand (0)", "fw_ver": "2.42.5000", "vendor_id": "0x02c9",
    "vendor_part_id": "4099", "board_id": "MT_1090120019", "phys_port_cnt": "2",
    "max_mr_size": "0xffffffffffffffff", "atomic_cap": "ATOMIC_HCA (1)", "max_pkeys": "128",
    "local_ca_ack_delay": "15", "max_sge": "32", "max_sge_rd": "30", "max_srq_sge": "31",
    "max_srq_wr": "16383", "max_qp_rd_atom": "16", "max_qp_init_rd_atom": "128",
    "hca_core_clock": "427000kHZ", "completion timestamp_mask": "0x0000ffffffffffff",
}
REAL_PORT = {
    "state": "PORT_ACTIVE (4)", "phys_state": "LINK_UP (5)", "link_layer": "InfiniBand",
    "max_mtu": "4096 (5)", "max_msg_sz": "0x40000000", "pkey_tbl_len": "128",
    "gid_tbl_len": "128", "active_width": "4X (2)",
}
# These depend on the driver's choice of table sizes.
REAL_LIMITS = {
    "max_qp": 131000, "max_qp_wr": 16351, "max_cq": 65408, "max_cqe": 4194303, "max_mr": 524032,
    "max_pd": 32764, "max_srq": 65472, "max_mcast_grp": 8192, "max_mcast_qp_attach": 244,
}
RAW_ETHERNET_CHECKSUM = 1 << 26


def devinfo(guest, card="A"):
    """The device's fields, followed by those of each port."""
    output = guest.run(f"ibv_devinfo -v -d $HCA_{card}").stdout
    return [dict(re.findall(r"^\s*([^:\n]+):[ \t]+(\S.*)$", part, re.MULTILINE))
            for part in re.split(r"^\s+port:.*$", output, flags=re.MULTILINE)]


def select(fields, names):
    return {name: fields.get(name) for name in names}


def limits(fields):
    return {name: int(value.split()[0], 0) for name, value in fields.items()
            if name.startswith("max_")}


def sysfs(guest, card, path):
    return guest.run(f"cat /sys/class/infiniband/$HCA_{card}/{path}").stdout.strip()


def node_guid(guest, card):
    return sysfs(guest, card, "node_guid").replace(":", "")


def lid(guest, card, port):
    return int(sysfs(guest, card, f"ports/{port}/lid"), 16)


@pytest.mark.guest(kernel=["stock", "debug"])
@pytest.mark.parametrize("card", "AB")
def test_ibv_devinfo(guest, card):
    device, *ports = devinfo(guest, card)
    assert select(device, REAL_DEVICE) == REAL_DEVICE
    assert [name for name, least in REAL_LIMITS.items() if int(device[name]) < least] == []
    assert [select(port, REAL_PORT) for port in ports] == [REAL_PORT, REAL_PORT]
    assert [int(port["port_lid"]) for port in ports] == [lid(guest, card, n) for n in (1, 2)]


def test_device_names(guest):
    assert {guest.env["HCA_A"], guest.env["HCA_B"]} == {f"{guest.driver}_0", f"{guest.driver}_1"}


@pytest.mark.guest(kernel=["stock", "debug"])
def test_ibstat(guest):
    output = guest.run("ibstat $HCA_B").stdout
    assert "CA type: MT4099" in output
    assert "Firmware version: 2.42.5000" in output
    assert f"Node GUID: 0x{node_guid(guest, 'B')}" in output
    assert re.findall(r"State: (\w+)", output) == ["Active", "Active"]
    assert re.findall(r"Base lid: (\d+)", output) == [str(lid(guest, "B", n)) for n in (1, 2)]
    assert re.findall(r"SM lid: (\d+)", output) == [str(lid(guest, "A", n)) for n in (1, 2)]


@pytest.mark.guest(kernel=["stock", "debug"])
@pytest.mark.parametrize("port", [1, 2])
def test_ibnetdiscover(guest, port):
    output = guest.run(f"ibnetdiscover -C $HCA_B -P {port}").stdout
    guids = sorted(node_guid(guest, card) for card in "AB")
    assert guids[0] != guids[1]
    assert sorted(re.findall(r'^Ca\s+2 "H-(\w+)"', output, re.MULTILINE)) == guids
    links = re.findall(r'^\[(\d)\]\S*\s+"H-(\w+)"\[(\d)\]', output, re.MULTILINE)
    assert sorted(links) == [(str(port), guid, str(port)) for guid in guids]


@pytest.mark.guest(driver="none")
@pytest.mark.parametrize("model", ["cx3"])
def test_hermon_offers_what_mlx4_does(guest, model):
    guest.set("a", "card", model)
    offers = {}
    for driver in ("mlx4", "hermon"):
        guest.load_driver(driver, active=False)
        offers[driver] = devinfo(guest)[0]
        guest.unload_driver()

    ours, theirs = limits(offers["hermon"]), limits(offers["mlx4"])
    assert len(theirs) > 20
    assert {name: (ours[name], theirs[name]) for name in theirs if ours[name] < theirs[name]} == {}
    flags = {driver: int(offer["device_cap_flags"], 0) for driver, offer in offers.items()}
    assert hex(flags["mlx4"] & ~flags["hermon"] & ~RAW_ETHERNET_CHECKSUM) == "0x0"
