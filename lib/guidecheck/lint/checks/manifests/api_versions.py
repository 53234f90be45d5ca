"""Explains a kind and API version that no schema has. Most belong to other projects, and get no finding."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from guidecheck.guides import Document
from guidecheck.lint.context import Context
from guidecheck.lint.finding import Edit, Finding, finding
from guidecheck.lint.schemas.catalog import Choice, served_kinds, versions_serving
from guidecheck.lint.schemas.definitions import OwnDefinitions
from guidecheck.lint.schemas.validate import is_placeholder
from guidecheck.lint.spelling import has_other_word, listed, nearest
from guidecheck.objects import group_of

_STABLE = re.compile(r"(?:.*/)?v\d")
_ONCE_IN_CORE = ("Route", "DeploymentConfig", "BuildConfig", "ImageStream", "Template", "Project")  # on OpenShift


def check_unknown_kind(context: Context, document: Document, choice: Choice | None) -> Iterator[Finding]:
    group = group_of(document.body)
    is_bundled_group = "." not in group or any(version.startswith(f"{group}/") for version, _ in served_kinds())
    if choice and is_bundled_group:
        yield from _in_bundled_group(context, document, choice)
    else:
        yield from list(_misspelt_group(context, document)) or _in_own_group(context, document)


def _in_bundled_group(context: Context, document: Document, choice: Choice) -> Iterator[Finding]:
    api_version, kind, group = document.body["apiVersion"], document.body["kind"], group_of(document.body)
    versions = versions_serving(kind)
    if group == "kubeflow.org":  # which several projects share, so that only their own kinds are known
        versions = [version for version in versions if "kubeflow" in version]
    where = document.locate(("apiVersion",))
    is_kept_for_old_clusters = Path(where.path).stem.endswith(api_version.rpartition("/")[2]) and "beta" in api_version
    is_current = not (context.is_dated or context.is_dated_file(where.path) or is_kept_for_old_clusters)
    if versions:
        # A page that speaks of both versions knows which cluster takes which, and `v3` is some other API's.
        is_chosen = api_version in context.page.prose and any(each in context.page.prose for each in versions)
        is_for_webhook = kind.endswith("Review") and not document.verb
        is_meant = (is_chosen and "beta" in api_version) or re.fullmatch(r"v[3-9]", api_version) or is_for_webhook
        is_current = is_current and not is_meant
        message = f"there is no {kind} in `{api_version}`; it is in {listed(versions)}"
        # Once a kind is stable, its alpha and beta versions are gone for good.
        is_from_earlier_release = (
            not any(map(_STABLE.fullmatch, versions))
            and any(_maturity(api_version) < _maturity(version) for version in versions)
            and group != "kubeflow.org"
        )
        if is_from_earlier_release:
            yield finding("other-release", where, message, certain=choice.pinned)
        else:
            yield finding("unknown-kind", where, message, certain=is_current)
    else:
        kinds = [name for each, name in served_kinds() if each == api_version]
        yield from list(_misspelt_kind(context, document, kinds)) or _lost_group(context, document)


def _lost_group(context: Context, document: Document) -> Iterator[Finding]:
    """Warns of a custom kind with a bare version, which is one of Kubernetes' core group."""
    api_version, kind = document.body["apiVersion"], document.body["kind"]
    is_object = document.name and "spec" in document.body and not is_placeholder(kind)
    if is_object and api_version.isalnum() and kind not in _ONCE_IN_CORE and not context.is_dated:
        message = f"Kubernetes has no {kind} in `{api_version}`; put the kind's API group before the version"
        yield finding("unknown-kind", document.locate(("apiVersion",)), message, certain=False)


def _misspelt_kind(context: Context, document: Document, kinds: list[str]) -> Iterator[Finding]:
    api_version, kind = document.body["apiVersion"], document.body["kind"]
    meant = nearest(kind, (each for each in kinds if not has_other_word(kind, each)), 0.85)
    # `InferenceServiceConfig` beside `InferenceService` is another kind, and not a slip.
    if meant and abs(len(meant) - len(kind)) < 3 and meant != f"X{kind}":  # nor is the claim of Crossplane's `XKind`
        where = document.locate(("kind",))
        message = f"there is no kind `{kind}` in `{api_version}`; did you mean `{meant}`?"
        edits = [Edit(where.line, kind, meant)]
        yield finding("unknown-kind", where, message, certain=not context.is_dated, edits=edits)


def _misspelt_group(context: Context, document: Document) -> Iterator[Finding]:
    api_version, group = document.body["apiVersion"], group_of(document.body)
    versions = [each for each in versions_serving(document.body["kind"]) if each != api_version]
    # `x-k8s.io` has groups of its own that are named like Kubernetes'.
    comparable = (version for version in versions if "x-k8s" in version or "x-k8s" not in group)
    if meant := nearest(api_version, comparable, 0.9) or _version_in_same_project(group, versions):
        message = f"unknown API version `{api_version}`; did you mean `{meant}`?"
        yield finding("unknown-kind", document.locate(("apiVersion",)), message, certain=not context.is_dated)


def _in_own_group(context: Context, document: Document) -> Iterator[Finding]:
    """Reports a version or a kind that the repository's own definitions of the group lack."""
    api_version, kind, group = document.body["apiVersion"], document.body["kind"], group_of(document.body)
    if not context.checkout or "." not in group:
        return
    own = context.checkout.index(OwnDefinitions)
    releases = own.of_kind(group, kind)
    if versions := [key.partition(" ")[0] for release in releases for key in release.kinds]:
        if releases[0].may_be_stale and _maturity(api_version) > max(map(_maturity, versions)):
            return  # the copy is older than the page
        message = f"this repository defines no {kind} in `{api_version}`; it is in {listed(versions)}"
        is_about_upgrading = re.search(r"(?i)migrat|upgrad|deprecat|convers", context.page.path + context.page.prose)
        certain = not (context.is_dated or is_about_upgrading or releases[0].may_be_stale)
        yield finding("unknown-kind", document.locate(("apiVersion",)), message, certain=certain)
    elif not own.kinds(group):
        project = group.split(".")[-2:]
        homes = [each for each in own.groups_of(kind) if each.split(".")[-2:] == project and "k8s" not in project]
        # A package's metadata and an aggregated server have groups with no definitions.
        if homes and not group.startswith("meta.") and f"crd.{group}" not in homes:
            message = f"this repository defines no {kind} in `{group}`; it is in {listed(homes)}"
            yield finding("unknown-kind", document.locate(("apiVersion",)), message, certain=False)
    elif kind not in own.kinds(group):
        yield from _misspelt_kind(context, document, own.kinds(group))


def _maturity(api_version: str) -> list[str]:
    """Sorts `v1alpha2` before `v1beta1`, and that before `v1`."""
    return [*re.findall(r"\d+|[a-z]+", api_version.rpartition("/v")[2]), "stable"]


def _version_in_same_project(group: str, versions: list[str]) -> str | None:
    """Finds `jobset.x-k8s.io/v1alpha2` for the group `jobset.sigs.k8s.io`, for example."""
    project = re.search(r"\b(?:jobset|kueue|kubeflow|leaderworkerset)\b", group)
    return next((version for version in versions if project and project[0] in version), None)
