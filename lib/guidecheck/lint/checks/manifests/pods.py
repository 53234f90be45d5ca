"""Finds what the API server refuses in a pod, though its schema allows it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from guidecheck.errors import Location
from guidecheck.kinds import record_of
from guidecheck.lint.context import Context, Section, sections_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.schemas.validate import is_placeholder
from guidecheck.lint.spelling import listed, nearest, similar_name
from guidecheck.objects import dig, dig_dicts

_LABEL_NAME = re.compile(r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?")
_LONGEST_PORT_NAME = 15


def check_pod(context: Context, pod: Section) -> Iterator[Finding]:
    document = pod.document
    if document.shape == "fragment" or (document.shape != "complete" and not document.verb):
        return
    is_whole = record_of(document.body).whole_pods
    yield from check_mounts(context, pod, is_whole=is_whole)
    for key in ("initContainers", "containers", "volumes"):
        for index, value in enumerate(dig_dicts(pod.value, key)):
            part = Section(document, (*pod.path, key, index), value)
            yield from _name(context, part)
            if key != "volumes" and is_whole:
                yield from _image(part)
                yield from map(context.softened, _ports(part))


def _name(context: Context, part: Section) -> Iterator[Finding]:
    name = part.value.get("name")
    if isinstance(name, str) and not _LABEL_NAME.fullmatch(name) and not is_placeholder(name):
        message = f"`{name[:80]}` is not a valid name here: use lower-case letters, digits and `-`"
        certain = not context.is_dated and not re.search(r"[A-Z]{2}|\s", name)
        yield finding("invalid-value", part.locate("name"), message, certain=certain)


def _image(container: Section) -> Iterator[Finding]:
    """Only what a command sends needs one, since an excerpt or a patch leaves fields out."""
    has_image = "image" in container.value or nearest("image", container.value, 0.7)  # a slip is reported as that
    if container.document.verb and not has_image:
        yield finding("missing-field", container.locate(), "this has no `image`, which the server requires")


def _ports(container: Section) -> Iterator[Finding]:
    names = [port.get("name") for port in dig_dicts(container.value, "ports")]
    for index, name in enumerate(names):
        if isinstance(name, str) and len(name) > _LONGEST_PORT_NAME and _LABEL_NAME.fullmatch(name):
            message = f"the port's name `{name[:80]}` is longer than {_LONGEST_PORT_NAME} characters"
            yield finding("invalid-value", container.locate("ports", index, "name"), message)
    for probe in ("livenessProbe", "readinessProbe", "startupProbe"):
        port = dig(container.value, probe, "httpGet", "port")
        if isinstance(port, str) and re.fullmatch(r"[a-z][a-z0-9-]*", port) and port not in names:
            where = container.locate(probe, "httpGet", "port")
            yield finding("undefined-name", where, f"the container has no port named `{port}`", certain=False)


def check_mounts(context: Context, pod: Section, *, is_whole: bool) -> Iterator[Finding]:
    """Reports mounts of no volume. A controller may add volumes, so its pod must also have a likely one to spare."""
    volumes, mounts = _volume_names(pod), list(_mounted_names(pod))
    unused = set(volumes) - {name for name, _ in mounts}
    if unused and "template" not in pod.path:  # a custom kind may mount them in containers under other keys
        anywhere = (mount for each in sections_of(pod.document) for mount in dig_dicts(each.value, "volumeMounts"))
        unused -= {str(mount.get("name")) for mount in anywhere}
    for name, where in mounts:
        is_missing = name not in volumes and not any(map(is_placeholder, (name, *volumes)))
        if is_missing and (is_whole or unused or similar_name(name, volumes)):
            message = f"the pod has no volume `{name}`" + (f"; it has {listed(volumes)}" if volumes else "")
            yield finding("undefined-name", where, message, certain=bool(volumes) and not context.is_dated)


def _volume_names(pod: Section) -> list[str]:
    spec = pod.document.body.get("spec")
    claims = [*dig_dicts(spec, "volumeClaimTemplates")]
    claims += [claim for policy in dig_dicts(spec, "volumeClaimPolicies") for claim in dig_dicts(policy, "templates")]
    volumes = [str(volume.get("name")) for volume in dig_dicts(pod.value, "volumes")]
    return volumes + [str(dig(claim, "metadata", "name")) for claim in claims]


def _mounted_names(pod: Section) -> Iterator[tuple[str, Location]]:
    for key in ("initContainers", "containers"):
        for index, container in enumerate(dig_dicts(pod.value, key)):
            for position, mount in enumerate(dig_dicts(container, "volumeMounts")):
                if isinstance(mount.get("name"), str):
                    yield mount["name"], pod.locate(key, index, "volumeMounts", position, "name")
