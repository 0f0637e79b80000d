"""libgpuscope, with rows in place of structs."""

from __future__ import annotations

import contextlib
import ctypes
import math
import weakref
from collections.abc import Iterator
from typing import Any

from . import _library as c
from ._command import Rows
from ._errors import Error, UsageError

_BATCH = 1024


class Monitor:
    """This machine's GPUs. Inside a `with` block they are sampled in the background.

    `interval` is in seconds. `capacity` is how many samples, and ranges, wait for a call of
    `samples()` or `ranges()` before the oldest give way. With `leave_profiler`, the block does not
    open the capture range of a profiler that runs this process.
    """

    def __init__(
        self, interval: float = 0.5, *, capacity: int = 65536, leave_profiler: bool = False
    ):
        if not 0.001 <= interval <= 86400 or capacity < 1:
            raise UsageError("interval must be from 0.001 to 86400 s, and capacity at least 1")
        size = ctypes.sizeof(c.RecordingOptions)
        self._options = c.RecordingOptions(
            size, round(interval * 1e9), capacity, leave_profiler=leave_profiler
        )
        self._samples: Rows = []
        self._ranges: Rows = []
        self._scope = ctypes.c_void_p()
        c.call("open", None, self._scope)
        # Not at exit, when another thread may still be in a call.
        weakref.finalize(self, c.call, "close", self._scope).atexit = False
        self._gpus = [device["id"] for device in self._list("get_device")]

    def __enter__(self) -> Monitor:
        c.call("start", self._scope, self._options)
        self._samples, self._ranges = [], []
        return self

    def __exit__(self, *exception: object) -> None:
        c.call("stop", self._scope)

    def devices(self) -> Rows:
        """The GPUs and their instances. There may be none: `backends()` then says why."""
        rows = [{"gpu": row.pop("id"), **row} for row in self._list("get_device")]
        for row in rows:
            row["parent"] = self._gpus[row["parent"]] if row["parent"] >= 0 else None
            row["has_rates"] = bool(row["has_rates"])
            row["instance_id"] = row["instance_id"] if row["parent"] else None
            row["shares_memory"] = bool(row["shares_memory"])
        return rows

    def backends(self) -> Rows:
        """For each vendor, what was looked for and what went wrong."""
        return self._list("get_backend")

    def read(self) -> Rows:
        """A sample of each GPU, now."""
        return [self._sample(row) for row in self._fill("read", c.Sample, len(self._gpus))]

    def processes(self) -> Rows:
        """The processes on each GPU that tells of them, now."""
        rows = []
        for index, gpu in enumerate(self._gpus):
            try:
                found = self._fill("read_processes", c.Process, _BATCH, index)
            except Error as error:
                if error.status != c.UNAVAILABLE:
                    raise
            else:
                rows += [{"gpu": gpu, **row} for row in found]
        return rows

    @contextlib.contextmanager
    def range(self, name: str) -> Iterator[None]:
        """Names a block, or a function as its decorator, for `ranges()`, NVTX and ROCTx."""
        c.call("push", self._scope, name.encode(errors="replace"))
        try:
            yield
        finally:
            c.call("pop", self._scope)

    def samples(self) -> Rows:
        """The samples of the running or last `with` block, oldest first."""
        while batch := self._fill("fetch_samples", c.Sample, _BATCH):
            self._samples += map(self._sample, batch)
        return list(self._samples)

    def ranges(self) -> Rows:
        """The ranges that ended in that block."""
        while batch := self._fill("fetch_ranges", c.Range, _BATCH):
            self._ranges += batch
        return list(self._ranges)

    def summary(self) -> Rows:
        """Each GPU's peaks, means, energy, throttles and verdict in that block."""
        rows = []
        for index, gpu in enumerate(self._gpus):
            summary = c.Summary()
            c.call("summarize", self._scope, index, summary, ctypes.sizeof(summary))
            row = {"gpu": gpu, **_row(summary)}
            row["verdict"] = c.call("verdict_name", row["verdict"])
            row["energy_is_estimated"] = bool(row["energy_is_estimated"])
            row["is_lost"] = bool(row["is_lost"])
            row["xids"] = _xids(row)
            throttles = _throttles(row["throttles"] or 0)
            row["throttles"] = None if row["throttles"] is None else list(throttles)
            row["throttle_pct"] = {name: row["throttle_pct"][b] for name, b in throttles.items()}
            rows.append(row)
        return rows

    def _list(self, function: str) -> Rows:
        rows: Rows = []
        while pointer := c.call(function, self._scope, len(rows)):
            rows.append(_row(pointer.contents))
        return rows

    def _fill(
        self, function: str, struct: type[ctypes.Structure], capacity: int, *before: int
    ) -> Rows:
        items = (struct * capacity)()
        count = c.call(function, self._scope, *before, items, ctypes.sizeof(struct), capacity)
        if count > capacity:
            return self._fill(function, struct, count, *before)
        return [_row(item) for item in items[:count]]

    def _sample(self, row: dict[str, Any]) -> dict[str, Any]:
        row["state"] = c.call("state_name", row["state"])
        row["xids"] = _xids(row)
        if row["throttles"] is not None:
            row["throttles"] = list(_throttles(row["throttles"]))
        return {"gpu": self._gpus[row.pop("device")], **row}


def _row(struct: ctypes.Structure) -> dict[str, Any]:
    return {field[0]: _plain(getattr(struct, field[0])) for field in struct._fields_}


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode(errors="replace") or None
    is_unknown = math.isnan(value) if isinstance(value, float) else value == c.UNKNOWN
    return None if is_unknown else value


def _xids(row: dict[str, Any]) -> list[str] | None:
    """As the command's JSON has them."""
    return None if row["xid_errors"] is None else [str(code) for code in row["xids"] if code]


def _throttles(mask: int) -> dict[str, int]:
    """The bit's number for the name of each that is set."""
    bits = [bit for bit in range(c.THROTTLE_BITS) if mask >> bit & 1]
    return {c.call("throttle_name", bit): bit for bit in bits}
