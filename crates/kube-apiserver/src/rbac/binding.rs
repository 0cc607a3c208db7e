//! RoleBinding and ClusterRoleBinding.

use std::marker::PhantomData;
use std::sync::Arc;

use async_trait::async_trait;
use keelson_api::rbac::v1::{ClusterRoleBinding, RoleBinding, RoleRef, Subject};
use keelson_apimachinery::field::FieldErrors;
use keelson_apimachinery::meta::TypedObject;
use keelson_apimachinery::scheme::Defaults;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Hooks, Resource, Strategy, Transaction};
use keelson_apiserver::{Context, Result};

use super::{Rbac, escalation, validation};

/// A RoleBinding or a ClusterRoleBinding.
pub(super) trait AnyBinding: TypedObject + Defaults {
    const IS_NAMESPACED: bool;

    fn role(&self) -> &RoleRef;

    fn subjects(&self) -> &[Subject];
}

impl AnyBinding for RoleBinding {
    const IS_NAMESPACED: bool = true;

    fn role(&self) -> &RoleRef {
        &self.role_ref
    }

    fn subjects(&self) -> &[Subject] {
        &self.subjects
    }
}

impl AnyBinding for ClusterRoleBinding {
    const IS_NAMESPACED: bool = false;

    fn role(&self) -> &RoleRef {
        &self.role_ref
    }

    fn subjects(&self) -> &[Subject] {
        &self.subjects
    }
}

pub(super) fn resource<T: AnyBinding>(plural: &str, rbac: &Arc<Rbac>) -> Resource {
    let table = Table::<T>::named()
        .text("Role", "The role that is granted.", |binding| format!("{}/{}", binding.role().kind, binding.role().name))
        .age()
        .wide(true)
        .text("Users", "The users who get it.", |binding| names(binding.subjects(), "User"))
        .text("Groups", "The groups that get it.", |binding| names(binding.subjects(), "Group"))
        .text("ServiceAccounts", "The service accounts that get it.", |binding| {
            names(binding.subjects(), "ServiceAccount")
        });
    Resource::new(plural, BindingStrategy::<T>(PhantomData))
        .hooks(NoEscalation::<T>(Arc::clone(rbac), PhantomData))
        .table(table)
}

fn names(subjects: &[Subject], kind: &str) -> String {
    let shown = subjects.iter().filter(|subject| subject.kind == kind).map(|subject| match kind {
        "ServiceAccount" => format!("{}/{}", subject.namespace, subject.name),
        _ => subject.name.clone(),
    });
    shown.collect::<Vec<_>>().join(", ")
}

struct BindingStrategy<T>(PhantomData<T>);

impl<T: AnyBinding> Strategy for BindingStrategy<T> {
    type Object = T;

    fn validate(&self, new: &T, old: Option<&T>, _: &Context, errors: &mut FieldErrors) {
        validation::role_ref(new.role(), old.map(T::role), T::IS_NAMESPACED, errors);
        validation::subjects(new.subjects(), T::IS_NAMESPACED, errors);
    }
}

struct NoEscalation<T>(Arc<Rbac>, PhantomData<T>);

#[async_trait]
impl<T: AnyBinding> Hooks for NoEscalation<T> {
    type Object = T;

    async fn begin_write(
        &self,
        new: &mut T,
        old: Option<&T>,
        context: &Context,
    ) -> Result<Option<Box<dyn Transaction>>> {
        if !escalation::is_exempt(new, old, context) {
            escalation::check_binding(&self.0, &new.meta().name, new.role(), context).await?;
        }
        Ok(None)
    }
}
