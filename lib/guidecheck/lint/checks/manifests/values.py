"""Finds single values that have the right type, and that the server refuses or no author means."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from guidecheck.guides import Document
from guidecheck.lint.context import Context, Section, namespace_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.schemas.catalog import is_built_in, known_kind
from guidecheck.lint.schemas.validate import is_placeholder
from guidecheck.objects import FieldPath, dig, dig_dicts, group_of

_API_VERSION = re.compile(r"(?:[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?/)?v[\w-]+")
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_STANDS_FOR_SECRET = re.compile(r"(?i)base.?64|encoded|redacted|xxx|replace|your|\*|^[A-Z_=]+$")
_WRONG_IN_IMAGE = {
    re.compile(r"^https?://"): "it starts with a scheme",
    re.compile(r"::|(?<!:)//"): "a separator stands twice",
    re.compile(r":[^/@]*:[^/@]*$"): "it has two tags",
    re.compile(r"^([\w-]+\.[\w.-]+/)\1"): "its registry stands twice",
    re.compile(r":@"): "its tag is empty",
    re.compile(r"@(?!sha\d+:)"): "only a digest can follow `@`",
}
_IN_CURLY_QUOTES = re.compile(r"[\u201c\u201d\u2018\u2019][\w ./:-]{0,80}[\u201c\u201d\u2018\u2019\"']")
_POD_FIELDS = re.compile(
    r"metadata\.(?:name|namespace|uid|(?:labels|annotations)(?:\[.*\])?)|spec\.(?:nodeName|serviceAccountName)"
    r"|status\.(?:hostIP|podIP)s?"
)
_UNIQUE_IN_LIST = {
    "containers": "name",
    "volumes": "name",
    "volumeMounts": "mountPath",
    "ports": "name",
    "env": "name",
}
_Mistake = tuple[FieldPath, str, bool]  # a field of a section, what is wrong there, and whether that is certain


def check_values(context: Context) -> Iterator[Finding]:
    for document in context.objects:
        yield from map(context.softened, _check_api_version(document))
    yield from _same_object_twice(context)
    for section in (*context.sections, *context.snippet_sections):
        document = section.document
        for path, message, certain in _mistakes(section):
            is_whole = document.shape == "complete" and is_built_in(str(document.body.get("apiVersion")))
            yield context.softened(
                finding("invalid-value", section.locate(*path), message, certain=certain and is_whole)
            )


def _check_api_version(document: Document) -> Iterator[Finding]:
    written = document.body.get("apiVersion")
    is_judged = isinstance(written, str) and document.name and "spec" in document.body and not is_placeholder(written)
    if is_judged and not _API_VERSION.fullmatch(str(written)) and not known_kind(str(written), document.kind):
        message = f"`{str(written)[:80]}` is no API version; write a group, a `/` and a version, as in `apps/v1`"
        yield finding("unknown-kind", document.locate(("apiVersion",)), message, certain=bool(document.verb))


def _same_object_twice(context: Context) -> Iterator[Finding]:
    """Warns of two different objects of one name in a manifest that is applied at once."""
    firsts: dict[tuple[object, ...], Document] = {}
    for document in context.page.documents:
        if document.name and (document.sent_at or context.is_manifest_file) and not is_placeholder(document.name):
            identity = (document.block.where, document.sent_at, document.kind, document.name, namespace_of(document))
            first = firsts.setdefault(identity, document)
            if first.where != document.where and first.body != document.body and not context.is_dated:
                message = f"this {document.kind} has the name of the one at line {first.where.line}, and replaces it"
                yield finding("step-order", document.locate(("metadata", "name")), message, certain=False)


def _mistakes(section: Section) -> Iterator[_Mistake]:
    value, field = section.value, section.path[-1] if section.path else ""
    if field in ("requests", "limits"):
        yield from _amounts(section)
    elif field == "fieldRef" and isinstance(path := value.get("fieldPath"), str):
        if not _POD_FIELDS.fullmatch(path) and not is_placeholder(path):
            yield ("fieldPath",), f"a container cannot be given the field `{path[:80]}` of its pod", True
    elif section.path == ("data",) and section.document.kind == "Secret":
        yield from _encodings(section)
    elif section.path[-2:-1] == ("tolerations",) and value.get("operator") == "Exists" and value.get("value"):
        yield ("value",), "a toleration with `operator: Exists` takes no `value`", True
    elif section.path[-2:-1] == ("subjects",) and section.document.kind == "ClusterRoleBinding":
        if value.get("kind") == "ServiceAccount" and "namespace" not in value and section.document.verb:
            yield (), "in a ClusterRoleBinding, a ServiceAccount needs its `namespace`", True
    elif section.path == ("spec",):
        yield from _in_spec(section)
    if isinstance(image := value.get("image"), str) and "name" in value and not is_placeholder(image):
        reasons = (why for pattern, why in _WRONG_IN_IMAGE.items() if pattern.search(image[:300]))
        if section.path[-2:-1] in (("containers",), ("initContainers",), ("steps",)) and (why := next(reasons, None)):
            yield ("image",), f"`{image[:100]}` names no image: {why}", True
    for key, text in value.items():
        if isinstance(text, str) and not text.isascii() and _IN_CURLY_QUOTES.fullmatch(text):
            yield (key,), "YAML takes typographic quotes for part of the value; use plain ones", False
    if not _UNIQUE_IN_LIST.keys().isdisjoint(value) and section.document.shape == "complete":
        yield from _repeats(section)


def _amounts(section: Section) -> Iterator[_Mistake]:
    body = section.document.body
    is_custom = "." in group_of(body) and not known_kind(str(body.get("apiVersion")), str(body.get("kind")))
    for name, amount in section.value.items():
        is_size = name in ("memory", "storage", "ephemeral-storage")
        if is_size and re.fullmatch(r"\d{1,5}m", str(amount)):
            yield (name,), f"`{amount}` is thousandths of a byte; write `{amount[:-1]}Mi`", False
        elif name == "cpu" and re.fullmatch(r"\d+(?:[KMG]i?)", str(amount)):
            yield (name,), f"`{amount}` is far more CPUs than a node has; thousandths are written with `m`", False
        elif is_custom and isinstance(amount, float) and amount % 1 and "containers" in section.path:
            yield (name,), f"a custom resource takes `{amount}` only in quotes, unless its webhook converts it", False


def _encodings(data: Section) -> Iterator[_Mistake]:
    for key, value in data.value.items():
        if isinstance(value, str) and not (is_placeholder(value) or _STANDS_FOR_SECRET.search(value)):
            is_encoded = _BASE64.fullmatch(value.replace("\n", ""))
            if not is_encoded:
                yield (key,), f"the value of `{key}` is not base64; encode it, or put it under `stringData`", False
                return


def _in_spec(spec: Section) -> Iterator[_Mistake]:
    kind, value = spec.document.kind, spec.value
    ports = dig_dicts(value, "ports") if (kind, group_of(spec.document.body)) == ("Service", "") else []
    for index, port in enumerate(ports):
        if len(ports) > 1 and "name" not in port and spec.document.shape == "complete":
            yield ("ports", index), "a Service with several ports needs a `name` for each", True
        elif port.get("nodePort") and value.get("type", "ClusterIP") == "ClusterIP":
            yield ("ports", index, "nodePort"), "a Service takes a `nodePort` only with `type: NodePort`", True
    policy = dig(value, "template", "spec", "restartPolicy")
    if spec.document.body.get("apiVersion") == "apps/v1" and policy in ("Never", "OnFailure"):
        yield ("template", "spec", "restartPolicy"), f"the pods of a {kind} take only `restartPolicy: Always`", True
    schedule = value.get("schedule") if kind == "CronJob" else None
    if isinstance(schedule, str) and re.fullmatch(r"[\d*/, ?-]+", schedule) and len(schedule.split()) != 5:
        yield ("schedule",), f"a schedule has five fields, and this one has {len(schedule.split())}", True


def _repeats(section: Section) -> Iterator[_Mistake]:
    for field in _UNIQUE_IN_LIST.keys() & section.value.keys():
        key, items = _UNIQUE_IN_LIST[field], dig_dicts(section.value, field)
        seen: Counter[str] = Counter()
        for index, item in enumerate(items) if len(items) > 1 else ():
            name = item.get(key)
            if not isinstance(name, str) or (is_placeholder(name) and field != "env"):
                continue
            seen[name] += 1
            is_harmless = field == "env" and (item in items[:index] or f"$({name})" in str(item))
            if seen[name] == 2 and not is_harmless:
                outcome = "only the last counts" if field == "env" else "the server refuses that"
                yield (field, index, key), f"`{name[:80]}` stands twice in `{field}`, and {outcome}", field != "env"
