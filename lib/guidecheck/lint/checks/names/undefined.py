"""Finds names that disagree between the steps of a page.

A page may use what its reader already has, so a name that it does not create proves nothing alone. The sign of a
mistake is a pair: a name that leads nowhere, and an object of that kind which nothing refers to.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from guidecheck.guides import Document
from guidecheck.kinds import CLAIM, KINDS, RUNTIMES, record_named, runs_pods
from guidecheck.lint.checks.names.conventions import check_custom_references
from guidecheck.lint.checks.names.hosts import check_hosts
from guidecheck.lint.checks.names.inventory import Inventory, may_make
from guidecheck.lint.checks.names.monitors import check_monitors
from guidecheck.lint.checks.names.namespaces import Namespaces
from guidecheck.lint.checks.names.omitted import check_omitted_namespace
from guidecheck.lint.checks.names.order import check_order
from guidecheck.lint.checks.names.parts import check_parts, keys_of
from guidecheck.lint.checks.names.siblings import check_against_siblings
from guidecheck.lint.checks.names.uses import NameUse
from guidecheck.lint.context import Context, may_lie_in, namespace_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.schemas.validate import is_placeholder
from guidecheck.lint.spelling import is_extension, is_in_series, listed, similar_name, slip_of, typo_of
from guidecheck.objects import dig, dig_dicts, group_of

# A guide makes one of these only to use it there.
_MADE_FOR_USE = (CLAIM, "ResourceFlavor", "ClusterQueue", "LocalQueue", *RUNTIMES)
# These may also be made for a controller or a chart.
_MOSTLY_MADE_FOR_USE = ("Secret", "ConfigMap", "ServiceAccount")
_JOBSET_CHILD = re.compile(r"(.+?)-\d+(?:-\d+(?:-\w+)?)?")


def check_names(context: Context) -> Iterator[Finding]:
    inventory = Inventory(context)
    namespaces = Namespaces(inventory)
    for use in (use for use in inventory.uses if not use.is_optional):
        if versions := inventory.versions_of(use.kind, use.name):
            yield from check_parts(use, versions)
            yield from namespaces.check_same(use, versions)
        elif found := _check_missing(inventory, namespaces, use):
            yield found
    yield from namespaces.check_spelling()
    yield from namespaces.check_usual_names()
    yield from list(namespaces.check_commands_agree()) or check_omitted_namespace(context)
    yield from check_custom_references(inventory)
    yield from check_hosts(inventory)
    yield from check_monitors(inventory)
    yield from check_order(inventory)


def _check_missing(inventory: Inventory, namespaces: Namespaces, use: NameUse) -> Finding | None:
    """Judges a name that no manifest of its kind has."""
    if found := _cluster_queue_for_local(inventory, use) or _runtime_of_other_scope(inventory, use):
        return found
    if inventory.may_be_made(use) or inventory.is_in_sibling_file(use):
        return None
    if any(inventory.is_kustomized(use.name, name) for name in inventory.of_kind(use.kind)):
        return None
    if use.command:
        return _workload_for_pod(inventory, use) or _child_of_jobset(inventory, use) or _in_command(inventory, use)
    found = _in_manifest(inventory, use) or _made_by_nobody(inventory, namespaces, use)
    return found or check_against_siblings(inventory, use)


def _mismatch(inventory: Inventory, use: NameUse, created: list[str], *, certain: bool) -> Finding:
    context = inventory.context
    # Prose may repeat a misspelling, but it would hardly repeat a name that is wrong altogether.
    is_excused = context.takes_for_granted(use.name) if slip_of(use.name, created) else context.mentions(use.name)
    is_excused = is_excused or (context.is_part_of_bundle and not typo_of(use.name, created))
    message = f"no {use.kind} on this page is named `{use.name}`; it creates {listed(created)}"
    return inventory.report(use, message, certain=certain and (use.in_sentence or not is_excused))


def _cluster_queue_for_local(inventory: Inventory, use: NameUse) -> Finding | None:
    queues = inventory.of_kind("LocalQueue") if use.kind == "LocalQueue" else {}
    if not any(dig(queue.body, "spec", "clusterQueue") == use.name for queue in queues.values()):
        return None
    message = f"`{use.name}` is a ClusterQueue; name a LocalQueue: {listed(queues)}"
    return finding("undefined-name", use.where, message, certain=not inventory.context.is_dated)


def _runtime_of_other_scope(inventory: Inventory, use: NameUse) -> Finding | None:
    """Catches a `runtimeRef` that asks for a ClusterTrainingRuntime where the page makes a TrainingRuntime."""
    if use.kind not in RUNTIMES or not use.section:
        return None
    (other_kind,) = set(RUNTIMES) - {use.kind}
    runtimes = inventory.of_kind(other_kind)
    unused = [name for name in runtimes if not inventory.is_referred_to(other_kind, name)]
    is_followed = use.is_in_complete_manifest and inventory.context.is_walkthrough
    if use.name in runtimes:
        message = f"`{use.name}` is a {other_kind} on this page, but `runtimeRef` asks for a {use.kind}"
        certain = is_followed and use.name in unused and runtimes[use.name].shape == "complete"
        return inventory.report(use, f"{message}; add `kind: {other_kind}`", certain=certain)
    meant = slip_of(use.name, unused)
    return _mismatch(inventory, use, [meant], certain=is_followed) if meant else None


def _workload_for_pod(inventory: Inventory, use: NameUse) -> Finding | None:
    """Catches `kubectl logs NAME`, where NAME is the workload's and not a pod's."""
    takes_prefix = use.command is not None and use.command.verb == "describe"
    for kind in inventory.kinds if use.kind == "Pod" and not takes_prefix else ():
        versions = inventory.versions_of(kind, use.name)
        if versions and record_named(kind).workload and inventory.context.is_fresh(versions[0], use.where):
            message = f"`{use.name}` is a {kind}, and its pods have longer names; select them by label"
            return inventory.report(use, message, certain=True)
    return None


def _child_of_jobset(inventory: Inventory, use: NameUse) -> Finding | None:
    """Catches a Job or a pod that is named after a JobSet, but after none of its replicated jobs."""
    child = _JOBSET_CHILD.fullmatch(use.name)
    jobsets = [inventory.versions_of("JobSet", name)[-1] for name in inventory.of_kind("JobSet")]
    if not child or use.kind not in ("Job", "Pod") or any(jobset.shape != "complete" for jobset in jobsets):
        return None
    if not any(child[1].startswith(f"{jobset.name}-") for jobset in jobsets):
        return None
    prefixes = [
        f"{jobset.name}-{job.get('name')}"
        for jobset in jobsets
        for job in dig_dicts(jobset.body, "spec", "replicatedJobs")
    ]
    if any(use.name.startswith(f"{prefix}-") or is_placeholder(prefix) for prefix in prefixes):
        return None
    message = f"no JobSet here makes `{use.name}`; their names start with {listed(prefixes)}"
    return inventory.report(use, message, certain=slip_of(child[1], prefixes) is not None)


def _in_command(inventory: Inventory, use: NameUse) -> Finding | None:
    """Compares the name with what earlier steps made, since commands also look at much that a page does not."""
    earlier = {
        name: document
        for name, document in inventory.of_kind(use.kind).items()
        if may_lie_in(document, use.namespace) and _comes_before(document, use)
    }
    if not earlier or inventory.may_be_child(use):
        return None
    if use.command and use.command.verb == "describe" and any(name.startswith(use.name) for name in earlier):
        return None  # `describe` takes the start of a name too
    if similar := similar_name(use.name, earlier):
        is_in_same_namespace = bool(namespace_of(earlier[similar])) or use.namespace in ("", "default")
        # A controller that lint does not know may make an object with a like name.
        may_be_child = any(
            kind not in KINDS and kind != use.kind and may_make(kind, use.kind) for kind in inventory.kinds
        )
        # On a page of several examples that it never applies, the command may be about any such object.
        is_the_one = is_in_same_namespace and (bool(earlier[similar].verb) or len(earlier) == 1)
        # Where commands name both, the page may well be about two objects.
        may_be_second = is_in_series(use.name, similar) or (
            is_extension(similar, use.name) and inventory.is_looked_at(use.kind, similar)
        )
        made_at = earlier[similar].sent_at or earlier[similar].where
        may_be_second = may_be_second or not inventory.context.sees_all_between(made_at.line, use.where.line)
        is_the_one = is_the_one and not (may_be_second or record_named(use.kind).cluster_wide)
        is_sure = bool(slip_of(use.name, [similar])) or (is_the_one and not (use.in_sentence or may_be_child))
        return _mismatch(inventory, use, [similar], certain=is_sure and earlier[similar].shape == "complete")
    return _unlike_any(inventory, use, earlier)


def _comes_before(document: Document, use: NameUse) -> bool:
    return (document.sent_at or document.where) < use.where or document.where.path != use.where.path


def _unlike_any(inventory: Inventory, use: NameUse, earlier: dict[str, Document]) -> Finding | None:
    """Catches a page that creates an object, never looks at it, and looks at an unknown one of that kind instead."""
    context, record = inventory.context, record_named(use.kind)
    ignored = [
        name
        for name, document in earlier.items()
        if context.is_fresh(document, use.where) and not inventory.is_looked_at(use.kind, name, before_deleting=True)
    ]
    if not ignored or use.in_sentence or context.mentions(use.name) or record.cluster_wide:
        return None
    if any(kind != use.kind and runs_pods(kind) and may_make(kind, use.kind) for kind in inventory.kinds):
        return None
    # A cluster has many Pods, Deployments and Secrets of its own, but jobs and custom resources are the reader's.
    is_readers_own = use.kind.endswith("Job") or not re.fullmatch(
        r"[^.]*|.*\.(?:k8s|openshift)\.io", group_of(earlier[ignored[0]].body)
    )
    is_stand_in = use.name.startswith(("my-", "your-")) and not ignored[0].startswith(("my-", "your-"))
    is_catalogue = len(earlier) > 2
    is_deleted = inventory.is_looked_at(use.kind, ignored[0])
    return _mismatch(
        inventory, use, ignored, certain=is_readers_own and not (is_stand_in or is_deleted or is_catalogue)
    )


def _in_manifest(inventory: Inventory, use: NameUse) -> Finding | None:
    context, created = inventory.context, inventory.of_kind(use.kind)
    unused = [name for name, each in created.items() if each.name and not inventory.is_referred_to(use.kind, name)]

    def are_both_complete(name: str) -> bool:
        return use.is_in_complete_manifest and created[name].shape == "complete"

    if similar := similar_name(use.name, unused):
        # A second Service for the same pods is often named after the first.
        is_second = use.kind == "Service" and is_extension(similar, use.name) and not created[similar].verb
        return _mismatch(inventory, use, [similar], certain=are_both_complete(similar) and not is_second)
    if context.mentions(use.name) or inventory.may_be_child(use):
        return None
    if similar := similar_name(use.name, created):
        is_slip = slip_of(use.name, [similar]) is not None
        return _mismatch(inventory, use, [similar], certain=is_slip and are_both_complete(similar))
    if not unused or use.kind == "Service" or runs_pods(use.kind):  # most of those are made for their own sake
        return None
    are_all_unused = use.kind in _MADE_FOR_USE and len(unused) == len(created)
    is_meant = are_all_unused or (len(unused) == 1 and _is_made_for(inventory, created[unused[0]], use))
    is_in_known_kind = use.section is not None and use.section.document.kind in KINDS
    is_meant = is_meant and is_in_known_kind
    certain = is_meant and are_both_complete(unused[0]) and not context.is_manifest_file
    is_only_one = len(unused) == 1 and use.kind in _MOSTLY_MADE_FOR_USE and not context.is_manifest_file
    is_only_one = is_only_one and is_in_known_kind  # a custom kind's page shows many Secrets that its reader brings
    return _mismatch(inventory, use, unused, certain=certain) if is_meant or are_all_unused or is_only_one else None


def _is_made_for(inventory: Inventory, unused: Document, use: NameUse) -> bool:
    """Whether a Secret, ConfigMap or account that nothing names can have no purpose but this use."""
    if not use.section or not use.needed_at or unused.kind not in _MOSTLY_MADE_FOR_USE:
        return False
    if not (inventory.context.is_fresh(unused, use.needed_at) and may_lie_in(unused, use.namespace)):
        return False
    has_right_type = ("imagePullSecrets" in use.section.path) == ("docker" in str(unused.body.get("type")))
    has_the_key = use.section.value.get("key") in (None, *keys_of([unused]))
    return has_right_type and has_the_key and inventory.times_named(unused.name) < 2


def _made_by_nobody(inventory: Inventory, namespaces: Namespaces, use: NameUse) -> Finding | None:
    """Catches a claim or an account that the page neither creates nor asks its reader to have."""
    context = inventory.context
    if not (use.section and use.is_in_complete_manifest and context.is_walkthrough):
        return None
    if context.mentions(use.name) or inventory.may_be_child(use):
        return None
    is_needed_by_pod = runs_pods(use.section.document.kind) and "imagePullSecrets" not in use.section.path
    if is_needed_by_pod and use.kind in (CLAIM, *_MOSTLY_MADE_FOR_USE) and namespaces.holds_only_known(use):
        message = f"no step creates the {use.kind} `{use.name}`, and the namespace `{use.namespace}` is new"
        return inventory.report(use, message, certain=True)
    if use.kind == CLAIM:
        message = f"the claim `{use.name}` is neither created nor mentioned on this page"
        return finding("undefined-pvc", use.where, message, certain=False)
    if is_needed_by_pod and use.kind == "ServiceAccount" and use.needed_at and namespaces.sees_every_step(use):
        message = f"the ServiceAccount `{use.name}` is neither created nor mentioned on this page"
        return inventory.report(use, message, certain=False)
    return None
