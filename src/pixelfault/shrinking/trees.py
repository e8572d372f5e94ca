"""A script as a syntax tree: reading it, and making an edited copy of it."""

import ast
import builtins
import functools
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

from pixelfault.syntax import parse_expression, parse_module

Edit = Mapping[Any, ast.AST | Sequence[ast.AST] | None]
"""What takes each node's place: a node, several, or none."""
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
_ALWAYS_BOUND = {*vars(builtins), "__file__"}
# Warning filters belong to the whole process, so they cannot be set for a moment in each thread.
warnings.filterwarnings("ignore", module="<reduced>")


@functools.lru_cache(maxsize=16)
def parse(source: str) -> ast.Module:
    """The tree is shared, so it must not be changed."""
    return parse_module(source, "<reduced>")


def expression(source: str) -> ast.expr:
    return parse_expression(source, "<reduced>")


def statements(source: str) -> list[ast.stmt]:
    return parse_module(source, "<reduced>").body


def walk(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the node and all that is under it, in the order of the source."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += list(ast.iter_child_nodes(node))[::-1]


def blocks(tree: ast.AST) -> Iterator[list[ast.stmt]]:
    """Yield each list of statements, the outermost first."""
    for node in ast.walk(tree):
        for field in ("body", "orelse", "finalbody"):
            if (block := getattr(node, field, None)) and isinstance(block, list):
                yield block


def own_expressions(statement: ast.stmt) -> Iterator[ast.AST]:
    """Yield the nodes of a statement, without those of the statements inside it."""
    for child in ast.iter_child_nodes(statement):
        if not isinstance(child, ast.stmt | ast.ExceptHandler | ast.match_case):
            yield from walk(child)


def names_read(nodes: Iterable[ast.AST]) -> set[str]:
    return {one.id for one in nodes if isinstance(one, ast.Name) and isinstance(one.ctx, ast.Load)}


def names_bound(nodes: Iterable[ast.AST]) -> set[str]:
    bound = set()
    for node in nodes:
        match node:
            case ast.Name(name, ast.Store()) | ast.arg(name):
                bound.add(name)
            case ast.alias(name, asname):
                bound.add(asname or name.partition(".")[0])
            case _ if isinstance(own := getattr(node, "name", None), str):
                bound.add(own)
    return bound


def imported_names(tree: ast.AST) -> dict[str, str]:
    """Map each name that an import binds to its dotted path: `np` to `numpy`."""
    paths = {}
    for node in ast.walk(tree):
        for alias in node.names if isinstance(node, IMPORTS) else ():
            top = alias.name.partition(".")[0]
            if isinstance(node, ast.ImportFrom):
                paths[alias.asname or alias.name] = f"{node.module}.{alias.name}"
            else:
                paths[alias.asname or top] = alias.name if alias.asname else top
    return paths


def dotted(node: ast.AST, imported: Mapping[str, str]) -> str | None:
    """Return the full name of something that is reached from an import: `cv2.fillPoly`."""
    match node:
        case ast.Name(name):
            return imported.get(name)
        case ast.Attribute(value, attribute) if owner := dotted(value, imported):
            return f"{owner}.{attribute}"
    return None


def last_name(node: ast.AST) -> str | None:
    return getattr(node, "attr", None) or getattr(node, "id", None)


def edited(
    tree: ast.Module, edit: Edit, sweep: bool = False, also_bound: Set[str] = frozenset()
) -> str | None:
    """Return the source after an edit, or None if it could not run.

    With `sweep`, what was needed only by the part that the edit took out goes too.
    """
    before_read, before_unbound = _usage(tree)
    new = rebuilt(tree, edit)
    while sweep and (unused := _definitions_of(new, before_read - _usage(new)[0])):
        new = rebuilt(new, unused)
    if not _usage(new)[1] <= before_unbound | also_bound:
        return None
    try:
        source = ast.unparse(ast.fix_missing_locations(new)) + "\n"
        compile(source, "<reduced>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return None
    return source


def rebuilt(tree: ast.Module, edit: Edit) -> ast.Module:
    """Return a copy with the edit made. A replacement may hold the node that it replaces."""
    active: set[ast.AST] = set()

    def copies(node: object) -> list[object]:
        if not isinstance(node, ast.AST):
            return [node]
        if node in edit and node not in active:
            new = edit[node]
            active.add(node)
            others = [new] if isinstance(new, ast.AST) else new or []
            result = [copy for other in others for copy in copies(other)]
            active.remove(node)
            return result
        fields: dict[str, object] = {}
        for name, value in ast.iter_fields(node):
            if not isinstance(value, list):
                fields[name] = next(iter(copies(value)), None)
                continue
            items = fields[name] = [copy for item in value for copy in copies(item)]
            if not items and name == "body" and not isinstance(node, ast.Module):
                items.append(ast.Pass())
        emptied = isinstance(node, IMPORTS) and not fields["names"]
        return [] if emptied else [type(node)(**fields)]

    (copy,) = copies(tree)
    assert isinstance(copy, ast.Module)
    return copy


@functools.lru_cache(maxsize=8)
def _usage(tree: ast.Module) -> tuple[set[str], set[str]]:
    """Return the names that are read, and those of them that nothing binds. Scopes are ignored."""
    nodes = list(ast.walk(tree))
    read, bound = names_read(nodes), names_bound(nodes)
    return read, set() if "*" in bound else read - bound - _ALWAYS_BOUND


def _definitions_of(tree: ast.Module, names: set[str]) -> Edit:
    found: dict[ast.AST, None] = {}
    for node in ast.walk(tree) if names else ():
        match node:
            case ast.Assign([target]) | ast.AnnAssign(target):
                plain = isinstance(target, ast.Name | ast.Tuple)
                bound = names_bound(ast.walk(target)) if plain else set()
            case ast.alias() | ast.FunctionDef() | ast.ClassDef():
                bound = names_bound([node])
            case _:
                continue
        if bound and bound <= names:
            found[node] = None
    return found


def weight(source: str) -> tuple[int, int, int]:
    """A script is plainer with fewer statements, then with fewer parts, then when it is shorter."""
    lines = parts = 0
    for node in ast.walk(parse(source)):
        lines += isinstance(node, ast.stmt | ast.ExceptHandler)
        parts += isinstance(node, ast.expr | ast.alias | ast.arg) + isinstance(node, ast.Name)
    return lines, parts, len(source)
