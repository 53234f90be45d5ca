"""Checks a value against a type of a schema, and explains what is wrong."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, cast

from guidecheck.kinds import quantity
from guidecheck.lint.schemas.openapi import Type
from guidecheck.lint.spelling import case_slip, listed, nearest, suggesting
from guidecheck.objects import FieldPath, format_path

_PLACEHOLDER = re.compile(
    r"<.*>|\$[{(\w]|\{\{|\{[\w-]+\}|\.\.\.|\u2026|%\(?\w|\*\*\*| \| "
    r"|^(?:[A-Z][A-Z0-9]*[_-][A-Z0-9_-]+|[A-Z]{4,}|[xX]{1,9}|N|\[.*\]|@\w+@)$|^your[-_ ]|\[[A-Z][A-Z_-]+\]"
    r"|^\*\*.+\*\*$| here$|^// |__[A-Z][A-Z_]*__"
)
# A script or a `NAME=$VALUE` may hold a placeholder, but it is no stand-in for a whole list or mapping.
_MORE_THAN_PLACEHOLDER = re.compile(r"[\w./-]+(?:=| .*\$)|.*\n.", re.S)
_BRACKETED_WORD = re.compile(r"\['[A-Za-z]+(?:[A-Z][a-z]+|[ _-][A-Za-z]+){1,6}'\]")
_TYPE_NAME = re.compile(r"(?:[A-Z][a-z]+){2,6}")
_ACCEPTED: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "map": (dict,),
    "array": (list,),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "int-or-string": (int, str),
    "quantity": (int, float, str),
}
_WANTED = {
    "object": "a mapping",
    "map": "a mapping",
    "array": "a list",
    "integer": "an integer",
    "int-or-string": "an integer or a string",
}
_FOUND = {dict: "a mapping", list: "a list", str: "a string", int: "a number", float: "a fraction", bool: "a boolean"}
_OF_METADATA = ("name", "namespace", "labels", "annotations")
_AT_EVERY_LEVEL = (*_OF_METADATA, "metadata", "spec")  # so no one place is right
_NEVER_MEANT = ("status", "initContainers", "ephemeralContainers")  # as the home of a misplaced field
_HEADER = ("apiVersion", "kind", "metadata")
_Above = tuple[tuple[FieldPath, Type], ...]  # the enclosing mappings, innermost first


@dataclass(frozen=True)
class Explanation:
    message: str
    is_slip: bool = False  # a misspelling or a scalar's type, which no release and no elision explains
    may_lie_deeper: bool = False  # it would be right if levels were left out above it
    has_advice: bool = False  # the message offers a likely name or place
    # The correction, if exactly one is right:
    respelling: tuple[str, str] | None = None  # the key or value as written, and as it should be
    home: FieldPath | None = None  # the mapping that the field belongs in
    needs_quotes: bool = False


@dataclass(frozen=True)
class Issue:
    rule: str
    path: FieldPath
    explain: Callable[[], Explanation]  # called late, since it is slow and most releases' issues are never shown


class _Home(NamedTuple):
    """A place below some mapping where a field may stand."""

    way: FieldPath
    type_index: int
    is_only: bool  # no other place is as near


def is_placeholder(value: Any) -> bool:
    """Whether a reader or a tool might put something else here. Broader than what stops a run."""
    return isinstance(value, str) and bool(_PLACEHOLDER.search(value[:300]))


def check_object(types: list[Type], index: int, body: dict[str, Any]) -> list[Issue]:
    """Checks a manifest, apart from its header and the status that the server ignores."""
    return list(check(types, index, {key: value for key, value in body.items() if key not in (*_HEADER, "status")}))


def check(types: list[Type], index: int, value: Any, path: FieldPath = (), above: _Above = ()) -> Iterator[Issue]:
    type_ = types[index]
    kind = type_["type"]
    if value is None or kind == "any":
        return
    if type(value) not in _ACCEPTED[kind]:
        if not _is_excused(kind, value):
            yield Issue("wrong-type", path, partial(_wrong_type, kind, value, path))
    elif kind == "object":
        chain = ((path, type_), *above[:1])
        for key, item in value.items():
            if key in type_["fields"]:
                yield from check(types, type_["fields"][key], item, (*path, key), chain)
            elif not (
                type_.get("open") or key.startswith("$") or _is_stand_in_key(key, item) or _is_creation_time(key, item)
            ):
                yield Issue("unknown-field", (*path, key), partial(_unknown_field, types, chain, key, value))
    elif kind in ("map", "array"):
        for key, item in value.items() if kind == "map" else enumerate(value):
            yield from check(types, type_["of"], item, (*path, key), above)
    elif isinstance(value, str):
        yield from _check_string(type_, value, path)


def missing_fields(types: list[Type], index: int, value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, bool]]:
    """The path of each required field that is absent, and whether that field would hold a pod template."""
    type_ = types[index]
    if type_["type"] == "object" and isinstance(value, dict):
        fields = type_["fields"]
        if value.keys() <= fields.keys():  # an unknown key may be the required one, misspelt or misplaced
            for name in type_.get("required", ()):
                if name not in value and (path or name not in (*_HEADER, "status")):
                    yield (*path, name), "containers" in _homes_below(types, types[fields[name]])
        for key, item in value.items():
            if key in fields and isinstance(item, dict | list) and (*path, key) != ("status",):
                yield from missing_fields(types, fields[key], item, (*path, key))
    elif type_["type"] in ("map", "array") and type(value) in _ACCEPTED[type_["type"]]:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from missing_fields(types, type_["of"], item, (*path, key))


def _is_creation_time(key: str, value: Any) -> bool:
    return key == "creationTimestamp" and value is None  # `--dry-run -o yaml` writes it into every template


def _is_excused(kind: str, value: Any) -> bool:
    """Whether a value of the wrong type only stands for one that the reader or a tool is to give."""
    if kind in ("object", "map", "array") and isinstance(value, str):
        return bool(_TYPE_NAME.fullmatch(value)) or (is_placeholder(value) and not _is_spelt_out(value))
    if kind == "string" and (value == {} or _BRACKETED_WORD.fullmatch(str(value))):
        return True  # `{}` in a format string, or `[FileSystemId]`
    return _stands_for_something(value)


def _stands_for_something(value: Any) -> bool:
    """Whether the value is a stand-in, such as `<count>`, `[...]`, `{...}`, or `{name}` in a format string."""
    if isinstance(value, list | dict) and len(value) == 1:
        (only,) = value
        if isinstance(value, dict):
            return value[only] is None or _is_stand_in_key(only, value[only])
        return is_placeholder(only)
    return is_placeholder(value)


def _is_spelt_out(value: Any) -> bool:
    return (
        isinstance(value, str)
        and not value.startswith(("${", "{{"))
        and bool(_MORE_THAN_PLACEHOLDER.match(value[:300]))
    )


def _is_stand_in_key(key: str, value: Any) -> bool:
    """Whether the key is a stand-in. `HF_HOME: /data` is none: it is a variable wrongly written as a field."""
    return is_placeholder(key) and (value is None or not re.fullmatch(r"\w+", key))


def _check_string(type_: Type, value: str, path: FieldPath) -> Iterator[Issue]:
    if "enum" in type_ and value and value not in type_["enum"]:
        respelling = case_slip(value, type_["enum"])
        offered = re.split(r" or |\s*[/|,]\s*", value)
        lists_choices = all(offered) and not set(offered).isdisjoint(type_["enum"])
        if respelling or not (is_placeholder(value) or lists_choices):
            message = f"`{format_path(path)}` cannot be `{value[:60]}`; it takes {listed(type_['enum'])}"
            yield Issue("invalid-value", path, partial(Explanation, message, is_slip=True, respelling=respelling))
    elif type_["type"] == "quantity" and quantity.parse(value) is None and not is_placeholder(value):
        message = f"`{format_path(path)}` is `{value[:60]}`, which is not a quantity such as `2`, `500m` or `4Gi`"
        yield Issue("invalid-value", path, partial(Explanation, message, is_slip=True))


def _wrong_type(kind: str, value: Any, path: FieldPath) -> Explanation:
    message = f"`{format_path(path)}` must be {_WANTED.get(kind, f'a {kind}')}, not {_FOUND[type(value)]}"
    is_scalar = not isinstance(value, dict | list)
    if kind == "string" and is_scalar:
        message += "; quote it"
    elif kind == "string" and isinstance(value, dict) and len(value) == 1 and isinstance(path[-1], int):
        message += "; quote a value that holds `: `"
    wants_scalar = kind not in ("object", "map", "array")
    needs_quotes = kind == "string" and is_scalar
    return Explanation(message, is_scalar and wants_scalar, may_lie_deeper=not wants_scalar, needs_quotes=needs_quotes)


def _unknown_field(types: list[Type], chain: _Above, key: str, mapping: dict[str, Any]) -> Explanation:
    way, parent = chain[0]
    message = f"unknown field `{format_path((*way, key))}`"

    def fits(index: int) -> bool:
        return next(check(types, index, mapping[key], (key,)), None) is None

    if meant := nearest(key, parent["fields"], 0.84):
        has_rival = nearest(key, parent["fields"].keys() - {meant}, 0.84) and meant.lower() != key.lower()
        is_sure = not has_rival and meant not in mapping and fits(parent["fields"][meant])
        respelling = (key, meant) if is_sure else None
        return Explanation(f"{message}; did you mean `{meant}`?", is_slip=True, has_advice=True, respelling=respelling)
    if not way and key in _OF_METADATA:  # a definition need not spell out the fields of `metadata`
        return Explanation(f"{message}; it belongs under `metadata`", may_lie_deeper=True, has_advice=True)
    homes = [_Home(outer_way, outer["fields"][key], True) for outer_way, outer in chain[1:] if key in outer["fields"]]
    if below := _homes_below(types, parent).get(key):
        homes.append(below._replace(way=(*way, *below.way)))
    if not homes:
        meant = nearest(key, parent["fields"], 0.6)
        return Explanation(message + suggesting(meant), has_advice=bool(meant))
    fitting = [home for home in homes if fits(home.type_index)]
    best = (fitting or homes)[0]
    message += f"; it belongs under `{format_path(best.way)}`" if best.way else "; it belongs at the top"
    is_sure = len(fitting) == 1 and best.is_only and key not in _AT_EVERY_LEVEL
    return Explanation(message, may_lie_deeper=True, has_advice=True, home=best.way if is_sure else None)


def _homes_below(types: list[Type], parent: Type) -> dict[str, _Home]:
    """For the name of each field at any depth of a type, the shortest way down to a mapping that has it."""
    if "homes" not in parent:  # kept with the type, as the walk covers most of a schema
        homes: dict[str, _Home] = {}
        queue: list[tuple[FieldPath, Type]] = [((), parent)]
        depths: dict[int, int] = {}
        for way, type_ in queue:
            for name, index in type_.get("fields", {}).items():
                nearest_home = homes.setdefault(name, _Home(way, index, is_only=True))
                if nearest_home.way != way and len(nearest_home.way) == len(way):
                    homes[name] = nearest_home._replace(is_only=False)
            inner = [(0, type_["of"])] if type_["type"] == "array" else type_.get("fields", {}).items()
            for step, index in inner:
                if step not in _NEVER_MEANT and depths.setdefault(index, len(way)) == len(way):
                    queue.append(((*way, step), types[index]))
        parent["homes"] = homes
    return cast("dict[str, _Home]", parent["homes"])
