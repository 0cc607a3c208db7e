//! The fields of a kubeconfig file, in the order in which kubectl prints them.
//!
//! `kube`'s types serve for connecting, but write a file that differs from kubectl's. Base64 stays text here.

use std::collections::BTreeMap;

use keelson_apimachinery::reflect::Reflect;
use serde_json::Value;

#[derive(Default, Reflect)]
pub(super) struct Config {
    #[reflect(name = "kind")]
    kind: String,
    #[reflect(name = "apiVersion")]
    api_version: String,
    #[reflect(name = "preferences", omit_empty)]
    preferences: BTreeMap<String, Value>,
    #[reflect(name = "clusters")]
    clusters: Vec<NamedCluster>,
    #[reflect(name = "users")]
    users: Vec<NamedUser>,
    #[reflect(name = "contexts")]
    contexts: Vec<NamedContext>,
    #[reflect(name = "current-context")]
    current_context: String,
    #[reflect(name = "extensions", omit_empty)]
    extensions: Vec<Value>,
}

#[derive(Default, Reflect)]
struct NamedCluster {
    #[reflect(name = "name")]
    name: String,
    #[reflect(name = "cluster")]
    cluster: Cluster,
}

#[derive(Default, Reflect)]
struct Cluster {
    #[reflect(name = "server")]
    server: String,
    #[reflect(name = "tls-server-name", omit_empty)]
    tls_server_name: String,
    #[reflect(name = "insecure-skip-tls-verify", omit_empty)]
    insecure_skip_tls_verify: bool,
    #[reflect(name = "certificate-authority", omit_empty)]
    certificate_authority: String,
    #[reflect(name = "certificate-authority-data", omit_empty)]
    certificate_authority_data: String,
    #[reflect(name = "proxy-url", omit_empty)]
    proxy_url: String,
    #[reflect(name = "disable-compression", omit_empty)]
    disable_compression: bool,
    #[reflect(name = "extensions", omit_empty)]
    extensions: Vec<Value>,
}

#[derive(Default, Reflect)]
struct NamedUser {
    #[reflect(name = "name")]
    name: String,
    #[reflect(name = "user")]
    user: User,
}

#[derive(Default, Reflect)]
struct User {
    #[reflect(name = "client-certificate", omit_empty)]
    client_certificate: String,
    #[reflect(name = "client-certificate-data", omit_empty)]
    client_certificate_data: String,
    #[reflect(name = "client-key", omit_empty)]
    client_key: String,
    #[reflect(name = "client-key-data", omit_empty)]
    client_key_data: String,
    #[reflect(name = "token", omit_empty)]
    token: String,
    #[reflect(name = "tokenFile", omit_empty)]
    token_file: String,
    #[reflect(name = "as", omit_empty)]
    as_user: String,
    #[reflect(name = "as-uid", omit_empty)]
    as_uid: String,
    #[reflect(name = "as-groups", omit_empty)]
    as_groups: Vec<String>,
    #[reflect(name = "as-user-extra", omit_empty)]
    as_user_extra: BTreeMap<String, Vec<String>>,
    #[reflect(name = "username", omit_empty)]
    username: String,
    #[reflect(name = "password", omit_empty)]
    password: String,
    #[reflect(name = "auth-provider", omit_empty)]
    auth_provider: Option<AuthProvider>,
    #[reflect(name = "exec", omit_empty)]
    exec: Option<Plugin>,
    #[reflect(name = "extensions", omit_empty)]
    extensions: Vec<Value>,
}

#[derive(Default, Reflect)]
struct AuthProvider {
    #[reflect(name = "name")]
    name: String,
    #[reflect(name = "config")]
    config: Value,
}

#[derive(Default, Reflect)]
struct Plugin {
    #[reflect(name = "command")]
    command: String,
    #[reflect(name = "args")]
    args: Option<Vec<String>>,
    #[reflect(name = "env")]
    env: Option<Vec<Value>>,
    #[reflect(name = "apiVersion", omit_empty)]
    api_version: String,
    #[reflect(name = "installHint", omit_empty)]
    install_hint: String,
    #[reflect(name = "provideClusterInfo")]
    provide_cluster_info: bool,
    #[reflect(name = "interactiveMode", omit_empty)]
    interactive_mode: String,
}

#[derive(Default, Reflect)]
struct NamedContext {
    #[reflect(name = "name")]
    name: String,
    #[reflect(name = "context")]
    context: Context,
}

#[derive(Default, Reflect)]
struct Context {
    #[reflect(name = "cluster")]
    cluster: String,
    #[reflect(name = "user")]
    user: String,
    #[reflect(name = "namespace", omit_empty)]
    namespace: String,
    #[reflect(name = "extensions", omit_empty)]
    extensions: Vec<Value>,
}
