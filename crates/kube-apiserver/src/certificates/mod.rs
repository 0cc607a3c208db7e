//! The group `certificates.k8s.io`: CertificateSigningRequest.

mod validation;
pub(crate) mod x509;

use std::collections::HashMap;

use jiff::SignedDuration;
use keelson_api::certificates::v1::{CertificateSigningRequest, CertificateSigningRequestCondition as Condition};
use keelson_apimachinery::duration;
use keelson_apimachinery::field::FieldErrors;
use keelson_apimachinery::validation::path_segment_name;
use keelson_apiserver::registry::table::{Table, or_none};
use keelson_apiserver::registry::{ResetFields, Resource, Strategy, now};
use keelson_apiserver::{Context, Server};

use self::validation::Writer;

const APPROVED: &str = "Approved";
const DENIED: &str = "Denied";
const FAILED: &str = "Failed";

pub(crate) fn install(server: &Server) {
    let requests = Resource::new("certificatesigningrequests", Main)
        .cluster_scoped()
        .short_names(&["csr"])
        .name_rule(path_segment_name)
        .field("spec.signerName", |request: &CertificateSigningRequest| request.spec.signer_name.clone())
        .subresource("approval", Approval)
        .subresource("status", Status)
        .table(table());
    server.install(requests);
}

struct Main;

impl Strategy for Main {
    type Object = CertificateSigningRequest;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec", "status"])
    }

    fn prepare_create(&self, new: &mut Self::Object, context: &Context) {
        // Approvers rely on these to tell who asked.
        let user = context.user();
        new.spec.username.clone_from(&user.name);
        new.spec.uid.clone_from(&user.uid);
        new.spec.groups.clone_from(&user.groups);
        new.spec.extra.clone_from(&user.extra);
        new.status = Default::default();
    }

    fn prepare_update(&self, new: &mut Self::Object, old: &Self::Object, _: &Context) {
        new.spec.clone_from(&old.spec);
        new.status.clone_from(&old.status);
    }

    fn validate(&self, new: &Self::Object, old: Option<&Self::Object>, _: &Context, errors: &mut FieldErrors) {
        if old.is_none() {
            validation::spec(&new.spec, errors);
        }
    }
}

struct Approval;

impl Strategy for Approval {
    type Object = CertificateSigningRequest;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec", "status.certificate"])
    }

    fn prepare_update(&self, new: &mut Self::Object, old: &Self::Object, _: &Context) {
        new.spec.clone_from(&old.spec);
        new.status.certificate.clone_from(&old.status.certificate);
        fill_times(&mut new.status.conditions, &old.status.conditions);
    }

    fn validate(&self, new: &Self::Object, old: Option<&Self::Object>, _: &Context, errors: &mut FieldErrors) {
        validation::status(&new.status, &old.unwrap_or(new).status, Writer::Approver, errors);
    }
}

struct Status;

impl Strategy for Status {
    type Object = CertificateSigningRequest;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec", "status.conditions"])
    }

    fn prepare_update(&self, new: &mut Self::Object, old: &Self::Object, _: &Context) {
        new.spec.clone_from(&old.spec);
        // A signer may not reword a decision. One that adds or removes a decision is refused by validation.
        for type_ in [APPROVED, DENIED] {
            let stored: Vec<_> = old.status.conditions.iter().filter(|it| it.type_ == type_).collect();
            let sent: Vec<_> = new.status.conditions.iter_mut().filter(|it| it.type_ == type_).collect();
            if sent.len() == stored.len() {
                sent.into_iter().zip(stored).for_each(|(sent, stored)| sent.clone_from(stored));
            }
        }
        fill_times(&mut new.status.conditions, &old.status.conditions);
    }

    fn validate(&self, new: &Self::Object, old: Option<&Self::Object>, _: &Context, errors: &mut FieldErrors) {
        validation::status(&new.status, &old.unwrap_or(new).status, Writer::Signer, errors);
    }
}

fn fill_times(conditions: &mut [Condition], old: &[Condition]) {
    let now = now();
    let known = old.iter().filter(|it| !it.last_transition_time.is_zero());
    let since: HashMap<_, _> =
        known.map(|it| ((it.type_.as_str(), it.status.as_str()), it.last_transition_time)).collect();
    for condition in conditions {
        if condition.last_update_time.is_zero() {
            condition.last_update_time = now;
        }
        if condition.last_transition_time.is_zero() {
            condition.last_transition_time = *since.get(&(&*condition.type_, &*condition.status)).unwrap_or(&now);
        }
    }
}

fn table() -> Table<CertificateSigningRequest> {
    Table::<CertificateSigningRequest>::named()
        .age()
        .text("SignerName", "Who is asked to sign.", |it| or_none(&it.spec.signer_name))
        .text("Requestor", "Who asked.", |it| it.spec.username.clone())
        .text("RequestedDuration", "How long the certificate should last.", |it| {
            let lifetime = it.spec.expiration_seconds.map(|seconds| SignedDuration::from_secs(seconds.into()));
            or_none(lifetime.map(duration::human).unwrap_or_default())
        })
        .text("Condition", "How far the request has come.", progress)
}

fn progress(request: &CertificateSigningRequest) -> String {
    let has = |type_: &&str| request.status.conditions.iter().any(|condition| condition.type_ == *type_);
    let decision = [DENIED, APPROVED].into_iter().find(has).unwrap_or("Pending");
    let issued = (!request.status.certificate.is_empty()).then_some("Issued");
    [Some(decision), Some(FAILED).filter(has), issued].into_iter().flatten().collect::<Vec<_>>().join(",")
}
