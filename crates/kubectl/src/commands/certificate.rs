//! `certificate approve` and `certificate deny`.

use clap::{Args, Subcommand};
use jiff::Timestamp;
use serde_json::json;

use crate::client::{Item, WriteOptions};
use crate::error::{Result, bail};
use crate::flags::{DryRun, FileFlags};
use crate::input::{Found, Selection, with_default_type};
use crate::object::ObjectExt;
use crate::print::PrintFlags;
use crate::session::Session;

const MAX_CONFLICTS: usize = 10;

/// Decide on certificate signing requests
#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl certificate approve carol", arg_required_else_help = true)]
pub(crate) struct Certificate {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Let the signer issue the certificate, with all the rights of the identity that it names
    #[command(after_help = "Examples:\n  keelctl describe csr carol\n  keelctl certificate approve carol")]
    Approve(Requests),
    /// Forbid the signer to issue the certificate
    #[command(after_help = "Examples:\n  keelctl certificate deny carol")]
    Deny(Requests),
}

#[derive(Args)]
struct Requests {
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    files: FileFlags,
    /// Write the decision even if the request has it
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    print: PrintFlags,
}

/// A condition as kubectl records it.
struct Decision {
    condition: &'static str,
    opposite: &'static str,
    reason: &'static str,
    verb: &'static str,
}

const APPROVE: Decision =
    Decision { condition: "Approved", opposite: "Denied", reason: "KubectlApprove", verb: "approve" };
const DENY: Decision = Decision { condition: "Denied", opposite: "Approved", reason: "KubectlDeny", verb: "deny" };

impl Certificate {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let (requests, decision) = match self.action {
            Action::Approve(requests) => (requests, APPROVE),
            Action::Deny(requests) => (requests, DENY),
        };
        if requests.names.is_empty() && requests.files.is_empty() {
            bail!("name the requests, or give their files with -f");
        }
        let printer = requests.print.printer(DryRun::None)?;
        let arguments = with_default_type("certificatesigningrequests", &requests.names);
        let selection = Selection { arguments: &arguments, files: Some(&requests.files), ..Selection::default() };
        let Found { items, mut errors, .. } = selection.fetch(session).await?;
        for item in items {
            let recorded = decision.record(item.clone(), requests.force, session).await;
            errors
                .keep(recorded.and_then(|()| printer.print(session, &item.object, &decision.condition.to_lowercase())));
        }
        errors.finish()
    }
}

impl Decision {
    async fn record(&self, mut item: Item, force: bool, session: &Session) -> Result {
        if item.resource.qualified_plural() != "certificatesigningrequests.certificates.k8s.io" {
            bail!("{} is not a certificate signing request", item.qualified_name());
        }
        let options = WriteOptions { subresource: "approval".into(), ..WriteOptions::default() };
        let mut conflicts = 0;
        loop {
            let mut conditions = item.object.list("/status/conditions").to_vec();
            let has = |wanted| conditions.iter().any(|condition| condition.text("/type") == wanted);
            match (has(self.opposite), has(self.condition)) {
                (true, _) => bail!("certificate signing request {:?} is already {}", item.name, self.opposite),
                (_, true) if !force => return Ok(()),
                (_, true) => {}
                (_, false) => conditions.push(json!({
                    "type": self.condition,
                    "status": "True",
                    "reason": self.reason,
                    "message": format!("This CSR was {} by kubectl certificate {}.", self.condition.to_lowercase(), self.verb),
                    "lastUpdateTime": format!("{:.0}", Timestamp::now()),
                })),
            }
            item.object.set(&["status", "conditions"], conditions);
            match session.replace(&item, &options).await {
                Err(error) if error.is_conflict() && conflicts < MAX_CONFLICTS => conflicts += 1,
                result => return result.map(drop),
            }
            item.object = session.get(&item, "").await?;
        }
    }
}
