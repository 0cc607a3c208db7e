//! Checks of the `clientConfig` by which an object says where its webhook is.

use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use keelson_cel::formats::Url;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::server::ParsedCertificate;

/// Validates a webhook's URL: HTTPS, with a host and perhaps a path, and nothing else.
pub fn validate_url(path: FieldPath<'_>, text: &str, errors: &mut FieldErrors) {
    const FORM: &str = "desired format: https://host[/path]";
    let url = match Url::parse(text) {
        Ok(url) => url,
        Err(why) => return errors.required(path, format_args!("url must be a valid URL: {why}; {FORM}")),
    };
    if url.scheme != "https" {
        errors.invalid(path, &url.scheme, format_args!("'https' is the only allowed URL scheme; {FORM}"));
    }
    if url.host.is_empty() {
        errors.invalid(path, "", format_args!("host must be specified; {FORM}"));
    }
    if url.has_user {
        errors.invalid(path, "", "user information is not permitted in the URL");
    }
    for (part, what) in [(&url.fragment, "fragments"), (&url.query, "query parameters")] {
        if !part.is_empty() {
            errors.invalid(path, part, format_args!("{what} are not permitted in the URL"));
        }
    }
}

/// Validates the reference to a webhook's Service.
pub fn validate_service(
    path: FieldPath<'_>,
    namespace: &str,
    name: &str,
    url_path: Option<&str>,
    port: i32,
    errors: &mut FieldErrors,
) {
    for (field, value) in [("name", name), ("namespace", namespace)] {
        errors.non_empty(path.child(field), value);
    }
    for fault in names::port_number(port) {
        errors.invalid(path.child("port"), port, format_args!("port is not valid: {fault}"));
    }
    if let Some(url_path) = url_path.filter(|url_path| !matches!(*url_path, "" | "/")) {
        validate_url_path(path.child("path"), url_path, errors);
    }
}

fn validate_url_path(path: FieldPath<'_>, text: &str, errors: &mut FieldErrors) {
    if !text.starts_with('/') {
        errors.invalid(path, text, "must start with a '/'");
    }
    let mut rest = text.chars();
    rest.next();
    let segments = rest.as_str().strip_suffix('/').unwrap_or(rest.as_str()).split('/');
    // Each error repeats the whole path, so only the first bad segment is reported.
    let fault = segments.enumerate().find_map(|(index, segment)| match segment {
        "" => Some(format!("segment[{index}] may not be empty")),
        _ => names::dns1123_subdomain(segment).first().map(|fault| format!("segment[{index}]: {fault}")),
    });
    if let Some(fault) = fault {
        errors.invalid(path, text, fault);
    }
}

/// Whether a `caBundle` is empty, or holds at least one certificate in PEM.
pub fn is_ca_bundle(bundle: &[u8]) -> bool {
    bundle.is_empty()
        || CertificateDer::pem_slice_iter(bundle).flatten().any(|der| ParsedCertificate::try_from(&der).is_ok())
}
