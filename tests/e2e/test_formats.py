"""What holds for every format of JAX, AMD, Intel and PyTorch's allocator alike."""

import gzip
import json
import random
from pathlib import Path
from typing import Any

import pytest
from format_specimens import SPECIMENS
from harness import ask, check_expected_values, rows, run, spread, warning_counts
from planted import SECRET
from questions import outcome, questions
from scene import Scene

each_format = pytest.mark.parametrize("name", SPECIMENS)
WORK = "SELECT name, duration_ns FROM work"
MEMORY = "SELECT address, change_bytes FROM allocations"


def write(folder: Path, name: str, content: bytes | None = None) -> Path:
    (folder / name).write_bytes(SPECIMENS[name](3) if content is None else content)
    return folder / name


def test_expected_values() -> None:
    check_expected_values("formats")


@each_format
def test_a_healthy_file_gets_no_warning_however_it_arrives(name: str, tmp_path: Path) -> None:
    path = write(tmp_path, name)
    answer = ask("summary", path, "--strict")
    assert answer["warnings"] == []
    piped = ask("summary", "-", stdin=gzip.compress(path.read_bytes()))
    for table in ("devices", "kernels"):
        assert piped["tables"].get(table) == answer["tables"].get(table)


@each_format
def test_a_saved_profile_answers_alike_and_no_output_holds_the_secret(
    name: str, tmp_path: Path
) -> None:
    path, saved = write(tmp_path, name), tmp_path / "saved.gpuscope"
    assert SECRET.encode() in path.read_bytes()
    run("save", path, "--output", saved)
    outputs = [saved.read_bytes().decode("latin-1")]
    for words in (["report", "--output", "-"], ["export", "--to", "chrome"]):
        done = run(*words, path, status=None)
        outputs += [done.stdout, done.stderr]
    for question in questions(path):
        answer = outcome(question, path)
        outputs.append(json.dumps(answer))
        if question[0] in ("kernels", "ops", "memory", "gaps"):
            assert outcome(question, saved)["tables"] == answer["tables"]
    assert not any(SECRET in output for output in outputs)


def answer_to(path: Path, content: bytes) -> Any:
    """None where the file is refused, in one line that names it."""
    path.write_bytes(content)
    query = MEMORY if path.suffix == ".pickle" else WORK
    done = run("sql", query, path, "--format", "json", "--no-cache", status=None)
    assert done.returncode in (0, 1), done.stderr
    assert done.returncode == 0 or (done.stderr.count("\n") == 1 and path.name in done.stderr)
    return json.loads(done.stdout) if done.returncode == 0 else None


@each_format
def test_a_cut_file_is_refused_or_gives_a_part_of_the_truth(name: str, tmp_path: Path) -> None:
    data = SPECIMENS[name](3)
    whole = answer_to(tmp_path / name, data)
    truth, silent = whole["tables"]["result"], 0
    lengths = spread(range(7, len(data) - 1), 24)
    for length in lengths:
        answer = answer_to(tmp_path / name, data[:length])
        if answer and answer["tables"] != whole["tables"]:
            found = answer["tables"]["result"]
            doubted = any("cut short" in note for note in answer["notes"])
            assert all(row in truth for row in found[: -1 if doubted else None]), length
            silent += not answer["warnings"] and not doubted
    # Lines and packets have no end mark, so a cut between two of them leaves a valid file.
    assert silent <= (0 if name.endswith(("json", "rpd", "pickle")) else len(lengths) // 4)


@each_format
def test_a_flipped_bit_is_survived(name: str, tmp_path: Path) -> None:
    data, chance = SPECIMENS[name](3), random.Random(20)
    answers = []
    for place in spread(range(len(data)), 24):
        flipped = bytes([data[place] ^ 1 << chance.randrange(8)])
        answers.append(answer_to(tmp_path / name, data[:place] + flipped + data[place + 1 :]))
    assert any(answers)


def chrome(*events: dict[str, Any]) -> bytes:
    slices = [{"ph": "X", "pid": 1, "tid": 1, "ts": 5, "dur": 9, **each} for each in events]
    return json.dumps({"traceEvents": slices}).encode()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (chrome({"name": "a"}, {"name": "b", "cat": "Op"}), "none of its 2 events"),
        (chrome({"name": "GPU2", "args": {"desc": "CopyHostToDevice"}}), "give the .rpd file"),
        (b" Time (%)  Total Time (ns)  Instances  StdDev (ns)  Name\n", "--format csv"),
        (b"=== API Timing Summary ===\n", "--device-timing"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(content: bytes, words: str) -> None:
    assert words in run("kernels", "-", stdin=content, status=1).stderr


@pytest.mark.parametrize(("category", "count"), [("mtia_kernel", 1), ("bookkeeping", None)])
def test_events_like_gpu_work_are_warned_about(
    category: str, count: int | None, tmp_path: Path
) -> None:
    scene = Scene(tmp_path / "trace.json")
    scene.op("aten::mm", 0, 50)
    scene.add(category, "gemm", 10, 20)
    counts = warning_counts(ask("kernels", scene.write()))
    assert counts.get("unread_gpu_work") == count
    assert ("no_gpu_activity" in counts) == (count is None)


def test_counters_inside_a_pytorch_trace(tmp_path: Path) -> None:
    scene = Scene(tmp_path / "trace.json")
    for launch, size in enumerate((4096, 512)):
        scene.launch(10 * launch)
        scene.work("cuda_profiler_range", "gemm", 100, 150, **{"dram__bytes_read.sum": size})
    found = rows("metrics", "metrics", scene.write())
    assert [(row["launch"], row["value"], row["unit"]) for row in found] == [
        (0, 4096, "byte"),
        (1, 512, "byte"),
    ]
    assert ask("summary", scene.write())["warnings"] == []
