//! Whether a TLS secret could be served with.

use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// The first fault of a certificate chain and its key, both in PEM.
pub(super) fn check(chain: &[u8], key: &[u8]) -> Result<(), &'static str> {
    let certificate =
        CertificateDer::from_pem_slice(chain).map_err(|_| match PrivateKeyDer::from_pem_slice(chain) {
            Ok(_) => {
                "tls: failed to find certificate PEM data in certificate input, but did find a private key; \
             PEM inputs may have been switched"
            }
            Err(_) => "tls: failed to find any PEM data in certificate input",
        })?;
    let private = PrivateKeyDer::from_pem_slice(key).map_err(|_| match CertificateDer::from_pem_slice(key) {
        Ok(_) => "tls: found a certificate rather than a key in the PEM for the private key",
        Err(_) => "tls: failed to find any PEM data in key input",
    })?;
    let (_, certificate) =
        x509_parser::parse_x509_certificate(&certificate).map_err(|_| "x509: malformed certificate")?;
    // The format is told from the bytes, whatever the PEM label says.
    let private = PrivateKeyDer::try_from(private.secret_der()).map_err(|_| "tls: failed to parse private key")?;
    // A key of a size or curve that ring lacks may still be sound.
    let Ok(signer) = any_supported_type(&private) else { return Ok(()) };
    match signer.public_key() {
        Some(public) if *public != *certificate.public_key().raw => Err("tls: private key does not match public key"),
        _ => Ok(()),
    }
}
