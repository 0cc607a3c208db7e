//! A proxy that has authenticated the user itself, and names them in headers.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use http::{HeaderMap, HeaderName};
use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;

use super::authorities::Authorities;
use super::{Refusal, User};
use crate::options::{Reloading, StartError};

/// Extension servers believe these headers, whatever the flags say.
const USUAL_HEADERS: [&str; 3] = ["x-remote-user", "x-remote-uid", "x-remote-group"];
const USUAL_EXTRA_PREFIX: &str = "x-remote-extra-";

/// The flags for an authenticating proxy.
#[derive(Debug, Clone, Default, clap::Args)]
#[non_exhaustive]
pub struct FrontProxyOptions {
    /// The authorities of the proxies whose headers are believed, in PEM
    #[arg(long = "requestheader-client-ca-file", id = "requestheader_client_ca_file", value_name = "FILE")]
    pub client_ca_file: Option<PathBuf>,

    /// The common names that a proxy's certificate may have. By default, any
    #[arg(long = "requestheader-allowed-names", value_name = "NAMES", value_delimiter = ',')]
    pub allowed_names: Vec<String>,

    /// The headers that hold the user's name, such as X-Remote-User
    #[arg(long = "requestheader-username-headers", value_name = "HEADERS", value_delimiter = ',')]
    pub username_headers: Vec<String>,

    /// The headers that hold the user's uid, such as X-Remote-Uid
    #[arg(long = "requestheader-uid-headers", value_name = "HEADERS", value_delimiter = ',')]
    pub uid_headers: Vec<String>,

    /// The headers that hold the user's groups, such as X-Remote-Group
    #[arg(long = "requestheader-group-headers", value_name = "HEADERS", value_delimiter = ',')]
    pub group_headers: Vec<String>,

    /// How the headers with the user's extra values begin, such as X-Remote-Extra-
    #[arg(long = "requestheader-extra-headers-prefix", value_name = "PREFIXES", value_delimiter = ',')]
    pub extra_headers_prefix: Vec<String>,
}

pub(super) struct FrontProxy {
    authorities: Option<Reloading<Authorities>>,
    allowed_names: Vec<String>,
    username_headers: Vec<HeaderName>,
    uid_headers: Vec<HeaderName>,
    group_headers: Vec<HeaderName>,
    extra_prefixes: Vec<HeaderName>,
}

impl FrontProxy {
    pub(super) fn new(options: &FrontProxyOptions) -> Result<Self, StartError> {
        let headers = |flag: &str, names: &[String]| -> Result<Vec<HeaderName>, StartError> {
            let invalid = |name| StartError::new(format_args!("--requestheader-{flag}: {name:?} is not a header name"));
            names
                .iter()
                .filter(|name| !name.is_empty())
                .map(|name| name.trim().parse().map_err(|_| invalid(name)))
                .collect()
        };
        let load = |path| Reloading::new("--requestheader-client-ca-file", path, |pem, _| Authorities::from_pem(pem));
        Ok(Self {
            authorities: options.client_ca_file.as_deref().map(load).transpose()?,
            allowed_names: options.allowed_names.iter().filter(|name| !name.is_empty()).cloned().collect(),
            username_headers: headers("username-headers", &options.username_headers)?,
            uid_headers: headers("uid-headers", &options.uid_headers)?,
            group_headers: headers("group-headers", &options.group_headers)?,
            extra_prefixes: headers("extra-headers-prefix", &options.extra_headers_prefix)?,
        })
    }

    /// With these authorities in place of those in the file that a flag names.
    pub(super) fn trusting(self, authorities: Option<Reloading<Authorities>>) -> Self {
        Self { authorities, ..self }
    }

    pub(super) fn authenticate(
        &self,
        chain: &[CertificateDer<'_>],
        headers: &HeaderMap,
    ) -> Result<Option<Arc<User>>, Refusal> {
        let Some(authorities) = &self.authorities else { return Ok(None) };
        let proxy = authorities.current().verify(chain)?;
        if !self.allowed_names.is_empty() && !self.allowed_names.contains(&proxy.name) {
            return Err(Refusal::new(format_args!("{:?} is not an allowed name for a front proxy", proxy.name)));
        }
        let first = |names: &[HeaderName]| {
            names.iter().filter_map(|name| values_in(headers, name).next()).find(|value| !value.is_empty())
        };
        let Some(name) = first(&self.username_headers) else { return Ok(None) };
        let groups = self.group_headers.iter().flat_map(|name| values_in(headers, name));
        let user = User {
            name,
            uid: first(&self.uid_headers).unwrap_or_default(),
            groups: groups.filter(|group| !group.is_empty()).collect(),
            extra: self.extra_prefixes.iter().flat_map(|prefix| extra_in(headers, prefix.as_str())).collect(),
        };
        Ok(Some(user.authenticated()))
    }

    /// Removes the headers that name a user, so that nothing further on can be deceived by them.
    pub(super) fn remove_headers(&self, headers: &mut HeaderMap) {
        let names_user = |name: &&HeaderName| {
            let mut prefixes = self.extra_prefixes.iter().map(HeaderName::as_str).chain([USUAL_EXTRA_PREFIX]);
            USUAL_HEADERS.contains(&name.as_str())
                || [&self.username_headers, &self.uid_headers, &self.group_headers]
                    .iter()
                    .any(|list| list.contains(name))
                || prefixes.any(|prefix| name.as_str().starts_with(prefix))
        };
        for name in headers.keys().filter(names_user).cloned().collect::<Vec<_>>() {
            headers.remove(name);
        }
    }
}

/// Every value of a header. Names of users need not be ASCII.
pub(crate) fn values_in<'a>(headers: &'a HeaderMap, name: &HeaderName) -> impl Iterator<Item = String> + use<'a> {
    headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
}

/// A user's extra values, from the headers whose names are `prefix`, in lower case, and a percent-encoded key.
pub(crate) fn extra_in(headers: &HeaderMap, prefix: &str) -> BTreeMap<String, Vec<String>> {
    let mut extra = BTreeMap::<_, Vec<_>>::new();
    for name in headers.keys() {
        if let Some(key) = name.as_str().strip_prefix(prefix) {
            extra
                .entry(percent_decode_str(key).decode_utf8_lossy().into())
                .or_default()
                .extend(values_in(headers, name));
        }
    }
    extra
}
