"""Finds the places where a page's manifests and commands name an object."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from guidecheck.errors import Location
from guidecheck.guides.shell.kubectl import Kubectl
from guidecheck.kinds import KINDS, NAME_LABELS, SPELLINGS
from guidecheck.kinds.references import reference_at
from guidecheck.kinds.registry import NAMED_BY
from guidecheck.lint.context import Context, Section, line_of, namespace_of
from guidecheck.lint.schemas.validate import is_placeholder

_BUILT_IN = re.compile(r"default|system[:-].*|(?:cluster-)?admin|edit|view|kube-root-ca\.crt|openshift-operators")
_VERBS_ON_PODS = ("logs", "exec", "attach", "port-forward")
_VERBS_ON_ANY_KIND = ("get", "describe", "delete", "wait", "edit", "patch", "label", "annotate", "scale", "expose")
# These fields may name what a controller is to make, or what does no harm by being absent.
_OPTIONAL_FIELDS = ("subdomain", "serviceName", "ownerReferences", "claimRef", "secrets", "tls")


@dataclass(frozen=True)
class NameUse:
    """One place that names an object: a field of a manifest, or a word of a kubectl command."""

    kind: str
    name: str
    where: Location
    namespace: str = ""  # where the object is looked for; empty for the reader's own
    section: Section | None = None  # the mapping that holds the field
    is_optional: bool = False  # the object need not exist
    command: Kubectl | None = None
    in_sentence: bool = False  # the command stands in prose

    @property
    def is_in_complete_manifest(self) -> bool:
        return self.section is not None and self.section.document.shape == "complete"

    @property
    def needed_at(self) -> Location | None:
        """The command at which the object must exist. None for a manifest that no command applies."""
        return self.section.document.sent_at if self.section else self.where


def uses_in_manifests(context: Context) -> Iterator[NameUse]:
    endings = (*NAMED_BY, *(link.ending for kind in KINDS.values() for link in kind.links))
    naming_keys = {ending[-1] for ending in endings} - NAME_LABELS.keys()  # those are judged as selectors
    for section in context.sections:
        for key in naming_keys.intersection(section.value):
            reference = reference_at(section.document.body, (*section.path, key))
            if reference and not reference.guessed and _is_literal(reference.name):
                shown = (kind for kind in reference.kinds if any(each.kind == kind for each in context.objects))
                yield NameUse(
                    next(shown, reference.kinds[0]) if reference.kinds[1:] else reference.kinds[0],
                    reference.name,
                    section.locate(key),
                    str(section.value.get("namespace") or namespace_of(section.document)),
                    section,
                    _is_optional(section, key),
                )


def _is_optional(section: Section, key: str) -> bool:
    is_secret_to_make = key == "secretName" and section.path[-1:] != ("secret",)  # as in a Certificate
    is_in_optional_field = any(step in _OPTIONAL_FIELDS for step in (*section.path, key))
    return bool(section.value.get("optional")) or is_secret_to_make or is_in_optional_field


def _is_literal(name: str) -> bool:
    return bool(name) and not is_placeholder(name) and not _BUILT_IN.fullmatch(name)


def uses_in_commands(context: Context, kinds: list[str]) -> Iterator[NameUse]:
    """The names that kubectl is given for objects of these kinds."""
    spellings = {kind.lower() + ending: kind for kind in kinds for ending in ("", "s", "es")} | SPELLINGS
    for commands, in_sentence in ((context.kubectl, False), (context.mentioned_kubectl, True)):
        for command, kubectl in commands:
            for resource, name in _targets(kubectl):
                word, _, group = resource.lower().partition(".")
                kind = "VolcanoJob" if "volcano" in group and word.startswith("job") else spellings.get(word, "")
                if kind in kinds and _is_literal(name) and re.fullmatch(r"[a-z0-9][a-z0-9.-]*", name):
                    yield NameUse(
                        kind,
                        name,
                        line_of(command, name),
                        kubectl.flag("namespace"),
                        is_optional=command.guarded or bool(kubectl.flag("ignore-not-found")),
                        command=kubectl,
                        in_sentence=in_sentence,
                    )


def _targets(kubectl: Kubectl) -> list[tuple[str, str]]:
    """Each resource type and name, whether written as `job/train` or as `job train`."""
    if kubectl.verb == "rollout":
        operands = kubectl.operands[2:]
    elif kubectl.verb in _VERBS_ON_PODS:
        operands = kubectl.operands[1:2]
    elif kubectl.verb in _VERBS_ON_ANY_KIND:
        operands = kubectl.operands[1:]
    else:
        return []
    if operands and "/" in operands[0]:
        return [(resource, name) for resource, _, name in (operand.partition("/") for operand in operands)]
    if kubectl.verb in _VERBS_ON_PODS:
        return [("pod", name) for name in operands]
    return [(operands[0], name) for name in operands[1:]]
