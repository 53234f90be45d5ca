"""Finds commands that go wrong because of what earlier ones left: variables, files and the current folder."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from guidecheck.errors import Location
from guidecheck.guides.shell.script import ParsedScript, parse_script
from guidecheck.guides.shell.syntax import Part, SimpleCommand
from guidecheck.lint.checks.code.shell_slips import IS_MAKE
from guidecheck.lint.checks.code.variables import PLAIN_VARIABLE, VARIABLE, VariableCheck
from guidecheck.lint.context import Context
from guidecheck.lint.finding import Finding, finding

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.S)
_MAKE_VARIABLE = re.compile(r"\$\(((?!PWD\))[A-Z][A-Z0-9_]+)\)")
_PLAIN_PATH = re.compile(r"[\w.][\w./-]*")
_ENCODES = re.compile(r"""\$\((echo -n|echo|printf ["']?%s["']?|printf|cat) +["']?([^|"']+?)["']? *\| *base64 *\)""")
_FILTERS = ("cat", "sed", "envsubst", "yq", "jq", "awk", "grep", "sort", "head", "tail", "tr")
_BYTES_PER_BASE64_LINE = 57


@dataclass(frozen=True)
class _Pipeline:
    script: ParsedScript
    commands: list[SimpleCommand]

    def locate(self, offset: int) -> Location:
        return self.script.text.where(self.script.row_at(offset))


def check_shell_state(context: Context) -> Iterator[Finding]:
    scripts = list(map(parse_script, context.shell_texts))
    state = _State(context)
    for script in scripts:
        for commands in script.pipelines():
            yield from state.follow(_Pipeline(script, commands))
    yield from VariableCheck(context, scripts, set(state.assigned), state.exported).findings()


def _words(command: SimpleCommand) -> list[str]:
    return [word.raw.strip("\"'") for word in command.words]


def _targets(command: SimpleCommand, *operators: str) -> list[str]:
    return [each.target.raw.strip("\"'") for each in command.redirects if each.operator in operators]


def _body_of(command: SimpleCommand) -> list[Part]:
    return [part for redirect in command.redirects for part in redirect.body]


class _State:
    """Follows the page's commands as they are written, before any expansion."""

    def __init__(self, context: Context) -> None:
        self.assigned: dict[str, str] = {}
        self._context = context
        self.exported: set[str] = set()
        self._exports_all = False
        self._folder: str | None = "."  # None once it cannot be followed
        self._written: dict[str, str] = {}  # by path from the first folder, the text of the files that the page writes

    def follow(self, pipeline: _Pipeline) -> Iterator[Finding]:
        yield from self._overwritten_input(pipeline)
        for command in pipeline.commands:
            words = _words(command)
            if "envsubst" in words[:4]:
                yield from self._unexported(pipeline, command)
            if "base64" in pipeline.script.text.content:
                yield from self._wrapped_base64(pipeline, command)
            yield from self._variable_run_as_command(pipeline, command)
            yield from self._left_behind(pipeline, command, words)
            self._note_variables(words)
            self._note_files(pipeline, command, words)

    def _note_variables(self, words: list[str]) -> None:
        is_export = words[:1] == ["export"] or words[:2] == ["declare", "-x"]
        assignments = [match for match in map(_ASSIGNMENT.fullmatch, words) if match]
        if is_export or len(assignments) == len(words):
            self.assigned.update({match[1]: match[2].strip("\"'") for match in assignments})
        if is_export:
            self.exported.update(word.partition("=")[0] for word in words[1:])
        sets_all = words[:1] == ["set"] and re.search(r"-\w*a|allexport", " ".join(words))
        self._exports_all |= bool(sets_all) or words[:1] in (["source"], ["."], ["eval"])

    def _note_files(self, pipeline: _Pipeline, command: SimpleCommand, words: list[str]) -> None:
        if self._folder is None:
            return
        if words[:1] in (["cd"], ["pushd"], ["popd"]):
            in_subshell = "(" in pipeline.script.text.content[: command.offset].rpartition("\n")[2]
            is_plain = words[0] == "cd" and len(words) == 2 and _PLAIN_PATH.fullmatch(words[1])
            self._folder = self._path(words[1]) if is_plain and not (in_subshell or command.guarded) else None
        elif len(words) == 2 and words[0] == "wget" and _PLAIN_PATH.fullmatch(name := posixpath.basename(words[1])):
            self._written[self._path(name)] = ""
        elif words[:1] in (["cp"], ["mv"], ["ln"], ["git"], ["tar"], ["wget"]):  # these may put a file anywhere
            self._written.clear()
        for name in (*_targets(command, ">", ">>"), *(words[1:] if words[:1] == ["tee"] else ())):
            if self._folder is not None:
                body = "".join(
                    part.text for each in pipeline.commands for part in _body_of(each) if part.kind != "parameter"
                )
                self._written[self._path(name)] = body

    def _path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self._folder or "", name))

    def _variable_run_as_command(self, pipeline: _Pipeline, command: SimpleCommand) -> Iterator[Finding]:
        """Reports `$(NAME)`, which is how make and Kubernetes write a variable, where the shell reads it."""
        for part in (*(part for word in command.words for part in word.parts), *_body_of(command)):
            if part.kind == "command" and (variable := _MAKE_VARIABLE.fullmatch(part.text)):
                name = variable[1]
                message = f"the shell runs `$({name})` as a command; write `${{{name}}}`, or `\\$({name})` to keep it"
                is_variable = name in self.assigned or f"name: {name}\n" in pipeline.script.text.content
                certain = is_variable and not self._context.is_dated
                if not IS_MAKE.search(pipeline.script.text.content):
                    yield finding("shell-state", pipeline.locate(part.offset), message, certain=certain)

    def _overwritten_input(self, pipeline: _Pipeline) -> Iterator[Finding]:
        first, last = pipeline.commands[0], pipeline.commands[-1]
        if not first.words or first.words[0].raw not in _FILTERS:
            return
        for name in {*_words(first)[1:], *_targets(first, "<")}.intersection(_targets(last, ">")):
            message = f"`> {name}` empties the file before `{first.words[0].raw}` reads it; write to another file"
            yield finding("shell-state", pipeline.locate(first.offset), message)

    def _left_behind(self, pipeline: _Pipeline, command: SimpleCommand, words: list[str]) -> Iterator[Finding]:
        """Reports a file that the page wrote in one folder, and reads by the same name after a `cd`."""
        if self._folder in (None, "."):
            return
        after_flag = (word for flag, word in pairwise(words) if flag in ("-f", "--filename"))
        scripts = words[1:2] if words[:1] in (["bash"], ["sh"], ["python"], ["python3"], ["cat"]) else []
        wheels = (word for word in words if word.endswith(".whl"))
        for name in (*after_flag, *scripts, *wheels, *_targets(command, "<")):
            is_elsewhere = posixpath.normpath(name) in self._written and self._path(name) not in self._written
            checkout = self._context.checkout
            if (
                is_elsewhere
                and not name.startswith(("$", "~"))
                and not (checkout and checkout.has_path_ending_in(self._path(name)))
            ):
                message = f"`{name}` was written before the `cd`, so it is not in `{self._folder}`"
                yield finding("shell-state", pipeline.locate(command.offset), message)

    def _unexported(self, pipeline: _Pipeline, envsubst: SimpleCommand) -> Iterator[Finding]:
        words = _words(envsubst)
        given = {word.partition("=")[0] for word in words if "=" in word}
        hidden = self.assigned.keys() - self.exported - given
        if self._exports_all or not hidden:
            return
        only = set(VARIABLE.findall(" ".join(words[words.index("envsubst") :])))
        used = {plain or braced for plain, braced in PLAIN_VARIABLE.findall(self._input_of(pipeline, envsubst))}
        for name in sorted(hidden & used & (only or used)):
            message = f"`{name}` is not exported, so `envsubst` replaces it by nothing; write `export {name}=`"
            yield finding("shell-state", pipeline.locate(envsubst.offset), message)

    def _input_of(self, pipeline: _Pipeline, envsubst: SimpleCommand) -> str:
        first = pipeline.commands[0]
        names = [*_targets(envsubst, "<"), *(_words(first)[1:] if _words(first)[:1] == ["cat"] else ())]
        texts = [part.text for part in _body_of(first) if part.kind != "parameter"]
        for name in names:
            checkout = self._context.checkout
            if self._path(name) in self._written:
                texts.append(self._written[self._path(name)])
            elif checkout and len(files := checkout.ending_in(posixpath.normpath(name))) == 1:
                texts.append(checkout.read(files[0]))
        return "".join(texts)

    def _wrapped_base64(self, pipeline: _Pipeline, command: SimpleCommand) -> Iterator[Finding]:
        """Reports `key: $(... | base64)` in a heredoc, where GNU base64 breaks a long value into lines."""
        for part in _body_of(command):
            encodes = _ENCODES.fullmatch(part.text) if part.kind == "command" else None
            if not encodes or not re.search(
                r": +$", pipeline.script.text.content[max(part.offset - 9, 0) : part.offset]
            ):
                continue
            value = PLAIN_VARIABLE.sub(lambda name: self.assigned.get(name[1] or name[2], name[0]), encodes[2])
            is_known = encodes[1] != "cat" and not re.search(r"[$<`]", value)
            is_long = is_known and len(value.encode(errors="replace")) + (encodes[1] == "echo") > _BYTES_PER_BASE64_LINE
            if is_long or encodes[1] == "cat":
                message = "`base64` breaks a value over 57 bytes into lines, which breaks this YAML; add `-w0`"
                yield finding("shell-state", pipeline.locate(part.offset), message, certain=is_long)
