"""Writes logs of the CUPTI recorder from known events."""

import struct

from test_opencl_log import HEADER, packed

PROCESS, NAME, DEVICE, KERNEL, COPY, MEMSET, RUNTIME, DRIVER, SYNC, EVENT = range(1, 11)
ALLOCATION, OVERHEAD, PUSH, POP, START, END = range(11, 17)
NONE = 0xFFFFFFFF
EPOCH = 17 * 10**17
keys = {None: 0}


def key(text):
    return keys.setdefault(text, len(keys))


def moment(time):
    return 0 if time is None else EPOCH + time


def work(correlation, start, end, stream, node=0, device=0):
    return correlation, moment(start), moment(end), node, device, 1 + device, stream, 0


def kernel(correlation, start, end, name="_Z4gemmPf", stream=7, **more):
    shape = 80, 2, 1, 128, 1, 1, 40, 1024, 2048, 16
    head = work(correlation, start, end, stream, **more)
    return packed(KERNEL, "IqqQ4IQ10I", *head, key(name), *shape)


def transfer(correlation, start, end, size, kinds=(0, 0, 0), kind=COPY):
    return packed(kind, "IqqQ4IQ3B5x", *work(correlation, start, end, 7), size, *kinds)


def call(correlation, start, end, name="cudaLaunchKernel_v7000", thread=1, kind=RUNTIME):
    return packed(kind, "IqqQII", correlation, moment(start), moment(end), key(name), thread, 0)


def sync(correlation, start, end, sync_type, stream=NONE, event=NONE, kind=SYNC):
    times = moment(start), moment(end)
    return packed(kind, "Iqq4I", correlation, *times, sync_type, 1, stream, event)


def event(correlation, stream, number):
    return sync(correlation, None, None, 0, stream, number, EVENT)


def mark(kind, time, name=None, thread=1, domain=None, number=0):
    return packed(kind, "IqQQQ", thread, moment(time), key(domain), number, key(name))


def device():
    limits = 9, 0, 132, 32, 64, 32, 65536, 233472
    return packed(DEVICE, "9I4Q", 0, *limits, 80 << 30, 3352320000, 1980000, key("A GPU"))


def one_of_each():
    return [
        *(device(), mark(PUSH, 0, "step"), mark(START, 5, "request", number=1)),
        *(call(1, 10, 20), kernel(1, 30, 90), call(2, 21, 25, "cudaEventRecord"), event(2, 7, 5)),
        *(call(3, 26, 28, "cudaStreamWaitEvent"), sync(3, 26, 28, 2, 8, 5)),
        *(call(4, 30, 35, "cuLaunchKernel", kind=DRIVER), kernel(4, 95, 99, "scale", 8)),
        *(call(5, 40, 130, "cudaMemcpy"), transfer(5, 100, 120, 64, (2, 3, 1))),
        *(call(6, 140, 145, "cudaMemset"), transfer(6, 150, 155, 64, kind=MEMSET)),
        *(call(7, 160, 170, "cudaGraphLaunch"), kernel(7, 180, 190, node=3 << 32 | 1)),
        packed(ALLOCATION, "IqQQI2B2x", 8, moment(200), 4096, 512, 0, 0, 3),
        *(call(0, 210, 220, "Resource", kind=OVERHEAD), mark(END, 230, number=1), mark(POP, 240)),
    ]


def log(*records, rank=-1, size=-1, buffers_out=0, dropped=0, trouble=b"", pid=7):
    about = struct.pack("<Iii4Q256s", 130100, rank, size, 1, EPOCH, buffers_out, dropped, trouble)
    names = [packed(NAME, "IQ", 0, keys[text], text=text.encode()) for text in keys if text]
    body = b"".join([packed(PROCESS, f"{len(about)}s", about), *names, *records])
    return HEADER.pack(b"GPUSCOCU", 1, pid, HEADER.size + len(body), 0, 0, b"app") + body
