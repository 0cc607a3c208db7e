//! `--runtime-config`: which of the built-in group versions and resources are served.

use keelson_apimachinery::meta::split_api_version;

use super::{StartError, flags};
use crate::Server;

const ALL: &str = "api/all";
const REMOVED: &str = "api/removed";
const CLASSES: [&str; 5] = [ALL, REMOVED, "api/ga", "api/beta", "api/alpha"];

/// Which built-in APIs are served. The most specific switch counts: that of a resource, of its version, of its
/// stability, `api/removed`, and last `api/all`. Only the first two and `api/removed` switch a removed version on.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "API versions")]
pub struct RuntimeConfig {
    /// Switches built-in APIs, as KEY=true or KEY=false. A key is GROUP/VERSION, GROUP/VERSION/RESOURCE, v1, api/all,
    /// api/ga, api/beta, api/alpha, or api/removed for the versions that Kubernetes has removed since 1.7
    #[arg(long = "runtime-config", value_name = "LIST", value_delimiter = ',', value_parser = Switch::parse)]
    switches: Vec<Switch>,

    /// Whether the removed versions are served if no switch says.
    #[arg(skip)]
    pub removed_by_default: bool,
}

#[derive(Debug, Clone)]
struct Switch {
    /// One of [`CLASSES`], or `group/version` with perhaps `/resource`. It is empty for an empty item of the list.
    key: String,
    is_on: bool,
}

impl Switch {
    fn parse(text: &str) -> Result<Self, String> {
        let (key, value) = text.split_once('=').unwrap_or((text, ""));
        let is_on = value.trim().is_empty() || flags::boolean(value.trim())?;
        let key = match Vec::from_iter(key.trim().split('/'))[..] {
            [""] if value.is_empty() => String::new(),
            // Upstream still takes this one, and ignores it.
            ["api", "legacy"] => String::new(),
            ["v1"] | ["api", "v1"] => "/v1".into(),
            ["v1", resource] | ["api", "v1", resource] => format!("/v1/{resource}"),
            [_, version] | [_, version, _] if !version.is_empty() => key.trim().into(),
            _ => return Err("a key is GROUP/VERSION or GROUP/VERSION/RESOURCE".into()),
        };
        Ok(Self { key, is_on })
    }
}

fn stability(version: &str) -> &'static str {
    match version {
        _ if version.contains("alpha") => "api/alpha",
        _ if version.contains("beta") => "api/beta",
        _ => "api/ga",
    }
}

impl RuntimeConfig {
    /// Whether any removed version may be served. If not, there is no need to ask about each.
    pub fn may_serve_removed(&self) -> bool {
        self.removed_by_default || self.switches.iter().any(|switch| switch.is_on)
    }

    /// Whether a resource is served, with its subresources, at a version that Kubernetes has removed.
    pub fn serves_removed(&self, api_version: &str, resource: &str) -> bool {
        self.by_name(api_version, resource).unwrap_or_else(|| {
            let by_default = self.removed_by_default && self.setting(ALL) != Some(false);
            self.setting(stability(split_api_version(api_version).1)) != Some(false)
                && self.setting(REMOVED).unwrap_or(by_default)
        })
    }

    fn serves_current(&self, api_version: &str, resource: &str) -> bool {
        let class = || self.setting(stability(split_api_version(api_version).1));
        self.by_name(api_version, resource).or_else(class).or(self.setting(ALL)).unwrap_or(true)
    }

    fn by_name(&self, api_version: &str, resource: &str) -> Option<bool> {
        let (group, version) = split_api_version(api_version);
        self.setting(&format!("{group}/{version}/{resource}")).or_else(|| self.setting(&format!("{group}/{version}")))
    }

    fn setting(&self, key: &str) -> Option<bool> {
        self.switches.iter().rfind(|switch| switch.key == key).map(|switch| switch.is_on)
    }

    /// Withholds what is switched off from a chain that has all its built-in resources, and has not started.
    pub fn apply(&self, head: &Server) -> Result<(), StartError> {
        if self.switches.is_empty() {
            return Ok(());
        }
        self.switches.iter().try_for_each(|switch| self.check(&switch.key, head))?;
        for server in head.chain() {
            server.withhold(|endpoint| match endpoint.is_removed {
                true => !self.serves_removed(&endpoint.api_version, &endpoint.resource.resource),
                false => !self.serves_current(&endpoint.api_version, &endpoint.resource.resource),
            });
        }
        match head.group_versions().is_empty() {
            true => Err(StartError::new("--runtime-config switches off every API")),
            false => Ok(()),
        }
    }

    /// Refuses a key that names nothing here, unless it switches off an alpha or a beta, which is then off already.
    fn check(&self, key: &str, head: &Server) -> Result<(), StartError> {
        let mut parts = key.split('/');
        let (Some(group), Some(version), resource) = (parts.next(), parts.next(), parts.next()) else { return Ok(()) };
        let served = head.group_version(group, version);
        let exists = served.is_some_and(|served| resource.is_none_or(|name| served.endpoint(name, "").is_some()));
        if exists || CLASSES.contains(&key) || self.setting(key) == Some(false) && stability(version) != "api/ga" {
            return Ok(());
        }
        Err(StartError::new(format_args!(
            "--runtime-config: {} is not an API that Keelson has",
            key.trim_start_matches('/')
        )))
    }
}
