"""Uses an installed gpuscope, with nothing from the checkout. scripts/package.sh runs this."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import gpuscope

FILES = [
    "share/man/man1/gpuscope.1",
    "share/bash-completion/completions/gpuscope",
    "share/zsh/*/_gpuscope",
    "share/fish/vendor_completions.d/gpuscope.fish",
    "share/doc/gpuscope/LICENSE",
    "share/doc/gpuscope/THIRD_PARTY.md",
    "share/doc/gpuscope/licences/libiberty",
    "share/doc/gpuscope/docs/install.md",
    "share/gpuscope/skills/gpuscope/SKILL.md",
    "**/gpuscope/py.typed",
    "**/gpuscope/mcp/__main__.py",
]
# Enough of PyTorch for the hook to start and stop its profiler.
TORCH = """\
import shutil
from types import SimpleNamespace as Space
class profile:
    def __init__(self, **options): pass
    def start(self): pass
    def stop(self): pass
    def export_chrome_trace(self, path): shutil.copy(%r, path)
profiler, autograd, _C = Space(profile=profile), Space(profiler=Space()), Space()
version = Space(hip=None, cuda=None)
"""


def output(*words, **env):
    done = subprocess.run(words, capture_output=True, text=True, env={**os.environ, **env})
    assert done.returncode == 0, f"{words}: {done.stdout}{done.stderr}"
    return done.stdout


def launches(capture):
    return sum(row["launches"] for row in gpuscope.run("kernels", capture)["kernels"])


def try_the_files(prefix, trace):
    assert not [pattern for pattern in FILES if not any(prefix.glob(pattern))]
    assert "Where does the time go?" in output("man", "gpuscope")
    events = json.loads(output("zcat", trace))["traceEvents"]
    assert launches(trace) == sum(event.get("cat") == "kernel" for event in events) > 0


def try_the_library(prefix):
    with gpuscope.Monitor() as monitor, monitor.range("step"):
        pass
    assert [row["name"] for row in monitor.ranges()] == ["step"]
    loaded = set(re.findall(r"/\S*/libgpuscope\.so\S*", Path("/proc/self/maps").read_text()))
    assert [Path(path).is_relative_to(prefix) for path in loaded] == [True]


def try_recording(examples, trace):
    Path("torch.py").write_text(TORCH % str(trace))
    output(
        "gpuscope", "record", "--output=hook.gpuscope", "--", sys.executable, "-c", "import torch"
    )
    assert launches("hook.gpuscope") == launches(trace)
    output("cc", examples / "opencl_frames.c", "-lOpenCL", "-o", "frames")
    output("gpuscope", "record", "--output=layer.gpuscope", "--", "./frames", "fixed", "3")
    assert launches("layer.gpuscope") >= 3


def try_a_profile(trace: Path) -> None:
    """With no other package."""
    assert output("gpuscope", "skill").startswith("---\nname: gpuscope\n")
    assert gpuscope.run("verbs", "kernels")["columns"]
    with gpuscope.open(trace) as profile:
        assert profile.run("launches", limit=1).row_counts["launches"] == launches(trace)
        assert "<iframe" in profile.report()._repr_html_()


def try_the_extras(prefix: Path, trace: Path) -> None:
    import asyncio

    from mcp import Client, StdioServerParameters

    with gpuscope.open(trace) as profile:
        assert len(profile.to_pandas("launches")) == launches(trace)
    # The link shows that this build's own checks hold, since only they meet it.
    Path("root/linked").mkdir(parents=True)
    Path("root/linked/trace.json.gz").symlink_to(trace)
    Path("root/trace.json.gz").write_bytes(trace.read_bytes())

    async def ask(*captures: str) -> list:
        command, env = str(prefix / "bin/gpuscope-mcp"), dict(os.environ)
        server = StdioServerParameters(command=command, args=["--root", "root"], env=env)
        async with Client(server) as client:
            return [await client.call_tool("launches", {"captures": [one]}) for one in captures]

    inside, outside = asyncio.run(ask("trace.json.gz", "linked"))
    assert not inside.is_error and outside.is_error, (inside, outside)
    assert json.loads(inside.content[0].text)["row_counts"]["launches"] == launches(trace)


def try_an_old_glibc(prefix, folder, trace):
    """Every file loads with that glibc and the wheel's own libraries alone."""
    program, bundle = prefix / "bin/gpuscope", prefix / "libexec/gpuscope"
    loader = [folder / "ld-2.28.so", "--inhibit-cache", "--library-path", folder]
    ours = [
        program,
        next(prefix.rglob("libgpuscope.so.0")),
        next(Path("cache").rglob("*opencl.so")),
    ]
    for file in ours + list(bundle.iterdir()):
        settings = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_WARN": "1", "LD_BIND_NOW": "1"}
        listing = subprocess.run([*loader, file.resolve()], capture_output=True, env=settings)
        assert not listing.stderr and b"not found" not in listing.stdout, listing
        found = {
            Path(path).resolve().parent for path in re.findall(r"=> (\S+)", listing.stdout.decode())
        }
        assert found and found <= {folder.resolve(), bundle}, (file, found)
        paths = re.findall(r"R(?:UN)?PATH +(\S+)", output("objdump", "-p", file))
        assert all(path.startswith("$ORIGIN") for path in ":".join(paths).split(":") if path), paths
    for question in [["summary"], ["advise"], ["sql", "SELECT count(*) FROM launches"]]:
        words = [program, *question, trace, "--no-cache", "--format=json"]
        assert output(*loader, *words) == output(*words)
    for name in ["zstd", "libzlib", "isa-l", "elfutils", "libmsgpack-c"]:
        assert any((prefix / "share/doc/gpuscope/licences" / name).iterdir())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=lambda path: Path(path).resolve())
    parser.add_argument("--glibc", type=Path, help="also try it with the glibc 2.28 in this folder")
    parser.add_argument("--extras", action="store_true", help="[pandas,mcp] are installed")
    arguments = parser.parse_args()
    prefix = arguments.prefix
    examples = prefix / "share/doc/gpuscope/examples"
    trace = examples / "training.json.gz"
    assert Path(gpuscope.__file__).resolve().is_relative_to(prefix)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ.update(XDG_CACHE_HOME=f"{scratch}/cache", PATH="/usr/bin:/bin")
        assert launches(trace)  # the package finds its program without PATH
        os.environ["PATH"] = f"{prefix}/bin:/usr/bin:/bin"
        try_the_files(prefix, trace)
        try_a_profile(trace)
        if arguments.extras:
            try_the_extras(prefix, trace)
        try_the_library(prefix)
        try_recording(examples, trace)
        if arguments.glibc:
            try_an_old_glibc(prefix, arguments.glibc, trace)


if __name__ == "__main__":
    main()
