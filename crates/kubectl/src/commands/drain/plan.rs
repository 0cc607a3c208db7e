//! Which pods of a node may go.

use std::collections::BTreeMap;
use std::rc::Rc;

use clap::Args;
use jiff::Timestamp;
use keelson_apimachinery::selector::FieldSelector;
use serde_json::Value;

use crate::client::{Item, Resource};
use crate::error::{Error, Errors, Result};
use crate::object::{ObjectExt, controller};
use crate::pods;
use crate::session::Session;

#[derive(Args)]
pub(super) struct Policy {
    /// Only the pods with these labels
    #[arg(long, value_name = "SELECTOR")]
    pod_selector: Option<String>,
    /// Also remove pods that no controller will replace
    #[arg(long)]
    force: bool,
    /// Leave the pods of DaemonSets, and go on
    #[arg(long)]
    ignore_daemonsets: bool,
    /// Also remove pods that have emptyDir volumes, whose data is lost
    #[arg(long)]
    delete_emptydir_data: bool,
    /// Disregard pods that have been due to end for longer than this
    #[arg(long, value_name = "SECONDS", default_value_t = 0)]
    pub(super) skip_wait_for_delete_timeout: i64,
}

/// Why a pod is not simply removed.
struct Concern {
    pods: &'static str,
    flag: &'static str,
    is_waived: bool,
    stays: bool,
}

impl Policy {
    /// Fails if a pod needs a flag that was not given.
    pub(super) async fn pods_to_remove(&self, node: &str, session: &Session) -> Result<Vec<Item>> {
        let (resource, fields) = (Rc::new(pods::resource()), FieldSelector::equals("spec.nodeName", node).to_string());
        let (mut removed, mut notices) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for pod in session.list(&resource, "", self.pod_selector.as_deref().unwrap_or_default(), &fields).await? {
            if self.is_overdue(&pod) || pod["metadata"]["annotations"].get(pods::MIRROR).is_some() {
                continue;
            }
            let concerns = self.concerns(&pod, session).await?;
            for Concern { pods, flag, is_waived, stays } in &concerns {
                let text = match (is_waived, stays) {
                    (false, _) => format!("cannot delete {pods} (use {flag} to override)"),
                    (true, false) => format!("deleting {pods}"),
                    (true, true) => format!("ignoring {pods}"),
                };
                notices.entry((*is_waived, text)).or_default().push(format!("{}/{}", pod.namespace(), pod.name()));
            }
            if !concerns.iter().any(|concern| concern.stays) {
                removed.push(Item::of(resource.clone(), pod));
            }
        }
        let mut errors = Errors::default();
        for ((is_waived, text), names) in notices {
            if !is_waived {
                errors.push(Error::new(format!("{text}: {}", names.join(", "))));
            } else if errors.is_empty() {
                session.warn(format_args!("{text}: {}", names.join(", ")));
            }
        }
        errors.finish().map(|()| removed)
    }

    async fn concerns(&self, pod: &Value, session: &Session) -> Result<Vec<Concern>> {
        if pods::has_ended(pod) {
            return Ok(Vec::new());
        }
        let mut owner = controller(pod);
        if let Some(set) = owner.filter(|owner| owner.kind() == "DaemonSet" && owner.api_version() == "apps/v1") {
            let sets = Rc::new(Resource::known("apps/v1", "daemonsets", "DaemonSet", true));
            if session.get_if_exists(&Item::named(sets, pod.namespace(), set.text("/name"))).await?.is_some() {
                let (pods, flag) = ("DaemonSet-managed Pods", "--ignore-daemonsets");
                return Ok(vec![Concern { pods, flag, is_waived: self.ignore_daemonsets, stays: true }]);
            }
            owner = None;
        }
        let has_data = pod.list("/spec/volumes").iter().any(|volume| volume.get("emptyDir").is_some());
        let concerns = [
            has_data.then_some(("Pods with local storage", "--delete-emptydir-data", self.delete_emptydir_data)),
            owner.is_none().then_some(("Pods that declare no controller", "--force", self.force)),
        ];
        let concern = |(pods, flag, is_waived)| Concern { pods, flag, is_waived, stays: false };
        Ok(concerns.into_iter().flatten().map(concern).collect())
    }

    pub(super) fn is_overdue(&self, pod: &Value) -> bool {
        let (limit, due) = (self.skip_wait_for_delete_timeout, pod.text("/metadata/deletionTimestamp").parse());
        limit > 0 && due.is_ok_and(|due| Timestamp::now().duration_since(due).as_secs() > limit)
    }
}
