//! `config set-cluster`, `set-context` and `set-credentials`. A flag that is absent leaves its setting alone.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use keelson_apimachinery::go_format::quote;
use serde_json::{Value, json};

use super::files::{CLUSTERS, CONTEXTS, Files, USERS};
use crate::error::{Error, Result, bail};
use crate::flags;
use crate::object::ObjectExt;

const CLUSTER_EXAMPLES: &str = "Examples:
  # Add a cluster, with a copy of its certificate authority
  keelctl config set-cluster staging --server=https://192.0.2.1:6443 --certificate-authority=ca.crt --embed-certs";

const CONTEXT_EXAMPLES: &str = "Examples:
  # Pair a cluster with a user
  keelctl config set-context staging --cluster=staging --user=carol

  # Change the default namespace
  keelctl config set-context --current --namespace=shop";

const USER_EXAMPLES: &str = "Examples:
  # Sign in with a certificate
  keelctl config set-credentials carol --client-certificate=carol.crt --client-key=carol.key --embed-certs

  # Have a program supply the credentials
  keelctl config set-credentials carol --exec-command=login --exec-api-version=client.authentication.k8s.io/v1beta1";

/// Add a cluster, or change its settings
#[derive(Args)]
#[command(after_help = CLUSTER_EXAMPLES)]
pub(super) struct SetCluster {
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    name: String,
    /// The address of the API server
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    /// The name to expect in the server's certificate
    #[arg(long, value_name = "NAME")]
    tls_server_name: Option<String>,
    /// Do not check the server's certificate
    #[arg(long, value_name = "BOOL", value_parser = flags::boolean)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    insecure_skip_tls_verify: Option<bool>,
    /// The certificates to check the server's against
    #[arg(long, value_name = "FILE")]
    certificate_authority: Option<String>,
    /// Store the content of the file, and not its path
    #[arg(long)]
    embed_certs: bool,
    /// A proxy through which to reach the server
    #[arg(long, value_name = "URL")]
    proxy_url: Option<String>,
}

impl SetCluster {
    pub(super) fn run(self, files: &mut Files) -> Result<String> {
        let (is_insecure, has_authority) =
            (self.insecure_skip_tls_verify == Some(true), is_given(&self.certificate_authority));
        if is_insecure && has_authority {
            bail!("--certificate-authority and --insecure-skip-tls-verify exclude each other");
        }
        if self.embed_certs && !has_authority {
            bail!("--embed-certs needs --certificate-authority");
        }
        let file = files.home_of(CLUSTERS, &self.name);
        let (folder, cluster) = (file.folder()?, file.entry_mut(CLUSTERS, &self.name));
        if self.server.is_some() {
            cluster.unset(&["tls-server-name"]);
        }
        if is_insecure {
            remove(cluster, &["certificate-authority", "certificate-authority-data"]);
        }
        assign(cluster, [("server", self.server), ("tls-server-name", self.tls_server_name)]);
        assign(cluster, [("proxy-url", self.proxy_url)]);
        assign(
            cluster,
            [("insecure-skip-tls-verify", has_authority.then_some(false).or(self.insecure_skip_tls_verify))],
        );
        refer(cluster, "certificate-authority", self.certificate_authority, self.embed_certs, &folder)?;
        Ok(format!("Cluster {} set.", quote(&self.name)))
    }
}

/// Add a context, or change its settings
#[derive(Args)]
#[command(after_help = CONTEXT_EXAMPLES)]
pub(super) struct SetContext {
    name: Option<String>,
    /// Change the context in use
    #[arg(long)]
    current: bool,
    /// Its cluster
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// Its user
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Its default namespace
    #[arg(short = 'n', long, value_name = "NAME")]
    namespace: Option<String>,
}

impl SetContext {
    pub(super) fn run(self, files: &mut Files) -> Result<String> {
        let name = match (self.name.filter(|name| !name.is_empty()), self.current) {
            (Some(name), false) => name,
            (None, true) if files.current_context().is_empty() => bail!("no current context is set"),
            (None, true) => files.current_context().to_owned(),
            _ => bail!("give either the name of a context or --current"),
        };
        let outcome = if files.has(CONTEXTS, &name) { "modified" } else { "created" };
        let context = files.home_of(CONTEXTS, &name).entry_mut(CONTEXTS, &name);
        assign(context, [("cluster", self.cluster), ("user", self.user), ("namespace", self.namespace)]);
        Ok(format!("Context {} {outcome}.", quote(&name)))
    }
}

/// Add a user, or change how it signs in
#[derive(Args)]
#[command(after_help = USER_EXAMPLES)]
pub(super) struct SetCredentials {
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    name: String,
    /// A certificate to sign in with
    #[arg(long, value_name = "FILE")]
    client_certificate: Option<String>,
    /// The key of that certificate
    #[arg(long, value_name = "FILE")]
    client_key: Option<String>,
    /// Store the content of those files, and not their paths
    #[arg(long)]
    embed_certs: bool,
    /// A bearer token
    #[arg(long)]
    token: Option<String>,
    /// The name for basic authentication
    #[arg(long, value_name = "NAME")]
    username: Option<String>,
    /// The password for basic authentication
    #[arg(long)]
    password: Option<String>,
    /// A built-in provider, such as oidc
    #[arg(long, value_name = "NAME")]
    auth_provider: Option<String>,
    /// A setting of the provider; KEY- removes one
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = change)]
    auth_provider_arg: Vec<Change>,
    /// A program that supplies the credentials
    #[arg(long, value_name = "PROGRAM")]
    exec_command: Option<String>,
    /// The version of ExecCredential that it speaks
    #[arg(long, value_name = "VERSION")]
    exec_api_version: Option<String>,
    /// Its arguments, in place of those it has
    #[arg(long, value_name = "ARGUMENT", value_delimiter = ',')]
    exec_arg: Vec<String>,
    /// A variable for it; NAME- removes one
    #[arg(long, value_name = "NAME=VALUE", value_parser = change)]
    exec_env: Vec<Change>,
    /// Whether it may read the standard input
    #[arg(long, value_name = "MODE", value_parser = ["IfAvailable", "Never", "Always"])]
    exec_interactive_mode: Option<String>,
    /// Tell it about the cluster
    #[arg(long, value_name = "BOOL", value_parser = flags::boolean)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    exec_provide_cluster_info: Option<bool>,
}

/// A key with its new value, or with none to remove it.
type Change = (String, Option<String>);

fn change(text: &str) -> Result<Change, &'static str> {
    match (text.split_once('='), text.strip_suffix('-')) {
        (Some((key, value)), _) if !key.is_empty() => Ok((key.into(), Some(value.into()))),
        (None, Some(key)) if !key.is_empty() => Ok((key.into(), None)),
        _ => Err("must be KEY=VALUE or KEY-"),
    }
}

impl SetCredentials {
    pub(super) fn run(self, files: &mut Files) -> Result<String> {
        if self.embed_certs && !is_given(&self.client_certificate) && !is_given(&self.client_key) {
            bail!("--embed-certs needs --client-certificate or --client-key");
        }
        let file = files.home_of(USERS, &self.name);
        let (folder, user) = (file.folder()?, file.entry_mut(USERS, &self.name));
        match (is_given(&self.token), is_given(&self.username) || is_given(&self.password)) {
            (true, true) => bail!("--token cannot be combined with --username or --password"),
            (true, false) => remove(user, &["username", "password"]),
            (false, true) => remove(user, &["token"]),
            (false, false) => {}
        }
        self.set_provider(user);
        self.set_plugin(user);
        assign(user, [("token", self.token), ("username", self.username), ("password", self.password)]);
        refer(user, "client-certificate", self.client_certificate, self.embed_certs, &folder)?;
        refer(user, "client-key", self.client_key, self.embed_certs, &folder)?;
        Ok(format!("User {} set.", quote(&self.name)))
    }

    fn set_provider(&self, user: &mut Value) {
        if let Some(name) = self.auth_provider.as_ref().filter(|name| *name != user.text("/auth-provider/name")) {
            user.set(&["auth-provider"], json!({"name": name}));
        }
        let Some(settings) = user.get_mut("auth-provider").map(|provider| provider.map_mut(&["config"])) else {
            return;
        };
        for (key, value) in &self.auth_provider_arg {
            match value {
                Some(value) => settings.insert(key.clone(), value.as_str().into()),
                None => settings.remove(key),
            };
        }
    }

    fn set_plugin(&self, user: &mut Value) {
        if let Some(command) = &self.exec_command {
            user.set(&["exec", "command"], command.as_str());
            user.unset(&["exec", "args"]);
        }
        let Some(plugin) = user.get_mut("exec") else { return };
        assign(plugin, [("apiVersion", self.exec_api_version.clone())]);
        assign(plugin, [("interactiveMode", self.exec_interactive_mode.clone())]);
        assign(plugin, [("provideClusterInfo", self.exec_provide_cluster_info)]);
        assign(plugin, [("args", Some(self.exec_arg.clone()).filter(|arguments| !arguments.is_empty()))]);
        let mut variables = plugin.list("/env").to_vec();
        for (name, value) in &self.exec_env {
            match (variables.iter_mut().find(|variable| variable["name"] == *name), value) {
                (Some(variable), Some(value)) => variable.set(&["value"], value.as_str()),
                (None, Some(value)) => variables.push(json!({"name": name, "value": value})),
                (_, None) => variables.retain(|variable| variable["name"] != *name),
            }
        }
        assign(plugin, [("env", (!self.exec_env.is_empty()).then_some(variables))]);
    }
}

fn is_given(flag: &Option<String>) -> bool {
    flag.as_ref().is_some_and(|value| !value.is_empty())
}

fn assign<T: Into<Value>, const N: usize>(entry: &mut Value, settings: [(&str, Option<T>); N]) {
    entry.map_mut(&[]).extend(settings.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?.into()))));
}

fn remove(entry: &mut Value, keys: &[&str]) {
    entry.map_mut(&[]).retain(|key, _| !keys.contains(&key.as_str()));
}

/// Sets `key` to a file's path, or its twin to the content. A file below `folder` moves with the kubeconfig.
fn refer(entry: &mut Value, key: &str, path: Option<String>, embed: bool, folder: &Path) -> Result {
    let (Some(path), data_key) = (path, format!("{key}-data")) else { return Ok(()) };
    entry.unset(&[key]);
    if path.is_empty() {
        return Ok(());
    }
    if embed {
        let content = std::fs::read(&path).map_err(|error| Error::new(format!("cannot read {path}: {error}")))?;
        entry.set(&[&data_key], BASE64_STANDARD.encode(content));
    } else {
        let path = std::path::absolute(path)?;
        entry.set(&[key], path.strip_prefix(folder).unwrap_or(&path).to_string_lossy());
        entry.unset(&[&data_key]);
    }
    Ok(())
}
