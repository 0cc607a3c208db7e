//! `auth reconcile`: adding what roles and bindings lack, without taking away what others added.

use std::rc::Rc;

use clap::Args;
use keelson_api::rbac::v1::PolicyRule;
use keelson_apimachinery::codec::json;
use serde_json::{Value, json};

use crate::client::{Item, Resource, WriteOptions};
use crate::error::{Result, bail};
use crate::flags::{DryRun, DryRunFlag, FileFlags};
use crate::input::{Found, Selection};
use crate::object::ObjectExt;
use crate::print::PrintFlags;
use crate::session::Session;
use crate::typed;

const EXAMPLES: &str = "Unlike apply, it can change the role of a binding, which it does by making the binding anew.

Examples:
  # See what would change
  keelctl auth reconcile -f rbac.yaml --dry-run=client

  # Leave exactly the rules and subjects of the file
  keelctl auth reconcile -f rbac.yaml --remove-extra-permissions --remove-extra-subjects";

const GROUP: &str = "rbac.authorization.k8s.io";
/// An object with this annotation set to `false` is left alone.
const AUTOUPDATE: &str = "rbac.authorization.kubernetes.io/autoupdate";
const MAX_ATTEMPTS: usize = 4;

/// Give roles and bindings the rules and subjects of a manifest
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Reconcile {
    #[command(flatten)]
    files: FileFlags,
    /// Also take away the rules that the manifest lacks
    #[arg(long)]
    remove_extra_permissions: bool,
    /// Also take away the subjects that the manifest lacks
    #[arg(long)]
    remove_extra_subjects: bool,
    #[command(flatten)]
    dry_run: DryRunFlag,
    #[command(flatten)]
    print: PrintFlags,
}

impl Reconcile {
    pub(super) async fn run(self, session: &Session) -> Result {
        self.files.require()?;
        let printer = self.print.printer(self.dry_run.mode)?;
        let selection = Selection { files: Some(&self.files), ..Selection::default() };
        let Found { items, mut errors, .. } = selection.load(session).await?;
        for mut item in items.into_iter().filter(|item| item.resource.group == GROUP) {
            if item.resource.version != "v1" {
                bail!("only {GROUP}/v1 is supported, not {}", item.resource.api_version());
            }
            item.object = typed::normalize(item.object)?;
            let mut result = self.reconcile(&item, session).await;
            for _ in 1..MAX_ATTEMPTS {
                if result.as_ref().is_err_and(|error| error.status() == Some(409)) {
                    result = self.reconcile(&item, session).await;
                }
            }
            errors.keep(result.and_then(|object| typed::print(session, &printer, object, "reconciled")));
        }
        errors.finish()
    }

    async fn reconcile(&self, wanted: &Item, session: &Session) -> Result<Value> {
        let options = WriteOptions { dry_run: self.dry_run.mode, ..WriteOptions::default() };
        let Some(stored) = session.get_if_exists(wanted).await? else {
            if options.dry_run == DryRun::None && !wanted.namespace.is_empty() {
                ensure_namespace(&wanted.namespace, session).await?;
            }
            session.eprintln("\treconciliation required create");
            return session.create(wanted, &options).await;
        };
        let keeps_role = stored["roleRef"]["kind"] == wanted.object["roleRef"]["kind"]
            && stored["roleRef"]["name"] == wanted.object["roleRef"]["name"];
        let mut notes = Vec::new();
        let object = if keeps_role { self.merge(&stored, &wanted.object, &mut notes)? } else { wanted.object.clone() };
        if object == stored {
            return Ok(stored);
        }
        let work = if keeps_role { "update" } else { "recreate" };
        if stored["metadata"]["annotations"][AUTOUPDATE] == "false" {
            session.eprintln(format_args!("\treconciliation required {work}, but {AUTOUPDATE} is false"));
            return Ok(object);
        }
        session.eprintln(format_args!("\treconciliation required {work}{}", notes.concat()));
        let item = Item { object, ..wanted.clone() };
        match options.dry_run {
            _ if keeps_role => session.replace(&item, &options).await,
            DryRun::None => {
                // A binding that the server would refuse must not cost the one that it has.
                match session.create(&item, &WriteOptions { dry_run: DryRun::Server, ..options.clone() }).await {
                    Err(error) if error.status() != Some(409) => return Err(error),
                    _ => session.delete(&item, &json!({"preconditions": {"uid": stored["metadata"]["uid"]}})).await?,
                };
                session.create(&item, &options).await
            }
            _ => Ok(item.object),
        }
    }

    /// The stored object with what it lacks. `notes` gets a line for each rule and subject that comes or goes.
    fn merge(&self, stored: &Value, wanted: &Value, notes: &mut Vec<String>) -> Result<Value> {
        let mut merged = stored.clone();
        for field in ["labels", "annotations"] {
            for (key, value) in wanted["metadata"][field].as_object().into_iter().flatten() {
                merged.map_mut(&["metadata", field]).entry(key).or_insert_with(|| value.clone());
            }
        }
        // The rules of an aggregated role are its controller's.
        let is_aggregated = wanted.get("aggregationRule").is_some();
        let lists: [(&[&str], bool, Lack); 3] = [
            (&["rules"], self.remove_extra_permissions && !is_aggregated, missing_rules),
            (&["aggregationRule", "clusterRoleSelectors"], self.remove_extra_permissions, missing_items),
            (&["subjects"], self.remove_extra_subjects, missing_items),
        ];
        for (path, removes_extra, lack) in lists {
            let pointer = format!("/{}", path.join("/"));
            let (held, asked) = (stored.list(&pointer), wanted.list(&pointer));
            let (missing, extra) = (lack(held, asked)?, if removes_extra { lack(asked, held)? } else { Vec::new() });
            notes.extend(missing.iter().map(|item| format!("\n\tadded to {}: {item}", path[0])));
            notes.extend(extra.iter().map(|item| format!("\n\tremoved from {}: {item}", path[0])));
            if !missing.is_empty() || !extra.is_empty() {
                merged.set(path, if removes_extra { asked.to_vec() } else { [held, &missing].concat() });
            }
        }
        if !is_aggregated {
            merged.unset(&["aggregationRule"]);
        }
        Ok(merged)
    }
}

/// What the first list lacks of the second.
type Lack = fn(&[Value], &[Value]) -> Result<Vec<Value>>;

fn missing_rules(held: &[Value], wanted: &[Value]) -> Result<Vec<Value>> {
    let read = |rules: &[Value]| rules.iter().map(json::from_value).collect::<Result<Vec<PolicyRule>, _>>();
    let (held, wanted) = (read(held)?, read(wanted)?);
    Ok(PolicyRule::missing(&held.iter().collect::<Vec<_>>(), &wanted).map(|rule| json::to_value(&rule)).collect())
}

fn missing_items(held: &[Value], wanted: &[Value]) -> Result<Vec<Value>> {
    // The server fills in a subject's group, which follows from its kind.
    let bare = |item: &Value| {
        let mut item = item.clone();
        item.unset(&["apiGroup"]);
        item
    };
    let held: Vec<_> = held.iter().map(bare).collect();
    Ok(wanted.iter().filter(|item| !held.contains(&bare(item))).cloned().collect())
}

/// Without the right to see or make the namespace, the write that follows tells whether it exists.
async fn ensure_namespace(name: &str, session: &Session) -> Result {
    let namespaces = Rc::new(Resource::known("v1", "namespaces", "Namespace", false));
    let item = Item::of(namespaces, json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
    if session.get(&item, "").await.is_ok() {
        return Ok(());
    }
    match session.create(&item, &WriteOptions::default()).await {
        Err(error) if !matches!(error.status(), Some(403 | 409)) => Err(error),
        _ => Ok(()),
    }
}
