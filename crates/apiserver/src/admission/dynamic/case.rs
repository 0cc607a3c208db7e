//! One request as webhooks and policies see it. What is looked up or converted for one of them is kept for the next.

use std::collections::HashMap;
use std::sync::Arc;

use keelson_api::admission::v1::AdmissionRequest;
use keelson_api::authentication::v1::UserInfo;
use keelson_api::core::v1::Namespace;
use keelson_apimachinery::meta::{
    CreateOptions, GroupVersionKind, GroupVersionResource, Object, RawExtension, TypeMeta, split_api_version,
};
use keelson_apimachinery::reflect::Node;
use keelson_apimachinery::status::ApiError;
use keelson_cel::{AccessCheck, Bindings, Decision};

use super::Target;
use crate::admission::{Attributes, Operation};
use crate::authentication::User;
use crate::authorization::{self, Verdict};
use crate::{Options, Result};

pub(crate) struct Case<'a> {
    pub(crate) request: Attributes<'a>,
    pub(crate) object: Option<&'a dyn Object>,
    namespace: Option<Arc<Namespace>>,
    views: Vec<(Target, Arc<View<'a>>)>,
    decisions: HashMap<AccessCheck, Decision>,
}

/// A request at one version.
pub(crate) struct View<'a> {
    /// Without its `uid` and its objects.
    pub(crate) request: AdmissionRequest,
    object: Versioned<'a>,
    old: Versioned<'a>,
}

enum Versioned<'a> {
    Same(Option<&'a dyn Object>),
    Converted(Box<dyn Object>),
}

impl Versioned<'_> {
    fn get(&self) -> Option<&dyn Object> {
        match self {
            Self::Same(object) => *object,
            Self::Converted(object) => Some(&**object),
        }
    }
}

impl View<'_> {
    pub(crate) fn object(&self) -> Option<&dyn Object> {
        self.object.get()
    }

    pub(crate) fn old(&self) -> Option<&dyn Object> {
        self.old.get()
    }

    /// The variables that every expression has.
    pub(crate) fn bindings<'v>(
        &'v self,
        params: Option<&'v dyn Object>,
        namespace: Option<&'v Namespace>,
    ) -> Bindings<'v> {
        let mut bindings = Bindings::new();
        for (name, object) in [("object", self.object()), ("oldObject", self.old()), ("params", params)] {
            bindings.bind(name, object.map_or(Node::Null, |object| Node::of(object)));
        }
        bindings.bind("namespaceObject", namespace.map_or(Node::Null, |namespace| Node::of(namespace)));
        bindings.bind("request", Node::of(&self.request));
        bindings
    }
}

impl<'a> Case<'a> {
    pub(crate) fn new(request: &Attributes<'a>, object: Option<&'a dyn Object>) -> Self {
        Self { request: *request, object, namespace: None, views: Vec::new(), decisions: HashMap::new() }
    }

    pub(crate) fn operation(&self) -> &'static str {
        match self.request.operation {
            Operation::Create => "CREATE",
            Operation::Update => "UPDATE",
            Operation::Delete => "DELETE",
            Operation::Connect => "CONNECT",
        }
    }

    pub(crate) fn is_about_namespaces(&self) -> bool {
        self.request.targets("", "namespaces", &self.request.context.endpoint().subresource)
    }

    /// A namespace counts as being in itself.
    pub(crate) fn namespace_name(&self) -> &'a str {
        if self.is_about_namespaces() { self.request.name } else { self.request.context.namespace() }
    }

    /// The request's namespace, with only the fields that expressions get.
    pub(crate) async fn namespace(&mut self) -> Result<Arc<Namespace>> {
        if let Some(namespace) = &self.namespace {
            return Ok(Arc::clone(namespace));
        }
        let namespace = crate::admission::find_namespace(self.request.context, self.namespace_name()).await?;
        let mut namespace = Arc::unwrap_or_clone(namespace);
        (namespace.types, namespace.metadata.managed_fields, namespace.metadata.owner_references) = Default::default();
        Ok(Arc::clone(self.namespace.insert(Arc::new(namespace))))
    }

    pub(crate) async fn view(&mut self, target: &Target) -> Result<Arc<View<'a>>> {
        if let Some((_, view)) = self.views.iter().find(|(known, _)| known == target) {
            return Ok(Arc::clone(view));
        }
        let (object, old) =
            (self.versioned(self.object, target).await?, self.versioned(self.request.old, target).await?);
        let view = Arc::new(View { request: self.describe(target), object, old });
        self.views.push((target.clone(), Arc::clone(&view)));
        Ok(view)
    }

    async fn versioned(&self, object: Option<&'a dyn Object>, target: &Target) -> Result<Versioned<'a>> {
        match object {
            Some(object) if object.types().api_version != target.objects => {
                let converted =
                    self.request.context.endpoint().kind.convert(object.clone_object(), &target.objects).await;
                converted.map(Versioned::Converted).map_err(ApiError::internal)
            }
            same => Ok(Versioned::Same(same)),
        }
    }

    fn describe(&self, target: &Target) -> AdmissionRequest {
        let (context, endpoint) = (self.request.context, self.request.context.endpoint());
        let kind = |api_version| {
            let (group, version) = split_api_version(api_version);
            GroupVersionKind { group: group.into(), version: version.into(), kind: endpoint.body.kind.clone() }
        };
        let resource = |api_version| {
            let (group, version) = split_api_version(api_version);
            GroupVersionResource {
                group: group.into(),
                version: version.into(),
                resource: endpoint.resource.resource.clone(),
            }
        };
        AdmissionRequest {
            kind: kind(&target.objects),
            resource: resource(&target.resource),
            sub_resource: endpoint.subresource.clone(),
            request_kind: Some(kind(&endpoint.body.api_version).into()),
            request_resource: Some(resource(&endpoint.api_version).into()),
            request_sub_resource: endpoint.subresource.clone(),
            name: self.request.name.into(),
            namespace: self.namespace_name().into(),
            operation: self.operation().into(),
            user_info: UserInfo::from(&**context.user()),
            dry_run: Some(context.is_dry_run()),
            options: match context.options() {
                Options::None => RawExtension::default(),
                Options::Create(options) => RawExtension::of(options),
                Options::Update(update) if self.request.operation == Operation::Create => {
                    RawExtension::of(&CreateOptions {
                        types: TypeMeta::new(&update.types.api_version, "CreateOptions"),
                        dry_run: update.dry_run.clone(),
                        field_manager: update.field_manager.clone(),
                        field_validation: update.field_validation.clone(),
                    })
                }
                Options::Update(options) => RawExtension::of(options),
                Options::Delete(options) => RawExtension::of(options),
            },
            ..AdmissionRequest::default()
        }
    }

    /// What `authorizer.requestResource` asks about.
    pub(crate) fn own_resource(&self) -> AccessCheck {
        let endpoint = self.request.context.endpoint();
        AccessCheck {
            group: endpoint.requested_resource().group.as_str().into(),
            resource: endpoint.resource.resource.as_str().into(),
            subresource: endpoint.subresource.as_str().into(),
            namespace: self.namespace_name().into(),
            name: self.request.name.into(),
            ..AccessCheck::default()
        }
    }

    pub(super) async fn decide(&mut self, check: &AccessCheck) -> Decision {
        if let Some(decision) = self.decisions.get(check) {
            return decision.clone();
        }
        let context = self.request.context;
        let account = check.service_account.as_ref().map(|(namespace, name)| User::service_account(namespace, name));
        let user = account.as_ref().unwrap_or(context.user());
        let attributes = authorization::Attributes {
            version: if check.path.is_empty() { "*" } else { "" },
            subresource: &check.subresource,
            namespace: &check.namespace,
            name: &check.name,
            path: Some(&*check.path).filter(|path| !path.is_empty()),
            field_selector: &check.field_selector,
            label_selector: &check.label_selector,
            ..authorization::Attributes::new(user, &check.verb, &check.group, &check.resource)
        };
        let authorization::Decision { verdict, reason, error } = context.authorizer().authorize(&attributes).await;
        let decision = Decision { allowed: verdict == Verdict::Allow, reason, error };
        self.decisions.insert(check.clone(), decision.clone());
        decision
    }
}
