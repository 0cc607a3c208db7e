//! `explain`.

mod schemas;
mod wrap;

use clap::Args;
use keelson_apimachinery::meta::split_api_version;
use serde_json::Value;

use self::schemas::Schemas;
use crate::client::{Request, Resource};
use crate::error::{Result, bail};
use crate::object::ObjectExt;
use crate::session::Session;

const EXAMPLES: &str = "Examples:
  # What a field means, and the fields inside it
  keelctl explain deployment.spec.strategy

  # The names of all fields, at another version
  keelctl explain hpa --api-version=autoscaling/v1 --recursive";

/// Print the server's documentation of a type or one of its fields
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Explain {
    #[arg(value_name = "TYPE[.FIELD…]")]
    subject: String,
    /// The group and version, in place of the preferred ones
    #[arg(long, value_name = "GROUP/VERSION")]
    api_version: Option<String>,
    /// List the fields at every depth, without their descriptions
    #[arg(long)]
    recursive: bool,
    /// The format
    #[arg(short = 'o', long, value_name = "FORMAT", value_parser = ["plaintext"])]
    output: Option<String>,
}

impl Explain {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let (resource, fields) = self.subject(session).await?;
        let (root, index) = (if resource.group.is_empty() { "api" } else { "apis" }, Request::get("/openapi/v3"));
        let index = session.send(index).await?;
        let address = &index["paths"][format!("{root}/{}", resource.api_version())]["serverRelativeURL"];
        let Some(address) = address.as_str() else { bail!("the server documents no {}", resource.api_version()) };
        let document = session.send(Request::get(address)).await?;
        let schemas = Schemas(&document["components"]["schemas"]);
        let is_it = |named: &Value| {
            [named.text("/group"), named.text("/version"), named.kind()]
                == [&resource.group, &resource.version, &resource.kind]
        };
        let mut all = schemas.0.as_object().into_iter().flat_map(|all| all.values());
        let Some(mut schema) = all.find(|schema| schema.list("/x-kubernetes-group-version-kind").iter().any(is_it))
        else {
            bail!("the server documents no {} in {}", resource.kind, resource.api_version());
        };
        let group = if resource.group.is_empty() { String::new() } else { format!("GROUP:      {}\n", resource.group) };
        session.println(format_args!("{group}KIND:       {}\nVERSION:    {}\n", resource.kind, resource.version))?;
        for field in &fields {
            let Some(inner) = schemas.field(schema, field) else { bail!("field {field:?} does not exist") };
            schema = inner;
        }
        session.println(schemas.explain(fields.last().copied(), schema, self.recursive))
    }

    /// The type, whose name may go on with its group, and the fields after it.
    async fn subject(&self, session: &Session) -> Result<(Resource, Vec<&str>)> {
        let subject = self.subject.strip_suffix('.').unwrap_or(&self.subject);
        let mut words = subject.split('.');
        let name = words.next().unwrap_or_default();
        let (mut resource, mut fields) = (session.resource(name).await?, words.collect::<Vec<_>>());
        let discovery = session.discovery().await?;
        if let Some(api_version) = &self.api_version {
            let (group, version) = split_api_version(api_version);
            let in_group = discovery.find(&format!("{name}.{version}.{group}")).unwrap_or(resource);
            return Ok((Resource { group: group.into(), version: version.into(), ..(*in_group).clone() }, fields));
        }
        let qualified = (1..=fields.len()).rev().find_map(|length| {
            let group = fields[..length].join(".");
            Some((length, discovery.find(&format!("{name}.{group}")).filter(|found| found.group == group)?))
        });
        if let Some((length, found)) = qualified {
            (resource, fields) = (found, fields.split_off(length));
        }
        Ok(((*resource).clone(), fields))
    }
}
