"""The words that a repository uses: those of its sources, or for a website those that its pages agree on."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from functools import cached_property

from guidecheck.lint.checkout import Checkout, is_copy
from guidecheck.lint.lexicon import without_style, words_of
from guidecheck.lint.spelling import is_in_series, nearest, typo_of

_NATIVE_CODE = (".rs", ".c", ".h", ".cc", ".cpp")
_CODE = (".go", ".py", ".sh", ".java", ".proto", ".tpl", ".tf", *_NATIVE_CODE)
_SETTINGS = (".yaml", ".yml")
_PAGES = (".md", ".mdx", ".rst")
_NOT_SOURCE = re.compile(r"_test\.go$|zz_gen|\.pb\.go$")
_INSTALLS = re.compile(r"(?:^|/)(?:[\w-]*(?:charts?|helm)[\w-]*|config|crds?|deploy\w*|manifests?|install\w*)/")
_IS_EXAMPLE = re.compile(r"(?:^|/)(?:docs?|site|website|[\w-]*(?:example|sample|demo|tutorial)s?)/")
_KEEPS_WORDS = bytes(each if re.match(rb"[\w./-]", bytes([each])) else 32 for each in range(256))
_LITERAL = re.compile(r'"-{0,2}(/?[A-Za-z][\w./-]{5,80})[",]')
_KEY_CONSTANT = re.compile(r'\t(\w+)(?: string)? += [^"\n]*"([\w./-]+)"')
_MAX_CHARACTERS = 64 << 20  # a larger repository would take seconds to read, and is not consulted
_AGREEING_PAGES = 3


def _words_in(text: str) -> set[str]:
    """Each run of name characters, whole and split at its slashes and dots."""
    runs = " ".join(map(bytes.decode, set(text.encode(errors="replace").translate(_KEEPS_WORDS).split())))
    pieces = runs.replace("/", " ")
    return {word.strip("-.") for each in (runs, pieces, pieces.replace(".", " ")) for word in each.split()}


class Vocabulary:
    """Nothing is read until a check asks about a word."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self.is_of_sources = not checkout.is_website

    def _texts(self, *suffixes: str) -> Iterator[tuple[str, str]]:
        """The path and text of the repository's own files, or nothing if there is too much of them."""
        paths = {self._checkout.shown(path): path for path in self._checkout.with_suffix(*suffixes)}
        wanted = {name: path for name, path in paths.items() if self._is_wanted(name) and path.is_file()}
        if sum(map(os.path.getsize, wanted.values())) <= _MAX_CHARACTERS:
            yield from ((name, self._checkout.read(path)) for name, path in wanted.items())

    def _is_wanted(self, name: str) -> bool:
        if self.is_of_sources and name.endswith(_SETTINGS) and (_IS_EXAMPLE.search(name) or not _INSTALLS.search(name)):
            return False
        return not (is_copy(name) or _NOT_SOURCE.search(name))

    @cached_property
    def _sources(self) -> str:
        return "\n".join(text for _, text in self._texts(*_CODE, *_SETTINGS)) if self.is_of_sources else ""

    @cached_property
    def _pages_with(self) -> Counter[str]:
        """For each word of a website, the number of files that have it."""
        return Counter(word for _, text in self._texts(*_PAGES, *_SETTINGS) for word in _words_in(text))

    @cached_property
    def _known(self) -> set[str]:
        if self.is_of_sources:
            return _words_in(self._sources)
        return {word for word, count in self._pages_with.items() if count > 1}

    def lacks(self, word: str) -> bool:
        return bool(self._known) and word not in self._known

    @cached_property
    def _native_code(self) -> str:
        return "\n".join(text for _, text in self._texts(*_NATIVE_CODE))

    def has_in_native_code(self, name: str) -> bool:
        return name in self._native_code

    def relative_of(self, name: str, apart_from: Container[str]) -> str | None:
        """The known name in the same style that has most of this one's words."""
        words = words_of(name)
        longest = max(words, key=len, default=name)
        alike = (each for each in self._known if longest in each.lower() and each.isidentifier())
        same_style = (each for each in alike if ("_" in each) == ("_" in name) and each[0].islower())
        related = (each for each in same_style if len({*words} & {*words_of(each)}) >= max(2, len(words) / 2))
        return nearest(name, sorted(each for each in related if each not in apart_from), 0.7)

    @cached_property
    def _unstyled(self) -> set[str]:
        return set(map(without_style, self._known))

    def lacks_in_any_style(self, name: str) -> bool:
        """Whether the sources lack the name also with other separators or letter case, from which it may be derived."""
        return self.lacks(name) and without_style(name) not in self._unstyled

    @cached_property
    def _words_by_gap(self) -> dict[str, list[str]]:
        """For each name in snake case with one of its words left out, the words that stand there."""
        found: dict[str, list[str]] = defaultdict(list)
        for name in sorted(each for each in self._known if each.count("_") > 1 and each.isidentifier()):
            for gap, word in _gaps_in(name):
                found[gap].append(word)
        return found

    def respelling_of(self, name: str) -> str | None:
        """The known name in snake case in which one word is spelt a little otherwise, or does not stand twice."""
        if not self.lacks(single := re.sub(r"(?<![^_])([^_]+_)\1", r"\1", name)):
            return single
        for gap, word in _gaps_in(name):
            others = (each for each in self._words_by_gap.get(gap, ()) if each[:1] == word[:1])
            meant = nearest(word, (each for each in others if not is_in_series(word, each)), 0.76)
            if meant and len(meant) > 4 and meant.lower().rstrip("s") != word.lower().rstrip("s"):
                return gap.replace("*", meant)
        return None

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        """The words that may be meant, by their first three letters. In sources, those are the string literals."""
        agreed = (
            (word for word, count in self._pages_with.items() if count >= _AGREEING_PAGES)
            if not self.is_of_sources
            else ()
        )
        found: dict[str, list[str]] = defaultdict(list)
        for word in sorted({*_LITERAL.findall(self._sources), *agreed}):
            found[without_style(word)[:3]].append(word)
        return found

    def starting_like(self, word: str) -> list[str]:
        return self._spellings.get(without_style(word)[:3], [])

    def slip_for(self, word: str) -> str | None:
        """The known word that differs by one keystroke, or only in the case of inner letters."""
        alike = [each for each in self.starting_like(word) if each[0] == word[0] and abs(len(each) - len(word)) < 2]
        same_style = [each for each in alike if _separators(each) == _separators(word)]
        recased = (each for each in same_style if each.lower() == word.lower())
        return next(recased, None) or typo_of(word, same_style)

    @cached_property
    def _flags(self) -> set[str]:
        return set(re.findall(r"--([a-z][\w-]+)", self._sources))

    def flag_like(self, flag: str) -> str | None:
        """The flag that the sources spell out, and that is one keystroke away."""
        return typo_of(flag, self._flags)

    def identifier_like(self, name: str) -> str | None:
        """The word anywhere in the sources that differs by one keystroke, or in the case of inner letters."""
        alike = sorted(each for each in self._known if each.startswith(name[:3]) and each.isidentifier())
        return next((each for each in alike if each.lower() == name.lower()), None) or typo_of(name, alike)

    def field_like(self, name: str) -> str | None:
        """The word in the sources that starts or ends like a field's name, and is much like it."""
        alike = (each for each in self._known if each[-8:] == name[-8:] or each[:8] == name[:8])
        fields = (each for each in alike if each.isalpha() and each[0].islower() and not each.islower())
        return nearest(name, sorted(fields), 0.84)

    @cached_property
    def _constants(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for name, value in _KEY_CONSTANT.findall(self._sources):
            found[value].append(name)
        return found

    def constants_for(self, key: str) -> list[str]:
        """The names of the Go constants that hold a key, whole or without its domain."""
        return self._constants.get(key) or self._constants.get(f"/{key.partition('/')[2]}", [])


def _separators(word: str) -> list[str]:
    return re.findall(r"[-_./]", word)


def _gaps_in(name: str) -> Iterator[tuple[str, str]]:
    """Each word of a name in snake case, after the name with a `*` in its place."""
    words = name.split("_")
    return (("_".join((*words[:index], "*", *words[index + 1 :])), word) for index, word in enumerate(words))
