"""Records the steps of IPython code: Python, `!` lines and cell magics, in their order."""

from __future__ import annotations

import re
import shlex

from guidecheck.guides.markup.languages import SHELL_LABELS, starts_with_command
from guidecheck.guides.markup.magics import CellMagic, Escape, cell_magic, escapes, replace_escapes, split_escapes
from guidecheck.guides.reading import BlockDraft
from guidecheck.guides.shell.transcript import Typed, split_transcript
from guidecheck.guides.steps.recorder import Recorder
from guidecheck.guides.text import Text

_PYTHON_MAGICS = ("time", "timeit", "capture", "prun", "python", "python3")
_ASSIGNMENT = re.compile(
    r"""^(?P<indent>[ \t]*)(?:(?P<name>\w+)|os\.environ\[["'](?P<variable>\w+)["']\]) *(?:: *\w+ *)?=(?!=) *"""
    r"""(?:["'](?P<value>[^"'\\\n]*)["'] *(?:#.*)?$)?""",
    re.M,
)
_OTHER_BINDING = re.compile(r"\b(?:for|import|as) +(\w+)")
_INTERPOLATION = re.compile(r"(?<![${])\{([A-Za-z_][^{}\n]{0,100})\}|\$([A-Za-z_]\w*)")
_LONGEST_STRING = 1000


class CellReader:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._strings: dict[str, str] = {}  # the names that hold a plain string
        self._computed: set[str] = set()  # the names whose values only a running Python knows

    def cell(self, text: Text, draft: BlockDraft, language: str) -> None:
        magic = cell_magic(text)
        body, program = (magic.body, _program_of(magic)) if magic else (text, "")
        if magic and program in ("writefile", "file"):
            *flags, name = split_words(magic.arguments) or [""]
            self._recorder.written_file(self._on_paper(name), body, draft, append=bool(flags))
        elif program in SHELL_LABELS or language in SHELL_LABELS:
            self._recorder.shell(body, draft, "cell")
        elif language.startswith("python") and (not magic or program in _PYTHON_MAGICS):
            python, shell = split_escapes(body)
            self._recorder.script("python", python, draft, "cell")
            # A cell of bare commands is an error for lint, but it still says what is applied.
            if starts_with_command(body.content) and "kubectl " in python.content:
                self._recorder.python(python, draft, commands=body)
            else:
                self.python(body, draft)
                self._recorder.script("shell", shell.with_content(self._on_paper(shell.content)), draft, "guess")

    def python(self, text: Text, draft: BlockDraft) -> None:
        """Record Python, with a step of its own for each `!` line that does not depend on a running Python."""
        self._recorder.tell_block(text, draft)
        rows, start, learnt = text.rows(), 0, 0
        for escape in escapes(text):
            self._learn(Text.of_rows(text.path, rows[learnt : escape.rows.stop]))
            learnt = escape.rows.stop
            command = escape.command
            if command and not (escape.indent or escape.target or self._needs_python(command.content)):
                self._python_step(Text.of_rows(text.path, rows[start : escape.rows.start]), draft)
                self._recorder.commands(self._typed(escape, command), draft)
                start = escape.rows.stop
        self._learn(Text.of_rows(text.path, rows[learnt:]))
        self._python_step(Text.of_rows(text.path, rows[start:]), draft)

    def _python_step(self, text: Text, draft: BlockDraft) -> None:
        shell = split_escapes(text)[1]
        commands = shell.with_content(self._on_paper(shell.content))
        self._recorder.python(replace_escapes(text, self._as_python), draft, commands=commands)
        for assignment in _ASSIGNMENT.finditer(text.content) if "os.environ[" in text.content else ():
            if assignment["variable"] and assignment["value"] is not None and not assignment["indent"]:
                where = text.where_at(assignment.start())
                self._recorder.export(assignment["variable"], assignment["value"], where, draft)

    def _typed(self, escape: Escape, command: Text) -> list[Typed]:
        content = _INTERPOLATION.sub(lambda at: self._strings.get(at[1] or at[2], at[0]), command.content)
        if escape.sign == "!" and re.search(r"(?:^|[;&] *)(?:cd|export|source|exit) ", content):
            content = f"( {content.strip()}\n)"  # each `!` line has a shell of its own
        return split_transcript(command.with_content(content))

    def _learn(self, python: Text) -> None:
        self._computed.update(_OTHER_BINDING.findall(python.content))
        for assignment in _ASSIGNMENT.finditer(python.content):
            name, value = assignment["name"] or assignment["variable"], assignment["value"]
            self._strings.pop(name, None)
            self._computed.discard(name)
            if value is None or assignment["indent"] or len(value) > _LONGEST_STRING:
                self._computed.add(name)
            elif assignment["name"]:
                self._strings[name] = value

    def _needs_python(self, command: str) -> bool:
        return any(_first_name(match) in self._computed for match in _INTERPOLATION.finditer(command))

    def _as_python(self, escape: Escape) -> str:
        """Return a statement that runs a `!` line as IPython would, and raises if the command fails."""
        if escape.sign != "!":
            return f"{escape.target}None" if escape.target else "pass"
        line, pieces, position = escape.one_line, [], 0
        for match in _INTERPOLATION.finditer(line):
            name = _first_name(match)
            if name in self._computed or name in self._strings:
                value = match[1] or f"{{**globals(), **locals()}}.get({name!r}, {match[0]!r})"
                pieces += [repr(line[position : match.start()]), f"str({value})"]
                position = match.end()
        command = " + ".join([*pieces, repr(line[position:])])
        call = f'__import__("subprocess").run(["bash", "-c", {command}], check=True'
        return f"{escape.target}{call}, stdout=-1, text=True).stdout.splitlines()" if escape.target else f"{call})"

    def _on_paper(self, line: str) -> str:
        """Put the known strings into a `!` line. Any other field becomes a shell variable, and so a placeholder."""

        def value(match: re.Match[str]) -> str:
            if (known := self._strings.get(match[1] or match[2])) is not None:
                return known
            is_python = match[1] and not re.match(r"[\w-]+,|print ", match[1])
            return f"${{{_first_name(match)}}}" if is_python else match[0]

        return _INTERPOLATION.sub(value, line)


def _first_name(interpolation: re.Match[str]) -> str:
    return re.split(r"\W", interpolation[1] or interpolation[2])[0]


def _program_of(magic: CellMagic) -> str:
    if magic.name == "script":
        return "".join(split_words(magic.arguments)[:1]).rpartition("/")[2]
    return magic.name


def split_words(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        return line.split()
