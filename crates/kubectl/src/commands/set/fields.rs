//! `set selector`, `set serviceaccount` and `set subject`.

use clap::Args;

use super::{IfUnchanged, SetFlags, pod_spec};
use crate::commands::generate::{SubjectFlags, label_selector};
use crate::error::{Result, bail};
use crate::object::ObjectExt;
use crate::session::Session;

/// Replace the selector of Services
#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl set selector service/web app=web,track=stable")]
pub(super) struct Selector {
    /// TYPE NAME or TYPE/NAME, then the labels to select
    #[arg(value_name = "ARGUMENT")]
    arguments: Vec<String>,
    /// Only if the Service still has this resource version
    #[arg(long, value_name = "VERSION")]
    resource_version: Option<String>,
    #[command(flatten)]
    flags: SetFlags,
}

impl Selector {
    pub(super) async fn run(self, session: &Session) -> Result {
        let Some((selector, objects)) = self.arguments.split_last() else { bail!("one selector is required") };
        let selector = label_selector(selector)?;
        if !selector.list("/matchExpressions").is_empty() {
            bail!("a Service selects only by key=value");
        }
        let update = self.flags.update(session, objects, ("selector updated", IfUnchanged::Report), |object, _| {
            if (object.group(), object.kind()) != ("", "Service") {
                bail!("setting a selector is only supported for Services");
            }
            object.set(&["spec", "selector"], selector["matchLabels"].clone());
            if let Some(version) = &self.resource_version {
                object.set(&["metadata", "resourceVersion"], version.as_str());
            }
            Ok(())
        });
        update.await
    }
}

/// Change the ServiceAccount that pods run as
#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl set serviceaccount deployment/web robot")]
pub(super) struct ServiceAccount {
    /// TYPE NAME or TYPE/NAME, then the ServiceAccount
    #[arg(value_name = "ARGUMENT")]
    arguments: Vec<String>,
    #[command(flatten)]
    flags: SetFlags,
}

impl ServiceAccount {
    pub(super) async fn run(self, session: &Session) -> Result {
        let Some((account, objects)) = self.arguments.split_last() else { bail!("serviceaccount is required") };
        let outcome = ("serviceaccount updated", IfUnchanged::Report);
        let update = self.flags.update(session, objects, outcome, |object, _| {
            pod_spec(object).map(|spec| spec.set(&["serviceAccountName"], account.as_str()))
        });
        update.await
    }
}

/// Add users, groups or ServiceAccounts to RoleBindings and ClusterRoleBindings
#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl set subject rolebinding/editors --user=bob --serviceaccount=ci:robot")]
pub(super) struct Subject {
    /// TYPE NAME…, or TYPE/NAME…
    #[arg(value_name = "OBJECT")]
    arguments: Vec<String>,
    #[command(flatten)]
    subjects: SubjectFlags,
    #[command(flatten)]
    flags: SetFlags,
}

impl Subject {
    pub(super) async fn run(mut self, session: &Session) -> Result {
        self.subjects.sort();
        let outcome = ("subjects updated", IfUnchanged::Skip);
        let update = self.flags.update(session, &self.arguments, outcome, |binding, _| {
            let added = match binding.kind() {
                "RoleBinding" => self.subjects.subjects(&session.namespace()?)?,
                "ClusterRoleBinding" => self.subjects.subjects("")?,
                _ => bail!("setting subjects is only supported for RoleBinding/ClusterRoleBinding"),
            };
            if added.is_empty() {
                bail!("you must specify at least one value of user, group or serviceaccount");
            }
            let mut subjects = binding.list("/subjects").to_vec();
            for subject in added {
                if !subjects.contains(&subject) {
                    subjects.push(subject);
                }
            }
            binding.set(&["subjects"], subjects);
            Ok(())
        });
        update.await
    }
}
