# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""hermonctl selftest and report, and a model made from a report."""

import re
import subprocess

import pytest

from lab import CHECKOUT
from tests.system import ethernet, hermonctl, ledger, recovery
from tests.system.hermonctl import run

SPECIMEN = CHECKOUT / "tests/system/reports/format-1.txt"


def test_selftest_passes(guest):
    with ledger.balanced(guest):
        assert run(guest, "selftest").count("InfiniBand: passed") == 4


@ethernet.guests()
def test_selftest_on_ethernet(guest):
    guest.run("ip link set $NET_A down")
    assert run(guest, "selftest $PCI_A").count("Ethernet: passed") == 2
    assert "UP" not in guest.run("ip link show $NET_A").stdout.partition(">")[0]
    guest.run("ip link set $NET_A up")
    guest.wait_active()


@pytest.mark.guest(driver="none", cable=False, provider="stock")
def test_selftest_needs_no_cable(guest):
    guest.module("hermon")
    assert "no driver holds it" in run(guest, "selftest", status=77)
    guest.load_driver("hermon", active=False)
    assert run(guest, "selftest $PCI_A").count("passed") == 2


@pytest.mark.guest(driver="hermon")
@pytest.mark.usefixtures("hasty_subnet_manager")
def test_selftest_fails_on_a_bad_card(guest):
    guest.fault("b", "command-fail", "RTR2RTS_QP", 1)
    output = run(guest, "selftest", status=1)
    guest.fault("b", "command-clear")
    assert (output.count(": passed"), output.count(": FAILED: ")) == (2, 2)
    recovery.check_traffic(guest)


def identifiers(guest):
    """In bare hexadecimal.  Each is made from the card's serial number."""
    text = guest.run("cat /sys/class/infiniband/*/*_guid /sys/class/net/e*/address").stdout
    return set(text.replace(":", "").split())


def capabilities(guest, device):
    text = guest.run(f"ibv_devinfo -v -d {device}").stdout.partition("port:")[0]
    return [line for line in text.splitlines() if not re.search("guid|hca_id", line)]


@ethernet.guests(driver="hermon", provider="stock")
def test_a_report_becomes_a_card(guest, boot, tmp_path):
    guest.run("echo \"hermon $PCI_A: $(cat /sys/class/net/$NET_A/address) and "
              "$(cat /sys/class/infiniband/$HCA_A/node_guid)\" >/dev/kmsg")
    guest.run("echo \"hermon $PCI_A: MAC 0x2c9abcdef, card MT1234X56789\" >/dev/kmsg && "
              "echo \"Command line: root=secret hermon.cards=$PCI_A\" >/dev/kmsg")
    assert run(guest, f"report -o {guest.shared}/report") == f"{guest.shared}/report\n"
    report = (guest.shared / "report").read_text()
    assert ": [hidden] and [hidden]" in report and "MAC 0x[hidden], card [hidden]" in report
    assert "secret" not in report
    bare = re.sub(r"[\s:-]", "", report.lower())
    assert [name for name in identifiers(guest) if name in bare] == []
    assert report.count("Ethernet: passed") == 4
    assert re.search(r"^command \d+ INIT_HCA .* status 0x00$", report, re.M)

    # As after mail, and on a model that would otherwise be another card.
    mailed = report.replace(", card [", ",\ncard [").replace("\n", " \r\n ")
    (tmp_path / "mailed").write_text("\n" + mailed)
    twin = boot(card="cx", link="eth", set=(f"report={tmp_path}/mailed#2",))
    assert capabilities(twin, "$HCA_A") == capabilities(guest, "$HCA_B")
    assert run(twin, "selftest $PCI_A").count("passed") == 2


def load_into_model(path):
    return subprocess.run(
        [CHECKOUT / "lab/qemu", "-S", "-nodefaults", "-display", "none", "-monitor", "stdio",
         "-device", f"connectx,report={path}"],
        input="info pci\nquit\n", capture_output=True, text=True, timeout=300)


def test_a_stored_report_opens():
    assert "15b3:1007" in load_into_model(SPECIMEN).stdout


def edited(old, new):
    return lambda report: hermonctl.reseal(re.sub(old, new, report, flags=re.M))


@pytest.mark.parametrize("damage, cause", [
    (lambda report: "", "it is empty"),
    (lambda report: "\033[2J" + report, 'it is not from "hermonctl report"'),
    (lambda report: report[:len(report) // 2], "it is cut short"),
    (lambda report: report.replace("0x1007", "0x1003"), "its checksum does not match"),
    (lambda report: report + " " * (4 << 20), "up to 4 MiB"),
    (edited("^hermon-report 1", "hermon-report 2"), "it has format 2"),
    (edited("^answer QUERY_DEV_CAP 0 0x40.*", ""), "it lacks the card's capabilities"),
    (edited(r"^(answer QUERY_FW 0 0x00) \w", r"\1 x"), "a word is not 8 hexadecimal digits"),
    (edited("^vectors .*", "vectors many"), "vectors"),
    (edited("^uar_bar_bytes .*", "uar_bar_bytes 0x1000"), "that card's size of BAR 2"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_damaged_report_is_refused(tmp_path, damage, cause):
    (tmp_path / "report").write_text(damage(SPECIMEN.read_text()))
    result = load_into_model(tmp_path / "report")
    assert result.returncode == 1
    assert cause in result.stderr
