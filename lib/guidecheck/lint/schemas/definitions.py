"""Schemas from CustomResourceDefinitions: those that the user gives, and those in the docs' own repository."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from guidecheck.errors import GuideError, UsageError
from guidecheck.guides import read_manifests
from guidecheck.guides.repository import read_text
from guidecheck.lint.checkout import Checkout
from guidecheck.lint.schemas.openapi import Type, TypeTable, kind_key

# Copies of other projects' definitions, and fixtures, are often years old.
_BORROWED = re.compile(
    r"(?:^|/)(?:tests?|testdata|testing|e2e|fixtures?|hack|third[-_]?party|external[\w-]*|dep[\w-]*crds|deps|archive\w*)/"
)
_OLD_RELEASE = re.compile(r"v?\d+\.\d+")
_GROUP = re.compile(r"""^ {2,4}group: ["']?([\w.-]+)""", re.M)
_KIND = re.compile(r"""^ {2,4}names:(?s:.{0,500}?)\bkind: ["']?(\w+)""", re.M)
_TEMPLATE_ROW = re.compile(r"^.*\{\{.*\n", re.M)
_GO_GROUP_FILES = ("groupversion_info.go", "register.go", "doc.go")
_HEAD_OF_DEFINITION = 3000  # characters, in which its names stand
_MAX_COPIES = 3


class Schema(NamedTuple):
    """One kind in one API version."""

    api_version: str
    kind: str
    types: list[Type]
    type_index: int


@dataclass(frozen=True, eq=False)
class Release:
    """The schemas of one release of a project, or of one set of definitions."""

    title: str
    kinds: Mapping[str, int]  # for each `kind_key`, an index into `types`
    types: list[Type]
    has_defaulter: bool = True  # whether a webhook may fill in fields that a manifest leaves out
    may_be_stale: bool = False  # it is a copy of what another repository maintains

    def schemas(self, kind: str) -> list[Schema]:
        keys = (key for key in self.kinds if key.endswith(f" {kind}"))
        return [Schema(key.partition(" ")[0], kind, self.types, self.kinds[key]) for key in keys]


def _release_from(title: str, texts: Iterable[tuple[str, str]]) -> Release:
    table = TypeTable()
    kinds: dict[str, int] = {}
    for path, content in texts:
        for document in read_manifests(content, path) if "CustomResourceDefinition" in content else ():
            if document.kind == "CustomResourceDefinition":
                kinds.update(table.add_definition(document.body))
    return Release(title, kinds, table.types)


@lru_cache(maxsize=8)
def given_definitions(paths: tuple[Path, ...]) -> Release:
    """The definitions in these files and folders. Raises UsageError if there are none, or one cannot be read."""
    files = [file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path])]
    wanted = (file for file in files if file in paths or file.suffix.lower() in (".yaml", ".yml", ".json"))
    try:
        release = _release_from("the given definitions", ((text.path, text.content) for text in map(read_text, wanted)))
    except GuideError as error:
        raise UsageError(error.message, where=error.where, fix="give --crds plain CustomResourceDefinitions") from None
    if paths and not release.kinds:
        raise UsageError(f"there is no CustomResourceDefinition in {', '.join(map(str, paths))}", fix="check --crds")
    return release


class OwnDefinitions:
    """The definitions in the docs' own repository, wherever they lie. They may be newer than any release."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._has_defaulter = False
        self._releases: dict[tuple[str, str], list[Release]] = {}

    @cached_property
    def _texts(self) -> dict[tuple[str, str], list[str]]:
        """The YAML of each definition, by group and kind. Generated ones come first, and old releases' last."""
        found: dict[tuple[str, str], list[str]] = defaultdict(list)
        paths = {self._checkout.shown(path): path for path in self._checkout.with_suffix(".yaml", ".yml")}
        for name in sorted(paths, key=lambda name: (bool(_OLD_RELEASE.search(name)), "/bases/" not in name)):
            content = "" if _BORROWED.search(name) else self._checkout.read(paths[name])
            self._has_defaulter |= "MutatingWebhookConfiguration" in content
            for text in re.split(r"(?m)^---.*\n", content) if "openAPIV3Schema" in content else ():
                group, kind = _GROUP.search(text), _KIND.search(text)
                is_composite = "kind: CompositeResourceDefinition" in text  # Crossplane's, which defines two kinds
                if group and kind and not is_composite and len(found[group[1], kind[1]]) < _MAX_COPIES:
                    found[group[1], kind[1]].append(text)
        return found

    def of_kind(self, group: str, kind: str) -> list[Release]:
        """One release for each copy of the kind's definition."""
        if (group, kind) not in self._releases:
            texts = dict.fromkeys(self._texts.get((group, kind), ()))
            self._releases[group, kind] = [release for text in texts if (release := self._read(group, text))]
        return self._releases[group, kind]

    def serving(self, api_version: str, kind: str) -> list[Release]:
        releases = self.of_kind(api_version.rpartition("/")[0], kind)
        return [release for release in releases if kind_key(api_version, kind) in release.kinds]

    def schemas(self, kind: str) -> list[Schema]:
        """The kind's schema in each group, copy and version."""
        releases = (release for group in self.groups_of(kind) for release in self.of_kind(group, kind))
        return [schema for release in releases for schema in release.schemas(kind)]

    def kinds(self, group: str | None = None) -> list[str]:
        """The kinds of one group, or of all."""
        return [kind for own_group, kind in self._texts if group in (None, own_group)]

    def kinds_shortened_to(self, word: str) -> set[str]:
        """The kinds that have the word among their short names."""
        short_name = re.compile(rf"shortNames:\n(?: +- \w+\n)*? +- {re.escape(word)}\n")
        return {
            kind
            for (_, kind), texts in self._texts.items()
            if any(short_name.search(text, 0, _HEAD_OF_DEFINITION) for text in texts)
        }

    def groups_of(self, kind: str) -> list[str]:
        return [group for group, own_kind in self._texts if own_kind == kind]

    def _read(self, group: str, text: str) -> Release | None:
        plain = _TEMPLATE_ROW.sub("", text)  # a Helm chart adds only labels and conditions
        try:
            release = _release_from("this repository's definition", [("", plain)])
        except GuideError:
            return None
        may_be_stale = self._is_copy(group)
        has_defaulter = self._has_defaulter or may_be_stale
        return replace(release, has_defaulter=has_defaulter, may_be_stale=may_be_stale) if release.kinds else None

    def _is_copy(self, group: str) -> bool:
        """Whether the repository is a website, or declares API groups in Go and this is none of them."""
        files = [path for name in _GO_GROUP_FILES for path in self._checkout.named(name) if "api" in path.as_posix()]
        is_declared = not files or any(group in self._checkout.read(path) for path in files)
        return self._checkout.is_website or not is_declared
