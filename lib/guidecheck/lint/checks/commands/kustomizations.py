"""Finds files that a `kustomization.yaml` lists, and that are not there."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from guidecheck.lint.context import KUSTOMIZATIONS, Context
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.spelling import nearest, suggesting
from guidecheck.objects import FieldPath, Obj, dig, dig_dicts

_LISTS_OF_PATHS = ("resources", "bases", "components", "crds", "configurations", "patchesStrategicMerge")
_LOCAL_PATH = re.compile(r"(?![\w.-]+\.(?:com|org|io)/)[\w.][\w./-]*")


def check_kustomization(context: Context) -> Iterator[Finding]:
    """These are warnings, since a script may write the file before Kustomize runs."""
    file, checkout = Path(os.path.realpath(context.page.path)), context.checkout
    if file.name not in KUSTOMIZATIONS or not checkout or context.is_dated:
        return
    for document in (*context.page.documents, *context.page.excerpts, *context.page.snippets):
        for field in _fields_with_paths(document.body):
            name = dig(document.body, *field)
            if not (isinstance(name, str) and _LOCAL_PATH.fullmatch(name)):
                continue
            path = file.parent / name
            if not os.path.exists(path) and any(checkout.named(each) for each in _templates_of(path)):
                continue
            if not os.path.exists(path) and checkout.repository.holds(path) and not checkout.ignores(name):
                meant = nearest(path.name, os.listdir(path.parent), 0.8) if os.path.isdir(path.parent) else None
                message = f"this folder has no `{name}`" + suggesting(meant)
                yield finding("missing-file", document.locate(field), message, certain=False)


def _fields_with_paths(body: Obj) -> Iterator[FieldPath]:
    for key in _LISTS_OF_PATHS:
        if isinstance(body.get(key), list):
            yield from ((key, index) for index in range(len(body[key])))
    for key in ("patches", "patchesJson6902", "replacements"):
        yield from ((key, index, "path") for index, _ in enumerate(dig_dicts(body, key)))


def _templates_of(path: Path) -> list[str]:
    """The usual names of a file from which a script makes this one."""
    marks = ("tpl", "tmpl", "template", "example", "in")
    return [name for mark in marks for name in (f"{path.stem}.{mark}{path.suffix}", f"{path.name}.{mark}")]
