//! At each start, gives the default roles and bindings back whatever they lack. What was added to them stays.

mod policy;

use std::collections::HashMap;

use futures::future::{try_join_all, try_join4};
use keelson_api::rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding};
use keelson_apimachinery::meta::{DeleteOptions, ObjectMeta, TypedObject};
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::Result;
use keelson_apiserver::client::{Api, Client};
use policy::Policy;

/// An object with this annotation set to `false` is left alone.
const AUTOUPDATE: &str = "rbac.authorization.kubernetes.io/autoupdate";

pub(super) async fn reconcile(client: Client) -> Result<()> {
    let policy =
        Policy::built_in().map_err(|line| ApiError::internal(format_args!("cannot read the line {line:?}")))?;
    try_join4(
        reconcile_kind(&client, policy.cluster_roles),
        reconcile_kind(&client, policy.cluster_role_bindings),
        reconcile_kind(&client, policy.roles),
        reconcile_kind(&client, policy.role_bindings),
    )
    .await
    .map(drop)
}

/// The writes are under way together, so that the store can commit them together.
async fn reconcile_kind<T: Restore>(client: &Client, defaults: Vec<T>) -> Result<()> {
    let api = client.api::<T>().direct();
    let key = |object: &T| (object.meta().namespace.clone(), object.meta().name.clone());
    let labelled = api.clone().labelled("kubernetes.io/bootstrapping".parse().map_err(ApiError::internal)?);
    let mut stored: HashMap<_, _> = labelled.list("").await?.into_iter().map(|object| (key(&object), object)).collect();
    let work = defaults.into_iter().map(|default| reconcile_one(&api, stored.remove(&key(&default)), default));
    try_join_all(work).await.map(drop)
}

async fn reconcile_one<T: Restore>(api: &Api<T>, mut stored: Option<T>, default: T) -> Result<()> {
    let ObjectMeta { namespace, name, .. } = default.meta();
    // Losing a race means that another server is doing the same, so one more round finds the work done.
    for _ in 0..3 {
        match write(api, stored, &default).await {
            Err(error) if error.is_already_exists() || error.is_conflict() || error.is_not_found() => {
                stored = api.find(namespace, name).await?;
            }
            outcome => return outcome,
        }
    }
    write(api, stored, &default).await
}

async fn write<T: Restore>(api: &Api<T>, stored: Option<T>, default: &T) -> Result<()> {
    let Some(stored) = stored else { return api.create(default.clone()).await.map(drop) };
    if stored.meta().annotations.get(AUTOUPDATE).is_some_and(|value| value == "false") {
        return Ok(());
    }
    let mut restored = stored.clone();
    if !restored.restore(default) {
        api.delete(&default.meta().namespace, &default.meta().name, DeleteOptions::default()).await?;
        return api.create(default.clone()).await.map(drop);
    }
    let (meta, wanted) = (restored.meta_mut(), default.meta());
    for (have, want) in [(&mut meta.labels, &wanted.labels), (&mut meta.annotations, &wanted.annotations)] {
        *have = want.clone().into_iter().chain(std::mem::take(have)).collect();
    }
    if restored != stored {
        api.update(restored).await?;
    }
    Ok(())
}

trait Restore: TypedObject {
    /// Adds what `default` has and this lacks. Returns false if only replacing the object would help.
    fn restore(&mut self, default: &Self) -> bool;
}

impl Restore for Role {
    fn restore(&mut self, default: &Self) -> bool {
        add_rules(&mut self.rules, &default.rules);
        true
    }
}

impl Restore for ClusterRole {
    fn restore(&mut self, default: &Self) -> bool {
        add_rules(&mut self.rules, &default.rules);
        match &default.aggregation_rule {
            Some(wanted) => {
                let selectors = &mut self.aggregation_rule.get_or_insert_default().cluster_role_selectors;
                add_missing(selectors, &wanted.cluster_role_selectors);
            }
            // Aggregation would overwrite the rules.
            None => self.aggregation_rule = None,
        }
        true
    }
}

impl Restore for RoleBinding {
    fn restore(&mut self, default: &Self) -> bool {
        add_missing(&mut self.subjects, &default.subjects);
        self.role_ref == default.role_ref
    }
}

impl Restore for ClusterRoleBinding {
    fn restore(&mut self, default: &Self) -> bool {
        add_missing(&mut self.subjects, &default.subjects);
        self.role_ref == default.role_ref
    }
}

fn add_rules(rules: &mut Vec<PolicyRule>, wanted: &[PolicyRule]) {
    let held: Vec<_> = rules.iter().collect();
    let missing: Vec<_> = PolicyRule::missing(&held, wanted).collect();
    rules.extend(missing);
}

fn add_missing<T: Clone + PartialEq>(list: &mut Vec<T>, wanted: &[T]) {
    for item in wanted {
        if !list.contains(item) {
            list.push(item.clone());
        }
    }
}
