"""`metrics`, `source` and the picture of `pm`, against one call of Nsight Compute's own reader."""

from harness import BINARY, INPUTS, measure, peer, real_capture, report


def main() -> None:
    ncu = peer("nsight-compute/nsight-compute*/ncu")
    for name in ("gb200-2025-pm", "h800-2023-pm", "a100-2024-cutlass"):
        capture = real_capture(f"ncu/{name}.ncu-rep")
        theirs = measure([ncu, "--import", capture, "--page", "raw", "--csv"])
        listing = measure([BINARY, "metrics", capture, "--no-cache", "--format", "csv"], runs=15)
        picture = measure([BINARY, "pm", capture, "--no-cache", "--output", INPUTS / "pm.png"])
        for what, ours, target in (("`metrics`", listing, 20), ("the `pm` picture", picture, 1)):
            report(
                f"{what} of {name}, against `ncu --import --page raw --csv`",
                theirs.seconds / ours.seconds,
                "×",
                target,
                most=False,
                detail=f"{ours}; ncu {theirs}",
            )
    for name, launch in (("julia-spills", 4), ("julia-absolute-addresses", 1)):
        capture = real_capture(f"ncu-source/{name}.ncu-rep")
        one = ["--launch-skip", str(launch), "--launch-count", "1"]
        theirs = measure([ncu, "--import", capture, "--page", "source", "--csv", *one])
        words = [
            "--launch",
            str(launch),
            "--no-cache",
            "--format",
            "csv",
            "--table",
            "instructions",
        ]
        ours = measure([BINARY, "source", capture, *words], runs=15)
        report(
            f"`source` of {name}, against `ncu --import --page source --csv`",
            theirs.seconds / ours.seconds,
            "×",
            20,
            most=False,
            detail=f"{ours}; ncu {theirs}",
        )
