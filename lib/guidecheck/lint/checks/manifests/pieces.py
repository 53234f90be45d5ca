"""Checks a piece of an object that names no kind, against the kinds that its page is about."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from guidecheck.guides import Document
from guidecheck.guides.documents.shapes import is_type_name
from guidecheck.lint.context import Context, sections_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.schemas.catalog import choose, served_kinds
from guidecheck.lint.schemas.definitions import OwnDefinitions, Release
from guidecheck.lint.schemas.neighbours import neighbour_kinds
from guidecheck.lint.schemas.openapi import Type
from guidecheck.lint.schemas.validate import Issue, check
from guidecheck.lint.spelling import case_slip
from guidecheck.objects import dig

_MAX_KINDS = 8
_KEYS_PER_MISTAKE = 3  # a piece with more mistakes than this allows is likelier a piece of something else
_MAY_BE_VALUES = re.compile(r"(?i)\bhelm\b|values\.yaml|\bchart\b")
_TELLING_KIND = re.compile(r"(?:[A-Z][a-z]+){2,}")  # a single word, such as `Task`, may mean anything
_IN_ANY_WORKLOAD = ("template", "containers", "volumes", "nodeSelector", "affinity", "tolerations", "replicas")
_Root = tuple[Release, int]


def check_pieces(context: Context) -> Iterator[Finding]:
    """Warns where a piece is most like one part of such a kind, and yet fits no part of any."""
    pieces = list(context.page.snippets)
    if context.is_dated or context.is_manifest_file or not pieces:
        return
    if _MAY_BE_VALUES.search(context.page.prose):
        pieces = [piece for piece in pieces if "spec" in piece.body]
    roots = _roots(context) if pieces else []
    for piece in pieces if roots else ():
        yield from list(_check_piece(piece, roots)) or _check_letter_case(piece, roots)


def _check_letter_case(piece: Document, roots: list[_Root]) -> Iterator[Finding]:
    """Warns of a key of several words at the top of a piece that the kinds have only in another letter case."""
    keys = [key for key in piece.body if re.search(r"[a-z][A-Z]", key)]
    fields = (
        {name for types, index in _parts_with(roots, {}) for name in types[index].get("fields", ())} if keys else set()
    )
    for key in keys:
        if key not in fields and (slip := case_slip(key, sorted(fields))):
            message = f"unknown field `{key}`; did you mean `{slip[1]}`?"
            yield finding("unknown-field", piece.locate((key,)), message, certain=False)


def _roots(context: Context) -> list[_Root]:
    """The schemas of the custom kinds that the page shows or names, in each release."""
    shown = {str(document.body.get("kind")) for document in context.objects}

    def is_about(kind: str) -> bool:
        return kind in shown or context.mentions(kind)

    releases: list[Release] = []
    for api_version, kind in served_kinds():
        is_custom = "." in api_version and not re.search(r"(?<!gateway\.networking)\.k8s\.io/", api_version)
        if is_custom and kind != "Job" and is_about(kind):
            choice = choose(api_version, kind, context.settings.schemas, context.settings.crds)
            releases += (choice.release, *choice.others) if choice else ()
    if context.checkout:
        own = context.checkout.index(OwnDefinitions)
        kinds = list(filter(is_about, own.kinds()))[:_MAX_KINDS]
        releases += (each for kind in kinds for group in own.groups_of(kind) for each in own.of_kind(group, kind))
    kinds_of = ((release, key, index) for release in dict.fromkeys(releases) for key, index in release.kinds.items())
    roots = [(release, index) for release, key, index in kinds_of if is_about(key.partition(" ")[2])]
    versions = {f"{document.body.get('apiVersion')} {document.body.get('kind')}" for document in context.objects}
    for release, key, index in neighbour_kinds():
        kind = key.partition(" ")[2]
        if key in versions or (_TELLING_KIND.fullmatch(kind) and context.mentions(kind)):
            roots.append((release, index))
    return roots


def _check_piece(piece: Document, roots: list[_Root]) -> Iterator[Finding]:
    body = {key: value for key, value in piece.body.items() if key not in ("metadata", "status")}
    size = sum(len(section.value) for section in sections_of(piece))
    readings: list[list[Issue]] = []
    for types, index in _parts_with(roots, body) if body and (size >= _KEYS_PER_MISTAKE or "spec" in body) else ():
        if not (issues := list(check(types, index, body))):
            return
        readings.append(issues)

    def unrecognised(issues: list[Issue]) -> int:
        paths = [issue.path for issue in issues]
        below = (each for each in sections_of(piece) if any(each.path[: len(path)] == path for path in paths))
        return len(issues) + sum(len(each.value) for each in below)

    best = min(readings, key=unrecognised, default=[])
    for issue in best if len(best) * _KEYS_PER_MISTAKE <= size + 2 else ():
        why = issue.explain()
        if not is_type_name(dig(body, *issue.path)) and (why.is_slip or _is_in_known_place(body, issue, best)):
            yield finding(issue.rule, piece.locate(issue.path), why.message, certain=False)


def _is_in_known_place(body: dict[str, Any], issue: Issue, issues: list[Issue]) -> bool:
    """Whether enough around the mistake fits the schema. If not, the piece may be of another kind."""
    if len([step for step in issue.path if step != "spec"]) < 2:
        return issue.path[0] == "spec" and issue.path[-1] not in _IN_ANY_WORKLOAD and issue.explain().home is not None
    siblings = dig(body, *issue.path[:-1])
    if issue.rule != "unknown-field" or len(siblings) > sum(each.path[:-1] == issue.path[:-1] for each in issues):
        return True
    return len(siblings) == 1 and issue.explain().has_advice


def _parts_with(roots: list[_Root], body: dict[str, Any]) -> Iterator[tuple[list[Type], int]]:
    """Each mapping at any depth of the kinds that has all of the piece's keys."""
    seen: set[tuple[int, int]] = set()
    pending = [(release.types, index) for release, index in reversed(roots)]
    while pending:
        types, index = pending.pop()
        if (id(types), index) not in seen:
            seen.add((id(types), index))
            fields = types[index].get("fields", {})
            if body.keys() <= fields.keys():
                yield types, index
            pending += ((types, each) for name, each in fields.items() if name != "status")
            pending += [(types, types[index]["of"])] if "of" in types[index] else []
