//! The apply configurations of the built-in kinds.

use k8s_openapi::api::{apps, core};
use keelson_applyconfigurations::apps::v1::{Deployment, DeploymentSpec, DeploymentStatus, DeploymentStrategy};
use keelson_applyconfigurations::coordination::v1::LeaseSpec;
use keelson_applyconfigurations::core::v1::{
    Container, ContainerPort, EmptyDirVolumeSource, EnvVar, Pod, PodSpec, PodTemplateSpec, ResourceRequirements,
    Secret, Volume,
};
use keelson_applyconfigurations::meta::v1::{Condition, LabelSelector, OwnerReference};
use keelson_applyconfigurations::{Configuration, Error, Scheme, for_kind};
use keelson_control_plane::{ControlPlane, Controller};
use kube::Api;
use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};

use crate::{apply, client_of};

fn web() -> Deployment {
    let container = Container::default()
        .with_name("web")
        .with_image("web:1")
        .with_args(["--port", "80"])
        .with_ports([ContainerPort::default().with_container_port(80)])
        .with_resources(ResourceRequirements::default().with_limits([("cpu", "500m")]));
    let pod = PodSpec::default()
        .with_containers([container])
        .with_node_selector([("disk", "ssd")])
        .with_volumes([Volume::default().with_name("cache").with_empty_dir(EmptyDirVolumeSource::default())]);
    let spec = DeploymentSpec::default()
        .with_strategy(DeploymentStrategy::default())
        .with_selector(LabelSelector::default().with_match_labels([("app", "web")]))
        .with_template(PodTemplateSpec::default().with_labels([("app", "web")]).with_spec(pod));
    let owner = OwnerReference::default().with_api_version("v1").with_kind("Node").with_name("a").with_uid("<1>");
    Deployment::new("web")
        .with_namespace("default")
        .with_finalizers(["example.com/first"])
        .with_owner_references([owner])
        .with_spec(spec)
}

fn with_pod(deployment: Deployment, change: impl FnOnce(PodSpec) -> PodSpec) -> Deployment {
    deployment.edit_spec(|spec| spec.edit_template(|template| template.edit_spec(change)))
}

async fn deployments() -> Api<apps::v1::Deployment> {
    // The owner does not exist, so nothing may collect garbage.
    let plane = ControlPlane::builder().controllers([Controller::Namespace]).start().await.unwrap();
    Api::default_namespaced(client_of(plane))
}

#[test]
fn only_what_was_set_is_sent_and_in_the_form_that_the_server_reads() {
    let time: jiff::Timestamp = "2025-01-02T03:04:05.123456789Z".parse().unwrap();
    let secret =
        Secret::new("a").with_data([("k", "v")]).with_immutable(false).with_finalizers(["a"]).with_finalizers(["b"]);
    let cases: [(Value, _); 5] = [
        (PodSpec::default().edit_containers(|container| container.with_name("none")).into(), json!({})),
        (DeploymentSpec::default().with_replicas(0).into(), json!({"replicas": 0})),
        (
            Condition::default().with_last_transition_time(time).into(),
            json!({"lastTransitionTime": "2025-01-02T03:04:05Z"}),
        ),
        (LeaseSpec::default().with_renew_time(time).into(), json!({"renewTime": "2025-01-02T03:04:05.123456Z"})),
        (
            secret.into(),
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a", "finalizers": ["a", "b"]},
                   "data": {"k": "dg=="}, "immutable": false}),
        ),
    ];
    for (sent, expected) in cases {
        assert_eq!(sent, expected);
    }
}

#[tokio::test]
async fn each_manager_extracts_what_it_applied_and_no_default() {
    let api = deployments().await;
    let variable = Container::default().with_name("web").with_env([EnvVar::default().with_name("A").with_value("b")]);
    let sidecar = Container::default().with_name("proxy").with_image("proxy:1");
    let injected = Deployment::new("web").with_namespace("default").with_finalizers(["example.com/second"]);
    let injected = with_pod(injected, |pod| pod.with_containers([variable, sidecar]));
    let status =
        Deployment::new("web").with_namespace("default").with_status(DeploymentStatus::default().with_replicas(2));
    apply(&api, "author", &web()).await;
    apply(&api, "injector", &injected).await;
    let live = api.patch_status("web", &PatchParams::apply("author"), &Patch::Apply(&status)).await.unwrap();

    assert_eq!(Deployment::extract(&live, "author").unwrap(), web());
    assert_eq!(Deployment::extract(&live, "injector").unwrap(), injected);
    assert_eq!(Deployment::extract_subresource(&live, "author", "status").unwrap(), status);
    assert_eq!(Deployment::extract(&live, "nobody").unwrap(), Deployment::new("web").with_namespace("default"));
    let dynamic = for_kind("apps", "v1", "Deployment").unwrap().extract(&live, "author").unwrap();
    assert_eq!(dynamic.downcast(), Some(web()));
}

#[tokio::test]
async fn an_extracted_configuration_is_changed_and_applied_again() {
    let api = deployments().await;
    let live = apply(&api, "author", &web()).await;
    let extracted = Deployment::extract(&live, "author").unwrap();
    assert_eq!(apply(&api, "author", &extracted).await, live);

    let changed = with_pod(extracted, |mut pod| {
        pod.fields_mut().remove("volumes");
        pod.edit_containers(|container| container.with_image("web:2"))
    });
    let pod = apply(&api, "author", &changed).await.spec.unwrap().template.spec.unwrap();
    assert_eq!((pod.containers[0].image.as_deref(), pod.volumes), (Some("web:2"), None));
    assert_eq!(pod.containers[0].args, Some(vec!["--port".into(), "80".into()]));
}

#[test]
fn an_object_of_another_kind_or_version_is_not_extracted() {
    assert!(matches!(Pod::extract(&core::v1::Secret::default(), "a"), Err(Error::WrongType { field: "kind", .. })));
    let entry = json!({"manager": "a", "operation": "Apply", "apiVersion": "v2"});
    let live = json!({"metadata": {"managedFields": [entry]}});
    assert!(matches!(Pod::extract(&live, "a"), Err(Error::OtherVersion { .. })));
    assert!(matches!(Pod::extract(&"text", "a"), Err(Error::Json(_))));
}

#[tokio::test]
async fn every_kind_that_the_server_stores_has_a_configuration() {
    let plane = ControlPlane::start().await.unwrap();
    let discovery = kube::Discovery::new(client_of(plane)).run().await.unwrap();
    let served =
        discovery.groups().flat_map(|group| group.versions().flat_map(|version| group.versioned_resources(version)));
    let served: Vec<_> = served.map(|(resource, _)| resource).collect();
    assert!(served.len() > 60);
    for resource in served {
        let found = for_kind(&resource.group, &resource.version, &resource.kind).map(|blank| json!(blank));
        assert_eq!(found, Some(json!({"apiVersion": resource.api_version, "kind": resource.kind})));
        assert!(Scheme::built_in().for_kind(&resource.group, &resource.version, &resource.kind).is_some());
    }
    assert!(for_kind("apps", "v1", "Pod").is_none());
    assert_eq!(for_kind("", "v1", "Pod").unwrap().with(&["metadata", "name"], "a").downcast(), Some(Pod::new("a")));
}
