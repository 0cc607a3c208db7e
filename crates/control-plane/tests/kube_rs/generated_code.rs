//! The code that `keelson generate` writes for `testdata/crds.yaml`.

use futures::StreamExt;
use keelson_applyconfigurations::{Bytes, Configuration, IntOrString, Scheme};
use keelson_control_plane::ControlPlane;
use kube::runtime::reflector::{ObjectRef, store};
use kube::runtime::{reflector, watcher};
use kube::{Api, Client};
use serde_json::json;

use crate::generated::net_example_com::v1::{Router, RouterSpec, RouterSpecType, apply as partial};
use crate::generated::{add_to_scheme, example_org};
use crate::{DEFINITIONS, apply, client_of, eventually};

async fn client() -> Client {
    client_of(ControlPlane::builder().manifest_path(DEFINITIONS).start().await.unwrap())
}

#[tokio::test]
async fn every_form_of_field_is_applied_read_written_back_and_extracted() {
    let routers = Api::<Router>::default_namespaced(client().await);
    let mut template = partial::RouterSpecTemplate::default().with_api_version("v1").with_kind("Secret").with_name("t");
    template.fields_mut().insert("type".into(), "Opaque".into());
    let spec = partial::RouterSpec::default()
        .with_type(RouterSpecType::ReadOnly)
        .with_operator("!=")
        .with_peer("east")
        .with_2fa_example_com_enabled(false)
        .with_max_bytes(1 << 60)
        .with_weight(0.5)
        .with_key("secret")
        .with_port(8_589_934_592_i64)
        .with_anything(json!([1, {"a": "b"}]))
        .with_settings([("deep", json!({"er": true}))])
        .with_matrix([vec![1, 2]])
        .with_tags(["a<b"])
        .with_selector([("app", "web")])
        .with_zones([("north", [("open".to_owned(), true)])])
        .with_routes([partial::RouterSpecRoutes::default().with_to("10.0.0.0/8")])
        .with_template(template);
    let applied = partial::Router::new("a").with_namespace("default").with_labels("its own").with_spec(spec);
    apply(&routers, "author", &applied).await;
    let route = partial::RouterSpecRoutes::default().with_to("0.0.0.0/0");
    let others = partial::Router::new("a").edit_spec(|spec| spec.with_tags(["other"]).with_routes([route]));
    let live = apply(&routers, "other", &others).await;

    assert_eq!(partial::Router::extract(&live, "author").unwrap(), applied);
    let RouterSpec { type_, mtu, max_bytes, key, port, .. } = live.spec.clone();
    assert_eq!((type_, mtu, max_bytes), (RouterSpecType::ReadOnly, Some(1500), Some(1 << 60)));
    assert_eq!((key, port), (Some(Bytes::from("secret")), Some(IntOrString::Int(8_589_934_592))));
    assert_eq!(routers.replace("a", &Default::default(), &live).await.unwrap(), live, "nothing is lost");
}

#[tokio::test]
async fn a_typed_client_feeds_an_informer_and_its_lister() {
    let routers = Api::<Router>::default_namespaced(client().await);
    let (lister, writer) = store();
    tokio::spawn(reflector(writer, watcher(routers.clone(), Default::default())).for_each(async |_| ()));
    lister.wait_until_ready().await.unwrap();

    let spec = RouterSpec { type_: RouterSpecType::Edge, ..RouterSpec::default() };
    let created = routers.create(&Default::default(), &Router { spec, ..Router::new("a") }).await.unwrap();
    let key = ObjectRef::new("a").within("default");
    eventually("the lister's copy", async || lister.get(&key).as_deref() == Some(&created)).await;
    routers.delete("a", &Default::default()).await.unwrap();
    eventually("its removal", async || lister.is_empty()).await;
}

#[test]
fn an_object_of_an_earlier_or_a_later_schema_can_be_read() {
    let router: Router =
        serde_json::from_value(json!({"spec": {"type": "Core", "matrix": [[null]], "new": 1}})).unwrap();
    assert_eq!(json!(router.spec), json!({"type": "Core", "matrix": [[null]], "peer": null}));
}

#[test]
fn the_scheme_knows_each_version_of_each_kind() {
    let mut scheme = Scheme::default();
    add_to_scheme(&mut scheme);
    let kinds = [("example.org/v1", "Region"), ("example.org/v1alpha1", "Region"), ("net.example.com/v1", "Router")];
    assert_eq!(scheme.kinds().collect::<Vec<_>>(), kinds);
    let blank = scheme.for_kind("net.example.com", "v1", "Router").unwrap();
    assert_eq!(blank.downcast(), Some(partial::Router::default()));

    let decoded = scheme.decode(&json!({"apiVersion": "example.org/v1alpha1", "kind": "Region", "size": 3})).unwrap();
    assert_eq!(decoded.downcast::<example_org::v1alpha1::Region>().unwrap().other_fields["size"], 3);
    let unknown = scheme.decode(&json!({"apiVersion": "v1", "kind": "Pod"})).unwrap_err();
    assert_eq!(unknown.to_string(), r#"no type is registered for the kind "Pod" of "v1""#);
}
