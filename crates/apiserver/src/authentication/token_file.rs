//! The file of `--token-auth-file`.

use std::collections::HashMap;

use async_trait::async_trait;

use super::{CacheKey, Refusal, TokenAuthenticator, TokenOwner, User};

/// Tokens are looked up by their digests, so the time that a lookup takes tells nothing about them.
pub(super) struct TokenFile(HashMap<CacheKey, TokenOwner>);

impl TokenFile {
    /// Reads lines of `token,user,uid[,"group,group"]`.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let mut owners = HashMap::new();
        let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
        for (row, record) in (1..).zip(reader.records()) {
            let record = record.map_err(|error| error.to_string())?;
            let columns: Vec<_> = record.iter().collect();
            if columns.iter().any(|column| column.contains(['\n', '"'])) {
                return Err(format!("row {row} has a quote that is not closed, or does not begin its column"));
            }
            let [token, name, uid, rest @ ..] = columns.as_slice() else {
                return Err(format!("row {row} must have at least 3 columns (token, user name, user uid)"));
            };
            if rest.len() > 1 {
                tracing::warn!(row, "The token file has more than four columns: several groups must be in quotes");
            }
            let groups = rest.iter().take(1).flat_map(|groups| groups.split(',')).filter(|group| !group.is_empty());
            let groups = groups.map(Into::into).collect();
            let user = User { name: (*name).into(), uid: (*uid).into(), groups, ..User::default() };
            if token.is_empty() {
                tracing::warn!(row, "Ignoring an empty token in the token file");
            } else if owners.insert(CacheKey::of([token]), user.into()).is_some() {
                tracing::warn!(row, "A token appears twice in the token file, and this row counts");
            }
        }
        Ok(Self(owners))
    }
}

#[async_trait]
impl TokenAuthenticator for TokenFile {
    async fn authenticate(&self, token: &str, _: &[String]) -> Result<Option<TokenOwner>, Refusal> {
        Ok(self.0.get(&CacheKey::of([token])).cloned())
    }
}
