"""Finds a word or a name in code that the rest of the page, or of the repository, spells another way.

They are the only dictionaries, so these are warnings.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from guidecheck.errors import Location
from guidecheck.lint.checks.terms.usual import check_usual_flags, check_well_known_variables
from guidecheck.lint.context import Context
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.lexicon import Lexicon, slips_of, without_style, words_of
from guidecheck.lint.spelling import suggesting, typo_of

_WORD = re.compile(r"[a-z]{5,30}")
_NAME = re.compile(r"[a-zA-Z][\w-]{3,80}")
_TEXT_OR_DATA = re.compile(
    r"""[a-zA-Z0-9+]{40,}|<[\w-]+>|\bpushd\b| (?:#|//).*|"\w+ [^"\n]*"|'\w+ [^'\n]*'|: \w+ \w+ \w.*"""
)
_JOINED_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9]+(?:[-_][a-zA-Z0-9]+)+|[a-z]+(?:[A-Z][a-z]*)+")
_WELL_KNOWN = {name.lower(): name for name in ("DataFrame", "DataLoader", "ABCMeta")}
_CLASS = re.compile(r"(?:\b(?:pd|pandas|data|abc)\.|metaclass=)([A-Z]\w+)")
_AGREEING_FILES = 2
_USUAL_WORD = 8  # uses from which a word is so common that a lone neighbour is taken for a slip
_LONG_WORD = 8  # letters from which a word with one more or fewer is hardly another word
_LONG_NAME = 10  # the same for a name of several words, with any one letter changed
_DICTIONARY = 2000  # words from which a repository has most of those that a page may need
_MAX_NAMES = 500  # comparing those of one page is quadratic

_Slip = tuple[str, str]  # the text to point at, and what is wrong


def check_spelling(context: Context) -> Iterator[Finding]:
    if context.is_dated:
        return
    checkout = context.checkout
    lexicon = checkout.index(Lexicon) if checkout and checkout.repository.is_checkout else None
    known = list(check_well_known_variables(context))
    yield from known
    yield from check_usual_flags(context, checkout, lexicon) if checkout and lexicon else ()
    code = _TEXT_OR_DATA.sub(" ", "\n".join(row for _, row in context.code_rows))
    names = list(dict.fromkeys(_NAME.findall(code)))
    # Most names stand several times, and counting them first is quicker than counting each of their words.
    uses = Counter(_NAME.findall(context.source)) if names else Counter()
    slips = [*_in_words(context, lexicon, names, uses), *_in_names(lexicon, names, uses), *_in_classes(code)]
    messages: dict[int, str] = {}
    for text, message in (*slips, *(_in_keys(context, lexicon) if lexicon else ())):
        lines = (line for line, row in context.code_rows if text.lower() in row.lower())
        messages.setdefault(next(lines, 0), message)
    for line in messages.keys() - {0, *(each.line for each in known)}:
        yield finding("misspelling", Location(context.page.path, line), messages[line], certain=False)


def _in_words(context: Context, lexicon: Lexicon | None, names: list[str], uses: Counter[str]) -> Iterator[_Slip]:
    counts: Counter[str] = Counter()
    for name, count in uses.items():
        for word in _WORD.findall(name.lower()):
            counts[word] += count
    for word in dict.fromkeys(words_of(" ".join(names))):
        if not _WORD.fullmatch(word) or word[0] == word[1] or (lexicon and lexicon.uses_of(word) >= _USUAL_WORD):
            continue
        if counts[word] == 1 and (meant := _commonest(word, counts, 2)):
            yield word, f"`{word}` stands only here; elsewhere the page has `{meant}`"
        elif lexicon and (meant := _meant_in_repository(context, lexicon, word)):
            yield word, f"no other file has the word `{word}`; did you mean `{meant}`?"


def _commonest(word: str, counts: Counter[str], least: int) -> str | None:
    alike = (each for each in counts.keys() & slips_of(word) if len(each) > 5 and not _is_inflected(word, each))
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


def _in_names(lexicon: Lexicon | None, names: list[str], counts: Counter[str]) -> Iterator[_Slip]:
    """Finds a name of several words that only this file has, one keystroke from a name that is in wider use."""
    joined = [name for name in names[:_MAX_NAMES] if len(name) >= _LONG_NAME and _JOINED_NAME.fullmatch(name)]
    repeated = [name for name in joined if counts[name] > 1]
    for name in (each for each in joined if not lexicon or lexicon.files_with(each) <= 1):
        if counts[name] == 1 and (meant := _respelling(name, (each for each in repeated if each[:2] == name[:2]))):
            yield name, f"`{name}` stands only here; elsewhere the page has `{meant}`"
        elif lexicon:
            agreed = (each for each in lexicon.starting_like(name) if lexicon.files_with(each) >= _AGREEING_FILES)
            meant = _respelling(name, (each for each in agreed if each[0] == name[0]))
            if meant and _has_rarer_word(lexicon, name, meant):
                yield name, f"no other file has `{name}`{suggesting(meant)}"


def _has_rarer_word(lexicon: Lexicon, name: str, other: str) -> bool:
    """Whether the word in which the name differs is a rare one, and the other's is in common use."""
    words, others = set(words_of(name)), set(words_of(other))
    uses, other_uses = (min(map(lexicon.uses_of, each), default=0) for each in (words - others, others - words))
    return uses < _USUAL_WORD <= other_uses


def _respelling(name: str, others: Iterable[str]) -> str | None:
    """The name that differs by one letter in a longer word. Short words, numbers and plurals differ on purpose."""
    alike = (each for each in others if abs(len(each) - len(name)) < 2 and without_style(each) != without_style(name))
    meant = typo_of(name, alike)
    if not meant:
        return None
    words, right_words = set(words_of(name)), set(words_of(meant))
    word, right = "".join(words - right_words), "".join(right_words - words)
    is_ending = word.startswith(right) or right in (f"{word}s", f"{word}d", f"{word}r")
    is_other_form = word[:-1] == right[:-1] and {word[-1:], right[-1:]} <= set("dsr")
    return meant if word and len(right) > 3 and word[0] == right[0] and not (is_ending or is_other_form) else None


def _in_classes(code: str) -> Iterator[_Slip]:
    for name in _CLASS.findall(code) if ".Data" in code or "ABC" in code else ():
        if _WELL_KNOWN.get(name.lower(), name) != name:
            yield name, f"the class is not written `{name}`{suggesting(_WELL_KNOWN[name.lower()])}"


def _in_keys(context: Context, lexicon: Lexicon) -> Iterator[_Slip]:
    """Finds a key of a piece of settings that other files write with `_` for `-`, or with other capitals."""
    keys = dict.fromkeys(key for section in context.snippet_sections for key in section.value)
    for key in filter(_JOINED_NAME.fullmatch, keys):
        rivals = lexicon.starting_like(key) if lexicon.files_with(key) == 1 and not re.search(r"\d", key) else []
        restyled = (each for each in rivals if each != key and _is_restyled(key, each))
        if meant := min((each for each in restyled if lexicon.files_with_key(each) >= _AGREEING_FILES), default=None):
            yield f"{key}:", f"no other file has `{key}`{suggesting(meant)}"


def _is_restyled(name: str, other: str) -> bool:
    return len(name) == len(other) and name[0] == other[0] and without_style(name) == without_style(other)
