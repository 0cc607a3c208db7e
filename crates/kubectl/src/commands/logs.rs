//! `logs`.

use std::time::Duration;

use clap::{Args, value_parser};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde_json::Value;

use crate::client::{Request, next_chunk};
use crate::error::{Error, Result, bail};
use crate::flags;
use crate::object::ObjectExt;
use crate::pods::{self, PodWait, Prefer};
use crate::session::Session;

const EXAMPLES: &str = "Examples:
  # Why a container ended the last time
  keelctl logs web -c main --previous

  # Follow all pods of a Deployment, from five minutes ago
  keelctl logs deployment/web --all-pods -f --since=5m";

/// The default of `--tail` with a selector.
const SELECTOR_TAIL: i64 = 10;
/// A longer line is printed in pieces, between which the lines of other logs may come.
const MAX_LINE_BYTES: usize = 1 << 20;

/// Print what containers have logged
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Logs {
    /// A pod, or TYPE/NAME of a workload or a service
    #[arg(value_name = "POD", required_unless_present = "selector", conflicts_with = "selector")]
    subject: Option<String>,
    /// As --container
    #[arg(value_name = "CONTAINER", conflicts_with = "container")]
    inline_container: Option<String>,
    /// The container, in place of the pod's default one
    #[arg(short = 'c', long, value_name = "NAME")]
    container: Option<String>,
    /// The pods with these labels
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// Every container of each pod
    #[arg(long)]
    all_containers: bool,
    /// Every pod of the workload or service, with --prefix
    #[arg(long)]
    all_pods: bool,
    /// Go on printing lines as they come
    #[arg(short = 'f', long)]
    follow: bool,
    /// The log of the container's previous run
    #[arg(short = 'p', long)]
    previous: bool,
    /// Only so many of the last lines; -1 is all [default: 10 with a selector, or else all]
    #[arg(long, value_name = "LINES", value_parser = value_parser!(i64).range(-1..))]
    tail: Option<i64>,
    /// Only lines younger than this, such as 5m
    #[arg(long, value_name = "DURATION", value_parser = flags::duration, conflicts_with = "since_time")]
    since: Option<Duration>,
    /// Only lines from this time on, such as 2030-01-31T12:00:00Z
    #[arg(long, value_name = "TIME")]
    since_time: Option<Timestamp>,
    /// Only so many bytes of each log
    #[arg(long, value_name = "BYTES")]
    limit_bytes: Option<u64>,
    /// Start each line with its time
    #[arg(long)]
    timestamps: bool,
    /// Start each line with its pod and container
    #[arg(long)]
    prefix: bool,
    /// Print the error of a log that cannot be read, and go on
    #[arg(long)]
    ignore_errors: bool,
    /// How many logs may be followed at once
    #[arg(long, value_name = "COUNT", default_value_t = 5)]
    max_log_requests: usize,
    /// Have the server not check the node's certificate
    #[arg(long)]
    insecure_skip_tls_verify_backend: bool,
    #[command(flatten)]
    wait: PodWait,
}

impl Logs {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let name = self.container.as_deref().or(self.inline_container.as_deref());
        if self.all_containers && name.is_some() {
            bail!("--all-containers and the name of a container exclude each other");
        }
        let (pods, mut logs) = (self.pods(session).await?, Vec::new());
        for pod in &pods {
            if self.all_containers {
                logs.extend(pods::containers(pod).map(|container| (pod, container)));
            } else {
                logs.push((pod, pods::container(session, pod, name, self.all_pods)?));
            }
        }
        let at_once = if self.follow { logs.len().max(1) } else { 1 };
        if at_once > self.max_log_requests.max(1) {
            bail!("following {at_once} logs needs a --max-log-requests of at least that");
        }
        let print = async |(pod, container): (&Value, &Value)| match self
            .print(pod, container.text("/name"), at_once > 1, session)
            .await
        {
            Err(error) if self.ignore_errors && error.exit_code() != Error::BROKEN_PIPE => {
                session.println(format_args!("error: {error}"))
            }
            result => result,
        };
        stream::iter(logs).map(print).buffer_unordered(at_once).try_collect().await
    }

    async fn pods(&self, session: &Session) -> Result<Vec<Value>> {
        if let Some(selector) = &self.selector {
            let namespace = session.namespace()?;
            let pods = session.list(&pods::resource(), &namespace, selector, "").await?;
            if pods.is_empty() {
                session.eprintln(format_args!("No resources found in {namespace} namespace."));
            }
            return Ok(pods);
        }
        let subject = pods::subject(session, self.subject.as_slice(), None).await?;
        let mut pods = self.wait.pods_of(session, &subject, Prefer::ManyRestarts).await?;
        if pods.len() > 1 && !self.all_pods {
            session.eprintln(format_args!("Found {} pods, using pod/{}", pods.len(), pods[0].name()));
            pods.truncate(1);
        }
        Ok(pods)
    }

    fn request(&self, pod: &Value, container: &str) -> Result<Request> {
        let switch = |is_on: bool| is_on.then(|| "true".to_owned());
        let tail = self.tail.or(self.selector.as_ref().map(|_| SELECTOR_TAIL)).filter(|lines| *lines >= 0);
        let since = self.since.filter(|since| !since.is_zero());
        let parameters = [
            ("container", Some(container.to_owned())),
            ("follow", switch(self.follow)),
            ("previous", switch(self.previous)),
            ("timestamps", switch(self.timestamps)),
            ("insecureSkipTLSVerifyBackend", switch(self.insecure_skip_tls_verify_backend)),
            ("tailLines", tail.map(|lines| lines.to_string())),
            ("limitBytes", self.limit_bytes.filter(|bytes| *bytes > 0).map(|bytes| bytes.to_string())),
            ("sinceSeconds", since.map(|since| since.as_secs_f64().round().max(1.0).to_string())),
            ("sinceTime", self.since_time.map(|time| format!("{time:.0}"))),
        ];
        let request = Request::get(pods::path(pod, "log")?);
        Ok(parameters
            .into_iter()
            .fold(request, |request, (name, value)| request.query(name, value.unwrap_or_default())))
    }

    /// A log that is printed among others goes out in whole lines.
    async fn print(&self, pod: &Value, container: &str, among_others: bool, session: &Session) -> Result {
        let prefix =
            if self.prefix || self.all_pods { format!("[pod/{}/{container}] ", pod.name()) } else { String::new() };
        let mut body = session.open(self.request(pod, container)?).await?;
        let (mut pending, mut starts_line) = (Vec::new(), true);
        while let Some(chunk) = next_chunk(&mut body).await? {
            let mut whole = 0;
            for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                pending.extend_from_slice(if starts_line { prefix.as_bytes() } else { b"" });
                pending.extend_from_slice(piece);
                starts_line = piece.ends_with(b"\n");
                if starts_line || !among_others || pending.len() > MAX_LINE_BYTES {
                    whole = pending.len();
                }
            }
            session.print(pending.drain(..whole))?;
        }
        session.print(pending)
    }
}
