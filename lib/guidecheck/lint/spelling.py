"""Finds the name that a misspelt one was meant to be. A "slip" is a misspelling, as opposed to another name."""

from __future__ import annotations

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache
from itertools import zip_longest

_LONGEST_NAME = 253
_BETWEEN_WORDS = re.compile(r"[-_.]|(?<=[a-z])(?=[A-Z])")
_SERIAL = re.compile(r"-?\d+|-[a-z]\b")


def nearest(word: str, candidates: Iterable[str], cutoff: float = 0.75) -> str | None:
    """The most similar candidate in any letter case, if its similarity, from 0 to 1, reaches the cutoff."""
    return _nearest(word[:_LONGEST_NAME], tuple(each for each in candidates if len(each) <= _LONGEST_NAME), cutoff)


@lru_cache(maxsize=256)  # the pages of one site repeat their mistakes
def _nearest(word: str, candidates: tuple[str, ...], cutoff: float) -> str | None:
    by_folded = {candidate.lower(): candidate for candidate in candidates}
    matches = get_close_matches(word.lower(), by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None


def case_slip(word: str, candidates: Iterable[str]) -> tuple[str, str] | None:
    """The word and its right spelling, if only its letter case is wrong."""
    return next(((word, each) for each in candidates if each.lower() == word.lower()), None)


def typo_of(word: str, candidates: Iterable[str]) -> str | None:
    """The only candidate that is one keystroke away: a letter added, lost, changed or swapped, after the first."""
    near = [each for each in candidates if _is_one_keystroke(word.lower(), each.lower()) and each != word]
    return near[0] if len(near) == 1 else None


def _is_one_keystroke(one: str, other: str) -> bool:
    shared = next((index for index, (a, b) in enumerate(zip_longest(one, other)) if a != b), len(one))
    if not shared or _SERIAL.sub("", one) == _SERIAL.sub("", other) != one:
        return False
    is_short = max(len(one), len(other)) < 4  # so many short words are one letter apart that only a swap counts
    one, other = one[shared:], other[shared:]
    is_swapped = one[:2] == other[1::-1] and one[2:] == other[2:]
    return is_swapped or (not is_short and (one[1:] in (other, other[1:]) or one == other[1:]))


def similar_name(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that differs from the name by a slip, or by a word added at one end."""
    names = list(candidates)
    extended = (other for other in names if is_extension(name, other) or is_extension(other, name))
    return nearest(name, names, 0.8) or next(extended, None)


def is_extension(long: str, short: str) -> bool:
    return long.startswith(f"{short}-") or long.endswith(f"-{short}")


def is_in_series(name: str, other: str) -> bool:
    """Whether the names differ only in their numbers, or in a letter that stands for one."""
    return _SERIAL.sub("", name) == _SERIAL.sub("", other)


def has_other_word(name: str, other: str) -> bool:
    """Whether the names differ by a whole word, like `oil-production` and `solar-production`."""
    words, others = ([word.lower() for word in _BETWEEN_WORDS.split(each)] for each in (name, other))
    if len(words) != len(others) or sorted(words) == sorted(others):
        return False
    pairs = (pair for pair in zip(words, others, strict=True) if pair[0] != pair[1])
    return any(sorted(one) != sorted(two) and not nearest(one, [two], 0.6) for one, two in pairs)


def slip_of(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that the name is a misspelling of. Names in a series, like `team-a` and `team-b`, are not slips."""
    others = [each for each in candidates if not (is_in_series(name, each) or has_other_word(name, each))]
    if shuffled := [each for each in others if sorted(each) == sorted(name)]:
        return nearest(name, shuffled, 0.7)
    return nearest(
        name, (each for each in others if not is_extension(name, each) and not is_extension(each, name)), 0.86
    )


def reworded(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that has the stems of all of a long name's words, in another order or form."""
    stems = {word[:5] for word in name.split("_")}
    holding = (each for each in candidates if all(stem in each for stem in stems)) if len(stems) > 2 else ()
    return nearest(name, sorted(each for each in holding if each.count("_") <= len(stems)), 0.55)


def suggesting(meant: str | None, prefix: str = "") -> str:
    """The end of a message that offers the name that was meant, or nothing if none is near."""
    return f"; did you mean `{prefix}{meant}`?" if meant else ""


def listed(names: Iterable[str]) -> str:
    unique = list(dict.fromkeys(names))
    return ", ".join(f"`{name}`" for name in unique[:6]) + (", ..." if unique[6:] else "")
