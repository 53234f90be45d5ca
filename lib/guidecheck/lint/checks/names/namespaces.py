"""Finds objects that are looked for in another namespace than the one where the page creates them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from guidecheck.errors import Location
from guidecheck.guides import Document
from guidecheck.kinds import KINDS, record_named
from guidecheck.lint.checks.names.inventory import MAX_COMPARED, Inventory, may_make
from guidecheck.lint.checks.names.uses import NameUse, uses_in_commands
from guidecheck.lint.context import line_of, namespace_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.schemas.validate import is_placeholder
from guidecheck.lint.spelling import slip_of, typo_of
from guidecheck.objects import dig

_MADE_BY_INSTALLERS = ["Deployment", "StatefulSet", "DaemonSet", "Service", "Secret", "ConfigMap", "Pod", "Job"]
_WELL_KNOWN = ("default", "kube-system", "kubeflow", "istio-system", "cert-manager", "monitoring")


class Namespaces:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._context = inventory.context
        self._created = inventory.of_kind("Namespace")

    def check_spelling(self) -> Iterator[Finding]:
        """Reports only a misspelling, since a page uses many namespaces that it does not create."""
        context = self._context
        if not 0 < len(self._created) <= MAX_COMPARED:
            return
        for name, where in self._uses:
            is_unknown = name not in self._created and not is_placeholder(name)
            if is_unknown and (meant := slip_of(name, self._created)):
                message = f"no Namespace on this page is named `{name}`; it creates `{meant}`"
                certain = not (context.mentions(name) or context.is_dated)
                yield finding("undefined-name", where, message, certain=certain)

    def check_usual_names(self) -> Iterator[Finding]:
        """Warns of a namespace that stands once, and is one keystroke from a well-known one or the page's usual one."""
        counts = Counter(name for name, _ in self._uses)
        usual = {*_WELL_KNOWN, *(name for name, count in counts.most_common(MAX_COMPARED) if count > 1)}
        for name, where in self._uses:
            if counts[name] > 1 or name in usual or name in self._created or is_placeholder(name):
                continue
            if (meant := typo_of(name, usual)) and meant not in self._created and slip_of(name, [meant]):
                message = f"the namespace `{name}` stands only here; did you mean `{meant}`?"
                yield finding("undefined-name", where, message, certain=False)

    def check_commands_agree(self) -> Iterator[Finding]:
        """Warns where commands look for one object, which no manifest of the page has, in two namespaces."""
        context = self._context
        if len(context.kubectl) < 2 or context.is_dated or context.may_use_other_cluster:
            return
        first: dict[tuple[str, str], NameUse] = {}
        for use in uses_in_commands(context, _MADE_BY_INSTALLERS):
            is_copied = use.kind == "Secret" and use.command is not None and use.command.flag("output") == "yaml"
            if use.in_sentence or use.is_optional or is_copied or is_placeholder(use.namespace):
                continue
            if self._inventory.versions_of(use.kind, use.name) or self._is_wanted_anywhere(use):
                continue
            if use.kind == "Pod" and re.search(r"-\d$", use.name):  # each copy of a StatefulSet has one of this name
                continue
            earlier = first.setdefault((use.kind, use.name), use)
            if (earlier.namespace or "default") != (use.namespace or "default") and not context.may_switch_namespace:
                message = f"{use.kind} `{use.name}` is looked for in {_shown(use.namespace)}"
                message += f", but at line {earlier.where.line} in {_shown(earlier.namespace)}"
                yield self._inventory.report(use, message, certain=False)

    @cached_property
    def _uses(self) -> list[tuple[str, Location]]:
        context = self._context
        uses = [(namespace_of(each), each.locate(("metadata", "namespace"))) for each in context.objects]
        uses += [(name, line_of(command, name)) for command, each in context.kubectl for name in each.all("namespace")]
        return [(name, where) for name, where in uses if name]

    def check_same(self, use: NameUse, versions: list[Document]) -> Iterator[Finding]:
        homes = [str(dig(document.body, "metadata", "namespace") or "") for document in versions]
        if use.namespace in homes or record_named(use.kind).cluster_wide or self._is_wanted_anywhere(use):
            return
        if any(map(is_placeholder, (use.namespace, *homes))):
            return
        is_fresh = use.needed_at is not None and self._context.is_fresh(versions[-1], use.needed_at)
        if use.namespace and all(homes):
            certain = is_fresh and not use.in_sentence
        elif is_fresh and self._differs_from_readers_own(use, homes):
            # The reader's own namespace might be the named one, unless the page has only just created that.
            named = use.namespace or homes[-1]
            certain = named in self._created and bool(self._created[named].verb) and not use.in_sentence
        else:
            return
        may_be_copy = use.command is not None and use.kind in ("Secret", "ConfigMap") and self._may_be_made(use)
        certain = certain and not (self._context.may_use_other_cluster or may_be_copy)
        message = f"{use.kind} `{use.name}` is looked for in {_shown(use.namespace)}"
        message += f", but the page creates it in {_shown(homes[-1])}"
        yield self._inventory.report(use, message, certain=certain)

    def _is_wanted_anywhere(self, use: NameUse) -> bool:
        if use.section:  # a cluster-wide object means some namespace that it does not name
            holder = use.section.document
            is_unstated = "namespace" not in use.section.value and not namespace_of(holder)
            is_namespaced = holder.kind in KINDS and not record_named(holder.kind).cluster_wide
            return (is_unstated and not is_namespaced) or is_placeholder(dig(holder.body, "metadata", "namespace"))
        return bool(use.command and (use.command.flag("A") or use.command.flag("all-namespaces")))

    def _differs_from_readers_own(self, use: NameUse, homes: list[str]) -> bool:
        """Whether one side names a namespace and the other names none, on a page that never changes the default."""
        if "default" in (use.namespace, *homes) or use.kind not in KINDS:  # another kind may be cluster-wide
            return False
        return not self._context.may_switch_namespace

    def holds_only_known(self, use: NameUse) -> bool:
        """Whether the page has just created the namespace of the use, and lint knows all that is in it."""
        namespace = self._created.get(use.namespace)
        if not (namespace and use.needed_at and self._context.is_fresh(namespace, use.needed_at)):
            return False
        return self.sees_every_step(use)

    def sees_every_step(self, use: NameUse) -> bool:
        """Whether no step of the page can create the object without lint's knowing."""
        context = self._context
        other_words = (word for command in context.page.commands for word in command.words)
        return not (self._may_be_made(use) or context.has_unseen_steps or any(use.name in word for word in other_words))

    def _may_be_made(self, use: NameUse) -> bool:
        """Whether the controller of one of the page's custom objects may create the object."""
        return any(kind not in KINDS and may_make(kind, use.kind) for kind in self._inventory.kinds)


def _shown(namespace: str) -> str:
    return f"`{namespace}`" if namespace else "the reader's default namespace"
