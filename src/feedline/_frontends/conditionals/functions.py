"""Finds a function's source, and makes a copy of it whose conditions may be nodes."""

import ast
import copy
import functools
import inspect
import linecache
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from feedline._frontends.conditionals import control
from feedline._frontends.conditionals.rewrite import CONTROL, CONVERT, rewrite

Function = TypeVar("Function", bound=Callable[..., Any])
Definition = ast.FunctionDef | ast.Lambda

_LIBRARIES = sys.stdlib_module_names | {
    *("feedline", "numpy", "scipy", "numba", "PIL", "cv2", "pandas"),
    *("torch", "torchvision", "tensorflow", "keras", "jax", "paddle", "cupy"),
}


def do_not_convert(func: Function | None = None) -> Any:
    """Mark a function that `enable_conditionals` must call as it is, with all that it calls."""
    if func is None:
        return do_not_convert
    func._feedline_keeps_source = True  # type: ignore[attr-defined]
    return func


@functools.lru_cache(maxsize=16)
def _parse(source: str) -> ast.Module:
    return ast.parse(source)


def _definitions(node: ast.AST, owner: str = "_") -> Iterator[tuple[Definition, str]]:
    """Yield every function under a node, with the class whose private names it uses."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield child, owner
        yield from _definitions(child, child.name if isinstance(child, ast.ClassDef) else owner)


def _is_source_of(node: Definition, code: types.CodeType) -> bool:
    if isinstance(node, ast.FunctionDef):
        first = node.decorator_list[0].lineno if node.decorator_list else node.lineno
        return (node.name, first) == (code.co_name, code.co_firstlineno)
    body = node.body  # several lambdas may share a line
    return (code.co_name, code.co_firstlineno) == ("<lambda>", node.lineno) and (
        body.lineno,
        body.end_lineno,
        body.col_offset,
        body.end_col_offset,
    ) in code.co_positions()


def _last_code(code: types.CodeType) -> types.CodeType:
    return [constant for constant in code.co_consts if isinstance(constant, types.CodeType)][-1]


@functools.lru_cache(maxsize=1024)
def _rewritten(code: types.CodeType, source: str) -> types.CodeType | None:
    found = [pair for pair in _definitions(_parse(source)) if _is_source_of(pair[0], code)]
    if not found:
        return None
    definition, owner = copy.deepcopy(found[0])
    rewrite(definition)
    name = getattr(definition, "name", "")
    # The shell makes the same names free, and the same ones private, as the original's place did.
    free = ", ".join((CONTROL, CONVERT, *code.co_freevars))
    is_global = name and name not in code.co_freevars
    shell: Any = ast.parse(
        f"class {owner}:\n def shell({free}):\n  {f'global {name}' if is_global else 'pass'}"
    )
    statement = ast.Expr(definition) if isinstance(definition, ast.Lambda) else definition
    shell.body[0].body[0].body.append(statement)
    module = compile(ast.fix_missing_locations(shell), code.co_filename, "exec", dont_inherit=True)
    return _last_code(_last_code(_last_code(module))).replace(co_qualname=code.co_qualname)


def _recompiled(function: types.FunctionType) -> types.FunctionType:
    original = function.__code__
    source = "".join(linecache.getlines(original.co_filename, function.__globals__))
    code = None if CONVERT in original.co_freevars else _rewritten(original, source)
    if code is None:
        return function
    cells = dict(zip(original.co_freevars, function.__closure__ or (), strict=True))
    cells |= {CONTROL: types.CellType(control), CONVERT: types.CellType(convert)}
    closure = tuple(cells[name] for name in code.co_freevars)
    rewritten = types.FunctionType(code, function.__globals__, None, function.__defaults__, closure)
    rewritten.__kwdefaults__ = function.__kwdefaults__
    return rewritten


def convert(target: Any) -> Any:
    """Return what to call in place of `target`. That is itself if it is no code of the user's."""
    if isinstance(target, types.FunctionType):
        package = target.__globals__.get("__name__", "").partition(".")[0]
        is_kept = package in _LIBRARIES or hasattr(target, "_feedline_keeps_source")
        return target if is_kept else _recompiled(target)
    if isinstance(target, types.MethodType):
        return types.MethodType(convert(target.__func__), target.__self__)
    if isinstance(target, functools.partial):
        return functools.partial(convert(target.func), *target.args, **target.keywords)
    if target is map or target is functools.reduce:
        return lambda function, *arguments: target(convert(function), *arguments)
    call = inspect.getattr_static(type(target), "__call__", None)
    if isinstance(call, types.FunctionType) and not isinstance(target, type):
        return types.MethodType(convert(call), target)
    return target
