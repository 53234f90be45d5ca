"""kubectl and helm commands whose verb and flags exist, and that fail all the same."""

import pytest

from guides.docs_tree import bash, config_map, heredoc


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("describe «¦pod »trainer-7d9f8", "error command-usage put the type before the name"),
        ("exec -it worker «¦-- »bash", "error command-usage needs `--`"),
        ("get «¦pods »-n a", "error command-usage needs a resource type"),
        ("logs «job ¦job/»train", "error command-usage write `job/train`"),
        ("get jobsets« ¦.»jobset.x-k8s.io", "error command-usage write `jobsets.jobset.x-k8s.io`"),
        ("delete «job ¦»job/train", "error command-usage stands twice"),
        ("taint nodes a gpu=true«¦:NoSchedule»", "error command-usage must end in"),
        ("scale deployment a«¦ --replicas=2»", "warning command-usage needs `--replicas`"),
        ("port-forward svc/a«¦ 80»", "warning command-usage a target and a port"),
        ("delete pods«¦ --all»", "warning command-usage a resource type and a name"),
        ("create configmap «a b¦a» --from-literal=c=d", "warning command-usage takes one name"),
        ("create configmap a --from-literal=c«¦=d»", "error command-usage `KEY=VALUE`"),
        ("wait pod/a --for=condition=Ready --timeout=60«¦s»", "error command-usage as in `60s`"),
        ("wait pod/a --for=«¦condition=»Ready", "error command-usage and not `Ready`"),
        ("wait deployment/a --for=condition=«Ready¦Available»", "error command-usage it has `Available`"),
        ("wait job/a --for=condition=«completed¦complete»", "error command-usage until it times out"),
        ("wait statefulset/a --for=«condition=Ready¦delete»", "error command-usage kubectl rollout status"),
        ("rollout status «pod¦deployment»/a", "error command-usage and not a Pod"),
        ("get pods -l app«:¦=»a", "error command-usage has `=` between"),
        ("get pods -o jsonpath=«.items¦'{.items}'»", "error command-usage stands in `{}`"),
        ("get pods -o «yalm¦yaml»", "error command-usage use `yaml`"),
        ("get pods -n a« -n b¦»", "warning command-usage only the last counts"),
        ("apply -«f¦k» 'github.com/a/b/c?ref=v1'", "error command-usage write `-k`"),
        ("get «deploymnets¦deployments»", "error command-usage did you mean `deployments`"),
        ("""patch jobset a -p '{"spec":{"suspend":true}}'«¦ --type=merge»""", "error command-usage no strategic"),
    ],
)
def test_operands_and_values(docs, command, expected):
    docs.assert_reports(bash(f"kubectl {command}"), expected)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("get pod a -o jsonpath='{.status.«podIp¦podIP»}'", "did you mean `podIP`"),
        ("get pods -o jsonpath='{«¦.items[*]».spec.nodeName}'", "must start with `.items[*]`"),
        ("get pod a -o jsonpath='{«.items[0]¦».spec.nodeName}'", "has no `.items`"),
        ("get pod a -o jsonpath='{.spec.containers«¦[0]».image}'", "needs an index"),
        (r"get secret a -o jsonpath='{.data.tls«¦\».crt}'", "escape a `.`"),
        ("get pods -o custom-columns=NODE:.spec.«node¦nodeName»", "has no field `spec.node`"),
        ("get svc a -o json | jq -r .spec.«port¦ports»", "did you mean `ports`"),
        ("""patch deployment a -p '{"spec":{"«replica¦replicas»":1}}'""", "`replicas`"),
        ("""patch job a --type=json -p '[{"op":"add","path":"/spec/«paused¦suspend»","value":true}]'""", "paused"),
    ],
)
def test_fields_that_a_command_names(docs, command, message):
    docs.assert_reports(bash(f"kubectl {command}"), f"warning unknown-field {message}")


@pytest.mark.parametrize(
    "command",
    [
        "kubectl get pod $(cat names) -o jsonpath='{.items[0].spec.nodeName}'",
        "kubectl get widgets a -o jsonpath='{.spec.anything}'",
        "kubectl get pods -o jsonpath='{range .items[*]}{.metadata.name}{end}'",
        "kubectl wait pod/a --for=condition=example.com/gate",
        "kubectl label pod a example.com/tier-",
        "kubectl describe <resource-type>",
        "kubectl scale --help",
        "kubectl events --for pod/a --watch",
    ],
)
def test_what_lint_cannot_know_is_left_alone(docs, command):
    assert docs.lint(bash(command)) == []


def test_an_object_of_the_page_in_the_place_of_its_type(docs):
    page = heredoc(config_map("run-settings")) + bash("kubectl get «¦configmap »run-settings")
    docs.assert_reports(page, "error command-usage put the type before the name")


def test_the_one_command_without_the_namespace(docs):
    page = bash("kubectl get pods -n ml\nkubectl get jobs -n ml\nkubectl logs job/a«¦ -n ml»\nkubectl get svc -n ml")
    docs.assert_reports(page, "warning undefined-name the namespace `ml`")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("a oci://r.example/a --set size«¦=1»", "error command-usage takes `KEY=VALUE`"),
        ("a oci://r.example/a --set zones=«a,b¦'{a,b}'»", "warning command-usage at each comma"),
        ("a «charts/¦»a --repo https://r.example", "error command-usage write `a`"),
        ("«gpu_pool¦gpu-pool» oci://r.example/a", "warning command-usage not a valid name"),
        ("a oci://r.example/a --timeout 600«¦s»", "error command-usage needs a unit"),
        ("a oci://r.example/a -n pools«¦ --create-namespace»", "warning step-order `--create-namespace`"),
        ("a ./deploy/charts«¦/tuner»", "warning missing-file `deploy/charts/tuner`"),
    ],
)
def test_helm_install(docs, arguments, expected):
    docs.write("deploy/charts/tuner/Chart.yaml", "name: tuner\n")
    docs.assert_reports(bash(f"helm install {arguments}"), expected, "docs/install.md")
