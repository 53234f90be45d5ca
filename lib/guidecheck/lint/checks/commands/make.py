"""Finds make targets that no Makefile of the repository has."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from guidecheck.guides.model import Command
from guidecheck.lint.checkout import Checkout
from guidecheck.lint.context import Context, line_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.spelling import nearest, suggesting

_SPHINX_TARGETS = "help clean *html* linkcheck *latex* epub man gettext doctest serve:"
# The start of targets that a function, a template or a static pattern rule names.
_COMPUTED_TARGET = re.compile(r"(?m)(?:\$\(addprefix |^|: )([a-z][\w-]+[-_/])(?:,\$|%:|\$\(?\d)")
_TARGETS = re.compile(r"^([^\s#:=][^#:=\n]*):(?!=)", re.M)


def check_make(context: Context, checkout: Checkout, command: Command) -> Iterator[Finding]:
    words = command.words[1:]
    is_sentence = len(words) > 4 or "sure" in words
    if is_sentence or checkout.is_website or not (targets := checkout.index(_make_targets)):
        return
    for before, word in zip(command.words, words, strict=False):
        is_target = re.fullmatch(r"[a-z][\w./-]*", word) and before not in ("-C", "-f", "-j")
        if is_target and word not in targets and not any(fnmatchcase(word, each) for each in targets if "*" in each):
            meant = nearest(word, (each for each in targets if "*" not in each), 0.7)
            message = f"no Makefile in this repository has the target `{word}`"
            message += suggesting(meant)
            # Without a sign that it means this repository, the page may be about another.
            is_own = meant or Path(context.page.path).stem.lower() in ("readme", "contributing", "development")
            yield finding("missing-file", line_of(command, word), message, certain=bool(is_own))


def _make_targets(checkout: Checkout) -> set[str]:
    """Patterns for the targets of every Makefile. There are none if the targets cannot all be known."""
    names = ("Makefile", "makefile", "GNUmakefile")
    paths = {path for name in names for path in checkout.named(name)} | set(checkout.with_suffix(".mk", ".make"))
    texts = list(map(checkout.read, paths))
    text = "\n".join(_SPHINX_TARGETS if "SPHINXBUILD" in each and "\n%:" in each else each for each in texts)
    for included in re.findall(r"^include +(\S+)", text, re.M):
        found = checkout.named(posixpath.basename(included))
        if not found and not re.search(r"[*$]", posixpath.basename(included)):
            return set()
        text += "\n".join(map(checkout.read, found))
    written = "\n".join((*_TARGETS.findall(text), *re.findall(r"^\.PHONY:(.*)", text, re.M)))
    patterns = set(re.sub(r"\$[({][^)}\n]*[)}]+|\$\w|%", "*", written).split())
    if re.search(r"^%:", text, re.M):  # it takes any target
        return set()
    patterns.update(f"{start}*" for start in _COMPUTED_TARGET.findall(text))
    for variable in re.findall(r"\$[({](\w+)", written):  # a list of targets
        listing = " ".join(re.findall(rf"^{variable} *[:?+]?=((?:.*\\\n)*.*)", text, re.M))
        patterns.update(listing.split())
        if re.search(r"\$\((?:shell|wildcard) ", listing):  # it is made from the names of files and folders
            patterns.update(name.partition(".")[0] for name in checkout.names if re.fullmatch(r"[\w.-]+", name))
    return {pattern for pattern in patterns if re.search(r"\w", pattern)}
