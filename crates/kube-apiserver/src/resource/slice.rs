//! ResourceSlice.

use keelson_api::resource::v1::{Device, DeviceAttribute, ResourceSlice, ResourceSliceSpec};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};
use std::collections::BTreeMap;
use std::mem::take;

use super::common::{MAX_ITEMS, attribute_name, list, pool_name, unique};
use crate::checks::fields::FieldChecks;
use crate::checks::scheduling::node_selector;
use crate::checks::volume_sources::csi_driver_name;

const MAX_DEVICES: usize = 128;
const MAX_VALUE_BYTES: usize = 64;
/// A driver's name, a slash and an identifier.
const MAX_KEY_BYTES: usize = 96;

pub(super) fn resource() -> Resource {
    let node_name = |slice: &ResourceSlice| slice.spec.node_name.clone().unwrap_or_default();
    let driver = |slice: &ResourceSlice| slice.spec.driver.clone();
    let table = Table::named()
        .text("Node", "The node that has the devices.", node_name)
        .text("Driver", "The driver that offers them.", driver)
        .text("Pool", "The pool that they belong to.", |slice| slice.spec.pool.name.clone())
        .age();
    let slices = Resource::stored_under_alias("resourceslices", super::STORED_AS, Main).cluster_scoped();
    slices.field("spec.nodeName", node_name).field("spec.driver", driver).table(table)
}

struct Main;

impl Strategy for Main {
    type Object = ResourceSlice;

    fn prepare_create(&self, new: &mut ResourceSlice, _: &Context) {
        drop_disabled(&mut new.spec);
        new.metadata.generation = 1;
    }

    fn prepare_update(&self, new: &mut ResourceSlice, old: &ResourceSlice, _: &Context) {
        // As upstream, a field that is about to be dropped counts as a change.
        new.metadata.generation += i64::from(new.spec != old.spec);
        drop_disabled(&mut new.spec);
    }

    fn validate(&self, new: &ResourceSlice, old: Option<&ResourceSlice>, _: &Context, errors: &mut FieldErrors) {
        let (path, spec) = (FieldPath::root("spec"), &new.spec);
        csi_driver_name(path.child("driver"), &spec.driver, errors);
        pool_name(path.child("pool.name"), &spec.pool.name, errors);
        errors.positive(path.child("pool.resourceSliceCount"), spec.pool.resource_slice_count);
        if spec.pool.generation < 0 {
            errors.invalid(
                path.child("pool.generation"),
                spec.pool.generation,
                "must be greater than or equal to zero",
            );
        }
        if let Some(old) = old {
            errors.unchanged(path.child("pool.name"), &spec.pool.name, &old.spec.pool.name);
            errors.unchanged(path.child("driver"), &spec.driver, &old.spec.driver);
            errors.unchanged(path.child("nodeName"), &spec.node_name, &old.spec.node_name);
        }
        nodes(path, spec, errors);
        list(path.child("devices"), &spec.devices, MAX_DEVICES, errors, device);
        unique(path.child("devices"), Some("name"), spec.devices.iter().map(|device| &device.name), errors);
    }
}

/// The feature gates of taints, partitions, binding conditions and consumable capacity are off.
fn drop_disabled(spec: &mut ResourceSliceSpec) {
    spec.per_device_node_selection = None;
    spec.shared_counters.clear();
    for device in &mut spec.devices {
        let Device { name, attributes, mut capacity, .. } = take(device);
        capacity.values_mut().for_each(|capacity| capacity.request_policy = None);
        *device = Device { name, attributes, capacity, ..Device::default() };
    }
}

fn nodes(path: FieldPath<'_>, spec: &ResourceSliceSpec, errors: &mut FieldErrors) {
    const RULE: &str = "exactly one of `nodeName`, `nodeSelector`, `allNodes`, `perDeviceNodeSelection` is required";
    let mut chosen = Vec::new();
    match spec.node_name.as_deref() {
        Some("") => errors.invalid(path.child("nodeName"), "", "must be either unset or set to a non-empty string"),
        Some(name) => {
            chosen.push("`nodeName`");
            errors.format(path.child("nodeName"), name, names::dns1123_subdomain);
        }
        None => {}
    }
    if let Some(selector) = &spec.node_selector {
        chosen.push("`nodeSelector`");
        node_selector(path.child("nodeSelector"), selector, errors);
        let terms = &selector.node_selector_terms;
        if terms.len() != 1 {
            errors.invalid(
                path.child("nodeSelector.nodeSelectorTerms"),
                terms,
                "must have exactly one node selector term",
            );
        }
    }
    match spec.all_nodes {
        Some(true) => chosen.push("`allNodes`"),
        Some(false) => errors.invalid(path.child("allNodes"), false, "must be either unset or set to true"),
        None => {}
    }
    match chosen.len() {
        0 => errors.required(path, RULE),
        1 => {}
        _ => errors.invalid(
            path,
            format!("{{{}}}", chosen.join(", ")),
            format_args!("{RULE}, but multiple fields are set"),
        ),
    }
}

fn device(path: FieldPath<'_>, device: &Device, errors: &mut FieldErrors) {
    errors.format(path.child("name"), &device.name, names::dns1123_label);
    let entries = device.attributes.len() + device.capacity.len();
    if entries > MAX_ITEMS {
        errors.invalid(
            path,
            entries,
            format_args!("the total number of attributes and capacities must not exceed {MAX_ITEMS}"),
        );
    }
    named_entries(path.child("attributes"), &device.attributes, errors, attribute);
    named_entries(path.child("capacity"), &device.capacity, errors, |_, _, _| {});
}

fn named_entries<T>(
    path: FieldPath<'_>,
    entries: &BTreeMap<String, T>,
    errors: &mut FieldErrors,
    check: fn(FieldPath<'_>, &T, &mut FieldErrors),
) {
    for (name, value) in entries {
        let shown = shortened(name);
        attribute_name(path.key(&shown), name, errors);
        check(path.key(&shown), value, errors);
    }
}

/// Cuts the middle out of a key that is too long to be valid.
fn shortened(key: &str) -> String {
    if key.len() <= MAX_KEY_BYTES {
        return key.to_owned();
    }
    let kept = MAX_KEY_BYTES - "...".len();
    let (start, end) = (key.floor_char_boundary(kept.div_ceil(2)), key.ceil_char_boundary(key.len() - kept / 2));
    format!("{}...{}", &key[..start], &key[end..])
}

fn attribute(path: FieldPath<'_>, attribute: &DeviceAttribute, errors: &mut FieldErrors) {
    if let Some(version) = attribute.version.as_ref().filter(|version| semver::Version::parse(version).is_err()) {
        errors.invalid(path.child("version"), version, "must be a string compatible with semver.org spec 2.0.0");
    }
    for (name, text) in [("string", &attribute.string), ("version", &attribute.version)] {
        if text.as_ref().is_some_and(|text| text.len() > MAX_VALUE_BYTES) {
            errors.too_long(path.child(name), MAX_VALUE_BYTES);
        }
    }
    let values =
        [attribute.int.is_some(), attribute.bool.is_some(), attribute.string.is_some(), attribute.version.is_some()];
    match values.into_iter().filter(|is_set| *is_set).count() {
        0 => errors.required(path, "exactly one value must be specified"),
        1 => {}
        _ => errors.invalid(path, attribute, "exactly one value must be specified"),
    }
}
