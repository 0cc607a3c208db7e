//! PodSecurityPolicy, and its plugin.

use keelson_apimachinery::patch::merge_patch;
use serde_json::{Value, json};

use super::{PODS, grant, pod, start};
use crate::support::{MERGE, Reply, TestServer, yaml};

const POLICIES: &str = "/apis/extensions/v1beta1/podsecuritypolicies";
const ENABLED: &str = "--enable-admission-plugins=PodSecurityPolicy";

fn policy(name: &str, changes: &str) -> Value {
    let any = json!({"rule": "RunAsAny"});
    let spec = json!({"seLinux": any, "runAsUser": any, "fsGroup": any, "supplementalGroups": any});
    let mut policy = json!({"metadata": {"name": name}, "spec": spec});
    merge_patch(&mut policy, &yaml(changes));
    policy
}

/// A server on which `alice` may write pods, and use the policy `strict`.
async fn strict() -> TestServer {
    let server = start(&[ENABLED]).await;
    let strict = "
        metadata: {annotations: {seccomp.security.alpha.kubernetes.io/defaultProfileName: docker/default,
          seccomp.security.alpha.kubernetes.io/allowedProfileNames: runtime/default}}
        spec: {runAsUser: {rule: MustRunAsNonRoot}, fsGroup: {rule: MustRunAs, ranges: [{min: 5, max: 9}]},
          requiredDropCapabilities: [NET_RAW], allowPrivilegeEscalation: false, volumes: [secret, hostPath],
          allowedHostPaths: [{pathPrefix: /logs, readOnly: true}], hostPorts: [{min: 80, max: 90}]}";
    server.post(POLICIES, &policy("strict", strict)).await.ok();
    server.post(POLICIES, &policy("wide", "spec: {privileged: true, volumes: ['*']}")).await.ok();
    let rules = "[{apiGroups: [''], resources: [pods, pods/ephemeralcontainers], verbs: ['*']},
        {apiGroups: [extensions], resources: [podsecuritypolicies], resourceNames: [strict], verbs: [use]}]";
    grant(&server, "strict", rules).await;
    server
}

async fn as_alice(server: &TestServer, pod: &Value) -> Reply {
    server.call("POST", PODS).token("alice").json(pod).send().await
}

#[tokio::test]
async fn a_pod_gets_defaults_only_if_no_usable_policy_takes_it_as_it_is() {
    let server = strict().await;
    let confined = as_alice(&server, &pod("confined")).await.ok();
    assert_eq!(confined["metadata"]["annotations"]["kubernetes.io/psp"], "strict");
    assert_eq!(confined["spec"]["securityContext"], yaml("{fsGroup: 5, seccompProfile: {type: RuntimeDefault}}"));
    let context = yaml("{runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [NET_RAW]}}");
    assert_eq!(confined["spec"]["containers"][0]["securityContext"], context);

    let free = server.post(PODS, &pod("free")).await.ok();
    assert_eq!(free["metadata"]["annotations"]["kubernetes.io/psp"], "wide");
    let update = async |path: &str, patch| {
        server
            .call("PATCH", &format!("{PODS}/{path}"))
            .token("alice")
            .body(MERGE, yaml(patch).to_string())
            .send()
            .await
            .code
    };
    assert_eq!(update("confined", "metadata: {labels: {a: b}}").await, 200);
    assert_eq!(update("free", "metadata: {labels: {a: b}}").await, 403);
    assert_eq!(update("free", "metadata: {finalizers: [a.example/b]}").await, 200);
    let debugger = "spec: {ephemeralContainers: [{name: a, image: a, securityContext: {runAsUser: 0}}]}";
    assert_eq!(update("confined/ephemeralcontainers", debugger).await, 403);
}

#[tokio::test]
async fn a_pod_outside_its_policy_is_refused_with_the_field() {
    let server = strict().await;
    let logs = "volumes: [{name: a, hostPath: {path: /logs/a}}]";
    for (spec, container, field) in [
        ("hostPID: true", "{}", "spec.securityContext.hostPID"),
        ("securityContext: {fsGroup: 10}", "{}", "spec.securityContext.fsGroup"),
        ("securityContext: {runAsUser: 0}", "{}", "containers[0].securityContext.runAsUser"),
        ("securityContext: {sysctls: [{name: kernel.msgmax, value: '1'}]}", "{}", "sysctls[0]"),
        ("volumes: [{name: a, emptyDir: {}}]", "{}", "emptyDir volumes are not allowed"),
        ("volumes: [{name: a, hostPath: {path: /logsearch}}]", "{}", "volumes[0].hostPath.pathPrefix"),
        (logs, "volumeMounts: [{name: a, mountPath: /a}]", "volumeMounts[0].readOnly"),
        ("{}", "securityContext: {privileged: true}", "securityContext.privileged"),
        ("{}", "securityContext: {capabilities: {add: [SYS_TIME]}}", "capabilities.add"),
        ("{}", "securityContext: {seccompProfile: {type: Unconfined}}", "seccompProfile"),
        ("{}", "ports: [{containerPort: 1, hostPort: 91}]", "hostPort"),
    ] {
        let mut pod = pod("a");
        merge_patch(&mut pod["spec"], &yaml(spec));
        merge_patch(&mut pod["spec"]["containers"][0], &yaml(container));
        let reply = as_alice(&server, &pod).await;
        assert!(reply.code == 403 && reply.message().contains(field), "{field}: {}", reply.body);
    }
}

#[tokio::test]
async fn only_the_plugin_enforces_policies_and_it_needs_one() {
    let server = start(&[]).await;
    let faulty = policy("a", "spec: {runAsUser: {rule: Maybe}, volumes: [floppy]}");
    let causes = [("spec.runAsUser.rule", "NotSupported"), ("spec.volumes", "NotSupported")];
    assert_eq!(server.post(POLICIES, &faulty).await.causes(), causes);
    server.post(POLICIES, &policy("a", "spec: {runAsUser: {rule: MustRunAs}}")).await.ok();
    server.get("/apis/policy/v1beta1/podsecuritypolicies/a").await.ok();
    server.post(PODS, &pod("a")).await.ok();
    assert!(start(&[ENABLED]).await.post(PODS, &pod("a")).await.message().ends_with("unable to admit pod: []"));
}
