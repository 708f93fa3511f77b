"""GPUs whose streams do nothing until the host, or a stream that runs, waits for them.

The rules for a thread's context, its current stream and its capture mode are CUDA's and CuPy's.
"""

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
from feedline._cuda.kernel import BLOCK_SIZE, KERNELS

GPUS = 2

COUNTS = collections.Counter()
"""What has been asked for: launches by kernel, bytes copied by direction, and stalls."""

USES = collections.deque(maxlen=10_000)
"""The name and the `Use` of the latest launches that have run."""

LIMITS = {"bytes": 1 << 33}  # of device memory

_lock = threading.RLock()
_numbers, _handles = itertools.count(FIRST_NUMBER), itertools.count(100)
_queues, _events, _memory, _freed, _captures = {}, {}, {}, [], []


class _Current(threading.local):
    context, running, capture_mode = None, False, 0  # the context is a GPU's number

    def __init__(self):
        self.streams = [Stream.null] * GPUS
        self.entered = [[Stream.null] for _ in range(GPUS)]  # by `with`, which `use` bypasses

    @property
    def gpu(self):
        """The GPU that a call goes to. A thread that has chosen none gets a context on GPU 0."""
        if self.context is None:
            _set_device(0)
        return self.context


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
    return _queue(get_current_stream().ptr)


def get_current_stream():
    return current.streams[current.context or 0]


@contextlib.contextmanager
def capturing(stream):
    """Capture a CUDA graph in the default mode. Yield a list of the calls that would break it."""
    _captures.append(capture := types.SimpleNamespace(stream=stream.ptr, broken_by=[]))
    try:
        yield capture.broken_by
    finally:
        _captures.remove(capture)


def _break_captures(call, stream=None):
    for capture in _captures:
        if stream in (None, capture.stream):
            capture.broken_by.append(call)


def _unsafe(call):
    """Note a call that needs a context, and that only a relaxed thread may make in a capture."""
    current.gpu  # noqa: B018
    if current.capture_mode != runtime.streamCaptureModeRelaxed:
        _break_captures(call)


def exchange_capture_mode(mode):
    before, current.capture_mode = current.capture_mode, int(mode)
    return 0, before


def _synchronize_device():
    COUNTS["stalls"] += 1
    with _lock:
        for queue in list(_queues.values()):
            queue.run()
        _freed.clear()


def _wait_for_device(synchronize=_synchronize_device):
    _break_captures("deviceSynchronize")
    synchronize()


def _set_device(number):
    COUNTS[f"selections of GPU {number}"] += 1  # each makes a context there, at a cost in memory
    current.context = Device(number).id


def _set_context(handle):
    current.context = handle - 1 if handle else None


driver = types.SimpleNamespace(
    ctxGetCurrent=lambda: 0 if current.context is None else current.context + 1,
    ctxSetCurrent=_set_context,
)


class Device:
    compute_capability = "90"

    def __init__(self, device):
        if not 0 <= device < GPUS:
            raise CUDARuntimeError(101)
        self.id = device

    def __enter__(self):
        self._before, current.context = current.context, self.id

    def __exit__(self, *_):
        current.context = self._before


class Stream:
    def __init__(self, non_blocking=False, null=False):
        self.ptr = 0 if null else next(_handles)
        if not null:
            self.queue = _queues[self.ptr] = _Queue(current.gpu)

    def synchronize(self):
        _queue(self.ptr).run()

    def use(self):
        gpu = current.context or 0
        assert not self.ptr or self.queue.gpu == gpu, "the stream belongs to another GPU"
        current.streams[gpu] = self
        return self

    def __enter__(self):
        current.entered[current.gpu].append(self.use())

    def __exit__(self, *_):
        (entered := current.entered[current.gpu]).pop()
        entered[-1].use()


Stream.null = Stream(null=True)
current = _Current()


def _create_event(flags):
    _events[handle := next(_handles)] = types.SimpleNamespace(gpu=current.gpu)
    return handle


def _record(event, stream):
    _break_captures("eventRecord", stream)
    queue = _queue(stream)
    assert _events[event].gpu == queue.gpu, "the event belongs to another GPU"
    _events[event] = state = types.SimpleNamespace(gpu=queue.gpu, queue=queue)
    state.place = queue.add(lambda: setattr(state, "time", time.perf_counter()))


def _query(event):
    _unsafe("eventQuery")
    return 0 if _events[event].queue.done >= _events[event].place else 600


def _synchronize_event(event):
    _unsafe("eventSynchronize")
    _events[event].queue.run(_events[event].place)


def _wait_for(stream, event):
    _queue(stream).add(functools.partial(_events[event].queue.run, _events[event].place))


def order_after(stream, earlier):
    """Have one stream wait for another's work so far, as a library does for DLPack."""
    _record(event := _create_event(0), earlier)
    _wait_for(stream, event)


def _garbage(size):
    block = np.full(size + 256, 0xA5, np.uint8)
    return block[-block.ctypes.data % 256 :][:size]


def _allocate_pinned(size, flags):
    _unsafe("hostAlloc")
    block = _garbage(size)
    _memory[block.ctypes.data] = block
    return block.ctypes.data


def _allocate(size):
    _unsafe("malloc")
    if bytes_in_use() + size > LIMITS["bytes"]:
        raise CUDARuntimeError(2)
    number, block = next(_numbers), _garbage(size)
    ALLOCATIONS[number] = block.ctypes.data, size, current.gpu
    _memory[number << OFFSET_BITS] = block
    return number << OFFSET_BITS


def _free(address):
    """Freeing waits for the whole device. The collector may also run this inside a stream."""
    _unsafe("free")
    _freed.append(_memory.pop(address))
    if not current.running:
        _synchronize_device()
    if is_device_address(address):
        ALLOCATIONS[address >> OFFSET_BITS] = 0


class Memory:
    """For the tests' own use."""

    def __init__(self, size):
        self.ptr = _allocate(size)

    def __del__(self):
        _free(self.ptr)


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


def _set(target, value, size, stream):
    _queue(stream).add(lambda: ctypes.memset(on_host(target, size), value, size))


class Module:
    def load(self, cubin):
        _unsafe("moduleLoadData")
        assert cubin.startswith(b"\x7fELF")
        self._cubin, self._gpu = cubin, current.gpu

    def get_function(self, name):
        assert name.encode() in self._cubin
        run = launcher(KERNELS[name])

        def launch(grid, block, arguments, stream):
            assert current.gpu == self._gpu, "the module was loaded for another GPU"
            assert 0 < grid[0] < 1 << 31 and block == (BLOCK_SIZE,)
            assert [type(argument) for argument in arguments] == [np.int64] * 2
            COUNTS[short := name.removeprefix("feedline_")] += 1
            work = functools.partial(run, self._gpu, *map(int, arguments), grid[0])
            _queue(stream.ptr).add(lambda: USES.append((short, work())))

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
    deviceSynchronize=_wait_for_device,
    driverGetVersion=lambda: 13000,
    eventBlockingSync=1,
    eventCreateWithFlags=_create_event,
    eventDisableTiming=2,
    eventElapsedTime=lambda start, end: 1000 * (_events[end].time - _events[start].time),
    eventQuery=_query,
    eventRecord=_record,
    eventSynchronize=_synchronize_event,
    free=_free,
    freeHost=_free,
    getDevice=lambda: current.context or 0,
    getDeviceCount=lambda: GPUS,
    getDeviceProperties=lambda number: {"name": b"stand-in"},
    hostAlloc=_allocate_pinned,
    hostAllocPortable=1,
    malloc=_allocate,
    memGetInfo=lambda: (LIMITS["bytes"] - bytes_in_use(), LIMITS["bytes"]),
    memcpyAsync=_copy,
    memcpyDefault=4,
    memsetAsync=_set,
    setDevice=_set_device,
    streamCaptureModeRelaxed=2,
    streamLegacy=1,
    streamWaitEvent=_wait_for,
)
