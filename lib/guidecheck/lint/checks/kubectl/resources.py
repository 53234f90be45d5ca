"""Finds the kind that a kubectl command is about, and what that kind cannot do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from guidecheck.kinds import SPELLINGS
from guidecheck.lint.checks.commands.usage import Usage
from guidecheck.lint.context import Context, line_of
from guidecheck.lint.finding import Edit, Finding, finding
from guidecheck.lint.schemas.catalog import is_built_in, resource_names, schemas_of, served_kinds
from guidecheck.lint.schemas.definitions import OwnDefinitions, Schema
from guidecheck.lint.spelling import listed, nearest, typo_of

VERBS_WITH_TYPE = ("get", "describe", "delete", "edit", "patch", "label", "annotate", "wait", "scale")
# Other projects have kinds of these names too.
_COMMON_NAMES = ("Queue", "Workload", "Topology", "Gateway", "Cohort", "PodGroup", "Event")
_ROLLS_OUT = ("Deployment", "StatefulSet", "DaemonSet")
# The conditions that Kubernetes' own controllers set. A pod may also have those of its readiness gates.
_CONDITIONS = {
    "Deployment": ("Available", "Progressing", "ReplicaFailure"),
    "Job": ("Complete", "Failed", "Suspended", "FailureTarget", "SuccessCriteriaMet"),
    "Pod": ("Ready", "ContainersReady", "Initialized", "PodScheduled", "PodReadyToStartContainers", "DisruptionTarget"),
    **dict.fromkeys(("StatefulSet", "DaemonSet", "Service", "Secret", "ConfigMap"), ()),
}
_LONG_TYPE = 25  # letters from which a type is hardly so like another by chance
_GUESSED_CONDITIONS = ("ready", "available", "complete", "completed", "running", "succeeded")


@cache
def _bundled_kinds() -> dict[str, set[str]]:
    """The bundled kinds, by each name that kubectl takes for them."""
    found: dict[str, set[str]] = defaultdict(set)
    for _, kind in served_kinds():
        for word in resource_names(kind):
            found[word].add(kind)
    return dict(found)


def type_given(usage: Usage) -> str:
    """The resource type as the command writes it, in lower case."""
    takes_type = usage.verb in VERBS_WITH_TYPE or usage.verb.startswith("rollout ")
    return usage.operands[0].partition("/")[0].lower() if takes_type and usage.operands else ""


def schemas_for(context: Context, usage: Usage) -> list[Schema]:
    """Every schema that the command's resource type may have. There are none if it is unknown."""
    word, _, group = type_given(usage).partition(".")
    kinds = {SPELLINGS[word]} if word in SPELLINGS else _bundled_kinds().get(word, set())
    found = [schema for kind in kinds for schema in schemas_of(kind) if group or kind not in _COMMON_NAMES]
    if not group and any(is_built_in(schema.api_version) for schema in found):  # kubectl prefers those
        return [schema for schema in found if is_built_in(schema.api_version)]
    if context.checkout and word.isalpha():
        own = context.checkout.index(OwnDefinitions)
        kinds = {kind for kind in own.kinds() if word in resource_names(kind)} | own.kinds_shortened_to(word)
        found += (schema for kind in sorted(kinds) for schema in own.schemas(kind))
    return [schema for schema in found if schema.api_version.startswith(group)]


def check_resource(context: Context, usage: Usage) -> Iterator[Finding]:
    written = type_given(usage)
    kind = SPELLINGS.get(written.removesuffix(".apps").removesuffix(".batch"), "")
    if usage.verb in VERBS_WITH_TYPE and written:
        yield from _misspelt_type(context, usage, written)
    if usage.verb == "wait":
        yield from _check_condition(usage, kind)
    elif usage.verb.startswith("rollout ") and kind in _CONDITIONS and kind not in _ROLLS_OUT:
        message = f"`kubectl rollout` takes a Deployment, a StatefulSet or a DaemonSet, and not a {kind}"
        yield finding("command-usage", usage.command.where, message)
    elif usage.verb == "patch" and usage.value_of("type") in ("", "strategic") and "{" in usage.value_of("patch")[:1]:
        schemas = schemas_for(context, usage)
        if schemas and not any(is_built_in(schema.api_version) for schema in schemas):
            message = "a custom resource takes no strategic merge patch; add `--type=merge`"
            yield finding("command-usage", usage.command.where, message, certain=not usage.command.guarded)


def _check_condition(usage: Usage, kind: str) -> Iterator[Finding]:
    what, _, condition = usage.value_of("for").partition("=")
    known = _CONDITIONS.get(kind)
    if known is None or what != "condition" or condition.lower() not in _GUESSED_CONDITIONS:
        return
    if condition.lower() not in map(str.lower, known):
        advice = "use `kubectl rollout status`" if kind in _ROLLS_OUT else "wait for a field with `--for=jsonpath`"
        advice = f"it has {listed(known[:3])}" if known else advice
        message = f"a {kind} never has the condition `{condition}`, so this waits until it times out; {advice}"
        yield finding("command-usage", line_of(usage.command, "condition="), message, certain=not usage.command.guarded)


def _misspelt_type(context: Context, usage: Usage, written: str) -> Iterator[Finding]:
    if written in SPELLINGS or not written.isalpha() or len(written) < 6 or written in _bundled_kinds():
        return
    types = {*_bundled_kinds(), *(word for each in context.objects for word in resource_names(each.kind))}
    if written in types or written in context.page.prose.lower():
        return
    own_kinds = context.checkout.index(OwnDefinitions).kinds() if context.checkout else []
    own_types = {word for kind in own_kinds for word in resource_names(kind)}
    known = sorted(types | own_types) if written not in own_types else []
    meant = typo_of(written, known) or (nearest(written, known, 0.93) if len(written) > _LONG_TYPE else None)
    if meant and (meant.rstrip("es") != written.rstrip("es") or meant in _bundled_kinds()):  # else it is a rare plural
        where = line_of(usage.command, usage.operands[0])
        message = f"there is no resource type `{written}`; did you mean `{meant}`?"
        yield finding("command-usage", where, message, edits=[Edit(where.line, written, meant)])
