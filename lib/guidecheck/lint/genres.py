"""Tells from a file's path that it is no guide to today's release."""

from __future__ import annotations

import re

_ENDS_NAME = r"(?:/|\.(?:mdx?|rst)$)"
_PROPOSALS = (
    r"(?:^|/)(?:(?:[kotg]|np|ok)eps?|[\w-]*proposals?|designs?|plans?|specs/\d+-[\w-]+|enhancements|rfcs?|adrs?"
    rf"|decisions){_ENDS_NAME}",
    r"(?:^|/)(?!step)[a-z]{1,3}ep-\d{2}|[/_ -](?:enhancements?|proposal|roadmap|design|plan)\.md$",
)
_HISTORY = (
    r"(?:^|/)(?:changelogs?|blogs?|_posts|releases?|release[-_]?notes[\w.-]*|archived?(?:[-_]docs)?"
    rf"|[\w-]*(?:legacy|(?<![a-z])old|versioned)[-_]docs|v\d+[.-]\d[\w.-]*|\d{{2,4}}-\d\d-\d{{2,4}}[\w-]*){_ENDS_NAME}",
    r"(?:^|[/_-])(?:deprecated|before[_-]v?\d)",
)
# A fixture may be for an old release, or wrong on purpose.
_FIXTURES = (
    r"(?:^|/)(?:tests?|e2e(?:[-_]tests?)?)/(?!(?:.*/)?readme\.md$)|(?:^|/)(?:fixtures?|test[-_]?cases)/",
    r"(?:^|[/_-])(?:invalid|(?:bad|broken|incorrect|error)[_.-][^/]*ya?ml$)",
)
# Kustomize ignores the header of a patch that has a target.
_TEMPLATES = (
    r"\.(?:jinja2?|j2)\.|_templates/|/templates/[^/]*_template\.ya?ml$|(?:^|/)archetypes/",
    r"config/.*patch\.yaml$|\.patch\.ya?ml$",
)
_OF_OTHER_PROJECTS = r"(?:^|/)(?:third[-_]?party|vendor[\w-]*)/"
# Kubebuilder writes these into every project, and most never use them.
_SCAFFOLD = r"(?:^|/)(?:crd/patches|config/certmanager)/[^/]*\.yaml$|cainjection\w*\.yaml$"
_NOT_CURRENT = re.compile(
    "|".join((*_PROPOSALS, *_HISTORY, *_FIXTURES, *_TEMPLATES, _OF_OTHER_PROJECTS, _SCAFFOLD)), re.I
)


def need_not_be_current(path: str) -> bool:
    """Whether the file need not match today's API or the repository's other files."""
    return bool(_NOT_CURRENT.search(path))


def is_scaffold(path: str) -> bool:
    return bool(re.search(_SCAFFOLD, path))


def is_about_upgrading(path: str) -> bool:
    return bool(re.search(r"(?i)(?:^|/)(?:upgrad(?:e|es|ing)|migrations?)(?:/[^/]*|\.\w+)$", path))


def is_about_migrating(path: str) -> bool:
    return bool(re.search(r"(?i)(?:^|/)[\w-]*migrat[\w-]*(?:/[^/]+)?\.\w+$", path))
