"""Finds lines of a Dockerfile that are no instruction, and shell in its `RUN` lines that does not parse."""

from __future__ import annotations

import re
from collections.abc import Iterator

from guidecheck.guides.text import Text
from guidecheck.lint.checks.code.shell import check_script
from guidecheck.lint.context import Context
from guidecheck.lint.finding import Finding, as_warning, finding

_INSTRUCTION = re.compile(
    r"(?i)\s*(?:FROM|RUN|CMD|LABEL|MAINTAINER|EXPOSE|ENV|ADD|COPY|ENTRYPOINT|VOLUME|USER|WORKDIR|ARG|ONBUILD"
    r"|STOPSIGNAL|HEALTHCHECK|SHELL)\s"
)
_STARTS_AS_DOCKERFILE = re.compile(r"(?:\s*+#.*\n)*+\s*+(?:FROM \S+(?: (?i:as) \S+)?\s*$|RUN \w|COPY \S+ \S)", re.M)
_FLAG_WITHOUT_VALUE = re.compile(r"\s*(?:COPY|ADD|FROM) (--(?:from|chown|chmod|platform)) ")
_LEAVES_SOMETHING_OUT = re.compile(r"\.\.\.|\u2026|<[\w -]+>|\{\{|\{%")


def check_dockerfiles(context: Context) -> Iterator[Finding]:
    """These are warnings, since a fence often holds part of a file, or commands beside it."""
    fences = [(each.text, each.language) for each in context.page.listings]
    fences += ((text, "") for text in context.shell_texts if text.content.startswith("FROM "))
    for text, language in fences if not context.is_dated else ():
        is_dockerfile = language in ("docker", "dockerfile") if language else _STARTS_AS_DOCKERFILE.match(text.content)
        if is_dockerfile and "<<" not in text.content and any(_INSTRUCTION.match(row) for _, row in text.rows()):
            for found in list(_mistakes(text))[:1]:
                yield as_warning(found)


def _mistakes(text: Text) -> Iterator[Finding]:
    for statement in _statements(text):
        first, where = statement.content.partition("\n")[0], statement.where()
        if _LEAVES_SOMETHING_OUT.search(statement.content):
            continue
        if not _INSTRUCTION.match(statement.content):
            yield finding("shell-syntax", where, "this line is no instruction; the one before may have lost its `\\`")
        elif flag := _FLAG_WITHOUT_VALUE.match(first):
            yield finding("command-usage", where, f"in a Dockerfile, `{flag[1]}` takes its value after `=`")
        elif script := re.match(r"\s*RUN +(?![-\[])", first):
            yield from check_script("shell", statement.with_content(statement.content[script.end() :]))


def _statements(text: Text) -> Iterator[Text]:
    """Each instruction with its continued lines. Docker drops comments and blank lines, also between those."""
    rows: list[tuple[int, str]] = []
    for line, row in text.rows():
        if row.strip() and not row.lstrip().startswith("#"):
            rows.append((line, row.rstrip()))
            if not row.rstrip().endswith("\\"):
                yield Text.of_rows(text.path, rows)
                rows = []
