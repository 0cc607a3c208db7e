"""The first ten minutes with `keelson up`. The steps use nothing but upstream's kubectl and the written kubeconfig."""

from __future__ import annotations

import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import servers
from cluster import Client, reference
from harness import Failure, Json, Options, Steps, Tally, becomes, check, contains, equal, matches, subset

HERE = Path(__file__).parent
CRON_TAB = {"cronSpec": "*/5 * * * *", "image": "report:1"}
NETWORK = {"cidr": "192.0.2.0/24", "gateway": "192.0.2.1"}


@dataclass
class Up:
    process: servers.Process
    kubeconfig: Path
    port: int
    kubectl: Client

    def wait_for_ready_line(self, skip: int = 0) -> None:
        self.process.wait_until(
            lambda: b"ready" in self.process.log.read_bytes()[skip:].lower().replace(b"already", b""), 20
        )

    def stop(self, how: int) -> int:
        self.process.child.send_signal(how)
        try:
            return self.process.child.wait(10)
        except subprocess.TimeoutExpired:
            self.process.stop()
            raise Failure("still running 10 s after the signal") from None

    def start_again(self, *flags: str) -> None:
        self.process.argv += flags
        skip = self.process.log.stat().st_size
        self.process.start()
        self.wait_for_ready_line(skip)

    def exists(self, what: str) -> bool:
        return bool(self.kubectl(f"get {what} --ignore-not-found -o name"))


@contextmanager
def up(options: Options) -> Iterator[Up]:
    binary = Path(options.candidate).resolve().with_name("keelson") if options.candidate else servers.built("keelson")
    with tempfile.TemporaryDirectory(prefix="quickstart-") as name:
        folder, port = Path(name), servers.free_port()
        kubectl = Client(reference("kubectl"), folder / "kubeconfig", folder, HERE)
        argv = [binary, "up", "--data-dir", folder / "data", "--port", port, "--kubeconfig", folder / "kubeconfig"]
        with servers.Process(argv, folder / "log", {"HOME": name}) as process:
            yield Up(process, folder / "kubeconfig", port, kubectl)


step: Steps[Up] = Steps()


def run(options: Options, tally: Tally) -> None:
    if options.upstream:
        tally.skip("every step", "upstream has no `keelson up`")
    else:
        step.run(up(options), tally)


def manifest(version: str, kind: str, name: str, spec: Json = None, owner: Json = None) -> Json:
    metadata: Json = {"name": name}
    if owner:
        link = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "blockOwnerDeletion": True}
        metadata["ownerReferences"] = [link | {"name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"]}]
    return {"apiVersion": version, "kind": kind, "metadata": metadata} | ({"spec": spec} if spec else {})


def config_map(u: Up, name: str, owner: Json = None) -> Json:
    return u.kubectl.json("create -f -", manifest("v1", "ConfigMap", name, owner=owner))


@step("prints a ready line, and by then kubectl works with the written kubeconfig")
def ready(u: Up) -> None:
    u.wait_for_ready_line()
    contains(u.kubectl("get namespaces -o name"), "namespace/default", "namespace/kube-system")
    equal(u.kubectl("auth can-i '*' '*'"), "yes", "full access")


@step("the kubeconfig is private and points at the chosen port, over verified TLS", ready)
def private(u: Up) -> None:
    equal(oct(u.kubeconfig.stat().st_mode & 0o777), "0o600", "mode")
    cluster = u.kubectl.json("config view --minify")["clusters"][0]["cluster"]
    matches(cluster["server"], rf"^https://(127\.0\.0\.1|localhost):{u.port}/?$")
    check(not cluster.get("insecure-skip-tls-verify"), "the server's certificate is not verified")


@step("a pod can be created in the default namespace", ready)
def pod(u: Up) -> None:
    becomes("the pod", lambda: u.kubectl("run first --image=app:1"), "pod/first created")


@step("a CRD with two versions is established", ready)
def crd(u: Up) -> None:
    equal(
        u.kubectl("apply -f crontab.yaml"),
        "customresourcedefinition.apiextensions.k8s.io/crontabs.stable.example.com created",
        "output",
    )
    u.kubectl("wait -f crontab.yaml --for=condition=Established")
    status = u.kubectl.json("get -f crontab.yaml")["status"]
    subset(status, {"acceptedNames": {"listKind": "CronTabList", "shortNames": ["ct"]}, "storedVersions": ["v1beta1"]})


@step("a CronTab is applied, listed by kind and short name, and read at both versions", crd)
def cron_tab(u: Up) -> None:
    u.kubectl("create namespace team")
    created = u.kubectl("apply -n team -f -", manifest("stable.example.com/v1", "CronTab", "report", CRON_TAB))
    equal(created, "crontab.stable.example.com/report created", "output")
    matches(u.kubectl("get CronTab -n team"), r"^NAME +AGE\nreport +\d+s$")
    equal(u.kubectl.json("get ct")["items"], [], "the default namespace")
    for version in ("v1", "v1beta1"):
        found = u.kubectl.json(f"get crontabs.{version}.stable.example.com report -n team")
        subset(found, {"apiVersion": f"stable.example.com/{version}", "spec": CRON_TAB})


@step("deleting an owner deletes its dependents and theirs", ready)
def collect(u: Up) -> None:
    config_map(u, "grandchild", config_map(u, "child", config_map(u, "parent")))
    config_map(u, "bystander")
    u.kubectl("delete configmap parent")
    becomes("the dependents", lambda: u.exists("configmap child grandchild"), False)
    check(u.exists("configmap bystander"), "an unrelated object was deleted")


@step("foreground deletion of a custom owner completes", crd)
def foreground(u: Up) -> None:
    config_map(
        u, "output", u.kubectl.json("create -f -", manifest("stable.example.com/v1", "CronTab", "owner", CRON_TAB))
    )
    u.kubectl("delete crontab owner --cascade=foreground")
    becomes("the dependent", lambda: u.exists("configmap output"), False)


@step("orphan deletion keeps the dependent", ready)
def orphan(u: Up) -> None:
    config_map(u, "orphan", config_map(u, "leaver"))
    u.kubectl("delete configmap leaver --cascade=orphan")
    equal(u.kubectl.json("get configmap orphan")["metadata"].get("ownerReferences"), None, "owners")


@step("deleting a namespace completes, and takes its objects along", crd)
def namespace(u: Up) -> None:
    u.kubectl("create namespace brief")
    u.kubectl("create -n brief secret generic pin")
    u.kubectl("create -n brief -f -", manifest("stable.example.com/v1", "CronTab", "brief", CRON_TAB))
    u.kubectl("delete namespace brief")
    u.kubectl("create namespace brief")
    equal(u.kubectl("get -n brief secrets,crontabs -o name"), "", "objects in the new namespace of the same name")


@step("SIGTERM stops it cleanly; after a new start the objects and the old kubeconfig still work", cron_tab)
def restart(u: Up) -> None:
    before, old = u.kubectl.json("get ct report -n team"), u.kubeconfig.with_name("old-kubeconfig")
    old.write_bytes(u.kubeconfig.read_bytes())
    code = u.stop(signal.SIGTERM)
    u.start_again()
    equal(code, 0, "exit code")
    equal(u.kubectl.json(f"get ct report -n team --kubeconfig={old}"), before, "the object")


@step("a write that was confirmed survives SIGKILL, and resource versions go on rising", ready)
def crash(u: Up) -> None:
    before = config_map(u, "confirmed")
    u.stop(signal.SIGKILL)
    u.start_again()
    equal(u.kubectl.json("get configmap confirmed"), before, "the object")
    versions = [int(item["metadata"]["resourceVersion"]) for item in (before, config_map(u, "later"))]
    check(versions[0] < versions[1], f"resource versions {versions}")


@step("a v1beta1 CRD without a schema serves a Network, with api/removed=true", ready)
def network(u: Up) -> None:
    if "apiextensions.k8s.io/v1beta1" not in u.kubectl("api-versions"):
        u.stop(signal.SIGTERM)
        u.start_again("--runtime-config=api/removed=true")
    equal(
        u.kubectl("apply -f network.yaml"),
        "customresourcedefinition.apiextensions.k8s.io/networks.samplecrd.k8s.io created",
        "output",
    )
    u.kubectl("wait -f network.yaml --for=condition=Established")
    created = u.kubectl("apply -f -", manifest("samplecrd.k8s.io/v1", "Network", "office", NETWORK))
    equal(created, "network.samplecrd.k8s.io/office created", "output")
    equal(u.kubectl.json("get network office")["spec"], NETWORK, "spec")
