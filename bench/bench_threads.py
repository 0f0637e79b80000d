"""Two threads against one, and the share of the work that stays serial, by Amdahl's law."""

from bench_reading import ours, trace_of
from harness import enlarged, measure_in_turn, report


def main() -> None:
    trace, export = trace_of(1000), enlarged("nsys/h100-2gpu-before.sqlite", 100)
    for verb, what, capture in (
        ("ops", "1 GB", trace),
        ("summary", "1 GB", trace),
        ("summary", "401,000 launches", export),
    ):
        one, two = measure_in_turn([[*ours(verb, capture), "--threads", count] for count in "12"])
        gain, title = one.seconds / two.seconds, f"`{verb}`, {what}"
        report(
            f"{title}, two threads against one", gain, "×", 1.8, most=False, detail=f"{two}; {one}"
        )
        report(
            f"{title}, serial share",
            100 * (2 / gain - 1),
            "%",
            10,
            most=True,
            detail="2 ÷ that − 1",
        )
