use serde_json::json;

use super::{NAMESPACE, given, refusal, server, try_pod};
use crate::support::{text, yaml};

#[tokio::test]
async fn a_plain_pod_gets_an_account_a_token_a_priority_and_tolerations() {
    let spec = &try_pod(&server(&[]).await, "", "").await.ok()["spec"];
    assert_eq!((&spec["serviceAccountName"], &spec["priority"]), (&json!("default"), &json!(0)));
    assert!(text(&spec["volumes"][0]["name"]).starts_with("kube-api-access-"));
    assert_eq!(spec["containers"][0]["volumeMounts"][0]["name"], spec["volumes"][0]["name"]);
    let toleration =
        yaml("{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}");
    assert_eq!(spec["tolerations"][1], toleration);
}

#[tokio::test]
async fn a_pod_is_refused_for_what_it_refers_to() {
    let server = server(&[]).await;
    let account = "{metadata: {name: strict, annotations: {kubernetes.io/enforce-mountable-secrets: 'true'}}, secrets: [{name: own}]}";
    given(&server, &format!("{NAMESPACE}/serviceaccounts"), account).await;
    given(
        &server,
        "/apis/node.k8s.io/v1/runtimeclasses",
        "{metadata: {name: a}, handler: a, scheduling: {nodeSelector: {k: a}}}",
    )
    .await;
    for (spec, why) in [
        (
            "serviceAccountName: none",
            r#"error looking up service account default/none: serviceaccount "none" not found"#,
        ),
        ("serviceAccountName: strict, volumes: [{name: v, secret: {secretName: own}}]", ""),
        (
            "serviceAccountName: strict, volumes: [{name: v, secret: {secretName: other}}]",
            r#"volume with secret.secretName="other" is not allowed because service account strict does not reference that secret"#,
        ),
        ("priorityClassName: none", "no PriorityClass with name none was found"),
        ("runtimeClassName: none", r#"pod rejected: RuntimeClass "none" not found"#),
        (
            "runtimeClassName: a, nodeSelector: {k: b}",
            "conflict: runtimeClass.scheduling.nodeSelector[k] = a; pod.spec.nodeSelector[k] = b",
        ),
        ("overhead: {cpu: 1}", "pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead"),
    ] {
        assert_eq!(refusal(&try_pod(&server, spec, "").await), why, "{spec}");
    }
}

#[tokio::test]
async fn a_mirror_pod_may_not_refer_to_secrets() {
    let pod = "metadata: {name: a, annotations: {kubernetes.io/config.mirror: a}}
spec: {nodeName: a, containers: [{name: c, image: i, envFrom: [{secretRef: {name: a}}]}]}";
    let reply = server(&[]).await.post(&format!("{NAMESPACE}/pods"), &yaml(pod)).await;
    assert_eq!(refusal(&reply), "a mirror pod may not reference secrets");
}

#[tokio::test]
async fn one_priority_class_is_the_default() {
    let (server, classes) = (server(&[]).await, "/apis/scheduling.k8s.io/v1/priorityclasses");
    given(&server, classes, "{metadata: {name: a}, value: 9, globalDefault: true}").await;
    assert_eq!(try_pod(&server, "", "").await.ok()["spec"]["priority"], 9);
    assert_eq!(try_pod(&server, "priority: 5", "").await.code, 403);
    assert_eq!(server.post(classes, &yaml("{metadata: {name: b}, value: 1, globalDefault: true}")).await.code, 403);
}

#[tokio::test]
async fn a_claim_gets_the_default_class_and_grows_only_if_that_allows_it() {
    let (server, classes) = (server(&[]).await, "/apis/storage.k8s.io/v1/storageclasses");
    let class =
        "{metadata: {name: a, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}, provisioner: a}";
    given(&server, classes, class).await;
    let claims = format!("{NAMESPACE}/persistentvolumeclaims");
    given(
        &server,
        &claims,
        "{metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}}}",
    )
    .await;
    let claim = server.merge(&format!("{claims}/a/status"), &yaml("status: {phase: Bound}")).await.ok();
    assert_eq!(claim["spec"]["storageClassName"], "a");
    assert_eq!(claim["metadata"]["finalizers"], json!(["kubernetes.io/pvc-protection"]));
    for (allowed, code) in [(false, 403), (true, 200)] {
        server.merge(&format!("{classes}/a"), &json!({"allowVolumeExpansion": allowed})).await.ok();
        assert_eq!(
            server.merge(&format!("{claims}/a"), &yaml("spec: {resources: {requests: {storage: 2}}}")).await.code,
            code
        );
    }
}

#[tokio::test]
async fn an_ingress_gets_the_default_class_and_a_node_a_taint() {
    let (server, group) = (server(&[]).await, "/apis/networking.k8s.io/v1");
    let class = "{metadata: {name: a, annotations: {ingressclass.kubernetes.io/is-default-class: 'true'}}, spec: {controller: a.test/a}}";
    given(&server, &format!("{group}/ingressclasses"), class).await;
    let ingress = yaml("{metadata: {name: a}, spec: {defaultBackend: {service: {name: a, port: {number: 80}}}}}");
    let ingress = server.post(&format!("{group}/namespaces/default/ingresses"), &ingress).await.ok();
    assert_eq!(ingress["spec"]["ingressClassName"], "a");
    let node = server.post("/api/v1/nodes", &yaml("metadata: {name: a}")).await.ok();
    assert_eq!(node["spec"]["taints"], yaml("[{key: node.kubernetes.io/not-ready, effect: NoSchedule}]"));
}
