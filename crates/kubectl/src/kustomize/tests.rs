//! The expected names and hashes are those that kubectl 1.34 gives.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::*;
use crate::{Environment, builtin};

const WEB: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      serviceAccountName: robot
      containers:
        - {name: main, image: 'images.example:5000/web:1', envFrom: [configMapRef: {name: f}], args: [yes]}
        - {name: proxy, image: proxy}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot, annotations: {port: 80}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: robots}
subjects: [{kind: ServiceAccount, name: robot, namespace: default}, {kind: User, name: robot}]
";
const BASE: &str = "{resources: [web.yaml], configMapGenerator: [{name: f, literals: [a=yes, b=1]}]}";

/// Builds the folder `top`, beside a folder `base` and these further files.
fn built(top: &str, files: &[(&str, &str)]) -> Result<Vec<Value>> {
    let scratch = tempfile::tempdir()?;
    let fixed = [("base/web.yaml", WEB), ("base/kustomization.yaml", BASE), ("top/kustomization.yaml", top)];
    for (name, content) in fixed.iter().chain(files) {
        let path = scratch.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap())?;
        std::fs::write(path, content)?;
    }
    build(&Session::new(Environment::default()), scratch.path().join("top").to_str().unwrap(), Reach::OwnFolder)
}

#[test]
fn each_field_changes_what_it_should() {
    const POD: &str = "/3/spec/template/spec";
    for (field, pointer, expected) in [
        ("namePrefix: a-", "/2/metadata/name".into(), json!("a-f-k9954h7d4m")),
        ("namePrefix: a-", format!("{POD}/containers/0/envFrom/0/configMapRef/name"), json!("a-f-k9954h7d4m")),
        ("nameSuffix: -z", format!("{POD}/serviceAccountName"), json!("robot-z")),
        ("nameSuffix: -z", "/1/subjects/1/name".into(), json!("robot")),
        ("namespace: shop", "/1/subjects/0/namespace".into(), json!("shop")),
        ("namespace: shop", "/1/metadata".into(), json!({"name": "robots"})),
        ("images:", "/0/metadata/annotations/port".into(), json!("80")),
        ("images:", format!("{POD}/containers/0/args/0"), json!("yes")),
        ("labels: [pairs: {a: b}]", "/3/metadata/labels/a".into(), json!("b")),
        ("labels: [pairs: {a: b}]", "/3/spec/selector".into(), Value::Null),
        ("commonLabels: {a: b}", "/3/spec/selector/matchLabels/a".into(), json!("b")),
        ("commonAnnotations: {a: b}", "/3/spec/template/metadata/annotations/a".into(), json!("b")),
        ("replicas: [{name: web, count: 0}]", "/3/spec/replicas".into(), json!(0)),
        ("images: [{name: proxy, newTag: '2'}]", format!("{POD}/containers/1/image"), json!("proxy:2")),
        ("images: [{name: 'images.example:5000/web', newName: w}]", format!("{POD}/containers/0/image"), json!("w:1")),
        (
            "configMapGenerator: [{name: f, behavior: merge, literals: [b=2]}]",
            "/2/data".into(),
            json!({"a": "yes", "b": "2"}),
        ),
        ("secretGenerator: [name: e]", "/3/metadata/name".into(), json!("e-46f8b28mk5")),
        ("sortOptions: {order: fifo}", "/0/kind".into(), json!("Deployment")),
        ("patches: [{target: {kind: Dep.*}, patch: '[{op: add, path: /x, value: 1}]'}]", "/3/x".into(), json!(1)),
        ("patches: [{target: {name: web}, patch: '$patch: delete'}]", "/3".into(), Value::Null),
        (
            "patches: [{target: {name: web}, patch: 'spec: {template: {spec: {containers: [{name: proxy, tty: true}]}}}'}]",
            format!("{POD}/containers/0"),
            json!({"name": "proxy", "image": "proxy", "tty": true}),
        ),
    ] {
        let objects = Value::from(built(&format!("\u{feff}resources: [../base]\r\n{field}\r\n"), &[]).unwrap());
        assert_eq!(objects.pointer(&pointer).unwrap_or(&Value::Null), &expected, "{field}");
    }
}

#[test]
fn copies_of_a_base_refer_to_their_own_objects() {
    let files = [
        ("a/kustomization.yaml", "{resources: [../base], namePrefix: a-}"),
        ("b/kustomization.yaml", "{resources: [../base], namePrefix: b-}"),
    ];
    let objects = built("resources: [../a, ../b]", &files).unwrap();
    let deployments = objects.iter().filter(|object| object.kind() == "Deployment");
    let accounts: Vec<_> = deployments.map(|object| object.text("/spec/template/spec/serviceAccountName")).collect();
    assert_eq!(accounts, ["a-robot", "b-robot"]);

    let binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: which},
        subjects: [{kind: ServiceAccount, name: robot}]}";
    let files = [
        ("base/web.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}"),
        ("a/kustomization.yaml", "{resources: [../base], namespace: a}"),
        ("b/kustomization.yaml", "{resources: [../base], namespace: b}"),
        ("top/which.yaml", binding),
    ];
    let error = built("resources: [../a, ../b, which.yaml]", &files);
    assert!(error.unwrap_err().to_string().contains("several resources"));
}

#[test]
fn a_reference_is_followed_without_a_search_through_all_resources() {
    const COUNT: usize = 20_000;
    let pair = |number: usize| {
        let metadata = json!({"name": number.to_string()});
        [
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata}),
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata, "imagePullSecrets": [metadata]}),
        ]
    };
    let mut resources = Resource::from_documents((0..COUNT).flat_map(pair).collect(), "").unwrap();
    resources.iter_mut().for_each(|resource| names::add_affixes(resource, "a-", ""));
    references::follow_renames(&mut resources).unwrap();
    let follows = |account: &Resource| account.object.text("/imagePullSecrets/0/name") == account.object.name();
    assert_eq!(resources.iter().filter(|resource| follows(resource)).count(), COUNT);
}

#[test]
fn what_cannot_be_done_is_refused_with_its_cause() {
    for (top, cause) in [
        ("helmCharts: [name: a]", "unknown field `helmCharts`"),
        ("labels: [{pairs: {a: b}, fields: []}]", "labels[0].fields"),
        ("images: [{name: a, newTag: 7}]", "images[0].newTag"),
        ("resources: ['https://shop.example/a.yaml']", "remote resources are not supported"),
        ("resources: [.]", "cycle detected"),
        ("resources: [../base, ../base]", "is there twice"),
        ("resources: [nothing.yaml]", "cannot read nothing.yaml"),
        ("secretGenerator: [{name: a, files: [../base/web.yaml]}]", "is not in or below"),
        ("components: [../base]", "expected kind Component"),
        ("{resources: [../base], configMapGenerator: [name: f]}", "behavior must be merge or replace"),
        ("replicas: [{name: web, count: 1}]", "\"web\" is the name of no Deployment"),
        ("patches: [patch: '{apiVersion: v1, kind: Pod, metadata: {name: a}}']", "no resource matches v1 Pod \"a\""),
        ("# nothing", "it is empty"),
    ] {
        let error = built(top, &[]).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains("top/kustomization.yaml"), "{top}: {error}");
    }
}

fn pod() -> impl Strategy<Value = Value> {
    prop::collection::btree_map("[a-d]", "[x-z]", 0..4).prop_map(|images| {
        let containers: Value = images.iter().map(|(name, image)| json!({"name": name, "image": image})).collect();
        json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": containers}})
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_merge_puts_the_patch_first_loses_no_item_and_can_be_repeated(old in pod(), patch in pod()) {
        let fields = builtin::empty(&old).map(|typed| typed.info());
        let new = merge::merged(old.clone(), &patch, fields).unwrap().unwrap();
        let [old_items, patched, new_items] = [&old, &patch, &new].map(|pod| pod.list("/spec/containers"));
        let kept = old_items.iter().filter(|item| patched.iter().all(|other| other["name"] != item["name"]));
        prop_assert!(new_items.iter().eq(patched.iter().chain(kept)));
        prop_assert_eq!(merge::merged(new.clone(), &patch, fields).unwrap(), Some(new));
    }
}
