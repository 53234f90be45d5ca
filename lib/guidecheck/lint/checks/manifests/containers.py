"""Finds mistakes in a container's command line and resources, in a manifest of any kind."""

from __future__ import annotations

import re
from collections.abc import Iterator

from guidecheck.kinds import quantity, record_of
from guidecheck.lint.context import Context, Section
from guidecheck.lint.finding import Edit, Finding, finding
from guidecheck.lint.schemas.validate import is_placeholder
from guidecheck.lint.spelling import slip_of
from guidecheck.objects import FieldPath, dig_dicts

_OWN_RESOURCE = re.compile(r"cpu|memory|ephemeral-storage|hugepages-.+")
_FLAG_WITH_ONE_DASH = re.compile(r"-[a-z]{2,}(?:-[a-z]+)+(?:=.*)?")
_FLAG_AND_VALUE = re.compile(r"--[\w-]+ +[^\s=].*")
_PROGRAM_AND_ARGUMENTS = re.compile(r"[\w./-]+ +\S.*")
_STARTS_SHELL = re.compile(r"-[a-z]{0,4}c|(?:.*/)?(?:ba|da|a|z)?sh")
_SHELL_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)")
_RUNS_PYTHON = re.compile(r"python|vllm|torchrun|sglang")


def check_arguments(container: Section) -> Iterator[Finding]:
    words: dict[FieldPath, str] = {
        (key, index): word
        for key in ("command", "args")
        if isinstance(container.value.get(key), list)
        for index, word in enumerate(container.value[key])
        if isinstance(word, str)
    }
    if not words:
        return
    is_python = bool(_RUNS_PYTHON.search(f"{container.value.get('image')} {words.values()}"))
    yield from _flag_with_one_dash(container, words, is_python)
    # Some controllers join the words into a line for a shell, but Kubernetes itself passes each on as it is.
    has_shell = any(map(_STARTS_SHELL.fullmatch, words.values()))
    if has_shell and record_of(container.document.body).whole_pods:
        yield from _words_after_script(container, words)
    if record_of(container.document.body).whole_pods and not has_shell:
        yield from _several_words_in_one(container, words, is_python)
        yield from _shell_variables(container, words)


def _words_after_script(container: Section, words: dict[FieldPath, str]) -> Iterator[Finding]:
    """Reports `sh -c python train.py` given as four items, of which the shell runs only the third."""
    items, paths = list(words.values()), list(words)
    if len(items) > 3 and re.fullmatch(r"(?:.*/)?(?:ba)?sh", items[0]) and re.fullmatch(r"-[a-z]*c", items[1]):
        is_script = not items[2].startswith("-") and not re.search(r"\$\{?[@*\d]", items[2])
        is_cut = len(items[2].split()) == 1 or _PROGRAM_AND_ARGUMENTS.match(items[3])  # else the script is whole
        if is_script and is_cut and "..." not in items:
            message = "`-c` runs only the item after it, and ignores this one; join them into one script"
            yield finding("command-usage", container.locate(*paths[3]), message, certain=False)


def check_variables(container: Section) -> Iterator[Finding]:
    """Reports a `$(NAME)` that stays as it is, because NAME is misspelt or is only set further down."""
    variables = dig_dicts(container.value, "env")
    names = [str(each.get("name")) for each in variables]
    yield from _misspelt_references(container, names)
    for index, variable in enumerate(variables):
        value = variable.get("value")
        for name in re.findall(r"(?<!\$)\$\((\w+)\)", value) if isinstance(value, str) else ():
            if name in names[index + 1 :] and name not in names[: index + 1]:
                message = f"`$({name})` is not expanded, because `{name}` comes later in `env`; move it up"
                yield finding("undefined-name", container.locate("env", index, "value"), message, certain=False)


def _misspelt_references(container: Section, names: list[str]) -> Iterator[Finding]:
    """A controller or `envFrom` may add variables, so only a near miss of an otherwise unused one is reported."""
    for key in ("command", "args"):
        words = container.value.get(key)
        for index, word in enumerate(words) if names and isinstance(words, list) else ():
            for name in re.findall(r"\$\(([A-Z]\w+)\)", word) if isinstance(word, str) else ():
                unused = (each for each in names if f"({each})" not in str(container.value))
                if name not in names and (meant := slip_of(name, unused)):
                    message = f"the container has no variable `{name}`; did you mean `{meant}`?"
                    yield finding("undefined-name", container.locate(key, index), message, certain=False)


def _shell_variables(container: Section, words: dict[FieldPath, str]) -> Iterator[Finding]:
    """Reports `${NAME}` for one of the container's variables, where no shell is there to expand it."""
    unfilled = {placeholder.name for placeholder in container.document.unfilled}  # the reader's shell expands these
    declared = {str(each.get("name")) for each in dig_dicts(container.value, "env")} - unfilled
    # A file with a variable where nothing in a pod could expand it goes through `envsubst` first.
    is_template = bool(unfilled) or any("${" in str(each.get("value")) for each in dig_dicts(container.value, "env"))
    for path, word in words.items() if not is_template else ():
        for variable in _SHELL_VARIABLE.finditer(word):
            if (name := variable[1] or variable[2]) in declared:
                message = f"no shell expands `{variable[0]}` here; Kubernetes expands only `$({name})`"
                yield finding("command-usage", container.locate(*path), message, certain=("command", 0) in words)


def _flag_with_one_dash(container: Section, words: dict[FieldPath, str], is_python: bool) -> Iterator[Finding]:
    """Reports a long flag with one dash among others with two. Go programs take either, and Python's do not."""
    slips = {path: word for path, word in words.items() if _FLAG_WITH_ONE_DASH.fullmatch(word)}
    is_for_mpi = any(word.endswith(("mpirun", "mpiexec")) for word in words.values())  # which takes either, too
    if len(slips) == 1 and not is_for_mpi and sum(word.startswith("--") for word in words.values()) > 1:
        ((path, word),) = slips.items()
        where, message = container.locate(*path), f"`{word.partition('=')[0]}` has one dash, and the other flags two"
        edits = [Edit(where.line, word, f"-{word}")] if is_python else []
        yield finding("command-usage", where, message, certain=is_python, edits=edits)


def _several_words_in_one(container: Section, words: dict[FieldPath, str], is_python: bool) -> Iterator[Finding]:
    program = words.get(("command", 0), "")
    if _PROGRAM_AND_ARGUMENTS.fullmatch(program) and "..." not in program:
        message = "the first item of `command` is taken whole for the program's name; make each word an item"
        yield finding("command-usage", container.locate("command", 0), message)
    for path, word in words.items():
        if _FLAG_AND_VALUE.fullmatch(word) and not program.endswith("envoy"):  # which splits it itself
            message = f"`{word.split()[0]}` and its value are passed as one word; make them two items, or use `=`"
            # An image's entry point may be a script that splits it.
            certain = is_python and not program.endswith("sh") and bool(program or "vllm" in str(container.value))
            yield finding("command-usage", container.locate(*path), message, certain=certain)


def check_resources(context: Context, resources: Section) -> Iterator[Finding]:
    """Checks a container's `resources`."""
    requests, limits = (resources.value.get(key) or {} for key in ("requests", "limits"))
    if not isinstance(requests, dict) or not isinstance(limits, dict):
        return
    document = resources.document
    is_whole = record_of(document.body).whole_pods and (document.shape == "complete" or bool(document.verb))
    for name in (name for name in {**limits, **requests} if not is_placeholder(name)):
        asked, limit = quantity.parse(requests.get(name)), quantity.parse(limits.get(name))
        is_device = "/" in name and "kubernetes.io/" not in name
        if "/" not in name and not _OWN_RESOURCE.fullmatch(name):
            message = f"there is no resource `{name}`; a device's name has a domain, as in `nvidia.com/gpu`"
        elif is_device and name not in limits and is_whole:
            message = f"`{name}` is requested with no limit, which the server refuses; put it under `limits`"
        elif asked is not None and limit is not None and (asked > limit or (is_device and asked != limit)):
            message = f"the request for `{name}` must {'equal' if is_device else 'not exceed'} its limit"
        else:
            continue
        where = resources.locate("requests" if name in requests else "limits", name)
        yield finding("invalid-value", where, message, certain=not context.is_dated)


def check_amounts(resources: Section) -> Iterator[Finding]:
    """Warns of a request above its limit, in `resources` that may or may not be a container's."""
    requests, limits = resources.value.get("requests"), resources.value.get("limits")
    for name in requests if isinstance(requests, dict) and isinstance(limits, dict) else ():
        asked, limit = (quantity.parse(resources.value[key].get(name)) for key in ("requests", "limits"))
        if asked is not None and limit and asked > limit:
            message = f"the request for `{name}` must not exceed its limit"
            yield finding("invalid-value", resources.locate("requests", name), message, certain=False)
