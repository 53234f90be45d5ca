"""Container images: whether the registry has the tag, and a build for the guide's processor."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from guidecheck.errors import Location
from guidecheck.guides.model import Command
from guidecheck.lint.context import Section, line_of
from guidecheck.lint.online.access import Unanswered
from guidecheck.lint.online.client import WebClient, WebReply
from guidecheck.lint.online.needs import FOUND, Need, NeedOnPage, Presence
from guidecheck.lint.online.stand_ins import has_blank, is_made_up_name
from guidecheck.lint.online.subjects.processors import Processors
from guidecheck.lint.online.survey import PageSurvey, option_values
from guidecheck.lint.spelling import listed
from guidecheck.manifests.images import split_registry
from guidecheck.objects import dig, dig_dicts

# A registry answers 404 for a manifest whose type the request does not accept.
MANIFEST_TYPES = (
    "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json"
)
_DIGEST = r"sha256:[0-9a-f]{64}"
_REFERENCE = re.compile(
    r"(?P<name>(?:[\w.-]+(?::\d+)?/)?[a-z0-9][a-z0-9._-]*(?:/[a-z0-9][a-z0-9._-]*)*)"
    rf"(?::(?P<tag>\w[\w.-]*))?(?:@(?P<digest>{_DIGEST}))?",
    re.ASCII,
)
_ENGINES = ("docker", "podman", "nerdctl", "buildah", "crictl")
# The flags of `docker run` and `docker pull` that take no value. Any other is taken to have one.
_SWITCH = re.compile(
    r"-[ditPq]+|--[\w-]+=.*|-\w.*=.*|--(?:rm|detach|interactive|tty|privileged|init|read-only|quiet|publish-all)", re.S
)
_IN_PYTHON = re.compile(r"""\b(?:base_|container_)?image\s*=\s*["']([^"'\s]+[:/][^"'\s]+)["'](?!\s*[+%.])""", re.I)
_NOT_AN_IMAGE = re.compile(r"(?i)\.(?:png|jpe?g|gif|svg|webp|sqsh|sif)$")
_SHOWS_FAILED_PULL = re.compile(r"ImagePullBackOff|ErrImagePull")


@dataclass(frozen=True)
class ImageNeed(Need):
    reference: str
    processor: str = ""  # such as `arm64`; empty if any will do
    rule = "missing-image"

    @property
    def title(self) -> str:
        return f"the image `{self.reference}`"

    def ask(self, client: WebClient) -> Presence:
        name, version = _split(self.reference)
        item = f"manifests/{version}"
        # Docker Hub counts a GET as a pull, and a HEAD as none.
        if not self.processor and client.ask_registry("HEAD", name, item, MANIFEST_TYPES).is_ok:
            return FOUND
        reply = client.ask_registry("GET", name, item, MANIFEST_TYPES)
        if not reply.is_ok:
            return absence_from_registry(client, name, reply)
        built = _processors_built(client, name, reply) if self.processor else []
        if not self.processor or self.processor in built:
            return FOUND
        return Presence("other-processor", f"has no build for {self.processor}; it has {listed(built)}")


def absence_from_registry(client: WebClient, name: str, reply: WebReply) -> Presence:
    """Read a registry's refusal. Only a 404 with a registry's own error code says that something is gone."""
    codes = {str(error.get("code")) for error in dig_dicts(reply.json(), "errors")}
    if reply.status != 404 or not codes & {"MANIFEST_UNKNOWN", "NAME_UNKNOWN", "NOT_FOUND", "TAG_EXPIRED"}:
        raise reply.unanswered("the repository is private or gone; `docker login` gives access to a private one")
    if client.is_mirrored(name):
        return Presence("doubtful", f"is not on the mirror {reply.host}, which may not have all of Docker Hub")
    return Presence("gone", f"is not on {reply.host}")


def _processors_built(client: WebClient, name: str, reply: WebReply) -> list[str]:
    manifest = reply.json()
    platforms = [entry.get("platform") for entry in dig_dicts(manifest, "manifests")]
    if re.fullmatch(_DIGEST, digest := str(dig(manifest, "config", "digest"))):
        platforms = [client.ask_registry("GET", name, f"blobs/{digest}").json()]
    built = {str(dig(platform, "architecture") or "").replace("aarch64", "arm64") for platform in platforms}
    built.discard("unknown")  # an attestation
    if not built or "" in built:
        raise Unanswered("it exists, but its manifest names no processor")
    return sorted(built)


def _split(reference: str) -> tuple[str, str]:
    """The repository with its registry, and the digest or else the tag."""
    parts = _REFERENCE.fullmatch(reference)
    if not parts:
        return reference, ""
    return "/".join(split_registry(parts["name"])), parts["digest"] or parts["tag"] or "latest"


def find_images(survey: PageSurvey) -> Iterator[NeedOnPage]:
    made = {_split(word)[0] for command in survey.commands for word in _images_made(command)}
    # Kustomize may replace a bundle's images, and a page about failed pulls names missing ones on purpose.
    may_be_meant = survey.context.is_part_of_bundle or bool(
        _SHOWS_FAILED_PULL.search(survey.context.source_with_assets)
    )
    processors = Processors(survey)
    for reference, where, holder in _images_named(survey):
        if _is_real(survey, reference) and _split(reference)[0] not in made:
            processor, is_sure = processors.wanted_for(reference, holder)
            is_optional = holder.document.expect_failed if isinstance(holder, Section) else holder and holder.guarded
            yield NeedOnPage(ImageNeed(reference, processor), where, not (may_be_meant or is_optional), is_sure)


def _is_real(survey: PageSurvey, reference: str) -> bool:
    if not _REFERENCE.fullmatch(reference) or has_blank(reference) or _NOT_AN_IMAGE.search(reference):
        return False
    name, version = _split(reference)
    registry, *steps = name.split("/")
    is_made_up = any(map(is_made_up_name, steps)) or version in ("tag", "version")
    return not is_made_up and survey.is_real_host(registry)


def _images_named(survey: PageSurvey) -> Iterator[tuple[str, Location, Section | Command | None]]:
    for section in survey.sections:
        if image := _image_of(section):
            yield image, section.locate("image"), section
    for command in survey.commands_of(*_ENGINES):
        if image := _image_pulled(command.words):
            yield image, line_of(command, image), command
    for usage in survey.usages_of("kubectl"):
        if usage.value_of("image-pull-policy") != "Never":
            yield from ((value, where, None) for flag, value, where in usage.flags if flag == "image")
        for operand in usage.operands if usage.verb == "set image" else ():
            yield operand.partition("=")[2], line_of(usage.command, operand), None
    for match, text in survey.in_python(_IN_PYTHON):
        yield match[1], text.where_at(match.start(1)), None
    for instruction, text in survey.dockerfile:
        base = text.content.partition(" ")[0]
        if instruction == "FROM" and re.search("[:/]", base):  # a bare name may be an earlier stage
            yield base, text.where(), None


def _image_of(section: Section) -> str:
    image = section.value.get("image")
    if isinstance(image, dict) and isinstance(tag := image.get("tag"), str) and tag:  # a chart's values
        name = "/".join(str(image[key]) for key in ("registry", "repository") if image.get(key))
        return f"{name}:{tag}" if "." in name.partition("/")[0] else ""  # else the chart may add a registry
    if not isinstance(image, str) or section.value.get("imagePullPolicy") == "Never":
        return ""
    is_container = "containers" in "".join(map(str, section.path[-2:])).lower()
    is_whole = not {"tag", "imageTag", "version", "registry", "repository"} & section.value.keys()
    return image if is_container or (is_whole and ":" in image) else ""


def _image_pulled(words: tuple[str, ...]) -> str:
    verb, *rest = [word for word in words[1:] if word not in ("container", "image")] or [""]
    remaining = iter(rest if verb in ("run", "pull", "create") else ())
    for word in remaining:
        if not word.startswith("-"):
            return word
        if not _SWITCH.fullmatch(word):
            next(remaining, "")
    return ""


def _images_made(command: Command) -> list[str]:
    """The images that a command builds, pushes or loads, which no registry need have yet."""
    program, *words = command.words
    if program in _ENGINES and {"build", "bud"} & {*words[:2]}:
        return option_values(words, "-t", "--tag")
    if program in _ENGINES and {"tag", "push", "commit", "import"} & {*words[:2]}:
        return words[-1:]
    if program in ("kind", "minikube", "k3d") and {"load", "import", "build"} & {*words[:2]}:
        return [word for word in words[2:] if ":" in word or "/" in word] or words[2:]
    if program == "make":
        return option_values(words, "IMG", "IMAGE")
    return option_values(command.words, "--destination")  # Kaniko
