"""Checks the verbs and flags of kubectl and helm against tables that were generated from the real programs."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from typing import Any

from guidecheck.errors import Location
from guidecheck.guides.model import Command
from guidecheck.lint.finding import Edit, Finding, finding
from guidecheck.lint.spelling import listed, nearest, suggesting, typo_of

PROGRAMS = ("kubectl", "helm")
FILE_OR_URL = re.compile(r"https?://.*|.*\.ya?ml")
_FLAG = re.compile(r"(--?)([a-zA-Z][\w-]*)(=.*)?", re.S)
_STAND_IN = re.compile(r"[<\[{$`(|]|\.\.\.|\u2026")
# Gone before the oldest release that the tables were made from.
_LONG_GONE = {
    "kubectl": ("rolling-update", "run-container", "stop"),
    "helm": ("init", "reset", "serve", "home"),
}
_TYPES_TAKEN_FOR_VERBS = ("pod", "pods", "po", "nodes", "deployment", "deployments", "services", "svc", "jobs")
# Words that other tools use for what these programs call something else.
_SYNONYMS = {
    "kubectl": {
        "list": "get",
        "remove": "delete",
        "rm": "delete",
        **dict.fromkeys(("update", "install", "deploy"), "apply"),
    },
    "helm": {"update": "upgrade", "remove": "uninstall", "add": "repo add", "apply": "upgrade --install"},
}


@dataclass
class Usage:
    """A command line, taken apart as the real program would."""

    command: Command
    program: str
    verb: str = ""  # with any subcommand, under its main name: `repo add`
    operands: list[str] = field(default_factory=list)
    flags: list[tuple[str, str, Location]] = field(default_factory=list)  # long name, value and the value's place
    has_double_dash: bool = False
    mistakes: list[Finding] = field(default_factory=list)
    is_understood: bool = True  # False for a plugin, or after a mistake

    def has(self, *names: str) -> bool:
        return any(name in names for name, _, _ in self.flags)

    def value_of(self, name: str) -> str:
        return next((value for each, value, _ in reversed(self.flags) if each == name), "")

    @property
    def is_literal(self) -> bool:
        """Whether the operands can be counted: no stand-in or variable may turn into several words, or into none."""
        return all(word and word.isascii() and not (_STAND_IN.search(word) or word.isupper()) for word in self.operands)


@cache
def _table(program: str) -> dict[str, Any]:
    table: dict[str, Any] = json.loads((resources.files("guidecheck.lint") / f"tables/{program}.json").read_bytes())
    return table


@cache
def _subcommands(program: str, verb: str) -> dict[str, str]:
    """Each word that may follow the verb, with the verb that results."""
    commands = _table(program)["commands"]
    children = (name for name in commands if name and name.rpartition(" ")[0] == verb)
    return {word: name for name in children for word in (name.rpartition(" ")[2], *commands[name].get("aliases", ()))}


@dataclass(frozen=True)
class _FlagTable:
    takes_value: dict[str, bool]
    letters: dict[str, str]
    removed: dict[str, str]  # with a release that had it


@cache
def _flags_of(program: str, verb: str) -> _FlagTable:
    flags = _FlagTable({"help": False}, {"h": "help"}, {})
    steps = verb.split()
    for entry in (_table(program)["commands"][" ".join(steps[:count])] for count in range(len(steps) + 1)):
        flags.takes_value.update(dict.fromkeys(entry.get("switches", ()), False))
        flags.takes_value.update(dict.fromkeys(entry.get("options", ()), True))
        flags.letters.update(entry.get("letters", {}))
        flags.removed.update(entry.get("removed", {}))
    return flags


@cache
def flags_known_to(program: str) -> frozenset[str]:
    """The long flags of all of the program's verbs."""
    entries = _table(program)["commands"].values()
    return frozenset(flag for entry in entries for key in ("switches", "options") for flag in entry.get(key, ()))


def read_usage(command: Command) -> Usage | None:
    """None if the command is neither kubectl nor helm."""
    if command.words[0] not in PROGRAMS:
        return None
    reader = _Reader(command)
    reader.read()
    return reader.usage


def check_durations(usage: Usage) -> Iterator[Finding]:
    for name, value, where in usage.flags:
        if name in ("timeout", "since", "duration") and value.isdecimal() and value != "0":
            yield finding("command-usage", where, f"`--{name}` needs a unit, as in `{value}s`")


def _completion(word: str, verbs: Iterable[str]) -> str | None:
    """The verb of which the word is the start. Neither program takes an abbreviation."""
    return next((verb for verb in verbs if len(word) > 2 and verb.startswith(word) and "-" not in verb), None)


class _Reader:
    def __init__(self, command: Command) -> None:
        self.usage = Usage(command, command.words[0])
        self._words = [
            (word, Location(command.where.path, line)) for word, line in zip(command.words, command.lines, strict=True)
        ][1:]

    def read(self) -> None:
        self._take_verb()
        usage, words = self.usage, iter(self._words)
        for word, where in words:
            if not usage.is_understood or word == "--":
                usage.has_double_dash = word == "--"
                return
            flag = _FLAG.match(word)
            if not flag:
                usage.operands.append(word)
            elif flag[1] == "-":
                self._short_flags(word, where, words)
            elif flag.end() == len(word):
                self._long_flag(flag[2], flag[3], where, words)
        if usage.is_understood and not usage.verb and usage.flags and not usage.operands and not usage.has("help"):
            self._refuse(usage.command.where, f"this `{usage.program}` command has flags but no verb")

    def _take_verb(self) -> None:
        """Removes the verb and its subcommands from the words. Flags may stand before and between them."""
        usage, index = self.usage, 0
        while index < len(self._words) and (choices := _subcommands(usage.program, usage.verb)):
            word, where = self._words[index]
            if word.startswith("-"):
                index += 2 if self._may_take_next_word(word) else 1
            elif word in choices:
                usage.verb = choices[word]
                del self._words[index]
            else:
                self._unknown_verb(word, where, choices)
                return

    def _may_take_next_word(self, word: str) -> bool:
        flags = _flags_of(self.usage.program, self.usage.verb)
        if "=" in word or not (word.startswith("--") or len(word) == 2):
            return False
        return flags.takes_value.get(flags.letters.get(word[1:], word[2:]), True)

    def _unknown_verb(self, word: str, where: Location, choices: dict[str, str]) -> None:
        """Reports only what no plugin would be called."""
        usage = self.usage
        written = f"{usage.program} {usage.verb}".strip()
        usage.is_understood = False
        if FILE_OR_URL.fullmatch(word) and usage.verb in ("create", "apply"):
            usage.is_understood = True  # it is reported as an operand
        elif not re.fullmatch(r"[a-zA-Z][a-z-]*", word):
            return
        elif meant := typo_of(word, choices):
            self._refuse(where, f"there is no `{written} {word}`; did you mean `{meant}`?", (word, meant))
        elif not usage.verb and (meant := _SYNONYMS[usage.program].get(word) or _completion(word, choices)):
            self._refuse(where, f"there is no `{written} {word}`; did you mean `{meant}`?")
        elif not usage.verb and word in _LONG_GONE[usage.program]:
            self._refuse(where, f"`{written} {word}` was removed from {usage.program}")
        elif not usage.verb and usage.program == "kubectl" and word in _TYPES_TAKEN_FOR_VERBS:
            self._refuse(where, f"`kubectl {word}` has no verb; did you mean `kubectl get {word}`?")
        elif not usage.verb and word == usage.program:
            self._refuse(where, f"`{word}` stands twice")
        elif usage.verb and usage.verb != "create":  # only `create` takes plugins as subcommands
            self._refuse(where, f"there is no `{written} {word}`; it takes {listed(choices)}")

    def _long_flag(
        self, name: str, attached: str | None, where: Location, rest: Iterator[tuple[str, Location]]
    ) -> None:
        usage = self.usage
        flags, name = _flags_of(usage.program, usage.verb), name.replace("_", "-")
        if name in flags.takes_value:
            self._keep(name, attached and attached[1:], where, rest)
        elif name in _table(usage.program)["unlisted"] or (name == "version" and not usage.verb):
            usage.is_understood = False
        elif name in flags.removed:
            message = f"`--{name}` was removed from `{self._title}`; {usage.program} {flags.removed[name]} still had it"
            self._refuse(where, message)
        elif meant := typo_of(name, flags.takes_value):
            message = f"`{self._title}` has no flag `--{name}`; did you mean `--{meant}`?"
            self._refuse(where, message, (f"--{name}", f"--{meant}"))
        else:
            meant = nearest(name, flags.takes_value, 0.7)
            hint = suggesting(meant, "--")
            self._refuse(where, f"`{self._title}` has no flag `--{name}`{hint}")

    def _short_flags(self, word: str, where: Location, rest: Iterator[tuple[str, Location]]) -> None:
        """Reads `-it`, `-nkube-system` or `-o=yaml`."""
        flags = _flags_of(self.usage.program, self.usage.verb)
        name = word[1:].partition("=")[0]
        if len(name) > 2 and name in flags.takes_value:
            self._refuse(where, f"`-{name}` needs two dashes", (f"-{name}", f"--{name}"))
            return
        for index, letter in enumerate(name, start=2):
            long_name = flags.letters.get(letter, "")
            if long_name not in flags.takes_value:
                self._refuse(where, f"`{self._title}` has no flag `-{letter}`")
                return
            if flags.takes_value[long_name]:
                self._keep(long_name, word[index:].removeprefix("=") if word[index:] else None, where, rest)
                return
            self._keep(long_name, None, where, rest)

    def _keep(self, name: str, value: str | None, where: Location, rest: Iterator[tuple[str, Location]]) -> None:
        if value is None and _flags_of(self.usage.program, self.usage.verb).takes_value[name]:
            value, where = next(rest, ("", where))
        self.usage.flags.append((name, value or "", where))

    @property
    def _title(self) -> str:
        return f"{self.usage.program} {self.usage.verb}".strip()

    def _refuse(self, where: Location, message: str, respelling: tuple[str, str] | None = None) -> None:
        edits = [Edit(where.line, *respelling)] if respelling else []
        certain = not self.usage.command.guarded  # a script may try an old form first
        self.usage.mistakes.append(finding("command-usage", where, message, certain=certain, edits=edits))
        self.usage.is_understood = False
