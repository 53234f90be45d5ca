"""Finds YAML that parses, but not as its author meant, in any manifest or settings. These are warnings."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from guidecheck.lint.context import Context, Section
from guidecheck.lint.finding import Finding, finding

_MISSPELT_BOOLEANS = {"ture": "true", "treu": "true", "flase": "false", "fasle": "false", "fales": "false"}
_STARTS_ITEM = ("name", "port", "key")
_OF_SAME_ITEM = ("value", "valueFrom", "secret", "configMap", "emptyDir", "hostPath", "mountPath", "interval", "image")


def check_yaml_slips(context: Context) -> Iterator[Finding]:
    for section in (*context.sections, *context.snippet_sections) if not context.is_dated else ():
        for key, value in section.value.items():
            if isinstance(value, list):
                yield from _stray_dashes(section, key)
            elif isinstance(value, str) and (meant := _MISSPELT_BOOLEANS.get(value.lower())):
                message = f"`{value}` is a string; did you mean `{meant}`?"
                yield finding("misspelling", section.locate(key), message, certain=False)


def _stray_dashes(section: Section, key: str) -> Iterator[Finding]:
    """Reports `- value:` under `- name:`, where a dash splits one item into two."""
    for index, (before, item) in enumerate(pairwise(section.value[key]), start=1):
        if not (isinstance(before, dict) and isinstance(item, dict) and len(before) == 1 and item):
            continue
        (opening,), first = before, next(iter(item))
        if opening in _STARTS_ITEM and first in _OF_SAME_ITEM and opening not in item:
            message = f"the dash before `{first}` starts a new item, which has no `{opening}`; drop it"
            yield finding("missing-field", section.locate(key, index), message, certain=False)
