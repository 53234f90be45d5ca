"""Pages against what the repository's other pages, Go types, Python package and files agree on."""

import itertools
import string

import pytest

from guides.docs_tree import bash, fence


def sweep(spec="budget: {trials: 1}", kind="Sweep", group="tuning.example"):
    return fence("yaml", f"apiVersion: {group}/v1\nkind: {kind}\nmetadata: {{name: a}}\nspec:\n  {spec}\n")


@pytest.mark.parametrize(
    ("page", "message"),
    [
        (sweep("budget: {«trails¦trials»: 1}"), "did you mean `trials`"),
        (sweep("budget: «[a]¦{trials: 1}»"), "is a list here, and a mapping on the 2 other pages"),
        (sweep("budget:\n    hours: 1\n  «¦  »trials: 1"), "they have it under `spec.budget`"),
        (sweep(kind="«SWeep¦Sweep»"), "did you mean `Sweep`"),
        (sweep(group="«tunings¦tuning».example"), "did you mean `tuning.example`"),
    ],
)
def test_a_kind_with_no_schema_is_compared_with_other_examples(docs, page, message):
    docs.write("docs/one.md", sweep())
    docs.write("docs/two.md", sweep())
    docs.assert_reports(page, f"warning unknown-term {message}")


def test_a_translation_is_no_second_witness(docs):
    docs.write("docs/en/one.md", sweep())
    docs.write("docs/zh/one.md", sweep())
    assert docs.lint(sweep("budget: [a]")) == []


def test_settings_against_go_types(docs):
    docs.write(
        "pkg/settings.go",
        'type Settings struct {\n\tCache Cache `yaml:"cache"`\n}\n\n'
        'type Cache struct {\n\tSize int `yaml:"size"`\n\tPath string `yaml:"path"`\n\tTTL int `yaml:"ttl"`\n}\n',
    )
    page = fence("yaml", "cache:\n  size: 1\n  path: a\n  «ttls¦ttl»: 1")
    docs.assert_reports(page, "warning unknown-term have no field `cache.ttls`; did you mean `ttl`?")
    assert docs.lint(fence("yaml", "cache:\n  size: 1\n  path: a\n  expiry: 1")) == []


@pytest.mark.parametrize(
    ("page", "message"),
    [
        (fence("python", "import tuner.«searching¦search»"), "has no module `searching`"),
        (bash("python -m tuner.«searches¦search»"), "did you mean `search`"),
        (fence("python", "import tuner\ntuner.«load_trial¦load_trials»()"), "did you mean `load_trials`"),
        (fence("python", "import tuner\ntuner.load_trials(«max_result¦max_results»=1)"), "`max_results`"),
    ],
)
def test_members_of_the_own_package(docs, page, message):
    docs.write("tuner/__init__.py", "def load_trials(max_results, **others):\n    pass\n")
    docs.write("tuner/search.py", "")
    docs.assert_reports(page, f"warning python-name {message}")


@pytest.mark.parametrize(
    ("page", "message"),
    [
        (bash("trainctl start «checkpiont¦checkpoint»"), "did you mean `checkpoint`"),
        (bash("trainctl --«warmup-stpes¦warmup-steps» 1"), "steps`"),
        (fence("yaml", "«save-every¦save_every»: 1\nother: 2"), "did you mean `save_every`"),
    ],
)
def test_spelling_against_the_whole_repository(docs, page, message):
    docs.write("words.txt", " ".join(map("".join, itertools.product(string.ascii_lowercase[:7], repeat=4))))
    for number in range(8):
        docs.write(f"docs/page{number}.md", "checkpoint --warmup-steps save_every: TRAIN_MAX_MODEL_LEN\n")
    docs.assert_reports(page, f"warning misspelling {message}")


@pytest.mark.parametrize(
    "command",
    [
        "trainctl start --config examples/lora/«qwen¦llama».yaml",
        "sbatch examples/«¦lora/»llama.yaml",
        "helm install a oci://r.example/a -f «example¦examples»/lora/llama.yaml",
    ],
)
def test_a_path_into_the_repository_that_any_program_is_given(docs, command):
    docs.write("examples/lora/llama.yaml", "")
    docs.assert_reports(bash(command), "warning missing-file neither this page nor the repository has")


def test_a_file_that_a_program_writes_need_not_exist(docs):
    docs.write("examples/lora/llama.yaml", "")
    assert docs.lint(bash("trainctl export --output examples/lora/qwen.yaml")) == []


def test_one_changed_letter_in_a_long_name(docs):
    page = bash("trainctl add ib-sriov-network\ntrainctl show ib-sriov-network\ntrainctl use ib-srio«b¦v»-network")
    docs.assert_reports(page, "warning misspelling elsewhere the page has `ib-sriov-network`")
    assert docs.lint(bash("trainctl use gpu-pool-one gpu-pool-one cpu-pool-one gpu-pool-ones")) == []
