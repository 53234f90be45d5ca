"""What lint reports, and the table of its rules."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from guidecheck.errors import Location

Severity = Literal["error", "warning"]

RULES = {
    "unreadable": "a file that cannot be read",
    "limit": "input past a limit on size, nesting or aliases",
    "directive": "a guidecheck comment that is not understood",
    "unclosed-fence": "a fence that runs on into the next",
    "yaml-parse": "YAML that does not parse",
    "duplicate-key": "a key given twice in one mapping",
    "unknown-field": "a field that the kind does not have",
    "wrong-type": "a value of the wrong type",
    "invalid-value": "a value that the API server refuses",
    "missing-field": "an object without a field that it cannot be created without",
    "unknown-kind": "a kind that its API version does not have",
    "other-release": "a field, value or API version of another release",
    "undefined-name": "a reference to something that the page creates under another name",
    "step-order": "a step that comes too early or too late, or creates what exists",
    "undefined-pvc": "a claim that the page neither creates nor mentions",
    "selector": "a label selector that matches nothing that the page creates",
    "relative-link": "a link to a file or page that does not exist",
    "anchor": "a link to a heading that the page does not have",
    "self-link": "a URL into this repository that leads nowhere",
    "broken-include": "an include of a file that does not exist",
    "shell-syntax": "shell that does not parse",
    "shell-state": "a variable or file that is not what a command expects",
    "python-syntax": "Python that does not parse",
    "python-name": "a Python name that nothing defines",
    "json-parse": "JSON that does not parse",
    "toml-parse": "TOML that does not parse",
    "unknown-term": "a key, flag or value that the repository's sources spell another way, or lack",
    "retired": "a registry, repository, label or command that its owner has retired",
    "misspelling": "a word in code that the rest of the page spells another way",
    "rbac-rule": "an RBAC rule that grants nothing",
    "command-usage": "a verb, flag or operand that kubectl or helm refuses",
    "helm-value": "a `--set` key that the repository's chart does not have",
    "missing-file": "a file, script or make target that neither the page nor the repository has",
    "apply-generatename": "`kubectl apply` on an object that has only `generateName`",
    "wait-jsonpath": "`kubectl wait` on a JSONPath with no value",
    "noop-sed": "a `sed` that changes nothing",
    "queue-annotation": "a Kueue queue name given as an annotation",
    "unguarded-set-env": "a CANN `set_env.sh` sourced unguarded",
    "missing-image": "with --online: an image or tag that its registry does not have",
    "image-platform": "with --online: an image with no build for the guide's processor",
    "missing-url": "with --online: a URL or Git branch that a command fetches, and that is gone",
    "missing-chart": "with --online: a Helm chart or version that its repository does not have",
    "missing-model": "with --online: a Hugging Face model or dataset that is gone",
    "gated-model": "with --online: a gated model or dataset, on a page that mentions no token",
    "missing-package": "with --online: a pinned Python package that the index lacks or has yanked",
    "unchecked": "with --online: something that could not be asked about",
}


_ABOUT_MANIFESTS = frozenset(
    (
        *("yaml-parse", "duplicate-key", "unknown-field", "wrong-type"),
        *("invalid-value", "missing-field", "unknown-kind", "other-release"),
    )
)
# With these mistakes every command still succeeds, unless the check that reports one knows better.
_STOP_NO_STEP = frozenset(
    (
        *("relative-link", "self-link", "anchor", "duplicate-key", "selector"),
        *("wait-jsonpath", "noop-sed", "queue-annotation", "json-parse", "helm-value"),
        *("toml-parse", "unknown-term", "rbac-rule", "retired", "misspelling"),
    )
)


@dataclass(frozen=True, order=True)
class Edit:
    """Replaces the exact characters `old`, which start on `line` and stand there once.

    In a notebook they are the cell's text, decoded from JSON. A line break in them stands for the file's own.
    """

    line: int
    old: str
    new: str


@dataclass(frozen=True, order=True)
class Finding:
    path: str
    line: int
    rule: str
    severity: Severity
    message: str
    cause: str = field(default="lint-error", compare=False)  # what a run that fails on it reports
    stops_reader: bool = field(default=True, compare=False)  # False if every step works in spite of it
    edits: tuple[Edit, ...] = field(default=(), compare=False)  # the correction, if exactly one is right


def finding(
    rule: str,
    where: Location,
    message: str,
    *,
    certain: bool = True,
    cause: str | None = None,
    stops_reader: bool | None = None,
    edits: Iterable[Edit] = (),
) -> Finding:
    """Builds an error if the mistake is certain, and a warning if it may be meant or depends on the cluster.

    `cause` and `stops_reader` default to what is usual for the rule.
    """
    return Finding(
        where.path,
        where.line,
        rule,
        "error" if certain else "warning",
        message,
        cause or ("invalid-manifest" if rule in _ABOUT_MANIFESTS else "lint-error"),
        rule not in _STOP_NO_STEP if stops_reader is None else stops_reader,
        tuple(edits),
    )


def as_warning(found: Finding) -> Finding:
    """The finding as a warning, and so with no correction."""
    return replace(found, severity="warning", edits=())
