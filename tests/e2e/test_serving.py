"""Generated runs of an inference engine: phases, layers, and the origins of graphs' kernels."""

import dataclasses
import json
import statistics

import pytest
from harness import ask, capture, check_expected_values, rows, run
from pages import report
from scene import Scene, pick
from tracegen.serving import Serving, write_captures, write_run

SMALL = Serving(layers=4, requests=4, new_tokens=8)
ATTENTION = "vllm::unified_attention_with_output"


def serve(folder, name="run.json", **changes):
    return folder / name, write_run(folder / name, dataclasses.replace(SMALL, **changes))


def captures(folder, **changes):
    write_captures(folder / "capture_traces", dataclasses.replace(SMALL, **changes))
    return folder / "capture_traces"


def ops_of(*words):
    found = rows("ops", "ops", *words)
    return {op["name"]: (op["launches"], op["self_kernel_ns"]) for op in found if op["launches"]}


def true_ops(answers):
    return {op: (count, answers.kernel_ns[op]) for op, count in answers.launches.items()}


def test_expected_values():
    check_expected_values("serving")


@pytest.mark.parametrize("engine", ["vllm", "sglang", "tensorrt"])
def test_steps_and_phases_are_the_engines(tmp_path, engine):
    path, answers = serve(tmp_path, engine=engine, graphs="piecewise")
    steps = rows("steps", "steps", path)
    assert pick(steps, "phase tokens requests launches") == [
        (step.phase, step.tokens, step.requests, step.launches) for step in answers.steps
    ]
    assert [s["period_ns"] for s in steps] == [step.period_ns for step in answers.steps]
    phases = rows("phases", "summary", path)
    assert [row["phase"] for row in phases] == ["prefill", "decode", "mixed"]
    for row in phases:
        own = [step for step in answers.steps if step.phase == row["phase"]]
        periods = [step.period_ns for step in own]
        assert row["steps"] == len(own)
        assert row["period_ns"] == pytest.approx(statistics.median(periods), abs=1)
        per_token = sum(periods) / sum(step.tokens for step in own)
        assert row["per_token_ns"] == pytest.approx(per_token, abs=1)
        kernels = rows("kernels", "kernels", path, "--phase", row["phase"])
        assert sum(kernel["launches"] for kernel in kernels) == sum(s.launches for s in own)


def test_steps_show_how_time_grows_with_the_batch(tmp_path):
    path, answers = serve(tmp_path)
    batches = rows("batches", "steps", path, "--phase", "decode")
    assert pick(batches, "min_tokens max_tokens")[:2] == [(1, 1), (2, 2)]
    assert sum(row["steps"] for row in batches) == sum(s.phase == "decode" for s in answers.steps)
    costs = [row["per_token_ns"] for row in batches]
    assert costs == sorted(costs, reverse=True) and len(costs) == 3


@pytest.mark.parametrize("names_kernels", [False, True])
@pytest.mark.parametrize("graphs", ["full", "piecewise"])
def test_origins_come_from_the_capture_of_the_padded_size(tmp_path, graphs, names_kernels):
    path, answers = serve(tmp_path, graphs=graphs, names_kernels=names_kernels)
    assert None in ops_of(path) or graphs == "piecewise"
    origins = captures(tmp_path, graphs=graphs, names_kernels=names_kernels)
    assert ops_of(path, "--origins", origins) == true_ops(answers)
    answer = ask("flops", path, "--origins", origins)
    assert any("(100.0% of their time) have their origin" in note for note in answer["notes"])
    for op in ("aten::mm", ATTENTION):
        own = [row for row in answer["tables"]["ops"] if row["op"] == op]
        total = sum(row["calls"] * row["flops_per_call"] for row in own)
        assert total == pytest.approx(answers.flops[op], rel=1e-9)
        assert all(row["flops_upper_bound"] == (op == ATTENTION) for row in own)
    callers = rows("callers", "callers", "act_and_mul", path, "--origins", origins)
    assert sorted(pick(callers, "module launches")) == [
        (f"DecoderLayer_{layer}", len(answers.steps)) for layer in range(SMALL.layers)
    ]


def test_origins_in_the_folder_are_used_and_saved(tmp_path):
    (folder := tmp_path / "traces").mkdir()
    path, answers = serve(folder)
    origins = captures(folder)
    assert ops_of(folder) == true_ops(answers)
    run("save", path, "--origins", origins, "--output", tmp_path / "saved.gpuscope")
    assert ops_of(tmp_path / "saved.gpuscope") == true_ops(answers)
    for verb in ("flops", "layers"):
        assert ask(verb, tmp_path / "saved.gpuscope")["tables"] == ask(verb, folder)["tables"]


def test_the_cache_keeps_answers_with_and_without_origins_apart(tmp_path):
    path, _ = serve(tmp_path)
    for options in ([], ["--origins", captures(tmp_path)], []):
        cached = ask("summary", path, *options, env={"GPUSCOPE_CACHE_FROM_BYTES": 0})
        assert cached == ask("summary", path, *options, "--no-cache")


def test_each_rank_of_a_job_gets_the_origins(tmp_path):
    for rank in range(2):
        path, answers = serve(tmp_path, f"rank{rank}.json")
        path.write_text(path.read_text().replace("41000", f"4100{rank}"))
    captures(tmp_path)
    assert ops_of(tmp_path) == {op: (2 * n, 2 * ns) for op, (n, ns) in true_ops(answers).items()}


def test_an_eager_run_gives_operators_but_shapes_only_at_the_same_size(tmp_path):
    path, answers = serve(tmp_path)
    eager, _ = serve(tmp_path, "eager.json", graphs="none", requests=1)
    assert ops_of(path, "--origins", eager) == true_ops(answers)
    answer = ask("flops", path, "--origins", eager, "--phase", "decode")
    assert any("Shapes are withheld" in note for note in answer["notes"])
    covered = {(step["tokens"], step["covered_pct"] > 90) for step in answer["tables"]["steps"]}
    assert covered == {(1, True), (2, False), (3, False), (4, False)}


@pytest.mark.parametrize("kind", ["captured", "named", "eager"])
def test_the_origins_of_another_model_are_refused(tmp_path, kind):
    path, _ = serve(tmp_path)
    if kind == "eager":
        wrong, _ = serve(tmp_path, "eager.json", graphs="none", model="gpt2")
    else:
        wrong = captures(tmp_path, model="gpt2", names_kernels=kind == "named")
    assert "match none" in run("ops", path, "--origins", wrong, status=1).stderr


@pytest.mark.parametrize("verb", ["ops", "flops", "layers"])
def test_without_origins_it_says_how_to_record_them(tmp_path, verb):
    path, _ = serve(tmp_path)
    assert any("--origins" in note for note in ask(verb, path)["notes"])
    eager, _ = serve(tmp_path, graphs="none")
    assert not any("--origins" in note for note in ask(verb, eager)["notes"])


@pytest.mark.parametrize("engine", ["vllm", "none"])
@pytest.mark.parametrize("graphs", ["full", "piecewise", "none"])
def test_layers_are_found_with_or_without_annotations(tmp_path, engine, graphs):
    path, answers = serve(tmp_path, engine=engine, graphs=graphs, layers=8)
    answer = ask("layers", path)
    blocks = answer["tables"]["blocks"]
    assert set(pick(blocks, "repeats kernels")) == {(8, answers.kernels_per_layer)}
    assert sum(block["passes"] for block in blocks) == len(answers.steps)
    assert answer["tables"]["kernels"][0]["name"] == "fused_add_rms_norm"
    assert sum(row["share_pct"] for row in answer["tables"]["kernels"]) == pytest.approx(100)
    assert not any("stands out" in note for note in answer["notes"])


def test_a_slow_layer_is_named_with_its_kernel(tmp_path):
    path, _ = serve(tmp_path, layers=8, slow_layer=5)
    answer = ask("layers", path, "--origins", captures(tmp_path, layers=8))
    slow = [row for row in answer["tables"]["repeats"] if row["outlier"]]
    assert pick(slow, "repeat module") == [(5, "DecoderLayer_5")]
    assert any("DecoderLayer_5" in note and "splitK" in note for note in answer["notes"])
    up = max(answer["tables"]["kernels"], key=lambda row: row["median_ns"])
    assert (up["op"], up["bound"]) == ("aten::mm", "memory")
    assert up["efficiency_pct"] == pytest.approx(70, abs=3)


@pytest.mark.parametrize("all_reduce", ["exposed", "hidden"])
def test_a_collective_is_hidden_or_exposed(tmp_path, all_reduce):
    path, answers = serve(tmp_path, all_reduce=all_reduce)
    total = answers.kernel_ns["vllm::all_reduce"]
    exposed = total if all_reduce == "exposed" else 0
    blocks = rows("blocks", "layers", path)
    for column, expected in (("exposed_comm_ns", exposed), ("hidden_comm_ns", total - exposed)):
        found = sum(block[column] * block["repeats"] * block["passes"] for block in blocks)
        assert found == pytest.approx(expected, rel=0.001)
    (collective,) = rows("collectives", "ranks", path)
    assert (collective["exposed_ns"], collective["hidden_ns"]) == (exposed, total - exposed)


def test_the_families_of_libraries_kernels(tmp_path):
    """Model-labelled, from what each kernel does."""
    families = {
        "void deep_gemm::sm90_fp8_gemm_1d2d_impl<0u, 7168u>(float*)": "GEMM",
        "void deep_ep::intranode::notify_dispatch<8>(int const*)": "communication",
        "void multimem_all_reduce_kernel<c10::BFloat16, 16>(P)": "communication",
        "triton_poi_fused_all_reduce_0": "elementwise",
        "void flashinfer::norm::FusedAddRMSNormKernel<8u, float>(float*)": "normalization",
        "void vllm::concat_and_cache_mla_kernel<float>(float*)": "copy",
        "void moe::dev::finalize::finalizeKernel<P>(P)": "indexing",
        "chunk_fwd_kernel_o": "attention",
        "aiter::fmoe_bf16_blockscaleFp8_g1u1_vs_silu_1tg_ps_32x256": "GEMM",
        "void rope_neox<true, float>(float const*)": "elementwise",
    }
    scene = Scene(tmp_path / "trace.json")
    for i, name in enumerate(families):
        scene.kernel(name, i, i + 1)
    assert dict(pick(rows("kernels", "kernels", scene.write()), "name family")) == families


def test_the_report_has_families_phases_and_the_layer(tmp_path):
    path, answers = serve(tmp_path)
    page = report(tmp_path, path, "--phase", "decode")
    families = {row["name"]: row["family"] for row in page.rows("timeline", "names")}
    assert (families["nvjet_tst_64x8"], families["act_and_mul"]) == ("GEMM", "elementwise")
    assert len(page.rows("layers", "kernels")) == answers.kernels_per_layer
    assert page.section("scope")["introduction"] == ["only --phase decode"]


def test_a_graph_captured_in_the_same_trace_needs_no_option(tmp_path):
    scene = Scene(tmp_path / "trace.json")
    scene.call("cudaStreamBeginCapture", 0, 1)
    for start, op in ((10, "aten::mm"), (20, "aten::relu")):
        scene.op(op, start, start + 5)
        scene.launch(start + 1)
    scene.call("cudaStreamEndCapture", 30, 31)
    for start in (100, 200):
        replay = scene.call("cudaGraphLaunch", start, start + 1)
        scene.kernel("gemm", start + 10, start + 40, replay)
        scene.kernel("elementwise", start + 40, start + 50, replay)
    assert ops_of(scene.write()) == {"aten::mm": (2, 60_000), "aten::relu": (2, 20_000)}


def test_real_captures_of_other_programs_are_no_origins():
    path = capture("kineto/mi300-vllm-decode-graph.json.gz")
    for other in ("kineto/h100-bert.json.gz", "serving/sglang-prefill.json.gz"):
        assert "match none" in run("ops", path, "--origins", capture(other), status=1).stderr


def test_a_file_that_is_no_capture_is_no_origin(tmp_path):
    path, _ = serve(tmp_path)
    (tmp_path / "notes.json").write_text(json.dumps({"a": 1}))
    for name in ("notes.json", "absent.json"):
        assert name in run("ops", path, "--origins", tmp_path / name, status=1).stderr
