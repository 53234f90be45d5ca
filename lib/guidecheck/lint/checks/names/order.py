"""Finds steps that fail because of their order: what is used too early or too late, or is created twice."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from guidecheck.errors import Location
from guidecheck.guides import Document
from guidecheck.lint.checks.names.inventory import Inventory, cause_if_missing
from guidecheck.lint.context import Context, namespace_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.schemas.validate import is_placeholder
from guidecheck.objects import dig

_Sent = tuple[Document, Location]  # a manifest, and the command that sends it


def check_order(inventory: Inventory) -> Iterator[Finding]:
    context = inventory.context
    guarded = {command.where for command in context.page.commands if command.guarded}
    sent = [(each, each.sent_at) for each in context.page.documents if each.sent_at and each.sent_at not in guarded]
    if sent and not context.is_dated:
        yield from _namespace_comes_later(context, sent)
        yield from _sent_again(context, sent)
        yield from _used_after_deletion(inventory)


def _namespace_comes_later(context: Context, sent: list[_Sent]) -> Iterator[Finding]:
    first_uses: dict[str, _Sent] = {}
    created: set[str] = set()
    for document, at in sent:
        if document.kind != "Namespace":
            first_uses.setdefault(namespace_of(document), (document, at))
        elif document.name in first_uses and document.name not in created:
            early, early_at = first_uses[document.name]
            if context.sees_all_between(0, early_at.line) and document.name != "default":
                message = f"{early.kind} `{early.name}` goes into the namespace `{document.name}`"
                message += f", which is only created afterwards, at line {document.where.line}"
                certain = context.is_in_same_sequence(early_at, at)
                yield finding("step-order", early_at, message, certain=certain)
        if document.kind == "Namespace":
            created.add(document.name)


def _sent_again(context: Context, sent: list[_Sent]) -> Iterator[Finding]:
    deletions = sorted(command.where.line for command, each in context.kubectl if each.verb in ("delete", "config"))
    clusters = {command.where: each.flag("context") + each.flag("kubeconfig") for command, each in context.kubectl}
    latest: dict[tuple[str, str, str], _Sent] = {}
    for document, at in sent:
        key = (document.kind, document.name, f"{clusters.get(at, '')}/{namespace_of(document)}")
        before, before_at = latest.get(key, (None, at))
        latest[key] = document, at
        if not before or not document.name or is_placeholder(document.name) or before_at == at:
            continue
        is_still_there = bisect_left(deletions, before_at.line) == bisect_right(deletions, at.line)
        refusal = _refusal(before, document)
        if refusal and is_still_there and context.is_fresh(before, at) and context.is_in_same_sequence(before_at, at):
            message = f"{document.kind} `{document.name}` was created at line {before_at.line}, and {refusal}"
            may_be_variant = document.verb == "create" and document.body != before.body  # offered as a choice
            # One block is hardly two files, so one of the names may have been wrongly taken for its own.
            is_guess = document.where == before.where and _files_at(context, at) != _files_at(context, before_at)
            certain = not (may_be_variant or is_guess or context.may_use_other_cluster)
            yield finding("step-order", at, message, certain=certain)


def _files_at(context: Context, where: Location) -> list[str]:
    return [name for command, each in context.kubectl if command.where == where for name in each.all("filename")]


def _refusal(before: Document, after: Document) -> str | None:
    """Why the server refuses the second manifest of one object, if it does."""
    if after.verb == "create":
        return "`kubectl create` refuses what exists; use `apply`, or delete it first"
    is_changed = dig(before.body, "spec", "template") != dig(after.body, "spec", "template")
    may_change = dig(before.body, "spec", "suspend") or dig(before.body, "spec", "ttlSecondsAfterFinished") is not None
    if after.verb == "apply" and after.kind == "Job" and is_changed and not may_change:
        return "a Job's pod template cannot change; delete it first, or give this one another name"
    return None


def _used_after_deletion(inventory: Inventory) -> Iterator[Finding]:
    context = inventory.context
    deletions = {
        (use.kind, use.name, use.namespace): use.where
        for use in reversed(inventory.uses)
        if use.command and use.command.verb == "delete" and not (use.in_sentence or use.command.is_dry_run)
    }
    for use in inventory.uses if deletions else ():
        deleted_at = deletions.get((use.kind, use.name, use.namespace))
        if not (deleted_at and use.section and use.needed_at and deleted_at < use.needed_at) or use.is_optional:
            continue
        versions = inventory.versions_of(use.kind, use.name)
        is_gone = versions and all(context.is_fresh(each, deleted_at) for each in versions)
        is_in_sequence = context.is_in_same_sequence(deleted_at, use.needed_at)
        if is_gone and is_in_sequence and context.sees_all_between(deleted_at.line, use.needed_at.line):
            message = f"{use.kind} `{use.name}` was deleted at line {deleted_at.line}"
            yield finding("step-order", use.where, message, cause=cause_if_missing(use.kind))
