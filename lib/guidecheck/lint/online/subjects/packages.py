"""Pinned Python packages, on an index that speaks the simple repository API."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from guidecheck.errors import Location
from guidecheck.lint.context import line_of
from guidecheck.lint.online.access import Unanswered
from guidecheck.lint.online.client import MEGABYTE, WebClient
from guidecheck.lint.online.needs import FOUND, Need, NeedOnPage, Presence
from guidecheck.lint.online.stand_ins import is_made_up_name
from guidecheck.lint.online.survey import PageSurvey, option_values
from guidecheck.objects import dig_dicts

_ACCEPT = "application/vnd.pypi.simple.v1+json, text/html;q=0.1"
_PIP = re.compile(r"(?:.*/)?pip[\d.]*")
_LAUNCHER = re.compile(r"(?:.*/)?(?:python[\d.]*|uv)")
_ANCHOR = re.compile(r"<a\s([^<]{0,4000})", re.I)
_HREF = re.compile(r"""href=["']?([^"'\s>#?]+)""", re.I)
_VERSION_OF_FILE = re.compile(r"-(\d[^-]*?)(?:-.*\.(?:whl|egg)|\.(?:tar\.\w+|tgz|zip))")
_LIST_IN_PYTHON = re.compile(r"""packages_to_install\s*=\s*\[((?:\s*(?:"[^"\n]*"|'[^'\n]*')\s*,?)*)""")
_SETS_INDEX = re.compile(r"(?i)(?:PIP|UV)_\w*(?:INDEX|FIND_LINKS)|pip3? config set|pip\.conf")


@dataclass(frozen=True)
class PackageNeed(Need):
    name: str
    pin: str  # such as `==2.1.0`
    index: str = ""  # that the command names in place of the user's
    extra_indexes: tuple[str, ...] = ()
    rule = "missing-package"

    @property
    def title(self) -> str:
        return f"the package `{self.name}{self.pin}`"

    def ask(self, client: WebClient) -> Presence:
        own = client.access.indexes[1:] if self.index else client.access.indexes
        named = filter(None, (self.index, *self.extra_indexes))
        files: list[tuple[Version, bool]] = []
        failures = []
        for index, is_users in [*((url, True) for url in own), *((url, False) for url in named)]:
            try:
                files += client.once(_read_files, index, self.name, is_users)
            except Unanswered as failure:
                failures.append(failure)
        wanted = SpecifierSet(self.pin)
        yanked = [is_yanked for version, is_yanked in files if wanted.contains(version, prereleases=True)]
        if not all(yanked):
            return FOUND
        if failures:
            raise failures[0]
        if yanked:  # pip still installs it for an exact pin
            return Presence("doubtful", "has been yanked by its authors")
        newest = f", where the newest release is {max(files)[0]}" if files else ""
        return Presence("gone", f"is not on the index{newest}")


def _read_files(client: WebClient, index: str, name: str, is_users: bool) -> list[tuple[Version, bool]]:
    """The version of each of the project's files, and whether the file is yanked."""
    if not index:
        raise Unanswered("no index is known; set PIP_INDEX_URL")
    reply = client.request(
        "GET", f"{index.rstrip('/')}/{name}/", limit=32 * MEGABYTE, accept=_ACCEPT, is_users=is_users
    )
    if reply.is_not_found:
        return []
    if not reply.is_ok:
        raise reply.unanswered()
    listing = [(str(file.get("filename")), bool(file.get("yanked"))) for file in dig_dicts(reply.json(), "files")]
    for anchor in _ANCHOR.findall(reply.body.decode(errors="replace")):
        if href := _HREF.search(anchor):
            is_yanked = re.search(r"""data-yanked(?!=["']false)""", anchor)
            listing.append((unquote(html.unescape(href[1]).rpartition("/")[2]), bool(is_yanked)))
    files = [(version, is_yanked) for file, is_yanked in listing if (version := _version_of(file, name))]
    if not files:  # a login page, say
        raise Unanswered(f"{reply.host} lists no files for it")
    return files


def _version_of(file: str, name: str) -> Version | None:
    project = re.match(name.replace("-", "[-_.]+"), file, re.I)
    found = _VERSION_OF_FILE.fullmatch(file, project.end()) if project else None
    try:
        return Version(found[1]) if found else None
    except InvalidVersion:
        return None


def pip_arguments(words: Sequence[str]) -> Sequence[str]:
    """What follows `pip install` or `pip download`, also under `python -m` and `uv`."""
    start = next((index for index, word in enumerate(words[:4]) if _PIP.fullmatch(word)), None)
    if start is None or (start and not _LAUNCHER.fullmatch(words[0])):
        return ()
    verb = next((index for index in range(start + 1, len(words)) if not words[index].startswith("-")), start)
    return words[verb + 1 :] if words[verb] in ("install", "download", "wheel") else ()


def find_packages(survey: PageSurvey) -> Iterator[NeedOnPage]:
    for text, where, options, certain in _requirements(survey):
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            continue
        name = canonicalize_name(requirement.name)
        index = option_values(options, "-i", "--index-url", "--default-index")[-1:]
        extra = option_values(options, "--extra-index-url", "--index")
        is_pinned = any(each.operator in ("==", "~=") for each in requirement.specifier)
        is_askable = "--no-index" not in options and all(map(survey.is_real_url, (*index, *extra)))
        if is_pinned and is_askable and not is_made_up_name(name):
            has_other_source = option_values(options, "-f", "--find-links") or _SETS_INDEX.search(
                survey.context.source_with_assets
            )
            need = PackageNeed(name, str(requirement.specifier), "".join(index), tuple(extra))
            yield NeedOnPage(need, where, certain and not has_other_source)


def _requirements(survey: PageSurvey) -> Iterator[tuple[str, Location, Sequence[str], bool]]:
    """Each word that may be a requirement, with its place, pip's options, and whether the reader must get it."""
    for command in survey.commands:
        arguments = pip_arguments(command.words)
        yield from ((word, line_of(command, word), arguments, not command.guarded) for word in arguments)
    for match, text in survey.in_python(_LIST_IN_PYTHON):
        for item in re.finditer(r"""["']([^"']+)["']""", match[1]):
            yield item[1], text.where_at(match.start(1) + item.start()), (), "pip_index_url" not in text.content
