"""What a PyTorch program does before the window opens: its steps, and the graphs it captures."""

from __future__ import annotations

import os

from gpuscope_recorder import is_main_thread

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from gpuscope_torch import TorchRecorder


def wrap(owner: Any, name: str, around: Callable[..., Any]) -> None:
    """Has calls of a method go to `around(method, object, ...)`."""
    import functools

    method = getattr(owner, name)

    @functools.wraps(method)
    def wrapped(*arguments: Any, **options: Any) -> Any:
        return around(method, *arguments, **options)

    setattr(owner, name, wrapped)


class Steps:
    """Counts from 1. A step ends with an optimizer's step, or else before a graph comes again."""

    def __init__(self, recorder: TorchRecorder, first: int, last: int) -> None:
        import atexit

        self.recorder, self.torch = recorder, recorder.torch
        self.first, self.last = first, last
        self.number = 1
        self.range: Any = None
        self.is_stepping = False  # one optimizer may call another
        self.optimizer: Callable[[], Any] = lambda: None  # of several, the first to step counts
        self.replayed: set[int] = set()  # in this step
        self.leading: set[int] = set()  # the graphs that have begun one
        self.is_compiling = getattr(getattr(self.torch, "compiler", None), "is_compiling", bool)
        optimizer = self.torch.optim.Optimizer
        with_hooks = optimizer.profile_hook_step
        optimizer.profile_hook_step = staticmethod(lambda step: self.counted(with_hooks(step)))
        wrap(self.torch.cuda.CUDAGraph, "replay", self.replay)
        atexit.register(self.say_if_too_few)
        if first == 1:
            recorder.window.opens = 0

    def counted(self, step: Callable[..., Any]) -> Callable[..., Any]:
        """PyTorch's own hooks run inside the optimizer's range, where no step can end."""
        import functools

        @functools.wraps(step)
        def counted_step(optimizer: Any, *arguments: Any, **options: Any) -> Any:
            if self.is_compiling():
                return step(optimizer, *arguments, **options)
            is_outermost = self.enter(optimizer)
            try:
                result = step(optimizer, *arguments, **options)
            finally:
                self.is_stepping &= not is_outermost
            if is_outermost and optimizer is self.optimizer():
                self.recorder.attempt("step", self.advance)
            return result

        return counted_step

    def enter(self, optimizer: Any) -> bool:
        import weakref

        if self.is_stepping:
            return False
        if self.recorder.is_capturing():  # from now on it steps inside a graph
            self.optimizer = lambda: None
        elif self.optimizer() is None:
            self.optimizer = weakref.ref(optimizer)
        self.is_stepping = True
        return True

    def replay(
        self, replay: Callable[..., Any], graph: Any, *arguments: Any, **options: Any
    ) -> Any:
        if self.optimizer() is None and not self.recorder.is_over:
            if self.replayed and (id(graph) in self.replayed or id(graph) in self.leading):
                self.replayed.clear()
                self.leading.add(id(graph))
                self.recorder.attempt("step", self.advance)
            self.replayed.add(id(graph))
        return replay(graph, *arguments, **options)

    def advance(self) -> None:
        """On any thread but the main one, the recorder's own thread sees to the window."""
        recorder = self.recorder
        if recorder.is_over:
            return
        self.end_range()
        self.number += 1
        if self.number == self.first:
            recorder.window.opens = 0
        elif self.number > self.last:
            recorder.window.closes = 0
        if is_main_thread() and recorder.can_be_interrupted():
            if self.number > self.last:
                recorder.stop()
            else:
                recorder.start()
        if recorder.recording_pid and self.number <= self.last:
            self.begin_range()

    def begin_range(self) -> None:
        self.range = self.torch.profiler.record_function(f"ProfilerStep#{self.number}")
        self.range.__enter__()

    def end_range(self) -> None:
        ended, self.range = self.range, None
        if ended:
            ended.__exit__(None, None, None)

    def say_if_too_few(self) -> None:
        if 1 < self.number <= self.last - bool(self.replayed and not self.optimizer()):
            self.recorder.write(
                "remark", f"ended in step {self.number}, before step {self.last} was over"
            )


class GraphCaptures:
    """A replay's kernels have no operators, so each capture before the window is recorded too."""

    def __init__(self, recorder: TorchRecorder) -> None:
        self.recorder = recorder
        self.under_way: set[int] = set()  # on any thread
        self.recorded = 0
        graph = getattr(getattr(recorder.torch, "cuda", None), "CUDAGraph", None)
        if graph:
            wrap(graph, "capture_begin", self.begin)
            wrap(graph, "capture_end", self.end)

    def path(self) -> str:
        return os.path.join(self.recorder.folder, f"captures.{self.recorder.process_name()}.json")

    def start(self) -> None:
        self.recorder.open_profiler(of_all_threads=False, with_memory=False)

    def save(self) -> None:
        """All go into one trace, since a server captures thousands of graphs."""
        piece = os.path.join(self.recorder.folder, f".{os.getpid()}.json")
        self.recorder.close_profiler(piece)
        with open(piece, "rb") as file:
            trace = file.read()
        os.remove(piece)
        head, opening, rest = trace.partition(b'"traceEvents": [')
        events, ending = rest[: rest.rindex(b"]")], b"]}"
        is_first = not os.path.exists(self.path())
        with open(self.path(), "wb" if is_first else "r+b") as file:
            file.seek(0 if is_first else -len(ending), os.SEEK_END)
            file.writelines([head + opening if is_first else b",", events, ending])

    def begin(self, begin: Callable[..., Any], graph: Any, *arguments: Any, **options: Any) -> Any:
        recorder = self.recorder
        with recorder.busy:
            is_idle = not (recorder.is_over or recorder.profiler) and recorder.can_be_interrupted()
            self.under_way.add(id(graph))
        is_wanted = is_idle and is_main_thread() and self.has_room()
        if is_wanted and recorder.attempt("start", self.start):
            self.recorded = id(graph)
        try:
            return begin(graph, *arguments, **options)
        except BaseException:
            self.finish(graph)
            raise

    def end(self, end: Callable[..., Any], graph: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return end(graph, *arguments, **options)
        finally:
            self.finish(graph)

    def finish(self, graph: Any) -> None:
        if self.recorded == id(graph):
            self.recorded = 0
            self.recorder.attempt("stop", self.save)
        self.under_way.discard(id(graph))

    def has_room(self) -> bool:
        if os.path.exists(self.path()) and os.path.getsize(self.path()) > self.recorder.most_growth:
            self.recorder.write(
                "remark",
                "captured more graphs than --max-size has room for, so later ones have no origins",
            )
            return False
        return True
