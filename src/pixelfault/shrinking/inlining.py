"""Steps that put a function's body, a class's methods or a variable's value where it is used."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence

from pixelfault.shrinking import trees
from pixelfault.shrinking.trees import Edit

_LONGEST_LINE = 100


def inlined_calls(tree: ast.Module) -> Iterator[Edit]:
    """Offer a function's body ahead of a statement that calls it.

    A name in the body may clash with one outside. Only running the result can tell.
    """
    functions = {one.name: one for one in ast.walk(tree) if isinstance(one, ast.FunctionDef)}
    for statement in (one for block in trees.blocks(tree) for one in block):
        for call in trees.own_expressions(statement):
            match call:
                case ast.Call(ast.Name(name)) if name in functions:
                    body, result = _body_and_result(functions[name])
                    ahead = [*_bindings(functions[name].args, call), *body]
                    if not any(statement in ast.walk(one) for one in functions[name].body):
                        yield {statement: [*ahead, statement], call: result}


def flattened_classes(tree: ast.Module) -> Iterator[Edit]:
    """Offer plain functions and variables in the place of a class that has one instance."""
    classes = {one.name: one for one in tree.body if isinstance(one, ast.ClassDef)}
    for statement in ast.walk(tree):
        match statement:
            case ast.Assign([ast.Name(instance)], ast.Call(ast.Name(name)) as call) if (
                name in classes
            ):
                yield _flattened(tree, classes[name], instance, statement, call)


def lifted_bodies(tree: ast.Module) -> Iterator[Edit]:
    """Offer a function's body as all that the script does, as if it had been called directly."""
    work = [one for one in tree.body if not isinstance(one, trees.DEFINITIONS + trees.IMPORTS)]
    for function in ast.walk(tree):
        if isinstance(function, ast.FunctionDef) and work:
            body, result = _body_and_result(function)
            for kept in ([], [one for one in work if isinstance(one, ast.Assign)]):
                edit: dict[ast.AST, Sequence[ast.AST]] = {one: [] for one in [*work, function]}
                edit.update({one: [one] for one in kept})
                edit[work[-1]] = [*edit[work[-1]], *body, ast.Expr(result)]
                yield edit


def inlined_variables(tree: ast.Module) -> Iterator[Edit]:
    """Offer a variable's value where it is read, if the lines stay short enough to read."""
    reads: dict[str, list[tuple[ast.stmt, ast.Name]]] = defaultdict(list)
    simple = [one for one in trees.walk(tree) if isinstance(one, ast.stmt)]
    for statement in simple:
        for node in trees.own_expressions(statement):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                reads[node.id].append((statement, node))
    for at, statement in enumerate(simple):
        match statement:
            case ast.Assign([ast.Name(name)], value):
                uses = [(user, node) for user, node in reads[name] if user is not statement]
                # A name that is assigned again, as in `image = f(image)`, is read only up to there.
                again = (one for one in simple[at + 1 :] if _assigns(one, name))
                if later := next(again, None):
                    uses = [use for use in uses if at < simple.index(use[0]) <= simple.index(later)]
                plain = isinstance(value, ast.Constant | ast.Name)
                if (plain or len(uses) == 1) and all(_fits(user, name, value) for user, _ in uses):
                    yield {statement: None, **{node: value for _, node in uses}}


def _assigns(statement: ast.stmt, name: str) -> bool:
    return name in trees.names_bound(trees.own_expressions(statement))


def _fits(statement: ast.stmt, name: str, value: ast.expr) -> bool:
    line = ast.unparse(statement).partition("\n")[0]
    growth = len(ast.unparse(value)) - len(name)
    return growth <= 0 or len(line) + growth <= _LONGEST_LINE


def _body_and_result(function: ast.FunctionDef) -> tuple[list[ast.stmt], ast.expr]:
    body = [one for one in function.body if not isinstance(one, ast.Global | ast.Nonlocal)]
    match body:
        case [*before, ast.Return(value)]:
            return before, value or ast.Constant(None)
    return body, ast.Constant(None)


def _bindings(parameters: ast.arguments, call: ast.Call, skipped: int = 0) -> list[ast.stmt]:
    """Return the assignments that a call makes to its function's parameters."""
    names = [one.arg for one in (*parameters.posonlyargs, *parameters.args)][skipped:]
    values: dict[str, ast.expr | None] = dict.fromkeys(names)
    values.update(zip(names[::-1], parameters.defaults[::-1], strict=False))
    values.update(
        zip((one.arg for one in parameters.kwonlyargs), parameters.kw_defaults, strict=True)
    )
    values.update(zip(names, call.args, strict=False))
    values.update((one.arg, one.value) for one in call.keywords if one.arg)
    return [
        ast.Assign([ast.Name(name, ast.Store())], value)
        for name, value in values.items()
        if value and getattr(value, "id", None) != name
    ]


def _flattened(
    tree: ast.Module, definition: ast.ClassDef, instance: str, made: ast.stmt, call: ast.Call
) -> Edit:
    edit: dict[ast.AST, ast.AST | Sequence[ast.AST] | None] = {made: None}
    members: list[ast.stmt] = []
    for member in definition.body:
        if isinstance(member, ast.FunctionDef):
            edit.update(dict.fromkeys(member.args.args[:1]))
        if isinstance(member, ast.FunctionDef) and member.name == "__init__":
            edit[made] = [*_bindings(member.args, call, skipped=1), *member.body]
        else:
            members.append(member)
    edit[definition] = members
    owners = {definition: "self", tree: instance}
    for node, owner in ((node, name) for top, name in owners.items() for node in ast.walk(top)):
        match node:
            case ast.Attribute(ast.Name(name), attribute, context) if name == owner:
                edit[node] = ast.Name(attribute, context)
            case ast.Subscript(ast.Name(name), index) if name == owner:
                edit[node] = ast.Call(ast.Name("__getitem__", ast.Load()), [index], [])
            case ast.Call(ast.Name(name), arguments, keywords) if name == owner:
                edit[node] = ast.Call(ast.Name("__call__", ast.Load()), arguments, keywords)
    return edit
