//! The tokens of service accounts.

use keelson_apiserver::authentication::jwt::{Algorithm, PublicKey, SigningKey, Unverified};
use rcgen::KeyPair;
use serde_json::{Value, json};

use super::{DEFAULT, Files, create_pod, name_of, now, unsigned, user, who_am_i};
use crate::support::{Reply, TestServer, text};

const ROBOT: &str = "system:serviceaccount:default:robot";
const ISSUER: &str = "https://kubernetes.default.svc";

async fn create_robot(server: &TestServer) -> Value {
    server.post(&format!("{DEFAULT}/serviceaccounts"), &json!({"metadata": {"name": "robot"}})).await.ok()["metadata"]["uid"].take()
}

async fn request_token(server: &TestServer, spec: Value) -> Reply {
    server.post(&format!("{DEFAULT}/serviceaccounts/robot/token"), &json!({"spec": spec})).await
}

async fn token(server: &TestServer, spec: Value) -> String {
    text(&request_token(server, spec).await.ok()["status"]["token"]).to_owned()
}

/// A server that accepts the tokens of a key that the test holds, of which it knows only the public half.
async fn server_trusting_key(flags: &[&str]) -> (TestServer, SigningKey) {
    let (pair, files) = (KeyPair::generate().unwrap(), Files::new());
    let key_file = files.flag("service-account-key-file", pair.public_key_pem());
    let server = TestServer::with_flags(&[flags, &[&key_file]].concat()).await;
    (server, SigningKey::from_pem(&pair.serialize_pem()).unwrap())
}

#[tokio::test]
async fn a_forged_expired_or_misdirected_token_is_refused() {
    let issuers = [&format!("--service-account-issuer={ISSUER}"), "--service-account-issuer=earlier"];
    let (server, key) = server_trusting_key(&issuers).await;
    let scope = |uid| json!({"namespace": "default", "serviceaccount": {"name": "robot", "uid": uid}});
    let good = json!({"iss": ISSUER, "aud": [ISSUER], "exp": now() + 600, "kubernetes.io": scope(create_robot(&server).await)});
    let with = |claim: &str, value: Value| {
        let mut claims = good.clone();
        claims[claim] = value;
        key.sign(&claims).unwrap()
    };
    let (signed, other) = (key.sign(&good).unwrap(), with("jti", json!("other")));
    let swapped = format!("{}.{}", other.rsplit_once('.').unwrap().0, signed.rsplit_once('.').unwrap().1);
    for (case, token, is_accepted) in [
        ("good", signed.clone(), true),
        ("of an earlier issuer", with("iss", json!("earlier")), true),
        ("with one audience as text", with("aud", json!(ISSUER)), true),
        ("signed by another key", SigningKey::generate().unwrap().sign(&good).unwrap(), false),
        ("with another token's signature", swapped, false),
        ("alg none", unsigned(&signed, "none"), false),
        ("alg HS256", unsigned(&signed, "HS256"), false),
        ("without its signature", unsigned(&signed, "ES256"), false),
        ("expired", with("exp", json!(now() - 120)), false),
        ("without an expiry", with("exp", Value::Null), false),
        ("not yet valid", with("nbf", json!(now() + 300)), false),
        ("for another audience", with("aud", json!(["vault"])), false),
        ("of another issuer", with("iss", json!("https://other.test")), false),
        ("of an earlier account", with("kubernetes.io", scope(json!("other-uid"))), false),
    ] {
        assert_eq!(name_of(&server, &token).await, if is_accepted { json!(ROBOT) } else { json!(401) }, "{case}");
    }
}

#[tokio::test]
async fn a_token_in_use_dies_at_once_with_what_it_is_bound_to() {
    let server = TestServer::start().await;
    create_pod(&server, "a", json!({})).await;
    server.post(&format!("{DEFAULT}/secrets"), &json!({"metadata": {"name": "a"}})).await.ok();
    server.post("/api/v1/nodes", &json!({"metadata": {"name": "a"}})).await.ok();
    let bound = |kind| json!({"boundObjectRef": {"apiVersion": "v1", "kind": kind, "name": "a"}});
    for (spec, path) in [
        (bound("Pod"), format!("{DEFAULT}/pods/a")),
        (bound("Secret"), format!("{DEFAULT}/secrets/a")),
        (bound("Node"), "/api/v1/nodes/a".into()),
        (json!({}), format!("{DEFAULT}/serviceaccounts/robot")),
    ] {
        let token = token(&server, spec).await;
        assert_eq!(name_of(&server, &token).await, ROBOT, "{path}");
        server.delete(&path).await.ok();
        assert_eq!(name_of(&server, &token).await, 401, "{path}");
    }
}

#[tokio::test]
async fn a_pod_s_token_tells_where_it_runs() {
    let server = TestServer::start().await;
    let pod = create_pod(&server, "a", json!({"nodeName": "node-1"})).await;
    let token = token(&server, json!({"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": "a"}})).await;
    let extra = user(who_am_i(&server).token(&token).send().await)["extra"].take();
    let found =
        ["pod-name", "pod-uid", "node-name"].map(|key| extra[format!("authentication.kubernetes.io/{key}")][0].clone());
    assert_eq!(found, [json!("a"), pod["metadata"]["uid"].clone(), json!("node-1")]);
}

#[tokio::test]
async fn a_token_for_others_is_reviewed_by_its_audience_and_checked_by_the_published_keys() {
    let server =
        TestServer::with_flags(&["--service-account-max-token-expiration=2h", "--external-hostname=api.test:443"])
            .await;
    create_robot(&server).await;
    let reply = request_token(&server, json!({"audiences": ["vault"], "expirationSeconds": 86400})).await;
    assert_eq!(reply.warnings(), ["requested expiration of 86400 seconds shortened to 7200 seconds"]);
    let token = text(&reply.body["status"]["token"]);
    assert_eq!(name_of(&server, token).await, 401);
    for (audiences, expected) in
        [(json!(["other", "vault"]), json!(["vault"])), (json!(["other"]), Value::Null), (json!([]), Value::Null)]
    {
        let review = json!({"spec": {"token": token, "audiences": audiences}});
        let status = server.post("/apis/authentication.k8s.io/v1/tokenreviews", &review).await.ok()["status"].take();
        assert_eq!(
            (&status["audiences"], status["authenticated"] == true),
            (&expected, !expected.is_null()),
            "{audiences}"
        );
    }
    let document = server.get("/.well-known/openid-configuration").await.ok();
    assert_eq!([&document["issuer"], &document["jwks_uri"]], [ISSUER, "https://api.test:443/openid/v1/jwks"]);
    let key = PublicKey::from_jwk(&server.get("/openid/v1/jwks").await.ok()["keys"][0]).unwrap();
    let claims = Unverified::parse(token).unwrap().verify(&[key], Algorithm::ALL).unwrap().0;
    assert_eq!(claims["exp"].as_i64().unwrap() - claims["iat"].as_i64().unwrap(), 7200);
}

#[tokio::test]
async fn a_token_from_a_secret_works_only_while_the_secret_holds_it() {
    let (server, key) = server_trusting_key(&[]).await;
    let claims = json!({
        "iss": "kubernetes/serviceaccount",
        "sub": ROBOT,
        "kubernetes.io/serviceaccount/namespace": "default",
        "kubernetes.io/serviceaccount/secret.name": "a",
        "kubernetes.io/serviceaccount/service-account.name": "robot",
        "kubernetes.io/serviceaccount/service-account.uid": create_robot(&server).await,
    });
    let (token, path) = (key.sign(&claims).unwrap(), format!("{DEFAULT}/secrets/a"));
    assert_eq!(name_of(&server, &token).await, 401);
    server.post(&format!("{DEFAULT}/secrets"), &json!({"metadata": {"name": "a"}})).await.ok();
    let retired = |since: Value| json!({"metadata": {"labels": {"kubernetes.io/legacy-token-invalid-since": since}}});
    for (patch, expected) in [
        (json!({"stringData": {"token": token}}), json!(ROBOT)),
        (retired(json!("2020-01-01")), json!(401)),
        (retired(Value::Null), json!(ROBOT)),
        (json!({"stringData": {"token": "another"}}), json!(401)),
    ] {
        server.merge(&path, &patch).await.ok();
        assert_eq!(name_of(&server, &token).await, expected, "{patch}");
    }
    assert!(server.get(&path).await.ok()["metadata"]["labels"]["kubernetes.io/legacy-token-last-used"].is_string());
}
