//! The control plane's own certificate authorities, and its key for service account tokens.

use std::fs::{DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use keelson_apiserver::authentication::MASTERS;
use keelson_apiserver::options::{StartError, read_file};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};

pub(crate) const ADMINISTRATOR: &str = "admin";
/// The name by which extension servers know the aggregator.
pub(crate) const FRONT_PROXY: &str = "front-proxy-client";
const WHAT: &str = "the control plane's key file";

/// A few files in one folder, made on first use and kept. All keys are ECDSA: an RSA key takes 80 ms to make.
pub(crate) struct Pki {
    /// Vouches for the server and its clients.
    pub(crate) cluster: Authority,
    /// Vouches for the aggregator alone, since whoever it vouches for can claim to be anyone.
    pub(crate) front_proxy: Authority,
    pub(crate) service_account_key_file: PathBuf,
}

pub(crate) struct Authority {
    /// In PEM.
    pub(crate) certificate: String,
    /// Where the certificate is.
    pub(crate) file: PathBuf,
    issuer: Issuer<'static, KeyPair>,
}

/// A certificate and its key, in PEM.
pub(crate) struct Credentials {
    pub(crate) certificate: String,
    pub(crate) key: String,
}

/// A way to write a file that holds a key.
pub(crate) type Save = fn(&Path, &[u8]) -> std::io::Result<()>;

impl Pki {
    pub(crate) fn open(folder: &Path, save: Save) -> Result<Self, StartError> {
        // Servers on one etcd may share the folder, and must not each make their own keys.
        let _lock = lock(folder).map_err(|error| StartError::in_file("the control plane's keys in", folder, error))?;
        let service_account_key_file = folder.join("sa.key");
        kept(&service_account_key_file, save, new_key)?;
        Ok(Self {
            cluster: Authority::open(folder, "ca", save)?,
            front_proxy: Authority::open(folder, "front-proxy-ca", save)?,
            service_account_key_file,
        })
    }

    /// A serving certificate for these host names and addresses.
    pub(crate) fn server(&self, names: Vec<String>) -> Result<Credentials, StartError> {
        let parameters = named("kube-apiserver", CertificateParams::new(names).map_err(StartError::new)?);
        self.cluster.issue(parameters, ExtendedKeyUsagePurpose::ServerAuth).map_err(StartError::new)
    }

    /// A client certificate for the user `admin`, who may do anything.
    pub(crate) fn administrator(&self) -> Result<Credentials, StartError> {
        let mut parameters = named(ADMINISTRATOR, CertificateParams::default());
        parameters.distinguished_name.push(DnType::OrganizationName, MASTERS);
        self.cluster.issue(parameters, ExtendedKeyUsagePurpose::ClientAuth).map_err(StartError::new)
    }

    /// The client certificate that the aggregator shows to extension servers.
    pub(crate) fn aggregator(&self) -> Result<Credentials, StartError> {
        let parameters = named(FRONT_PROXY, CertificateParams::default());
        self.front_proxy.issue(parameters, ExtendedKeyUsagePurpose::ClientAuth).map_err(StartError::new)
    }
}

impl Authority {
    fn open(folder: &Path, name: &str, save: Save) -> Result<Self, StartError> {
        let (key_file, file) = (folder.join(format!("{name}.key")), folder.join(format!("{name}.crt")));
        let key = KeyPair::from_pem(&kept(&key_file, save, new_key)?)
            .map_err(|error| StartError::in_file(WHAT, &key_file, error))?;
        let mut parameters = named(&format!("keelson-{name}"), CertificateParams::default());
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        let certificate = kept(&file, save, || Ok(parameters.self_signed(&key)?.pem()))?;
        Ok(Self { certificate, file, issuer: Issuer::new(parameters, key) })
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

/// For a file that goes with the server. Waiting for the disk would be most of a start.
pub(crate) fn save_temporary(path: &Path, contents: &[u8]) -> std::io::Result<()> {
    File::options().write(true).create_new(true).mode(0o600).open(path)?.write_all(contents)
}

fn new_key() -> Result<String, rcgen::Error> {
    Ok(KeyPair::generate()?.serialize_pem())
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
fn kept(path: &Path, save: Save, make: impl FnOnce() -> Result<String, rcgen::Error>) -> Result<String, StartError> {
    if !path.exists() {
        save(path, make().map_err(StartError::new)?.as_bytes())
            .map_err(|error| StartError::in_file(WHAT, path, error))?;
    }
    String::from_utf8(read_file(WHAT, path)?).map_err(|_| StartError::in_file(WHAT, path, "it is not PEM"))
}
