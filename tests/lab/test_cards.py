# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""lab/run with cards at work, under the driver that is known to run on real ones."""

import subprocess

import pytest

from lab import CHECKOUT

COUNTED_LOOP = r"""
#include <stdio.h>
#include <x86intrin.h>

static long measure(long turns)
{
    long start = __rdtsc();

    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns));
    return __rdtsc() - start;
}

int main(void)
{
    for (int i = 0; i < 9; i++)
        printf("%ld\n", measure(3000) - measure(1000));
}
"""


def run(*options, script):
    return subprocess.run([CHECKOUT / "lab/run", *options, "--", "sh", "-ec", script], text=True,
                          stdin=subprocess.DEVNULL, capture_output=True, timeout=900)


def test_the_variables_name_active_cards_and_a_cable_can_be_captured(tmp_path):
    capture = tmp_path / "Cable.pcap"
    result = run("--driver", "mlx4", "--set", f"a.capture1={capture}", script="""
        cd /sys/bus/pci/devices
        cat $PCI_A/infiniband/$HCA_A/ports/*/state $PCI_B/infiniband/$HCA_B/ports/*/state
        cat $PCI_A/net/$NET_A/dev_port $PCI_B/net/$NET_B/dev_port
        ip -o link show up | grep -c -e " $NET_A:" -e " $NET_B:"
        ip -o address show dev $NET_A""")
    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines() == ["4: ACTIVE"] * 4 + ["0", "0", "2"]
    decoded = subprocess.run(["tshark", "-r", capture], capture_output=True, text=True).stdout
    assert "SubnGet" in decoded


@pytest.mark.parametrize("expected, status", [("C3", 0), ("C4", 125)])
def test_a_violation_fails_the_run_unless_it_is_expected(expected, status):
    result = run("--driver", "none", "--cpus", "1", "--expect", expected, script="""
        cd /sys/bus/pci/devices/$PCI_B
        echo 1 >enable
        read bar rest <resource
        busybox devmem $((bar + 0xf0010)) 32 0xbad  # the reset register takes only 1
        labctl counters b | grep ^violations""")
    assert result.returncode == status
    assert result.stdout == "violations 1\n"
    assert "connectx: violation C3: " in result.stderr


def test_a_counting_guest_counts_instructions_exactly(tmp_path):
    subprocess.run(["gcc", "-O2", "-xc", "-", "-o", tmp_path / "loop"], text=True,
                   input=COUNTED_LOOP, check=True)
    result = run("--driver", "mlx4", "--count", "--share", tmp_path,
                 script=f"nproc; {tmp_path}/loop")
    assert result.returncode == 0, result.stderr
    cpus, *counts = map(int, result.stdout.split())
    assert cpus == 1
    assert sorted(counts)[len(counts) // 2] == 2 * 2000


@pytest.mark.sweep
def test_nodes_share_a_subnet_and_reach_each_other():
    result = run("--driver", "mlx4", "--nodes", "3", "--cpus", "1", "--memory", "1024", script="""
        ibhosts | wc -l
        ibswitches | wc -l
        ssh node1 'hostname; cat /sys/class/infiniband/$HCA_B/ports/1/state; ssh node2 hostname'""")
    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines() == ["6", "1", "node1", "4: ACTIVE", "node2"]


@pytest.mark.sweep
@pytest.mark.guest(driver="none", cpus=4, possible_cpus=128)
def test_few_cpus_of_many_possible(guest):
    result = guest.run("cd /sys/devices/system/cpu; echo 0 >cpu3/online; cat possible online")
    guest.discard()
    assert result.stdout.split() == ["0-127", "0-2"]


@pytest.mark.sweep
@pytest.mark.kmemleak
@pytest.mark.guest(driver="none", kernel="debug")
def test_the_debug_kernel_has_its_checkers_running(guest):
    assert guest.run("grep debug_locks /proc/lockdep_stats").stdout.split() == ["debug_locks:", "1"]
    assert guest.run("cat /sys/kernel/debug/dma-api/disabled").stdout == "N\n"
    assert "KernelAddressSanitizer initialized" in guest.run("dmesg").stdout
    assert guest.kmemleak() == ""
