"""Ask gpuscope about captures, and watch GPUs, from Python."""

from ._command import Answer, run
from ._display import Report
from ._errors import AnswerWarning, Error, GateError, UsageError
from ._monitor import Monitor
from ._profile import Profile
from ._profile import open as open

# Without open, so that `from gpuscope import *` leaves Python's own alone.
__all__ = [
    "Answer",
    "AnswerWarning",
    "Error",
    "GateError",
    "Monitor",
    "Profile",
    "Report",
    "UsageError",
    "run",
]
