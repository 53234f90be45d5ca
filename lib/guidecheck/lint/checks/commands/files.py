"""Finds files and scripts that a command needs, and that neither the page nor the repository has.

A reader may stand in any folder, so a path counts as present if any path of the repository ends in it.
"""

from __future__ import annotations

import os
import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from guidecheck.errors import Location
from guidecheck.guides.model import Command
from guidecheck.lint.checkout import Checkout
from guidecheck.lint.checks.commands.inputs import MAKES_FILE, files_read, may_be_made, operands_read
from guidecheck.lint.checks.commands.make import check_make
from guidecheck.lint.checks.commands.usage import Usage
from guidecheck.lint.context import Context, line_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.spelling import slip_of, suggesting

_ON_ANY_MACHINE = re.compile(r"/(?:etc|usr|var|opt|home|root|tmp|mnt|dev|proc|sys|run|bin|lib|app|data|workspace)/")
# After one of these, the reader has files that lint cannot see, or is on another machine.
_LEAVES_REPOSITORY = re.compile(
    r"git (?:clone|checkout|switch|submodule)|gh repo|tar |unzip |helm (?:pull|fetch|create)|ssh |\S+ (?:init|new)\b"
    r"|(?:docker|podman|kubectl|oc) .*(?:run|exec|rsh) .*-(?:it|ti)\b|curl .*(?:install|download)"
)
_SPEAKS_OF_SOURCES = re.compile(r"(?i)clon|repo\b|repositor|check ?out|download|directory|folder|github\.com")
_SENDS_ELSEWHERE = re.compile(r"(?i)\bcd |\b(?:go|navigate|change|switch|move) (?:in)?to|(?:from|in|under) the `")


def check_files(context: Context, usages: list[Usage]) -> Iterator[Finding]:
    if not context.checkout or context.is_dated:
        return
    by_command = {id(usage.command): usage for usage in usages}
    commands = _commands_in_repository(context, context.checkout)
    needed = [(name, line_of(each, name)) for each in commands for name in files_read(each, by_command.get(id(each)))]
    files = _Files(context, context.checkout, {where.line for _, where in needed})
    for name, where in needed:
        yield from files.check(name, where)
    yield from _check_after_cd(context, context.checkout, commands, by_command)
    for command in (each for each in commands if each.words[0] == "make"):
        folders = (folder for flag, folder in pairwise(command.words) if flag == "-C")
        if all(_is_own_folder(context.checkout, each) for each in folders):
            yield from check_make(context, context.checkout, command)
    for command in context.page.commands:
        usage = by_command.get(id(command))
        for name in operands_read(command, usage):
            yield from _check_stray_start(context.checkout, name, line_of(command, name))


def _check_stray_start(checkout: Checkout, name: str, where: Location) -> Iterator[Finding]:
    """Warns of a `/` or a `$` before what would otherwise be a path of the repository."""
    is_absolute = name.startswith("/") and name.count("/") > 2 and not _ON_ANY_MACHINE.match(name)
    is_variable = re.fullmatch(r"\$[a-z]\w+\.(?:ya?ml|sh|py|json)", name)
    found = checkout.ending_in(name[1:].rstrip("/")) if is_absolute or is_variable else []
    # A folder whose whole content is copied into an image holds the image's paths from the root.
    if found and not any(re.search(r"(?i)root", step) for step in checkout.shown(found[0]).split("/")[:1]):
        message = f"`{name}` starts with a stray `{name[0]}`; the repository has `{checkout.shown(found[0])}`"
        yield finding("missing-file", where, message, certain=False)


def _check_after_cd(
    context: Context, checkout: Checkout, commands: list[Command], usages: dict[int, Usage]
) -> Iterator[Finding]:
    """Warns of a file that the repository has, but not in the folder that a `cd` in the same block has entered."""
    for index, cd in enumerate(commands):
        inner = _inside(checkout, cd.words[-1]) if cd.words[0] == "cd" else ""
        folders = checkout.ending_in(inner) if inner and ".." not in cd.words[-1] else []
        block = bisect_right(context.block_starts, cd.where.line)
        for command in commands[index + 1 :] if len(folders) == 1 else ():
            is_next = 0 <= command.where.line - cd.where.line < 4
            if not is_next and bisect_right(context.block_starts, command.where.line) != block:
                break
            for name in files_read(command, usages.get(id(command))) if command.words[0] != "cd" or is_next else ():
                path = _inside(checkout, name)
                found = (
                    sorted(checkout.ending_in(path), key=lambda each: folders[0] not in each.parents) if path else []
                )
                others = (
                    row for line, row in enumerate(context.editor.rows(command.where.path)) if line not in command.lines
                )
                is_made = any(name in row and MAKES_FILE.search(row) for row in others)
                is_elsewhere = found and (folders[0] in found[0].parents or ("/" in path and command.words[0] != "cd"))
                if is_elsewhere and not os.path.exists(folders[0] / name) and not is_made:
                    message = f"`{inner}` has no `{name}`; did you mean `{checkout.shown(found[0])}`?"
                    yield finding("missing-file", line_of(command, name), message, certain=False)
            if command.words[0] in ("cd", "pushd", "popd"):
                break


def _commands_in_repository(context: Context, checkout: Checkout) -> list[Command]:
    """The commands that the reader runs among this repository's files: at first, and after cloning it."""
    commands, is_inside = [], True
    for command in context.page.commands:
        line = " ".join(command.words)
        if _LEAVES_REPOSITORY.match(line):
            is_inside = _clones_head_of(checkout, line)
        is_leaving = command.words[0] in ("cd", "pushd") and not _is_own_folder(checkout, command.words[-1])
        if is_inside and (is_leaving or not command.guarded):
            commands.append(command)
        is_inside = is_inside and not is_leaving
    return commands


def _clones_head_of(checkout: Checkout, line: str) -> bool:
    url = re.fullmatch(r"git clone (?:--\S+ )*\S+/([\w.-]+?)(?:\.git)?/?", line)
    return bool(url and url[1].lower() in checkout.repository.names)


def _is_own_folder(checkout: Checkout, name: str) -> bool:
    inner = _inside(checkout, name)
    return inner in ("", "-") or bool(checkout.ending_in(inner))


def _inside(checkout: Checkout, name: str) -> str:
    """The path without its leading `../`, and without the folder of the clone."""
    steps = [step for step in posixpath.normpath(name).split("/") if step not in (".", "..")]
    return "/".join(steps[1:] if steps and steps[0].lower() in checkout.repository.names else steps)


class _Files:
    def __init__(self, context: Context, checkout: Checkout, reading_lines: set[int]) -> None:
        self._context = context
        self._checkout = checkout
        self._reading_lines = reading_lines
        self._folder = Path(os.path.realpath(context.page.path)).parent

    def check(self, name: str, where: Location) -> Iterator[Finding]:
        checkout, inner = self._checkout, _inside(self._checkout, name)
        if not inner or self._is_known_to_page(name, where) or os.path.exists(self._folder / name):
            return
        if may_be_made(self._context, checkout, inner, self._reading_lines):
            return
        if checkout.has_path_ending_in(inner):
            yield from self._check_start(name, inner, where)
            return
        folder = self._deepest_folder(inner)
        meant = self._meant(inner, folder)
        message = f"neither this page nor the repository has `{name}`" + suggesting(meant)
        if folder and not checkout.is_website:
            is_near = meant is not None or folder.as_posix().endswith(f"/{posixpath.dirname(inner)}")
            yield finding("missing-file", where, message, certain=is_near and (bool(meant) or "/" in inner))
        elif self._is_self_contained:
            certain = "/" in inner and not self._context.mentions(posixpath.basename(inner))
            yield finding("missing-file", where, message, certain=certain and not checkout.is_website)

    def _check_start(self, name: str, inner: str, where: Location) -> Iterator[Finding]:
        """Warns of a path that only exists further down, on a page that has not sent its reader there."""
        checkout, page = self._checkout, self._context.page
        starts = checkout.repository.folders_above(self._folder)
        if (
            checkout.is_website
            or ".." in name
            or any(os.path.exists(start / each) for start in starts for each in (name, inner))
        ):
            return
        is_entered = any(each.words[0] == "cd" and each.where == where for each in page.commands)
        is_from_clone = inner != posixpath.normpath(name) and (is_entered or "/" in inner)
        entered = [each.words[-1] for each in page.commands if each.words[0] in ("cd", "pushd") and each.where <= where]
        has_moved = any(_inside(checkout, each) for each in entered) or _SENDS_ELSEWHERE.search(page.prose)
        if (is_from_clone or ("/" in inner and not has_moved)) and len(found := checkout.ending_in(inner)) == 1:
            message = f"from the repository's root, `{inner}` is `{checkout.shown(found[0])}`"
            yield finding("missing-file", where, message, certain=False)

    @cached_property
    def _is_self_contained(self) -> bool:
        """Whether the page spells out manifests, and nowhere expects its reader to have a repository's files."""
        page = self._context.page
        spells_out = any(document.verb and document.where.path == page.path for document in page.documents)
        return spells_out and not _SPEAKS_OF_SOURCES.search(page.prose)

    def _is_known_to_page(self, name: str, where: Location) -> bool:
        """Whether reading the page already found the manifest, or already reported it as missing."""
        page = self._context.page
        command = next(each for each in page.commands if each.where.path == where.path and where.line in each.lines)
        if any(remark.where == command.where for remark in page.remarks):
            return True
        is_sent = any(document.sent_at == command.where for document in page.documents)
        return is_sent and not any(link.target == name for link in page.unread)

    def _deepest_folder(self, inner: str) -> Path | None:
        """The repository's folder that the path gets furthest into. A README's bare names start in its own."""
        steps = inner.split("/")[:-1]
        starts = list(self._checkout.repository.folders_above(self._folder))
        for count in range(len(steps), 0, -1):
            for start in starts:
                if os.path.isdir(folder := start.joinpath(*steps[:count])):
                    return folder
        is_readme = Path(self._context.page.path).stem.lower() == "readme"
        return self._folder if is_readme and not steps else None

    def _meant(self, inner: str, folder: Path | None) -> str | None:
        name = posixpath.basename(inner)
        steps = inner.split("/")
        for shorter in ("/".join(steps[:index] + steps[index + 1 :]) for index in range(1, len(steps) - 1)):
            if os.path.exists(self._checkout.root / shorter):
                return shorter
        if "/" in inner and len(namesakes := self._checkout.named(name)) == 1:
            return self._checkout.shown(namesakes[0])
        siblings = sorted(os.listdir(folder)) if folder else []
        retyped = (each for each in siblings if {each, name} == {f"{name[:-3]}.sh", f"{name[:-3]}.py"})
        sibling = next(retyped, None) or slip_of(name, siblings)
        return self._checkout.shown(folder / sibling) if folder and sibling else None
