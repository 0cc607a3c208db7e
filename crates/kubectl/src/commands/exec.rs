//! `exec` and `attach`.

use clap::Args;
use serde_json::Value;

use crate::error::Result;
use crate::flags::FileFlags;
use crate::object::ObjectExt;
use crate::pods::{self, PodWait};
use crate::remote::Process;
use crate::session::Session;

const EXEC_EXAMPLES: &str = "The exit code is the command's.

Examples:
  # Open a shell in a pod of a Deployment
  keelctl exec -it deployment/web -- sh

  # Feed a file to a command in one container
  keelctl exec -i db -c main -- psql < schema.sql";

#[derive(Args)]
pub(super) struct Streams {
    /// The container, in place of the pod's default one
    #[arg(short = 'c', long, value_name = "NAME")]
    pub(super) container: Option<String>,
    /// Pass the standard input on
    #[arg(short = 'i', long)]
    pub(super) stdin: bool,
    /// With -i, give the process a terminal
    #[arg(short = 't', long)]
    pub(super) tty: bool,
    /// Print only what the process prints
    #[arg(short = 'q', long)]
    pub(super) quiet: bool,
}

impl Streams {
    /// Runs a command in a pod. Without one, attaches to the container's own process.
    pub(super) async fn connect(&self, session: &Session, pod: &Value, command: &[String]) -> Result {
        let container = pods::container(session, pod, self.container.as_deref(), self.quiet)?;
        // A running process has a terminal or has none, whatever is asked for.
        let wants_tty = self.stdin && if command.is_empty() { container["tty"] == true } else { self.tty };
        let tty = wants_tty && session.terminals.stdin;
        if !self.quiet && self.stdin && self.tty && !tty {
            session.eprintln("Unable to use a TTY: the input is not a terminal, or the container has none");
        }
        if !self.quiet && command.is_empty() {
            session.eprintln("What you type may end up in the container's logs. If no prompt shows, press Enter.");
        }
        let input = self.stdin.then(|| session.take_stdin());
        let process = Process { pod, container: container.text("/name"), command, input, tty };
        process.run(session, |bytes| session.print(bytes)).await
    }
}

/// Run a command in a container
#[derive(Args)]
#[command(after_help = EXEC_EXAMPLES)]
pub(crate) struct Exec {
    /// A pod, or TYPE/NAME of a workload or a service
    #[arg(value_name = "POD", required_unless_present = "filenames")]
    subject: Option<String>,
    #[arg(last = true, required = true)]
    command: Vec<String>,
    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    streams: Streams,
    #[command(flatten)]
    wait: PodWait,
}

impl Exec {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let subject = pods::subject(session, self.subject.as_slice(), Some(&self.files)).await?;
        self.streams.connect(session, &self.wait.pod_of(session, &subject).await?, &self.command).await
    }
}

/// Connect to the process that a container is running
#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl attach web\n  keelctl attach -it job/console -c main")]
pub(crate) struct Attach {
    /// A pod, or TYPE/NAME of a workload or a service
    #[arg(value_name = "POD", required = true)]
    subject: Vec<String>,
    #[command(flatten)]
    streams: Streams,
    #[command(flatten)]
    wait: PodWait,
}

impl Attach {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let subject = pods::subject(session, &self.subject, None).await?;
        self.streams.connect(session, &self.wait.pod_of(session, &subject).await?, &[]).await
    }
}
