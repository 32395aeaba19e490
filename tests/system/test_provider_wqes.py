# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The native provider writes the stock one's WQEs, bit for bit, and uses BlueFlame as often.

The model ignores some bits that silicon may heed, so passing the other tests is not enough.
"""

from collections import Counter

import pytest

from tests.compare import records
from tests.system import cases, ethernet, programs, roce
from tests.system.ethernet import VLAN_A
from tests.system.network import ADDRESS_A

pytestmark = pytest.mark.guest(driver="hermon", provider="native")
sweep = pytest.mark.sweep

STOCK = "libmlx4.so.1"
# BlueFlame's count and QP number, which the stock provider leaves behind in the ring (W3)
BLUEFLAME_BITS = {"wqe+0x00": 0x00ffff00, "wqe+0x04": 0xffffff00}
TAGGED = 1 << 29
QUICK = ("inline.copied_when_posted", "transfer.compare_and_swap", "transfer.datagram_grh")
WORK = [*QUICK, "inline.rc_write", "inline.ud_send", "multicast.reaches_every_member",
        "xrc.every_operation", "window.local_invalidate", "window.send_with_invalidate",
        "window.type_2_zero_based", "window.unbind_type_1", "cq.solicited_only",
        *(f"transfer.{name}" for name in (
            "rc_send_imm", "rc_write_imm", "rc_read", "uc_write", "ud_send_imm", "rc_srq",
            "rc_send_scatter", "rc_read_scatter", "empty_gather_entry", "signal_all", "fence",
            "fetch_and_add", "datagram_source", "ud_second_port"))]


def is_noise(name, fields):
    """The stock provider leaves an unused MAC or VLAN unset, and both pad inline data with junk."""
    if name == "datagram.dmac":
        return "datagram.dlid" in fields
    if name == "datagram.vlan":
        return not fields.get("wqe+0x10", 0) & TAGGED
    return "inline0.inline" in fields and name.startswith("wqe+") and int(name[4:], 16) > 0x10


def essence(record):
    fields = {name: value & ~BLUEFLAME_BITS.get(name, 0) for name, value in record.compared}
    return record.name, *sorted((name, value) for name, value in fields.items()
                                if value and not is_noise(name, fields))


def observe(guest, work, services):
    """The WQEs that both cards ran, and how many came by BlueFlame."""
    def copies():
        return sum(guest.counters(card)["blueflame_doorbells"] for card in "ab")

    traces = {card: guest.shared / f"{card}.jsonl" for card in "ab"}
    before = copies()
    for card, trace in traces.items():
        trace.unlink(missing_ok=True)
        guest.set(card, "trace", str(trace))
    work()
    for card in traces:
        guest.set(card, "trace", "")
    wqes = [record for trace in traces.values() for record in records.load(trace)
            if record.name.split()[0] in services]
    return Counter(map(essence, wqes)), copies() - before


def compare(guest, work, styles=(None, "extended"), services=("RC", "UC", "UD", "XRC", "SRQ")):
    """work(library, style) does the same under each provider."""
    stock, stock_copies = observe(guest, lambda: work(STOCK, None), services)
    assert any("RECEIVE" not in wqe[0] for wqe in stock)
    for style in styles:
        native, native_copies = observe(guest, lambda: work(guest.provider, style), services)
        assert native == stock, (f"style {style}; only stock: {list(stock - native)[:2]}\n"
                                 f"only native: {list(native - stock)[:2]}")
        assert native_copies >= stock_copies, style


def case(guest, name):
    return lambda library, style: guest.run(cases.command(guest, f"user.{name}", style, library))


@pytest.mark.parametrize("name", [pytest.param(name, marks=[sweep] * (name not in QUICK))
                                  for name in WORK])
def test_infiniband(guest, name):
    compare(guest, case(guest, name))


@sweep
@ethernet.guests(driver="none", virtio_peer=False)
def test_raw_packets(guest):
    ethernet.load_with_flow_steering(guest, "hermon")
    # An interface's own frames would be in the trace too.
    guest.run("sysctl -qw net.ipv6.conf.all.disable_ipv6=1")
    guest.discard()
    for name in ("frame.plain_and_inline", "frame.checksums"):
        compare(guest, case(guest, name), (None, "extended", "lockless"), ["RAW"])


@sweep
@ethernet.guests(virtio_peer=False)
@pytest.mark.parametrize("addresses, near", [(roce.addressed, ADDRESS_A), (roce.vlans, VLAN_A)],
                         ids=["untagged", "tagged"])
def test_roce_datagrams(guest, addresses, near):
    with addresses(guest):
        index = roce.gid_index(guest, "$HCA_A", "v2", near)
        compare(guest, lambda library, style: programs.exchange(
            guest, f"LD_PRELOAD={library} ibv_ud_pingpong --chk --iters 3 --size 99 --sl 5 "
            f"--gid-idx {index}"), [None])
