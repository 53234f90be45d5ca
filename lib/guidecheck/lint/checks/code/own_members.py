"""Finds modules, attributes and keywords that a page asks of the repository's own package, and that it nowhere has.

A package may pass them on to another, so these are warnings.
"""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator

from guidecheck.errors import Location
from guidecheck.guides.text import Text
from guidecheck.lint.checkout import Checkout
from guidecheck.lint.checks.code.own_calls import HAS_UNSEEN_NAMES, OwnPackages, files_of_module
from guidecheck.lint.checks.code.python import parse_leniently
from guidecheck.lint.checks.terms.vocabulary import Vocabulary
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.spelling import nearest, reworded, suggesting

_LIKE_ATTRIBUTE = 0.7
_LIKE_KEYWORD = 0.85  # a class may inherit its keywords from another package, so only a near miss counts


def check_module(checkout: Checkout, module: str, where: Location) -> Iterator[Finding]:
    """Reports a module that is missing from a package of the repository."""
    package, _, name = module.rpartition(".")
    if not (package and name.isidentifier()) or name.startswith(("my", "your")):
        return
    if checkout.ignores(f"{name}.py") or "pb2" in name:  # it is generated, but its package is not
        yield from check_module(checkout, package, where)
        return
    files = [file for file in files_of_module(checkout, package) if file.name == "__init__.py"]
    if not files and "." in package:
        yield from check_module(checkout, package, where)
    names = {each.partition(".")[0] for file in files for each in os.listdir(file.parent)}
    is_extended = any(word in checkout.read(file) for file in files for word in (name, "__path__", "sys.modules"))
    if files and name not in names and not is_extended and len(names) > 1 and not checkout.named(name):
        message = f"this repository's package `{package}` has no module `{name}`"
        yield finding("python-name", where, message + suggesting(nearest(name, sorted(names), 0.6)), certain=False)


def check_members(checkout: Checkout, pieces: list[Text]) -> Iterator[Finding]:
    origins: dict[str, str] = {}  # for each name, the module that it, or the class of its value, is imported from
    modules: dict[str, str] = {}  # the dotted name that each imported name stands for
    for piece in pieces:
        tree = parse_leniently(piece.content)
        nodes = [node for node in ast.walk(tree) if isinstance(node, ast.stmt | ast.expr)] if tree else []
        for node in sorted(nodes, key=lambda node: (node.lineno, node.col_offset)):
            where = piece.where(node.lineno - 1)
            if isinstance(node, ast.Import | ast.ImportFrom):
                for name, module, dotted in _imported(node):
                    origins[name], modules[name] = module, dotted
                    yield from check_module(checkout, module, where)
            elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                origins[node.targets[0].id] = _class_origin(node.value, origins)
                modules.pop(node.targets[0].id, None)
            elif not _passes_keywords_on(node):
                found = list(_check_use(checkout, node, origins, where))
                yield from found or _check_member(checkout, node, modules, where)


def _passes_keywords_on(node: ast.AST) -> bool:
    """Whether a call starts with a class, as in `Config(Model, size=1)`, whose keywords are then that class's."""
    first = node.args[0] if isinstance(node, ast.Call) and node.args else None
    return isinstance(first, ast.Name) and bool(re.fullmatch(r"[A-Z]\w*[a-z]\w*", first.id))


def _imported(statement: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str, str]]:
    """Each name that the statement binds, the module that it loads for that, and the name's whole dotted form."""
    for alias in statement.names:
        name = alias.asname or alias.name.partition(".")[0]
        if isinstance(statement, ast.Import):
            yield name, alias.name, alias.name if alias.asname else name
        else:
            yield name, statement.module or "", f"{statement.module}.{alias.name}"


def _check_member(checkout: Checkout, node: ast.AST, modules: dict[str, str], where: Location) -> Iterator[Finding]:
    """Reports `module.name()` where the package has that name, but not in this module."""
    written = ast.unparse(node.func) if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else ""
    first, *others = written.split(".")
    if first not in modules or not all(map(str.isidentifier, others)):
        return
    module, name = ".".join((modules[first], *others[:-1])), others[-1]
    files = files_of_module(checkout, module)
    source = re.sub(r'(?s)""".*?"""|#[^\n]*', "", "\n".join(map(checkout.read, files)))
    names = set(re.findall(r"(?<![\w.])\w+(?![\w.])", source))
    if len(files) != 1 or not names or name in names or HAS_UNSEEN_NAMES.search(source):
        return
    is_told = len(others) == 1 and _meant_in(checkout.index(OwnPackages).words_of(module), name, _LIKE_ATTRIBUTE)
    if not is_told:
        hint = suggesting(nearest(name, sorted(names), 0.55))
        yield finding("python-name", where, f"`{checkout.shown(files[0])}` has no `{name}`{hint}", certain=False)


def _origin(value: ast.expr, origins: dict[str, str]) -> str:
    """The module that a name, or an attribute of a name, comes from."""
    owner = value.value if isinstance(value, ast.Attribute) else value
    return origins.get(owner.id, "") if isinstance(owner, ast.Name) else ""


def _class_origin(value: ast.expr, origins: dict[str, str]) -> str:
    """The module of the class that an expression calls. A function may return anything."""
    is_instance = isinstance(value, ast.Call) and ast.unparse(value.func).rpartition(".")[2][:1].isupper()
    return _origin(value.func, origins) if is_instance and isinstance(value, ast.Call) else ""


def _check_use(checkout: Checkout, node: ast.AST, origins: dict[str, str], where: Location) -> Iterator[Finding]:
    if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
        module, names, likeness = _origin(node, origins), [node.attr], _LIKE_ATTRIBUTE
    elif isinstance(node, ast.Call):
        module, names, likeness = (
            _origin(node.func, origins),
            [each.arg for each in node.keywords if each.arg],
            _LIKE_KEYWORD,
        )
    else:
        return
    words = (
        checkout.index(OwnPackages).words_of(module) if module and names and "pb2" not in ast.unparse(node) else set()
    )
    for name in names:
        # A package may get the name from an extension in another language.
        if (meant := _meant_in(words, name, likeness)) and not checkout.index(Vocabulary).has_in_native_code(name):
            message = f"this repository's package `{module.partition('.')[0]}` has no `{name}`{suggesting(meant)}"
            yield finding("python-name", where, message, certain=False)


def _meant_in(words: set[str], name: str, likeness: float) -> str | None:
    """For a name that a package nowhere has, the one of its words that is most like it."""
    if name in words or name.startswith("_"):
        return None
    alike = (each for each in words if each[:3] == name[:3] or each[-4:] == name[-4:])
    return nearest(name, sorted(alike), likeness) or reworded(name, words)
