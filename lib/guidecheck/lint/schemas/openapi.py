"""Reduces OpenAPI schemas to what lint checks: field names, types, enums and required fields."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from typing import Any

from guidecheck.objects import Obj, dig, dig_dicts

FORMAT = 1

# `type` is a JSON type, `int-or-string`, `quantity` or `any`. An object has `fields`, may list some as `required`, and
# is `open` if it takes others too. An array or a map has `of`, and a string may have `enum`. Types refer to one another
# by their index in a table.
Type = dict[str, Any]

_SCALARS = ("string", "integer", "number", "boolean")
_TAKES_OTHER_FIELDS = ("x-kubernetes-preserve-unknown-fields", "x-kubernetes-embedded-resource", "additionalProperties")


def kind_key(api_version: str, kind: str) -> str:
    return f"{api_version} {kind}"


def _unless_metadata(name: str, schema: Any) -> Any:
    """A CRD need not spell out the fields of `metadata`."""
    return (
        None if name == "metadata" and isinstance(schema, dict) and schema.keys() <= {"type", "description"} else schema
    )


class TypeTable:
    """Holds each distinct type once, so releases and embedded pod templates share theirs."""

    def __init__(self) -> None:
        self.types: list[Type] = []
        self._indexes: dict[str, int] = {}

    def intern(self, type_: Type) -> int:
        index = self._indexes.setdefault(json.dumps(type_, sort_keys=True), len(self.types))
        if index == len(self.types):
            self.types.append(type_)
        return index

    def add(self, schema: Any, resolve: Callable[[str], int] | None = None) -> int:
        if not isinstance(schema, dict):
            return self.intern({"type": "any"})
        if "$ref" in schema and resolve:
            return resolve(schema["$ref"])
        kind, is_open = schema.get("type"), bool(schema.get("x-kubernetes-preserve-unknown-fields"))
        if schema.get("x-kubernetes-int-or-string") or schema.get("format") == "int-or-string":
            return self.intern({"type": "quantity" if "KMGTPE" in str(schema.get("pattern")) else "int-or-string"})
        if isinstance(schema.get("properties"), dict):
            return self._add_object(schema, resolve)
        if "additionalProperties" in schema:
            return self.intern({"type": "map", "of": self.add(schema["additionalProperties"], resolve)})
        has_lost_properties = any(isinstance(each, dict) and "type" in each for each in schema.values())
        # In a CRD, an object with no fields takes none.
        if kind == "object" and not (is_open or resolve or has_lost_properties):
            return self.intern({"type": "object", "fields": {}})
        if kind == "array":
            items = schema.get("items")
            if is_open and isinstance(items, dict):  # the server then keeps the unknown fields of each item
                items = {**items, "x-kubernetes-preserve-unknown-fields": True}
            return self.intern({"type": "array", "of": self.add(items, resolve)})
        if kind == "string" and isinstance(schema.get("enum"), list):
            return self.intern({"type": kind, "enum": [str(value) for value in schema["enum"]]})
        return self.intern({"type": kind if kind in _SCALARS else "any"})

    def _add_object(self, schema: Obj, resolve: Callable[[str], int] | None) -> int:
        properties = schema["properties"]
        fields = {name: self.add(_unless_metadata(name, inner), resolve) for name, inner in properties.items()}
        type_: Type = {"type": "object", "fields": fields}
        if any(map(schema.get, _TAKES_OTHER_FIELDS)):
            type_["open"] = True
        declared = schema["required"] if isinstance(schema.get("required"), list) else []
        if required := [name for name in fields if name in declared and dig(properties, name, "default") is None]:
            type_["required"] = required
        return self.intern(type_)

    def add_definition(self, definition: Obj) -> Iterator[tuple[str, int]]:
        """The kinds of a CustomResourceDefinition, one for each version."""
        group, kind = dig(definition, "spec", "group"), dig(definition, "spec", "names", "kind")
        for version in dig_dicts(definition, "spec", "versions"):
            schema = dig(version, "schema", "openAPIV3Schema") or dig(
                definition, "spec", "validation", "openAPIV3Schema"
            )
            if version.get("served", True):
                yield kind_key(f"{group}/{version.get('name')}", str(kind)), self.add(schema)
