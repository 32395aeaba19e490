# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""IPoIB, and the programs that find their peer by its IP address."""

import re

import pytest

from tests.system import ledger, network
from tests.system.network import ADDRESS_A, MTU, ON_B

pytestmark = [pytest.mark.guest(kernel=["stock", "debug"]), pytest.mark.mlx4_is_a_sweep]

MIB = 1 << 20
PORT = 7174
DATAGRAM_MTU = 2044
IP_AND_ICMP_HEADERS = 28


def serve_and_call(guest, server, client, await_server, packets):
    """The server is on card a.  Returns what the client printed."""
    with ledger.over_the_cable(guest, packets):
        process = guest.spawn(f"exec {server}")
        await_server(PORT)
        output = guest.run(f"{ON_B} {client}").stdout
        process.wait()
    return output


def over_rdma_cm(guest, server, client, packets):
    return serve_and_call(guest, server, client,
                          lambda port: network.await_rdma_listener(guest, port), packets)


def check_stream(guest, size):
    guest.run(f"head -c {size} /dev/urandom >/tmp/sent")
    serve_and_call(guest, f"busybox nc -l -p {PORT} -e dd of=/tmp/received bs=64k",
                   f"busybox nc {ADDRESS_A} {PORT} </tmp/sent", guest.wait_listening, size // MTU)
    guest.run("cmp /tmp/sent /tmp/received && rm /tmp/sent /tmp/received")


@pytest.mark.parametrize("size", [MIB, pytest.param(64 * MIB, marks=pytest.mark.sweep)])
@pytest.mark.parametrize("mode, mtu", [("datagram", DATAGRAM_MTU),
                                       ("connected", network.CONNECTED_MTU)])
def test_ipoib(guest, mode, mtu, size):
    with network.ipoib(guest, mode):
        for payload in (0, 57, 1000, mtu - IP_AND_ICMP_HEADERS):
            network.check_ping(guest, payload, "-M do")
        network.check_ping(guest, 65507)
        check_stream(guest, size)
        queues = guest.run("rdma resource show qp link $HCA_A/1").stdout
        assert ("type RC" in queues) == (mode == "connected")


def test_rping(guest):
    """Each round is an RDMA read and a write, and -V compares what comes back."""
    options = f"-a {ADDRESS_A} -p {PORT} -S 60000 -C 10 -V"
    with network.ipoib(guest):
        over_rdma_cm(guest, f"rping -s {options}", f"rping -c {options}", 20 * 60000 // MTU)


def test_ucmatose(guest):
    options = f"-p {PORT} -c 8 -C 10 -S 1000"
    with network.ipoib(guest):
        output = over_rdma_cm(guest, f"ucmatose -b {ADDRESS_A} {options}",
                              f"ucmatose -s {ADDRESS_A} {options}", 2 * 8 * 10)
    assert "data transfers complete" in output
    assert "return status 0" in output


@pytest.mark.parametrize("endpoint, size", [
    ("msg", 65536),
    pytest.param("rdm", 65536, marks=pytest.mark.sweep),
    pytest.param("dgram", 1024, marks=pytest.mark.sweep),
])
def test_fi_pingpong(guest, endpoint, size):
    """-c has both ends check every message."""
    command = f"fi_pingpong -p verbs -e {endpoint} -S {size} -I 10 -c"
    domain = "-dgram" if endpoint == "dgram" else ""
    with network.ipoib(guest):
        output = serve_and_call(guest, f"{command} -d ${{HCA_A}}{domain} -B {PORT}",
                                f"{command} -d ${{HCA_B}}{domain} -P {PORT} {ADDRESS_A}",
                                guest.wait_listening, 20 * max(size // MTU, 1))
    assert re.search(rf"^{size // 1024}k +10 +=10 ", output, re.MULTILINE)


@pytest.mark.parametrize("tests", [
    "rc_bw ud_lat rc_rdma_read_lat ver_rc_fetch_add",
    pytest.param("rc_bi_bw rc_lat uc_bw uc_lat ud_bw rc_rdma_read_bw rc_rdma_write_bw "
                 "rc_rdma_write_lat rc_rdma_write_poll_lat uc_rdma_write_lat ver_rc_compare_swap",
                 marks=pytest.mark.sweep),
], ids=["few", "many"])
def test_qperf(guest, tests):
    """The ver_ tests check the value that each atomic returns."""
    with network.ipoib(guest):
        output = serve_and_call(
            guest, f"qperf --listen_port {PORT}",
            f"qperf {ADDRESS_A} --listen_port {PORT} --loc_id $HCA_B:1 --rem_id $HCA_A:1 "
            f"--time 1 --timeout 60 --msg_size 1024 {tests} quit", guest.wait_listening, 100)
    results = re.findall(r"^(\w+):\n +\w+ += +([\d.,]+) ", output, re.MULTILINE)
    assert [name for name, figure in results if figure != "0"] == tests.split()
