"""Finds a function that a module of Python's standard library does not have, such as `os.mkdirs`."""

from __future__ import annotations

import ast
import importlib
from collections.abc import Iterator

from guidecheck.lint.spelling import nearest, suggesting

# Importing these has no side effect, and a page never chooses what is imported. Starlark has a `math` of its own.
_MODULES = (
    *("os", "os.path", "sys", "json", "re", "time", "subprocess", "random", "logging", "shutil", "base64"),
    *("pathlib", "argparse", "tempfile", "glob", "pickle", "uuid", "itertools", "functools", "csv"),
)
# A system or a release of Python other than the one that runs lint may have these.
_OF_OTHER_SYSTEMS = ("sched_", "_", "ps1", "ps2", "last_", "getwindows", "uuid", "process_", "add_dll", "start")


def slips_with_standard_modules(nodes: list[ast.AST], variables: set[str]) -> Iterator[tuple[int, str]]:
    """The line and the mistake, for code that imports the module itself or does not bind its name at all."""
    rebound = variables | {node.arg for node in nodes if isinstance(node, ast.arg)}
    for statement in (node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)):
        is_plain = isinstance(statement, ast.Import)
        rebound |= {each.asname or each.name for each in statement.names if each.asname or not is_plain}
    for node in (each for each in nodes if isinstance(each, ast.Attribute) and isinstance(each.ctx, ast.Load)):
        module = ast.unparse(node.value) if isinstance(node.value, ast.Name | ast.Attribute) else ""
        if (
            module in _MODULES
            and module.partition(".")[0] not in rebound
            and not node.attr.startswith(_OF_OTHER_SYSTEMS)
        ):
            names = dir(importlib.import_module(module))
            if node.attr not in names and (meant := nearest(node.attr, names, 0.75)):
                yield node.lineno, f"`{module}` has no `{node.attr}`{suggesting(meant)}"
