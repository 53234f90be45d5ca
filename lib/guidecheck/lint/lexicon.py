"""The words of all of a repository's pages and code, each with the number of files that have it."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from functools import cached_property, lru_cache
from pathlib import Path
from string import ascii_lowercase

from guidecheck.lint.checkout import Checkout, is_copy, work_of

_TEXTS = (
    *(".md", ".mdx", ".rst", ".txt", ".yaml", ".yml", ".toml", ".tpl", ".tf", ".mk", "makefile", "dockerfile"),
    *(".go", ".py", ".sh", ".sbatch", ".rs", ".java", ".proto", ".c", ".h", ".cc", ".cpp"),
)
_KEEPS_NAMES = bytes(each if re.match(rb"[\w:-]", bytes([each])) else 32 for each in range(256))
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_MAX_FILE_BYTES = 300_000  # a larger one is generated, or is data
_MAX_BYTES = 40 << 20  # a larger repository would take seconds to read, and is not consulted


def words_of(name: str) -> list[str]:
    """The words of a name in any style, in lower case."""
    return [word.lower() for word in _WORD.findall(name)]


def without_style(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")


@lru_cache(maxsize=1024)  # the pages of one site share most of their words
def slips_of(word: str) -> frozenset[str]:
    """The words with one inner letter more or fewer, or with two swapped. A changed letter too often makes a word."""
    places = range(1, len(word))
    swapped = (word[:i] + word[i + 1] + word[i] + word[i + 2 :] for i in places[:-1])
    shorter = (word[:i] + word[i + 1 :] for i in places if i < len(word) - 1 or word[i] == word[i - 1])
    longer = (word[:i] + letter + word[i:] for i in places for letter in ascii_lowercase)
    return frozenset((*swapped, *shorter, *longer)) - {word}


class Lexicon:
    """A page and its translations count as one file. Nothing is read until a check asks."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout

    @cached_property
    def _runs(self) -> Counter[str]:
        """Each run of name characters. A colon stays, since it marks a key."""
        checkout = self._checkout
        paths = (path for path in checkout.with_suffix(*_TEXTS) if not is_copy(checkout.shown(path)))
        sizes = {path: size for path in paths if 0 < (size := _size_of(path)) <= _MAX_FILE_BYTES}
        by_work: dict[str, set[bytes]] = defaultdict(set)
        for path in sizes if sum(sizes.values()) <= _MAX_BYTES else ():
            by_work[work_of(path)].update(checkout.read(path).encode(errors="replace").translate(_KEEPS_NAMES).split())
        counts = Counter(run for runs in by_work.values() for run in runs)
        return Counter({run.decode(): count for run, count in counts.items()})

    @cached_property
    def _names(self) -> Counter[str]:
        found: Counter[str] = Counter()
        for run, count in self._runs.items():
            for name in run.split(":"):
                found[name.strip("-")] += count
        return found

    @cached_property
    def _words(self) -> Counter[str]:
        found: Counter[str] = Counter()
        for name, count in self._names.items():
            for word in words_of(name) if len(name) < 60 else ():
                found[word] += count
        return found

    @cached_property
    def _by_start(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for name in self._names:
            found[without_style(name)[:4]].append(name)
        return found

    @property
    def size(self) -> int:
        """The number of different words. The more there are, the less likely is a real word to be missing."""
        return len(self._words)

    def files_with(self, name: str) -> int:
        """How many files have the whole name, which may be several words joined by `-` or `_`."""
        return self._names[name]

    def files_with_key(self, name: str) -> int:
        return self._runs[f"{name}:"]

    def files_with_flag(self, name: str) -> int:
        return self._runs[f"--{name}"]

    def uses_of(self, word: str) -> int:
        """How often a word in lower case is in a file, alone or as part of a name."""
        return self._words[word]

    def starting_like(self, name: str) -> list[str]:
        return self._by_start.get(without_style(name)[:4], [])


def _size_of(path: Path) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0
