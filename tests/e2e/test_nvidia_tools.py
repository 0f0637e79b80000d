"""`source` and `resources`, against NVIDIA's ncu_report, nvdisasm and ptxas."""

import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from cubins import per_instruction
from harness import ask, capture, rows, run, tool
from ncu_reports import Launch, write_report
from test_ncu_peers import find_report, nvidia_module

pytestmark = pytest.mark.filterwarnings("ignore:builtin type [Ss]wig")

START = ".version 8.0\n.target sm_80\n.address_size 64\n"
FILES = '.file 1 "/src/k.cu"\n.file 2 "/src/inner.h"\n'
FILES += ".section .debug_str {\n$outer:\n.b8 102,0\n$inner:\n.b8 103,0\n}\n"


def ptx_kernel(name: str, line: int, values: int, shared: int, limit: str = "") -> str:
    """Holds `values` loads at once, in code that is inlined two deep."""
    loads = "".join(
        f".loc 1 {line + 1 + i % 3} 1\n"
        f".loc 2 5 1, function_name $outer, inlined_at 1 {line + 1 + i % 3} 1\n"
        f".loc 2 {20 + i % 5} 1, function_name $inner, inlined_at 2 5 1\n"
        f"ld.volatile.global.f32 %f{i}, [%p+{4 * i}];\n"
        for i in range(values)
    )
    stores = "".join(
        f".loc 1 {line + 5 + i % 2} 1\nst.volatile.global.f32 [%p+{4 * (values - i)}], %f{i};\n"
        for i in range(values)
    )
    tile = f".shared .align 4 .b8 tile[{shared}];\n" if shared else ""
    use = "st.volatile.shared.f32 [tile], %f0;\n" if shared else ""
    return (
        f".visible .entry {name}(.param .u64 p) {limit}\n{{\n.reg .f32 %f<{values}>;\n"
        f".reg .b64 %p;\n{tile}.loc 1 {line} 1\nld.param.u64 %p, [p];\n"
        f"{loads}{stores}{use}ret;\n}}\n"
    )


def nvidia(program: str, *words: object) -> str:
    package = "cuda-nvdisasm" if program == "nvdisasm" else "cuda-nvcc-tools"
    command = [tool(f"{package}/bin/{program}"), *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout + done.stderr


def compile_ptx(folder: Path, chip: str) -> tuple[Path, str]:
    kernels = ptx_kernel("small", 10, 8, 4096) + ptx_kernel("tight", 40, 60, 0, ".maxnreg 24")
    (folder / "k.ptx").write_text(START + kernels + FILES)
    path = folder / f"{chip}.cubin"
    return path, nvidia("ptxas", "-v", "-lineinfo", f"-arch={chip}", folder / "k.ptx", "-o", path)


@pytest.mark.parametrize("chip", ["sm_80", "sm_90", "sm_120"])
def test_resources_equal_what_ptxas_prints(tmp_path: Path, chip: str) -> None:
    path, said = compile_ptx(tmp_path, chip)
    theirs = {}
    for part in said.split("Compiling entry function '")[1:]:
        found = [re.search(rf"(\d+) {what}", part) for what in ("reg", "bytes smem", "bytes stack")]
        theirs[part.split("'")[0]] = [int(each[1]) if each else 0 for each in found]
    assert theirs["tight"][2] > 0 and theirs["small"][1] == 4096
    files = [path]
    for mode in ("none", "speed", "size"):
        files.append(tmp_path / f"{mode}.fatbin")
        image = f"--image3=kind=elf,sm={chip[3:]},file={path}"
        packing = (
            ["--compress=false"]
            if mode == "none"
            else ["--compress-all", f"--compress-mode={mode}"]
        )
        nvidia("fatbinary", "-64", f"--create={files[-1]}", image, *packing)
    for file in files:
        table = rows("kernels", "resources", file)
        assert {
            r["name"]: [r["registers"], r["shared_bytes"], r["local_bytes"]] for r in table
        } == theirs


def their_places(listing: str) -> dict[str, dict[int, list[tuple[str, int]]]]:
    """By kernel and offset, wherever nvdisasm prints a place: its chain, the innermost first."""
    places: dict[str, dict[int, list[tuple[str, int]]]] = {}
    chain, kernel = [], ""
    for line in listing.splitlines():
        if match := re.match(r"\.text\.(\S+):", line):
            kernel = match[1]
        elif match := re.search(r'//## File "(.*?)", line (\d+)', line):
            chain.append((match[1], int(match[2])))
        elif chain and (match := re.match(r"\s+/\*([0-9a-f]{4,})\*/", line)):
            places.setdefault(kernel, {})[int(match[1], 16)], chain = chain, []
    return places


def compare_places(places: dict[int, list[tuple[str, int]]], *words: object) -> None:
    ours = {row["offset"]: row for row in rows("instructions", "source", *words)}
    assert any(len(chain) > 1 for chain in places.values())
    for offset, chain in places.items():
        row = ours[offset]
        assert (row["inner_file"], row["inner_line"]) == chain[0]
        assert (row["file"], row["line"]) == chain[-1]


@pytest.mark.parametrize("chip", ["sm_80", "sm_120"])
def test_lines_equal_nvdisasms(tmp_path: Path, chip: str) -> None:
    path, _ = compile_ptx(tmp_path, chip)
    places = their_places(nvidia("nvdisasm", "-gi", path))
    assert places.keys() == {"small", "tight"}
    for kernel, own in places.items():
        metrics = per_instruction(inst_executed=dict.fromkeys(own, 1))
        launch = Launch(kernel, 1000, metrics, symbol=kernel, cubin=path.read_bytes())
        compare_places(own, write_report(tmp_path, launch))


@pytest.mark.parametrize("name", ["sobelDouble", "sobelFloat"])
def test_lines_of_ncus_samples_equal_nvdisasms(tmp_path: Path, name: str) -> None:
    report = find_report(name)
    data = report.read_bytes()
    (tmp_path / "k.cubin").write_bytes(data[data.index(b"\x7fELF") :])
    places = their_places(nvidia("nvdisasm", "-gi", tmp_path / "k.cubin"))
    (own,) = (own for kernel, own in places.items() if f"SobelI{name[5].lower()}" in kernel)
    compare_places(own, report)


@pytest.mark.parametrize("name", ["sobelDouble", "transposeCoalesced", "julia-spills"])
def test_instructions_equal_ncu_reports(monkeypatch: pytest.MonkeyPatch, name: str) -> None:
    path = capture(f"ncu-source/{name}.ncu-rep") if "julia" in name else find_report(name)
    context = nvidia_module(monkeypatch, "ncu_report").load_report(str(path))
    actions = [action for stream in context for action in stream]
    action = actions[-1]
    base = action["launch__function_pcs"].value(0)

    def by_offset(pattern: str) -> Counter[int]:
        sums: Counter[int] = Counter()
        for metric in (
            action[each] for each in action.metric_names() if re.fullmatch(pattern, each)
        ):
            for i in range(metric.num_instances()):
                sums[metric.correlation_ids().value(i) - base] += metric.value(i)
        return +sums

    table = rows("instructions", "source", path, "--launch", len(actions) - 1)
    for column, pattern in {
        "samples": "smsp__pcsamp_sample_count",
        "executed": "inst_executed",
        "wasted_sectors": "derived__memory_l2_theoretical_sectors_global_excessive",
        "bank_conflicts": "derived__memory_l1_wavefronts_shared_excessive",
        "local_sectors": "memory_l2_theoretical_sectors_local",
    }.items():
        assert {row["offset"]: row[column] for row in table if row[column]} == by_offset(pattern)


def test_sass_comes_from_an_installed_nvdisasm(tmp_path: Path) -> None:
    report, folder = find_report("sobelDouble"), tool("cuda-nvdisasm/bin")
    table = ask("source", report, "--sass", env={"PATH": folder})["tables"]["instructions"]
    assert "F64" in table[0]["sass"] and all(row["sass"] for row in table)
    done = run("source", report, "--sass", env={"PATH": tmp_path}, status=None)
    assert done.returncode == 0 or "needs nvdisasm" in done.stderr
