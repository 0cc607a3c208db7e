//! Defaults of `certificates.k8s.io`.

use keelson_apimachinery::scheme::Defaults;

use crate::certificates::v1::CertificateSigningRequest;

impl Defaults for CertificateSigningRequest {}
