"""What a page creates, and what it refers to."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from functools import cached_property

from guidecheck.guides import Document
from guidecheck.kinds import CLAIM, KINDS, RUNTIMES, record_named
from guidecheck.lint.checkout import Checkout
from guidecheck.lint.checks.names.uses import NameUse, uses_in_commands, uses_in_manifests
from guidecheck.lint.context import KUSTOMIZATIONS, Context
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.schemas.validate import is_placeholder
from guidecheck.objects import dig

MAX_COMPARED = 50  # names of one kind; a page with more is a catalogue, and comparing is quadratic
# What a controller may make, where its kind's record does not say.
_USUAL_CHILDREN = (
    *("Pod", "Job", "Service", "Deployment", "StatefulSet", "PodGroup", "RayCluster", "HTTPRoute"),
    *("Secret", "ConfigMap", "ServiceAccount", "HorizontalPodAutoscaler", CLAIM),
)
# What the cluster would have reported, had lint not seen the wrong name first.
_CAUSE_IF_MISSING = {
    **dict.fromkeys(("Secret", "ConfigMap"), "missing-secret-or-configmap"),
    CLAIM: "pvc-unbound",
    **dict.fromkeys(RUNTIMES, "runtime-not-found"),
    **dict.fromkeys(("LocalQueue", "ClusterQueue", "ResourceFlavor"), "kueue-inadmissible"),
}
_NAME_AFFIX = re.compile(r"""^name(?:Prefix|Suffix): ["']?([\w.-]+)""", re.M)


def cause_if_missing(kind: str) -> str | None:
    return _CAUSE_IF_MISSING.get(kind)


class Inventory:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._defined: dict[str, dict[str, list[Document]]] = defaultdict(dict)
        for document in context.objects:
            name = document.name or f"{dig(document.body, 'metadata', 'generateName') or ''}*"
            self._defined[document.kind].setdefault(name, []).append(document)
        self.uses = [*uses_in_manifests(context), *uses_in_commands(context, [*self._defined, "Job", "Pod"])]
        self._referred_to = {(use.kind, use.name) for use in self.uses if use.section}
        self._looked_at = {(use.kind, use.name, use.command.verb == "delete") for use in self.uses if use.command}

    @property
    def kinds(self) -> list[str]:
        return [kind for kind, names in self._defined.items() if names]

    def versions_of(self, kind: str, name: str) -> list[Document]:
        """Each manifest of one object, since a page may show it several times."""
        return self._defined[kind].get(name, [])[:MAX_COMPARED]

    def of_kind(self, kind: str) -> dict[str, Document]:
        """The first manifest of each object of the kind, by name. A generated name ends in `*`."""
        names = self._defined[kind]
        return {name: versions[0] for name, versions in names.items()} if len(names) <= MAX_COMPARED else {}

    def is_referred_to(self, kind: str, name: str) -> bool:
        """Whether a manifest names the object."""
        return (kind, name) in self._referred_to

    def is_looked_at(self, kind: str, name: str, *, before_deleting: bool = False) -> bool:
        """Whether a kubectl command names the object. With `before_deleting`, one that deletes it does not count."""
        return (kind, name, False) in self._looked_at or (not before_deleting and (kind, name, True) in self._looked_at)

    def may_be_made(self, use: NameUse) -> bool:
        """Whether the page may create the object, though none of its manifests has that name."""
        names = self._defined[use.kind]
        if use.name in self._made_without_manifest or len(names) > MAX_COMPARED:
            return True
        return any(is_placeholder(name) or (name.endswith("*") and use.name.startswith(name[:-1])) for name in names)

    @cached_property
    def _made_without_manifest(self) -> set[str]:
        making = (command for _, command in self.context.kubectl if command.verb in ("create", "run", "expose"))
        names = {word for command in making for word in (*command.operands, command.flag("name"))}
        names |= {use.name for use in self.uses if use.is_optional and use.section and use.kind == "Secret"}
        return names | {document.name for document in self.context.page.excerpts}

    def may_be_child(self, use: NameUse) -> bool:
        """Whether a controller may make the object for one of the page's, named after its owner or in its spec."""
        if use.command and use.name in self._values_in_custom_specs:
            return True
        owners = (kind for kind in self.kinds if kind != use.kind and may_make(kind, use.kind))
        return any(name.rstrip("*") in use.name for kind in owners for name in self._defined[kind])

    @cached_property
    def _values_in_custom_specs(self) -> set[str]:
        custom = (each for each in self.context.sections if "spec" in each.path and each.document.kind not in KINDS)
        return {value for section in custom for value in section.value.values() if isinstance(value, str)}

    def is_kustomized(self, name: str, created: str) -> bool:
        """Whether Kustomize's `namePrefix` or `nameSuffix` turns the name `created` into `name`."""
        before, found, after = name.partition(created)
        if not found:
            return False
        shown = (document.body for document in (*self.context.page.excerpts, *self.context.page.snippets))
        affixes = {str(body.get(key, "")) for body in shown for key in ("namePrefix", "nameSuffix")}
        affixes |= self.context.checkout.index(_affixes_in) if self.context.checkout else set()
        return {before, after} - {""} <= affixes

    def is_in_sibling_file(self, use: NameUse) -> bool:
        """Whether the name stands in a manifest file, and another file in that folder may create the object."""
        texts = self.context.files_beside(use.where)
        return any(f"kind: {use.kind}" in text and f"\n  name: {use.name}\n" in text for text in texts)

    def times_named(self, name: str) -> int:
        """How often the name stands in the page's manifests and in commands other than kubectl."""
        return self._word_counts[name]

    @cached_property
    def _word_counts(self) -> Counter[str]:
        values = [value for section in self.context.sections for value in section.value.values()]
        others = (command for command in self.context.page.commands if "kubectl" not in command.words[0])
        values += (word for command in others for word in command.words)
        return Counter(name for text in values if isinstance(text, str) for name in re.findall(r"[\w-]+", text))

    def report(self, use: NameUse, message: str, *, certain: bool) -> Finding:
        certain = certain and not self.context.is_dated
        return finding("undefined-name", use.where, message, certain=certain, cause=cause_if_missing(use.kind))


def may_make(owner: str, kind: str) -> bool:
    makes = record_named(owner).makes
    return kind in (_USUAL_CHILDREN if makes is None else makes)


def _affixes_in(checkout: Checkout) -> set[str]:
    files = (path for name in KUSTOMIZATIONS for path in checkout.named(name))
    return {affix for path in files for affix in _NAME_AFFIX.findall(checkout.read(path))}
