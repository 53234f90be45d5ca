"""Finds mistakes inside one object that its schema allows."""

from __future__ import annotations

import re
from collections.abc import Iterator

from guidecheck.errors import Location
from guidecheck.guides import Document
from guidecheck.kinds import KINDS, QUEUE_LABEL, record_of
from guidecheck.lint.checks.manifests.containers import check_arguments, check_resources, check_variables
from guidecheck.lint.checks.manifests.groups import check_groups
from guidecheck.lint.checks.manifests.jobsets import check_jobset
from guidecheck.lint.checks.manifests.labels import check_keys_and_values, check_queue_annotation
from guidecheck.lint.checks.manifests.placement import check_placement
from guidecheck.lint.checks.manifests.pods import check_pod
from guidecheck.lint.context import Context, Section
from guidecheck.lint.finding import Edit, Finding, finding
from guidecheck.lint.schemas.catalog import known_kind
from guidecheck.lint.schemas.validate import is_placeholder
from guidecheck.lint.spelling import case_slip, listed, nearest
from guidecheck.objects import Obj, dig, dig_dicts, group_of

_NAME = re.compile(r"[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?")
_STANDS_FOR_NAME = re.compile(r"\*|[a-z]+Name")  # `*` is in a patch that has a target
_FREELY_NAMED = re.compile(r".*Role(?:Binding)?|CertificateSigningRequest|.*Review|CSIDriver|IPAddress|.*Token.*")
# Kubernetes' OpenAPI document leaves its enums out.
_CHOICES = {
    "imagePullPolicy": ("Always", "IfNotPresent", "Never"),
    "accessModes": ("ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"),
    "completionMode": ("NonIndexed", "Indexed"),
    "dnsPolicy": ("ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"),
    "effect": ("NoSchedule", "PreferNoSchedule", "NoExecute"),
    "restartPolicy": ("Always", "OnFailure", "Never", "ExitCode"),
}
_CHOICES_UNDER = {
    ("tolerations", "operator"): ("Equal", "Exists", "Lt", "Gt"),
    ("matchExpressions", "operator"): ("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"),
    ("ports", "protocol"): ("TCP", "UDP", "SCTP"),
}
_SERVICE_TYPES = ("ClusterIP", "NodePort", "LoadBalancer", "ExternalName")
_KEYS_WITH_CHOICES = {*_CHOICES, *(key for _, key in _CHOICES_UNDER), "type"}


def check_objects(context: Context) -> Iterator[Finding]:
    for document in context.objects:
        yield from _apply_on_generated_name(context, document)
        yield from _required_in_spec(document)
        if _is_known(document):
            yield from _name(context, document)
            if document.shape == "complete" and document.kind == "Job":
                yield from _job_restart_policy(context, document)
    for section in (*context.sections, *context.snippet_sections):
        if QUEUE_LABEL in section.value and section.path[-1:] == ("annotations",):
            yield from check_queue_annotation(context, section)
        yield from check_placement(section)
    known = {id(document) for document in context.objects if _is_known(document)}
    for section in context.sections:
        yield from check_groups(context, section)
        if id(section.document) in known:
            yield from _check_section(context, section)
        elif section.path[:1] == ("metadata",) and "." in group_of(section.document.body):
            yield from check_keys_and_values(context, section)


def _check_section(context: Context, section: Section) -> Iterator[Finding]:
    yield from check_keys_and_values(context, section)
    if not _KEYS_WITH_CHOICES.isdisjoint(section.value):
        yield from _choices(section)
    if "replicatedJobs" in section.value and section.document.shape == "complete":
        yield from map(context.softened, check_jobset(section))
    if "containers" in section.value:
        yield from check_pod(context, section)
    if section.path[-2:-1] in (("containers",), ("initContainers",)):
        yield from check_arguments(section)
        yield from check_variables(section)
    if section.path[-1:] == ("resources",) and _is_container(dig(section.document.body, *section.path[:-1])):
        yield from check_resources(context, section)
    if "coveredResources" in section.value and section.document.shape == "complete":
        yield from _covered_resources(context, section)


def _is_container(value: Obj) -> bool:
    return not value.keys().isdisjoint(("image", "modelFormat", "args", "command"))


def _covered_resources(context: Context, group: Section) -> Iterator[Finding]:
    """Kueue refuses a ClusterQueue unless each flavor of a group has a quota for exactly the covered resources."""
    covered = group.value["coveredResources"]
    for index, flavor in enumerate(dig_dicts(group.value, "flavors") if isinstance(covered, list) else ()):
        given, wanted = [str(each.get("name")) for each in dig_dicts(flavor, "resources")], list(map(str, covered))
        if given and set(given) != set(wanted) and not any(map(is_placeholder, (*given, *wanted))):
            message = f"this flavor has quotas for {listed(given)}, but its group covers {listed(wanted)}"
            yield finding("invalid-value", group.locate("flavors", index), message, certain=not context.is_dated)


def _apply_on_generated_name(context: Context, document: Document) -> Iterator[Finding]:
    if document.name or not dig(document.body, "metadata", "generateName"):
        return
    message = f"`kubectl apply` refuses a {document.kind} with only `generateName`; use `kubectl create`"
    if document.verb == "apply" and document.sent_at:
        yield finding("apply-generatename", document.sent_at, message, edits=_create_instead(context, document.sent_at))
    elif not document.verb and len(context.page.documents) == 1 and document.shape == "complete":
        # The page's only manifest, and a sentence says how to submit it.
        told = [(command, each) for command, each in context.mentioned_kubectl if each.verb in ("apply", "create")]
        if len(told) == 1 and told[0][1].verb == "apply" and "://" not in (name := told[0][1].flag("filename")):
            where = told[0][0].where
            yield finding(
                "apply-generatename",
                where,
                message,
                certain=bool(name),
                edits=[Edit(where.line, "kubectl apply", "kubectl create")] * bool(name),
            )


def _create_instead(context: Context, sent_at: Location) -> list[Edit]:
    """The edit from `apply` to `create`, unless the command has a flag that only `apply` takes."""
    for command, kubectl in context.kubectl:
        needs_apply = any(map(kubectl.flag, ("server-side", "prune", "force", "overwrite")))
        if command.where == sent_at and kubectl.verb == "apply" and not needs_apply:
            return [Edit(command.lines[command.words.index("apply")], "apply", "create")]
    return []


def _required_in_spec(document: Document) -> Iterator[Finding]:
    spec, record = document.body.get("spec"), KINDS.get(document.kind)
    is_sent_whole = document.verb and document.shape != "fragment"
    if not (is_sent_whole and isinstance(spec, dict) and record and record.group == group_of(document.body)):
        return
    for key in record.required:
        if key not in spec and not nearest(key, spec, 0.8):  # a misspelt one is reported as that
            yield finding("missing-field", document.locate(("spec",)), f"this {document.kind} needs `spec.{key}`")


def _is_known(document: Document) -> bool:
    return known_kind(str(document.body.get("apiVersion")), str(document.body.get("kind")))


def _name(context: Context, document: Document) -> Iterator[Finding]:
    name = document.name
    is_nameless = not (name or dig(document.body, "metadata", "generateName"))
    if is_nameless and context.is_manifest_file and not context.is_dated:
        yield finding("missing-field", document.where, "this object has no name, so a run leaves it out", certain=False)
    is_stand_in = _STANDS_FOR_NAME.fullmatch(name) or is_placeholder(name)
    if name and not (_NAME.fullmatch(name) or is_stand_in or _FREELY_NAMED.fullmatch(document.kind)):
        message = f"`{name[:80]}` is not a valid name: use lower-case letters, digits, `-` and `.`"
        certain = document.shape == "complete" and not context.is_dated and not re.search(r"[A-Z]{2}|\s", name)
        yield finding("invalid-value", document.locate(("metadata", "name")), message, certain=certain)
    elif "." in name and not is_placeholder(name) and _names_a_host(document):
        message = f"the name of this {document.kind} becomes part of a host name, so it cannot hold a `.`"
        certain = document.shape == "complete" and not context.is_dated
        yield finding("invalid-value", document.locate(("metadata", "name")), message, certain=certain)


def _names_a_host(document: Document) -> bool:
    return document.kind in ("Namespace", "InferenceService") or record_of(document.body).is_subdomain


def _job_restart_policy(context: Context, document: Document) -> Iterator[Finding]:
    path = ("spec", "template", "spec", "restartPolicy")
    policy = dig(document.body, *path)
    if policy in (None, "Always"):
        message = "the pods of a Job need `restartPolicy: Never` or `OnFailure`"
        certain = bool(policy or document.verb) and not context.is_dated
        yield finding("invalid-value" if policy else "missing-field", document.locate(path), message, certain=certain)


def _choices(section: Section) -> Iterator[Finding]:
    for key in _KEYS_WITH_CHOICES.intersection(section.value) if section.path[:1] == ("spec",) else ():
        choices, values = _choices_for(section, key), section.value[key]
        for value in values if isinstance(values, list) else [values]:
            if choices and value and isinstance(value, str) and value not in choices and not is_placeholder(value):
                where, respelling = section.locate(key), case_slip(value, choices)
                message = f"`{key}` cannot be `{value[:60]}`; it takes {listed(c for c in choices if c != 'ExitCode')}"
                edits = [Edit(where.line, *respelling)] if respelling else []
                yield finding("invalid-value", where, message, edits=edits)


def _choices_for(section: Section, key: str) -> tuple[str, ...]:
    parent = next(step for step in reversed(section.path) if isinstance(step, str))
    if (section.document.kind, parent, key) == ("Service", "spec", "type"):
        return _SERVICE_TYPES
    if key == "restartPolicy" and section.value.keys().isdisjoint(("containers", "template", "image")):
        return ()  # not a pod's, as in a LeaderWorkerSet
    return _CHOICES.get(key) or _CHOICES_UNDER.get((parent, key), ())
