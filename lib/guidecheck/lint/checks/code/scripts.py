"""Finds every script of a page, in its blocks and inside its manifests, and checks it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from functools import cache

from guidecheck.errors import GuideError
from guidecheck.guides.documents.shapes import is_template, without_elisions
from guidecheck.guides.documents.yamlread import YamlReader, split_documents
from guidecheck.guides.model import Script
from guidecheck.guides.shell.script import parse_script
from guidecheck.guides.text import Text
from guidecheck.lint.checks.code.python import check_python
from guidecheck.lint.checks.code.shell import OPEN_COMPOUND, check_fence, check_script, script_language
from guidecheck.lint.context import Context, Section, text_at
from guidecheck.lint.finding import Finding, finding
from guidecheck.objects import FieldPath, dig

_LANGUAGES = {".py": "python", ".sh": "shell", ".yaml": "yaml", ".yml": "yaml"}
_ELISION = re.compile(r"\.\.\.|\u2026|<[^<>\n]+>")


def check_scripts(context: Context) -> Iterator[Finding]:
    @cache
    def fences_parse_as_one() -> bool:
        """Whether the page explains one script in pieces, so that an `if` may end in a later fence."""
        pieces = (text.content for text in context.shell_texts)
        errors = parse_script(Text.of_file("", "\n".join(pieces))).errors
        return not any(OPEN_COMPOUND.search(error.message) for error in errors)

    for script in context.page.scripts:
        if script.origin == "cell" and script.language == "python" and _may_be_magic(context, script.text):
            continue
        for found in _check_block(script, fences_parse_as_one):
            # A proposal's code is as often pseudo-code or a synopsis.
            yield context.softened(found)
    for section in (*context.sections, *context.snippet_sections):
        for language, path in embedded_scripts(section):
            text = text_at(section.document, path)
            if _ELISION.fullmatch(text.content.strip()):
                continue  # it stands for a file that only the reader has
            if section.document.shape == "complete" or not _ELISION.search(text.content):
                for found in _check_yaml(text) if language == "yaml" else check_script(language, text):
                    yield context.softened(found)


def _may_be_magic(context: Context, cell: Text) -> bool:
    """IPython runs a magic with no `%` in a cell of one line, and an extension may add any magic."""
    return bool(re.fullmatch(r"\s*[a-z]\w* [^\n]*\s*", cell.content)) and "%load_ext " in context.source


def _check_block(script: Script, is_part_of_script: Callable[[], bool]) -> Iterator[Finding]:
    if script.language == "python":
        return check_python(script.text, is_excerpt=script.origin == "fence", is_cell=script.origin == "cell")
    if script.origin in ("fence", "guess"):
        return check_fence(script.text, is_labelled=script.origin == "fence", is_part_of_script=is_part_of_script)
    return check_script("shell", script.text)


def _check_yaml(text: Text) -> Iterator[Finding]:
    """Checks a YAML file in a ConfigMap. It gives warnings, since its program may fill it in or be lenient."""
    if not re.search(r"\{\{|\$[{(]|<\w", text.content) and not is_template(text.content):
        try:
            for chunk in split_documents(without_elisions(text)[0]):
                YamlReader().read(chunk)
        except GuideError as error:
            yield finding("yaml-parse", error.where or text.where(), f"in this file, {error.message}", certain=False)


def embedded_scripts(section: Section) -> Iterator[tuple[str, FieldPath]]:
    """The language and path of each script in a ConfigMap's data or a container's command."""
    if section.path == ("data",) and section.document.kind == "ConfigMap":
        for name, content in section.value.items():
            if isinstance(content, str) and (language := _LANGUAGES.get(os.path.splitext(name)[1])):
                is_python = re.match(r"\s*#!.*python", content)
                yield "python" if is_python else language, ("data", name)
    elif "command" in section.value or "args" in section.value:
        lists = {key: value for key in ("command", "args") if isinstance(value := section.value.get(key), list)}
        paths = [(key, index) for key, items in lists.items() for index in range(len(items))]
        inline = script_language([str(lists[key][index]) for key, index in paths])
        if inline and isinstance(dig(section.value, *paths[inline[1]]), str):
            yield inline[0], (*section.path, *paths[inline[1]])
