//! `auth can-i`.

use clap::Args;
use serde_json::{Value, json};

use super::review;
use crate::error::{Error, Result, bail};
use crate::object::ObjectExt;
use crate::print::{Table, rules};
use crate::session::Session;

const EXAMPLES: &str = "The exit code is 0 for yes and 1 for no.

Examples:
  # May I read the logs of a pod?
  keelctl auth can-i get pods/web --subresource=log

  # Everything that a service account may do in a namespace
  keelctl auth can-i --list -n shop --as=system:serviceaccount:shop:builder";

const RESOURCE_VERBS: &str =
    "* get list watch create update patch delete deletecollection use bind impersonate approve sign escalate attest";
const URL_VERBS: &str = "* get put post head options delete patch";

/// Ask whether an action is allowed
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct CanI {
    /// Such as get, create or *
    verb: Option<String>,
    /// TYPE, TYPE/NAME, or a path such as /healthz
    target: Option<String>,
    /// Ask about all namespaces
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Ask about a subresource, such as log or scale
    #[arg(long, value_name = "NAME")]
    subresource: Option<String>,
    /// Answer with the exit code alone
    #[arg(short = 'q', long)]
    quiet: bool,
    /// List all that is allowed
    #[arg(long)]
    list: bool,
    /// Leave out the list's line of headers
    #[arg(long)]
    no_headers: bool,
}

impl CanI {
    pub(super) async fn run(self, session: &Session) -> Result {
        let namespace = if self.all_namespaces { String::new() } else { session.namespace()? };
        if self.list {
            return self.list_rules(&namespace, session).await;
        }
        let (Some(verb), Some(target)) = (&self.verb, &self.target) else {
            bail!("give a verb, and a type, TYPE/NAME or a path");
        };
        let (spec, verbs) = match (target.starts_with('/'), &self.subresource) {
            _ if self.no_headers => bail!("--no-headers needs --list"),
            (true, Some(_)) => bail!("a path has no --subresource"),
            (true, None) => (json!({"nonResourceAttributes": {"verb": verb, "path": target}}), URL_VERBS),
            (false, _) => {
                (json!({"resourceAttributes": self.attributes(target, &namespace, session).await?}), RESOURCE_VERBS)
            }
        };
        if !self.all_namespaces && !verbs.split(' ').any(|known| known == verb) {
            session.warn(format_args!("verb '{verb}' is not a known verb"));
        }
        let answer = review(session, "authorization", "SelfSubjectAccessReview", json!({"spec": spec})).await?;
        let is_allowed = answer["status"]["allowed"] == true;
        let mut words = vec!["no", answer.text("/status/reason"), answer.text("/status/evaluationError")];
        words.retain(|words| !words.is_empty());
        if !self.quiet {
            session.println(if is_allowed { "yes".to_owned() } else { words.join(" - ") })?;
        }
        if is_allowed { Ok(()) } else { Err(Error::Exit(1, None)) }
    }

    /// A type that the server lacks is asked about all the same, since rules may name anything.
    async fn attributes(&self, target: &str, namespace: &str, session: &Session) -> Result<Value> {
        let (kind, name) = target.split_once('/').unwrap_or((target, ""));
        let known = if kind == "*" { None } else { session.resource(kind).await.ok() };
        match &known {
            Some(known) if !known.namespaced && !self.all_namespaces => {
                session.warn(format_args!("resource '{}' is not namespace scoped", known.qualified_plural()));
            }
            None if !["*", "users", "groups"].contains(&kind) => {
                session.warn(format_args!("the server doesn't have a resource type '{kind}'"));
            }
            _ => {}
        }
        let (group, resource) = known.as_ref().map_or(("", kind), |known| (&known.group, &known.plural));
        Ok(json!({
            "namespace": namespace, "verb": self.verb, "group": group, "resource": resource,
            "subresource": self.subresource, "name": name,
        }))
    }

    async fn list_rules(&self, namespace: &str, session: &Session) -> Result {
        if self.verb.is_some() || self.quiet || self.all_namespaces || self.subresource.is_some() {
            bail!("--list takes no arguments, and none of --quiet, --all-namespaces and --subresource");
        }
        let question = json!({"spec": {"namespace": namespace}});
        let answer = review(session, "authorization", "SelfSubjectRulesReview", question).await?;
        if answer["status"]["incomplete"] == true {
            session.warn(format_args!("the list may be incomplete: {}", answer.text("/status/evaluationError")));
        }
        let mut table = Table::default();
        if !self.no_headers {
            table.row(rules::HEADERS);
        }
        for row in
            rules::rows(answer.list("/status/resourceRules").iter().chain(answer.list("/status/nonResourceRules")))
        {
            table.row(row);
        }
        session.print(table.flush())
    }
}
