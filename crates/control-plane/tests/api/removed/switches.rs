//! `--runtime-config`.

use std::sync::Arc;

use keelson_control_plane::ControlPlane;
use keelson_storage::MemoryStorage;

use super::{NEW, OLD, ON, workload};
use crate::support::TestServer;

#[tokio::test]
async fn the_most_specific_switch_counts() {
    for (switches, served, withheld) in [
        ("api/all=true", "apps/v1/deployments", "extensions/v1beta1 apps/v1beta1 settings.k8s.io"),
        ("extensions/v1beta1", "extensions/v1beta1/podsecuritypolicies", "apps/v1beta1 policy/v1beta1"),
        ("api/alpha=false,api/removed=true,apps/v1beta1=false", "apps/v1beta2", "apps/v1beta1 batch/v2alpha1"),
        ("batch/v1=false,batch/v1/jobs=true,resource.k8s.io/v1beta1=false", "batch/v1/jobs", "batch/v1/cronjobs"),
        ("api/all=false,api/v1=true,apps/v1beta1=true", "apps/v1beta1/deployments", "apps/v1 scheduling.k8s.io"),
    ] {
        let server = TestServer::with_flags(&[&format!("--runtime-config={switches}")]).await;
        assert_eq!(server.get(&format!("/apis/{served}")).await.code, 200, "{switches}");
        for path in withheld.split(' ') {
            assert_eq!(server.get(&format!("/apis/{path}")).await.code, 404, "{switches}: {path}");
        }
        assert_eq!(server.get("/readyz").await.code, 200, "{switches}");
    }
}

#[tokio::test]
async fn what_cannot_be_served_is_refused_by_name() {
    for (flag, cause) in [
        ("--runtime-config=resource.k8s.io/v1beta1=true", "resource.k8s.io/v1beta1 is not an API"),
        ("--runtime-config=storage.k8s.io/v1beta1/volumeattributesclasses", "volumeattributesclasses is not an API"),
        ("--runtime-config=apps/v1/deploymnets=false", "apps/v1/deploymnets is not an API"),
        ("--runtime-config=apps/v1=perhaps", "it must be true or false"),
        ("--runtime-config=api/all=false", "switches off every API"),
        ("--enable-admission-plugins=PodSecurityPolicy", "needs --runtime-config=api/removed=true"),
    ] {
        let refusal = ControlPlane::builder().flag(flag).start().await.unwrap_err().to_string();
        assert!(refusal.contains(cause), "{flag}: {refusal}");
    }
}

#[tokio::test]
async fn objects_outlive_the_version_that_they_came_through() {
    let storage = Arc::new(MemoryStorage::new());
    let registration = "/apis/apiregistration.k8s.io/v1/apiservices/v1beta1.extensions";
    let before = TestServer::on(storage.clone(), &[ON]).await;
    before.post(OLD, &workload("web")).await.ok();
    before.get(registration).await.ok();
    drop(before);
    let after = TestServer::on(storage, &[]).await;
    after.merge(&format!("{NEW}/web"), &serde_json::json!({"spec": {"replicas": 2}})).await.ok();
    assert_eq!((after.get(OLD).await.code, after.get(registration).await.code), (404, 404));
}
