# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Decode a firmware command: the command register, then the input mailbox."""

import struct
from dataclasses import dataclass
from functools import reduce
from operator import or_

from .layout import LAYOUTS, Fields, Value, split

# Lists whose entries are ORed into one. The tests of each compare the card's copy in full.
ENTRY_BYTES = {"map_entry": 16, "macs": 8, "vlans": 4, "gids": 16, "typed_gids": 32}
WHOLE_FRAMES = 7
RSS_BITS = range(8 * 0x44, 8 * 0x7c)
MAD_WAS_RECEIVED = 1 << 2


@dataclass(frozen=True)
class Command:
    name: str
    modifier: str = "plain_modifier"
    mailbox: str = ""


QP_TRANSITIONS = {
    0x19: "RST2INIT", 0x1a: "INIT2RTR", 0x1b: "RTR2RTS", 0x1c: "RTS2RTS",
    0x1d: "SQERR2RTS", 0x1e: "2ERR", 0x1f: "RTS2SQD", 0x20: "SQD2RTS",
    0x21: "2RST", 0x2d: "INIT2INIT", 0x38: "SQD2SQD",
}

COMMANDS = {
    0x003: Command("QUERY_DEV_CAP"),
    0x004: Command("QUERY_FW"),
    0x006: Command("QUERY_ADAPTER"),
    0x007: Command("INIT_HCA", mailbox="init_hca"),
    0x008: Command("CLOSE_HCA"),
    0x009: Command("INIT_PORT"),
    0x00a: Command("CLOSE_PORT"),
    0x00b: Command("QUERY_HCA"),
    0x00c: Command("SET_PORT", mailbox="set_port"),
    0x00d: Command("SW2HW_MPT", "object_modifier", "mpt"),
    0x00f: Command("HW2SW_MPT", "object_modifier"),
    0x012: Command("MAP_EQ", "event_map"),
    0x013: Command("SW2HW_EQ", "object_modifier", "eq_context"),
    0x014: Command("HW2SW_EQ", "object_modifier"),
    0x016: Command("SW2HW_CQ", "object_modifier", "cq_context"),
    0x017: Command("HW2SW_CQ", "object_modifier"),
    0x022: Command("QUERY_QP", "object_modifier"),
    0x023: Command("CONF_SPECIAL_QP", "object_modifier"),
    0x024: Command("MAD_IFC", "mad_modifier", "mad"),
    0x025: Command("READ_MCG", "group_modifier"),
    0x026: Command("WRITE_MCG", "group_modifier", "group"),
    0x027: Command("MGID_HASH", mailbox="gid"),
    0x02c: Command("MODIFY_CQ", "object_modifier", "cq_context"),
    0x02f: Command("SYNC_TPT"),
    0x030: Command("DIAG_RPRT"),
    0x031: Command("NOP"),
    0x034: Command("MOD_STAT_CFG", mailbox="static_config"),
    0x035: Command("SW2HW_SRQ", "object_modifier", "srq_context"),
    0x036: Command("HW2SW_SRQ", "object_modifier"),
    0x037: Command("QUERY_SRQ", "object_modifier"),
    0x03a: Command("CONFIG_DEV"),
    0x03b: Command("ACCESS_REG"),
    0x040: Command("ARM_SRQ", "srq_limit"),
    0x043: Command("QUERY_PORT"),
    0x047: Command("SET_VLAN_FLTR"),
    0x048: Command("SET_MCAST_FLTR", "multicast_filter"),
    0x049: Command("DUMP_ETH_STATS", "statistics_modifier"),
    0x04d: Command("SENSE_PORT"),
    0x054: Command("QUERY_IF_STAT", "counter_modifier"),
    0x056: Command("QUERY_FUNC"),
    0x05a: Command("SET_NODE", mailbox="node_description"),
    0x061: Command("UPDATE_QP", "object_modifier"),
    0x065: Command("FLOW_ATTACH", mailbox="rule"),
    0x066: Command("FLOW_DETACH", "rule_handle"),
    0x068: Command("CONGESTION_CONTROL"),
    0x203: Command("MAD_DEMUX"),
    0xff6: Command("RUN_FW"),
    0xff9: Command("UNMAP_ICM", "icm_range"),
    0xffa: Command("MAP_ICM", "map_modifier", "map_entry"),
    0xffb: Command("UNMAP_ICM_AUX"),
    0xffc: Command("MAP_ICM_AUX", "map_modifier", "map_entry"),
    0xffd: Command("SET_ICM_SIZE", "icm_size"),
    0xffe: Command("UNMAP_FA"),
    0xfff: Command("MAP_FA", "map_modifier", "map_entry"),
    **{opcode: Command(f"{name}_QP", "qp_modifier", "qp_transition")
       for opcode, name in QP_TRANSITIONS.items()},
}

# Where the opcode modifier selects another operation, with another mailbox.
OPERATIONS = {
    ("CONFIG_DEV", 1): "query", ("MAD_DEMUX", 2): "query", ("MOD_STAT_CFG", 2): "query",
    ("MODIFY_CQ", 0): "resize", ("MODIFY_CQ", 1): "moderation",
}

# SET_PORT for Ethernet, by the second byte of its input modifier
ETHERNET_SUBJECTS = {0: "general", 1: "receivers", 2: "macs", 3: "vlans", 5: "gids",
                     8: "priorities", 9: "scheduler", 0xd: "typed_gids"}

MAD_METHODS = {0x01: "Get", 0x02: "Set"}
PERFORMANCE_CLASS = 0x04
SUBNET_CLASSES = (0x01, 0x81)
SUBNET_ATTRIBUTES = {
    0x10: "NodeDescription", 0x11: "NodeInfo", 0x14: "GUIDInfo", 0x15: "PortInfo",
    0x16: "P_KeyTable", 0x17: "SLtoVLMappingTable", 0x18: "VLArbitrationTable",
    0xff90: "ExtendedPortInfo",
}
PERFORMANCE_ATTRIBUTES = {0x01: "ClassPortInfo", 0x12: "PortCounters", 0x1d: "PortCountersExtended"}


@dataclass(frozen=True)
class Posted:
    """A command as the driver posted it. The token is a number and is left out."""

    opcode: int
    opcode_modifier: int
    input_modifier: int
    input: int
    output: int
    by_event: bool
    status: int
    mailbox: bytes | None

    def register(self) -> bytes:
        control = self.status << 24 | self.by_event << 22 | self.opcode_modifier << 12
        return struct.pack(">QIQ4xI", self.input, self.input_modifier, self.output, control)


def fold(entries: bytes, size: int) -> bytes:
    """One entry with every bit that any entry sets: how many there are is a size."""
    each = (entries[at:at + size].ljust(size, b"\0") for at in range(0, len(entries), size))
    return reduce(or_, map(int.from_bytes, each), 0).to_bytes(size)


def decode_transition(name: str, mailbox: bytes) -> tuple[str, Fields]:
    """Ethernet's QPs are named by their job, so that each pairs with its like."""
    layout = LAYOUTS["qp_transition"]
    fields = split(mailbox, layout, "mailbox")
    if fields["rss"].raw:
        kept = [field for field in layout if field.first not in RSS_BITS]
        return f"{name} spreader", split(mailbox, kept + LAYOUTS["rss"], "mailbox")
    if fields["mtu"].raw == WHOLE_FRAMES:
        return f"{name} {'receiver' if fields['log_rq_entries'].raw else 'sender'}", fields
    return f"{name} v2" if fields["roce_mode"].raw else name, fields


def mad_name(fields: Fields) -> str:
    mad_class, method, attribute = (fields[name].raw for name in ("class", "method", "attribute"))
    names = (SUBNET_ATTRIBUTES if mad_class in SUBNET_CLASSES else
             PERFORMANCE_ATTRIBUTES if mad_class == PERFORMANCE_CLASS else {})
    origin = "received" if fields["opcode_modifier"].raw & MAD_WAS_RECEIVED else "local"
    return " ".join((origin, MAD_METHODS.get(method, hex(method)),
                     names.get(attribute, f"{mad_class:#x}/{attribute:#x}")))


def look_up(posted: Posted) -> Command:
    command = COMMANDS.get(posted.opcode, Command(f"COMMAND_{posted.opcode:#x}"))
    if command.name == "WRITE_MCG" and posted.opcode_modifier:
        return Command("WRITE_MCG default", mailbox="group")
    if command.name != "SET_PORT" or not posted.opcode_modifier:
        return command
    number = posted.input_modifier >> 8
    subject = ETHERNET_SUBJECTS.get(number, hex(number))
    return Command(f"SET_PORT {subject}", mailbox=subject if subject in LAYOUTS else "")


def decode(posted: Posted) -> tuple[str, Fields]:
    command = look_up(posted)
    operation = OPERATIONS.get((command.name, posted.opcode_modifier))
    name = f"{command.name} {operation}" if operation else command.name
    register = LAYOUTS["command"] + LAYOUTS[command.modifier] + LAYOUTS["output_mailbox"]
    if posted.mailbox is None:
        return name, split(posted.register(), register, "register")

    fields = split(posted.register(), register + LAYOUTS["input_mailbox"], "register")
    mailbox = posted.mailbox
    if command.mailbox == "qp_transition":
        name, context = decode_transition(name, mailbox)
        return name, fields | context
    if name == "SET_VLAN_FLTR" and mailbox.startswith(b"\xff"):
        name += " all"
    if command.mailbox in ENTRY_BYTES:
        mailbox = fold(mailbox, ENTRY_BYTES[command.mailbox])
    fields |= split(mailbox, LAYOUTS[command.mailbox] if command.mailbox else [], "mailbox")
    if command.mailbox != "mad":
        return name, fields
    if not fields["received.has_grh"].raw:
        # The card leaves noise where no GRH arrived (D34), and drivers pass it on.
        fields["received.grh"] = Value(fields["received.grh"].raw, "number?")
    return f"{name} {mad_name(fields)}", fields
