# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Decode a work queue entry: walk its segments and lay their fields end to end."""

from collections.abc import Iterator
from dataclasses import dataclass

from .layout import LAYOUTS, Fields, Layout, place, split

SEGMENT_BYTES = 16
INLINE_HEADER_BYTES = 4
INLINE = 1 << 31
INLINE_LENGTH = 0x3ff
NEXT_HEADER_GRH = 3
OPCODE = 0x1f
TERMINATOR_KEY = 0x100
LSO_WORD_BYTES = 4
LSO_HEADER_LENGTH = 0xffff
ETHERNET_TYPE = 12
VLAN_TYPE, VLAN_BYTES = 0x8100, 4
ROCE_TYPES = {0x8915: "roce_v1", 0x0800: "roce_v2_ipv4", 0x86dd: "roce_v2_ipv6"}

TRANSPORTS = {0: "RC", 1: "UC", 3: "UD", 6: "XRC", 7: "MLX"}
SEGMENT_SIZES = {"datagram": 48, "remote": 16, "atomic": 16, "masked_atomic": 32,
                 "register": 48, "invalidate": 32, "bind": 32}


@dataclass(frozen=True)
class Opcode:
    name: str
    segments: tuple[str, ...] = ()
    last_control_word: str = "immediate"


OPCODES = {
    0x00: Opcode("NOP"),
    0x01: Opcode("SEND_INVALIDATE", last_control_word="invalidation"),
    0x08: Opcode("WRITE", ("remote",)),
    0x09: Opcode("WRITE_IMMEDIATE", ("remote",)),
    0x0a: Opcode("SEND"),
    0x0b: Opcode("SEND_IMMEDIATE"),
    0x0e: Opcode("LSO"),
    0x10: Opcode("READ", ("remote",)),
    0x11: Opcode("COMPARE_SWAP", ("remote", "atomic")),
    0x12: Opcode("FETCH_ADD", ("remote", "atomic")),
    0x14: Opcode("MASKED_COMPARE_SWAP", ("remote", "masked_atomic")),
    0x15: Opcode("MASKED_FETCH_ADD", ("remote", "atomic")),
    0x18: Opcode("BIND", ("bind",)),
    0x19: Opcode("REGISTER", ("register",)),
    0x1b: Opcode("INVALIDATE", ("invalidate",)),
}


def dword(data: bytes, offset: int) -> int:
    return int.from_bytes(data[offset:offset + 4])


def segments(data: bytes, offset: int) -> Iterator[tuple[str, int, int]]:
    """The kind, offset and length of each data segment from an offset on."""
    while offset < len(data):
        if dword(data, offset) & INLINE:
            kind, length = "inline", INLINE_HEADER_BYTES + (dword(data, offset) & INLINE_LENGTH)
        elif dword(data, offset + 4) == TERMINATOR_KEY:
            kind, length = "terminator", SEGMENT_BYTES
        else:
            kind, length = "pointer", SEGMENT_BYTES
        yield kind, offset, length
        offset += length + -length % SEGMENT_BYTES


def data_segments(data: bytes, offset: int) -> Layout:
    return [field for index, (kind, start, _) in enumerate(segments(data, offset))
            for field in place(LAYOUTS[kind], start, f"{kind}{index}")]


def without_padding(data: bytes, offset: int) -> bytes:
    """What follows inline data is left over from earlier frames."""
    for _, start, length in segments(data, offset):
        end = start + length
        data = data[:end] + bytes(-end % SEGMENT_BYTES) + data[end + -end % SEGMENT_BYTES:]
    return data


def frame_layout(headers: bytes) -> Layout:
    """A RoCE packet's headers, by its type."""
    tagged = dword(headers, ETHERNET_TYPE) >> 16 == VLAN_TYPE
    start = ETHERNET_TYPE + VLAN_BYTES * tagged
    return LAYOUTS["frame"] + place(LAYOUTS[ROCE_TYPES[dword(headers, start) >> 16]], start + 2)


def lift_headers(data: bytes, ethernet: bool) -> tuple[bytes, Fields]:
    """An MLX WQE without the packet headers in its first inline segments, and those decoded."""
    rest, headers = bytearray(data), b""
    for kind, start, length in segments(data, SEGMENT_BYTES):
        if kind != "inline":
            break
        span = slice(start + INLINE_HEADER_BYTES, start + length)
        headers += data[span]
        rest[span] = bytes(len(data[span]))
    if ethernet:
        return bytes(rest), split(headers, frame_layout(headers), "headers")
    has_grh = split(headers, LAYOUTS["lrh"], "")["next_header"].raw == NEXT_HEADER_GRH
    layout = LAYOUTS["global_headers" if has_grh else "local_headers"]
    return bytes(rest), split(headers, layout, "headers")


def decode_send(service: str, data: bytes, ethernet: bool) -> tuple[str, Fields]:
    code = dword(data, 0) & OPCODE
    opcode = OPCODES.get(code, Opcode(hex(code)))
    headers: Fields = {}
    if service == "MLX":
        layout = list(LAYOUTS["mlx_control"])
        data, headers = lift_headers(data, ethernet)
    elif service == "RAW":
        layout = list(LAYOUTS["raw_control"])
    else:
        layout = LAYOUTS["send_control"] + LAYOUTS[opcode.last_control_word]

    offset = SEGMENT_BYTES
    for segment in ("datagram",) if service == "UD" else opcode.segments:
        layout += place(LAYOUTS[segment], offset, segment)
        offset += SEGMENT_SIZES[segment]
    if opcode.name == "LSO":
        layout += place(LAYOUTS["lso"], offset, "lso")
        length = LSO_WORD_BYTES + (dword(data, offset) & LSO_HEADER_LENGTH)
        offset += length + -length % SEGMENT_BYTES
    if service == "RAW":
        data = without_padding(data, offset)
    fields = split(data, layout + data_segments(data, offset), "wqe")
    return f"{service} {opcode.name}", fields | headers


def decode_receive(service: str, data: bytes, shared: bool) -> tuple[str, Fields]:
    if shared:
        layout = LAYOUTS["srq_link"] + data_segments(data, SEGMENT_BYTES)
        return "SRQ RECEIVE", split(data, layout, "wqe")
    return f"{service} RECEIVE", split(data, data_segments(data, 0), "wqe")
