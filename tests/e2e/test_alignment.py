"""A lost record or a late start never changes who the job waits for."""

import json
import random
from dataclasses import replace

import pytest
import tracegen
from harness import ask, spread
from test_ranks import by_rank, collective, write_ranks

JOB = tracegen.Settings(steps=5, layers=2, stacks=False, shapes=False, memory=False)


def stragglers(answer):
    return [row["rank"] for row in by_rank(answer) if row["straggler"]]


@pytest.mark.parametrize(
    ("ranks", "straggler", "skew"), [(2, None, 0), (2, 1, 10**10), (4, None, 10**10), (4, 2, 0)]
)
def test_the_verdict_stays(tmp_path, ranks, straggler, skew):
    tracegen.write_job(
        tmp_path, replace(JOB, seed=ranks, ranks=ranks, straggler=straggler, clock_skew_ns=skew)
    )
    whole = ask("ranks", tmp_path)
    assert stragglers(whole) == ([] if straggler is None else [straggler])
    for path in sorted(tmp_path.iterdir()):
        text = path.read_text()
        events = json.loads(text)["traceEvents"]
        kernels = [e for e in events if e.get("cat") == "kernel" and "nccl" in e["name"]]
        damaged = [[e for e in events if e is not lost] for lost in spread(kernels, 3)]
        for last_missed in spread(kernels[: len(kernels) * 2 // 3], 2):
            start = last_missed["ts"] + last_missed["dur"]
            damaged.append([e for e in events if e["ph"] == "M" or e["ts"] >= start])
        for kept in damaged:
            path.write_text(json.dumps({**json.loads(text), "traceEvents": kept}))
            answer = ask("ranks", tmp_path)
            assert stragglers(answer) == stragglers(whole)
            for row, true in zip(by_rank(answer), by_rank(whole), strict=True):
                assert row["wait_ns"] <= true["wait_ns"]
        path.write_text(text)


@pytest.mark.parametrize("seed", spread(range(400), 30))
def test_waits_are_exact_whatever_is_missing(tmp_path, seed):
    """The ranks' clocks are apart and drift, and their ends differ by a microsecond."""
    chance = random.Random(seed)
    is_numbered, count, ranks = seed % 3 == 0, chance.randint(40, 200), chance.randint(2, 5)
    ends, now = [], 10**7
    for _ in range(count):
        ends.append(now := now + chance.randint(300, 3000))
    durations = [[chance.randint(20, 250) for _ in ends] for _ in range(ranks)]
    held, written = [], []
    for rank in range(ranks):
        lost = chance.randrange(count)
        turns = range(chance.randrange(count // 4), count - chance.randrange(count // 4))
        missing = {*chance.sample(turns, 2), *range(lost, lost + chance.randrange(6))}
        held.append([turn for turn in turns if turn not in missing])
        offset, rate = chance.randrange(10**6), 1 + chance.uniform(-5e-5, 5e-5)
        written.append([])
        for turn in held[-1]:
            arguments = collective(size=ranks) | ({"Seq": turn} if is_numbered else {})
            noise = chance.randrange(200) if is_numbered else chance.random()
            end = round(ends[turn] * rate + offset + noise, 3)
            written[-1].append((end - durations[rank][turn], durations[rank][turn], arguments))
    for rank, row in enumerate(by_rank(ask("ranks", write_ranks(tmp_path, written)))):
        wait = unmatched = 0
        for turn in held[rank]:
            seen = [durations[peer][turn] for peer in range(ranks) if turn in held[peer]]
            wait += durations[rank][turn] - min(seen)
            unmatched += durations[rank][turn] * (len(seen) == 1)
        assert (row["wait_ns"], row["unmatched_ns"]) == (wait * 1000, unmatched * 1000)


@pytest.mark.parametrize("seed", spread(range(100), 5))
def test_captures_of_other_steps_are_not_matched(tmp_path, seed):
    chance, written = random.Random(seed), []
    for count, now in (60, 10**6), (50, 10**8):
        starts = [now := now + chance.randint(300, 3000) for _ in range(count)]
        written.append([(start, chance.randint(20, 250), collective()) for start in starts])
    answer = ask("ranks", write_ranks(tmp_path, written))
    assert [row["wait_ns"] for row in by_rank(answer)] == [None, None]
    assert any("cannot be lined up" in note for note in answer["notes"])
