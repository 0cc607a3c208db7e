//! The `scale` subresource of a custom resource, which finds its fields by the paths in the definition.

use std::sync::Arc;

use keelson_api::apiextensions::v1::CustomResourceDefinitionVersion;
use keelson_api::autoscaling::v1::{ScaleSpec, ScaleStatus};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::Unstructured;
use keelson_apimachinery::reflect::Node;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::Result;
use keelson_apiserver::registry::Scalable;
use serde_json::{Map, Value};

/// What a patch of the scale sees in place of replicas that are not set.
const UNSET: i32 = i32::MIN;

/// Where one version keeps what its scale shows. Each path starts with a dot.
#[derive(Clone)]
pub(super) struct ScalePaths {
    wanted: String,
    present: String,
    selector: Option<String>,
}

fn names_in(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.strip_prefix('.').unwrap_or(path).split('.')
}

/// The value at `path`, if there is one and `convert` takes it, or else why it is not `wanted`.
fn read<T>(
    object: &Unstructured,
    path: &str,
    wanted: &str,
    convert: fn(&Node<'_>) -> Option<T>,
) -> Result<Option<T>, String> {
    let mismatch = |found: &Node<'_>, wanted: &str| format!("{path} accessor error: {found:?} is not {wanted}");
    let mut found = Node::of(object);
    for name in names_in(path) {
        match (found.get(name), &found) {
            (Some(child), _) => found = child,
            (None, Node::Map(_) | Node::Null) => return Ok(None),
            (None, other) => return Err(mismatch(other, "an object")),
        }
    }
    convert(&found).map(Some).ok_or_else(|| mismatch(&found, wanted))
}

fn read_replicas(object: &Unstructured, path: &str) -> Result<Option<i64>, String> {
    read(object, path, "an integer", |found| if let Node::Int(replicas) = found { Some(*replicas) } else { None })
}

fn validate_replicas(object: &Unstructured, path: &str, errors: &mut FieldErrors) {
    let field = FieldPath::root(path);
    match read_replicas(object, path).map(Option::unwrap_or_default) {
        Err(why) => errors.invalid(field, 0, why),
        Ok(replicas @ ..0) => errors.invalid(field, replicas, "should be a non-negative integer"),
        Ok(replicas) if replicas > i32::MAX.into() => {
            errors.invalid(field, replicas, format_args!("should be less than or equal to {}", i32::MAX));
        }
        Ok(_) => {}
    }
}

impl ScalePaths {
    pub(super) fn of(version: &CustomResourceDefinitionVersion) -> Option<Self> {
        let scale = version.subresources.as_ref()?.scale.as_ref()?;
        Some(Self {
            wanted: scale.spec_replicas_path.clone(),
            present: scale.status_replicas_path.clone(),
            selector: scale.label_selector_path.clone().filter(|path| !path.is_empty()),
        })
    }

    fn selector(&self, object: &Unstructured) -> Result<Option<String>, String> {
        let Some(path) = &self.selector else { return Ok(None) };
        read(object, path, "a string", |found| found.as_str().map(str::to_owned))
    }

    pub(super) fn validate_spec(&self, object: &Unstructured, errors: &mut FieldErrors) {
        validate_replicas(object, &self.wanted, errors);
    }

    pub(super) fn validate_status(&self, object: &Unstructured, errors: &mut FieldErrors) {
        validate_replicas(object, &self.present, errors);
        if let (Some(path), Err(why)) = (&self.selector, self.selector(object)) {
            errors.invalid(FieldPath::root(path), "", why);
        }
    }
}

pub(super) struct CustomScale {
    pub(super) paths: ScalePaths,
    /// The paths of each `apiVersion` that has a scale, for following who owns the replicas.
    pub(super) by_version: Arc<[(String, ScalePaths)]>,
}

impl Scalable for CustomScale {
    type Object = Unstructured;

    const VALIDATES_SCALE: bool = false;

    fn read(&self, object: &Unstructured) -> Result<(ScaleSpec, ScaleStatus)> {
        let replicas = |path| -> Result<_> {
            let replicas = read_replicas(object, path).map_err(ApiError::unclassified)?;
            Ok(replicas.map(|replicas| i32::try_from(replicas).unwrap_or(i32::MAX)))
        };
        let selector = self.paths.selector(object).map_err(ApiError::unclassified)?.unwrap_or_default();
        let spec = ScaleSpec { replicas: replicas(&self.paths.wanted)?.unwrap_or(UNSET) };
        Ok((spec, ScaleStatus { replicas: replicas(&self.paths.present)?.unwrap_or_default(), selector }))
    }

    fn check_shown(&self, spec: &ScaleSpec) -> Result<()> {
        match spec.replicas {
            UNSET => Err(ApiError::internal(format_args!(
                "the spec replicas field {} does not exist",
                quote(&self.paths.wanted)
            ))),
            _ => Ok(()),
        }
    }

    fn write(&self, object: &mut Unstructured, replicas: i32) -> Result<()> {
        let path = &self.paths.wanted;
        if replicas == UNSET {
            return Err(ApiError::bad_request(format_args!("the spec replicas field {} cannot be empty", quote(path))));
        }
        let mut names = names_in(path);
        let (last, mut parent) = (names.next_back().unwrap_or_default(), &mut object.content);
        for (depth, name) in names.enumerate() {
            let child = parent.entry(name).or_insert_with(|| Value::Object(Map::new())).as_object_mut();
            parent = child.filter(|_| depth + 2 < keelson_apimachinery::MAX_DEPTH).ok_or_else(|| {
                ApiError::unclassified(format_args!("value cannot be set because {name} in {path} is not an object"))
            })?;
        }
        parent.insert(last.to_owned(), replicas.into());
        Ok(())
    }

    fn replicas_path(&self, api_version: &str) -> Option<String> {
        let (_, paths) = self.by_version.iter().find(|(known, _)| known == api_version)?;
        Some(paths.wanted.trim_start_matches('.').to_owned())
    }
}
