"""Finds registries, repositories, labels and commands that their owners have retired."""

from __future__ import annotations

import re
from collections.abc import Iterator

from guidecheck.errors import Location
from guidecheck.lint.context import Context
from guidecheck.lint.finding import Finding, finding

_RETIRED = {
    "k8s.gcr.io/": "this registry is frozen; use `registry.k8s.io`",
    "gcr.io/kubebuilder/": "this registry is shut down; take the image from its own project",
    "kubernetes-charts.storage.googleapis.com": "this Helm repository is gone; its archive is `charts.helm.sh/stable`",
    "apt.kubernetes.io": "this package repository is gone; use `pkgs.k8s.io`",
    "storage.googleapis.com/kubernetes-release/": "this bucket gets no new releases; use `dl.k8s.io`",
    "node-role.kubernetes.io/master": "kubeadm dropped this by 1.25; use `node-role.kubernetes.io/control-plane`",
    "apt-key add": "Debian 13 and Ubuntu 25.04 have no `apt-key`; put the key under `/etc/apt/keyrings`",
}
# A page that also has the successor serves both old and new clusters.
_SUCCESSORS = {"node-role.kubernetes.io/master": "node-role.kubernetes.io/control-plane"}
_ANY_RETIRED = re.compile("|".join(map(re.escape, _RETIRED)))


def check_retired(context: Context) -> Iterator[Finding]:
    """Warns once a page of each, in commands and in the images and selectors of manifests."""
    source = context.source
    present = {name for name in _RETIRED if name in source and _SUCCESSORS.get(name, "\0") not in source}
    for text, where in _uses(context) if present and not context.is_dated else ():
        for name in present.intersection(_ANY_RETIRED.findall(text)):
            present.remove(name)
            yield finding("retired", where, f"`{name.rstrip('/')}`: {_RETIRED[name]}", certain=False)


def _uses(context: Context) -> Iterator[tuple[str, Location]]:
    for command in context.page.commands:
        yield " ".join(command.words), command.where
    for section in (*context.sections, *context.snippet_sections):
        for key, value in section.value.items():
            if key in ("image", "repository", "key") or section.path[-1:] == ("nodeSelector",):
                yield f"{key} {value}", section.locate(key)
