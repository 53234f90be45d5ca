"""Checks a kind that has no schema, or a piece of an object, by the parts that look like Kubernetes' own."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from guidecheck.guides import Document
from guidecheck.lint.checks.manifests.containers import check_amounts, check_arguments
from guidecheck.lint.checks.manifests.pods import check_mounts
from guidecheck.lint.context import Context, Section, sections_of
from guidecheck.lint.finding import Edit, Finding, finding
from guidecheck.lint.schemas.catalog import releases_of
from guidecheck.lint.schemas.openapi import kind_key
from guidecheck.lint.schemas.validate import Issue, check
from guidecheck.lint.spelling import typo_of
from guidecheck.objects import FieldPath, dig, dig_dicts, format_path, group_of

# By convention a field with such a name holds a mapping, and is left out when it has nothing to hold.
_NEVER_EMPTY = re.compile(r"\w+(?:Ref|Spec|Template|Selector|Config|Policy|Strategy)|spec|template|metadata|preference")
_USUAL_PAIR = re.compile(  # a field, and one that it usually holds
    r"(?:\w+Ref|ref) (?:name|kind|key)|\w*[sS]elector match\w+|resources (?:limits|requests)|valueFrom \w+Ref"
    r"|(?:limits|requests) (?:cpu|memory|\S+/gpu)|metadata (?:name|labels|annotations)|(?:labels|annotations) \S+/\S+"
)
# The way from a Pod to a field of the same type.
_USUAL_PARTS = {
    **{key: ("spec", "affinity", key) for key in ("nodeAffinity", "podAffinity", "podAntiAffinity")},
    **{key: ("spec", "containers", key) for key in ("env", "volumeMounts")},
    "tolerations": ("spec", "tolerations"),
    "matchLabels": ("spec", "nodeSelector"),
}


def check_as_part_of_pod(document: Document, path: FieldPath, *way: str) -> Iterator[Issue]:
    """Checks the value at `path` as the part of a Pod that `way` leads to."""
    release = list(releases_of("kubernetes").values())[-1]
    index = release.kinds[kind_key("v1", "Pod")]
    for name in way:
        index = release.types[release.types[index].get("of", index)]["fields"][name]
    return check(release.types, index, dig(document.body, *path), path)


def check_without_schema(context: Context, document: Document) -> Iterator[Finding]:
    is_custom_resource = "." in group_of(document.body) and document.shape == "complete"
    for key in document.body if "." in group_of(document.body) else ():
        if (meant := typo_of(key, ("metadata", "spec"))) and meant not in document.body and key != "specs":
            where, message = document.locate((key,)), f"unknown field `{key}`; did you mean `{meant}`?"
            yield finding("unknown-field", where, message, edits=[Edit(where.line, key, meant)])
    for section in sections_of(document):
        if "spec" in section.path or not section.path:
            yield from _check_pod(context, section)
        yield from _check_usual_parts(section)
        if not context.is_part_of_bundle:
            yield from _lost_indentation(context, section, is_whole=is_custom_resource)


def _check_pod(context: Context, pod: Section) -> Iterator[Finding]:
    """Warns of misspelt and misplaced fields. Other fields may be the project's own."""
    keys = [key for key in ("containers", "initContainers") if isinstance(pod.value.get(key), list)]
    if keys and pod.path[-2:] == ("template", "spec"):
        issues = list(check_as_part_of_pod(pod.document, pod.path, "spec"))
    else:
        issues = [issue for key in keys for issue in check_as_part_of_pod(pod.document, (*pod.path, key), "spec", key)]
    for issue in issues:
        why = issue.explain()
        if why.is_slip or (why.home is not None and pod.document.shape == "complete"):
            yield finding(issue.rule, pod.document.locate(issue.path), why.message, certain=False)
    for index, container in enumerate(dig_dicts(pod.value, "containers")):
        yield from check_arguments(Section(pod.document, (*pod.path, "containers", index), container))
    if keys and pod.document.shape == "complete":
        yield from check_mounts(context, pod, is_whole=False)


def _check_usual_parts(section: Section) -> Iterator[Finding]:
    """Warns of mistakes in fields that nearly every project passes on to a pod unchanged."""
    document = section.document
    for key in _USUAL_PARTS.keys() & section.value.keys():
        way, value = _USUAL_PARTS[key], section.value[key]
        if not isinstance(value, dict | list) or (key in ("env", "volumeMounts") and not dig_dicts(section.value, key)):
            continue
        if key == "matchLabels" and (
            section.path[-2:-1] == ("properties",) or any("key" in each for each in dig_dicts(section.value, key))
        ):
            continue  # a schema, or Crossplane's list of sources for labels
        if way[1] == "affinity" and section.path[-1:] not in ((), ("affinity",)):  # a volume's has other fields
            continue
        for issue in check_as_part_of_pod(document, (*section.path, key), *way):
            why = issue.explain()
            if why.is_slip or key not in ("env", "volumeMounts", "tolerations"):
                yield finding(issue.rule, document.locate(issue.path), why.message, certain=False)
    if section.path[-1:] == ("resources",):
        yield from check_amounts(section)


def _lost_indentation(context: Context, section: Section, *, is_whole: bool) -> Iterator[Finding]:
    """Reports an empty field whose next line, at the same depth, was most likely meant to be inside it."""
    for key, following in (pair for pair in pairwise(section.value) if section.value[pair[0]] is None):
        is_sure = is_whole and bool(_NEVER_EMPTY.fullmatch(key))
        if is_sure or _USUAL_PAIR.fullmatch(f"{key} {following}"):
            where, next_where = section.locate(key), section.locate(following)
            if next_where.line == where.line + 1 and context.editor.row(where).rstrip().endswith(":"):
                message = f"`{format_path((*section.path, key))}` is empty; indent `{following}` if it belongs inside"
                yield finding("missing-field", next_where, message, certain=is_sure and not context.is_dated)
