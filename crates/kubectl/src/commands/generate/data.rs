//! ConfigMaps and Secrets.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use clap::Args;
use keelson_apimachinery::codec::json;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};

use super::Recipe;
use crate::client::Resource;
use crate::error::{Error, Result, bail};
use crate::key_values::{KeyValues, file_source, name_suffix, pair};
use crate::object::ObjectExt;
use crate::session::Session;

#[derive(Args)]
struct Sources {
    /// A key and its value; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    from_literal: Vec<String>,
    /// A file, or a folder of them; the key is the file's name unless one is given; may be repeated
    #[arg(long, value_name = "[KEY=]PATH", value_delimiter = ',')]
    from_file: Vec<String>,
    /// A file of KEY=VALUE lines; may be repeated
    #[arg(long, value_name = "FILE", value_delimiter = ',')]
    from_env_file: Vec<String>,
}

impl Sources {
    fn read(&self, session: &Session) -> Result<KeyValues> {
        if !(self.from_env_file.is_empty() || self.from_file.is_empty() && self.from_literal.is_empty()) {
            bail!("from-env-file cannot be combined with from-file or from-literal");
        }
        let mut entries = KeyValues::default();
        for literal in &self.from_literal {
            let (key, value) = pair(literal)?;
            entries.insert(key, value)?;
        }
        for source in &self.from_file {
            insert_files(&mut entries, source)?;
        }
        for path in &self.from_env_file {
            entries.insert_lines(&read(path)?, path, |key| session.variable(key).unwrap_or_default().to_owned())?;
        }
        Ok(entries)
    }
}

fn read(path: impl AsRef<Path>) -> Result<Vec<u8>> {
    std::fs::read(&path).map_err(|error| Error::new(format!("error reading {}: {error}", path.as_ref().display())))
}

fn insert_files(entries: &mut KeyValues, source: &str) -> Result {
    let (key, path) = file_source(source)?;
    if !Path::new(path).is_dir() {
        return entries.insert(key, read(path)?);
    }
    if path != source {
        bail!("cannot give a key name for a directory path");
    }
    for entry in std::fs::read_dir(path).map_err(|error| Error::new(format!("error listing {path}: {error}")))? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            entries.insert(&entry.file_name().to_string_lossy(), read(entry.path())?)?;
        }
    }
    Ok(())
}

#[derive(Args)]
struct Naming {
    /// End the name with a hash of the content
    #[arg(long)]
    append_hash: bool,
}

impl Naming {
    fn name(&self, mut object: Value, kind: &str, name: &str) -> Value {
        if self.append_hash {
            let mut hashed = object.clone();
            hashed.set(&["kind"], kind);
            hashed.set(&["name"], name);
            object.set(&["metadata", "name"], format!("{name}-{}", name_suffix(&hashed)));
        }
        object
    }

    fn secret(&self, name: &str, secret_type: &str, entries: KeyValues) -> Value {
        let data = entries.encoded(|value| BASE64_STANDARD.encode(value));
        self.name(json!({"type": secret_type, "data": data}), "Secret", name)
    }
}

fn secrets() -> Resource {
    Resource::known("v1", "secrets", "Secret", true)
}

const CONFIG_MAP_EXAMPLES: &str = "Examples:
  # From two values, and from each file of a folder
  keelctl create configmap settings --from-literal=mode=live --from-literal=size=3 --from-file=conf/

  # From a file of KEY=VALUE lines
  keelctl create configmap settings --from-env-file=app.env";

#[derive(Args)]
#[command(after_help = CONFIG_MAP_EXAMPLES)]
pub(crate) struct ConfigMap {
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    naming: Naming,
}

impl Recipe for ConfigMap {
    fn resource() -> Resource {
        Resource::known("v1", "configmaps", "ConfigMap", true)
    }

    async fn build(&self, name: &str, session: &Session) -> Result<Value> {
        let [text, binary] = self.sources.read(session)?.text_and_binary(|value| BASE64_STANDARD.encode(value));
        let object =
            if binary.is_empty() { json!({"data": text}) } else { json!({"data": text, "binaryData": binary}) };
        Ok(self.naming.name(object, "ConfigMap", name))
    }
}

pub(super) const SECRET_EXAMPLES: &str = "Examples:
  # From a value, and from a file under another key
  keelctl create secret generic login --from-literal=user=clerk --from-file=password=pass.txt";

#[derive(Args)]
#[command(after_help = SECRET_EXAMPLES)]
pub(crate) struct GenericSecret {
    #[command(flatten)]
    sources: Sources,
    /// The Secret's type, in place of Opaque
    #[arg(long = "type", value_name = "TYPE")]
    secret_type: Option<String>,
    #[command(flatten)]
    naming: Naming,
}

impl Recipe for GenericSecret {
    fn resource() -> Resource {
        secrets()
    }

    async fn build(&self, name: &str, session: &Session) -> Result<Value> {
        Ok(self.naming.secret(name, self.secret_type.as_deref().unwrap_or_default(), self.sources.read(session)?))
    }
}

const REGISTRY_KEY: &str = ".dockerconfigjson";
const REGISTRY_EXAMPLES: &str = "Examples:
  # From a name and a password
  keelctl create secret docker-registry pull --docker-username=ci --docker-password=\"$PASSWORD\"

  # From an earlier login
  keelctl create secret docker-registry pull --from-file=\"$HOME/.docker/config.json\"";

#[derive(Args)]
#[command(after_help = REGISTRY_EXAMPLES)]
pub(crate) struct RegistrySecret {
    /// The registry
    #[arg(long, value_name = "SERVER", default_value = "https://index.docker.io/v1/")]
    docker_server: String,
    /// The name to sign in with
    #[arg(long, value_name = "NAME", default_value = "", hide_default_value = true)]
    docker_username: String,
    /// The password to sign in with
    #[arg(long, value_name = "PASSWORD", default_value = "", hide_default_value = true)]
    docker_password: String,
    /// The account's e-mail address
    #[arg(long, value_name = "ADDRESS", default_value = "", hide_default_value = true)]
    docker_email: String,
    /// A config.json to use in place of the flags above
    #[arg(long, value_name = "[KEY=]PATH", value_delimiter = ',')]
    from_file: Vec<String>,
    #[command(flatten)]
    naming: Naming,
}

impl RegistrySecret {
    /// Written by hand, since the order of its members shows in the Secret.
    fn config(&self) -> Result<String> {
        let Self { docker_server: server, docker_username: user, docker_password: password, .. } = self;
        if [server, user, password].iter().any(|text| text.is_empty()) {
            bail!("either --from-file or all of --docker-username, --docker-password and --docker-server are needed");
        }
        let auth = BASE64_STANDARD.encode(format!("{user}:{password}"));
        let members = [("username", user), ("password", password), ("email", &self.docker_email), ("auth", &auth)];
        let given = members.into_iter().filter(|(_, value)| !value.is_empty());
        let members: Vec<_> = given.map(|(key, value)| format!("\"{key}\":{}", json::to_string(value))).collect();
        Ok(format!("{{\"auths\":{{{}:{{{}}}}}}}", json::to_string(server), members.join(",")))
    }
}

impl Recipe for RegistrySecret {
    fn resource() -> Resource {
        secrets()
    }

    async fn build(&self, name: &str, _: &Session) -> Result<Value> {
        let mut entries = KeyValues::default();
        if self.from_file.is_empty() {
            entries.insert(REGISTRY_KEY, self.config()?)?;
        }
        for source in &self.from_file {
            let (key, path) = source.split_once('=').unwrap_or((REGISTRY_KEY, source));
            entries.insert(key, read(path)?)?;
        }
        Ok(self.naming.secret(name, "kubernetes.io/dockerconfigjson", entries))
    }
}

#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl create secret tls shop-cert --cert=shop.crt --key=shop.key")]
pub(crate) struct TlsSecret {
    /// The certificate and its chain, in PEM
    #[arg(long, value_name = "FILE")]
    cert: String,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE")]
    key: String,
    #[command(flatten)]
    naming: Naming,
}

impl TlsSecret {
    fn check(&self, chain: &[u8], key: &[u8]) -> Result {
        let leaf = CertificateDer::from_pem_slice(chain).unwrap_or_else(|_| Vec::new().into());
        let Ok((_, certificate)) = x509_parser::parse_x509_certificate(&leaf) else {
            bail!("{} holds no certificate in PEM", self.cert);
        };
        let Ok(key) = PrivateKeyDer::from_pem_slice(key) else {
            bail!("{} holds no unencrypted private key in PEM", self.key);
        };
        // A key that we could not sign with, such as one on P-521, may still suit whoever reads the Secret.
        if let Ok(key) = rustls::crypto::ring::sign::any_supported_type(&key)
            && key.public_key().is_some_and(|public| *public != *certificate.public_key().raw)
        {
            bail!("tls: private key does not match public key");
        }
        Ok(())
    }
}

impl Recipe for TlsSecret {
    fn resource() -> Resource {
        secrets()
    }

    async fn build(&self, name: &str, _: &Session) -> Result<Value> {
        let (chain, key, mut entries) = (read(&self.cert)?, read(&self.key)?, KeyValues::default());
        self.check(&chain, &key)?;
        entries.insert("tls.crt", chain)?;
        entries.insert("tls.key", key)?;
        Ok(self.naming.secret(name, "kubernetes.io/tls", entries))
    }
}
