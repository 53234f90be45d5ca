"""Finds keys, containers and ports that are asked of an object which the page creates without them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from guidecheck.guides import Document
from guidecheck.lint.checks.names.inventory import cause_if_missing
from guidecheck.lint.checks.names.uses import NameUse
from guidecheck.lint.context import Section, namespace_of, sections_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.schemas.validate import is_placeholder
from guidecheck.lint.spelling import listed, similar_name
from guidecheck.objects import FieldPath, dig, dig_dicts

_INJECTED_CONTAINER = re.compile(r"proxy|sidecar|istio|init|agent|envoy|debug|exporter|fuse|dapr")


def check_parts(use: NameUse, versions: list[Document]) -> Iterator[Finding]:
    if use.section and any(_may_be_meant(each, use) for each in versions):
        yield from _missing_keys(use.section, versions)
    if use.command:
        yield from _missing_container(use, use.command.flag("container"), versions)
    if use.kind == "Service" and all(each.shape == "complete" for each in versions):
        yield from _missing_ports(use, versions)


def _may_be_meant(document: Document, use: NameUse) -> bool:
    """Whether the manifest may be of the named object, and not of a namesake in another example's namespace."""
    return bool(document.verb) or namespace_of(document) == use.namespace or not use.namespace


def keys_of(versions: list[Document]) -> list[str]:
    """The keys that a Secret or a ConfigMap has in any of its manifests."""
    tables = [document.body.get(name) for document in versions for name in ("data", "stringData", "binaryData")]
    return [key for table in tables if isinstance(table, dict) for key in table]


def _missing_keys(section: Section, versions: list[Document]) -> Iterator[Finding]:
    target, keys = versions[0], keys_of(versions)
    if target.shape != "complete" or not keys or any(map(_is_stand_in, keys)):
        return
    # One that is made from a folder or a file that only the reader has may have any keys.
    has_unknown_keys = any(each.field[-1:] == (each.name,) for each in target.unfilled)
    paths: list[FieldPath] = [("items", index, "key") for index in range(len(dig_dicts(section.value, "items")))]
    for path in (("key",), *paths):
        key = dig(section.value, *path)
        if isinstance(key, str) and key not in keys and not _is_stand_in(key):
            message = f"{target.kind} `{target.name}` has no key `{key}`; it has {listed(keys)}"
            certain = not has_unknown_keys or bool(similar_name(key, keys))
            cause = cause_if_missing(target.kind)
            yield finding("undefined-name", section.locate(*path), message, certain=certain, cause=cause)


def _is_stand_in(key: str) -> bool:
    return is_placeholder(key) and not key.isupper()  # a real key is often in capitals


def _missing_container(use: NameUse, container: str, versions: list[Document]) -> Iterator[Finding]:
    target = versions[-1]
    if not container or is_placeholder(container) or target.shape != "complete":
        return
    pods = [section.value for each in versions for section in sections_of(each) if "containers" in section.value]
    containers = [each for pod in pods for key in ("containers", "initContainers") for each in dig_dicts(pod, key)]
    names = [str(each.get("name")) for each in containers]
    if names and container not in names and not any(map(is_placeholder, names)):
        message = f"{target.kind} `{target.name}` has no container `{container}`; it has {listed(names)}"
        yield finding("undefined-name", use.where, message, certain=not _INJECTED_CONTAINER.search(container))


def _missing_ports(use: NameUse, versions: list[Document]) -> Iterator[Finding]:
    ports = [port for service in versions for port in dig_dicts(service.body, "spec", "ports")]
    numbers = [str(port.get("port")) for port in ports]
    if not numbers or not all(map(str.isdecimal, numbers)):
        return
    for wanted in _ports_asked_for(use):
        if wanted.isdecimal() and wanted not in numbers:
            message = f"Service `{use.name}` has no port {wanted}; it has {listed(numbers)}"
            yield finding("undefined-name", use.where, message, certain=bool(use.command))


def _ports_asked_for(use: NameUse) -> list[str]:
    if use.command and use.command.verb == "port-forward":
        return [pair.rpartition(":")[2] for pair in use.command.operands[2:]]
    if use.section:
        port = use.section.value.get("port")  # a route gives the number itself, and an Ingress a mapping
        return [str(port.get("number") if isinstance(port, dict) else port)]
    return []
