"""The training program: a transformer, its data loader and its optimizer, and their faults.

Without a fault the host runs well ahead of the GPU, the next batch is copied from pinned memory
on a stream of its own, and each layer's gradients are reduced while the next layer's are computed.
"""

import random
from collections.abc import Callable
from dataclasses import replace

from .actions import (
    COMPUTE_STREAM,
    COPY_STREAM,
    Action,
    AllocatorCall,
    Copy,
    Launch,
    Poll,
    ProfilerOverhead,
    Record,
    SwitchThread,
    Think,
    Wait,
)
from .operators import GEMM_EFFICIENCY, Script
from .settings import FAULTS, GPUS, Settings

LENGTH, HEAD_WIDTH, CLASSES = 1024, 64, 2048
GATE_SHAPE = (4096, 768)
BATCH_COPIED = 1
SPILL_SLOWDOWN = 2.0
NATIVE = "void at::native::(anonymous namespace)::"
GATE_OPERATORS = (
    ("aten::mul", "MulFunctor", 2),
    ("aten::add", "CUDAFunctor_add", 2),
    ("aten::tanh", "TanhFunctor", 1),
    ("aten::sub", "CUDAFunctor_sub", 2),
)


class Program:
    """The sizes that a seed picks. They are the same with and without the fault."""

    def __init__(self, settings: Settings) -> None:
        chance = random.Random(f"program {settings.seed}")
        gpu = GPUS[settings.gpu]
        self.settings = settings
        self.width = chance.choice((1024, 1152, 1280))
        self.severity = chance.uniform(1, 1.6)
        self.tokens = gpu.batch * LENGTH
        layer_flops = 72 * self.tokens * self.width**2
        self.layer_ns = 1.3 * layer_flops / (gpu.peak_flops * GEMM_EFFICIENCY) * 1e9
        self.step_ns = settings.layers * self.layer_ns
        self.stalled_step = chance.randrange(1, max(2, settings.steps))
        self._scripts: dict[tuple[str | None, bool], list[Action]] = {}

    def actions(self, step: int, rank: int) -> list[Action]:
        """The body of a step, counted from 1."""
        fault = self.settings.fault
        if self.settings.look_alike == "profiler_stall":
            fault = "profiler_stall"
        once = {"warmup": 1} | dict.fromkeys(("one_off_stall", "profiler_stall"), self.stalled_step)
        if step != once.get(fault or "", step):
            fault = None
        straggles = rank == self.settings.straggler and self.settings.straggler_cause == "host"
        if (fault, straggles) not in self._scripts:
            self._scripts[fault, straggles] = Step(self, fault, straggles).train()
        return self._scripts[fault, straggles]


class Step(Script):
    def __init__(self, program: Program, fault: str | None, straggles: bool) -> None:
        super().__init__(program.settings)
        self.program, self.fault, self.straggles = program, fault, straggles
        self.hidden = (program.tokens, program.width)
        self.tape: list[Callable[[], None]] = []  # the backward pass, last first
        self.modules: dict[str, int] = {}

    def numbered(self, kind: str) -> str:
        self.modules[kind] = self.modules.get(kind, -1) + 1
        return f"{kind}_{self.modules[kind]}"

    def fault_ns(self, share_of_step: float) -> float:
        return self.program.step_ns * share_of_step * self.program.severity

    def differentiate(self, name: str, launch: Callable[[], None]) -> int:
        """Adds to the backward pass, and returns the forward operator's sequence number."""
        sequence = len(self.tape)

        def backward() -> None:
            with self.gradient(name, sequence):
                launch()
                self.release()

        self.tape.append(backward)
        return sequence

    def linear(self, inputs: int, outputs: int, slowness: float = 1, first: bool = False) -> None:
        tokens = self.program.tokens

        def backward() -> None:
            if not first:
                self.matmul(tokens, outputs, inputs, "nn", False, slowness)
            self.matmul(outputs, tokens, inputs, "nt", False, slowness)

        sequence = self.differentiate("AddmmBackward0", backward)
        shapes = (tokens, inputs), (outputs, inputs), (outputs,)
        with (
            self.module(self.numbered("Linear"), "torch/nn/modules/linear.py(124)"),
            self.op("aten::linear", *shapes, sequence=sequence),
        ):
            self.keep((tokens, outputs))
            self.matmul(tokens, inputs, outputs, "tn", True, slowness)

    def layer_norm(self) -> None:
        def backward() -> None:
            with self.op("aten::native_layer_norm_backward", self.hidden, self.hidden):
                kernel = "layer_norm_grad_input_kernel<c10::BFloat16, float>(int, float const*)"
                self.stream_through(NATIVE + kernel, self.hidden, 3)

        sequence = self.differentiate("NativeLayerNormBackward0", backward)
        with (
            self.module(self.numbered("LayerNorm"), "torch/nn/modules/normalization.py(216)"),
            self.op("aten::layer_norm", self.hidden, sequence=sequence),
            self.op("aten::native_layer_norm", self.hidden),
        ):
            self.keep(self.hidden)
            kernel = "vectorized_layer_norm_kernel<c10::BFloat16, float>(int, float)"
            self.stream_through(NATIVE + kernel, self.hidden, 2)

    def self_attention(self) -> None:
        width = self.program.width
        shape = (self.gpu.batch, width // HEAD_WIDTH, LENGTH, HEAD_WIDTH)
        with self.module(self.numbered("Attention"), "model.py(38)"):
            self.linear(width, 3 * width)
            self.position_gate()
            name = "ScaledDotProductFlashAttentionBackward0"
            sequence = self.differentiate(name, lambda: self.attention(shape, backward=True))
            name = "aten::scaled_dot_product_attention"
            if self.fault == "unfused_attention":
                with self.frame(FAULTS["unfused_attention"]):
                    self.keep(self.hidden)
                    self.unfused_attention(shape)
            else:
                with self.op(name, shape, shape, shape, "", "0.", "True", sequence=sequence):
                    self.keep(self.hidden)
                    self.attention(shape, backward=False)
            self.linear(width, width)

    def position_gate(self) -> None:
        with self.frame(FAULTS["fusable_chain"]):
            if self.fault == "fusable_chain":
                for index in range(round(28 * self.program.severity)):
                    name, functor, operands = GATE_OPERATORS[index % len(GATE_OPERATORS)]
                    self.elementwise(name, functor, GATE_SHAPE, operands)
            else:
                with self.op("triton_poi_fused_add_mul_sub_tanh_0", GATE_SHAPE, GATE_SHAPE):
                    self.stream_through("triton_poi_fused_add_mul_sub_tanh_0", GATE_SHAPE, 3)

    def route_tokens(self) -> None:
        """A kernel of the user's own."""
        duration = self.program.layer_ns * 0.05
        launch = Launch("route_tokens_kernel(float const*, int*, int)", duration, 4096, 256, 32)
        if self.fault == "low_occupancy":
            blocks = round(20 / self.program.severity)
            launch = replace(launch, blocks=blocks, duration=duration * self.gpu.sms / blocks)
        if self.fault == "register_spills":
            launch = replace(launch, registers=255, duration=duration * SPILL_SLOWDOWN)
        with self.frame("model.py(55): route"), self.op("router::route_tokens", self.hidden):
            self.do(Copy("memset", 4096), launch)

    def feed_forward(self) -> None:
        width, inner, slowness = self.program.width, 4 * self.program.width, 1.0
        if self.fault == "low_efficiency":  # an odd size rules out the fast kernels
            inner, slowness = inner - 1, 4 * self.program.severity
        shape = (self.program.tokens, inner)
        with self.module(self.numbered("FeedForward"), "model.py(66)"):
            self.route_tokens()
            self.linear(width, inner, slowness)
            self.tape.append(
                lambda: self.elementwise("aten::gelu_backward", "GeluBackwardFunctor", shape, 2)
            )
            self.elementwise("aten::gelu", "GeluFunctor", shape, 1)
            if self.settings.look_alike == "router_softmax":
                self.softmax(shape)
            if self.settings.look_alike == "allocator_polls":
                for _ in range(4):
                    with self.op("aten::empty"):
                        self.do(Poll(), Think(20_000))
            self.linear(inner, width)

    def reduce_gradients(self) -> None:
        with self.op("autograd::engine::evaluate_function: torch::autograd::AccumulateGrad"):
            self.all_reduce(12 * self.program.width**2)
            if self.fault == "exposed_communication":
                self.wait_for_gradients()

    def forward(self) -> None:
        with self.module("Transformer_0", "model.py(97)"):
            # Its gradient is not reduced, and takes long enough to hide the last all-reduce.
            self.linear(10 * self.program.width, self.program.width, first=True)
            for _ in range(self.settings.layers):
                if self.settings.ranks > 1:
                    self.tape.append(self.reduce_gradients)
                with self.module(self.numbered("Block"), "model.py(81)"):
                    for sublayer in (self.self_attention, self.feed_forward):
                        self.layer_norm()
                        sublayer()
                        self.elementwise("aten::add", "CUDAFunctor_add", self.hidden, 2)
            self.linear(self.program.width, CLASSES)
        logits = (self.program.tokens, CLASSES)
        with (
            self.frame("torch/nn/functional.py(3404): cross_entropy"),
            self.op("aten::cross_entropy_loss", logits),
            self.op("aten::_log_softmax", logits, "1", "False"),
        ):
            self.stream_through(NATIVE + "cunn_SoftMaxForward<8, c10::BFloat16>(int)", logits, 2)

    def backward(self) -> None:
        with (
            self.frame("torch/_tensor.py(592): backward"),
            self.frame("<built-in method run_backward of torch._C._EngineBase object>"),
        ):
            self.do(SwitchThread(backward=True))
            for node in reversed(self.tape):
                node()
            if self.settings.ranks > 1:
                self.wait_for_gradients()
            self.do(SwitchThread(backward=False))

    def load(self) -> None:
        if self.fault == "host_bound" or self.straggles:
            with self.frame(FAULTS["host_bound"]):
                self.do(Think(self.fault_ns(0.4)))
        if self.fault == "input_pipeline":
            with self.annotation(FAULTS["input_pipeline"]):
                self.do(Think(self.fault_ns(0.4)))
        batch = (round(self.fault_ns(0.3) * 8 / 2048), 1024)
        with self.frame(FAULTS["pageable_copy"]):
            self.do(Wait(BATCH_COPIED, COMPUTE_STREAM))
            with self.op("aten::to", batch), self.op("aten::copy_", batch, batch, "True"):
                size = batch[0] * batch[1] * 2
                self.do(Copy("HtoD", size, COPY_STREAM, self.fault == "pageable_copy"))
            self.do(Record(BATCH_COPIED, COPY_STREAM))

    def churn(self) -> None:
        each = self.fault_ns(0.3) / 12
        with self.frame(FAULTS["allocator_churn"]):
            with self.frame("torch/cuda/memory.py(206): empty_cache"):
                self.do(*[AllocatorCall("cudaFree", each)] * 6)
            for _ in range(6):
                with self.op("aten::empty"):
                    self.do(AllocatorCall("cudaMalloc", each))

    def optimize(self) -> None:
        parameters = (12 * self.program.width**2,)
        kernel = NATIVE + "multi_tensor_apply_kernel<FusedAdamMathFunctor<float, 4> >(float)"
        with (
            self.frame("torch/optim/adamw.py(210): step"),
            self.annotation("Optimizer.step#AdamW.step"),
            self.op("aten::_fused_adamw_"),
        ):
            self.stream_through(kernel, parameters, 7 * self.settings.layers)

    def load_kernels_lazily(self) -> None:
        """The first launch of each kernel waits for its code."""
        first: dict[str, int] = {}
        launches = [(at, a) for at, a in enumerate(self.actions) if isinstance(a, Launch)]
        for at, launch in launches:
            if first.setdefault(launch.name, at) == at:
                self.actions[at] = replace(launch, call_duration=self.fault_ns(0.12))

    def train(self) -> list[Action]:
        with self.frame("train.py(62): train_step"):
            self.elementwise("aten::fill_", "FillFunctor", (self.gpu.sms, 2048), 1)
            if self.fault == "allocator_churn":
                self.churn()
            self.load()
            with self.annotation("forward"):
                self.forward()
            with self.annotation("backward"):
                self.backward()
            if self.fault == "blocking_sync":
                with self.frame(FAULTS["blocking_sync"]):
                    self.item()
            with self.frame("train.py(33): update_schedule"):  # hidden, unless the host has waited
                self.do(Think(self.fault_ns(0.25)))
            if self.settings.look_alike == "hidden_loading":
                with self.annotation(FAULTS["input_pipeline"]):
                    self.do(Think(self.fault_ns(0.15)))
            self.optimize()
            with self.frame("train.py(28): log_loss"):
                self.item()
            if self.fault == "one_off_stall":
                with self.frame(FAULTS["one_off_stall"]):
                    self.do(Think(self.fault_ns(0.6 * self.settings.steps)))
        if self.fault == "profiler_stall":
            self.do(ProfilerOverhead(self.fault_ns(0.6 * self.settings.steps)))
        if self.fault == "warmup":
            self.load_kernels_lazily()
        return self.actions
