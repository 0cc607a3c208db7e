//! `run`.

use std::rc::Rc;
use std::time::Duration;

use clap::Args;
use keelson_apimachinery::names;
use regex::Regex;
use serde_json::{Map, Value, json};

use super::exec::Streams;
use super::generate::{CreationFlags, OverrideFlags, labels};
use crate::change_cause::RecordFlag;
use crate::client::{Item, Request, Resource, next_chunk};
use crate::deletion::DeletionFlags;
use crate::error::{Error, Errors, Result, bail};
use crate::flags::{self, DryRun};
use crate::key_values::{check_key, pair};
use crate::object::{ObjectExt, true_condition};
use crate::pods::has_ended;
use crate::session::Session;
use crate::typed;

const MANAGER: &str = "kubectl-run";
/// `[HOST[:PORT]/]PATH[:TAG][@DIGEST]`
const IMAGE: &str = r"(?x-u) ^
    (?: (?: [[:alnum:]][[:alnum:].-]* | \[[[:xdigit:]:]+\] ) (?: :\d+ )? / )?
    [a-z0-9]+ (?: (?: [./_] | __ | -+ ) [a-z0-9]+ )*
    (?: :\w[\w.-]* )?
    (?: @[[:alpha:]][\w+.-]* : [[:xdigit:]]{32,} )? $";

const EXAMPLES: &str = "Examples:
  # Start a pod
  keelctl run web --image=nginx --port=80 --env=MODE=test

  # Open a shell in a pod that is deleted afterwards
  keelctl run shell --image=busybox -it --rm --restart=Never

  # Print a manifest to start from, with a command of its own
  keelctl run idle --image=busybox --dry-run=client -o yaml --command -- sleep 3600";

/// Start a pod from an image
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Run {
    /// The name of the pod and its container
    name: String,
    /// The arguments to run the image with, best after --
    #[arg(value_name = "ARGUMENT")]
    arguments: Vec<String>,
    /// The image to run
    #[arg(long)]
    image: String,
    /// When to pull the image
    #[arg(long, value_name = "POLICY", value_parser = ["Always", "IfNotPresent", "Never"])]
    image_pull_policy: Option<String>,
    /// The arguments replace the image's command, not just its arguments
    #[arg(long)]
    command: bool,
    /// An environment variable; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    env: Vec<String>,
    /// The port on which the container listens
    #[arg(long)]
    port: Option<i32>,
    /// Also create a Service for that port
    #[arg(long, requires = "port")]
    expose: bool,
    /// The pod's labels, in place of run=NAME
    #[arg(short = 'l', long, default_value = "", hide_default_value = true)]
    labels: String,
    /// An annotation; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    annotations: Vec<String>,
    /// When the container restarts
    #[arg(long, value_name = "POLICY", default_value = "Always", value_parser = ["Always", "OnFailure", "Never"])]
    restart: String,
    /// Give the container the privileges of the node's root
    #[arg(long)]
    privileged: bool,
    #[command(flatten)]
    following: Following,
    #[command(flatten)]
    overrides: OverrideFlags,
    #[command(flatten)]
    record: RecordFlag,
    #[command(flatten)]
    creation: CreationFlags,
}

#[derive(Args)]
struct Following {
    /// Wait for the container and show its output; with --restart=Never, end with its exit code [default: as --stdin]
    #[arg(long, value_name = "BOOL", value_parser = flags::boolean)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    attach: Option<bool>,
    /// Pass the standard input to the container
    #[arg(short = 'i', long)]
    stdin: bool,
    /// Give the container a terminal
    #[arg(short = 't', long)]
    tty: bool,
    /// Keep the container's input open for a later attach
    #[arg(long)]
    leave_stdin_open: bool,
    /// Delete the pod after detaching from it
    #[arg(long)]
    rm: bool,
    /// Print nothing but the container's output
    #[arg(short = 'q', long)]
    quiet: bool,
    /// How long to wait for the pod to start
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = flags::duration)]
    pod_running_timeout: Duration,
    #[command(flatten)]
    deletion: DeletionFlags,
}

impl Run {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let attaches = self.following.attach.unwrap_or(self.following.stdin);
        self.validate(attaches)?;
        let printer = self.creation.printer()?;
        let mut pod = self.overrides.apply(self.pod()?)?;
        self.record.annotate(session, &mut pod);
        let pod = self.creation.create_as(session, MANAGER, "pods", pod).await?;
        let (mut services, mut errors) = (None, Errors::default());
        if self.expose {
            services = errors.keep(self.creation.create_as(session, MANAGER, "services", self.service()?).await);
        }
        if let Some(service) = &services {
            typed::print(session, &printer, service.clone(), "created")?;
            // kubectl separates the two documents twice.
            session.print(if self.creation.print.format() == "yaml" { "---\n" } else { "" })?;
        }
        if !attaches {
            errors.keep(typed::print(session, &printer, pod, "created"));
            return errors.finish();
        }
        let pod = item("pods", pod);
        errors.keep(self.following.follow(session, &pod).await);
        if self.following.rm {
            for created in [pod].into_iter().chain(services.map(|service| item("services", service))) {
                errors.keep(self.following.remove(session, &created).await);
            }
        }
        errors.finish()
    }

    fn validate(&self, attaches: bool) -> Result {
        match &self.following {
            _ if !Regex::new(IMAGE)?.is_match(&self.image) => {
                bail!("Invalid image name {:?}: invalid reference format", self.image)
            }
            Following { tty: true, stdin: false, .. } => {
                bail!("-i/--stdin is required for containers with -t/--tty=true")
            }
            Following { rm: true, .. } if !attaches => bail!("--rm should only be used for attached containers"),
            _ if attaches && self.creation.dry_run() != DryRun::None => {
                bail!("--dry-run can't be used with --attach, --stdin or --tty")
            }
            _ => Ok(()),
        }
    }

    fn pod_labels(&self) -> Result<Value> {
        Ok(if self.labels.is_empty() { json!({"run": self.name}) } else { labels(&self.labels)?.into() })
    }

    fn pod(&self) -> Result<Value> {
        let (mut annotations, mut variables) = (Map::new(), Vec::new());
        for annotation in &self.annotations {
            let (key, value) = pair(annotation)?;
            annotations.insert(key.to_owned(), value.into());
        }
        for variable in &self.env {
            let (name, value) = pair(variable)?;
            check_key(name, names::env_var_name)?;
            variables.push(json!({"name": name, "value": value}));
        }
        let arguments_field = if self.command { "command" } else { "args" };
        let container = json!({
            "name": self.name,
            "image": self.image,
            "imagePullPolicy": self.image_pull_policy,
            arguments_field: self.arguments,
            "env": variables,
            "ports": self.port.map(|port| json!([{"containerPort": port}])),
            "securityContext": self.privileged.then(|| json!({"privileged": true})),
            "stdin": self.following.stdin,
            "stdinOnce": self.following.stdin && !self.following.leave_stdin_open,
            "tty": self.following.tty,
        });
        Ok(json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": self.name, "labels": self.pod_labels()?, "annotations": annotations},
            "spec": {"containers": [container], "dnsPolicy": "ClusterFirst", "restartPolicy": self.restart},
        }))
    }

    fn service(&self) -> Result<Value> {
        let port = json!({"protocol": "TCP", "port": self.port, "targetPort": self.port});
        Ok(json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"name": self.name, "labels": labels(&self.labels)?},
            "spec": {"selector": self.pod_labels()?, "ports": [port]},
        }))
    }
}

fn item(plural: &str, object: Value) -> Item {
    Item::of(Rc::new(Resource::known("v1", plural, object.kind(), true)), object)
}

impl Following {
    async fn follow(&self, session: &Session, pod: &Item) -> Result {
        let started =
            self.await_pod(session, pod, |pod| has_ended(pod) || true_condition(pod, "Ready").is_some()).await?.object;
        let container = started.text("/spec/containers/0/name");
        let mut is_attached = self.stdin && !has_ended(&started);
        if is_attached {
            let streams = Streams { container: Some(container.into()), stdin: true, tty: self.tty, quiet: self.quiet };
            // A quick container may be gone by now.
            if let Err(error) = streams.connect(session, &started, &[]).await {
                session.warn(format_args!("couldn't attach to pod/{}, so its log follows: {error}", pod.name));
                is_attached = false;
            }
        }
        if !is_attached {
            let log = Request::get(pod.path("log")?).query("container", container);
            let mut log = session.open(log.query("follow", "true")).await?;
            while let Some(chunk) = next_chunk(&mut log).await? {
                session.print(chunk)?;
            }
        }
        if self.leave_stdin_open || pod.object["spec"]["restartPolicy"] == "Always" {
            return Ok(());
        }
        let ended = self.await_pod(session, pod, has_ended).await?.object;
        if ended["status"]["phase"] == "Succeeded" {
            return Ok(());
        }
        let end = &ended["status"]["containerStatuses"][0]["state"]["terminated"];
        let code = end["exitCode"].as_u64().and_then(|code| u8::try_from(code).ok()).filter(|code| *code > 0);
        let (reason, message) = (end.text("/reason"), end.text("/message"));
        let cause = format!("pod {}/{} terminated ({reason})\n{message}", pod.namespace, pod.name);
        Err(Error::Exit(code.unwrap_or(1), Some(Box::new(Error::Plain(cause.trim_end().into())))))
    }

    async fn await_pod(&self, session: &Session, pod: &Item, condition: fn(&Value) -> bool) -> Result<Item> {
        let mut last = pod.clone();
        let watch = session.watch_until(pod, |object| {
            let Some(object) = object else { bail!("pod {:?} was deleted", pod.name) };
            last.object.clone_from(object);
            Ok(condition(object))
        });
        let limited = tokio::time::timeout(self.pod_running_timeout, watch);
        match session.with_progress(format!("waiting for pod/{}", pod.name), limited).await {
            Ok(result) => result.map(|()| last),
            Err(_) => bail!("timed out waiting for the condition"),
        }
    }

    async fn remove(&self, session: &Session, item: &Item) -> Result {
        match self.deletion.delete(session, item, DryRun::None).await {
            Err(error) if !error.is_not_found() => Err(error),
            Ok(_) if !self.quiet => session.println(self.deletion.outcome(item)),
            _ => Ok(()),
        }
    }
}
