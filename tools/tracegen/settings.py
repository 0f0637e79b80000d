"""What to simulate."""

from dataclasses import dataclass

# Each fault, and the frame or kernel to blame for it.
FAULTS = {
    "host_bound": "data.py(57): augment",
    "blocking_sync": "train.py(41): loss_is_finite",
    "pageable_copy": "data.py(84): prefetch",
    "exposed_communication": "ncclDevKernel_AllReduce",
    "fusable_chain": "model.py(23): position_gate",
    "low_efficiency": "cutlass_75_tensorop_bf16_s1688gemm",
    "low_occupancy": "route_tokens_kernel",
    "register_spills": "route_tokens_kernel",
    "allocator_churn": "train.py(48): release_memory",
    "warmup": "ProfilerStep#1",
    "one_off_stall": "train.py(53): save_checkpoint",
    "input_pipeline": "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__",
    "fp32_math": "ampere_sgemm_128x128",
    "unfused_attention": "model.py(44): attend",
}

# Healthy code that resembles a fault.
LOOK_ALIKES = (
    "hidden_loading",  # the loader is as slow, but runs while the GPU is busy
    "tf32_math",  # FP32 tensors, multiplied on tensor cores
    "router_softmax",  # a softmax between two products that are no attention
    "allocator_polls",  # events are queried without waiting for them
    "profiler_stall",  # the profiler holds the host up once
)

# Other ways in which the same dependencies are recorded.
QUIRKS = (
    "polling",  # the host polls instead of blocking
    "dependent_launch",  # a kernel starts early, and waits for the one before it
    "rocm_copies",  # copies are filed under stream 0, and end just after the call that waits
)


@dataclass(frozen=True)
class Gpu:
    name: str
    architecture: int  # the major compute capability
    sms: int
    memory_bytes: int
    shared_bytes_per_sm: int
    peak_flops: float  # dense bfloat16
    peak_fp32: float
    peak_bandwidth: float
    batch: int  # enough to keep it busy


GPUS = {
    "a100": Gpu(
        "NVIDIA A100-SXM4-40GB", 8, 108, 42_298_834_944, 167_936, 312e12, 19.5e12, 1555e9, 8
    ),
    "h100": Gpu(
        "NVIDIA H100 80GB HBM3", 9, 132, 85_029_158_912, 233_472, 989.4e12, 66.9e12, 3352e9, 24
    ),
}


@dataclass(frozen=True)
class Settings:
    seed: int = 0  # picks the model's width, the size of the fault and the noise
    steps: int = 4
    layers: int = 4
    fault: str | None = None  # a key of FAULTS
    look_alike: str | None = None  # one of LOOK_ALIKES
    quirk: str | None = None  # one of QUIRKS
    gpu: str = "a100"  # a key of GPUS
    stacks: bool = True  # Python frames and modules
    shapes: bool = True
    memory: bool = True  # allocation events
    sync_records: bool = True  # which event a stream waited for
    noise: float = 0.01  # the relative standard deviation of each duration
    step_noise: float = 0.0  # the same for a factor that a step's kernels share
    noise_seed: int = 0  # another value gives another run of the same program
    slowdown: float = 1.0  # multiplies the duration of the kernels named next
    slowdown_kernel: str = ""  # a part of their name
    gpu_clock_offset_ns: int = 0  # added to the GPU's timestamps
    ranks: int = 1  # above 1, gradients are all-reduced
    straggler: int | None = None  # a rank
    straggler_cause: str = "host"  # "host": slow in data.py's augment; "gpu": slow kernels
    clock_skew_ns: int = 0  # each rank's clock is off by up to this much

    def __post_init__(self) -> None:
        if self.fault is not None and self.fault not in FAULTS:
            raise ValueError(f"the fault {self.fault} is not one of {', '.join(FAULTS)}")
        for value, known in (self.look_alike, LOOK_ALIKES), (self.quirk, QUIRKS):
            if value is not None and value not in known:
                raise ValueError(f"{value} is not one of {', '.join(known)}")
        if self.gpu not in GPUS:
            raise ValueError(f"the GPU {self.gpu} is not one of {', '.join(GPUS)}")
        if min(self.steps, self.layers, self.ranks) < 1:
            raise ValueError("steps, layers and ranks must be at least 1")
        if self.straggler is not None and not 0 <= self.straggler < self.ranks:
            raise ValueError(f"the straggler must be a rank below {self.ranks}")
        if self.straggler_cause not in ("host", "gpu"):
            raise ValueError("a straggler's cause is host or gpu")
        if self.fault == "exposed_communication" and self.ranks == 1:
            object.__setattr__(self, "ranks", 8)
