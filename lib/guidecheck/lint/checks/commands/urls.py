"""Finds URLs in commands that, by their form alone, serve something other than what the command needs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from guidecheck.errors import Location
from guidecheck.guides.model import Command
from guidecheck.guides.repository import Repository
from guidecheck.guides.shell.kubectl import Kubectl
from guidecheck.lint.context import Context, line_of
from guidecheck.lint.finding import Edit, Finding, finding
from guidecheck.lint.spelling import typo_of

_GITHUB_PAGE = re.compile(r"https://github\.com/([\w.-]+/[\w.-]+)/(?:blob|tree)/([^?#\s]+\.\w+)")
_GITHUB_PATH = re.compile(r"https://github\.com/[\w.-]+/[\w.-]+/(?!raw/|releases/|files/|wiki/)[\w./-]+\.ya?ml")
_GITHUB_REPOSITORY = re.compile(r"https://github\.com/[\w.-]+/[\w.-]+/?")
_RAW_PAGE = re.compile(r"https://raw\.githubusercontent\.com/[\w.-]+/[\w.-]+/(blob|tree)/")
_ONE_SLASH = re.compile(r"(?<![\w/.-])(https?|gs|s3|oci|hf|pvc):/(?=[\w$])")
_TWO_SCHEMES = re.compile(r"(?:https?|gs|s3|oci)://(?:https?|gs|s3|oci)://")
_OWNER_IN_URL = re.compile(
    r"(?:git\+)?https://(?:([\w-]+)\.github\.io|(?:github|raw\.githubusercontent)\.com/([\w-]+))/([\w.-]+)(\S*)"
)
_BRANCH = re.compile(r"(?:@|/(?:raw/|archive/)?(?:refs/heads/)?)(?!releases/|refs/|raw/|archive/)([\w.-]+)")
_LASTING_BRANCH = re.compile(r"main|master|HEAD|gh-pages|dev(?:el(?:op)?)?|stable|release.*|v?\d.*|[0-9a-f]{7,}")


def check_urls(context: Context, command: Command) -> Iterator[Finding]:
    for word in (word for word in command.words if ":/" in word):
        yield from _check_url(context, command, word, line_of(command, word))


def _check_url(context: Context, command: Command, word: str, where: Location) -> Iterator[Finding]:
    if (scheme := _ONE_SLASH.search(word)) and command.words[0] not in ("sed", "grep", "docker", "podman"):
        yield finding("command-usage", where, f"`{scheme[0]}` has lost a slash; write `{scheme[0]}/`", certain=False)
    elif _TWO_SCHEMES.search(word):
        yield finding("command-usage", where, "this URL has two schemes", certain=False)
    elif (page := _GITHUB_PAGE.fullmatch(word)) and _downloads(command, word):
        raw = f"https://raw.githubusercontent.com/{page[1]}/{page[2]}"
        message = f"this URL serves GitHub's page about the file, and not the file; use `{raw}`"
        yield finding("command-usage", where, message, edits=[Edit(where.line, word, raw)])
    elif _GITHUB_PATH.fullmatch(word) and _downloads(command, word):
        message = "GitHub serves no file at such a URL; use `raw.githubusercontent.com`, with a branch or tag"
        yield finding("command-usage", where, message)
    elif step := _RAW_PAGE.match(word):
        yield finding("command-usage", where, f"the URL of a raw file has no `/{step[1]}` before its branch")
    elif context.checkout and (folder := _folder_for_branch(context.checkout.repository, word)):
        yield finding("self-link", where, f"this URL has no branch before the folder `{folder}`", certain=False)
    elif command.words[:3] == ("helm", "repo", "add") and _GITHUB_REPOSITORY.fullmatch(word):
        yield finding("command-usage", where, "this URL is a Git repository's, and serves no index of charts")
    elif context.checkout and (doubt := _other_owner(context.checkout.repository, word)):
        yield finding("self-link", where, doubt, certain=False)


def _folder_for_branch(repository: Repository, word: str) -> str | None:
    url = re.fullmatch(r"https://raw\.githubusercontent\.com/([\w.-]+/[\w.-]+)/(([\w-]+)/[\w./-]+)", word)
    return url[3] if url and url[1].lower() in repository.slugs and repository.find(repository.root / url[2]) else None


def _other_owner(repository: Repository, word: str) -> str | None:
    """Catches a misspelling of this repository, and a working branch of someone's fork of it."""
    url = _OWNER_IN_URL.match(word)
    if not url:
        return None
    name = url[3].lower().removesuffix(".git")
    slug = f"{(url[1] or url[2]).lower()}/{name}"
    if slug in repository.slugs:
        return None
    if meant := typo_of(slug, repository.slugs):
        return f"this URL names `{slug}`; did you mean `{meant}`?"
    branch = _BRANCH.match(url[4]) if url[2] and name in repository.names else None
    is_file = "raw" in word or url[4].startswith("@")
    if branch and is_file and not _LASTING_BRANCH.fullmatch(branch[1]) and not re.search(r"(?i)your|user", slug):
        return f"this URL leads to the branch `{branch[1]}` of `{slug}`, which seems to be a fork of this repository"
    return None


def _downloads(command: Command, url: str) -> bool:
    kubectl = Kubectl.parse(command.words)
    if kubectl:
        return url in kubectl.all("filename")
    if command.words[0] == "helm":
        return any(flag in ("-f", "--values") and value == url for flag, value in pairwise(command.words))
    return command.words[0] in ("curl", "wget")
