"""A small caching allocator, which writes generated snapshots in PyTorch's form."""

import functools
import pickle
import random
from typing import Any

from planted import SECRET

MIB = 1 << 20
START_US = 1_783_874_041_858_742
Record = dict[str, Any]


@functools.cache
def frame(filename: str, line: int, name: str) -> Record:
    return {"name": name, "filename": filename, "line": line}


def frames(line: int) -> list[Record]:
    return [
        frame("??", 0, "at::_ops::empty_memory_format::call(c10::ArrayRef<c10::SymInt>)"),
        frame("??", 0, "at::_ops::mul_Tensor::call(at::Tensor const&, at::Tensor const&)"),
        frame("/venv/lib/python3.12/site-packages/torch/functional.py", 373, "einsum"),
        frame("/src/model.py", line, "forward"),
        frame("/src/train.py", 7, "<module>"),
    ]


class Allocator:
    """Its segments touch each other, and a block is one or more of their slots of a MiB."""

    def __init__(self) -> None:
        self.segments: dict[int, int] = {}
        self.blocks: dict[int, tuple[int, int]] = {}  # the size, and the line that asked
        self.events: list[Record] = []

    def log(self, action: str, address: int, size: int, line: int = 1) -> None:
        time = START_US + len(self.events) // 3  # several share a microsecond
        self.events.append(
            {"action": action, "addr": address, "size": size, "stream": 0, "time_us": time}
            | {"user_metadata": SECRET, "frames": frames(line)}
        )

    def reserve(self, address: int, size: int) -> None:
        self.segments[address] = size
        self.log("segment_alloc", address, size)

    def release(self, address: int) -> None:
        self.log("segment_free", address, self.segments.pop(address))

    def allocate(self, address: int, size: int, line: int) -> None:
        self.blocks[address] = size, line
        self.log("alloc", address, size, line)

    def free(self, address: int) -> None:
        size, _ = self.blocks.pop(address)
        self.log("free_requested", address, size)
        self.log("free_completed", address, size)

    def blocks_in(self, start: int) -> list[int]:
        return sorted(at for at in self.blocks if 0 <= at - start < self.segments[start])

    def layout(self) -> dict[str, int]:
        allocated = sum(size for size, _ in self.blocks.values())
        reserved = sum(self.segments.values())
        unused = sum(size for at, size in self.segments.items() if not self.blocks_in(at))
        return {
            "reserved_bytes": reserved,
            "allocated_bytes": allocated,
            "unused_bytes": unused,
            "fragmented_bytes": reserved - allocated - unused,
        }

    def snapshot(self, since: int = 0) -> Record:
        """As the recorder's buffer does, it forgets the events before `since`."""
        segments = [
            {"device": 1, "address": start, "total_size": total, "is_expandable": False}
            | {"blocks": [self.block(at) for at in self.blocks_in(start)] + [self.spare(start)]}
            for start, total in self.segments.items()
        ]
        settings = {"PYTORCH_CUDA_ALLOC_CONF": SECRET}
        traces = [[], self.events[since:]]
        return {"segments": segments, "device_traces": traces, "allocator_settings": settings}

    def block(self, address: int) -> Record:
        size, line = self.blocks[address]
        sizes = {"size": -(-size // 512) * 512, "requested_size": size}
        return {"address": address, **sizes, "state": "active_allocated", "frames": frames(line)}

    def spare(self, start: int) -> Record:
        return {"address": start, "size": 512, "requested_size": 99, "state": "inactive"}


def wander(moves: int, seed: int) -> tuple[Allocator, list[tuple[int, dict[str, int]]]]:
    """Random use. Also gives the layout after each move, with the number of events by then."""
    chance, allocator, layouts = random.Random(seed), Allocator(), []
    for _ in range(moves):
        start = (4096 + 4 * chance.randrange(6)) * MIB
        slot = start + chance.randrange(4) * MIB
        if start not in allocator.segments:
            allocator.reserve(start, 4 * MIB)
        elif slot in allocator.blocks:
            allocator.free(slot)
        elif not allocator.blocks_in(start) and chance.random() < 0.4:
            allocator.release(start)
        else:
            allocator.allocate(slot, chance.randrange(1, MIB), chance.randrange(10, 14))
        layouts.append((len(allocator.events), allocator.layout()))
    return allocator, layouts


def generate(moves: int = 40) -> bytes:
    return pickle.dumps(wander(moves, 1)[0].snapshot(since=10))
