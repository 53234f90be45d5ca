"""Checks the fields of each manifest against the schema of its kind."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from guidecheck.guides import Document
from guidecheck.guides.documents.shapes import is_ellipsis
from guidecheck.lint.checks.manifests.api_versions import check_unknown_kind
from guidecheck.lint.checks.manifests.embedded import embedded_manifests
from guidecheck.lint.checks.manifests.outliers import check_against_examples, is_usual_here
from guidecheck.lint.checks.manifests.pieces import check_pieces
from guidecheck.lint.checks.manifests.schemaless import check_as_part_of_pod, check_without_schema
from guidecheck.lint.context import Context
from guidecheck.lint.finding import Edit, Finding, finding
from guidecheck.lint.schemas.catalog import Choice, choose, versions_serving
from guidecheck.lint.schemas.definitions import OwnDefinitions, Release
from guidecheck.lint.schemas.neighbours import neighbour_serving, neighbour_versions
from guidecheck.lint.schemas.openapi import kind_key
from guidecheck.lint.schemas.validate import Explanation, Issue, check_object, is_placeholder, missing_fields
from guidecheck.lint.spelling import listed, nearest, typo_of
from guidecheck.objects import FieldPath, dig, format_path, group_of


def check_schemas(context: Context) -> Iterator[Finding]:
    for document in (*context.objects, *embedded_manifests(context)):
        api_version, kind = document.body.get("apiVersion"), document.body.get("kind")
        if not (isinstance(api_version, str) and isinstance(kind, str)):
            yield from _check_header(context, document)
            yield from _check_without_version(context, document)
        elif not (is_placeholder(api_version) or is_placeholder(kind) or kind.endswith("List")):
            yield from _check_document(context, document)
    for snippet in context.page.snippets:
        yield from check_without_schema(context, snippet)
    yield from check_pieces(context)


def _check_header(context: Context, document: Document) -> Iterator[Finding]:
    for key in document.body:
        meant = nearest(key, ("apiVersion", "kind"), 0.74)
        is_other_tools = key == "version" and not document.verb
        if meant and meant not in document.body and "metadata" in document.body and not is_other_tools:
            where, message = document.locate((key,)), f"unknown field `{key}`; did you mean `{meant}`?"
            yield finding("unknown-field", where, message, edits=[Edit(where.line, key, meant)])
            return
    if document.name and not document.body.get("kind"):
        yield finding("missing-field", document.where, "this object has no `kind`", certain=False)
    elif "apiVersion" not in document.body and _is_whole_but_for_version(context, document):
        yield finding("missing-field", document.where, "this object has no `apiVersion`", certain=False)


def _is_whole_but_for_version(context: Context, document: Document) -> bool:
    is_whole = document.name and document.shape == "partial" and "spec" in document.body and not document.verb
    return bool(is_whole) and context.is_walkthrough and not context.is_dated


def _check_without_version(context: Context, document: Document) -> Iterator[Finding]:
    """Checks an excerpt that gives only its kind, for mistakes that every release of that kind refuses."""
    if "apiVersion" in document.body or document.body.keys().isdisjoint(("spec", "metadata")):
        return
    versions = versions_serving(document.body.get("kind"))
    if len({version.partition("/")[0] for version in versions}) == 1:
        guess = replace(document, body={**document.body, "apiVersion": versions[0]}, shape="fragment")
        found = _check_document(context, guess)
        yield from (each for each in found if each.severity == "error" and each.rule != "other-release")
    elif not versions and context.checkout and not context.is_dated:
        schemas = context.checkout.index(OwnDefinitions).schemas(str(document.body.get("kind")))
        readings = [check_object(each.types, each.type_index, document.body) for each in schemas]
        if not schemas:
            yield from check_against_examples(context, document)
        for issue in min(readings, key=len, default=[]):
            yield finding(issue.rule, document.locate(issue.path), issue.explain().message, certain=False)


def _check_document(context: Context, document: Document) -> Iterator[Finding]:
    choice = choose(document.body["apiVersion"], document.body["kind"], context.settings.schemas, context.settings.crds)
    group = group_of(document.body)
    is_other_tools = group and "." not in group and not versions_serving(document.kind)  # no cluster could serve it
    if (choice or "." in group) and not is_other_tools:
        for issue in check_as_part_of_pod(document, ("metadata",), "metadata"):
            yield _report(context, document, issue)
    issues = _issues(choice.release, document) if choice else None
    if choice and issues == [] and not _missing(choice.release, document):
        return
    choice = _with_own_definitions(context, document, choice)
    releases = (choice.release, *choice.others) if choice else ()
    by_release = {release: found for release in releases if (found := _issues(release, document)) is not None}
    if choice and by_release:
        yield from _compare_releases(context, document, choice, by_release)
        yield from _check_required(context, document, choice, list(by_release))
        if not choice.project and not any(_describes_spec(release, document) for release in by_release):
            yield from _check_without_definition(context, document)
    else:
        general = [*check_unknown_kind(context, document, choice), *check_without_schema(context, document)]
        explained = {each.line for each in general}
        yield from general
        yield from (each for each in _check_without_definition(context, document) if each.line not in explained)


def _describes_spec(release: Release, document: Document) -> bool:
    """Whether the definition lists the fields of `spec`. Some take anything, and leave the checking to a webhook."""
    spec = release.types[release.kinds[_key_of(document)]].get("fields", {}).get("spec")
    return spec is not None and "fields" in release.types[spec]


def _check_without_definition(context: Context, document: Document) -> Iterator[Finding]:
    """Judges by the one bundled release of a neighbouring project, or else by the repository's other examples."""
    if context.is_dated or "." not in group_of(document.body):
        return
    release = neighbour_serving(document.body["apiVersion"], document.body["kind"])
    if not release and (versions := neighbour_versions(group_of(document.body), document.body["kind"])):
        message = f"today's releases have no {document.body['kind']} in `{document.body['apiVersion']}`"
        where = document.locate(("apiVersion",))
        yield finding("other-release", where, f"{message}; it is in {listed(versions)}", certain=False)
    elif not release:
        yield from check_against_examples(context, document)
    for issue in (_issues(release, document) or ()) if release else ():
        yield finding(issue.rule, document.locate(issue.path), issue.explain().message, certain=False)


def _key_of(document: Document) -> str:
    return kind_key(document.body["apiVersion"], document.body["kind"])


def _issues(release: Release, document: Document) -> list[Issue] | None:
    """What the release refuses in the manifest, or None if it does not have the kind."""
    index = release.kinds.get(_key_of(document))
    return None if index is None else check_object(release.types, index, document.body)


def _missing(release: Release, document: Document) -> dict[FieldPath, bool]:
    if document.shape != "complete":
        return {}
    return dict(missing_fields(release.types, release.kinds[_key_of(document)], document.body))


def _with_own_definitions(context: Context, document: Document, choice: Choice | None) -> Choice | None:
    """Adds the repository's definitions as further releases, or judges by them where nothing bundled has the kind."""
    is_given = choice and not choice.project
    if is_given or not context.checkout or "." not in group_of(document.body):
        return choice
    own = context.checkout.index(OwnDefinitions).serving(document.body["apiVersion"], document.body["kind"])
    if choice and any(_key_of(document) in release.kinds for release in (choice.release, *choice.others)):
        return replace(choice, others=(*choice.others, *own))
    return Choice(own[0], tuple(own[1:]), pinned=False) if own else choice


def _report(context: Context, document: Document, issue: Issue, *, may_be_stale: bool = False) -> Finding:
    why = issue.explain()
    if context.is_dated or may_be_stale:  # the page and the schema may be of different releases
        is_typo = why.respelling and "_" not in why.respelling[0] and typo_of(why.respelling[0], why.respelling[1:])
        certain = (why.needs_quotes or bool(is_typo)) and not context.is_dated
    else:  # an excerpt with `...` may leave out whole levels, so there a field may only seem to be misplaced
        certain = why.is_slip or not (
            document.shape == "fragment" and (why.may_lie_deeper or _follows_gap(context, document, issue))
        )
    if certain and issue.rule == "unknown-field" and not why.has_advice:
        certain = not is_usual_here(context, document, issue.path)
    if issue.path == ("spec",) and issue.rule == "unknown-field" and not versions_serving(document.kind):
        certain = False  # the repository's definition may be a mere outline
    if len(issue.path) == 1 and not document.verb and document.body.keys().isdisjoint(("metadata", "spec")):
        certain = why.is_slip and certain  # it names an object, as a reference or a tool's arguments do
    is_for_other_tool = not (document.verb or versions_serving(document.kind)) and "spec" in document.body
    if is_for_other_tool and issue.path[0] == "metadata" and issue.rule == "unknown-field" and not why.has_advice:
        certain = False  # a tool that only borrows Kubernetes' form may have any metadata
    if "patch" in Path(document.where.path).stem and issue.path == ("metadata", "name"):
        certain = False  # Kustomize ignores the name of a patch that has a target
    if context.is_part_of_bundle and not (why.respelling or why.needs_quotes or issue.rule == "unknown-field"):
        certain = False  # a patch or a program may yet replace the value
    edits = _correction(context, document, issue.path, why) if certain else []
    return finding(issue.rule, document.locate(issue.path), why.message, certain=certain, edits=edits)


def _follows_gap(context: Context, document: Document, issue: Issue) -> bool:
    """Whether lines are left out between a field and the mapping that seems to hold it."""
    where = document.locate(issue.path)
    between = context.editor.rows(where.path)[document.locate(issue.path[:-1]).line : where.line]
    return issue.rule == "unknown-field" and any(is_ellipsis(row.strip(" #")) for row in between)


def _correction(context: Context, document: Document, path: FieldPath, why: Explanation) -> list[Edit]:
    if why.respelling:
        return [Edit(document.locate(path).line, *why.respelling)]
    if why.needs_quotes:
        return context.editor.quoting(document, path)
    if why.home is None or _passes_through_a_choice(document, path, why.home):
        return []
    return context.editor.moving(document, path, why.home)


def _passes_through_a_choice(document: Document, path: FieldPath, home: FieldPath) -> bool:
    """Whether the way down to `home` enters a list of several items, any of which may be meant."""
    lists = (dig(document.body, *home[:n]) for n in range(len(path) - 1, len(home)) if isinstance(home[n], int))
    return any(not isinstance(items, list) or len(items) != 1 for items in lists)


def _compare_releases(
    context: Context, document: Document, choice: Choice, by_release: dict[Release, list[Issue]]
) -> Iterator[Finding]:
    """Reports what every release refuses as a mistake, and what only the chosen one refuses as `other-release`."""
    refused = {release: {issue.path for issue in issues} for release, issues in by_release.items()}
    refused.setdefault(choice.release, {()})  # it lacks the whole kind

    def accepting(path: FieldPath) -> list[str]:
        ways = [path[:length] for length in range(len(path) + 1)]
        return list(dict.fromkeys(release.title for release, paths in refused.items() if paths.isdisjoint(ways)))

    # The chosen release comes first, and its explanation wins.
    issues = {issue.path: issue for found in reversed(by_release.values()) for issue in found}
    for issue in issues.values():
        if not accepting(issue.path):
            yield _report(context, document, issue, may_be_stale=choice.release.may_be_stale)
    hint = "" if choice.pinned else f"; pin a release with --schema {choice.project}=RELEASE"
    for path in sorted(refused[choice.release], key=str) if choice.project else ():
        if titles := accepting(path):
            what = f"`{format_path(path)}`" if path else f"{document.kind} `{document.body['apiVersion']}`"
            if path and issues[path].rule != "unknown-field":
                what = f"this value of {what}"
            message = f"{what} is not in {choice.release.title}; it is in {', '.join(titles)}{hint}"
            yield finding("other-release", document.locate(path or ("apiVersion",)), message, certain=choice.pinned)


def _check_required(context: Context, document: Document, choice: Choice, releases: list[Release]) -> Iterator[Finding]:
    """Reports the fields that every release requires. A webhook may supply any of them but a pod template."""
    is_applied = bool(document.verb) or (context.is_manifest_file and not context.is_part_of_bundle)
    if context.is_dated or (not is_applied and (context.is_manifest_file or not context.is_walkthrough)):
        return  # an excerpt leaves out what is beside its point
    missing = _missing(releases[0], document)
    others = [_missing(release, document) for release in releases[1:]] if missing else []
    for path, is_pod_template in missing.items():
        may_be_supplied = releases[0].has_defaulter and not is_pod_template
        if all(path in other for other in others) and not (may_be_supplied and choice.project):
            owner = f"`{format_path(path[:-1])}`" if path[:-1] else f"this {document.kind}"
            message = f"{owner} has no `{path[-1]}`, which the server requires"
            certain = is_applied and not may_be_supplied
            yield finding("missing-field", document.locate(path), message, certain=certain)
