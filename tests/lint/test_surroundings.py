"""Mistakes that show against the files around a page, or against the schemas of neighbouring projects."""

import pytest

from guidecheck.lint import known_kind
from guidecheck.lint.schemas.openapi import TypeTable
from guidecheck.lint.schemas.validate import check
from guides.docs_tree import config_map, fence

FILES = {
    "ops.v2/queues/kustomization.yaml": "resources: []\n",
    "stack/mesh/base/kustomization.yaml": "resources: []\n",
    "recipes/small/run.sh": "export bucket_upload_account=a\n",
    "recipes/small/tiny_job.yaml": config_map(),
    "infra/main.tf": 'variable "gpu_pool_size" {}\n',
    "api/types.go": 'type Shelf struct {\n\tK metav1.Duration `json:"keepFor"`\n'
    '\tA string `json:"shelfRetainPolicy"`\n}',
}
SCALER = "apiVersion: keda.sh/v1alpha1\nkind: ScaledObject\nmetadata: {name: a}\nspec:\n  scaleTargetRef: {name: b}\n"
SHELF = "apiVersion: handbook.acme.io/v1\nkind: Shelf\nmetadata:\n  name: oak-tall\nspec:\n"
BOOK = "apiVersion: handbook.acme.io/v1\nkind: Book\nmetadata:\n  name: atlas\nspec:\n  shelfRef:\n    name: @\n"
POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers: [{name: a, image: b}]\n"
APART = "  affinity:\n    podAntiAffinity:\n      requiredDuringSchedulingIgnoredDuringExecution:\n      - @\n"


def run(*commands):
    return fence("bash", "\n".join(commands))


CASES = [
    (run("kubectl get svc board -n lab", "kubectl describe svc board@"), "", " -n lab", "at line 2 in `lab`"),
    (run("A=1 B=2 C=3", "@", "gcloud x $A $B $C --zone $ZONE"), "ls", "ZONE=a", "nothing sets or mentions `ZONE`"),
    (run("export TOP=$(git rev-parse --show-toplevel)", "export R=$TOP/recipes/@", "cd $R"), "huge", "small", "huge"),
    (run("bash ${REPO_DIR}/recipes/small/@.sh"), "start", "run", "`recipes/small/start.sh`"),
    (run("kubectl delete -k @/queues"), "ops.v2-old", "ops.v2", "`ops.v2/queues`"),
    (run("kustomize build @/mesh/base"), "/stack", "stack", "stray `/`"),
    (run("kubectl get -f @tiny_job.yaml"), "$", "recipes/small/", "stray `$`"),
    (run("tar xf data.tgz", "bash recipes/small/@.sh"), "runn", "run", "`recipes/small/run.sh`"),
    (fence("", "@ get pods"), "kubetl", "kubectl", "did you mean `kubectl`"),
    (run("helm repo add acme @"), "charts.acme.io", "https://charts.acme.io", "with a scheme"),
    (run("helm repo add acme @://charts.acme.io"), "oci", "https", "no OCI registry"),
    (run("helm install a b/c --set-json 'x=[\"@\"]'"), "y\nz", "yz", "is not JSON"),
    (run("kubectl port-forward svc/a @") + "Open http://localhost:9001.\n", "80:9001", "9001:80", "local port 80"),
    (run("export TF_VAR_@=2"), "gpus_pool_size", "gpu_pool_size", "`gpu_pool_size`"),
    (run("source recipes/small/run.sh", "echo $bucket_@_account"), "up_load", "upload", "`bucket_upload_account`"),
    (fence("yaml", SCALER + "  @: 3"), "maxReplicas", "maxReplicaCount", "unknown field `spec.maxReplicas`"),
    ("A ScaledObject waits.\n" + fence("yaml", "@: 3"), "CooldownPeriod", "cooldownPeriod", "`cooldownPeriod`"),
    (fence("yaml", SHELF + "  keepFor: @"), "2d", "48h", "Go duration"),
    (fence("yaml", SHELF + "  @: a"), "shelfRetentionPolicy", "shelfRetainPolicy", "`shelfRetainPolicy`"),
    (fence("yaml", SHELF + "  size: 1\n---\n" + BOOK), "oak", "oak-tall", "`oak-tall`"),
    (fence("yaml", POD + "  nodeSelector: {topology.kubernetes.io/zone: @}"), "eu-west-2", "eu-west-2a", "a region"),
    (fence("yaml", POD + APART), "{topologyKey: a}", "{topologyKey: a, labelSelector: {}}", "matches no pod"),
]


@pytest.fixture(autouse=True)
def _files(docs):
    for name, text in FILES.items():
        docs.write(name, text)


@pytest.mark.parametrize(("page", "wrong", "right", "said"), CASES, ids=[case[3] for case in CASES])
def test_the_wrong_form_gets_a_warning_and_the_right_one_nothing(docs, page, wrong, right, said):
    (found,) = docs.lint(page.replace("@", wrong))
    assert found.severity == "warning"
    assert said in found.message
    assert docs.lint(page.replace("@", right)) == []


def test_an_everyday_word_in_the_prose_does_not_excuse_a_missing_folder(docs):
    found = docs.one("Create the base layer.\n" + run("kustomize build stack/mesh/mesh/base"), "kustomize")
    assert found.message.endswith("did you mean `stack/mesh/base`?")


def test_a_folder_that_the_page_makes_under_the_root_is_not_missing(docs):
    assert docs.lint(run("mkdir $REPO_ROOT/recipes/new", "ls $REPO_ROOT/recipes/new/a")) == []


def test_a_kustomization_lists_a_file_that_is_not_there(docs):
    header = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources:\n"
    listed = "- tiny_job.yaml\n- tiny_jobs.yaml\n- github.com/acme/other/base\n- ../../stack/mesh/base\n"
    found = docs.one(header + listed, "tiny_jobs", "recipes/small/kustomization.yaml")
    assert found.message == "this folder has no `tiny_jobs.yaml`; did you mean `tiny_job.yaml`?"


def test_a_reference_is_compared_with_the_files_beside_it(docs):
    docs.write("library/shelf.yaml", SHELF + "  size: 1\n")
    assert "`oak-tall`" in docs.one(BOOK.replace("@", "oak"), "oak", "library/book.yaml").message
    assert docs.lint(BOOK.replace("@", "oak-tall"), "library/book.yaml") == []


def test_a_neighbours_kind_is_not_known_to_runs():
    assert not known_kind("keda.sh/v1alpha1", "ScaledObject")


def test_a_root_prompt_with_only_the_folder_starts_a_command(docs):
    assert "--namespace" in docs.one(fence("console", "~# kubectl get pods --namspace a"), "kubectl").message


def test_a_manifest_nearly_names_an_unused_object_in_the_next_file(docs):
    docs.write("demo/settings.yaml", config_map("demo-settings"))
    user = POD + "  volumes: [{name: a, configMap: {name: @}}]\n"
    assert "`demo-settings`" in docs.one(user.replace("@", "settings"), "volumes", "demo/pod.yaml").message
    assert docs.lint(user.replace("@", "demo-settings"), "demo/pod.yaml") == []


@pytest.mark.parametrize(
    "page",
    [
        fence("yaml", config_map("x").replace("name: x", 'name: "{map-name}"')),
        fence("yaml", "apiVersion: batch/v1\nkind: Job\nmetadata: {name: a}\nspec:\n  // the job's fields"),
        run("helm install a b/c \\", "  ....", "  --set d=e"),
        run("make -C elsewhere deploy-al"),
        fence("python", "# Run this in a terminal\nexport A=b"),
    ],
)
def test_what_is_not_offered_as_it_stands_is_no_error(docs, page):
    docs.write("Makefile", "deploy-all:\n")
    assert [found for found in docs.lint(page) if found.severity == "error"] == []


def test_a_list_that_keeps_unknown_fields_keeps_those_of_its_items():
    table = TypeTable()
    closed = {"type": "array", "items": {"type": "object"}}
    kept = table.add({**closed, "x-kubernetes-preserve-unknown-fields": True})
    assert list(check(table.types, kept, [{"a": 1}])) == []
    assert [issue.rule for issue in check(table.types, table.add(closed), [{"a": 1}])] == ["unknown-field"]
