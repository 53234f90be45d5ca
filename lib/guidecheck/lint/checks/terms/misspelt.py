"""Finds a word or a name in code that the rest of the page, or of the repository, spells another way.

They are the only dictionaries, so these are warnings.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from guidecheck.errors import Location
from guidecheck.lint.context import Context
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.lexicon import Lexicon, slips_of, without_style, words_of
from guidecheck.lint.spelling import suggesting

_WORD = re.compile(r"[a-z]{5,30}")
_IS_TEXT_OR_DATA = re.compile(r"\s|[\w+/]{40}")
_TEXT_IN_CODE = re.compile(r"""\w+://\S+|[\w+/]{40,}|\s(?:#|//).*|"[^"\s]*\s[^"]*"|'[^'\s]*\s[^']*'""")
_NAME_IN_CODE = re.compile(r"""(?<=[."'/])[\w-]{5,60}|\b\w{5,60}(?=[(=:.])""")
_JOINED_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9]+(?:[-_][a-zA-Z0-9]+)+|[a-z]+(?:[A-Z][a-z]*)+")
_FLAG = re.compile(r"--([a-z]+(?:[-_][a-z]+)+)(?:=.*)?", re.S)
_AGREEING_FILES = 2
_USUAL_WORD = 8  # uses from which a word is so common that a lone neighbour is taken for a slip
_LONG_WORD = 8  # letters from which a word with one more or fewer is hardly another word
_DICTIONARY = 2000  # words from which a repository has most of those that a page may need


def check_spelling(context: Context) -> Iterator[Finding]:
    if context.is_dated:
        return
    checkout = context.checkout
    lexicon = checkout.index(Lexicon) if checkout and checkout.repository.is_checkout else None
    names = [(name, where) for name, where in _names(context) if where.path == context.page.path]
    yield from _check_words(context, lexicon, [each for each in names if not _IS_TEXT_OR_DATA.search(each[0])])
    if lexicon:
        yield from _check_keys(context, lexicon)


def _check_words(context: Context, lexicon: Lexicon | None, names: list[tuple[str, Location]]) -> Iterator[Finding]:
    first_uses: dict[str, Location] = {}
    for name, where in dict(reversed(names)).items():
        first_uses.update(dict.fromkeys(words_of(name), where))
    counts = Counter(_WORD.findall(context.source.lower())) if first_uses else Counter()
    for word, where in first_uses.items():
        if not _WORD.fullmatch(word) or word[0] == word[1] or (lexicon and lexicon.uses_of(word) >= _USUAL_WORD):
            continue
        if counts[word] == 1 and (meant := _commonest(word, counts, 2)):
            message = f"`{word}` stands only here; elsewhere the page has `{meant}`"
        elif lexicon and (meant := _meant_in_repository(context, lexicon, word)):
            message = f"no other file has the word `{word}`; did you mean `{meant}`?"
        else:
            continue
        yield finding("misspelling", where, message, certain=False)


def _commonest(word: str, counts: Counter[str], least: int) -> str | None:
    alike = (each for each in slips_of(word) & counts.keys() if len(each) > 5 and not _is_inflected(word, each))
    meant = max(sorted(alike), key=counts.__getitem__, default=None)
    return meant if meant and counts[meant] >= least else None


def _is_inflected(one: str, other: str) -> bool:
    return len(one) != len(other) and one.rstrip("s")[-1] != other.rstrip("s")[-1]


def _meant_in_repository(context: Context, lexicon: Lexicon, word: str) -> str | None:
    if lexicon.uses_of(word) > 1 or lexicon.size < _DICTIONARY or word in context.page.prose.lower():
        return None
    uses = Counter({each: lexicon.uses_of(each) for each in slips_of(word) if lexicon.uses_of(each)})
    meant = _commonest(word, uses, _USUAL_WORD)
    return meant if meant and (len(word) >= _LONG_WORD or sorted(word) == sorted(meant)) else None


def _check_keys(context: Context, lexicon: Lexicon) -> Iterator[Finding]:
    """Reports a key or a flag of several words that stands only in this file, and nearly so in others."""
    flags = ((_FLAG.fullmatch(word), where) for word, where in _words_of_commands(context))
    first_uses = {flag[1]: where for flag, where in reversed(list(flags)) if flag}
    keys = {key: each.locate(key) for each in context.snippet_sections for key in each.value}
    first_uses |= {key: where for key, where in keys.items() if _JOINED_NAME.fullmatch(key)}
    for name, where in first_uses.items():
        if lexicon.files_with(name) != 1 or where.path != context.page.path or re.search(r"\d", name):
            continue
        count = lexicon.files_with_key if name in keys else lexicon.files_with
        rivals = [each for each in lexicon.starting_like(name) if each != name and count(each) >= _AGREEING_FILES]
        misspelt = {each for each in slips_of(name).intersection(rivals) if without_style(each) != without_style(name)}
        restyled = {each for each in rivals if name in keys and _is_restyled(name, each)}
        if meant := min(misspelt | restyled, default=None):
            yield finding("misspelling", where, f"no other file has `{name}`{suggesting(meant)}", certain=False)


def _is_restyled(name: str, other: str) -> bool:
    """Whether they differ only in `-` against `_`, or in the case of inner letters."""
    return len(name) == len(other) and name[0] == other[0] and without_style(name) == without_style(other)


def _words_of_commands(context: Context) -> Iterator[tuple[str, Location]]:
    for command in context.page.commands:
        for word, line in zip(command.words, command.lines, strict=True):
            yield word, Location(command.where.path, line)


def _names(context: Context) -> Iterator[tuple[str, Location]]:
    yield from _words_of_commands(context)
    in_commands = {line for command in context.page.commands for line in command.lines}
    for line, row in (each for each in context.code_rows if each[0] not in in_commands):
        code = _TEXT_IN_CODE.sub(" ", row)
        yield from ((name, Location(context.page.path, line)) for name in _NAME_IN_CODE.findall(code))
    for section in (*context.sections, *context.snippet_sections):
        for key, value in section.value.items():
            yield key, section.locate(key)
            if isinstance(value, str):
                yield value, section.locate(key)
            elif isinstance(value, list):
                yield from ((each, section.locate(key, i)) for i, each in enumerate(value) if isinstance(each, str))
