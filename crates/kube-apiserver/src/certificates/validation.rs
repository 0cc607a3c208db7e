//! The rules for a CertificateSigningRequest.

use keelson_api::certificates::v1::{
    CertificateSigningRequestCondition as Condition, CertificateSigningRequestSpec, CertificateSigningRequestStatus,
};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::names;

use super::{APPROVED, DENIED, FAILED, x509};
use crate::checks::fields::{FieldChecks, new_faults};
use crate::checks::lists::{Seen, each};

const USAGES: [&str; 23] = [
    "any",
    "cert sign",
    "client auth",
    "code signing",
    "content commitment",
    "crl sign",
    "data encipherment",
    "decipher only",
    "digital signature",
    "email protection",
    "encipher only",
    "ipsec end system",
    "ipsec tunnel",
    "ipsec user",
    "key agreement",
    "key encipherment",
    "microsoft sgc",
    "netscape sgc",
    "ocsp signing",
    "s/mime",
    "server auth",
    "signing",
    "timestamping",
];
/// A domain, a slash, and the namespace and name of an object.
const MAX_SIGNER_NAME: usize = 2 * names::MAX_SUBDOMAIN_LENGTH + names::MAX_LABEL_LENGTH + 2;

pub(super) fn spec(spec: &CertificateSigningRequestSpec, errors: &mut FieldErrors) {
    let path = FieldPath::root("spec");
    if let Err(why) = x509::verify_request(&spec.request) {
        errors.invalid_unshown(path.child("request"), why);
    }
    if spec.usages.is_empty() {
        errors.required(path.child("usages"), "");
    }
    let mut seen = Seen::new();
    each(path.child("usages"), &spec.usages, |path, usage| {
        errors.one_of(path, usage, &USAGES);
        if !seen.insert(usage) {
            errors.duplicate(path, usage);
        }
    });
    signer_name(path.child("signerName"), &spec.signer_name, errors);
    if let Some(seconds) = spec.expiration_seconds.filter(|seconds| *seconds < 600) {
        let rule = "may not specify a duration less than 600 seconds (10 minutes)";
        errors.invalid(path.child("expirationSeconds"), seconds, rule);
    }
}

fn signer_name(path: FieldPath<'_>, name: &str, errors: &mut FieldErrors) {
    if name == "kubernetes.io/legacy-unknown" {
        return errors.invalid(path, name, "the legacy signerName is not allowed via this API version");
    }
    if !errors.non_empty(path, name) {
        return;
    }
    let Some((domain, signer)) = name.split_once('/').filter(|(_, signer)| !signer.contains('/')) else {
        let rule = "must be a fully qualified domain and path of the form 'example.com/signer-name'";
        return errors.invalid(path, name, rule);
    };
    if domain.len() > names::MAX_SUBDOMAIN_LENGTH {
        errors.too_long(path, names::MAX_SUBDOMAIN_LENGTH);
    }
    errors.check(path, domain, first_bad_label(domain, names::dns1123_label));
    if !domain.contains('.') {
        errors.invalid(path, domain, "should be a domain with at least two segments separated by dots");
    }
    errors.check(path, signer, first_bad_label(signer, names::dns1123_subdomain));
    if name.len() > MAX_SIGNER_NAME {
        errors.too_long(path, MAX_SIGNER_NAME);
    }
}

fn first_bad_label(name: &str, rule: fn(&str) -> Vec<String>) -> Vec<String> {
    let faults = |label| rule(label).iter().map(|why| format!("validating label {}: {why}", quote(label))).collect();
    name.split('.').map(faults).find(|faults: &Vec<_>| !faults.is_empty()).unwrap_or_default()
}

/// What a write may change in the status.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Writer {
    /// The conditions that approve or deny.
    Approver,
    /// The certificate, once.
    Signer,
}

pub(super) fn status(
    new: &CertificateSigningRequestStatus,
    old: &CertificateSigningRequestStatus,
    writer: Writer,
    errors: &mut FieldErrors,
) {
    let path = FieldPath::root("status.conditions");
    new_faults(&new.conditions, Some(&old.conditions), errors, |all, errors| conditions(path, all, errors));
    for type_ in [APPROVED, DENIED, FAILED] {
        let (new, old) = (of_type(new, type_), of_type(old, type_));
        let change = if new.len() < old.len() {
            "remove"
        } else if writer == Writer::Approver || type_ == FAILED || new == old {
            continue;
        } else if new.len() > old.len() {
            "add"
        } else {
            "modify"
        };
        errors.forbidden(path, format_args!("updates may not {change} a condition of type {}", quote(type_)));
    }

    let path = FieldPath::root("status.certificate");
    if new.certificate == old.certificate {
        return;
    }
    if let (false, Err(why)) = (new.certificate.is_empty(), x509::verify_chain(&new.certificate)) {
        errors.invalid(path, "<certificate data>", why);
    }
    if writer != Writer::Signer {
        errors.forbidden(path, "updates may not set certificate content");
    } else if !old.certificate.is_empty() {
        errors.forbidden(path, "updates may not modify existing certificate content");
    }
}

fn of_type<'a>(status: &'a CertificateSigningRequestStatus, type_: &str) -> Vec<&'a Condition> {
    status.conditions.iter().filter(|condition| condition.type_ == type_).collect()
}

fn conditions(list: FieldPath<'_>, conditions: &[Condition], errors: &mut FieldErrors) {
    let mut seen = Seen::new();
    each(list, conditions, |path, condition| {
        let type_ = condition.type_.as_str();
        errors.non_empty(path.child("type"), type_);
        let statuses: &[&str] =
            if [APPROVED, DENIED, FAILED].contains(&type_) { &["True"] } else { &["False", "True", "Unknown"] };
        errors.required_one_of(path.child("status"), &condition.status, statuses);
        let is_repeat = !seen.insert(type_);
        if [APPROVED, DENIED].contains(&type_) && seen.contains(&APPROVED) && seen.contains(&DENIED) {
            errors.invalid(list, type_, "Approved and Denied conditions are mutually exclusive");
        }
        if is_repeat {
            errors.duplicate(path.child("type"), type_);
        }
    });
}
