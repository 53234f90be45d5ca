"""The fields that the repository's Go structs read from YAML or JSON, for settings and kinds with no definition."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from guidecheck.lint.checkout import Checkout, is_copy

_STRUCT = re.compile(r"^type (\w+) struct \{\n(.*?)^\}", re.M | re.S)
_FIELD = re.compile(r"^\t(?:([A-Z]\w*) +)?([\[\]*\w.]+(?:\{\})?) *(`.*`)?[ \t]*(?://.*)?$", re.M)
_TAG = re.compile(r'(?:json|yaml|mapstructure):"([\w.-]+)')
_NOT_WRITTEN_BY_HAND = re.compile(r"_test\.go$|zz_gen|\.pb\.go$|applyconfiguration")
_HEADER = ("apiVersion", "kind")
_MAX_DEPTH = 5

_Field = tuple[tuple[str, ...], str]  # the names that it is read by, none if it is embedded, and its type


class GoStructs:
    """Structs of one name in several packages count as one, which has the fields of all."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout

    @cached_property
    def _structs(self) -> dict[str, list[_Field]]:
        found: dict[str, list[_Field]] = defaultdict(list)
        for path in self._checkout.with_suffix(".go"):
            name = self._checkout.shown(path)
            text = "" if is_copy(name) or _NOT_WRITTEN_BY_HAND.search(name) else self._checkout.read(path)
            for struct, body in _STRUCT.findall(text) if ':"' in text else ():
                if _TAG.search(body):
                    found[struct] += _fields_in(body)
        return found

    @cached_property
    def _types_by_field(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = defaultdict(set)
        for names, type_name in (field for fields in self._structs.values() for field in fields):
            for name in names:
                found[name].add(type_name)
        return found

    def has(self, name: str) -> bool:
        return name in self._structs

    def types_of(self, field: str) -> set[str]:
        """The Go type of each field that is read by this name."""
        return self._types_by_field.get(field, set())

    def fields_under(self, field: str) -> set[str] | None:
        """What a mapping under this name may hold, or None unless each such field is a struct of this repository."""
        found = [self._fields_of(each.lstrip("[]*"), 0) for each in self.types_of(field)]
        return {name for names in found if names for name in names} if found and all(found) else None

    def _fields_of(self, struct: str, depth: int) -> set[str] | None:
        if struct.endswith(".TypeMeta"):
            return set(_HEADER)
        if struct not in self._structs or depth > _MAX_DEPTH:
            return None
        found: set[str] = set()
        for names, type_name in self._structs[struct]:
            inner = names or self._fields_of(type_name.lstrip("*"), depth + 1)
            if inner is None:
                return None
            found.update(inner)
        return found


def _fields_in(body: str) -> Iterator[_Field]:
    if "struct {" in body:  # the fields of a nested struct are not followed
        yield (), "struct"
    for name, type_name, tags in _FIELD.findall(body):
        if tagged := _TAG.findall(tags):
            yield tuple(tagged), type_name
        elif not name or "inline" in tags or "squash" in tags:
            yield (), type_name
        else:
            yield (name, name.lower(), name[0].lower() + name[1:]), type_name
