//! The settings of a control plane inside a program or a test.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

use keelson_apiserver::options::{StartError, flags};

use crate::manifests::{self, Source};
use crate::startup::Startup;
use crate::{ControlPlane, Controller, ServerOptions, controllers};

/// Sets up a [`ControlPlane`].
#[derive(Debug, Clone)]
#[must_use]
pub struct Builder {
    flags: Vec<OsString>,
    controllers: BTreeSet<Controller>,
    users: Vec<(String, Vec<String>)>,
    manifests: Vec<Source>,
}

impl Default for Builder {
    fn default() -> Self {
        let flags = ["keelson", "--bind-address=127.0.0.1", "--secure-port=0", "--allow-privileged"];
        Self {
            flags: flags.map(Into::into).into(),
            controllers: Controller::all(),
            users: Vec::new(),
            manifests: Vec::new(),
        }
    }
}

impl Builder {
    /// Applies these YAML or JSON documents. Namespaces and CRDs go first, and CRDs are served by the time of return.
    pub fn manifest(mut self, documents: impl Into<String>) -> Self {
        self.manifests.push(Source::Text(documents.into()));
        self
    }

    /// Like [`manifest`](Self::manifest), for a file, or for the `.yaml`, `.yml` and `.json` files in a folder.
    pub fn manifest_path(mut self, path: impl Into<PathBuf>) -> Self {
        self.manifests.push(Source::Path(path.into()));
        self
    }

    /// Adds a user, who may do what RBAC grants. See [`ControlPlane::kubeconfig_of`].
    pub fn user(mut self, name: &str, groups: &[&str]) -> Self {
        self.users.push((name.into(), groups.iter().map(|group| (*group).into()).collect()));
        self
    }

    /// Keeps objects and keys in this folder, and not in memory.
    pub fn data_dir(self, folder: impl Into<PathBuf>) -> Self {
        let mut flag = OsString::from("--data-dir=");
        flag.push(folder.into());
        self.flag(flag)
    }

    /// Runs only these controllers.
    pub fn controllers(self, controllers: impl IntoIterator<Item = Controller>) -> Self {
        Self { controllers: controllers.into_iter().collect(), ..self }
    }

    /// Passes a flag of `kube-apiserver`, such as `--disable-admission-plugins=ServiceAccount`.
    pub fn flag(mut self, flag: impl Into<OsString>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Starts the control plane. When this returns, it is ready and holds the manifests' objects.
    pub async fn start(self) -> Result<ControlPlane, StartError> {
        let mut options: ServerOptions = flags::parse(self.flags).map_err(|error| flags::refusal(&error))?;
        options.storage.in_memory |= !options.storage.is_chosen();
        let documents = manifests::read(&self.manifests)?;
        let needs_roles = !self.users.is_empty() && self.controllers.contains(&Controller::ClusterRoleAggregation);
        let plane = Box::pin(Startup { options, controllers: self.controllers, users: self.users }.start()).await?;
        manifests::apply(&plane, documents).await?;
        if needs_roles {
            // A user who is bound to `view`, `edit` or `admin` must not be refused at first.
            controllers::aggregate_roles(plane.service().environment().client()).await.map_err(StartError::new)?;
        }
        Ok(plane)
    }
}
