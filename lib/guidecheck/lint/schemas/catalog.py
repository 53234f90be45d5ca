"""The bundled schemas, by project and release, and the choice of one for a manifest."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import resources
from pathlib import Path

from guidecheck.errors import UsageError
from guidecheck.lint.schemas.definitions import Release, Schema, given_definitions
from guidecheck.lint.schemas.openapi import kind_key


@dataclass(frozen=True)
class BundledProject:
    title: str
    api_versions: str  # a regular expression
    default: str  # the release that the embedded cluster runs, or else the newest
    has_defaulter: bool = False  # whether its webhook fills in fields that a manifest leaves out


# The first project that matches an API version is taken.
PROJECTS = {
    "trainer": BundledProject("Trainer", r"trainer\.kubeflow\.org/.*", "2.2", has_defaulter=True),
    "mpi-operator": BundledProject("MPI Operator", r"kubeflow\.org/v2beta1", "0.8"),
    "training-operator": BundledProject("Training Operator", r"kubeflow\.org/.*", "1.9"),
    "jobset": BundledProject("JobSet", r"jobset\.x-k8s\.io/.*", "0.11", has_defaulter=True),
    "kueue": BundledProject("Kueue", r"kueue\.x-k8s\.io/.*", "0.17", has_defaulter=True),
    "volcano": BundledProject("Volcano", r"(?:batch|scheduling|flow|topology)\.volcano\.sh/.*", "1.14"),
    "kserve": BundledProject("KServe", r"serving\.kserve\.io/.*", "0.20", has_defaulter=True),
    "kuberay": BundledProject("KubeRay", r"ray\.io/.*", "1.6"),
    "lws": BundledProject(
        "LeaderWorkerSet", r"(?:leaderworkerset|disaggregatedset)\.x-k8s\.io/.*", "0.8", has_defaulter=True
    ),
    "gateway-api": BundledProject("Gateway API", r"gateway\.networking\.k8s\.io/.*", "1.7"),
    "kubernetes": BundledProject("Kubernetes", r"(?:[^.]*/|.+\.k8s\.io/)?[^/]*", "1.34"),
}


@dataclass(frozen=True)
class Choice:
    """The release to judge by, and the others that may explain a difference."""

    release: Release
    others: tuple[Release, ...] = ()
    pinned: bool = True
    project: str = ""  # empty for definitions that are not bundled


@cache
def releases_of(project: str) -> dict[str, Release]:
    data = json.loads((resources.files(__package__) / f"{project}.json").read_bytes())
    about = PROJECTS[project]
    return {
        name: Release(f"{about.title} {name}", kinds, data["types"], about.has_defaulter)
        for name, kinds in data["releases"].items()
    }


def release_named(project: str, written: str) -> Release:
    """The release that a user names as `2.1`, `v2.1` or `2.1.0`. Raises UsageError if it is not bundled."""
    if project not in PROJECTS:
        raise UsageError(f"there are no schemas for `{project}`", fix=f"use one of {', '.join(PROJECTS)}, or --crds")
    releases = releases_of(project)
    name = ".".join(written.removeprefix("v").split(".")[:2])
    if name not in releases:
        fix = f"use one of {', '.join(releases)}, or give its definitions with --crds"
        raise UsageError(f"there is no schema for {PROJECTS[project].title} {written}", fix=fix)
    return releases[name]


@lru_cache(maxsize=256)
def _project_of(api_version: str) -> str | None:
    return next((name for name, project in PROJECTS.items() if re.fullmatch(project.api_versions, api_version)), None)


@lru_cache(maxsize=1024)
def known_kind(api_version: str, kind: str) -> bool:
    """Whether any bundled release has the kind."""
    project = _project_of(api_version)
    return project is not None and any(kind_key(api_version, kind) in r.kinds for r in releases_of(project).values())


@cache
def served_kinds() -> list[tuple[str, str]]:
    """Every API version and kind that a bundled release has."""
    keys = {key for project in PROJECTS for release in releases_of(project).values() for key in release.kinds}
    return [(api_version, kind) for api_version, _, kind in (key.partition(" ") for key in sorted(keys, reverse=True))]


@cache
def schemas_of(kind: str) -> list[Schema]:
    """The kind's schema in each bundled release and API version that has it, the newest first."""
    projects = sorted({project for version in versions_serving(kind) if (project := _project_of(version))})
    releases = (release for project in projects for release in reversed(releases_of(project).values()))
    return [schema for release in releases for schema in release.schemas(kind)]


def is_built_in(api_version: str) -> bool:
    """Whether the API version is one of Kubernetes' own, and not that of a custom resource."""
    return _project_of(api_version) == "kubernetes"


def resource_names(kind: str) -> tuple[str, str]:
    """The singular, and the usual plural."""
    word = kind.lower()
    if re.search(r"[^aeiou]y$", word):
        return word, f"{word[:-1]}ies"
    if word == "endpoints":
        return word, word
    return (word, f"{word}es") if word.endswith(("s", "x", "z", "ch", "sh", "o")) else (word, f"{word}s")


def versions_serving(kind: object) -> list[str]:
    return [api_version for api_version, name in served_kinds() if name == kind]


def choose(api_version: str, kind: str, pins: Mapping[str, str], crds: tuple[Path, ...]) -> Choice | None:
    """The user's definitions if they have the kind, else the pinned or default release of its project."""
    if crds and kind_key(api_version, kind) in (given := given_definitions(crds)).kinds:
        return Choice(given)
    project = _project_of(api_version)
    if project is None:
        return None
    release = release_named(project, pins.get(project, PROJECTS[project].default))
    others = tuple(other for other in releases_of(project).values() if other is not release)
    return Choice(release, others, project in pins, project)


@cache
def fields_of_kubernetes() -> frozenset[str]:
    """The name of every field of Kubernetes' own kinds, at any depth."""
    types = next(iter(releases_of("kubernetes").values())).types
    return frozenset(name for each in types for name in each.get("fields", ()))
