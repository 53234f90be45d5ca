"""Finds a misspelt setting or variable, or an unknown extra, by the repository's Python and other sources.

A program may build a name from parts, or pass it on to another project, so these are warnings.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from guidecheck.errors import Location
from guidecheck.lint.checkout import Checkout, package_description
from guidecheck.lint.checks.terms.vocabulary import Vocabulary
from guidecheck.lint.context import Context, line_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.spelling import nearest, suggesting

_SET_NAME = re.compile(
    r"""(?<![\w$.-])([a-z][a-z0-9]*(?:_[a-z0-9]+){2,8}|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+){2,8})(?=["']?[:=]|$)"""
)
_OF_OTHERS = re.compile(r"(?:NCCL|AWS|AZURE|GOOGLE|HF|OTEL|UCX|FI|OMPI|GLOO|HCCL|CUDA|TORCH|SLURM|NVIDIA|MY)_")
_EXTRAS = re.compile(r"([\w.-]+)\[([\w,-]+)\](?:[<>=~].*)?")


def check_strangers(context: Context, checkout: Checkout, vocabulary: Vocabulary) -> Iterator[Finding]:
    yield from _check_names(context, vocabulary)
    yield from _check_extras(context, checkout)


def _check_names(context: Context, vocabulary: Vocabulary) -> Iterator[Finding]:
    """Checks the names in snake case that the page sets for a program, and does not itself use."""
    rows = ((line, row) for line, row in reversed(context.code_rows) if "_" in row)
    first_lines = {name: line for line, row in rows for name in _SET_NAME.findall(row) if not _OF_OTHERS.match(name)}
    for name, line in first_lines.items():
        meant = vocabulary.respelling_of(name) if vocabulary.lacks_in_any_style(name) else None
        if meant and meant not in first_lines and not re.search(rf"[$({{.]{name}\b(?![=:])", context.source):
            message = f"the repository's sources have no `{name}`{suggesting(meant)}"
            yield finding("unknown-term", Location(context.page.path, line), message, certain=False)


def _check_extras(context: Context, checkout: Checkout) -> Iterator[Finding]:
    for command in (each for each in context.page.commands if "install" in each.words[:4]):
        for requirement in filter(None, map(_EXTRAS.fullmatch, command.words)):
            description, package = package_description(checkout), requirement[1]
            is_own = re.search(rf"""(?im)^[ \t]*name ?= ?["']?{re.escape(package)}["']?,?$""", description)
            declared = re.findall(r"""(?m)(?:^|["'])([\w-]+)["']?\]? ?[=:]""", description) if is_own else []
            for extra in requirement[2].split(",") if declared else ():
                if extra.replace("_", "-") not in {each.replace("_", "-") for each in declared}:
                    message = f"this repository's package has no extra `{extra}`{suggesting(nearest(extra, declared))}"
                    yield finding("unknown-term", line_of(command, requirement[0]), message, certain=False)
