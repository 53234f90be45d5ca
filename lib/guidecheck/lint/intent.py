"""Tells from the words around a mistake that the page does not offer it for use as it stands."""

from __future__ import annotations

import re
from bisect import bisect_right

from guidecheck.lint.context import Context
from guidecheck.lint.finding import Finding
from guidecheck.lint.genres import is_about_migrating, is_about_upgrading
from guidecheck.lint.notation import is_notation

_SAYS_IT_IS_WRONG = re.compile(
    r"(?i)(?:#|\s//)\W*(?:[\u274c\u2717\u2718\U0001f6ab]|(?:wrong|invalid|incorrect|bad|don't|do not use|typo"
    r"|error(?=[:!]|$)|not (?:allowed|valid)|(?:this )?(?:will|would) (?:fail|not work|be (?:rejected|denied|refused))"
    r"|(?:this )?(?:fails|is (?:invalid|wrong|rejected)))\b"
    r"|.*\b(?:deliberately|intentionally|on purpose)\b)"
)
_IS_FOR_TERMINAL = re.compile(
    r"(?i)#.*\b(?:run|execute|paste)\b.*\b(?:in|from|into) (?:an? |the |your )?(?:new )?terminal"
)
_CALLS_IT_OLD = re.compile(r"(?i)#.*\b(?:deprecated|no longer|removed in)\b")
# These are sought in the heading, label or sentence just before a block.
_INTRODUCES_MISTAKE = re.compile(
    r"(?i)\b(?:invalid|incorrect|malformed|misspel\w+|unknown field|anti-?pattern|common mistakes?|a typo"
    r"|(?:will|would|should) (?:fail|not work|be (?:rejected|denied|refused))|(?:does not|doesn't|won't) work"
    r"|(?:causes?|results? in|produces?|triggers?) an? (?:\w+ )?error|pseudo[- ]?code|conceptual(?:ly)?|hypothetical)\b"
    r"|\u274c"
)
_INTRODUCES_REMEDY = re.compile(
    r"(?i)\b(?:if|otherwise|without|unless|instead|fix\w*|solution|resol\w+|correct|avoid|prevent|ensure)\b"
)
_INTRODUCES_OLD_FORM = re.compile(
    r"(?i)^[#*_=\s\"-]*(?:before|old|previous|legacy|deprecated)\b(?! (?:you|we|\w+ing)\b)[^.,]{0,40}$"
    r"|\bhelm ?v?2\b|\bpreviously,|v?1\.\d+ (?:and|or) (?:earlier|older|below|lower)"
    r"|\b(?:kubernetes|k8s|cluster)\b[^.]{0,20}(?:<|before|prior to|older than|below) ?=? ?v?1\.\d"
)
_IS_OLD_FORM = re.compile(r"(?i)\s*#\W*(?:before|old|previously|deprecated|legacy|(?:for )?helm ?v?2)\b[^.]{0,30}$")
_IS_YTT = re.compile(r"(?:^|\s)#@[ a-z]")  # a template, whose comments make its structure
_NAMES_FOLDER = re.compile(r"(?i)\b(?:enter|inside|in|from|to|under|of) the `?([\w.-]+)`? (?:directory|folder|repo)")
_LINKS_TO_SOURCES = re.compile(r"github\.com/[\w.-]+/([\w.-]+)/(?:blob|tree)/")
_ANY_FOLDER = ("root", "project", "same", "current", "top", "top-level", "base", "main", "cloned", "repo", "repository")
_ABOUT_RELEASES = ("unknown-kind", "unknown-field", "other-release", "command-usage", "python-name", "helm-value")
_ABOUT_THE_PAGE = ("relative-link", "anchor", "self-link", "broken-include", "unclosed-fence", "directive", "limit")
_ROWS_OF_LEAD_IN = 5
_ROWS_UNDER_COMMENT = 40


def is_on_purpose(context: Context, found: Finding) -> bool:
    """Whether the page shows the mistake as one, as an old release's form, or as a stand-in to replace."""
    rows = context.editor.rows(found.path)
    nearby = rows[max(found.line - 1, 0) : found.line + 1]
    if any(map(_SAYS_IT_IS_WRONG.search, nearby)) or is_notation(rows, found):
        return True
    if found.rule in ("missing-file", "helm-value") and is_about_upgrading(found.path):
        return True  # its steps start from an older release's files
    if found.rule in _ABOUT_THE_PAGE or found.path != context.page.path or context.is_manifest_file:
        return False
    starts = context.block_starts
    if not (count := bisect_right(starts, found.line)):
        return False
    lead_in = _lead_in(rows, starts[count - 1])
    if any(_INTRODUCES_MISTAKE.search(each) and not _INTRODUCES_REMEDY.search(each) for each in lead_in):
        return True
    above = rows[max(starts[count - 1], found.line - _ROWS_UNDER_COMMENT) : found.line]
    if any(map(_IS_YTT.search, (*above, *nearby))):
        return True
    if found.rule == "missing-file" and _sends_to_other_project(context, rows, starts[count - 1]):
        return True
    if found.rule.startswith("python-") and any(map(_IS_FOR_TERMINAL.search, above)):
        return True
    comments = [row for row in above if row.lstrip().startswith("#")]
    is_old = any(map(_INTRODUCES_OLD_FORM.search, lead_in[-1:])) or any(map(_IS_OLD_FORM.match, comments[-1:]))
    # A guide to migrating shows the old API beside the new. A typo is in neither.
    is_migration = found.rule != "command-usage" and is_about_migrating(found.path) and not found.edits
    is_old = is_old or is_migration or any(map(_CALLS_IT_OLD.search, nearby))
    return is_old and found.rule in _ABOUT_RELEASES


def _sends_to_other_project(context: Context, rows: list[str], start: int) -> bool:
    """Whether the sentences before a block send the reader to a folder or a file that is not this repository's."""
    checkout, before = context.checkout, " ".join(rows[max(start - _ROWS_OF_LEAD_IN, 0) : start])
    names = (name for name in _NAMES_FOLDER.findall(before[-1000:]) if name.lower() not in _ANY_FOLDER)
    if checkout is None:
        return False
    is_linked = any(name.lower() not in checkout.repository.names for name in _LINKS_TO_SOURCES.findall(before[-2000:]))
    return is_linked or any(
        name.lower() not in checkout.repository.names and not checkout.named(name) for name in names
    )


def _lead_in(rows: list[str], start: int) -> list[str]:
    """The last sentence before a block, after the heading if that stands just above."""
    above = [row.strip()[-300:] for row in rows[max(start - _ROWS_OF_LEAD_IN, 0) : start] if row.strip()]
    if not above or above[-1].startswith(("```", "~~~")):
        return []
    is_example = above[-2:-1] and above[-2].startswith("#") and re.search(r"(?i)example|\u274c", above[-2])
    return [*(above[-2:-1] if is_example else ()), re.sub(r"`[^`]*`", "", above[-1]).rpartition(". ")[2]]
