//! `describe`, `events`, `explain`, `api-resources` and `cluster-info`.

use crate::harness::{Keelctl, config_map, deployment};

#[test]
fn describe_shows_an_object_with_its_own_events() {
    let keelctl = Keelctl::with_cluster();
    keelctl.given(&config_map("settings", "colour: \"\\e[31m\""));
    let uid = keelctl.ok("get cm settings -o jsonpath={.metadata.uid}");
    for (name, uid) in [("Own", uid.as_str()), ("Earlier", "other")] {
        keelctl.given(&format!(
            "{{apiVersion: v1, kind: Event, metadata: {{generateName: e}}, type: Normal, reason: {name}, message: Done, \
             involvedObject: {{apiVersion: v1, kind: ConfigMap, namespace: default, name: settings, uid: {uid}}}}}"
        ));
    }
    let expected = "\
Name:         settings
Namespace:    default
Labels:       app=shop
Annotations:  <none>

Data
====
colour:
----
^[[31m


BinaryData
====

Events:
  Type    Reason  Age        From  Message
  ----    ------  ----       ----  -------
  Normal  Own     <unknown>        Done
";
    assert_eq!(keelctl.ok("describe cm settings"), expected);
    assert_eq!(keelctl.ok("describe cm sett"), format!("{expected}\n"));
    keelctl.fails("describe cm other", "NotFound");
    assert_eq!(keelctl.ok("events --for cm/settings --no-headers").matches("ConfigMap/settings   Done").count(), 2);
    assert_eq!(keelctl.exits(0, "events --types=warning").1, "No events found in default namespace.\n");
}

#[test]
fn describe_has_a_layout_for_common_kinds_and_fields_for_the_rest() {
    let keelctl = Keelctl::with_cluster();
    keelctl.given(&deployment("{name: main, image: web, ports: [{containerPort: 80}], env: [{name: A, value: b}]}"));
    keelctl.given("{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: a}, spec: {holderIdentity: me}}");
    for line in [
        "expose deployment web",
        "autoscale deployment web --max=3",
        "create secret generic login --from-literal=pin=1234",
        "create cronjob tick --image=tick --schedule=@daily",
        "create ingress web --rule=shop.example/=web:80",
        "create role reader --verb=get,list --resource=deployments/scale",
    ] {
        keelctl.ok(line);
    }
    for (subject, part) in [
        ("deployment web", "    Port:       80/TCP\n    Host Port:  0/TCP\n    Environment:\n      A:           b\n"),
        ("service web", "Port:                     <unset>  80/TCP\n"),
        ("hpa web", "(as a percentage of request):  <unknown> / 80%\n"),
        ("secret login", "====\npin:  4 bytes\n"),
        ("cronjob tick", "Starting Deadline Seconds:     <unset>\n"),
        ("ingress web", "/   web:80 (<none>)\n"),
        ("role reader", "  deployments.apps/scale  []                 []              [get list]\n"),
        ("namespace default", "No resource quota.\n"),
        ("lease a", "Spec:\n  Holder Identity:  me\n"),
    ] {
        let text = keelctl.ok(&format!("describe {subject}"));
        assert!(text.contains(part), "{subject}\n{text}");
    }
}

#[test]
fn the_server_tells_of_its_types_and_of_itself() {
    let keelctl = Keelctl::with_cluster();
    assert_eq!(keelctl.ok("api-resources --api-group=batch -o name"), "cronjobs.batch\njobs.batch\n");
    assert!(keelctl.ok("api-versions").ends_with("\nv1\n"));
    let text = keelctl.ok("explain deployments.apps.spec.strategy --recursive");
    assert!(
        text.starts_with("GROUP:      apps\nKIND:       Deployment\nVERSION:    v1\n\nFIELD: strategy <"),
        "{text}"
    );
    assert!(
        text.contains("FIELDS:\n  rollingUpdate\t<RollingUpdateDeployment>\n    maxSurge\t<IntOrString>\n"),
        "{text}"
    );
    keelctl.fails("explain pod.spec.colour", "field \"colour\" does not exist");
    assert!(keelctl.ok("cluster-info").starts_with("Kubernetes control plane is running at https://"));
    keelctl.ok("cluster-info dump --output-directory=state");
    assert!(std::fs::read_to_string(keelctl.path("state/default/services.json")).unwrap().contains("ServiceList"));
}

#[test]
fn names_and_messages_cannot_steer_the_terminal() {
    let keelctl = Keelctl::with_cluster();
    keelctl.write("role.yaml", r#"{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: "a\e[2J"}}"#);
    assert_eq!(keelctl.ok("create -f role.yaml"), "role.rbac.authorization.k8s.io/a^[[2J created\n");
    assert_eq!(keelctl.ok("delete -f role.yaml -o name"), "role.rbac.authorization.k8s.io/a^[[2J\n");

    keelctl.given(r#"{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {note: "\e[2J"}}}"#);
    keelctl.fails("annotate cm a note=b", "already has a value (^[[2J)");
    assert_eq!(keelctl.ok("annotate cm a --list"), "note=\x1b[2J\n", "data stays as it is");
}
