"""Finds shell that does not parse, and checks the scripts that it holds in turn."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

from guidecheck.guides.model import Command
from guidecheck.guides.shell.kubectl import Kubectl
from guidecheck.guides.shell.script import ParsedScript, parse_script
from guidecheck.guides.shell.syntax import Part, ShellSyntaxError, SimpleCommand, Word
from guidecheck.guides.shell.words import UnclosedHeredoc
from guidecheck.guides.text import Text
from guidecheck.lint.checks.code.continuations import check_continuations, check_last_backslash
from guidecheck.lint.checks.code.data import check_json
from guidecheck.lint.checks.code.python import PYTHON_ROW, STAND_IN_NAME, check_python
from guidecheck.lint.checks.code.python_names import check_whole_program
from guidecheck.lint.checks.code.shell_slips import (
    IS_MAKE,
    check_piped_flag,
    check_piped_script,
    check_set_env,
    check_slips,
    is_command,
)
from guidecheck.lint.checks.kubectl.effects import check_kubectl
from guidecheck.lint.finding import Finding, finding

_SHELL = re.compile(r"(?:.*/)?(?:ba|da|a)?sh")
_PYTHON = re.compile(r"(?:.*/)?python[\d.]*")
_SYNOPSIS = re.compile(r"\[(?:-|flags|options|[A-Z]{2})|\(\S+ ?\| ?\S+|\.\.\.|\u2026|<[^<>\n]+>")
_PRINTS = re.compile(r"^[ \t]*(?:kubectl|oc|docker) .*\b(?:logs|describe)\b", re.M)
_PRINTED_PAIR = re.compile(r"""\s*\w+=[^\s"'$(]+ (?!\s*(?:kubectl|helm|make|python|\./))""")  # as in `score=0.8 (4/5)`
_REMARK = re.compile(r" // |(?<![$<>=])\([A-Za-z][a-z.:]+ [^()]*\)\s*$")
_POWERSHELL = re.compile(r" `\n +-")
OPEN_COMPOUND = re.compile(r"has no `(?:fi|done|esac|\})`|unexpected `(?:fi|done|esac|else|elif|\})`")
_BLOCK_ENDS = ("}", "fi", "done", "else")
_MAX_DEPTH = 4


def script_language(arguments: Sequence[str]) -> tuple[str, int] | None:
    """The language of the script that a command line holds after `-c`, and its position."""
    for start, program in enumerate(arguments):
        language = "shell" if _SHELL.fullmatch(program) else "python" if _PYTHON.fullmatch(program) else ""
        for index in range(start + 1, len(arguments) - 1) if language else ():
            if re.fullmatch(r"-[a-z]*c[a-z]*", arguments[index]):
                return language, index + 1 + (arguments[index + 1] == "--" and index + 2 < len(arguments))
            if not arguments[index].startswith("-") and not re.fullmatch(r"[-+][a-z]*o", arguments[index - 1]):
                break
    return None


def check_script(language: str, text: Text, depth: int = 0) -> Iterator[Finding]:
    """Checks a whole script, as a container or a file holds it."""
    if language == "json":
        yield from check_json(text, "this file")
    elif language == "python":
        yield from check_python(text)
        yield from check_whole_program(text)
    elif depth < _MAX_DEPTH and "{{-" not in text.content and "{%" not in text.content:
        script = parse_script(text)
        for error in script.errors[:1]:
            # Bash lets the end of a script close a heredoc, which is of no use to one that writes a file.
            opening = text.content[text.content.rfind("\n", 0, error.offset) + 1 : error.offset]
            is_harmless = isinstance(error, UnclosedHeredoc) and not error.nearly_closed
            yield _report(script, error, certain=not is_harmless or bool(re.match(r"\s*(?:cat|tee) [^|]*$", opening)))
        if "kubectl" in text.content:
            yield from _check_kubectl(script)
        yield from _check_commands(script, depth)


def _check_kubectl(script: ParsedScript) -> Iterator[Finding]:
    for words in (command.words for pipeline in script.pipelines() for command in pipeline if command.words):
        command = as_written(script, words)
        if kubectl := Kubectl.parse(command.words):
            yield from check_kubectl(command, kubectl)


def as_written(script: ParsedScript, words: Sequence[Word]) -> Command:
    """The command that the words make, with their quotes removed and nothing expanded."""
    plain = tuple("".join(part.text for part in word.parts) for word in words)
    lines = tuple(script.line_at(word.offset) for word in words)
    return Command(plain, lines, script.text.where(script.row_at(words[0].offset)))


def check_fence(text: Text, *, is_labelled: bool, is_part_of_script: Callable[[], bool]) -> Iterator[Finding]:
    """Checks commands for a reader to paste. Output often stands among them, and is not judged."""
    script = parse_script(text)
    rows = text.content.split("\n")
    for error in script.errors:
        start, row = script.row_at(error.statement), script.row_at(error.offset)
        if (
            is_labelled
            and not rows[start][:1].isspace()
            and PYTHON_ROW.match(rows[start])
            and re.search(r"\w\(", rows[start])
        ):
            follows_commands = any(is_command(each) and "=" not in each.split()[0] for each in rows[:start])
            if follows_commands:
                is_output = not re.search(r"^\s*print\(| = ", rows[start])
                is_own_item = rows[start - 1].startswith("#")  # in a list of remedies, which nobody pastes whole
                message = "this is Python, in a block of shell"
                yield finding("shell-syntax", text.where(row), message, certain=not (is_output or is_own_item))
                break
            if re.search(r"(?m)^(?:import \w|from [\w.]+ import )", text.content):
                break  # only the fence's label is wrong
        elif row and rows[row].strip() in _BLOCK_ENDS and rows[row - 1].lstrip().startswith("#"):
            break  # an outline, where a comment stands for the body
        elif is_command(rows[start]) and ("close" in error.message or not _SYNOPSIS.search(rows[row][:1000])):
            is_piece = OPEN_COMPOUND.search(error.message) and is_part_of_script()
            if not (_is_log(text, rows[start], error) or is_piece):
                yield _report(script, error, certain=not _may_be_notation(text, rows[row], error))
            break
    yield from check_last_backslash(script)
    yield from _check_commands(script, 0)


def _may_be_notation(text: Text, row: str, error: ShellSyntaxError) -> bool:
    """Whether the line may fail only for a remark, a stand-in or a template's markup, or for being another language."""
    is_first_line_alone = re.search(r"has no `(?:fi|do|done|then)`", error.message) and "\n" not in text.content.strip()
    is_other_language = IS_MAKE.search(text.content) or _POWERSHELL.search(text.content) or row.endswith(") {")
    has_markup = _REMARK.search(row) or re.search(r"<>|\{%|\{\{|\u2192", row) or "unexpected `(`" in error.message
    return bool(is_first_line_alone or is_other_language or has_markup)


def _is_log(text: Text, row: str, error: ShellSyntaxError) -> bool:
    """Whether a line that starts like an assignment is a program's output."""
    follows_printer = re.match(r"\w+=\S+ ", row) and _PRINTS.search(text.content, 0, error.statement)
    has_remark = "unexpected `(`" in error.message and _PRINTED_PAIR.match(row)
    return bool(follows_printer or has_remark or re.search(r" level=\w+ msg=", text.content))


def _report(script: ParsedScript, error: ShellSyntaxError, certain: bool) -> Finding:
    where = script.text.where(script.row_at(error.offset))
    return finding("shell-syntax", where, f"shell does not parse: {error.message}", certain=certain)


def _check_commands(script: ParsedScript, depth: int) -> Iterator[Finding]:
    commands = [command for pipeline in script.pipelines() for command in pipeline if command.words]
    if not (script.errors or _POWERSHELL.search(script.text.content)):
        yield from check_continuations(script, commands)
        yield from check_slips(script, commands)
    for pipeline in script.pipelines():
        if len(pipeline) > 1 and not script.errors:
            yield from check_piped_script(script, pipeline[-1])
            yield from check_piped_flag(script, pipeline)
        for command, following in zip(pipeline, [*pipeline[1:], None], strict=True):
            yield from _inner_scripts(script, command, following, depth)
    if "set_env.sh" in script.text.content:
        yield from check_set_env(script, commands)


def _inner_scripts(
    script: ParsedScript, command: SimpleCommand, following: SimpleCommand | None, depth: int
) -> Iterator[Finding]:
    if inline := script_language([word.raw for word in command.words]):
        word = command.words[inline[1]]
        yield from check_script(inline[0], _text(script, word.parts, word.offset), depth + 1)
    for redirect in command.redirects:
        is_passed_on = redirect.body and following and [word.raw for word in command.words] == ["cat"]
        if redirect.body and (language := _language_of_input(following if following and is_passed_on else command)):
            text = _text(script, redirect.body, redirect.body_offset)
            if redirect.operator == "<<-":
                text = text.with_content(re.sub(r"(?m)^\t+", "", text.content))
            yield from check_script(language, text, depth + 1)


def _language_of_input(command: SimpleCommand) -> str | None:
    """The language of the command's standard input, if the command runs that or saves it as a script."""
    words = [word.raw.strip("\"'") for word in command.words]
    program = next((word for word in words if "=" not in word and word not in ("exec", "sudo")), "")
    arguments = words[words.index(program) + 1 :] if program else []
    if program in ("cat", "tee"):
        written = [redirect.target.raw.strip("\"'") for redirect in command.redirects if redirect.operator == ">"]
        name = "".join(written if program == "cat" else [] if "-a" in arguments else arguments[-1:])
        return {"py": "python", "sh": "shell", "json": "json"}.get(name.rpartition(".")[2]) if "." in name else None
    if "-" in arguments[:2] or all(word.startswith("-") and word != "-c" for word in arguments):
        return "python" if _PYTHON.fullmatch(program) else "shell" if _SHELL.fullmatch(program) else None
    return None


def _text(script: ParsedScript, parts: Sequence[Part], offset: int) -> Text:
    """The text that the shell passes to a program, with a name in place of each expansion."""
    return script.join(parts, offset, lambda part: part.text if part.kind in ("text", "escaped") else STAND_IN_NAME)
