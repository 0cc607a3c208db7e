//! `auth`: who the user is, what the user may do, and bringing RBAC objects up to date.

mod can_i;
mod reconcile;

use clap::{Args, Subcommand};
use http::Method;
use keelson_api::authentication::v1::SelfSubjectReview;
use keelson_apimachinery::codec::json;
use serde_json::{Value, json};

use crate::client::Request;
use crate::error::Result;
use crate::flags::DryRun;
use crate::print::{PrintFlags, Table, go_text};
use crate::session::Session;

/// Check identity and permissions
#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl auth whoami\n  keelctl auth can-i delete pods")]
#[command(arg_required_else_help = true)]
pub(crate) struct Auth {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    CanI(can_i::CanI),
    Reconcile(reconcile::Reconcile),
    /// Print who the server takes you for
    #[command(after_help = "Examples:\n  keelctl auth whoami\n  keelctl auth whoami --context=staging -o yaml")]
    Whoami {
        #[command(flatten)]
        print: PrintFlags,
    },
}

impl Auth {
    pub(crate) async fn run(self, session: &Session) -> Result {
        match self.action {
            Action::CanI(command) => command.run(session).await,
            Action::Reconcile(command) => command.run(session).await,
            Action::Whoami { print } => whoami(&print, session).await,
        }
    }
}

/// Posts a review, and returns it with its answer.
async fn review(session: &Session, group: &str, kind: &str, mut body: Value) -> Result<Value> {
    (body["apiVersion"], body["kind"]) = (format!("{group}.k8s.io/v1").into(), kind.into());
    let path = format!("/apis/{group}.k8s.io/v1/{}s", kind.to_lowercase());
    session.send(Request::new(Method::POST, path).json(&body)).await
}

async fn whoami(print: &PrintFlags, session: &Session) -> Result {
    let printer = print.printer(DryRun::None)?;
    let answer = review(session, "authentication", "SelfSubjectReview", json!({})).await?;
    if !print.format().is_empty() {
        return printer.print_typed(session, &json::from_value::<SelfSubjectReview>(&answer)?, "");
    }
    let (user, mut table) = (&answer["status"]["userInfo"], Table::default());
    table.row(["ATTRIBUTE", "VALUE"]);
    for (label, key) in [("Username", "username"), ("UID", "uid"), ("Groups", "groups")] {
        if let Some(value) = user.get(key) {
            table.row([label, &go_text(value)]);
        }
    }
    for (key, values) in user["extra"].as_object().into_iter().flatten() {
        table.row([format!("Extra: {key}"), go_text(values)]);
    }
    session.print(table.flush())
}
