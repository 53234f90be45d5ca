"""Checks the values that a page gives a Helm chart: their syntax, and their keys against the repository's chart."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from guidecheck.lint.checkout import Checkout
from guidecheck.lint.checks.commands.charts import Chart, Charts, keys_in
from guidecheck.lint.checks.commands.usage import Usage
from guidecheck.lint.context import Context, Section
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.schemas.examples import shape_of_value
from guidecheck.lint.schemas.validate import is_placeholder
from guidecheck.lint.spelling import suggesting
from guidecheck.objects import dig

_SETTING_FLAGS = ("set", "set-string", "set-file", "set-literal", "set-json")
_KEY = re.compile(r"([a-zA-Z][\w-]*(?:\.[a-zA-Z][\w-]*)*)(?:=|\[\d)")
_SPEAKS_OF_VALUES = re.compile(r"(?i)\bhelm\b|values\.yaml")
_IN_ANY_CHART = {"image", "resources", "env", "name", "config", "service", "nodeSelector", "annotations", "labels"}


def check_setting_flags(usage: Usage) -> Iterator[Finding]:
    yield from _check_indexes(usage)
    yield from _check_json_values(usage)
    yield from _check_pairs(usage)


def _check_pairs(usage: Usage) -> Iterator[Finding]:
    """Reports a value of `--set` that helm cannot take apart. It may be a secret, so it is not shown."""
    for flag, value, where in usage.flags:
        if flag not in ("set", "set-string") or re.search(r"[<`\\]|\$\(|\.\.\.|=[^\w$]?[{\[]", value) or not value:
            continue
        first, *others = value.rstrip(",").split(",")
        if "=" not in first and not is_placeholder(first):
            yield finding("command-usage", where, f"`--{flag}` takes `KEY=VALUE`, with no space before the `=`")
        elif any("=" not in each for each in others):
            message = f"helm starts a new key at each comma in `--{flag}`; write `\\,` in quotes, or a list in `{{}}`"
            yield finding("command-usage", where, message, certain=False)


def _check_indexes(usage: Usage) -> Iterator[Finding]:
    for flag, value, where in usage.flags:
        if flag in _SETTING_FLAGS and (key := re.match(r"([\w.-]+)\[([a-z][\w-]{2,})\][.=]", value)):
            message = f"helm takes only a number between `[` and `]`; write `{key[1]}.{key[2]}`"
            yield finding("command-usage", where, message, certain=key[2] not in ("index", "idx", "num"))


def _check_json_values(usage: Usage) -> Iterator[Finding]:
    for flag, pair, where in usage.flags:
        value = pair.partition("=")[2]
        if flag == "set-json" and value.startswith(("[", "{")) and not re.search(r"[$<]|\.\.\.", value):
            try:
                json.JSONDecoder().raw_decode(value)  # further pairs may follow it
            except (ValueError, RecursionError):
                message = "this value of `--set-json` is not JSON; look for a lost quote, or a line break in a string"
                yield finding("json-parse", where, message, certain=False)


def check_keys(context: Context, checkout: Checkout, usage: Usage, added: dict[str, str]) -> Iterator[Finding]:
    if not usage.has(*_SETTING_FLAGS):
        return
    reference = usage.operands[:2][-1]  # a placeholder with spaces in it adds operands
    charts = checkout.index(Charts).in_folder(reference)
    certain = True
    if not charts:
        charts = checkout.index(Charts).named(reference.rstrip("/").rpartition("/")[2])
        origin = f"{reference.rpartition('/')[0]} {added.get(reference.partition('/')[0], '')}".lower()
        is_own = any(name in origin for name in checkout.repository.names)
        certain = is_own and not usage.has("version")  # a published chart may be older, or someone else's
    for flag, value, where in usage.flags if charts else ():
        pairs = re.split(r",(?![^{]*\})", value) if flag in ("set", "set-string") else [value]
        for key in (match[1] for match in map(_KEY.match, pairs) if match) if flag in _SETTING_FLAGS else ():
            if not any(chart.may_read(key) for chart in charts):
                message = _no_such_value(checkout, charts[0], key)
                yield finding("helm-value", where, message, certain=certain and not context.is_dated)


def _no_such_value(checkout: Checkout, chart: Chart, key: str) -> str:
    meant = chart.key_like(key)
    message = f"the chart in `{checkout.shown(chart.folder)}` has no value `{key}`, so helm ignores it"
    return message + suggesting(meant)


def check_shown_values(context: Context, checkout: Checkout, *, runs_helm: bool) -> Iterator[Finding]:
    """Checks Flux's releases of the repository's charts, and YAML whose keys at the top are all those of one."""
    is_about_helm = context.page.snippets and (runs_helm or _SPEAKS_OF_VALUES.search(context.page.prose))
    for snippet in context.page.snippets if is_about_helm else ():
        if snippet.body.keys() - _IN_ANY_CHART:
            charts = checkout.index(Charts).declaring(snippet.body)
            yield from _check_values(checkout, Section(snippet, (), snippet.body), charts)
    for section in context.sections:
        if section.path == ("spec", "values") and section.document.kind == "HelmRelease":
            name = str(dig(section.document.body, "spec", "chart", "spec", "chart")).rpartition("/")[2]
            yield from _check_values(checkout, section, checkout.index(Charts).named(name))


def _check_values(checkout: Checkout, values: Section, charts: list[Chart]) -> Iterator[Finding]:
    reported: list[str] = []
    for key in keys_in(values.value) if charts else ():
        if not _KEY.fullmatch(f"{key}=") or key.startswith(tuple(reported)):
            continue
        value = dig(values.value, *key.split("."))
        if not any(chart.may_read(key) for chart in charts):
            message = _no_such_value(checkout, charts[0], key)
        elif value and all({type(value), type(chart.default_of(key))} == {list, dict} for chart in charts):
            wanted = shape_of_value(charts[0].default_of(key))
            message = f"in `{checkout.shown(charts[0].folder)}`, `{key}` is {wanted}, and not {shape_of_value(value)}"
        else:
            continue
        reported.append(f"{key}.")
        yield finding("helm-value", values.locate(*key.split(".")), message, certain=False)
