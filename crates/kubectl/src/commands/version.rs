//! `version`.

use clap::Args;
use keelson_apimachinery::yaml;
use serde_json::json;

use crate::client::Request;
use crate::error::Result;
use crate::object::ObjectExt;
use crate::session::Session;

const EXAMPLES: &str = "Examples:
  # Print the versions of keelctl and of the server
  keelctl version

  # Ask no server
  keelctl version --client -o json";

/// Scripts compare this with Kubernetes' versions, so it starts with the one whose kubectl it follows.
const VERSION: &str = concat!("v1.34.3+keelctl-", env!("CARGO_PKG_VERSION"));

/// Print the versions of the client and the server
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Version {
    /// Only the client's
    #[arg(long)]
    client: bool,
    /// The format
    #[arg(short = 'o', long, value_name = "FORMAT", value_parser = ["yaml", "json"])]
    output: Option<String>,
}

impl Version {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let platform = format!("{}/{}", std::env::consts::OS, std::env::consts::ARCH);
        let client = json!({"major": "1", "minor": "34", "gitVersion": VERSION, "platform": platform});
        let mut versions = json!({"clientVersion": client});
        let mut asked = Ok(());
        if !self.client {
            asked = session.send(Request::get("/version")).await.map(|server| versions.set(&["serverVersion"], server));
        }
        session.println(match (self.output.as_deref(), versions.text("/serverVersion/gitVersion")) {
            (Some("json"), _) => format!("{versions:#}"),
            (Some(_), _) => yaml::to_string(&versions),
            (None, "") => format!("Client Version: {VERSION}"),
            (None, server) => format!("Client Version: {VERSION}\nServer Version: {server}"),
        })?;
        asked
    }
}
