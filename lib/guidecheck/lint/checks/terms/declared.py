"""Compares fields and variables with what the repository's Go, Java, shell and Terraform files declare."""

from __future__ import annotations

import re
from collections.abc import Iterator

from guidecheck.lint.checkout import Checkout
from guidecheck.lint.checks.terms.vocabulary import Vocabulary
from guidecheck.lint.context import Context, Section
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.schemas.catalog import fields_of_kubernetes
from guidecheck.lint.schemas.go_structs import GoStructs
from guidecheck.lint.spelling import nearest, suggesting, typo_of
from guidecheck.objects import format_path

_IN_ANY_PROJECT = ("", "metadata", "spec", "status", "template", "resources", "config", "env", "image", "service")
_IN_DAYS = re.compile(r"\d+[dwy](?:\d+[dhms])*")
_LONG_FIELD = re.compile(r"(?=.{14,60}$)[a-z]+(?:[A-Z][a-z]+)+")
_TERRAFORM_INPUT = re.compile(r"\bTF_VAR_(\w+)=")
_LONG_VARIABLE = re.compile(r"\$\{?([A-Za-z]+(?:_[A-Za-z0-9]+){2,})\b")
_SOURCES_SCRIPT = re.compile(r"(?m)^[ \t]*(?:source|\.) \S")


def check_own_fields(section: Section, vocabulary: Vocabulary) -> Iterator[Finding]:
    """Checks a mapping of one of the project's own kinds that has no definition."""
    for key in filter(_LONG_FIELD.fullmatch, section.value):
        if key not in fields_of_kubernetes() and vocabulary.lacks(key) and (meant := vocabulary.field_like(key)):
            message = f"the repository's sources have no `{key}`; did you mean `{meant}`?"
            yield finding("unknown-term", section.locate(key), message, certain=False)


def check_against_structs(section: Section, structs: GoStructs) -> Iterator[Finding]:
    """Checks a mapping that, by its own name and by its neighbours, is one of the repository's Go structs."""
    *above, name = ["", *(step for step in section.path if isinstance(step, str))]
    fields = structs.fields_under(name) if name not in _IN_ANY_PROJECT else None
    if not fields:
        return
    unknown = [key for key in section.value if key not in fields and re.fullmatch(r"[a-z]\w+", key)]
    is_nested = name in (structs.fields_under(above[-1]) or ())
    if len(section.value) >= (len(unknown) if is_nested else 2 * len(unknown) + 1):
        for key in unknown:
            if meant := nearest(key, sorted(fields), 0.7):  # any other may come from a type of another project
                message = f"the repository's Go types have no field `{format_path((*section.path, key))}`"
                yield finding("unknown-term", section.locate(key), message + suggesting(meant), certain=False)


def check_durations(section: Section, structs: GoStructs) -> Iterator[Finding]:
    for key, value in section.value.items():
        types = structs.types_of(key) if isinstance(value, str) and _IN_DAYS.fullmatch(value) else ()
        if types and all(each.endswith("v1.Duration") for each in types):
            message = f"`{key}` is a Go duration, which has no unit above `h`; write `{value}` in hours"
            yield finding("invalid-value", section.locate(key), message, certain=False)


def _terraform_variables(checkout: Checkout) -> set[str]:
    texts = map(checkout.read, checkout.with_suffix(".tf"))
    return {name for text in texts for name in re.findall(r'(?m)^variable "?([\w-]+)', text)}


def _words_of_scripts(checkout: Checkout) -> set[str]:
    texts = map(checkout.read, checkout.with_suffix(".sh", ".tf", ".tfvars", ".env"))
    return {word for text in texts for word in text.replace("=", " ").replace('"', " ").split() if word.isidentifier()}


def check_variables(context: Context, checkout: Checkout) -> Iterator[Finding]:
    texts = context.shell_texts
    whole = "\n".join(text.content for text in texts)
    is_set_by_script = _SOURCES_SCRIPT.search(whole)
    for text in texts:
        for match in _TERRAFORM_INPUT.finditer(text.content):
            declared = checkout.index(_terraform_variables)
            if declared and match[1] not in declared:
                meant = nearest(match[1], sorted(declared), 0.8)
                message = f"no Terraform file in this repository declares the variable `{match[1]}`"
                message += suggesting(meant)
                where = text.where_at(match.start())
                yield finding("unknown-term", where, message, certain=False)
        for match in _LONG_VARIABLE.finditer(text.content) if is_set_by_script else ():
            name = match[1]
            if f"{name}=" in whole or name in (known := checkout.index(_words_of_scripts)):
                continue
            if meant := typo_of(name, (each for each in known if each[:3] == name[:3])):
                message = f"neither this page nor the repository's scripts set `{name}`; did you mean `{meant}`?"
                where = text.where_at(match.start())
                yield finding("unknown-term", where, message, certain=False)
