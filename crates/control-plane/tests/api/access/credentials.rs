//! The token file, anonymous requests, bootstrap tokens and impersonation.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use super::{Files, anonymous, grant, name, name_of, user, who_am_i};
use crate::support::TestServer;

#[tokio::test]
async fn a_token_file_may_have_a_byte_order_mark_crlf_and_blank_lines() {
    let files = Files::new();
    let rows = "\u{feff}first,ann,1,\"a,b\"\r\n\r\n,nobody,2\r\nlast,zoë,3";
    let server = TestServer::with_flags(&[&files.flag("token-auth-file", rows)]).await;
    for (token, expected) in [
        ("first", json!({"username": "ann", "uid": "1", "groups": ["a", "b", "system:authenticated"]})),
        ("last", json!({"username": "zoë", "uid": "3", "groups": ["system:authenticated"]})),
        ("firs", json!(401)),
    ] {
        assert_eq!(user(who_am_i(&server).token(token).send().await), expected, "{token}");
    }
}

#[tokio::test]
async fn anonymous_requests_get_only_what_is_opened_to_them() {
    let files = Files::new();
    let configuration = json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AuthenticationConfiguration",
                               "anonymous": {"enabled": true, "conditions": [{"path": "/livez"}]}});
    for (flag, expected) in [
        ("--anonymous-auth", [200, 200, 403]),
        ("--anonymous-auth=false", [401, 401, 401]),
        ("--authorization-mode=AlwaysAllow", [401, 401, 401]),
        (&files.flag("authentication-config", configuration), [200, 401, 401]),
    ] {
        let server = TestServer::with_flags(&[flag]).await;
        for (path, code) in ["/livez", "/version", "/api/v1/secrets"].into_iter().zip(expected) {
            assert_eq!(anonymous(server.call("GET", path)).send().await.code, code, "{flag} {path}");
        }
        assert_eq!(server.call("GET", "/livez").token("wrong").send().await.code, 401, "{flag}");
    }
}

#[tokio::test]
async fn a_websocket_may_carry_its_token_as_a_subprotocol() {
    let server = TestServer::start().await;
    let protocol =
        |token: &str| format!("base64url.bearer.authorization.k8s.io.{}", BASE64_URL_SAFE_NO_PAD.encode(token));
    for (upgrade, protocols, expected) in [
        ("websocket", format!("{}, v5.channel.k8s.io", protocol("alice")), json!("alice")),
        ("websocket", format!("{}, v5.channel.k8s.io", protocol("wrong")), json!(401)),
        ("websocket", protocol("alice"), json!(401)),
        ("websocket", format!("{}, {}, a", protocol("alice"), protocol("bob")), json!(401)),
        ("other", format!("{}, v5.channel.k8s.io", protocol("alice")), json!(403)),
    ] {
        let call = who_am_i(&server).header("connection", "upgrade").header("upgrade", upgrade);
        assert_eq!(name(call.header("sec-websocket-protocol", &protocols).send().await), expected, "{protocols}");
    }
}

#[tokio::test]
async fn a_bootstrap_token_works_only_while_its_secret_says_so() {
    const SECRETS: &str = "/api/v1/namespaces/kube-system/secrets";
    const TOKEN: &str = "abcdef.0123456789abcdef";
    let server = TestServer::with_flags(&["--enable-bootstrap-token-auth"]).await;
    let groups = |extra: &[&str]| json!([&["system:bootstrappers"], extra, &["system:authenticated"]].concat());
    for (key, value, expected) in [
        ("description", "", groups(&[])),
        ("expiration", "2999-01-01T00:00:00Z", groups(&[])),
        ("auth-extra-groups", "system:bootstrappers:workers", groups(&["system:bootstrappers:workers"])),
        ("auth-extra-groups", "system:masters", json!(401)),
        ("expiration", "2001-01-01T00:00:00Z", json!(401)),
        ("expiration", "soon", json!(401)),
        ("token-secret", "0123456789abcdee", json!(401)),
        ("token-id", "fedcba", json!(401)),
        ("usage-bootstrap-authentication", "false", json!(401)),
    ] {
        let mut data =
            json!({"token-id": "abcdef", "token-secret": "0123456789abcdef", "usage-bootstrap-authentication": "true"});
        data[key] = value.into();
        let secret = json!({"metadata": {"name": "bootstrap-token-abcdef"}, "type": "bootstrap.kubernetes.io/token", "stringData": data});
        server.post(SECRETS, &secret).await.ok();
        let found = user(who_am_i(&server).token(TOKEN).send().await);
        assert_eq!(found.get("groups").unwrap_or(&found), &expected, "{key}: {value}");
        server.delete(&format!("{SECRETS}/bootstrap-token-abcdef")).await.ok();
        assert_eq!(name_of(&server, TOKEN).await, 401);
    }
}

#[tokio::test]
async fn each_part_of_an_impersonated_user_needs_its_own_right() {
    let server = TestServer::start().await;
    let rule = |group, resource, name| json!({"verbs": ["impersonate"], "apiGroups": [group], "resources": [resource], "resourceNames": [name]});
    let rules = [
        rule("", "users", "mate"),
        rule("", "groups", "crew"),
        rule("", "serviceaccounts", "robot"),
        rule("authentication.k8s.io", "uids", "7"),
        rule("authentication.k8s.io", "userextras/a/b", "c"),
    ];
    grant(&server, "impersonate", "alice", json!(rules)).await;
    let (mate, robot) = (("impersonate-user", "mate"), "system:serviceaccount:n:robot");
    let cases: [(&[_], Value); 8] = [
        (
            &[mate, ("impersonate-group", "crew"), ("impersonate-uid", "7"), ("impersonate-extra-a%2fb", "c")],
            json!({"username": "mate", "uid": "7", "groups": ["crew", "system:authenticated"], "extra": {"a/b": ["c"]}}),
        ),
        (
            &[("impersonate-user", robot)],
            json!({"username": robot, "groups": ["system:serviceaccounts", "system:serviceaccounts:n", "system:authenticated"]}),
        ),
        (&[("impersonate-user", "admin")], json!(403)),
        (&[mate, ("impersonate-group", "system:masters")], json!(403)),
        (&[mate, ("impersonate-uid", "8")], json!(403)),
        (&[mate, ("impersonate-extra-a%2fb", "d")], json!(403)),
        (&[mate, ("impersonate-extra-other", "c")], json!(403)),
        (&[("impersonate-group", "crew")], json!(500)),
    ];
    for (headers, expected) in cases {
        let call =
            headers.iter().fold(who_am_i(&server).token("alice"), |call, (name, value)| call.header(name, value));
        assert_eq!(user(call.send().await), expected, "{headers:?}");
    }
}
