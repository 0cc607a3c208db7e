//! A command line for Kubernetes clusters, with the commands and output of kubectl.

use std::process::ExitCode;

use keelson_kubectl::Environment;

fn main() -> ExitCode {
    keelson_kubectl::run(std::env::args_os().skip(1), Environment::of_process()).into()
}
