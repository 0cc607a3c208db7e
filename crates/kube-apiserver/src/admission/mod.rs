//! The admission plugins that come with the built-in resources, and the options that choose among them.

mod always_pull_images;
mod certificates;
mod configuration;
mod default_ingress_class;
mod limit_ranger;
mod node_restriction;
mod plugins;
mod pod_resources;
mod pod_security;
mod priority;
pub(crate) mod request;
mod resource_quota;
mod runtime_class;
mod service_account;
mod storage;
mod taints;

use std::path::PathBuf;
use std::sync::Arc;

use keelson_apiserver::Environment;
use keelson_apiserver::admission::Chain;

use self::configuration::Configurations;
use self::plugins::{GATED_OFF, PLUGINS, Setup};

const DEFAULT_TOLERATION_SECONDS: i64 = 300;

/// Which admission plugins run, and their settings. The default is upstream's.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Admission")]
#[non_exhaustive]
pub struct AdmissionOptions {
    /// Admission plugins to run besides the default ones. Their order is fixed
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub(crate) enable_admission_plugins: Vec<String>,

    /// Default admission plugins not to run
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub(crate) disable_admission_plugins: Vec<String>,

    /// An AdmissionConfiguration with the settings of plugins
    #[arg(long, value_name = "FILE")]
    pub(crate) admission_control_config_file: Option<PathBuf>,

    /// How long a pod without a toleration of its own stays on a node that is not ready
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_TOLERATION_SECONDS)]
    pub(crate) default_not_ready_toleration_seconds: i64,

    /// How long a pod without a toleration of its own stays on a node that is unreachable
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_TOLERATION_SECONDS)]
    pub(crate) default_unreachable_toleration_seconds: i64,
}

impl Default for AdmissionOptions {
    fn default() -> Self {
        Self {
            enable_admission_plugins: Vec::new(),
            disable_admission_plugins: Vec::new(),
            admission_control_config_file: None,
            default_not_ready_toleration_seconds: DEFAULT_TOLERATION_SECONDS,
            default_unreachable_toleration_seconds: DEFAULT_TOLERATION_SECONDS,
        }
    }
}

/// Why [`AdmissionOptions`] make no chain.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AdmissionError {
    /// A flag names a plugin that does not exist here.
    #[error("the admission plugin {0:?} is unknown or not supported")]
    UnknownPlugin(String),
    /// Both flags name a plugin.
    #[error("the admission plugin {0:?} is both enabled and disabled")]
    Contradiction(String),
    /// A plugin is enabled, but the removed API that configures it is not.
    #[error("the admission plugin {0:?} needs --runtime-config=api/removed=true")]
    NeedsRemovedApi(&'static str),
    /// A file cannot be read, or is not what it should be.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A plugin refuses its configuration.
    #[error("the configuration of the admission plugin {plugin}: {cause}")]
    Configuration {
        /// The plugin's name.
        plugin: &'static str,
        /// What is wrong.
        cause: String,
    },
}

impl AdmissionOptions {
    /// The chosen plugins, in upstream's order.
    pub fn chain(&self, environment: &Arc<Environment>) -> Result<Chain, AdmissionError> {
        let names = |list: &[String]| list.iter().filter(|name| !name.is_empty()).cloned().collect::<Vec<_>>();
        let (enabled, disabled) = (names(&self.enable_admission_plugins), names(&self.disable_admission_plugins));
        let is_known = |name: &&String| PLUGINS.iter().any(|it| it.name == *name) || GATED_OFF.contains(&name.as_str());
        if let Some(name) = enabled.iter().chain(&disabled).find(|name| !is_known(name)) {
            return Err(AdmissionError::UnknownPlugin(name.clone()));
        }
        if let Some(name) = enabled.iter().find(|name| disabled.contains(name)) {
            return Err(AdmissionError::Contradiction(name.clone()));
        }

        let file = self.admission_control_config_file.as_deref();
        let configurations = file.map(Configurations::read).transpose()?.unwrap_or_default();
        let lists = |list: &[String], plugin: &str| list.iter().any(|name| name == plugin);
        let chosen =
            PLUGINS.iter().filter(|it| lists(&enabled, it.name) || (it.is_default && !lists(&disabled, it.name)));
        chosen
            .map(|plugin| {
                let mut setup = Setup { options: self, environment, configuration: configurations.of(plugin.name)? };
                let refusal = |cause| AdmissionError::Configuration { plugin: plugin.name, cause };
                let built = (plugin.build)(&mut setup).map_err(refusal)?;
                match setup.configuration {
                    Some(_) => Err(refusal("it takes none".into())),
                    None => Ok(built),
                }
            })
            .collect()
    }
}
