//! Reading the PEM in a CertificateSigningRequest.

use x509_parser::certification_request::X509CertificationRequest;
use x509_parser::pem::Pem;
use x509_parser::prelude::{FromDer, X509Certificate};

fn first_request(pem: &[u8]) -> Result<Pem, String> {
    let block = Pem::iter_from_buffer(pem).next().and_then(Result::ok);
    let is_request = |block: &Pem| block.label == "CERTIFICATE REQUEST";
    block.filter(is_request).ok_or_else(|| "PEM block type must be CERTIFICATE REQUEST".into())
}

fn parse_request(block: &Pem) -> Result<X509CertificationRequest<'_>, String> {
    match X509CertificationRequest::from_der(&block.contents) {
        Ok(([], request)) => Ok(request),
        Ok(_) => Err("asn1: syntax error: trailing data".into()),
        Err(error) => Err(format!("x509: malformed certificate request: {error}")),
    }
}

/// Checks that `pem` holds a request signed by the key that it names.
pub(super) fn verify_request(pem: &[u8]) -> Result<(), String> {
    parse_request(&first_request(pem)?)?.verify_signature().map_err(|error| format!("x509: {error}"))
}

/// The groups that a client would have with the requested certificate.
pub(crate) fn requested_organizations(pem: &[u8]) -> Result<Vec<String>, String> {
    let block = first_request(pem)?;
    let request = parse_request(&block)?;
    let names = request.certification_request_info.subject.iter_organization();
    names.map(|name| name.as_str().map(str::to_owned).map_err(|error| format!("x509: {error}"))).collect()
}

/// The name that a client would have with the requested certificate.
pub(crate) fn requested_common_name(pem: &[u8]) -> Option<String> {
    let block = first_request(pem).ok()?;
    let request = parse_request(&block).ok()?;
    request.certification_request_info.subject.iter_common_name().last()?.as_str().ok().map(str::to_owned)
}

/// Checks that `pem` holds certificates, one at least, and nothing else.
pub(super) fn verify_chain(pem: &[u8]) -> Result<(), String> {
    let blocks: Vec<_> = Pem::iter_from_buffer(pem).map_while(Result::ok).collect();
    if blocks.is_empty() {
        return Err("must contain at least one CERTIFICATE PEM block".into());
    }
    for block in blocks {
        if block.label != "CERTIFICATE" {
            return Err(format!("only CERTIFICATE PEM blocks are allowed, found {:?}", block.label));
        }
        X509Certificate::from_der(&block.contents).map_err(|error| format!("x509: malformed certificate: {error}"))?;
    }
    Ok(())
}
