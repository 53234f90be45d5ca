"""Checks the API groups, resources and verbs that RBAC rules and references name. The server accepts any."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

from guidecheck.lint.context import Context, Section
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.schemas.catalog import is_built_in, resource_names, served_kinds, versions_serving
from guidecheck.lint.spelling import listed, typo_of

_VERBS = ("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection")
_KUBECTL_VERBS = ("apply", "describe", "edit", "exec", "logs", "read", "write", "view")
_STABLE_VERSIONS = ("v1", "apps/v1", "batch/v1")
_CORE = '""'
_KUBERNETES_OWN = ("", "apps", "batch", "autoscaling", "policy")


@cache
def _resources_by_group() -> dict[str, dict[str, str]]:
    """For each bundled group, the plural of each of its resources by its singular."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for api_version, kind in served_kinds():
        singular, plural = resource_names(kind)
        found[api_version.rpartition("/")[0]][singular] = plural
    return dict(found)


def check_groups(context: Context, section: Section) -> Iterator[Finding]:
    if section.path[:1] == ("rules",) and section.document.kind in ("Role", "ClusterRole") and len(section.path) == 2:
        yield from _check_rule(section)
    elif "kind" in section.value and section.path:
        yield from _check_reference(context, section)


def _strings(value: Any) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


def _check_rule(rule: Section) -> Iterator[Finding]:
    """A useless entry stops nothing until a program needs the right, so these are warnings."""
    groups = _strings(rule.value.get("apiGroups"))
    for index, verb in enumerate(_strings(rule.value.get("verbs"))):
        meant = None if verb in _VERBS else typo_of(verb, _VERBS) or (verb.lower() in _VERBS and verb.lower())
        if meant or verb in _KUBECTL_VERBS:
            advice = f"did you mean `{meant}`?" if meant else f"the API's verbs are {', '.join(_VERBS)}"
            yield finding("rbac-rule", rule.locate("verbs", index), f"`{verb}` grants nothing; {advice}", certain=False)
    for index, group in enumerate(groups):
        if (right := _group_meant(group)) is not None and right not in groups:
            message = f'there is no API group `{group}`; write `"{right}"`'
            yield finding("rbac-rule", rule.locate("apiGroups", index), message, certain=False)
    if groups and all(group in _resources_by_group() for group in groups):
        resources = _strings(rule.value.get("resources"))
        for index, resource in enumerate(resources):
            if why := _why_useless(resource.partition("/")[0], groups, resources):
                message = f"`{resource}` grants nothing here; {why}"
                yield finding("rbac-rule", rule.locate("resources", index), message, certain=False)


def _group_meant(group: str) -> str | None:
    """The bundled group for which a name stands that no group has."""
    known = _resources_by_group()
    if group in known:
        return None
    if group in ("core", "v1"):
        return ""
    if (without_version := group.partition("/")[0]) in known:
        return without_version
    shuffled = (each for each in known if sorted(each.split(".")) == sorted(group.split(".")))
    return next(shuffled, None) or (typo_of(group, known) if "." in group else None)


def _why_useless(resource: str, groups: list[str], others: list[str]) -> str | None:
    served = {one: many for group in groups for one, many in _resources_by_group()[group].items()}
    if resource in served.values():
        return None
    meant = served.get(resource.lower()) or (resource.lower() if resource.lower() in served.values() else None)
    if meant := meant or typo_of(resource, served.values()):
        return None if meant in others else f"did you mean `{meant}`?"
    homes = [group for group in _KUBERNETES_OWN if resource in _resources_by_group().get(group, {}).values()]
    if (
        homes and set(groups) <= set(_KUBERNETES_OWN) and len(others) < 4
    ):  # a long list is often shared by several rules
        return f"it is in the API group {listed(home or _CORE for home in homes)}"
    return None


def _check_reference(context: Context, reference: Section) -> Iterator[Finding]:
    kind = reference.value["kind"]
    for key in ("group", "apiGroup"):
        group = reference.value.get(key)
        meant = _group_meant(group) if isinstance(group, str) and "." in group else None
        if meant and str(kind).lower() in _resources_by_group()[meant]:
            message = f"there is no {kind} in the API group `{group}`; write `{meant}`"
            yield finding("unknown-kind", reference.locate(key), message, certain=False)
    if reference.value.get("group") == "core" and "gateway.networking" in str(
        reference.document.body.get("apiVersion")
    ):
        message = 'the Gateway API writes the core group as `""`, and knows no `core`'
        yield finding("invalid-value", reference.locate("group"), message, certain=False)
    version = reference.value.get("apiVersion")
    homes = [each for each in versions_serving(str(kind)) if is_built_in(each)] if isinstance(version, str) else []
    is_reference = reference.value.keys().isdisjoint(("metadata", "spec")) and not context.is_dated
    if homes and is_reference and version in _STABLE_VERSIONS and version not in homes:
        message = f"there is no {kind} in `{version}`; it is in {listed(homes)}"
        yield finding("unknown-kind", reference.locate("apiVersion"), message, certain=False)
    is_backend = reference.path[-2:-1] == ("backendRefs",) and reference.document.kind in ("HTTPRoute", "GRPCRoute")
    # Some controllers find a ServiceImport by its kind alone.
    if is_backend and kind == "InferencePool" and "group" not in reference.value:
        message = f"this backend has no `group`, so the route looks for the {kind} among Kubernetes' core kinds"
        certain = reference.document.shape == "complete" and not context.is_dated
        yield finding("missing-field", reference.locate("kind"), message, certain=certain)
