use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{CertificateParams, DnType, KeyPair};
use serde_json::json;

use super::Sample;
use crate::support::yaml;

const APPROVE: &str = "status: {conditions: [{type: Approved, status: 'True'}]}";

fn signing_request(organization: &str) -> String {
    let mut subject = CertificateParams::default();
    subject.distinguished_name.push(DnType::OrganizationName, organization);
    BASE64_STANDARD.encode(subject.serialize_request(&KeyPair::generate().unwrap()).unwrap().pem().unwrap())
}

async fn request() -> Sample {
    let spec = format!("request: {}, signerName: example.test/notary, usages: [client auth]", signing_request("crew"));
    Sample::new("certificates.k8s.io/v1/certificatesigningrequests", &format!("spec: {{{spec}, username: forged}}"))
        .await
}

#[tokio::test]
async fn an_invalid_request_names_the_field() {
    let sample = request().await;
    assert_eq!(sample.stored().await["spec"]["username"], "admin");
    sample
        .refuses_creates(&[
            ("spec: {request: YQ==}", "spec.request", "Invalid"),
            ("spec: {usages: [any, any]}", "spec.usages[1]", "Duplicate"),
            ("spec: {signerName: notary}", "spec.signerName", "Invalid"),
            ("spec: {signerName: kubernetes.io/legacy-unknown}", "spec.signerName", "Invalid"),
            ("spec: {expirationSeconds: 599}", "spec.expirationSeconds", "Invalid"),
        ])
        .await;
}

#[tokio::test]
async fn a_decision_and_a_certificate_are_final() {
    let sample = request().await;
    sample.refuses_updates("/status", &[(APPROVE, "status.conditions", "Forbidden")]).await;
    sample.patch("/approval", APPROVE).await;
    let both = "status: {conditions: [{type: Approved, status: 'True'}, {type: Denied, status: 'True'}]}";
    let faults =
        [("status: {conditions: []}", "status.conditions", "Forbidden"), (both, "status.conditions", "Invalid")];
    sample.refuses_updates("/approval", &faults).await;
    sample.refuses_updates("/status", &[("status: {certificate: YQ==}", "status.certificate", "Invalid")]).await;

    let issued = CertificateParams::default().self_signed(&KeyPair::generate().unwrap()).unwrap().pem();
    sample.patch("/status", &format!("status: {{certificate: {}}}", BASE64_STANDARD.encode(issued))).await;
    sample.refuses_updates("/status", &[("status: {certificate: null}", "status.certificate", "Forbidden")]).await;
    assert_eq!(sample.cells().await, json!(["example.test/notary", "admin", "<none>", "Approved,Issued"]));
}

#[tokio::test]
async fn no_client_certificate_is_requested_for_the_masters() {
    let sample = request().await;
    for (organization, code) in [("system:masters", 403), ("crew", 201)] {
        let spec = json!({"request": signing_request(organization), "signerName": "kubernetes.io/kube-apiserver-client", "usages": ["client auth"]});
        let reply = sample.server.post(&sample.collection, &json!({"metadata": {"name": "b"}, "spec": spec})).await;
        assert_eq!(reply.code, code, "{organization}");
    }
}

#[tokio::test]
async fn approving_and_signing_need_a_right_on_the_signer() {
    let sample = request().await;
    let (server, rbac) = (&sample.server, "/apis/rbac.authorization.k8s.io/v1");
    let role = "metadata: {name: notary}
rules:
  - {apiGroups: [certificates.k8s.io], resources: ['*/approval', '*/status'], verbs: [patch]}
  - {apiGroups: [certificates.k8s.io], resources: [signers], resourceNames: [example.test/*], verbs: [approve]}";
    server.post(&format!("{rbac}/clusterroles"), &yaml(role)).await.ok();
    let binding =
        "{metadata: {name: notary}, subjects: [{kind: User, name: bob}], roleRef: {kind: ClusterRole, name: notary}}";
    server.post(&format!("{rbac}/clusterrolebindings"), &yaml(binding)).await.ok();
    for (subresource, patch, code) in
        [("status", "status: {conditions: [{type: Failed, status: 'True'}]}", 403), ("approval", APPROVE, 200)]
    {
        let call = server.call("PATCH", &format!("{}/a/{subresource}", sample.collection)).token("bob");
        let reply = call.body(crate::support::MERGE, yaml(patch).to_string()).send().await;
        assert_eq!(
            (reply.code, reply.message().contains("not permitted to sign")),
            (code, code == 403),
            "{subresource}"
        );
    }
}
