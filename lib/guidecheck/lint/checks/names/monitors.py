"""Finds a Prometheus ServiceMonitor that misses the Service beside it. The server takes it, and nothing is scraped."""

from __future__ import annotations

from collections.abc import Iterator

from guidecheck.guides import Document
from guidecheck.lint.checks.names.inventory import Inventory
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.schemas.validate import is_placeholder
from guidecheck.lint.spelling import listed
from guidecheck.objects import dig, dig_dicts


def check_monitors(inventory: Inventory) -> Iterator[Finding]:
    """These are warnings, since the reader's cluster may have other Services."""
    context, services = inventory.context, list(inventory.of_kind("Service").values())
    for monitor in inventory.of_kind("ServiceMonitor").values() if not context.is_dated else ():
        wanted = dig(monitor.body, "spec", "selector", "matchLabels")
        if not isinstance(wanted, dict) or any(map(is_placeholder, wanted.values())):
            continue
        selected = [each for each in services if _has_labels(each, wanted)]
        beside = [each for each in services if each.block == monitor.block and each.shape == "complete"]
        if selected:
            yield from _check_ports(monitor, selected)
        elif len(beside) == 1 and not context.is_part_of_bundle:
            message = f"this selects Services by their own labels, and `{beside[0].name}` lacks these"
            yield finding("selector", monitor.locate(("spec", "selector")), message, certain=False)


def _has_labels(service: Document, wanted: dict[str, object]) -> bool:
    labels = ((dig(service.body, "metadata", "labels", key), value) for key, value in wanted.items())
    return all(own == value or is_placeholder(own) for own, value in labels)


def _check_ports(monitor: Document, services: list[Document]) -> Iterator[Finding]:
    ports = [port for service in services for port in dig_dicts(service.body, "spec", "ports")]
    names = [str(port["name"]) for port in ports if "name" in port]
    for index, endpoint in enumerate(dig_dicts(monitor.body, "spec", "endpoints") if ports else ()):
        name = endpoint.get("port")
        if isinstance(name, str) and name not in names and not any(map(is_placeholder, (name, *names))):
            message = f"Service `{services[0].name}` has no port named `{name}`"
            message += f"; it has {listed(names)}" if names else ""
            yield finding(
                "undefined-name", monitor.locate(("spec", "endpoints", index, "port")), message, certain=False
            )
