# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What the ends of agent.c call themselves, and short forms of ibdm's JSON."""

CLASS_INFO, UNIT_INFO, PROFILE, SERVICES, DIAG_CODE = 0x01, 0x10, 0x11, 0x12, 0x24
BY_LID, BY_GID, BY_QP_ALONE = 1, 2, 4


def unit_guid(node):
    return f"0x{0x0002c90400000000 + (node << 8):016x}"


def port_guid(end):
    return f"0x{0x0002c90400000001 + (end << 8):016x}"


def controller_guid(node, slot=1):
    return f"0x{0x0002c90500000000 + (node << 8) + slot:016x}"


def service(node, slot, index):
    number = 0xf5 << 56 | node << 16 | slot << 8 | index
    return {"index": index, "id": f"0x{number:016x}", "name": f"SRP.T10:{number:016X}"}


def node_of(item):
    """Of a unit or a controller."""
    return int(item["guid"], 16) >> 8 & 0xffff


def outline(report):
    """For each unit its error, or else the node that each of its controllers says it is in."""
    return {node_of(unit): unit["error"] or [each["error"] or node_of(each)
                                             for each in unit["controllers"]]
            for unit in report["units"]}


def headline(event):
    """Such as "added port sim_0/1", "changed unit 3 no-answer" or "removed controller 3/1"."""
    subject = event[event["type"]]
    if event["type"] == "port":
        name = f"{subject['device']}/{subject['port']}"
    else:
        name = f"{node_of(event['unit'])}" + (f"/{subject['slot']}" if "slot" in subject else "")
    error = subject["error"] if event["event"] != "removed" else None
    return " ".join(filter(None, [event["event"], event["type"], name, error]))
