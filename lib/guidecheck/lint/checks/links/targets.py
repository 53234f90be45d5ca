"""Finds links into the repository or its site that lead nowhere. Other sites are not asked."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from guidecheck.guides.model import Link
from guidecheck.lint.checkout import Checkout
from guidecheck.lint.checks.links.anchors import Anchors
from guidecheck.lint.checks.links.routes import FILE_SUFFIX, Routes
from guidecheck.lint.context import Context
from guidecheck.lint.finding import Edit, Finding, finding
from guidecheck.lint.spelling import nearest, suggesting

_TEMPLATED = re.compile(r"[{}<>$*\\]|\.\.\.|%s")
_ELSEWHERE = re.compile(r"[a-zA-Z][\w+.-]*:|//|[@~]")
_FORGE_PAGE = re.compile(
    r"(?:\.\./){2,}(?:issues|pulls?|wiki|releases|discussions|actions|tags|compare|commits?|tree|blob|graphs|security"
    r"|labels)\b"
)
_HOST = re.compile(r"(?:www\.)?[\w-]+(?:\.[\w-]+)*\.(?:com|org|io|dev|net|ai|sh)/")
_COMMON_NAME = re.compile(r"(?i)(?:readme|_?index|values|kustomization|config|main)\.\w+")
_PARTIAL = re.compile(r"(?:includes?|partials?|snippets?|fragments?)/|(?:^|/)_(?!index)[^/]*$")  # of another page
_LONGEST_PATH = 1000


def check_links(context: Context) -> Iterator[Finding]:
    for link in dict.fromkeys(context.page.links) if context.checkout else ():
        target = unquote(re.split(r"[?#]", link.target)[0])
        if context.checkout and not (_TEMPLATED.search(target) or len(target) > _LONGEST_PATH or "\0" in target):
            yield from _LinkCheck(context, context.checkout, link, target).findings()


@lru_cache(maxsize=16)
def _places_of(file: str, page: str, current_folder: str) -> list[Path]:
    """The files that a link may be relative to, since its file may be a symbolic link or be included by the page."""
    file, page = os.path.join(current_folder, file), os.path.join(current_folder, page)
    beside_link = os.path.join(os.path.realpath(os.path.dirname(file)), os.path.basename(file))
    return [Path(place) for place in dict.fromkeys((os.path.realpath(file), os.path.realpath(page), beside_link))]


class _LinkCheck:
    def __init__(self, context: Context, checkout: Checkout, link: Link, target: str) -> None:
        self._context = context
        self._checkout = checkout
        self._repository = checkout.repository
        self._routes = checkout.index(Routes)
        self._link = link
        self._target = target  # without its query and anchor
        self._files = _places_of(link.where.path, context.page.path, os.getcwd())
        self._folder = self._files[0].parent
        self._site = self._routes.site_of(self._folder)

    def findings(self) -> Iterator[Finding]:
        if not self._target:
            return self._check_anchor([] if _PARTIAL.search(self._link.where.path) else self._files)
        if _ELSEWHERE.match(self._target):
            return self._check_url()
        return self._check_reference() if self._link.by_generator else self._check_relative()

    def _report(self, rule: str, message: str, *, certain: bool = True, edit: tuple[str, str] | None = None) -> Finding:
        where = self._link.where
        certain = certain and not self._context.is_dated
        edits = [self._edit(*edit)] if edit and certain else []
        is_fetched = any(
            command.where == where or where.line in command.lines for command in self._context.page.commands
        )
        return finding(rule, where, message, certain=certain, stops_reader=is_fetched, edits=edits)

    def _edit(self, old: str, new: str) -> Edit:
        """A link's text often repeats its target, so the edit takes in what stands before the target."""
        where = self._link.where
        opener = "](" if f"]({old}" in self._context.editor.row(where) else ""
        return Edit(where.line, opener + old, opener + new)

    def _check_anchor(self, pages: list[Path]) -> Iterator[Finding]:
        anchor = unquote(self._link.target.partition("#")[2])
        anchors = self._checkout.index(Anchors)
        if anchor and pages and all(anchors.lacks(page, anchor) for page in pages):
            meant = anchors.nearest_to(pages[0], anchor)
            page = f"`{self._checkout.shown(pages[0])}`" if self._target else "this page"
            message = f"{page} has no heading `#{anchor}`" + suggesting(meant, "#")
            yield self._report("anchor", message)

    def _check_url(self) -> Iterator[Finding]:
        if path := self._repository.path_of_url(self._link.target):
            yield from self._check_forge_url(path)
        elif served := self._routes.path_on_own_site(self._target):
            site, route = served
            if site.lacks(route):
                # The published site may be built from a release, but its examples are rarely kept for long.
                message = f"this repository's site has nothing at `{route}`"
                yield self._report("self-link", message, certain=route.endswith((".yaml", ".yml", ".sh", ".py")))

    def _check_forge_url(self, path: Path) -> Iterator[Finding]:
        if self._repository.find(path):
            yield from self._check_anchor([path])
            return
        old, moved = self._checkout.shown(path), self._only_namesake(path.name)
        new = self._checkout.shown(moved) if moved else None
        hint = f"; it is at `{new}`" if new else self._spelling_hint(path)
        yield self._report("self-link", f"`{old}` is not in this repository{hint}", edit=(old, new) if new else None)

    def _check_reference(self) -> Iterator[Finding]:
        """Checks what the site's generator resolves, such as Hugo's `ref`."""
        page = re.sub(r"(?:/_?index)?\.mdx?$", "", self._target)
        ways = (page, f"/{page.lstrip('/')}", f"../{page}")
        is_found = any(self._routes.destinations(self._files[0], way) for way in ways)
        if self._site and not is_found and not self._site.has_page(page):
            yield self._report("relative-link", f"the reference `{self._link.target}` names no page")

    def _check_relative(self) -> Iterator[Finding]:
        target, site = self._target, self._site
        if found := [path for file in self._files for path in self._routes.destinations(file, target)]:
            yield from self._check_anchor(self._routes.pages_among(found) if "#" in self._link.target else [])
        elif self._leaves_repository() or (site and not FILE_SUFFIX.search(target) and site.redirects(target)):
            return
        elif site and re.match(r"\w[^/]*/", target) and self._routes.destinations(self._files[0], f"/{target}"):
            if not (target.endswith((".md", ".mdx")) and site.finds_source_files_from_root):
                message = f"the link `{self._link.target}` starts at the site's root, so it needs a leading `/`"
                certain = not site.may_rewrite_links
                yield self._report("relative-link", message, certain=certain, edit=(target, f"/{target}"))
        else:
            yield self._report_dead_link()

    def _leaves_repository(self) -> bool:
        """Whether the link may lead to another service on the same host, or to a page of the forge."""
        if self._target.startswith("/"):
            return not self._routes.starts_of(self._folder, self._target) and not self._target.endswith((".md", ".mdx"))
        is_inside = Path(os.path.normpath(self._folder / self._target)).is_relative_to(self._repository.root)
        return not is_inside and (not self._repository.is_checkout or bool(_FORGE_PAGE.match(self._target)))

    def _report_dead_link(self) -> Finding:
        target, corrected = self._target, None
        if target.startswith("("):
            hint = "; it has one pair of parentheses too many"
        elif _HOST.match(target):
            hint, corrected = "; start it with `https://`", f"https://{target}"
        elif moved := self._moved_to():
            hint, corrected = f"; did you mean `{moved}`?", moved
        else:
            hint = "" if target.startswith("/") else self._spelling_hint(Path(os.path.normpath(self._folder / target)))
        # A bare word is as often a stand-in, like `url`, or prose that only looks like a link.
        certain = bool(re.search(r"[./]", target) or self._site)
        certain = certain and (bool(corrected) or not self._checkout.ignores(target))  # a build may make the file
        is_served_as_written = not self._site or target.endswith((".md", ".mdx", ".ipynb")) or _HOST.match(target)
        edit = (target, corrected) if corrected and is_served_as_written else None
        message = f"the link `{self._link.target}` leads nowhere{hint}"
        return self._report("relative-link", message, certain=certain, edit=edit)

    def _moved_to(self) -> str | None:
        """The way to the only file that the link can mean. Most are right but for the number of their `../`."""
        rest = re.sub(r"^(?:\.{0,2}/)+", "", self._target)
        if not rest or "/../" in rest:
            return None
        above = [each / rest for each in self._repository.folders_above(self._folder)]
        found = [path for path in above if self._repository.find(path) and path != self._files[0]]
        moved = found[0] if len(found) == 1 else None if found else self._only_namesake(os.path.basename(rest))
        return os.path.relpath(moved, self._folder) if moved else None

    def _only_namesake(self, name: str) -> Path | None:
        namesakes = self._checkout.named(name) if FILE_SUFFIX.search(name) and not _COMMON_NAME.fullmatch(name) else []
        return namesakes[0] if len(namesakes) == 1 and namesakes[0] != self._files[0] else None

    def _spelling_hint(self, path: Path) -> str:
        folder = self._repository.find(path.parent)
        meant = nearest(path.name, sorted(os.listdir(folder)), 0.8) if folder and folder.is_dir() else None
        return suggesting(meant)
