"""Finds a path, anywhere in a page's code, that is plainly meant to lead into the repository and does not.

The sign is that part of it fits: its folders exist, or its file does in another place or under a like name. The
reader may have such a path all the same, so these are warnings.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from guidecheck.errors import Location
from guidecheck.lint.checkout import Checkout, is_copy
from guidecheck.lint.checks.commands.inputs import may_be_made
from guidecheck.lint.context import Context
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.spelling import is_in_series, nearest, suggesting

_PATH = re.compile(
    r"(?<![\w./$:{}<>~\\*)\]-])((?:~|\$\{?\w+\}?|\$\(pwd\))?/|(?:\.\.?/)*)"
    r"(\w[\w.-]*+(?:/\w[\w.-]*+)*+)/?(?![$*{<\[(:])"
)
_ADDRESS = re.compile(r"(?:\w+://|git@|(?<![\w./-])(?:[\w-]+\.)+(?:com|io|org|dev|net|ai|co)/)\S+| (?:#|//).*")
_SOURCE_FILE = re.compile(
    r".+\.(?:ya?ml|sh|py|sbatch|slurm|json|toml|tf|tfvars|go|whl)|.*requirements.*\.txt|Dockerfile.*"
)
_TAKES_FOLDER = re.compile(r"(?:\bcd|\bpushd| -[kfC]|kustomize(?: build)?|helm (?:install|upgrade|template) .*) +$")
_TAKES_FILE = re.compile(r"(?:\b(?:(?:ba)?sh|source|python[\d.]*|sbatch)| -[fr]) +$")
_WRITES = re.compile(
    r"(?:>| -[oO]|-[\w-]*(?:out|save|dest|log|result|export|dump|report|kubeconfig|target|write)[\w-]*)[ =\"']*$"
    r"|\b(?:mkdir|touch|tee|rm|clone|ln|wget|echo|printf|gsutil|s3|mountPath|open)\b"
    r"|\b(?:cp|mv|scp|COPY|ADD) +[^-\s]\S* "
)
_SYSTEM_FOLDER = re.compile(r"/(?:etc|usr|var|tmp|dev|proc|sys|run|bin|lib)/|.*site-packages")
_CHART_FOLDERS = ("helm", "chart", "charts", "helm-chart", "helm-charts", "deploy", "deployments")
_MAX_NAMESAKES = 6
_MAX_PATHS = 200  # each missing one costs a pass over the page


@dataclass(frozen=True)
class _Path:
    start: str  # such as `./`, `/` or `$HOME/`, or nothing
    steps: tuple[str, ...]
    before: str  # the text before it on its line
    where: Location

    @property
    def written(self) -> str:
        return self.start + "/".join(self.steps)

    @property
    def is_file(self) -> bool:
        return bool(_SOURCE_FILE.fullmatch(self.steps[-1]))

    @property
    def is_relative(self) -> bool:
        return not self.start or self.start.startswith(".")


def check_paths(context: Context) -> Iterator[Finding]:
    checkout = context.checkout
    if not checkout or not checkout.repository.is_checkout or checkout.is_website or context.is_dated:
        return
    paths = list(_paths_in(context))
    judge = _Judge(context, checkout)
    for path in list({path.steps: path for path in reversed(paths)}.values())[-_MAX_PATHS:]:
        if message := judge.mistake_in(path):
            reading_lines = {each.where.line for each in paths if each.steps[-1] == path.steps[-1]}
            if not may_be_made(context, checkout, "/".join(judge.inner_steps(path)), reading_lines):
                yield finding("missing-file", path.where, message, certain=False)


def _paths_in(context: Context) -> Iterator[_Path]:
    for line, whole in context.code_rows:
        row = _ADDRESS.sub(" ", whole) if "/" in whole or "." in whole else ""
        for match in _PATH.finditer(row):
            if "/" in match[0] or "." in match[2]:
                steps = tuple(match[2].rstrip(".").split("/"))
                path = _Path(match[1], steps, row[: match.start()], Location(context.page.path, line))
                is_path = path.is_file or _TAKES_FOLDER.search(path.before) or (path.start == "./" and steps[1:])
                if is_path and not (_WRITES.search(path.before) or _SYSTEM_FOLDER.match(path.written)):
                    yield path


def _is_remote_chart(context: Context, path: _Path) -> bool:
    is_like_chart = not path.start and len(path.steps) == 2 and "helm " in path.before and not path.is_file
    return is_like_chart and (path.steps[0] not in _CHART_FOLDERS or f"repo add {path.steps[0]} " in context.source)


def _is_within(some: tuple[str, ...], others: tuple[str, ...]) -> bool:
    """Whether the steps stand among the others, in the same order."""
    remaining = iter(others)
    return all(step in remaining for step in some)


class _Judge:
    def __init__(self, context: Context, checkout: Checkout) -> None:
        self._context = context
        self._checkout = checkout
        self._folder = Path(os.path.realpath(context.page.path)).parent

    def inner_steps(self, path: _Path) -> tuple[str, ...]:
        """The steps after the folder of the clone, or all of them if the path does not name that."""
        names = self._checkout.repository.names
        clones = (index for index, step in enumerate(path.steps[:-1]) if step.lower() in names)
        return path.steps[next(clones, -1) + 1 :]

    def mistake_in(self, path: _Path) -> str | None:
        steps = self.inner_steps(path)
        if not self._other_clones.isdisjoint(path.steps) or _is_remote_chart(self._context, path):
            return None
        if len(path.steps) == 1:
            return self._bare_name(path) if path.is_relative and path.is_file else None
        ending = "/".join(steps if path.is_relative else steps[-2:])
        if self._checkout.ending_in(ending) or self._checkout.has_path_ending_in(ending):
            return None
        meant = self._moved(path, steps) or self._renamed(path, steps) or self._under_misnamed_folder(path)
        if meant or self._leads_deep(path, steps):
            shown = self._checkout.shown(meant) if meant else None
            return f"neither this page nor the repository has `{path.written}`{suggesting(shown)}"
        return None

    @cached_property
    def _other_clones(self) -> set[str]:
        """The names of other repositories that the page clones."""
        names = re.findall(r"git clone .*?[:/][\w.-]+/([\w.-]+?)(?:\.git)?/?(?![\w./-])", self._context.source)
        return {name for name in names if name.lower() not in self._checkout.repository.names}

    def _namesakes(self, name: str) -> list[Path]:
        return [each for each in self._checkout.named(name) if not is_copy(self._checkout.shown(each))]

    def _moved(self, path: _Path, steps: tuple[str, ...]) -> Path | None:
        """The file of the same name whose way has some more folders, one fewer or one other."""
        namesakes, folders = self._namesakes(steps[-1]), steps[:-1]
        if self._other_clones and len(folders) < 2 and steps == path.steps:
            return None
        for each in namesakes if len(namesakes) <= _MAX_NAMESAKES else ():
            way = each.relative_to(self._checkout.root).parts[:-1]
            shared = len({*folders} & {*way})
            is_distinct = len(namesakes) == 1 and path.is_file and path.is_relative
            if (path.is_relative and _is_within(folders, way)) or (shared and is_distinct) or shared > 1:
                return each
            if is_distinct and ("/".join((*way[-1:], each.name)) in self._context.source or len(each.stem) > 14):
                return each
        return None

    def _renamed(self, path: _Path, steps: tuple[str, ...]) -> Path | None:
        """The file of a like name in a folder that the path may mean."""
        ending = "/".join(steps[:-1] if path.is_relative else steps[:-1][-1:])
        folders = self._checkout.ending_in(ending) if ending else [self._checkout.root]
        return next(filter(None, (self._like(steps[-1], folder) for folder in folders[:_MAX_NAMESAKES])), None)

    def _like(self, name: str, folder: Path, apart_from: str = "") -> Path | None:
        """The file in the folder that has a like name, apart from those that a text names."""
        stem, suffix = os.path.splitext(name)
        siblings = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
        stems = {
            each: os.path.splitext(each)[0] for each in siblings if not (is_in_series(name, each) or each in apart_from)
        }
        of_type = {other: each for each, other in stems.items() if each == other + suffix}
        extended = (each for each in of_type if re.fullmatch(rf"{re.escape(stem)}[-_][a-z]+", each))
        meant = nearest(stem, of_type, 0.8) or next(extended, None)
        respelt = (each for each, other in stems.items() if other == stem and {each[-3:], name[-3:]} == {"yml", "aml"})
        return folder / found if (found := of_type[meant] if meant else next(respelt, None)) else None

    def _under_misnamed_folder(self, path: _Path) -> Path | None:
        """The path that exists if its first folder is exchanged for one of a like name, or for the clone's."""
        checkout, (top, *rest) = self._checkout, path.steps
        for start in checkout.repository.folders_above(self._folder) if path.is_relative else ():
            holders = (each for each in sorted(os.listdir(start)) if os.path.exists(start.joinpath(each, *rest)))
            if meant := nearest(top, holders, 0.6):
                return start.joinpath(meant, *rest)
        is_like_clone = path.is_relative and nearest(top, checkout.repository.names, 0.75)
        return checkout.root.joinpath(*rest) if is_like_clone and checkout.root.joinpath(*rest).exists() else None

    def _leads_deep(self, path: _Path, steps: tuple[str, ...]) -> bool:
        """Whether so many of the path's folders exist that it cannot mean others."""
        checkout, folders = self._checkout, steps[:-1]
        if folders[1:] and checkout.ending_in("/".join(folders[-2:])):
            return True
        if steps != path.steps and not path.start.startswith("/") and folders and (checkout.root / steps[0]).is_dir():
            return True
        if not path.is_relative and steps == path.steps:
            return False
        starts = list(checkout.repository.folders_above(self._folder))
        if any(os.path.isdir(start.joinpath(*folders[:2])) for start in starts if folders[1:]):
            return True
        homes = (start.joinpath(*folders) for start in starts if folders and path.is_file and not self._other_clones)
        return any(any(home.glob(f"*{Path(steps[-1]).suffix}")) for home in homes if os.path.isdir(home))

    def _bare_name(self, path: _Path) -> str | None:
        name, checkout = path.steps[0], self._checkout
        if self._other_clones:
            return None
        if not checkout.named(name):
            is_readme = Path(self._context.page.path).stem.lower() == "readme"
            meant = self._like(name, self._folder, self._context.source) if is_readme else None
            if not meant:
                return None
            return f"neither this page nor the repository has `{name}`{suggesting(checkout.shown(meant))}"
        homes = [each.parent for each in checkout.named(name)]
        is_run = path.start == "./" or (not path.start and _TAKES_FILE.search(path.before))
        if not is_run or homes[1:] or homes[0] in (checkout.root, self._folder) or not name.endswith((".sh", ".py")):
            return None
        # The page may send its reader there, and a module of a package is hardly the script that is meant.
        if homes[0].name.lower() in self._context.source.lower() or os.path.exists(homes[0] / "__init__.py"):
            return None
        return f"`{name}` is in `{checkout.shown(homes[0])}`, and this page never leads there"
