"""GPUs whose streams do nothing until the host, or a stream that runs, waits for them."""

import collections
import contextlib
import ctypes
import functools
import itertools
import threading
import time
import types

import numpy as np

from cupy.host_kernels import ALLOCATIONS, FIRST_NUMBER, OFFSET_BITS, launcher
from feedline._cuda.kernel import KERNELS

GPUS = 2

COUNTS = collections.Counter()
"""What has been asked for: launches by kernel, bytes copied by direction, and stalls."""

LIMITS = {"bytes": 1 << 33}  # of device memory

_lock = threading.RLock()
_numbers, _handles = itertools.count(FIRST_NUMBER), itertools.count(100)
_queues, _events, _freed = {}, {}, []


class _Current(threading.local):
    gpu, stream, running = 0, None, False


current = _Current()


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        super().__init__(f"CUDA error {status}")
        self.status = status


class _Queue:
    def __init__(self, gpu):
        self.gpu, self.work, self.done = gpu, collections.deque(), 0

    def add(self, work):
        """Return the count of work that will be done once this is."""
        assert self.gpu == current.gpu, "the stream belongs to another GPU"
        with _lock:
            self.work.append(work)
            return self.done + len(self.work)

    def run(self, until=None):
        with _lock:
            was_running, current.running = current.running, True
            try:
                while self.work and (until is None or self.done < until):
                    self.done += 1
                    self.work.popleft()()
            finally:
                current.running = was_running


def _queue(handle):
    return _queues.setdefault(-current.gpu, _Queue(current.gpu)) if handle <= 1 else _queues[handle]


def current_queue():
    return _queue(current.stream.ptr if current.stream else 1)


def _synchronize_device():
    COUNTS["stalls"] += 1
    with _lock:
        for queue in list(_queues.values()):
            queue.run()
        _freed.clear()


def _set_device(number):
    COUNTS[f"selections of GPU {number}"] += 1  # each makes a context there, at a cost in memory
    current.gpu = Device(number).id


class Device:
    compute_capability = "90"

    def __init__(self, device):
        if not 0 <= device < GPUS:
            raise CUDARuntimeError(101)
        self.id = device

    def __enter__(self):
        self._before, current.gpu = current.gpu, self.id

    def __exit__(self, *_):
        current.gpu = self._before


class Stream:
    def __init__(self, non_blocking=False):
        self.ptr = next(_handles)
        self.queue = _queues[self.ptr] = _Queue(current.gpu)
        self.synchronize = self.queue.run

    def __enter__(self):
        assert self.queue.gpu == current.gpu, "the stream belongs to another GPU"
        self._before, current.stream = current.stream, self

    def __exit__(self, *_):
        current.stream = self._before


class Event:
    def __init__(self, block=False, disable_timing=False):
        self.ptr = next(_handles)
        self.state = _events[self.ptr] = types.SimpleNamespace(queue=None, place=0, time=None)

    def __del__(self, events=_events):
        del events[self.ptr]

    @property
    def done(self):
        return self.state.queue.done >= self.state.place

    def synchronize(self):
        self.state.queue.run(self.state.place)


def _record(event, stream):
    state = _events[event]
    state.queue = _queue(stream)
    state.place = state.queue.add(lambda: setattr(state, "time", time.perf_counter()))


def _wait_for(stream, event):
    _queue(stream).add(functools.partial(_events[event].queue.run, _events[event].place))


def get_elapsed_time(start, end):
    return 1000 * (end.state.time - start.state.time)


def _garbage(size):
    block = np.full(size + 256, 0xA5, np.uint8)
    return block[-block.ctypes.data % 256 :][:size]


class PinnedMemory:
    def __init__(self, size, flags=0):
        self._bytes = _garbage(size)
        self.ptr = self._bytes.ctypes.data

    def __del__(self):
        """Freeing waits for the whole device. The collector may also run this inside a stream."""
        _freed.append(self._bytes)
        if not current.running:
            _synchronize_device()


class Memory(PinnedMemory):
    def __init__(self, size):
        self._number, self._bytes = next(_numbers), None
        if bytes_in_use() + size > LIMITS["bytes"]:
            raise CUDARuntimeError(2)
        super().__init__(size)
        ALLOCATIONS[self._number] = self.ptr, size, current.gpu
        self.ptr = self._number << OFFSET_BITS

    def __del__(self):
        super().__del__()
        ALLOCATIONS[self._number] = 0


def bytes_in_use():
    return int(ALLOCATIONS[:, 1].sum())


def is_device_address(address):
    return address >> OFFSET_BITS >= FIRST_NUMBER


def on_host(address, size):
    """Return where the bytes at an address of either kind really are."""
    if not is_device_address(address):
        return address
    number, offset = divmod(address, 1 << OFFSET_BITS)
    start, room, _ = ALLOCATIONS[number].tolist()
    assert offset + size <= room, "the bytes are outside their allocation, or it has been freed"
    return start + offset


def _copy(target, source, size, kind, stream):
    ends = ("device" if is_device_address(address) else "host" for address in (source, target))
    COUNTS[" to ".join(ends)] += size
    _queue(stream).add(lambda: ctypes.memmove(on_host(target, size), on_host(source, size), size))


class Module:
    def load(self, cubin):
        assert cubin.startswith(b"\x7fELF")
        self._cubin, self._gpu = cubin, current.gpu

    def get_function(self, name):
        assert name.encode() in self._cubin
        run = launcher(KERNELS[name])

        def launch(grid, block, arguments):
            assert current.gpu == self._gpu, "the module was loaded for another GPU"
            assert 0 < grid[0] < 1 << 31 and [type(a) for a in arguments] == [np.int64] * 2
            COUNTS[name.removeprefix("feedline_")] += 1
            work = functools.partial(run, self._gpu, *map(int, arguments), grid[0] * block[0])
            current_queue().add(work)

        return launch


class MemoryPool:
    """Array code gets its temporaries from NumPy here."""

    def malloc(self, size):
        raise NotImplementedError

    def set_limit(self, size):
        pass

    def free_all_blocks(self):
        pass


UnownedMemory = collections.namedtuple("UnownedMemory", "ptr size owner device_id")
MemoryPointer = collections.namedtuple("MemoryPointer", "mem offset")


@contextlib.contextmanager
def using_allocator(allocator):
    with np.errstate(all="ignore"):
        yield


runtime = types.SimpleNamespace(
    CUDARuntimeError=CUDARuntimeError,
    deviceSynchronize=_synchronize_device,
    driverGetVersion=lambda: 13000,
    eventRecord=_record,
    getDevice=lambda: current.gpu,
    getDeviceCount=lambda: GPUS,
    getDeviceProperties=lambda number: {"name": b"stand-in"},
    hostAllocPortable=1,
    memcpyAsync=_copy,
    memcpyDefault=4,
    setDevice=_set_device,
    streamLegacy=1,
    streamWaitEvent=_wait_for,
)
