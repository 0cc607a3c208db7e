//! A ThirdPartyResource is served through a CustomResourceDefinition, which is kept in step with it.

use std::time::Duration;

use async_trait::async_trait;
use keelson_api::apiextensions::v1::{CustomResourceDefinition, CustomResourceDefinitionVersion};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::{DeleteOptions, GroupResource, ObjectMeta, Preconditions};
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::client::{Api, Client};
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Hooks, Resource, Strategy};
use keelson_apiserver::{Context, Result, Server};
use keelson_removed_api::ThirdPartyResource;

pub(super) const PLURAL: &str = "thirdpartyresources";
/// On a definition, the name of the ThirdPartyResource that it stands for. Without it, the definition is left alone.
const DECLARED_BY: &str = "extensions.kubernetes.io/third-party-resource";
const RETRY: Duration = Duration::from_secs(1);

pub(super) fn install(server: &Server) {
    let table = Table::<ThirdPartyResource>::named()
        .text("Description", "What its kind is for.", |it| it.description.clone())
        .text("Version(s)", "The versions of its kind.", |it| {
            Vec::from_iter(it.versions.iter().map(|version| version.name.as_str())).join(",")
        });
    let warning = super::gone::<ThirdPartyResource>("1.8", "apiextensions.k8s.io/v1 CustomResourceDefinition");
    server.install(Resource::new(PLURAL, Main).cluster_scoped().hooks(Main).table(table).removed(warning));
    server.environment().spawn(follow(server.environment().client().clone()));
}

struct Main;

impl Strategy for Main {
    type Object = ThirdPartyResource;

    fn validate(&self, new: &Self::Object, _: Option<&Self::Object>, _: &Context, errors: &mut FieldErrors) {
        errors.extend(new.definition().err().unwrap_or_default());
    }
}

#[async_trait]
impl Hooks for Main {
    type Object = ThirdPartyResource;

    /// It has no status in which to say that its definition was refused, so that is tried beforehand, as its author.
    async fn validate(
        &self,
        new: &Self::Object,
        old: Option<&Self::Object>,
        context: &Context,
        errors: &mut FieldErrors,
    ) {
        let is_changed = old.is_none_or(|old| (&old.versions, &old.description) != (&new.versions, &new.description));
        let definitions = context.client().acting_as(context.user()).api().dry_run(true);
        if errors.is_empty()
            && is_changed
            && let Err(refusal) = declare(new, &definitions).await
        {
            errors.invalid(FieldPath::root("metadata.name"), &new.metadata.name, refusal);
        }
    }
}

async fn follow(client: Client) {
    loop {
        if let Err(error) = synchronize_on_changes(&client).await {
            tracing::warn!(%error, "Could not keep the definitions of ThirdPartyResources in step, and will retry");
        }
        tokio::time::sleep(RETRY).await;
    }
}

async fn synchronize_on_changes(client: &Client) -> Result<()> {
    let mut watch = client.api::<ThirdPartyResource>().watch("").await?;
    while watch.next_metadata().await.transpose()?.is_some() {
        while watch.try_next_metadata().transpose()?.is_some() {}
        synchronize(client).await?;
    }
    Ok(())
}

async fn synchronize(client: &Client) -> Result<()> {
    let definitions = client.api::<CustomResourceDefinition>();
    // In this order, a definition that another server makes meanwhile is not taken for a leftover.
    let existing = definitions.list_metadata("").await?;
    let resources = client.api::<ThirdPartyResource>().list("").await?;
    let is_left_over = |definition: &ObjectMeta| {
        let owner = definition.annotations.get(DECLARED_BY).filter(|_| definition.deletion_timestamp.is_none());
        owner.is_some_and(|owner| resources.iter().all(|resource| resource.metadata.name != *owner))
    };
    // One that fails must not hold up the others.
    let mut outcome = Ok(());
    for ObjectMeta { name, resource_version, .. } in existing.into_iter().filter(is_left_over) {
        let unchanged = Preconditions { uid: None, resource_version: Some(resource_version) };
        let options = DeleteOptions { preconditions: Some(unchanged.into()), ..DeleteOptions::default() };
        outcome = outcome.and(definitions.delete("", &name, options).await.map(drop));
    }
    for resource in &resources {
        outcome = outcome.and(declare(resource, &definitions).await);
    }
    outcome
}

/// Creates or updates the definition.
async fn declare(resource: &ThirdPartyResource, definitions: &Api<CustomResourceDefinition>) -> Result<()> {
    let mut wanted = resource.definition().map_err(ApiError::bad_request)?;
    let Some(mut existing) = definitions.find("", &wanted.metadata.name).await? else {
        wanted.metadata.annotations.insert(DECLARED_BY.into(), resource.metadata.name.clone());
        return definitions.create(wanted).await.map(drop);
    };
    let ObjectMeta { name, annotations, deletion_timestamp, .. } = &existing.metadata;
    if annotations.get(DECLARED_BY) != Some(&resource.metadata.name) || deletion_timestamp.is_some() {
        let all = GroupResource::new("apiextensions.k8s.io", "customresourcedefinitions");
        return Err(ApiError::already_exists(&all, name));
    }
    // Objects may be stored at a version that is no longer served.
    let mut versions = wanted.spec.versions;
    let dropped = existing.spec.versions.iter().filter(|old| versions.iter().all(|new| new.name != old.name));
    let dropped = dropped.map(|old| CustomResourceDefinitionVersion { served: false, storage: false, ..old.clone() });
    versions.extend(Vec::from_iter(dropped));
    if versions == existing.spec.versions {
        return Ok(());
    }
    existing.spec.versions = versions;
    // The definition's status changes by itself, which is no conflict.
    let change = |current: &mut CustomResourceDefinition| {
        current.spec.versions.clone_from(&existing.spec.versions);
        Ok(())
    };
    definitions.modify("", &existing.metadata.name, change).await.map(drop)
}
