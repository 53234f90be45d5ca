"""Pages against the repository's own sources, charts and definitions."""

import pytest

from guides.docs_tree import config_map, fence, pod

SOURCE = """package tuner

const (
\tRetryAnnotation = "handbook.io/retry-limit"
\tTierLabel       = "handbook.io/tier"
\thookPrefix      = "handbook.io/hook-"
\tgate            = "ElasticWorkerPools"
)

type WarmUpPolicy struct {
\tTTL string `json:"cacheTTLSeconds,omitempty"`
}

var flags = []string{"sync-period", "HANDBOOK_LOG_LEVEL", "sweepruns"}
"""
DEFINITION = """apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: sweeps.tuning.handbook.io}
spec:
  group: tuning.handbook.io
  names:
    kind: Sweep
    shortNames:
    - swp
  versions:
  - name: v1
    served: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              budget: {type: object, properties: {trials: {type: integer}, hours: {type: integer}}}
"""
SETTINGS = "apiVersion: config.handbook.x-k8s.io/v1\nkind: Configuration\n"
ROLE = "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: a}\nrules:\n- apiGroups: [a.example]\n"


@pytest.fixture
def project(docs):
    docs.write("pkg/tuner/keys.go", SOURCE)
    docs.write("config/crd/sweeps.yaml", DEFINITION)
    docs.write("hack/setup.sh", 'case "$1" in\n  -q | --quick) ;;\nesac\n')
    docs.write("deploy/charts/tuner/Chart.yaml", "name: tuner\n")
    docs.write("deploy/charts/tuner/values.yaml", "manager:\n  replicas: 1\n  labels: {}\n")
    docs.write("deploy/charts/tuner/templates/a.yaml", "{{ .Values.manager.replicas }}\n")
    return docs


def marked(field, key):
    return fence("yaml", pod().replace("metadata:", f"metadata:\n  {field}:\n    {key}: a"))


def yaml(text):
    return fence("yaml", text)


@pytest.mark.parametrize(
    ("text", "needle", "rule", "said"),
    [
        (marked("annotations", "handbook.io/retries-limit"), "retries", "unknown-term", "`handbook.io/retry-limit`"),
        (marked("labels", "handbook.io/retry-limit"), "retry", "unknown-term", "`RetryAnnotation`"),
        (marked("annotations", "handbook.io/tier"), "tier", "unknown-term", "`TierLabel`"),
        (yaml(config_map(value="|\n    cacheTtlSeconds: 1")), "cache", "unknown-term", "`cacheTTLSeconds`"),
        (yaml(pod(extra="env: [{name: HANDBOOK_LOG_LEVL}]")), "env", "unknown-term", "`HANDBOOK_LOG_LEVEL`"),
        (yaml(SETTINGS + "cacheSeconds: 1"), "cache", "unknown-term", "`cacheTTLSeconds`"),
        (yaml(ROLE + "  resources: [sweeprunns]"), "resources", "unknown-term", "`sweepruns`"),
        (fence("text", "--feature-gates=ElasticWorkersPool=true"), "gates", "unknown-term", "`ElasticWorkerPools`"),
        (fence("go", "p := tuner.WarmupPolicy{}"), "Policy", "unknown-term", "`WarmUpPolicy`"),
        (fence("bash", "handbook --sync-periods=1"), "sync", "unknown-term", "`--sync-period`"),
        (fence("bash", "./hack/setup.sh --quik"), "setup", "unknown-term", "`--quick`"),
        ("Set Helm's values:\n" + yaml("manager:\n  replica: 2"), "replica", "helm-value", "`manager.replicas`"),
        (fence("bash", "helm install a acme/handbook"), "helm", "undefined-name", "`tuner`"),
        (fence("bash", "cd handbook/charts"), "cd", "missing-file", "`deploy/charts`"),
        (fence("bash", "cd deploy\ncat tuner/values.yaml"), "cat", "missing-file", "`deploy/charts/tuner/values.yaml`"),
        (fence("bash", "cat pkgs/tuner/keys.go"), "cat", "missing-file", "`pkg/tuner/keys.go`"),
        ("In a Sweep:\n" + yaml("budget:\n  hours: 1\n  trails: 2"), "trails", "unknown-field", "`trials`"),
        (yaml("kind: Sweep\nspec:\n  trials: 2"), "trials", "unknown-field", "`spec.budget`"),
        (yaml("apiVersion: handbook.io/v1\nkind: Sweep"), "apiVersion", "unknown-kind", "`tuning.handbook.io`"),
    ],
)
def test_spelt_another_way(project, text, needle, rule, said):
    found = project.one(text, needle)
    assert (found.rule, found.severity) == (rule, "warning")
    assert said in found.message


@pytest.mark.parametrize(
    "text",
    [
        marked("annotations", "handbook.io/retry-limit"),
        marked("annotations", "handbook.io/hook-after"),
        marked("labels", "other.io/retries-limit"),
        yaml(config_map(value="|\n    cacheSizeBytes: 1")),
        fence("bash", "handbook --sync-period=1 --log-format=json -- --its-own; ./hack/setup.sh --quick"),
        "Set Helm's values:\n" + yaml("manager:\n  labels: {a: b}") + yaml("server:\n  replica: 2"),
        "Beside a Sweep:\n" + yaml("budget:\n  currency: EUR\n  owner: lab"),
        "In a Sweep:\n" + yaml("spec:\n  budget: object\n# of any size\nmetadata: {name: a}"),
        fence("bash", "cd deploy\ncat charts/tuner/values.yaml"),
    ],
)
def test_known_or_not_the_projects(project, text):
    assert project.lint(text) == []


def test_an_ordinary_page_reads_no_sources(project, monkeypatch):
    monkeypatch.setattr("guidecheck.lint.checks.terms.vocabulary.Vocabulary._texts", None)
    extra = "env: [{name: NCCL_SOCKET_IFNAME}]\nresources: {limits: {nvidia.com/gpu: 1}}"
    assert project.lint(yaml(pod(extra=extra)) + fence("bash", "kubectl get pods --show-labels")) == []


def test_a_website_is_judged_by_its_other_pages(docs):
    docs.write(".git/config", '[remote "origin"]\n\turl = git@github.com:handbook/website.git\n')
    for name in "abc":
        docs.write(f"docs/{name}.md", "Set `handbook.io/retry-limit`.")
    found = docs.one(marked("annotations", "handbook.io/retry-limt"), "limt")
    assert found.message == "no other page has `handbook.io/retry-limt`; did you mean `handbook.io/retry-limit`?"


def test_a_patch_of_an_own_kind_by_its_short_name(project):
    command = """kubectl patch swp a --type=merge -p '{"spec":{"budget":{"«trial¦trials»":1}}}'"""
    project.assert_reports(fence("bash", command), "warning unknown-field did you mean `trials`")
