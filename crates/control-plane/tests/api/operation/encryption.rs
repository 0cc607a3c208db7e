//! Encryption at rest with keys in the file.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use keelson_storage::{MemoryStorage, Storage};
use serde_json::{Value, json};

use super::SECRETS;
use crate::support::{Files, Reply, TestServer, refusal, skip, text, yaml};

const FLAG: &str = "encryption-provider-config";
const KEYS: &str = "/registry/secrets/default";
/// `hunter2`, in base64.
const WORD: &str = "aHVudGVyMg==";
const CIPHERS: [&str; 3] = ["aesgcm", "aescbc", "secretbox"];

/// A store of Secrets that outlives its servers.
pub(super) struct Vault {
    storage: Arc<dyn Storage>,
    files: Files,
}

impl Vault {
    pub(super) fn new() -> Self {
        Self { storage: Arc::new(MemoryStorage::new()), files: Files::new() }
    }

    fn configure(&self, providers: &[Value]) -> String {
        self.files.flag(FLAG, configuration(&json!([{"resources": ["secrets"], "providers": providers}])))
    }

    pub(super) async fn serve(&self, providers: &[Value]) -> TestServer {
        TestServer::on(Arc::clone(&self.storage), &[&self.configure(providers)]).await
    }

    pub(super) async fn stored(&self, name: &str) -> Bytes {
        self.storage.get(&format!("{KEYS}/{name}")).await.unwrap().unwrap().value
    }

    pub(super) async fn assert_encrypted(&self, name: &str, prefix: &str) {
        let stored = self.stored(name).await.escape_ascii().to_string();
        assert!(stored.starts_with(&format!("k8s:enc:{prefix}:")) && !stored.contains("hunter2"), "{stored}");
    }

    /// Stores the Secret that upstream wrote with this provider, which is also its name.
    pub(super) async fn add_from_upstream(&self, provider: &str) {
        let recorded = yaml(include_str!("testdata/encrypted-by-upstream.yaml"));
        let value = BASE64_STANDARD.decode(text(&recorded[provider])).unwrap();
        self.storage.put(&format!("{KEYS}/{provider}"), None, value.into(), None).await.unwrap();
    }
}

fn configuration(resources: &Value) -> Value {
    json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": resources})
}

/// A provider with one key, whose secret is 32 times `byte`.
fn key(cipher: &str, name: &str, byte: u8) -> Value {
    json!({cipher: {"keys": [{"name": name, "secret": BASE64_STANDARD.encode([byte; 32])}]}})
}

pub(super) async fn create(server: &TestServer, name: &str) -> Reply {
    server.post(SECRETS, &json!({"metadata": {"name": name}, "data": {"word": WORD}})).await
}

pub(super) async fn read(server: &TestServer, name: &str) -> Value {
    let secret = server.get(&format!("{SECRETS}/{name}")).await.ok();
    assert_eq!(secret["data"]["word"], WORD);
    secret
}

/// Stores a Secret as it is. Tells whether that wrote anything.
pub(super) async fn rewrite(server: &TestServer, name: &str) -> bool {
    let secret = read(server, name).await;
    server.put(&format!("{SECRETS}/{name}"), &secret).await.ok() != secret
}

#[tokio::test]
async fn each_cipher_reads_what_upstream_wrote_and_what_it_wrote_itself() {
    for cipher in CIPHERS {
        let (vault, providers) = (Vault::new(), [key(cipher, "one", 1)]);
        vault.add_from_upstream(cipher).await;
        let server = vault.serve(&providers).await;
        let mut events = server.watch(&format!("{SECRETS}?watch=true&fieldSelector=metadata.name%3Da")).await;
        create(&server, "a").await.ok();
        assert_eq!(events.next().await.unwrap().1["data"]["word"], WORD);
        vault.assert_encrypted("a", &format!("{cipher}:v1:one")).await;
        read(&server, cipher).await;
        read(&vault.serve(&providers).await, "a").await;
    }
}

#[tokio::test]
async fn an_unchanged_update_moves_an_object_to_the_first_provider_once() {
    let (vault, plain) = (Vault::new(), json!({"identity": {}}));
    create(&vault.serve(std::slice::from_ref(&plain)).await, "a").await.ok();
    let (one, two) = (key("aescbc", "one", 1), key("aesgcm", "two", 2));
    for (new, old, prefix) in
        [(&one, &plain, "k8s:enc:aescbc:v1:one:"), (&two, &one, "k8s:enc:aesgcm:v1:two:"), (&plain, &two, "k8s\0")]
    {
        let server = vault.serve(&[new.clone(), old.clone()]).await;
        assert_eq!([rewrite(&server, "a").await, rewrite(&server, "a").await], [true, false], "{prefix}");
        assert!(vault.stored("a").await.starts_with(prefix.as_bytes()), "{prefix}");
    }
}

#[tokio::test]
async fn a_wrong_or_missing_key_gives_errors_and_loses_nothing() {
    for cipher in CIPHERS {
        let vault = Vault::new();
        vault.add_from_upstream(cipher).await;
        let (stored, path) = (vault.stored(cipher).await, format!("{SECRETS}/{cipher}"));
        for server in [
            vault.serve(&[key(cipher, "one", 2)]).await,
            vault.serve(&[key(cipher, "other", 1), json!({"identity": {}})]).await,
            TestServer::on(Arc::clone(&vault.storage), &[]).await,
        ] {
            for reply in [
                server.get(&path).await,
                server.get(SECRETS).await,
                server.merge(&path, &json!({"data": null})).await,
                server.delete(&path).await,
                server.delete(SECRETS).await,
            ] {
                assert!(reply.code == 500 && reply.message().contains("cannot be decrypted"), "{cipher} {reply:?}");
            }
            assert!(create(&server, cipher).await.code >= 400);
            server.get("/api/v1/namespaces/kube-system/secrets").await.ok();
        }
        assert_eq!(vault.stored(cipher).await, stored);
    }
}

#[tokio::test]
async fn a_changed_file_is_used_without_a_restart_unless_it_is_invalid() {
    let vault = Vault::new();
    vault.add_from_upstream("aesgcm").await;
    let (file, reload) = (vault.configure(&[key("aesgcm", "two", 2)]), format!("--{FLAG}-automatic-reload"));
    let server = TestServer::on(Arc::clone(&vault.storage), &[&file, &reload]).await;
    assert_eq!(server.get(SECRETS).await.code, 500);

    vault.configure(&[key("secretbox", "three", 3), key("aesgcm", "one", 1)]);
    skip(6).await;
    server.eventually(SECRETS, |reply| reply.code == 200).await;
    vault.configure(&[]);
    skip(6).await;
    assert!(rewrite(&server, "aesgcm").await);
    vault.assert_encrypted("aesgcm", "secretbox:v1:three").await;
}

#[tokio::test]
async fn a_wildcard_covers_all_but_what_comes_before_it() {
    let vault = Vault::new();
    let rules = json!([
        {"resources": ["secrets"], "providers": [{"identity": {}}]},
        {"resources": ["*.*"], "providers": [key("aesgcm", "one", 1)]},
    ]);
    let server = TestServer::on(Arc::clone(&vault.storage), &[&vault.files.flag(FLAG, configuration(&rules))]).await;
    create(&server, "a").await.ok();
    assert!(vault.stored("a").await.starts_with(b"k8s\0"));
    let role = vault.storage.get("/registry/clusterroles/cluster-admin").await.unwrap().unwrap();
    assert!(role.value.starts_with(b"k8s:enc:aesgcm:v1:one:"));
}

#[tokio::test]
async fn a_bad_file_is_named_with_its_field_and_without_its_secrets() {
    let files = Files::new();
    for (resources, provider, fault) in [
        ("[secrets]", "{aesgcm: {keys: [{name: a, secret: hunter2}]}}", "aesgcm.keys[0].secret: it is not base64"),
        ("[secrets]", "{aescbc: {keys: [{name: a, secret: aHVudGVyMg==}]}}", "keys[0].secret: it has 7 bytes"),
        ("[secrets]", "{aescbc: {keys: [{name: a, 'secret:hunter2': x}]}}", "keys[0]: it must have just a name"),
        ("[secrets]", "{secretbox: {keys: hunter2}}", "resources[0].providers[0].secretbox.keys: invalid type"),
        ("[secrets]", "{}", "resources[0].providers[0]: it must have exactly one"),
        ("[secrets]", "{kms: {name: a, endpoint: 'unix:///a'}}", "kms.apiVersion: it must be v2"),
        ("[secrets]", "{kms: {apiVersion: v2, name: a, endpoint: a}}", "kms.endpoint: it must have the form"),
        ("[Secrets]", "{identity: {}}", "resources[0].resources[0]: \"Secrets\" must be in lower case"),
        ("['*.', secrets]", "{identity: {}}", "resources[1]: \"secrets\" is covered"),
    ] {
        let rules = yaml(&format!("[{{resources: {resources}, providers: [{provider}]}}]"));
        let message = refusal(&[&files.flag(FLAG, configuration(&rules))]).await;
        assert!(message.starts_with(&format!("--{FLAG} ")) && message.contains(fault), "{provider}: {message}");
        assert!(!message.contains("hunter2") && !message.contains(WORD), "{message}");
    }
}
