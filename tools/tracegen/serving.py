"""Generates the traces of a simulated inference engine, with their known answers.

    PYTHONPATH=tools python3 -m tracegen.serving FOLDER [OPTIONS]

writes FOLDER/run.json, and the capture of each graph size into FOLDER/capture_traces.
"""

import argparse
import contextlib
import dataclasses
import json
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .settings import Settings
from .writer import Writer

PEAK_FLOPS, PEAK_BYTES = 989.4e12, 3352e9  # of an H100 SXM
HEAD_WIDTH, KV_HEADS, VOCABULARY = 128, 8, 32_000
COMPUTE_STREAM, SIDE_STREAM = 7, 20
CHOICES = {
    "engine": ("vllm", "sglang", "tensorrt", "none"),  # whose annotations mark the steps
    "graphs": ("full", "piecewise", "none"),
    "model": ("llama", "gpt2"),
    "all_reduce": ("exposed", "hidden", "none"),  # a hidden one runs beside the next kernels
}

Shape = list[int]


@dataclass(frozen=True)
class Serving:
    engine: str = "vllm"
    graphs: str = "full"
    model: str = "llama"
    all_reduce: str = "exposed"
    layers: int = 8
    hidden: int = 4096
    requests: int = 6  # they arrive one by one
    new_tokens: int = 12  # of each request
    slow_layer: int = -1  # its down projection takes three times as long
    names_kernels: bool = False  # in its launch calls, as ROCm does
    seed: int = 0
    sizes: tuple[int, ...] = (1, 2, 4, 8)  # that graphs are captured for


@dataclass(frozen=True)
class Batch:
    """Each request's new tokens and all its tokens."""

    prefill: list[tuple[int, int]]
    decode: list[tuple[int, int]]

    @property
    def tokens(self) -> int:
        return sum(new for new, _ in self.prefill + self.decode)

    @property
    def phase(self) -> str:
        return "decode" if not self.prefill else "mixed" if self.decode else "prefill"

    @property
    def pairs(self) -> float:
        """The query-key pairs that a causal mask leaves visible."""
        return sum(q * k - q * q / 2 for q, k in self.prefill) + sum(k for _, k in self.decode)


@dataclass(frozen=True)
class Launch:
    op: str
    inputs: list[Shape]
    kernel: str
    flops: float
    moved_bytes: float
    layer: int | None = None
    slowdown: float = 1


@dataclass
class Step:
    phase: str
    tokens: int
    requests: int
    launches: int = 0
    period_ns: int = 0


@dataclass
class ServingAnswers:
    steps: list[Step] = field(default_factory=list)
    kernels_per_layer: int = 0
    # By operator, whether or not a graph hides it. Products count their padding too.
    launches: Counter[str] = field(default_factory=Counter)
    kernel_ns: Counter[str] = field(default_factory=Counter)
    flops: Counter[str] = field(default_factory=Counter)


def schedule(serving: Serving) -> Iterator[Batch]:
    """A request joins every third step. The second and each other one after it runs alone first."""
    chance = random.Random(serving.seed)
    running: list[list[int]] = []  # the tokens so far, and those still to come
    waiting, turn = serving.requests, 0
    while waiting or running:
        joins = waiting > 0 and (turn % 3 == 0 or not running)
        prompt = chance.choice((256, 512, 1024))
        decoding = [] if joins and waiting % 2 else running
        for request in decoding:
            request[:] = request[0] + 1, request[1] - 1
        yield Batch([(prompt, prompt)] * joins, [(1, length) for length, _ in decoding])
        running = [request for request in running if request[1] > 0]
        running += [[prompt, serving.new_tokens]] * joins
        waiting, turn = waiting - joins, turn + 1


def annotation(engine: str, number: int, batch: Batch) -> str | None:
    def sums(part: list[tuple[int, int]]) -> list[int]:
        powers = ((1, 0), (0, 1), (2, 0), (1, 1))
        return [sum(q**a * k**b for q, k in part) for a, b in powers]

    prefill, decode = len(batch.prefill), len(batch.decode)
    if engine == "vllm":
        form = "(sq{}sk{}sqsq{}sqsk{})"
        return (
            f"execute_{batch.tokens}_context_{prefill}{form.format(*sums(batch.prefill))}"
            f"_generation_{decode}{form.format(*sums(batch.decode))}"
        )
    if engine == "sglang":
        mode = {"prefill": "EXTEND", "decode": "DECODE", "mixed": "MIXED"}[batch.phase]
        return f"step[{mode} bs={prefill + decode}" + f" toks={batch.tokens}" * bool(prefill) + "]"
    if engine == "tensorrt":
        return (
            f"[Executor] _forward_step {number}: {prefill} ctx reqs, "
            f"{batch.tokens - decode} ctx tokens, {decode} gen reqs"
        )
    return None


def product(kernel: str, rows: int, k: int, n: int) -> Launch:
    moved = 2 * (rows * k + k * n + rows * n)
    return Launch("aten::mm", [[rows, k], [k, n]], kernel, 2 * rows * k * n, moved)


def forward(serving: Serving, rows: int, batch: Batch) -> Iterator[Launch]:
    """`rows` are the batch's tokens with their padding."""
    hidden, is_llama = serving.hidden, serving.model == "llama"
    inner, kv = hidden * 7 // 2, KV_HEADS * HEAD_WIDTH
    x, wide = [rows, hidden], [rows, inner]
    query, key = [rows, hidden // HEAD_WIDTH, HEAD_WIDTH], [rows, KV_HEADS, HEAD_WIDTH]
    gemm = f"nvjet_tst_{'64x8' if rows <= 64 else '256x128'}" if is_llama else "sm90_xmma_gemm"

    def simple(op: str, kernel: str, *inputs: Shape, elements: int) -> Launch:
        return Launch(op, list(inputs), kernel, 0, 2 * rows * elements)

    norm = (
        simple("_C::fused_add_rms_norm", "fused_add_rms_norm", x, x, [hidden], elements=4 * hidden)
        if is_llama
        else simple("aten::native_layer_norm", "vectorized_layer_norm", x, elements=2 * hidden)
    )
    rotary = simple(
        "_C::rotary_embedding",
        "rotary_embedding",
        [rows],
        x,
        [rows, kv],
        elements=2 * (hidden + kv),
    )
    activation = (
        simple("_C::silu_and_mul", "act_and_mul", wide, [rows, 2 * inner], elements=3 * inner)
        if is_llama
        else simple("aten::gelu", "gelu_elementwise", wide, elements=2 * inner)
    )
    attention = Launch(
        "vllm::unified_attention_with_output",
        [query, key, key, query],
        "flash_fwd_splitkv_kernel",
        4 * hidden * batch.pairs,
        4 * (batch.tokens * hidden + kv * sum(k for _, k in batch.prefill + batch.decode)),
    )
    reduce = [simple("vllm::all_reduce", "cross_device_reduce_1stage", x, elements=4 * hidden)]
    yield simple("aten::embedding", "indexSelectSmallIndex", [VOCABULARY, hidden], elements=hidden)
    for layer in range(serving.layers):
        down = product(gemm + "_splitK", rows, inner, hidden)
        for launch in [
            norm,
            product(gemm, rows, hidden, hidden + 2 * kv),
            *[rotary] * is_llama,
            attention,
            product(gemm, rows, hidden, hidden),
            *reduce * (serving.all_reduce != "none"),
            norm,
            product(gemm, rows, hidden, inner * (2 if is_llama else 1)),
            activation,
            dataclasses.replace(down, slowdown=3 if layer == serving.slow_layer else 1),
        ]:
            yield dataclasses.replace(launch, layer=layer)
    yield norm


class Recorder(Writer):
    """A host that launches in order, and a GPU that runs each kernel when it can."""

    def __init__(self, file: contextlib.ExitStack, path: Path, serving: Serving) -> None:
        super().__init__(file.enter_context(path.open("w")).write, Settings(gpu="h100"), 0, 0)
        file.callback(self.finish)
        file.callback(self.flush)
        self.serving, self.chance = serving, random.Random(serving.seed)
        self.answers = ServingAnswers()
        self.now = self.gpu_free = self.correlation = 0

    @contextlib.contextmanager
    def inside(self, category: str, name: str | None, members: str = "") -> Iterator[None]:
        place, start = self.reserve(), self.now
        self.now += 300
        yield
        self.now += 300
        if name:
            self.range(place, category, name, 0, start, self.now, members)

    def api(self, name: str, kernel: str | None = None) -> None:
        self.correlation += 1
        members = f'"correlation": {self.correlation}'
        members += f', "kernel": "{kernel}"' if kernel and self.serving.names_kernels else ""
        start, self.now = self.host_origin + self.now, self.now + 2000
        self.others.append(
            self._complete("cuda_runtime", name, self.pid, self.pid, start, 2000, members)
        )

    def launch(self, launch: Launch) -> None:
        types = ["c10::BFloat16"] * len(launch.inputs)
        members = f'"Input Dims": {launch.inputs}, "Input type": {json.dumps(types)}'
        module = None if launch.layer is None else f"nn.Module: DecoderLayer_{launch.layer}"
        with self.inside("python_function", module), self.inside("cpu_op", launch.op, members):
            self.api("cudaLaunchKernel", launch.kernel)

    def execute(self, launch: Launch) -> None:
        """Runs a kernel of the latest call, at 70% of the roofline."""
        least = 1e9 * max(launch.flops / PEAK_FLOPS, launch.moved_bytes / PEAK_BYTES)
        length = round((2000 + least / 0.7) * launch.slowdown * self.chance.uniform(0.99, 1.01))
        start = max(self.now + 3000, self.gpu_free + 1000)
        aside = launch.op == "vllm::all_reduce" and self.serving.all_reduce == "hidden"
        start += 20_000 * aside  # by then the next product runs
        self.gpu_free = self.gpu_free if aside else start + length
        stream, ids = SIDE_STREAM if aside else COMPUTE_STREAM, (0, self.correlation)
        blocks = 1056 * launch.inputs[0][0]  # whole waves, and more with the batch
        members = f'"grid": [{blocks}, 1, 1], "block": [256, 1, 1]'
        self.on_gpu("kernel", launch.kernel, stream, (start, start + length), ids, members)
        self.answers.steps[-1].launches += 1
        self.answers.launches[launch.op] += 1
        self.answers.kernel_ns[launch.op] += length
        self.answers.flops[launch.op] += round(launch.flops)


def pieces(serving: Serving, launches: Iterator[Launch]) -> Iterator[tuple[bool, list[Launch]]]:
    """Whether each is a graph, and its launches. Between piecewise graphs, attention is eager."""
    piece: list[Launch] = []
    for launch in launches:
        if serving.graphs == "piecewise" and "attention" in launch.op:
            yield from ((True, piece), (False, [launch]))
            piece = []
        else:
            piece.append(launch)
    yield True, piece


def run_step(recorder: Recorder, number: int, batch: Batch) -> None:
    serving, requests = recorder.serving, len(batch.prefill + batch.decode)
    size = next((size for size in sorted(serving.sizes) if size >= batch.tokens), None)
    size = None if serving.graphs == "none" else size
    began = max(recorder.now, recorder.gpu_free)
    recorder.answers.steps.append(Step(batch.phase, batch.tokens, requests))
    with recorder.inside("user_annotation", annotation(serving.engine, number, batch)):
        for is_graph, piece in pieces(serving, forward(serving, size or batch.tokens, batch)):
            if size and is_graph:
                recorder.api("cudaGraphLaunch")
            for launch in piece:
                if not (size and is_graph):
                    recorder.launch(launch)
                recorder.execute(launch)
    sampling = Launch("aten::argmax", [[requests, VOCABULARY]], "reduce_kernel_argmax", 0, 0)
    for launch in (product("nvjet_tst_384x8", requests, serving.hidden, VOCABULARY), sampling):
        recorder.launch(launch)
        recorder.execute(launch)
    recorder.answers.steps[-1].period_ns = recorder.gpu_free - began
    recorder.now = max(recorder.now, recorder.gpu_free - 100_000)  # it schedules ahead
    recorder.flush()


def write_run(path: Path, serving: Serving) -> ServingAnswers:
    with contextlib.ExitStack() as file:
        recorder = Recorder(file, path, serving)
        for number, batch in enumerate(schedule(serving), 1):
            run_step(recorder, number, batch)
    layer = [launch for launch in forward(serving, 1, Batch([], [])) if launch.layer == 0]
    recorder.answers.kernels_per_layer = len(layer) - (serving.all_reduce == "hidden")
    return recorder.answers


def write_captures(folder: Path, serving: Serving) -> None:
    """A file for each size, in which nothing runs and the sequences' lengths are dummies."""
    folder.mkdir(parents=True, exist_ok=True)
    for size in serving.sizes:
        name = f"capture_{size}_{serving.graphs.upper()}"
        with contextlib.ExitStack() as file:
            recorder = Recorder(file, folder / f"{name}.json", serving)
            with recorder.inside("user_annotation", name):
                launches = forward(serving, size, Batch([], [(1, 1)] * size))
                for is_graph, piece in pieces(serving, launches):
                    recorder.api("cudaStreamBeginCapture" if is_graph else "cudaGetDevice")
                    for launch in piece * is_graph:
                        recorder.launch(launch)
                    recorder.api("cudaStreamEndCapture" if is_graph else "cudaGetDevice")


def main() -> None:
    parser = argparse.ArgumentParser(prog="tracegen.serving", description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    for option in dataclasses.fields(Serving):
        flag, default = "--" + option.name.replace("_", "-"), option.default
        if isinstance(default, bool):
            parser.add_argument(flag, action="store_true")
        elif isinstance(default, int | str):
            choices = CHOICES.get(option.name)
            parser.add_argument(flag, type=type(default), default=default, choices=choices)
    options = vars(parser.parse_args())
    folder, serving = options.pop("folder"), Serving(**options)
    folder.mkdir(parents=True, exist_ok=True)
    write_run(folder / "run.json", serving)
    if serving.graphs != "none":
        write_captures(folder / "capture_traces", serving)


if __name__ == "__main__":
    main()
