"""Finds JSON and TOML that do not parse: in fences, in a manifest's strings, in files and in request bodies."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Iterator

from guidecheck.guides.text import Text
from guidecheck.lint.context import Context, Section, text_at
from guidecheck.lint.finding import Finding, finding

_STARTS_AS_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_EXPANSION = re.compile(r"\$\{[^{}]*\}|\$\w+|\{\{[^{}]*\}\}")
_LEAVES_SOMETHING_OUT = re.compile(r"\.\.\.|\u2026|\$\(|`|<[^<>]+>|\s(?:#|//) |: \{\w+\}")
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+")|(?://|#).*|/\*(?s:.{0,500}?)\*/')
_STAND_IN_VALUE = re.compile(
    r"\.\.|\u2026|[<$%|]|\{\{|\{\w+\}|\b(?!true\b|false\b|null\b|True\b|False\b|None\b)[A-Za-z]"
)
_NOT_IN_POLICY = re.compile(r'"(Action|Resource|Principal|Condition)s":')
_IS_TEMPLATE = re.compile(r"\{\{|\{%")


def check_data(context: Context) -> Iterator[Finding]:
    if context.is_dated:
        return
    for listing in context.page.listings:
        if listing.language == "json":
            yield from check_json(listing.text, "this block")
        elif listing.language == "toml":
            yield from _check_toml(listing.text)
    for section in context.sections:
        for key, value in section.value.items():
            if isinstance(value, str) and "{" in value[:20] and _holds_json(section, key):
                yield from check_json(text_at(section.document, (*section.path, key)), f"`{key}`")


def _holds_json(section: Section, key: str) -> bool:
    return key.endswith(".json") or key == "config" or section.path[-1:] in (("annotations",), ("data",))


def check_json(text: Text, title: str) -> Iterator[Finding]:
    """Warns of a whole object that does not parse. Its reader may be lenient, and it may be sample output."""
    if not _STARTS_AS_JSON.match(text.content) or _IS_TEMPLATE.search(text.content):
        return
    plain = _STRING_OR_COMMENT.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text.content)
    is_sketch = _STAND_IN_VALUE.search(_STRING_OR_COMMENT.sub("", plain))
    is_cut_short = not plain.rstrip().endswith(("}", "]")) or re.search(r"(?://|#) *\.\.\.", text.content)
    if not (is_sketch or is_cut_short) and (error := _json_error(plain)):
        yield finding("json-parse", text.where(error[0]), f"{title} is not JSON: {error[1]}", certain=False)
    elif '"Statement"' in plain and (key := _NOT_IN_POLICY.search(plain)):
        message = f"a statement of an AWS policy has no `{key[0][1:-2]}`; write `{key[1]}`"
        yield finding("unknown-field", text.where(plain.count("\n", 0, key.start())), message, certain=False)


def check_request_body(body: Text, *, is_dated: bool) -> Iterator[Finding]:
    if not re.match(r'\s*\{\s*"', body.content) or _LEAVES_SOMETHING_OUT.search(body.content):
        return
    plain = _EXPANSION.sub("1", body.content)
    if error := _json_error(plain):
        certain = plain == body.content and not is_dated  # a variable may hold any part of it
        yield finding(
            "json-parse", body.where(error[0]), f"the request's body is not JSON: {error[1]}", certain=certain
        )


def _json_error(source: str) -> tuple[int, str] | None:
    """The row of the mistake in the first value, counted from 0, and what is wrong there."""
    try:
        json.JSONDecoder(strict=False).raw_decode(source, len(source) - len(source.lstrip()))
    except json.JSONDecodeError as error:
        before = source[: error.pos].rstrip()
        if before.endswith(",") and source[error.pos : error.pos + 1] in ("}", "]"):
            return before.count("\n"), "a comma follows the last item"
        return error.lineno - 1, error.msg[0].lower() + error.msg[1:]
    except (RecursionError, ValueError):  # past what the parser takes; no verdict
        pass
    return None


def _check_toml(text: Text) -> Iterator[Finding]:
    if re.search(r"(?m)\.\.\.|\u2026|<[^<>\n]+>|= *\$[{(\w]|\{\{|^[-+$]", text.content) or "=" not in text.content:
        return
    try:
        tomllib.loads(text.content)
    except tomllib.TOMLDecodeError as error:
        place = re.fullmatch(r"(.*) \(at line (\d+), column \d+\)", str(error))
        if place and not place[1].startswith("Cannot"):  # a key given twice may be two alternatives
            message = f"this block is not TOML: {place[1][0].lower()}{place[1][1:]}"
            yield finding("toml-parse", text.where(int(place[2]) - 1), message, certain=False)
    except (RecursionError, ValueError):
        return
