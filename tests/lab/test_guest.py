# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What the lab promises about a guest and the commands in it."""

import signal

import pytest

from lab import CommandError, LabError

pytestmark = pytest.mark.guest(driver="none")


@pytest.mark.guest(kernel=["stock", "debug"])
@pytest.mark.parametrize("promise", [
    "touch /tmp/x /run/x /etc/x && rm /tmp/x /run/x /etc/x",
    "ping -c 1 127.0.0.1",
    'test -z "$(ip route)"',
    "bash -c 'cat <(true) /dev/stdin'",
    "modprobe loop && losetup -f",
    pytest.param("grep -q DMA$ /sys/bus/pci/devices/$PCI_A/iommu_group/type",
                 marks=pytest.mark.sweep),
    "! test -e /sys/bus/pci/devices/$PCI_A/driver",
    "test -e /sys/kernel/tracing/events/irq -a -e /sys/kernel/debug/tracing",
])
def test_an_ordinary_system(guest, promise):
    assert guest.run(promise, check=False).returncode == 0


@pytest.mark.sweep
def test_cards_sit_behind_root_ports_with_a_bar_above_4_gib(guest):
    for card in ("PCI_A", "PCI_B"):
        device = f"/sys/bus/pci/devices/{guest.env[card]}"
        starts = [int(line.split()[0], 16)
                  for line in guest.run(["cat", f"{device}/resource"]).stdout.splitlines()]
        assert starts[2] >= 1 << 32
        assert guest.run(["cat", f"{device}/../class"]).stdout == "0x060400\n"


@pytest.mark.parametrize("command, status", [
    ("exit 255", 255), ("kill -SEGV $$", 128 + signal.SIGSEGV),
    (["nonesuch"], 127), (["/etc/passwd"], 126)])
def test_statuses_are_a_shells(guest, command, status):
    assert guest.run(command, check=False).returncode == status


def test_a_failure_carries_the_output(guest):
    with pytest.raises(CommandError, match="status 3\nthe reason"):
        guest.run("printf 'the %s' reason >&2; exit 3")


def test_a_timeout_kills_the_command(guest):
    process = guest.spawn(["sleep", 1000])
    with pytest.raises(CommandError, match="did not end within 0.5 s"):
        process.wait(timeout=0.5)
    assert process.wait(check=False).returncode == 128 + signal.SIGKILL


def test_commands_run_side_by_side(guest):
    processes = [guest.spawn(["cat"]) for _ in range(20)]
    for number, process in enumerate(processes):
        process.write(f"line {number}\n".encode())
    for number, process in enumerate(processes):
        assert process.wait_for(r"line (\d+)\n")[1] == str(number)
        process.close_input()
        process.wait()


def test_waiting_for_output_ends_with_the_command(guest):
    with pytest.raises(CommandError, match="before printing 'ready'"):
        guest.spawn("echo other").wait_for("ready")


def test_input_that_is_never_read_blocks_nothing(guest):
    assert guest.run(["head", "-c", 3], input=b"x" * 1_000_000).stdout == "xxx"


@pytest.mark.sweep
def test_a_child_left_behind_holds_nothing_up_and_is_cleaned_away(guest):
    pid = guest.run("sleep 1000 & echo $!").stdout.strip()
    guest.run(["kill", "-0", pid])
    seed = guest.get("a", "seed")
    guest.set("a", "seed", 99)
    assert guest.get("a", "seed") == "99" != seed
    guest.restore()
    guest.wait_until(f"! test -e /proc/{pid}")
    assert guest.get("a", "seed") == seed


def test_the_shared_directory_works_both_ways(guest):
    path = guest.shared / "note"
    for text in ("first", "second"):
        path.write_text(text)
        guest.run(f"printf ' seen' >>{path}")
        assert guest.run(["cat", path]).stdout == path.read_text() == f"{text} seen"


def test_only_an_expected_report_is_let_through(guest):
    guest.run("echo 'BUG: on purpose' >/dev/kmsg")
    guest.expect_kernel("something else")
    with pytest.raises(LabError, match="the kernel reports: .*BUG: on purpose"):
        guest.check()
    guest.expect_kernel("on purpose")
    guest.check()


@pytest.mark.sweep
def test_labctl_reads_the_counters(guest):
    rows = dict(line.split() for line in guest.run("labctl counters A").stdout.splitlines())
    assert rows.keys() >= {"commands", "mmio_reads", "mmio_writes", "interrupts", "cable_packets",
                           "violations", "icm_bytes"}
    assert {name: int(value) for name, value in rows.items()} == guest.counters("a")


@pytest.mark.sweep
def test_labctl_serves_many_at_once(guest):
    guest.set("a", "seed", 11)
    guest.set("b", "seed", 22)
    result = guest.run("for c in a b a b a b; do echo $c $(labctl get $c seed) & done; wait")
    assert sorted(result.stdout.splitlines()) == ["a 11"] * 3 + ["b 22"] * 3


@pytest.mark.parametrize("arguments, cause", [
    ([], "usage"), (["counters"], "usage"), (["counters", "c"], "no card is called 'c'"),
    (["fault", "a", "nonesuch"], "nonesuch"), (["set", "a", "nonesuch", "1"], "nonesuch"),
    (["set", "a", "seed", "many"], "many"), (["fault", "a", "mark", "x\ny"], "line break")])
@pytest.mark.sweep
def test_labctl_names_bad_input(guest, arguments, cause):
    result = guest.run(["labctl", *arguments], check=False)
    assert result.returncode != 0
    assert result.stdout == ""
    assert cause in result.stderr
