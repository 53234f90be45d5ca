import re

import pytest

from guidecheck.lint import LintSettings, lint_page
from guides.docs_tree import DocsTree

CHOICE = re.compile(r"«([^«»]*)¦([^«»]*)»")


class LintedTree(DocsTree):
    def lint(self, text, name="docs/page.md", **settings):
        return lint_page(self.read(text, name), LintSettings(**settings))

    def one(self, text, needle, name="docs/page.md", **settings):
        """The only finding, which must stand on the line that holds `needle`."""
        (found,) = self.lint(text, name, **settings)
        assert (found.path, found.line) == (name, self.line_of(needle, name))
        return found

    def assert_reports(self, text, expected, name="docs/page.md"):
        """Lints both readings of a text that holds `«wrong¦right»`. The right one must be clean.

        The wrong one must give one finding. `expected` is its severity, its rule and a part of its message, as in
        `error command-usage needs a unit`.
        """
        severity, rule, part = expected.split(" ", 2)
        assert CHOICE.search(text)
        (found,) = self.lint(CHOICE.sub(r"\1", text), name)
        assert (found.severity, found.rule) == (severity, rule)
        assert part in found.message
        assert self.lint(CHOICE.sub(r"\2", text), name) == []


@pytest.fixture
def docs(tmp_path, monkeypatch):
    tree = LintedTree(tmp_path / "repo")
    monkeypatch.chdir(tree.root)
    return tree
