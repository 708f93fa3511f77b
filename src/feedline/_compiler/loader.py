"""Finds a kernel's machine code in memory, on disk, or else by compiling it."""

import ast
import atexit
import functools
import hashlib
import importlib.util
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from feedline._compiler.language import CHECK_BOUNDS
from feedline._compiler.processor import PROCESSOR, target_machine
from feedline._core.cache_folder import kernel_folder, open_trusted, publishing

_PACKAGE = Path(__file__).parent.parent
_DIGEST_SIZE = hashlib.sha256().digest_size
_STARTED = time.time()
compiling = threading.RLock()
_addresses: dict[str, int] = {}


@atexit.register
def _finish_compiling() -> None:
    """LLVM crashes if it is torn down while a background thread is inside it."""
    with compiling:
        return


def digest_of(facts: object, paths: Iterable[Path]) -> str:
    """Hash source files. One that was changed under this process may not be what it imported.

    The digest is then this process's own, so that old code is never stored under new text.
    """
    digest = hashlib.sha256(repr(facts).encode())
    for path in sorted(paths):
        digest.update(path.read_bytes())
        status = path.stat()
        if any(_STARTED <= moment <= time.time() for moment in (status.st_ctime, status.st_mtime)):
            digest.update(repr(_STARTED).encode())
    return digest.hexdigest()[:20]


@functools.cache
def cache_folder() -> Path:
    """Return the folder for this processor and this compiler: any edit selects a new one."""
    facts = llvmlite.__version__, llvm.get_process_triple(), PROCESSOR, CHECK_BOUNDS
    return kernel_folder(digest_of(facts, (_PACKAGE / "_compiler").rglob("*.py")))


def _imported_by(node: ast.AST, package: str) -> Iterator[str]:
    """Yield the names that may be modules. Imports in functions give a kernel no globals."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        parent = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
        yield from (parent, *(f"{parent}.{alias.name}" for alias in node.names))
    elif not isinstance(node, ast.FunctionDef | ast.expr):
        for child in ast.iter_child_nodes(node):
            yield from _imported_by(child, package)


@functools.cache
def _imports_of(path: Path, package: str) -> list[str]:
    """Return what a module imports from feedline, and from the package that it is part of."""
    ours = "feedline", package.partition(".")[0]
    source = path.read_bytes()
    end = source.find(b"\n\n\n", source.rfind(b"import"))  # parsing the rest would slow each start
    try:
        tree = ast.parse(source[:end] if end > 0 else source)
    except SyntaxError:
        tree = ast.parse(source)
    names = _imported_by(tree, package)
    return [name for name in names if name.partition(".")[0] in ours]


def sources_of(module: str) -> set[Path]:
    """Return the files of a module and of all the modules of ours that it imports, in turn."""
    found: set[Path] = set()
    waiting = [module]
    while waiting:
        loaded = sys.modules.get(waiting.pop())
        if loaded and loaded.__file__ and (path := Path(loaded.__file__)) not in found:
            found.add(path)
            waiting += _imports_of(path, loaded.__package__ or "")
    return found


def _read_cached(path: Path) -> bytes | None:
    try:
        with open_trusted(path) as file:
            stored = file.read()
    except OSError:
        return None
    code, digest = stored[:-_DIGEST_SIZE], stored[-_DIGEST_SIZE:]
    return code if hashlib.sha256(code).digest() == digest else None


def _write_cached(path: Path, code: bytes) -> None:
    try:
        with publishing(path) as file:
            file.write(code + hashlib.sha256(code).digest())
    except OSError:
        _say_once(f"cannot write to {path.parent}; set FEEDLINE_CACHE_DIR to keep compiled code.")


def cached(path: Path, build: Callable[[], bytes]) -> bytes:
    """Return the code that is kept at `path`, building it if it is missing or damaged."""
    if (code := _read_cached(path)) is None:
        _say_once("compiling kernels for this machine; later runs start at once.")
        _write_cached(path, code := build())
    return code


@functools.cache
def _say_once(message: str) -> None:
    print(f"feedline: {message}", file=sys.stderr, flush=True)


@functools.cache
def _engine() -> llvm.ExecutionEngine:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())


def address_of_kernel(
    kernel: Callable[..., int], job: np.dtype, source: np.dtype, target: np.dtype
) -> int:
    """Return the address of a kernel whose source and target spans have the given types."""
    symbol = f"{kernel.__module__}.{kernel.__name__}.{source}.{target}".replace(".", "_")

    def build() -> bytes:
        from feedline._compiler.compiler import compile_kernel

        return compile_kernel(kernel, job, source, target, symbol)

    with compiling:
        if symbol not in _addresses:
            path = cache_folder() / f"{symbol}.{digest_of(symbol, sources_of(kernel.__module__))}.o"
            _engine().add_object_file(llvm.ObjectFileRef.from_data(cached(path, build)))
            _engine().finalize_object()
            _addresses[symbol] = _engine().get_function_address(symbol)
        return _addresses[symbol]
