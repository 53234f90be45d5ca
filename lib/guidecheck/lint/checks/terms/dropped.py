"""Finds a setting that the repository's sources lack, among others that they have: one that was renamed or removed.

A program may pass a setting on to another project, so these are warnings.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from guidecheck.errors import Location
from guidecheck.lint.checkout import Checkout
from guidecheck.lint.checks.code.python import parse_leniently
from guidecheck.lint.checks.terms.vocabulary import Vocabulary
from guidecheck.lint.context import Context, line_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.schemas.catalog import fields_of_kubernetes
from guidecheck.lint.spelling import suggesting

_SEVERAL_WORDS = re.compile(r"[a-z][a-z0-9]*(?:(?:[_-][a-z0-9]+)+|(?:[A-Z][a-z0-9]*)+)")
_OVERRIDE = re.compile(r"\+*(?:[a-z]\w*\.)*([a-z]\w*)=.*|--([a-z][\w-]*)(?:=.*)?", re.S)
_FREE_FORM = ("labels", "annotations", "matchLabels", "nodeSelector", "data", "stringData", "status", "env")
_KNOWN_PER_STRANGER = 3

_Group = dict[str, Location]  # names that are given together


def check_dropped_settings(context: Context, checkout: Checkout, vocabulary: Vocabulary) -> Iterator[Finding]:
    seen: set[str] = set()
    for group in (*_in_mappings(context), *_in_commands(context, checkout), *_in_calls(context)):
        names = [name for name in group if _SEVERAL_WORDS.fullmatch(name)]
        strangers = [name for name in names if vocabulary.lacks_in_any_style(name)] if names[1:] else []
        if len(names) - len(strangers) < _KNOWN_PER_STRANGER * len(strangers):
            continue
        for name in (each for each in strangers if each not in seen):
            seen.add(name)
            if meant := vocabulary.relative_of(name, group):
                message = f"the repository's sources have no `{name}`, unlike the settings beside it{suggesting(meant)}"
                yield finding("unknown-term", group[name], message, certain=False)


def _in_mappings(context: Context) -> Iterator[_Group]:
    """A kind with an API group has a definition, or is another project's."""
    for section in (*context.sections, *context.snippet_sections):
        body = section.document.body
        is_free = any(step in _FREE_FORM for step in section.path)
        if not is_free and "apiVersion" not in body:
            yield {key: section.locate(key) for key in section.value if key not in fields_of_kubernetes()}


def _in_commands(context: Context, checkout: Checkout) -> Iterator[_Group]:
    """The flags and the `a.b=1` overrides that a script of the repository is given."""
    for command in context.page.commands:
        for index, word in enumerate(command.words):
            if word.endswith(".py") and checkout.ending_in(word.removeprefix("./")):
                given = filter(None, map(_OVERRIDE.fullmatch, command.words[index + 1 :]))
                yield {each[1] or each[2]: line_of(command, each[0]) for each in given}
                break


def _in_calls(context: Context) -> Iterator[_Group]:
    for text in (script.text for script in context.page.scripts if script.language == "python"):
        tree = parse_leniently(text.content) if "=" in text.content else None
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)) if tree else ():
            yield {each.arg: text.where(each.lineno - 1) for each in call.keywords if each.arg}
