//! Runs command lines in a folder of their own.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::Duration;

use keelson_control_plane::ControlPlane;
use serde_json::Value;
use tempfile::TempDir;
use tokio::runtime::Runtime;

const PATIENCE: Duration = Duration::from_secs(60);

/// Its server is no URL, so a command that should need none fails without sending anything.
const NO_SERVER: &str = "{current-context: none, contexts: [{name: none, context: {cluster: none}}], \
    clusters: [{name: none, cluster: {server: 'https://no server'}}]}";

/// A working folder that is also `$HOME`, and holds the file `kubeconfig`.
pub(crate) struct Keelctl {
    _server: Option<(ControlPlane, Runtime)>,
    folder: TempDir,
}

impl Keelctl {
    pub(crate) fn offline() -> Self {
        let keelctl = Self { _server: None, folder: tempfile::tempdir().unwrap() };
        keelctl.write("kubeconfig", NO_SERVER);
        keelctl
    }

    /// As the administrator of a new control plane.
    pub(crate) fn with_cluster() -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let (plane, offline) = (runtime.block_on(ControlPlane::start()).unwrap(), Self::offline());
        offline.write("kubeconfig", plane.kubeconfig());
        Self { _server: Some((plane, runtime)), ..offline }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    /// Creates the objects of a manifest.
    pub(crate) fn given(&self, manifest: &str) {
        self.write("given.yaml", manifest);
        self.ok("create -f given.yaml");
    }

    /// `line` is split as by a shell. It may start with `NAME=value`, and end with `< file`.
    pub(crate) fn command(&self, line: &str) -> Command {
        let (line, input) = line.rsplit_once(" < ").map_or((line, None), |(line, name)| (line, Some(name)));
        let mut command = Command::new(env!("CARGO_BIN_EXE_keelctl"));
        command.current_dir(&self.folder).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.envs([("HOME", self.path("")), ("TMPDIR", self.path("")), ("KUBECONFIG", self.path("kubeconfig"))]);
        command.stdin(input.map_or_else(Stdio::null, |name| std::fs::File::open(self.path(name)).unwrap().into()));
        let words = shlex::split(line).unwrap();
        let (variables, arguments) =
            words.split_at(words.iter().take_while(|word| word.starts_with(char::is_uppercase)).count());
        command.envs(variables.iter().map(|word| word.split_once('=').unwrap())).args(arguments);
        command
    }

    /// The standard output and the standard error of a command that must end with this code.
    #[track_caller]
    pub(crate) fn exits(&self, code: i32, line: &str) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        let (stdout, stderr) = (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap());
        assert_eq!(status.code(), Some(code), "{line}\n{stdout}{stderr}");
        (stdout, stderr)
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub(crate) fn ok(&self, line: &str) -> String {
        self.exits(0, line).0
    }

    /// Runs a command that must fail, and say `cause`.
    #[track_caller]
    pub(crate) fn fails(&self, line: &str, cause: &str) {
        let stderr = self.exits(1, line).1;
        assert!(stderr.contains(cause), "{line}\n{stderr}");
    }

    /// What a command prints with `-o json`.
    #[track_caller]
    pub(crate) fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} -o json"))).unwrap()
    }

    /// Starts a command that runs until the result is dropped.
    pub(crate) fn start(&self, line: &str) -> Running {
        let mut child = self.command(line).stdout(Stdio::piped()).spawn().unwrap();
        let (stdout, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), sync_channel(64));
        std::thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Running { child, lines }
    }
}

pub(crate) struct Running {
    child: Child,
    lines: Receiver<String>,
}

impl Running {
    /// The next line of the standard output.
    #[track_caller]
    pub(crate) fn line(&self) -> String {
        self.lines.recv_timeout(PATIENCE).unwrap()
    }

    /// Waits for it to end.
    pub(crate) fn succeeds(mut self) -> bool {
        self.child.wait().unwrap().success()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A ConfigMap with the label `app=shop`, whose data is a flow mapping's content.
pub(crate) fn config_map(name: &str, data: &str) -> String {
    format!(
        "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, labels: {{app: shop}}}}\ndata: {{{data}}}\n"
    )
}

/// The Deployment `web`, whose containers are a flow sequence's content.
pub(crate) fn deployment(containers: &str) -> String {
    format!(
        "---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: web}}\nspec:\n  selector: {{matchLabels: {{app: web}}}}\n  \
         template: {{metadata: {{labels: {{app: web}}}}, spec: {{containers: [{containers}]}}}}\n"
    )
}
