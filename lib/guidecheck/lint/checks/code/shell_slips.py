"""Finds shell that parses, but not as its author meant."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from guidecheck.guides.markup.languages import starts_with_command
from guidecheck.guides.shell.script import ParsedScript
from guidecheck.guides.shell.syntax import SimpleCommand, Word
from guidecheck.lint.finding import Edit, Finding, finding

_STATEMENT = re.compile(
    r"\s*(?:(?:if|while|until) +(?:[\[!(]|\w+ +-|true|false|read |test |kubectl )"
    r"|for +(?:\w+ in +[^(\s]|\(\()|case +\S+ in"
    r"|(?:function|python[\d.]*|npm|uv|conda|gcloud|gsutil|aws|az|bash|sh|ssh|scp|cp|mv|rm|tar|accelerate|deepspeed|mpirun"
    r"|ray|vllm|hf|terraform|podman|minikube|\w+ctl|[a-z]+-cli|\.{0,2}/[\w./-]+\.sh) +[^=(:]"
    r"|go +(?:run|build|test|get|install|mod)\b|(?:fi|done|esac|then|do|else)\s*$|\w+\(\) *\{"
    # Any program, known by its flag or by the line's going on.
    r"|\.{0,2}/[\w./-]+ +-|[a-z][\w.-]* (?:[\w<$./][^\s:]* ){0,5}--?[a-z]|[a-z./][\w./-]* .*\\$)"
)
# A line of a Makefile, or of settings with make's variables, which pages often mark as shell.
IS_MAKE = re.compile(r"(?m)^[ \t]+@echo |^if(?:n?eq|def) |^\.PHONY|^endef|^ *\w+ +[:+?]?= |^[\w.$()%-]+:.*\n\t")
FLAG = re.compile(r"--?[a-zA-Z][\w.-]*(?:=.*)?", re.S)
_TYPOGRAPHIC_FLAG = re.compile(r"([\u2013\u2014\u2212][-\u2013]?|-[\u2013\u2014])([a-zA-Z][\w-]*)")
_LONG_FLAGS_WITH_ONE_DASH = ("find", "java", "go", "openssl", "terraform", "gcc", "tar", "mpirun", "ffmpeg", "keytool")
_OWN_SHELL_FLAG = re.compile(r"-[euxvlio]*|-\w*[sc]\w*|--|--(?:login|posix|norc|noprofile)")
_COMMAND_IN_BRACES = re.compile(r"\$\{(?:go env|git rev-parse|kubectl get|uname -|id -|date \+|cat \S*[./]|which )")
_UNQUOTED_EXTRAS = re.compile(r"[\w.-]+\[[\w,-]+\]\S*")
_UNQUOTED_FILTER = re.compile(r"\.[\w.]*\[\d*\][\w.\[\]]*")
_UNQUOTED_ESCAPE = re.compile(r"(?:--set[\w-]*=)?[\w.-]+\\\.\w[^=]*=")
_URL_WITH_QUERY = re.compile(r"""[^"'\s]*/[^"'\s]*\?\w+=[^"'\s]*$""")
_PRINTS_AS_ROOT = (["sudo", "echo"], ["sudo", "cat"], ["sudo", "printf"])
_FETCH = ("curl", "wget", "kubectl", "oc", "kustomize")
_IS_EMPTY = re.compile(r"\w+=")
_IS_VALUE = re.compile(r"""["'$/]|\w[^=]*$""")
_TYPOGRAPHIC_QUOTE = re.compile(r"(?:[\w.=-]*=)?[\u201c\u2018]")


def is_command(row: str) -> bool:
    return starts_with_command(row) or bool(_STATEMENT.match(row))


def check_slips(script: ParsedScript, commands: list[SimpleCommand]) -> Iterator[Finding]:
    for command in commands:
        if "$" in script.text.content and is_command(written(command.words)):
            yield from _broken_expansions(script, command)
        for word, message in _slips_in(script, command.words):
            where = script.text.where_at(word.offset)
            yield finding("shell-syntax", where, message, edits=_plain_dashes(command, word, where.line))
        yield from _redirected_outside_sudo(script, command)
        if "install" in (word.raw for word in command.words[1:5]) and "pip" in written(command.words):
            yield from _unquoted_requirements(script, command)
        elif command.words[0].raw in ("jq", "yq"):
            yield from _patterns_for_zsh(script, command, _UNQUOTED_FILTER)
        elif command.words[0].raw == "helm":
            yield from _escapes_for_helm(script, command)


def _broken_expansions(script: ParsedScript, command: SimpleCommand) -> Iterator[Finding]:
    for word in command.words:
        for part in (part for part in word.parts if part.kind == "parameter"):
            where = script.text.where_at(part.offset)
            if _COMMAND_IN_BRACES.match(part.text):
                yield finding("shell-syntax", where, f"`${{` takes a variable; write `$({part.text[2:-1]})` to run it")
            elif f"{part.text}}}" in word.raw and _has_spare_brace(command):
                message = f"`{part.text}}}` has a `}}` with no `{{`, which becomes part of the value"
                yield finding("shell-syntax", where, message, certain=False)


def _redirected_outside_sudo(script: ParsedScript, command: SimpleCommand) -> Iterator[Finding]:
    for redirect in command.redirects if [word.raw for word in command.words[:2]] in _PRINTS_AS_ROOT else ():
        if redirect.operator in (">", ">>") and redirect.target.raw.startswith(("/etc/", "/proc/", "/sys/", "/usr/")):
            message = f"the reader's own shell opens `{redirect.target.raw}`, without `sudo`; pipe to `sudo tee`"
            yield finding("shell-syntax", script.text.where_at(redirect.target.offset), message, certain=False)


def _has_spare_brace(command: SimpleCommand) -> bool:
    return sum(word.raw.count("}") - word.raw.count("{") for word in command.words) > 0


def check_piped_flag(script: ParsedScript, pipeline: list[SimpleCommand]) -> Iterator[Finding]:
    """Reports `kubectl get pods | -o yaml`, where a flag stands in the place of a program."""
    for before, command in pairwise(pipeline):
        if before.words and command.words[1:] and FLAG.fullmatch(flag := command.words[0].raw):
            is_synopsis = re.search(r"[\[({]", written(before.words)) or before.words[-1].raw.startswith("-")
            if starts_with_command(written(before.words)) and not is_synopsis:
                where = script.text.where_at(command.offset)
                yield finding("shell-syntax", where, f"the shell takes `{flag}` after `|` for a program")


def _plain_dashes(command: SimpleCommand, word: Word, line: int) -> list[Edit]:
    """The edit for a flag with a typographic dash, where its length tells how many dashes it had."""
    flag = _TYPOGRAPHIC_FLAG.match(word.raw)
    if not flag:
        return []
    dashes, name = flag.groups()
    is_long = len(name) > 3 and command.words[0].raw not in _LONG_FLAGS_WITH_ONE_DASH
    plain = "--" if len(dashes) == 2 or is_long else "-" if len(name) == 1 else ""
    return [Edit(line, flag[0], plain + name)] if plain else []


def _unquoted_requirements(script: ParsedScript, pip: SimpleCommand) -> Iterator[Finding]:
    for redirect in pip.redirects:
        if redirect.operator in (">", "<") and re.match(r"=\d", redirect.target.raw):
            message = f"the shell takes `{redirect.operator}=` for a redirection; quote the requirement"
            where = script.text.where_at(redirect.target.offset)
            yield finding("shell-syntax", where, message, stops_reader=redirect.operator == "<")
    yield from _patterns_for_zsh(script, pip, _UNQUOTED_EXTRAS)


def _escapes_for_helm(script: ParsedScript, helm: SimpleCommand) -> Iterator[Finding]:
    for word in (word for word in helm.words if _UNQUOTED_ESCAPE.match(word.raw)):
        message = "the shell removes this `\\` before helm sees it; put the key in quotes"
        yield finding("shell-syntax", script.text.where_at(word.offset), message, stops_reader=False)


def _patterns_for_zsh(script: ParsedScript, command: SimpleCommand, pattern: re.Pattern[str]) -> Iterator[Finding]:
    for word in command.words:
        if pattern.fullmatch(word.raw):
            message = f"zsh takes `{word.raw}` for a file pattern and refuses it; quote it"
            yield finding("shell-syntax", script.text.where_at(word.offset), message, certain=False)


def check_piped_script(script: ParsedScript, shell: SimpleCommand) -> Iterator[Finding]:
    """Reports `curl ... | bash --flag`, where the shell takes for itself what is meant for the script."""
    words = [word.raw for word in shell.words if word.raw not in ("sudo", "-E")]
    program, flag = [*words, "", ""][:2]
    if program in ("bash", "sh") and flag.startswith("-") and not _OWN_SHELL_FLAG.fullmatch(flag):
        message = f"`{flag}` goes to `{program}` and not to the script; write `{program} -s -- {flag}`"
        yield finding("shell-syntax", script.text.where_at(shell.offset), message)


def written(command: list[Word]) -> str:
    return " ".join(word.raw for word in command[:6])


def _slips_in(script: ParsedScript, words: list[Word]) -> Iterator[tuple[Word, str]]:
    program, source = words[0].raw, script.text.content
    if program == "[" and words[-1].raw != "]" and words[-1].raw.endswith("]") and words[1].raw[0] in '-"$!':
        yield words[-1], "`[` needs a space before its `]`"
    if program == "export" and len(words) > 2 and words[2].raw.startswith("="):
        yield words[2], "an assignment has no space before its `=`"
    if program == "export" and words[1:] and re.match(r"\$\{?[A-Z]\w*\}?=|[A-Z]\w*-[\w-]+=", words[1].raw):
        yield words[1], "a variable's name has only letters, digits and `_`, and no `$` where it is set"
    if program == "export" and len(words) == 3 and _IS_EMPTY.fullmatch(words[1].raw) and _IS_VALUE.match(words[2].raw):
        yield words[2], "an assignment has no space after its `=`"
    if program == "export" and (flag := next((word for word in words[3:] if FLAG.fullmatch(word.raw)), None)):
        yield flag, "`export` runs no program; drop it, or start a new line after the assignment"
    for word in words[1:] if program not in ("echo", "printf") else ():
        if not word.raw.isascii() and is_command(written(words)):
            if _TYPOGRAPHIC_FLAG.match(word.raw):
                yield word, "this flag starts with a typographic dash; use `-`"
            elif _TYPOGRAPHIC_QUOTE.match(word.raw):
                yield word, "the shell takes typographic quotes for text; use plain ones"
        elif word.raw == "--":
            return
        elif (
            program in _FETCH
            and _URL_WITH_QUERY.match(word.raw)
            and re.match(r"&\w+=", source[word.offset + len(word.raw) :][:100])
        ):
            yield word, "the shell ends the command at the `&` in this URL; put the URL in quotes"


def check_set_env(script: ParsedScript, commands: list[SimpleCommand]) -> Iterator[Finding]:
    is_tolerant = False
    variables = dict(re.findall(r"""\b(\w+)(?:=| in )["']?([^\s;"']+)""", script.text.content))
    for command in commands:
        words = [word.raw.strip("\"'") for word in command.words]
        if words[0] == "set" and (flags := re.search(r"(?:^| )([-+])(?:[a-z]*e|o errexit)", " ".join(words[1:]))):
            is_tolerant = flags[1] == "+"
        is_cann = words[0] in ("source", ".") and words[1:] and _is_canns(words[1], variables)
        if is_cann and not command.guarded and not is_tolerant:
            message = (
                "this `set_env.sh` is elsewhere in some CANN images, and fails under `set -e` in others; "
                "source it only if it exists, after `set +e`"
            )
            yield finding("unguarded-set-env", script.text.where_at(command.offset), message, certain=False)


def _is_canns(path: str, variables: dict[str, str]) -> bool:
    """Whether the path is CANN's `set_env.sh`. It may be in a variable, or start with one."""
    whole = re.sub(r"^\$\{?(\w+)\}?", lambda variable: variables.get(variable[1], ""), path)
    return any(re.search(r"(?i)(?:ascend|cann|atb).*set_env\.sh$", each[-500:]) for each in (path, whole))
