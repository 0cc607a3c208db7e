//! The ConfigMap from which extension servers learn whose certificates and which headers to believe.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::time::Duration;

use keelson_api::core::v1::ConfigMap;
use keelson_apimachinery::meta::TypedObject;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::authentication::AuthenticationOptions;
use keelson_apiserver::client::Client;
use keelson_apiserver::options::parse_file;
use keelson_apiserver::{Environment, Result};
use x509_parser::pem::Pem;

const NAMESPACE: &str = "kube-system";
const NAME: &str = "extension-apiserver-authentication";
const REFRESH_INTERVAL: Duration = Duration::from_secs(60);

/// Writes the ConfigMap at the start, and again each minute in case it or a file has changed.
pub(super) fn publish(environment: &Environment, options: &AuthenticationOptions) {
    if !options.uses_certificates() {
        return;
    }
    let (client, first) = (environment.client().clone(), options.clone());
    environment.on_start("start-cluster-authentication-info-controller", async move { write(&client, &first).await });
    let (client, options) = (environment.client().clone(), options.clone());
    environment.spawn(async move {
        loop {
            tokio::time::sleep(REFRESH_INTERVAL).await;
            if let Err(error) = write(&client, &options).await {
                tracing::warn!(error = ?error.to_string(), "Cannot write the ConfigMap {NAME}");
            }
        }
    });
}

async fn write(client: &Client, options: &AuthenticationOptions) -> Result<()> {
    let maps = client.api::<ConfigMap>().direct();
    if maps.find(NAMESPACE, NAME).await?.is_none() {
        let mut map = ConfigMap::named(NAME);
        map.metadata.namespace = NAMESPACE.into();
        add_settings(&mut map.data, options)?;
        match maps.create(map).await {
            Err(error) if error.is_already_exists() => {}
            outcome => return outcome.map(drop),
        }
    }
    maps.modify(NAMESPACE, NAME, |map| add_settings(&mut map.data, options)).await.map(drop)
}

/// What is there stays, since other servers of the cluster may have other settings.
fn add_settings(data: &mut BTreeMap<String, String>, options: &AuthenticationOptions) -> Result<()> {
    for path in options.client_ca_file.iter().chain(&options.other_client_ca_file) {
        add_authorities(data, "client-ca-file", path)?;
    }
    let proxy = &options.front_proxy;
    let Some(path) = &proxy.client_ca_file else { return Ok(()) };
    add_authorities(data, "requestheader-client-ca-file", path)?;
    add_names(data, "requestheader-username-headers", &proxy.username_headers);
    add_names(data, "requestheader-group-headers", &proxy.group_headers);
    add_names(data, "requestheader-extra-headers-prefix", &proxy.extra_headers_prefix);
    add_names(data, "requestheader-allowed-names", &proxy.allowed_names);
    if !proxy.uid_headers.is_empty() {
        add_names(data, "requestheader-uid-headers", &proxy.uid_headers);
    }
    Ok(())
}

fn add_names(data: &mut BTreeMap<String, String>, key: &str, names: &[String]) {
    let list = data.entry(key.into()).or_default();
    let (earlier, mut seen): (Vec<String>, _) = (serde_json::from_str(list).unwrap_or_default(), HashSet::new());
    let all = earlier.iter().chain(names).map(String::as_str).filter(|name| !name.is_empty() && seen.insert(*name));
    *list = serde_json::Value::from_iter(all).to_string();
}

/// Only certificates are copied, so a key in the same file stays secret. Those that have expired are dropped.
fn add_authorities(data: &mut BTreeMap<String, String>, key: &str, path: &Path) -> Result<()> {
    let bundle = data.entry(key.into()).or_default();
    let joined = parse_file(&format!("--{key}"), path, |own| Ok::<_, String>(format!("{bundle}\n{own}")));
    let joined = joined.map_err(ApiError::internal)?;
    let now = jiff::Timestamp::now().as_second();
    let is_current = |block: &Pem| block.parse_x509().is_ok_and(|parsed| parsed.validity().not_after.timestamp() > now);
    let (mut seen, layout) = (HashSet::new(), pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF));
    bundle.clear();
    for block in Pem::iter_from_buffer(joined.as_bytes()).flatten().filter(is_current) {
        if seen.insert(block.contents.clone()) {
            *bundle += &pem::encode_config(&pem::Pem::new("CERTIFICATE", block.contents), layout);
        }
    }
    Ok(())
}
