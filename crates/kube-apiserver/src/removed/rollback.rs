//! `deployments/rollback` records which revision is wanted. A controller carries that out.

use async_trait::async_trait;
use keelson_api::apps::v1::Deployment;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::TypedObject;
use keelson_apimachinery::status::ApiError;
use keelson_apimachinery::validation;
use keelson_apiserver::registry::{Action, Resource};
use keelson_apiserver::{Context, Result};
use keelson_removed_api::{DeploymentRollback, ROLLBACK_TO};

pub(super) const SUCCESSOR: &str = "kubectl rollout undo on an apps/v1 Deployment";

pub(super) fn resource() -> Resource {
    Resource::action("deployments/rollback", RollBack).removed(super::gone::<DeploymentRollback>("1.16", SUCCESSOR))
}

struct RollBack;

#[async_trait]
impl Action for RollBack {
    type Object = DeploymentRollback;

    fn check(&self, rollback: &DeploymentRollback, context: &Context) -> Result<()> {
        let mut errors = FieldErrors::new();
        errors.non_empty(FieldPath::root("name"), &rollback.name);
        validation::annotations(FieldPath::root("updatedAnnotations"), &rollback.updated_annotations, &mut errors);
        errors.non_negative(FieldPath::root("rollbackTo.revision"), rollback.rollback_to.revision);
        let invalid = |errors| ApiError::invalid("apps", DeploymentRollback::KIND, &rollback.name, &errors);
        errors.into_result().map_err(invalid)?;
        match rollback.name == context.name() {
            true => Ok(()),
            false => Err(ApiError::bad_request("name in URL does not match name in DeploymentRollback object")),
        }
    }

    fn report(&self, context: &Context) -> Option<String> {
        Some(format!("rollback request for deployment {} succeeded", quote(context.name())))
    }

    async fn run(&self, rollback: DeploymentRollback, context: &Context) -> Result<Option<DeploymentRollback>> {
        let record = |deployment: &mut Deployment| {
            let annotations = &mut deployment.metadata.annotations;
            annotations.extend(rollback.updated_annotations.clone());
            annotations.insert(ROLLBACK_TO.into(), rollback.rollback_to.revision.to_string());
            Ok(())
        };
        // It can set any annotation, so the rules for Deployments must see it as this user's update.
        let deployments = context.client().acting_as(context.user()).api().dry_run(context.is_dry_run());
        deployments.modify(context.namespace(), context.name(), record).await.map(|_| None)
    }
}
