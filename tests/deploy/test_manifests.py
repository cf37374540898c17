"""The chart and the compose file, held against the programs that they start, since neither runs here."""

import json
import os
import re
import subprocess

import pytest
import yaml

from deploy.compose import write_secrets
from keystate.cli.app import app
from keystate.cluster_settings import ClusterSettings
from keystate.settings import Settings
from keystate_services.cluster.metrics import DEMAND
from tests.programs import program
from tests.support import ROOT

EVERYTHING = {
    "proxy": {"tlsSecret": "tls", "service": {"type": "LoadBalancer"}},
    "workers": {queue: {"autoscaling": {"enabled": True}} for queue in ("cpu", "gpu")},
    "metrics": {"podMonitor": True},
    "images": {"pullSecrets": ["registry"]},
    "env": {"KEYSTATE_CACHE_GIB": 2.5},
}
OUTSIDE = {
    "s3": {"url": "https://s3.example.org/bucket", "existingSecret": "theirs"},
    "redis": {"url": "rediss://redis.example.org:6380/1", "existingSecret": "theirs"},
}


def rendered(values=None):
    command = [program("helm"), "template", "lab", ROOT / "deploy/chart", "-a", "keda.sh/v1alpha1", "-f", "-"]
    result = subprocess.run(command, input=json.dumps(values or {}), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return [each for each in yaml.safe_load_all(result.stdout) if each]


def of_kind(objects, *kinds):
    return {each["metadata"]["name"].removeprefix("lab-"): each for each in objects if each["kind"] in kinds}


def pods(objects):
    return {
        name: each["spec"]["template"] for name, each in of_kind(objects, "Deployment", "StatefulSet").items()
    }


def check_start(arguments, variables):
    """The command parses, and the variables are settings that it accepts."""
    app.parse_args(arguments, exit_on_error=False)
    return ClusterSettings(
        **{name.removeprefix("KEYSTATE_").lower(): v for name, v in variables.items() if v}
    )


@pytest.mark.parametrize("values", [{}, EVERYTHING, OUTSIDE], ids=["default", "everything", "outside"])
def test_each_of_the_charts_processes_can_start_with_what_it_is_given(values):
    objects = rendered(values)
    keys = {"lab-secrets": of_kind(objects, "Secret")["secrets"]["data"]}
    keys["theirs"] = ("s3-access-key", "s3-secret-key", "redis-password")
    ports = {
        (f"lab-{n}", p["port"])
        for n, each in of_kind(objects, "Service").items()
        for p in each["spec"]["ports"]
    }
    assert ("minio" in pods(objects), "redis" in pods(objects)) == (values is not OUTSIDE,) * 2
    ours = [
        each
        for pod in pods(objects).values()
        for each in pod["spec"]["containers"]
        if "keystate" in each["image"]
    ]
    assert len(ours) == 7
    for container in ours:
        for source in filter(
            None, (each.get("valueFrom", {}).get("secretKeyRef") for each in container["env"])
        ):
            assert source["key"] in keys[source["name"]]
        settings = check_start(
            container["args"], {each["name"]: each.get("value", "1") for each in container["env"]}
        )
        assert (settings.token is None) == (container["args"][1] == "worker")
        if values is not OUTSIDE:
            assert {(url.host, url.port) for url in (settings.s3_url, settings.redis_url)} <= ports
        if settings.address:
            assert settings.address in {f"{host}:{port}" for host, port in ports}


def test_the_proxy_has_the_tested_configuration_and_a_headless_service_for_each_route():
    objects, caddyfile = rendered(), (ROOT / "deploy/chart/Caddyfile").read_text()
    assert of_kind(objects, "ConfigMap")["proxy"]["data"] == {"Caddyfile": caddyfile}
    headless = {name for name, each in of_kind(objects, "Service").items() if each["spec"].get("clusterIP")}
    assert headless == set(re.findall(r"import service \S+ (\S+)", caddyfile))
    for pod in pods(rendered(EVERYTHING))["proxy"]["spec"]["containers"]:
        assert all(
            f"{{${each['name']}" in caddyfile for each in pod["env"] if each["name"].startswith("PROXY")
        )


def test_the_network_policies_admit_only_the_callers_that_there_are():
    def chosen(selector):
        return selector["matchExpressions"][0]["values"]

    objects, admitted = rendered(), {}
    policies = [each["spec"] for each in of_kind(objects, "NetworkPolicy").values()]
    assert {name for policy in policies for name in chosen(policy["podSelector"])} == set(pods(objects))
    for policy in policies:
        for rule in policy.get("ingress", ()):
            callers = set(chosen(rule["from"][0]["podSelector"])) if "from" in rule else "anyone"
            admitted |= {(name, rule["ports"][0]["port"]): callers for name in chosen(policy["podSelector"])}
    workers, services = {"cpu-worker", "gpu-worker"}, set(pods(objects)) - {"proxy", "redis", "minio"}
    services -= workers
    assert admitted == {
        ("proxy", 50051): "anyone",
        ("proxy", 50052): {"orchestrator"},
        ("redis", 6379): workers | {"orchestrator"},
        ("minio", 9000): workers | services,
        **{(name, 50051): {"proxy"} for name in services},
        **{(name, 9090): "anyone" for name in services},
    }


def test_the_labelling_page_reaches_the_services_and_gives_people_a_token_of_its_own():
    objects = rendered({"label": {"dataset": "hopper", "name": 2027, "options": ["--length", 50]}})
    (container,) = pods(objects)["label"]["spec"]["containers"]
    given = app.parse_args(container["args"], exit_on_error=False)[1].arguments
    assert (given["dataset"], given["name"], given["options"].length) == ("hopper", "2027", 50)
    assert given["port"] == of_kind(objects, "Service")["label"]["spec"]["ports"][0]["port"]
    variables = {
        each["name"]: each.get("value") or each["valueFrom"]["secretKeyRef"]["key"]
        for each in container["env"]
    }
    settings = Settings(
        **{name.removeprefix("KEYSTATE_").lower(): value for name, value in variables.items()}
    )
    assert settings.address == "lab-proxy-inner:50052"
    assert settings.label_token.get_secret_value() in of_kind(objects, "Secret")["secrets"]["data"].keys() - {
        "token"
    }
    policies = {
        name: each["spec"]["ingress"][0]
        for name, each in of_kind(objects, "NetworkPolicy").items()
        if name != "workers"
    }
    assert "label" in policies["proxy-inner"]["from"][0]["podSelector"]["matchExpressions"][0]["values"]
    assert policies["label"] == {"ports": [{"port": given["port"]}]}


def test_autoscaling_follows_queued_plus_running_jobs():
    objects = rendered(EVERYTHING)
    for queue in ("cpu", "gpu"):
        (trigger,) = of_kind(objects, "ScaledObject")[f"{queue}-worker"]["spec"]["triggers"]
        assert trigger["metadata"]["valueLocation"] == f'{DEMAND.describe()[0].name}{{queue="{queue}"}}'
        assert "replicas" not in of_kind(objects, "Deployment")[f"{queue}-worker"]["spec"]


def test_the_compose_file_is_valid_and_publishes_only_the_proxy_on_loopback(tmp_path):
    write_secrets(secrets := tmp_path / ".env")
    first = secrets.read_text()
    write_secrets(secrets)
    assert (secrets.read_text(), secrets.stat().st_mode & 0o077) == (first, 0)
    options = ["--file", ROOT / "deploy/compose.yaml", "--env-file", secrets, "--profile", "gpu"]
    command = [program("docker-compose"), *options, "config", "--format", "json"]
    printed = subprocess.run(
        command, env={"PATH": os.environ["PATH"], "TAG": "a"}, capture_output=True, check=True
    )
    services = json.loads(printed.stdout)["services"]
    assert set(services) == set(charted := pods(rendered({"images": {"tag": "a"}})))
    published = [(name, port["host_ip"]) for name, each in services.items() for port in each.get("ports", ())]
    assert published == [("proxy", "127.0.0.1")]
    for name, service in services.items():
        assert service["image"] == charted[name]["spec"]["containers"][0]["image"]
        if "keystate" in service["image"]:
            check_start(service["command"], service["environment"])
