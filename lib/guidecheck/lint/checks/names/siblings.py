"""Finds references that nearly name an object in the manifest files beside the page."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

from guidecheck.lint.checkout import Checkout
from guidecheck.lint.checks.names.inventory import MAX_COMPARED, Inventory
from guidecheck.lint.checks.names.uses import NameUse
from guidecheck.lint.finding import Finding
from guidecheck.lint.spelling import similar_name

_KIND = re.compile(r"^kind: (\w+)", re.M)
_NAME = re.compile(r"""^metadata:\n(?: .*\n)*?  name: ["']?([\w.-]+)""", re.M)


class ObjectsByFolder:
    """The objects that the manifest files of each folder define."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._names: dict[Path, dict[str, list[str]]] = {}

    def names_in(self, folder: Path, kind: str) -> list[str]:
        """The names of a kind, which is given in lower case."""
        if folder not in self._names:
            names = self._names[folder] = defaultdict(list)
            texts = map(self._checkout.read, sorted(folder.glob("*.y*ml")))
            for document in (each for text in texts for each in text.split("\n---")):
                if (its_kind := _KIND.search(document)) and (name := _NAME.search(document)):
                    names[its_kind[1].lower()].append(name[1])
        return self._names[folder][kind]


def check_against_siblings(inventory: Inventory, use: NameUse) -> Finding | None:
    """Warns of a name that its folder does not define, where a like one is defined there and never used."""
    context, file = inventory.context, Path(use.where.path).absolute()
    if not (context.is_manifest_file and context.checkout) or context.is_dated or inventory.may_be_child(use):
        return None
    names = context.checkout.index(ObjectsByFolder).names_in(file.parent, use.kind.lower())
    meant = similar_name(use.name, names) if use.name not in names and len(names) <= MAX_COMPARED else None
    if not meant or inventory.is_kustomized(use.name, meant):
        return None
    texts = (context.checkout.read(file), *context.files_beside(use.where))
    if sum(text.count(f": {meant}\n") for text in texts) > 1:
        return None
    message = f"no {use.kind} in this folder is named `{use.name}`; nothing uses the one named `{meant}`"
    return inventory.report(use, message, certain=False)
