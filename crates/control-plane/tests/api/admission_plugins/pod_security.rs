use serde_json::json;

use super::{NAMESPACE, given, refusal, server, try_pod};
use crate::support::{Reply, TestServer};

async fn enforce(server: &TestServer, level: &str, version: &str) -> Reply {
    let labels =
        json!({"pod-security.kubernetes.io/enforce": level, "pod-security.kubernetes.io/enforce-version": version});
    server.merge(NAMESPACE, &json!({"metadata": {"labels": labels}})).await
}

#[tokio::test]
async fn each_standard_names_what_violates_it() {
    let server = server(&[]).await;
    let sysctl = "securityContext: {sysctls: [{name: net.ipv4.tcp_rmem, value: '1'}]}";
    let confined = "securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}";
    let (keeps, drops) =
        ("allowPrivilegeEscalation: false", "allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}");
    for (standard, spec, context, violation) in [
        ("baseline:latest", "hostPID: true", "", "host namespaces (hostPID=true)"),
        ("baseline:latest", "volumes: [{name: v, hostPath: {path: /}}]", "", r#"hostPath volumes (volume "v")"#),
        (
            "baseline:latest",
            "",
            "privileged: true",
            r#"privileged (container "c" must not set securityContext.privileged=true)"#,
        ),
        ("baseline:latest", "", "capabilities: {add: [KILL]}", ""),
        ("baseline:latest", sysctl, "", ""),
        ("baseline:v1.31", sysctl, "", "forbidden sysctls (net.ipv4.tcp_rmem)"),
        ("restricted:latest", confined, drops, ""),
        ("restricted:v1.21", confined, keeps, ""),
        (
            "restricted:v1.22",
            confined,
            keeps,
            r#"unrestricted capabilities (container "c" must set securityContext.capabilities.drop=["ALL"])"#,
        ),
        (
            "restricted:latest",
            confined,
            &format!("{drops}, runAsUser: 0"),
            r#"runAsUser=0 (container "c" must not set runAsUser=0)"#,
        ),
        (
            "restricted:latest",
            &format!("{confined}, volumes: [{{name: v, nfs: {{server: a, path: /}}}}]"),
            drops,
            r#"restricted volume types (volume "v" uses restricted volume type "nfs")"#,
        ),
        (
            "restricted:latest",
            "os: {name: windows}",
            "",
            r#"runAsNonRoot != true (pod or container "c" must set securityContext.runAsNonRoot=true)"#,
        ),
    ] {
        let (level, version) = standard.split_once(':').unwrap();
        enforce(&server, level, version).await.ok();
        let reply = try_pod(&server, spec, &format!("securityContext: {{{context}}}")).await;
        let heading = format!("violates PodSecurity \"{standard}\": ");
        assert_eq!(refusal(&reply).trim_start_matches(&heading), violation, "{standard} {spec} {context}");
    }
}

#[tokio::test]
async fn what_is_already_there_and_templates_only_get_warnings() {
    let (server, spec) = (server(&[]).await, json!({"hostPID": true, "containers": [{"name": "c", "image": "i"}]}));
    for name in ["a", "b"] {
        given(&server, &format!("{NAMESPACE}/pods"), &json!({"metadata": {"name": name}, "spec": spec}).to_string())
            .await;
    }
    let invalid = enforce(&server, "baseline", "v1.01").await;
    assert_eq!(invalid.causes(), [("metadata.labels[pod-security.kubernetes.io/enforce-version]", "Invalid")]);
    let heading = r#"existing pods in namespace "default" violate the new PodSecurity enforce level "baseline:latest""#;
    assert_eq!(
        enforce(&server, "baseline", "latest").await.warnings(),
        [heading, "a (and 1 other pod): host namespaces"]
    );

    let template = json!({"metadata": {"name": "a"}, "template": {"spec": spec}});
    let warning = r#"would violate PodSecurity "baseline:latest": host namespaces (hostPID=true)"#;
    assert_eq!(server.post(&format!("{NAMESPACE}/podtemplates"), &template).await.warnings(), [warning]);

    let path = format!("{NAMESPACE}/pods/a");
    let mut pod = server.merge(&path, &json!({"metadata": {"labels": {"k": "v"}}})).await.ok();
    pod["spec"]["containers"][0]["image"] = "other".into();
    assert_eq!(server.put(&path, &pod).await.code, 403);
}
