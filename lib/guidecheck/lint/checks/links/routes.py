"""Follows a link, as a path in the repository or as a route of the site that is built from it."""

from __future__ import annotations

import os
import re
from functools import cached_property
from pathlib import Path

from guidecheck.guides.sites import STATIC_FOLDERS
from guidecheck.lint.checkout import Checkout

FILE_SUFFIX = re.compile(r"\.(?!html?$)[a-zA-Z][a-zA-Z0-9]{0,7}$")
_SITE_URL = re.compile(r"""^(?:baseURL|site_url) *[:=] *["']?https?://(?:www\.)?([^\s"']+)""", re.M | re.I)
_PAGE_SUFFIX = re.compile(r"(?:\.[a-z]{2}(?:-[a-z]+)?)?\.(?:mdx?|markdown|ipynb|rst|html?|adoc|[jt]sx?)$", re.I)
_SITE_FILES = re.compile(
    r"hugo\.\w+|mkdocs\.ya?ml|conf\.py|(?:docusaurus|doom|rspress|astro)\.config\.\w+|_config\.yml"
    r"|netlify\.toml|book\.toml|\.vitepress|archetypes"
)
_RENAMING_KEYS = re.compile(
    r"^(?:slug|url|id|permalink|aliases|redirect_from)\s*[:=]((?:.*)(?:\n\s*(?:-|[\"']).*)*)", re.M
)
_REDIRECT_FILES = ("_redirects", "static/_redirects", "content/en/_redirects", "static/_redirects.base", "netlify.toml")
_MAX_STEPS = 100


def _slug(name: str) -> str:
    """A file or folder name as a route: generators drop the suffix and an ordering prefix, and may change case."""
    return re.sub(r"^\d+[-_.]", "", _PAGE_SUFFIX.sub("", name)).lower().replace(" ", "-")


class Routes:
    """Resolves links. It remembers the folders that it has listed, so one serves all pages."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._repository = checkout.repository
        self._listings: dict[Path, dict[str, list[str]]] = {}
        self._by_slugs: dict[Path, list[Path]] = {self._repository.root: [self._repository.root]}
        self._destinations: dict[tuple[object, ...], list[Path]] = {}
        self._starts: dict[Path, list[Path]] = {}
        self._sites: dict[Path, Site | None] = {}

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            self._listings[folder] = {}
            for name in os.listdir(folder) if os.path.isdir(folder) and self._repository.holds(folder) else ():
                self._listings[folder].setdefault(_slug(name), []).append(name)
        return self._listings[folder]

    def site_of(self, folder: Path) -> Site | None:
        if folder not in self._sites:
            names = (name for names in self._listing(folder).values() for name in names)
            if any(map(_SITE_FILES.fullmatch, names)):
                self._sites[folder] = Site(self._checkout, self, folder)
            else:
                is_top = folder == self._repository.root or folder == folder.parent
                self._sites[folder] = None if is_top else self.site_of(folder.parent)
        return self._sites[folder]

    def destinations(self, file: Path, target: str) -> list[Path]:
        """The files and folders that a link in `file` may lead to. There are none if it is broken."""
        starts = self.starts_of(file.parent, target) if target.startswith("/") else [file.parent]
        # A link from the root leads to the same place from most pages of a site.
        key = (target, *starts, self.site_of(file.parent) if target.startswith("/") else file)
        if key not in self._destinations:
            self._destinations[key] = self._resolve(file, target, starts)
        return self._destinations[key]

    def _resolve(self, file: Path, target: str, starts: list[Path]) -> list[Path]:
        folder, is_from_root = file.parent, target.startswith("/")
        paths = [Path(os.path.normpath(start / target.lstrip("/"))) for start in starts]
        exact = [path for path in paths if os.path.lexists(path) and self._repository.holds(path.parent)]
        site, is_source_file = self.site_of(folder), target.lower().endswith((".md", ".mdx", ".ipynb"))
        if exact and (FILE_SUFFIX.search(target) or not site):
            return exact
        if site and not is_from_root:
            bases = [] if is_source_file else site.bases_of(file)
            paths += [Path(os.path.normpath(base / target)) for base in bases]
            paths += [twin for path in paths for twin in site.twins(path)]
        served = [*exact, *(found for path in paths for found in self.served_at(path))]
        if not FILE_SUFFIX.search(target) or (is_source_file and site and is_from_root):
            return served
        files = [path for path in paths if self._repository.find(path)]
        return files or (served if site and not is_source_file else [])

    def served_at(self, path: Path) -> list[Path]:
        """The pages and folders that a site generator may serve at this path."""
        if len(path.parts) > _MAX_STEPS:
            return []
        is_index = _slug(path.name) == "index" and path != self._repository.root
        return self._with_slugs_of(path.parent if is_index else path)

    def _with_slugs_of(self, path: Path) -> list[Path]:
        if path not in self._by_slugs:
            folders = self._with_slugs_of(path.parent) if path.name else []
            slug = _slug(path.name)
            self._by_slugs[path] = [folder / name for folder in folders for name in self._listing(folder).get(slug, ())]
        return self._by_slugs[path]

    def pages_among(self, paths: list[Path]) -> list[Path]:
        """The files, and the index pages of the folders."""
        slugs = ("index", "_index", "readme")
        indexes = [path / name for path in paths for slug in slugs for name in self._listing(path).get(slug, ())]
        return [path for path in (*paths, *indexes) if path.is_file()]

    def path_on_own_site(self, url: str) -> tuple[Site, str] | None:
        """The site of this repository that a URL points into, and the path from its root."""
        address = re.sub(r"^https?://(?:www\.)?", "", url)
        for site in self._all_sites:
            for root in site.addresses:
                if address.lower().startswith(f"{root}/"):
                    return site, address[len(root) :]
        return None

    @cached_property
    def _all_sites(self) -> list[Site]:
        root = self._repository.root
        folders = (root, *(root / name for name in ("site", "website", "docs")))
        return list(dict.fromkeys(filter(None, map(self.site_of, folders))))

    def starts_of(self, folder: Path, target: str) -> list[Path]:
        """The folders that a link from the site's root may start at: those that have its first step."""
        if folder not in self._starts:
            above = list(self._repository.folders_above(folder))
            starts = [each / inner for each in above for inner in (*STATIC_FOLDERS, "content")]
            starts += [each / "en" for each in above if each.name in ("content", "docs")]
            self._starts[folder] = [start for start in starts if self._listing(start)]
        step = _slug(target.strip("/").partition("/")[0])
        return [start for start in self._starts[folder] if step in self._listing(start)]


class Site:
    """A folder with the settings of a site generator, such as Hugo, MkDocs or Docusaurus."""

    def __init__(self, checkout: Checkout, routes: Routes, folder: Path) -> None:
        self._checkout = checkout
        self._routes = routes
        self._folder = folder

    @cached_property
    def _generator_files(self) -> str:
        return " ".join(filter(_SITE_FILES.fullmatch, os.listdir(self._folder)))

    def bases_of(self, page: Path) -> list[Path]:
        """The folders, besides its own, from which a browser may resolve the page's links."""
        if re.search(r"conf\.py|doom|rspress", self._generator_files):  # these resolve links from the source file
            return []
        is_index = page.stem.lower() in ("index", "_index", "readme")
        bases = [] if is_index else [page.parent / page.stem]  # `a.md` served as `a/`
        if "docusaurus" in self._generator_files and (is_index or page.stem == page.parent.name):
            bases.append(page.parent.parent)  # `a/index.md` served as `a`
        return bases

    def twins(self, path: Path) -> list[Path]:
        """Other files that may be served in place of `path`: the English page, or a static file."""
        inner = path.as_posix().removeprefix(f"{self._folder.as_posix()}/")
        found = re.fullmatch(r"content/(?:[a-z]{2}(?:[-_]\w+)?/)?(.*)|i18n/[^/]+/[^/]+/current/(.*)", inner)
        if not found:
            return []
        homes = ("content/en", "static") if found[1] is not None else ("docs",)
        return [self._folder / home / (found[1] or found[2] or "") for home in homes]

    @cached_property
    def _settings(self) -> str:
        names = (*self._generator_files.split(), "config.toml", "config.yaml", "config/_default/hugo.toml")
        return "\n".join(self._checkout.read(self._folder / name) for name in names)

    @cached_property
    def addresses(self) -> list[str]:
        """Where the site is published, without the scheme."""
        declared = [address.lower().rstrip("/") for address in _SITE_URL.findall(self._settings)]
        return [*declared, *(f"{name}.sigs.k8s.io" for name in self._checkout.repository.names)]

    def lacks(self, route: str) -> bool:
        """Whether the site surely serves nothing at this path. One with an unknown first step may be another's."""
        step = route.strip("/").partition("/")[0]
        homes = ("content/en", "content", "static", "docs", "site-src")
        starts = [self._folder / home for home in homes if step and (self._folder / home / step).is_dir()]
        paths = [Path(os.path.normpath(start / route.strip("/"))) for start in starts]
        return bool(paths) and not any(map(self._routes.served_at, paths)) and not self.redirects(route)

    @property
    def finds_source_files_from_root(self) -> bool:
        return "docusaurus" in self._generator_files

    @cached_property
    def may_rewrite_links(self) -> bool:
        """Whether a link hook or a `<base>` may start a relative link at the root. Hugo adds a hook for languages."""
        layouts = [path for path in self._checkout.with_suffix(".html") if "layouts" in path.parts]
        has_hook = any(path.stem == "render-link" or "<base " in self._checkout.read(path) for path in layouts)
        return has_hook or len(set(re.findall(r"\[languages\.([\w-]+)", self._settings))) > 1

    @cached_property
    def _pages(self) -> list[Path]:
        pages = []
        for top, folders, names in os.walk(self._folder):
            folders[:] = [
                name for name in folders if name not in ("node_modules", "vendor", "themes") and name[0] != "."
            ]
            pages += [Path(top, name) for name in names if _PAGE_SUFFIX.search(name)]
        return pages

    def has_page(self, name: str) -> bool:
        """Whether any page's path ends in the name, which is how Hugo finds one."""
        ending = "/" + re.sub(r"^(?:\.{0,2}/)+", "", name).strip("/").lower()
        return any(route.endswith(ending) for route in self._page_routes)

    @cached_property
    def _page_routes(self) -> list[str]:
        return [re.sub(r"/_?index$", "", _PAGE_SUFFIX.sub("", page.as_posix().lower())) for page in self._pages]

    @cached_property
    def _other_routes(self) -> set[str]:
        """The routes that front matter and redirects add. They are read only once a link seems broken."""
        declared = [
            route
            for name in _REDIRECT_FILES
            for route in re.findall(
                r"""^[ \t]*(?:from\s*=\s*["'])?(/[^\s"']+)""", self._checkout.read(self._folder / name), re.M
            )
        ]
        for page in (page for page in self._pages if page.suffix in (".md", ".mdx")):
            front = re.match(r"(---|\+\+\+)\n(.*?)\n\1", self._checkout.read(page), re.S)
            for value in _RENAMING_KEYS.findall(front[2]) if front else ():
                declared += re.findall(r"[\w./-]{2,}", value)
        return {route.strip("/").lower() for route in declared}

    def redirects(self, target: str) -> bool:
        route = re.sub(r"^(?:\.{0,2}/)+", "", target).strip("/").lower()
        prefixes = (known.removesuffix("*") for known in self._other_routes if known.endswith("/*"))
        if any(f"{route}/".startswith(prefix) for prefix in prefixes):
            return True
        return any(f"/{known}".endswith(f"/{route}") or route.endswith(f"/{known}") for known in self._other_routes)
