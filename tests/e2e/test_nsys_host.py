"""What an nsys export says of the host below CUDA, and the tables that nobody reads."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import specimens
from harness import ask, rows, warning_counts

MAIN, OTHER = 9 << 24 | 9, 9 << 24 | 10
# The specimen's two kernels leave the GPU idle from 107 to 200 µs; the launch call starts at 195.
STRINGS = """
DELETE FROM NVTX_EVENTS;
INSERT INTO StringIds VALUES (20, 'read'), (21, 'futex'), (22, 'decode_jpeg'), (23, '0x7f12');
"""


def export(folder: Path, script: str) -> Path:
    path = folder / "run.sqlite"
    path.write_bytes(specimens.nsys_export(2))
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"PRAGMA synchronous = OFF; {STRINGS} {script}")
    return path


def os_calls(*calls: tuple[int, int, int, int]) -> str:
    values = ", ".join(str((1000 * start, 1000 * end, *rest)) for start, end, *rest in calls)
    script = "CREATE TABLE OSRT_API (start, end, globalTid, nameId);"
    return f"{script} INSERT INTO OSRT_API VALUES {values};"


def samples(times: range) -> str:
    script = """CREATE TABLE COMPOSITE_EVENTS (id, start, globalTid, cpuCycles);
        CREATE TABLE SAMPLING_CALLCHAINS (id, symbol, stackDepth);"""
    for at in times:
        script += f"INSERT INTO COMPOSITE_EVENTS VALUES ({at}, {1000 * at}, {MAIN}, 1);"
        script += (
            f"INSERT INTO SAMPLING_CALLCHAINS VALUES ({at}, 23, 0), ({at}, 22, 1), ({at}, 3, 2);"
        )
    return script


@pytest.mark.parametrize(
    ("script", "culprit"),
    [
        (os_calls((150, 190, MAIN, 20), (0, 900, OTHER, 21), (110, 145, MAIN, 20)), "read"),
        (os_calls((110, 120, MAIN, 20), (0, 900, OTHER, 21)), None),
        (samples(range(110, 190, 10)), "decode_jpeg"),
        (samples(range(110, 118, 2)), None),
    ],
    ids=["reads", "a short read", "a function", "a moment in a function"],
)
def test_a_gap_is_blamed_on_what_filled_it(
    script: str, culprit: str | None, tmp_path: Path
) -> None:
    top = rows("culprits", "gaps", export(tmp_path, script))[0]
    assert top["cause"] == "host"
    assert top["culprit"] == culprit if culprit else top["culprit"].startswith("code before")


def test_xla_marks_its_operators(tmp_path: Path) -> None:
    script = f"""INSERT INTO NVTX_EVENTS VALUES
        (80000, 210000, {MAIN}, 59, 'XlaModule:#hlo_module=jit_f,program_id=5#'),
        (90000, 101000, {MAIN}, 59, 'Thunk:#name=jit(f)/mul,hlo_op=fusion.3#'),
        (190000, 201000, {MAIN}, 59, 'Thunk:#hlo_op=copy.1#');"""
    found = rows("ops", "ops", export(tmp_path, script))
    assert {row["name"]: row["launches"] for row in found} == {"fusion.3": 1, "copy.1": 1}


@pytest.mark.parametrize(
    ("table", "warnings"), [("SCHED_EVENTS", {}), ("VULKAN_WORKLOAD", {"unread_gpu_work": 2})]
)
def test_unread_tables_are_counted(table: str, warnings: dict[str, int], tmp_path: Path) -> None:
    script = f"CREATE TABLE {table} (start); INSERT INTO {table} VALUES (1), (2);"
    answer = ask("summary", export(tmp_path, script))
    assert warning_counts(answer) == warnings
    remarks = answer["notes"] + [warning["message"] for warning in answer["warnings"]]
    assert any(f"(2): {table}" in remark for remark in remarks)


def test_advice_names_the_os_call_that_blocks_the_host(tmp_path: Path) -> None:
    later = "UPDATE {} SET start = start + 4000000, end = end + 4000000 WHERE start > {};"
    script = later.format("CUPTI_ACTIVITY_KIND_KERNEL", 150_000)
    script += later.format("CUPTI_ACTIVITY_KIND_RUNTIME", 150_000)
    path = export(tmp_path, script + os_calls((150, 4150, MAIN, 20)))
    assert rows("contributors", "critical-path", path)[0]["name"] == "read"
