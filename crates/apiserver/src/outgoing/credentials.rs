//! Which credentials each admission webhook gets.

use std::collections::BTreeMap;
use std::path::Path;

use super::kubeconfig::Credentials;
use super::{TlsSettings, Webhook, WebhookAddress};
use crate::handler::BoxError;
use crate::options::StartError;

/// The users of a kubeconfig, whose names say which hosts they are for: `hooks.example.com:8443`, `hooks.example.com`
/// for port 443, `*.example.com`, or `*`. A Service's host is `name.namespace.svc`. The default has none.
#[derive(Clone, Default)]
pub struct WebhookCredentials(BTreeMap<String, Credentials>);

impl WebhookCredentials {
    /// Reads a kubeconfig. `setting` says in errors where its path was given.
    pub fn read(setting: &str, kubeconfig: &Path) -> Result<Self, StartError> {
        Credentials::by_user(setting, kubeconfig).map(Self)
    }

    /// The webhook at `address`, to be called with the credentials that fit it most closely.
    pub(crate) fn webhook(&self, address: WebhookAddress, ca_bundle: &[u8]) -> Result<Webhook, BoxError> {
        let (host, port) = match &address {
            WebhookAddress::Service(service, _) => (service.dns_name(), service.port),
            WebhookAddress::Url(url) => {
                let url: http::Uri = url.parse()?;
                (url.host().unwrap_or_default().to_owned(), url.port_u16().unwrap_or(443))
            }
        };
        let Credentials { identity, authorization } = self.for_host(&host, port).cloned().unwrap_or_default();
        let webhook =
            Webhook::new(address, TlsSettings { authorities: ca_bundle.into(), identity, ..TlsSettings::default() })?;
        match authorization {
            Some(authorization) => webhook.with_authorization(&authorization),
            None => Ok(webhook),
        }
    }

    fn for_host(&self, host: &str, port: u16) -> Option<&Credentials> {
        let named = |target: &str| {
            let mut wildcards = target.match_indices('.').map(|(dot, _)| format!("*{}", &target[dot..]));
            self.0.get(target).or_else(|| wildcards.find_map(|name| self.0.get(&name)))
        };
        named(&format!("{host}:{port}")).or_else(|| named(host).filter(|_| port == 443)).or_else(|| self.0.get("*"))
    }
}
