"""`diff` for a kernel's author: renamed kernels, single launches, and what changed inside."""

import pytest
from harness import ask, tool, warning_counts
from ncu_reports import Launch, write_report
from operator_traces import Call, write_trace

GATE = 3


@pytest.fixture
def reports(tmp_path):
    """Compares two lists of (name, nanoseconds) launches."""

    def compare(before, after, *options, status=0):
        sides = [
            write_report(tmp_path, *(Launch(*launch) for launch in side), name=f"{i}.ncu-rep")
            for i, side in enumerate((before, after))
        ]
        return ask("diff", *sides, *options, status=status)

    return compare


def pairs(answer):
    """The names on both sides, of the rows that are not one kernel on both."""
    return {
        (row["name"] if row["before_launches"] else None, row["after_name"])
        for row in answer["tables"]["kernels"]
        if row["name"] != row["after_name"] or not row["before_launches"]
    }


def test_a_faster_successor_is_faster_however_often_it_was_launched(reports):
    before, after = [("fill", 500), ("naive", 1000)], [("fill", 500), *[("tiled", 400)] * 5]
    answer = reports(before, after, "--fail-above", "0")
    assert pairs(answer) == {("naive", "tiled")}
    assert answer["tables"]["kernels"][0]["change_pct"] == -60
    assert [(row["before_ns"], row["after_ns"]) for row in answer["tables"]["totals"]] == [
        (1500, 900)
    ]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("gemm_v1 scan_v1", "scan_v2 gemm_v2", {("gemm_v1", "gemm_v2"), ("scan_v1", "scan_v2")}),
        ("f<1> f<10,a>", "f<1> f<10,b>", {("f<10,a>", "f<10,b>")}),
        ("gemm_v1", "gemm_v2 reduce", {("gemm_v1", "gemm_v2"), (None, "reduce")}),
        ("k_a", "k_b k_c", {("k_a", None), (None, "k_b"), (None, "k_c")}),
    ],
)
def test_which_kernels_of_two_reports_pair(reports, before, after, expected):
    sides = ([(name, 1000) for name in side.split()] for side in (before, after))
    assert pairs(reports(*sides)) == expected


@pytest.mark.parametrize(
    ("before", "after", "options", "paired"),
    [
        ("x gemm_128x64", "x gemm_128x32", (), True),
        ("x gemm_128x64", "x gemm_128x32 gemm_128x32", (), False),
        ("x each<int>", "x each<long>", (), True),
        ("each<mul> each<add>", "each<mul> each<abs>", (), False),
        ("x old", "x fresh", (), False),
        ("x old", "x fresh", ("--kernel", "old", "--kernel", "fresh"), True),
        ("old", "fresh fresh", (), True),
    ],
)
def test_a_whole_program_needs_more_evidence(tmp_path, before, after, options, paired):
    sides = [
        write_trace(tmp_path / f"{i}.json", [[Call(name, 100) for name in side.split()]] * 4)
        for i, side in enumerate((before, after))
    ]
    assert len(pairs(ask("diff", *sides, *options))) == (1 if paired else 2)


@pytest.mark.parametrize(("after", "status"), [(1051, GATE), (1049, 0), (500, 0)])
def test_with_one_launch_the_threshold_alone_decides(reports, after, status):
    answer = reports([("k", 1000)], [("k", after)], "--fail-above", "5%", status=status)
    assert any("threshold alone" in note for note in answer["notes"])
    assert warning_counts(answer) == {}
    reports([("k", 1000)], [("k", after)], "--fail-above", "5%", "--min-change", "1us")


def test_nvidias_double_precision_sample_fails_the_gate():
    folder = tool("nsight-compute/*/extras/samples/instructionMix")
    sides = [folder / f"sobel{kind}.ncu-rep" for kind in ("Float", "Double")]
    (row,) = ask("diff", *sides, "--fail-above", "5%", status=GATE)["tables"]["kernels"]
    assert row["after_ns"] > 19 * row["before_ns"]
    ask("diff", *reversed(sides), "--fail-above", "5%")
