"""Servers on one etcd race for the same things, and know of one another."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from api import MERGE, Api, Object, eventually, require
from consistency import CLIENTS
from fleet import DEFINITIONS, definition
from ledger import Ledger
from rig import Rig
from watching import Mirror

RBAC = "/apis/rbac.authorization.k8s.io/v1"


def _race(apis: Sequence[Api], path: str, count: int, body: Callable[[int], Object]) -> list[Object]:
    """Creates objects through the servers in turn, and returns those that were accepted."""
    with ThreadPoolExecutor(CLIENTS) as pool:
        answers = pool.map(lambda number: apis[number % len(apis)].send("POST", path, body(number)), range(count))
    return [answer for status, answer in answers if status == 201]


def allocators(rig: Rig, count: int = 40) -> str:
    apis = rig.pair()
    path = f"/api/v1/namespaces/{apis[0].namespace()}/services"

    def service(number: int, port: Object | None = None, **spec: str) -> Object:
        whole = {"type": "NodePort", "ports": [{"port": 80} | (port or {})], **spec}
        return {"metadata": {"generateName": f"s{number}-"}, "spec": whole}

    for wish in ({"port": {"nodePort": 30007}}, {"clusterIP": "127.96.0.77"}):
        winners = _race(apis, path, CLIENTS, partial(service, **wish))
        require(len(winners) == 1, f"{len(winners)} services got {wish}")
    specs = [made["spec"] for made in _race(apis, path, count, service)]
    addresses, ports = {spec["clusterIP"] for spec in specs}, {spec["ports"][0]["nodePort"] for spec in specs}
    require(len(addresses) == len(ports) == count, f"{len(addresses)} addresses and {len(ports)} ports for {count}")
    return f"{count} distinct addresses and node ports; one winner for each that was asked for"


def quota(rig: Rig, allowed: int = 10) -> str:
    apis = rig.pair()
    namespace, hard = f"/api/v1/namespaces/{apis[0].namespace()}", {"configmaps": str(allowed)}
    apis[0].ok("POST", f"{namespace}/resourcequotas", {"metadata": {"name": "few"}, "spec": {"hard": hard}})
    status = {"status": {"hard": hard, "used": {"configmaps": "0"}}}
    apis[0].ok("PATCH", f"{namespace}/resourcequotas/few/status", status, MERGE)
    for api in apis:
        eventually(partial(api.ok, "POST", f"{namespace}/configmaps?dryRun=All", {"metadata": {"name": "probe"}}))
    made = _race(apis, f"{namespace}/configmaps", 6 * allowed, lambda number: {"metadata": {"name": f"m{number}"}})
    require(len(made) == allowed, f"{len(made)} were admitted under a quota of {allowed}")
    return f"{allowed} of {6 * allowed} admitted"


def definitions_and_roles(rig: Rig) -> str:
    """What is defined or granted through one server comes to hold on the other, and ends there too."""
    one, other = apis = rig.pair()
    made = _race(apis, DEFINITIONS, CLIENTS, lambda _: definition("Prize", {"type": "object"}))
    require(len(made) == 1, f"{len(made)} creates of one definition succeeded")

    def answers(api: Api, status: int, token: str = "admin-token") -> None:
        got = api.server.request("GET", "/apis/example.com/v1/prizes", token=token)[0]
        require(got == status, f"{token} gets {got}, not {status}")

    for api in apis:
        eventually(partial(answers, api, 200))
    binding = {"metadata": {"name": "alice"}, "subjects": [{"kind": "User", "name": "alice"}],
               "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}}  # fmt: skip
    one.ok("POST", f"{RBAC}/clusterrolebindings", binding)
    eventually(partial(answers, other, 200, "alice-token"))
    one.ok("DELETE", f"{RBAC}/clusterrolebindings/alice")
    eventually(partial(answers, other, 403, "alice-token"))
    one.ok("DELETE", f"{DEFINITIONS}/prizes.example.com")
    eventually(partial(answers, other, 404))
    return "one definition; served, granted, revoked and removed on both"


def membership(rig: Rig) -> str:
    """Both start at once on an empty etcd. The addresses are for documentation, and nothing is sent to them."""
    addresses = ["192.0.2.1", "192.0.2.2"]
    flags = [[f"--advertise-address={address}", "--endpoint-reconciler-type=lease"] for address in addresses]
    one, other = rig.together(flags)

    def listed(wanted: list[str]) -> None:
        endpoints = one.ok("GET", "/api/v1/namespaces/default/endpoints/kubernetes")
        found = [address["ip"] for subset in endpoints.get("subsets", []) for address in subset["addresses"]]
        require(found == wanted, f"the kubernetes Service lists {found}, not {wanted}")

    def has_identities() -> None:
        path = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
        require(one.ok("GET", f"{path}?labelSelector=apiserver.kubernetes.io/identity")["items"], "no identity lease")

    other.ok("GET", f"{RBAC}/clusterrolebindings/cluster-admin")
    eventually(has_identities)
    eventually(partial(listed, addresses))
    other.terminate()
    # Sooner than its lease could run out.
    eventually(partial(listed, addresses[:1]), 4)
    return "both listed; one withdrew as it stopped"


def leader_loss(rig: Rig) -> str:
    """kill -9 of the leader of three members, under load and under a watch."""
    mirror = Mirror(ledger := Ledger(api := rig.on_three_members()))
    with ledger.writing():
        ledger.wait_for(100)
        api.storage.stop()
        ledger.wait_for(200)
    require(ledger.write("end", 0), "a write failed after the election")
    mirror.finish("end")
    ledger.verify()
    return f"{ledger.acknowledged} writes, each stored and watched once"
