"""Takes a fence with no label, or a wrong one, for the shell or Python that it looks like.

A run leaves such a fence alone, since it may be output. Lint checks it, and gives only warnings there.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from heapq import merge
from itertools import dropwhile

from guidecheck.errors import Location
from guidecheck.guides import Page
from guidecheck.guides.markup.languages import says_nothing
from guidecheck.guides.model import Command, Script
from guidecheck.guides.shell.output import is_known_command, is_printed
from guidecheck.guides.shell.script import parse_script
from guidecheck.guides.shell.transcript import split_transcript
from guidecheck.guides.text import Text
from guidecheck.lint.checks.code.python import parse_leniently
from guidecheck.lint.checks.code.shell import as_written
from guidecheck.lint.checks.code.shell_slips import is_command

_CLOUD_SHELLS = ("azurecli", "azurecli-interactive", "gcloud", "aws")
_IS_PYTHON = re.compile(r"(?m)^[ \t]*(?:import \w|from [\w.]+ import |(?:def|class) \w+|\w[\w, ]{0,80} = [\w.]+\()")
_RUNS_FILE = re.compile(r"[a-z][\w-]* (?:\S+ ){0,3}[\w./~$-]+\.(?:sh|py|ya?ml|sbatch)\b|[\w./~-]+\.sh\b")
_BEFORE_PROGRAM = re.compile(r"\w+=.*|sudo|time|nohup", re.S)


def with_guesses(page: Page) -> tuple[Page, set[Location]]:
    """The page with the guessed code among its scripts and commands, and the lines of that code."""
    scripts = list(_guessed_scripts(page))
    if not scripts:
        return page, set()
    commands = [command for script in scripts if script.language == "shell" for command in _commands_in(script.text)]

    def line_in_page(where: Location) -> int:
        return where.line if where.path == page.path else 0

    return replace(
        page,
        scripts=tuple(merge(page.scripts, scripts, key=lambda each: line_in_page(each.text.where()))),
        commands=tuple(merge(page.commands, commands, key=lambda each: line_in_page(each.where))),
    ), {Location(script.text.path, line) for script in scripts for line in script.text.lines}


def _guessed_scripts(page: Page) -> Iterator[Script]:
    for listing in page.listings:
        text, is_vague = listing.text, says_nothing(listing.language)
        if is_vague and _IS_PYTHON.search(text.content):
            if parse_leniently(text.content):
                yield Script("python", text, "fence")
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
