//! ID tokens, from a mock provider.

use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use keelson_apiserver::authentication::jwt::SigningKey;
use serde_json::{Value, json};

use super::{Files, name_of, now, skip, unsigned, user, who_am_i};
use crate::mock_webhook::{Answer, MockWebhook};
use crate::support::TestServer;

struct Provider {
    mock: MockWebhook,
    url: String,
    key: SigningKey,
    /// By path.
    documents: Arc<Mutex<Value>>,
}

impl Provider {
    async fn start() -> Self {
        let documents = Arc::new(Mutex::new(Value::Null));
        let served = Arc::clone(&documents);
        let mock = MockWebhook::start(move |path, _| Answer::Json(served.lock().unwrap()[path].clone())).await;
        let url = format!("https://127.0.0.1:{}", mock.port);
        let provider = Self { mock, url, key: SigningKey::generate().unwrap(), documents };
        provider.publish(&provider.url);
        provider
    }

    fn publish(&self, issuer: &str) {
        *self.documents.lock().unwrap() = json!({
            ".well-known/openid-configuration": {"issuer": issuer, "jwks_uri": format!("{}/keys", self.url)},
            "keys": {"keys": [{"kty": "oct", "k": "AA"}, self.key.public_key().to_jwk()]},
        });
    }

    fn authority(&self) -> String {
        String::from_utf8(BASE64_STANDARD.decode(&self.mock.ca_bundle).unwrap()).unwrap()
    }

    /// Good claims, with these changes. Null removes one.
    fn claims(&self, changes: &Value) -> Value {
        let mut claims = json!({"iss": self.url, "aud": "cli", "sub": "ann", "exp": now() + 600, "org": "ours"});
        let fields = claims.as_object_mut().unwrap();
        fields.extend(changes.as_object().unwrap().clone());
        fields.retain(|_, value| !value.is_null());
        claims
    }

    fn token(&self, changes: &Value) -> String {
        self.key.sign(&self.claims(changes)).unwrap()
    }

    async fn server(&self, flags: &[&str]) -> TestServer {
        let (files, issuer) = (Files::new(), format!("--oidc-issuer-url={}", self.url));
        let usual = [&issuer, "--oidc-client-id=cli", &files.flag("oidc-ca-file", self.authority())];
        TestServer::with_flags(&[&usual, flags].concat()).await
    }
}

const ES256: &str = "--oidc-signing-algs=RS256,ES256";

#[tokio::test]
async fn the_flags_map_claims_and_refuse_bad_tokens() {
    let provider = Provider::start().await;
    let flags = [ES256, "--oidc-groups-claim=teams", "--oidc-groups-prefix=idp:", "--oidc-required-claim=org=ours"];
    let server = provider.server(&flags).await;
    let ann = |groups: &[&str]| json!({"username": format!("{}#ann", provider.url), "groups": ([groups, &["system:authenticated"]].concat())});
    for (changes, expected) in [
        (json!({}), ann(&[])),
        (json!({"teams": "a", "aud": ["other", "cli"]}), ann(&["idp:a"])),
        (json!({"teams": ["a", "system:masters"]}), ann(&["idp:a", "idp:system:masters"])),
        (json!({"teams": [1]}), json!(401)),
        (json!({"_claim_names": {"teams": "elsewhere"}}), json!(401)),
        (json!({"aud": "other"}), json!(401)),
        (json!({"aud": null}), json!(401)),
        (json!({"exp": now() - 5}), json!(401)),
        (json!({"exp": null}), json!(401)),
        (json!({"nbf": now() + 3600}), json!(401)),
        (json!({"iss": "https://127.0.0.1:1"}), json!(401)),
        (json!({"org": "theirs"}), json!(401)),
        (json!({"sub": null}), json!(401)),
    ] {
        assert_eq!(user(who_am_i(&server).token(&provider.token(&changes)).send().await), expected, "{changes}");
    }
    assert_eq!(name_of(&server, &unsigned(&provider.token(&json!({})), "none")).await, 401);
    assert_eq!(provider.mock.take().len(), 2, "the document and the keys are fetched once");
    skip(2).await;
    let forged = SigningKey::generate().unwrap().sign(&provider.claims(&json!({}))).unwrap();
    assert_eq!(name_of(&server, &forged).await, 401);
}

#[tokio::test]
async fn an_email_must_be_verified_and_the_algorithm_allowed() {
    let provider = Provider::start().await;
    let server = provider.server(&[ES256, "--oidc-username-claim=email"]).await;
    for (verified, expected) in [
        (json!(true), json!("a@b.test")),
        (Value::Null, json!("a@b.test")),
        (json!(false), json!(401)),
        (json!("true"), json!(401)),
    ] {
        let token = provider.token(&json!({"email": "a@b.test", "email_verified": verified}));
        assert_eq!(name_of(&server, &token).await, expected, "{verified}");
    }
    assert_eq!(name_of(&provider.server(&[]).await, &provider.token(&json!({}))).await, 401);
}

#[tokio::test]
async fn keys_follow_the_provider_through_faults_and_rotation() {
    let mut provider = Provider::start().await;
    let server = provider.server(&[ES256, "--oidc-username-prefix=-"]).await;
    let first = provider.token(&json!({}));
    provider.publish("https://other.test");
    assert_eq!(name_of(&server, &first).await, 401, "the document is another issuer's");
    provider.publish(&provider.url);
    skip(2).await;
    assert_eq!(name_of(&server, &first).await, "ann");
    *provider.documents.lock().unwrap() = Value::Null;
    skip(301).await;
    assert_eq!(name_of(&server, &first).await, "ann", "known keys outlast an outage");
    provider.key = SigningKey::generate().unwrap();
    provider.publish(&provider.url);
    skip(11).await;
    assert_eq!(name_of(&server, &provider.token(&json!({}))).await, "ann");
    skip(2).await;
    assert_eq!(name_of(&server, &first).await, 401, "its key is withdrawn");
}

#[tokio::test]
async fn the_configuration_file_maps_and_checks_by_expressions_and_is_reloaded() {
    let (provider, files) = (Provider::start().await, Files::new());
    provider.publish("https://issuer.test");
    let configuration = |username: &str| {
        json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AuthenticationConfiguration", "jwt": [{
            "issuer": {"url": "https://issuer.test", "discoveryURL": format!("{}/.well-known/openid-configuration", provider.url),
                       "certificateAuthority": provider.authority(), "audiences": ["web", "cli"], "audienceMatchPolicy": "MatchAny"},
            "claimValidationRules": [{"claim": "org", "requiredValue": "ours"}, {"expression": "!has(claims.banned)"}],
            "claimMappings": {
                "username": {"expression": username},
                "groups": {"expression": "claims.roles.split(',')"},
                "uid": {"claim": "sub"},
                "extra": [{"key": "a.test/org", "valueExpression": "claims.org"}],
            },
            "userValidationRules": [{"expression": "user.groups.all(group, !group.startsWith('system:'))"}],
        }]})
    };
    let server =
        TestServer::with_flags(&[&files.flag("authentication-config", configuration("'u:' + claims.sub"))]).await;
    let token = |mut changes: Value| {
        changes["iss"] = "https://issuer.test".into();
        provider.token(&changes)
    };
    let ann = json!({"username": "u:ann", "uid": "ann", "groups": ["a", "b", "system:authenticated"], "extra": {"a.test/org": ["ours"]}});
    for (changes, expected) in [
        (json!({"roles": "a,b"}), ann),
        (json!({"roles": "a,system:masters"}), json!(401)),
        (json!({"roles": "a", "banned": true}), json!(401)),
        (json!({"roles": "a", "org": "theirs"}), json!(401)),
        (json!({}), json!(401)),
    ] {
        assert_eq!(user(who_am_i(&server).token(&token(changes.clone())).send().await), expected, "{changes}");
    }
    files.write("authentication-config", configuration("'v:' + claims.sub"));
    skip(6).await;
    assert_eq!(name_of(&server, &token(json!({"roles": "a,b"}))).await, "v:ann");
}
