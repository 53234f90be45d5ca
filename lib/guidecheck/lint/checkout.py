"""The files of the docs' repository, listed once for all the pages of a run."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

from guidecheck.errors import GuideError
from guidecheck.guides.repository import Repository, read_text

FOLDERS_OF_OTHERS = frozenset(("node_modules", "vendor", "venv", "site-packages", "__pycache__", "_build"))
_COPY = re.compile(r"(?:^|/)(?:third[-_]?party|vendor[\w-]*|[\w-]*versioned_docs|i18n|v?\d+\.\d[\w.-]*|v\d+-\d+)/")
_NAME_OF_WEBSITE = re.compile(r"(?:site|docs?|documentation|\.(?:io|dev|org|com|net))$")
_MAX_FILES = 200_000  # with no Git checkout the root is a guess, and may be a very large folder
_Index = TypeVar("_Index")


def is_copy(path: str) -> bool:
    """Whether a path from the root leads to an old version, a translation or another project's file."""
    return bool(_COPY.search(path))


def work_of(path: str | Path) -> str:
    """A name that a file shares with its translations, which repeat its mistakes."""
    path = Path(path)
    if path.suffix.lower() not in (".md", ".mdx", ".rst"):
        return str(path.absolute())
    stem = re.sub(r"[_-](?:zh|cn|en)\b.*", "", path.name.partition(".")[0].lower())
    return f"{path.absolute().parent.name}/{stem}" if stem in ("readme", "index", "_index") else stem


class Checkout:
    """Finds files by name. Nothing is listed or read until a check asks."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.root = repository.root
        self._indexes: dict[object, Any] = {}
        self._held_folders: dict[str, bool] = {}

    def index(self, build: Callable[[Checkout], _Index]) -> _Index:
        """What `build` makes of this checkout. It is built once, and shared by all pages."""
        if build not in self._indexes:
            self._indexes[build] = build(self)
        return cast("_Index", self._indexes[build])

    @cached_property
    def _folders_by_name(self) -> dict[str, list[str]]:
        """For the name of each file and folder, the folders that hold one."""
        found: dict[str, list[str]] = defaultdict(list)
        count = 0
        for top, folders, files in os.walk(self.root):
            folders[:] = sorted(name for name in folders if name not in FOLDERS_OF_OTHERS and name[0] != ".")
            for name in (*folders, *files):
                found[name].append(top)
            count += len(files)
            if count > _MAX_FILES:
                break
        return found

    @property
    def is_website(self) -> bool:
        """Whether the repository holds only a project's docs, whose commands run in a clone of another repository."""
        return any(map(_NAME_OF_WEBSITE.search, self.repository.names))

    @property
    def names(self) -> list[str]:
        """The names of all files and folders."""
        return list(self._folders_by_name)

    def named(self, name: str) -> list[Path]:
        """Every file and folder with exactly this name."""
        return [Path(folder, name) for folder in self._folders_by_name.get(name, ())]

    def with_suffix(self, *suffixes: str) -> list[Path]:
        names = (name for name in self._folders_by_name if name.lower().endswith(suffixes))
        return sorted((path for name in names for path in self.named(name)), key=lambda path: path.parts)

    def ending_in(self, path: str) -> list[Path]:
        """Every file and folder whose path ends in these steps."""
        return [each for each in self.named(os.path.basename(path)) if each.as_posix().endswith(f"/{path}")]

    def has_path_ending_in(self, path: str) -> bool:
        """Like `ending_in`, but it also finds a path through a symbolic link or a hidden folder at the top."""
        tops = self.named(path.partition("/")[0])
        return any(os.path.exists(folder / path) for folder in (self.root, *(top.parent for top in tops)))

    def ignores(self, path: str) -> bool:
        """Whether a `.gitignore` may cover the path, so that a build or the reader is meant to make it."""
        steps = path.split("/")
        return any(fnmatchcase(step, pattern) for pattern in self._ignored_names for step in steps)

    @cached_property
    def _ignored_names(self) -> set[str]:
        rows = (row.strip() for path in self.named(".gitignore") for row in self.read(path).split("\n"))
        names = (row.rstrip("/*").rpartition("/")[2] for row in rows if not row.startswith(("#", "!")))
        return {name for name in names if name.strip("*.")}

    def read(self, path: Path) -> str:
        """The text of a file, or nothing if it is missing, unreadable or outside the repository."""
        try:
            return read_text(path).content if os.path.isfile(path) and self._holds(path) else ""
        except GuideError:
            return ""

    def _holds(self, file: Path) -> bool:
        """Like `Repository.holds`, but it follows each folder's links once, since thousands of files are read."""
        if os.path.islink(file):
            return self.repository.holds(file)
        folder = os.path.dirname(file)
        if folder not in self._held_folders:
            self._held_folders[folder] = self.repository.holds(file)
        return self._held_folders[folder]

    def shown(self, path: Path) -> str:
        """The path from the root."""
        before, inside, inner = str(path).partition(f"{self.root}{os.sep}")
        return inner if inside and not before and ".." not in inner else os.path.relpath(path, self.root)


def package_description(checkout: Checkout) -> str:
    """The text of the files at the root that describe the repository's Python package."""
    return "\n".join(checkout.read(checkout.root / name) for name in ("pyproject.toml", "setup.py", "setup.cfg"))
