"""Checks helm's operands, and the repositories, charts and releases that a page names."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator

from guidecheck.lint.checkout import Checkout
from guidecheck.lint.checks.commands.charts import Charts
from guidecheck.lint.checks.commands.helm_values import check_keys, check_setting_flags, check_shown_values
from guidecheck.lint.checks.commands.usage import PROGRAMS, Usage, check_durations
from guidecheck.lint.context import Context, line_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.schemas.validate import is_placeholder
from guidecheck.lint.spelling import listed, nearest, similar_name, suggesting

_INSTALLING = ("install", "upgrade", "template")
_ON_A_RELEASE = ("uninstall", "upgrade", "status", "rollback", "test", "history", "get values")
_STARTS_FROM_NOTHING = re.compile(r"(?i)^readme|docs/index|(?:install|quick|start)[^/]*$")
_SPEAKS_OF_REPOSITORY = re.compile(r"(?i)(?:helm|chart) repo|clone")
_OPERANDS = {
    "install": "a release name and a chart",
    "upgrade": "a release name and a chart",
    "repo add": "a name and a URL",
}


def check_helm(context: Context, usages: list[Usage]) -> Iterator[Finding]:
    added = {each.operands[0]: each.operands[1] for each in usages if each.verb == "repo add" and each.operands[1:]}
    installs = [usage for usage in usages if usage.verb in _INSTALLING and usage.operands]
    used = {
        operand.partition("/")[0]
        for usage in usages
        if usage.verb != "repo add"
        for operand in usage.operands
        if "/" in operand
    }
    for usage in usages:
        yield from _check_operands(usage)
        yield from check_setting_flags(usage)
        yield from _check_address(usage)
        yield from check_durations(usage)
    for usage in installs:
        yield from _check_repository(context, usage, added, [name for name in added if name not in used])
        yield from _check_names(usage)
        yield from _check_namespace(context, usage)
        if context.checkout:
            yield from _check_chart_name(context.checkout, usage, added)
            yield from _check_chart_folder(context.checkout, usage)
            yield from check_keys(context, context.checkout, usage, added)
    yield from _check_releases(context, usages)
    if context.checkout and not context.is_dated:
        yield from check_shown_values(context, context.checkout, runs_helm=bool(usages))


def _check_operands(usage: Usage) -> Iterator[Finding]:
    values = " ".join(value for _, value, _ in usage.flags).replace("${", "")
    if usage.verb not in _OPERANDS or not usage.is_literal or usage.has("help") or re.search(r"[{<\[]|\.\.\.", values):
        return
    is_named_by_flag = usage.has("generate-name", "name-template")
    is_incomplete = usage.verb == "upgrade" or ("/" in "".join(usage.operands) and not is_named_by_flag)
    lacks_one = len(usage.operands) == 1 and is_incomplete
    # A stray `\` also adds operands, and is reported as that.
    has_extra = len(usage.operands) > 2 and not any(" " in word or word in PROGRAMS for word in usage.operands)
    if lacks_one or has_extra:
        message = f"`helm {usage.verb}` takes {_OPERANDS[usage.verb]}, but is given {listed(usage.operands)}"
        yield finding("command-usage", usage.command.where, message)


def _check_names(usage: Usage) -> Iterator[Finding]:
    chart = usage.operands[-1]
    if usage.has("repo") and re.fullmatch(r"[\w-]+/[\w-]+", chart):
        message = f"with `--repo`, a chart's name has no repository before it; write `{chart.partition('/')[2]}`"
        yield finding("command-usage", line_of(usage.command, chart), message)
    release = usage.operands[0]
    is_invalid = re.fullmatch(r"[a-z][a-z0-9-]*[A-Z_][\w-]*", release) and not re.search(r"(?i)name|release", release)
    if len(usage.operands) == 2 and is_invalid:
        message = f"`{release}` is not a valid name for a release: use lower-case letters, digits and `-`"
        yield finding("command-usage", line_of(usage.command, release), message, certain=False)


def _check_namespace(context: Context, usage: Usage) -> Iterator[Finding]:
    """Warns of a chart that is installed into a namespace of which the page has not said a word before."""
    namespace = usage.value_of("namespace")
    if usage.has("create-namespace", "dry-run") or not (usage.verb == "install" or usage.has("install")):
        return
    if re.fullmatch(r"(?!kube-|default)[a-z0-9-]+", namespace) and not is_placeholder(namespace):
        earlier = "\n".join(context.editor.rows(usage.command.where.path)[: usage.command.where.line])
        is_first = namespace not in earlier and not re.search(r"(?i)namespace|create ns|prerequisite", earlier)
        if is_first and usage.verb == "install" and _STARTS_FROM_NOTHING.search(context.page.path):
            message = f"nothing before this creates the namespace `{namespace}`; add `--create-namespace`"
            yield finding("step-order", usage.command.where, message, certain=False)


def _check_chart_folder(checkout: Checkout, usage: Usage) -> Iterator[Finding]:
    """Warns of a path that leads to a folder above the repository's charts."""
    written = usage.operands[-1]
    inner = re.sub(r"^(?:\.\.?/)+", "", posixpath.normpath(written))
    folders = checkout.ending_in(inner) if written.startswith(".") or written.count("/") > 1 else []
    if folders and not any(os.path.isfile(each) or os.path.exists(each / "Chart.yaml") for each in folders):
        below = (each.parent for each in checkout.named("Chart.yaml") if folders[0] in each.parents)
        meant = next(map(checkout.shown, below), None)
        message = f"`{written}` has no `Chart.yaml`{suggesting(meant)}"
        yield finding("missing-file", line_of(usage.command, written), message, certain=False)


def _check_repository(context: Context, usage: Usage, added: dict[str, str], unused: list[str]) -> Iterator[Finding]:
    """Reports a chart from a repository that the page never adds. It is sure if another is added and never used."""
    chart = re.fullmatch(r"([\w-]+)/[\w-]+", usage.operands[-1])
    if not chart or chart[1] in added or usage.has("repo"):
        return
    is_folder = chart[1] in ("charts", "chart", "helm", "deploy") or (
        context.checkout and context.checkout.ending_in(chart[0])
    )
    if is_folder or not all(re.fullmatch(r"[\w-]+", name) for name in added):
        return
    if not unused:
        # A chart's own README usually takes its repository for granted.
        is_first_step = usage.verb == "install" and re.search(r"(?i)(?:install|start)[^/]*$", context.page.path)
        is_forgotten = added and not context.mentions(chart[1])  # the page adds its other repositories
        may_be_known = _SPEAKS_OF_REPOSITORY.search(context.page.prose) or is_placeholder(chart[1])
        if (is_first_step or is_forgotten) and not may_be_known:
            message = f"no step adds the Helm repository `{chart[1]}`"
            yield finding("undefined-name", line_of(usage.command, chart[0]), message, certain=False)
    else:
        message = f"no Helm repository is added as `{chart[1]}`; the page adds {listed(unused)}"
        certain = len(added) == 1 or nearest(chart[1], unused, 0.6) is not None
        yield finding("undefined-name", line_of(usage.command, chart[0]), message, certain=certain)


def _check_chart_name(checkout: Checkout, usage: Usage, added: dict[str, str]) -> Iterator[Finding]:
    """Reports a chart that is asked of this project's own Helm repository, and that the project does not have."""
    chart = re.fullmatch(r"([\w-]+)/([\w-]+)", usage.operands[-1])
    url = re.fullmatch(r"https://[\w-]+\.github\.io/([\w.-]+)/?", added.get(chart[1], "")) if chart else None
    is_own = bool(url and url[1].lower() in checkout.repository.names)
    is_named_after_project = chart and chart[1] not in added and chart[2] in checkout.repository.names
    if chart and (is_own or is_named_after_project) and not usage.has("version"):
        names = checkout.index(Charts).names
        if names and chart[2] not in names and not checkout.ending_in(chart[0]):
            message = f"this repository has no chart `{chart[2]}`; it has {listed(names)}"
            yield finding("undefined-name", line_of(usage.command, chart[0]), message, certain=is_own)


def _check_releases(context: Context, usages: list[Usage]) -> Iterator[Finding]:
    """Reports a command about a release that the page installs under another name, or in another namespace."""
    installed: dict[str, set[str]] = {}
    named = {usage.operands[0] for usage in usages if usage.verb in _ON_A_RELEASE and usage.operands}
    for usage in (usage for usage in usages if usage.operands and not is_placeholder(usage.operands[0])):
        name, namespace = usage.operands[0], usage.value_of("namespace") or "default"
        if (usage.verb == "install" or usage.has("install")) and usage.operands[1:]:
            installed.setdefault(name, set()).add(namespace)
        elif usage.verb not in _ON_A_RELEASE or not installed:
            continue
        elif name in installed:
            namespaces = installed[name]
            if namespace not in namespaces and not any(map(is_placeholder, (namespace, *namespaces))):
                message = f"the release `{name}` is looked for in `{namespace}`"
                message += f", but is installed in {listed(sorted(namespaces))}"
                yield finding("undefined-name", usage.command.where, message, certain=not context.may_switch_namespace)
        elif unnamed := [each for each in installed if each not in named]:
            message = f"no Helm release on this page is named `{name}`; it installs {listed(unnamed)}"
            certain = not context.mentions(name) and (len(named) == 1 or bool(similar_name(name, unnamed)))
            yield finding("undefined-name", usage.command.where, message, certain=certain and usage.verb == "uninstall")


def _check_address(usage: Usage) -> Iterator[Finding]:
    if usage.verb != "repo add" or len(usage.operands) != 2:
        return
    address = usage.operands[1]
    if address.startswith("oci://"):
        message = "`helm repo add` takes no OCI registry; give the `oci://` address to `helm install`"
    elif ":" not in address and not is_placeholder(address):
        message = f"`helm repo add` takes a URL with a scheme, such as `https://`, but is given `{address}`"
    else:
        return
    yield finding("command-usage", line_of(usage.command, address), message, certain=False)
