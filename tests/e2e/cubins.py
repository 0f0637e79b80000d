"""Writes cubins and fatbins with known contents. test_nvidia_tools.py has those of real tools."""

import struct
from dataclasses import dataclass, field

from ncu_reports import Instances, Launch, varint

BASE = 0x7F0000001000


@dataclass
class Row:
    """From `offset` on, the code is of this line. `caller` counts rows from 1."""

    offset: int
    file: int
    line: int
    caller: int = 0


@dataclass
class Kernel:
    name: str = "k"
    registers: int = 32
    shared: int = 0
    stack: int = 0
    spills: int = 0
    size: int = 0x80
    rows: list[Row] = field(default_factory=list)


def signed(number: int) -> bytes:
    low = number & 127
    return bytes([low]) if -64 <= number < 64 else bytes([low | 128]) + signed(number >> 7)


def line_table(kernels: list[Kernel], files: list[str]) -> tuple[bytes, bytes]:
    """.debug_line and its relocations. Whatever is inlined is called `helper`."""
    header = bytes([1, 1, 251, 14, 10, 0, 1, 1, 1, 1, 0, 0, 0, 1]) + b"/src\0\0"
    header += b"".join(name.encode() + b"\0\1\0\0" for name in files) + b"\0"
    unit, relocations = struct.pack("<HI", 2, len(header)) + header, b""
    for symbol, kernel in enumerate(kernels, 1):
        relocations += struct.pack("<QQ", 4 + len(unit) + 3, symbol << 32 | 2)
        unit += b"\0\x09\2" + bytes(8)
        offset, line = 0, 1
        for row in kernel.rows:
            unit += b"\2" + varint(row.offset - offset) + b"\3" + signed(row.line - line)
            unit += bytes([4, row.file, 0, 3, 0x90, row.caller, 0, 1])
            offset, line = row.offset, row.line
        unit += b"\2" + varint(kernel.size - offset) + b"\0\1\1"
    return struct.pack("<I", len(unit)) + unit, relocations


def attribute(kind: int, payload: bytes) -> bytes:
    return struct.pack("<BBH", 4, kind, len(payload)) + payload


def cubin(*kernels: Kernel, files: tuple[str, ...] = (), capability: int = 80) -> bytes:
    names, symbols, info = b"\0", bytes(24), b""
    sections: list[tuple[str, int, bytes | int]] = []
    for symbol, kernel in enumerate(kernels, 1):
        symbols += struct.pack("<IBBHQQ", len(names), 0x12, 0x10, len(sections) + 4, 0, kernel.size)
        names += kernel.name.encode() + b"\0"
        info += attribute(0x2F, struct.pack("<II", symbol, kernel.registers))
        info += attribute(0x12, struct.pack("<II", symbol, kernel.stack))
        marks = attribute(0x55, struct.pack("<II", 1, 16) * kernel.spills) if kernel.spills else b""
        sections += [(f".text.{kernel.name}", 1, bytes(kernel.size))]
        sections += [(f".nv.info.{kernel.name}", 0x70000000, marks)]
        sections += [(f".nv.shared.{kernel.name}", 8, kernel.shared)]
    sections += [(".nv.info", 0x70000000, info)]
    if files:
        table, relocations = line_table(list(kernels), list(files))
        sections += [(".debug_line", 1, table), (".rel.debug_line", 9, relocations)]
        sections += [(".debug_str", 1, b"helper\0")]
    sections = [(".strtab", 3, names), (".symtab", 2, symbols), *sections]
    titles = "".join(f"{name}\0" for name in ["", ".shstrtab", *(each[0] for each in sections)])
    body, headers = b"", bytes(64)
    for name, kind, content in [(".shstrtab", 3, titles.encode()), *sections]:
        size = content if isinstance(content, int) else len(content)
        fields = titles.index(f"\0{name}\0") + 1, kind, 0, 0, 64 + len(body), size, 2, 0, 1, 0
        headers += struct.pack("<IIQQQQIIQQ", *fields)
        body += b"" if isinstance(content, int) else content + bytes(-size % 8)
    start = b"\x7fELF\2\1\1\x33\7" + bytes(7) + struct.pack("<HHIQQ", 2, 190, 1, 0, 0)
    start += struct.pack(
        "<QIHHHHHH", 64 + len(body), capability, 64, 0, 0, 64, len(headers) // 64, 1
    )
    return start + body + headers


def lz4_literals(data: bytes) -> bytes:
    more = len(data) - 15
    return b"\xf0" + b"\xff" * (more // 255) + bytes([more % 255]) + data


def entry(data: bytes, kind: int = 2, flags: int = 0, plain_size: int = 0) -> bytes:
    padded = data + bytes(-len(data) % 8)
    sizes = struct.pack("<HHIQI", kind, 0x101, 64, len(padded), len(data) if flags else 0)
    return sizes + bytes(20) + struct.pack("<QQQ", flags | 0x11, 0, plain_size) + padded


def fatbin(*entries: bytes) -> bytes:
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, sum(map(len, entries))) + b"".join(entries)


def per_instruction(**lists: dict[int, int]) -> dict[str, Instances]:
    """Lists by offset. Any other name than these three kinds is that of a stall."""
    metrics = {"launch__function_pcs": Instances([(0, BASE)], 1)}
    for name, values in lists.items():
        is_plain = name.startswith(("memory_", "inst_", "thread_"))
        parts = [(BASE + offset, value) for offset, value in values.items()]
        prefix = "" if is_plain else "smsp__pcsamp_warps_issue_stalled_"
        metrics[prefix + name] = Instances(parts, sum(values.values()))
    return metrics


# Line 11 calls line 2 of the header, from 0x20 to 0x40. Another kernel comes first.
ROWS = [Row(0, 1, 10), Row(0x20, 1, 11), Row(0x20, 2, 2, caller=2), Row(0x40, 1, 12)]
CODE = "\n" * 9 + "int i = index();\n  float x = helper(in, i);\nout[i] = x;\n"


def listed_launch(metrics: dict[str, object], spills: int = 0, duration: int = 100_000) -> Launch:
    kernels = Kernel("other", rows=[Row(0, 1, 90)]), Kernel("k", spills=spills, rows=ROWS)
    code = cubin(*kernels, files=("k.cu", "helper.h"))
    return Launch("k()", duration, metrics, symbol="k", cubin=code, files={"/src/k.cu": CODE})


def sampled_launch() -> Launch:
    return listed_launch(
        {
            **per_instruction(
                inst_executed=dict.fromkeys(range(0, 0x50, 16), 100),
                long_scoreboard={0x30: 600, 0x40: 100},
                long_scoreboard_not_issued={0x30: 500},
                wait={0: 50, 0x30: 50},
                selected={0x20: 150, 0x50: 50},
                memory_l2_theoretical_sectors_global={0x20: 3200, 0x40: 400},
                memory_l2_theoretical_sectors_global_ideal={0x20: 400, 0x40: 400},
            )
        }
    )
