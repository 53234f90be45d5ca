"""Finds a `\\` that is missing from the end of a line, or is there by mistake."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from guidecheck.guides.documents.shapes import is_ellipsis
from guidecheck.guides.shell.output import is_known_command
from guidecheck.guides.shell.script import ParsedScript
from guidecheck.guides.shell.syntax import SimpleCommand
from guidecheck.lint.checks.code.shell_slips import FLAG, is_command, written
from guidecheck.lint.finding import Finding, finding

# These never take a command line as their operands, unless after `--`.
_RUNS_NO_OTHER = re.compile(r"kubectl|oc|helm|export|cd|curl|wget|git|pip3?|mkdir|sed|aws|az|gcloud|eksctl|kind")
_STARTS_COMMAND = re.compile(r"(?:kubectl|oc|helm|gcloud|eksctl|az|aws|docker|git|pip) [a-z-]+ |export \w+=|curl -|cd ")
_HELP_ROW = re.compile(r"-[\w-]+(?:,? [\w<>=|\[\]-]+)*  +[A-Z][a-z]+ ")
_IN_SYNOPSIS = re.compile(r"(?m)^[ \t]*\[--?[a-z]|(?<!\$)\{\w+(?: \w+)+\}")
_OPERAND = re.compile(r"""["']?(?:\w[\w.-]*/[\w./:${}-]+|\w+://\S+|[\w-]+(?:\[.*\])?[=<>]=\S+)["']?""")


def check_continuations(script: ParsedScript, commands: list[SimpleCommand]) -> Iterator[Finding]:
    ordered = sorted(commands, key=lambda each: each.offset)
    if ordered and not FLAG.fullmatch(ordered[0].words[0].raw):  # else the block lists flags for a command
        for before, command in pairwise(ordered):
            yield from list(_lost_backslash(script, before, command)) or _cut_off_operand(script, before, command)
    for command in commands if '"' in script.text.content else ():
        yield from _quote_runs_on(script, command)
    for command in commands if "\\\n" in script.text.content else ():
        yield from _stray_backslash(script, command)


def _lost_backslash(script: ParsedScript, before: SimpleCommand, command: SimpleCommand) -> Iterator[Finding]:
    """Reports the rest of a command that, for want of a `\\`, parses as a command of its own."""
    first, last = command.words[0].raw, before.words[-1]
    is_flag = bool(FLAG.fullmatch(first)) and not re.match(r"-[-r][-w][-xs]|--\w+--$", first)  # `ls -l`, or MIME
    is_cut = last.raw.startswith("\\ ")
    is_continued = script.row_at(last.offset) > script.row_at(before.offset)
    if is_ellipsis(last.raw) or not (is_cut or is_flag or (is_continued and _is_operand(script, before, command))):
        return
    is_command_line = (is_continued or is_command(written(before.words))) and last.raw not in ("--help", "-h")
    if all("=" in word.raw or word.raw == "export" for word in before.words) and not is_cut:
        return  # the page sets a variable, and then shows the flag that takes it
    if re.fullmatch(r"\[\w+\]", written(before.words)):
        return  # a heading over a list of flags
    row = script.row_at(command.offset)
    goes_on = script.row_at(command.words[-1].offset) > row  # no line of output ends in a backslash
    is_at_margin = not is_flag and script.text.content[command.offset - 1] == "\n"  # so it may be the next command
    is_next = 0 < row - script.row_at(last.offset + len(last.raw)) <= 2
    is_help = _HELP_ROW.match(script.text.content[command.offset :].partition("\n")[0])
    if (is_cut or is_command_line or goes_on) and is_next and not (is_at_margin or is_help):
        what = f"`{first.partition('=')[0]}`" if is_flag else "this line"
        message = f"{what} starts a new command; end the line before with `\\` alone"
        is_synopsis = _IN_SYNOPSIS.search(script.text.content)
        yield finding("shell-syntax", script.text.where(row), message, certain=(is_flag or is_cut) and not is_synopsis)


def _cut_off_operand(script: ParsedScript, before: SimpleCommand, command: SimpleCommand) -> Iterator[Finding]:
    """Warns of a URL or a script that stands alone under a command with flags and nothing to work on."""
    row, first = script.row_at(command.offset), command.words[0].raw
    if row != script.row_at(before.words[-1].offset) + 1 or not any(FLAG.fullmatch(each.raw) for each in before.words):
        return
    line = " ".join(word.raw for word in before.words)
    lacks_url = "://" in first and before.words[0].raw in ("wget", "curl") and not re.search(r"://|\$|localhost", line)
    lacks_script = re.fullmatch(r"\w[\w/-]*\.py", first) and ".py" not in line
    if lacks_url or (lacks_script and script.text.content[command.offset - 1] == " " and is_command(line)):
        message = "this line starts a new command; end the line before with `\\` alone"
        yield finding("shell-syntax", script.text.where(row), message, certain=False)


def _quote_runs_on(script: ParsedScript, command: SimpleCommand) -> Iterator[Finding]:
    """Warns where two lines each lack a closing quote, so that the first takes in the second and both parse."""
    program = command.words[0].raw
    for word in command.words[1:] if _RUNS_NO_OTHER.fullmatch(program) else ():
        if re.match(rf"""[^\s"']*"[^\s"]+\n+{program} [^"\n]*"[^\s"]""", word.raw):
            message = "this quote is only closed on the next line, so the two commands become one"
            yield finding("shell-syntax", script.text.where_at(word.offset), message, certain=False)


def _is_operand(script: ParsedScript, before: SimpleCommand, command: SimpleCommand) -> bool:
    """Whether a line stands under the continued lines of a command, and starts like a chart, a URL or a package."""
    rows = script.text.content.split("\n")
    first, last, own = (rows[script.row_at(each)] for each in (before.offset, before.words[-1].offset, command.offset))
    is_aligned = _indent(first) < _indent(last) == _indent(own)
    is_joined = last.rstrip().endswith(("&&", "||", "|", ";", "(", "{")) or " && " in last or " | " in last
    program = command.words[0].raw
    return is_aligned and not is_joined and bool(_OPERAND.fullmatch(program)) and not program.endswith((".sh", ".py"))


def _indent(row: str) -> int:
    return len(row) - len(row.lstrip())


def _stray_backslash(script: ParsedScript, command: SimpleCommand) -> Iterator[Finding]:
    source, program = script.text.content, command.words[0].raw
    for word in command.words[1:] if _RUNS_NO_OTHER.fullmatch(program) else ():
        if word.raw == "--":
            return
        if re.search(r"\w\\\n#", word.raw):
            message = "this line ends in `\\`, so the comment under it becomes part of the command"
            yield finding("shell-syntax", script.text.where_at(word.offset), message)
        elif source.endswith("\\\n", 0, word.offset):
            is_same_tool = {word.raw, program} <= {"kubectl", "helm"}
            row = source[word.offset :].partition("\n")[0]
            if is_same_tool or (_STARTS_COMMAND.match(row) and is_known_command(row) and program != "pip"):
                message = f"the line before ends in `\\`, so this `{word.raw}` is one more argument"
                yield finding("shell-syntax", script.text.where_at(word.offset), message, certain=is_same_tool)
                return


def check_last_backslash(script: ParsedScript) -> Iterator[Finding]:
    """Reports a block whose last command goes on, so that a reader who pastes it is left waiting."""
    rows = script.text.content.rstrip("\n").split("\n")
    if len(rows) > 1 and rows[-1].endswith(" \\") and rows[-2].endswith("\\") and not script.errors:
        last = [command for pipeline in script.pipelines() for command in pipeline if command.words][-1:]
        if last and not last[0].words[0].raw.startswith("-") and is_command(rows[script.row_at(last[0].offset)]):
            message = "the block ends in `\\`, so the shell waits for more, or joins the next command to this one"
            yield finding("shell-syntax", script.text.where(len(rows) - 1), message, certain=False)
