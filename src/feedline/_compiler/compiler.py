"""Compiles one kernel to an object file that needs neither Numba nor Python to run.

Numba translates each function to LLVM IR, and stops there. Left to itself it would optimize and
assemble every helper again inside each caller, for the processor settings of the whole process.
Here the pieces are linked first, then optimized and assembled once, for `processor.PROCESSOR`.
"""

import contextlib
import functools
import gc
from collections.abc import Callable, Iterator
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen, compiler, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from feedline._compiler import language
from feedline._compiler.language import reinterpret, span_at
from feedline._compiler.lowering.base import I64, Emitter, Value, primitive
from feedline._compiler.lowering.vectors import define_shuffle
from feedline._compiler.processor import target_machine


class _Draft(codegen.CodeLibrary):
    """Collects unoptimized IR, and the libraries that it calls."""

    def __init__(self, name: str) -> None:
        super().__init__(cpu_target.target_context.codegen(), name)
        self.sources: list[str] = []
        self.callees: list[codegen.CodeLibrary] = []

    def add_ir_module(self, module: Any) -> None:
        self.sources.append(str(module))

    add_llvm_module = add_ir_module

    def add_linking_library(self, library: codegen.CodeLibrary) -> None:
        self.callees.append(library)

    def finalize(self) -> None:
        self._finalized = True

    def get_function(self, *_: Any) -> Any:
        raise NotImplementedError("A draft holds no finished code.")

    get_llvm_str = get_asm_str = get_function


@functools.cache
def _translate(function: Callable[..., Any], arguments: tuple[types.Type, ...]) -> Any:
    """Return Numba's compile result for one set of argument types."""
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt = flags.boundscheck = flags.debuginfo = False
    flags.error_model = "numpy"
    flags.no_rewrites = False
    flags.forceinline = language.HELPERS.get(function, True)
    contexts = cpu_target.typing_context, cpu_target.target_context
    draft = _Draft(function.__qualname__)
    result = compiler.compile_extra(*contexts, function, arguments, None, flags, {}, library=draft)
    if not flags.forceinline:
        _apart.add(result.fndesc.mangled_name)
    return result


_apart: set[str] = set()
_defined: set[Callable[..., Any]] = set()


def _call(emit: Emitter, function: Callable[..., Any], *arguments: Value) -> tuple[Any, _Draft]:
    callee = _translate(function, tuple(types.unliteral(value.kind) for value in arguments))
    status, result = emit.context.call_internal_no_propagate(
        emit.builder, callee.fndesc, callee.signature, [value.code for value in arguments]
    )
    with cgutils.if_unlikely(emit.builder, status.is_error):
        emit.intrinsic("llvm.trap", ir.VoidType())
    return result, callee.library


def _define_helper(function: Callable[..., Any]) -> None:
    def returned(*arguments: types.Type) -> types.Type:
        return _translate(function, tuple(map(types.unliteral, arguments))).signature.return_type

    @primitive(function, returned)
    def _call_helper(emit: Emitter, *arguments: Value) -> Any:
        result, library = _call(emit, function, *arguments)
        emit.context.add_linking_libs([library])
        return result


def _define_new_names(kernel: Callable[..., int]) -> None:
    for function in language.SHUFFLES.keys() - _defined:
        define_shuffle(function, language.SHUFFLES[function])
    for function in {kernel, *language.HELPERS} - _defined:
        _define_helper(function)
    _defined.update([kernel], language.SHUFFLES, language.HELPERS)


def _export(entry: Callable[..., int], symbol: str) -> _Draft:
    """Return a library in which `symbol` calls `entry` by the C convention."""
    context, draft = cpu_target.target_context, _Draft(symbol)
    module = context.create_module(symbol)
    function = ir.Function(module, ir.FunctionType(I64, [I64] * 7), symbol)
    emit = Emitter(context, ir.IRBuilder(function.append_basic_block()), types.int64)
    result, library = _call(emit, entry, *(Value(types.int64, code) for code in function.args))
    emit.builder.ret(result)
    draft.add_ir_module(module)
    draft.add_linking_library(library)
    return draft


def _link(root: _Draft) -> llvm.ModuleRef:
    libraries: list[codegen.CodeLibrary] = [root]
    linked = llvm.parse_assembly(root.sources[0])
    for library in libraries:  # grows as callees are found
        is_draft = isinstance(library, _Draft)
        if is_draft:
            libraries += [c for c in dict.fromkeys(library.callees) if c not in libraries]
        for source in library.sources if is_draft else [library.get_llvm_str()]:
            module = llvm.parse_assembly(source)
            for function in module.functions:
                if not function.is_declaration:
                    function.linkage = "weak_odr"  # Numba's own helpers may arrive twice
            linked.link_in(module)
    return linked


@contextlib.contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Numba makes millions of objects, and collecting as usual takes a fifth of its time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(thresholds[0] and 200_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@_seldom_collecting()
def linked_module(
    kernel: Callable[..., Any], entry: Callable[..., int], symbol: str
) -> llvm.ModuleRef:
    """Return the unoptimized code of `entry`, which takes seven integers and calls the kernel."""
    _define_new_names(kernel)
    return _link(_export(entry, symbol))


def optimize(module: llvm.ModuleRef, symbol: str, machine: llvm.TargetMachine) -> None:
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration:
            value.linkage = "external" if value.name == symbol else "internal"
        if value.name in _apart:
            value.add_function_attribute("noinline")
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    # Kernels say where they want vectors. Automatic ones add set-up code to short loops.
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_unrolling = False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)


@global_compiler_lock
def compile_kernel(
    kernel: Callable[..., int], job: np.dtype, source: np.dtype, target: np.dtype, symbol: str
) -> bytes:
    """Return an object file that exports `symbol(job, source, size, target, size, work, size)`."""
    job_size, source_type, target_type = job.itemsize, source.type, target.type

    def entry(
        row: int, read: int, reads: int, write: int, writes: int, work: int, size: int
    ) -> int:
        return kernel(
            reinterpret(span_at(row, job_size), job)[0],
            reinterpret(span_at(read, reads), source_type),
            reinterpret(span_at(write, writes), target_type),
            span_at(work, size),
        )

    module, machine = linked_module(kernel, entry, symbol), target_machine()
    optimize(module, symbol, machine)
    missing = [f.name for f in module.functions if f.name.startswith(("numba_", "NRT_", "Py"))]
    if missing:
        raise TypeError(f"Kernel {kernel.__name__} needs Numba's run-time library: {missing}.")
    return bytes(machine.emit_object(module))
