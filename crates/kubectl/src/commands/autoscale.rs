//! `autoscale`.

use clap::Args;
use keelson_apimachinery::quantity::Quantity;
use serde_json::{Value, json};

use super::generate::CreationFlags;
use crate::change_cause::RecordFlag;
use crate::error::{Result, bail};
use crate::flags::{DryRun, FileFlags};
use crate::input::{Found, Selection};
use crate::session::Session;
use crate::typed;

const EXAMPLES: &str = "Examples:
  # Keep 2 to 10 pods, at about 70% of the CPU that they request
  keelctl autoscale deployment web --min=2 --max=10 --cpu=70%

  # Aim at an amount of memory for each pod
  keelctl autoscale statefulset cache --max=5 --memory=500Mi";

/// Create a HorizontalPodAutoscaler for anything that can be scaled
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Autoscale {
    /// TYPE NAME, or TYPE/NAME
    #[arg(value_name = "OBJECT")]
    arguments: Vec<String>,
    #[command(flatten)]
    files: FileFlags,
    /// The autoscaler's name, in place of the object's
    #[arg(long)]
    name: Option<String>,
    /// The fewest pods
    #[arg(long, value_name = "COUNT")]
    min: Option<i32>,
    /// The most pods
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(i32).range(1..))]
    max: i32,
    /// The average use of CPU to aim at: a share of the requests (70%), or an amount (500m, or just 500)
    #[arg(long, value_name = "TARGET")]
    cpu: Option<String>,
    /// The average use of memory to aim at: a share of the requests (70%), or an amount (200Mi, or just 200)
    #[arg(long, value_name = "TARGET")]
    memory: Option<String>,
    #[arg(long, hide = true, conflicts_with = "cpu")]
    cpu_percent: Option<i32>,
    #[command(flatten)]
    record: RecordFlag,
    #[command(flatten)]
    creation: CreationFlags,
}

impl Autoscale {
    pub(crate) async fn run(mut self, session: &Session) -> Result {
        if let Some(percent) = self.cpu_percent {
            session.warn("--cpu-percent is deprecated: use --cpu, as in --cpu=70%");
            self.cpu = (percent > 0).then(|| format!("{percent}%"));
        }
        if self.min.is_some_and(|min| min > self.max) {
            bail!("--max=MAXPODS must be larger or equal to --min=MINPODS");
        }
        let cpu = self.cpu.as_deref().map(|target| metric("cpu", target, "m"));
        let memory = self.memory.as_deref().map(|target| metric("memory", target, "Mi"));
        let metrics: Value = cpu.into_iter().chain(memory).collect::<Result<_>>()?;
        let printer = self.creation.printer()?;
        let selection = Selection { arguments: &self.arguments, files: Some(&self.files), ..Selection::default() };
        let Found { items, mut errors, .. } = selection.load(session).await?;
        if items.is_empty() && errors.is_empty() {
            bail!("no objects passed to autoscale");
        }
        for item in items {
            let autoscale = async {
                let target = &item.resource;
                if !target.subresources.iter().any(|name| name == "scale") {
                    bail!("cannot autoscale a {}: it has no scale subresource", target.kind);
                }
                let mut autoscaler = json!({
                    "apiVersion": "autoscaling/v2",
                    "kind": "HorizontalPodAutoscaler",
                    "metadata": {"name": self.name.as_ref().unwrap_or(&item.name)},
                    "spec": {
                        "scaleTargetRef": {"apiVersion": target.api_version(), "kind": target.kind, "name": item.name},
                        "minReplicas": self.min.filter(|min| *min > 0),
                        "maxReplicas": self.max,
                        "metrics": metrics,
                    },
                });
                self.record.annotate(session, &mut autoscaler);
                if self.creation.dry_run() == DryRun::Client {
                    return typed::print(session, &printer, autoscaler, "created");
                }
                let created =
                    self.creation.create_as(session, "kubectl-autoscale", "horizontalpodautoscalers", autoscaler);
                typed::print(session, &printer, created.await?, "autoscaled")
            };
            errors.keep(autoscale.await);
        }
        errors.finish()
    }
}

/// A bare number counts in `default_unit`.
fn metric(resource: &str, text: &str, default_unit: &str) -> Result<Value> {
    let text = text.trim();
    let unit = if text.parse::<f64>().is_ok() { default_unit } else { "" };
    let target = match (text.strip_suffix('%').map(str::parse::<u16>), format!("{text}{unit}").parse::<Quantity>()) {
        (Some(Ok(percent)), _) => json!({"type": "Utilization", "averageUtilization": percent}),
        (None, Ok(amount)) => json!({"type": "AverageValue", "averageValue": amount.to_string()}),
        _ => bail!("invalid resource {resource} value: {text}"),
    };
    Ok(json!({"type": "Resource", "resource": {"name": resource, "target": target}}))
}
