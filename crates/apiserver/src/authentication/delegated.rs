//! Authentication by what another cluster trusts.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::authorities::Authorities;
use super::chain::Chain;
use super::config::Anonymous;
use super::front_proxy::{FrontProxy, FrontProxyOptions};
use super::webhook::TokenWebhook;
use super::{Authenticator, TtlCache};
use crate::handler::BoxError;
use crate::options::Reloading;
use crate::outgoing::Reviewer;

/// `trust` is the data of the cluster's ConfigMap `extension-apiserver-authentication`.
pub(crate) fn delegated(
    trust: &BTreeMap<String, String>,
    reviewer: Reviewer,
    cache_time: Duration,
) -> Result<Arc<dyn Authenticator>, BoxError> {
    let value = |key: &str| trust.get(key).filter(|text| !text.is_empty());
    let authorities = |key: &str| {
        let parsed = value(key).map(|pem| Authorities::from_pem(pem).map(Reloading::fixed));
        parsed.transpose().map_err(|error| format!("{key}: {error}"))
    };
    let names = |key: &str| {
        value(key).map_or(Ok(Vec::new()), |list| serde_json::from_str(list)).map_err(|error| format!("{key}: {error}"))
    };
    let proxy = FrontProxyOptions {
        client_ca_file: None,
        allowed_names: names("requestheader-allowed-names")?,
        username_headers: names("requestheader-username-headers")?,
        uid_headers: names("requestheader-uid-headers")?,
        group_headers: names("requestheader-group-headers")?,
        extra_headers_prefix: names("requestheader-extra-headers-prefix")?,
    };
    Ok(Arc::new(Chain {
        front_proxy: FrontProxy::new(&proxy)?.trusting(authorities("requestheader-client-ca-file")?),
        client_authorities: authorities("client-ca-file")?,
        token_sources: vec![Box::new(TokenWebhook { reviewer, cache_time, answers: TtlCache::default() })],
        audiences: Vec::new(),
        anonymous: Anonymous { enabled: true, conditions: Vec::new() },
    }))
}
