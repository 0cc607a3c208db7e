//! Removes the fields that an applier has stopped applying, unless someone else owns them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;

use super::FieldManager;
use super::fields::{self, with_parents};
use super::owners::{Owners, Ownership};
use super::set::FieldSet;
use crate::codec::json;
use crate::schema::Type;
use crate::status::ApiError;

impl FieldManager {
    /// `earlier` is what the applier owned before; `owners` already holds what it owns now.
    pub(super) async fn prune(&self, merged: &Value, earlier: Ownership, owners: &Owners) -> Result<Value, ApiError> {
        let (version, schema) = (earlier.api_version.as_str(), self.schema(&earlier.api_version)?);
        let merged = self.tree_at(Cow::Borrowed(merged), version).await?;
        let candidates = with_parents(earlier.fields.into_set(), schema.root());
        let mut pruned = fields::without(&merged, &candidates, schema.root());

        // Put back what is still owned, first at this version: the object may not convert without it.
        let mut owned_at: BTreeMap<(bool, &str), FieldSet> = BTreeMap::new();
        for owned in owners.values() {
            owned_at
                .entry((owned.api_version != version, &owned.api_version))
                .or_default()
                .add(FieldSet::clone(&owned.fields));
        }
        for ((_, version), owned) in owned_at {
            let schema = self.schema(version)?;
            let whole = self.tree_at(Cow::Borrowed(&merged), version).await?;
            let mut unowned = missing(&whole, &*self.tree_at(Cow::Owned(pruned), version).await?, schema.root());
            unowned.subtract(&with_parents(owned, schema.root()));
            pruned = fields::without(&whole, &unowned, schema.root());
        }

        // Put back what nobody owns and this applier never did, such as a default.
        let gone = missing(&merged, &*self.tree_at(Cow::Owned(pruned), version).await?, schema.root());
        let pruned = fields::without(&merged, &gone.intersection(&candidates), schema.root());
        Ok(self.tree_at(Cow::Owned(pruned), &self.api_version).await?.into_owned())
    }

    async fn tree_at<'a>(&self, tree: Cow<'a, Value>, api_version: &str) -> Result<Cow<'a, Value>, ApiError> {
        // Pruning takes the type out along with everything else only if a client claimed to own it.
        let current = tree["apiVersion"].as_str().unwrap_or(api_version);
        if current == api_version {
            return Ok(tree);
        }
        let mut object = self.empty(current)?;
        json::read_value(&tree, &mut *object).map_err(ApiError::unclassified)?;
        Ok(Cow::Owned(json::to_value(&*self.kind.convert(object, api_version).await?)))
    }
}

/// The fields of `whole` that `part` lacks.
fn missing(whole: &Value, part: &Value, ty: Type<'_>) -> FieldSet {
    let [mut whole, part] = [whole, part].map(|value| with_parents(fields::of_value(&value.into(), ty), ty));
    whole.subtract(&part);
    whole
}
