"""Finds a variable or a flag that is nearly a well-known one, or nearly the one that other pages give its program."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from guidecheck.errors import Location
from guidecheck.guides.model import Command
from guidecheck.lint.checkout import Checkout
from guidecheck.lint.checks.commands.usage import PROGRAMS
from guidecheck.lint.context import Context, line_of
from guidecheck.lint.finding import Finding, finding
from guidecheck.lint.lexicon import Lexicon, without_style
from guidecheck.lint.spelling import suggesting, typo_of

# A misspelt one of these is ignored, and the job runs on with the wrong devices, network or cache.
_WELL_KNOWN = (
    *("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_MAX_CONNECTIONS", "CUDA_LAUNCH_BLOCKING", "PYTORCH_CUDA_ALLOC_CONF"),
    *("NVIDIA_VISIBLE_DEVICES", "NVIDIA_DRIVER_CAPABILITIES", "TORCH_CUDA_ARCH_LIST", "TORCH_DISTRIBUTED_DEBUG"),
    *("ASCEND_RT_VISIBLE_DEVICES", "ASCEND_VISIBLE_DEVICES", "ASCEND_LAUNCH_BLOCKING", "PYTORCH_NPU_ALLOC_CONF"),
    *("HCCL_CONNECT_TIMEOUT", "HCCL_EXEC_TIMEOUT", "HCCL_BUFFSIZE", "HCCL_OP_EXPANSION_MODE", "TASK_QUEUE_ENABLE"),
    *("NCCL_SOCKET_IFNAME", "HCCL_SOCKET_IFNAME", "RCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME", "NCCL_IB_DISABLE"),
    *("NCCL_P2P_DISABLE", "NCCL_SHM_DISABLE", "NCCL_IB_GID_INDEX", "NCCL_DEBUG_SUBSYS", "OMP_NUM_THREADS"),
    *("HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HUGGING_FACE_HUB_TOKEN", "HF_HUB_ENABLE_HF_TRANSFER"),
    *("TOKENIZERS_PARALLELISM", "WANDB_API_KEY", "OPENAI_API_KEY", "VLLM_WORKER_MULTIPROC_METHOD", "PYTHONUNBUFFERED"),
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_DEFAULT_REGION", "GOOGLE_APPLICATION_CREDENTIALS"),
    *("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONPATH", "KUBECONFIG"),
)
_SET_VARIABLE = re.compile(r"(?<![\w$])([A-Z][A-Z_]{9,40})(?==|\"?$)")
_LONG_FLAG = re.compile(r"--([a-z][a-z_-]{6,60})(?:=.*)?", re.S)
_AGREEING_FILES = 2
# These pass flags on, take either style, or have hundreds of commands with flags of their own.
_OF_MANY_STYLES = ("python", "docker", "uv", "torchrun", "vllm", "aws", "gcloud", "az", "eksctl")
_COMMON_SCRIPTS = ("train.py", "main.py", "run.py", "run.sh")  # a repository has many of each


def check_well_known_variables(context: Context) -> Iterator[Finding]:
    """A variable that the page itself reads is its own, whatever its name."""
    own_shell = (text for text in context.shell_texts if text.path == context.page.path and "export " in text.content)
    exports = (each for text in own_shell for each in text.rows() if each[1].lstrip().startswith("export "))
    for line, row in dict((*context.code_rows, *exports)).items():
        for name in _SET_VARIABLE.findall(row) if "=" in row or "name:" in row else ():
            if name in _WELL_KNOWN:
                continue
            meant = f"{name}S" if f"{name}S" in _WELL_KNOWN else typo_of(name, _WELL_KNOWN)
            if meant and not re.search(rf"\$[({{]?{name}\b", context.source_with_assets):
                message = f"programs ignore `{name}`{suggesting(meant)}"
                yield finding("misspelling", Location(context.page.path, line), message, certain=False)


def check_usual_flags(context: Context, checkout: Checkout, lexicon: Lexicon) -> Iterator[Finding]:
    for command in (each for each in context.page.commands if each.words[0] not in PROGRAMS):
        for flag in (match[1] for match in map(_LONG_FLAG.fullmatch, command.words) if match):
            rivals = lexicon.starting_like(flag) if lexicon.files_with(flag) <= 1 else []
            restyled = (each for each in rivals if each != flag and each.islower() and _is_variant(flag, each))
            for meant in (each for each in restyled if lexicon.files_with_flag(each) >= _AGREEING_FILES):
                if _is_given_to(checkout, _program_of(command), meant):
                    message = f"no other page has `--{flag}`{suggesting(meant, '--')}"
                    yield finding("unknown-term", line_of(command, f"--{flag}"), message, certain=False)


def _is_variant(flag: str, other: str) -> bool:
    return without_style(flag).removesuffix("s") == without_style(other).removesuffix("s")


def _program_of(command: Command) -> str:
    scripts = (word for word in command.words[:4] if word.endswith((".py", ".sh")))
    return posixpath.basename(next(scripts, command.words[0]))


def _is_given_to(checkout: Checkout, program: str, flag: str) -> bool:
    if program.startswith(_OF_MANY_STYLES) or program in _COMMON_SCRIPTS:
        return False
    use = re.compile(rf"(?<![\w-]){re.escape(program)} (?:[^\n]*\\\n){{0,30}}[^\n]*?--{flag}(?![\w-])")
    texts = map(checkout.read, checkout.with_suffix(".md", ".mdx", ".rst"))
    return any(use.search(text) for text in texts if f"--{flag}" in text)
