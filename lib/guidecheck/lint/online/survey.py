"""A page as the subjects see it: all its commands, code and mappings, with those inside its pods."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlsplit

from guidecheck.addresses import ListedHost, is_listed
from guidecheck.errors import GuideError
from guidecheck.guides.model import Command
from guidecheck.guides.reading import PageReading
from guidecheck.guides.repository import Repository
from guidecheck.guides.shell.call import Shell
from guidecheck.guides.shell.session import follow
from guidecheck.guides.text import Text
from guidecheck.lint.checks.code.scripts import embedded_scripts
from guidecheck.lint.checks.code.shell import script_language
from guidecheck.lint.checks.commands.usage import Usage, read_usage
from guidecheck.lint.context import Context, Section, text_at
from guidecheck.lint.online.stand_ins import has_blank, is_made_up_name, is_outside_host

_INSTRUCTION = re.compile(r"^[ \t]*(FROM|RUN) +(?:--\S+ +)*((?:.*\\\n)*.*)", re.M)
_MAX_DEPTH = 3  # of `sh -c` inside `sh -c`


class PageSurvey:
    def __init__(self, context: Context, listed: Sequence[ListedHost] = ()) -> None:
        self.context = context
        self._listed = listed
        self.sections = [*context.sections, *context.snippet_sections]
        self.commands: list[Command] = []
        self.python = [script.text for script in context.page.scripts if script.language == "python"]
        self._add_commands(context.page.commands, 0)
        for section in self.sections:
            self._add_commands(_command_of_container(section), _MAX_DEPTH)
            for language, path in embedded_scripts(section):
                self._add_script(language, text_at(section.document, path), 1)
        self.dockerfile = list(_dockerfile_instructions(context))
        for instruction, text in self.dockerfile:
            if instruction == "RUN":
                self._add_script("shell", text, 1)

    def _add_commands(self, commands: Sequence[Command], depth: int) -> None:
        self.commands += commands
        for command in commands if depth < _MAX_DEPTH else ():
            if inline := script_language(command.words):
                language, index = inline
                script, first = command.words[index], command.lines[index]
                lines = range(first, first + script.count("\n") + 1)
                self._add_script(language, Text(command.where.path, script, lines), depth + 1)

    def _add_script(self, language: str, text: Text, depth: int) -> None:
        if language == "python":
            self.python.append(text)
        elif language == "shell":
            repository = self.context.page.repository or Repository(Path.cwd())
            reading = PageReading(text.path, repository, {})
            with suppress(GuideError):  # past a limit, the commands so far still count
                follow(Shell(reading, repository.root), text, reading.draft(text.where(), "bash"))
            self._add_commands(reading.commands, depth)

    def commands_of(self, *programs: str) -> list[Command]:
        return [command for command in self.commands if command.words[0].rpartition("/")[2] in programs]

    def usages_of(self, program: str) -> list[Usage]:
        """The commands of kubectl or helm, taken apart."""
        return [usage for command in self.commands_of(program) if (usage := read_usage(command))]

    def in_python(self, pattern: re.Pattern[str]) -> Iterator[tuple[re.Match[str], Text]]:
        """Each match in the page's Python, outside comment lines."""
        for text in self.python:
            code = text.with_content(re.sub(r"(?m)^[ \t]*#.*", "", text.content))
            yield from ((match, code) for match in pattern.finditer(code.content))

    def is_real_host(self, authority: str, default_port: int = 443) -> bool:
        """Whether `host` or `host:port` means the same to every reader, or is listed by the user."""
        try:
            parts = urlsplit(f"//{authority}")
            host, port = parts.hostname or "", parts.port or default_port
        except ValueError:
            return False
        return "@" not in authority and (is_listed(host, port, self._listed) or is_outside_host(host))

    def is_real_url(self, url: str) -> bool:
        """Whether the URL can be asked as it stands: it has a real host, no login and nothing to fill in."""
        found = re.fullmatch(r"(https?|oci)://([^/?#]+)/?([^/?#]*).*", url)
        if not found or has_blank(url) or is_made_up_name(found[3]):
            return False
        return self.is_real_host(found[2], 80 if found[1] == "http" else 443)


def option_values(words: Sequence[str], *flags: str) -> list[str]:
    """The values of the flags, written as `--flag value` or `--flag=value`."""
    values = []
    for word, following in pairwise([*words, ""]):
        flag, equals, attached = word.partition("=")
        if flag in flags:
            values.append(attached if equals else following)
    return values


def _dockerfile_instructions(context: Context) -> Iterator[tuple[str, Text]]:
    """Each `FROM` and `RUN` in the page's blocks, with its arguments."""
    page = context.page
    blocks = [block for block in page.blocks if block.where.path == page.path]
    source = Text.of_file(page.path, "\n".join(context.editor.rows(page.path)[1:]))
    for match in _INSTRUCTION.finditer(source.content):
        first = source.where_at(match.start()).line
        begun = [block for block in blocks if block.where.line <= first]
        if begun and not max(begun, key=lambda block: block.where).skipped:
            yield match[1], Text(page.path, match[2], range(first, first + match[2].count("\n") + 1))


def _command_of_container(section: Section) -> list[Command]:
    lists = {key: value for key in ("command", "args") if isinstance(value := section.value.get(key), list)}
    items = [(str(word), section.locate(key, index)) for key in lists for index, word in enumerate(lists[key])]
    if not items:
        return []
    return [Command(tuple(word for word, _ in items), tuple(where.line for _, where in items), items[0][1])]
