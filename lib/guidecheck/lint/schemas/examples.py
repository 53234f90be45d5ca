"""What the repository's own examples agree on, for kinds that have no schema."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from guidecheck.errors import GuideError
from guidecheck.guides import Document, read_page
from guidecheck.lint.checkout import Checkout, is_copy, work_of
from guidecheck.objects import FieldPath, group_of

Way = tuple[str, ...]  # a field's path without the indexes of lists
_KIND = re.compile(r"""^[ \t]*kind: ["']?(\w+)""", re.M)
_MAX_FILES = 40  # for one kind; more would agree on little more, and take long to read
_SHAPES: dict[type, str] = {dict: "a mapping", list: "a list"}


def way_of(path: FieldPath) -> Way:
    return tuple(step for step in path if isinstance(step, str))


def shape_of_value(value: Any) -> str:
    return _SHAPES.get(type(value), "a single value")


class Agreement:
    """For one kind: the pages that have each field, by the mapping that holds it and by the shape of its value."""

    def __init__(self) -> None:
        self._fields: dict[Way, dict[str, dict[str, set[str]]]] = defaultdict(lambda: defaultdict(dict))

    def add(self, witness: str, value: Any, way: Way = ()) -> None:
        for item in value if isinstance(value, list) else ():
            self.add(witness, item, way)
        for key, item in value.items() if isinstance(value, dict) else ():
            if item is not None:
                self._fields[way][key].setdefault(shape_of_value(item), set()).add(witness)
                self.add(witness, item, (*way, key))

    def fields_under(self, way: Way, apart_from: str) -> dict[str, dict[str, int]]:
        """For each field of a mapping, how many other pages give it in each shape."""
        found = {}
        for key, shapes in self._fields.get(way, {}).items():
            if counts := {shape: count for shape, pages in shapes.items() if (count := len(pages - {apart_from}))}:
                found[key] = counts
        return found


class Examples:
    """Files are read when a page first asks about their kind."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._documents: dict[Path, list[Document]] = {}
        self._agreements: dict[tuple[str, str], Agreement] = {}

    @cached_property
    def _files_by_kind(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = defaultdict(list)
        for path in self._checkout.with_suffix(".md", ".mdx", ".rst", ".yaml", ".yml"):
            text = "" if is_copy(self._checkout.shown(path)) else self._checkout.read(path)
            for kind in set(_KIND.findall(text)) if "kind: " in text and "openAPIV3Schema" not in text else ():
                found[kind].append(path)
        return found

    def kinds_elsewhere(self, apart_from: str) -> dict[str, int]:
        """Each kind, with the number of other pages that have it."""
        counts = ((kind, {*map(work_of, paths)} - {apart_from}) for kind, paths in self._files_by_kind.items())
        return {kind: len(pages) for kind, pages in counts if pages}

    def is_elsewhere(self, kind: str, apart_from: str) -> bool:
        return any(work_of(path) != apart_from for path in self._files_by_kind.get(kind, ()))

    def has_word(self, kind: str, word: str, apart_from: str) -> bool:
        """Whether another page with the kind has the word anywhere, as in a sentence or in a piece of an object."""
        paths = (path for path in self._files_by_kind.get(kind, ()) if work_of(path) != apart_from)
        return any(re.search(rf"\b{re.escape(word)}\b", self._checkout.read(path)) for path in paths)

    def agreement_on(self, api_version: str, kind: str) -> Agreement:
        if (api_version, kind) not in self._agreements:
            agreement = self._agreements[api_version, kind] = Agreement()
            for path, document in self._examples_of(kind):
                if api_version in ("", document.body.get("apiVersion")):
                    agreement.add(work_of(path), document.body)
        return self._agreements[api_version, kind]

    def groups_of(self, kind: str, apart_from: str) -> dict[str, set[str]]:
        """The API groups that other pages give the kind, each with those pages."""
        found: dict[str, set[str]] = defaultdict(set)
        for path, document in self._examples_of(kind):
            if work_of(path) != apart_from and "apiVersion" in document.body:
                found[group_of(document.body)].add(work_of(path))
        return found

    def _examples_of(self, kind: str) -> Iterator[tuple[Path, Document]]:
        paths = self._files_by_kind.get(kind, [])
        for path in paths[:: len(paths) // _MAX_FILES + 1]:
            if path not in self._documents:
                self._documents[path] = _written_in(path)
            yield from ((path, each) for each in self._documents[path] if each.body.get("kind") == kind)


def _written_in(path: Path) -> list[Document]:
    try:
        page = read_page(path, with_steps=False)
    except GuideError:
        return []
    return [each for each in (*page.documents, *page.excerpts) if each.where.path == page.path]
