"""Rewrites one function's syntax tree, so that its conditions go through `control`.

The sides of an `if` stay in the function's own frame, so variables, loops and tracebacks are as
the user wrote them. Functions defined inside are left alone, and rewritten if they are called.
"""

import ast
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

CONTROL, CONVERT = "_feedline_control", "_feedline_convert"

_SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef
_COMPREHENSIONS = ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp

_IF = """
{run} = {control}.If(..., {getters})
with {run}.side(True) as {run}_goes:
    if {run}_goes: ...
if {run}.fork:
    [{targets}] = {run}.before
with {run}.side(False) as {run}_goes:
    if {run}_goes: ...
if {run}.fork:
    [{targets}] = {run}.merged()
    if {run}.has_returned:
        return {control}.returning({run}.result(), {enclosing})
"""


def _walk(nodes: Iterable[ast.AST], skip: tuple[type, ...] = _SCOPES) -> Iterator[ast.AST]:
    for node in nodes:
        yield node
        if not isinstance(node, skip):
            yield from _walk(ast.iter_child_nodes(node), skip)


def _assigned(statement: ast.If) -> list[str]:
    """Return the names, and the fixed places such as `self.x` or `d["x"]`, that it may assign."""
    stores = [
        node
        for node in _walk([*statement.body, *statement.orelse], _SCOPES + _COMPREHENSIONS)
        if isinstance(getattr(node, "ctx", None), ast.Store)
    ]
    names = [node.id for node in stores if isinstance(node, ast.Name)]
    places = [
        ast.unparse(node)
        for node in stores
        if isinstance(node, ast.Attribute | ast.Subscript)
        and not any(
            isinstance(part, ast.Call) or getattr(part, "id", None) in names
            for part in ast.walk(node)
        )
    ]
    return list(dict.fromkeys([*names, *places]))


def _open_ends(block: list[ast.stmt]) -> list[list[ast.stmt]]:
    """Return the blocks at whose ends control can leave this one without returning."""
    last = block[-1] if block else None
    if isinstance(last, ast.If) and any(isinstance(node, ast.Return) for node in _walk([last])):
        return _open_ends(last.body) + _open_ends(last.orelse)
    return [] if isinstance(last, ast.Return) else [block]


def _nest_what_follows_returns(block: list[ast.stmt]) -> None:
    """After `if c: return x`, the rest of the block is really that statement's other side."""
    for place, statement in enumerate(block):
        if isinstance(statement, ast.If):
            ends = _open_ends(statement.body) + _open_ends(statement.orelse)
            if len(ends) == 1:
                ends[0] += block[place + 1 :]
                del block[place + 1 :]
            _nest_what_follows_returns(statement.body)
            _nest_what_follows_returns(statement.orelse)


def _parsed(source: str, place: ast.AST) -> list[Any]:
    """Return statements whose every part is at the user's line."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if hasattr(node, "lineno"):
            node.lineno = node.end_lineno = place.lineno  # type: ignore[attr-defined]
            node.col_offset = node.end_col_offset = 0  # type: ignore[attr-defined]
    return tree.body


def _call(function: str, place: ast.AST, *arguments: ast.expr, more: Iterable[str] = ()) -> Any:
    call = _parsed(f"{function}({', '.join(more)})", place)[0].value
    call.args[:0] = arguments
    return call


def _can_be_deferred(operand: ast.expr) -> bool:
    """Whether an expression means the same inside a lambda."""
    return not any(
        isinstance(node, ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await)
        or getattr(node, "id", None) in ("super", "locals")
        for node in ast.walk(operand)
    )


class _Rewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._enclosing: list[str] = []
        self._outside_loop = 0  # how many of those enclose the innermost loop too

    def _untouched(self, node: ast.AST) -> ast.AST:
        return node

    visit_FunctionDef = visit_AsyncFunctionDef = visit_Lambda = visit_ClassDef = _untouched

    def visit_If(self, node: ast.If) -> list[ast.stmt]:
        run, targets = f"_feedline_if_{next(self._numbers)}", _assigned(node)
        source = _IF.format(
            run=run,
            control=CONTROL,
            getters="{" + ", ".join(f"{target!r}: lambda: {target}" for target in targets) + "}",
            targets=", ".join(targets),
            enclosing=", ".join(self._enclosing),
        )
        self._enclosing.append(run)
        self.generic_visit(node)
        self._enclosing.pop()
        start, one, restore, other, join = _parsed(source, node)
        start.value.args[0], one.body[0].body = node.test, node.body
        other.body[0].body = node.orelse or other.body[0].body
        return [start, one, restore, other, join]

    def visit_Return(self, node: ast.Return) -> ast.Return:
        self.generic_visit(node)
        if self._enclosing:
            value = node.value or ast.Constant(None)
            node.value = _call(f"{CONTROL}.returning", node, value, more=self._enclosing)
        return node

    def _loop(self, node: ast.AST) -> ast.AST:
        outer, self._outside_loop = self._outside_loop, len(self._enclosing)
        self.generic_visit(node)
        self._outside_loop = outer
        return node

    visit_For = visit_While = _loop

    def _jump(self, node: ast.stmt) -> list[ast.stmt]:
        inside = ", ".join(self._enclosing[self._outside_loop :])
        return [*_parsed(f"{CONTROL}.leaving_loop({inside})", node), node]

    visit_Break = visit_Continue = _jump

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        self.generic_visit(node)
        if not all(map(_can_be_deferred, node.values[1:])):
            return node
        function = f"{CONTROL}.logical_{'and' if isinstance(node.op, ast.And) else 'or'}"
        result = node.values[0]
        for operand in node.values[1:]:
            deferred = _parsed("lambda: ...", operand)[0].value
            deferred.body = operand
            result = _call(function, node, result, deferred)
        return result

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        is_not = isinstance(node.op, ast.Not)
        return _call(f"{CONTROL}.logical_not", node, node.operand) if is_not else node

    def visit_Call(self, node: ast.Call) -> ast.Call:
        self.generic_visit(node)
        node.func = _call(CONVERT, node, node.func)
        return node


def rewrite(function: ast.FunctionDef | ast.Lambda) -> None:
    """Change a function's body in place."""
    if isinstance(function, ast.Lambda):
        function.body = _Rewriter().visit(function.body)
        return
    _nest_what_follows_returns(function.body)
    function.body = _Rewriter().generic_visit(ast.Module(function.body, [])).body  # type: ignore[attr-defined]
