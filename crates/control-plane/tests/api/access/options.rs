//! Settings that are wrong stop the start with one line.

use crate::support::{Files, refusal};

const AUTHENTICATION: &str = "apiVersion: apiserver.config.k8s.io/v1\nkind: AuthenticationConfiguration\n";
const AUTHORIZATION: &str = "apiVersion: apiserver.config.k8s.io/v1\nkind: AuthorizationConfiguration\n";

#[tokio::test]
async fn a_bad_file_is_named_with_its_fault_and_without_its_secrets() {
    let jwt = |url: &str, username: &str| {
        format!(
            "{AUTHENTICATION}jwt: [{{issuer: {{url: '{url}', audiences: [a]}}, claimMappings: {{username: {username}}}}}]"
        )
    };
    let subject = "{claim: sub, prefix: ''}";
    let files = Files::new();
    for (flag, contents, fault) in [
        ("token-auth-file", "a,b,c\nhunter2,ann".into(), "row 2 must have at least 3 columns"),
        ("token-auth-file", "a,b,c,\"crew\nhunter2,ann,1".into(), "row 1 has a quote that is not closed"),
        ("client-ca-file", "hunter2".into(), "found no PEM-encoded certificate"),
        ("requestheader-client-ca-file", String::new(), "found no PEM-encoded certificate"),
        ("service-account-key-file", "hunter2".into(), "found no PEM-encoded RSA or ECDSA key"),
        ("service-account-signing-key-file", "hunter2".into(), "found no PEM-encoded RSA or ECDSA key"),
        ("authentication-token-webhook-config-file", "users: [{user: hunter2}]".into(), "it is not a kubeconfig"),
        ("authentication-token-webhook-config-file", "current-context: a".into(), "it has no context named \"a\""),
        ("authentication-config", String::new(), "it has 0 documents"),
        ("authentication-config", AUTHORIZATION.into(), "it must have the kind AuthenticationConfiguration"),
        ("authentication-config", format!("{AUTHENTICATION}jwts: []"), "unknown field `jwts`"),
        ("authentication-config", jwt("http://a.test", subject), "URL scheme must be https"),
        ("authentication-config", jwt("https://ann:hunter2@a.test", subject), "must not contain a username"),
        (
            "authentication-config",
            jwt("https://kubernetes.default.svc", subject),
            "an issuer of service account tokens",
        ),
        ("authentication-config", jwt("https://a.test", "{claim: sub}"), "username.prefix: Required value"),
        ("authentication-config", jwt("https://a.test", "{expression: 'claims.'}"), "compilation failed"),
        (
            "authentication-config",
            jwt("https://a.test", "{expression: claims.email}"),
            "claims.email_verified must be used",
        ),
        ("authorization-config", AUTHORIZATION.into(), "at least one authorization mode"),
        (
            "authorization-config",
            format!("{AUTHORIZATION}authorizers: [{{type: ABAC, name: a}}]"),
            "Unsupported value: \"ABAC\"",
        ),
        (
            "authorization-config",
            format!("{AUTHORIZATION}authorizers: [{{type: Webhook, name: a}}]"),
            "required when type=Webhook",
        ),
    ] {
        let message = refusal(&[&files.flag(flag, &contents)]).await;
        assert!(message.starts_with(&format!("--{flag} ")) && message.contains(fault), "{contents}: {message}");
        assert!(!message.contains('\n') && !message.contains("hunter2"), "{message}");
    }
}

#[tokio::test]
async fn flags_that_do_not_fit_together_are_refused() {
    let files = Files::new();
    let anonymous = files.flag(
        "authentication-config",
        format!("\u{feff}{AUTHENTICATION}jwt:\r\nanonymous: {{enabled: true}}\r\n---\r\n"),
    );
    let cases: [(&[&str], &str); 5] = [
        (&["--authorization-mode=RBAC,ABAC"], "\"ABAC\" is not among Node, RBAC"),
        (&["--authorization-mode=RBAC,RBAC"], "has RBAC twice"),
        (&["--authorization-mode=Webhook"], "--authorization-webhook-config-file go together"),
        (&["--requestheader-username-headers=a b"], "is not a header name"),
        (&["--anonymous-auth=false", &anonymous], "--anonymous-auth cannot be given"),
    ];
    for (arguments, fault) in cases {
        let message = refusal(arguments).await;
        assert!(message.contains(fault), "{arguments:?}: {message}");
    }
}
