"""Finds Gateway API objects that break the API's own rules, or that disagree with each other or with a request."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from guidecheck.guides import Document
from guidecheck.lint.context import Context, Section, line_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.schemas.validate import is_placeholder
from guidecheck.lint.spelling import listed
from guidecheck.objects import dig, dig_dicts, group_of

_GROUP = "gateway.networking.k8s.io"
_HOST_HEADER = re.compile(r"(?i)host: ?([a-z][\w.-]+)(?::\d+)?")


def check_routes(context: Context) -> Iterator[Finding]:
    objects = [each for each in context.objects if group_of(each.body) == _GROUP]
    if not objects or context.is_dated:
        return
    for section in context.sections:
        if group_of(section.document.body) == _GROUP and section.document.shape == "complete":
            yield from _check_rules(section)
        if "sectionName" in section.value:
            yield from _check_section_name(section, objects)
    yield from _check_requests(context, objects)


def _check_rules(section: Section) -> Iterator[Finding]:
    """The definitions state these rules in CEL, which the bundled schemas leave out."""
    value, field = section.value, section.path[-2:-1]
    redirects = any(each.get("type") == "RequestRedirect" for each in dig_dicts(value, "filters"))
    if field == ("rules",) and redirects and value.get("backendRefs"):
        message = "the server refuses a rule that has both a `RequestRedirect` filter and `backendRefs`"
        yield finding("invalid-value", section.locate("backendRefs"), message)
    elif field == ("backendRefs",) and value.keys() <= {"name", "namespace", "weight"}:
        message = "this backend is a Service, so the server requires its `port`"
        yield finding("missing-field", section.locate(), message, certain=bool(section.document.verb))
    elif field == ("listeners",) and value.get("protocol") in ("HTTP", "TCP", "UDP") and value.get("tls"):
        message = f"the server refuses `tls` on a listener whose protocol is `{value['protocol']}`"
        yield finding("invalid-value", section.locate("tls"), message)
    elif field == ("listeners",) and value.get("protocol") == "HTTPS" and "tls" not in value:
        message = "this HTTPS listener has no `tls`, and so no certificate"
        yield finding("missing-field", section.locate("protocol"), message, certain=False)


def _check_section_name(reference: Section, objects: list[Document]) -> Iterator[Finding]:
    wanted, kind = reference.value["sectionName"], reference.value.get("kind", "Gateway")
    targets = [each for each in objects if (each.kind, each.name) == (kind, reference.value.get("name"))]
    key, part = ("listeners", "listener") if kind == "Gateway" else ("rules", "rule")
    names = [str(each["name"]) for target in targets for each in dig_dicts(target.body, "spec", key) if "name" in each]
    is_judged = targets and all(each.shape == "complete" for each in targets) and isinstance(wanted, str)
    if is_judged and wanted not in names and not any(map(is_placeholder, (wanted, *names))):
        message = f"{kind} `{targets[0].name}` has no {part} named `{wanted}`"
        message += f"; it has {listed(names)}" if names else ""
        yield finding("undefined-name", reference.locate("sectionName"), message, certain=False)


def _check_requests(context: Context, objects: list[Document]) -> Iterator[Finding]:
    """Warns of a `Host` header that no route of the page takes, where a route's host is never asked for."""
    routes = [dig(each.body, "spec", "hostnames") for each in objects if each.kind == "HTTPRoute"]
    if not routes or not all(isinstance(hosts, list) for hosts in routes):
        return
    served = [str(host) for hosts in routes for host in hosts]
    curls = (command for command in context.page.commands if command.words[0] == "curl")
    asked = [(each, header[1]) for each in curls for word in each.words if (header := _HOST_HEADER.fullmatch(word))]
    idle = [each for each in served if not any(fnmatchcase(host, each) for _, host in asked)]
    for command, host in asked if idle and not any(map(is_placeholder, served)) else ():
        if not any(fnmatchcase(host, each) for each in served) and not context.mentions(host):
            message = f"no route on this page takes the host `{host}`; nothing asks for {listed(idle)}"
            yield finding("undefined-name", line_of(command, host), message, certain=False)
            return
