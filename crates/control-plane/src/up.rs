//! The command `keelson up`.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use keelson_apiserver::openapi::Descriptions;
use keelson_apiserver::options::{StartError, termination};

use crate::startup::Startup;
use crate::{Controller, ServerOptions};

pub(crate) const DEFAULT_FOLDER: &str = ".keelson";

/// Run a control plane on this machine
///
/// Without flags it listens on 127.0.0.1:6443, and keeps its objects, its keys and a kubeconfig in ./.keelson. It also
/// takes all the flags of kube-apiserver. With --etcd-servers the folder holds only the keys and the kubeconfig.
#[derive(Debug, Clone, clap::Args)]
#[command(
    mut_arg("bind_address", |flag| flag.default_value("127.0.0.1")),
    mut_arg("secure_port", |flag| flag.visible_alias("port")),
    mut_arg("allow_privileged", |flag| flag.default_value("true")),
)]
pub struct UpOptions {
    /// Where to write the kubeconfig. Other clusters in that file are kept. By default, in the data folder
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// Which controllers run: `*` for all, a name to add one, `-name` to leave one out. They are garbage-collector,
    /// namespace, service-account, root-ca, cluster-role-aggregation, volume-protection and deployment-rollback
    #[arg(long, value_name = "LIST", default_value = "*", allow_hyphen_values = true, value_parser = Controller::parse_list)]
    controllers: BTreeSet<Controller>,

    #[command(flatten)]
    server: ServerOptions,
}

impl UpOptions {
    /// As [`ServerOptions::with_descriptions`].
    #[must_use]
    pub fn with_descriptions(self, load: fn() -> Descriptions) -> Self {
        Self { server: self.server.with_descriptions(load), ..self }
    }

    /// Serves until SIGTERM or SIGINT. It sets the process's logger and signal handlers.
    pub async fn run(self) -> Result<(), StartError> {
        let Self { kubeconfig, controllers, server: mut options } = self;
        options.begin_logging()?;
        let stop = termination()?;
        options.runtime_config.removed_by_default = true;
        if !options.storage.in_memory {
            options.storage.data_dir.get_or_insert(DEFAULT_FOLDER.into());
        }
        let folder = options.storage.data_dir.clone();
        let plane = Startup { options, controllers, users: Vec::new() }.start().await?;

        // Without a data folder the kubeconfig is of no use after this run, and must not replace one that is.
        let mut temporary = None;
        let kubeconfig = match (kubeconfig, folder) {
            (Some(file), _) => file,
            (None, Some(folder)) => folder.join("kubeconfig"),
            (None, None) => temporary.insert(tempfile::tempdir().map_err(StartError::new)?).path().join("kubeconfig"),
        };
        let announced = plane.access().kubeconfig.write(&kubeconfig).and_then(|()| announce(&plane, &kubeconfig));
        if announced.is_ok() {
            stop.await;
        }
        plane.stop().await;
        announced
    }
}

fn announce(plane: &crate::ControlPlane, kubeconfig: &Path) -> Result<(), StartError> {
    let path = std::path::absolute(kubeconfig).map_err(StartError::new)?;
    let path = shlex::try_quote(&path.to_string_lossy()).map_err(StartError::new)?.into_owned();
    // Nobody may be reading, which is no reason to stop.
    writeln!(std::io::stdout(), "Keelson is ready on https://{}. To use it: export KUBECONFIG={path}", plane.address())
        .ok();
    Ok(())
}
