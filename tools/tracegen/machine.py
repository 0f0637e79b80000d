"""One rank's host and GPU: runs actions, and works out when each thing happens.

Work starts once it has been launched, its stream is free and the events that the stream waits for
have happened. All of those are known at its launch, so one pass in the host's order is enough.
"""

import random
from collections import defaultdict
from collections.abc import Generator
from dataclasses import dataclass

from . import actions as act
from .answers import Answers, Collective, StepAnswer
from .program import Program
from .writer import Writer

LAUNCH_LATENCY_NS = 6000  # from the start of a short call to work on an idle stream
STREAM_GAP_NS = 1000  # between queued pieces of work
WAKE_UP_NS = 3000  # from the end of work to the return of the call that waited for it
PINNED_BYTES_PER_NS, PAGEABLE_BYTES_PER_NS, MEMSET_BYTES_PER_NS = 24, 8, 1000
BACKWARD_THREAD = 700_000  # added to the process id
WEIGHT_BYTES, SEGMENT_BYTES = 1 << 30, 20 << 20
STRAGGLER_SLOWDOWN = 1.3
COMPUTE, COMMUNICATION, TRANSFER = range(3)
MODULE_PREFIX = "nn.Module: "


@dataclass
class OpenRange:
    enter: act.Enter
    start: int
    number: int
    place: int


class Machine:
    def __init__(self, program: Program, rank: int, writer: Writer | None = None) -> None:
        self.program, self.settings, self.writer = program, program.settings, writer
        self.answers = Answers(rank)
        self.chance = random.Random(f"run {self.settings.seed} {self.settings.noise_seed} {rank}")
        self.now = self.thread = self.correlation = self.range_count = self.step = 0
        self.open: dict[int, list[OpenRange]] = defaultdict(list)
        self.free_at: dict[int, int] = defaultdict(int)  # by stream
        self.started_at: dict[int, int] = defaultdict(int)  # the same, for its last kernel
        self.events: dict[int, tuple[int, int, int]] = {}  # time, stream, the record's correlation
        self.work: list[tuple[int, int, int]] = []
        self.allocated = self.reserved = WEIGHT_BYTES
        self.kernel_factor = 1.0

    def noisy(self, duration: float) -> int:
        return max(1, round(duration * self.chance.lognormvariate(0, self.settings.noise)))

    def run(self) -> Generator[int, int, None]:
        """Yields when this rank reaches each collective, and is sent when the last rank does."""
        settings = self.settings
        slow = self.answers.rank == settings.straggler and settings.straggler_cause == "gpu"
        for self.step in range(1, settings.steps + 1):
            self.kernel_factor = self.chance.lognormvariate(0, settings.step_noise)
            self.kernel_factor *= STRAGGLER_SLOWDOWN if slow else 1

            self.answers.steps.append(StepAnswer(self.step, 0, 0, 0))
            self.enter(act.Enter("user_annotation", f"ProfilerStep#{self.step}"))
            start = self.now
            for action in self.program.actions(self.step, self.answers.rank):
                if isinstance(action, act.Launch):
                    yield from self.launch(action)
                else:
                    self.perform(action)
            self.now += 500
            self.leave()
            self.answers.steps[-1].duration_ns = self.now - start
            self.now += 2000
            if self.writer:
                self.writer.flush()
        self.answers.split_time(self.work)

    def perform(self, action: act.Action) -> None:
        match action:
            case act.Think():
                self.now += self.noisy(action.duration)
            case act.Enter():
                self.enter(action)
            case act.Leave():
                self.leave()
            case act.SwitchThread():
                self.thread = BACKWARD_THREAD * action.backward
                self.now += self.noisy(20_000)
            case act.Copy():
                self.copy(action)
            case act.Record():
                self.call("cudaEventRecord", self.now + self.noisy(1200))
                time = max(self.free_at[action.stream], self.now)
                self.events[action.event] = time, action.stream, self.correlation
            case act.Wait() if action.event in self.events:
                self.wait(action)
            case act.Poll():
                self.call("cudaEventQuery", self.now + self.noisy(1500))
            case act.ProfilerOverhead():
                start, self.now = self.now, self.now + self.noisy(action.duration)
                if self.writer:
                    place, name = self.writer.reserve(), "Activity Buffer Request"
                    self.writer.range(place, "overhead", name, 0, start, self.now, '"Ev Idx": 0')
            case act.Synchronize() if self.settings.quirk == "polling":
                while self.now < self.free_at[action.stream]:
                    self.call("cudaStreamQuery", self.now + self.noisy(1500))
                    self.now += self.noisy(20_000)
                self.call("cudaStreamQuery", self.now + self.noisy(1500))
            case act.Synchronize() if self.settings.quirk == "rocm_copies":
                pass  # the copy before it has waited
            case act.Synchronize():
                done = max(self.now, self.free_at[action.stream]) + self.noisy(WAKE_UP_NS)
                self.sync_record("Stream Sync", action.stream, done)
                self.call("cudaStreamSynchronize", done)
            case act.AllocatorCall():
                drained = self.free_at.values() if action.name == "cudaFree" else ()
                self.call(action.name, max([self.now, *drained]) + self.noisy(action.duration))
            case act.Allocate():
                self.allocate(action)

    def enter(self, enter: act.Enter) -> None:
        self.range_count += 1
        self.now += 50
        place = self.writer.reserve() if self.writer else 0
        self.open[self.thread].append(OpenRange(enter, self.now, self.range_count, place))
        if enter.flops:
            self.answers.flops[enter.name] += enter.flops

    def leave(self) -> None:
        left = self.open[self.thread].pop()
        if not self.writer:
            return
        enter = left.enter
        members = enter.arguments
        if enter.sequence is not None:
            number = 1000 * self.settings.layers * self.step + enter.sequence
            members += f'"Sequence number": {number}, "Fwd thread id": {int(self.thread > 0)}, '
        if enter.category == "python_function":
            parent = self.innermost("python_function")
            members += f'"Python parent id": {parent.number if parent else "null"}, "Python id": '
        else:
            members += '"External id": '
        members += str(left.number)
        self.writer.range(
            left.place, enter.category, enter.name, self.thread, left.start, self.now, members
        )

    def innermost(self, category: str) -> OpenRange | None:
        for candidate in reversed(self.open[self.thread]):
            if candidate.enter.category == category:
                return candidate
        return None

    def next_ids(self) -> tuple[int, int]:
        """The operator and the correlation of the call that is about to be made."""
        op = self.innermost("cpu_op")
        return op.number if op else 0, self.correlation + 1

    def call(self, name: str, end: int) -> None:
        if self.writer:
            self.writer.call(name, self.thread, self.now, end, *self.next_ids())
        self.answers.calls[name].add(end - self.now)
        self.correlation += 1
        self.now = end + 200

    def sync_record(self, kind: str, stream: int, end: int, members: str = "") -> None:
        if self.writer and self.settings.sync_records:
            members += f'"cuda_sync_kind": "{kind}"'
            times = self.now + 100, end - 100
            self.writer.on_gpu("cuda_sync", kind, stream, times, self.next_ids(), members)

    def wait(self, wait: act.Wait) -> None:
        time, stream, correlation = self.events[wait.event]
        self.free_at[wait.stream] = max(self.free_at[wait.stream], time)
        end = self.now + 300 + self.noisy(1000)
        members = (
            f'"wait_on_stream": {stream}, "wait_on_cuda_event_record_corr_id": {correlation}, '
            f'"wait_on_cuda_event_id": {wait.event}, '
        )
        self.sync_record("Stream Wait Event", wait.stream, end, members)
        self.call("cudaStreamWaitEvent", end)

    def start_on(self, stream: int, call_end: int) -> int:
        launched = max(self.now + self.noisy(LAUNCH_LATENCY_NS), call_end + STREAM_GAP_NS)
        return max(launched, self.free_at[stream] + STREAM_GAP_NS)

    def launch(self, launch: act.Launch) -> Generator[int, int, None]:
        call_end = self.now + self.noisy(launch.call_duration)
        start = self.start_on(launch.stream, call_end)
        factor = self.settings.slowdown if self.settings.slowdown_kernel in launch.name else 1
        if launch.reduced_elements:
            last = yield start
            # The ranks move data together, so they finish together.
            transfer = round(launch.duration * factor)
            end = last + transfer
            size = 4 * launch.reduced_elements
            self.answers.collectives.append(Collective(size, last - start, transfer))
        else:
            end = start + self.noisy(launch.duration * factor * self.kernel_factor)
        if self.settings.quirk == "dependent_launch" and "gemm" not in launch.name:
            start = min(start, max(self.started_at[launch.stream] + 5000, call_end))
        self.started_at[launch.stream], self.free_at[launch.stream] = start, end
        self.work.append((start, end, COMMUNICATION if launch.reduced_elements else COMPUTE))
        self.attribute(launch.name, end - start)
        if self.writer:
            members = (
                f'{launch.arguments}"registers per thread": {launch.registers}, '
                f'"shared memory": {launch.shared_bytes}, "grid": [{launch.blocks}, 1, 1], '
                f'"block": [{launch.threads}, 1, 1]'
            )
            ids = self.next_ids()
            self.writer.on_gpu("kernel", launch.name, launch.stream, (start, end), ids, members)
        self.call("cudaLaunchKernel", call_end)

    def attribute(self, kernel: str, duration: int) -> None:
        answers = self.answers
        answers.kernels[kernel].add(duration)
        answers.steps[-1].launches += 1
        answers.steps[-1].kernel_ns += duration
        if op := self.innermost("cpu_op"):
            answers.ops[op.enter.name].add(duration)
        path = ""
        for item in self.open[self.thread]:
            name = item.enter.name
            if name.startswith(MODULE_PREFIX):
                path += "/" * bool(path) + name.removeprefix(MODULE_PREFIX)
                answers.modules[path].add(duration)
        for thread in {0, self.thread}:  # the main thread waits for autograd's
            for item in self.open[thread]:
                name = item.enter.name
                if item.enter.category == "user_annotation" and "ProfilerStep" not in name:
                    answers.regions[name].add(duration)

    def copy(self, copy: act.Copy) -> None:
        host = "Pageable" if copy.pageable else "Pinned"
        rate = PAGEABLE_BYTES_PER_NS if copy.pageable else PINNED_BYTES_PER_NS
        route = f"{host} -> Device" if copy.direction == "HtoD" else f"Device -> {host}"
        category, name, api = "gpu_memcpy", f"Memcpy {copy.direction} ({route})", "cudaMemcpyAsync"
        if copy.direction == "memset":
            category, name, api = "gpu_memset", "Memset (Device)", "cudaMemsetAsync"
            rate = MEMSET_BYTES_PER_NS
        call_end = self.now + self.noisy(5000)
        start = self.start_on(copy.stream, call_end)
        end = self.free_at[copy.stream] = start + self.noisy(1500 + copy.size / rate)
        self.work.append((start, end, TRANSFER))
        self.answers.transfers[copy.direction].add(end - start)
        stream = copy.stream
        if self.settings.quirk == "rocm_copies" and copy.direction == "DtoH":
            stream, api, call_end = 0, "hipMemcpyWithStream", end - WAKE_UP_NS
            name = "Memcpy DtoH (Device -> Host)"
        if self.writer:
            bandwidth = copy.size / (end - start)
            members = f'"bytes": {copy.size}, "memory bandwidth (GB/s)": {bandwidth:.4f}'
            self.writer.on_gpu(category, name, stream, (start, end), self.next_ids(), members)
        self.call(api, end + WAKE_UP_NS if copy.pageable else call_end)

    def allocate(self, block: act.Allocate) -> None:
        self.allocated += block.size
        self.reserved = max(self.reserved, -(-self.allocated // SEGMENT_BYTES) * SEGMENT_BYTES)
        self.answers.peak_allocated_bytes = max(self.answers.peak_allocated_bytes, self.allocated)
        self.now += 300
        if self.writer and self.settings.memory:
            members = (
                f'"Total Reserved": {self.reserved}, "Total Allocated": {self.allocated}, '
                f'"Bytes": {block.size}, "Addr": {block.address}'
            )
            self.writer.memory(self.thread, self.now, members)
