//! `auth`, `taint`, `cordon` and `drain`.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::harness::Keelctl;

fn role(verbs: &str) -> String {
    format!(
        "---\napiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {{name: reader, namespace: shop}}\n\
         rules: [{{apiGroups: [''], resources: [pods], verbs: [{verbs}]}}]\n"
    )
}

fn binding(role: &str, subject: &str) -> String {
    format!(
        "---\napiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nmetadata: {{name: reader, namespace: shop}}\n\
         roleRef: {{{role}}}\nsubjects: [{{{subject}}}]\n"
    )
}

#[test]
fn reconcile_adds_rights_and_removes_them_only_on_request() {
    let keelctl = Keelctl::with_cluster();
    let reconcile = |manifest: String, flags: &str| {
        keelctl.write("rbac.yaml", manifest);
        keelctl.exits(0, &format!("auth reconcile -f rbac.yaml {flags}")).1
    };
    let verbs = || keelctl.ok("get role reader -n shop -o jsonpath={.rules[*].verbs[*]}");
    let alice = binding("kind: Role, name: reader", "kind: User, name: alice");
    reconcile(role("get") + &alice, "");
    assert_eq!(reconcile(role("get") + &alice, ""), "");
    assert_eq!(keelctl.ok("auth can-i get po -n shop --as=alice"), "yes\n");
    assert_eq!(keelctl.exits(1, "auth can-i list po -n shop --as=alice -q").0, "");
    assert!(keelctl.ok("auth whoami --as=alice").contains("Username    alice\n"));
    reconcile(role("list"), "");
    assert_eq!(verbs(), "get list");
    assert!(keelctl.ok("auth can-i --list -n shop --as=alice").contains("[get list]"));
    reconcile(role("watch"), "--remove-extra-permissions --dry-run=client");
    assert_eq!(verbs(), "get list");
    reconcile(role("watch"), "--remove-extra-permissions");
    assert_eq!(verbs(), "watch");

    let bound = || keelctl.ok("get rolebinding reader -n shop -o jsonpath={.roleRef.name}");
    keelctl.write("bad.yaml", binding("kind: ClusterRole, name: view", "kind: Nobody, name: alice"));
    keelctl.fails("auth reconcile -f bad.yaml", "Nobody");
    assert_eq!(bound(), "reader");
    reconcile(binding("kind: ClusterRole, name: view", "kind: User, name: alice"), "");
    assert_eq!(bound(), "view");
}

fn with_node() -> Keelctl {
    let keelctl = Keelctl::with_cluster();
    keelctl.given("{apiVersion: v1, kind: Node, metadata: {name: worker}, status: {capacity: {cpu: 2}}}");
    keelctl
}

#[test]
fn taints_are_replaced_only_on_request() {
    let keelctl = with_node();
    let effects = || keelctl.ok("get node worker -o jsonpath='{.spec.taints[?(@.key==\"gpu\")].effect}'");
    assert_eq!(keelctl.ok("taint node worker gpu=yes:NoSchedule gpu:NoExecute"), "node/worker tainted\n");
    keelctl.fails("taint node worker gpu=no:NoSchedule", "--overwrite");
    keelctl.fails("taint node worker gpu=no", "no effect");
    keelctl.fails("taint node worker gpu- other-", "not found");
    assert_eq!(effects(), "NoSchedule NoExecute");
    assert_eq!(keelctl.ok("taint node worker gpu=no:NoSchedule --overwrite"), "node/worker modified\n");
    assert_eq!(keelctl.ok("taint nodes --all gpu:NoSchedule-"), "node/worker untainted\n");
    assert_eq!(effects(), "NoExecute");
}

#[test]
fn drain_removes_no_pod_unless_all_may_go_and_respects_budgets() {
    let keelctl = with_node();
    keelctl.ok("create serviceaccount worker");
    keelctl.given(
        "{apiVersion: v1, kind: Pod, metadata: {name: a, labels: {app: a}}, spec: {nodeName: worker, \
         serviceAccountName: worker, terminationGracePeriodSeconds: 0, volumes: [{name: v, emptyDir: {}}], \
         containers: [{name: main, image: a, resources: {requests: {cpu: 500m}}}]}}",
    );
    assert!(keelctl.ok("describe node worker").contains("500m (25%)"));
    assert!(keelctl.ok("describe pod a").contains("    Requests:\n      cpu:"));
    keelctl.fails("drain worker --force", "--delete-emptydir-data");
    keelctl.fails("drain worker --delete-emptydir-data", "--force");
    assert_eq!(keelctl.json("get node worker")["spec"]["unschedulable"], json!(true));
    let drain = "drain worker --force --delete-emptydir-data";
    for flags in ["--dry-run=client", "--dry-run=server", "--dry-run=client --disable-eviction"] {
        keelctl.ok(&format!("{drain} {flags}"));
    }
    keelctl.ok("patch pod a --subresource=status -p 'status: {phase: Running}'");
    keelctl.ok("create pdb a --selector=app=a --min-available=1");
    keelctl.fails(&format!("{drain} --timeout=500ms"), "global timeout reached");
    keelctl.ok("delete pdb a");
    let expected = "node/worker already cordoned\nevicting pod default/a\npod/a evicted\nnode/worker drained\n";
    assert_eq!(keelctl.ok(drain), expected);
    assert_eq!(keelctl.ok("uncordon worker"), "node/worker uncordoned\n");
}

#[test]
fn a_signing_request_is_decided_once() {
    let keelctl = Keelctl::with_cluster();
    let request = BASE64_STANDARD.encode(include_bytes!("carol.csr"));
    keelctl.given(&format!(
        "{{apiVersion: certificates.k8s.io/v1, kind: CertificateSigningRequest, metadata: {{name: carol}}, \
         spec: {{signerName: shop.example/staff, usages: [client auth], request: {request}}}}}"
    ));
    for _ in 0..2 {
        assert_eq!(
            keelctl.ok("certificate approve carol"),
            "certificatesigningrequest.certificates.k8s.io/carol approved\n"
        );
    }
    keelctl.fails("certificate deny carol", "already Approved");
    let text = keelctl.ok("describe csr carol");
    assert!(["Approved\n", "Common Name:    carol\n", "192.0.2.1\n"].iter().all(|part| text.contains(part)), "{text}");
}
