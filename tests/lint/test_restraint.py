"""What looks like a mistake, and is not wrong for every reader. None of it may be an error."""

import pytest

from guides.docs_tree import bash, config_map, fence, heredoc, notebook, pod

MISSPELT = fence("yaml", pod(extra="imagePulPolicy: Always"))
REVIEW = "apiVersion: authorization.k8s.io/v1\nkind: SelfSubjectAccessReview\nspec: {}\n"
TWO_FILES = config_map("a") + config_map("b")


def errors(found):
    return [each.message for each in found if each.severity == "error"]


@pytest.mark.parametrize(
    "page",
    [
        fence("python", "import torch\nloss = sum over tokens of error"),
        bash("python train.py --rate 0.1 (or lower) --fast"),
        bash("score=0.8 passed (4/5)"),
        bash("kubectl --kubeconfig=cluster.yaml"),
        bash("kubectl apply -f {your yaml file}"),
        bash("gcloud sql --name=<<HOST-NAME>>"),
        fence("yaml", config_map(value="{ { tenant } }")),
        fence("yaml", config_map(value="'true' // [!code highlight]")),
        fence("yaml", "apiVersion: netlox/v1\nkind: Vlan\nmetadata: {name: a, vid: 1}\n"),
        "Before 1.25 use `batch/v1beta1`, and then `batch/v1`.\n\n"
        + fence("yaml", "apiVersion: batch/v1beta1\nkind: CronJob\nmetadata: {name: a}\n"),
        bash("kubectl create namespace a") + "Method 2:\n\n" + bash("kubectl create namespace a"),
        fence("python", "commit(path:\u00a0str,\u00a0message:\u00a0str)"),
        fence("py", "pipeline {\n    agent any\n    stage('a') {\n        run('b')\n    }\n}"),
        fence("yaml", config_map("[team]-settings")),
        fence("yaml", config_map("[team]")),
        fence("yaml", pod(extra="ports:\n- containerPort: port-number")),
        fence("yaml", config_map() + "sops:\n  version: 3.9.0\n"),
        bash("eksctl create cluster --zones <<region>a>"),
        bash("srun a\nSLURM_CPU_PER_TASK=1\necho $SLURM_CPUS_PER_TASK"),
        bash("date > $OUT/a.txt\ncd b\ncat $OUT/a.txt"),
        heredoc(config_map("run-settings")) + bash("kubectl describe configmap run"),
        '--8<-- "docs/path/to/snippet"\n',
        bash("CXX = g++\nFLAGS=-O2\nLINK=$(FLAGS)"),
        bash("for ((name=first; name<=last; name++))"),
        bash("./menu.sh \u2192 Demos \u2192 16) Deploy"),
        bash("helm install a oci://r.example/a `\n  --wait `\n  --debug"),
        bash("export MPI_PROVIDER=$FI_PROVIDER"),
        bash("""curl localhost -d '{"url": {your_url}}'"""),
        fence("python", "Update(Col[CHAS] blank to 1.0)"),
        fence("python", "import sys\nOpenDatabase(sys.argv)\nAddPlot()\nDrawPlots()"),
        bash("kubectl get pods\n  -a, --all   Show all pods"),
        bash("--rate 0.1\n--steps 3"),
        heredoc(REVIEW, "kubectl create -f - <<EOF"),
        bash("cat a.yaml b.yaml") + fence("yaml", TWO_FILES),
        fence("yaml", pod(extra="imagePullPolicy: __POLICY__")),
        fence("yaml", "# One\n" + config_map("a") + "\n# Another\n" + config_map("b")),
        fence("text", "MIME-Version: 1.0\n\n--//\nContent-Type: a\n\napiVersion: a/v1\nkind: A\n--//--"),
        fence("python", "import torch\nTrainer(model=torch,  ...)"),
        fence("python", "import torch\nclass Placement(torch.Tensor)\n"),
        fence("python", ">>> import torch\n>>> torch.ones(1,\n               2)"),
        bash("[Torch]\n--file a \\\n--type b"),
        bash("ifeq ($(HELP),y)\nverify:\n\t@echo help\nelse\nverify:\nendif"),
        bash("kubectl apply -f job.yaml")
        + "Note this in `job.yaml`:\n\n"
        + fence("yaml", "apiVersion: batch/v1\nkind: Job\nspec:\n  parallelism: 2"),
        heredoc(config_map("settings-2")) + bash("kubectl get configmap settings"),
        fence("yaml", pod() + "  ...\n  backoffLimit: 1\n"),
        fence("yaml", "apiVersion: backstage.io/v1alpha1\nkind: Component\nmetadata: {name: A_b, tags: [a]}\n"),
        fence("yaml", config_map(value="|\n    #!/usr/bin/env python\n    print(1)").replace("key:", "run.sh:")),
        fence("yaml", config_map(value='"{{ getenv "NAME" }}"')),
        fence("yaml", config_map() + "//diff-add-start\n  other: a\n"),
        fence("yaml", pod(extra="resources:\n  limits:\n    nvidia.com/gpu=all: 1")),
        fence("yaml", "apiVersion: v1\nkind: Secret\nlabelSelector: a=b\nnamespace: lab\n"),
        fence("yaml", "kind: role\nmetadata: {name: a}\nversion: v8\n"),
        bash("openstack ip set --name a\n    --port <port>\n    [--fixed <address>]"),
        bash("kubectl create namespace oil-production") + fence("yaml", config_map("a\n  namespace: solar-production")),
        heredoc(config_map(), "kubectl --context a apply -n a -f - <<EOF") + bash("kubectl get cm settings -n b"),
        fence("{code-block} yaml", "---\nemphasize-lines: 2\n---\n" + config_map()) + bash("kubectl apply -f map.yaml"),
        bash("""echo '{"apiVersion": "a.k8s.io/v1", "kind": "TokenRequest"}' | kubectl create --raw /token -f -"""),
        fence("yaml", pod(extra="imagePulPolicy: Always  # misspelt on purpose")),
        fence("yaml", config_map().replace("data:", "data: [1]")),
        bash("wget -O- [THE POD'S ADDRESS]:80"),
        fence("console", '{"kind": "List", "apiVersion": "v1"}\n{"kind": "List"}'),
        fence("yaml", "apiVersion: tool.example/v1\nkind: Cluster\nmetadata: {name: a, owner: b}\nspec: {}\n"),
        fence("yaml", REVIEW.replace("/v1", "/v1beta1")),
        fence(
            "yaml",
            pod(extra="volumeMounts:\n# injected by the operator\n- {name: a, mountPath: /a}")
            + "  volumes: [{name: b}]",
        ),
        heredoc(config_map("serve")) + bash("./build.sh\nkubectl get configmap serve-compiled"),
        bash('ns="-n lab"\nkubectl create configmap settings $ns\nkubectl get configmap settings -n lab'),
        fence("yaml", config_map(value='"{{ load("a.bin") }}"')),
        fence("yaml", config_map() + "immutable:...\nb: 1\n"),
        fence("yaml", "#@ def labels():\napp: #@ name\n#@ end\n" + config_map()),
        fence("gherkin", "Feature: Install\n  Background:\n    Given\n" + config_map()),
        fence("python", "import os\nmake(timeout=5,\n     indexes: List[int] = None)"),
        fence("json", '{\n  // The format.\n  "apiVersion": "v1",\n  // Its kind.\n  "kind": "Pod"\n}'),
        fence("yaml", config_map() + "immutable: [whether the data may change]"),
        fence("yaml", config_map() + "  [setting name]:\n    a: b"),
        fence("yaml", config_map(value=" {{.image}}")),
        fence("yaml", pod(extra="imagePullPolicy: Never   <<<")),
        fence("yaml", "kind: CustomResourceDefinition\nmetadata: {name: a.db.example}\nspec: {group: db.example}"),
        bash("az aro show --name <<cluster name>> -o tsv\nls"),
        "````yaml\n" + fence("yaml", config_map()) + "````\n",
        "If the cluster version is < 1.19, use this:\n\n" + fence("yaml", config_map().replace(": v1", ": v1beta1")),
        fence("python", "import dataclasses\nclass AudioTask(Task):\n    size = 1"),
    ],
)
def test_notation_and_output(docs, page):
    assert errors(docs.lint(page)) == []


def test_a_plain_slip_in_a_python_fence_is_still_an_error(docs):
    assert errors(docs.lint(fence("python", "import torch\nloss = torch.sum(error"))) != []


def test_ipython_runs_a_lone_pip_command(docs):
    assert docs.lint(notebook("pip install torch"), "docs/a.ipynb") == []


@pytest.mark.parametrize(
    "name",
    [
        "docs/release-notes/a.md",
        "docs/plans/a.md",
        "test/e2e/notes.md",
        "docs/QUEUE_PROPOSAL.md",
        "release-notes.mdx",
        "docs/09-07-2022/a.md",
        "docs/decisions/a.md",
    ],
)
def test_pages_that_need_not_match_todays_api(docs, name):
    assert [each.severity for each in docs.lint(MISSPELT, name)] == ["warning"]


def test_the_readme_of_a_test_suite_is_a_guide(docs):
    assert errors(docs.lint(MISSPELT, "test/e2e/README.md")) != []


def test_a_sample_that_is_named_as_wrong(docs):
    assert errors(docs.lint(pod(extra="imagePulPolicy: Always"), "examples/bad-pod.yaml")) == []


def test_make_targets_that_the_makefile_computes(docs):
    docs.write("Makefile", "all:\n$(addprefix image-,$(NAMES)):\n")
    docs.assert_reports(bash("make «push¦image»-trainer"), "error missing-file no Makefile", "README.md")


def test_a_secret_that_is_a_plain_word_does_not_garble_the_message(docs):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {password: unknown}\n"
    (found,) = docs.lint(heredoc(secret) + MISSPELT)
    assert found.message.startswith("unknown field")


def test_a_page_named_like_the_snippet_that_it_includes(docs):
    docs.write("docs/snippets/install.md", bash("kubectl get pods"))
    assert docs.lint('--8<-- "install.md"\n', "docs/client/install.md") == []


def test_an_include_that_another_site_may_supply(docs):
    page = ".. include:: /shared/names.rst\n"
    assert [each.severity for each in docs.lint(page, "docs/a.rst")] == ["warning"]
    docs.write("docs/shared/other.rst", "")
    assert [each.severity for each in docs.lint(page, "docs/a.rst")] == ["error"]


def test_snippets_where_mkdocs_is_told_to_look(docs):
    docs.write("mkdocs.yml", "markdown_extensions:\n  - pymdownx.snippets:\n      base_path: [theme/parts]\n")
    docs.write("theme/parts/login.md", bash("kubectl gte pods"))
    (found,) = docs.lint('--8<-- "login.md"\n')
    assert (found.path, found.rule) == ("theme/parts/login.md", "command-usage")


def test_a_notebook_of_exercises(docs):
    assert errors(docs.lint(notebook("import os\n# Your code here", "print(os, table)"), "docs/a.ipynb")) == []


def test_a_field_that_a_vendors_whole_manual_uses(docs):
    page = fence("yaml", pod(extra="vendorTuning: {a: b}"))
    assert errors(docs.lint(page)) != []
    for name in ("one", "two", "three", "four"):
        docs.write(f"docs/{name}.md", page)
    assert [each.severity for each in docs.lint(page)] == ["warning"]


def test_a_name_that_the_code_asks_about_first(docs):
    assert docs.lint(notebook("import os\nif 'model' in dir():\n    print(os, model)"), "docs/a.ipynb") == []


def test_upgrade_steps_may_name_an_old_releases_files(docs):
    docs.write("charts/app/crd/a.yaml", "")
    page = bash("kubectl replace -f ./charts/app/crds")
    assert errors(docs.lint(page, "README.md")) != []
    assert [each.severity for each in docs.lint(page, "UPGRADE.md")] == ["warning"]


def test_hugo_includes_a_page_by_its_name_alone(docs):
    docs.write("docs/shared/login.md", bash("kubectl gte pods"))
    (found,) = docs.lint('{{% include "shared/login" %}}\n')
    assert (found.path, found.rule) == ("docs/shared/login.md", "command-usage")


def test_deleting_large_files_does_not_count_against_the_limit(docs, monkeypatch):
    monkeypatch.setattr("guidecheck.guides.reading.MAX_EXPANDED_CHARS", 25_000)
    docs.write("crds/a.yaml", config_map(value="a" * 10_000))
    assert docs.lint(bash("kubectl apply -f crds/\nkubectl delete -f crds/"), "README.md") == []


def test_a_volume_that_only_a_controller_may_add(docs):
    spec = "volumes: [{name: plugin}]\n  sidecars: [{volumeMounts: [{name: plugin}]}]\n"
    spec += "  initContainers: [{name: a, volumeMounts: [{name: var-files, mountPath: /a}]}]\n"
    header = "apiVersion: a.example/v1\nkind: A\nmetadata: {name: a}\n"
    assert docs.lint(fence("yaml", f"{header}spec:\n  {spec}")) == []


def test_a_custom_kinds_name_belongs_under_its_metadata(docs):
    page = "apiVersion: kueue.x-k8s.io/v1beta2\nkind: ClusterQueue\nmetadata:\n  labels: {}\n«¦  »name: a\n"
    docs.assert_reports(fence("yaml", page), "error unknown-field it belongs under `metadata`")


@pytest.mark.parametrize(
    "cell",
    [
        "import os\n[path] = !ls | head -1\nprint(os, path)",
        "ls",
        "# %load requirements.txt\nnumpy==1.22.4\n",
        "import os\ntry:\n    db.delete(os)\nexcept:\n    pass",
    ],
)
def test_cells_that_ipython_runs(docs, cell):
    assert errors(docs.lint(notebook(cell), "docs/a.ipynb")) == []


def test_myst_takes_the_quotes_off_an_option(docs):
    docs.write("docs/parts.md", "# One\n\n## Two\n\n" + bash("kubectl gte pods"))
    (found,) = docs.lint(fence("{include} parts.md", ":start-after: '## Two'"))
    assert (found.path, found.rule) == ("docs/parts.md", "command-usage")


def test_an_include_of_a_file_that_a_build_makes(docs):
    assert [each.severity for each in docs.lint("{{#include ../out/policy.json}}\n")] == ["warning"]


def test_a_kind_that_differs_by_a_word_is_another_kind(docs):
    page = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterUserBinding\nmetadata: {name: a}\n"
    assert docs.lint(fence("yaml", page)) == []


def test_the_magics_of_an_extension(docs):
    assert errors(docs.lint(notebook("import os", "squeue -u me --all me"), "docs/a.ipynb")) != []
    assert docs.lint(notebook("import os\n%load_ext slurm", "squeue -u me --all me", "sinfo"), "docs/a.ipynb") == []


def test_a_script_in_the_folder_of_another_project(docs):
    docs.write("scripts/build.sh", "")
    assert errors(docs.lint("In the root folder:\n\n" + bash("./scripts/rpc.py"))) != []
    assert errors(docs.lint("Enter the SPDK directory:\n\n" + bash("./scripts/rpc.py"))) == []
