//! `rollout pause`, `rollout resume` and `rollout restart`.

use clap::Args;
use serde_json::{Value, json};

use super::{Kind, Workloads};
use crate::client::{Item, PatchType, WriteOptions};
use crate::error::{Result, bail};
use crate::flags::DryRun;
use crate::input::Found;
use crate::print::PrintFlags;
use crate::session::Session;
use crate::typed;

const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";

#[derive(Args)]
pub(super) struct Steer {
    #[command(flatten)]
    workloads: Workloads,
    /// The name under which the server records who set the fields
    #[arg(long, value_name = "NAME", default_value = "kubectl-rollout")]
    field_manager: String,
    #[command(flatten)]
    print: PrintFlags,
}

#[derive(Clone, Copy)]
pub(super) enum Action {
    Pause,
    Resume,
    Restart,
}

impl Steer {
    pub(super) async fn run(self, session: &Session, action: Action) -> Result {
        let printer = self.print.printer(DryRun::None)?;
        let options = WriteOptions { field_manager: self.field_manager, ..WriteOptions::default() };
        let Found { items, mut errors, .. } = self.workloads.fetch_some(session).await?;
        for item in items {
            let steer = async {
                let (spec, outcome) = action.change(&item)?;
                let patch = json!({"spec": spec});
                let object = session.patch(&item, PatchType::Strategic, &patch, &options).await?;
                typed::print(session, &printer, object, outcome)
            };
            errors.keep(steer.await);
        }
        errors.finish()
    }
}

impl Action {
    /// The patch to the spec, and the word for its effect.
    fn change(self, item: &Item) -> Result<(Value, &'static str)> {
        let (name, spec) = (item.qualified_name(), &item.object["spec"]);
        match (self, Kind::of(item)?, spec["paused"] == true) {
            (Self::Restart, _, true) => bail!("{name}: can't restart paused deployment (run rollout resume first)"),
            (Self::Restart, ..) => {
                let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
                if spec["template"]["metadata"]["annotations"][RESTARTED_AT] == now {
                    bail!("{name} was restarted within this second: wait before restarting it again");
                }
                Ok((json!({"template": {"metadata": {"annotations": {RESTARTED_AT: now}}}}), "restarted"))
            }
            (Self::Pause, Kind::Deployment, false) => Ok((json!({"paused": true}), "paused")),
            (Self::Resume, Kind::Deployment, true) => Ok((json!({"paused": null}), "resumed")),
            (Self::Pause, Kind::Deployment, true) => bail!("{name} is already paused"),
            (Self::Resume, Kind::Deployment, false) => bail!("{name} is not paused"),
            _ => bail!("{name}: only a Deployment can be paused and resumed"),
        }
    }
}
