//! Role and ClusterRole.

use std::marker::PhantomData;
use std::sync::Arc;

use async_trait::async_trait;
use keelson_api::rbac::v1::{AggregationRule, ClusterRole, PolicyRule, Role};
use keelson_apimachinery::field::FieldErrors;
use keelson_apimachinery::meta::TypedObject;
use keelson_apimachinery::scheme::Defaults;
use keelson_apiserver::registry::{Hooks, Resource, Strategy, Transaction};
use keelson_apiserver::{Context, Result};

use super::{Rbac, escalation, validation};

/// A Role or a ClusterRole.
pub(super) trait AnyRole: TypedObject + Defaults {
    const IS_NAMESPACED: bool;

    fn rules(&self) -> &[PolicyRule];

    fn aggregation(&self) -> Option<&AggregationRule>;
}

impl AnyRole for Role {
    const IS_NAMESPACED: bool = true;

    fn rules(&self) -> &[PolicyRule] {
        &self.rules
    }

    fn aggregation(&self) -> Option<&AggregationRule> {
        None
    }
}

impl AnyRole for ClusterRole {
    const IS_NAMESPACED: bool = false;

    fn rules(&self) -> &[PolicyRule] {
        &self.rules
    }

    fn aggregation(&self) -> Option<&AggregationRule> {
        self.aggregation_rule.as_deref()
    }
}

pub(super) fn resource<T: AnyRole>(plural: &str, rbac: &Arc<Rbac>) -> Resource {
    Resource::new(plural, RoleStrategy::<T>(PhantomData)).hooks(NoEscalation::<T>(Arc::clone(rbac), PhantomData))
}

struct RoleStrategy<T>(PhantomData<T>);

impl<T: AnyRole> Strategy for RoleStrategy<T> {
    type Object = T;

    fn validate(&self, new: &T, old: Option<&T>, _: &Context, errors: &mut FieldErrors) {
        validation::rules(new.rules(), T::IS_NAMESPACED, errors);
        if let Some(aggregation) = new.aggregation() {
            validation::aggregation(aggregation, old.and_then(T::aggregation), errors);
        }
    }
}

struct NoEscalation<T>(Arc<Rbac>, PhantomData<T>);

#[async_trait]
impl<T: AnyRole> Hooks for NoEscalation<T> {
    type Object = T;

    async fn begin_write(
        &self,
        new: &mut T,
        old: Option<&T>,
        context: &Context,
    ) -> Result<Option<Box<dyn Transaction>>> {
        if !escalation::is_exempt(new, old, context) {
            let mut aggregations = [Some(&*new), old].into_iter().flatten().filter_map(T::aggregation);
            let aggregates = aggregations.any(|rule| !rule.cluster_role_selectors.is_empty());
            escalation::check_role(&self.0, &new.meta().name, new.rules(), aggregates, context).await?;
        }
        Ok(None)
    }
}
