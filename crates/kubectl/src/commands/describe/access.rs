//! Identities and their rights.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::SignedDuration;
use keelson_apimachinery::duration;
use serde_json::Value;
use x509_parser::prelude::{FromDer, GeneralName, ParsedExtension, X509CertificationRequest, parse_x509_pem};

use super::page::Page;
use super::{CREATED, LABELS, NAME, NAMES, Related};
use crate::error::Result;
use crate::object::ObjectExt;
use crate::print::rules;

pub(super) fn role(page: &mut Page, object: &Value) {
    page.add(object, &[NAME, LABELS, "PolicyRule:"].join("\n"));
    page.indented(2, |page| {
        page.headers(&rules::HEADERS.join("\t"));
        rules::rows(object.list("/rules")).iter().for_each(|row| page.line(row.join("\t")));
    });
}

pub(super) fn binding(page: &mut Page, object: &Value) {
    page.add(
        object,
        &[NAME, LABELS, "Role:\n  Kind:\t{/roleRef/kind}\n  Name:\t{/roleRef/name}\nSubjects:"].join("\n"),
    );
    page.headers("  Kind\tName\tNamespace");
    page.each(object.list("/subjects"), "  {/kind}\t{/name}\t{/namespace}");
}

pub(super) async fn service_account(page: &mut Page, object: &Value, related: Related<'_>) {
    page.add(object, &[NAMES, LABELS].join("\n"));
    // Whoever may not list secrets is not told that any is missing.
    let secrets = related.list("v1", "secrets", "").await.ok();
    for (label, pointer) in [("Image pull secrets", "/imagePullSecrets"), ("Mountable secrets", "/secrets")] {
        let entry = |name: &str| match &secrets {
            Some(secrets) if secrets.iter().all(|secret| secret.name() != name) => format!("{name} (not found)"),
            _ => name.to_owned(),
        };
        page.column(label, object.list(pointer).iter().map(|secret| entry(secret.text("/name"))));
    }
    let is_token = |secret: &&Value| {
        secret["type"] == "kubernetes.io/service-account-token"
            && secret["metadata"]["annotations"]["kubernetes.io/service-account.uid"] == object["metadata"]["uid"]
    };
    page.column("Tokens", secrets.iter().flatten().filter(is_token).map(|secret| secret.name().to_owned()));
}

pub(super) fn signing_request(page: &mut Page, object: &Value) -> Result {
    let labels = "Labels:\t{/metadata/labels:pairs}\nAnnotations:\t{/metadata/annotations:pairs}";
    page.add(
        object,
        &[NAME, labels, CREATED, "Requesting User:\t{/spec/username}\nSigner:\t{/spec/signerName?}"].join("\n"),
    );
    if let Some(seconds) = object["spec"]["expirationSeconds"].as_i64() {
        page.line(format!("Requested Duration:\t{}", duration::human(SignedDuration::from_secs(seconds))));
    }
    let has = |wanted: &&str| object.list("/status/conditions").iter().any(|condition| condition["type"] == *wanted);
    let decision = ["Denied", "Approved"].into_iter().find(has).unwrap_or("Pending");
    let states = [Some(decision), Some("Failed").filter(has), object["status"].get("certificate").map(|_| "Issued")];
    page.line(format!("Status:\t{}", states.into_iter().flatten().collect::<Vec<_>>().join(",")));
    let (_, pem) = parse_x509_pem(&BASE64_STANDARD.decode(object.text("/spec/request"))?)?;
    let (_, request) = X509CertificationRequest::from_der(&pem.contents)?;
    subject(page, &request);
    alternative_names(page, &request);
    Ok(())
}

fn names(page: &mut Page, label: &str, values: &[impl AsRef<str>]) {
    for (index, value) in values.iter().enumerate() {
        let label = if index == 0 { format!("{label}:") } else { String::new() };
        page.line(format!("\t{label}\t{}", value.as_ref()));
    }
}

fn subject(page: &mut Page, request: &X509CertificationRequest<'_>) {
    page.line("Subject:");
    // Each with the last number of its object identifier.
    for (label, number) in [
        ("Common Name", 3),
        ("Serial Number", 5),
        ("Organization", 10),
        ("Organizational Unit", 11),
        ("Country", 6),
        ("Locality", 7),
        ("Province", 8),
        ("StreetAddress", 9),
        ("PostalCode", 17),
    ] {
        let attributes = request.certification_request_info.subject.iter_attributes();
        let found = attributes.filter(|found| found.attr_type().to_id_string() == format!("2.5.4.{number}"));
        let values: Vec<_> = found.map(|found| found.as_str().unwrap_or("<unreadable>")).collect();
        names(page, label, if values.is_empty() && number <= 5 { &[""] } else { &values });
    }
}

fn alternative_names(page: &mut Page, request: &X509CertificationRequest<'_>) {
    let mut lists = ["DNS Names", "Email Addresses", "URIs", "IP Addresses"].map(|label| (label, Vec::new()));
    for extension in request.requested_extensions().into_iter().flatten() {
        let ParsedExtension::SubjectAlternativeName(alternatives) = extension else { continue };
        for name in &alternatives.general_names {
            match *name {
                GeneralName::DNSName(name) => lists[0].1.push(name.to_owned()),
                GeneralName::RFC822Name(name) => lists[1].1.push(name.to_owned()),
                GeneralName::URI(name) => lists[2].1.push(name.to_owned()),
                GeneralName::IPAddress(bytes) => {
                    let short = <[u8; 4]>::try_from(bytes).map(std::net::IpAddr::from);
                    let address = short.or_else(|_| <[u8; 16]>::try_from(bytes).map(Into::into));
                    lists[3].1.extend(address.map(|address| address.to_string()));
                }
                _ => {}
            }
        }
    }
    if lists.iter().any(|(_, values)| !values.is_empty()) {
        page.line("Subject Alternative Names:");
        lists.iter().for_each(|(label, values)| names(page, label, values));
    }
}
