//! Server-side apply.

use std::mem::take;

use serde_json::Value;

use super::last_applied::{self, KUBECTL};
use super::merge::merge;
use super::overlay::{Merged, overlay};
use super::owners::{self, Identity, Owners, Ownership};
use super::validate::validate;
use super::{FieldManager, conflict, fields, unowned_part};
use crate::codec::json;
use crate::meta::{Object, Time, split_api_version};
use crate::reflect::Node;
use crate::schema::Type;
use crate::status::ApiError;

/// Owns all that an object held when it was first applied to, if nothing had been tracked until then.
const BEFORE_FIRST_APPLY: &str = "before-first-apply";

impl FieldManager {
    /// Applies `config` for `manager` to `live`, which is `None` if the object does not exist yet. The result has
    /// this endpoint's version and no defaults yet.
    ///
    /// Changing a field that another manager owns is a conflict, unless `force` takes the field over.
    pub async fn apply(
        &self,
        live: Option<&dyn Object>,
        config: &Value,
        manager: &str,
        force: bool,
        now: Time,
    ) -> Result<Box<dyn Object>, ApiError> {
        let schema = self.schema(&self.api_version)?;
        self.check(config, schema.root())?;
        let (live, mut owners) = self.starting_point(live, now).await?;
        let applier = Identity { manager: manager.into(), updated_at: None, subresource: self.subresource.clone() };

        let mut fields = fields::of_value(&config.into(), schema.root());
        self.reset.filter(&mut fields);
        let mut earlier = owners.remove(&applier);
        let time = earlier.as_ref().and_then(|earlier| earlier.time);
        let kept =
            earlier.take_if(|earlier| earlier.api_version == self.api_version && earlier.fields.is_subset(&fields));
        let mut claim = Ownership { api_version: self.api_version.clone(), time, fields: fields.into() };
        let Merged { mut object, before, after } = match earlier {
            None if let Some(merged) = overlay(&*live, config, schema.root()) => merged,
            None => self.merge_whole(&*live, config, None).await?,
            Some(earlier) => {
                let mut owners = owners.clone();
                owners.insert(applier.clone(), claim.clone());
                self.merge_whole(&*live, config, Some((earlier, &owners))).await?
            }
        };

        let own = self.compare(&before, &after, &self.api_version)?;
        let changes = self.at_other_versions(own, &owners, &*live, &*object).await?;
        if !force {
            let tolerated = (manager == KUBECTL).then(|| last_applied::untouched_fields(&*live, schema.root()));
            let mut conflicts = changes.conflicts(&owners);
            if let Some(tolerated) = tolerated.flatten() {
                conflicts.iter_mut().for_each(|(_, fields)| fields.subtract(&tolerated));
            }
            conflict::refuse(&conflicts)?;
        }
        changes.dispossess(&mut owners);

        if Node::from(&before) != Node::from(&after) {
            claim.time = Some(now);
        }
        claim.fields.subtract(&unowned_part(&claim.fields));
        // The earlier set has its encoding at hand.
        if let Some(kept) = kept.filter(|kept| *kept.fields == *claim.fields) {
            claim.fields = kept.fields;
        }
        owners.insert(applier, claim);
        object.meta_mut().managed_fields = owners::encode(owners);
        if manager == KUBECTL {
            last_applied::refresh(object.meta_mut(), config);
        }
        Ok(object)
    }

    /// Merges the JSON of the whole object. `to_prune` is what the applier owned before, and what all own now.
    pub(super) async fn merge_whole(
        &self,
        live: &dyn Object,
        config: &Value,
        to_prune: Option<(Ownership, &Owners)>,
    ) -> Result<Merged, ApiError> {
        let before = json::to_value(live);
        let mut after = before.clone();
        merge(&mut after, config, self.schema(&self.api_version)?.root())
            .map_err(|error| ApiError::unclassified(format_args!("failed to merge config: {error}")))?;
        if let Some((earlier, owners)) = to_prune {
            after = self.prune(&after, earlier, owners).await?;
        }
        let mut object = self.empty(&self.api_version)?;
        json::read_value(&after, &mut *object).map_err(|error| {
            let subject = describe(config);
            ApiError::unclassified(format_args!("failed to convert new object ({subject}) to proper version: {error}"))
        })?;
        Ok(Merged { object, before, after })
    }

    fn check(&self, config: &Value, ty: Type<'_>) -> Result<(), ApiError> {
        if config["apiVersion"] != self.api_version || config["kind"] != self.kind.name() {
            return Err(ApiError::bad_request(format_args!("invalid object type: {}", describe_type(config))));
        }
        if config["metadata"]["managedFields"].is_array() {
            return Err(ApiError::bad_request("metadata.managedFields must be nil"));
        }
        validate(config, ty).map_err(|faults| {
            ApiError::unclassified(format_args!("failed to create typed patch object ({}): {faults}", describe(config)))
        })
    }

    /// The live object at this endpoint's version, and its owners taken out of it.
    async fn starting_point(
        &self,
        live: Option<&dyn Object>,
        now: Time,
    ) -> Result<(Box<dyn Object>, Owners), ApiError> {
        let Some(live) = live else { return Ok((self.empty(&self.api_version)?, Owners::new())) };
        let mut live = live.clone_object();
        let mut owners = self.decode_owners(&take(&mut live.meta_mut().managed_fields)).unwrap_or_default();
        let live = self.kind.convert(live, &self.api_version).await?;
        if owners.is_empty() {
            self.record_update(&mut owners, &*self.empty(&self.api_version)?, &*live, BEFORE_FIRST_APPLY, now).await?;
        } else {
            self.forget_strangers(&mut owners);
        }
        Ok((live, owners))
    }
}

/// Prints `default/web; apps/v1, Kind=Deployment`.
fn describe(config: &Value) -> String {
    let [namespace, name] = ["namespace", "name"].map(|key| config["metadata"][key].as_str().unwrap_or_default());
    format!("{namespace}/{name}; {}", describe_type(config))
}

fn describe_type(config: &Value) -> String {
    let (group, version) = split_api_version(config["apiVersion"].as_str().unwrap_or_default());
    format!("{group}/{version}, Kind={}", config["kind"].as_str().unwrap_or_default())
}
