"""Finds kubectl commands that have the right verb and flags, and still fail or do not do what they seem to."""

from __future__ import annotations

import re
from collections.abc import Iterator

from guidecheck.errors import GuideError
from guidecheck.guides.documents.yamlread import YamlReader
from guidecheck.guides.model import Command
from guidecheck.guides.shell.kubectl import Kubectl
from guidecheck.guides.text import Text
from guidecheck.kinds import QUEUE_LABEL
from guidecheck.lint.checks.commands.usage import Usage
from guidecheck.lint.checks.manifests.labels import IGNORED_ANNOTATION
from guidecheck.lint.context import Context, line_of
from guidecheck.lint.finding import Edit, Finding, finding

_NO_VALUE = re.compile(r"jsonpath=(\{[^$]*\}|[^=$]*)(=?)")
# These exist long before they hold what a reader waits for.
_ALWAYS_PRESENT = re.compile(r"\.(?:phase|state|status|type|reason|ready|conditions)(?:\[[^\]]*\])?\}?$")
_HAS_LARGE_DEFINITIONS = re.compile(
    r"github\.com/(?:kubernetes-sigs/(?:jobset|lws|kueue)/(?:releases/.*/manifests\.yaml|config/default)"
    r"|kubeflow/trainer(?:\.git)?/manifests/overlays/manager|ray-project/kuberay/ray-operator/config/(?:default|crd))"
)


def check_kubectl(command: Command, kubectl: Kubectl) -> Iterator[Finding]:
    for condition in kubectl.all("for") if kubectl.verb == "wait" else ():
        if match := _NO_VALUE.fullmatch(condition):
            message = "`kubectl wait` has a JSONPath and no value, so it returns once the field exists; add `=VALUE`"
            certain = bool(match[2] or _ALWAYS_PRESENT.search(match[1]))
            where = line_of(command, "jsonpath=")
            yield finding("wait-jsonpath", where, message, certain=certain, stops_reader=bool(match[2]))
    if kubectl.verb == "annotate" and any(operand.startswith(f"{QUEUE_LABEL}=") for operand in kubectl.operands):
        is_only_key = sum("=" in operand for operand in kubectl.operands) == 1
        edits = [Edit(line_of(command, "annotate").line, "annotate", "label")] if is_only_key else []
        yield finding("queue-annotation", line_of(command, QUEUE_LABEL), IGNORED_ANNOTATION, edits=edits)
    if kubectl.verb == "patch" and (patch := kubectl.flag("patch")).lstrip().startswith(("{", "[")):
        yield from _check_patch(command, patch, kubectl.flag("type"))


def _check_patch(command: Command, patch: str, patch_type: str) -> Iterator[Finding]:
    plain = re.sub(r"\$\{\w+\}|\{\{[^{}]*\}\}", "x", patch)
    if re.search(r"\$[({]|<|\.\.\.", plain):
        return
    try:
        value = YamlReader().read(Text.at(command.where, plain)).value
    except GuideError:
        message = "the patch is neither JSON nor YAML; look for a missing quote, comma or bracket"
        yield finding("yaml-parse", line_of(command, patch), message)
        return
    if isinstance(value, list) and patch_type in ("", "merge", "strategic"):
        yield finding("command-usage", line_of(command, patch), "a patch that is a list needs `--type=json`")
    elif isinstance(value, dict) and patch_type == "json":
        yield finding("command-usage", line_of(command, patch), "`--type=json` takes a list; use `--type=merge`")


def check_large_definitions(context: Context, usage: Usage) -> Iterator[Finding]:
    """Warns of a client-side `apply` of a project whose definitions do not fit into the annotation that it writes."""
    if usage.verb != "apply" or usage.has("server-side") or context.is_dated:
        return
    for target in (value for name, value, _ in usage.flags if name in ("filename", "kustomize")):
        if _HAS_LARGE_DEFINITIONS.search(target) and not re.search(r"[/=]v0\.[0-2]\.", target):
            message = "this project's definitions are too large for a client-side `apply`; add `--server-side`"
            yield finding("command-usage", line_of(usage.command, target), message, certain=False)
