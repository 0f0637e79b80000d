"""Runs torch.profiler, or Triton's Proton, inside a program that knows nothing of it.

Until the program imports that library, nothing is loaded and nothing is changed.
"""

from __future__ import annotations

import os
import sys

from gpuscope_recorder import Recorder, setting

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from typing import Any

# They import torch, but only to start the processes that do the work.
LAUNCHERS = ("torchrun", "deepspeed", "accelerate")
LAUNCHER_MODULES = ("torch.distributed.run", "torch.distributed.launch")


class ProtonRecorder(Recorder):
    library = "triton"

    def start_profiler(self) -> None:
        self.proton = __import__("triton.profiler").profiler
        self.path = os.path.join(self.folder, f"process-{os.getpid()}")
        context = "python" if setting("STACKS") else "shadow"
        self.session = self.proton.start(self.path, context=context, hook="triton")

    def save_profiler(self) -> None:
        # A program's own call of finalize() ends every session.
        if not os.path.exists(self.path + ".hatchet") or not os.path.getsize(
            self.path + ".hatchet"
        ):
            self.proton.finalize(self.session)


class ImportWatcher:
    """A finder that finds nothing itself, and tells the recorder once its library has loaded."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.is_searching = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self.recorder.library or self.is_searching:
            return None
        import importlib.util

        self.is_searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.is_searching = False
        if spec and spec.origin:
            load = spec.loader.exec_module

            def load_and_tell(module: Any) -> None:
                load(module)
                if module.__name__ == name and self in sys.meta_path:
                    sys.meta_path.remove(self)
                    if not is_launcher():
                        self.recorder.attempt("start", lambda: self.recorder.on_import(module))

            spec.loader.exec_module = load_and_tell
        return spec


def is_launcher() -> bool:
    # While Python imports the packages above `-m MODULE`, only orig_argv names the module.
    words = getattr(sys, "orig_argv", [])
    module = words[words.index("-m") + 1] if sys.argv[:1] == ["-m"] and "-m" in words else ""
    return module in LAUNCHER_MODULES or os.path.basename("".join(sys.argv[:1])) in LAUNCHERS


def install() -> None:
    if setting("PYTORCH"):
        from gpuscope_torch import TorchRecorder

        sys.meta_path.insert(0, ImportWatcher(TorchRecorder(setting("PYTORCH"))))
    elif setting("PROTON"):
        sys.meta_path.insert(0, ImportWatcher(ProtonRecorder(setting("PROTON"))))
