"""Finds the one command of a page that has lost the namespace which all the others give."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from guidecheck.guides.model import Command
from guidecheck.guides.shell.kubectl import Kubectl
from guidecheck.kinds import KINDS, SPELLINGS, record_named
from guidecheck.lint.checks.commands.usage import read_usage
from guidecheck.lint.context import Context, namespace_of
from guidecheck.lint.finding import Finding, finding

_ON_PODS = ("logs", "exec", "port-forward", "attach")
_ON_ANY_KIND = ("get", "describe", "delete", "wait", "edit", "patch", "scale", "create")
_AGREEING_COMMANDS = 3
_MAX_OMISSIONS = 2


def check_omitted_namespace(context: Context) -> Iterator[Finding]:
    """This is a warning, since the reader's own namespace may be that one."""
    if len(context.page.commands) <= _AGREEING_COMMANDS or context.may_switch_namespace or context.is_dated:
        return
    given = [(command, name) for command in context.page.commands if (name := _namespace_given(command))]
    if len(given) < _AGREEING_COMMANDS:
        return
    found = (command for command, kubectl in context.kubectl if _uses_default(context, command, kubectl))
    omitting = list(islice(found, _MAX_OMISSIONS + 1))
    is_default_in_use = any(
        not namespace_of(each) and not each.verb and not record_named(each.kind).cluster_wide
        for each in context.page.documents
    )
    if not 0 < len(omitting) <= _MAX_OMISSIONS or is_default_in_use:
        return
    if any(_creates(kubectl) and not kubectl.flag("namespace") for _, kubectl in _with_unread_files(context)):
        return
    for command in omitting[:1] if not _is_pair(context, omitting) else ():
        before = [name for other, name in given if other.where < command.where]
        around = {*before[-2:], *[name for other, name in given if other.where > command.where][:1]}
        is_agreed = len(around) == 1 and sum(name in around for _, name in given) >= _AGREEING_COMMANDS
        if before and is_agreed and before[-1] not in ("default", "kube-system"):
            message = f"the commands around this one use the namespace `{before[-1]}`, and it names none"
            yield finding("undefined-name", command.where, message, certain=False)


def _namespace_given(command: Command) -> str:
    if kubectl := Kubectl.parse(command.words):
        return kubectl.flag("namespace")
    usage = read_usage(command)
    return usage.value_of("namespace") if usage else ""


def _creates(kubectl: Kubectl) -> bool:
    return kubectl.verb in ("apply", "create", "run")


def _with_unread_files(context: Context) -> Iterator[tuple[Command, Kubectl]]:
    """The commands that send what lint cannot see, which may well go to the default namespace."""
    unread = {link.where for link in context.page.unread}
    return ((command, kubectl) for command, kubectl in context.kubectl if command.where in unread)


def _is_pair(context: Context, omitting: list[Command]) -> bool:
    """Whether one creates an object and another uses it, so that the default namespace is meant."""
    return len(omitting) > 1 and any(_creates(each) for command, each in context.kubectl if command in omitting)


def _uses_default(context: Context, command: Command, kubectl: Kubectl) -> bool:
    if any(map(kubectl.flag, ("namespace", "A", "all-namespaces", "raw", "dry-run", "help"))):
        return False
    if kubectl.flag("filename"):
        sent = (each for each in context.page.documents if each.sent_at == command.where)
        return any(not namespace_of(each) and not _may_be_cluster_wide(each.kind) for each in sent)
    written = "".join(kubectl.operands[1:2]).partition("/")[0].lower()
    if kubectl.verb in (*_ON_PODS, "run"):
        return True
    is_listing = len(kubectl.operands) < 3 and "/" not in "".join(kubectl.operands) and not kubectl.flag("selector")
    if kubectl.verb not in _ON_ANY_KIND or is_listing:
        return False
    if written in SPELLINGS:
        return not _may_be_cluster_wide(SPELLINGS[written])
    return any(other.operands[1:2] == kubectl.operands[1:2] and other.flag("namespace") for _, other in context.kubectl)


def _may_be_cluster_wide(kind: str) -> bool:
    return kind not in KINDS or record_named(kind).cluster_wide
