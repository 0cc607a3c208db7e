//! Pods and their subresources. The expectations are those of kube-apiserver 1.34.

use serde_json::{Value, json};

use crate::support::{Reply, TestServer};

const PODS: &str = "/api/v1/namespaces/default/pods";
const BUDGETS: &str = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";

async fn start() -> TestServer {
    TestServer::with_flags(&["--disable-admission-plugins=ServiceAccount,DefaultTolerationSeconds"]).await
}

/// A pod with one container, to which `spec` and `container` add fields.
fn pod(name: &str, mut spec: Value, mut container: Value) -> Value {
    container["name"] = "main".into();
    container["image"] = "web:1".into();
    spec["containers"] = json!([container]);
    json!({"metadata": {"name": name, "labels": {"app": "web"}}, "spec": spec})
}

async fn create(server: &TestServer, name: &str, spec: Value, container: Value) -> Value {
    server.post(PODS, &pod(name, spec, container)).await.ok()
}

async fn strategic(server: &TestServer, path: &str, patch: &Value) -> Reply {
    let call = server.call("PATCH", &format!("{PODS}/{path}"));
    call.body("application/strategic-merge-patch+json", patch.to_string()).send().await
}

#[tokio::test]
async fn a_new_pod_gets_defaults_and_loses_disabled_fields() {
    let server = start().await;
    let spec = json!({
        "hostNetwork": true,
        "hostnameOverride": "other",
        "terminationGracePeriodSeconds": -5,
        "volumes": [{"name": "scratch"}, {"name": "picture", "image": {"reference": "data"}}],
        "schedulingGates": [{"name": "wait"}],
        "topologySpreadConstraints": [
            {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {}, "matchLabelKeys": ["app"]},
        ],
    });
    let container =
        json!({"ports": [{"containerPort": 80}], "resources": {"limits": {"cpu": "0.0001", "memory": "1Gi"}}});
    let created = create(&server, "web", spec, container).await;
    for (pointer, value) in [
        ("/metadata/generation", json!(1)),
        ("/spec/hostnameOverride", Value::Null),
        ("/spec/terminationGracePeriodSeconds", json!(1)),
        ("/spec/volumes", json!([{"name": "scratch", "emptyDir": {}}])),
        ("/spec/containers/0/imagePullPolicy", json!("IfNotPresent")),
        ("/spec/containers/0/ports/0", json!({"containerPort": 80, "hostPort": 80, "protocol": "TCP"})),
        ("/spec/containers/0/resources/requests", json!({"cpu": "1m", "memory": "1Gi"})),
        ("/spec/topologySpreadConstraints/0/labelSelector/matchExpressions/0/values", json!(["web"])),
        ("/status/qosClass", json!("Guaranteed")),
        ("/status/conditions/0/reason", json!("SchedulingGated")),
    ] {
        assert_eq!(created.pointer(pointer).unwrap_or(&Value::Null), &value, "{pointer}");
    }
}

#[tokio::test]
async fn an_invalid_spec_names_the_field() {
    let server = start().await;
    let volume = |mut source: Value| {
        source["name"] = "data".into();
        json!({"volumes": [source]})
    };
    for (spec, field, reason) in [
        (json!({"restartPolicy": "Often"}), "restartPolicy", "NotSupported"),
        (json!({"dnsPolicy": "None"}), "dnsConfig", "Required"),
        (json!({"hostUsers": false, "hostPID": true}), "HostPID", "Forbidden"),
        (json!({"os": {"name": "windows"}, "securityContext": {"fsGroup": 1}}), "securityContext.fsGroup", "Forbidden"),
        (json!({"nodeName": "a", "schedulingGates": [{"name": "wait"}]}), "nodeName", "Forbidden"),
        (json!({"initContainers": [{"name": "main", "image": "a"}]}), "initContainers[0].name", "Duplicate"),
        (json!({"tolerations": [{"operator": "Equal"}]}), "tolerations[0].operator", "Invalid"),
        (
            json!({"resources": {"limits": {"ephemeral-storage": "1"}}}),
            "resources.limits[ephemeral-storage]",
            "NotSupported",
        ),
        (
            json!({"hostNetwork": true, "securityContext": {"sysctls": [{"name": "net/ipv4/ip_forward", "value": "1"}]}}),
            "securityContext.sysctls[0].name",
            "Invalid",
        ),
        (volume(json!({"emptyDir": {}, "cephfs": {"monitors": ["a"]}})), "volumes[0].cephFS", "Forbidden"),
        (volume(json!({"hostPath": {"path": "/a/../b"}})), "volumes[0].hostPath.path", "Invalid"),
        (volume(json!({"iscsi": {"targetPortal": "a", "iqn": "iqn.20-01.a:b"}})), "volumes[0].iscsi.iqn", "Invalid"),
        (
            volume(json!({"secret": {"secretName": "a", "defaultMode": 512}})),
            "volumes[0].secret.defaultMode",
            "Invalid",
        ),
        (volume(json!({"ephemeral": {}})), "volumes[0].ephemeral.volumeClaimTemplate", "Required"),
    ] {
        let reply = server.post(PODS, &pod("web", spec.clone(), json!({}))).await;
        assert_eq!((reply.code, reply.causes()), (422, vec![(&*format!("spec.{field}"), reason)]), "{spec}");
    }
}

#[tokio::test]
async fn an_invalid_container_names_the_field() {
    let server = start().await;
    for (container, field, reason) in [
        (json!({"ports": [{"containerPort": 65536}]}), "ports[0].containerPort", "Invalid"),
        (json!({"env": [{"name": "A=B"}]}), "env[0].name", "Invalid"),
        (
            json!({"env": [{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "status.phase"}}}]}),
            "env[0].valueFrom.fieldRef.fieldPath",
            "NotSupported",
        ),
        (json!({"volumeMounts": [{"name": "none", "mountPath": "/a"}]}), "volumeMounts[0].name", "NotFound"),
        (json!({"resources": {"requests": {"cpu": "2"}, "limits": {"cpu": "1"}}}), "resources.requests", "Invalid"),
        (json!({"resources": {"requests": {"example.test/gpu": "1"}}}), "resources.limits", "Required"),
        (json!({"resources": {"claims": [{"name": "none"}]}}), "resources.claims[0]", "NotFound"),
        (json!({"livenessProbe": {}}), "livenessProbe", "Required"),
        (json!({"lifecycle": {"preStop": {"sleep": {"seconds": 31}}}}), "lifecycle.preStop.sleep", "Invalid"),
        (json!({"securityContext": {"procMount": "Unmasked"}}), "securityContext.procMount", "Invalid"),
    ] {
        let reply = server.post(PODS, &pod("web", json!({}), container.clone())).await;
        let field = format!("spec.containers[0].{field}");
        assert_eq!((reply.code, reply.causes()), (422, vec![(&*field, reason)]), "{container}");
    }
}

#[tokio::test]
async fn doubtful_pods_get_warnings() {
    let server = start().await;
    let files = json!([{"key": "a", "path": "conf/a"}, {"key": "b", "path": "conf"}]);
    for (spec, container, warning) in [
        (
            json!({}),
            json!({"env": [{"name": "A"}, {"name": "A", "value": "$(A):b"}, {"name": "A"}]}),
            r#"spec.containers[0].env[2]: hides previous definition of "A", which may be dropped when using apply"#,
        ),
        (
            json!({}),
            json!({"ports": [{"containerPort": 80}, {"containerPort": 80}]}),
            "spec.containers[0].ports[1]: duplicate port definition with spec.containers[0].ports[0]",
        ),
        (
            json!({"volumes": [{"name": "v", "configMap": {"name": "m", "items": files}}]}),
            json!({}),
            r#"volume "v" (ConfigMap "m"): overlapping paths: "conf" with "conf/a""#,
        ),
    ] {
        let reply = server.post(&format!("{PODS}?dryRun=All"), &pod("web", spec, container)).await;
        assert_eq!((reply.code, reply.warnings()), (201, vec![warning.to_owned()]));
    }
}

#[tokio::test]
async fn each_endpoint_changes_only_its_own_fields() {
    let server = start().await;
    create(&server, "web", json!({"activeDeadlineSeconds": 60}), json!({"resources": {"requests": {"cpu": "1"}}}))
        .await;
    let main = |field: &str, value: Value| json!({"spec": {"containers": [{"name": "main", field: value}]}});
    let cpu = |amount: Value| main("resources", json!({"requests": {"cpu": amount}}));
    let debug = |image: &str| json!({"spec": {"ephemeralContainers": [{"name": "debug", "image": image}]}});
    for (path, patch, causes) in [
        ("web", main("image", json!("web:2")), vec![]),
        ("web", json!({"spec": {"activeDeadlineSeconds": 61}}), vec![("spec.activeDeadlineSeconds", "Invalid")]),
        (
            "web",
            json!({"spec": {"schedulingGates": [{"name": "a"}]}}),
            vec![("spec.schedulingGates[0].name", "Forbidden")],
        ),
        ("web", cpu(json!("2")), vec![("spec", "Forbidden")]),
        ("web/resize", cpu(json!("2")), vec![]),
        (
            "web/resize",
            cpu(Value::Null),
            vec![("spec", "Invalid"), ("spec.containers[0].resources.requests", "Forbidden")],
        ),
        ("web", debug("tools"), vec![("spec", "Forbidden")]),
        ("web/ephemeralcontainers", debug("tools"), vec![]),
        ("web/ephemeralcontainers", debug("other"), vec![("spec.ephemeralContainers", "Forbidden")]),
        ("web/status", json!({"status": {"qosClass": "Guaranteed"}}), vec![("status.qosClass", "Invalid")]),
        (
            "web/status",
            json!({"status": {"podIPs": [{"ip": "10.0.0.1"}, {"ip": "10.0.0.2"}]}}),
            vec![("status.podIPs", "Invalid")],
        ),
    ] {
        let reply = strategic(&server, path, &patch).await;
        assert_eq!((reply.code == 200, reply.causes()), (causes.is_empty(), causes), "{path} {patch}");
    }
    assert_eq!(server.get(&format!("{PODS}/web")).await.ok()["metadata"]["generation"], 4);
}

#[tokio::test]
async fn a_pod_is_bound_once_and_then_deleted_gracefully() {
    let server = start().await;
    create(&server, "web", json!({}), json!({})).await;
    create(&server, "gated", json!({"schedulingGates": [{"name": "wait"}]}), json!({})).await;
    for (name, uid, code) in
        [("gated", "", 409), ("none", "", 404), ("web", "other", 409), ("web", "", 201), ("web", "", 409)]
    {
        let binding = json!({"metadata": {"name": name, "uid": uid}, "target": {"name": "node-1"}});
        assert_eq!(server.post(&format!("{PODS}/{name}/binding"), &binding).await.code, code, "{name} {uid}");
    }
    let placed = server.get(&format!("{PODS}?fieldSelector=spec.nodeName=node-1")).await.ok();
    assert_eq!(placed["items"][0]["status"]["conditions"][0]["type"], "PodScheduled");
    for (name, seconds, code) in [("web", 30, 200), ("gated", 0, 404)] {
        let path = format!("{PODS}/{name}");
        assert_eq!(server.delete(&path).await.ok()["metadata"]["deletionGracePeriodSeconds"], seconds, "{name}");
        assert_eq!(server.get(&path).await.code, code, "{name}");
    }
}

#[tokio::test]
async fn evictions_spend_the_budget() {
    let server = start().await;
    let ready = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
    for name in ["a", "b", "pending"] {
        create(&server, name, json!({"nodeName": "node-1"}), json!({})).await;
    }
    for name in ["a", "b"] {
        strategic(&server, &format!("{name}/status"), &ready).await.ok();
    }
    let budget =
        json!({"metadata": {"name": "web"}, "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}}});
    server.post(BUDGETS, &budget).await.ok();
    let status = json!({"observedGeneration": 1, "disruptionsAllowed": 1, "currentHealthy": 2, "desiredHealthy": 1});
    server.merge(&format!("{BUDGETS}/web/status"), &json!({"status": status})).await.ok();
    for (name, query, code) in [("b", "?dryRun=All", 201), ("a", "", 201), ("b", "", 429), ("pending", "", 201)] {
        let reply = server.post(&format!("{PODS}/{name}/eviction{query}"), &json!({"metadata": {"name": name}})).await;
        assert_eq!(reply.code, code, "{name}{query}: {}", reply.body);
    }
    let evicted = server.get(&format!("{PODS}/a")).await.ok();
    assert_eq!(evicted["status"]["conditions"][1]["type"], "DisruptionTarget");
    assert_eq!(evicted["metadata"]["deletionGracePeriodSeconds"], 30);
    assert!(server.get(&format!("{BUDGETS}/web")).await.ok()["status"]["disruptedPods"]["a"].is_string());
}

#[tokio::test]
async fn the_table_sums_up_the_containers() {
    let server = start().await;
    create(&server, "web", json!({"initContainers": [{"name": "init", "image": "a"}]}), json!({})).await;
    for (init, main, cells) in [
        (json!({"running": {}}), json!({}), ["0/1", "Init:0/1"]),
        (json!({"terminated": {"exitCode": 2}}), json!({}), ["0/1", "Init:ExitCode:2"]),
        (
            json!({"terminated": {"exitCode": 0}}),
            json!({"waiting": {"reason": "ErrImagePull"}}),
            ["0/1", "ErrImagePull"],
        ),
        (json!({"terminated": {"exitCode": 0}}), json!({"running": {}}), ["1/1", "Running"]),
    ] {
        let status = json!({
            "phase": "Running",
            "initContainerStatuses": [{"name": "init", "state": init}],
            "containerStatuses": [{"name": "main", "state": main, "ready": true}],
        });
        server.merge(&format!("{PODS}/web/status"), &json!({"status": status})).await.ok();
        let table =
            server.call("GET", PODS).header("accept", "application/json;as=Table;v=v1;g=meta.k8s.io").send().await.ok();
        assert_eq!(table["rows"][0]["cells"].as_array().unwrap()[1..3], cells, "{status}");
    }
}
