"""Checks the fields that a kubectl command names, in a JSONPath or a patch, against the schema of its kind.

The reader's cluster may serve another release of the kind, so these are warnings.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from guidecheck.lint.checks.commands.usage import Usage
from guidecheck.lint.checks.kubectl.resources import schemas_for
from guidecheck.lint.context import Context, line_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.schemas.definitions import Schema
from guidecheck.lint.schemas.validate import check, check_object
from guidecheck.lint.spelling import nearest, suggesting

_INDEX = "[]"  # a step into a list
_EXPRESSION = re.compile(r"\{\s*(\.[^{}]*?)\s*\}")
_STEP = re.compile(r"""\.((?:\\.|[\w/-])+)|\.?\[["']([^\]]*)["']\]|\.?\[(?:[\d*:,-]*|\?\(.*?\))\]""")
_JQ_PATH = re.compile(r"(?:\.[a-zA-Z]\w*|\[\d*\])+(?=$| ?\|)")
_LIST_FIELDS = ("items", "kind", "apiVersion")


def check_fields(context: Context, usage: Usage) -> Iterator[Finding]:
    if usage.verb == "patch":
        messages = _check_patch(context, usage)
    elif usage.verb in ("get", "wait") and usage.operands and not usage.has("raw"):
        messages = _check_queries(context, usage)
    else:
        return
    for written, message in messages:
        yield finding("unknown-field", line_of(usage.command, written), message, certain=False)


def _check_queries(context: Context, usage: Usage) -> Iterator[tuple[str, str]]:
    for path, is_about_output in _queries(context, usage):
        steps = _steps_of(path)
        if re.search(r"\w\. \w", path) and "?(" not in path:
            yield path, f"a space splits the path `{path}`"
        elif is_about_output and (message := _list_or_object(usage, steps)):
            yield path, message
        else:
            inner = steps[2:] if steps[:1] == ["items"] else steps
            refusals = [_follow(schema, inner) for schema in schemas_for(context, usage)]
            if refusals and all(isinstance(each, str) for each in refusals):
                yield path, str(refusals[0])


def _queries(context: Context, usage: Usage) -> Iterator[tuple[str, bool]]:
    """Each path, and whether it starts at all that kubectl prints, as opposed to one object of a list."""
    form, _, template = (usage.value_of("output") or usage.value_of("for")).partition("=")
    if form == "jsonpath" and "range" not in template:
        yield from ((path, usage.verb == "get") for path in _EXPRESSION.findall(template[:1000]))
    elif form == "custom-columns":
        yield from ((column.partition(":")[2], False) for column in template.split(","))
    elif form == "json" and (program := _jq_program(context, usage)) and (path := _JQ_PATH.match(program)):
        yield path[0], True


def _jq_program(context: Context, usage: Usage) -> str:
    """The filter of the `jq` that the command's output is piped to."""
    commands, last_line = context.page.commands, usage.command.lines[-1]
    following = commands[commands.index(usage.command) + 1 :][:1]
    for jq in (each for each in following if each.words[0] == "jq" and each.where.line - last_line in (0, 1)):
        return "".join([word for word in jq.words[1:] if word not in ("-r", "-c", "-e")][:1])
    return ""


def _steps_of(path: str) -> list[str]:
    """The steps of a JSONPath, as far as they are plain."""
    steps: list[str] = []
    position = 0
    while step := _STEP.match(path, position):
        steps.append((step[1] or step[2] or _INDEX).replace("\\", ""))
        position = step.end()
    return steps if position == len(path) else steps[:-1]  # a variable may be part of the last


def _list_or_object(usage: Usage, steps: list[str]) -> str | None:
    first, names = usage.operands[0], usage.operands[1:]
    if not steps or re.search(r"[$<{`]", first) or any(re.search(r"\$\(|[<>]$", name) and names[1:] for name in names):
        return None
    count = len(names) + ("/" in first)
    if not count and steps[0] not in _LIST_FIELDS and steps[:2] != ["metadata", "resourceVersion"]:
        return "with no name kubectl prints a list, so the path must start with `.items[*]`"
    if count == 1 and steps[0] == "items" and "," not in first and not re.search(r"\$\(|`|S\b", "".join(names)):
        return "with a name kubectl prints one object, which has no `.items`"
    return None


def _follow(schema: Schema, steps: Sequence[str]) -> int | str | None:
    """The type at the end of the steps, None if it may be any, or else why there is nothing."""
    index = schema.type_index
    for depth, step in enumerate(steps):
        type_, way = schema.types[index], ".".join(steps[:depth]).replace(f".{_INDEX}", _INDEX)
        if type_["type"] == "any" or (type_.get("open") and step not in type_["fields"]):
            return None
        if type_["type"] == "object" and step != _INDEX:
            if step not in type_["fields"]:
                is_left_out = not depth and step in ("status", "metadata", "kind", "apiVersion")
                hint = suggesting(nearest(step, type_["fields"], 0.7))
                return None if is_left_out else f"a {schema.kind} has no field `{f'{way}.{step}'.lstrip('.')}`{hint}"
            index = type_["fields"][step]
        elif type_["type"] == "map" or (type_["type"] == "array" and (step in (_INDEX, "-") or step.isdecimal())):
            index = type_["of"]
        elif type_["type"] == "array":
            return f"`{way}` is a list, so `{step}` needs an index before it"
        else:
            return f"`{way}` has no part `{step}`" + ("" if step == _INDEX else "; escape a `.` or `/` in a key")
    return index


def _check_patch(context: Context, usage: Usage) -> Iterator[tuple[str, str]]:
    written = usage.value_of("patch")
    try:
        patch = json.loads(written)
    except (ValueError, RecursionError):
        return
    readings = [list(_refusals(schema, patch)) for schema in schemas_for(context, usage)]
    yield from ((written, message) for message in min(readings, key=len, default=[]))


def _refusals(schema: Schema, patch: Any) -> Iterator[str]:
    if isinstance(patch, dict):
        yield from (issue.explain().message for issue in check_object(schema.types, schema.type_index, patch))
    for change in patch if isinstance(patch, list) else ():
        path = change.get("path") if isinstance(change, dict) else None
        if not isinstance(path, str) or re.search(r"[$<{]", path):
            continue
        steps = path.split("/")[1:]
        if isinstance(end := _follow(schema, steps), str):
            yield end
        elif end is not None:
            yield from (each.explain().message for each in check(schema.types, end, change.get("value"), tuple(steps)))
