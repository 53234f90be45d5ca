"""The files that a page's commands see: those that the page wrote or showed, then those of the repository."""

from __future__ import annotations

import math
import os
import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

from guidecheck.errors import Location
from guidecheck.guides.documents.placeholders import Slot
from guidecheck.guides.documents.shapes import looks_like_manifest
from guidecheck.guides.model import Link, Remark, Script
from guidecheck.guides.reading import MANIFEST_SUFFIXES, Content, PageReading, Use
from guidecheck.guides.sites import find_served

_DIGITS = re.compile(r"\d+")
_PLAIN_PATH = re.compile(r"[\w./-]+")
# `$REPO_ROOT/`, `$(pwd)/` and the like, which the page leaves to the reader's shell.
_CHECKOUT = re.compile(r"(?:^|/)\$[{(]?(?!HOME\b)[^/$]{0,60}?(?i:root|repo|pwd|dir|home|toplevel)[^/]{0,60}/")
_MAY_WRITE_FILES = re.compile(r"\.{0,2}/.*|.*\.(?:sh|py)|(?:ba)?sh|source|\.|python[\d.]*|make|terraform|tar|unzip")
_ONLY_READ = ("kubectl", "oc", "helm", "cat", "sed", "envsubst")
_MAX_COMPARED = 200
_LONGEST_FOLDER = 512


@dataclass(frozen=True)
class Missing:
    """A file that kubectl is given, and that neither the repository nor the page has so far."""

    name: str
    link: Link
    use: Callable[[Content], Use]


class Files:
    def __init__(self, reading: PageReading, folder: Path) -> None:
        self._reading = reading
        self._repository = reading.repository
        self._folder = folder
        self._current = ""
        self._earlier: list[str] = []
        self._written: dict[str, list[Content]] = {}
        self._opened: set[str] = set()
        self._suggested: dict[str, Content] = {}
        self._spelt_out: dict[str, int] = {}  # manifests that the page writes, and the line of each
        self._missing: dict[str, Missing] = {}
        self._offered: dict[str, Content] = {}
        self._saved: set[tuple[str, object]] = set()
        self.start_folder: Path | None = None  # the folder from which the page's first path into the repository works

    def change_folder(self, name: str | None) -> None:
        """Enter a folder, or return to the previous one if `name` is None."""
        if name is None:
            self._current = self._earlier.pop() if self._earlier else ""
        else:
            self._earlier.append(self._current)
            self._current = self._existing_key(name)[-_LONGEST_FOLDER:]

    def _key(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self._current, self._plain(name)))

    def _existing_key(self, name: str) -> str:
        """Resolve a path from the current folder, or from the starting folder if it only exists there.

        Pages seldom tell their readers to leave a folder again.
        """
        key, afresh = self._key(name), posixpath.normpath(self._plain(name))
        if key == afresh or key in self._written or self._locate(key):
            return key
        return afresh if afresh in self._written or self._locate(afresh) else key

    def _plain(self, name: str) -> str:
        slots = self._reading.slots
        return slots.as_written(slots.with_values(slots.mask_declared(name)))

    def write(
        self, name: str, sources: list[Content], *, append: bool = False, spelt_out: Sequence[Content] = ()
    ) -> None:
        """Write or append to a file. `spelt_out` lists the sources whose text stands in this very block."""
        key = self._key(name) if not sources or spelt_out else self._existing_key(name)
        before = self._written.get(key, []) if append else []
        if before and len(sources) == 1 and _continues(before[-1], sources[0]):
            self._reading.spend(sources[0].text.where(), len(before[-1].text.content), steps=1)
            self._written[key] = [*before[:-1], replace(before[-1], text=before[-1].text.then(sources[0].text))]
            return
        if append and sources and self._starts_elsewhere(key, sources[0]):
            self._written[key] = []
            return
        self._written[key] = [*before, *sources]
        for source in spelt_out:
            self._show(name, source)

    def _starts_elsewhere(self, key: str, appended: Content) -> bool:
        """Whether text is appended to a file whose start the page does not give, so that the whole is unknown."""
        content = appended.text.content
        if re.match(r"\s*(?:---|#!|apiVersion:|kind:|\Z)", content) or looks_like_manifest(content):
            return False
        return key in self._written or content.startswith((" ", "-")) or self._locate(key) is not None

    def _show(self, name: str, source: Content) -> None:
        is_manifest = looks_like_manifest(source.text.content)
        if (is_manifest or name.lower().endswith(MANIFEST_SUFFIXES[:2])) and not name.endswith((".py", ".sh", ".md")):
            self._reading.use(Use(source, source.draft, source.text.where()), saved_as=self._key(name))
            if is_manifest and not source.draft.skipped:
                self._spelt_out[posixpath.basename(self._key(name))] = source.text.line(0)
        if name.endswith((".py", ".sh")) and not source.draft.skipped:
            text = source.text.with_content(self._reading.slots.replace(source.text.content, _as_script))
            self._reading.scripts.append(Script("python" if name.endswith(".py") else "shell", text, "file"))

    def suggest(self, name: str, source: Content) -> None:
        """Note a block that the page shows or links under a file name, for the reader to save."""
        self._suggested[posixpath.basename(name)] = source

    def offer(self, name: str, source: Content) -> None:
        """Note YAML that is no manifest, such as Helm's values. It is saved if a command names it and finds no file."""
        self._offered[posixpath.basename(name)] = source

    def supply(self, name: str, source: Content) -> None:
        """Give a manifest to an earlier command that named its file before the page showed it."""
        if missing := self._missing.pop(posixpath.basename(name), None):
            self._opened.add(posixpath.basename(name))
            self._reading.unread.remove(missing.link)
            use = missing.use(source)
            self._reading.use(use)
            if use.action:
                use.action.saves[missing.link.target] = source

    def save_first(self, name: str, source: Content) -> None:
        """Note that the reader saves a block under this name before the current command, unless that is done."""
        if self._reading.action and (self._key(name), source.origin) not in self._saved:
            self._saved.add((self._key(name), source.origin))
            self._reading.action.saves[self._plain(name)] = source

    def notice(self, words: Sequence[str]) -> None:
        """Note the blocks and the files of the repository that a command's words name."""
        for word in words:
            name = self._plain(word).rpartition("=")[2].removeprefix("@")
            if not ("." in name or "/" in name or words[0] == "cd") or not _PLAIN_PATH.fullmatch(name):
                continue
            key, base = self._key(name), posixpath.basename(name)
            if key in self._written or key.startswith("/") or not name.strip("./"):
                continue
            found = self._locate(self._existing_key(name))
            if found:
                self._note_local(name, found)
            elif source := self._suggested.get(base) or self._offered.get(base):
                self.save_first(name, source)

    def _note_local(self, name: str, path: Path) -> None:
        if self._reading.action:
            self._reading.action.local_files[name] = path.relative_to(self._repository.root).as_posix()
        if self.start_folder is None and not self._current and "://" not in name:
            folders = self._repository.folders_above(self._folder)
            self.start_folder = next((folder for folder in folders if os.path.exists(folder / name)), None)

    def own(self, name: str) -> list[Content]:
        """Return the content of a file that the page itself writes."""
        return [source for source in self._written.get(self._key(name), ()) if not isinstance(source.origin, Path)]

    def fetch(self, url: str, where: Location | None) -> list[Content]:
        """Return what a URL serves, if it points back into the repository."""
        url = self._plain(url)
        if where:
            self._reading.links.append(Link(url, where))
        path = self._repository.path_of_url(url)
        found = self._repository.find(path) if path else find_served(self._repository, self._folder, url)
        if not found or not found.is_file():
            return []
        self._note_local(url, found)
        return self._assets([found])

    def open(
        self, name: str, *, recursive: bool = False, suffixes: tuple[str, ...] = MANIFEST_SUFFIXES
    ) -> list[Content]:
        """Return the content of a file, of a folder's files that have one of `suffixes`, or of a pattern's matches."""
        key = self._existing_key(name)
        self._opened.add(posixpath.basename(key))
        if key in self._written:
            return self._written[key]
        source = self._suggested.get(posixpath.basename(key))
        # What the page calls `job.yaml` says nothing about a file `b/job.yaml` that exists.
        if source and not key.startswith("/") and not ("/" in key and self._locate(key)):
            self.save_first(name, source)
            return [source]
        folder, pattern = posixpath.split(key) if "*" in posixpath.basename(key) else (key, "*")
        matching = [
            path
            for path in sorted(self._written)
            if (posixpath.dirname(path) or ".") == (folder or ".") and _matches(path, pattern, suffixes)
        ]
        self._opened.update(map(posixpath.basename, matching))
        written = [source for path in matching for source in self._written[path]]
        found = self._locate(folder)
        if written or found is None:
            return written
        if found.is_file():
            return self._assets([found])
        paths = (
            [Path(top, each) for top, _, names in os.walk(found) for each in names] if recursive else found.iterdir()
        )
        inside = (self._repository.find(path) for path in sorted(paths) if _matches(path.name, pattern, suffixes))
        return self._assets([path for path in inside if path and path.is_file()])

    def miss(self, missing: Missing) -> None:
        name = missing.name
        is_judged = _PLAIN_PATH.fullmatch(name) and name.lower().endswith(MANIFEST_SUFFIXES)
        if is_judged and self._key(name) not in self._written and not self.report_slip(name, missing.link.where):
            self._missing[posixpath.basename(name)] = replace(missing, name=self._key(name))

    def report_slip(self, name: str, where: Location) -> bool:
        others = (each for each in self._reading.commands if each.where < where and each.words[0] not in _ONLY_READ)
        meant = self._meant_by(name) if _PLAIN_PATH.fullmatch(name) else None
        if meant and any(name in each.words for each in others):  # that program may have made it
            return False
        if meant:
            message = f"there is no file `{name}`; did you mean `{meant}`?"
            is_slip = abs(len(meant) - len(posixpath.basename(name))) < 3  # a word more may make another file's name
            self._reading.remarks.append(Remark("undefined-name", where, message, is_slip))
        return bool(meant)

    def report_missing(self) -> None:
        """Report the files that kubectl was given and that never appeared. Call this at the end of the page."""
        if not 0 < len(self._missing) <= _MAX_COMPARED:
            return
        prose, commands = "\n".join(self._reading.prose), self._reading.commands
        others = " ".join(word for each in commands if "kubectl" not in each.words[0] for word in each.words[1:])
        scripts = (each.where.line for each in commands if _MAY_WRITE_FILES.fullmatch(each.words[0]))
        first_script = min(scripts, default=math.inf)
        unread = {name: line for name, line in self._spelt_out.items() if name not in self._opened}
        for base, missing in self._missing.items():
            where, folder = missing.link.where, posixpath.dirname(missing.name)
            written = [name for name, line in unread.items() if line < where.line and name not in others]
            if base in others or base.startswith("your-"):  # some program may make it, or it is a stand-in
                continue
            if written and base not in prose:
                message = f"there is no file `{missing.link.target}`; the page writes `{written[-1]}`"
                self._reading.remarks.append(Remark("undefined-name", where, message))
            elif folder and (found := self._locate(folder)) and found.is_dir():
                message = f"there is no file `{base}` in `{found.relative_to(self._repository.root)}`"
                certain = base not in prose and where.line < first_script and found.name not in ("dist", "build", "out")
                self._reading.remarks.append(Remark("undefined-name", where, message, certain))

    def _meant_by(self, name: str) -> str | None:
        """Return a name close to that of a missing file, among the files that the page made or its folder holds."""
        folder, base = posixpath.split(self._key(name))
        found = self._locate(folder) if folder else None
        shown = (each for each, source in self._suggested.items() if not isinstance(source.origin, Path))
        names = {*map(posixpath.basename, self._written), *shown}
        names.update(os.listdir(found) if found and found.is_dir() else ())
        # `job2.yaml` is not a slip for `job1.yaml`.
        others = [each for each in sorted(names - self._opened) if _DIGITS.sub("", each) != _DIGITS.sub("", base)]
        return next(iter(get_close_matches(base[:255], others[:_MAX_COMPARED], n=1, cutoff=0.88)), None)

    def _locate(self, key: str) -> Path | None:
        """Find a relative path in the repository.

        The reader may stand in the page's folder, in one above it, or beside a fresh clone.
        """
        if posixpath.isabs(key):
            return None
        if key in ("", "."):  # in a folder that the page never names, anything might lie
            return self._folder if Path(self._reading.path).stem.lower() == "readme" else None
        key = _CHECKOUT.split(key)[-1] if "$" in key else key
        candidates = [f"{folder}/{key}" for folder in self._repository.folders_above(self._folder)]
        top, _, rest = key.partition("/")
        if top.lower() in self._repository.names:
            candidates.append(f"{self._repository.root}/{rest}")
        return next(
            filter(None, (self._repository.find(Path(each)) for each in candidates if os.path.exists(each))), None
        )

    def _assets(self, paths: list[Path]) -> list[Content]:
        return [source for path in paths if (source := self._reading.asset(path))]


def _matches(path: str, pattern: str, suffixes: tuple[str, ...]) -> bool:
    return fnmatchcase(posixpath.basename(path), pattern) and path.lower().endswith(suffixes)


def _continues(first: Content, second: Content) -> bool:
    """Whether appended text is the rest of what the file ends in, and not a manifest of its own."""
    is_new = second.text.content.lstrip().startswith("---") or looks_like_manifest(second.text.content)
    return not (is_new or first.altered_by or second.altered_by) and first.text.path == second.text.path


def _as_script(slot: Slot, _: str) -> str:
    return slot.written if slot.kind == "literal" else "value"
