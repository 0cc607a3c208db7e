//! The operations that endpoints offer.

use keelson_apimachinery::meta::{DeleteOptions, Status, WatchEvent, split_api_version};
use keelson_apimachinery::reflect::{Described, StructInfo, Type};
use serde_json::{Value, json};

use super::definitions::{Definitions, kind_of};
use super::operation::{Operation, Parameter};
use crate::GroupVersion;
use crate::negotiation::{JSON, PROTOBUF, YAML};
use crate::registry::{Endpoint, SchemaForm, Stream};

pub(super) const FORMATS: &[&str] = &[JSON, YAML, PROTOBUF];
const TEXT_FORMATS: &[&str] = &[JSON, YAML];
const ANYTHING: &[&str] = &["*/*"];
const STREAM_FORMATS: &[&str] =
    &[JSON, YAML, PROTOBUF, "application/json;stream=watch", "application/vnd.kubernetes.protobuf;stream=watch"];
/// A custom resource takes all but the last.
const PATCHES: &[&str] = &[
    "application/json-patch+json",
    "application/merge-patch+json",
    "application/apply-patch+yaml",
    "application/strategic-merge-patch+json",
];

const fn query(name: &'static str, ty: &'static str) -> Parameter {
    Parameter { name, in_path: false, ty }
}

const PRETTY: Parameter = query("pretty", "string");
const SELECTING: &[Parameter] = &[
    query("continue", "string"),
    query("fieldSelector", "string"),
    query("labelSelector", "string"),
    query("limit", "integer"),
    query("resourceVersion", "string"),
    query("resourceVersionMatch", "string"),
    query("sendInitialEvents", "boolean"),
    query("timeoutSeconds", "integer"),
];
const WATCHING: &[Parameter] = &[query("allowWatchBookmarks", "boolean"), query("watch", "boolean")];
const WRITING: &[Parameter] =
    &[query("dryRun", "string"), query("fieldManager", "string"), query("fieldValidation", "string")];
const DELETING: &[Parameter] = &[
    query("dryRun", "string"),
    query("gracePeriodSeconds", "integer"),
    query("ignoreStoreReadErrorWithClusterBreakingPotential", "boolean"),
    query("orphanDependents", "boolean"),
    query("propagationPolicy", "string"),
];

/// How a group is spelled in tags and in the names of operations: `rbacAuthorization`.
pub(super) fn group_tag(group: &str) -> String {
    let group = if group.is_empty() { "core" } else { group.strip_suffix(".k8s.io").unwrap_or(group) };
    let mut words = group.split(['.', '-']);
    words.next().map(str::to_owned).into_iter().chain(words.map(capitalized)).collect()
}

pub(super) fn capitalized(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}

/// `api/v1` or `apis/apps/v1`.
pub(super) fn root_of(api_version: &str) -> String {
    format!("{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

/// Each path of `endpoint`, with its operations.
pub(super) fn of_endpoint(
    endpoint: &Endpoint,
    served: &GroupVersion,
    definitions: &mut Definitions<'_>,
    form: SchemaForm,
) -> Vec<(String, Vec<Operation>)> {
    let parent = served.endpoint(&endpoint.resource.resource, "").map_or(endpoint, |parent| &**parent);
    let mut builder = Builder { endpoint, parent, definitions, paths: Vec::new() };
    match (endpoint.stream(), endpoint.kind.struct_info(&endpoint.body.api_version)) {
        (Some(stream), _) => builder.connections(stream),
        (None, Some(info)) => {
            let object = builder.definitions.of_kind(info, &endpoint.body.api_version);
            builder.verbs(&object);
        }
        (None, None) => {
            let schema = || endpoint.schema.as_ref().map(|schema| schema(form)).unwrap_or_default();
            let object = builder.definitions.custom(&endpoint.body.api_version, &endpoint.body.kind, schema);
            builder.verbs(&object);
        }
    }
    builder.paths
}

struct Builder<'a, 'd> {
    endpoint: &'a Endpoint,
    /// The resource, if the endpoint is a subresource.
    parent: &'a Endpoint,
    definitions: &'a mut Definitions<'d>,
    paths: Vec<(String, Vec<Operation>)>,
}

/// Which of an endpoint's paths is meant.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Object,
    Collection,
    AllNamespaces,
}

impl Builder<'_, '_> {
    fn verbs(&mut self, object: &Value) {
        let (endpoint, is_custom) = (self.endpoint, self.endpoint.is_custom());
        for &verb in &endpoint.verbs {
            match verb {
                "get" => {
                    let read = self.add("get", "read", "get", Scope::Object, object);
                    read.parameters.extend(is_custom.then_some(query("resourceVersion", "string")));
                }
                "create" => {
                    let scope = if endpoint.subresource.is_empty() { Scope::Collection } else { Scope::Object };
                    self.add("post", "create", "post", scope, object).writes(object.clone(), &[200, 201, 202]);
                }
                "update" => {
                    self.add("put", "replace", "put", Scope::Object, object).writes(object.clone(), &[200, 201])
                }
                "patch" => {
                    let body = self.definitions.opaque("Patch");
                    let patch = self.add("patch", "patch", "patch", Scope::Object, object);
                    patch.writes(body, if is_custom { &[200] } else { &[200, 201] });
                    patch.parameters.push(query("force", "boolean"));
                    patch.consumes = if is_custom { &PATCHES[..3] } else { PATCHES };
                }
                "delete" => {
                    let [options, status] = [DeleteOptions::TYPE, Status::TYPE].map(|ty| self.definitions.of_type(ty));
                    let returns = if endpoint.returns_deleted() { object } else { &status };
                    let delete = self.add("delete", "delete", "delete", Scope::Object, returns);
                    delete.parameters.extend(DELETING);
                    (delete.body, delete.codes) = (Some((options, false)), &[200, 202]);
                }
                "deletecollection" => {
                    let [options, status] = [DeleteOptions::TYPE, Status::TYPE].map(|ty| self.definitions.of_type(ty));
                    let delete = self.add("delete", "delete", verb, Scope::Collection, &status);
                    delete.parameters.extend(SELECTING.iter().chain(if is_custom { WATCHING } else { DELETING }));
                    delete.body = Some((options, false)).filter(|_| !is_custom);
                }
                "list" => {
                    let list_kind = &endpoint.names.list_kind;
                    let list = self.definitions.list(object, &endpoint.body.api_version, list_kind, is_custom);
                    self.listings("list", "list", &list);
                }
                "watch" if !is_custom => {
                    let event = self.definitions.of_type(WatchEvent::TYPE);
                    self.listings("watch", "watchlist", &event);
                    self.add("get", "watch", "watch", Scope::Object, &event).lists(false);
                }
                _ => {}
            }
        }
    }

    fn listings(&mut self, verb: &str, action: &'static str, returns: &Value) {
        let is_custom = self.endpoint.is_custom();
        for scope in [Scope::Collection].into_iter().chain(self.endpoint.namespaced.then_some(Scope::AllNamespaces)) {
            self.add("get", verb, action, scope, returns).lists(is_custom);
        }
    }

    fn connections(&mut self, stream: Stream) {
        let text = json!({"type": "string"});
        let parameters: Vec<_> = stream.options.into_iter().flat_map(query_of).collect();
        // A stream that can only be read, such as a log, is no connection.
        if stream.methods == ["GET"] {
            let read = self.add("get", "read", "get", Scope::Object, &text);
            read.parameters.extend(parameters);
            read.produces = &["text/plain", JSON, YAML, PROTOBUF];
            return;
        }
        for method in ["get", "put", "post", "delete", "options", "head", "patch"] {
            if !stream.methods.iter().any(|allowed| allowed.eq_ignore_ascii_case(method)) {
                continue;
            }
            let connect = self.add(method, "connect", "connect", Scope::Object, &text);
            connect.parameters.retain(|parameter| *parameter != PRETTY);
            connect.parameters.extend(&parameters);
            connect.produces = ANYTHING;
            if stream.has_subpath {
                let mut below = Operation { id: format!("{}WithPath", connect.id), ..connect.clone() };
                below.parameters.push(Parameter { name: "path", in_path: true, ty: "string" });
                self.insert(self.path(false, Scope::Object) + "/{path}", below);
            }
        }
    }

    fn path(&self, watch: bool, scope: Scope) -> String {
        let Endpoint { api_version, resource, subresource, namespaced, .. } = self.endpoint;
        let segments = [
            &*root_of(api_version),
            if watch { "watch" } else { "" },
            if *namespaced && scope != Scope::AllNamespaces { "namespaces/{namespace}" } else { "" },
            &resource.resource,
            if scope == Scope::Object { "{name}" } else { "" },
            subresource,
        ];
        segments.into_iter().filter(|segment| !segment.is_empty()).flat_map(|segment| ["/", segment]).collect()
    }

    /// Adds an operation with what most have in common. `verb` begins its name, as in `readAppsV1NamespacedDeployment`.
    fn add(
        &mut self,
        method: &'static str,
        verb: &str,
        action: &'static str,
        scope: Scope,
        returns: &Value,
    ) -> &mut Operation {
        let (endpoint, is_custom) = (self.endpoint, self.endpoint.is_custom());
        let (group, version) = split_api_version(&endpoint.api_version);
        let in_namespace = endpoint.namespaced && scope != Scope::AllNamespaces;
        let when = |condition, word| if condition { word } else { "" };
        let words = [
            &*group_tag(group),
            version,
            when(action == "connect", method),
            when(action == "deletecollection", "collection"),
            when(in_namespace, "namespaced"),
            &self.parent.body.kind,
            &endpoint.subresource,
            when(action == "watchlist", "list"),
            when(scope == Scope::AllNamespaces, "forAllNamespaces"),
        ];
        let in_path = [in_namespace.then_some("namespace"), (scope == Scope::Object).then_some("name")];
        let in_path = in_path.into_iter().flatten().map(|name| Parameter { name, in_path: true, ty: "string" });
        let about = if is_custom { &self.parent.body } else { &endpoint.body };
        let operation = Operation {
            method,
            id: verb.to_owned() + &words.map(capitalized).concat(),
            tag: format!("{}_{version}", group_tag(group)),
            parameters: in_path.chain([PRETTY]).collect(),
            consumes: if is_custom { TEXT_FORMATS } else { ANYTHING },
            body: None,
            produces: if is_custom { TEXT_FORMATS } else { FORMATS },
            codes: &[200],
            returns: returns.clone(),
            subject: Some((action, kind_of(&about.api_version, &about.kind))),
        };
        self.insert(self.path(verb == "watch", scope), operation)
    }

    fn insert(&mut self, path: String, operation: Operation) -> &mut Operation {
        let index = self.paths.iter().position(|(known, _)| *known == path).unwrap_or_else(|| {
            self.paths.push((path, Vec::new()));
            self.paths.len() - 1
        });
        self.paths[index].1.push_mut(operation)
    }
}

impl Operation {
    fn writes(&mut self, body: Value, codes: &'static [u16]) {
        self.parameters.extend(WRITING);
        (self.body, self.codes) = (Some((body, true)), codes);
    }

    fn lists(&mut self, is_custom: bool) {
        self.parameters.extend(SELECTING.iter().chain(WATCHING));
        if !is_custom {
            self.produces = STREAM_FORMATS;
        }
    }
}

/// The fields that a query can spell. A list is a repeated parameter.
fn query_of(options: &'static StructInfo) -> impl Iterator<Item = Parameter> {
    options.fields.iter().filter_map(|field| match field.ty.pointee() {
        Type::Bool => Some(query(field.name, "boolean")),
        Type::Int32 | Type::Int64 | Type::List(Type::Int32) => Some(query(field.name, "integer")),
        Type::String | Type::List(Type::String) => Some(query(field.name, "string")),
        _ => None,
    })
}
