"""The cache of parsed captures never changes an answer."""

import gzip
import json
import os
import random
import resource
import shutil
import subprocess
from pathlib import Path

import pytest
import tracegen
from harness import BINARY, ask, capture, rows, run

SMALL = tracegen.Settings(steps=2, layers=1)


@pytest.fixture(autouse=True)
def cache_small_files_too(monkeypatch):
    monkeypatch.setenv("GPUSCOPE_CACHE_FROM_BYTES", "0")


@pytest.fixture
def trace(tmp_path):
    tracegen.write(tmp_path / "trace.json", SMALL)
    return tmp_path / "trace.json"


def folder():
    return Path(os.environ["XDG_CACHE_HOME"], "gpuscope", "profiles")


def entries():
    return sorted(folder().glob("*"))


def is_hit(*words, program=BINARY):
    """A rebuilt entry is a new file; the link keeps the old one's inode from being used again."""
    (entry,) = entries()
    old = folder().parent / "old"
    old.unlink(missing_ok=True)
    os.link(entry, old)
    subprocess.run([program, *words], check=True, capture_output=True)
    return entries() == [entry] and entry.samefile(old)


def test_small_files_pipes_and_no_cache_leave_nothing(trace):
    run("kernels", trace, env={"GPUSCOPE_CACHE_FROM_BYTES": ""})
    run("kernels", "-", stdin=trace.read_bytes())
    run("kernels", trace, "--no-cache")
    run("kernels", trace, env={"GPUSCOPE_CACHE_LIMIT_BYTES": 0})
    assert entries() == []


def test_a_large_file_is_kept_by_default_and_in_private(trace):
    trace.write_bytes(trace.read_bytes() + b"\n" * (16 << 20))
    run("kernels", trace, env={"GPUSCOPE_CACHE_FROM_BYTES": ""})
    assert [path.stat().st_mode & 0o777 for path in (folder(), *entries())] == [0o700, 0o600]


def test_a_file_is_parsed_at_most_twice(trace):
    run("kernels", trace)
    assert is_hit("kernels", trace)
    assert not is_hit("ops", trace)
    for verb in ("summary", "kernels", "ops"):
        assert is_hit(verb, trace)
        assert ask(verb, trace) == ask(verb, trace, "--no-cache")


def test_the_name_that_was_typed_gives_the_rank_and_the_messages(trace):
    run("summary", trace)
    link = trace.with_name("rank-5.json")
    link.symlink_to(trace)
    assert is_hit("summary", link)
    assert ask("summary", link) == ask("summary", link, "--no-cache")


def test_a_change_is_noticed_even_with_the_same_size_and_date(trace):
    before, status = rows("kernels", "kernels", trace), trace.stat()
    head, _, tail = trace.read_bytes().rpartition(b"elementwise_kernel")
    assert len(head) > 1 << 16
    trace.write_bytes(head + b"elementwise_kernal" + tail)
    os.utime(trace, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert (
        before
        != rows("kernels", "kernels", trace)
        == rows("kernels", "kernels", trace, "--no-cache")
    )
    assert len(entries()) == 1


def test_a_change_to_another_file_of_a_set_is_noticed(tmp_path):
    copy = shutil.copytree(
        capture("rocm/v3-llama-decode"), tmp_path / "run", copy_function=shutil.copyfile
    )
    copy.chmod(0o700)
    kernels, query = copy / "decode_kernel_trace.csv", "SELECT count(*) n FROM calls"
    assert rows("result", "sql", query, kernels)[0]["n"] > 9
    calls = copy / "decode_hip_api_trace.csv"
    calls.write_text("".join(calls.read_text().splitlines(keepends=True)[:10]))
    assert rows("result", "sql", query, kernels) == [{"n": 9}]


def test_another_program_does_not_trust_the_entry(trace, tmp_path):
    run("kernels", trace)
    assert not is_hit("kernels", trace, program=shutil.copy(BINARY, tmp_path / "other"))


def test_losses_are_reported_from_the_cache_too(trace):
    trace.write_bytes(gzip.compress(trace.read_bytes())[:-2000])
    first = run("summary", trace, "--strict", status=3)
    assert "[truncated]" in first.stderr
    assert run("summary", trace, "--strict", status=3).stderr == first.stderr


def test_a_damaged_entry_is_rebuilt(trace, tmp_path):
    everything = ["save", trace, "--output", tmp_path / "all.gpuscope"]
    run(*everything)
    expected, (entry,) = ask("summary", trace, "--no-cache"), entries()
    whole, chance = entry.read_bytes(), random.Random(7)
    cuts = [whole[:length] for length in (0, 7, 4096, len(whole) - 1)] + [whole + b"\0"]
    cuts += [whole[: chance.randrange(len(whole))] for _ in range(20)]
    for content in [*cuts, bytes(len(whole))]:
        entry.write_bytes(content)
        assert not is_hit(*everything)
        assert entry.read_bytes() == whole
    for _ in range(100):
        flipped = bytearray(whole)
        flipped[chance.randrange(len(whole))] ^= 1 << chance.randrange(8)
        entry.write_bytes(flipped)
        assert ask("summary", trace) == expected


def test_the_least_recently_used_entries_make_room(trace):
    copies = [shutil.copy(trace, trace.with_name(f"{letter}.json")) for letter in "abc"]
    run("kernels", copies[0])
    (first,) = entries()
    limit = {"GPUSCOPE_CACHE_LIMIT_BYTES": first.stat().st_size * 5 // 2}
    run("kernels", copies[1], env=limit)
    (second,) = set(entries()) - {first}
    os.utime(first, (1000, 1000))
    os.utime(second, (2000, 2000))
    abandoned = folder() / "0123.columns.AbCdEf"
    abandoned.write_bytes(bytes(first.stat().st_size))
    os.utime(abandoned, (500, 500))
    run("kernels", copies[0], env=limit)
    run("kernels", copies[2], env=limit)
    assert len(entries()) == 2 and first in entries() and second not in entries()


def test_an_entry_larger_than_the_limit_is_not_kept(trace):
    run("kernels", trace, env={"GPUSCOPE_CACHE_LIMIT_BYTES": 1000})
    assert entries() == []


def test_a_cache_that_cannot_be_written_costs_nothing(trace):
    expected = ask("kernels", trace, "--no-cache")
    assert ask("kernels", trace, env={"XDG_CACHE_HOME": trace}) == expected
    done = subprocess.run(
        [BINARY, "kernels", trace, "--format", "json"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
        capture_output=True,
        check=True,
    )
    assert (json.loads(done.stdout), done.stderr, entries()) == (expected, b"", [])


def test_runs_at_the_same_time_agree(trace):
    verbs = ["kernels", "ops", "summary"] * 6
    running = [
        subprocess.Popen([BINARY, verb, trace, "--format", "json"], stdout=subprocess.PIPE)
        for verb in verbs
    ]
    expected = {verb: ask(verb, trace, "--no-cache") for verb in set(verbs)}
    for verb, process in zip(verbs, running, strict=True):
        assert json.loads(process.communicate()[0]) == expected[verb]
    assert len(entries()) == 1


def derived():
    return sorted(folder().with_name("derived").glob("*"))


def inodes():
    return [path.stat().st_ino for path in derived()]


@pytest.fixture
def faulty(tmp_path):
    settings = tracegen.Settings(steps=3, layers=1, ranks=2, fault="blocking_sync")
    tracegen.write(tmp_path / "faulty.json", settings)
    return tmp_path / "faulty.json"


def test_findings_are_worked_out_once_for_summary_and_advise(faulty):
    assert ask("summary", faulty) == ask("summary", faulty, "--no-cache")
    kept = inodes()
    for verb in ("advise", "summary"):
        assert ask(verb, faulty) == ask(verb, faulty, "--no-cache")
    assert len(kept) == 3 and inodes() == kept


@pytest.mark.parametrize(
    "options",
    [
        ("--step", 2),
        ("--comm", "gemm"),
        ("--ignore", "gemm"),
        ("--rank", 5),
        ("--device", 3),
        ("--stream", 7),
        ("--from", "1ms"),
    ],
)
def test_what_was_derived_from_all_of_a_capture_serves_no_part_of_it(faulty, options):
    whole = ask("summary", faulty)
    assert ask("summary", faulty, *options) == ask("summary", faulty, *options, "--no-cache")
    assert ask("summary", faulty) == whole


CAUSAL = ("gaps",), ("critical-path",), ("whatif", "--no-sync"), ("gaps", "--step", 2)


@pytest.mark.parametrize("first", [("summary",), ("gaps", "--ignore", "gemm"), CAUSAL[-1]])
def test_the_dependency_graph_is_built_once_for_all_verbs(faulty, first):
    ask(*first, faulty)
    (graph,) = (path for path in derived() if "graph" in path.name)
    with graph.open("rb") as held:  # so that no new file can take its inode
        for words in (*CAUSAL, ("whatif", "--ignore", "gemm"), ("critical-path", "--rank", 0)):
            assert ask(*words, faulty) == ask(*words, faulty, "--no-cache")
        assert os.fstat(held.fileno()).st_nlink == 1


def test_a_damaged_dependency_graph_is_built_again(faulty):
    expected, generator = ask("gaps", faulty), random.Random(2)
    for round in range(8):
        (graph,) = derived()
        data = bytearray(graph.read_bytes())
        data[generator.randrange(len(data))] ^= 1 << generator.randrange(8)
        graph.write_bytes(data[: len(data) if round % 2 else generator.randrange(len(data))])
        assert ask("gaps", faulty) == expected


def test_what_was_derived_is_not_trusted_after_damage_or_a_change(faulty):
    expected, generator = ask("summary", faulty), random.Random(1)
    for round in range(12):
        findings, _, totals = derived()
        data = bytearray(findings.read_bytes())
        data[generator.randrange(len(data))] ^= 1 << generator.randrange(8)
        if round % 3 == 0:
            totals.write_bytes(findings.read_bytes())
        findings.write_bytes(data[: len(data) if round % 2 else generator.randrange(len(data))])
        assert ask("summary", faulty) == expected
    tracegen.write(faulty, SMALL)
    assert ask("summary", faulty) == ask("summary", faulty, "--no-cache") != expected


def test_a_saved_profile_goes_through_the_cache(faulty, tmp_path):
    run("save", faulty, "--output", saved := tmp_path / "run.gpuscope", "--no-cache")
    run("summary", saved)
    for verb in ("summary", "kernels", "ops", "advise", "steps"):
        assert is_hit(verb, saved)
        assert ask(verb, saved) == ask(verb, saved, "--no-cache")
