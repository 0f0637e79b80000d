"""`stages`, on generated d4r logs."""

import json
import random
import statistics

import pytest
from code_objects import code_object, kernel, notes_text
from harness import ask, rows, run, warning_counts

CONFIGURATION = {
    "grid": "240,68,1",
    "block": "256,1,1",
    "static_lds_bytes": "1040",
    "dynamic_lds_bytes": "0",
    "regs": "6",
    "private_bytes": "0",
    "max_threads": "256",
    "predicted_blocks_per_multiprocessor": "8",
}


def launch(name="blur", backend="native", phase="main", times=(0.5, 0.01, 0.6), **fields):
    measured = zip(("gpu_ms", "enqueue_ms", "completion_ms"), times, strict=True)
    fields = {key: f"{value:.6f}" for key, value in measured} | CONFIGURATION | fields
    pairs = " ".join(f"{key}={value}" for key, value in fields.items())
    return f'D4R_KERNEL_PROFILE kernel="{name}" backend={backend} phase={phase} {pairs}\n'


def stage(name, milliseconds):
    return f"D4R_STAGE name={name} cpu_ms={milliseconds:.6f}\n"


def stats(values):
    p95 = statistics.quantiles(values, n=20, method="inclusive")[-1]
    figures = {"samples": len(values), "total": sum(values), "mean": statistics.fmean(values)}
    figures |= {"median": statistics.median(values), "p95": p95, "maximum": max(values)}
    return pytest.approx(figures, rel=1e-9)


def summary_file(folder, *options):
    run("stages", folder, "--output", folder / "summary.json", *options)
    return json.loads((folder / "summary.json").read_text())


def samples(log, table="kernels"):
    answer = ask("stages", "-", stdin=log.encode())
    found = [(row["name"], row["samples"], row["total_ns"]) for row in answer["tables"][table]]
    return found, warning_counts(answer)


def test_the_summary_file_equals_a_summary_in_python(tmp_path):
    chance = random.Random(1)
    groups = [("resolve <a b=1>", "zluda", "main"), ("blur", "native", "main")]
    groups += [("blur", "native", "prep"), ("blur", "zluda", "main")]
    times, cpu = {group: [] for group in groups}, []
    for name in ("first.log", "second.log"):
        log = "loader: ready\n"
        for frame in range(37):
            cpu.append(round(chance.random() * 3, 6))
            log += f"[frame {frame}] {stage('evaluate', cpu[-1])}"
            for place, group in enumerate(groups):
                times[group].append([round(chance.random() + 4 - place, 6) for _ in range(3)])
                log += launch(*group, times[group][-1], grid=f"{120 << frame % 2},68,1")
        (tmp_path / name).write_text(log)
    (tmp_path / "not-a-log.txt").write_text(launch())
    summary = summary_file(tmp_path)
    assert list(summary) == ["cpuStages", "kernels", "notes"]
    assert summary["cpuStages"] == {"evaluate": stats(cpu)}
    for found, (name, backend, phase) in zip(summary["kernels"], groups, strict=True):
        columns = map(stats, zip(*times[name, backend, phase], strict=True))
        assert found == {
            "kernel": name,
            "backend": backend,
            "phase": phase,
            **dict(zip(("gpuMs", "enqueueMs", "completionMs"), columns, strict=True)),
            "configurations": [CONFIGURATION | {"grid": "120,68,1"}, CONFIGURATION],
            **({"elfMetadata": {}} if backend == "native" else {}),
        }
    assert summary["notes"] == ask("stages", tmp_path)["notes"]
    caveats = ("not GPU times", "changes scheduling", "a prediction", "cannot be inferred")
    assert all(words in note for words, note in zip(caveats, summary["notes"], strict=True))


@pytest.mark.parametrize(
    ("name", "make"), [("k.txt", lambda found: notes_text(found).encode()), ("k.co", code_object)]
)
def test_metadata_joins_native_kernels_by_name_and_phase(tmp_path, name, make):
    groups = [("blur", "native", "main"), ("blur", "native", "prep"), ("blur", "zluda", "main")]
    (tmp_path / "a.log").write_text("".join(launch(*each) for each in groups) + launch("other"))
    (tmp_path / "notes").mkdir()
    compiled = [kernel("blur", vgpr_count=70), kernel("blur_prep", vgpr_count=9)]
    (tmp_path / "notes" / name).write_bytes(make(compiled))
    summary = summary_file(tmp_path, "--metadata-directory", tmp_path / "notes")
    main, prep, translated, other = (each.get("elfMetadata") for each in summary["kernels"])
    assert (main["vgpr_count"], prep["vgpr_count"], translated, other) == (70, 9, None, {})
    assert len(main) == 8 and all(compiled[0][f".{key}"] == main[key] for key in main)


def test_logs_serve_kernels_and_inspect(tmp_path):
    (tmp_path / "a.log").write_text(
        launch() + launch(times=(1.5, 0.03, 1.6)) + launch(phase="prep")
    )
    found = [(row["name"], row["total_ns"]) for row in rows("kernels", "kernels", tmp_path)]
    assert found == [("blur", 2_000_000), ("blur_prep", 500_000)]
    (logged,) = rows("logged", "inspect", "blur", tmp_path)
    assert (logged["gpu_median_ns"], logged["enqueue_median_ns"]) == (1_000_000, 20_000)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_logs_from_windows(tmp_path, encoding):
    log = launch() + stage("copy", 1.25)
    (tmp_path / "RUN.LOG").write_text(log.replace(".", ","), encoding, newline="\r\n")
    assert ask("stages", tmp_path) == ask("stages", "-", stdin=log.encode())


def test_records_are_found_after_much_other_output(tmp_path):
    (tmp_path / "a.log").write_text("loading a shader\n" * 10_000 + launch())
    assert rows("kernels", "stages", tmp_path)[0]["samples"] == 1


def test_fields_may_come_in_any_order():
    tag, *fields = launch(unknown='"a b"').replace("a b", "a_b").split()
    log = launch() + " ".join([tag, *reversed(fields)]).replace("a_b", "a gpu_ms=9") + "\n"
    assert samples(log) == ([("blur", 2, 1_000_000)], {})


def test_no_cut_changes_a_time():
    for line, table in ((launch(), "kernels"), (stage("blur", 0.5), "stages")):
        for length in range(5, len(line) - 1, 1 if table == "stages" else 7):
            found = samples(line + line[:length], table)
            assert found == ([("blur", 1, 500_000)], {"truncated": 1}), line[:length]
        assert samples(line + line[:-1], table) == ([("blur", 2, 1_000_000)], {})


def test_losses_are_counted_and_are_no_samples():
    garbled = [launch(gpu_ms="nan"), launch(gpu_ms="-1"), launch()[:70] + launch()]
    log = launch() + "".join(garbled) + launch().replace("PROFILE", "PROFILE_INVALID")
    losses = {"repaired": 3, "untimed": 1, "skipped_samples": 2}
    log += "D4R_KERNEL_PROFILE_SKIPPED reason=capture\n" * 2
    assert samples(log) == ([("blur", 1, 500_000)], losses)
    run("stages", "-", "--strict", stdin=log.encode(), status=3)


def test_launches_that_were_waited_for_stay_apart():
    found, warnings = samples(launch(serializing=1) * 2 + launch(serializing=0))
    assert [count for _, count, _ in found] == [2, 1] and warnings == {"mixed_sampling": 1}


@pytest.mark.parametrize("log", [None, "", "ready\n", launch()[:60], stage("a", 1)[:-4]])
def test_no_complete_record_is_an_error(tmp_path, log):
    if log is not None:
        (tmp_path / "a.log").write_text(log)
    done = run("stages", tmp_path, "--output", tmp_path / "out.json", status=1)
    assert "no complete record" in done.stderr and not (tmp_path / "out.json").exists()


def test_the_output_never_replaces_a_log(tmp_path):
    (tmp_path / "a.log").write_text(launch())
    run("stages", tmp_path, "--output", tmp_path / "a.log", status=2)
    assert (tmp_path / "a.log").read_text() == launch()
