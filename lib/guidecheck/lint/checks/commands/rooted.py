"""Finds missing paths that start with a variable for the repository's root, such as `$REPO_ROOT/recipes/a`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from guidecheck.lint.context import Context
from guidecheck.lint.finding import Finding, finding

_SET_TO_ROOT = re.compile(r"(\w+)=\W*git rev-parse --show-toplevel\W*$")
_NAMED_LIKE_ROOT = re.compile(r"(?:\w+_)?REPO(?:SITORY)?(?:_(?:ROOT|DIR|HOME|PATH))?")
_PATH = re.compile(r"""(?:(\w+)=["']?)?\$\{?(\w+)\}?"?/([\w./-]*[\w/])(?=["'\s;)]|$)""")
_WRITES = re.compile(r">|\b(?:mkdir|cp|mv|tee|touch|rm|clone|ln|curl|wget|vim?|nano)\b| -o\b|-out|^\s*#")


def check_rooted_paths(context: Context) -> Iterator[Finding]:
    """These are warnings, since a script that the page runs may make the path."""
    checkout = context.checkout
    if not checkout or context.is_dated:
        return
    folders: dict[str, Path] = {}
    written: list[Path] = []
    for text in context.shell_texts:
        for index, row in enumerate(text.content.split("\n")) if "$" in text.content or "`" in text.content else ():
            if root := _SET_TO_ROOT.search(row[:500]):
                folders[root[1]] = checkout.root
            for assigned, variable, inner in _PATH.findall(row[:500]) if "$" in row else ():
                is_guess = _NAMED_LIKE_ROOT.fullmatch(variable) and (checkout.root / inner.partition("/")[0]).is_dir()
                start = folders.get(variable, checkout.root if is_guess else None)
                if start is None or checkout.is_website:
                    continue
                path = Path(os.path.normpath(start / inner))
                if os.path.exists(path):
                    folders.update({assigned: path} if assigned else {})
                elif _WRITES.search(row):
                    written.append(path)
                elif checkout.repository.holds(path) and not any(map(path.is_relative_to, written)):
                    written.append(path)  # so that it is reported once
                    if not checkout.ignores(inner):
                        message = f"neither this page nor the repository has `{checkout.shown(path)}`"
                        yield finding("missing-file", text.where(index), message, certain=False)
