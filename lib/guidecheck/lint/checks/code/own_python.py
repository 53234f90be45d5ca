"""Compares a page with the repository's own Python: what it imports and calls, and the flags of its scripts."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from guidecheck.guides.model import Command
from guidecheck.guides.text import Text
from guidecheck.lint.checkout import Checkout
from guidecheck.lint.checks.code.own_calls import HAS_UNSEEN_NAMES, check_calls, files_of_module
from guidecheck.lint.checks.code.own_members import check_members, check_module
from guidecheck.lint.context import Context, line_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.spelling import nearest, suggesting

_FROM_IMPORT = re.compile(r"^[ \t]*from (\w+(?:\.\w+)*) import (\([^()]*\)|.*)", re.M)
_IMPORTED_NAME = re.compile(r"#.*|\bas +\w+|\b([A-Za-z_]\w*)")
# A parser that is handed to other code, or is built in a loop, may have flags that the script does not spell out.
_HAS_UNSEEN_FLAGS = re.compile(
    r"""parse_known_args|parents=|\(\s*(?:\w+=)?\w*parser\w*\s*[,)]|, *(?:\w+=)?\w*parser\s*[,)]"""
    r"""|\wArgumentParser|\(\s*\w*group\s*[,)]|REMAINDER|add_argument\(\s*[^\s"']"""
)


def check_own_python(context: Context) -> Iterator[Finding]:
    if not context.checkout or context.is_dated or context.checkout.is_website:
        return
    pieces = [script.text for script in context.page.scripts if script.language == "python"]
    importing = [piece for piece in pieces if _FROM_IMPORT.search(piece.content)]
    for piece in importing:
        yield from _check_imports(context.checkout, piece)
    if importing:
        yield from check_calls(context.checkout, pieces)
    if any("import " in piece.content for piece in pieces):
        yield from check_members(context.checkout, pieces)
    for command in context.page.commands:
        if re.fullmatch(r"python[\d.]*", command.words[0]) and "".join(command.words[1:2]).endswith(".py"):
            yield from _check_flags(context, context.checkout, command)
        elif re.fullmatch(r"python[\d.]*", command.words[0]) and command.words[1:2] == ("-m",) and command.words[2:]:
            yield from check_module(context.checkout, command.words[2], command.where)


def _check_imports(checkout: Checkout, text: Text) -> Iterator[Finding]:
    for statement in _FROM_IMPORT.finditer(text.content):
        files = files_of_module(checkout, statement[1])
        source = "\n".join(map(checkout.read, files))
        if not re.search(r"^(?:def|class|from) ", source, re.M) or HAS_UNSEEN_NAMES.search(source):
            continue
        known = {*re.findall(r"\w+", source), *(each.stem for file in files for each in file.parent.iterdir())}
        for match in _IMPORTED_NAME.finditer(text.content, statement.start(2), statement.end(2)):
            if match[1] and match[1] not in known:
                meant = nearest(match[1], known, 0.7)
                message = f"`{checkout.shown(files[0])}` has no `{match[1]}`"
                message += suggesting(meant)
                yield finding("python-name", text.where_at(match.start()), message)


def _check_flags(context: Context, checkout: Checkout, command: Command) -> Iterator[Finding]:
    name = re.sub(r"^(?:\.\./)+", "", posixpath.normpath(command.words[1]))
    scripts = checkout.ending_in(name)
    beside_page = Path(context.page.path).resolve().parent / name
    if len(scripts) != 1 or ("/" not in name and scripts != [beside_page]):
        return
    source = checkout.read(scripts[0])
    if "ArgumentParser(" not in source or _HAS_UNSEEN_FLAGS.search(source):
        return
    declared = {"--help", *re.findall(r"""["'](--[\w.-]+)["']""", source)}
    declared |= {f"--no-{flag[2:]}" for flag in declared if "BooleanOptionalAction" in source}
    for word in command.words[2:]:
        flag = word.partition("=")[0]
        if word == "--":
            return
        # argparse takes any unambiguous start of a flag.
        if re.fullmatch(r"--[\w-]+", flag) and not any(each.startswith(flag) for each in declared):
            meant = nearest(flag, declared, 0.7)
            message = f"`{checkout.shown(scripts[0])}` has no flag `{flag}`"
            message += suggesting(meant)
            yield finding("command-usage", line_of(command, word), message)
