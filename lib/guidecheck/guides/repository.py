"""The docs' repository: the only place that a page's includes, links and commands may read from."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property, lru_cache
from pathlib import Path
from urllib.parse import unquote

from guidecheck.errors import GuideError, Location
from guidecheck.guides.limits import MAX_FILE_BYTES, MAX_NOTEBOOK_BYTES, LimitExceeded
from guidecheck.guides.text import Text
from guidecheck.textfile import decode

_PROJECT_FILES = ("guidecheck.toml", "mkdocs.yml", "hugo.toml", "go.mod", "package.json", "pyproject.toml")
_DOCS_FOLDERS = ("docs", "doc", "content", "site", "website")
_FORGE_URLS = [
    re.compile(pattern.replace("SLUG", r"(?P<slug>[\w.-]+/[\w.-]+)") + r"(?:refs/heads/)?(?P<rest>[^?#]*)")
    for pattern in (
        r"https?://raw\.githubusercontent\.com/SLUG/",
        r"https?://(?:www\.)?(?:github|gitlab|gitee)\.com/SLUG(?:/-)?/(?:blob|tree|raw|edit)/",
        r"https?://(?:colab\.research\.google\.com|nbviewer\.(?:jupyter\.)?org)/github/SLUG/(?:blob|tree)/",
        r"https?://cdn\.jsdelivr\.net/gh/SLUG@",
    )
]
_KUSTOMIZE_URL = re.compile(r"(?:https://)?github\.com/([\w.-]+/[\w.-]+)//?([\w./-]+)(?:\?ref=([\w./-]+))?")
_SELF_DESCRIPTION = re.compile(
    r"""^[ \t]*(?:module|github_repo|repo_url|"?repository"?)\b.{0,40}?github\.com[/:]([\w.-]+/[\w.-]+)""", re.M | re.I
)
_DESCRIBING_FILES = ("go.mod", "package.json", "pyproject.toml", "mkdocs.yml", "hugo.toml", "config.toml")
_TELLING_DEPTH = 4  # two repositories seldom share a path this long
_UNSAVED: ContextVar[Mapping[str, bytes] | None] = ContextVar("unsaved", default=None)


@contextmanager
def reading_unsaved(contents: Mapping[str, bytes]) -> Iterator[None]:
    """Make `read_text` give these contents for the files at these real paths, so that edits can be tried unwritten."""
    token = _UNSAVED.set(contents)
    try:
        yield
    finally:
        _UNSAVED.reset(token)


def url_of_kustomization(target: str) -> str | None:
    """Return the GitHub URL of a remote target of `kubectl apply -k`."""
    match = _KUSTOMIZE_URL.fullmatch(target)
    return f"https://github.com/{match[1]}/tree/{match[3] or 'HEAD'}/{match[2]}" if match else None


def shown_path(path: Path) -> str:
    """Return a path as users see it: relative to the current folder if it is under it, else absolute."""
    absolute = os.path.abspath(path)
    return absolute.removeprefix(os.path.join(os.getcwd(), ""))


TEXT_SUFFIXES = (".md", ".mdx", ".rst", ".ipynb", ".yaml", ".yml", ".json", ".py", ".sh", ".txt")


class NotText(GuideError):
    """A file is binary."""


def read_text(path: Path) -> Text:
    shown = shown_path(path)
    limit = MAX_NOTEBOOK_BYTES if path.suffix.lower() == ".ipynb" else MAX_FILE_BYTES
    try:
        if path.exists() and not path.is_file():
            raise GuideError("is not a regular file", where=Location(shown), fix="name a page or a manifest")
        with path.open("rb") as file:
            data = file.read(limit + 1) if os.fstat(file.fileno()).st_size > limit else file.read()
    except OSError as error:
        raise GuideError(f"cannot be read: {error.strerror}", where=Location(shown), fix="check the path") from None
    if len(data) > limit:
        raise LimitExceeded(f"is larger than the limit of {limit >> 20} MiB", where=Location(shown), fix="split it")
    unsaved = _UNSAVED.get()
    content = decode(unsaved.get(os.path.realpath(path), data) if unsaved else data)
    if "\0" in content:
        raise NotText("is not a text file", where=Location(shown), fix="save it as UTF-8")
    return Text.of_file(shown, content)


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.realpath(root))
        self.is_checkout = (self.root / ".git").exists()  # if not, `root` is a guess

    @staticmethod
    def around(page: Path) -> Repository:
        return _around(Path(os.path.realpath(Path(os.path.abspath(page)).parent)), Path.cwd())

    def holds(self, path: Path) -> bool:
        """Whether the path, with symbolic links followed, is among the repository's files."""
        try:
            real = os.path.join(os.path.realpath(path), "")
        except ValueError:  # a NUL
            return False
        inside = real.removeprefix(os.path.join(self.root, ""))
        return inside != real and ".git" not in inside.split(os.sep)

    def find(self, path: Path) -> Path | None:
        """Return the real path of a file or folder, or None unless it exists inside the repository."""
        return Path(os.path.realpath(path)) if os.path.exists(path) and self.holds(path) else None

    def folders_above(self, folder: Path) -> Iterator[Path]:
        """Yield a folder and its ancestors, as far as the repository's root."""
        return iter(_folders_between(folder, self.root))

    def path_of_url(self, url: str) -> Path | None:
        """Return the file of the work tree that a URL points to. A URL of a tag or a commit points to none."""
        match = next(filter(None, (pattern.match(url) for pattern in _FORGE_URLS)), None)
        if not match:
            return None
        rest = unquote(match["rest"])
        branch = next((name for name in self._branches if rest.startswith(f"{name}/")), None)
        if branch is None:
            return None
        inner = Path(rest.removeprefix(branch).lstrip("/"))
        is_own = self.is_called(match["slug"].lower().removesuffix(".git"))
        if is_own or (len(inner.parts) >= _TELLING_DEPTH and self.find(self.root / inner)):
            return self.root / inner
        return None

    def is_called(self, slug: str) -> bool:
        if slug in self._described_slugs or any(f"/{slug}/" in remote for remote in self._remotes):
            return True
        name = slug.partition("/")[2]
        if name != self.root.name.lower() and not any(remote.endswith(f"/{name}/") for remote in self._remotes):
            return False
        # The name alone fits a fork, but also another owner's `website`.
        return not (self._remotes or self._described_slugs) or f"github.com/{slug}" in self._peek("README.md").lower()

    def _peek(self, name: str) -> str:
        path = self.root / name
        try:
            return read_text(path).content if Path(os.path.realpath(path)).is_relative_to(self.root) else ""
        except GuideError:
            return ""

    @cached_property
    def _remotes(self) -> list[str]:
        """Each remote's URL as `/host/owner/name/`."""
        urls = re.findall(r"^\s*url\s*=\s*(\S+)", self._peek(".git/config").lower(), re.M)
        return [re.sub(r"[^\w.-]+", "/", f"/{url.removesuffix('.git')}/") for url in urls]

    @cached_property
    def slugs(self) -> set[str]:
        """Each `owner/name` that the remotes or the project's files give the repository."""
        return {*self._described_slugs, *("/".join(remote.split("/")[-3:-1]) for remote in self._remotes)}

    @cached_property
    def names(self) -> set[str]:
        """The names that the folder of a clone may have."""
        return {self.root.name.lower(), *(remote.split("/")[-2] for remote in self._remotes)}

    @cached_property
    def _described_slugs(self) -> set[str]:
        files = (self._peek(folder + name) for folder in ("", "site/") for name in _DESCRIBING_FILES)
        return {slug.lower().removesuffix(".git") for text in files for slug in _SELF_DESCRIPTION.findall(text)}

    @cached_property
    def _branches(self) -> list[str]:
        return [*re.findall(r"ref: refs/heads/(\S+)", self._peek(".git/HEAD")), "main", "master", "HEAD"]


@lru_cache(maxsize=1024)
def _folders_between(folder: Path, root: Path) -> tuple[Path, ...]:
    return tuple(each for each in (folder, *folder.parents) if each.is_relative_to(root))


@lru_cache(maxsize=1024)
def _around(folder: Path, current: Path) -> Repository:
    return _rooted(_root_of(folder, current))


_rooted = lru_cache(maxsize=64)(Repository)


def _root_of(folder: Path, current: Path) -> Path:
    """Return the enclosing Git checkout, or else the nearest folder that looks like the top of a project."""
    above = [folder, *folder.parents]
    for each in above:
        if (each / ".git").exists():
            return each
    too_wide = {Path(folder.anchor), Path(os.path.expanduser("~"))}
    candidates = (
        *(each for each in above if any((each / name).exists() for name in _PROJECT_FILES)),
        *(each.parent for each in above if each.name in _DOCS_FOLDERS),
        *(each for each in above if each == current),
    )
    return next((each for each in candidates if each not in too_wide), folder)
