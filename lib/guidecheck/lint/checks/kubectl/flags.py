"""Finds values that kubectl's flags do not take."""

from __future__ import annotations

import re
from collections.abc import Iterator

from guidecheck.errors import Location
from guidecheck.lint.checks.commands.usage import Usage, check_durations
from guidecheck.lint.finding import Edit, Finding, finding
from guidecheck.lint.schemas.validate import is_placeholder
from guidecheck.lint.spelling import typo_of

_NEVER_A_FLAG = ("selector", "namespace", "filename", "kustomize", "output", "container")
_GIVEN_ONCE = {"output": "-o", "namespace": "-n", "selector": "-l"}
_OUTPUT_FORMATS = ("json", "yaml", "kyaml", "name", "wide", "jsonpath", "custom-columns", "go-template", "template")
_PLAIN_JSONPATH = re.compile(r"""jsonpath=[^"'$]*""")
_WAITS_FOR = re.compile(r"(?i)condition=.*|jsonpath.*|delete|create")


def check_flag_values(usage: Usage) -> Iterator[Finding]:
    yield from check_durations(usage)
    for name, value, where in usage.flags:
        yield from _check_value(usage, name, value, where)
    for name, written in _GIVEN_ONCE.items():
        given = [(value, where) for each, value, where in usage.flags if each == name]
        if len({value for value, _ in given}) > 1:
            message = f"`{written}` is given twice, and only the last counts"
            yield finding("command-usage", given[0][1], message, certain=False)


def _check_value(usage: Usage, name: str, value: str, where: Location) -> Iterator[Finding]:
    if name in _NEVER_A_FLAG and re.fullmatch(r"-[a-zA-Z]|--[a-z-]+(?:=.*)?", value):
        yield finding("command-usage", where, f"`--{name}` has no value, and takes `{value}` for one")
    elif name in _NEVER_A_FLAG and not value and not usage.operands[1:] and usage.command.words[-1] in ("-f", "-l"):
        yield finding("command-usage", where, f"`--{name}` has no value", certain=False)
    elif name == "filename" and value == "kubectl":
        yield finding("command-usage", where, "the start of the command stands twice")
    elif name == "output":
        yield from _check_format(value, where)
    elif value and not is_placeholder(value) and (message := _refusal(usage.verb, name, value)):
        yield finding("command-usage", where, message)


def _refusal(verb: str, name: str, value: str) -> str | None:
    if name == "from-literal" and "=" not in value:
        return "`--from-literal` takes `KEY=VALUE`"
    if (verb, name) == ("wait", "for") and not _WAITS_FOR.fullmatch(value):
        return f"`--for` takes `condition=NAME`, `jsonpath=...`, `create` or `delete`, and not `{value}`"
    if name == "kustomize" and value.endswith((".yaml", ".yml")):
        return "`-k` takes a folder, and not a file"
    if name == "filename" and re.match(r"(?:https://)?github\.com/.*\?ref=", value):
        return "this address is for Kustomize; write `-k` for `-f`"
    if name == "selector" and re.fullmatch(r"[\w./-]+: ?[\w.-]+", value):
        return "a selector has `=` between a label and its value"
    return None


def _check_format(value: str, where: Location) -> Iterator[Finding]:
    written = value.partition("=")[0]
    if _PLAIN_JSONPATH.fullmatch(value) and value.count("{") != value.count("}"):
        yield finding("command-usage", where, "the braces of this JSONPath do not pair up", certain=False)
    elif re.fullmatch(r"jsonpath=\.[^{]*", value):
        yield finding("command-usage", where, "kubectl prints a JSONPath as text unless it stands in `{}`")
    elif written.lower() not in _OUTPUT_FORMATS and (meant := typo_of(written, _OUTPUT_FORMATS)):
        message = f"there is no output format `{written}`; use `{meant}`"
        yield finding("command-usage", where, message, edits=[Edit(where.line, written, meant)])
