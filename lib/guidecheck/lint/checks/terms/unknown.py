"""Finds keys, flags and values that no schema covers, and that the repository spells another way or lacks.

A page may well use another project's words, so these are warnings.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain

from guidecheck.errors import Location
from guidecheck.kinds import NAME_LABELS, QUEUE_LABEL
from guidecheck.lint.checkout import Checkout
from guidecheck.lint.checks.commands.charts import Charts
from guidecheck.lint.checks.terms.declared import (
    check_against_structs,
    check_durations,
    check_own_fields,
    check_variables,
)
from guidecheck.lint.checks.terms.dropped import check_dropped_settings
from guidecheck.lint.checks.terms.flags import check_own_flags
from guidecheck.lint.checks.terms.strangers import check_strangers
from guidecheck.lint.checks.terms.vocabulary import Vocabulary
from guidecheck.lint.context import Context, Section, sections_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.schemas.catalog import fields_of_kubernetes, known_kind, versions_serving
from guidecheck.lint.schemas.definitions import OwnDefinitions
from guidecheck.lint.schemas.go_structs import GoStructs
from guidecheck.lint.spelling import nearest, typo_of
from guidecheck.objects import group_of

_QUALIFIED_KEY = re.compile(
    r"""(?<![\w./@:$}>-])[a-z][a-z0-9]*+(?:[.-][a-z0-9]++)++/[a-zA-Z][\w.-]*\w(?=["']?(?:: |=))"""
)
_COMPOUND = re.compile(r"(?=.{10,80}$)(?:[a-z]+\.)?[A-Za-z][a-z0-9]+[A-Z][A-Za-z0-9]*")
_VARIABLE = re.compile(r"(?=.{10,80}$)[A-Z]+(?:_[A-Z]+)+")
_KEY_IN_TEXT = re.compile(r"""^[ \t-]*"?([\w.]+)"?: """, re.M)
_FEATURE_GATE = re.compile(r"(?<=[=,\"' ])([A-Z][a-z]*(?:[A-Z]+[a-z]+)+)(?==(?:true|false))")
_COMMON_KEY = re.compile(
    r"(?:(?:app|node|node-role|topology|batch|beta)\.)?kubernetes\.io/|(?:nvidia|amd|huawei|cloud\.google)\.com/"
    r"|[\w.-]*(?:prometheus\.io|istio\.io|helm\.sh|kueue\.x-k8s\.io|jobset\.sigs\.k8s\.io|kubeflow\.org)/"
)
_GO_SELECTOR = re.compile(r"\b([a-z]\w*)\.([A-Z]\w{7,80})")
_LONG_NAME = 15  # characters from which a name hardly has a neighbour by chance
_FREE_FORM = ("data", "stringData", "parameters", "volumeAttributes")
_STAND_IN = re.compile(r"(?i)(?:^|[./-])(?:my|your|key\d|foo|bar|xxx*|example|custom|some)(?:$|[./-])")
_GENERIC_WORDS = {"kubernetes", "sigs", "website", "operator", "driver", "controller", "project", "docs", "plugins"}


def check_terms(context: Context) -> Iterator[Finding]:
    checkout = context.checkout
    if not checkout or not checkout.repository.is_checkout or context.is_dated:
        return
    vocabulary = checkout.index(Vocabulary)
    yield from _check_qualified_keys(context, checkout, vocabulary)
    if vocabulary.is_of_sources:
        explained: set[int] = set()
        for found in chain(
            _check_plain_terms(context, checkout, vocabulary),
            _check_own_kinds(context, checkout, vocabulary),
            _check_settings(context, checkout),
            check_strangers(context, checkout, vocabulary),
            check_dropped_settings(context, checkout, vocabulary),
        ):
            yield from [found] if found.line not in explained else ()
            explained.add(found.line)
        yield from check_variables(context, checkout)
        yield from _check_configurations(context, checkout, vocabulary)
        yield from _check_feature_gates(context, vocabulary)
        yield from _check_custom_resources(context, vocabulary)
        yield from _check_go_names(context, checkout, vocabulary)
        yield from _check_labels_for_annotations(context, checkout, vocabulary)
        yield from check_own_flags(context, checkout, vocabulary)


def _check_plain_terms(context: Context, checkout: Checkout, vocabulary: Vocabulary) -> Iterator[Finding]:
    first_uses: dict[str, Location] = {}
    for word, where in _plain_terms(context, checkout):
        first_uses.setdefault(word, where)
    for word, where in first_uses.items():
        meant = vocabulary.slip_for(word) if vocabulary.lacks(word) and word not in fields_of_kubernetes() else None
        if meant and not meant.islower() and not _is_other_number(word, meant):
            yield _report(vocabulary, word, where, meant)


def _report(vocabulary: Vocabulary, word: str, where: Location, meant: str) -> Finding:
    lack = "the repository's sources have no" if vocabulary.is_of_sources else "no other page has"
    return finding("unknown-term", where, f"{lack} `{word}`; did you mean `{meant}`?", certain=False)


def _is_other_number(word: str, meant: str) -> bool:
    """Whether one is the plural of the other. Such words are as often two fields as one."""
    return f"{word}s" == meant or f"{meant}s" == word


def _plain_terms(context: Context, checkout: Checkout) -> Iterator[tuple[str, Location]]:
    """The keys, choices and variables that no bundled schema judges."""
    for section in (*context.sections, *context.snippet_sections):
        body = section.document.body
        is_free = section.path[-1:] and section.path[-1] in _FREE_FORM
        if section.path[-2:-1] == ("env",) and _VARIABLE.fullmatch(str(section.value.get("name"))):
            if _names_project(checkout, section.value["name"]):
                yield section.value["name"], section.locate("name")
        elif is_free or not known_kind(str(body.get("apiVersion")), str(body.get("kind"))):
            yield from _terms_in(section)


def _terms_in(section: Section) -> Iterator[tuple[str, Location]]:
    for key, value in section.value.items():
        if _COMPOUND.fullmatch(key):
            yield key, section.locate(key)
        if isinstance(value, str) and _COMPOUND.fullmatch(value):
            yield value, section.locate(key)
        elif isinstance(value, str) and "\n" in value and not key.endswith((".py", ".sh")):
            for match in _KEY_IN_TEXT.finditer(value):
                if _COMPOUND.fullmatch(match[1]):
                    yield match[1], section.document.locate((*section.path, key), value.count("\n", 0, match.start(1)))


def _own_words(checkout: Checkout) -> set[str]:
    """The words by which a domain is known to be this project's."""
    words = {word for name in checkout.repository.names for word in re.findall(r"[a-z0-9]{3,}", name)}
    if checkout.is_website:
        words |= {word for slug in checkout.repository.slugs for word in re.findall(r"[a-z0-9]{4,}", slug)}
    return words - _GENERIC_WORDS - {"k8s", "for", "csi", "api", "gpu", "aws"}


def _own_stems(checkout: Checkout) -> set[str]:
    """The first two words of the project's name, as a domain may join them: `gcsfuse` for `gcs-fuse-csi-driver`."""
    return {"".join(name.split("-")[:2]) for name in checkout.repository.names if "-" in name}


def _names_project(checkout: Checkout, name: str) -> bool:
    return not checkout.index(_own_words).isdisjoint(re.split(r"[._-]", name.lower()))


def _is_own_key(checkout: Checkout, key: str) -> bool:
    """Whether the key is in the project's domain. Other checks judge those that guidecheck itself knows."""
    domain = key.rpartition("/")[0]
    is_own = _names_project(checkout, domain) or any(word in domain for word in checkout.index(_own_stems))
    return key != QUEUE_LABEL and key not in NAME_LABELS and is_own


def _check_qualified_keys(context: Context, checkout: Checkout, vocabulary: Vocabulary) -> Iterator[Finding]:
    """Checks the labels, annotations and resources in the project's own domain, wherever the page has them."""
    seen: set[str] = set()
    for line, row in enumerate(context.editor.rows(context.page.path)):
        for key in _QUALIFIED_KEY.findall(row[:1000]) if "/" in row else ():
            may_be_own = _is_own_key(checkout, key) or (vocabulary.is_of_sources and not _COMMON_KEY.match(key))
            is_judged = may_be_own and key not in seen and not _STAND_IN.search(key)
            seen.add(key)
            if is_judged and vocabulary.lacks(key) and (meant := _key_meant(checkout, vocabulary, key)):
                yield _report(vocabulary, key, Location(context.page.path, line), meant)


def _key_meant(checkout: Checkout, vocabulary: Vocabulary, key: str) -> str | None:
    if not vocabulary.is_of_sources:
        return vocabulary.slip_for(key)
    domain, _, name = key.partition("/")
    # The sources may build a key from its domain and its name, or from a start to which they add the rest.
    starts = (key[: len(domain) + 1 + end.start()] for end in re.finditer(r"[.-]", name))
    if vocabulary.lacks(domain) or not vocabulary.lacks(name) or not all(map(vocabulary.lacks, starts)):
        return None
    names = [each.partition("/")[2] for each in vocabulary.starting_like(key) if each.startswith(f"{domain}/")]
    meant = typo_of(name, names) or (vocabulary.slip_for(name) if len(name) > _LONG_NAME else None)
    if not meant and _is_own_key(checkout, key):  # of another project's keys, the sources have only some
        alone = (each[1:] for each in vocabulary.starting_like(f"/{name}"))
        meant = nearest(name, names, 0.7) or nearest(name, alone, 0.85)
    return f"{domain}/{meant}" if meant else None


def _check_configurations(context: Context, checkout: Checkout, vocabulary: Vocabulary) -> Iterator[Finding]:
    """Checks the keys in the settings of the project's own programs, which have Go types but no definition."""
    for document in (*context.page.documents, *context.page.excerpts):
        if document.shape != "configuration" or not _names_project(checkout, group_of(document.body)):
            continue
        for section in sections_of(document):
            for key in filter(vocabulary.lacks, filter(_COMPOUND.fullmatch, section.value)):
                if meant := nearest(key, (each for each in vocabulary.starting_like(key) if each[0] == key[0]), 0.8):
                    yield _report(vocabulary, key, section.locate(key), meant)


def _check_own_kinds(context: Context, checkout: Checkout, vocabulary: Vocabulary) -> Iterator[Finding]:
    """Checks the project's own objects, and the pieces beside them, for what no definition in the repository says."""
    own = [each for each in context.objects if _names_project(checkout, group_of(each.body))]
    for section in (section for document in own for section in sections_of(document)):
        yield from check_durations(section, checkout.index(GoStructs))
    custom = [each for each in own if not known_kind(str(each.body.get("apiVersion")), each.kind)]
    # Only a kind that the Go sources declare is this repository's. A sister project may use the same domain.
    declared = (each for each in custom if checkout.index(GoStructs).has(each.kind))
    undefined = [each for each in declared if not _is_defined(checkout, each.kind)]
    for document in (*undefined, *context.page.snippets) if undefined else ():
        for section in sections_of(document):
            if not any(step in (*_FREE_FORM, "labels", "annotations", "status") for step in section.path):
                yield from check_own_fields(section, vocabulary)


def _check_settings(context: Context, checkout: Checkout) -> Iterator[Finding]:
    """Checks what only Go types describe: the project's settings, and its own kinds that have no definition."""
    shown = (*context.page.documents, *context.page.excerpts)
    own = [each for each in shown if _names_project(checkout, group_of(each.body)) and each.shape != "output"]
    undefined = [each for each in own if not (versions_serving(each.kind) or _is_defined(checkout, each.kind))]
    shown_pieces = (each for each in context.page.snippets if each.where.path == context.page.path)
    pieces = [each for each in shown_pieces if not checkout.index(Charts).declaring(list(each.body)[:1])]
    for section in (section for document in (*undefined, *pieces) for section in sections_of(document)):
        if section.path and "status" not in section.path:
            yield from check_against_structs(section, checkout.index(GoStructs))


def _is_defined(checkout: Checkout, kind: str) -> bool:
    return bool(checkout.index(OwnDefinitions).groups_of(kind))


def _check_feature_gates(context: Context, vocabulary: Vocabulary) -> Iterator[Finding]:
    for line, row in enumerate(context.editor.rows(context.page.path)):
        for gate in _FEATURE_GATE.findall(row[:1000]) if "eature-gates" in row or "eatureGates" in row else ():
            alike = (each for each in vocabulary.starting_like(gate) if each[0].isupper())
            if vocabulary.lacks(gate) and (meant := nearest(gate, alike, 0.85)):
                yield _report(vocabulary, gate, Location(context.page.path, line), meant)


def _check_custom_resources(context: Context, vocabulary: Vocabulary) -> Iterator[Finding]:
    """Checks the resources that RBAC rules name in groups with no bundled schema."""
    for rule in (section for section in context.sections if "apiGroups" in section.value):
        groups, resources = str(rule.value["apiGroups"]), rule.value.get("resources")
        is_custom = "." in groups and "k8s.io" not in groups.replace("x-k8s.io", "")
        for index, resource in enumerate(map(str, resources)) if is_custom and isinstance(resources, list) else ():
            is_unknown = resource.isalpha() and vocabulary.lacks(resource)
            if is_unknown and (meant := vocabulary.slip_for(resource)) and meant.endswith("s") and meant.islower():
                yield _report(vocabulary, resource, rule.locate("resources", index), meant)


def _check_go_names(context: Context, checkout: Checkout, vocabulary: Vocabulary) -> Iterator[Finding]:
    """Checks `package.Name` in fences of Go, where the repository has a folder named like the package."""
    for text in (listing.text for listing in context.page.listings if listing.language == "go"):
        for match in _GO_SELECTOR.finditer(text.content):
            is_unknown = checkout.named(match[1]) and vocabulary.lacks(match[2])
            if is_unknown and (meant := vocabulary.identifier_like(match[2])) and not _is_other_number(match[2], meant):
                yield _report(vocabulary, match[2], text.where_at(match.start()), meant)


def _check_labels_for_annotations(context: Context, checkout: Checkout, vocabulary: Vocabulary) -> Iterator[Finding]:
    """Reports a key under `labels` that the sources only call an annotation, and the reverse."""
    for section in (*context.sections, *context.snippet_sections):
        if section.path[-2:] not in (("metadata", "labels"), ("metadata", "annotations")):
            continue
        given, other = ("label", "annotation") if section.path[-1] == "labels" else ("annotation", "label")
        for key in section.value:
            if _is_own_key(checkout, key) and other[:4] not in key:
                names = vocabulary.constants_for(key)
                if names and all(other[:4] in name.lower() and given[:4] not in name.lower() for name in names):
                    message = f"`{key}` stands under `{given}s`, but the repository's sources call it `{names[0]}`"
                    yield finding("unknown-term", section.locate(key), message, certain=False)
