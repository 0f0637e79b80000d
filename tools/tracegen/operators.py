"""PyTorch's operators as actions, with kernel durations from a roofline model."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .actions import (
    COMMUNICATION_STREAM,
    COMPUTE_STREAM,
    Action,
    Allocate,
    Copy,
    Enter,
    Launch,
    Leave,
    Record,
    Synchronize,
    Think,
    Wait,
)
from .settings import GPUS, Settings

Shape = tuple[int, ...]
Input = Shape | str  # a tensor, or a scalar as Python prints it

GEMM_EFFICIENCY = 0.75
ATTENTION_EFFICIENCY = 0.62
BANDWIDTH_EFFICIENCY = 0.85
BUS_BANDWIDTH = 150e9
ELEMENT_BYTES = 2
GRADIENTS_READY, GRADIENTS_REDUCED = 2, 3


def describe(inputs: Sequence[Input], element: str) -> str:
    def strides(shape: Shape) -> list[int]:
        return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]

    shapes = [() if isinstance(item, str) else item for item in inputs]
    members = {
        "Concrete Inputs": [item if isinstance(item, str) else "" for item in inputs],
        "Input type": ["Scalar" if isinstance(item, str) else element for item in inputs],
        "Input Strides": [strides(shape) for shape in shapes],
        "Input Dims": shapes,
    }
    return json.dumps(members)[1:-1] + ", "


class Script:
    """Collects one step's actions."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.gpu = GPUS[settings.gpu]
        self.actions: list[Action] = []
        self.activations: list[Allocate] = []

    def do(self, *actions: Action) -> None:
        self.actions += actions

    @contextmanager
    def _range(self, enter: Enter, overhead: float, recorded: bool = True) -> Iterator[None]:
        self.do(*[enter] * recorded, Think(overhead))
        yield
        self.do(Think(overhead / 3), *[Leave()] * recorded)

    @contextmanager
    def frame(self, name: str) -> Iterator[None]:
        with self._range(Enter("python_function", name), 900, self.settings.stacks):
            yield

    @contextmanager
    def module(self, name: str, forward: str) -> Iterator[None]:
        with (
            self.frame(f"nn.Module: {name}"),
            self.frame("torch/nn/modules/module.py(1755): _call_impl"),
            self.frame(f"{forward}: forward"),
        ):
            yield

    @contextmanager
    def annotation(self, name: str) -> Iterator[None]:
        with self._range(Enter("user_annotation", name), 1500):
            yield

    @contextmanager
    def op(
        self,
        name: str,
        *inputs: Input,
        flops: int = 0,
        sequence: int | None = None,
        element: str = "c10::BFloat16",
    ) -> Iterator[None]:
        arguments = describe(inputs, element) if inputs and self.settings.shapes else ""
        with self._range(Enter("cpu_op", name, arguments, flops, sequence), 2400):
            yield

    @contextmanager
    def gradient(self, name: str, sequence: int) -> Iterator[None]:
        with (
            self.op(f"autograd::engine::evaluate_function: {name}", sequence=sequence),
            self.op(name, sequence=sequence),
        ):
            yield

    def keep(self, shape: Shape) -> None:
        """Allocates an activation."""
        address = 0x7F00_0000_0000 + sum(block.size for block in self.activations)
        self.activations.append(Allocate(address, math.prod(shape) * ELEMENT_BYTES))
        self.do(self.activations[-1])

    def release(self) -> None:
        """Frees the newest activation."""
        block = self.activations.pop()
        self.do(Allocate(block.address, -block.size))

    def streaming_ns(self, elements: int) -> float:
        rate = self.gpu.peak_bandwidth * BANDWIDTH_EFFICIENCY
        return 1500 + elements * ELEMENT_BYTES / rate * 1e9

    def stream_through(self, kernel: str, shape: Shape, passes: int) -> None:
        elements = math.prod(shape)
        self.do(Launch(kernel, self.streaming_ns(elements * passes), max(1, elements // 1024)))

    def elementwise(self, name: str, functor: str, shape: Shape, operands: int) -> None:
        functor = f"at::native::{functor}<c10::BFloat16>"
        pointers = f"std::array<char*, {operands + 1}ul>"
        kernel = (
            f"void at::native::vectorized_elementwise_kernel<4, {functor}, {pointers} >"
            f"(int, {functor}, {pointers})"
        )
        with self.op(name, *[shape] * operands):
            self.stream_through(kernel, shape, operands + 1)

    def matmul(self, m: int, k: int, n: int, layout: str, bias: bool, slowness: float = 1) -> None:
        flops = 2 * m * n * k + bias * m * n
        name = f"sm{self.gpu.architecture}0_xmma_gemm_bf16bf16_bf16f32_f32_{layout}_n"
        name += "_tilesize128x128x32_stage4_warpsize2x2x1_tensor16x8x16_kernel"
        if slowness > 1:
            name = f"cutlass_75_tensorop_bf16_s1688gemm_bf16_128x128_{layout}_align1"
            name = f"void cutlass::Kernel2<{name}>({name}::Params)"
        peak, element = self.gpu.peak_flops, "c10::BFloat16"
        if self.settings.fault == "fp32_math":
            name, peak, element = f"ampere_sgemm_128x128_{layout}", self.gpu.peak_fp32, "float"
        if self.settings.look_alike == "tf32_math":
            name, peak, element = name.replace("bf16", "tf32"), peak / 2, "float"
        duration = flops / (peak * GEMM_EFFICIENCY) * 1e9 * slowness
        # Small outputs are split along k, as cuBLAS does, to fill the device.
        tiles = math.ceil(m / 128) * math.ceil(n / 128)
        blocks = tiles * math.ceil(4 * self.gpu.sms / tiles)
        inputs: list[Input] = [(n,), (m, k), (k, n), "1", "1"] if bias else [(m, k), (k, n)]
        with self.op("aten::addmm" if bias else "aten::mm", *inputs, flops=flops, element=element):
            self.do(Launch(name, duration, blocks, 256, 120, 65_536))

    def attention(self, shape: Shape, backward: bool) -> None:
        """Causal flash attention over (batch, heads, length, width)."""
        batch, heads, length, width = shape
        flops = 2 * batch * heads * length * length * width
        name = "aten::_scaled_dot_product_flash_attention"
        kernel = "flash_fwd_kernel<Flash_fwd_kernel_traits<64, 128, 128, 4> >(Flash_fwd_params)"
        inputs: list[Input] = [shape, shape, shape, "0.", "True", "False", ""]
        if backward:
            flops, name, kernel = flops * 5 // 2, name + "_backward", kernel.replace("fwd", "bwd")
            inputs = [shape, shape, shape, shape, shape, shape[:3], "", ""]
            inputs += [str(length), str(length), "0.", "True", (), (), ""]
        duration = flops / (self.gpu.peak_flops * ATTENTION_EFFICIENCY) * 1e9
        blocks = batch * heads * length // 128
        with self.op(name, *inputs, flops=flops):
            self.do(Launch(f"void pytorch_flash::{kernel}", duration, blocks, 256, 128, 49_152))

    def softmax(self, shape: Shape) -> None:
        with self.op("aten::_softmax", shape, "-1", "False"):
            self.stream_through("softmax_warp_forward<c10::BFloat16, 10>(int)", shape, 2)

    def unfused_attention(self, shape: Shape) -> None:
        batch, heads, length, width = shape
        tall, wide = (batch * heads, length, width), (batch * heads, width, length)
        scores = (batch * heads, length, length)
        flops = 2 * math.prod(scores) * width
        for operands in (tall, wide), (scores, tall):
            with self.op("aten::bmm", *operands, flops=flops):
                self.stream_through("ampere_bf16_s16816gemm_bf16_128x128_nn", scores, 1)
            if operands[0] == tall:
                self.elementwise("aten::mul", "MulFunctor", scores, 1)
                self.softmax(scores)

    def item(self) -> None:
        with (
            self.frame("<built-in method item of Tensor object at 0x7f3a5c1e8b30>"),
            self.op("aten::item", ()),
            self.op("aten::_local_scalar_dense", ()),
        ):
            self.do(Copy("DtoH", ELEMENT_BYTES), Synchronize(COMPUTE_STREAM))

    def all_reduce(self, elements: int) -> None:
        ranks = self.settings.ranks
        members = {
            "Collective name": "allreduce",
            "In msg nelems": elements,
            "Out msg nelems": elements,
            "Group size": ranks,
            "dtype": "Float",
            "In split size": "[]",
            "Out split size": "[]",
            "Process Group Name": "0",
            "Process Group Description": "default_pg",
            "Process Group Ranks": str(list(range(ranks))) if ranks <= 30 else "[]",
        }
        arguments = json.dumps(members)[1:-1] + ", "
        duration = 8000 + elements * 4 * 2 * (ranks - 1) / ranks / BUS_BANDWIDTH * 1e9
        name = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*, unsigned long, ncclWork*)"
        stream = COMMUNICATION_STREAM
        with (
            self.op("c10d::allreduce_"),
            self._range(Enter("cpu_op", "record_param_comms", arguments), 6000),
        ):
            self.do(Record(GRADIENTS_READY, COMPUTE_STREAM), Wait(GRADIENTS_READY, stream))
            with self.annotation("nccl:all_reduce"):
                self.do(Launch(name, duration, 16, 544, 96, 87_568, stream, elements, arguments))
            self.do(Record(GRADIENTS_REDUCED, stream))

    def wait_for_gradients(self) -> None:
        self.do(Wait(GRADIENTS_REDUCED, COMPUTE_STREAM))
