"""Finds where an object of a kind with no schema differs from all of the repository's other examples of that kind.

One page may be the only one that is right, so these are warnings.
"""

from __future__ import annotations

from collections.abc import Iterator

from guidecheck.guides import Document
from guidecheck.lint.checkout import work_of
from guidecheck.lint.context import Context, Section, sections_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.lexicon import words_of
from guidecheck.lint.schemas.catalog import is_built_in
from guidecheck.lint.schemas.examples import Agreement, Examples, Way, shape_of_value, way_of
from guidecheck.lint.schemas.validate import is_placeholder
from guidecheck.lint.spelling import case_slip, nearest, typo_of
from guidecheck.objects import FieldPath, format_path, group_of

_AGREEING_PAGES = 2
_PAGES_OF_VENDOR = 4
_FREE_FORM = (
    "labels",
    "annotations",
    "matchLabels",
    "nodeSelector",
    "selector",
    "status",
    "data",
    "limits",
    "requests",
)
_AT_ANY_LEVEL = ("name", "namespace", "type", "kind", "value", "enabled", "resources", "image", "metadata", "spec")


def check_against_examples(context: Context, document: Document) -> Iterator[Finding]:
    checkout, kind = context.checkout, document.body.get("kind")
    if not (checkout and checkout.repository.is_checkout and isinstance(kind, str)) or context.is_dated:
        return
    if "." not in group_of(document.body) and "apiVersion" in document.body:
        return
    examples, witness = checkout.index(Examples), work_of(document.where.path)
    if not examples.is_elsewhere(kind, witness):
        yield from _check_kind(context, document, examples.kinds_elsewhere(witness))
        return
    yield from _check_group(document, examples.groups_of(kind, witness))
    agreement = examples.agreement_on(str(document.body.get("apiVersion", "")), kind)
    for section in sections_of(document):
        way = way_of(section.path)
        if not any(step in _FREE_FORM for step in way):
            for key, message, is_misspelt in _outliers(section, way, agreement, witness):
                is_known = is_misspelt and (context.mentions(key) or examples.has_word(kind, key, witness))
                if not is_known:
                    yield finding("unknown-term", section.locate(key), message, certain=False)


def is_usual_here(context: Context, document: Document, path: FieldPath) -> bool:
    """Whether so many other pages give one of Kubernetes' kinds this field that their vendor's server may take it."""
    checkout, api_version = context.checkout, str(document.body.get("apiVersion"))
    if not (checkout and checkout.repository.is_checkout and is_built_in(api_version) and path[1:]):
        return False
    agreement = checkout.index(Examples).agreement_on(api_version, document.kind)
    shapes = agreement.fields_under(way_of(path[:-1]), work_of(document.where.path)).get(str(path[-1]), {})
    return sum(shapes.values()) >= _PAGES_OF_VENDOR


def _check_kind(context: Context, document: Document, others: dict[str, int]) -> Iterator[Finding]:
    kind = str(document.body["kind"])
    recased = case_slip(kind, sorted(each for each in others if each[0].isupper()))
    meant = recased[1] if recased else typo_of(kind, [each for each in others if len(each) > 6 and each[0].isupper()])
    if meant and not (context.mentions(kind) and not context.mentions(meant)):
        message = f"no other page has the kind `{kind}`; did you mean `{meant}`?"
        yield finding("unknown-term", document.locate(("kind",)), message, certain=False)


def _check_group(document: Document, others: dict[str, set[str]]) -> Iterator[Finding]:
    group = group_of(document.body)
    agreed = [each for each, pages in others.items() if len(pages) >= _AGREEING_PAGES]
    if group and group not in others and (meant := nearest(group, agreed, 0.75)):
        message = f"no other page has a {document.kind} in `{group}`; did you mean `{meant}`?"
        yield finding("unknown-term", document.locate(("apiVersion",)), message, certain=False)


def _outliers(section: Section, way: Way, agreement: Agreement, witness: str) -> Iterator[tuple[str, str, bool]]:
    """Each key that differs, how it does, and whether that is in its spelling."""
    usual = agreement.fields_under(way, witness)
    for key, value in section.value.items() if usual else ():
        shown, shape = f"`{format_path((*section.path, key))}`", shape_of_value(value)
        if value is None or is_placeholder(key):
            continue
        if key in usual:
            (usual_shape, count), *rivals = usual[key].items()
            is_plain = not isinstance(value, str) or not is_placeholder(value)
            if (
                shape != usual_shape
                and not rivals
                and count >= _AGREEING_PAGES
                and is_plain
                and value
                and key != "value"
            ):
                yield key, f"{shown} is {shape} here, and {usual_shape} on the {count} other pages that have it", False
        elif meant := _key_meant(key, shape, {name: usual[name] for name in usual.keys() - section.value.keys()}):
            yield key, f"no other page has {shown}; did you mean `{meant}`?", True
        elif section.document.shape == "complete" and (home := _usual_home(section, key, way, agreement, witness)):
            yield key, f"no other page has {shown}; they have it under `{'.'.join(home)}`", False


def _key_meant(key: str, shape: str, absent: dict[str, dict[str, int]]) -> str | None:
    names = sorted(absent)
    if recased := case_slip(key, names):
        return recased[1]
    if len(key) > 4 and (meant := typo_of(key, names)):
        return meant
    agreed = (name for name in names if absent[name].get(shape, 0) >= _AGREEING_PAGES)
    # A name that only adds a word to another, as `gatewayRefs` does to `gateways`, is as often a field of its own.
    alike = (name for name in agreed if len(words_of(name)) == len(words_of(key)))
    return nearest(key, alike, 0.8) if len(key) > 7 and "." not in key else None


def _usual_home(section: Section, key: str, way: Way, agreement: Agreement, witness: str) -> Way | None:
    """The mapping just above or just below, if the other pages agree that the key stands there."""
    keys = list(section.value)
    before = keys[: keys.index(key)][-1:]  # a line that has lost its indentation follows the mapping that it was in
    homes = [way[:-1]] if way[1:] else []
    homes += ((*way, name) for name in before if isinstance(section.value[name], dict | None))
    for home in homes if key not in _AT_ANY_LEVEL else ():
        count = agreement.fields_under(home, witness).get(key, {}).get(shape_of_value(section.value[key]), 0)
        # A step inside a step takes the same fields as the outer one.
        shared = agreement.fields_under(home, witness).keys() & agreement.fields_under(way, witness).keys()
        if count >= _AGREEING_PAGES and not shared.difference(_AT_ANY_LEVEL):
            return home
    return None
