"""Finds kubectl commands whose operands do not fit their verb."""

from __future__ import annotations

import re
from collections.abc import Iterator

from guidecheck.kinds import SPELLINGS
from guidecheck.lint.checks.commands.usage import FILE_OR_URL, Usage
from guidecheck.lint.checks.kubectl.resources import VERBS_WITH_TYPE
from guidecheck.lint.context import Context
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.schemas.catalog import resource_names, served_kinds
from guidecheck.lint.spelling import listed

_NAMING_FLAGS = ("filename", "kustomize", "selector", "field-selector", "all", "raw")
_TAKES_ONE_NAME = re.compile(r"create (?:namespace|configmap|serviceaccount|secret \S+|(?:cluster)?role(?:binding)?)")
_NEEDS_FLAG = {
    "wait": ("for",),
    "patch": ("patch", "patch-file"),
    "scale": ("replicas",),
    "run": ("image",),
    "create deployment": ("image",),
}
_POD_NAME = re.compile(r"[a-z0-9-]+-(?:\d+|(?=[a-z]*\d)[a-z0-9]{5})|<[\w -]*pod[\w -]*>")
_SHELL = re.compile(r"-|(?:/(?:usr/)?bin/)?(?:ba)?sh")
_TAINT = re.compile(r".*(?::(?:NoSchedule|PreferNoSchedule|NoExecute)|-)")


def check_operands(context: Context, usage: Usage) -> Iterator[Finding]:
    message = _lost_type(context, usage) or _lost_double_dash(usage)
    if message := message or (_wrong_operands(usage) if usage.is_literal else None):
        yield finding("command-usage", usage.command.where, message)
    elif message := _left_out(usage) if usage.is_literal and not _may_hide_words(usage) else None:
        # A page may show the start of a command, and leave the rest to its reader.
        yield finding("command-usage", usage.command.where, message, certain=False)


def _may_hide_words(usage: Usage) -> bool:
    """Whether a stand-in with spaces in it may have been taken for several operands, or a variable hold flags."""
    return any(re.search(r"[<\[{][^>\]}]*$|\.\.\.", value) for _, value, _ in usage.flags)


def _lost_type(context: Context, usage: Usage) -> str | None:
    """Catches `kubectl describe NAME`. The name of a resource type hardly ever has a dash."""
    if usage.verb == "get" and usage.operands[:1] == ["logs"]:
        return "there is no resource type `logs`; write `kubectl logs`"
    if not (usage.verb in VERBS_WITH_TYPE or usage.verb.startswith("rollout ")) or len(usage.operands) != 1:
        return None
    name = usage.operands[0]
    names = {each.name for each in context.objects}
    types = {word for each in context.objects for word in resource_names(each.kind)}
    is_object = "-" in name and "." not in name and name in names and name.replace("-", "") not in types
    if is_object or (_POD_NAME.fullmatch(name) and "type" not in name):
        return f"`kubectl {usage.verb}` takes `{name}` for a resource type; put the type before the name"
    return None


def _lost_double_dash(usage: Usage) -> str | None:
    operands = usage.operands
    if usage.verb != "exec" or len(operands) < 2 or usage.has_double_dash or _is_type_before_name(operands):
        return None
    has_command = usage.is_literal or any(map(_SHELL.fullmatch, operands[1:]))
    return "`kubectl exec` needs `--` before the command to run" if has_command else None


def _wrong_operands(usage: Usage) -> str | None:
    verb, operands = usage.verb, usage.operands
    files = [operand for operand in operands if FILE_OR_URL.fullmatch(operand) and "=" not in operand]
    if verb in ("apply", "create", "replace", "delete") and files:
        return f"kubectl takes `{files[0]}` for a resource; put `-f` before each file"
    if verb in ("get", "describe") and not operands and usage.flags and not usage.has("filename", "kustomize", "raw"):
        return f"`kubectl {verb}` needs a resource type, such as `pods`"
    if verb in ("logs", "exec", "port-forward") and len(operands) > 1 and _is_type_before_name(operands):
        return f"`kubectl {verb}` takes `{operands[0]}` for a pod's name; write `{operands[0]}/{operands[1]}`"
    if verb == "wait" and operands and not usage.has("for"):
        return "`kubectl wait` needs `--for`"
    if verb in ("get", "describe") and operands[1:] and _is_group(*operands[:2]):
        return f"kubectl takes `{operands[1]}` for a name; write `{operands[0]}.{operands[1]}`"
    if verb in VERBS_WITH_TYPE and len(operands) > 1 and operands[0] in SPELLINGS and _is_typed_name(operands[1]):
        return f"the resource type stands twice; drop `{operands[0]}` before `{operands[1]}`"
    if verb == "taint" and (wrong := [each for each in operands if "=" in each and not _TAINT.fullmatch(each)]):
        return f"the taint `{wrong[0]}` must end in `:NoSchedule`, `:PreferNoSchedule` or `:NoExecute`"
    return None


def _left_out(usage: Usage) -> str | None:
    verb, operands = usage.verb, usage.operands
    if _TAKES_ONE_NAME.fullmatch(verb) and len(operands) != 1 and (operands or usage.flags):
        return f"`kubectl {verb}` takes one name, but is given {len(operands)}"  # an operand may be a secret's value
    if verb in _NEEDS_FLAG and operands and not usage.has(*_NEEDS_FLAG[verb]):
        return f"`kubectl {verb}` needs `--{_NEEDS_FLAG[verb][0]}`"
    if verb == "apply" and (usage.flags or operands) and not usage.has("filename", "kustomize"):
        return "`kubectl apply` needs `-f` or `-k`"
    if verb == "apply" and operands:
        return f"`kubectl apply` takes no operand, but is given {listed(operands)}; put `-f` before each file"
    if verb == "port-forward" and len(operands) == 1:
        return "`kubectl port-forward` needs a target and a port"
    if verb == "port-forward" and len(operands) == 3 and operands[1] == operands[2]:
        return f"this forwards the port {operands[1]} twice; write `{operands[1]}:{operands[2]}`"
    names = [each for each in operands if "=" not in each and not each.endswith("-")]
    is_type_alone = len(names) == 1 and "/" not in names[0] and not usage.has(*_NAMING_FLAGS)
    if is_type_alone and verb in ("delete", "wait", "patch", "scale", "label", "annotate"):
        return f"`kubectl {verb}` needs a resource type and a name, but is given only `{names[0]}`"
    return None


def _is_group(resource: str, word: str) -> bool:
    """Whether the word after a resource type is a bundled API group that has that type."""
    return "." in word and any(
        version.startswith(f"{word}/") and resource in resource_names(kind) for version, kind in served_kinds()
    )


def _is_typed_name(word: str) -> bool:
    """Whether the word is like `job/train`, and not a label to set or to remove."""
    resource, slash, _ = word.partition("/")
    return bool(slash) and resource.partition(".")[0] in SPELLINGS and "=" not in word and not word.endswith("-")


def _is_type_before_name(operands: list[str]) -> bool:
    return operands[0] in SPELLINGS and not re.fullmatch(r"[\d:]+|.*/.*|(?:ba)?sh", operands[1])
