"""Compiles a kernel to PTX. Numba and LLVM do it as for the CPU; only the target differs."""

import functools
import re
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.compiler_lock import global_compiler_lock
from numba.np import numpy_support

from feedline._compiler.compiler import linked_module, optimize
from feedline._compiler.language import Record, reinterpret, span_at
from feedline._compiler.lowering.base import I8, I32, SPAN, Emitter, SpanType, Value, primitive
from feedline._cuda.kernel import BLOCK_SIZE, DeviceKernel, elements, own_bytes, scalar, split_index

_TRIPLE = "nvptx64-nvidia-cuda"
_OLDEST_GPU = "sm_75"  # that CUDA 13 supports. The assembler suits its PTX to any later one.

_ENTRY = """
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
define ptx_kernel void @{name}(i64 %jobs, i64 %count) {{
  %ctaid = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = zext i32 %ctaid to i64
  %thread = zext i32 %tid to i64
  call i64 @one_thread(i64 %jobs, i64 %count, i64 %block, i64 %thread, i64 0, i64 0, i64 0)
  ret void
}}
"""

# Spans claim no alignment, for which a GPU would load a byte at a time.
_UNALIGNED = re.compile(r"^(.*\b(?:load|store) .*), align 1$", re.MULTILINE)


def _lane_type(vector: Any) -> types.Type:
    return types.int64 if vector.element.kind in "iu" else numpy_support.from_dtype(vector.element)


@primitive(scalar, _lane_type)
def _scalar(emit: Emitter, vector: Value) -> Any:
    lane = emit.builder.extract_element(vector.code, I32(0))
    held = numpy_support.from_dtype(vector.kind.element)
    return emit.context.cast(emit.builder, lane, held, emit.result)


@primitive(split_index, types.UniTuple(types.int64, 2))
def _split_index(emit: Emitter, index: Value, count: Value) -> Any:
    operands = emit.integer(index), emit.integer(count)
    parts = emit.builder.udiv(*operands), emit.builder.urem(*operands)
    return emit.context.make_tuple(emit.builder, emit.result, parts)


@primitive(own_bytes, SpanType(np.dtype(np.uint8)), types.IntegerLiteral)
def _own_bytes(emit: Emitter, size: Value) -> Any:
    memory = cgutils.alloca_once(emit.builder, ir.ArrayType(I8, size.kind.literal_value))
    memory.align = 16
    return emit.aggregate(SPAN, [emit.builder.bitcast(memory, I8.as_pointer()), emit.integer(size)])


def _without_spans(kernel: DeviceKernel) -> Callable[[Record, int], None]:
    if not kernel.types:
        return kernel.function
    function, (source, target) = kernel.function, (dtype.type for dtype in kernel.types)

    def call(job: Record, index: int) -> None:
        function(job, elements(job.source, source), elements(job.target, target), index)

    return call


@functools.cache
@global_compiler_lock
def thread_code(kernel: DeviceKernel) -> str:
    """Return the LLVM IR of `one_thread(jobs, count, block, thread, 0, 0, 0)`.

    It returns whether the thread had work.
    """
    function, job_type, job_size = _without_spans(kernel), kernel.job, kernel.job.itemsize

    def entry(jobs: int, count: int, block: int, thread: int, _a: int, _b: int, _c: int) -> int:
        starts = reinterpret(span_at(jobs + count * job_size, 8 * count), np.int64)
        number, end = 0, count
        while end - number > 1:  # of jobs that start together, only the last has blocks
            middle = number + end >> 1
            number, end = (middle, end) if starts[middle] <= block else (number, middle)
        job = reinterpret(span_at(jobs + number * job_size, job_size), job_type)[0]
        index = (block - starts[number]) * BLOCK_SIZE + thread
        if index >= job.threads:
            return 0
        function(job, index)
        return 1

    code = _UNALIGNED.sub(r"\1", str(linked_module(function, entry, "one_thread")))
    return code.replace("@sqrt(", "@llvm.sqrt.f64(")  # a GPU has no C library


@global_compiler_lock
def compile_ptx(kernel: DeviceKernel) -> str:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(_TRIPLE).create_target_machine(cpu=_OLDEST_GPU, opt=3)
    portable = re.sub(r"^target .*", "", thread_code(kernel), flags=re.MULTILINE)
    portable = portable.replace(" seq_cst", " monotonic")  # only a later launch reads a counter
    target = f'target triple = "{_TRIPLE}"\ntarget datalayout = "{machine.target_data}"\n'
    module = llvm.parse_assembly(target + portable + _ENTRY.format(name=kernel.name))
    optimize(module, kernel.name, machine)
    return str(machine.emit_assembly(module))
