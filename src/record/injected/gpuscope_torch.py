"""torch.profiler, within a bound on its memory, and out of the way of the program."""

from __future__ import annotations

import _thread
import os
import sys
import time

from gpuscope_recorder import NEVER, Recorder, precede, setting
from gpuscope_steps import GraphCaptures, Steps

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

USUAL_LIMIT_BYTES = 4 << 30
# Stopping takes about 8 times the memory that recording took, and 12 times with stacks.
PEAK_OVER_GROWTH, PEAK_OVER_GROWTH_WITH_STACKS = 10, 16
MOST_PIECES = 50
SECONDS_TO_LEAVE_A_CALLBACK = 0.05


class Heap:
    """The profiler has no count of its events, so its size has to be told from the heap's."""

    def __init__(self) -> None:
        import ctypes

        class Figures(ctypes.Structure):
            _fields_ = (
                ("before", ctypes.c_size_t * 7),
                ("in_use", ctypes.c_size_t),  # without large blocks, such as most tensors
                ("after", ctypes.c_size_t * 2),
            )

        self.libc = ctypes.CDLL(None)
        self.is_glibcs = hasattr(self.libc, "mallinfo2")
        if self.is_glibcs:
            self.libc.mallinfo2.restype = Figures
            self.is_glibcs = self.libc.mallinfo2().in_use > 1 << 20  # else malloc was replaced
        self.lowest = self.size()

    def size(self) -> int:
        if self.is_glibcs:
            return int(self.libc.mallinfo2().in_use)
        with open("/proc/self/statm") as file:
            _, resident, shared, *_ = map(int, file.read().split())
        return (resident - shared) * os.sysconf("SC_PAGE_SIZE")

    def growth(self) -> int:
        size = self.size()
        self.lowest = min(self.lowest, size)
        return size - self.lowest

    def give_back(self) -> None:
        if self.is_glibcs:
            self.libc.malloc_trim(0)


class TorchRecorder(Recorder):
    library = "torch"

    def __init__(self, folder: str) -> None:
        super().__init__(folder)
        self.limit = int(setting("LIMIT_BYTES") or USUAL_LIMIT_BYTES)
        factor = PEAK_OVER_GROWTH_WITH_STACKS if setting("STACKS") else PEAK_OVER_GROWTH
        self.most_growth = self.limit // factor
        self.pieces: list[int] = []  # the sizes of the traces written
        self.profiler: Any = None
        self.is_calling = False  # us, into the profiler
        self.can_pause = False
        self.pausing = _thread.allocate_lock()
        self.steps: Steps | None = None
        if setting("STEPS"):
            self.window.opens = NEVER

    def on_import(self, module: Any) -> None:
        self.torch = module
        for name in ("_prepare_profiler", "_run_on_profiler_start", "_enable_profiler"):
            precede(module.autograd.profiler, name, self.give_way)
        legacy = getattr(module.autograd, "profiler_legacy", None)
        precede(legacy, "_enable_profiler_legacy", self.give_way)
        os.register_at_fork(after_in_child=self.silence_in_child)
        self.captures = GraphCaptures(self)
        if setting("STEPS"):
            self.steps = Steps(self, *map(int, setting("STEPS").split("-")))
        if self.has_gpu_driver():
            # Starting would start CUDA, before the program has chosen its devices or forked.
            module.cuda._lazy_call(lambda: self.attempt("start", self.schedule))
        else:
            self.schedule()

    def has_gpu_driver(self) -> bool:
        """Asks without starting the driver, as torch.cuda.is_available() would."""
        version = self.torch.version
        nodes = ["/dev/kfd"] if version.hip else ["/dev/nvidiactl", "/dev/nvmap"]
        return bool(version.hip or version.cuda) and any(map(os.path.exists, [*nodes, "/dev/dxg"]))

    def is_capturing(self) -> bool:
        cuda = self.torch.cuda
        return bool(cuda.is_initialized() and cuda.is_current_stream_capturing())

    def can_be_interrupted(self) -> bool:
        # Backward puts the thread's state back afterwards, and a capture forbids synchronizing.
        is_in_backward = getattr(self.torch._C, "_current_graph_task_id", lambda: -1)() != -1
        return not (is_in_backward or self.captures.under_way or self.is_capturing())

    def give_way(self) -> None:
        """The program starts a profiler of its own, and only one can run."""
        if self.is_calling or self.is_over:
            return
        self.stop()
        self.write("remark", "started a profiler of its own, so the recording ends there")

    def quietly(self, action: Callable[[], None]) -> None:
        import warnings

        self.is_calling = True
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                action()
        finally:
            self.is_calling = False

    def experimental_options(self, of_all_threads: bool) -> dict[str, bool]:
        """Those that this version of PyTorch has."""
        wanted = {
            "enable_cuda_sync_events": True,  # which event a stream waited for
            "profile_all_threads": of_all_threads,
            "trace_only": not setting("STACKS"),
        }
        known = {}
        for name in filter(wanted.get, wanted):
            try:
                self.torch._C._profiler._ExperimentalConfig(**{name: True})
                known[name] = True
            except (AttributeError, TypeError):
                pass
        return known

    def open_profiler(self, *, of_all_threads: bool, with_memory: bool) -> None:
        options = {
            "record_shapes": True,
            "with_stack": bool(setting("STACKS")),
            "profile_memory": with_memory,
        }
        experimental = self.experimental_options(of_all_threads)
        if experimental:
            config = self.torch._C._profiler._ExperimentalConfig
            options["experimental_config"] = config(**experimental)

        def start() -> None:
            profiler = self.torch.profiler.profile(**options)
            profiler.start()
            self.profiler = profiler

        self.quietly(start)
        self.can_pause = "profile_all_threads" in experimental

    def close_profiler(self, path: str) -> int:
        """Returns the size of the trace."""
        profiler, self.profiler = self.profiler, None

        def stop() -> None:
            profiler.stop()
            profiler.export_chrome_trace(path)

        self.quietly(stop)
        profiler.profiler = None  # which holds the events, and is part of a cycle
        return os.path.getsize(path)  # Kineto only logs a failure to write

    def start_profiler(self) -> None:
        # A profiler of all threads is told of no allocations.
        with_memory = bool(setting("MEMORY"))
        self.open_profiler(of_all_threads=not with_memory, with_memory=with_memory)
        self.heap = Heap()
        if self.steps and self.steps.number == 1:
            self.steps.begin_range()

    def pause_profiler(self) -> None:
        """Stopping while another thread is in one of its callbacks crashes PyTorch up to 2.12."""
        with self.pausing:
            if self.can_pause:
                self.can_pause = False
                kinds = self.torch.profiler.ProfilerActivity
                every = {kinds.CPU, kinds.CUDA, kinds.XPU}  # with fewer, it prints a warning
                self.torch.autograd._toggle_collection_dynamic(False, every)
                time.sleep(SECONDS_TO_LEAVE_A_CALLBACK)

    def process_name(self) -> str:
        rank = os.environ.get("RANK", "")
        return f"rank-{rank}." * rank.isdecimal() + f"process-{os.getpid()}"

    def save_profiler(self) -> None:
        if self.steps:
            self.steps.end_range()
        # The profiler started before the process group, and so knows nothing of it.
        rank, size = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE", "")
        if rank.isdecimal() and size.isdecimal():
            job = f'{{"rank": {int(rank)}, "world_size": {int(size)}}}'
            self.profiler.add_metadata_json("distributedInfo", job)
        if self.can_pause and self.torch.cuda.is_initialized():
            self.torch.cuda.synchronize()  # as stopping would, but the pause comes before that
        self.pause_profiler()
        name = self.process_name() + (f".{len(self.pieces)}" if self.pieces else "")
        self.pieces.append(self.close_profiler(os.path.join(self.folder, name + ".json")))
        self.heap.give_back()

    def is_full(self) -> bool:
        return self.heap.growth() > self.most_growth

    def on_full(self) -> None:
        """A trace is about as large as the memory that it took. Else the program itself grew."""
        self.save()
        if sum(self.pieces) < self.most_growth // 2 and len(self.pieces) < MOST_PIECES:
            self.start()
        elif not self.is_over:
            self.is_over = True
            self.write(
                "remark",
                f"stopped recording at its bound of {self.limit >> 20:,} MiB of memory, and ran "
                "on; choose a window with --steps, --signal or --delay, or raise --max-size",
            )

    def silence_in_child(self) -> None:
        """Its copy of the profiler would grow for ever, and stopping that would hang in CUPTI."""
        if not self.profiler or self.recording_pid == os.getpid():
            return
        self.is_over = True
        try:
            self.torch._C._autograd._clear_callbacks()
            if setting("STACKS"):
                sys.setprofile(None)
            if setting("MEMORY"):
                hide_the_profiler_from_allocators()
        except (AttributeError, OSError):
            pass


def hide_the_profiler_from_allocators() -> None:
    """Empties this thread's c10::ThreadLocalDebugInfo, for which Python has no binding."""
    import ctypes

    class Pointer(ctypes.Structure):  # room for a std::shared_ptr, and too large for registers
        _fields_ = (("words", ctypes.c_void_p * 4),)

    c10 = ctypes.CDLL("libc10.so", mode=os.RTLD_NOLOAD)
    current = c10._ZN3c1020ThreadLocalDebugInfo7currentEv
    replace = c10._ZN3c1020ThreadLocalDebugInfo22_forceCurrentDebugInfoESt10shared_ptrIS0_E
    current.restype = Pointer
    current()  # a reference that is never dropped, since the destructor would warn
    replace(ctypes.byref(Pointer()))
