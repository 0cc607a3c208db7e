//! `set image` and `set resources`.

use clap::Args;

use super::{IfUnchanged, SetFlags, containers, split_changes};
use crate::commands::generate::quantities;
use crate::error::{Error, Result, bail};
use crate::key_values::pair;
use crate::object::ObjectExt;
use crate::session::Session;

const IMAGE_EXAMPLES: &str = "Examples:
  # Change two containers of a Deployment
  keelctl set image deployment/web main=web:2 proxy=proxy:1.4

  # Print a manifest with the image of all its containers changed
  keelctl set image -f web.yaml '*=web:2' --local -o yaml";

/// Change the images of containers
#[derive(Args)]
#[command(after_help = IMAGE_EXAMPLES)]
pub(super) struct Image {
    /// TYPE NAME or TYPE/NAME, then CONTAINER=IMAGE…, where * stands for all containers
    #[arg(value_name = "ARGUMENT")]
    arguments: Vec<String>,
    #[command(flatten)]
    flags: SetFlags,
}

impl Image {
    pub(super) async fn run(self, session: &Session) -> Result {
        let (objects, changes) = split_changes(&self.arguments);
        let images: Vec<_> = changes.iter().map(|change| pair(change)).collect::<Result<_>>()?;
        if images.is_empty() {
            bail!("at least one image update is required");
        }
        if images.len() > 1 && images.iter().any(|(name, _)| *name == "*") {
            bail!(
                "all containers are already specified by *, but saw more than one container_name=container_image pairs"
            );
        }
        let update = self.flags.update(session, objects, ("image updated", IfUnchanged::Skip), |object, errors| {
            for (name, image) in &images {
                let found = containers(object, name)?;
                if found.is_empty() {
                    errors.push(Error::new(format!("unable to find container named {name:?}")));
                }
                found.into_iter().for_each(|container| container.set(&["image"], *image));
            }
            Ok(())
        });
        update.await
    }
}

const RESOURCES_EXAMPLES: &str = "Examples:
  # Set what one container asks for and may use
  keelctl set resources deployment/web -c main --requests=cpu=100m --limits=cpu=1,memory=512Mi";

/// Change the resource requests and limits of containers
#[derive(Args)]
#[command(after_help = RESOURCES_EXAMPLES)]
pub(super) struct Resources {
    /// TYPE NAME…, or TYPE/NAME…
    #[arg(value_name = "OBJECT")]
    arguments: Vec<String>,
    /// The containers to change, where * stands for any text
    #[arg(short = 'c', long, value_name = "PATTERN", default_value = "*")]
    containers: String,
    /// The most that each may use, such as cpu=1,memory=512Mi
    #[arg(long, value_name = "AMOUNTS")]
    limits: Option<String>,
    /// What is reserved for each, such as cpu=100m,memory=64Mi
    #[arg(long, value_name = "AMOUNTS")]
    requests: Option<String>,
    #[command(flatten)]
    flags: SetFlags,
}

impl Resources {
    pub(super) async fn run(self, session: &Session) -> Result {
        let limits = quantities(self.limits.as_deref().unwrap_or_default())?;
        let requests = quantities(self.requests.as_deref().unwrap_or_default())?;
        if limits.is_empty() && requests.is_empty() {
            bail!("you must specify an update to requests or limits (in the form of --requests/--limits)");
        }
        let outcome = ("resource requirements updated", IfUnchanged::Skip);
        let update = self.flags.update(session, &self.arguments, outcome, |object, _| {
            let found = containers(object, &self.containers)?;
            if found.is_empty() {
                bail!("unable to find container named {}", self.containers);
            }
            for container in found {
                for (field, amounts) in [("limits", &limits), ("requests", &requests)] {
                    amounts
                        .iter()
                        .for_each(|(name, amount)| container.set(&["resources", field, name], amount.clone()));
                }
            }
            Ok(())
        });
        update.await
    }
}
