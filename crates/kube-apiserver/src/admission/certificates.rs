//! Who may approve and sign certificates, and what they may be for.

use async_trait::async_trait;
use keelson_api::certificates::v1::CertificateSigningRequest;
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::Object;
use keelson_apiserver::Result;
use keelson_apiserver::admission::{Admission, Attributes};
use keelson_apiserver::authentication::MASTERS;
use keelson_apiserver::authorization;

use super::request::{creates, typed, updates};
use crate::certificates::x509::requested_organizations;

const GROUP: &str = "certificates.k8s.io";
const REQUESTS: &str = "certificatesigningrequests";
const CLIENT_SIGNER: &str = "kubernetes.io/kube-apiserver-client";

pub(super) struct CertificateApproval;

#[async_trait]
impl Admission for CertificateApproval {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        updates(request, GROUP, REQUESTS, "approval")
    }

    async fn validate(&self, request: &Attributes<'_>, _: Option<&dyn Object>) -> Result<()> {
        require_right(request, "approve").await
    }
}

pub(super) struct CertificateSigning;

#[async_trait]
impl Admission for CertificateSigning {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        updates(request, GROUP, REQUESTS, "status")
    }

    async fn validate(&self, request: &Attributes<'_>, object: Option<&dyn Object>) -> Result<()> {
        match typed::<CertificateSigningRequest>(object).zip(request.old_as::<CertificateSigningRequest>()) {
            Some((new, old)) if new.status == old.status => Ok(()),
            _ => require_right(request, "sign").await,
        }
    }
}

/// Requires `verb` on the stored request's signer, or on all the signers of its domain.
async fn require_right(request: &Attributes<'_>, verb: &str) -> Result<()> {
    let signer = request.old_as::<CertificateSigningRequest>().map_or("", |stored| &stored.spec.signer_name);
    let domain = signer.split('/').next().unwrap_or_default();
    for name in [signer, &format!("{domain}/*")] {
        let action = authorization::Attributes::new(request.context.user(), verb, GROUP, "signers").at_version("*");
        if request.context.authorizer().allows(&action.for_object("", name)).await {
            return Ok(());
        }
    }
    Err(request
        .forbidden(None, format_args!("user not permitted to {verb} requests with signerName {}", quote(signer))))
}

/// A client certificate for the masters could never be revoked.
pub(super) struct CertificateSubjectRestriction;

#[async_trait]
impl Admission for CertificateSubjectRestriction {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        creates(request, GROUP, REQUESTS)
    }

    async fn validate(&self, request: &Attributes<'_>, object: Option<&dyn Object>) -> Result<()> {
        let Some(CertificateSigningRequest { spec, .. }) = typed(object) else { return Ok(()) };
        if spec.signer_name != CLIENT_SIGNER {
            return Ok(());
        }
        let why = match requested_organizations(&spec.request) {
            Ok(groups) if !groups.iter().any(|group| group == MASTERS) => return Ok(()),
            Ok(_) => format!("use of {CLIENT_SIGNER} signer with {MASTERS} group is not allowed"),
            Err(why) => format!("failed to parse CSR: {why}"),
        };
        Err(request.forbidden(object, why))
    }
}
