//! From the kubeconfig and the global flags to a connection.

use std::net::IpAddr;
use std::path::PathBuf;

use kube::config::{AuthInfo, Cluster, Context, Kubeconfig, NamedAuthInfo, NamedCluster, NamedContext};

use crate::error::{Result, bail};
use crate::flags::GlobalFlags;
use crate::session::Session;

/// Where kubectl looks when nothing names a server.
const DEFAULT_SERVER: &str = "http://localhost:8080";

pub(crate) struct Connection {
    pub(crate) client: kube::Client,
    /// The server's URL, without a final slash.
    pub(crate) server: String,
}

fn given(flag: &Option<String>) -> Option<&str> {
    flag.as_deref().filter(|value| !value.is_empty())
}

impl Session {
    /// The files that make up the kubeconfig, in order of precedence. They need not exist.
    pub(crate) fn kubeconfig_paths(&self) -> Vec<PathBuf> {
        match (given(&self.flags.kubeconfig), self.variable("KUBECONFIG")) {
            (Some(path), _) => vec![path.into()],
            (None, Some(paths)) => std::env::split_paths(paths).filter(|path| !path.as_os_str().is_empty()).collect(),
            (None, None) => self.home().map(|home| home.join(".kube/config")).into_iter().collect(),
        }
    }

    fn merged_kubeconfig(&self) -> Result<&Kubeconfig> {
        if let Some(config) = self.kubeconfig.get() {
            return Ok(config);
        }
        let mut merged = Kubeconfig::default();
        for path in self.kubeconfig_paths() {
            if path.exists() {
                let mut config = match Kubeconfig::read_from(&path) {
                    Ok(config) => config,
                    Err(error) => {
                        // The lines after the first quote the file, which holds secrets.
                        let cause = error.to_string();
                        bail!("error loading config file {path:?}: {}", cause.lines().next().unwrap_or_default())
                    }
                };
                config.current_context.take_if(|name| name.is_empty());
                merged = merged.merge(config)?;
            } else if given(&self.flags.kubeconfig).is_some() {
                bail!("stat {}: no such file or directory", path.display());
            }
        }
        Ok(self.kubeconfig.get_or_init(|| merged))
    }

    fn context(&self) -> Result<Context> {
        let config = self.merged_kubeconfig()?;
        let Some(name) = given(&self.flags.context).or(given(&config.current_context)) else {
            return Ok(Context::default());
        };
        match config.contexts.iter().find(|context| context.name == name) {
            Some(named) => Ok(named.context.clone().unwrap_or_default()),
            None if given(&self.flags.context).is_some() => bail!("context {name:?} does not exist"),
            None => bail!("context was not found for specified context: {name}"),
        }
    }

    /// The namespace of `--namespace`, if it was given.
    pub(crate) fn explicit_namespace(&self) -> Option<&str> {
        given(&self.flags.namespace)
    }

    /// The namespace of the flag, or else of the context, or else of the Pod that this runs in, or else `default`.
    pub(crate) fn namespace(&self) -> Result<String> {
        if let Some(namespace) = self.explicit_namespace() {
            return Ok(namespace.to_owned());
        }
        let in_pod = || self.in_cluster().map(|config| config.default_namespace);
        Ok(given(&self.context()?.namespace).map(str::to_owned).or_else(in_pod).unwrap_or_else(|| "default".into()))
    }

    fn in_cluster(&self) -> Option<kube::Config> {
        self.variable("KUBERNETES_SERVICE_HOST").and_then(|_| kube::Config::incluster().ok())
    }

    pub(crate) fn connection(&self) -> Result<&Connection> {
        if let Some(connection) = self.connection.get() {
            return Ok(connection);
        }
        let mut config = self.client_config()?;
        // kube would repeat writes that may have been carried out.
        config.default_retry = false;
        let server = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        let client = kube::Client::try_from(config)?;
        Ok(self.connection.get_or_init(|| Connection { client, server }))
    }

    fn client_config(&self) -> Result<kube::Config> {
        let (config, context) = (self.merged_kubeconfig()?, self.context()?);
        let name = given(&self.flags.cluster).unwrap_or(&context.cluster);
        let mut cluster = match config.clusters.iter().find(|cluster| cluster.name == name) {
            Some(named) => named.cluster.clone().unwrap_or_default(),
            None if given(&self.flags.cluster).is_some() => bail!("cluster {name:?} does not exist"),
            None => Cluster::default(),
        };
        let name = given(&self.flags.user).or(given(&context.user)).unwrap_or_default();
        let mut user = match config.auth_infos.iter().find(|user| user.name == name) {
            Some(named) => named.auth_info.clone().unwrap_or_default(),
            None if given(&self.flags.user).is_some() => bail!("auth info {name:?} does not exist"),
            None => AuthInfo::default(),
        };
        override_cluster(&mut cluster, &self.flags);
        if given(&cluster.server).is_none()
            && let Some(mut config) = self.in_cluster()
        {
            override_user(&mut config.auth_info, &self.flags);
            return Ok(config);
        }
        override_user(&mut user, &self.flags);
        combine(cluster, user)
    }
}

fn replace(setting: &mut Option<String>, flag: &Option<String>) -> bool {
    given(flag).inspect(|value| *setting = Some((*value).to_owned())).is_some()
}

fn override_cluster(cluster: &mut Cluster, flags: &GlobalFlags) {
    if replace(&mut cluster.server, &flags.server) {
        cluster.tls_server_name = None;
    }
    replace(&mut cluster.tls_server_name, &flags.tls_server_name);
    if flags.insecure_skip_tls_verify || given(&flags.certificate_authority).is_some() {
        cluster.insecure_skip_tls_verify = Some(flags.insecure_skip_tls_verify);
        cluster.certificate_authority = given(&flags.certificate_authority).map(str::to_owned);
        cluster.certificate_authority_data = None;
    }
}

fn override_user(user: &mut AuthInfo, flags: &GlobalFlags) {
    if let Some(token) = given(&flags.token) {
        (user.token, user.token_file, user.exec, user.auth_provider) = (Some(token.into()), None, None, None);
    }
    replace(&mut user.username, &flags.username);
    if let Some(password) = given(&flags.password) {
        user.password = Some(password.into());
    }
    if replace(&mut user.client_certificate, &flags.client_certificate) {
        user.client_certificate_data = None;
    }
    if replace(&mut user.client_key, &flags.client_key) {
        user.client_key_data = None;
    }
    replace(&mut user.impersonate, &flags.as_user);
    replace(&mut user.impersonate_uid, &flags.as_uid);
    if !flags.as_groups.is_empty() {
        user.impersonate_groups = Some(flags.as_groups.clone());
    }
}

fn combine(mut cluster: Cluster, mut user: AuthInfo) -> Result<kube::Config> {
    if given(&user.impersonate).is_none() && (user.impersonate_groups.is_some() || user.impersonate_uid.is_some()) {
        bail!("requesting uid, groups or user-extra without impersonating a user");
    }
    let has_tls = cluster.certificate_authority.is_some()
        || cluster.certificate_authority_data.is_some()
        || cluster.insecure_skip_tls_verify == Some(true);
    let server = match given(&cluster.server).unwrap_or(DEFAULT_SERVER) {
        url if url.contains("://") => url.to_owned(),
        host => format!("{}://{host}", if has_tls { "https" } else { "http" }),
    };
    let is_plain = server.starts_with("http://");
    if is_plain {
        // As kubectl, send no credentials in the clear.
        let AuthInfo { impersonate, impersonate_uid, impersonate_groups, .. } = user;
        user = AuthInfo { impersonate, impersonate_uid, impersonate_groups, ..AuthInfo::default() };
    }
    let names_proxy = given(&cluster.proxy_url).is_some();
    cluster.server = Some(server);
    let context = Context { user: Some(String::new()), ..Context::default() };
    let mut config = kube::Config::try_from(Kubeconfig {
        clusters: vec![NamedCluster { cluster: Some(cluster), ..NamedCluster::default() }],
        auth_infos: vec![NamedAuthInfo { auth_info: Some(user), ..NamedAuthInfo::default() }],
        contexts: vec![NamedContext { context: Some(context), ..NamedContext::default() }],
        current_context: Some(String::new()),
        ..Kubeconfig::default()
    })?;
    if !names_proxy && (is_plain || is_loopback(&config.cluster_url)) {
        // HTTPS_PROXY is for neither.
        config.proxy_url = None;
    }
    if is_plain && config.proxy_url.is_none() {
        // Spares loading the system's certificates.
        config.root_cert = Some(Vec::new());
    }
    Ok(config)
}

/// A client without credentials, for manifests at a URL.
pub(super) fn anonymous_client(origin: &str) -> Result<kube::Client> {
    let mut config = combine(Cluster { server: Some(origin.to_owned()), ..Cluster::default() }, AuthInfo::default())?;
    config.default_retry = false;
    Ok(config.try_into()?)
}

fn is_loopback(url: &http::Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
