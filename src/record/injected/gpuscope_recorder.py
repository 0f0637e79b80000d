"""When a profiler inside a Python program starts and stops, whichever profiler it is.

No failure here may reach the program: each goes into a file PID.trouble, which `gpuscope record`
reports, as it does a PID.remark.
"""

from __future__ import annotations

import _thread
import os
import sys
import time

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

TICK_SECONDS, RETRY_SECONDS, PATIENCE_SECONDS = 0.05, 0.005, 0.2
NEVER = float("inf")


def setting(name: str) -> str:
    return os.environ.get("GPUSCOPE_RECORD_" + name, "")


def precede(owner: Any, name: str, action: Callable[[], None]) -> None:
    """Has `action` run before each call of `owner.name`, if there is such a function."""
    original = getattr(owner, name, None)

    def preceded(*arguments: Any, **options: Any) -> Any:
        action()
        return original and original(*arguments, **options)

    if original:
        setattr(owner, name, preceded)


def is_main_thread() -> bool:
    import threading

    return _thread.get_ident() == threading.main_thread().ident


class Window:
    """When to record, in seconds since 1970. With --signal, gpuscope keeps that in a file."""

    def __init__(self) -> None:
        self.path = setting("WINDOW")
        start = int(setting("START_NS") or time.time_ns()) + int(setting("DELAY_NS") or 0)
        self.opens = NEVER if self.path else start / 1e9
        self.closes = self.opens + float(setting("DURATION_NS") or "inf") / 1e9

    def look_again(self) -> None:
        if not self.path:
            return
        try:
            with open(self.path, "rb") as file:
                self.opens, self.closes = (ns / 1e9 for ns in memoryview(file.read()).cast("q"))
        except OSError:  # gpuscope is gone
            self.closes = 0

    def is_open(self) -> bool:
        return self.opens <= time.time() < self.closes

    def is_over(self) -> bool:
        return time.time() >= self.closes


class Depth:
    """How many `with` blocks are open."""

    count = 0

    def __enter__(self) -> None:
        self.count += 1

    def __exit__(self, *_: object) -> None:
        self.count -= 1


class Recorder:
    """A thread of ours watches the window, and the main thread starts and stops the profiler."""

    library = ""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.window = Window()
        # A forked child must leave its parent's profiler alone.
        self.scheduled_pid = self.recording_pid = 0
        self.busy = Depth()  # the main thread is in our own code
        self.is_over = self.is_saving = self.has_started = False
        self.fatal_signal = 0  # put off until the trace is written
        self.callbacks: list[Any] = []  # C holds pointers to them

    def start_profiler(self) -> None:
        raise NotImplementedError

    def save_profiler(self) -> None:
        raise NotImplementedError

    def pause_profiler(self) -> None:
        """Keeps it from growing, from any thread, while the main one is busy elsewhere."""

    def can_be_interrupted(self) -> bool:
        return True

    def is_full(self) -> bool:
        return False

    def on_full(self) -> None:
        raise NotImplementedError

    def on_import(self, module: Any) -> None:
        self.schedule()

    def write(self, kind: str, message: str | None) -> None:
        """Leaves a message for `gpuscope record`, or with None takes it back."""
        path = os.path.join(self.folder, f"{os.getpid()}.{kind}")
        try:
            if message is None:
                os.remove(path)
                return
            with open(path, "w", encoding="utf-8", errors="replace") as file:
                file.write(f"process {os.getpid()} {message}")
        except OSError:
            pass

    def fail(self, what: str, error: Exception) -> None:
        self.write("trouble", f"could not {what} the profiler: {type(error).__name__}: {error}")
        self.is_over = True

    def attempt(self, what: str, action: Callable[[], None]) -> bool:
        try:
            with self.busy:
                action()
        except Exception as error:
            self.fail(what, error)
            return False
        return True

    def schedule(self) -> None:
        import signal

        self.scheduled_pid = os.getpid()
        self.window.look_again()
        if is_main_thread():
            if signal.getsignal(signal.SIGURG) == signal.SIG_DFL:  # by default it is ignored
                signal.signal(signal.SIGURG, self.wake)
            self.start()
        # Unknown to `threading`, for programs that wait for every thread which that lists.
        _thread.start_new_thread(self.watch, ())

    def watch(self) -> None:
        try:
            self.follow_the_window()
        except Exception as error:
            self.fail("watch", error)

    def follow_the_window(self) -> None:
        while not self.is_over:
            sys.setprofile(None)  # keeps this thread out of recorded stacks
            self.window.look_again()
            if self.window.is_over():
                self.on_main_thread(self.stop)
            elif not self.recording_pid and self.window.is_open():
                self.on_main_thread(self.start)
            elif self.recording_pid and self.is_full():
                self.on_main_thread(self.on_full)
            time.sleep(TICK_SECONDS)

    def wake(self, number: int, frame: object) -> None:
        """Running any bytecode is enough."""

    def wake_main_thread(self) -> None:
        """Only from a wait of Python's own, which is sure to go on after a signal."""
        import signal
        import threading

        main = threading.main_thread().ident or 0
        frame = sys._current_frames().get(main)
        is_waiting = frame and frame.f_globals.get("__name__") in ("threading", "selectors")
        if is_waiting and signal.getsignal(signal.SIGURG) == self.wake:
            signal.pthread_kill(main, signal.SIGURG)

    def on_main_thread(self, action: Callable[[], None], patience: float = NEVER) -> None:
        """Runs `action` between two bytecodes of the main thread, and waits for that."""
        import ctypes
        import signal

        pid, began = os.getpid(), time.monotonic()
        state = "declined"
        interruptions: list[int] = []

        def run(_: object) -> int:
            nonlocal state
            if os.getpid() != pid or self.busy.count or not self.can_be_interrupted():
                state = "declined"
                return 0
            state = "running"
            # No exception gets out of here, so Ctrl-C has to wait.
            is_usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
            if is_usual:
                signal.signal(signal.SIGINT, lambda number, _: interruptions.append(number))
            try:
                action()
            finally:
                if is_usual:
                    signal.signal(signal.SIGINT, signal.default_int_handler)
                state = "done"
            return 0

        callback = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(run)
        self.callbacks.append(callback)
        while state != "done" and time.monotonic() < began + patience:
            if state == "declined":
                state = "pending"
                if ctypes.pythonapi.Py_AddPendingCall(callback, None) != 0:
                    state = "declined"
            is_late = time.monotonic() > began + PATIENCE_SECONDS
            time.sleep(TICK_SECONDS if is_late else RETRY_SECONDS)
            if is_late and state != "running" and state != "done" and action != self.start:
                self.pause_profiler()
            if state == "pending":
                self.wake_main_thread()
        if interruptions:
            time.sleep(RETRY_SECONDS)
            os.kill(pid, signal.SIGINT)

    def start(self) -> None:
        is_due = self.scheduled_pid == os.getpid() and self.window.is_open()
        if self.is_over or self.recording_pid or not is_due:
            return
        self.write(
            "trouble",
            "ended before it could write its trace, which the profiler keeps in memory; "
            "for a program that crashes or is killed, close the window sooner with --duration",
        )
        if self.attempt("start", self.start_profiler):
            self.recording_pid = os.getpid()
            if not self.has_started:
                self.stop_at_every_exit()
            self.has_started = True

    def save(self) -> None:
        if self.recording_pid == os.getpid() and not self.is_saving:
            self.is_saving = True
            if self.attempt("stop", self.save_profiler):
                self.write("trouble", None)
            self.is_saving, self.recording_pid = False, 0
        if self.fatal_signal and not self.is_saving:
            os.kill(os.getpid(), self.fatal_signal)

    def stop(self) -> None:
        self.is_over = True
        if self.recording_pid == os.getpid() and not is_main_thread():
            self.on_main_thread(self.stop, patience=5)  # it may be waiting for this one
        else:
            self.save()

    def stop_at_every_exit(self) -> None:
        import atexit
        import signal

        def end(number: int, _: object) -> None:
            signal.signal(number, signal.SIG_DFL)  # a second one does not wait for the trace
            self.fatal_signal = number
            self.stop()

        def restore_signals() -> None:
            for number in fatal:
                if signal.getsignal(number) is end:
                    signal.signal(number, signal.SIG_DFL)

        atexit.register(self.stop)
        precede(os, "_exit", self.stop)  # how multiprocessing ends a forked worker
        fatal = (signal.SIGTERM, signal.SIGHUP)
        for number in fatal:
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, end)
        os.register_at_fork(after_in_child=restore_signals)
