# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Debian's programs that come as a server and a client."""

from tests.system import ledger

TCP_PORT = 18515


def exchange(guest, command):
    """Runs the server on card b and the client on card a; returns what the client printed."""
    with ledger.balanced(guest), ledger.over_the_cable(guest):
        server = guest.spawn(f"{command} -d $HCA_B")
        guest.wait_listening(TCP_PORT)
        output = guest.run(f"{command} -d $HCA_A 127.0.0.1").stdout
        server.wait()
    return output


def start_endless(guest, command):
    """Returns the server and the client, once traffic flows between them."""
    server = guest.spawn(f"exec {command} -d $HCA_B")
    guest.wait_listening(TCP_PORT)
    client = guest.spawn(f"exec {command} -d $HCA_A 127.0.0.1")
    ledger.await_packets(guest, 1000)
    return server, client
