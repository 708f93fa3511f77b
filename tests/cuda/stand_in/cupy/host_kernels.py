"""Runs a GPU kernel's own LLVM IR on the host, with every load and store checked.

A device address is an allocation's number and an offset, so it means nothing to the host. A kernel
faults if it follows a host address, leaves an allocation, uses one that is freed or that is on
another GPU, or breaks the alignment that the GPU's instruction would need.
"""

import ctypes
import functools
import itertools
import re
from pathlib import Path
from typing import NamedTuple

import llvmlite.binding as llvm
import numpy as np

from feedline._compiler import loader
from feedline._compiler.processor import target_machine
from feedline._cuda.binaries import cache_path
from feedline._cuda.kernel import BLOCK_SIZE

OFFSET_BITS, FIRST_NUMBER, MOST = 40, 1 << 10, 1 << 16

ALLOCATIONS = np.zeros((MOST, 3), np.int64)  # each one's host address, size and GPU

WATCHED = np.zeros(2, np.int64)
"""The start and end of some device addresses. A launch tells how its threads used them."""


class Use(NamedTuple):
    blocks: int
    busy_blocks: int  # with a thread that was called
    watching_blocks: int  # with one that touched the watched addresses
    reach: int  # the longest run of those that one thread touched


_DRIVER = f"""
@watched = internal global [2 x i64] zeroinitializer
@lowest = internal global i64 0
@highest = internal global i64 0
@allocations = internal global ptr null
@gpu = internal global i64 0
@fault = internal global i64 0
@nowhere = internal global [4096 x i8] zeroinitializer, align 64

define internal void @raise_to(ptr %place, i64 %value) {{
  %old = load i64, ptr %place
  %new = call i64 @llvm.umax.i64(i64 %old, i64 %value)
  store i64 %new, ptr %place
  ret void
}}
define internal ptr @faulted(i64 %address) {{
  store volatile i64 %address, ptr @fault
  ret ptr @nowhere
}}
define internal ptr @device_pointer(i64 %address) {{
  %less = sub i64 %address, 1
  %is_hosts = icmp ult i64 %less, {(FIRST_NUMBER << OFFSET_BITS) - 1}
  %kept = select i1 %is_hosts, i64 {(MOST - 1) << OFFSET_BITS}, i64 %address
  %pointer = inttoptr i64 %kept to ptr
  ret ptr %pointer
}}
define internal ptr @checked(ptr %pointer, i64 %size, i64 %alignment) noinline {{
  %address = ptrtoint ptr %pointer to i64
  %number = lshr i64 %address, {OFFSET_BITS}
  %is_local = icmp ult i64 %number, {FIRST_NUMBER}
  %mask = sub i64 %alignment, 1
  %odd = and i64 %address, %mask
  %is_aligned = icmp eq i64 %odd, 0
  br i1 %is_local, label %local, label %device
local:
  br i1 %is_aligned, label %own, label %bad
own:
  ret ptr %pointer
device:
  %table = load ptr, ptr @allocations
  %row = and i64 %number, {MOST - 1}
  %entry = getelementptr [3 x i64], ptr %table, i64 %row
  %facts = load [3 x i64], ptr %entry
  %start = extractvalue [3 x i64] %facts, 0
  %room = extractvalue [3 x i64] %facts, 1
  %owner = extractvalue [3 x i64] %facts, 2
  %offset = and i64 %address, {(1 << OFFSET_BITS) - 1}
  %end = add i64 %offset, %size
  %fits = icmp ule i64 %end, %room
  %current = load i64, ptr @gpu
  %is_ours = icmp eq i64 %owner, %current
  %is_sound = and i1 %fits, %is_aligned
  %is_good = and i1 %is_sound, %is_ours
  br i1 %is_good, label %good, label %bad
good:
  %watched = load [2 x i64], ptr @watched
  %from = extractvalue [2 x i64] %watched, 0
  %to = extractvalue [2 x i64] %watched, 1
  %is_after = icmp uge i64 %address, %from
  %is_before = icmp ult i64 %address, %to
  %is_watched = and i1 %is_after, %is_before
  br i1 %is_watched, label %seen, label %translate
seen:
  %beyond = add i64 %address, %size
  %low = load i64, ptr @lowest
  %high = load i64, ptr @highest
  %lower = call i64 @llvm.umin.i64(i64 %low, i64 %address)
  %higher = call i64 @llvm.umax.i64(i64 %high, i64 %beyond)
  store i64 %lower, ptr @lowest
  store i64 %higher, ptr @highest
  br label %translate
translate:
  %sum = add i64 %start, %offset
  %found = inttoptr i64 %sum to ptr
  ret ptr %found
bad:
  %dummy = call ptr @faulted(i64 %address)
  ret ptr %dummy
}}
define i64 @launch(
  ptr %allocations, ptr %watch, ptr %uses, i64 %gpu, i64 %jobs, i64 %count, i64 %threads
) {{
start:
  %watched = load [2 x i64], ptr %watch
  store [2 x i64] %watched, ptr @watched
  store ptr %allocations, ptr @allocations
  store i64 %gpu, ptr @gpu
  store i64 0, ptr @fault
  br label %next
next:
  %left = phi i64 [%threads, %start], [%index, %next]
  %index = sub i64 %left, 1
  %block = udiv i64 %index, {BLOCK_SIZE}
  %thread = urem i64 %index, {BLOCK_SIZE}
  store volatile i64 -1, ptr @lowest
  store volatile i64 0, ptr @highest
  %ran = call i64 @one_thread(i64 %jobs, i64 %count, i64 %block, i64 %thread, i64 0, i64 0, i64 0)
  %low = load volatile i64, ptr @lowest
  %high = load volatile i64, ptr @highest
  %reach = call i64 @llvm.usub.sat.i64(i64 %high, i64 %low)
  %busy = getelementptr [2 x i64], ptr %uses, i64 %block, i64 0
  %longest = getelementptr [2 x i64], ptr %uses, i64 %block, i64 1
  call void @raise_to(ptr %busy, i64 %ran)
  call void @raise_to(ptr %longest, i64 %reach)
  %fault = load volatile i64, ptr @fault
  %is_clean = icmp eq i64 %fault, 0
  %has_more = icmp sgt i64 %index, 0
  %goes_on = and i1 %is_clean, %has_more
  br i1 %goes_on, label %next, label %done
done:
  ret i64 %fault
}}
"""

_TYPE, _NAME = r"<[^>]*>|\w+", r'%(?:"[^"]*"|[-\w.$]+)'
_ACCESS = re.compile(
    rf"^(.*\b(?:load|store) ({_TYPE})[ ,].*?ptr )({_NAME})(, align (\d+).*)$", re.M
)
_ADDING = re.compile(rf"^(.*\batomicrmw add ptr )({_NAME})(, i64 .*)$", re.M)
_CLEARING = re.compile(
    rf"^(.*@llvm\.memset[^(]*\()ptr [^%,]*({_NAME})(, i8 \S+, i64 (\S+),.*)$", re.M
)


def _instrumented(code):
    names = (f"%checked.{number}" for number in itertools.count())

    def checked(before, pointer, after, size, alignment):
        name = next(names)
        call = f"{name} = call ptr @checked(ptr {pointer}, i64 {size}, i64 {alignment})"
        return f"  {call}\n{before}{name}{after}"

    def access(match):
        size = f"ptrtoint (ptr getelementptr ({match[2]}, ptr null, i32 1) to i64)"
        return checked(match[1], match[3], match[4], size, match[5])

    code = _ACCESS.sub(access, code)
    code = _ADDING.sub(lambda m: checked(m[1], m[2], m[3], 8, 8), code)
    code = _CLEARING.sub(lambda m: checked(f"{m[1]}ptr ", m[2], m[3], m[4], 1), code)
    code = re.sub(r"^attributes (#\d+) = .*", r"attributes \1 = { nounwind }", code, flags=re.M)
    return re.sub(rf"inttoptr i64 ({_NAME}) to ptr", r"call ptr @device_pointer(i64 \1)", code)


def _object_code(kernel):
    from feedline._compiler.compiler import optimize
    from feedline._cuda.compiler import thread_code

    module, machine = llvm.parse_assembly(thread_code(kernel)), target_machine()
    optimize(module, "one_thread", machine)
    return machine.emit_object(llvm.parse_assembly(_instrumented(str(module)) + _DRIVER))


@functools.cache
def _loaded(kernel):
    version = loader.digest_of("", [Path(__file__)])
    with loader.compiling:
        path = cache_path(kernel, f"{version}.o")
        code = loader.cached(path, lambda: _object_code(kernel))
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
    prototype = ctypes.PYFUNCTYPE(*[ctypes.c_int64] * 8)
    return prototype(engine.get_function_address("launch")), engine


def launcher(kernel):
    """Return a function that runs a launch's threads, last first, and raises if one faults."""
    loaded = _loaded(kernel)  # with the engine that owns the code

    def launch(gpu, jobs, count, blocks):
        uses = np.zeros((blocks, 2), np.int64)
        tables = (table.ctypes.data for table in (ALLOCATIONS, WATCHED, uses))
        if address := loaded[0](*tables, gpu, jobs, count, blocks * BLOCK_SIZE):
            raise RuntimeError(f"{kernel.name} made an illegal access at {address:#x}")
        return Use(blocks, *np.count_nonzero(uses, axis=0).tolist(), int(uses[:, 1].max()))

    return launch
