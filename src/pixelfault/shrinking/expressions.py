"""Steps that make a script's expressions and values plainer."""

import ast
import math
import re
from collections.abc import Iterator

from pixelfault.shrinking import contents, trees
from pixelfault.shrinking.shrinker import stretches
from pixelfault.shrinking.trees import Edit

_DTYPE = re.compile(r"^(dtype=.*|[\w.']*(u?int|float|bool)\d*'?)$")
_LONG_TEXT = 24
_SMALL_NUMBER = 8
_MOST_STRETCHES = 16


def inner_parts(tree: ast.Module) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Yield each expression with each of its operands and arguments that could take its place."""
    for node in _outside_formats(tree):
        if isinstance(node, ast.expr) and not isinstance(getattr(node, "ctx", None), ast.Store):
            yield from ((node, part) for part in _parts(node))


def fewer_items(tree: ast.Module) -> Iterator[Edit]:
    """Offer to leave out arguments, and the items of lists and dictionaries.

    A tuple that is an argument is a shape or a colour. Cut short, it would be a fault of its own,
    as an array without its dtype would be.
    """
    calls = [one for one in ast.walk(tree) if isinstance(one, ast.Call)]
    given = {one for call in calls for one in (*call.args, *(key.value for key in call.keywords))}
    for node in _outside_formats(tree):
        match node:
            case ast.Call(_, arguments, keywords):
                last = [*keywords, *arguments[-1:]]
                yield from ({one: None} for one in last if not _DTYPE.search(ast.unparse(one)))
            case ast.Tuple() if node in given:
                pass
            case ast.List(items, ast.Load()) | ast.Tuple(items, ast.Load()) | ast.Set(items):
                for stretch in list(stretches(len(items), most=_MOST_STRETCHES))[1:]:
                    yield dict.fromkeys(items[stretch])
            case ast.Dict(keys, values) if None not in keys:
                for stretch in stretches(len(keys), most=_MOST_STRETCHES):
                    yield dict.fromkeys(filter(None, [*keys[stretch], *values[stretch]]))
            case ast.comprehension(ifs=conditions):
                yield from ({one: None} for one in conditions)


def shorter_texts(tree: ast.Module) -> Iterator[Edit]:
    for node in _outside_formats(tree):
        match node:
            case ast.JoinedStr():
                yield {node: ast.Constant("")}
            case ast.Constant(str(text)) if len(text) > _LONG_TEXT and not text.startswith("/"):
                for shorter in ("", text[len(text) // 2 :], text[: len(text) // 2]):
                    yield {node: ast.Constant(shorter)}
            case ast.Constant(bytes(data)) if len(data) > _LONG_TEXT:
                yield from ({node: ast.Constant(offer())} for offer in contents.plainer(data))


def smaller_numbers(tree: ast.Module) -> Iterator[Edit]:
    """Offer round numbers with fewer digits. The very least that fails would only just fail."""
    for node in _outside_formats(tree):
        match node:
            case ast.Constant(float(number)) if math.isfinite(number):
                for plainer in (1.0, float(round(number)), round(number, 2)):
                    yield {node: ast.Constant(plainer)}
            case ast.Constant(int(number)) if number > _SMALL_NUMBER:
                digits = min(len(str(number)), 10)
                for smaller in (_SMALL_NUMBER, *(10**power for power in range(1, digits - 1))):
                    yield {node: ast.Constant(smaller)}


def _outside_formats(tree: ast.Module) -> Iterator[ast.AST]:
    """The inside of an f-string can hold only some kinds of node."""
    formats = (one for one in ast.walk(tree) if isinstance(one, ast.JoinedStr))
    inside = {part for one in formats for value in one.values for part in ast.walk(value)}
    return (node for node in trees.walk(tree) if node not in inside)


def _parts(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.Call(function, arguments, keywords):
            owner = [function.value] if isinstance(function, ast.Attribute) else []
            values = [*owner, *arguments, *(one.value for one in keywords)]
            return [one for one in values if not isinstance(one, ast.Constant | ast.Starred)]
        case ast.BinOp(left, _, right) | ast.Compare(left, _, [right, *_]):
            return [left, right]
        case ast.IfExp(_, body, orelse):
            return [body, orelse]
        case ast.BoolOp(_, values):
            return values
        case ast.Subscript(ast.List(items) | ast.Tuple(items) | ast.Dict(_, items)):
            return items[:_MOST_STRETCHES]
        case ast.UnaryOp(_, value) | ast.Subscript(value) | ast.Lambda(_, value):
            return [value]
        case ast.Attribute(ast.Call() | ast.Subscript() as value):
            return [value]
        case ast.ListComp(item, [first, *_]) | ast.GeneratorExp(item, [first, *_]):
            return [item, first.iter]
    return []
