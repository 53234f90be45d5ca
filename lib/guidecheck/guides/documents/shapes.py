"""Tells a complete manifest from a fragment, a patch, a schema sketch, sample output or a tool's configuration."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from guidecheck.guides.model import Shape
from guidecheck.guides.text import Text
from guidecheck.objects import Obj, dig, dig_dicts, group_of, kind_of

# The first letter of a block is easily lost in copying.
_HEADER_KEYS = [
    re.compile(rf"""^[ \t{{-]*["']?{key}["']?[ \t]*:|, ?"?{key}"? ?:""", re.M | re.I) for key in ("a?piVersion", "kind")
]
_STARTS_AS_YAML = re.compile(
    r"""(?:[ \t]*+(?:#.*)?\n)*+[ \t]*+(?:---|\.\.\.|\{\s*(?:$|"|\w+: )|(?:- +)?["']?[\w./-]+["']?:(?:\s|$))""", re.M
)
_CALLOUT = re.compile(r"(?<=[^\s:-])[ \t]++(?:<\d{1,2}>|// \[!code [^\]]*\]|(?:<-{1,20}|<={1,20}|\u2190) .*)$")
_DOTS = r"(?:\.{2,20}|\. \. \.|\u2026{1,4})"
_ELLIPSIS = rf"(?:{_DOTS}|[<\[({{] ?(?:{_DOTS}|(?i:snip\w*|omitted|truncated)) ?[>\])}}])"
_ELLIPSIS_VALUE = re.compile(_ELLIPSIS)
_ELLIPSIS_ROW = re.compile(rf"[ \t]*(?:{_ELLIPSIS}(?:[ \t,][^:]*)?|{_DOTS}[\w ]+{_DOTS}|\.[ \t]*)")
_ELLIPSIS_COMMENT = re.compile(
    rf"[ \t]*#[ \t]*(?:{_DOTS}|.{{0,60}}\bfor brevity|(?!.*\b(?i:if|when|unless|be)\b)"
    r".{0,60}\b(?i:omitted|truncated)(?:\W*$| (?:here|for|from|below|above|\w+\W*$)))"
)
_INLINE_ELLIPSIS = re.compile(rf"[{{,] ?{_DOTS} ?[}}\]]|[\"'\]}}] +{_DOTS}[ \t]*$")
_BLOCK_SCALAR = re.compile(r"(?:^|[:-][ \t]+)(?:[&!]\S+ +)?[|>][-+0-9]{0,2}[ \t]*(?:#.*)?$")
_TEMPLATE_ROW = re.compile(r"[ \t]*(?:\{\{|\{%|<%|%\{|#@|\$\{?\w+\}?[ \t]*$|<[^<>:]+>[ \t]*$|\ue000)")
_TYPE_NAME = re.compile(r"<?(?:\[\])?(?:string|integer|int(?:32|64)?|bool(?:ean)?|[oO]bject|array|quantity)>?")
_CONFIGURATION_GROUP = re.compile(
    r"(?:.+\.)?config\.k8s\.io|config\..+\.x-k8s\.io|kind\.x-k8s\.io|kubeadm\.k8s\.io|skaffold|eksctl\.io|k3d\.io"
    r"|(?:.+\.)?backstage\.io"
)
_SERVER_FIELDS = ("uid", "resourceVersion", "creationTimestamp", "managedFields", "selfLink")
_SERVER_FIELD_ROW = re.compile(rf"^[ \t]*({'|'.join(_SERVER_FIELDS)}):(?! null)", re.M)

# What a kind cannot be created without. An excerpt leaves these out.
SKELETONS: dict[str, tuple[str, ...]] = {
    "Pod": ("containers",),
    "Job": ("template",),
    "CronJob": ("jobTemplate", "schedule"),
    "JobSet": ("replicatedJobs",),
    "TrainJob": ("runtimeRef",),
    "TrainingRuntime": ("template",),
    "ClusterTrainingRuntime": ("template",),
    "VolcanoJob": ("tasks",),
    "PersistentVolumeClaim": ("resources",),
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"), ("selector", "template")),
}
_WHOLE_WITHOUT_BODY = frozenset(
    ("Namespace", "ServiceAccount", "ConfigMap", "Secret", "ResourceFlavor", "Cohort", "Queue", "Role", "ClusterRole")
)


def looks_like_manifest(content: str) -> bool:
    return all(key.search(content) for key in _HEADER_KEYS)


def looks_like_output(content: str) -> bool:
    """Whether YAML, which need not parse, has two of the fields that only the server writes."""
    return len(set(_SERVER_FIELD_ROW.findall(content))) > 1


def starts_as_yaml(content: str) -> bool:
    return bool(_STARTS_AS_YAML.match(content)) and not content.startswith("MIME-Version:")


def is_ellipsis(value: Any) -> bool:
    return isinstance(value, str) and bool(_ELLIPSIS_VALUE.fullmatch(value))


def is_type_name(value: Any) -> bool:
    return isinstance(value, str) and bool(_TYPE_NAME.fullmatch(value))


def structure_rows(rows: list[str]) -> Iterator[int]:
    """Yield the indexes of the lines that are not inside a block scalar."""
    scalar_indent: int | None = None
    for index, row in enumerate(rows):
        indent = len(row) - len(row.lstrip())
        if not row.strip() or (scalar_indent is not None and indent > scalar_indent):
            continue
        scalar_indent = None
        if _BLOCK_SCALAR.search(row):
            scalar_indent = len(row) - len(row.lstrip(" -")) if ":" in row else indent
        yield index


def without_elisions(text: Text) -> tuple[Text, bool]:
    """Blanks the lines that stand for something left out, and says whether anything is."""
    if not re.search(r"\.\.|\u2026|[oO]mitted|[tT]runcated|snip|SNIP|brevity|[ \n]\.\n", text.content):
        return text, False
    rows = text.content.split("\n")
    elided = False
    for index in list(structure_rows(rows)):
        if _ELLIPSIS_ROW.fullmatch(rows[index]):
            rows[index], elided = "", True
        elif _ELLIPSIS_COMMENT.match(rows[index]) or _INLINE_ELLIPSIS.search(rows[index]):
            elided = True
    return text.with_content("\n".join(rows)), elided


def first_elision(text: Text) -> int:
    """Return the first line of the file at which a manifest leaves something out."""
    rows = text.content.split("\n")
    marks = (_ELLIPSIS_ROW.fullmatch, _ELLIPSIS_COMMENT.match, _INLINE_ELLIPSIS.search)
    return text.line(next((index for index in structure_rows(rows) if any(mark(rows[index]) for mark in marks)), 0))


def without_callouts(text: Text) -> Text:
    """Drops the `<1>`, `<-- note` or `// [!code focus]` with which a page points at a line."""
    if not re.search(r"<[\d=-]|\u2190|\[!code ", text.content):
        return text
    rows = text.content.split("\n")
    for index in list(structure_rows(rows)):
        if (callout := _CALLOUT.search(rows[index])) and not any(
            rows[index].count(q, 0, callout.start()) % 2 for q in "\"'"
        ):
            rows[index] = rows[index][: callout.start()]
    return text.with_content("\n".join(rows))


def is_template(content: str) -> bool:
    """Whether a whole line is for Helm, Jinja or the reader to replace."""
    rows = content.split("\n")
    return any(_TEMPLATE_ROW.match(rows[index]) for index in structure_rows(rows))


def _walk(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    pending = [(key, value)]
    while pending:
        key, value = pending.pop()
        yield key, value
        if isinstance(value, dict):
            pending += value.items()
        elif isinstance(value, list):
            pending += ((key, item) for item in value)


def shape_of(body: Obj, elided: bool) -> Shape:
    if _CONFIGURATION_GROUP.fullmatch(group_of(body)):
        return "configuration"
    if any(dig(body, "metadata", key) for key in _SERVER_FIELDS) or _has_status(body):
        return "output"
    if body.get("kind") == "CustomResourceDefinition":  # is itself made of type names and odd keys
        return "fragment" if elided else "complete" if is_addressable(body) else "partial"
    entries = list(_walk(body))
    if any(key.startswith("$patch") for key, _ in entries):
        return "patch"
    type_names = sum(is_type_name(value) for key, value in entries if not key.lower().endswith("type"))
    if type_names > 1 or is_type_name(dig(body, "metadata", "name")):
        return "sketch"
    if elided or any(is_ellipsis(value) or is_ellipsis(key) for key, value in entries):
        return "fragment"
    return "complete" if is_addressable(body) and _has_skeleton(body, entries) else "partial"


def _has_status(body: Obj) -> bool:
    status = body.get("status")
    return isinstance(status, dict) and any(status.values()) and body.get("kind") != "CustomResourceDefinition"


def is_addressable(body: Obj) -> bool:
    """Whether the object has an API version, a kind and a name."""
    name = dig(body, "metadata", "name") or dig(body, "metadata", "generateName")
    return bool(name) and all(isinstance(body.get(key), str) for key in ("apiVersion", "kind"))


def _has_skeleton(body: Obj, entries: list[tuple[str, Any]]) -> bool:
    kind = kind_of(body)
    if not any(value is not None for key, value in body.items() if key not in ("apiVersion", "kind", "metadata")):
        return kind in _WHOLE_WITHOUT_BODY
    if not all(dig(body, "spec", key) for key in SKELETONS.get(kind, ())):
        return False
    if kind not in SKELETONS or kind.startswith(("Train", "ClusterTrain", "Persistent")):  # a TrainJob sets the image
        return True
    containers = [container for _, value in entries for container in dig_dicts(value, "containers")]
    return bool(containers) and any("image" in container for container in containers)
