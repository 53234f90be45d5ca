"""Schemas of projects that guides often use beside their own, such as Argo, KEDA and cert-manager.

One release of each is bundled, so they give only warnings. A run does not count their kinds as known.
"""

from __future__ import annotations

import json
from functools import cache
from importlib import resources

from guidecheck.lint.schemas.definitions import Release
from guidecheck.lint.schemas.openapi import kind_key


@cache
def _release() -> Release:
    data = json.loads((resources.files(__package__) / "neighbours.json").read_bytes())
    return Release("the bundled definitions", data["kinds"], data["types"], may_be_stale=True)


def neighbour_serving(api_version: str, kind: str) -> Release | None:
    return _release() if kind_key(api_version, kind) in _release().kinds else None


def neighbour_kinds() -> list[tuple[Release, str, int]]:
    """Each API version and kind, as a `kind_key`, with its schema."""
    return [(_release(), key, index) for key, index in _release().kinds.items()]


def neighbour_versions(group: str, kind: str) -> list[str]:
    keys = (key.partition(" ") for key in _release().kinds)
    return [version for version, _, name in keys if name == kind and version.startswith(f"{group}/")]
