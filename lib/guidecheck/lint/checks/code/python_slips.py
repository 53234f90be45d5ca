"""Finds Python that runs, and cannot do what its author meant. It may be a sketch, so these are warnings."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from guidecheck.lint.checks.code.python import parse_leniently
from guidecheck.lint.checks.code.python_stdlib import slips_with_standard_modules
from guidecheck.lint.context import Context
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.spelling import suggesting, typo_of

_FIELD = re.compile(r"(?<![{$\\])\{([a-z_]\w+)\}(?!\})")
_PRINTS = ("print", "info", "debug", "warning", "error")
_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Slip = tuple[int, str]  # the line in its piece, from 1, and what is wrong


def check_python_slips(context: Context) -> Iterator[Finding]:
    for script in context.page.scripts if not context.is_dated else ():
        text = script.text
        may_have_slip = script.language == "python" and re.search(r"class |\{|__main__|\w\.\w", text.content)
        tree = parse_leniently(text.content) if may_have_slip else None
        for line, message in _slips_in(tree) if tree else ():
            yield finding("python-name", text.where(line - 1), message, certain=False)


def _slips_in(tree: ast.Module) -> Iterator[_Slip]:
    nodes = list(ast.walk(tree))
    variables = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    yield from slips_with_standard_modules(nodes, variables)
    for node in nodes:
        if isinstance(node, ast.ClassDef):
            yield from _methods_defined_twice(node)
            yield from _misspelt_attributes(node)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in _PRINTS:
            yield from _unformatted(node, variables)
        elif isinstance(node, ast.Dict):
            yield from _keys_given_twice(node)
        elif isinstance(node, ast.Set) and any(isinstance(each, ast.Dict | ast.List) for each in node.elts):
            yield node.lineno, "these braces make a set, which cannot hold a dict or a list"
        elif isinstance(node, ast.If) and "__main__" in ast.unparse(node.test):
            for lone in (each.value for each in node.body if isinstance(each, ast.Expr)):
                if isinstance(lone, ast.Name):
                    yield lone.lineno, f"this names `{lone.id}`, and does not call it; add `()`"


def _methods_defined_twice(owner: ast.ClassDef) -> Iterator[_Slip]:
    seen: set[str] = set()
    for method in (node for node in owner.body if isinstance(node, _Function)):
        if method.name in seen and not re.search(r"setter|deleter|overload|register|\.\.\.", ast.unparse(owner)):
            yield method.lineno, f"`{owner.name}` defines `{method.name}` twice, and only the last counts"
        seen.add(method.name)


def _misspelt_attributes(owner: ast.ClassDef) -> Iterator[_Slip]:
    """Reports `self.name` where the class sets nearly that name. It may inherit any other."""
    own = [node for node in ast.walk(owner) if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self"]
    defined = {node.attr for node in own if isinstance(node.ctx, ast.Store)}
    defined |= {node.name for node in owner.body if isinstance(node, _Function)}
    unread = defined - {node.attr for node in own if isinstance(node.ctx, ast.Load)}
    for node in (node for node in own if node.attr not in defined):
        if meant := typo_of(node.attr, unread):
            yield node.lineno, f"`{owner.name}` sets no `self.{node.attr}`{suggesting(meant, 'self.')}"


def _unformatted(call: ast.Call, variables: set[str]) -> Iterator[_Slip]:
    text = call.args[0] if len(call.args) == 1 and not call.keywords else None
    if isinstance(text, ast.Constant) and isinstance(text.value, str):
        for name in variables.intersection(_FIELD.findall(text.value)[:1]):
            yield text.lineno, f"this string has `{{{name}}}`, and no `f` before its quote"


def _keys_given_twice(mapping: ast.Dict) -> Iterator[_Slip]:
    values: dict[str, str] = {}
    for key, value in zip(mapping.keys, mapping.values, strict=True):
        if isinstance(key, ast.Constant) and values.setdefault(repr(key.value), ast.dump(value)) != ast.dump(value):
            yield key.lineno, f"the key `{str(key.value)[:80]}` stands twice, and only the last counts"
