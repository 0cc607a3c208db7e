//! `create token`.

use clap::Args;
use http::Method;
use keelson_api::authentication::v1::TokenRequest;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::duration;
use serde_json::json;

use super::Recipe;
use super::access::ServiceAccount;
use crate::client::Request;
use crate::error::{Result, bail};
use crate::flags::DryRun;
use crate::object::ObjectExt;
use crate::print::PrintFlags;
use crate::session::Session;

const EXAMPLES: &str = "Examples:
  # A token for ten minutes
  keelctl create token robot --duration=10m

  # A token for another service, which ends with a pod
  keelctl create token robot --audience=vault --bound-object-kind=Pod --bound-object-name=web";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Token {
    /// The ServiceAccount
    name: String,
    /// Whom the token is for, in place of the API server; may be repeated
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    audience: Vec<String>,
    /// How long it should last, such as 1h; the server may choose otherwise
    #[arg(long, value_parser = whole_seconds)]
    duration: Option<i64>,
    /// The kind of an object whose deletion ends the token
    #[arg(long, value_name = "KIND", value_parser = ["Node", "Pod", "Secret"], requires = "bound_object_name")]
    bound_object_kind: Option<String>,
    /// That object's name
    #[arg(long, value_name = "NAME", requires = "bound_object_kind")]
    bound_object_name: Option<String>,
    /// That object's UID, in place of whichever it has now
    #[arg(long, value_name = "UID", requires = "bound_object_kind")]
    bound_object_uid: Option<String>,
    #[command(flatten)]
    print: PrintFlags,
}

fn whole_seconds(text: &str) -> Result<i64, String> {
    match duration::parse(text).map_err(|error| error.to_string())? {
        span if span.is_negative() || span.subsec_nanos() != 0 => Err("must be whole seconds, 0 or more".into()),
        span => Ok(span.as_secs()),
    }
}

impl Token {
    pub(super) async fn run(self, session: &Session) -> Result {
        let printer = self.print.printer(DryRun::None)?;
        let (name, uid) = (&self.bound_object_name, &self.bound_object_uid);
        let bound = |kind| json!({"apiVersion": "v1", "kind": kind, "name": name, "uid": uid});
        let request = json!({
            "apiVersion": "authentication.k8s.io/v1",
            "kind": "TokenRequest",
            "spec": {
                "audiences": self.audience,
                "expirationSeconds": self.duration.filter(|seconds| *seconds > 0),
                "boundObjectRef": self.bound_object_kind.as_ref().map(bound),
            },
        });
        let path = ServiceAccount::resource().object_path(&session.namespace()?, &self.name, "token")?;
        let mut answer = session.send(Request::new(Method::POST, path).json(&request)).await?;
        match answer.text("/status/token") {
            "" => bail!("failed to create token: no token in server response"),
            _ if !self.print.format().is_empty() => {
                printer.trim(&mut answer);
                printer.print_typed(session, &json::from_value::<TokenRequest>(&answer)?, "created")
            }
            // A file or a pipe gets nothing but the token.
            token if session.terminals.stdout => session.println(token),
            token => session.print(token),
        }
    }
}
