//! A policy can reveal its parameters in its messages, so its author and its binder must be allowed to read them.

use keelson_api::admissionregistration::v1::ParamKind;
use keelson_apimachinery::meta::split_api_version;
use keelson_apiserver::Context;
use keelson_apiserver::authentication::MASTERS;
use keelson_apiserver::authorization::Attributes;

/// Whether the user may read these parameters. What is not known about their kind takes a wildcard permission.
pub(super) async fn may_read(
    context: &Context,
    kind: Option<&ParamKind>,
    verb: &str,
    namespace: &str,
    name: &str,
) -> bool {
    if context.user().is_in(MASTERS) {
        return true;
    }
    let (group, version) = kind.map_or(("*", "*"), |kind| split_api_version(&kind.api_version));
    let endpoint = kind.and_then(|kind| context.client().endpoint_of(&kind.api_version, &kind.kind).ok());
    let resource = endpoint.as_ref().map_or("*", |endpoint| &endpoint.resource.resource);
    let right = Attributes::new(context.user(), verb, group, resource).at_version(version);
    context.authorizer().allows(&right.for_object(namespace, name)).await
}
