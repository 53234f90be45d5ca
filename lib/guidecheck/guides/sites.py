"""Where site generators keep the files that a page includes or links."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from guidecheck.errors import GuideError
from guidecheck.guides.repository import Repository, read_text

STATIC_FOLDERS = ("", "static", "public", "assets")
_INCLUDE_FOLDERS = (
    *STATIC_FOLDERS,
    "examples",
    "static/examples",
    "includes",
    "_includes",
    "docs",
    "content",
    "snippets",
    ".snippets",
)


def _first_file(repository: Repository, candidates: Iterable[Path | str]) -> Path | None:
    files = filter(os.path.isfile, map(os.path.normpath, candidates))
    return next(filter(None, (repository.find(Path(file)) for file in files)), None)


def find_include(repository: Repository, folder: Path, target: str, including: str = "") -> Path | None:
    """Find an included file. Depending on the theme, its path starts at the page, the site or the repository."""
    above = list(repository.folders_above(folder))
    # A translated page falls back on the English site's files.
    above += [each.parent / "en" for each in above if each.parent.name == "content"]
    usual = (f"{each}/{inner}/{target}" for each in above for inner in _INCLUDE_FOLDERS)
    configured = (f"{each}/{inner}/{target}" for each in above for inner in _snippet_folders(repository, each))
    # A page may have the name of the snippet that it includes, so it comes last.
    own, itself = os.path.abspath(including), None
    for path in chain(usual, configured):
        if found := _first_file(repository, [path]):
            if os.path.abspath(path) != own:
                return found
            itself = found
    is_page_name = not itself and "." not in os.path.basename(target)  # Hugo finds a page without its suffix
    return find_include(repository, folder, f"{target}.md", including) if is_page_name else itself


def _snippet_folders(repository: Repository, folder: Path) -> list[str]:
    """Return the folders that the folder's `mkdocs.yml`, or the file that it inherits, gives as a `base_path`."""
    settings = _text_of_first(repository, [folder / "mkdocs.yml", folder / "mkdocs.yaml"])
    if inherited := re.search(r"""(?m)^INHERIT: *["']?([\w./-]+)""", settings):
        settings += "\n" + _text_of_first(repository, [folder / inherited[1]])
    listed = re.findall(r"(?m)^ +base_path:(.*(?:\n +- [^:\n]*$)*)", settings)
    return [path for value in listed for path in re.findall(r"[\w.][\w./-]*", re.sub("#.*", "", value))]


def may_be_supplied(repository: Repository, folder: Path, target: str) -> bool:
    """Whether a missing include starts in a folder that is absent or empty, as a submodule's or a build's is."""
    top, slash, _ = re.sub(r"^(?:\.{0,2}/)+", "", target).partition("/")
    starts = (each / inner / top for each in repository.folders_above(folder) for inner in _INCLUDE_FOLDERS)
    return bool(slash) and not any(os.path.isdir(start) and os.listdir(start) for start in starts)


def find_linked(repository: Repository, folder: Path, target: str) -> Path | None:
    if re.match(r"[a-zA-Z][\w+.-]*:|//", target):
        return _first_file(repository, filter(None, [repository.path_of_url(target)]))
    if target.startswith("/"):
        return find_include(repository, folder, target)
    # A page `a.md` may be served as the folder `a/`.
    return _first_file(repository, [folder / target, *([folder / target[3:]] if target.startswith("../") else [])])


def sphinx_settings(repository: Repository, folder: Path) -> str:
    """Return the text of the `conf.py` that governs a folder. It is never run."""
    return _text_of_first(repository, (above / "conf.py" for above in repository.folders_above(folder)))


def _text_of_first(repository: Repository, candidates: Iterable[Path]) -> str:
    path = _first_file(repository, candidates)
    try:
        return read_text(path).content if path else ""
    except GuideError:
        return ""


def find_served(repository: Repository, folder: Path, url: str) -> Path | None:
    """Find the static file that the docs' own site serves at a URL.

    Only the path is compared, because a site's settings do not always name its host.
    """
    served = re.fullmatch(r"https?://(?![^/]*git)[^/]+(/examples(?:/[\w.-]+){2,20})", url)
    return find_include(repository, folder, served[1]) if served else None
