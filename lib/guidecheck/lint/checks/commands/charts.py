"""The Helm charts of the docs' repository, and the values that each reads."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from guidecheck.errors import GuideError
from guidecheck.guides.documents.yamlread import YamlReader
from guidecheck.guides.text import Text
from guidecheck.lint.checkout import Checkout
from guidecheck.lint.spelling import nearest
from guidecheck.objects import dig, dig_dicts


class Charts:
    """The Helm charts of the docs' repository."""

    def __init__(self, checkout: Checkout) -> None:
        self._charts = [Chart(checkout, path.parent) for path in checkout.named("Chart.yaml")]

    def in_folder(self, reference: str) -> list[Chart]:
        ending = re.sub(r"^(?:\.\.?/)+", "", posixpath.normpath(reference))
        is_path = reference.startswith((".", "chart", "helm/")) or reference.count("/") > 1
        return [chart for chart in self._charts if is_path and chart.folder.as_posix().endswith(f"/{ending}")]

    @property
    def names(self) -> list[str]:
        return [str(dig(chart.description, "name")) for chart in self._charts]

    def declaring(self, keys: Iterable[str]) -> list[Chart]:
        """The charts whose values have all of these keys at the top."""
        return [chart for chart in self._charts if chart.declares(keys)]

    def named(self, name: str) -> list[Chart]:
        return [chart for chart in self._charts if dig(chart.description, "name") == name]


class Chart:
    def __init__(self, checkout: Checkout, folder: Path) -> None:
        self.folder = folder
        self._checkout = checkout

    def _load(self, name: str) -> Any:
        try:
            return YamlReader().read(Text.of_file(name, self._checkout.read(self.folder / name))).value
        except GuideError:
            return None

    @cached_property
    def description(self) -> Any:
        return self._load("Chart.yaml")

    @cached_property
    def _values(self) -> Any:
        return self._load("values.yaml")

    @cached_property
    def _templates(self) -> str:
        files = (path for path in self.folder.rglob("*") if path.suffix in (".yaml", ".yml", ".tpl", ".txt", ".conf"))
        return "\n".join(map(self._checkout.read, files))

    @cached_property
    def _keys_of_subcharts(self) -> set[str]:
        needed = [
            *dig_dicts(self.description, "dependencies"),
            *dig_dicts(self._load("requirements.yaml"), "dependencies"),
        ]
        words = re.findall(r"[\w-]+", str([list(map(each.get, ("name", "alias", "condition"))) for each in needed]))
        return {"global", "tags", *words, *(path.name for path in self.folder.glob("charts/*"))}

    def declares(self, keys: Iterable[str]) -> bool:
        has_keys = isinstance(self._values, dict) and all(key in self._values for key in keys)
        return has_keys and (self.folder / "templates").is_dir()

    def default_of(self, key: str) -> Any:
        return dig(self._values, *key.split("."))

    def may_read(self, key: str) -> bool:
        """Whether the chart declares the key, or its templates may use it all the same."""
        steps = key.split(".")
        if not isinstance(self._values, dict) or steps[0] in self._keys_of_subcharts:
            return True
        for depth, step in enumerate(steps):
            parent = dig(self._values, *steps[:depth])
            if not isinstance(parent, dict) or not parent:
                return True  # the reader is meant to fill it
            if step not in parent:
                return self._is_used(steps[:depth], step)
        return True

    def _is_used(self, parents: list[str], step: str) -> bool:
        if re.search(rf"\.Values{''.join(rf'[)]?[.]{name}' for name in (*parents, step))}\b", self._templates):
            return True
        for depth in range(1, len(parents) + 1):  # a template may take a whole mapping, with any keys
            if re.search(rf"\.Values\.{'[.]'.join(parents[:depth])}(?![\w.])", self._templates):
                return True
        passes_values_on = re.search(r"\.Values(?![\w.])", self._templates)
        return bool(
            passes_values_on and re.search(rf"""[."]{step}\b|(?:toYaml|toJson) \S?\.Values\s""", self._templates)
        )

    def key_like(self, key: str) -> str | None:
        keys = list(keys_in(self._values))
        moved = (each for each in keys if each.endswith(f".{key}") or key.endswith(f".{each}"))
        return next(moved, None) or nearest(key, keys, 0.85)


def keys_in(values: Any, prefix: str = "") -> Iterator[str]:
    """The dotted path of each key in nested mappings."""
    for key, value in values.items() if isinstance(values, dict) else ():
        yield f"{prefix}{key}"
        yield from keys_in(value, f"{prefix}{key}.")
