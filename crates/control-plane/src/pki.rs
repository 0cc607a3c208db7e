//! The control plane's own certificate authority, and its key for service account tokens.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use keelson_apiserver::authentication::MASTERS;
use keelson_apiserver::options::{StartError, read_file, write_private_file};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};

pub(crate) const ADMINISTRATOR: &str = "admin";
const WHAT: &str = "the control plane's key file";

/// Three files in one folder, made on first use and kept. All keys are ECDSA: an RSA key takes 80 ms to make.
pub(crate) struct Pki {
    folder: PathBuf,
    /// The authority's certificate, in PEM.
    pub(crate) authority: String,
    issuer: Issuer<'static, KeyPair>,
}

/// A certificate and its key, in PEM.
pub(crate) struct Credentials {
    pub(crate) certificate: String,
    pub(crate) key: String,
}

impl Pki {
    pub(crate) fn open(folder: &Path) -> Result<Self, StartError> {
        // Servers on one etcd may share the folder, and must not each make their own keys.
        let _lock = lock(folder).map_err(|error| StartError::in_file("the control plane's keys in", folder, error))?;
        let new_key = || Ok(KeyPair::generate()?.serialize_pem());
        kept(&folder.join("sa.key"), new_key)?;
        let key_file = folder.join("ca.key");
        let key = KeyPair::from_pem(&kept(&key_file, new_key)?)
            .map_err(|error| StartError::in_file(WHAT, &key_file, error))?;
        let mut parameters = named("keelson-ca", CertificateParams::default());
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        let authority = kept(&folder.join("ca.crt"), || Ok(parameters.self_signed(&key)?.pem()))?;
        Ok(Self { folder: folder.into(), authority, issuer: Issuer::new(parameters, key) })
    }

    pub(crate) fn authority_file(&self) -> PathBuf {
        self.folder.join("ca.crt")
    }

    pub(crate) fn service_account_key_file(&self) -> PathBuf {
        self.folder.join("sa.key")
    }

    /// A serving certificate for these host names and addresses.
    pub(crate) fn server(&self, names: Vec<String>) -> Result<Credentials, StartError> {
        let parameters = named("kube-apiserver", CertificateParams::new(names).map_err(StartError::new)?);
        self.issue(parameters, ExtendedKeyUsagePurpose::ServerAuth).map_err(StartError::new)
    }

    /// A client certificate for the user `admin`, who may do anything.
    pub(crate) fn administrator(&self) -> Result<Credentials, StartError> {
        let mut parameters = named(ADMINISTRATOR, CertificateParams::default());
        parameters.distinguished_name.push(DnType::OrganizationName, MASTERS);
        self.issue(parameters, ExtendedKeyUsagePurpose::ClientAuth).map_err(StartError::new)
    }

    fn issue(
        &self,
        mut parameters: CertificateParams,
        usage: ExtendedKeyUsagePurpose,
    ) -> Result<Credentials, rcgen::Error> {
        parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        parameters.extended_key_usages = vec![usage];
        parameters.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        Ok(Credentials { certificate: parameters.signed_by(&key, &self.issuer)?.pem(), key: key.serialize_pem() })
    }
}

fn lock(folder: &Path) -> std::io::Result<File> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let lock = File::open(folder)?;
    lock.lock().map(|()| lock)
}

fn named(common_name: &str, mut parameters: CertificateParams) -> CertificateParams {
    parameters.distinguished_name = DistinguishedName::new();
    parameters.distinguished_name.push(DnType::CommonName, common_name);
    parameters
}

/// What the file holds. If there is no such file, `make` fills it first.
fn kept(path: &Path, make: impl FnOnce() -> Result<String, rcgen::Error>) -> Result<String, StartError> {
    if !path.exists() {
        write_private_file(path, make().map_err(StartError::new)?.as_bytes())
            .map_err(|error| StartError::in_file(WHAT, path, error))?;
    }
    String::from_utf8(read_file(WHAT, path)?).map_err(|_| StartError::in_file(WHAT, path, "it is not PEM"))
}
