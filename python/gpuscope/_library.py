"""include/gpuscope.h, in ctypes. The structs keep the header's names."""

import ctypes
import functools
from ctypes import POINTER, c_char, c_char_p, c_double, c_int, c_int32, c_int64, c_size_t, c_void_p
from typing import Any

from ._errors import Error, UsageError
from ._files import library

UNKNOWN = -(2**63)
THROTTLE_BITS = 16
MOST_XIDS = 8
BAD_ARGUMENT = -1
UNAVAILABLE = -5


def _struct(name: str, *runs: tuple[Any, str]) -> type[ctypes.Structure]:
    fields = [(member, kind) for kind, members in runs for member in members.split()]
    return type(name, (ctypes.Structure,), {"_fields_": fields})


Device = _struct(
    "gpuscope_device",
    (c_char_p, "id vendor name uuid pci_address driver"),
    (c_int32, "parent has_rates instance_id shares_memory"),
)
Backend = _struct(
    "gpuscope_backend", (c_char_p, "vendor looked_for problem"), (c_size_t, "device_count")
)
Sample = _struct(
    "gpuscope_sample",
    (c_int64, "time_ns"),
    (c_int32, "device state"),
    (c_double, "util_pct memory_util_pct sm_active_pct tensor_active_pct"),
    (c_int64, "memory_used_bytes memory_total_bytes"),
    (c_double, "temperature_c power_w power_limit_w energy_j clock_mhz memory_clock_mhz"),
    (c_int64, "throttles"),
    (c_double, "instant_power_w pcie_tx_bytes_per_s pcie_rx_bytes_per_s"),
    (c_double, "nvlink_tx_bytes_per_s nvlink_rx_bytes_per_s"),
    (c_int64, "ecc_corrected_errors ecc_uncorrected_errors xid_errors"),
    (ctypes.c_uint16 * MOST_XIDS, "xids"),
    (c_int64, "impossible_readings"),
)
Process = _struct("gpuscope_process", (c_int64, "pid memory_used_bytes"), (c_char * 16, "name"))
RecordingOptions = _struct(
    "gpuscope_recording_options",
    (c_size_t, "size"),
    (c_int64, "interval_ns"),
    (c_size_t, "capacity"),
    (c_void_p, "on_samples context"),
    (c_int64, "leave_profiler"),
)
Summary = _struct(
    "gpuscope_summary",
    (c_int64, "samples stalled_samples lost_samples missed_samples dropped_samples duration_ns"),
    (c_double, "peak_util_pct mean_util_pct mean_sm_active_pct mean_tensor_active_pct"),
    (c_int64, "peak_memory_bytes memory_total_bytes"),
    (c_double, "peak_temperature_c peak_power_w mean_power_w energy_j"),
    (c_int32, "energy_is_estimated verdict"),
    (c_int64, "throttles"),
    (c_double, "throttled_pct"),
    (c_double * THROTTLE_BITS, "throttle_pct"),
    (c_double, "peak_instant_power_w mean_pcie_tx_bytes_per_s mean_pcie_rx_bytes_per_s"),
    (c_double, "mean_nvlink_tx_bytes_per_s mean_nvlink_rx_bytes_per_s"),
    (c_double, "peak_pcie_tx_bytes_per_s peak_pcie_rx_bytes_per_s"),
    (c_double, "peak_nvlink_tx_bytes_per_s peak_nvlink_rx_bytes_per_s"),
    (c_int64, "ecc_corrected_errors ecc_uncorrected_errors xid_errors"),
    (ctypes.c_uint16 * MOST_XIDS, "xids"),
    (c_int64, "impossible_readings is_lost"),
)
Range = _struct(
    "gpuscope_range",
    (c_int64, "start_ns end_ns"),
    (c_int32, "thread depth"),
    (c_char * 104, "name"),
)

_ARRAY = (c_void_p, c_size_t, c_size_t)
# The result's type, then those of the arguments.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "status_text": (c_char_p, c_int),
    "state_name": (c_char_p, c_int),
    "throttle_name": (c_char_p, c_int),
    "verdict_name": (c_char_p, c_int),
    "open": (c_int, c_void_p, POINTER(c_void_p)),
    "close": (None, c_void_p),
    "get_device": (POINTER(Device), c_void_p, c_size_t),
    "get_backend": (POINTER(Backend), c_void_p, c_size_t),
    "read": (c_int, c_void_p, *_ARRAY),
    "read_processes": (c_int, c_void_p, c_size_t, *_ARRAY),
    "start": (c_int, c_void_p, POINTER(RecordingOptions)),
    "stop": (c_int, c_void_p),
    "fetch_samples": (c_int, c_void_p, *_ARRAY),
    "summarize": (c_int, c_void_p, c_size_t, POINTER(Summary), c_size_t),
    "push": (c_int, c_void_p, c_char_p),
    "pop": (c_int, c_void_p),
    "fetch_ranges": (c_int, c_void_p, *_ARRAY),
}


@functools.cache
def _function(name: str) -> Any:
    try:
        function = getattr(ctypes.CDLL(library()), f"gpuscope_{name}")
    except (OSError, AttributeError) as error:
        raise Error(f"cannot load libgpuscope: {error}; GPUSCOPE_LIBRARY can name it") from error
    function.restype, *arguments = _SIGNATURES[name]
    function.argtypes = arguments
    return function


def call(name: str, *arguments: object) -> Any:
    """Calls gpuscope_NAME, and raises where its status is negative."""
    result = _function(name)(*arguments)
    if isinstance(result, bytes):
        return result.decode()
    if isinstance(result, int) and result < 0:
        kind = UsageError if result == BAD_ARGUMENT else Error
        raise kind(f"gpuscope_{name}: {call('status_text', result)}", result)
    return result
