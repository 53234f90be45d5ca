"""Finds manifests inside other YAML, such as a Katib trial, an Argo step or a chart's `extraObjects`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from guidecheck.errors import GuideError
from guidecheck.guides import Document
from guidecheck.guides.documents.shapes import (
    is_template,
    looks_like_manifest,
    shape_of,
    starts_as_yaml,
    without_elisions,
)
from guidecheck.guides.documents.yamlread import YamlReader, split_documents
from guidecheck.lint.context import Context, Section, text_at
from guidecheck.objects import FieldPath

_BODY_KEYS = ("spec", "data", "stringData", "rules")
# What these hold is a pattern, a patch or a test's assertion, in a syntax of its own, or has a header that is ignored.
_NOT_OBJECTS = (
    *("patch", "patches", "patchStrategicMerge", "patchesStrategicMerge", "pattern", "anyPattern", "match"),
    *("assert", "error", "check", "volumeClaimTemplate", "volumeClaimTemplates"),
)
_Value = TypeVar("_Value")


def embedded_manifests(context: Context) -> Iterator[Document]:
    """Each is an excerpt, since the controller that reads it may fill it in."""
    for section in (*context.sections, *context.snippet_sections):
        if section.path and _is_manifest(section.value) and not _is_pattern(section.path):
            document = section.document
            lines, text_lines = _under(section.path, document.lines), _under(section.path, document.text_lines)
            yield _excerpt(document, section.value, where=section.locate(), lines=lines, text_lines=text_lines)
        for key, value in section.value.items():
            if isinstance(value, str) and "\nkind: " in value and not _is_pattern((*section.path, key)):
                yield from _in_string(section, key)


def _is_manifest(value: Any) -> bool:
    """A mapping with a `name` beside its `kind` is a reference, as in Kyverno's `generate`."""
    has_header = isinstance(value, dict) and "apiVersion" in value and "kind" in value
    return has_header and ("metadata" in value or "name" not in value) and any(map(value.get, _BODY_KEYS))


def _is_pattern(path: FieldPath) -> bool:
    return any(step in _NOT_OBJECTS for step in path)


def _under(path: FieldPath, table: Mapping[FieldPath, _Value]) -> dict[FieldPath, _Value]:
    return {field[len(path) :]: value for field, value in table.items() if field[: len(path)] == path}


def _excerpt(holder: Document, body: dict[str, Any], **position: Any) -> Document:
    shape = shape_of(body, elided=holder.shape == "fragment")
    return replace(holder, body=body, shape="partial" if shape == "complete" else shape, verb="", **position)


def _in_string(section: Section, key: str) -> Iterator[Document]:
    text = text_at(section.document, (*section.path, key))
    if not (starts_as_yaml(text.content) and looks_like_manifest(text.content)) or is_template(text.content):
        return
    reader = YamlReader()
    for chunk in split_documents(text):
        try:
            tree = reader.read(chunk)
        except GuideError:  # its reader may fill it in first
            continue
        if _is_manifest(tree.value) and not without_elisions(chunk)[1]:
            yield _excerpt(section.document, tree.value, where=tree.where, lines=tree.lines, text_lines=tree.text_lines)
