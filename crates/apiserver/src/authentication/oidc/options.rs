//! The `--oidc-*` flags, which describe one issuer.

use std::path::PathBuf;

use crate::authentication::config::{ClaimMapping, ClaimMappings, ClaimRule, Issuer, JwtAuthenticator};
use crate::authentication::jwt::Algorithm;
use crate::options::{StartError, parse_file};

#[derive(Debug, Clone, clap::Args)]
pub(in crate::authentication) struct OidcOptions {
    /// The https URL of an OpenID Connect provider whose ID tokens are accepted
    #[arg(long, value_name = "URL", requires = "oidc_client_id")]
    oidc_issuer_url: Option<String>,

    /// The audience that its tokens must name
    #[arg(long, value_name = "ID", requires = "oidc_issuer_url")]
    oidc_client_id: Option<String>,

    /// The authorities of the provider's certificate, in PEM. By default, those of the system
    #[arg(long, value_name = "FILE", requires = "oidc_issuer_url")]
    oidc_ca_file: Option<PathBuf>,

    /// The claim that holds the user's name
    #[arg(long, value_name = "CLAIM", default_value = "sub", requires = "oidc_issuer_url")]
    oidc_username_claim: String,

    /// What to put before the user's name, or - for nothing. By default the issuer and #, unless the claim is email
    #[arg(long, value_name = "PREFIX", requires = "oidc_issuer_url")]
    oidc_username_prefix: Option<String>,

    /// The claim that holds the user's groups
    #[arg(long, value_name = "CLAIM", requires = "oidc_issuer_url")]
    oidc_groups_claim: Option<String>,

    /// What to put before each group
    #[arg(long, value_name = "PREFIX", requires = "oidc_issuer_url")]
    oidc_groups_prefix: Option<String>,

    /// A claim that must have this value. May be repeated
    #[arg(long, value_name = "CLAIM=VALUE", value_parser = pair, requires = "oidc_issuer_url")]
    oidc_required_claim: Vec<(String, String)>,

    /// The accepted signature algorithms
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "RS256", requires = "oidc_issuer_url")]
    pub(super) oidc_signing_algs: Vec<Algorithm>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(claim, value)| (claim.trim().into(), value.trim().into())).ok_or("it must have an =")
}

impl OidcOptions {
    /// The same settings as an entry of the configuration file, if any are given.
    pub(super) fn as_configuration(&self) -> Result<Option<JwtAuthenticator>, StartError> {
        let (Some(url), Some(client_id)) = (&self.oidc_issuer_url, &self.oidc_client_id) else { return Ok(None) };
        let read = |path| parse_file("--oidc-ca-file", path, |pem| Ok::<_, String>(pem.to_owned()));
        let certificate_authority = self.oidc_ca_file.as_deref().map(read).transpose()?.unwrap_or_default();
        let username_prefix = match self.oidc_username_prefix.as_deref().unwrap_or_default() {
            "" if self.oidc_username_claim != "email" => format!("{url}#"),
            "-" => String::new(),
            prefix => prefix.to_owned(),
        };
        let mapping = |claim: &str, prefix| ClaimMapping {
            claim: claim.into(),
            prefix: (!claim.is_empty()).then_some(prefix),
            expression: String::new(),
        };
        let groups_claim = self.oidc_groups_claim.as_deref().unwrap_or_default();
        let required = self.oidc_required_claim.iter().cloned();
        Ok(Some(JwtAuthenticator {
            issuer: Issuer {
                url: url.clone(),
                audiences: vec![client_id.clone()],
                certificate_authority,
                ..Issuer::default()
            },
            claim_validation_rules: required
                .map(|(claim, required_value)| ClaimRule { claim, required_value, ..ClaimRule::default() })
                .collect(),
            claim_mappings: ClaimMappings {
                username: mapping(&self.oidc_username_claim, username_prefix),
                groups: mapping(groups_claim, self.oidc_groups_prefix.clone().unwrap_or_default()),
                ..ClaimMappings::default()
            },
            user_validation_rules: Vec::new(),
        }))
    }
}
