"""Finds a word in a command or manifest that stands once, and that the rest of the page spells another way."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from guidecheck.errors import Location
from guidecheck.lint.context import Context
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.spelling import typo_of

_WORD = re.compile(r"[a-z]{5,30}")
_MAX_NEIGHBOURS = 50  # comparing the words that start and end alike is quadratic


def check_spelling(context: Context) -> Iterator[Finding]:
    """The page is the only dictionary, so these are warnings."""
    slips = {} if context.is_dated else _slips(context.source.lower())
    for name, where in _names(context) if slips else ():
        for word in slips.keys() & _WORD.findall(name.lower()):
            if where.path == context.page.path and not re.search(r"\s|[\w+/]{40}", name):  # else it is text or data
                message = f"`{word}` stands only here; elsewhere the page has `{slips.pop(word)}`"
                yield finding("misspelling", where, message, certain=False)


def _slips(source: str) -> dict[str, str]:
    """Each word that stands once, with the repeated word that has one inner letter more or fewer, or two swapped."""
    counts = Counter(_WORD.findall(source))
    repeated: dict[str, list[str]] = defaultdict(list)
    for word in (word for word, count in counts.items() if count > 1 and len(word) > 5):
        repeated[word[:2] + word[-1]].append(word)
    slips = {}
    for word in (word for word, count in counts.items() if count == 1):
        alike = repeated.get(word[:2] + word[-1], [])[:_MAX_NEIGHBOURS]
        # A changed letter, or one that is added to the stem, too often makes another word.
        alike = [each for each in alike if len(each) != len(word) or sorted(each) == sorted(word)]
        if (
            alike
            and (meant := typo_of(word, alike))
            and not (meant.startswith(word[:-1]) or word.startswith(meant[:-1]))
        ):
            slips[word] = meant
    return slips


def _names(context: Context) -> Iterator[tuple[str, Location]]:
    for command in context.page.commands:
        for word, line in zip(command.words, command.lines, strict=True):
            yield word, Location(command.where.path, line)
    for section in (*context.sections, *context.snippet_sections):
        for key, value in section.value.items():
            yield key, section.locate(key)
            if isinstance(value, str):
                yield value, section.locate(key)
            elif isinstance(value, list):
                yield from ((each, section.locate(key, i)) for i, each in enumerate(value) if isinstance(each, str))
