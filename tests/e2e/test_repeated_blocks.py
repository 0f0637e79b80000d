"""What `layers` takes for a block, in sequences of kernels that are written out by hand."""

import random

import pytest
import tracegen
from harness import ask, capture, rows, run, spread
from scene import Scene, pick


def trace_of(folder, *streams):
    """Each letter is a kernel of 10 µs."""
    scene = Scene(folder / "trace.json")
    scene.region("ProfilerStep#1", 0, 5)
    for stream, kernels in enumerate(streams):
        for i, name in enumerate(kernels):
            scene.kernel(f"k{name}", 10 + 11 * i, 20 + 11 * i, scene.launch(1), stream=stream)
    return scene.write()


@pytest.mark.parametrize(
    ("kernels", "blocks"),
    [
        ("xy" + "abcde" * 12 + "z", [(12, 5)]),
        ("x" + "bcde" + "abcde" * 10 + "abcd" + "z", [(12, 5)]),  # both ends lack a kernel
        ("abcde" * 5 + "abcXde" + "abcde" * 6, [(12, 5)]),
        ("abcde" * 5 + "abXde" + "abcde" * 6, [(12, 5)]),
        ("x" + ("abcde" + "abFGe") * 6 + "z", [(6, 10)]),  # two kinds alternate
        ("x" + "abababcd" * 9 + "z", [(9, 8)]),  # a layer has repeats of its own
        ("abcd" * 8 + "xyz" + "efghij" * 8 + "o" * 30, [(8, 6), (8, 4)]),  # forward and backward
        (("xy" + "abcde" * 8 + "z") * 4, [(8, 5)]),  # microbatches
        ("abcdefghijklmnop", []),
        ("a" * 50, []),
        ("abcdef" * 2, []),
    ],
)
def test_what_repeats(tmp_path, kernels, blocks):
    assert pick(rows("blocks", "layers", trace_of(tmp_path, kernels)), "repeats kernels") == blocks


def test_times_and_gaps_are_those_of_one_repeat(tmp_path):
    tables = ask("layers", trace_of(tmp_path, "abc" * 3 + "abXc" + "abc" * 6))["tables"]
    assert pick(tables["blocks"], "repeat_ns share_pct") == [(33, 100)]
    assert pick(tables["kernels"], "position name launches median_ns gap_ns") == [
        (1, "ka", 10, 10, 1),
        (2, "kb", 10, 10, 1),
        (None, "kX", 1, 10, None),
        (3, "kc", 10, 10, 1),
    ]
    assert [row["repeat"] for row in tables["repeats"] if row["outlier"]] == [3]


def test_each_busy_stream_has_its_own_block(tmp_path):
    path = trace_of(tmp_path, "abcd" * 6, "efg" * 7)
    assert pick(rows("blocks", "layers", path), "repeats kernels") == [(6, 4), (7, 3)]
    assert pick(rows("kernels", "layers", path, "--block", 2), "name") == [
        ("ke",),
        ("kf",),
        ("kg",),
    ]
    assert "There is no block 3." in ask("layers", path, "--block", 3)["notes"]
    run("layers", path, "--block", 0, status=2)


def test_a_graph_that_hops_between_streams_is_one_sequence(tmp_path):
    scene, chance = Scene(tmp_path / "trace.json"), random.Random(1)
    replay = scene.call("cudaGraphLaunch", 0, 1)
    for i, name in enumerate("abcde" * 9):
        scene.kernel(name, 10 + 11 * i, 20 + 11 * i, replay, stream=chance.randrange(4))
    assert pick(rows("blocks", "layers", scene.write()), "repeats kernels") == [(9, 5)]


@pytest.mark.parametrize("seed", spread(range(400), 12))
def test_a_few_changes_leave_the_count_of_repeats(tmp_path, seed):
    chance = random.Random(seed)
    layer = [chance.randrange(12) for _ in range(chance.randint(10, 40))]
    layers = [list(layer) for _ in range(chance.randint(8, 40))]
    for changed in chance.sample(layers, 3):
        at = chance.randrange(len(layer))
        changed[at : at + chance.randint(0, 1)] = [99] * chance.randint(0, 1)
    kernels = [50, 51, *(kernel for each in layers for kernel in each), 52]
    blocks = rows("blocks", "layers", trace_of(tmp_path, kernels))
    assert pick(blocks, "repeats kernels") == [(len(layers), len(layer))]


def test_training_has_a_forward_and_a_backward_block(tmp_path):
    tracegen.write(tmp_path / "t.json", tracegen.Settings(steps=3, layers=6, stacks=False))
    assert pick(rows("blocks", "layers", tmp_path / "t.json")[:2], "repeats passes") == [(6, 3)] * 2


@pytest.mark.parametrize(
    ("name", "depth"),
    [("kineto/h100-bert", 4), ("kineto/h100-qwen", 24), ("advice/h100-timesformer", 12)],
)
def test_real_models_have_their_depth(name, depth):
    """Each layer of the first two runs one attention kernel; TimeSformer's depth is published."""
    assert rows("blocks", "layers", capture(f"{name}.json.gz"))[0]["repeats"] == depth
