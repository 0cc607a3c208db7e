//! Kubeconfig files that say where a webhook is, or how to prove oneself to it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{TlsSettings, Webhook, WebhookAddress};
use crate::handler::BoxError;
use crate::options::{StartError, only_document, parse_file};

/// How the server proves itself to a webhook. It has no `Debug`, since it holds secrets.
#[derive(Clone, Default)]
pub(super) struct Credentials {
    /// A certificate chain and its key, in PEM.
    pub(super) identity: Option<(Vec<u8>, Vec<u8>)>,
    /// The value of the `Authorization` header.
    pub(super) authorization: Option<String>,
}

impl Credentials {
    /// The credentials of each user in the kubeconfig that a flag names. Unless there is a user `*`, that of the
    /// current context stands in for it.
    pub(super) fn by_user(flag: &str, path: &Path) -> Result<BTreeMap<String, Self>, StartError> {
        parse_file(flag, path, |text| -> Result<_, BoxError> {
            let file = File::parse(text, path)?;
            let context = find(&file.contexts, "context", &file.current_context);
            let current = context.and_then(|named| find(&file.users, "user", &named.context.user)).ok();
            let all = file.users.iter().map(|named| (named.name.as_str(), named));
            let users = current.map(|named| ("*", named)).into_iter().chain(all);
            users.map(|(name, named)| Ok((name.to_owned(), file.credentials(&named.user)?))).collect()
        })
    }
}

impl Webhook {
    /// The webhook in the current context of the kubeconfig that a flag names.
    pub(crate) fn from_kubeconfig(flag: &str, path: &Path) -> Result<Self, StartError> {
        parse_file(flag, path, |text| File::parse(text, path)?.webhook())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct File {
    clusters: Vec<Named>,
    users: Vec<Named>,
    contexts: Vec<Named>,
    current_context: String,
    /// What the paths in the file are relative to.
    #[serde(skip)]
    folder: PathBuf,
}

/// An item of any of the three lists.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: String,
    cluster: Cluster,
    user: User,
    context: Context,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Context {
    cluster: String,
    user: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Cluster {
    server: String,
    tls_server_name: Option<String>,
    insecure_skip_tls_verify: bool,
    certificate_authority: String,
    certificate_authority_data: String,
    proxy_url: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct User {
    client_certificate: String,
    client_certificate_data: String,
    client_key: String,
    client_key_data: String,
    token: String,
    #[serde(rename = "tokenFile")]
    token_file: String,
    username: String,
    password: String,
    exec: Option<IgnoredAny>,
    auth_provider: Option<IgnoredAny>,
}

impl File {
    fn parse(text: &str, path: &Path) -> Result<Self, BoxError> {
        // serde's message would quote the value, which may be a secret.
        let file: Self = serde_json::from_value(only_document(text)?)
            .map_err(|_| "it is not a kubeconfig: a field has the wrong type")?;
        Ok(Self { folder: path.parent().unwrap_or(path).into(), ..file })
    }

    fn webhook(&self) -> Result<Webhook, BoxError> {
        let context = &find(&self.contexts, "context", &self.current_context)?.context;
        let cluster = &find(&self.clusters, "cluster", &context.cluster)?.cluster;
        let credentials = match context.user.as_str() {
            "" => Credentials::default(),
            name => self.credentials(&find(&self.users, "user", name)?.user)?,
        };
        if !cluster.proxy_url.is_empty() {
            return Err("proxy-url is not supported".into());
        }
        let mut url = url::Url::parse(&cluster.server).map_err(|error| format!("the server is not a URL: {error}"))?;
        let authorities = self.bytes(&cluster.certificate_authority_data, &cluster.certificate_authority)?;
        let is_encrypted = match url.scheme() {
            "https" => true,
            "http" => false,
            _ => return Err("the server's URL must begin with https:// or http://".into()),
        };
        let tls = TlsSettings {
            authorities,
            identity: credentials.identity,
            server_name: cluster.tls_server_name.clone(),
            insecure: cluster.insecure_skip_tls_verify || !is_encrypted,
        };
        let in_url = take_user(&mut url);
        let webhook = Webhook::new(WebhookAddress::Url(url.into()), tls)?;
        // As client-go, send none of the user's passwords or tokens in the clear.
        match credentials.authorization.filter(|_| is_encrypted).or(in_url) {
            Some(authorization) => webhook.with_authorization(&authorization),
            None => Ok(webhook),
        }
    }

    fn credentials(&self, user: &User) -> Result<Credentials, BoxError> {
        if user.exec.is_some() || user.auth_provider.is_some() {
            return Err("a user's exec and auth-provider are not supported".into());
        }
        let chain = self.bytes(&user.client_certificate_data, &user.client_certificate)?;
        let key = self.bytes(&user.client_key_data, &user.client_key)?;
        let token_in_file = String::from_utf8(self.bytes("", &user.token_file)?)?;
        let token = [token_in_file.trim(), &user.token].into_iter().find(|token| !token.is_empty());
        let password = (!user.username.is_empty()).then(|| basic(user.username.as_bytes(), user.password.as_bytes()));
        let authorization = token.map(|token| format!("Bearer {token}")).or(password);
        Ok(Credentials { identity: (!chain.is_empty()).then_some((chain, key)), authorization })
    }

    /// Something that is given in base64, or by its path, or not at all.
    fn bytes(&self, encoded: &str, path: &str) -> Result<Vec<u8>, BoxError> {
        if encoded.is_empty() && !path.is_empty() {
            return Ok(std::fs::read(self.folder.join(path)).map_err(|error| format!("{path}: {error}"))?);
        }
        Ok(STANDARD.decode(encoded.replace(['\r', '\n'], "")).map_err(|_| "a field ending in -data is not base64")?)
    }
}

fn find<'a>(list: &'a [Named], what: &str, name: &str) -> Result<&'a Named, String> {
    list.iter().find(|item| item.name == name).ok_or_else(|| format!("it has no {what} named {name:?}"))
}

fn basic(name: &[u8], password: &[u8]) -> String {
    format!("Basic {}", STANDARD.encode([name, password].join(&b':')))
}

/// Moves a name and a password from the URL, which errors quote, into the value of an `Authorization` header.
fn take_user(url: &mut url::Url) -> Option<String> {
    let [name, password] =
        [url.username(), url.password().unwrap_or_default()].map(|part| Vec::from_iter(percent_decode_str(part)));
    url.set_password(None).and_then(|()| url.set_username("")).ok()?;
    (!name.is_empty() || !password.is_empty()).then(|| basic(&name, &password))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_in_the_url_is_sent_in_a_header_and_not_quoted() {
        for (server, authorization) in [
            ("https://ann:p%40ss@127.0.0.1:1/audit", Some("Basic YW5uOnBAc3M=")),
            ("https://ann@127.0.0.1:1/audit", Some("Basic YW5uOg==")),
            ("https://127.0.0.1:1/audit", None),
        ] {
            let mut url = url::Url::parse(server).unwrap();
            assert_eq!(take_user(&mut url).as_deref(), authorization, "{server}");
            assert_eq!(url.as_str(), "https://127.0.0.1:1/audit");
        }
    }
}
