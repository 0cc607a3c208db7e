//! All the ways to authenticate, in upstream's order.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use http::request::Parts;

use super::authorities::Authorities;
use super::config::Anonymous;
use super::front_proxy::FrontProxy;
use super::{Authenticator, Refusal, TokenAuthenticator, TokenOwner, User, bearer};
use crate::handler::BoxError;
use crate::join_messages;
use crate::options::Reloading;
use crate::serving::Peer;

pub(super) struct Chain {
    pub(super) front_proxy: FrontProxy,
    pub(super) client_authorities: Option<Reloading<Authorities>>,
    pub(super) token_sources: Vec<Box<dyn TokenAuthenticator>>,
    /// The names of the server itself, as an audience.
    pub(super) audiences: Vec<String>,
    pub(super) anonymous: Anonymous,
}

/// The first user that is found counts. Until then, refusals add up.
#[derive(Default)]
struct Attempts {
    user: Option<Arc<User>>,
    refusals: Vec<Refusal>,
}

impl Attempts {
    fn record(&mut self, outcome: Result<Option<Arc<User>>, Refusal>) {
        match outcome {
            Ok(user) => self.user = self.user.take().or(user),
            Err(refusal) => self.refusals.push(refusal),
        }
    }
}

#[async_trait]
impl Authenticator for Chain {
    async fn authenticate(&self, request: &mut Parts) -> Result<Option<Arc<User>>, BoxError> {
        let mut attempts = Attempts::default();
        if let Some(peer) = request.extensions.get::<Arc<Peer>>().filter(|peer| !peer.certificates.is_empty()) {
            attempts.record(self.front_proxy.authenticate(&peer.certificates, &request.headers));
            if let (None, Some(authorities)) = (&attempts.user, &self.client_authorities) {
                let subject = authorities.current().verify(&peer.certificates);
                attempts.record(subject.map(|user| (!user.name.is_empty()).then_some(user)));
            }
        }
        self.front_proxy.remove_headers(&mut request.headers);
        let in_protocols = bearer::take_from_protocols(&mut request.headers);
        for token in
            [bearer::in_header(&request.headers), in_protocols.as_ref().map(Option::as_deref).map_err(Clone::clone)]
        {
            match token {
                Ok(Some(token)) if attempts.user.is_none() => {
                    attempts.record(self.review_token(token, &[]).await.map(|owner| Some(owner.user)));
                }
                other => attempts.record(other.map(|_| None)),
            }
        }
        match attempts {
            Attempts { user: Some(user), .. } => Ok(Some(user)),
            // Bad credentials are never taken for none.
            Attempts { refusals, .. } if !refusals.is_empty() => Err(join_messages(&refusals).into()),
            _ => Ok(self.anonymous.admits(request.uri.path()).then(|| Arc::new(User::anonymous()))),
        }
    }

    async fn review_token(&self, token: &str, audiences: &[String]) -> Result<TokenOwner, Refusal> {
        let accepted = if audiences.is_empty() { &self.audiences } else { audiences };
        let mut refusals = Vec::new();
        for source in &self.token_sources {
            match source.authenticate(token, accepted).await {
                Ok(None) => {}
                Ok(Some(TokenOwner { user, audiences: named })) => {
                    let audiences = shared(accepted, if named.is_empty() { &self.audiences } else { &named });
                    if accepted.is_empty() || !audiences.is_empty() {
                        return Ok(TokenOwner { user, audiences });
                    }
                    if !named.is_empty() {
                        let why = format!("token audiences {named:?} is invalid for the target audiences {accepted:?}");
                        refusals.push(Refusal::new(why));
                    }
                }
                Err(refusal) => refusals.push(refusal),
            }
        }
        refusals.insert(0, Refusal::new(bearer::INVALID));
        Err(Refusal::new(join_messages(&refusals)))
    }
}

/// Those of `accepted` that a token is meant for. Both lists come from clients, and may be long.
fn shared(accepted: &[String], meant_for: &[String]) -> Vec<String> {
    let meant_for = BTreeSet::from_iter(meant_for);
    accepted.iter().filter(|name| meant_for.contains(name)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_lists_of_audiences_are_not_compared_pair_by_pair() {
        let names = |range: std::ops::Range<u32>| Vec::from_iter(range.map(|number| format!("{number:06}")));
        assert_eq!(shared(&names(0..200_002), &names(200_000..400_000)), ["200000", "200001"]);
    }
}
