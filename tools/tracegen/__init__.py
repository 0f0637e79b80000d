"""Generates PyTorch profiler traces of a simulated training program, with their known answers.

    answers = tracegen.write(path, tracegen.Settings(seed=3, fault="blocking_sync"))

It shares no code with gpuscope, so its answers are an independent check of gpuscope's.
"""

from .answers import Answers, Total
from .generate import simulate, sized, true_saving_ns, write, write_job
from .settings import FAULTS, GPUS, LOOK_ALIKES, QUIRKS, Settings

__all__ = [
    "FAULTS",
    "GPUS",
    "LOOK_ALIKES",
    "QUIRKS",
    "Answers",
    "Settings",
    "Total",
    "simulate",
    "sized",
    "true_saving_ns",
    "write",
    "write_job",
]
