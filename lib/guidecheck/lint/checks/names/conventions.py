"""Checks the references in kinds that lint does not know, where only a field's name says what it refers to."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from guidecheck.kinds import KINDS
from guidecheck.kinds.references import Reference, reference_at
from guidecheck.lint.checks.names.inventory import MAX_COMPARED, Inventory
from guidecheck.lint.checks.names.parts import check_parts, keys_of
from guidecheck.lint.checks.names.siblings import ObjectsByFolder
from guidecheck.lint.checks.names.uses import NameUse
from guidecheck.lint.context import Section, namespace_of
from guidecheck.lint.finding import Finding, as_warning, finding
from guidecheck.lint.schemas.validate import is_placeholder
from guidecheck.lint.spelling import similar_name, slip_of

_HOLDS_KEYS = ("Secret", "ConfigMap")


def check_custom_references(inventory: Inventory) -> Iterator[Finding]:
    """These are warnings, since the reader may have an object of that name, or the field may mean something else."""
    context = inventory.context
    judged = {use.where for use in inventory.uses}
    for section in context.sections if not context.is_dated else ():
        for key in (each for each in section.value if _may_name(section, each)):
            reference = _reference(section, key)
            if reference and not is_placeholder(reference.name) and section.locate(key) not in judged:
                yield from _check(inventory, section, key, reference)


def _may_name(section: Section, key: str) -> bool:
    is_name = key == "name" or key.lower().endswith(("secret", "secretname", "configmap", "configmapname"))
    return is_name and "spec" in section.path and isinstance(section.value[key], str)


def _reference(section: Section, key: str) -> Reference | None:
    path = (*section.path, key)
    if reference := reference_at(section.document.body, path):
        return reference if reference.guessed else None
    is_selector = section.value.keys() - {"namespace", "optional"} == {"name", "key"}  # of a key in a Secret
    return Reference(path, ("Secret",), section.value[key], guessed=True) if is_selector else None


def _check(inventory: Inventory, section: Section, key: str, reference: Reference) -> Iterator[Finding]:
    context, name, where = inventory.context, reference.name, section.locate(key)
    kind = next((each for each in inventory.kinds if each.lower() == reference.kinds[0].lower()), reference.kinds[0])
    use = NameUse(kind, name, where, namespace_of(section.document), section)
    if versions := inventory.versions_of(kind, name):
        yield from map(as_warning, check_parts(use, versions)) if kind in _HOLDS_KEYS and key == "name" else ()
        return
    names = [each for each in inventory.of_kind(kind) if not each.endswith("*")]
    if context.is_manifest_file and context.checkout:
        names += context.checkout.index(ObjectsByFolder).names_in(
            Path(context.page.path).absolute().parent, kind.lower()
        )
    if name in names or len(names) > MAX_COMPARED or inventory.may_be_made(use):
        return
    others = [each for each in names if (each, kind) != (section.document.name, section.document.kind)]
    if kind in KINDS:  # a page has several of these, so the one that is meant must be otherwise unused
        unused = [each for each in others if inventory.times_named(each) == 1 and kind in _HOLDS_KEYS]
        meant = slip_of(name, unused) or _made_for(inventory, use, unused)
    else:
        meant = similar_name(name, others)
    if meant:
        message = f"nothing here defines a {kind} `{name}`; did you mean `{meant}`?"
        yield finding("undefined-name", where, message, certain=False)


def _made_for(inventory: Inventory, use: NameUse, unused: list[str]) -> str | None:
    """The only Secret or ConfigMap that nothing uses, if it has the key that is asked for."""
    key = use.section.value.get("key") if use.section else None
    if len(unused) != 1 or use.kind not in _HOLDS_KEYS or inventory.context.mentions(use.name):
        return None
    return unused[0] if key in keys_of(inventory.versions_of(use.kind, unused[0])) else None
