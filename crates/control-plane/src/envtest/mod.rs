//! The command `keelson envtest`, and the two programs that controller-runtime's envtest starts.

mod api_server;
#[cfg(feature = "etcd")]
mod etcd;
mod folder;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use keelson_apiserver::openapi::Descriptions;
use keelson_apiserver::options::{StartError, flags};

const API_SERVER: &str = "kube-apiserver";
const ETCD: &str = "etcd";

/// Fill a folder with the programs that controller-runtime's envtest runs, and print its path
///
/// Use it as: export KUBEBUILDER_ASSETS="$(keelson envtest bin/keelson)"
#[derive(Debug, Clone, clap::Args)]
pub struct EnvtestOptions {
    /// The folder. It is made if it is missing
    dir: PathBuf,
}

impl EnvtestOptions {
    /// Fills the folder with a copy of the running program, whose `main` must call [`Self::run_if_linked`].
    pub fn run(self) -> Result<(), StartError> {
        if !cfg!(feature = "etcd") {
            return Err(StartError::new(
                "envtest: this build has no etcd support; use `make build` in a checkout, \
                 or install protoc and build with `--features etcd`",
            ));
        }
        let program = std::env::current_exe().and_then(std::fs::canonicalize).map_err(StartError::new)?;
        let dir = folder::fill(&self.dir, &program)?;
        writeln!(std::io::stdout(), "{}", dir.display()).map_err(StartError::new)
    }

    /// If this process was started under the name of one of the folder's programs, is that program.
    pub fn run_if_linked(descriptions: fn() -> Descriptions) -> Option<ExitCode> {
        match Path::new(&std::env::args_os().next()?).file_name()?.to_str()? {
            API_SERVER => Some(flags::main(|options: api_server::Options| options.run(descriptions))),
            #[cfg(feature = "etcd")]
            ETCD => Some(flags::main(etcd::Options::run)),
            _ => None,
        }
    }
}
