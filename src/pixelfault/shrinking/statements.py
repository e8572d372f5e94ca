"""Steps that take statements out of a script, or take the wrapping off them."""

import ast
from collections.abc import Iterator, Sequence

from pixelfault.shrinking import trees
from pixelfault.shrinking.shrinker import stretches
from pixelfault.shrinking.trees import DEFINITIONS, IMPORTS, Edit

_MOST_ELEMENTS = 8
_DESTRUCTIVE = {
    *("rmtree", "remove", "removedirs", "unlink", "rmdir", "rename", "move"),
    *("system", "Popen", "check_call", "check_output", "kill", "killpg"),
}


def destructive_calls(tree: ast.Module) -> Iterator[Edit]:
    """Offer the statements that delete files or run commands, before anything else is cut."""
    found = [
        statement
        for block in trees.blocks(tree)
        for statement in block
        if any(map(_is_destructive, trees.own_expressions(statement)))
    ]
    yield from (dict.fromkeys(found[stretch]) for stretch in stretches(len(found)))


def _is_destructive(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call):
        return False
    return trees.last_name(node.func) in _DESTRUCTIVE or "subprocess." in ast.unparse(node.func)


def unused_definitions(tree: ast.Module) -> Iterator[Edit]:
    """Offer at one go the functions, imports and variables that nothing reads, and annotations."""
    nodes = list(ast.walk(tree))
    read = trees.names_read(nodes) | {one.attr for one in nodes if isinstance(one, ast.Attribute)}
    unused: list[ast.AST] = []
    for node in nodes:
        match node:
            case ast.Expr(ast.Constant() | ast.Call(ast.Name("print"))):
                unused.append(node)
            case (
                ast.arg(annotation=ast.expr() as note) | ast.FunctionDef(returns=ast.expr() as note)
            ):
                unused.append(note)
    yield dict.fromkeys(unused)
    defined = [one for one in tree.body if isinstance(one, DEFINITIONS)]
    defined += [alias for one in tree.body if isinstance(one, IMPORTS) for alias in one.names]  # type: ignore[misc]
    yield dict.fromkeys(one for one in defined if not trees.names_bound([one]) & read)
    yield dict.fromkeys(
        one
        for one in nodes
        if isinstance(one, ast.Assign)
        and isinstance(one.targets[0], ast.Name)
        and one.targets[0].id not in read
    )


def deletions(tree: ast.Module) -> Iterator[Edit]:
    """Offer stretches of each block. Definitions go with their last use, so they are left."""
    for block in trees.blocks(tree):
        work = [one for one in block if not isinstance(one, DEFINITIONS + IMPORTS)]
        for stretch in stretches(len(work)):
            yield dict.fromkeys(work[stretch])


def single_deletions(tree: ast.Module) -> Iterator[Edit]:
    for node in reversed(list(trees.walk(tree))):
        if isinstance(node, ast.stmt | ast.alias):
            yield {node: None}


def unwrappings(tree: ast.Module) -> Iterator[Edit]:
    """Offer in each statement's place what it comes to when it runs."""
    for node in trees.walk(tree):
        if isinstance(node, ast.stmt):
            yield from ({node: plainer} for plainer in _unwrapped(node))
        if isinstance(node, DEFINITIONS):
            extras = [*node.decorator_list, *getattr(node, "bases", ())]
            yield from ({extra: None} for extra in extras)
        if isinstance(node, ast.ExceptHandler):
            yield {node: None}


def _unwrapped(statement: ast.stmt) -> Iterator[Sequence[ast.stmt]]:
    match statement:
        case ast.If(test, body, orelse):
            yield from (body, orelse, [ast.Expr(test)])
        case ast.While(_, body):
            yield body
        case ast.Try(body, _, orelse, finalbody):
            yield [*body, *orelse, *finalbody]
        case ast.With(items, body):
            yield body
            named = [(one.optional_vars, one.context_expr) for one in items]
            yield [*(ast.Assign([name], value) for name, value in named if name), *body]
        case ast.For(target, values, body):
            yield from (body, [ast.Expr(values)])
            for value in _elements(values):
                yield [ast.Assign([target], value), *body]
        case ast.AnnAssign(target, _, ast.expr() as value):
            yield [ast.Assign([target], value)]
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
            for pair in zip(targets, values, strict=False):
                yield [ast.Assign([pair[0]], pair[1])]
        case (
            ast.Assign(value=value)
            | ast.AugAssign(value=value)
            | ast.Return(ast.expr() as value)
            | ast.Assert(value)
        ):
            yield [ast.Expr(value)]


def _elements(values: ast.expr) -> Sequence[ast.expr]:
    match values:
        case ast.List(elements) | ast.Tuple(elements):
            return elements[::-1][:_MOST_ELEMENTS]
        case ast.Call(ast.Name("range"), [ast.Constant(int(stop))]):
            return [ast.Constant(0), ast.Constant(stop - 1)]
    first = trees.expression(f"next(iter({ast.unparse(values)}))")
    return [first]
