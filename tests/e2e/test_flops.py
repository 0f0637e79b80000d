"""`flops`, and the roofline that is derived from it."""

import itertools
import math
import random

import pytest
import tracegen
from harness import ask, capture, rows, run
from operator_traces import A100, GAP_US, Call, write_trace

GEMM = Call("gemm", 1000, "aten::mm", ([4096, 4096], [4096, 4096]))
GEMM_FLOPS = 2 * 4096**3
Q, K, V = [2, 8, 128, 64], [2, 8, 256, 64], [2, 8, 256, 32]
FLASH = "aten::_scaled_dot_product_flash_attention"
PAIRS = 2 * 8 * 128 * 256
IMAGES, WEIGHTS = [4, 6, 32, 32], [10, 3, 3, 3]
GROUPED = ("[2, 2]", "[1, 1]", "[1, 1]", "False", "[0, 0]", "2")


def flops_of(tmp_path, calls, *options, **trace):
    return ask("flops", write_trace(tmp_path / "t.json", [calls], **trace), *options)


def first_op(*words, **trace):
    return flops_of(*words, **trace)["tables"]["ops"][0]


@pytest.mark.parametrize(
    ("op", "inputs", "flops", "elements"),
    [
        ("aten::mm", ([3, 5], [5, 7]), 210, 15 + 35 + 21),
        ("aten::addmm", ([7], [3, 5], [5, 7], "1", "1"), 210 + 21, 7 + 15 + 35 + 21),
        ("aten::bmm", ([4, 3, 5], [4, 5, 7]), 4 * 210, 4 * (15 + 35 + 21)),
        ("aten::baddbmm", ([4, 3, 7], [4, 3, 5], [4, 5, 7]), 4 * 231, 4 * (15 + 35 + 42)),
        ("aten::mv", ([3, 5], [5]), 30, 15 + 5 + 3),
        (FLASH, (Q, K, V, "0.", "False"), 2 * PAIRS * 96, 16 * 384 * 96),
        (FLASH, (Q, K, V, "0.", "True"), 1.5 * PAIRS * 96, 16 * 384 * 96),
        (
            FLASH + "_backward",
            (Q, Q, K, K, Q, Q[:3], "", "", "128", "256", "0.", "False"),
            2.5 * 2 * PAIRS * 128,
            2 * 16 * 384 * 128,
        ),
        (
            "aten::convolution",
            (IMAGES, WEIGHTS, [10], *GROUPED),
            10240 * (2 * 27 + 1),
            24576 + 270 + 10 + 10240,
        ),
        (
            "aten::convolution_backward",
            ([4, 10, 16, 16], IMAGES, WEIGHTS, "[0]", *GROUPED, "[True, True, False]"),
            2 * 10240 * 2 * 27,
            10240 + 2 * (24576 + 270),
        ),
        ("aten::add", ([100, 1], [1, 50], "1"), None, 100 + 50 + 5000),
        ("aten::relu_", ([100, 50],), None, 10000),
        ("aten::sum", ([100, 50], "[-1]", "False"), None, 5000 + 100),
        ("aten::native_layer_norm", ([100, 50], "[50]", [50], [50]), None, 10100),
    ],
)
def test_each_formula(tmp_path, op, inputs, flops, elements):
    row = first_op(tmp_path, [Call("k", 100, op, inputs)])
    assert (row["op"], row["flops_per_call"], row["bytes_per_call"]) == (op, flops, 2 * elements)


def test_convolutions_agree_with_counting_window_positions(tmp_path):
    chance, calls, expected = random.Random(1), [], []
    for batch in range(1, 61):
        size, width = chance.randint(12, 40), chance.randint(1, 4)
        stride, padding, dilation, groups = (chance.randint(1, 3) for _ in range(4))
        starts = range(-padding, size + padding, stride)
        positions = sum(start + (width - 1) * dilation < size + padding for start in starts)
        scalars = f"[{stride}]", f"[{padding}]", f"[{dilation}]", "False", "[0]", str(groups)
        inputs = [batch, 2 * groups, size], [5 * groups, 2, width], "", *scalars
        calls.append(Call("conv", 1000 - batch, "aten::convolution", inputs))
        expected.append(batch * 5 * groups * positions * 2 * width * 2)
    assert [row["flops_per_call"] for row in flops_of(tmp_path, calls)["tables"]["ops"]] == expected


def test_work_counts_once_at_the_right_operator(tmp_path):
    convolution = ("aten::convolution", (IMAGES, WEIGHTS, [10], *GROUPED))
    linear = ("aten::linear", GEMM.inputs)
    calls = [
        Call("gemm", 1000, "aten::mm", GEMM.inputs, outer=(linear, ("aten::matmul", GEMM.inputs))),
        Call("conv", 10, "aten::cudnn_convolution", (IMAGES, WEIGHTS), outer=(convolution,)),
    ]
    ops = flops_of(tmp_path, calls)["tables"]["ops"]
    assert [(row["op"], row["calls"]) for row in ops] == [("aten::mm", 1), ("aten::convolution", 1)]


def test_rates_mfu_and_coverage(tmp_path):
    tables = flops_of(tmp_path, [GEMM, GEMM, Call("unknown", 500)])["tables"]
    (op,), (step,) = tables["ops"], tables["steps"]
    assert op["flops_per_s"] == pytest.approx(GEMM_FLOPS / 1e-3)
    assert op["peak_flops_pct"] == pytest.approx(100 * GEMM_FLOPS / 1e-3 / 312e12)
    assert (op["calls"], op["precision"], op["bound"]) == (2, "bf16", "compute")
    seconds = (2500 + 3 * GAP_US) * 1e-6
    assert step["mfu_pct"] == pytest.approx(100 * 2 * GEMM_FLOPS / 312e12 / seconds)
    assert step["covered_pct"] == pytest.approx(80)


# A peak is multiprocessors × dense FP16 operations a clock × the boost clock.
@pytest.mark.parametrize(
    ("name", "units", "per_clock", "gigahertz"),
    [
        ("Tesla V100-SXM2-16GB", 80, 1024, 1.53),
        ("Tesla T4", 40, 1024, 1.59),
        ("NVIDIA A10", 72, 1024, 1.695),
        ("NVIDIA A100-PG509-200", 108, 2048, 1.41),
        ("NVIDIA H100 80GB HBM3", 132, 4096, 1.83),
        ("NVIDIA H100 PCIe", 114, 4096, 1.62),
        ("NVIDIA H200", 132, 4096, 1.83),
        ("NVIDIA B200", 148, 8192, 1.86),
        ("AMD Instinct MI250X/MI250", 104, 1024, 1.7),
        ("AMD Instinct MI250X/MI250", 110, 1024, 1.7),
        ("NVIDIA A800-SXM4-80GB", 108, 2048, 1.41),
        ("NVIDIA A10G", 80, 512, 1.71),
        ("NVIDIA L20", 92, 512, 2.52),
        ("NVIDIA L40", 142, 512, 2.49),
        ("NVIDIA H800", 132, 4096, 1.83),
        ("NVIDIA H20", 78, 1024, 1.85),
        ("NVIDIA B300 SXM6 AC", 148, 8192, 1.86),
        ("NVIDIA GeForce RTX 3090", 82, 512, 1.695),
        ("NVIDIA GeForce RTX 4090", 128, 512, 2.52),
        ("NVIDIA GeForce RTX 4090 D", 114, 512, 2.52),
        ("NVIDIA GeForce RTX 5080", 84, 512, 2.617),
        ("NVIDIA GeForce RTX 5090", 170, 512, 2.407),
        ("NVIDIA RTX A6000", 84, 1024, 1.8),
        ("NVIDIA RTX 6000 Ada Generation", 142, 1024, 2.505),
        ("NVIDIA RTX PRO 6000 Blackwell Workstation Edition", 188, 1024, 2.617),
        ("NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", 188, 1024, 2.28),
        ("Radeon RX 7900 XTX", 48, 1024, 2.5),
        ("AMD Radeon RX 9070 XT", 32, 2048, 2.97),
        ("Intel(R) Arc(TM) B580 Graphics", 20, 2048, 2.85),
        ("Intel(R) Data Center GPU Max 1550", 64, 4096, 1.6),
        ("AMD Instinct MI308X", 80, 2048, 1.42),
        ("AMD Instinct MI300X", 304, 2048, 2.1),
        ("AMD Instinct MI325X", 304, 2048, 2.1),
        ("AMD Instinct MI355X", 256, 4096, 2.4),
        ("NVIDIA A100-SXM4-40GB MIG 3g.20gb", 42, 2048, 1.41),
    ],
)
def test_peaks_are_dense_and_have_a_source(tmp_path, name, units, per_clock, gigahertz):
    call = Call("gemm", 10_000, "aten::mm", GEMM.inputs, "c10::Half")
    tables = flops_of(tmp_path, [call], device={"name": name, "numSms": units})["tables"]
    peak = tables["ops"][0]["flops_per_s"] * 100 / tables["ops"][0]["peak_flops_pct"]
    assert peak == pytest.approx(units * per_clock * gigahertz * 1e9, rel=0.01)
    assert tables["devices"][0]["source"]


def test_a_float_product_has_the_peak_of_the_units_that_ran_it(tmp_path):
    calls = [
        Call(kernel, us, "aten::mm", GEMM.inputs, "float")
        for kernel, us in (("ampere_sgemm_128x64_nn", 10_000), ("sm80_xmma_gemm_tf32f32", 2000))
    ]
    ops = flops_of(tmp_path, calls)["tables"]["ops"]
    peaks = [round(row["flops_per_s"] / row["peak_flops_pct"] / 1e10, 1) for row in ops]
    assert peaks == [19.5, 156]


def test_another_device_takes_stated_peaks(tmp_path):
    device = {**A100, "name": "Acme 9"}
    answer = flops_of(tmp_path, [GEMM], device=device)
    assert answer["tables"]["ops"][0]["peak_flops_pct"] is None
    assert any("--peak-flops" in note for note in answer["notes"])
    for flops, bandwidth in (("200T", "1000G"), ("2e14", "1 TB/s"), ("0.2 PFLOP/s", "1e12")):
        options = "--peak-flops", flops, "--peak-bandwidth", bandwidth
        row = first_op(tmp_path, [GEMM], *options, device=device)
        assert row["peak_flops_pct"] == pytest.approx(100 * GEMM_FLOPS / 1e-3 / 2e14)
        assert row["peak_bandwidth_pct"] == pytest.approx(100 * 6 * 4096**2 / 1e-3 / 1e12)


@pytest.mark.parametrize("value", ["", "fast", "312", "-3T", "3X", "1e99"])
def test_a_bad_peak_is_a_usage_error(value):
    assert "--peak-flops" in run("flops", "absent.json", "--peak-flops", value, status=2).stderr


def test_a_rate_above_the_peak_is_flagged_and_withheld(tmp_path):
    answer = flops_of(tmp_path, [Call("gemm", 100, "aten::mm", GEMM.inputs)])
    row = answer["tables"]["ops"][0]
    assert row["above_peak"] and row["flops_per_call"] == GEMM_FLOPS
    assert row["flops_per_s"] is row["peak_flops_pct"] is row["efficiency_pct"] is None
    assert answer["tables"]["steps"][0]["mfu_pct"] is None
    assert any("model is wrong" in note for note in answer["notes"])


def test_without_shapes_it_says_how_to_record_them(tmp_path):
    answer = flops_of(tmp_path, [Call("gemm", 10, "aten::mm")])
    assert answer["tables"]["ops"] == [] and "record_shapes=True" in answer["notes"][0]


def test_senseless_arguments_give_no_senseless_figures(tmp_path):
    chance = random.Random(2)
    ops = ["mm", "addmm", "bmm", "convolution", "convolution_backward", "add", "sum", "copy_"]
    ops = [FLASH, FLASH + "_backward", *("aten::" + op for op in ops)]

    def argument():
        if chance.random() < 0.4:
            return chance.choice(
                ["", "0", "-1", "True", "[0, 0]", "[-9]", "[1, 1, 1]", "[", "9" * 30]
            )
        return chance.choices([0, 1, 2, 2, 2, -1, 2**62], k=chance.choice([0, 1, 2, 3, 4, 4, 20]))

    calls = [
        Call(
            "k", chance.choice([0, 5]), op, tuple(argument() for _ in range(chance.randint(1, 40)))
        )
        for op in itertools.islice(itertools.cycle(ops), 1500)
    ]
    found = flops_of(tmp_path, calls)["tables"]["ops"]
    assert found
    for row in found:
        for figure in (row["flops_per_call"], row["bytes_per_call"], row["efficiency_pct"]):
            assert figure is None or (math.isfinite(figure) and figure >= 0)
    run("roofline", tmp_path / "t.json")


@pytest.mark.parametrize("gpu", tracegen.GPUS)
def test_a_generated_run_has_its_known_flops_and_efficiency(tmp_path, gpu):
    known = tracegen.write(tmp_path / "t.json", tracegen.Settings(seed=5, gpu=gpu, layers=2))
    totals = dict.fromkeys(known.flops, 0)
    for row in rows("ops", "flops", tmp_path / "t.json"):
        if row["flops_per_call"]:
            totals[row["op"]] += row["calls"] * row["flops_per_call"]
        if row["kind"] == "matmul":
            assert row["peak_flops_pct"] == pytest.approx(75, abs=2)
    assert totals == known.flops


def test_real_traces_agree_with_tracelens():
    def found(name):
        ops = rows("ops", "flops", capture(f"kineto/{name}.json.gz"))
        return {(row["calls"], row["flops_per_call"]) for row in ops if row["flops_per_call"]}

    assert {(17, 73996800), (1, 4411192050), (4, 40716288)} <= found("h100-bert")
    assert found("mi300-bert") == found("h100-bert")
    assert {(48, 51581550592), (24, 10239377408)} <= found("h100-qwen")


def test_the_roofline_of_a_trace_alone_is_derived(tmp_path):
    calls = [
        GEMM,
        Call("big_add", 900, "aten::add", ([1 << 27], [1 << 27], "1")),
        Call("tiny_add", 3, "aten::add", ([64], [64], "1")),
    ]
    path = write_trace(tmp_path / "t.json", [calls])
    kernels = rows("kernels", "roofline", path)
    assert [(row["name"], row["bound"], row["derived"]) for row in kernels] == [
        ("gemm", "compute", True),
        ("big_add", "memory", True),
        ("tiny_add", "latency", True),
    ]
    assert kernels[0]["flops_per_byte"] == pytest.approx(4096 / 3)
    assert kernels[1]["memory_pct"] == pytest.approx(100 * 6 * 2**27 / 900e-6 / 1555e9)
    assert run("roofline", path).stdout.startswith("Derived")
    starved = rows("kernels", "roofline", path, "--peak-bandwidth", "110G", "--kernel", "gemm")
    assert [row["bound"] for row in starved] == ["memory"]
    run("roofline", path, "--output", tmp_path / "roofline.svg")
    assert "<svg" in (tmp_path / "roofline.svg").read_text()


def test_counters_take_precedence_over_shapes():
    report = capture("ncu/gtx1660ti-2022.ncu-rep")
    kernels = rows("kernels", "roofline", capture("kineto/h100-bert.json.gz"), report)
    assert kernels and not any(row["derived"] for row in kernels)
