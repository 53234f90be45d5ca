"""Collects the needs of all pages, asks about each once and in parallel, and turns the answers into findings."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from guidecheck.errors import GuideError
from guidecheck.guides import read_page
from guidecheck.lint.context import Context
from guidecheck.lint.engine import files_to_lint, in_order, is_suppressed, without_secrets
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.online.access import OnlineAccess, Unanswered
from guidecheck.lint.online.cache import FoundCache
from guidecheck.lint.online.client import WebClient
from guidecheck.lint.online.needs import Need, NeedOnPage, Presence
from guidecheck.lint.online.subjects.charts import find_charts
from guidecheck.lint.online.subjects.downloads import find_downloads
from guidecheck.lint.online.subjects.images import find_images
from guidecheck.lint.online.subjects.models import find_models
from guidecheck.lint.online.subjects.packages import find_packages
from guidecheck.lint.online.survey import PageSurvey
from guidecheck.lint.settings import LintSettings

_FINDERS: tuple[Callable[[PageSurvey], Iterator[NeedOnPage]], ...] = (
    find_images,
    find_downloads,
    find_charts,
    find_models,
    find_packages,
)
_THREADS = 32
_SPEAKS_OF_TOKEN = re.compile(
    r"(?i)(?:hf|hugging[ _-]?face|hub|access)[\w -]{0,12}(?:token|secret)|gated\b|(?:cli|auth|notebook)[ _]login"
)


def lint_online(
    paths: Iterable[Path], settings: LintSettings, access: OnlineAccess, *, use_cache: bool = True
) -> tuple[list[Finding], str]:
    """Return the findings, and a line that counts the answers."""
    pages = [(survey, needs) for survey in surveys(paths, settings, access) if (needs := needs_of(survey))]
    answers = _ask_all({each.need: None for _, needs in pages for each in needs}, access, use_cache)
    findings: list[Finding] = []
    for survey, needs in pages:
        found = [one for each in needs if (one := _finding(survey, each, answers[each.need]))]
        findings += without_secrets(survey.context.page, [one for one in found if _is_wanted(survey.context, one)])
    return in_order(findings), _summary(answers.values())


def surveys(paths: Iterable[Path], settings: LintSettings, access: OnlineAccess) -> Iterator[PageSurvey]:
    for path in files_to_lint(paths, settings):
        try:
            page = read_page(path, with_steps=False)
        except GuideError:  # plain lint reports it
            continue
        yield PageSurvey(Context(page, settings, None), access.listed)


def needs_of(survey: PageSurvey) -> list[NeedOnPage]:
    """What would be asked for a page. This uses no network, and leaves out needs whose rule is turned off."""
    needs = dict.fromkeys(each for find in _FINDERS for each in find(survey))
    return [each for each in needs if _is_wanted(survey.context, finding(each.need.rule, each.where, ""))]


def _is_wanted(context: Context, found: Finding) -> bool:
    page, settings = context.page, context.settings
    is_excluded = settings.excludes(found.path, page.repository.root if page.repository else Path.cwd())
    return not (is_excluded or found.rule in settings.disable or is_suppressed(page, found))


def _ask_all(needs: Iterable[Need], access: OnlineAccess, use_cache: bool) -> dict[Need, Presence]:
    client, cache = WebClient(access), FoundCache(access)
    cache.drop_stale()

    def ask(need: Need) -> tuple[Need, Presence]:
        if use_cache and (known := cache.recall(need)):
            return need, known
        try:
            presence = need.ask(client)
        except Unanswered as failure:
            presence = Presence("unchecked", str(failure))
        except ValueError:  # a URL in the user's settings that cannot be taken apart
            presence = Presence("unchecked", "the URL of its service is not valid")
        cache.note(need, presence)
        return need, presence

    pool = ThreadPoolExecutor(_THREADS)
    try:
        return dict(pool.map(ask, needs))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _finding(survey: PageSurvey, use: NeedOnPage, presence: Presence) -> Finding | None:
    title, where = use.need.title, use.where
    message = f"{title} {presence.detail}"
    certain = use.certain and not survey.context.is_dated
    match presence.state:
        case "gone" | "doubtful":
            return finding(use.need.rule, where, message, certain=certain and presence.state == "gone")
        case "other-processor":
            return finding("image-platform", where, message, certain=certain and use.is_processor_certain)
        case "gated" if not _SPEAKS_OF_TOKEN.search(survey.context.source_with_assets):
            message = f"{title} is gated, and the page does not tell the reader to get access and a token"
            return finding("gated-model", where, message, certain=False)
        case "unchecked":
            return finding("unchecked", where, f"{title} was not checked: {presence.detail}", certain=False)
    return None


def _summary(answers: Iterable[Presence]) -> str:
    states = Counter(answer.state for answer in answers)
    found, unchecked = states["found"] + states["gated"], states["unchecked"]
    missing = states.total() - found - unchecked
    return f"online: {states.total()} asked, {found} found, {missing} missing, {unchecked} unchecked"
