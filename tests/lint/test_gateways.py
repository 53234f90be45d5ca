"""Gateway API objects and Prometheus monitors that the server refuses, or that disagree with their neighbours."""

import pytest

from guides.docs_tree import bash, fence, heredoc


def gateway_api(kind, name, spec):
    return f"apiVersion: gateway.networking.k8s.io/v1\nkind: {kind}\nmetadata: {{name: {name}}}\nspec:\n{spec}\n"


def gateway(listener="protocol: HTTP"):
    spec = f"  gatewayClassName: a\n  listeners: [{{name: web, port: 80, {listener}}}]"
    return gateway_api("Gateway", "inference", spec)


def route(rule="backendRefs: [{name: a, port: 80}]", parent="name: inference", host="chat.example.com"):
    return gateway_api(
        "HTTPRoute", "chat", f"  parentRefs: [{{{parent}}}]\n  hostnames: [{host}]\n  rules:\n  - {rule}"
    )


def monitored(label="chat", port="metrics"):
    service = "apiVersion: v1\nkind: Service\nmetadata: {name: chat, labels: {app: chat}}\n"
    service += "spec:\n  ports: [{name: metrics, port: 9090}]\n---\n"
    monitor = "apiVersion: monitoring.coreos.com/v1\nkind: ServiceMonitor\nmetadata: {name: chat}\n"
    return f"{service}{monitor}spec:\n  selector: {{matchLabels: {{app: {label}}}}}\n  endpoints: [{{port: {port}}}]\n"


REDIRECT = "filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]"
TLS = ", tls: {certificateRefs: [{name: a}]}"


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (heredoc(route(REDIRECT + "«\n    backendRefs: [{name: a, port: 80}]¦»")), "error invalid-value both a"),
        (heredoc(route("backendRefs: [{name: a«¦, port: 80»}]")), "error missing-field requires its `port`"),
        (heredoc(gateway("protocol: «HTTP¦HTTPS»" + TLS)), "error invalid-value refuses `tls`"),
        (heredoc(gateway(f"protocol: HTTPS«¦{TLS}»")), "warning missing-field no certificate"),
        (
            heredoc(gateway()) + heredoc(route(parent="name: inference, sectionName: «http¦web»")),
            "warning undefined-name has no listener named `http`; it has `web`",
        ),
        (
            heredoc(route()) + bash("curl localhost -H 'Host: «www¦chat».example.com'"),
            "warning undefined-name no route on this page takes the host `www.example.com`",
        ),
        (fence("yaml", monitored(label="«server¦chat»")), "warning selector `chat` lacks these"),
        (fence("yaml", monitored(port="«http¦metrics»")), "warning undefined-name no port named `http`"),
    ],
)
def test_mistakes(docs, page, expected):
    docs.assert_reports(page, expected)


@pytest.mark.parametrize(
    "page",
    [
        heredoc(route("backendRefs: [{group: inference.networking.k8s.io, kind: InferencePool, name: a}]")),
        heredoc(route(host="'*.example.com'")) + bash("curl localhost -H 'Host: a.example.com'"),
        heredoc(route()) + bash("curl a -H 'Host: chat.example.com'\ncurl a -H 'Host: refused.example.com'"),
        heredoc(route(parent="name: theirs, sectionName: any")),
    ],
)
def test_what_works(docs, page):
    assert docs.lint(page) == []
