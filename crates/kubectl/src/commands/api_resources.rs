//! `api-resources` and `api-versions`.

use clap::Args;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::meta::APIResourceList;
use serde_json::json;

use crate::client::Resource;
use crate::error::{Result, bail};
use crate::flags::{self, DryRun};
use crate::print::{PrintFlags, Table};
use crate::session::Session;

const EXAMPLES: &str = "Examples:
  # The types of one group, with their verbs
  keelctl api-resources --api-group=apps -o wide

  # Every type that can be listed in a namespace
  keelctl api-resources --namespaced --verbs=list -o name";

/// List the types that the server serves
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct ApiResources {
    /// Only those of this group; an empty one is the core group
    #[arg(long, value_name = "GROUP")]
    api_group: Option<String>,
    /// Only those that live in namespaces; with =false, only the others
    #[arg(long, value_name = "BOOL", value_parser = flags::boolean)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    namespaced: Option<bool>,
    /// Only those that have all these verbs
    #[arg(long, value_delimiter = ',')]
    verbs: Vec<String>,
    /// Only those that are in all these categories
    #[arg(long, value_delimiter = ',')]
    categories: Vec<String>,
    /// The order, in place of that by group
    #[arg(long, value_name = "COLUMN", value_parser = ["name", "kind"])]
    sort_by: Option<String>,
    /// The format
    #[arg(short = 'o', long, value_name = "FORMAT", value_parser = ["wide", "name", "json", "yaml"])]
    output: Option<String>,
    /// Leave out the line of headers
    #[arg(long)]
    no_headers: bool,
    /// Use what an earlier command has learned, if that is recent
    #[arg(long)]
    cached: bool,
}

impl ApiResources {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let discovery = if self.cached { session.discovery().await? } else { session.refresh_discovery().await? };
        let mut resources: Vec<&Resource> =
            discovery.preferred().map(AsRef::as_ref).filter(|resource| self.selects(resource)).collect();
        resources.sort_by_key(|resource| match self.sort_by.as_deref() {
            Some("name") => (&resource.plural, &resource.plural),
            Some(_) => (&resource.kind, &resource.plural),
            None => (&resource.group, &resource.plural),
        });
        match self.output.as_deref() {
            Some("name") => {
                session.print(resources.iter().map(|found| found.qualified_plural() + "\n").collect::<String>())
            }
            Some("json" | "yaml") => self.print_list(&resources, session),
            format => session.print(self.table(&resources, if format.is_some() { 7 } else { 5 })),
        }?;
        match discovery.unavailable.join(", ").as_str() {
            "" => Ok(()),
            versions => bail!("unable to retrieve the complete list of server APIs: {versions}"),
        }
    }

    fn selects(&self, resource: &Resource) -> bool {
        !resource.verbs.is_empty()
            && self.api_group.as_ref().is_none_or(|group| *group == resource.group)
            && self.namespaced.is_none_or(|namespaced| namespaced == resource.namespaced)
            && self.verbs.iter().all(|verb| resource.verbs.contains(verb))
            && self.categories.iter().all(|category| resource.categories.contains(category))
    }

    fn table(&self, resources: &[&Resource], columns: usize) -> String {
        let mut table = Table::default();
        if !self.no_headers {
            let headers = ["NAME", "SHORTNAMES", "APIVERSION", "NAMESPACED", "KIND", "VERBS", "CATEGORIES"];
            table.row(headers.into_iter().take(columns));
        }
        for found in resources {
            let [short, verbs, categories] =
                [&found.short_names, &found.verbs, &found.categories].map(|all| all.join(","));
            let (name, kind) = (found.plural.clone(), found.kind.clone());
            let cells = [name, short, found.api_version(), found.namespaced.to_string(), kind, verbs, categories];
            table.row(cells.into_iter().take(columns));
        }
        table.flush()
    }

    fn print_list(&self, resources: &[&Resource], session: &Session) -> Result {
        let entry = |found: &&Resource| {
            json!({
                "name": found.plural, "singularName": found.singular, "namespaced": found.namespaced,
                "group": found.group, "version": found.version, "kind": found.kind, "verbs": found.verbs,
                "shortNames": found.short_names, "categories": found.categories,
            })
        };
        let entries: Vec<_> = resources.iter().map(entry).collect();
        let list = json!({"kind": "APIResourceList", "apiVersion": "v1", "resources": entries});
        let printer = PrintFlags { output: self.output.clone(), ..PrintFlags::default() }.printer(DryRun::None)?;
        printer.print_typed(session, &json::from_value::<APIResourceList>(&list)?, "")
    }
}

/// List the groups and versions that the server serves
#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl api-versions")]
pub(crate) struct ApiVersions {}

impl ApiVersions {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let discovery = session.refresh_discovery().await?;
        let mut versions = discovery.api_versions.clone();
        versions.retain(|version| !discovery.unavailable.contains(version));
        versions.sort();
        session.print(versions.into_iter().map(|version| version + "\n").collect::<String>())
    }
}
