# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What the command takes and prints, on a simulated fabric."""

import ipaddress
import os
import random
import subprocess

import pytest

from lab import build
from tests.ibdm import agent
from tests.ibdm.agent import PROFILE, outline
from tests.ibdm.simulation import ibdm, scan


def test_the_tree():
    run = ibdm(f"local 0; end 0 slots=2 rom=1 diag=5 slot_diags=1 only={PROFILE} slot=2 refuse=1;"
               "end 1 silent=1")
    assert run.stdout == """\
unit 0x0002c90400000000 "end 0", 1 path, 2 slots, option ROM, DiagCode 0x00000005
  path from sim_0 port 1 to fe80::2:c904:0:1, LID 100, P_Key 0xffff, SL 0
  controller 0x0002c90500000001 "synthetic controller" in slot 1, 1 service, DiagCode 0x00000006
    vendor 0x0002c9, device 0x11223344, class 0x0100/0x609e, protocol 0x0108 version 2
    service 0xf500000000000100 "SRP.T10:F500000000000100"
  controller in slot 2, DiagCode 0x00000007: it refused a request
unit 0x0002c90400000100 "end 1", 1 path: no answer
  path from sim_0 port 1 to fe80::2:c904:0:101, LID 101, P_Key 0xffff, SL 0
"""
    assert run.stderr == ("ibdm: unit 0x0002c90400000000 slot 2: it refused a request\n"
                          "ibdm: unit 0x0002c90400000100: no answer\n")


@pytest.mark.parametrize("script, arguments, status, error, message", [
    ("local 0", (), 1, None, "no I/O controller found"),
    ("local 0; local 1 state=1; end 0 slots=0", (), 1, None, "no I/O controller found"),
    ("local 0; end 0", ("0x1234",), 1, None, "no I/O controller found"),
    ("local 0; end 0 silent=1", (), 3, None, "no answer"),
    ("local 0; end 0; end 1 silent=1", ("0x1234",), 3, None, "no answer"),
    ("local 0; local 1 open_error=23", (), 3, None, "port 2: permission denied"),
    ("", (), 3, "no-port", "load the card's driver"),
    ("local 0", ("-C", "mlx4_0"), 3, "no-port", 'matches -C "mlx4_0"; ibstat lists'),
    ("local 0", ("-P", "2"), 3, "no-port", "matches -P 2"),
    ("local 0 state=0", (), 3, "port-down", "sim_0 port 1: the port is down; check its cable"),
    ("local 0 state=0; local 1 state=1", (), 3, "no-manager", "start one, such as opensm"),
    ("local 0; world sm_silent=1", (), 3, "sa-silent", "start one, such as opensm"),
    ("local 0; world sm_stopped=1", (), 3, "sa-silent", "start one, such as opensm"),
    ("local 0 state=0; local 1 open_error=23", (), 3, "no-permission", "run as root"),
    ("local 0 open_error=22", (), 3, "no-umad", "modprobe ib_umad"),
])
def test_nothing_found_is_told_from_could_not_look(script, arguments, status, error, message):
    run = ibdm(script, "--json", *arguments)
    assert (run.status, run.json["error"], run.json["complete"]) == (status, error, status == 1)
    assert message in run.stderr


@pytest.mark.parametrize("arguments, ports", [
    (["-C", "sim_1"], ["sim_1/1", "sim_1/2"]), (["-P", "2"], ["sim_0/2", "sim_1/2"]),
    (["-P", " 0x2 ", "-C", " SIM_0 "], ["sim_0/2"]), (["--Ca=sim_1", "--Port=01"], ["sim_1/1"])])
def test_choosing_local_ports(arguments, ports):
    run = scan("local 1; local 2; local 3; end 0", *arguments)
    for listed in (run.json["ports"], run.unit["paths"]):
        assert [f"{each['device']}/{each['port']}" for each in listed] == ports


@pytest.mark.parametrize("text", [
    "0x0002c90400000100", "0X0002C90400000100", " 2c90400000100\t", "0002:c904:0000:0100",
    "2:c904:0:100", "00:02:C9:04:00:00:01:00", "00-02-c9-04-00-00-01-00", "0002 c904 0000 0100",
    "0x0002c90400000101", "0x0002c90500000101", "fe80::2:c904:0:101", "FE80:0:0:0:2:C904:0:101",
    "fe80:0000:0000:0000:0002:c904:0000:0101", "fe800000000000000002c90400000101",
    "0xfe800000000000000002c90400000101", "0xfe80000000000000:0x0002c90400000101",
    "fe:80:00:00:00:00:00:00:00:02:c9:04:00:00:01:01"])
def test_guids_and_gids_as_people_write_them(text):
    assert outline(scan("end 0-2", text).json) == {1: [1]}


def test_a_controllers_guid_picks_it_alone_and_others_failures_do_not_count():
    run = scan("end 0-2 slots=3; end 2 silent=1", agent.controller_guid(0, 2), agent.unit_guid(1))
    assert [[each["slot"] for each in unit["controllers"]] for unit in run.json["units"]] == [
        [2], [1, 2, 3]]
    assert (run.status, run.stderr) == (0, "")


@pytest.mark.parametrize("arguments, message", [
    *(([text], "is neither a GUID") for text in (
        "", "0x", "wach", "0x10002c90400000100", "1:2:3", "1::2::3", "1:2:3:", "1" * 200,
        "0002:c904:0000:01000", "10.0.0.1")),
    (["\x1b[2J"], r'"\x1b[2J" is neither'), (["-P", "255"], "from 1 to 254"),
    (["-P", "4294967297"], "from 1 to 254"), (["-P", "-1"], "from 1 to 254"),
    (["-C", "x" * 20], "1 to 19"), (["-t", "0"], "from 1 to 3600000 ms"),
    (["-t", "4s"], "from 1 to 3600000 ms"), (["-r", "9" * 30], "from 0 to 100"),
    (["-w", "257"], "from 1 to 256"), (["--rescan", ""], "from 0 to 86400"),
    (["--srp", "--json"], "goes with neither"), (["watch", "--srp"], "goes with neither"),
    (["--frobnicate"], "ibdm --help"),
])
def test_bad_arguments(arguments, message):
    run = ibdm("local 0; end 0", *arguments)
    assert (run.status, run.stdout, run.sent) == (2, "", [])
    assert message in run.stderr


def test_output_that_cannot_be_written_is_a_failure():
    for arguments in ([], ["watch"]):
        with open("/dev/full", "w") as full:
            result = subprocess.run([build.program("ibdm-simulated"), *arguments], stdout=full,
                                    stderr=subprocess.PIPE, text=True, timeout=60,
                                    env={"IBDM_SCRIPT": "local 0\nend 0"})
        assert (result.returncode, result.stderr) == (3, "ibdm: cannot write the output\n")


def srp_line(node, end, pkey="ffff"):
    service = agent.service(node, 1, 0)
    gid = ipaddress.ip_address(0xfe80 << 112 | int(agent.port_guid(end), 16))
    return (f"id_ext={service['name'][8:]},ioc_guid={agent.controller_guid(node)[2:]},"
            f"dgid={gid.packed.hex()},pkey={pkey},service_id={service['id'][2:]}")


def srp_lines(run):
    """The host's own ib_srp may add the last option."""
    return [line.split(",max_it_iu_size")[0] for line in run.stdout.splitlines()]


def test_srp_lines_are_for_each_path_of_the_first_active_port():
    script = ("local 0 state=0; local 1 second_pkey=0x8005; local 2 subnet=1; end 0-1 node=0;"
              f"end 1 partition=5; end 2 io_class=0xff00; end 3 service={b'NFS'.hex()};"
              "end 4 subnet=1")
    assert srp_lines(ibdm(script, "--srp")) == [
        srp_line(0, 0), srp_line(0, 1), srp_line(0, 1, "8005"), srp_line(2, 2) + ",io_class=ff00"]
    assert srp_lines(ibdm(script, "--srp", "-C", "sim_1")) == [srp_line(4, 4)]
    assert srp_lines(ibdm(script, "--srp", agent.port_guid(0))) == [srp_line(0, 0)]


@pytest.mark.parametrize("name, extension", [
    ("SRP.T10:12", "12"), ("SRP.T10:0123456789abcdef,x=1", "0123456789abcdef"),
    ("SRP.T10:1,dgid=0", None), ("SRP.T10:\x1b[2J", None), ("SRP.T10:", None)])
def test_a_service_name_cannot_add_to_an_srp_line(name, extension):
    run = ibdm(f"local 0; end 0 service={name.encode().hex()}", "--srp")
    assert [line.split(",ioc_guid")[0] for line in run.stdout.splitlines()] == (
        [f"id_ext={extension}"] if extension else [])
    assert run.status == (0 if extension else 1)
    assert ("not hexadecimal" in run.stderr) == (not extension) and "\x1b" not in run.stderr


@pytest.mark.parametrize("name, locale, shown", [
    (b'a"b\\c', "C.UTF-8", r'a\"b\\c'),
    (b"\x1b]0;x\x07\r\n\x7f", "C.UTF-8", r"\x1b]0;x\x07\x0d\x0a\x7f"),
    ("Größe 盘".encode(), "C.UTF-8", "Größe 盘"), ("ö".encode(), "C", r"\xc3\xb6"),
    ("\u009b\u202e\u2028".encode(), "C.UTF-8", r"\xc2\x9b\xe2\x80\xae\xe2\x80\xa8"),
    (b"\xc0\xaf\xed\xa0\x80\xe2\x82", "C.UTF-8", r"\xc0\xaf\xed\xa0\x80\xe2\x82"),
    (b"%n%s", "C", "%n%s")])
def test_names_stay_text_in_a_terminal(name, locale, shown):
    run = ibdm(f"local 0; end 0 name={name.hex()} service={name.hex()} description={name.hex()}",
               locale=locale)
    assert run.stdout.count(f'"{shown}"') == 3 and run.stdout.count("\n") == 5


def test_names_stay_text_in_json():
    """Each fills its field, so has no NUL, and may be cut within a character."""
    generator = random.Random(int(os.environ.get("FUZZ_SEED", "1"), 0))
    pieces = [*(each.encode() for each in '"\\\n\x1b\x7fa/é盘\u2028😀\U0010ffff'), b"\xff", b"\x80",
              b"\xe2\x82", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xc1\x81"]
    names = [b"".join(generator.choices(pieces, k=64))[:64] for _ in range(100)]
    run = scan(";".join(f"end {end} name={name.hex()} service={name.hex()} description={name.hex()}"
                        for end, name in enumerate(names)))

    def as_text(name):
        return "".join("\ufffd" if "\udc80" <= each <= "\udcff" else each
                       for each in name.decode(errors="surrogateescape"))

    assert run.stdout[:-1].isascii() and run.stdout[:-1].isprintable()
    assert [(unit["description"], controller["name"], controller["services"][0]["name"])
            for unit in run.json["units"] for controller in unit["controllers"]] == [
        (as_text(name), as_text(name), as_text(name[:40])) for name in names]
