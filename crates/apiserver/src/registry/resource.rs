//! The registration of a resource.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use keelson_api::autoscaling::v1::Scale;
use keelson_apimachinery::managed_fields::FieldManager;
use keelson_apimachinery::meta::{
    GroupResource, Object, PartialObjectMetadata, TypeMeta, TypedObject, split_api_version,
};
use keelson_apimachinery::scheme::{Defaults, Kind, TypedKind};
use keelson_apimachinery::validation::{self, NameRule};
use serde_json::Value;

use super::collection::{Collection, FieldReader, Layout};
use super::hooks::AnyHooks;
use super::scale::{AnyScalable, ScaleOf};
use super::strategy::{AnyStrategy, Erased};
use super::table::{Printer, Table};
use super::{
    Action, Backend, Connect, Endpoint, Hooks, Names, ResetFields, Scalable, SchemaForm, Store, Strategy, Stream, View,
};
use crate::Environment;

const ALL_VERBS: [&str; 8] = ["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"];
const SUBRESOURCE_VERBS: [&str; 3] = ["get", "patch", "update"];

/// What becomes of an object's dependents when a delete does not say.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Propagation {
    /// They are deleted after it.
    Background,
    /// They stay.
    Orphan,
    /// The kind has none, and no delete gives it the collector's finalizers.
    Unsupported,
}

/// The switches by which the registry treats one resource differently from another.
#[derive(Clone, Copy)]
pub(super) struct Policy {
    pub(super) name_rule: NameRule,
    pub(super) name_rule_on_update: bool,
    pub(super) name_generator: fn(&str) -> String,
    pub(super) qualified_finalizers: bool,
    pub(super) create_on_update: bool,
    pub(super) unconditional_update: bool,
    pub(super) returns_deleted: bool,
    pub(super) propagation: Propagation,
}

#[derive(Clone)]
enum Source {
    Strategy(Arc<dyn AnyStrategy>),
    Unstored(Backend),
}

/// A resource at one version, ready for [`Server::install`](crate::Server::install).
///
/// By default it is namespaced, has all verbs, is served and stored at its hub version, takes DNS subdomains as
/// names, and can be updated without a `resourceVersion`. Clones share their objects, so another version is
/// `resource.clone().served_as(..)`.
#[derive(Clone)]
#[must_use]
pub struct Resource {
    api_version: String,
    hub: String,
    /// The plural, followed by `/` and the subresource if this is one.
    path: String,
    names: Names,
    namespaced: bool,
    source: Source,
    policy: Policy,
    layout: Layout,
    collection: Arc<OnceLock<Arc<Collection>>>,
    hooks: Option<Arc<dyn AnyHooks>>,
    subresources: Vec<(&'static str, Arc<dyn AnyStrategy>)>,
    scale: Option<Arc<dyn AnyScalable>>,
    /// Subresources, each with a verb that it lacks.
    withheld_verbs: Vec<(&'static str, &'static str)>,
    printer: Option<Arc<Printer>>,
    field_labels: Vec<(String, String)>,
    unindexed_fields: Vec<(String, FieldReader)>,
    deprecation: Option<String>,
    is_removed: bool,
    field_annotation: Option<&'static str>,
    schema: Option<Arc<dyn Fn(SchemaForm) -> Value + Send + Sync>>,
}

impl Resource {
    /// A stored resource whose kind has one version.
    pub fn new<S: Strategy<Object: TypedObject + Defaults>>(plural: &str, strategy: S) -> Self {
        Self::of_kind(Arc::new(TypedKind::new::<S::Object>()), S::Object::API_VERSION, plural, strategy)
    }

    /// Like [`new`](Self::new), but its objects are stored under the name of an earlier version with the same fields,
    /// which the previous release of Kubernetes can read.
    pub fn stored_under_alias<S: Strategy<Object: TypedObject + Defaults>>(
        plural: &str,
        alias: &'static str,
        strategy: S,
    ) -> Self {
        let kind = TypedKind::new::<S::Object>().with_alias(alias);
        Self::of_kind(Arc::new(kind), S::Object::API_VERSION, plural, strategy).stored_as(alias)
    }

    /// A stored resource of any kind. The strategy sees its objects at the version `hub`.
    pub fn of_kind(kind: Arc<dyn Kind>, hub: &str, plural: &str, strategy: impl Strategy) -> Self {
        Self::from_source(kind, hub, plural, Source::Strategy(Arc::new(Erased(strategy))))
    }

    /// A resource, or given a path such as `pods/eviction` a subresource, to which objects are only posted.
    pub fn action<A: Action<Object: Defaults>>(path: &str, action: A) -> Self {
        let source = Source::Unstored(Backend::Action(Arc::new(Erased(action))));
        Self::from_source(Arc::new(TypedKind::new::<A::Object>()), A::Object::API_VERSION, path, source)
    }

    /// A resource of `T`s that can only be read.
    pub fn view<T: TypedObject>(plural: &str, view: impl View) -> Self {
        let source = Source::Unstored(Backend::View(Arc::new(view)));
        Self::from_source(Arc::new(TypedKind::without_defaults::<T>()), T::API_VERSION, plural, source)
    }

    /// A subresource that takes over the request, at a path such as `pods/exec`.
    pub fn connect(api_version: &str, path: &str, stream: Stream, connect: impl Connect) -> Self {
        let kind = Arc::new(TypedKind::without_defaults::<PartialObjectMetadata>());
        Self::from_source(kind, api_version, path, Source::Unstored(Backend::Connect(stream, Arc::new(connect))))
    }

    /// Like [`connect`](Self::connect), with options of the type `T`, which a webhook may change.
    pub fn connect_with<T: TypedObject>(path: &str, stream: Stream, connect: impl Connect) -> Self {
        let source = Source::Unstored(Backend::Connect(stream, Arc::new(connect)));
        Self::from_source(Arc::new(TypedKind::without_defaults::<T>()), T::API_VERSION, path, source)
    }

    fn from_source(kind: Arc<dyn Kind>, hub: &str, path: &str, source: Source) -> Self {
        let names = Names {
            singular: kind.name().to_lowercase(),
            list_kind: format!("{}List", kind.name()),
            ..Names::default()
        };
        let as_json = kind.struct_info(hub).is_none();
        let prints = matches!(source, Source::Strategy(_) | Source::Unstored(Backend::View(_)));
        Self {
            api_version: hub.into(),
            hub: hub.into(),
            path: path.into(),
            names,
            namespaced: true,
            source,
            policy: Policy {
                name_rule: validation::subdomain_name,
                name_rule_on_update: false,
                name_generator: super::generate_name,
                qualified_finalizers: true,
                create_on_update: false,
                unconditional_update: true,
                returns_deleted: false,
                propagation: Propagation::Background,
            },
            layout: Layout {
                kind,
                folder: path.into(),
                api_version: hub.into(),
                as_json,
                time_to_live: None,
                fields: Vec::new(),
            },
            collection: Arc::default(),
            hooks: None,
            subresources: Vec::new(),
            scale: None,
            withheld_verbs: Vec::new(),
            printer: prints.then(|| Arc::new(Printer::plain())),
            field_labels: Vec::new(),
            unindexed_fields: Vec::new(),
            deprecation: None,
            is_removed: false,
            field_annotation: None,
            schema: None,
        }
    }
}

/// Names and versions.
impl Resource {
    /// Serves it under this group and version. If its kind has no such version, as `policy/v1`'s Eviction under
    /// `v1`, its objects keep the hub's.
    pub fn served_as(self, api_version: &str) -> Self {
        Self { api_version: api_version.into(), ..self }
    }

    /// Its objects are in no namespace.
    pub fn cluster_scoped(self) -> Self {
        Self { namespaced: false, ..self }
    }

    /// Sets all its other names.
    pub fn names(self, names: Names) -> Self {
        Self { names, ..self }
    }

    /// Sets its abbreviations.
    pub fn short_names(mut self, names: &[&str]) -> Self {
        self.names.short_names = names.iter().map(|name| (*name).into()).collect();
        self
    }

    /// Sets its categories.
    pub fn categories(mut self, names: &[&str]) -> Self {
        self.names.categories = names.iter().map(|name| (*name).into()).collect();
        self
    }

    /// Gives every request this warning.
    pub fn deprecated(self, warning: impl Into<String>) -> Self {
        Self { deprecation: Some(warning.into()), ..self }
    }

    /// Marks it as one that Kubernetes has removed, and gives every request this warning.
    pub fn removed(self, warning: impl Into<String>) -> Self {
        Self { is_removed: true, ..self.deprecated(warning) }
    }

    /// Names an annotation that stands for a field of the spec, and so is left out where only metadata is asked for.
    pub fn field_annotation(self, key: &'static str) -> Self {
        Self { field_annotation: Some(key), ..self }
    }

    /// For a kind without a Rust type, sets where OpenAPI gets its schema when it is asked for.
    pub fn schema(self, schema: impl Fn(SchemaForm) -> Value + Send + Sync + 'static) -> Self {
        Self { schema: Some(Arc::new(schema)), ..self }
    }
}

/// Storage. Of the resources that share their objects, the first to be installed decides these.
impl Resource {
    /// Stores its objects at this version.
    pub fn stored_as(mut self, api_version: &str) -> Self {
        self.layout.api_version = api_version.into();
        self
    }

    /// Stores its objects under `/registry/{folder}/`, and not under its plural.
    pub fn stored_in(mut self, folder: &str) -> Self {
        self.layout.folder = folder.into();
        self
    }

    /// Stores JSON although the kind has protobuf.
    pub fn stored_as_json(mut self) -> Self {
        self.layout.as_json = true;
        self
    }

    /// Removes each object this long after its last write.
    pub fn time_to_live(mut self, time_to_live: Duration) -> Self {
        self.layout.time_to_live = Some(time_to_live);
        self
    }

    /// Serves the same objects as `other`.
    pub fn sharing_objects_with(self, other: &Self) -> Self {
        Self { collection: Arc::clone(&other.collection), ..self }
    }

    /// Adds a field selector. `read` gets the object at the version at which it was stored.
    pub fn field<T: Object>(mut self, label: &str, read: impl Fn(&T) -> String + Send + Sync + 'static) -> Self {
        self.layout.fields.push((label.into(), field_reader(read)));
        self.field_labels.push((label.into(), label.into()));
        self
    }

    /// Adds a field selector that cannot be told from the stored form. `read` gets the object at this version, so each
    /// list or watch that uses it converts every object.
    pub fn unindexed_field<T: Object>(
        mut self,
        label: &str,
        read: impl Fn(&T) -> String + Send + Sync + 'static,
    ) -> Self {
        self.unindexed_fields.push((label.into(), field_reader(read)));
        self
    }

    /// At this version offers just these field selectors, each standing for one that [`field`](Self::field) added.
    pub fn field_labels(self, labels: &[(&str, &str)]) -> Self {
        Self { field_labels: labels.iter().map(|&(label, field)| (label.into(), field.into())).collect(), ..self }
    }
}

/// Behaviour.
impl Resource {
    /// Sets the rule for its objects' names.
    pub fn name_rule(mut self, rule: NameRule) -> Self {
        self.policy.name_rule = rule;
        self
    }

    /// Sets how a name is made from `generateName`.
    pub fn name_generator(mut self, generator: fn(&str) -> String) -> Self {
        self.policy.name_generator = generator;
        self
    }

    /// Holds updates to the name rule too, which matters for `generateName`.
    pub fn name_rule_on_update(mut self) -> Self {
        self.policy.name_rule_on_update = true;
        self
    }

    /// Allows any finalizer without a domain, and not just the three that Kubernetes defines.
    pub fn any_finalizers(mut self) -> Self {
        self.policy.qualified_finalizers = false;
        self
    }

    /// Lets an update create the object.
    pub fn create_on_update(mut self) -> Self {
        self.policy.create_on_update = true;
        self
    }

    /// Refuses an update without a `resourceVersion`.
    pub fn versioned_updates(mut self) -> Self {
        self.policy.unconditional_update = false;
        self
    }

    /// Answers a delete with the object, and not with a `Status`.
    pub fn returns_deleted(mut self) -> Self {
        self.policy.returns_deleted = true;
        self
    }

    /// Sets what becomes of dependents by default.
    pub fn propagation(mut self, propagation: Propagation) -> Self {
        self.policy.propagation = propagation;
        self
    }

    /// Takes a verb from a subresource or, given `""`, from the resource.
    pub fn without_verb(mut self, subresource: &'static str, verb: &'static str) -> Self {
        self.withheld_verbs.push((subresource, verb));
        self
    }

    /// Sets its hooks.
    pub fn hooks(self, hooks: impl Hooks) -> Self {
        Self { hooks: Some(Arc::new(Erased(hooks))), ..self }
    }

    /// Adds a subresource, such as `status`, that reads the whole object and updates it by a strategy of its own.
    pub fn subresource(mut self, name: &'static str, strategy: impl Strategy) -> Self {
        self.subresources.push((name, Arc::new(Erased(strategy))));
        self
    }

    /// Adds the subresource `scale`.
    pub fn scale(self, scalable: impl Scalable) -> Self {
        Self { scale: Some(Arc::new(Erased(scalable))), ..self }
    }

    /// Sets its columns.
    pub fn table<T>(self, table: Table<T>) -> Self {
        Self { printer: Some(Arc::new(table.printer)), ..self }
    }
}

impl Resource {
    pub(crate) fn into_endpoints(self, environment: &Environment) -> Vec<Endpoint> {
        let main = match &self.source {
            Source::Strategy(strategy) => strategy,
            Source::Unstored(backend) => {
                let subresource = self.path.split_once('/').map_or("", |(_, subresource)| subresource);
                return vec![self.endpoint(subresource, backend.clone(), ResetFields::None)];
            }
        };
        let new_collection = || Arc::new(Collection::new(environment, self.group_resource(), self.layout.clone()));
        let collection = self.collection.get_or_init(new_collection);
        let store = |strategy: &Arc<dyn AnyStrategy>| {
            Arc::new(Store {
                collection: Arc::clone(collection),
                resource: self.group_resource(),
                hub: self.hub.clone(),
                namespaced: self.namespaced,
                policy: self.policy,
                strategy: Arc::clone(strategy),
                main_strategy: Arc::clone(main),
                hooks: self.hooks.clone(),
                amend: None,
            })
        };
        let stored =
            std::iter::once(("", main)).chain(self.subresources.iter().map(|(name, strategy)| (*name, strategy)));
        let mut endpoints: Vec<_> = stored
            .map(|(name, strategy)| self.endpoint(name, Backend::Stored(store(strategy)), strategy.reset_fields()))
            .collect();
        if let Some(scalable) = &self.scale {
            let scale = ScaleOf { store: store(main), scalable: Arc::clone(scalable) };
            endpoints.push(self.endpoint("scale", Backend::Scale(Arc::new(scale)), ResetFields::None));
        }
        endpoints
    }

    fn group_resource(&self) -> GroupResource {
        let plural = self.path.split('/').next().unwrap_or_default();
        GroupResource::new(split_api_version(&self.api_version).0, plural)
    }

    fn endpoint(&self, subresource: &str, backend: Backend, reset: ResetFields) -> Endpoint {
        let (kind, hub, printer): (Arc<dyn Kind>, &str, _) = match &backend {
            Backend::Scale(_) => (
                Arc::new(TypedKind::without_defaults::<Scale>()),
                Scale::API_VERSION,
                Some(Arc::new(ScaleOf::printer(self.schema.is_some()))),
            ),
            _ => (Arc::clone(&self.layout.kind), &self.hub, self.printer.clone()),
        };
        let has_version = hub == self.api_version || kind.new_object(&self.api_version).is_some();
        let mut body = TypeMeta::new(if has_version { &self.api_version } else { hub }, kind.name());
        let mut verbs = match &backend {
            Backend::Stored(_) if subresource.is_empty() => ALL_VERBS.to_vec(),
            Backend::Stored(_) | Backend::Scale(_) => SUBRESOURCE_VERBS.to_vec(),
            Backend::Action(_) => vec!["create"],
            Backend::View(_) => vec!["get", "list"],
            Backend::Connect(stream, _) => {
                body.kind = stream.kind.into();
                let methods =
                    [("POST", "create"), ("DELETE", "delete"), ("GET", "get"), ("PATCH", "patch"), ("PUT", "update")];
                methods
                    .into_iter()
                    .filter(|(method, _)| stream.methods.contains(method))
                    .map(|(_, verb)| verb)
                    .collect()
            }
        };
        verbs.retain(|verb| !self.withheld_verbs.contains(&(subresource, verb)));
        Endpoint {
            api_version: self.api_version.clone(),
            resource: self.group_resource(),
            subresource: subresource.into(),
            ownership: FieldManager::new(Arc::clone(&kind), &body.api_version, subresource, reset),
            body,
            kind,
            hub: hub.into(),
            names: if subresource.is_empty() { self.names.clone() } else { Names::default() },
            namespaced: self.namespaced,
            verbs,
            deprecation: self.deprecation.clone(),
            is_removed: self.is_removed,
            siblings: Arc::default(),
            field_annotation: self.field_annotation,
            schema: self.schema.clone(),
            field_labels: self.field_labels.clone(),
            unindexed_fields: self.unindexed_fields.clone(),
            printer,
            backend,
            series: Default::default(),
            pace: Default::default(),
        }
    }
}

fn field_reader<T: Object>(read: impl Fn(&T) -> String + Send + Sync + 'static) -> FieldReader {
    Arc::new(move |object| object.downcast_ref().map(&read).unwrap_or_default())
}
