"""The formulas of masked and packed attention, of experts, and of engines' own operators."""

import random

import pytest
from harness import rows
from scene import Scene

BF16, FP8, BYTE = "c10::BFloat16", "c10::Float8_e4m3fn", "unsigned char"
FLASH = "flash_attn::_flash_attn_forward"
VARLEN = "flash_attn::_flash_attn_varlen_forward"
# Two requests prefill 100 and 300 of 100 and 500 tokens, and two decode at 1000 and 2000.
STEP = "execute_402_context_2(sq400sk600sqsq100000sqsk160000)_generation_2(sq2sk3000sqsq2sqsk3000)"
STEP_PAIRS = 160_000 - 100_000 / 2 + 3000


@pytest.fixture
def priced(tmp_path):
    """An input is a bf16 shape, a (type, shape), or a scalar as text. None without a formula."""

    def price(op, *inputs, step=None):
        typed = [
            ("Scalar", []) if isinstance(x, str) else (BF16, x) if isinstance(x, list) else x
            for x in inputs
        ]
        arguments = {
            "Input type": [kind for kind, _ in typed],
            "Input Dims": [shape for _, shape in typed],
            "Concrete Inputs": [x if isinstance(x, str) else "" for x in inputs],
        }
        scene = Scene(tmp_path / "trace.json")
        scene.region(step or "anything", 0, 20)
        scene.add("cpu_op", op, 1, 10, **arguments)
        scene.kernel("k", 30, 1000, scene.launch(2))
        return next(iter(rows("ops", "flops", scene.write())), None)

    return price


@pytest.mark.parametrize("seed", range(16))
def test_masks_agree_with_counting_the_visible_pairs(priced, seed):
    chance = random.Random(seed)
    queries, keys = chance.randint(200, 600), chance.randint(200, 600)
    causal, left, right = seed % 2, chance.choice((-1, 150)), chance.choice((-1, 40))
    is_top_left = seed >= 12
    if is_top_left:
        left = right = -1
        q, k = [1, 1, queries, 8], [1, 1, keys, 8]
        op = "aten::_scaled_dot_product_efficient_attention"
        row = priced(op, q, k, k, "", "False", "0.", str(bool(causal)))
    else:
        q, k = [1, queries, 1, 8], [1, keys, 1, 8]
        row = priced(FLASH, q, k, k, "0.", "0.1", str(bool(causal)), str(left), str(right))
    right = 0 if causal else right
    own_keys = range(queries) if is_top_left else range(keys - queries, keys)
    pairs = sum(
        len(
            range(
                0 if left < 0 else max(i - left, 0), keys if right < 0 else min(i + right + 1, keys)
            )
        )
        for i in own_keys
    )
    assert row["flops_per_call"] == pytest.approx(32 * pairs, rel=0.01)
    assert not row["flops_upper_bound"]


@pytest.mark.parametrize(("lengths", "is_bound"), [([256] * 4, False), ([256, 10, 200, 100], True)])
def test_packed_sequences_are_not_one_long_one(priced, lengths, is_bound):
    q, offsets = [sum(lengths), 4, 64], ("int", [len(lengths) + 1])
    row = priced(VARLEN, q, q, q, offsets, offsets, "256", "256", "0.", "0.1", "True", "-1", "-1")
    true = 2 * 4 * 128 * sum(length**2 / 2 for length in lengths)
    assert row["flops_upper_bound"] == is_bound
    assert true <= row["flops_per_call"] <= true * (1.3 if is_bound else 1)


def test_paged_attention_takes_its_pairs_from_the_step(priced):
    cache, offsets = [9000, 16, 2, 64], ("int", [5])
    paged = ([402, 8, 64], cache, cache, offsets, offsets, "300", "2000", "0.1", "True", "-1", "-1")
    row = priced("_vllm_fa3_C::fwd", *paged, step=STEP)
    assert (row["flops_per_call"], row["flops_upper_bound"]) == (2 * 8 * 128 * STEP_PAIRS, False)
    assert row["bytes_per_call"] == 2 * 2 * 64 * (402 * 8 + 3600 * 2)
    row = priced("_vllm_fa3_C::fwd", *paged, step="execute_context_2(400)_generation_2(2)")
    assert row["flops_upper_bound"] and row["flops_per_call"] == 2 * 8 * 128 * 402 * 2000


def test_a_wrapper_that_tells_no_lengths_needs_the_step(priced):
    q, k = [402, 8, 64], [402, 2, 64]
    assert priced("vllm::unified_attention_with_output", q, k, k, q) is None
    assert priced("vllm::unified_attention_with_output", q, k, k, q, step=STEP)["flops_upper_bound"]
    assert priced("vllm::unified_attention", *[[5000, 8, 64]] * 3, step=STEP) is None
    out, cache = [2, 8, 64], [9000, 1, 2, 64]
    op = "sglang_profiler::attention_paged_attention_ragged_77"
    row = priced(op, out, (BYTE, [99]), out, cache, cache, step=STEP)
    assert row["flops_per_call"] == 2 * 8 * 128 * 3000
    assert row["bytes_per_call"] == 2 * 2 * 64 * (2 * 8 + 3000 * 2)


A, B, MNK = [640, 512], [512, 96], 2 * 640 * 512 * 96
ROUTED = (("float", [640, 2]), ("int", [640, 2]))


@pytest.mark.parametrize(
    ("op", "inputs", "flops", "precision"),
    [
        ("aten::_grouped_mm", (A, [8, 512, 96], ("int", [8])), MNK, "bf16"),
        ("aten::_grouped_mm", (A, B, ("int", [8])), MNK, "bf16"),
        ("aten::_grouped_mm", ([8, *A], [8, *B]), 8 * MNK, "bf16"),
        ("aten::mm", (("c10::complex<float>", A), ("c10::complex<float>", B)), 4 * MNK, "fp32"),
        ("aten::_scaled_mm", ((FP8, A), (FP8, B)), MNK, "fp8"),
        ("_C::cutlass_scaled_mm", ([640, 96], (FP8, A), (FP8, B)), MNK, "fp8"),
        (
            "_C::cutlass_scaled_fp4_mm",
            ([640, 96], (BYTE, [640, 256]), (BYTE, [96, 256])),
            MNK,
            "fp4",
        ),
        ("sglang::deep_gemm_fp8_fp8_bf16_nt", ((FP8, A), [640, 4], (FP8, [96, 512])), MNK, "fp8"),
        ("_C::gptq_marlin_gemm", (A, "", ("int", [32, 192]), "7", "640", "96", "512"), MNK, "bf16"),
        (
            "vllm::inplace_fused_experts",
            (A, (FP8, [8, 192, 512]), (FP8, [8, 512, 96]), *ROUTED),
            2 * 3 * MNK,
            "fp8",
        ),
        (
            "aiter::fused_moe_",
            (A, (BYTE, [8, 192, 256]), (BYTE, [8, 512, 48]), *ROUTED),
            2 * 3 * MNK,
            "bf16",
        ),
    ],
)
def test_products(priced, op, inputs, flops, precision):
    row = priced(op, *inputs)
    assert (row["flops_per_call"], row["precision"]) == (flops, precision)
    assert row["flops_upper_bound"] == ("fused" in op)


X, KV, CACHE, POSITIONS = [10, 64], [10, 2, 8], [900, 16, 2, 8], ("long int", [10])


@pytest.mark.parametrize(
    ("op", "inputs", "moved"),
    [
        ("_C::rms_norm", (X, X, [64]), 2 * 1280 + 128),
        ("aiter::rms_norm", (X, [64]), 2 * 1280 + 128),
        ("sgl_kernel::fused_add_rmsnorm", (X, X, [64]), 4 * 1280 + 128),
        ("_C::rms_norm_static_fp8_quant", ((FP8, X), X, [64]), 640 + 1280 + 128),
        ("_C::silu_and_mul", (X, [10, 128]), 3 * 1280),
        ("_C::rotary_embedding", (POSITIONS, X, [10, 16], "8", [9000, 8]), 2 * (1280 + 320)),
        ("_C_cache_ops::reshape_and_cache", (KV, KV, (FP8, CACHE), (FP8, CACHE)), 640 + 320),
    ],
)
def test_engines_operators_count_by_their_bytes(priced, op, inputs, moved):
    row = priced(op, *inputs)
    assert (row["flops_per_call"], row["bytes_per_call"]) == (None, moved)


@pytest.mark.parametrize(
    "op", ["vllm::moe_forward", "aiter::fused_allreduce_rmsnorm", "mine::rms_norm"]
)
def test_what_the_trace_cannot_tell_has_no_figure(priced, op):
    assert priced(op, X, X) is None
