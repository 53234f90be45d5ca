"""Finds flags that the repository's own programs and shell scripts lack."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator
from itertools import takewhile

from guidecheck.errors import Location
from guidecheck.guides.model import Command
from guidecheck.lint.checkout import Checkout, package_description
from guidecheck.lint.checks.commands.usage import PROGRAMS, flags_known_to
from guidecheck.lint.checks.terms.vocabulary import Vocabulary
from guidecheck.lint.context import Context, line_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.spelling import nearest, suggesting

_LONG_FLAG = re.compile(r"--([a-z][a-z0-9]+(?:[-_][a-z0-9]+)*)(?:=.*)?", re.S)
# Libraries add these, so a program's own sources need not spell them out.
_FROM_LIBRARIES = re.compile(
    r"(?:zap|log|logging|leader-elect|tls|authentication|authorization|requestheader|kube-api|audit|etcd|no)[-_].*"
    r"|feature-gates|secure-port|bind-address|cert-dir|.*(?:stderr|_header).*"
)
_CASE_OF_FLAG = re.compile(r"^[ \t]*(?:[\w-]+ ?\| ?)*(--[\w-]+)[^()\n]{0,60}\)", re.M)
_PASSES_FLAGS_ON = re.compile(r"\$\{?[@*]|\+=\(|^[ \t]*(?:source|\.) .*(?:arg|opt|flag)", re.M)


def check_own_flags(context: Context, checkout: Checkout, vocabulary: Vocabulary) -> Iterator[Finding]:
    flags = [
        (program, match[1], where)
        for program, word, where in _flags_of_own_programs(context, checkout)
        if (match := _LONG_FLAG.fullmatch(word))
        and not (_FROM_LIBRARIES.fullmatch(match[1]) or match[1] in flags_known_to("kubectl"))
    ]
    for program, flag, where in (each for each in flags if vocabulary.lacks_in_any_style(each[1])):
        alike = (each for each in vocabulary.starting_like(flag) if "-" in each)
        meant = vocabulary.flag_like(flag) or nearest(flag, alike, 0.8)
        # A flag of one word is more often inherited from a library, or belongs to a program that lives elsewhere.
        if meant or not flag.isalnum():
            message = f"the sources of `{program}` have no flag `--{flag}`"
            yield finding("unknown-term", where, message + suggesting(meant, "--"), certain=False)
    for command in context.page.commands:
        yield from _check_script(checkout, command)


def _flags_of_own_programs(context: Context, checkout: Checkout) -> Iterator[tuple[str, str, Location]]:
    for command in context.page.commands:
        program = posixpath.basename(command.words[0])
        if program == "kubectl" and command.words[1:2] and command.words[1] in checkout.repository.names:
            program = command.words[1]  # a plugin
        if program not in PROGRAMS and any(word.startswith("--") for word in command.words):
            # After `--` or a script's name, a flag is for another program.
            own_words = takewhile(lambda word: word != "--" and not word.endswith(".py"), command.words)
            if _is_own_program(checkout, program):
                yield from ((program, word, line_of(command, word)) for word in own_words)
    for section in context.sections:
        image, arguments = section.value.get("image"), section.value.get("args")
        if isinstance(image, str) and isinstance(arguments, list) and "command" not in section.value:
            program = re.split(r"[:@]", image.rpartition("/")[2])[0]
            if program in checkout.repository.names:
                yield from ((program, str(word), section.locate("args", i)) for i, word in enumerate(arguments))


def _is_own_program(checkout: Checkout, program: str) -> bool:
    is_go_program = bool(program) and os.path.isdir(checkout.root / "cmd" / program)
    return program in checkout.repository.names or is_go_program or program in checkout.index(_python_programs)


def _python_programs(checkout: Checkout) -> set[str]:
    """The commands that the repository's Python package installs."""
    entry_points = re.findall(r"""([\w-]+) ?= ?["']?[\w.]+:[\w.]+["'\n]""", package_description(checkout))
    return set(entry_points)


def _check_script(checkout: Checkout, command: Command) -> Iterator[Finding]:
    """Checks the flags of a shell script that takes them apart in a `case`."""
    words = command.words[1:] if command.words[0] in ("bash", "sh") else command.words
    flags = [word.partition("=")[0] for word in words[1:] if re.match(r"--\w", word)]
    if not flags or not words[0].endswith(".sh") or "--" in words:
        return
    scripts = checkout.ending_in(re.sub(r"^(?:\.\./)+", "", posixpath.normpath(words[0])))
    source = checkout.read(scripts[0]) if len(scripts) == 1 else ""
    if (declared := _CASE_OF_FLAG.findall(source)) and not _PASSES_FLAGS_ON.search(source):
        for flag in (flag for flag in flags if flag[2:] not in source):
            meant = nearest(flag, declared, 0.7)
            message = f"`{checkout.shown(scripts[0])}` has no flag `{flag}`" + suggesting(meant)
            yield finding("unknown-term", line_of(command, flag), message, certain=False)
