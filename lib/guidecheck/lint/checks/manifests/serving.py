"""Finds where a model's server or trainer disagrees with its own pod, or with the requests that the page sends it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from guidecheck.errors import Location
from guidecheck.kinds import record_of
from guidecheck.lint.context import Context, Section
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.schemas.validate import is_placeholder
from guidecheck.lint.spelling import listed, nearest
from guidecheck.objects import dig, dig_dicts

_PROCESSES = re.compile(r"--(tensor[-_]parallel[-_]size|tp(?:-size)?|num-shard|nproc[-_]per[-_]node)[= ]+(\d+)\b")
_SPANS_NODES = re.compile(r"\bray\b|nnodes|dist-init|multi.?node|headless")
_PORT_FLAG = re.compile(r"--(?:http[-_])?port[= ]+(\d+)\b")
_ASKED_MODEL = re.compile(r"""\\?"model\\?" ?: ?\\?"([\w./:-]{4,})\\?"|\bmodel=["']([\w./:-]{4,})["']""")
_SERVED_MODEL = re.compile(
    r"""(?:--(?:served[-_]model[-_]name|model(?:[-_](?:id|name|path))?)["']?(?:=|,? +|\s+- )|vllm serve )"""
    r"""["']?([\w./:-]{4,})"""
)
_PROBES = ("startupProbe", "readinessProbe", "livenessProbe")


def check_serving(context: Context) -> Iterator[Finding]:
    """These are warnings, since a program may read its settings from elsewhere too."""
    if context.is_dated:
        return
    for section in context.sections:
        if "image" in section.value and section.document.shape == "complete":
            yield from _check_devices(section)
            yield from _check_probes(section)
    if "/v1/" in context.source or "completions" in context.source:
        yield from _check_requests(context)


def _command_line(container: Section) -> str:
    lists = (container.value.get(key) for key in ("command", "args"))
    return " ".join(str(word) for words in lists if isinstance(words, list) for word in words)


def _check_devices(container: Section) -> Iterator[Finding]:
    devices = str(dig(container.value, "resources", "limits", "nvidia.com/gpu"))
    line = _command_line(container) if devices.isdecimal() else ""
    is_one_pod = record_of(container.document.body).whole_pods and not _SPANS_NODES.search(line)
    if is_one_pod and (flag := _PROCESSES.search(line)) and int(flag[2]) > int(devices) > 0:
        message = f"`--{flag[1]}` asks for {flag[2]} GPUs, but the container's limit is {devices}"
        yield finding(
            "invalid-value", container.locate("resources", "limits", "nvidia.com/gpu"), message, certain=False
        )


def _check_probes(container: Section) -> Iterator[Finding]:
    """Reports a probe of a port that stands nowhere else in the pod, where the container serves another."""
    declared = [str(port.get("containerPort")) for port in dig_dicts(container.value, "ports")]
    served = _PORT_FLAG.findall(_command_line(container))
    if not (served and all(map(str.isdecimal, declared))):
        return
    for probe, action in ((probe, action) for probe in _PROBES for action in ("httpGet", "tcpSocket")):
        port = dig(container.value, probe, action, "port")
        others = {key: value for key, value in container.value.items() if key not in (*_PROBES, "ports")}
        has_sidecar = len(dig(container.document.body, *container.path[:-1])) > 1
        is_second_port = str(port) in declared and any(each in declared for each in served)
        if isinstance(port, int) and str(port) not in str(others) and not has_sidecar and not is_second_port:
            message = f"this probe asks the port {port}, but the container is told to serve {listed(served)}"
            yield finding("undefined-name", container.locate(probe, action, "port"), message, certain=False)
            return


def _check_requests(context: Context) -> Iterator[Finding]:
    """Reports a request for a model that stands only in requests, where the page serves one of a like name."""
    asked = [
        (line, each) for line, row in enumerate(context.editor.rows(context.page.path)) for each in _models_in(row)
    ]
    if not asked:
        return
    rest = _ASKED_MODEL.sub("", context.source_with_assets)
    served = [name for name in _SERVED_MODEL.findall(rest) if not is_placeholder(name) and not name.startswith("-")]
    sent = {line for command in context.page.commands for line in range(command.lines[0], command.lines[-1] + 12)}
    likeness = 0.5 if len(set(served)) > 1 else 0
    for line, name in dict.fromkeys(asked) if served else ():
        is_known = re.search(rf"(?<![\w./-]){re.escape(name)}(?![\w/-]|\.\w)|(?:hf://|/){re.escape(name)}$", rest, re.M)
        if line in sent and not is_known and not is_placeholder(name) and (meant := nearest(name, served, likeness)):
            message = f"this request asks for the model `{name}`, but the page serves `{meant}`"
            yield finding("undefined-name", Location(context.page.path, line), message, certain=False)
            return


def _models_in(row: str) -> list[str]:
    return (
        [in_json or in_python for in_json, in_python in _ASKED_MODEL.findall(row[:1000])]
        if "model" in row and "--" not in row
        else []
    )
