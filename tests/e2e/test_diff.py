"""`diff`: what it compares, what it warns of, and its gate."""

import random
import statistics
from dataclasses import replace

import pytest
import tracegen
from harness import ask, capture, run, tool, warning_counts
from operator_traces import A100, GAP_US, Call, write_trace
from scene import Scene

SMALL = tracegen.Settings(steps=10, layers=1, stacks=False, memory=False)
GATE = 3


@pytest.fixture
def diff(tmp_path):
    """Compares two lists of steps."""

    def compare(before, after, *options, status=0, after_has=None, **trace):
        one = write_trace(tmp_path / "before.json", before, **trace)
        other = write_trace(tmp_path / "after.json", after, **{**trace, **(after_has or {})})
        return ask("diff", one, other, *options, status=status)

    return compare


def by(key, answer, table):
    return {row[key]: row for row in answer["tables"][table]}


def totals(answer):
    return by("measure", answer, "totals")


def kernels(answer):
    return by("name", answer, "kernels")


def steady(count=6, **times):
    """Steps that launch each named kernel once."""
    return [[Call(name, us) for name, us in times.items()]] * count


def generated(folder, before, after):
    known = tracegen.write(folder / "a.json", before), tracegen.write(folder / "b.json", after)
    return (folder / "a.json", folder / "b.json"), known


def test_the_interval_is_welchs(diff):
    before, after = [100, 104, 98, 102, 96], [110, 114, 108, 112, 106]
    answer = diff([[Call("k", us)] for us in before], [[Call("k", us)] for us in after])
    margin = 3.355 * (2 * statistics.variance(before) / 5) ** 0.5  # Student's t, 8 degrees, 99%
    row = kernels(answer)["k"]
    assert (row["low_pct"], row["high_pct"]) == pytest.approx((10 - margin, 10 + margin), abs=0.01)
    assert (row["change_pct"], row["effect_ns"], row["verdict"]) == (10, 10_000, "slower")
    step = totals(answer)["step"]
    assert (step["before_ns"], step["after_ns"]) == ((100 + GAP_US) * 1000, (110 + GAP_US) * 1000)


def test_fewer_steps_are_not_faster(diff):
    answer = diff(steady(10, a=100, b=50), steady(7, a=100, b=50), "--fail-above", "0")
    row = kernels(answer)["a"]
    assert (row["before_launches"], row["after_launches"]) == (10, 7)
    assert (row["before_ns"], row["after_ns"]) == (1_000_000, 700_000)
    assert {row["change_pct"] for row in totals(answer).values()} == {0}
    assert answer["warnings"] == []


def test_without_steps_totals_are_scaled_to_the_same_work(diff):
    def launches(count, us):
        chance = random.Random(count)
        return [[Call(f"k{chance.randrange(7)}", us) for _ in range(count)]]

    answer = diff(launches(100, 100), launches(80, 110), marks_steps=False)
    work = totals(answer)["gpu_work"]
    assert (work["per"], work["verdict"]) == ("same_work", "slower")
    assert (work["before_ns"], work["after_ns"]) == (10_000_000, 11_000_000)
    assert "different_work" in warning_counts(answer)


def test_a_cycle_of_kernels_is_a_step_wherever_the_recording_begins(diff):
    before, after = steady(8, a=100, b=50, c=20), steady(8, b=50, c=20, a=130)
    answer = diff(before, after, marks_steps=False)
    assert totals(answer)["step"]["verdict"] == "slower"
    assert kernels(answer)["a"]["effect_ns"] == 30_000


def test_new_and_gone_kernels(diff):
    answer = diff(steady(same=500, old=100), steady(same=500, fresh=40))
    assert [
        (row["name"], row["verdict"], row["effect_ns"]) for row in kernels(answer).values()
    ] == [
        ("old", "gone", -100_000),
        ("fresh", "new", 40_000),
        ("same", "noise", 0),
    ]


@pytest.mark.parametrize(
    ("big", "small", "warns"), [(21, 1, False), (22, 1, True), (18, 1, True), (20, 3, False)]
)
def test_different_work_is_a_large_kernels_launches_changing_by_over_5_percent(
    diff, big, small, warns
):
    def steps(big, small):
        return [[Call("big", 100)] * big + [Call("small", 10)] * small] * 3

    assert ("different_work" in warning_counts(diff(steps(20, 1), steps(big, small)))) == warns


def test_another_vendor_is_matched_by_operator_and_shape(diff):
    def steps(kernel, small_us, large_us):
        sizes = ((64, small_us), (512, large_us))
        return [[Call(kernel, us, "aten::mm", ([n, n], [n, n])) for n, us in sizes]] * 4

    sides = steps("nvjet", 10, 100), steps("Cijk", 20, 50)
    for device in ({**A100, "name": "AMD Instinct MI300X"}, None):
        answer = diff(*sides, after_has={"device": device, "api": "hipLaunchKernel"})
        assert "different_devices" in warning_counts(answer)
        assert [(row["inputs"], row["change_pct"]) for row in answer["tables"]["ops"]] == [
            ("bf16[512,512] bf16[512,512]", -50),
            ("bf16[64,64] bf16[64,64]", 100),
        ]
    assert "different_devices" not in warning_counts(diff(*sides, after_has={"device": None}))


def test_a_slow_host_fails_the_gate_with_no_slower_kernel(diff):
    after = [[Call("k", 100, wait_us=50)]] * 6
    answer = diff(steady(k=100), after, "--fail-above", "5%", status=GATE)
    assert [totals(answer)[name]["verdict"] for name in ("idle", "gpu_work")] == ["slower", "noise"]


@pytest.mark.parametrize(
    ("after", "step_us"), [(Call("k", 120), 121), (Call("k", 100, wait_us=190), 190 + GAP_US)]
)
def test_where_the_host_runs_ahead_the_slower_of_the_two_sets_the_step(diff, after, step_us):
    answer = diff(steady(k=100), [[after]] * 6, "--fail-above", "5", status=GATE, host_waits=False)
    step = totals(answer)["step"]
    # Queued kernels start 1 us apart.
    assert (step["before_ns"], step["after_ns"]) == (101_000, step_us * 1000)


def test_kernels_left_from_the_step_before_are_not_idle_time(diff):
    answer = diff(steady(k=100), steady(k=100), host_waits=False)
    assert totals(answer)["idle"]["before_ns"] == 1000


def test_marked_steps_compare_with_found_ones(diff):
    before = steady(8, **{f"k{number}": 100 for number in range(10)})
    after = steady(12, **{f"k{number}": 50 for number in range(10)})
    work = totals(diff(before, after, after_has={"marks_steps": False}))["gpu_work"]
    assert (work["per"], work["before_ns"], work["after_ns"]) == ("step", 1000_000, 500_000)


def served(path, steps):
    """An engine's steps, each of one kernel: (prompt tokens, decoding requests, microseconds)."""
    scene, at = Scene(path), 0
    for prompt, requests, us in steps:
        name = f"execute_context_{int(prompt > 0)}({prompt})_generation_{requests}({requests})"
        scene.region(name, at, at + 4)
        scene.kernel("layer", at + 3, at + us, scene.launch(at + 1))
        at += us
    return scene.write()


def test_another_mix_of_batches_is_no_change(tmp_path):
    small, large, prompt = (0, 4, 100), (0, 64, 400), (1000, 0, 5000)
    before = served(tmp_path / "a.json", [small] * 8 + [large] * 4 + [prompt] * 3)
    after = [small] * 3 + [large] * 9 + [(1020, 0, 5100)] * 3 + [(0, 128, 900)] * 2
    answer = ask("diff", before, served(tmp_path / "b.json", after), "--fail-above", "1%")
    assert totals(answer)["step"]["change_pct"] == pytest.approx(0, abs=0.01)
    assert any("0 of 15 steps before, and 2 of 17 after" in note for note in answer["notes"])
    assert by("phase", answer, "phases")["prefill"]["after_per_token_ns"] == 5000


def test_a_slower_phase_is_named_per_token(tmp_path):
    before = served(tmp_path / "a.json", [(0, 4, 100)] * 5 + [(1000, 0, 5000)] * 3)
    after = served(tmp_path / "b.json", [(0, 4, 120)] * 9 + [(1000, 0, 5000)] * 3)
    phases = by("phase", ask("diff", before, after), "phases")
    decode = [phases["decode"][f"{side}_per_token_ns"] for side in ("before", "after")]
    assert decode == [25_000, 30_000]
    assert [phases[name]["verdict"] for name in ("decode", "prefill")] == ["slower", "noise"]


def test_runs_with_no_like_batches_are_warned_of(tmp_path):
    before = served(tmp_path / "a.json", [(0, 4, 100)] * 5)
    answer = ask("diff", before, served(tmp_path / "b.json", [(0, 64, 400)] * 5))
    assert "different_batches" in warning_counts(answer)
    assert "step" not in totals(answer)


def test_a_cycle_that_the_recording_cut_short_is_left_out(diff):
    whole = steady(**{f"k{number}": 100 for number in range(10)})
    answer = diff(whole, [*whole, whole[0][:9]], marks_steps=False)
    assert totals(answer)["gpu_work"]["change_pct"] == 0


def test_a_slower_kernel_that_the_host_hides_passes_unless_it_is_asked_about(diff):
    before, after = [[Call("k", 100, wait_us=900)]] * 6, [[Call("k", 200, wait_us=800)]] * 6
    diff(before, after, "--fail-above", "5%")
    diff(before, after, "--fail-above", "5%", "--kernel", "k", status=GATE)


@pytest.mark.parametrize(
    ("us", "options", "status"),
    [
        (1090, ("--fail-above", "5%"), GATE),
        (1090, ("--fail-above", "9.5"), GATE),
        (1090, ("--fail-above", "10%"), 0),
        (1090, ("--fail-above", "5%", "--min-change", "99us"), GATE),
        (1090, ("--fail-above", "5%", "--min-change", "101us"), 0),
        (1090, (), 0),
        (500, ("--fail-above", "5%"), 0),
    ],
)
def test_the_limits_of_the_gate(diff, us, options, status):
    answer = diff(steady(k=990), steady(k=us), *options, status=status)
    assert any(row["failed"] for row in answer["tables"].get("gate", [])) == (status == GATE)


def test_a_change_that_noise_hides_is_inconclusive_unless_gpu_work_confirms_it(diff):
    def steps(us, extra_wait):
        return [[Call("k", us, wait_us=wait + extra_wait)] for wait in (0, 300, 150, 400)]

    answer = diff(steps(100, 0), steps(100, 100), "--fail-above", "5%")
    assert warning_counts(answer) == {"inconclusive": 1}
    diff(steps(100, 0), steps(200, 0), "--fail-above", "5%", status=GATE)


def test_a_vast_change_is_shown_as_a_factor(diff, tmp_path):
    diff(steady(k=2), steady(k=500))
    assert "× 250" in run("diff", tmp_path / "before.json", tmp_path / "after.json").stdout


def test_warm_up_steps_are_left_out(diff):
    answer = diff(steady(k=100), steady(1, k=5000) + steady(k=100))
    assert totals(answer)["step"]["change_pct"] == 0


def test_the_gate_never_passes_for_want_of_work(diff, tmp_path):
    assert any("no GPU work" in note for note in diff(steady(k=10), [[]])["notes"])
    sides = tmp_path / "before.json", tmp_path / "after.json"
    assert "cannot judge" in run("diff", *sides, "--fail-above", "5%", status=1).stderr


@pytest.mark.parametrize(
    "words",
    [
        ("a",),
        ("a", "b", "c"),
        ("-", "-"),
        ("a", "b", "--fail-above", "much"),
        ("a", "b", "--fail-above", "-5%"),
        ("a", "b", "--min-change", "1ms"),
        ("a", "b", "--fail-above", "5%", "--min-change", "soon"),
    ],
)
def test_wrong_usage(words):
    assert run("diff", *words, status=2).stdout == ""


def test_a_planted_slowdown_is_found_and_named(tmp_path):
    slow = replace(SMALL, noise_seed=1, slowdown=2, slowdown_kernel="flash_bwd")
    sides, known = generated(tmp_path, SMALL, slow)
    answer = ask("diff", *sides)
    for side, truth in zip(("before", "after"), known, strict=True):
        found = {name: row[f"{side}_ns"] for name, row in kernels(answer).items()}
        assert found == {name: total.total_ns for name, total in truth.kernels.items()}
        mean = statistics.mean(step.duration_ns for step in truth.steps)
        assert totals(answer)["step"][f"{side}_ns"] == pytest.approx(mean, rel=0.001)
    top = answer["tables"]["kernels"][0]
    assert "flash_bwd" in top["name"] and top["low_pct"] < 100 < top["high_pct"]
    assert answer["tables"]["ops"][0]["op"].endswith("flash_attention_backward")
    lines = run("diff", *sides).stdout.splitlines()
    assert lines[0].startswith("Slower: a step") and "cause is flash_bwd_kernel" in lines[1]


def test_markdown_leads_with_the_verdict_and_folds_long_tables(tmp_path):
    sides, _ = generated(tmp_path, SMALL, replace(SMALL, fault="blocking_sync"))
    text = run("diff", *sides, "--format", "markdown", "--fail-above", "5%", status=GATE).stdout
    opening = text[: text.index("###")]
    assert opening.startswith("Slower") and "idle time" in opening and "FAILS" in opening
    assert text.count("<details>") == text.count("</details>") == 2


def test_recording_stacks_on_one_side_is_a_difference(tmp_path):
    sides, _ = generated(tmp_path, SMALL, replace(SMALL, stacks=True))
    assert warning_counts(ask("diff", *sides)) == {"different_recording": 1}


@pytest.mark.threaded
def test_each_side_can_be_a_job(tmp_path):
    job = replace(SMALL, ranks=6, steps=5)
    known = tracegen.write_job(tmp_path / "a", job)
    tracegen.write_job(tmp_path / "b", replace(job, straggler=4, straggler_cause="gpu"))
    words = "diff", tmp_path / "a", tmp_path / "b", "--fail-above", "5%"
    answer = ask(*words, "--threads", "4", status=GATE)
    assert answer == ask(*words, "--threads", "1", status=GATE)
    for name, row in kernels(answer).items():
        assert row["before_ns"] == sum(rank.kernels[name].total_ns for rank in known)
    assert totals(answer)["exposed_comm"]["verdict"] == "slower"
    one_rank = ask("diff", tmp_path / "a", tmp_path / "a" / "rank-0.json")
    assert warning_counts(one_rank) == {"different_scale": 1}


def test_stage_logs_compare_by_stage(tmp_path):
    for name, count, evaluate in (("a.log", 20, 3.0), ("b.log", 12, 3.6)):
        frames = (
            f"D4R_STAGE name=copy cpu_ms={0.5 + i % 2 / 100}\n"
            f"D4R_STAGE name=evaluate cpu_ms={evaluate + (-1) ** i / 100}\n"
            for i in range(count)
        )
        (tmp_path / name).write_text("".join(frames))
    answer = ask("diff", tmp_path / "a.log", tmp_path / "b.log", "--fail-above", "5%", status=GATE)
    stages = by("name", answer, "stages")
    assert stages["evaluate"]["change_pct"] == pytest.approx(20)
    assert [row["verdict"] for row in stages.values()] == ["slower", "noise"]


def test_counters_compare_by_metric(tmp_path):
    header = '"ID","Process ID","Kernel Name","Section Name",'
    header += '"Metric Name","Metric Unit","Metric Value"\n'
    for name, kernel, time, read in (("a.csv", "naive", 900, 4000), ("b.csv", "tiled", 300, 1000)):
        readings = [("gpu__time_duration.sum", "ns", time), ("x__read.sum", "byte", read)]
        readings.append(("x__same.sum", "byte", 7))
        lines = (f'"0","1","{kernel}","S","{m}","{unit}","{n}"\n' for m, unit, n in readings)
        (tmp_path / name).write_text(header + "".join(lines))
    sides = tmp_path / "a.csv", tmp_path / "b.csv"
    metrics = by("metric", ask("diff", *sides), "metrics")
    assert list(metrics) == ["gpu__time_duration.sum", "x__read.sum"]
    row = metrics["x__read.sum"]
    assert (row["name"], row["after_name"], row["change_pct"]) == ("naive", "tiled", -75)
    assert list(by("metric", ask("diff", *sides, "--metric", "same"), "metrics")) == ["x__same.sum"]


def test_nvidias_bank_conflict_sample_shows_its_fix():
    folder = tool("nsight-compute/*/extras/samples/sharedBankConflicts")
    reports = (folder / f"transpose{name}.ncu-rep" for name in ("Coalesced", "NoBankConflicts"))
    metrics = by("metric", ask("diff", *reports), "metrics")
    assert metrics["l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"]["after"] == 0
    assert metrics["gpu__time_duration.sum"]["change_pct"] < -20


def test_a_real_run_that_did_less_work_is_not_called_faster():
    answer = ask(
        "diff", *(capture(f"nsys/h100-2gpu-{side}.sqlite") for side in ("before", "after"))
    )
    assert "different_work" in warning_counts(answer)
    assert totals(answer)["span"]["change_pct"] > 10
    assert abs(totals(answer)["compute"]["change_pct"]) < 2


def test_real_runs_of_two_vendors_share_their_operators():
    answer = ask("diff", *(capture(f"kineto/{gpu}-bert.json.gz") for gpu in ("h100", "mi300")))
    assert "different_devices" in warning_counts(answer)
    products = [row for row in answer["tables"]["ops"] if row["op"] == "aten::addmm"]
    assert sorted(row["before_calls"] for row in products) == [1, 4, 4, 17]
    assert all(row["before_calls"] == row["after_calls"] for row in answer["tables"]["ops"])


@pytest.mark.parametrize(
    "name",
    [
        "kineto/a100-ddp.json.gz",
        "kineto/two-ranks",
        "kineto/mi300-vllm-decode-graph.json.gz",
        "nsys/gb200-whole-graphs.sqlite",
        "rocm/v3-llama-decode",
        "proton/h100-scopes.hatchet",
        "ncu/details-windows.csv",
        "d4r/logs/first.log",
    ],
)
def test_a_real_capture_equals_itself(name):
    answer = ask("diff", capture(name), capture(name), "--fail-above", "0")
    assert not any(code.startswith("different") for code in warning_counts(answer))
    assert totals(answer)
    for table in answer["tables"].values():
        for row in table:
            assert row.get("verdict") in (None, "noise")
            assert abs(row["change_pct"] or 0) < 1e-9
