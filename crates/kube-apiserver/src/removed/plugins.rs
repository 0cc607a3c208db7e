//! The admission plugins that removed kinds configure.

use std::sync::Arc;

use keelson_apiserver::options::RuntimeConfig;
use keelson_apiserver::{Environment, Interceptor};

use super::{EXTENSIONS, initializers, pod_preset, pod_security_policy};
use crate::{AdmissionError, AdmissionOptions};

pub(crate) const INITIALIZERS: &str = "Initializers";
pub(crate) const POD_PRESET: &str = "PodPreset";
pub(crate) const POD_SECURITY_POLICY: &str = "PodSecurityPolicy";

impl AdmissionOptions {
    /// Makes `PodPreset` a default plugin if its kind is served, and refuses a plugin whose kind is not.
    #[doc(hidden)]
    pub fn with_removed(mut self, config: &RuntimeConfig) -> Result<Self, AdmissionError> {
        let has_policies = |api_version| config.serves_removed(api_version, pod_security_policy::PLURAL);
        for (plugin, is_served) in [
            (INITIALIZERS, initializers::is_served(config)),
            (POD_PRESET, pod_preset::is_served(config)),
            (POD_SECURITY_POLICY, has_policies("policy/v1beta1") || has_policies(EXTENSIONS)),
        ] {
            if !is_served && self.enables(plugin) {
                return Err(AdmissionError::NeedsRemovedApi(plugin));
            }
        }
        if pod_preset::is_served(config) && !self.disable_admission_plugins.iter().any(|name| name == POD_PRESET) {
            self.enable_admission_plugins.push(POD_PRESET.into());
        }
        Ok(self)
    }

    /// What the chosen plugins need around the verbs, if anything.
    #[doc(hidden)]
    pub fn interceptor(&self, environment: &Environment) -> Option<Arc<dyn Interceptor>> {
        self.enables(INITIALIZERS).then(|| Arc::new(initializers::Translator(environment.client().clone())) as _)
    }

    fn enables(&self, plugin: &str) -> bool {
        self.enable_admission_plugins.iter().any(|name| name == plugin)
    }
}
