"""Runs the checks on a page, or on every page under some paths."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from guidecheck.errors import GuideError, Location, UsageError
from guidecheck.guides import PAGE_SUFFIXES, Page, read_page
from guidecheck.guides.limits import LimitExceeded
from guidecheck.guides.reading import MANIFEST_SUFFIXES
from guidecheck.guides.repository import TEXT_SUFFIXES, Repository, read_text, shown_path
from guidecheck.lint.checkout import FOLDERS_OF_OTHERS, Checkout
from guidecheck.lint.checks.code.data import check_data
from guidecheck.lint.checks.code.dockerfiles import check_dockerfiles
from guidecheck.lint.checks.code.expansion import check_expansion
from guidecheck.lint.checks.code.own_python import check_own_python
from guidecheck.lint.checks.code.python_names import check_python_names
from guidecheck.lint.checks.code.python_slips import check_python_slips
from guidecheck.lint.checks.code.scripts import check_scripts
from guidecheck.lint.checks.code.shell_state import check_shell_state
from guidecheck.lint.checks.commands.made import check_made_things
from guidecheck.lint.checks.commands.programs import check_commands
from guidecheck.lint.checks.links.targets import check_links
from guidecheck.lint.checks.manifests.objects import check_objects
from guidecheck.lint.checks.manifests.routes import check_routes
from guidecheck.lint.checks.manifests.schema import check_schemas
from guidecheck.lint.checks.manifests.serving import check_serving
from guidecheck.lint.checks.manifests.values import check_values
from guidecheck.lint.checks.manifests.yaml_slips import check_yaml_slips
from guidecheck.lint.checks.names.selectors import check_selectors
from guidecheck.lint.checks.names.undefined import check_names
from guidecheck.lint.checks.retired import check_retired
from guidecheck.lint.checks.terms.misspelt import check_spelling
from guidecheck.lint.checks.terms.unknown import check_terms
from guidecheck.lint.context import Context
from guidecheck.lint.finding import RULES, Edit, Finding, as_warning, finding
from guidecheck.lint.genres import is_scaffold
from guidecheck.lint.guesses import with_guesses
from guidecheck.lint.intent import is_on_purpose
from guidecheck.lint.parallel import processes_for, spread
from guidecheck.lint.settings import LintSettings, advice_on_rule
from guidecheck.masking import Concealer

_WRONG_IN_SKETCHES = ("duplicate-key", "yaml-parse", "undefined-name", "noop-sed", "missing-field")
_NOT_DOCS = FOLDERS_OF_OTHERS | {"testdata", "snapshots", "__snapshots__", "helmify"}
_IS_GENERATED = re.compile(r"openAPIV3Schema|controller-gen\.kubebuilder\.io/|(?m:^(?:openapi|swagger):)")


def _check_reading(context: Context) -> Iterator[Finding]:
    for remark in context.page.remarks:
        if remark.rule in ("unreadable", "limit") and not remark.where.path.lower().endswith(TEXT_SUFFIXES):
            continue  # a command takes it from the repository, and nobody means it to be read
        # A proposal may sketch several alternatives in one fence, and name files that are yet to be written.
        may_be_sketch = context.is_dated and remark.rule in _WRONG_IN_SKETCHES
        certain, edits = remark.certain and not may_be_sketch, [Edit(*edit) for edit in remark.edits]
        yield finding(remark.rule, remark.where, remark.message, certain=certain, edits=edits)
    for suppression in context.page.suppressions:
        for rule in set(suppression.rules) - RULES.keys():
            yield finding("directive", suppression.where, f"there is no lint rule `{rule}`; {advice_on_rule(rule)}")


CHECKS: tuple[Callable[[Context], Iterator[Finding]], ...] = (
    _check_reading,
    check_schemas,
    check_objects,
    check_values,
    check_serving,
    check_routes,
    check_yaml_slips,
    check_names,
    check_selectors,
    check_commands,
    check_scripts,
    check_dockerfiles,
    check_made_things,
    check_shell_state,
    check_expansion,
    check_python_names,
    check_python_slips,
    check_own_python,
    check_data,
    check_terms,
    check_retired,
    check_spelling,
    check_links,
)


def lint_page(page: Page, settings: LintSettings) -> list[Finding]:
    """The findings in a page and in its assets, by file and line."""
    return in_order(_findings(page, settings, {}))


def lint_paths(paths: Iterable[Path], settings: LintSettings) -> list[Finding]:
    """The findings in files, and in the pages and manifests under folders. Raises UsageError for a missing path."""
    settings.validate()
    checkouts: dict[Repository, Checkout] = {}

    def lint_file(path: Path) -> list[Finding]:
        try:
            return _findings(read_page(path, with_steps=False), settings, checkouts)
        except GuideError as error:
            rule = "limit" if isinstance(error, LimitExceeded) else "unreadable"
            where = error.where or Location(shown_path(path))
            return [] if rule in settings.disable else [finding(rule, where, error.message)]

    files = files_to_lint(paths, settings)
    return in_order(chain.from_iterable(spread(lint_file, files, processes_for(len(files)))))


def _findings(page: Page, settings: LintSettings, checkouts: dict[Repository, Checkout]) -> list[Finding]:
    repository = page.repository
    excluded = {path for path in page.files if settings.excludes(path, repository.root if repository else Path.cwd())}
    if page.path in excluded:
        return []
    checkout = checkouts.setdefault(repository, Checkout(repository)) if repository else None
    page, guessed_lines = with_guesses(page)
    context = Context(page, settings, checkout)
    found = [
        _finished(context, each, guessed_lines)
        for check in CHECKS
        for each in check(context)
        if not (each.rule in settings.disable or each.path in excluded or is_suppressed(page, each))
    ]
    found = _without_echoes(found)
    return without_secrets(page, found) if found else []


def _without_echoes(found: list[Finding]) -> list[Finding]:
    """Drops a guess about a line where a surer check has already named the mistake."""
    explained = {(each.path, each.line) for each in found if each.rule != "misspelling"}
    proven = {(each.path, each.line) for each in found if each.rule not in ("misspelling", "unknown-term")}
    errors = {(each.path, each.line, each.rule) for each in found if each.severity == "error"}

    def is_echo(each: Finding) -> bool:
        if each.rule == "misspelling":
            return (each.path, each.line) in explained
        if each.rule == "unknown-term":
            return (each.path, each.line) in proven
        return each.severity == "warning" and (each.path, each.line, each.rule) in errors

    return [each for each in found if not is_echo(each)]


def _finished(context: Context, found: Finding, guessed_lines: set[Location]) -> Finding:
    """Makes the finding's edits exact, or makes it a warning if the mistake is on purpose or may be in no code."""
    if Location(found.path, found.line) in guessed_lines or is_on_purpose(context, found):
        return as_warning(found)
    return replace(found, edits=context.editor.made_exact(found.path, found.edits))


def is_suppressed(page: Page, found: Finding) -> bool:
    covering = (off for off in page.suppressions if off.where.path == found.path and found.line in off.lines)
    return any(not off.rules or found.rule in off.rules for off in covering)


def without_secrets(page: Page, findings: list[Finding]) -> list[Finding]:
    """Masks the page's secrets in messages, and drops the edits that would carry one into a report."""
    conceal = Concealer()
    conceal.learn_page(page)

    def masked(found: Finding) -> Finding:
        is_clean = all(conceal(edit.old) == edit.old for edit in found.edits)
        return replace(found, message=conceal.sentence(found.message), edits=found.edits if is_clean else ())

    return list(map(masked, findings))


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """Sorts the findings and keeps each mistake once, though several pages or several checks may report it."""
    unique: dict[tuple[str, int, str, str], Finding] = {}
    for each in sorted(findings):
        is_one_a_line = each.rule.endswith(("-syntax", "-parse", "missing-field")) and not each.edits
        unique.setdefault((each.path, each.line, each.rule, "" if is_one_a_line else each.message), each)
    return list(unique.values())


def files_to_lint(paths: Iterable[Path], settings: LintSettings) -> list[Path]:
    files: dict[str, Path] = {}
    for path in paths:
        if not os.path.exists(path):
            raise UsageError(f"{path} does not exist", fix="name pages, manifests or folders that hold them")
        if not path.is_dir() and path.suffix.lower() not in PAGE_SUFFIXES:
            raise UsageError(
                f"{path} is not a page or a manifest", fix=f"name a file that ends in {', '.join(PAGE_SUFFIXES)}"
            )
        for file in _under(path) if path.is_dir() else [path]:
            if not (settings.exclude and settings.excludes(str(file), Repository.around(file).root)):
                files.setdefault(os.path.realpath(file), file)
    return list(files.values())


def _under(folder: Path) -> Iterator[Path]:
    for top, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _is_passed_over(Path(top, name)))
        yield from filter(_is_wanted, (Path(top, name) for name in sorted(names)))


def docs_among(files: Iterable[Path]) -> list[Path]:
    """The files that lint would take if it were given the current folder."""
    return [
        file
        for file in files
        if (file.is_dir() or _is_wanted(file)) and not any(map(_is_passed_over, Path(os.path.relpath(file)).parents))
    ]


def _is_passed_over(folder: Path) -> bool:
    if folder.name == "templates":
        return (folder.parent / "Chart.yaml").exists()
    return folder.name in _NOT_DOCS or (folder.name.startswith(".") and folder.name != "..")


def _is_wanted(path: Path) -> bool:
    if not path.name.lower().endswith(PAGE_SUFFIXES):
        return False
    is_stray_link = path.is_symlink() and not (Repository.around(path).holds(path) and path.is_file())
    return not is_stray_link and (path.suffix.lower() not in MANIFEST_SUFFIXES or _is_example(path))


def _is_example(path: Path) -> bool:
    """Whether the file is a manifest that someone wrote, and not settings, data or generated definitions."""
    if is_scaffold(path.as_posix()):
        return False
    try:
        content = read_text(path).content
    except GuideError:
        return False
    is_manifest = re.search(r"""(?mi)^[\s{-]{0,8}["']?apiVersion["']?\s*:""", content)
    return bool(is_manifest) and not _IS_GENERATED.search(content)
