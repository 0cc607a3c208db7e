//! `authorization.k8s.io`: asking what someone may do.

mod question;
mod validation;

use async_trait::async_trait;
use keelson_api::authorization::v1::{
    LocalSubjectAccessReview, SelfSubjectAccessReview, SelfSubjectRulesReview, SubjectAccessReview,
    SubjectAccessReviewSpec, SubjectAccessReviewStatus,
};
use keelson_apimachinery::field::FieldErrors;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::authentication::User;
use keelson_apiserver::registry::{Action, Resource};
use keelson_apiserver::{Context, Result, Server};
use question::Question;

pub(crate) fn install(server: &Server) {
    server.install(Resource::action("subjectaccessreviews", ReviewAccess).cluster_scoped());
    server.install(Resource::action("localsubjectaccessreviews", ReviewLocalAccess));
    server.install(Resource::action("selfsubjectaccessreviews", ReviewOwnAccess).cluster_scoped());
    server.install(Resource::action("selfsubjectrulesreviews", ReviewOwnRules).cluster_scoped());
}

/// Upstream's refusal names neither the kind nor the object.
fn refuse_faults(validate: impl FnOnce(&mut FieldErrors)) -> Result<()> {
    let mut errors = FieldErrors::new();
    validate(&mut errors);
    errors.into_result().map_err(|errors| ApiError::invalid("authorization.k8s.io", "", "", &errors))
}

async fn review(spec: &SubjectAccessReviewSpec, context: &Context) -> SubjectAccessReviewStatus {
    let user =
        User { name: spec.user.clone(), uid: spec.uid.clone(), groups: spec.groups.clone(), extra: spec.extra.clone() };
    Question::from(spec).answer(&user, context).await
}

struct ReviewAccess;

#[async_trait]
impl Action for ReviewAccess {
    type Object = SubjectAccessReview;

    fn check(&self, asked: &SubjectAccessReview, _: &Context) -> Result<()> {
        refuse_faults(|errors| {
            validation::spec(&asked.spec, errors);
            validation::empty_metadata(&asked.metadata, errors);
        })
    }

    async fn run(&self, asked: SubjectAccessReview, context: &Context) -> Result<Option<SubjectAccessReview>> {
        Ok(Some(SubjectAccessReview { status: review(&asked.spec, context).await, ..asked }))
    }
}

struct ReviewLocalAccess;

#[async_trait]
impl Action for ReviewLocalAccess {
    type Object = LocalSubjectAccessReview;

    fn check(&self, asked: &LocalSubjectAccessReview, context: &Context) -> Result<()> {
        refuse_faults(|errors| {
            validation::spec(&asked.spec, errors);
            validation::empty_metadata(&asked.metadata, errors);
            validation::within(context.namespace(), &asked.spec, errors);
        })
    }

    async fn run(
        &self,
        asked: LocalSubjectAccessReview,
        context: &Context,
    ) -> Result<Option<LocalSubjectAccessReview>> {
        Ok(Some(LocalSubjectAccessReview { status: review(&asked.spec, context).await, ..asked }))
    }
}

struct ReviewOwnAccess;

#[async_trait]
impl Action for ReviewOwnAccess {
    type Object = SelfSubjectAccessReview;

    fn check(&self, asked: &SelfSubjectAccessReview, _: &Context) -> Result<()> {
        refuse_faults(|errors| {
            validation::question(Question::from(&asked.spec), errors);
            validation::empty_metadata(&asked.metadata, errors);
        })
    }

    async fn run(&self, asked: SelfSubjectAccessReview, context: &Context) -> Result<Option<SelfSubjectAccessReview>> {
        let status = Question::from(&asked.spec).answer(context.user(), context).await;
        Ok(Some(SelfSubjectAccessReview { status, ..asked }))
    }
}

struct ReviewOwnRules;

#[async_trait]
impl Action for ReviewOwnRules {
    type Object = SelfSubjectRulesReview;

    fn check(&self, asked: &SelfSubjectRulesReview, _: &Context) -> Result<()> {
        if asked.spec.namespace.is_empty() { Err(ApiError::bad_request("no namespace on request")) } else { Ok(()) }
    }

    async fn run(&self, asked: SelfSubjectRulesReview, context: &Context) -> Result<Option<SelfSubjectRulesReview>> {
        let status = context.authorizer().rules(context.user(), &asked.spec.namespace).await;
        Ok(Some(SelfSubjectRulesReview { status, ..SelfSubjectRulesReview::default() }))
    }
}
