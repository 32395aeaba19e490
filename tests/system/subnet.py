# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Ports as sysfs, the diagnostic tools and the verbs' events show them."""

import re
import subprocess
from contextlib import contextmanager

GUID_INFO, PORT_INFO, PKEY_TABLE = 0x14, 0x15, 0x16


def port_path(card, port=1):
    return f"/sys/class/infiniband/$HCA_{card}/ports/{port}"


def read(node, card, name, port=1):
    return node.run(f"cat {port_path(card, port)}/{name}").stdout.strip()


def wait_for(node, card, name, pattern, port=1):
    node.wait_until(f"grep -q '{pattern}' {port_path(card, port)}/{name}")


def lid(node, card, port=1):
    return int(read(node, card, "lid", port), 16)


def query(node, tool, arguments="", card="A"):
    """The "Name:....value" lines that a tool of infiniband-diags prints, run from port 1."""
    output = node.run(f"{tool} -C $HCA_{card} -P 1 {arguments}").stdout
    return dict(re.findall(r"^(\w+):\.+(.*)$", output, re.MULTILINE))


@contextmanager
def events(node, card, *names, port=1):
    """The block must cause these events on a port, such as LID_CHANGE."""
    watcher = node.spawn(f"exec ibv_asyncwatch -d $HCA_{card}")
    watcher.wait_for("async event FD")
    yield
    for name in names:
        watcher.wait_for(rf"IBV_EVENT_{name} \(\d+\), port {port}", timeout=60)
    watcher.kill()


@contextmanager
def without_subnet_manager(guest):
    """For a test that plays the manager itself.  OpenSM then sweeps, and puts the ports right."""
    guest.run("kill -STOP $(pidof opensm)")
    yield
    guest.run("kill -CONT $(pidof opensm)")
    sweep(guest)


def sweep(guest):
    guest.run("kill -HUP $(pidof opensm)")
    guest.wait_active()


def restart_subnet_manager(guest, *options):
    guest.stop_opensm()
    guest.run("rm -f /var/log/opensm?.out")
    guest.start_opensm(*options)
    guest.wait_until("[ $(cat /var/log/opensm?.out | grep -c 'Entering MASTER') = 2 ]")
    guest.wait_active()


@contextmanager
def capture(node, card, path, port=1):
    node.set(card, f"capture{port}", str(path))
    yield
    node.set(card, f"capture{port}", "")


def decode(path, *fields):
    """A row for each packet of a capture, with these fields as tshark decodes them."""
    # Payloads are noise, in which tshark would otherwise find broken storage protocols.
    output = subprocess.run(
        ["tshark", "-r", path, "--only-protocols", "erf,infiniband", "-Tfields", "-Eoccurrence=f",
         *(f"-e{field}" for field in fields)], check=True, capture_output=True, text=True).stdout
    return [dict(zip(fields, line.split("\t"))) for line in output.splitlines()]
