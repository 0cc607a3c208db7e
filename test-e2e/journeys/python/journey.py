"""The official Python client. It lives in a virtual environment, whose packages are imported from here."""

from __future__ import annotations

import importlib
import os
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from cluster import cluster
from harness import Failure, Json, Options, Steps, Tally, becomes, check, equal, eventually, patience, subset

VERSION = "34.1.0"
HERE = Path(__file__).parent
VENV = Path.home() / ".cache/keelson-journeys" / f"python{sysconfig.get_python_version()}-kubernetes-{VERSION}"


@dataclass
class Library:
    package: Any
    api: Any
    core: Any
    apps: Any
    folder: Path

    def dynamic(self) -> Any:
        cache = self.folder / "discovery.json"
        cache.unlink(missing_ok=True)
        return self.package.dynamic.DynamicClient(self.api, cache_file=str(cache))

    def refusal(self, call: Callable[[], object]) -> int:
        try:
            call()
        except self.package.client.ApiException as error:
            return error.status
        raise Failure("the request should have been refused")


def import_client() -> Any:
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(VENV)}))
    if not (packages / f"kubernetes-{VERSION}.dist-info").is_dir():
        subprocess.run([sys.executable, "-m", "venv", VENV], check=True, timeout=120)
        subprocess.run(
            [VENV / "bin/python", "-m", "pip", "install", "-q", f"kubernetes=={VERSION}"], check=True, timeout=300
        )
    sys.path.insert(0, str(packages))
    return importlib.import_module("kubernetes")


@contextmanager
def library(options: Options) -> Iterator[Library]:
    package = import_client()
    with cluster(options, HERE) as c:
        settings = package.client.Configuration()
        package.config.load_kube_config(os.fspath(c.api.kubeconfig), client_configuration=settings)
        settings.proxy, settings.retries = None, False
        api = package.client.ApiClient(settings)
        send = api.rest_client.request

        def limited(*args: Any, **named: Any) -> Any:
            try:
                return send(*args, **named | {"_request_timeout": (3, min(patience.seconds, 10))})
            except importlib.import_module("urllib3").exceptions.ReadTimeoutError:
                raise patience.timed_out(" ".join(args)) from None

        api.rest_client.request = limited
        yield Library(package, api, package.client.CoreV1Api(api), package.client.AppsV1Api(api), c.api.folder)


step: Steps[Library] = Steps()


def run(options: Options, tally: Tally) -> None:
    step.run(library(options), tally)


def config_map(name: str, **data: str) -> Json:
    return {"metadata": {"name": name, "labels": {"from": "python"}}, "data": data}


@step("version and groups, read from paths that end in a slash")
def version(k: Library) -> None:
    equal(k.package.client.VersionApi(k.api).get_code().minor, "34", "minor version")
    equal(k.package.client.CoreApi(k.api).get_api_versions().versions, ["v1"], "core versions")
    check(
        "apps" in [group.name for group in k.package.client.ApisApi(k.api).get_api_versions().groups], "no apps group"
    )
    check(
        "deployments/scale" in [resource.name for resource in k.apps.get_api_resources().resources],
        "no deployments/scale",
    )


@step("create from models without apiVersion or kind")
def create(k: Library) -> None:
    m = k.package.client
    container = m.V1Container(name="web", image="web:1", ports=[m.V1ContainerPort(container_port=80)])
    template = m.V1PodTemplateSpec(m.V1ObjectMeta(labels={"app": "web"}), m.V1PodSpec(containers=[container]))
    spec = m.V1DeploymentSpec(selector=m.V1LabelSelector(match_labels={"app": "web"}), template=template)
    created = k.apps.create_namespaced_deployment(
        "default", m.V1Deployment(metadata=m.V1ObjectMeta(name="web"), spec=spec)
    )
    equal(
        (created.kind, created.spec.replicas, created.spec.strategy.type),
        ("Deployment", 1, "RollingUpdate"),
        "defaults",
    )
    check(isinstance(created.metadata.creation_timestamp, datetime), "creationTimestamp is not a time")


@step("read, replace, and a conflict", create)
def replace(k: Library) -> None:
    read = k.apps.read_namespaced_deployment("web", "default")
    read.spec.replicas = 3
    equal(k.apps.replace_namespaced_deployment("web", "default", read).metadata.generation, 2, "generation")
    equal(k.refusal(lambda: k.apps.replace_namespaced_deployment("web", "default", read)), 409, "a stale replace")


@step("patch with a dict and with a list; scale and status", create)
def patch(k: Library) -> None:
    change = {"spec": {"template": {"spec": {"containers": [{"name": "web", "image": "web:2"}]}}}}
    (container,) = k.apps.patch_namespaced_deployment("web", "default", change).spec.template.spec.containers
    equal((container.image, container.ports[0].container_port), ("web:2", 80), "the merged container")
    operations = [{"op": "add", "path": "/spec/paused", "value": True}]
    equal(k.apps.patch_namespaced_deployment("web", "default", operations).spec.paused, True, "paused")
    equal(
        k.apps.patch_namespaced_deployment_scale("web", "default", {"spec": {"replicas": 5}}).spec.replicas, 5, "scale"
    )
    equal(
        k.apps.patch_namespaced_deployment_status("web", "default", {"status": {"replicas": 2}}).status.replicas,
        2,
        "status",
    )


@step("errors carry their codes")
def errors(k: Library) -> None:
    equal(k.refusal(lambda: k.core.read_namespaced_pod("nothing", "default")), 404, "a missing pod")
    equal(k.refusal(lambda: k.core.create_namespaced_config_map("default", config_map("No Good"))), 422, "a bad name")
    equal(k.refusal(lambda: k.core.create_namespace({"metadata": {"name": "default"}})), 409, "a duplicate")


@step("list in pages, and delete a collection")
def pages(k: Library) -> None:
    for n in range(5):
        k.core.create_namespaced_config_map("default", config_map(f"page-{n}"))
    found, token = [], None
    for _ in range(3):
        page = k.core.list_namespaced_config_map("default", label_selector="from=python", limit=2, _continue=token)
        found, token = [*found, [item.metadata.name[-1] for item in page.items]], page.metadata._continue
    equal((found, token), ([["0", "1"], ["2", "3"], ["4"]], None), "pages")
    k.core.delete_collection_namespaced_config_map("default", label_selector="from=python")
    equal(k.core.list_namespaced_config_map("default", label_selector="from=python").items, [], "what is left")


@step("watch from a resource version until the server's time-out")
def watch(k: Library) -> None:
    since = k.core.list_namespaced_secret("default").metadata.resource_version
    k.core.create_namespaced_secret("default", {"metadata": {"name": "seen"}, "stringData": {"a": "1"}})
    k.core.patch_namespaced_secret("seen", "default", {"stringData": {"a": "2"}})
    equal(k.core.delete_namespaced_secret("seen", "default").status, "Success", "the answer to delete")
    stream = k.package.watch.Watch().stream(
        k.core.list_namespaced_secret, "default", resource_version=since, timeout_seconds=1
    )
    events = [(event["type"], event["object"].data["a"]) for _, event in zip(range(9), stream, strict=False)]
    equal(events, [("ADDED", "MQ=="), ("MODIFIED", "Mg=="), ("DELETED", "Mg==")], "events")


@step("every built-in list decodes into the client's models")
def models(k: Library) -> None:
    for name in [
        "CoreV1",
        "AppsV1",
        "BatchV1",
        "RbacAuthorizationV1",
        "NetworkingV1",
        "SchedulingV1",
        "CoordinationV1",
        "StorageV1",
        "PolicyV1",
    ]:
        group = getattr(k.package.client, f"{name}Api")(k.api)
        for method in dir(group):
            if method.startswith("list_") and not any(
                part in method for part in ("namespaced", "http_info", "component_status")
            ):
                check(isinstance(getattr(group, method)().items, list), f"{method} has no items")


@step("create_from_yaml, and evict a pod")
def from_yaml(k: Library) -> None:
    k.package.utils.create_from_yaml(k.api, str(HERE.parent / "kubectl/shop.yaml"))
    equal(k.core.read_namespaced_config_map("shop-settings", "default").data["greeting"], "Grüße, 世界", "greeting")
    equal(k.core.delete_namespaced_service("shop", "default").spec.ports[0].target_port, "http", "the deleted service")
    k.core.create_namespaced_pod(
        "default", {"metadata": {"name": "guest"}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
    )
    k.core.create_namespaced_pod_eviction("guest", "default", {"metadata": {"name": "guest"}})
    equal(k.refusal(lambda: k.core.read_namespaced_pod("guest", "default")), 404, "the evicted pod")


@step("custom objects")
def custom(k: Library) -> None:
    k.package.utils.create_from_yaml(k.api, str(HERE.parent / "kubectl/crd.yaml"))
    definitions = k.package.client.ApiextensionsV1Api(k.api)

    def conditions() -> Json:
        return {
            c.type: c.status
            for c in definitions.read_custom_resource_definition("queues.shop.example").status.conditions or []
        }

    becomes("the conditions", conditions, {"Established": "True"})
    objects, where = k.package.client.CustomObjectsApi(k.api), ("shop.example", "v1", "default", "queues")
    body = {"apiVersion": "shop.example/v1", "kind": "Queue", "metadata": {"name": "mail"}, "spec": {"stray": 1}}
    equal(
        objects.create_namespaced_custom_object(*where, body)["spec"],
        {"workers": 1, "limit": 8, "order": "fifo"},
        "spec",
    )
    objects.patch_namespaced_custom_object(*where, "mail", {"spec": {"workers": 2}})
    subset(objects.list_namespaced_custom_object(*where), {"kind": "QueueList", "items": [{"spec": {"workers": 2}}]})


@step("the dynamic client: discovery, CRUD, server-side apply and watch")
def dynamic(k: Library) -> None:
    maps = k.dynamic().resources.get(api_version="v1", kind="ConfigMap")
    body = {"apiVersion": "v1", "kind": "ConfigMap"} | config_map("dynamic", a="1")
    maps.create(body=body, namespace="default")
    applied = maps.server_side_apply(body=body | {"data": {"b": "2"}}, namespace="default", field_manager="script")
    equal(applied.to_dict()["data"], {"a": "1", "b": "2"}, "data")
    first = next(iter(maps.watch(namespace="default", name="dynamic", timeout=1)))
    equal((first["type"], first["object"].data.b), ("ADDED", "2"), "the first event")
    maps.delete(name="dynamic", namespace="default")
    equal(maps.get(namespace="default", field_selector="metadata.name=dynamic").items, [], "what is left")


@step("the dynamic client finds a custom kind", custom)
def dynamic_custom(k: Library) -> None:
    (queues,) = eventually("discovery", lambda: k.dynamic().resources.search(group="shop.example", kind="Queue"))
    equal(sorted(queues.subresources), ["scale", "status"], "subresources")
    equal(queues.get(name="mail", namespace="default").spec.order, "fifo", "order")
