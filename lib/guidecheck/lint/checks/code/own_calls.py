"""Finds keyword arguments that a function or class of the repository's own Python package does not take."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from guidecheck.guides.text import Text
from guidecheck.lint.checkout import Checkout
from guidecheck.lint.checks.code.python import parse_leniently
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.spelling import listed, nearest

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Definition = _Function | ast.ClassDef
HAS_UNSEEN_NAMES = re.compile(r"import \*|__getattr__|globals\(\)|sys\.modules|extend_path|setattr|Lazy|\(__name__,")
_FILES_SAMPLED = 5
_PLAIN_DECORATORS = ("staticmethod", "classmethod")  # any other may change what a function takes


class OwnPackages:
    """The functions and classes of the repository's packages. Each is read when a page first imports it."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._is_inner: dict[Path, bool] = {}
        self._sources: dict[str, list[str]] = {}
        self._words: dict[str, set[str]] = {}
        self._definitions: dict[tuple[str, str], _Definition | None] = {}

    def definition(self, module: str, name: str) -> _Definition | None:
        """What `from module import name` gives, if the package has the module and defines that name exactly once."""
        if (module, name) not in self._definitions:
            header = re.compile(rf"^(?:class|(?:async )?def) {name}\b", re.M)
            trees = (parse_leniently(source) for source in self._sources_for(module) if header.search(source))
            nodes = (node for tree in trees if tree for node in tree.body)
            found = [node for node in nodes if isinstance(node, _Definition) and node.name == name]
            self._definitions[module, name] = found[0] if len(found) == 1 else None
        return self._definitions[module, name]

    def words_of(self, module: str) -> set[str]:
        """Every word in the whole package that holds the module. There are none if it is not this repository's."""
        package = module.partition(".")[0]
        if package not in self._words:
            self._words[package] = {
                word for source in self._sources_for(package) for word in re.findall(r"\w+", source)
            }
        return self._words[package]

    def is_inside_another(self, package: Path) -> bool:
        """A namespace package above it has no `__init__.py`, but the package's own code imports through that."""
        if package not in self._is_inner:
            above, name = re.escape(package.parent.name), re.escape(package.name)
            through_it = re.compile(rf"(?m)^from (?:\.\.|[\w.]+\.{above}\.{name}\b)")
            sources = map(self._checkout.read, sorted(package.glob("*.py"))[:_FILES_SAMPLED])
            self._is_inner[package] = (package.parent / "__init__.py").exists() or any(map(through_it.search, sources))
        return self._is_inner[package]

    def _sources_for(self, module: str) -> list[str]:
        if module not in self._sources:
            files = files_of_module(self._checkout, module)
            inner = (
                path for file in files for path in (file.parent.rglob("*.py") if file.stem == "__init__" else [file])
            )
            self._sources[module] = list(map(self._checkout.read, inner))
        return self._sources[module]


def files_of_module(checkout: Checkout, module: str) -> list[Path]:
    """The module's files, if the repository has its whole package from the top. A lone script is no package."""
    path = module.replace(".", "/")
    files = [*checkout.ending_in(f"{path}/__init__.py"), *(checkout.ending_in(f"{path}.py") if "/" in path else ())]
    tops = {file: file.parents[path.count("/") + (file.name == "__init__.py")] for file in files}
    own = checkout.index(OwnPackages)
    return [file for file, top in tops.items() if not own.is_inside_another(top / path.partition("/")[0])]


def check_calls(checkout: Checkout, pieces: list[Text]) -> Iterator[Finding]:
    imported: dict[str, _Definition | None] = {}
    instances: dict[str, _Definition | None] = {}  # the class of each variable that was last given an instance
    for piece in pieces:
        tree = parse_leniently(piece.content)
        nodes = [node for node in ast.walk(tree) if isinstance(node, ast.stmt | ast.Call)] if tree else []
        for node in sorted(nodes, key=lambda node: (node.lineno, node.col_offset)):
            if isinstance(node, ast.ImportFrom) and node.module:
                own = checkout.index(OwnPackages)
                imported |= {
                    each.asname or each.name: own.definition(node.module, each.name)
                    for each in node.names
                    if each.name != "*"
                }
            elif isinstance(node, _Definition):
                imported.pop(node.name, None)
            elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                maker = node.value.func if isinstance(node.value, ast.Call) else None
                instances[node.targets[0].id] = imported.get(maker.id) if isinstance(maker, ast.Name) else None
            elif isinstance(node, ast.Call) and (callee := _callee(node.func, imported, instances)):
                yield from _check_keywords(piece, node, callee)


def _callee(
    called: ast.expr, imported: dict[str, _Definition | None], instances: dict[str, _Definition | None]
) -> _Definition | None:
    if isinstance(called, ast.Name):
        return imported.get(called.id)
    if isinstance(called, ast.Attribute) and isinstance(called.value, ast.Name):
        owner = instances.get(called.value.id)
        return _method(owner, called.attr) if isinstance(owner, ast.ClassDef) else None
    return None


def _method(owner: ast.ClassDef, name: str) -> _Function | None:
    found = [node for node in owner.body if isinstance(node, _Function) and node.name == name]
    return found[0] if len(found) == 1 else None


def _keywords_of(callee: _Definition) -> list[str] | None:
    """The keywords that it takes, or None if it may take any."""
    decorators = [ast.unparse(each) for each in callee.decorator_list]
    if isinstance(callee, ast.ClassDef):
        if initialiser := _method(callee, "__init__"):
            return _keywords_of(initialiser)
        if callee.bases or not any("dataclass" in each for each in decorators):
            return None
        return [ast.unparse(node.target) for node in callee.body if isinstance(node, ast.AnnAssign)]
    if callee.args.kwarg or any(each not in _PLAIN_DECORATORS for each in decorators):
        return None
    return [each.arg for each in (*callee.args.args, *callee.args.kwonlyargs) if each.arg not in ("self", "cls")]


def _check_keywords(piece: Text, call: ast.Call, callee: _Definition) -> Iterator[Finding]:
    taken = _keywords_of(callee)
    for keyword in call.keywords:
        if taken is not None and keyword.arg and keyword.arg not in taken:
            meant = nearest(keyword.arg, taken, 0.6)
            hint = f"did you mean `{meant}`?" if meant else f"it takes {listed(taken) or 'none'}"
            message = f"this repository's `{callee.name}` takes no argument `{keyword.arg}`; {hint}"
            yield finding("python-name", piece.where(keyword.lineno - 1), message)
