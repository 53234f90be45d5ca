"""Takes a fence with no label, or a wrong one, for the shell, Python or YAML that it looks like.

A run leaves such a fence alone, since it may be output. Lint checks it, and gives only warnings there.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from heapq import merge
from itertools import dropwhile

from guidecheck.errors import GuideError, Location
from guidecheck.guides import Page
from guidecheck.guides.documents.excerpts import error_in_any_setting
from guidecheck.guides.documents.shapes import is_ellipsis, looks_like_output, without_elisions
from guidecheck.guides.documents.yamlread import YamlReader, split_documents
from guidecheck.guides.markup.languages import after_diff, says_nothing
from guidecheck.guides.model import Block, Command, Document, Remark, Script
from guidecheck.guides.reading import one_line
from guidecheck.guides.shell.output import is_known_command, is_printed
from guidecheck.guides.shell.script import parse_script
from guidecheck.guides.shell.transcript import split_transcript
from guidecheck.guides.text import Text
from guidecheck.lint.checks.code.python import parse_leniently
from guidecheck.lint.checks.code.shell import as_written
from guidecheck.lint.checks.code.shell_slips import is_command
from guidecheck.lint.context import SETTING_ROW

_CLOUD_SHELLS = ("azurecli", "azurecli-interactive", "gcloud", "aws")
_IS_PYTHON = re.compile(r"(?m)^[ \t]*(?:import \w|from [\w.]+ import |(?:def|class) \w+|\w[\w, ]{0,80} = [\w.]+\()")
_RUNS_FILE = re.compile(r"[a-z][\w-]* (?:\S+ ){0,3}[\w./~$-]+\.(?:sh|py|ya?ml|sbatch)\b|[\w./~-]+\.sh\b")
_BEFORE_PROGRAM = re.compile(r"\w+=.*|sudo|time|nohup", re.S)


def with_guesses(page: Page) -> tuple[Page, set[Location]]:
    """The page with the guessed code among its scripts and commands, and the lines of that code."""
    scripts, settings = list(_guessed_scripts(page)), list(_guessed_yaml(page))
    if not scripts and not settings:
        return page, set()
    pieces = [piece for text in settings for piece in _pieces_in(text)]
    errors = filter(None, map(error_in_any_setting, settings))
    commands = [command for script in scripts if script.language == "shell" for command in _commands_in(script.text)]

    def line_in_page(where: Location) -> int:
        return where.line if where.path == page.path else 0

    return replace(
        page,
        scripts=tuple(merge(page.scripts, scripts, key=lambda each: line_in_page(each.text.where()))),
        commands=tuple(merge(page.commands, commands, key=lambda each: line_in_page(each.where))),
        snippets=(*page.snippets, *(each for each in pieces if "kind" not in each.body)),
        excerpts=(*page.excerpts, *(each for each in pieces if "kind" in each.body)),
        remarks=(*page.remarks, *(Remark("yaml-parse", each.where, one_line(each)) for each in errors if each.where)),
    ), {Location(text.path, line) for text in (*settings, *(each.text for each in scripts)) for line in text.lines}


def _guessed_yaml(page: Page) -> Iterator[Text]:
    for text in (listing.text for listing in page.listings if says_nothing(listing.language)):
        rows = [row for _, row in text.rows() if row.strip() and not is_ellipsis(row.strip())]
        is_nested = len(rows) > 2 and any(row.endswith(":") for row in rows)
        if is_nested and all(SETTING_ROW.match(row[:1000]) for row in rows) and not looks_like_output(text.content):
            yield text


def _pieces_in(text: Text) -> Iterator[Document]:
    for chunk in split_documents(without_elisions(text)[0]):
        with suppress(GuideError):
            tree = YamlReader().read(chunk)
            if isinstance(tree.value, dict) and "status" not in tree.value:
                block = Block(text.where(), "", "", runnable=False)
                yield Document(tree.value, tree.where, block, tree.lines, tree.text_lines, shape="fragment")


def _guessed_scripts(page: Page) -> Iterator[Script]:
    for listing in page.listings:
        text, is_vague = listing.text, says_nothing(listing.language)
        if is_vague and _IS_PYTHON.search(text.content):
            if parse_leniently(text.content):
                yield Script("python", text, "fence")
        elif listing.language in ("diff", "patch") and (changed := after_diff(listing.language, text)):
            if _IS_PYTHON.search(changed.content) and parse_leniently(changed.content):
                yield Script("python", changed, "fence")
        elif (is_vague and _starts_as_shell(text)) or listing.language in _CLOUD_SHELLS:
            yield Script("shell", text, "guess")


def _starts_as_shell(text: Text) -> bool:
    first = next((row.strip() for _, row in text.rows() if row.strip() and not row.lstrip().startswith("#")), "")
    first = first[:300]
    if is_printed(first) or not (is_known_command(first) or is_command(first) or _RUNS_FILE.match(first)):
        return False
    return not any("`(`" in error.message for error in parse_script(text).errors)  # a synopsis, or another language


def _commands_in(text: Text) -> Iterator[Command]:
    for script in (parse_script(typed.text) for typed in split_transcript(text)):
        for command in (command for pipeline in script.pipelines() for command in pipeline):
            if words := list(dropwhile(lambda word: _BEFORE_PROGRAM.fullmatch(word.raw), command.words)):
                yield as_written(script, words)
