"""The things that a simulated host thread can do. Durations are nanoseconds, before noise."""

from dataclasses import dataclass

COMPUTE_STREAM, COPY_STREAM, COMMUNICATION_STREAM = 7, 13, 20


@dataclass(frozen=True)
class Enter:
    category: str  # cpu_op, python_function or user_annotation
    name: str
    arguments: str = ""  # JSON members, each followed by a comma
    flops: int = 0
    sequence: int | None = None  # ties a backward operator to its forward one, within a step


@dataclass(frozen=True)
class Leave:
    pass


@dataclass(frozen=True)
class SwitchThread:
    """Only one of the main thread and autograd's runs at a time."""

    backward: bool


@dataclass(frozen=True)
class Think:
    duration: float


@dataclass(frozen=True)
class Launch:
    name: str
    duration: float
    blocks: int
    threads: int = 128
    registers: int = 32
    shared_bytes: int = 0
    stream: int = COMPUTE_STREAM
    reduced_elements: int = 0  # of an all-reduce
    arguments: str = ""
    call_duration: float = 4500


@dataclass(frozen=True)
class Copy:
    direction: str  # HtoD, DtoH or memset
    size: int
    stream: int = COMPUTE_STREAM
    pageable: bool = False


@dataclass(frozen=True)
class Record:
    event: int
    stream: int


@dataclass(frozen=True)
class Wait:
    """A stream waits for an event."""

    event: int
    stream: int


@dataclass(frozen=True)
class Synchronize:
    stream: int


@dataclass(frozen=True)
class Poll:
    """One query of an event."""


@dataclass(frozen=True)
class ProfilerOverhead:
    duration: float


@dataclass(frozen=True)
class AllocatorCall:
    name: str  # cudaMalloc, or cudaFree, which first waits for the device
    duration: float


@dataclass(frozen=True)
class Allocate:
    address: int
    size: int  # negative to free


Action = (
    Enter
    | Leave
    | SwitchThread
    | Think
    | Launch
    | Copy
    | Record
    | Wait
    | Synchronize
    | Poll
    | ProfilerOverhead
    | AllocatorCall
    | Allocate
)
