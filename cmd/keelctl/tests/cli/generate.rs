//! The commands that make objects from flags, or from other manifests.

use serde_json::{Value, json};

use crate::harness::{Keelctl, deployment};

#[test]
fn generators_fill_in_their_fields_without_a_server() {
    let keelctl = Keelctl::offline();
    keelctl.write("conf/a.txt", "é\n");
    keelctl.write("conf/b.bin", b"\xff");
    let path =
        json!({"path": "/api", "pathType": "Prefix", "backend": {"service": {"name": "s", "port": {"number": 80}}}});
    for (line, pointer, expected) in [
        ("create ns a -n b", "/metadata", json!({"name": "a"})),
        ("create sa a -n b", "/metadata", json!({"name": "a", "namespace": "b"})),
        ("create cm a --from-file=conf", "/data", json!({"a.txt": "é\n"})),
        ("create cm a --from-file=conf", "/binaryData", json!({"b.bin": "/w=="})),
        ("create secret generic a --from-literal=k=x=y,z", "/data/k", json!("eD15LHo=")),
        ("create deploy a --image=images.example:5000/b:1", "/spec/template/spec/containers/0/name", json!("b")),
        ("create svc clusterip a --tcp=80:http", "/spec/ports/0/targetPort", json!("http")),
        ("create ing a '--rule=h/api*=s:80,tls=c'", "/spec/rules/0/http/paths/0", path),
        (
            "create ing a --rule=h/=s:1,tls=c --rule=i/=s:1,tls=c",
            "/spec/tls",
            json!([{"hosts": ["h", "i"], "secretName": "c"}]),
        ),
        ("create quota a --hard=memory=2048Mi", "/spec/hard/memory", json!("2Gi")),
        (
            "create pdb a '--selector=!b' --min-available=1",
            "/spec/selector/matchExpressions/0/operator",
            json!("DoesNotExist"),
        ),
        ("run a --image=b one two", "/spec/containers/0/args", json!(["one", "two"])),
        (r#"run a --image=b '--overrides={"spec":{"new":1}}'"#, "/spec/new", json!(1)),
    ] {
        let object = keelctl.json(&format!("{line} --dry-run=client"));
        assert_eq!(object.pointer(pointer), Some(&expected), "{line}");
    }
    for (line, cause) in [
        ("create cm a --from-literal=k=1 --from-literal=k=2", "already exists"),
        ("create cm a --from-file=k=conf", "directory"),
        ("create secret tls a --cert=conf/a.txt --key=conf/a.txt", "conf/a.txt holds no certificate"),
        ("create svc nodeport a --tcp=65536", "not a port number"),
        ("create ing a --rule=h=s:80", "host/path=svcname:svcport"),
        ("create rolebinding a --role=b --serviceaccount=c", "<namespace>:<name>"),
        ("run a --image=Upper", "Invalid image name"),
        ("create secret", "docker-registry"),
    ] {
        keelctl.fails(line, cause);
    }
}

#[test]
fn a_server_accepts_what_is_generated() {
    let keelctl = Keelctl::with_cluster();
    for line in [
        "create sa robot",
        "create pc urgent --value=5",
        "create cronjob nightly --image=a '--schedule=0 3 * * *' -- date",
        "create secret docker-registry pull --docker-username=u --docker-password=p",
        "create role reader --verb=get --resource=deploy,pods/log",
        "create rolebinding readers --role=reader --serviceaccount=default:robot",
        "create clusterrole support --aggregation-rule=a=b",
    ] {
        assert!(keelctl.ok(line).ends_with(" created\n"), "{line}");
    }
    assert_eq!(keelctl.json("create job now --from=cj/nightly")["metadata"]["ownerReferences"][0]["name"], "nightly");
    let rules = keelctl.json("get role reader")["rules"].take();
    assert_eq!([&rules[0]["resources"][0], &rules[1]["resources"][0]], ["pods/log", "deployments"]);
    assert_eq!(keelctl.ok("create token robot --duration=10m").split('.').count(), 3);

    keelctl.given(&deployment("{name: a, image: a, ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]}"));
    let ports = keelctl.json("expose deploy web")["spec"]["ports"].take();
    assert_eq!([&ports[0]["name"], &ports[1]["name"]], ["port-1-tcp", "port-1-udp"]);
    let target = &keelctl.json("autoscale deploy web --max=3 --cpu=250")["spec"]["metrics"][0]["resource"]["target"];
    assert_eq!(target["averageValue"], "250m");
    keelctl.fails("autoscale cronjob nightly --max=3", "cannot autoscale a CronJob");
}

#[test]
fn a_kustomization_stands_for_its_objects() {
    let keelctl = Keelctl::with_cluster();
    keelctl.write("shop/web.yaml", deployment("{name: a, image: a}"));
    keelctl.write("shop/kustomization.yaml", "resources: [web.yaml]\nnamePrefix: test-\n");
    assert_eq!(keelctl.ok("apply -k shop"), "deployment.apps/test-web created\n");
    keelctl.ok("kustomize shop -o all.yaml");
    assert_eq!(keelctl.ok("apply -f all.yaml"), "deployment.apps/test-web unchanged\n");
    assert_eq!(keelctl.json("get -k shop")["kind"], "Deployment");
}

#[test]
fn old_manifests_are_converted_all_or_not_at_all() {
    const OLD: &str = "apiVersion: extensions/v1beta1\nkind: Deployment\nmetadata: {name: web}\n\
        spec: {template: {metadata: {labels: {app: web}}}}\n";
    let keelctl = Keelctl::offline();
    keelctl.write("old.yaml", format!("\u{feff}{}", OLD.replace('\n', "\r\n")));
    keelctl.write("new.yaml", keelctl.ok("convert -f - < old.yaml"));
    let new: Value = keelctl.json("convert -f new.yaml");
    assert_eq!([&new["apiVersion"], &new["spec"]["selector"]["matchLabels"]["app"]], ["apps/v1", "web"]);

    keelctl.write("gone.yaml", format!("{OLD}---\n{{apiVersion: policy/v1beta1, kind: PodSecurityPolicy}}"));
    let (stdout, stderr) = keelctl.exits(1, "convert -f gone.yaml");
    assert!(stdout.is_empty() && stderr.contains("gone.yaml, line 6"), "{stdout}{stderr}");
}
