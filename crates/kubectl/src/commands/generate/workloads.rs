//! Deployments, Jobs and CronJobs.

use clap::Args;
use serde_json::{Value, json};

use super::Recipe;
use crate::client::Resource;
use crate::error::{Result, bail};
use crate::input::Selection;
use crate::object::ObjectExt;
use crate::session::Session;

const DEPLOYMENT_EXAMPLES: &str = "Examples:
  # Run three copies of an image
  keelctl create deployment web --image=nginx --replicas=3 --port=80

  # Print a manifest to start from, with a command of its own
  keelctl create deployment idle --image=busybox --dry-run=client -o yaml -- sleep 3600";

#[derive(Args)]
#[command(after_help = DEPLOYMENT_EXAMPLES)]
pub(crate) struct Deployment {
    /// The image to run; each further one adds a container
    #[arg(long, required = true, value_delimiter = ',')]
    image: Vec<String>,
    /// How many pods to run
    #[arg(short = 'r', long, value_name = "COUNT", default_value_t = 1)]
    replicas: i32,
    /// The port on which the first container listens
    #[arg(long)]
    port: Option<i32>,
    /// The command to run in place of the image's
    #[arg(last = true)]
    command: Vec<String>,
}

impl Recipe for Deployment {
    fn resource() -> Resource {
        Resource::known("apps/v1", "deployments", "Deployment", true)
    }

    async fn build(&self, name: &str, _: &Session) -> Result<Value> {
        if self.image.len() > 1 && !self.command.is_empty() {
            bail!("cannot specify multiple --image options and command");
        }
        let mut port = self.port.filter(|port| *port >= 0).map(|port| json!([{"containerPort": port}]));
        let container = |image: &String| {
            let name = container_name(image);
            json!({"name": name, "image": image, "command": self.command, "ports": port.take()})
        };
        let containers: Value = self.image.iter().map(container).collect();
        let labels = json!({"app": name});
        Ok(json!({
            "metadata": {"labels": labels},
            "spec": {
                "replicas": self.replicas,
                "selector": {"matchLabels": labels},
                "template": {"metadata": {"labels": labels}, "spec": {"containers": containers}},
            },
        }))
    }
}

/// The image's last word. One that has to be altered gets a random end, so that it clashes with no other.
fn container_name(image: &str) -> String {
    let name = image.rsplit('/').next().and_then(|last| last.split([':', '@']).next()).unwrap_or(image);
    if !name.contains(['_', '.']) {
        return name.to_owned();
    }
    let end: String = std::iter::repeat_with(fastrand::lowercase).take(5).collect();
    format!("{}-{end}", name.replace(['_', '.'], "-"))
}

fn job_spec(name: &str, image: &str, command: &[String], restart_policy: &str) -> Value {
    let container = json!({"name": name, "image": image, "command": command});
    json!({"template": {"spec": {"containers": [container], "restartPolicy": restart_policy}}})
}

const JOB_EXAMPLES: &str = "Examples:
  # Run a command once
  keelctl create job today --image=busybox -- date

  # Run a CronJob's job now
  keelctl create job extra-backup --from=cronjob/backup";

#[derive(Args)]
#[command(after_help = JOB_EXAMPLES)]
pub(crate) struct Job {
    /// The image to run
    #[arg(long)]
    image: Option<String>,
    /// The CronJob to copy the job from, as cronjob/NAME
    #[arg(long, value_name = "CRONJOB")]
    from: Option<String>,
    /// The command to run in place of the image's
    #[arg(last = true)]
    command: Vec<String>,
}

impl Recipe for Job {
    fn resource() -> Resource {
        Resource::known("batch/v1", "jobs", "Job", true)
    }

    async fn build(&self, name: &str, session: &Session) -> Result<Value> {
        let from = match (&self.image, &self.from) {
            (Some(image), None) => return Ok(json!({"spec": job_spec(name, image, &self.command, "Never")})),
            (None, Some(from)) if self.command.is_empty() => std::slice::from_ref(from),
            (None, Some(_)) => bail!("cannot specify --from and command"),
            _ => bail!("either --image or --from must be specified"),
        };
        let found = Selection { arguments: from, ..Selection::default() }.fetch(session).await?.all()?;
        let owner = match found.as_slice() {
            [item] if item.resource.qualified_kind() == "cronjob.batch" => &item.object,
            _ => bail!("from must be an existing cronjob"),
        };
        let template = &owner["spec"]["jobTemplate"];
        let mut annotations = template["metadata"]["annotations"].clone();
        annotations.map_mut(&[]).entry("cronjob.kubernetes.io/instantiate").or_insert("manual".into());
        let reference = json!({
            "apiVersion": "batch/v1",
            "kind": "CronJob",
            "name": owner.name(),
            "uid": owner["metadata"]["uid"],
            "controller": true,
        });
        let labels = &template["metadata"]["labels"];
        Ok(json!({
            "metadata": {"annotations": annotations, "labels": labels, "ownerReferences": [reference]},
            "spec": template["spec"],
        }))
    }
}

const CRON_JOB_EXAMPLES: &str = "Examples:
  # Run a command at three every night
  keelctl create cronjob backup --image=backup:1 --schedule='0 3 * * *' -- save --all";

#[derive(Args)]
#[command(after_help = CRON_JOB_EXAMPLES)]
pub(crate) struct CronJob {
    /// The image to run
    #[arg(long)]
    image: String,
    /// When to run, in cron's format
    #[arg(long)]
    schedule: String,
    /// Whether a failed container restarts in its pod: OnFailure or Never
    #[arg(long, value_name = "POLICY", default_value = "OnFailure")]
    restart: String,
    /// The command to run in place of the image's
    #[arg(last = true)]
    command: Vec<String>,
}

impl Recipe for CronJob {
    fn resource() -> Resource {
        Resource::known("batch/v1", "cronjobs", "CronJob", true)
    }

    async fn build(&self, name: &str, _: &Session) -> Result<Value> {
        let job =
            json!({"metadata": {"name": name}, "spec": job_spec(name, &self.image, &self.command, &self.restart)});
        Ok(json!({"spec": {"schedule": self.schedule, "jobTemplate": job}}))
    }
}
