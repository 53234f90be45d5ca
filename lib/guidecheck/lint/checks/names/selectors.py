"""Finds label selectors that match nothing that the page creates."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from guidecheck.errors import Location
from guidecheck.guides import Document
from guidecheck.guides.shell.kubectl import Kubectl
from guidecheck.kinds import CLAIM, CONTROLLER_LABELS, JOBSET_NAME, NAME_LABELS, REPLICATED_JOB, record_named, runs_pods
from guidecheck.lint.checks.names.inventory import MAX_COMPARED, may_make
from guidecheck.lint.context import Context, line_of, may_lie_in
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.schemas.validate import is_placeholder
from guidecheck.lint.spelling import listed, nearest, similar_name, slip_of
from guidecheck.objects import dig, dig_dicts

_TERM = re.compile(r"([\w./-]+)(?:==?(.+))?")
_SET_TERM = re.compile(r"([\w./-]+) in \(([^()]*)\)")
_SET_BY_KUBERNETES = re.compile(r".*/.*|job-name|controller-.*|pod-template-.*")
_VARIABLE_AND_SUFFIX = re.compile(r"(?:\$\{[^}]*\}|\$\w+|<[^>]*>)-([a-z][\w-]*)")
_NO_WORKLOADS = ("Namespace", "Secret", "ConfigMap", "ServiceAccount")


def check_selectors(context: Context) -> Iterator[Finding]:
    labels = _PageLabels(context)
    for command, kubectl in context.kubectl:
        for selector in kubectl.all("selector"):
            for found in _check_selector(labels, kubectl, selector, line_of(command, selector)):
                # Other verbs print nothing and succeed, but `wait` fails when nothing matches.
                yield replace(found, stops_reader=kubectl.verb == "wait")
    for document in context.objects:
        if document.shape == "complete":
            is_patch = context.is_part_of_bundle and "patch" in Path(context.page.path).name  # merged into more labels
            yield from () if is_patch else map(context.softened, _own_template(document))
            if document.kind == "Service":
                yield from labels.check_service(document)


def _check_selector(labels: _PageLabels, kubectl: Kubectl, selector: str, where: Location) -> Iterator[Finding]:
    selects_pods = kubectl.verb == "logs" or not {"pods", "pod", "po"}.isdisjoint(kubectl.operands[1:2])
    for key, value in _terms(selector):
        yield from labels.check_key(key, where)
        if not labels.may_lie_in(kubectl.flag("namespace")):
            continue
        if found := list(labels.check(key, value, where)):
            yield from found
        elif selects_pods:
            yield from labels.check_pods(key, value, where)


def _terms(selector: str) -> Iterator[tuple[str, str]]:
    for key, values in _SET_TERM.findall(selector[:1000]):
        yield from ((key, value.strip()) for value in values.split(","))
    for term in filter(None, map(_TERM.fullmatch, re.sub(r"\([^()]*\)", "", selector).split(","))):
        yield term[1], term[2] or ""


def _own_template(document: Document) -> Iterator[Finding]:
    wanted = dig(document.body, "spec", "selector", "matchLabels")
    labels = dig(document.body, "spec", "template", "metadata", "labels") or {}
    if document.body["apiVersion"] == "apps/v1" and isinstance(wanted, dict) and isinstance(labels, dict):
        for key, value in wanted.items():
            if labels.get(key) != value and not is_placeholder(value) and not is_placeholder(labels.get(key)):
                where = document.locate(("spec", "selector", "matchLabels", key))
                message = f"the pod template has no label `{key}: {value}`, so the server refuses it"
                yield finding("selector", where, message, stops_reader=True)


class _PageLabels:
    """The labels that a page's objects carry, and those that controllers will put on their pods."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._values: dict[str, set[str]] = defaultdict(set)
        self._on_pods: dict[str, set[str]] = defaultdict(set)
        self._names: dict[str, list[str]] = defaultdict(list)
        self._replicated: set[str] = set()
        # Only the last ones are kept, since comparing each selector with all of them would be quadratic.
        self._workloads_shown = [each for each in context.objects if each.kind not in _NO_WORKLOADS][-MAX_COMPARED:]
        for section in context.sections:
            if section.path[-1:] == ("labels",):
                for key, value in section.value.items():
                    self._values[key].add(str(value))
                    if len(section.path) > 2 or section.document.kind == "Pod":
                        self._on_pods[key].add(str(value))
            if section.document.kind != "TrainJob":
                self._replicated |= {str(job.get("name")) for job in dig_dicts(section.value, "replicatedJobs")}
        for document in context.objects:
            generated = f"{dig(document.body, 'metadata', 'generateName')}*"
            self._names[document.kind].append(document.name or generated)
        for _, kubectl in context.kubectl:
            pairs = (operand.split("=", 1) for operand in kubectl.operands if "=" in operand)
            for key, value in pairs if kubectl.verb == "label" else ():
                self._values[key].add(value)
                if kubectl.operands[1].startswith("po"):
                    self._on_pods[key].add(value)

    def may_lie_in(self, namespace: str) -> bool:
        return not self._workloads_shown or any(may_lie_in(document, namespace) for document in self._workloads_shown)

    def check_key(self, key: str, where: Location) -> Iterator[Finding]:
        domain, _, name = key.rpartition("/")
        is_jobsets = name in ("jobset-name", "replicatedjob-name") and domain != "jobset.sigs.k8s.io"
        if is_jobsets and key not in self._values:
            message = f"no controller sets the label `{key}`; select on `jobset.sigs.k8s.io/{name}`"
            yield finding("selector", where, message, certain=not self._context.is_dated)
        if domain in CONTROLLER_LABELS and name not in CONTROLLER_LABELS[domain] and key not in self._values:
            known = [f"{domain}/{each}" for each in sorted(CONTROLLER_LABELS[domain])]
            meant = JOBSET_NAME if domain.startswith("trainer") and "name" in name else nearest(key, known, 0.85)
            message = f"no controller sets the label `{key}`" + (f"; select on `{meant}`" if meant else "")
            yield finding("selector", where, message, certain=not self._context.is_dated)

    def check(self, key: str, value: str, where: Location) -> Iterator[Finding]:
        if key == JOBSET_NAME and (suffixed := _VARIABLE_AND_SUFFIX.fullmatch(value)):
            if suffixed[1] in self._replicated | {"node"} and not any(
                n.endswith(suffixed[1]) for n in self._workloads(key)
            ):
                message = f"`{key}` is the name of the TrainJob or JobSet alone; drop `-{suffixed[1]}`"
                yield finding("selector", where, message)
        elif key in NAME_LABELS and (owner := self._owner_of_other_kind(key, value)):
            right = next(label for label, kinds in NAME_LABELS.items() if owner in kinds)
            message = f"the pods of {owner} `{value}` have no label `{key}={value}`; select on `{right}`"
            yield finding("selector", where, message, certain=not self._context.is_dated)
        elif value and not is_placeholder(value):
            yield from self._check_value(key, value, where)

    def _owner_of_other_kind(self, key: str, value: str) -> str | None:
        if value in self._values.get(key, ()) or value in self._workloads(key):
            return None
        # A Job's labels are also on the pods of every workload that makes Jobs, so a Job is never the wrong owner.
        kinds = (kind for kinds in NAME_LABELS.values() for kind in kinds if kind != "Job")
        return next(
            (kind for kind in kinds if value in self._names[kind] and not self._makes_namesake(kind, key)), None
        )

    def _makes_namesake(self, kind: str, key: str) -> bool:
        """Whether the kind makes an object of its own name that sets the label, as a RayJob makes a Job."""
        owners = (each for each in self._context.objects if each.kind == kind)
        children = (child for each in owners for child in record_named(kind).derived(each.body, lambda *_: None))
        return any(child.kind in NAME_LABELS[key] and not (child.prefix or child.suffix) for child in children)

    def check_pods(self, key: str, value: str, where: Location) -> Iterator[Finding]:
        """Reports a label that points at one of the page's workloads, but that its pods do not carry."""
        if not value or key in self._on_pods or _SET_BY_KUBERNETES.fullmatch(key):
            return
        for document in self._workloads_shown:
            if record_named(document.kind).whole_pods and self._context.is_fresh(document, where):
                is_on_owner = document.kind != "Pod" and dig(document.body, "metadata", "labels", key) == value
                if is_on_owner or document.name == value:
                    advice = (
                        "it is on the object itself, and not on its pod template"
                        if is_on_owner
                        else f"they have {listed(self._on_pods) or 'none'}"
                    )
                    message = f"the pods of {document.kind} `{document.name}` have no label `{key}`; {advice}"
                    yield finding("selector", where, message, certain=not self._context.is_dated)
                    return

    def _workloads(self, key: str) -> list[str]:
        return [name for kind in NAME_LABELS[key] for name in self._names[kind]]

    def _values_of(self, key: str) -> list[str]:
        """The values that the label has on this page's objects and their pods."""
        if key in NAME_LABELS:
            return self._workloads(key)
        return sorted(self._replicated if key == REPLICATED_JOB else self._values.get(key, ()))

    def _may_match(self, key: str, value: str, values: list[str]) -> bool:
        if value in values or value in self._values.get(key, ()) or any(map(is_placeholder, values)):
            return True
        prefixes = (each.removesuffix("*") for each in values if each.endswith("*"))
        is_generated_name = any(value.startswith(prefix) and value != prefix for prefix in prefixes)
        return is_generated_name or ("Job" in NAME_LABELS.get(key, ()) and self._makes_jobs())

    def _check_value(self, key: str, value: str, where: Location) -> Iterator[Finding]:
        values = self._values_of(key)
        if not 0 < len(values) <= MAX_COMPARED or self._may_match(key, value, values):
            return
        is_near_miss = similar_name(value, [each.rstrip("-*") for each in values]) is not None
        is_set_by_controller = key in NAME_LABELS or key == REPLICATED_JOB
        if is_near_miss or is_set_by_controller:
            message = f"`{key}={value}` matches nothing that this page creates; it has {listed(values)}"
            # A TrainJob takes its replicated jobs from a runtime, which the page may not show.
            shows_all_jobs = key == REPLICATED_JOB and not self._names["TrainJob"]
            is_slip = is_near_miss and (slip_of(value, values) or not self._context.has_unseen_steps)
            is_sure = is_slip or shows_all_jobs or self._is_about_last(key, value, where)
            yield finding("selector", where, message, certain=is_sure and not self._context.is_dated)

    def _is_about_last(self, key: str, value: str, where: Location) -> bool:
        """Whether the reader has just created a workload that the label could name, and knows of no other."""
        kinds = NAME_LABELS.get(key, ())
        fresh = (each.kind in kinds and self._context.is_fresh(each, where) for each in self._workloads_shown)
        return any(fresh) and not self._context.mentions(value)

    def _makes_jobs(self) -> bool:
        return any(
            self._names[kind] for kind in self._names if kind != "Job" and runs_pods(kind) and may_make(kind, "Job")
        )

    def check_service(self, service: Document) -> Iterator[Finding]:
        selector = dig(service.body, "spec", "selector")
        for key, value in selector.items() if isinstance(selector, dict) else ():
            where, values = service.locate(("spec", "selector", key)), sorted(self._on_pods.get(key, ()))
            if key in NAME_LABELS or key.rpartition("/")[0] in CONTROLLER_LABELS:
                yield from self.check_key(key, where)
                yield from self.check(key, str(value), where)
            elif not values and not _SET_BY_KUBERNETES.fullmatch(key):
                yield from self._check_service_key(key, str(value), where)
            elif (
                0 < len(values) <= MAX_COMPARED
                and str(value) not in values
                and not any(map(is_placeholder, (value, *values)))
            ):
                message = f"`{key}: {value}` matches no pod on this page; they have {listed(values)}"
                is_only_pair = len(self._names["Service"]) == len(values) == 1 and not self._context.mentions(
                    str(value)
                )
                # Far from the pods and never applied, it may be a Service for pods that the reader already has.
                is_for_these = service.verb or similar_name(str(value), values) or self._follows_pods(service)
                is_elsewhere = any(f"{key}: {value}\n" in text for text in self._context.files_beside(where))
                certain = bool(is_only_pair and is_for_these) and not (is_elsewhere or self._context.is_dated)
                yield finding("selector", where, message, certain=certain)

    def _follows_pods(self, service: Document) -> bool:
        workloads = (each for each in self._workloads_shown if runs_pods(each.kind))
        return any(
            each.block == service.block or self._context.is_in_same_sequence(each.where, service.where)
            for each in workloads
        )

    def _check_service_key(self, key: str, value: str, where: Location) -> Iterator[Finding]:
        others = [other for other, values in self._on_pods.items() if value in values]
        if others and all(
            record_named(each.kind).whole_pods or each.kind in ("Service", CLAIM) for each in self._workloads_shown
        ):
            message = f"no pod on this page has the label `{key}`; `{value}` is the value of {listed(others)}"
            yield finding(
                "selector", where, message, certain=len(self._names["Service"]) == 1 and not self._context.is_dated
            )
